"""diart: its pipeline's output, and the RTTM text that its server sends."""

from typing import Any

from streamder.adapters.base import Adapter
from streamder.core.model.events import Sink
from streamder.formats.rttm import turns_in


class Diart(Adapter):
    """An observer for `StreamingInference.attach_observers`. Given the pipeline's `latency` and `step`, it reports lag.

    It also works as a hook, but diart catches a pipeline's exceptions, and tells only its observers.
    """

    def __init__(
        self, side: Sink, *, latency: float | None = None, step: float = 0.5, offset: float = 0.0, gap: float = 0.0
    ) -> None:
        super().__init__(side, offset=offset, gap=gap)
        self._ahead = None if latency is None else latency - step

    def __call__(self, output: tuple[Any, Any], compute: float | None = None) -> None:
        annotation, waveform = output
        self._write_final((label, span.start, span.end) for span, _, label in annotation.itertracks(yield_label=True))
        time = waveform.extent.end  # the hook's audio is the annotated step's, not the newest
        self.advance(time, compute, None if self._ahead is None else time + self._ahead)

    def on_next(self, output: tuple[Any, Any]) -> None:
        self(output)

    def on_error(self, error: BaseException) -> None:
        self.fail(error)

    def on_completed(self) -> None:
        pass


class RttmText(Adapter):
    """Whole RTTM lines. Their recording id is ignored: diart's is only its address."""

    def __call__(self, text: str) -> None:
        if turns := [turn for _, turn in turns_in(text.splitlines())]:
            self._write_final(turns)
            self.advance(max(start for _, start, _ in turns))
