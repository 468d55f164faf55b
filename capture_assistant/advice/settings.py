"""Settings as vectors, which is how the heads share what they learn between settings with a level in common."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from capture_assistant.model.backbone import Floats
from capture_assistant.rig import Rig, Setting


class SettingCodes:
    """One slot for each level of each axis. An unknown or missing level fills none."""

    def __init__(self, rig: Rig) -> None:
        pairs = [(axis.name, level) for axis in rig.axes for level in axis.levels]
        self._slots = {pair: slot for slot, pair in enumerate(pairs)}
        self._indices = {setting: index for index, setting in enumerate(rig.settings)}
        self.rig = rig
        self.reachable = self.encode_all(rig.settings)

    def encode(self, setting: Setting) -> Floats:
        code = np.zeros(len(self._slots), np.float32)
        code[[self._slots[pair] for pair in setting.items() if pair in self._slots]] = 1
        return code

    def encode_all(self, settings: Iterable[Setting]) -> Floats:
        return np.stack([self.encode(setting) for setting in settings])

    def index(self, setting: Setting) -> int | None:
        """Its place among the rig's reachable settings."""
        return self._indices.get(setting)
