"""Defines a rectangular part of a picture or a spectrogram, independent of its size in pixels."""

from __future__ import annotations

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
