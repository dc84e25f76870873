"""Which of a recording's references an event is for, and which is the latest. docs/runs.md gives the rules."""

from collections.abc import Callable, Collection, Iterable
from operator import attrgetter

import msgspec

from streamder.core.model.errors import (
    ClosedError,
    ConflictError,
    TooLateError,
    UnnamedRunError,
    named_in_errors,
    shown,
)
from streamder.core.model.events import REFERENCE_SOURCE, Add, Advance, Close, Event, Replace, Start, Stop, time_of
from streamder.core.stream.evaluator import Evaluator
from streamder.live.event_log import EventLog
from streamder.live.reference import Reference, digest_of
from streamder.live.runs import NO_REFERENCE, Run, Writer

_CLOSE = Close("-", REFERENCE_SOURCE)


class References(msgspec.Struct):
    """The methods take the recording's current runs, and return those that change. A refusal changes no score."""

    by_number: dict[int, Reference] = {}
    latest: int = NO_REFERENCE
    earlier: list[int] = []  # the last few that were the latest before it
    events: int = 0

    def for_new_run(self, writer: Writer) -> tuple[Reference | None, bool]:
        """What the writer's run is to be scored against, and whether it brought that."""
        own = self.by_number.get(writer.reference)
        return (own, True) if own and own.checker else (self._default(), False)

    def is_other(self, run: Run) -> bool:
        """Whether the run's reference differs from the latest, or is not yet known to be the same."""
        if run.reference in (NO_REFERENCE, self.latest):
            return False
        return not self.by_number[run.reference].is_same(self.by_number[self.latest])

    def apply(self, event: Event, writer: Writer, runs: list[Run], blank: Callable[[], Evaluator]) -> list[Run]:
        own = self.by_number.get(writer.reference)
        if writer.correcting:
            return self._correct(event, writer, runs)
        if own and not own.closed:
            return self._go_on(event, own, writer, runs, blank)
        if own and (writer.again or (writer.restarted and isinstance(event, Add | Start | Stop))):
            _compare_again(event, own, writer)
            return []
        if isinstance(event, Replace) and self.by_number:
            return self._correct(event, writer, runs)
        if REFERENCE_SOURCE in writer.refused:
            if not isinstance(event, Close):
                raise ConflictError(writer.refused[REFERENCE_SOURCE])
            del writer.refused[REFERENCE_SOURCE]  # that was the end of the reference that was refused
            return []
        if own and isinstance(event, Advance | Close):
            return []
        if own and event.run:
            raise ClosedError("this run's reference is closed: correct it with `replace`")
        # These hold no turn, so they are about a reference that is there already. A named run's `advance` is its own.
        if (default := self._default()) and (
            isinstance(event, Close) or (isinstance(event, Advance) and not event.run)
        ):
            shared = self._open_to_all() or (default if isinstance(event, Close) else None)
            return self._write(event, shared, writer, runs) if shared and not shared.closed else []
        return self._bring(event, writer, runs, blank)

    def close_all(self, runs: list[Run]) -> None:
        for reference in [each for each in self.by_number.values() if each.checker and not each.closed]:
            self._apply(_CLOSE, reference, runs)

    def release(self) -> None:
        """Keep only enough to recognise each reference when it is brought again."""
        for reference in self.by_number.values():
            reference.digest = reference.turns_digest() if reference.closed else None
            reference.checker = reference.log = None

    def withdraw(self, gone: list[Run], runs: list[Run]) -> list[Run]:
        """Take back what deleted runs brought, unless a current run brought the same. The latest before it returns."""
        kept = [self.by_number[run.reference] for run in runs if run.brought]
        numbers = {
            run.reference for run in gone if run.brought and not any(map(self.by_number[run.reference].is_same, kept))
        }
        self.earlier = [number for number in self.earlier if number not in numbers and self.by_number[number].checker]
        if self.latest not in numbers or not self.earlier:
            return []
        *self.earlier, before = self.earlier
        return self._make_latest(self.by_number[before], runs)

    def tidy(self, runs: Collection[Run], writers: Iterable[Writer]) -> None:
        """Drop the references that nobody can use, and stop correcting those that only replaced runs have."""
        barred = {run.writer for run in runs if run.replaced and not run.unnamed}
        in_use = {self.latest, *self.earlier, *[run.reference for run in runs if not run.replaced]}
        in_use |= {writer.reference for writer in writers if writer.key not in barred}
        for number in self.by_number.keys() - in_use:
            self.by_number[number].checker = None
        kept = in_use | {run.reference for run in runs}
        self.by_number = {number: each for number, each in self.by_number.items() if number in kept}

    def _default(self) -> Reference | None:
        """The latest or, if that has been released, the newest that has not."""
        latest = self.by_number.get(self.latest)
        if latest and latest.checker:
            return latest
        return next((each for each in reversed(self.by_number.values()) if each.checker), None)

    def _open_to_all(self) -> Reference | None:
        unfinished = [each for each in self.by_number.values() if each.checker and not (each.closed or each.named)]
        return max(unfinished, key=attrgetter("written"), default=None)

    def _go_on(
        self, event: Event, own: Reference, writer: Writer, runs: list[Run], blank: Callable[[], Evaluator]
    ) -> list[Run]:
        if writer.restarted and _starts_over(event, own, runs):
            return self._bring(event, writer, runs, blank, anew=True)
        changed = self._write(event, own, writer, runs)
        writer.restarted = writer.restarted and isinstance(event, Advance)  # its first turn is yet to tell
        return changed

    def _bring(
        self, event: Event, writer: Writer, runs: list[Run], blank: Callable[[], Evaluator], anew: bool = False
    ) -> list[Run]:
        """A writer's first event, which begins a reference or goes on with one."""
        reference = None if event.run else self._continued_by(event, writer)
        reference = reference or Reference(self.events + 1, bool(event.run), self.events, blank(), EventLog())
        changed = self._write(event, reference, writer, runs)
        writer.reference, writer.restarted = reference.number, False
        for run in runs:
            if run.writer == writer.key and (anew or not run.brought):
                run.brought = reference.take_on(run)
                changed.append(run)
            elif run.reference == NO_REFERENCE and reference.take_on(run):
                changed.append(run)
        return changed

    def _continued_by(self, event: Event, writer: Writer) -> Reference | None:
        """A connection that names no run goes on with an open reference, or sends one from the top."""
        time, unfinished = time_of(event) or 0.0, self._open_to_all()
        other = unfinished or self._default()
        if other is None or other.first is None or isinstance(event, Stop):
            return unfinished
        if time <= other.first:
            return None
        if unfinished and time >= unfinished.watermark:
            return unfinished
        writer.refused[REFERENCE_SOURCE] = (
            f"recording {shown(event.recording)} has a reference already, and a turn at {time} s could be a late part "
            'of it or the start of another: correct it with `replace`, or give each event a new "run": "ID"'
        )
        raise UnnamedRunError(writer.refused[REFERENCE_SOURCE])

    def _write(self, event: Event, reference: Reference, writer: Writer, runs: list[Run]) -> list[Run]:
        closing_own = isinstance(event, Close) and writer.reference == reference.number
        rescored = self._left_behind(reference, writer, runs) if closing_own else []
        changed = self._apply(event, reference, runs)
        self.by_number[reference.number] = reference
        for run, evaluator in rescored:
            evaluator.shared_reference.close()
            run.evaluator, run.reference, run.brought = evaluator, reference.number, True
            changed.append(run)
        if reference.closed:
            for twin in [each for each in self.by_number.values() if each.checker and not (each.closed or each.named)]:
                if twin.has_same_turns(reference):  # its sender may be long gone, and this is its end
                    changed += self._apply(_CLOSE, twin, runs)
        if reference.number != self.latest and self._takes_over(reference):
            self.earlier = [number for number in (*self.earlier, self.latest) if number != NO_REFERENCE][-10:]
            changed += self._make_latest(reference, runs)
        return changed

    def _left_behind(self, reference: Reference, writer: Writer, runs: list[Run]) -> list[tuple[Run, Evaluator]]:
        """The writer's runs that stayed with another reference when it began this one, scored against this one."""
        rescored = []
        for run in runs:
            if run.writer != writer.key or run.reference == reference.number or run.brought:
                continue
            other = self.by_number.get(run.reference)
            if run.evaluator and not (other and other.closed and other.has_same_turns(reference)):
                with named_in_errors(f"run {shown(run.id)} has been scored against a different reference"):
                    rescored.append((run, reference.play_into(run.evaluator.without_reference())))
        return rescored

    def _correct(self, event: Event, writer: Writer, runs: list[Run]) -> list[Run]:
        numbers = writer.correcting or self._to_correct(writer)
        checkers = [(each, each.checker) for number in numbers if (each := self.by_number.get(number)) and each.checker]
        if not checkers:
            raise TooLateError("this recording's reference is no longer kept, so it cannot be corrected")
        if len(checkers) > 1:  # so that all take it or none: try it on copies, and then where time is furthest on
            for _, checker in checkers:
                event.apply(Evaluator.from_bytes(checker.to_bytes()).shared_reference)
            checkers.sort(key=lambda both: -max([live.committed for _, live in both[0].followers(runs)], default=0))
        for reference, _ in checkers:
            before = reference.uncorrected or (reference.turns_digest() if reference.closed else None)
            self._apply(event, reference, runs)
            reference.uncorrected = before
        writer.correcting, writer.restarted = [] if isinstance(event, Close) else numbers, False
        return runs

    def _to_correct(self, writer: Writer) -> list[int]:
        """The writer's own reference or else the latest, with those that are the same.

        A writer with none of its own also corrects the open ones, which may yet turn out to be the same.
        """
        own = self.by_number.get(writer.reference)
        main = own or self._default()
        return [
            number
            for number, each in self.by_number.items()
            if main and each.checker and (each is main or (each.has_same_turns(main) if each.closed else not own))
        ]

    def _apply(self, event: Event, reference: Reference, runs: list[Run]) -> list[Run]:
        changed = reference.apply(event, self.events + 1, runs)
        self.events += 1
        return changed

    def _takes_over(self, reference: Reference) -> bool:
        """A new reference becomes the latest when it closes, or when it passes an open one that has been abandoned."""
        latest = self.by_number.get(self.latest)
        if latest is None:
            return True
        if reference.closed:
            return not (latest.checker and latest.is_same(reference))
        abandoned = not latest.closed and latest.written < reference.number
        return abandoned and reference.watermark > latest.watermark

    def _make_latest(self, reference: Reference, runs: list[Run]) -> list[Run]:
        before = [(run.reference, self.is_other(run)) for run in runs]
        self.latest = reference.number
        for run in runs:
            if not run.brought:
                reference.take_on(run)
        return [run for run, was in zip(runs, before, strict=True) if was != (run.reference, self.is_other(run))]


def _starts_over(event: Event, own: Reference, runs: list[Run]) -> bool:
    """A producer that has restarted may send its unfinished reference from the top, if its run can change over."""
    if not isinstance(event, Add | Start) or own.first is None or (time_of(event) or 0.0) > own.first:
        return False
    return not any(evaluator.oldest for _, evaluator in own.followers(runs))


def _compare_again(event: Event, own: Reference, writer: Writer) -> None:
    """A producer that has restarted may send its closed reference again, but no other."""
    if not isinstance(event, Close):
        writer.again = writer.again or EventLog()
        writer.again.append(event)
    elif writer.again and digest_of(writer.again) in (own.turns_digest(), own.uncorrected):
        writer.again, writer.restarted = None, False
    else:
        raise ConflictError(
            f"run {shown(event.run)} has brought a different reference before: correct that with `replace`, "
            "or start a new run"
        )
