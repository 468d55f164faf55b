"""Alters a picture to simulate another setting: a different zoom, exposure or contrast."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from capture_assistant.media.image.pictures import Picture, prepare
from capture_assistant.rig.simulation import Effect

_SCALES = {"far": 0.45, "close": 1.8}
_EXPOSURES = {"dim": 0.1, "bright": 2.8}  # times the light
_CONTRASTS = {"low-contrast": 0.35, "high-contrast": 2.0}
_GAMMA = 2.2
_FULL_WELL = 2000  # electrons; it sets the shot noise that dim light brings out


def render(picture: Picture, effects: Sequence[Effect], size: int, seed: int = 0) -> Picture:
    """Resize a picture to (size, size, 3) and apply the effects, with any noise drawn from ``seed``.

    The effects are applied in a camera's order: zoom, exposure, then contrast.
    """
    if set(effects) <= {"unchanged"}:
        return prepare(picture, size)
    scale, exposure, contrast = (
        float(np.prod([table.get(effect, 1) for effect in effects])) for table in (_SCALES, _EXPOSURES, _CONTRASTS)
    )
    values = np.asarray(_zoom(picture, scale, size) / 255, np.float32)
    if exposure != 1:
        values = _change_exposure(values, exposure, np.random.default_rng(seed))
    if contrast != 1:
        mean = values.mean(axis=(0, 1))
        values = mean + contrast * (values - mean)
    return np.asarray((255 * values).round().clip(0, 255), np.uint8)


def _zoom(picture: Picture, scale: float, size: int) -> Picture:
    if scale >= 1:
        top, left = (int(side * (1 - 1 / scale) / 2) for side in picture.shape[:2])
        return prepare(picture[top : picture.shape[0] - top, left : picture.shape[1] - left], size)
    # What lay outside the picture is not known, so the median colour of its edge fills the border.
    small = prepare(picture, max(1, round(size * scale)))
    rim = np.median(np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]]), axis=0).tolist()
    before = (size - len(small)) // 2
    after = size - len(small) - before
    return np.asarray(cv2.copyMakeBorder(small, before, after, before, after, cv2.BORDER_CONSTANT, value=rim), np.uint8)


def _change_exposure(values: NDArray[np.float32], exposure: float, rng: np.random.Generator) -> NDArray[np.float32]:
    """Scale the linear light of values from 0 to 1, and add a sensor's shot noise."""
    light = values**_GAMMA * exposure
    light += rng.standard_normal(light.shape, np.float32) * np.sqrt(light / _FULL_WELL)
    return np.asarray(light.clip(0, 1) ** (1 / _GAMMA))
