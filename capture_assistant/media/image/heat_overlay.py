"""Draws a heat map over a picture or a spectrogram, as a tint with an outline around the strongest evidence."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from capture_assistant.media.image.raster import Picture

# Grey metal, skin and the magma colour map all lack this blue, and red-green colour blindness leaves it distinct.
TINT = (0, 190, 255)
NOTICEABLE = 0.5  # logits; weaker evidence, or a smaller rise above the rest of a map, singles out no place

_FULL_STRENGTH = 2.0  # logits; a map whose peak is lower is drawn fainter, and is not stretched
_MAX_OPACITY = 0.4
_LINE_SHARE = 1 / 300  # of the picture's longer side
_MAX_OUTLINES = 5  # evidence in more places is diffuse, and outlines would make it look like so many defects

Heat = NDArray[np.floating]


def has_hot_spot(heat: Heat) -> bool:
    """Return whether some place has noticeable evidence, and noticeably more than most of the map."""
    positive = _positive(heat)
    return bool(positive.max() - np.median(positive) >= NOTICEABLE)


def overlay(picture: Picture, heat: Heat) -> Picture:
    """Return a copy of an RGB picture, tinted where ``heat`` is above 0.

    ``heat`` is a 2-D map of logits, of any size, whose corners are the picture's. A hot spot is also outlined in black
    and white, so that it shows on any colour, and without colour vision.
    """
    height, width = picture.shape[:2]
    positive = _positive(heat)
    peak = float(positive.max())
    enlarged = np.asarray(cv2.resize(positive, (width, height), interpolation=cv2.INTER_LINEAR), np.float32)
    # Squaring keeps weak evidence from veiling the whole specimen.
    opacity = _MAX_OPACITY * np.square(enlarged / max(peak, _FULL_STRENGTH))
    tint = np.full(picture.shape, TINT, np.uint8)
    tinted = np.asarray(cv2.blendLinear(tint, np.ascontiguousarray(picture), opacity, 1 - opacity), np.uint8)
    if has_hot_spot(heat):
        _outline(tinted, enlarged >= (peak + float(np.median(positive))) / 2)
    return tinted


def _positive(heat: Heat) -> NDArray[np.float32]:
    return np.nan_to_num(np.asarray(heat, np.float32), posinf=0).clip(0)


def _outline(picture: Picture, inside: NDArray[np.bool_]) -> None:
    """Draw the border of a mask onto the picture, as a white line with black edges, unless it is scattered."""
    contours, _ = cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    if len(contours) > _MAX_OUTLINES:
        return
    thickness = max(1, round(_LINE_SHARE * max(inside.shape)))
    cv2.drawContours(picture, contours, -1, (0, 0, 0), 2 * thickness, cv2.LINE_AA)
    cv2.drawContours(picture, contours, -1, (255, 255, 255), thickness, cv2.LINE_AA)
