"""Scoring the slow and obvious way, sharing no code with streamder.

Times here are small whole numbers of units, and every unit is looked at on its own.
"""

from collections import Counter
from itertools import permutations

REGIONS = {
    "all": lambda speakers: True,
    "nonoverlap": lambda speakers: speakers <= 1,
    "single": lambda speakers: speakers == 1,
    "overlap": lambda speakers: speakers >= 2,
}
OPEN = 10**6


def units(start, end, frame, limit):
    return range(max(start // frame * frame, 0), min(-(-end // frame) * frame, limit))


def clean(turns):
    return [(speaker, max(start, 0), end) for speaker, start, end in turns if end > max(start, 0)]


def as_dscore_sees(reference, uem):
    inside = {unit for start, end in uem or [] for unit in range(start, end)}
    starts, ends = (
        sorted(u for u in inside if u - 1 not in inside),
        sorted(u + 1 for u in inside if u + 1 not in inside),
    )
    spans = list(zip(starts, ends, strict=True)) or [(0, OPEN)]
    joined = []
    for speaker, start, end in clean([(s, max(a, c), min(b, d)) for s, a, b in reference for c, d in spans]):
        for other in [turn for turn in joined if turn[0] == speaker and turn[1] < end and start < turn[2]]:
            joined.remove(other)
            start, end = min(start, other[1]), max(end, other[2])
        joined.append((speaker, start, end))
    return joined


def instants(
    reference,
    hypothesis,
    end,
    collar=0,
    regions="all",
    uem=None,
    frame=None,
    convention="default",
    ignored=(),
    non_lexical=(),
):
    """For each scored unit before `end`: who talks in the reference, and who in the hypothesis."""
    frame = frame or 1
    reference, hypothesis = clean(reference), clean(hypothesis)
    if uem is None and convention == "md-eval":
        uem = [(min(turn[1] for turn in reference), max(turn[2] for turn in reference)) if reference else (0, 0)]
    if ignored:
        left = {unit for first, last in uem or [(0, OPEN)] for unit in range(first, min(last, end + 100))}
        uem = [(unit, unit + 1) for unit in left - {unit for span in ignored for unit in range(*span)}] or [(0, 0)]
    scored = {unit for span in uem or [(0, end)] for unit in units(*span, frame, end)}
    scored -= {unit for span in non_lexical for unit in units(*span, frame, end)}
    if collar:
        for _, *edges in as_dscore_sees(reference, uem) if convention == "dscore" else reference:
            for edge in edges:
                scored -= set(units(edge - collar, edge + collar, frame, end))
    talking = {unit: (set(), set()) for unit in sorted(scored)}
    for side, turns in enumerate((reference, hypothesis)):
        for speaker, first, last in turns:
            for unit in units(first, last, frame, end):
                if unit in talking:
                    talking[unit][side].add(speaker)
    return {unit: sets for unit, sets in talking.items() if REGIONS[regions](len(sets[0]))}


def shared(talking):
    return Counter((h, r) for refs, hyps in talking.values() for r in refs for h in hyps if h is not None)


def mappings(pairs):
    """Every one-to-one mapping that is as large as can be."""
    hyps, refs = sorted({h for h, _ in pairs}), sorted({r for _, r in pairs})
    if len(hyps) <= len(refs):
        return [dict(zip(hyps, chosen, strict=True)) for chosen in permutations(refs, len(hyps))]
    return [dict(zip(chosen, refs, strict=True)) for chosen in permutations(hyps, len(refs))]


def matched(pairs, mapping):
    return sum(pairs[pair] for pair in mapping.items())


def most_matched(talking):
    pairs = shared(talking)
    return max(matched(pairs, mapping) for mapping in mappings(pairs))


def parts(talking, mapping=None):
    """Total, miss, false alarm and confusion, under `mapping` or else the best one."""
    sizes = [(len(refs), len(hyps)) for refs, hyps in talking.values()]
    right = most_matched(talking) if mapping is None else matched(shared(talking), mapping)
    return (
        sum(r for r, _ in sizes),
        sum(max(r - h, 0) for r, h in sizes),
        sum(max(h - r, 0) for r, h in sizes),
        sum(min(r, h) for r, h in sizes) - right,
    )


def diagnostics(scored, plain):
    """From the scored units, and from all those of the UEM."""
    pairs = shared(plain)
    spoken = Counter(r for refs, _ in plain.values() for r in refs)
    heard = Counter(h for _, hyps in plain.values() for h in hyps if h is not None)
    jaccard = Counter({(h, r): both / (spoken[r] + heard[h] - both) for (h, r), both in pairs.items()})

    def over(part, whole):
        return part / whole if whole else None

    return {
        "detection_error": over(
            sum(bool(refs) != bool(hyps) for refs, hyps in scored.values()), sum(bool(r) for r, _ in scored.values())
        ),
        "speaker_count_error": abs(len(spoken) - len(heard)),
        "purity": over(sum(max([pairs[h, r] for r in spoken], default=0) for h in heard), heard.total()),
        "coverage": over(sum(max([pairs[h, r] for h in heard], default=0) for r in spoken), spoken.total()),
        "jer": over(len(spoken) - max(matched(jaccard, mapping) for mapping in mappings(pairs)), len(spoken)),
    }


class Side:
    """What a side has said so far, as a plain list."""

    def __init__(self, is_reference, lateness):
        self.is_reference, self.lateness = is_reference, lateness
        self.finished, self.open = [], {}
        self.watermark = self.latest = 0
        self.advanced = self.closed = False

    def turns(self):
        return self.finished + [(speaker, start, OPEN) for speaker, start in self.open.items()]

    def keep(self, speaker, start, end):
        for turn in clean([(speaker, start, end)]):
            self.finished.append(turn)
            self.latest = max(self.latest, end)

    def heard(self, time):
        self.latest = max(self.latest, time)
        if not self.advanced:
            self.watermark = max(self.watermark, time - self.lateness)

    def add(self, speaker, start, end):
        self.keep(speaker, start, end)
        self.heard(start)

    def start(self, speaker, time):
        if speaker not in self.open:
            self.open[speaker] = max(time, 0)
            self.heard(time)

    def stop(self, speaker, time):
        self.keep(speaker, self.open.pop(speaker), time)
        self.heard(time)

    def replace(self, start, end, turns):
        stop = OPEN if end is None else end
        old, self.finished = self.finished, []
        if self.is_reference:
            self.open = {speaker: time for speaker, time in self.open.items() if not start <= time < stop}
            new = [turn for turn in old if not start <= turn[1] < stop] + turns
        else:
            new = [(speaker, max(a, start), min(b, stop)) for speaker, a, b in turns]
            new += [(speaker, a, min(b, start)) for speaker, a, b in old]
            new += [(speaker, max(a, stop), b) for speaker, a, b in old]
            new += [(speaker, time, start) for speaker, time in self.open.items()]
            self.open = {} if end is None else {speaker: max(time, end) for speaker, time in self.open.items()}
        for turn in new:
            self.keep(*turn)

    def advance(self, time):
        self.advanced = True
        self.watermark, self.latest = max(self.watermark, time), max(self.latest, time)

    def close(self):
        for speaker in list(self.open):
            self.keep(speaker, self.open.pop(speaker), self.latest)
        self.closed, self.watermark = True, OPEN


def committed(reference, hypothesis, collar, frame):
    frame = frame or 1
    if reference.closed and hypothesis.closed:
        return -(-max(reference.latest, hypothesis.latest) // frame) * frame
    return max(min(reference.watermark - collar, hypothesis.watermark), 0) // frame * frame


def steps(calls):
    """The hypothesis's calls in groups, each with the time at which it is shown. The last group may have none yet."""
    groups, group, shown = [], [], None
    for call, arguments in calls:
        group.append((call, arguments))
        if call == "advance" and any(value is not None for value in arguments[1:]):
            time, compute, audio = arguments
            audio = time if audio is None else audio
            shown = max(audio, audio if shown is None else shown) + (compute or 0)
            groups.append((shown, group))
            group = []
        elif call == "close" and groups:
            groups[-1][1].extend(group)
            group = []
    return groups


def on_show(calls, delay, end):
    """Turns of one unit each: what the hypothesis said of each unit, `delay` units after it."""
    side, turns, groups = Side(False, 0), [], steps(calls)
    for unit in range(end):
        while groups and groups[0][0] <= unit + delay:
            for call, arguments in groups.pop(0)[1]:
                getattr(side, call)(*arguments[: 1 if call == "advance" else None])
        turns += [(speaker, unit, unit + 1) for speaker, first, last in side.turns() if first <= unit < last]
    return turns


def latencies(calls):
    samples, frontier = [], 0
    side = Side(False, 0)
    for shown, group in steps(calls):
        instants, edges = [], [frontier]
        for call, arguments in group:
            turns = [arguments] if call == "add" else []
            if call == "replace":
                start, end, given = arguments
                turns = [(speaker, max(a, start), min(b, end or OPEN)) for speaker, a, b in given]
            instants += [max(a, frontier) for _, a, b in clean(turns) if b > frontier]
            edges += [b for _, _, b in clean(turns)]
            if call == "stop" or (call == "start" and arguments[0] not in side.open):
                edges.append(time := max(arguments[1], 0))
                instants += [time] * (call == "start" and time >= frontier)
            getattr(side, call)(*arguments[: 1 if call == "advance" else None])
        samples += [max(shown - min(instants), 0)] if instants else []
        frontier = max(edges)
    return samples


def explanation(reference, scored, plain, mapping, near, second, frame, end):
    """From the scored units, and from all those of the UEM. `second` and `near` are in units."""
    turns = sorted(set(clean(reference)))
    edges = [edge for _, *both in turns for edge in both]

    def right(speaker, sets):
        return speaker in sets[0] and any(mapping.get(label) == speaker for label in sets[1])

    places = dict.fromkeys(["boundary", "overlap", "single", "silence"], 0)
    for unit, (refs, hyps) in scored.items():
        place = ["silence", "single", "overlap"][min(len(refs), 2)]
        wrong = max(len(refs), len(hyps)) - sum(right(speaker, (refs, hyps)) for speaker in refs)
        places["boundary" if any(edge - near <= unit < edge + near for edge in edges) else place] += wrong

    found, waits = {"short": [], "medium": [], "long": []}, []
    for speaker, first, last in turns:
        length, own = (end if last == OPEN else last) - first, units(first, last, frame, end)
        kind = "short" if length < second else "medium" if length < 3 * second else "long"
        found[kind] += [right(speaker, scored[unit]) for unit in own if unit in scored]
        if heard := [right(speaker, plain[unit]) for unit in own if unit in plain]:
            waits.append(heard.index(True) if any(heard) else None)

    first_heard = {}
    for speaker in {speaker for refs, _ in plain.values() for speaker in refs}:
        heard = [right(speaker, sets) for sets in plain.values() if speaker in sets[0]]
        first_heard[speaker] = heard.index(True) if any(heard) else None
    return places, {kind: sum(own) / len(own) if own else None for kind, own in found.items()}, waits, first_heard
