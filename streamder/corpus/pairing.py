"""Which ids on two sides are one recording, and which recordings count."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from streamder.core.model.errors import InputError, counted, listed, shown
from streamder.formats.recordings import bare, is_placeholder, without_ending


def paired(
    known: Collection[str],
    others: Collection[str],
    known_files: Mapping[str, str] = {},
    other_files: Mapping[str, str] = {},
) -> dict[str, str]:
    """The known id that each of the others stands for, where it is written differently and there is no doubt.

    Each side's `files` have the file's name for the recordings that have no real id.
    """
    if all(name in known for name in others):
        return {}
    if len(known) == len(others) == 1:
        [one], [other] = known, others
        if has_no_id(one, known_files) or has_no_id(other, other_files):
            return {other: one}
    pairs: dict[str, str] = {}
    for shorten in (bare, without_ending):
        ours, theirs = _by_short_name(known, known_files, shorten), _by_short_name(others, other_files, shorten)
        pairs |= {
            names[0]: ours[key][0]
            for key, names in theirs.items()
            if len(names) == len(ours.get(key, ())) == 1 and names[0] not in known and ours[key][0] not in others
        }
    return pairs


def has_no_id(name: str, files: Mapping[str, str]) -> bool:
    return name in files or is_placeholder(name)


def _by_short_name(ids: Iterable[str], files: Mapping[str, str], shorten: Callable[[str], str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in ids:
        found[shorten(files.get(name, name))].append(name)
    return found


def pairing_notices(side: str, pairs: Mapping[str, str]) -> list[str]:
    examples = ", ".join(f"{shown(name)} as {shown(pairs[name])}" for name in sorted(pairs, key=str)[:3])
    return [f"{counted(len(pairs), 'recording')} of the {side} taken under another id: {examples}"] * bool(pairs)


def choose(
    reference: Iterable[str],
    hypothesis: Iterable[str],
    uem: Iterable[str] | None,
    skip_unmatched: bool,
    not_run: Collection[str] = (),
    side: str = "hypothesis",
) -> tuple[set[str], list[str]]:
    """The recordings to score, and notices about the rest. `side` is what messages call the hypothesis."""
    referenced, answered = set(reference), set(hypothesis)
    ids = referenced if uem is None else set(uem)
    if not ids:
        raise InputError("the reference has no recordings, so there is nothing to score")
    outside_uem, unknown, unanswered = referenced - ids, answered - ids - referenced, (referenced & ids) - answered

    skip = "check the ids, or leave the extra ones out with --skip-unmatched (skip_unmatched=True)"
    if referenced and referenced == outside_uem:
        raise InputError(f"the UEM has no span for {listed(referenced)} of the reference, only for {listed(ids)}")
    if not skip_unmatched and (outside_uem := outside_uem.difference(not_run)):
        raise InputError(f"the UEM has no span for {listed(outside_uem)} of the reference: {skip}")
    nothing_in_common = answered.isdisjoint(ids)
    if unknown and (nothing_in_common or (not skip_unmatched and (uem is None or unanswered))):
        lacks = f", and lacks {listed(unanswered)}" if unanswered else ""
        # Leaving these out would score the recordings that they may stand for as all missed.
        pair = "check the ids, or pair the files by their names with --pair-by-name (read_turns(..., by_name=True))"
        advice = pair if nothing_in_common or unanswered.difference(not_run) else skip
        raise InputError(f"the {side} has {listed(unknown)}, which the reference has not{lacks}: {advice}")

    unscored = ids.intersection(not_run)
    ids, unanswered = ids - unscored, unanswered - unscored
    remarks = [
        (unscored, f"left out, not in the {side}"),
        (outside_uem, "of the reference left out, not in the UEM"),
        (unknown, f"of the {side} left out, not in the {'reference' if uem is None else 'UEM'}"),
        (unanswered, "with no hypothesis scored as all missed"),
        (ids - referenced, "only in the UEM scored as silent"),
    ]
    return ids, [f"{counted(len(found), 'recording')} {what}: {listed(found)}" for found, what in remarks if found]
