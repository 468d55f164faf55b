"""What every camera offers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from capture_assistant.media.pictures import Picture
from capture_assistant.project.records import Origin
from capture_assistant.rig import Setting


@dataclass(frozen=True)
class Scene:
    """What should be in front of the lens. A simulated camera arranges it; at a real one the operator does."""

    setting: Setting
    specimen: int = 0  # counts up with each case


@dataclass(frozen=True)
class Prop:
    """The specimen that a simulated camera is showing."""

    name: str
    label: str | None


@dataclass(frozen=True, eq=False)
class Frame:
    picture: Picture
    scene: Scene
    prop: Prop | None = None


class Camera(Protocol):
    """The methods are called from one device thread, may block, and raise DeviceError."""

    @property
    def name(self) -> str:
        """For the window and the record. It holds no password."""

    @property
    def origin(self) -> Origin: ...

    @property
    def interval(self) -> float:
        """The least time between reads, in seconds; 0 where read itself waits for the next frame."""

    def open(self) -> None: ...

    def read(self, scene: Scene) -> Frame: ...

    def close(self) -> None:
        """Safe to call twice, and after a failed open."""
