"""The virtual bench: a camera over simulated tablets. It stands in for any rig, and for any labels."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from capture_assistant.devices import tablets
from capture_assistant.devices.camera import Frame, Prop, Scene
from capture_assistant.project.records import Origin
from capture_assistant.rig import Setting

# Series of tablets never overlap. The tiny backbone and the demo model learn from others than the live one.
LIVE_SERIES, BACKBONE_SERIES, DEMO_SERIES, FIRST_FREE_SERIES = 0, 1, 2, 3

_USUAL = {"zoom": "normal", "lighting": "top", "angle": "flat"}  # for an axis that a rig leaves out
_PLAINEST_FIRST = ("sound", "stained", "cracked", "chipped")  # a chip hides from a rig that cannot tilt
_SYNONYMS = {
    "distance": "zoom",
    "objective": "zoom",
    "near": "close",
    "light": "lighting",
    "lamp": "lighting",
    "illumination": "lighting",
    "tilt": "angle",
    "view": "angle",
    "good": "sound",
    "ok": "sound",
}


class VirtualBench:
    name = "Virtual bench"
    origin: Origin = "simulated"
    interval = 1 / 20

    def __init__(self, size: int = 720) -> None:
        self._size = size
        self._rng = np.random.default_rng(0)
        self._rendered: tuple[Scene, tablets.Field, Setting, Prop] | None = None

    def open(self) -> None:
        pass

    def read(self, scene: Scene) -> Frame:
        if self._rendered is None or self._rendered[0] != scene:
            setting, (tablet, label) = _setting_for(scene), _tablet_for(scene)
            light = tablets.render(tablet, setting, self._size)
            self._rendered = scene, light, setting, Prop(f"tablet {scene.specimen + 1}", label)
        _, light, setting, prop = self._rendered
        return Frame(tablets.expose(light, setting, self._rng), scene, prop)

    def close(self) -> None:
        self._rendered = None


def _setting_for(scene: Scene) -> Setting:
    """An axis beyond the bench's three changes nothing."""
    levels_of = {axis.name: axis.levels for axis in tablets.RIG.axes}
    chosen: dict[str, str] = {}
    for axis, ours in _matched(list(scene.setting), tablets.RIG.names).items():
        level = scene.setting[axis]
        chosen.setdefault(ours, _matched([*scene.levels.get(axis, ()), level], levels_of[ours])[level])
    return Setting(_USUAL | chosen)


def _tablet_for(scene: Scene) -> tuple[tablets.Tablet, str]:
    """Also what the project calls it."""
    tablet = tablets.Tablet.numbered(scene.specimen, LIVE_SERIES)
    kinds = _matched([*(scene.labels or tablets.LABELS), *filter(None, [scene.label])], _PLAINEST_FIRST)
    in_turn = list(kinds)[scene.specimen % len(kinds)]
    label = scene.label or next((name for name, kind in kinds.items() if kind == tablet.label), in_turn)
    return tablets.Tablet(kinds[label], tablet.seed), label


def _matched(names: Sequence[str], ours: Sequence[str]) -> dict[str, str]:
    """Each name gets ours of the same meaning if there is one, and else the next that is left."""
    meanings = {name: _SYNONYMS.get(name.casefold(), name.casefold()) for name in names}
    known = {name: meaning for name, meaning in meanings.items() if meaning in ours}
    left = itertools.chain((each for each in ours if each not in known.values()), itertools.cycle(ours))
    return known | {name: next(left) for name in meanings if name not in known}
