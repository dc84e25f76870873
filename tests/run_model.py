"""Clients that write to one recording at random, and what docs/runs.md says must come of it.

It shares no code with streamder. `script` gives each event with its sender, whether it must be accepted, and the
streams that there must then be.
"""

import random
from copy import deepcopy
from itertools import count
from typing import NamedTuple

import oracle
from randomness import UNIT, in_seconds, random_event, random_turn
from samples import PARTS

COLLAR = 2
FIELDS = {
    "add": ("speaker", "start", "end"),
    "start": ("speaker", "time"),
    "stop": ("speaker", "time"),
    "replace": ("start", "end", "turns"),
    "advance": ("time", "compute"),
    "close": (),
    "fail": (),
}


class Step(NamedTuple):
    sender: str
    event: dict
    accepted: bool
    streams: dict | None  # at some steps only, as the oracle is slow


class Run:
    def __init__(self, name, system, order):
        self.name, self.system, self.order = name, system, order
        self.hypothesis, self.brought = oracle.Side(False, 0), None
        self.compute = self.audio = 0
        self.failed = self.over = self.restarted = self.correcting = False


class Model:
    def __init__(self):
        self.runs, self.streams, self.references, self.latest = {}, {}, [], None
        self.clock = count(1)

    def open(self, name, system):
        run = self.runs.setdefault(name, Run(name, system, next(self.clock)))
        run.restarted, run.correcting = bool(run.brought and run.brought.closed), False
        return not run.over

    def hypothesis(self, run, call, arguments):
        current, side = self.streams.get(run.system), run.hypothesis
        if run.over:
            return False
        if call in ("close", "fail") and (side.closed or current not in (None, run)):
            return True
        if side.closed or not valid(side, call, arguments) or (current and current.order > run.order):
            return False
        if current not in (None, run):
            current.over = True
        self.streams[run.system] = run
        if call == "fail" or (call == "close" and run.failed):
            run.failed = True
            return True
        run.failed &= call == "start" and arguments[0] in side.open  # which changes nothing
        if call == "advance":
            run.compute, run.audio = run.compute + arguments[1], max(run.audio, arguments[0])
        getattr(side, call)(*arguments[: 1 if call == "advance" else None])
        return True

    def reference(self, run, call, arguments):
        own = run.brought
        if run.over:
            return False
        if run.correcting or (call == "replace" and self.references and (own is None or own.closed)):
            for reference in self.references:
                self.write(reference, call, arguments)
            run.correcting = call != "close"
            return True
        if call == "close" and own is None and self.latest:
            if not self.latest.closed:
                self.write(self.latest, call, arguments)
            return True
        if own and own.closed and call in ("advance", "close"):
            return True
        if own and own.closed and not run.restarted:
            return False
        fresh = own is None or own.closed
        reference = oracle.Side(True, 0) if fresh else own
        if not valid(reference, call, arguments):
            return False
        if fresh:
            reference.begun, run.restarted = next(self.clock), False
            # A run that brings its reference again stays with the first until the second is complete.
            reference.follows = self.scored_against(run) if own and self.streams.get(run.system) is run else None
            self.references.append(reference)
            run.brought = reference
        self.write(reference, call, arguments)
        if call == "close" and not (reference.follows and same(reference, reference.follows)):
            reference.follows = None
        latest = self.latest
        abandoned = latest and not latest.closed and latest.written < reference.begun
        passed = abandoned and reference.watermark > latest.watermark
        if latest is None or passed or (reference.closed and not same(reference, latest)):
            self.latest = reference
        return True

    def write(self, reference, call, arguments):
        getattr(reference, call)(*arguments)
        reference.written = next(self.clock)

    def delete(self, system):
        known = [run for run in self.runs.values() if system in (None, run.system)]
        for run in known:
            run.over = True
        for name in {run.system for run in known}:
            self.streams.pop(name, None)
        if system is None:
            self.references, self.latest = [], None

    def scored_against(self, run):
        return (run.brought.follows or run.brought) if run.brought else self.latest

    def expected(self):
        """By system: the run, the committed time, the four parts, the RTF, and its three flags."""
        streams = {}
        for system, run in self.streams.items():
            reference = self.scored_against(run) or oracle.Side(True, 0)
            committed = oracle.committed(reference, run.hypothesis, COLLAR, None)
            parts = oracle.parts(oracle.instants(reference.turns(), run.hypothesis.turns(), committed, COLLAR))
            rtf = round(run.compute / run.audio, 6) if run.audio else None
            other = bool(self.latest) and reference is not self.latest and not same(reference, self.latest)
            streams[system] = (
                run.name,
                committed,
                parts,
                rtf,
                reference.closed and run.hypothesis.closed,
                run.failed,
                other,
            )
        return streams


def observed(snapshots):
    """Feed messages, in the form of `Model.expected`."""
    return {
        now["system"]: (
            now["run"],
            round(now["committed"] / UNIT),
            tuple(round(now[part] / UNIT, 5) for part in PARTS),
            now["rtf"] and round(now["rtf"], 6),
            *[now[flag] for flag in ("finished", "failed", "other_reference")],
        )
        for now in snapshots
    }


def same(one, other):
    def final(side):
        side = deepcopy(side)
        side.close()  # a correction may have opened a turn since
        return set(side.turns())

    return one.closed and other.closed and final(one) == final(other)


def valid(side, call, arguments):
    return call != "stop" or (arguments[0] in side.open and max(arguments[1], 0) >= side.open[arguments[0]])


def calls(rng, name, length):
    side, made = oracle.Side(name == "reference", 0), []
    for step in range(length):
        call, arguments = random_event(rng, name, side, now=4 * step) if step else ("add", random_turn(rng, name, 0))
        getattr(side, call)(*arguments)
        if call == "advance" and name == "hypothesis":
            arguments = max(arguments[0], 1), rng.randint(1, 3)
        made.append((name, call, arguments))
    return made


def plan(rng, references):
    """One client's calls."""
    if rng.random() < 0.15:
        start, turns = rng.choice([0, 10, 30]), [call for call in rng.choice(references) if call[1] == "add"]
        correction = ("reference", "replace", (start, rng.choice([None, start + 10]), []))
        return [correction, *turns[: rng.randint(0, 8)], *[("reference", "close", ())] * (rng.random() < 0.3)]
    reference = rng.choice([[], [], references[0], references[0], references[0], references[1], references[0][:3]])
    close = [("reference", "close", ())]
    sides = [
        reference + close * rng.choice([1, 1, 2]) if reference else [],
        calls(rng, "hypothesis", rng.choice([0, 15, 15])),
    ]
    if reference and rng.random() < 0.2:
        sides[0] = [*sides[0], reference[0]]  # refused, as it has closed
    if rng.random() < 0.3:
        sides[1].insert(rng.randint(0, len(sides[1])), ("hypothesis", "stop", ("nobody", 5)))
    weights, mixed = rng.choice([(1, 1), (100, 1), (1, 100)]), []
    while any(sides):
        side = rng.choices(sides, weights)[0]
        mixed += [side.pop(0)] if side else []
    return [*mixed, ("hypothesis", "close", ())]


def script(seed, recording="r", length=300):
    rng, model, clients, crashed, steps, names = random.Random(seed), Model(), [], [], [], count()
    stutter = [
        ("reference", call, ("D", time)) for call, time in [("start", 1), ("stop", 4), ("start", 4), ("stop", 4)]
    ]
    references = [[*made[:1], *stutter, *made[1:]] for made in (calls(rng, "reference", 12) for _ in range(2))]

    def emit(sender, accepted, **event):
        streams = model.expected() if rng.random() < 0.1 else None
        steps.append(Step(sender, {"recording": recording, **event}, accepted, streams))

    def connect(name, system, remaining, whole):
        sender = f"{recording}-{next(names)}"
        emit(sender, model.open(name, system), type="open", run=name, system=system, collar=COLLAR * UNIT)
        clients.append((sender, model.runs[name], remaining, whole))

    while len(steps) < length:
        chance = rng.random()
        if not clients or (chance < 0.03 and len(clients) < 3):
            whole = plan(rng, references)
            connect(f"run{next(names)}", rng.choice("st"), deepcopy(whole), whole)
        elif chance < 0.05 and crashed:
            _, run, remaining, whole = crashed.pop()
            again = [call for call in whole if call[0] == "reference"] if run.brought and run.brought.closed else []
            connect(run.name, run.system, again * rng.randint(0, 1) + remaining, whole)
        elif chance < 0.07:
            crashed.append(client := clients.pop(rng.randrange(len(clients))))
            if rng.random() < 0.5:
                sender, run = client[:2]
                emit(sender, model.hypothesis(run, "fail", ()), type="fail", source=run.system, run=run.name)
        elif chance < 0.078 and model.streams:
            system = rng.choice([None, *model.streams])
            model.delete(system)
            emit(f"{recording}-{next(names)}", True, type="delete", **({"system": system} if system else {}))
        else:
            sender, run, remaining, _ = client = rng.choice(clients)
            if remaining:
                side, call, arguments = remaining.pop(0)
                if run.correcting and side == "reference" and call in ("start", "stop"):
                    continue  # its meaning would differ from one reference to another
                fields = dict(zip(FIELDS[call], in_seconds(arguments), strict=False))
                source, kind = "reference" if side == "reference" else run.system, "turn" if call == "add" else call
                emit(
                    sender, getattr(model, side)(run, call, arguments), type=kind, source=source, run=run.name, **fields
                )
            if not remaining or (run.over and rng.random() < 0.5):
                clients.remove(client)
    steps[-1] = steps[-1]._replace(streams=model.expected())
    return steps
