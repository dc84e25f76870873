"""Which recordings count, and the turns and spans of each."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from streamder.core.errors import InputError, StreamderError, shown
from streamder.core.notices import counted
from streamder.core.settings import Uem
from streamder.core.turns import Turn, Turns
from streamder.formats.reading import read_turns
from streamder.formats.source import Paths
from streamder.formats.uem import read_uem

TurnsByRecording: TypeAlias = Mapping[str, Iterable[Turn]] | Paths
UemByRecording: TypeAlias = Mapping[str, Uem] | Paths


class Pair(NamedTuple):
    reference: Turns
    hypothesis: Turns
    uem: Uem | None


def match(
    reference: TurnsByRecording,
    hypothesis: TurnsByRecording,
    uem: UemByRecording | None,
    skip_unmatched: bool,
) -> tuple[dict[str, Pair], list[str]]:
    """The recordings to score, by sorted id, and notices about the rest."""
    references = reference if isinstance(reference, Mapping) else read_turns(reference, is_reference=True)
    hypotheses = hypothesis if isinstance(hypothesis, Mapping) else read_turns(hypothesis)
    spans = uem if uem is None or isinstance(uem, Mapping) else read_uem(uem)
    ids, notices = _chosen(references.keys(), hypotheses.keys(), spans, skip_unmatched)

    channels = {channel for side in (references, hypotheses) for channel in getattr(side, "channels", ())}
    if len(channels) > 1:
        notices.append(f"channels differ ({listed(channels)}); turns are matched by recording id alone")
    pairs = {}
    for recording in sorted(ids, key=str):
        with about(recording):
            pairs[recording] = pair(
                references.get(recording, []),
                hypotheses.get(recording, []),
                spans[recording] if spans else None,
            )
    return pairs, notices


def pair(reference: Any, hypothesis: Any, uem: Uem | None) -> Pair:
    return Pair(_turns(reference, "reference"), _turns(hypothesis, "hypothesis"), uem)


@contextmanager
def about(recording: str) -> Iterator[None]:
    """Name the recording in any refusal."""
    try:
        yield
    except StreamderError as error:
        raise type(error)(f"recording {shown(recording)}: {error}") from None


def listed(names: Collection[str], most: int = 5) -> str:
    first = ", ".join(map(shown, sorted(names, key=str)[:most]))
    return first if len(names) <= most else f"{first} and {len(names) - most:,} more"


def _turns(turns: Any, side: str) -> Turns:
    try:
        return turns if isinstance(turns, Turns) else Turns.from_tuples(turns)
    except StreamderError as error:
        raise type(error)(f"{side}: {error}") from None


def _chosen(
    reference: Iterable[str], hypothesis: Iterable[str], uem: Iterable[str] | None, skip_unmatched: bool
) -> tuple[set[str], list[str]]:
    referenced, answered = set(reference), set(hypothesis)
    ids = referenced if uem is None else set(uem)
    outside_uem, unknown, unanswered = (
        referenced - ids,
        answered - ids - referenced,
        (referenced & ids) - answered,
    )

    if not skip_unmatched:
        advice = "check the ids, or leave such recordings out with --skip-unmatched (skip_unmatched=True)"
        if outside_uem:
            raise InputError(f"the UEM has no span for {listed(outside_uem)} of the reference: {advice}")
        if unknown and (uem is None or unanswered):
            lacks = f", and lacks {listed(unanswered)}" if unanswered else ""
            raise InputError(f"the hypothesis has {listed(unknown)}, which the reference has not{lacks}: {advice}")
    if not ids:
        raise InputError("the reference has no recordings, so there is nothing to score")
    remarks = [
        (outside_uem, "of the reference left out, not in the UEM"),
        (unknown, f"of the hypothesis left out, not in the {'reference' if uem is None else 'UEM'}"),
        (unanswered, "with no hypothesis scored as all missed"),
        (ids - referenced, "only in the UEM scored as silent"),
    ]
    return ids, [f"{counted(len(found), 'recording')} {what}: {listed(found)}" for found, what in remarks if found]
