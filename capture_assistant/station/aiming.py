"""Chooses where a retake that zooms in should look: the app aims a digital crop, or marks the part for the operator."""

from __future__ import annotations

import numpy as np

from capture_assistant.advice.verdict import ANOTHER_SPECIMEN, BLANK, UNFAMILIAR
from capture_assistant.media.image.heat_overlay import has_hot_spot
from capture_assistant.media.image.pictures import Picture
from capture_assistant.rig.axes import Rig, Setting
from capture_assistant.rig.hardware import Setup
from capture_assistant.rig.zoom import optical_zoom
from capture_assistant.station.live.tracking import Point, PointTracker
from capture_assistant.station.state import LiveMark, Step, StoredShot, ZoomTarget

_NEAR_MIDDLE = 0.1  # of the picture's width and height; a fivefold zoom still shows such a point
_MARK_STEPS = 200  # across the picture; a finer position would only make the mark tremble
# After such a shot the specimen may have moved, or the map may have pointed at the background.
_MISSES = BLANK, UNFAMILIAR, ANOTHER_SPECIMEN


class Aim:
    """Where the next shot should look, for one step of a case and one setting.

    At most one of ``crop_centre`` and ``target`` is set. Only a case that a model judges is aimed.
    """

    def __init__(self, rig: Rig, setup: Setup, step: Step, setting: Setting) -> None:
        self.crop_centre: tuple[float, float] | None = None  # for a digital zoom, in pixels of the device's picture
        self.target: ZoomTarget | None = None  # for the operator
        self.mark: LiveMark | None = None  # the target in the live picture, while it can be found there
        self._tracker: PointTracker | None = None
        shot = _shot_to_aim_by(step)
        if shot is None or shot.picture is None:
            return
        before, after = setup.binding_for(shot.checked.given_setting), setup.binding_for(setting)
        if before.camera != after.camera:  # a place in one camera's picture says nothing about another's
            return
        zoom = optical_zoom(rig, setup, shot.setting, setting)
        if zoom == 0 and after.magnification > 1:
            point = _telling_point(shot, step) if after.magnification > before.magnification else None
            # Without a new point, a crop that was aimed before stays where it is.
            if point or before.magnification > 1:
                self.crop_centre = _in_device_pixels(shot, point or (0.5, 0.5))
        elif zoom > 0 and step.wanted is not None and _waits_for_operator(rig, setup, step, setting):
            point = _telling_point(shot, step)
            if point and not _is_near_middle(point):
                self.target = ZoomTarget(shot.picture, point)

    def follow(self, live: Picture | None) -> None:
        """Move the mark to where the target lies in a live picture. With None, remove the mark."""
        self.mark = None
        if self.target is None or live is None:
            return
        self._tracker = self._tracker or PointTracker(self.target.picture, self.target.point)
        if point := self._tracker.find(live):
            x, y = (round(share * _MARK_STEPS) / _MARK_STEPS for share in point)
            self.mark = LiveMark((x, y), _is_near_middle(point))


def _shot_to_aim_by(step: Step) -> StoredShot | None:
    """Return the last usable shot of a judged case, unless a later one has missed the specimen."""
    for shot in reversed(step.shots if step.verdict else ()):
        if shot.checked.fault is None:
            return shot
        if shot.checked.fault in _MISSES:
            break
    return None


def _telling_point(shot: StoredShot, step: Step) -> Point | None:
    """Return the point that best tells the case's two likeliest labels apart, or None if no place stands out."""
    maps = shot.checked.heat_maps
    if maps is None or step.verdict is None:
        return None
    scores = np.array(list(step.verdict.probabilities.values()))
    return maps.most_telling_point(scores) if has_hot_spot(maps.of_rivals(scores)) else None


def _in_device_pixels(shot: StoredShot, point: Point) -> tuple[float, float] | None:
    if shot.device_box is None:
        return None
    left, top, width, height = shot.device_box
    return left + point[0] * width, top + point[1] * height


def _waits_for_operator(rig: Rig, setup: Setup, step: Step, setting: Setting) -> bool:
    return not setup.retakes_by_itself or bool(setup.manual_changes(rig, step.shots[-1].setting, setting))


def _is_near_middle(point: Point) -> bool:
    return all(abs(share - 0.5) <= _NEAR_MIDDLE for share in point)
