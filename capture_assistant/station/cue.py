"""The cue that tells the operator, before any key is pressed, whether a shot is worth taking."""

from __future__ import annotations

from dataclasses import dataclass

HOLD_SECONDS = 0.5


@dataclass(frozen=True)
class Cue:
    ready: bool
    text: str


class SteadyCue:
    """Follows the frames without flicker: a new cue shows only once it has held for a while."""

    def __init__(self) -> None:
        self.shown: Cue | None = None
        self._rival: Cue | None = None
        self._rival_since = self._doubted_since = 0.0

    def reset(self) -> None:
        """The scene has changed, so the next cue shows at once."""
        self.shown = self._rival = None

    def update(self, cue: Cue, now: float) -> None:
        if self.shown is None or cue == self.shown:
            self.shown, self._rival = cue, None
            return
        if self._rival is None:
            self._doubted_since = now
        if cue != self._rival:
            self._rival, self._rival_since = cue, now
        # Two pieces of advice may take turns. Neither holds, but the cue on show has stopped being true.
        if now - self._rival_since >= HOLD_SECONDS or now - self._doubted_since >= 3 * HOLD_SECONDS:
            self.shown, self._rival = cue, None
