"""Reduces a shot's picture for the window, and cuts out the part of it that the model saw."""

from __future__ import annotations

import cv2
import numpy as np

from capture_assistant.advice.shot import Shot
from capture_assistant.media.image.pictures import Picture

# Pixels, of the longer side. Each is enough for a 4K screen.
THUMBNAIL_SIDE = 240  # in the strip
LARGE_SIDE = 960  # beside the live picture


def reduced(picture: Picture, longer_side: int) -> Picture:
    """Return a whole picture in its own shape, shrunk if it is larger than ``longer_side`` pixels."""
    while max(picture.shape[:2]) >= 2 * longer_side and min(picture.shape[:2]) > 1:
        # OpenCV halves an even size several times faster than it resizes.
        even = picture[: picture.shape[0] // 2 * 2, : picture.shape[1] // 2 * 2]
        picture = np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    height, width = picture.shape[:2]
    scale = longer_side / max(height, width)
    if scale >= 1:
        return picture
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def seen_part(picture: Picture, shot: Shot) -> Picture:
    """Return the part of a shot's picture that the model saw. Glare elsewhere needs no mending."""
    return shot.heat_maps.covers.crop(picture) if shot.heat_maps else picture
