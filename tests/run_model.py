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
        self.deleted = self.spoke = self.failed = self.over = self.restarted = False
        self.correcting, self.again, self.may_resume = [], None, False


class Model:
    def __init__(self):
        self.runs, self.streams, self.references, self.latest = {}, {}, [], None
        self.clock, self.earlier = count(1), []

    def open(self, name, system):
        run = self.runs.setdefault(name, Run(name, system, next(self.clock)))
        run.restarted, run.correcting, run.again, run.may_resume = bool(run.brought), [], None, True
        return not run.over

    def hypothesis(self, run, call, arguments):
        current, side = self.streams.get(run.system), run.hypothesis
        if run.over:
            return False
        if (call in ("close", "fail") and side.closed) or (call == "close" and current not in (None, run)):
            return True
        if side.closed or not valid(side, call, arguments) or (current and current.order > run.order):
            return False
        if current not in (None, run):
            current.over = True
        self.streams[run.system], run.spoke = run, True
        if call == "fail" or (call == "close" and run.failed):
            run.failed, run.may_resume = True, run.may_resume and call == "close"
            return True
        run.failed &= not run.may_resume
        if call == "advance":
            run.compute, run.audio = run.compute + arguments[1], max(run.audio, arguments[0])
        getattr(side, call)(*arguments[: 1 if call == "advance" else None])
        return True

    def reference(self, run, call, arguments):
        own, current = run.brought, self.streams.get(run.system)
        if run.over or (current and current.order > run.order):
            return False
        if (
            own
            and own.closed
            and not run.correcting
            and (run.again or (run.restarted and call in ("add", "start", "stop")))
        ):
            return self.compare_again(run, call, arguments)
        if run.correcting or (call == "replace" and self.references and (own is None or own.closed)):
            return self.correct(run, call, arguments)
        if call == "close" and own is None and self.latest:
            if not self.latest.closed:
                self.write(self.latest, call, arguments)
            return True
        if own and own.closed:
            return call in ("advance", "close")
        fresh = own is None or (run.restarted and call in ("add", "start") and arguments[1] <= (own.first or 0))
        reference = oracle.Side(True, 0) if fresh else own
        if not valid(reference, call, arguments):
            return False
        if fresh:
            reference.begun, reference.first, reference.as_brought = next(self.clock), None, None
            self.references.append(reference)
            run.brought = reference
        run.restarted &= call == "advance"
        self.write(reference, call, arguments)
        latest = self.latest
        abandoned = latest and not latest.closed and latest.written < reference.begun
        passed = abandoned and reference.watermark > latest.watermark
        if latest is not reference and (not latest or passed or (reference.closed and not same(reference, latest))):
            self.earlier += [latest] if latest else []
            self.latest = reference
        return True

    def compare_again(self, run, call, arguments):
        run.again = run.again or oracle.Side(True, 0)
        if call != "close":
            getattr(run.again, call)(*arguments)
        elif final(run.again) in (final(run.brought), run.brought.as_brought):
            run.again, run.restarted = None, False
        else:
            return False
        return True

    def correct(self, run, call, arguments):
        main = run.brought or self.latest
        targets = run.correcting or [
            each
            for each in self.references
            if each is main or (final(each) == final(main) if each.closed else not run.brought)
        ]
        for reference in targets:
            if reference.closed and reference.as_brought is None:
                reference.as_brought = final(reference)
            self.write(reference, call, arguments)
        run.correcting, run.restarted = [] if call == "close" else targets, False
        return True

    def write(self, reference, call, arguments):
        getattr(reference, call)(*arguments)
        reference.written = next(self.clock)
        if reference.first is None and call not in ("advance", "close"):
            reference.first = arguments[call != "replace"]

    def delete(self, system):
        known = [run for run in self.runs.values() if system in (None, run.system) and not run.deleted]
        for run in known:
            run.over = run.deleted = True
        for name in {run.system for run in known}:
            self.streams.pop(name, None)
        if system is None:
            self.references, self.latest, self.earlier = [], None, []
        kept = [run.brought for run in self.streams.values() if run.brought]
        gone = [run.brought for run in known if run.spoke and run.brought]
        withdrawn = [each for each in gone if not any(each is other or same(each, other) for other in kept)]
        self.earlier = [each for each in self.earlier if each not in withdrawn]
        if self.latest in withdrawn and self.earlier:
            self.latest = self.earlier.pop()

    def scored_against(self, run):
        return run.brought or self.latest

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


def final(side):
    side = deepcopy(side)
    side.close()
    return set(side.turns())


def same(one, other):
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
            again = [call for call in whole if call[0] == "reference"] if run.brought and rng.random() < 0.5 else []
            connect(
                run.name, run.system, again + [call for call in remaining if not again or call[0] != "reference"], whole
            )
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
                unchecked = run.correcting or (run.restarted and run.brought.closed)
                if unchecked and side == "reference" and call in ("start", "stop"):
                    continue  # whether it has a meaning is not known as it comes
                fields = dict(zip(FIELDS[call], in_seconds(arguments), strict=False))
                source, kind = "reference" if side == "reference" else run.system, "turn" if call == "add" else call
                emit(
                    sender, getattr(model, side)(run, call, arguments), type=kind, source=source, run=run.name, **fields
                )
            if not remaining or (run.over and rng.random() < 0.5):
                clients.remove(client)
    steps[-1] = steps[-1]._replace(streams=model.expected())
    return steps
