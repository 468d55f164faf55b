"""Follows one point of a shot through the live picture, while the operator moves the specimen and zooms in."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from capture_assistant.media.image.motion import has_moved, motion_grid
from capture_assistant.media.image.pictures import Picture
from capture_assistant.station.shot_pictures import reduced

Point = tuple[float, float]  # (x, y), in shares of a picture's width and height from its top left corner
Grey = NDArray[np.float32]

_SIDE = 192  # pixels, of the longer side at which pictures are compared
_TEMPLATE_SHARE = 0.28  # of the shorter side
_ZOOMS = 1.12 ** np.arange(-1, 11)  # up to 3.1, at which the template nearly fills the live picture
_MIN_CONTRAST = 2.0  # grey levels; a plainer template is mostly noise
_MIN_SCORE, _MIN_LEAD = 0.75, 0.05  # a correlation, and its lead over the best match elsewhere
_MAX_CHANGE = 12.0  # grey levels, in a part that has stayed in its place


class _Match(NamedTuple):
    score: float
    lead: float
    point: Point


class PointTracker:
    """Finds a point's surroundings again, by normalised cross-correlation at several scales (template matching).

    Each frame is compared with the shot itself, so errors do not add up, and a point that was lost is found again.
    """

    def __init__(self, picture: Picture, point: Point) -> None:
        self._point = point
        self._grid = motion_grid(picture)
        grey = _grey(picture)
        height, width = self._shape = grey.shape
        side = max(1, round(_TEMPLATE_SHARE * min(height, width)))
        x, y = point[0] * width, point[1] * height
        left = min(max(round(x - side / 2), 0), width - side)
        top = min(max(round(y - side / 2), 0), height - side)
        self._window = slice(top, top + side), slice(left, left + side)
        self._template = grey[self._window]
        self._offset = x - left, y - top

    def find(self, picture: Picture) -> Point | None:
        """Return where the point lies in a live picture, or None unless that is clear."""
        grey = _grey(picture)
        if self._has_stayed(picture, grey):
            return self._point
        if self._template.std() < _MIN_CONTRAST:
            return None
        best = max(filter(None, (self._match(grey, zoom) for zoom in _ZOOMS)), default=None)
        return best.point if best and best.score >= _MIN_SCORE and best.lead >= _MIN_LEAD else None

    def _has_stayed(self, picture: Picture, grey: Grey) -> bool:
        if grey.shape != self._shape or has_moved(motion_grid(picture), self._grid):
            return False
        # A small specimen can move without changing enough of the whole picture.
        return bool(np.abs(grey[self._window] - self._template).max() <= _MAX_CHANGE)

    def _match(self, grey: Grey, zoom: float) -> _Match | None:
        """Return the template's best match, supposing that the live picture is magnified by ``zoom``."""
        height, width = (round(length / zoom) for length in grey.shape)
        side = len(self._template)
        if min(height, width) < side:
            return None
        shrunk = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
        scores = cv2.matchTemplate(shrunk, self._template, cv2.TM_CCOEFF_NORMED)
        _, score, _, (left, top) = cv2.minMaxLoc(scores)
        # Along a straight edge, or in a repeating pattern, other places match just as well.
        near = side // 3
        scores[max(top - near, 0) : top + near + 1, max(left - near, 0) : left + near + 1] = -1
        point = (left + self._offset[0]) / width, (top + self._offset[1]) / height
        return _Match(score, score - float(scores.max()), point)


def _grey(picture: Picture) -> Grey:
    grey = cv2.cvtColor(reduced(picture, _SIDE), cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), 0.8), np.float32)
