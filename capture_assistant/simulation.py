"""Which settings can be simulated on a capture that has none."""

from __future__ import annotations

from typing import Literal

from capture_assistant.errors import TrainingError
from capture_assistant.rig import Axis, Rig, Setting

Look = Literal["unchanged", "far", "close", "dim", "bright", "low-contrast", "high-contrast"]
Looks = dict[str, dict[str, Look]]  # by axis, then by level

_AXES = (
    Axis(name="zoom", levels=("far", "normal", "close"), ordered=True, up="zoom in", down="zoom out"),
    Axis(
        name="illumination",
        levels=("dim", "normal", "bright"),
        ordered=True,
        up="turn the light up",
        down="turn the light down",
    ),
    Axis(
        name="contrast",
        levels=("low", "normal", "high"),
        ordered=True,
        up="raise the contrast",
        down="lower the contrast",
    ),
)
_CHANGES = (
    {},
    *({axis.name: level} for axis in _AXES for level in axis.levels if level != "normal"),
    {"zoom": "far", "illumination": "dim"},
    {"zoom": "close", "contrast": "low"},
)
# For a project without axes. Nine settings of these axes are what RecourseNet's authors simulate on skin.
RIG = Rig(axes=_AXES, settings=tuple(Setting({axis.name: "normal" for axis in _AXES} | each) for each in _CHANGES))
_LOOKS: Looks = {
    "zoom": {"far": "far", "normal": "unchanged", "close": "close"},
    "illumination": {"dim": "dim", "normal": "unchanged", "bright": "bright"},
    "contrast": {"low": "low-contrast", "normal": "unchanged", "high": "high-contrast"},
}


def looks_for(rig: Rig, chosen: Looks) -> Looks:
    """The researcher's, or else those that the simulated rig's own levels have."""
    return chosen or (_LOOKS if _pairs(rig) >= _pairs(RIG) else {})


def simulated_settings(rig: Rig, looks: Looks) -> dict[Setting, tuple[Look, ...]]:
    """The reachable settings whose every level has a look. An axis with no looks stays at its home level."""
    if strays := {(axis, level) for axis, levels in looks.items() for level in levels} - _pairs(rig):
        axis, level = min(strays)
        raise TrainingError(f"The rig has no level '{level}' of '{axis}' to simulate.")
    if not any(looks.values()):
        return {}
    whole: Looks = {axis: looks.get(axis) or {rig.home[axis]: "unchanged"} for axis in rig.names}
    settings = {
        setting: tuple(whole[axis][level] for axis, level in setting.items())
        for setting in rig.settings
        if all(level in whole[axis] for axis, level in setting.items())
    }
    if not settings:
        raise TrainingError("No setting that the rig can reach has a look for each of its levels, so give more looks.")
    return settings


def usual_looks(setting: Setting) -> tuple[Look, ...] | None:
    """None for a setting that is not the simulated rig's."""
    return simulated_settings(RIG, _LOOKS).get(setting)


def _pairs(rig: Rig) -> set[tuple[str, str]]:
    return {(axis.name, level) for axis in rig.axes for level in axis.levels}
