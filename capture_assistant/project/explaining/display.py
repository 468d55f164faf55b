"""Renders the whole of a capture for display, so that nothing which the model may have used is cropped away."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from capture_assistant.media import contents
from capture_assistant.media.audio import transforms as audio_transforms
from capture_assistant.media.audio.sounds import Sound
from capture_assistant.media.image import transforms as image_transforms
from capture_assistant.media.image.heat_overlay import overlay
from capture_assistant.media.image.pictures import Picture
from capture_assistant.model.backbone import Floats
from capture_assistant.rig.simulation import Effect


def shown_picture(content: contents.Content, max_side: int = 1280, effects: Sequence[Effect] = ()) -> Picture:
    """Return a whole picture, or a recording's spectrogram, after any ``effects`` that simulate another setting.

    It keeps its aspect ratio, and is shrunk until neither side is longer than ``max_side`` pixels.
    """
    if isinstance(content, Sound):
        return shown_picture(contents.whole_picture(audio_transforms.render(content, effects)), max_side)
    height, width = content.shape[:2]
    scale = min(1, max_side / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    if any(effect != "unchanged" for effect in effects):
        content = image_transforms.render(content, effects, max(size))
    return np.asarray(cv2.resize(content, size, interpolation=cv2.INTER_AREA), np.uint8)


def heat_picture(picture: Picture, heat: Floats, side: int) -> Picture:
    """Return a picture under its heat map, with a longer side of ``side`` pixels.

    It is resized first, so that the map's outline is sharp at the size at which it is shown.
    """
    scale = side / max(picture.shape[:2])
    size = max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale))
    resized = cv2.resize(picture, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    return overlay(np.asarray(resized, np.uint8), heat)


def whole_thumbnail(content: contents.Content, side: int, effects: Sequence[Effect] = ()) -> Picture:
    """Return a small ``shown_picture``. A spectrogram has no aspect ratio to keep, so it fills the square."""
    if isinstance(content, Sound):
        return contents.thumbnail(content, side, effects)
    return shown_picture(content, side, effects)
