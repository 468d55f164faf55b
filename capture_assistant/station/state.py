"""What the Capture page shows. A state never changes: the station replaces it whole."""

from __future__ import annotations

from dataclasses import dataclass

from capture_assistant.advice.verdict import Verdict
from capture_assistant.devices.camera import Prop
from capture_assistant.media.pictures import Picture
from capture_assistant.rig import Rig, Setting
from capture_assistant.station.cue import Cue


@dataclass(frozen=True, eq=False)
class StoredShot:
    capture_id: str
    thumbnail: Picture
    setting: Setting
    verdict: Verdict | None  # None without a model
    prop: Prop | None


@dataclass(frozen=True)
class ModelStatus:
    id: str | None = None
    summary: str = "Loading the model…"
    problem: str | None = None  # why there is none
    newer: str | None = None  # the ID of a model that was trained after it and never used
    previous: str | None = None  # the ID of the one that was active before it
    doubt: str | None = None  # why a model that was asked for is waiting to be confirmed
    advice_only: bool = False


@dataclass(frozen=True)
class State:
    rig: Rig
    setting: Setting
    model: ModelStatus
    left_at: Setting | None = None  # where the last case left a real rig
    specimen: str | None = None  # named when its first shot is stored
    shots: tuple[StoredShot, ...] = ()
    verdict: Verdict | None = None
    cue: Cue | None = None
    notice: str | None = None  # what went wrong last, until it is dismissed or the next shot is stored

    @property
    def decided(self) -> bool:
        return self.verdict is not None and self.verdict.status != "retake"

    @property
    def advised(self) -> Setting | None:
        return None if self.verdict is None or self.verdict.retake is None else Setting(self.verdict.retake)
