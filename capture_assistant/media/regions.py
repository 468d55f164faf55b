"""Defines rectangular parts of a picture or a spectrogram, independent of its size in pixels."""

from __future__ import annotations

import math
from typing import NamedTuple

from capture_assistant.media.image.raster import Picture


class Box(NamedTuple):
    """A rectangle, in shares of a picture's width and height from its top left corner. It may reach outside."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    @property
    def centre(self) -> tuple[float, float]:
        """The middle of the rectangle, as (x, y)."""
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def crop(self, picture: Picture) -> Picture:
        """Return the pixels inside the rectangle, at least one, as a view rather than a copy."""
        height, width = picture.shape[:2]
        left, top = min(round(self.left * width), width - 1), min(round(self.top * height), height - 1)
        right, bottom = max(round(self.right * width), left + 1), max(round(self.bottom * height), top + 1)
        return picture[top:bottom, left:right]


WHOLE = Box()
_ALIKE = 1.1  # aspect ratios within this factor of each other count as the same
_MAX_WINDOWS = 7


def have_one_shape(*aspect_ratios: float) -> bool:
    """Return whether some ratios of width to height are all about the same."""
    return max(aspect_ratios) <= _ALIKE * min(aspect_ratios)


def sliding_windows(picture_ratio: float, window_ratio: float) -> list[Box]:
    """Return an odd number of windows of one aspect ratio that cover a picture of another, overlapping by half or more.

    There are none if the picture has that shape already, or is so long that it would take too many.
    """
    share = min(picture_ratio, window_ratio) / max(picture_ratio, window_ratio)  # of the side that they slide along
    count = 1 + 2 * math.ceil(1 / share - 1)
    if have_one_shape(picture_ratio, window_ratio) or count > _MAX_WINDOWS:
        return []
    starts = [(1 - share) * index / (count - 1) for index in range(count)]
    if picture_ratio > window_ratio:
        return [Box(left=start, right=start + share) for start in starts]
    return [Box(top=start, bottom=start + share) for start in starts]
