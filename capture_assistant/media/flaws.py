"""Flaws that an operator can mend, in plain words. They are hints: the model alone says whether a shot will do."""

from __future__ import annotations

import cv2
import numpy as np

from capture_assistant.language import tr
from capture_assistant.media.pictures import Picture, prepare

BLUR, GLARE, DARK = tr("The picture is blurred."), tr("There is glare."), tr("The picture is dark.")

SIDE = 192  # pixels
_DARK_BELOW = 50  # grey levels, of the brightest parts
_GLARE_SHARE = 0.015
_LEAST_EDGE = 12.0  # in Sobel's units; with no such edge there is nothing to focus on
_SHARP_FROM = 1.3  # how much steeper the edges are than after a blur of two pixels


def flaw_of(picture: Picture) -> str | None:
    small = prepare(picture, SIDE)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
    if np.percentile(grey, 99) < _DARK_BELOW:
        return DARK
    if _glare(small) > _GLARE_SHARE:
        return GLARE
    fine, coarse = (_steepest(np.asarray(cv2.GaussianBlur(grey, (0, 0), sigma), np.uint8)) for sigma in (0.5, 2))
    return BLUR if coarse > _LEAST_EDGE and fine < _SHARP_FROM * coarse else None


def _glare(picture: Picture) -> float:
    """The share that is burnt out. What reaches the rim is taken for a white background."""
    _, parts = cv2.connectedComponents((picture.min(axis=2) >= 250).astype(np.uint8))
    outer = np.unique(np.r_[0, parts[0], parts[-1], parts[:, 0], parts[:, -1]])
    return float(np.mean(~np.isin(parts, outer)))


def _steepest(grey: Picture) -> float:
    return float(np.percentile(np.hypot(*(cv2.Sobel(grey, cv2.CV_32F, *way) for way in ((1, 0), (0, 1)))), 99.5))
