"""Tells whether a change of setting magnifies the specimen by a lens or by moving, rather than by a digital crop.

A rig does not declare which axis is its zoom, so this goes by the bindings, and by the English names and wording.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from capture_assistant.rig.axes import Axis, Rig
from capture_assistant.rig.hardware import Binding, Setup

_MAGNIFICATION_AXES = {"zoom", "magnification", "objective"}
_DISTANCE_AXES = {"distance"}
_CLOSENESS = {
    **dict.fromkeys(("far", "overview", "wide"), 0),
    **dict.fromkeys(("normal", "medium", "middle"), 1),
    **dict.fromkeys(("near", "close", "close-up", "closeup", "macro"), 2),
}
_INWARDS = re.compile(r"zoom in\b|(move|bring|hold|get|come)( the (camera|specimen)| it)? closer\b", re.IGNORECASE)
_OUTWARDS = re.compile(r"zoom out\b|move( the (camera|specimen)| it)? (back|away)\b", re.IGNORECASE)
_NUMBER = re.compile(r"(\D*)(\d+(?:[.,]\d+)?)(\D*)")


def optical_zoom(rig: Rig, setup: Setup, start: Mapping[str, str], end: Mapping[str, str]) -> int:
    """Return 1 if going from one setting to another zooms in optically, -1 if it zooms out, and otherwise 0."""
    for axis in rig.changes(start, end):
        if axis.name not in start:
            continue
        levels = start[axis.name], end[axis.name]
        before, after = (setup.bindings.get(axis.name, {}).get(level, Binding()) for level in levels)
        if "zoom" in before.controls and "zoom" in after.controls:
            direction = _sign(after.controls["zoom"] - before.controls["zoom"])
        elif before.magnification != after.magnification:
            direction = 0
        else:
            direction = _by_wording(axis, *levels) or _by_levels(axis, *levels)
        if direction:
            return direction
    return 0


def _by_wording(axis: Axis, start: str, end: str) -> int:
    steps = axis.steps(start, end)
    if steps is None:
        return 0  # "zoom in" may be the wording of the middle one of three levels
    command = (axis.up if steps > 0 else axis.down) or ""
    return bool(_INWARDS.match(command)) - bool(_OUTWARDS.match(command))


def _by_levels(axis: Axis, start: str, end: str) -> int:
    name = axis.name.casefold()
    if name not in _MAGNIFICATION_AXES | _DISTANCE_AXES:
        return 0
    if start.casefold() in _CLOSENESS and end.casefold() in _CLOSENESS:
        return _sign(_CLOSENESS[end.casefold()] - _CLOSENESS[start.casefold()])
    first, second = _NUMBER.fullmatch(start), _NUMBER.fullmatch(end)
    if first and second and first.group(1, 3) == second.group(1, 3):  # in the same unit
        rise = _sign(float(second[2].replace(",", ".")) - float(first[2].replace(",", ".")))
        return -rise if name in _DISTANCE_AXES else rise
    return 0


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)
