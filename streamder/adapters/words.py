"""Any service that sends words or phrases with a speaker: first as guesses, and then as final."""

from collections.abc import Iterable

from streamder.adapters.base import Adapter, Channel
from streamder.core.model.events import Sink
from streamder.core.model.speakers import Speaker, to_label
from streamder.core.model.ticks import to_ticks
from streamder.core.model.turns import Turn


class Words(Adapter):
    """Give it a service's words as (speaker, start, end), in seconds. docs/producers.md has recipes.

    `unknown` are the labels that mean nobody in particular. If the service transcribes `channels` apart, name the
    `channel` in each call: each has its own speakers, and time waits for the one that is furthest behind.
    """

    default_gap = 0.5  # longer than the pauses within a phrase

    def __init__(
        self,
        side: Sink,
        *,
        offset: float = 0.0,
        gap: float | None = None,
        unknown: Iterable[Speaker] = (),
        channels: int = 1,
    ) -> None:
        super().__init__(side, offset=offset, gap=gap)
        self.unknown = (*self.unknown, *map(to_label, [unknown] if isinstance(unknown, str) else unknown))
        self._channels = channels
        self._reached: dict[Channel, float] = {}

    def partial(self, words: Iterable[Turn], channel: Channel = None) -> None:
        """A guess at what follows the final words. It takes the place of the last guess, and is no revision."""
        self._partial[channel] = self._on_our_clock(words, channel)
        self._reached.setdefault(channel, 0.0)
        self._show_partials()

    def final(self, words: Iterable[Turn], until: float | None = None, channel: Channel = None) -> None:
        """Words that will not change, and end the last guess. Time advances to `until`, or else to their end."""
        words = list(words)
        if until is not None:
            to_ticks(until, "until")
        if not self._watermark:
            self._side.advance(0.0)  # or the side would move its watermark by these words, which may be past `until`
        self._write_final(words, channel)
        reached = max([end for _, _, end in words], default=None) if until is None else until
        if reached is not None:
            self._reached[channel] = max(reached, self._reached.get(channel, reached))
            self.advance(min(self._reached.values()) if len(self._reached) >= self._channels else 0.0)
