"""The virtual bench: a camera over simulated tablets."""

from __future__ import annotations

import numpy as np

from capture_assistant.devices import tablets
from capture_assistant.devices.camera import Frame, Prop, Scene
from capture_assistant.errors import DeviceError
from capture_assistant.project.records import Origin

# Series of tablets never overlap. The tiny backbone and the demo model learn from others than the live one.
LIVE_SERIES, BACKBONE_SERIES, DEMO_SERIES, FIRST_FREE_SERIES = 0, 1, 2, 3


class VirtualBench:
    name = "Virtual bench"
    origin: Origin = "simulated"
    interval = 1 / 20

    def __init__(self, size: int = 720) -> None:
        self._size = size
        self._rng = np.random.default_rng(0)
        self._rendered: tuple[Scene, tablets.Field] | None = None

    def open(self) -> None:
        pass

    def read(self, scene: Scene) -> Frame:
        if scene.setting not in tablets.RIG.settings:
            raise DeviceError("The virtual bench works only with the demo's rig, so choose another camera.")
        tablet = tablets.Tablet.numbered(scene.specimen, LIVE_SERIES)
        if self._rendered is None or self._rendered[0] != scene:
            self._rendered = scene, tablets.render(tablet, scene.setting, self._size)
        picture = tablets.expose(self._rendered[1], scene.setting, self._rng)
        return Frame(picture, scene, Prop(f"tablet {scene.specimen + 1}", tablet.label))

    def close(self) -> None:
        self._rendered = None
