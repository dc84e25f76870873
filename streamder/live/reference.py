"""One reference of a recording, and the runs that are scored against it."""

from contextlib import suppress
from hashlib import blake2b

import msgspec

from streamder.core.model.errors import BufferFullError, ClosedError, LimitError, TooLateError
from streamder.core.model.events import Advance, Event, time_of
from streamder.core.stream.evaluator import Evaluator
from streamder.core.stream.side import SharedReference
from streamder.formats.events import final_turns
from streamder.live.event_log import EventLog
from streamder.live.protocol import encode
from streamder.live.runs import Run


class Reference(msgspec.Struct):
    number: int  # that of its first event, among all the reference events of the recording
    named: bool  # by a run; otherwise a connection that names no run may go on with it
    written: int  # the number of its latest event
    checker: Evaluator | None  # refuses events with no meaning, even if no run is scored yet; None once released
    log: EventLog | None  # None if its earlier events are gone
    closed: bool = False
    first: float | None = None  # where the first turn that was sent starts
    digest: bytes | None = None
    uncorrected: bytes | None = None  # the digest that it had when it closed, once it has been corrected since

    @property
    def watermark(self) -> float:
        return self.checker.reference.watermark if self.checker else 0.0

    def turns_digest(self) -> bytes | None:
        """Equal for references that have the same turns, in whatever order and form those were sent."""
        if self.digest is None and self.log:
            self.digest = digest_of(self.log)
        return self.digest

    def has_same_turns(self, other: "Reference") -> bool:
        return self.turns_digest() is not None and self.turns_digest() == other.turns_digest()

    def is_same(self, other: "Reference") -> bool:
        """Two are known to be the same only once both have closed."""
        return self is other or (self.closed and other.closed and self.has_same_turns(other))

    def play_into(self, evaluator: Evaluator) -> Evaluator:
        if self.log is None:
            raise TooLateError("the start of this recording's reference is no longer kept: bring the reference along")
        try:
            for event in self.log:
                event.apply(evaluator.shared_reference)
        except BufferFullError:
            raise LimitError(
                f"a run cannot join a reference of more than {SharedReference.most_pending:,} turns"
            ) from None
        return evaluator

    def followers(self, runs: list[Run]) -> list[tuple[Run, Evaluator]]:
        """The runs that are being scored against it, the furthest on first."""
        found = [(run, run.evaluator) for run in runs if run.reference == self.number and run.evaluator]
        return sorted(found, key=lambda both: -both[1].committed) if len(found) > 1 else found

    def take_on(self, run: Run) -> bool:
        """Score a run against this reference from now on, if enough of both is still kept."""
        if run.reference != self.number and run.evaluator:
            with suppress(TooLateError, LimitError):
                run.evaluator, run.reference = self.play_into(run.evaluator.without_reference()), self.number
        return run.reference == self.number

    def apply(self, event: Event, number: int, runs: list[Run]) -> list[Run]:
        """To all its followers or to none, as the one furthest on is the first to refuse. Returns them."""
        if self.checker is None:
            raise ClosedError("this reference is no longer in use: send it anew, in a new run")
        followers, stalled = self.followers(runs), []
        for run, evaluator in followers:
            try:
                event.apply(evaluator.shared_reference)
            except BufferFullError:
                stalled.append((run, evaluator.hypothesis))
        event.apply(self.checker.shared_reference)
        if not isinstance(event, Advance):
            self.checker.shared_reference.forget_pending()
            self.first = time_of(event) if self.first is None else self.first

        for run, hypothesis in stalled:  # it must not hold up the others
            if not hypothesis.closed:
                hypothesis.fail(f"it had stalled while {SharedReference.most_pending:,} reference turns were waiting")
            run.freeze()
        self.written, self.digest, self.closed = number, None, self.checker.reference.closed
        if self.log:
            self.log.append(event)
        return [run for run, _ in followers]


def digest_of(log: EventLog) -> bytes:
    return blake2b(encode(sorted(final_turns(log, is_reference=True))), digest_size=16).digest()
