"""Turns a capture into a network's input.

The classes for pictures and for sound have the same interface, so their callers need not tell them apart.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from capture_assistant.media.audio import loudness, spectrograms
from capture_assistant.media.audio import transforms as audio_transforms
from capture_assistant.media.audio.loudness import LoudnessLimits
from capture_assistant.media.contents import CaptureSource, as_sound
from capture_assistant.media.image import pictures, quality
from capture_assistant.media.image import transforms as image_transforms
from capture_assistant.media.image.pictures import Picture
from capture_assistant.media.image.quality import QualityLimits
from capture_assistant.media.regions import WHOLE, Box
from capture_assistant.model.frozen_record import FrozenRecord
from capture_assistant.rig.axes import Media
from capture_assistant.rig.simulation import Effect

Limits = QualityLimits | LoudnessLimits
MAX_FRAMES = 30 * spectrograms.PER_SECOND  # Whisper's position embeddings end at 30 s


class Prepared(NamedTuple):
    """A preprocessed capture, with the measures of its quality."""

    pixels: Picture  # uint8, of shape (height, width, channels)
    measures: Sequence[float]  # a Quality or a Loudness, to be compared with the model's limits
    covers: Box = WHOLE  # the part of the capture's picture, or of its spectrogram, that the pixels show


class ImagePreprocessing(FrozenRecord):
    """Resizes a picture to a square, and says how its channels are normalised."""

    media: ClassVar[Media] = "picture"
    limits: ClassVar[type[Limits]] = QualityLimits

    fit: Literal["whole", "centre-square"] = "whole"  # models up to version 4 were trained on the central square
    size: int = Field(ge=16, le=2048)  # pixels
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    deviation: tuple[float, float, float] = (0.229, 0.224, 0.225)
    grey: bool = False  # the network is shown no colour

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of a preprocessed picture: (size, size, 3)."""
        return self.size, self.size, 3

    def prepare(self, capture: CaptureSource, effects: Sequence[Effect] = (), seed: int = 0) -> Prepared:
        """Resize and measure a picture. ``effects`` simulate another setting, with noise drawn from ``seed``."""
        part, covers = self.visible_part(pictures.as_picture(capture))
        pixels = image_transforms.render(part, effects, self.size, seed)
        return Prepared(pixels, quality.measure(pixels), covers)

    def visible_part(self, picture: Picture) -> tuple[Picture, Box]:
        """Return the part of a picture that the network sees, and where it lies."""
        if self.fit == "whole":
            return picture, WHOLE
        square = pictures.centre_square(picture)
        top, left = ((1 - len(square) / side) / 2 for side in picture.shape[:2])
        return square, Box(left, top, 1 - left, 1 - top)

    def scale_and_shift(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return two arrays of shape (3,), such that pixels × scale + shift is the normalised input."""
        mean, deviation = np.array(self.mean, np.float32), np.array(self.deviation, np.float32)
        return np.asarray(1 / (255 * deviation), np.float32), np.asarray(-mean / deviation, np.float32)


class AudioPreprocessing(FrozenRecord):
    """Turns a recording into a spectrogram of fixed length, stored as a one-channel picture.

    With the length fixed, batching, the engines and a model's check inputs work as they do for pictures.
    """

    media: ClassVar[Media] = "sound"
    limits: ClassVar[type[Limits]] = LoudnessLimits
    size: ClassVar[None] = None
    grey: ClassVar[bool] = False

    fit: Literal["loudest-stretch"] = "loudest-stretch"
    frames: int = Field(default=100, ge=16, le=MAX_FRAMES, multiple_of=2)  # of 10 ms
    bands: int = Field(default=spectrograms.BANDS, ge=16, le=128)
    highest: float = Field(default=7500, gt=0)  # hertz; higher bands depend on the resampler, and are zeroed
    scale: spectrograms.Scale = "mel"  # of frequency; only the statistics of texture use "log"

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of a spectrogram: (bands, frames, 1)."""
        return self.bands, self.frames, 1

    @property
    def seconds(self) -> float:
        """The duration that a spectrogram covers."""
        return self.frames / spectrograms.PER_SECOND

    def prepare(self, capture: CaptureSource, effects: Sequence[Effect] = (), seed: int = 0) -> Prepared:
        """Compute a recording's spectrogram and loudness, after any ``effects`` that simulate another setting."""
        sound = audio_transforms.render(as_sound(capture), effects, seed)
        pixels, covers = spectrograms.prepare(sound, self.frames, self.bands, self.highest, self.scale)
        return Prepared(pixels, loudness.measure(sound), covers)

    def scale_and_shift(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return two arrays of shape (1,), such that pixels × scale + shift is on Whisper's scale.

        That scale has 40 dB to a unit. The loudest point is put at 1.
        """
        span = spectrograms.RANGE / 40
        return np.array([span / 255], np.float32), np.array([1 - span], np.float32)
