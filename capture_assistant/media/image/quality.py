"""Measures a picture's exposure, detail and sharpness, to detect one that is too poor to classify."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from capture_assistant.media.image.pictures import Picture

_MEASURED_SIZE = 32  # pixels; small enough to average a sensor's noise away
SPECTRUM_SIZE = 128  # pixels

# Spatial frequencies, in cycles per picture. Below the coarse band lies the shading that an empty stage has too.
_FREQUENCIES = np.hypot(np.fft.fftfreq(SPECTRUM_SIZE)[:, None], np.fft.rfftfreq(SPECTRUM_SIZE)) * SPECTRUM_SIZE
_COARSE, _FINE = (_FREQUENCIES >= 4) & (_FREQUENCIES < 16), (_FREQUENCIES >= 16) & (_FREQUENCIES < 32)
# Noise is measured just above the fine band, and raised a little, because cameras smooth it at higher frequencies.
_NOISE = (_FREQUENCIES >= 32) & (_FREQUENCIES < 44)
_NOISE_MARGIN = 1.25
_MAX_NOISE = 6.0  # grey levels; more than that is the specimen's own grain
_WINDOW = np.sqrt(np.outer(np.hanning(SPECTRUM_SIZE), np.hanning(SPECTRUM_SIZE)))

_SHARPNESS_MARGIN = 0.65  # of the sharpness that nearly all training captures reach
_STRICTEST_SHARPNESS = 0.3  # so that a model of fine textures does not call every smooth specimen blurred


class Quality(NamedTuple):
    """The measures of a picture's quality. All but the sharpness are in grey levels, 0 to 255.

    A stored model's quality baseline refers to the first measures by position, so add a new measure at the end.
    """

    highlights: float  # the brightest parts: low means that the whole picture is dark
    shadows: float  # the darkest parts: high means that the whole picture is washed out
    contrast: float  # the standard deviation
    detail: float  # the same without smooth shading and noise: low means that nothing is in view
    sharpness: float  # the amplitude of fine detail over that of coarse detail


def measure(prepared: Picture) -> Quality:
    """Measure a picture that has been resized to a network's input, (size, size, 3)."""
    grey = cv2.cvtColor(prepared, cv2.COLOR_RGB2GRAY).astype(np.float32)
    small = _resized(grey, _MEASURED_SIZE)
    shadows, highlights = np.percentile(small, [1, 99])
    coarse, fine = _band_variances(_resized(grey, SPECTRUM_SIZE))

    return Quality(
        highlights=float(highlights),
        shadows=float(shadows),
        contrast=float(small.std()),
        detail=math.sqrt(coarse + fine),
        sharpness=math.sqrt(fine / (coarse + 1e-6)),
    )


def _resized(grey: NDArray[np.float32], size: int) -> NDArray[np.float32]:
    return np.asarray(cv2.resize(grey, (size, size), interpolation=cv2.INTER_AREA), np.float32)


def _band_variances(grey: NDArray[np.float32]) -> list[float]:
    """Return the variance in the coarse and in the fine band, each less the sensor's noise, which blur leaves alone."""
    power = np.abs(np.fft.rfft2((grey - grey.mean()) * _WINDOW)) ** 2 * 2 / (grey.size * np.square(_WINDOW).sum())
    noise = np.median(power[_NOISE]) / math.log(2)  # the mean of an exponential distribution, from its median
    noise = min(_NOISE_MARGIN * noise, 2 * _MAX_NOISE**2 / grey.size)
    return [max(float((power[band] - noise).sum()), 0.0) for band in (_COARSE, _FINE)]


class QualityLimits(BaseModel):
    """The limits beyond which a picture is unusable. The defaults serve where there is no training data."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    least_highlights: float = 16.0
    most_shadows: float = 245.0
    least_contrast: float = 1.0
    least_detail: float = 0.65
    least_sharpness: float = 0.08

    @classmethod
    def fit(cls, measures: Sequence[Sequence[float]]) -> QualityLimits:
        """Return limits that nearly all training captures are well inside, since a dark field is normal on some rigs.

        Only the limit on sharpness may become stricter than its default: how sharp is normal differs most.
        """
        low, high = (Quality(*np.percentile(measures, share, axis=0).tolist()) for share in (1, 99))
        return cls(least_sharpness=_STRICTEST_SHARPNESS).loosened_for(low._replace(shadows=high.shadows))

    def loosened_for(self, measures: Sequence[float]) -> QualityLimits:
        """Return these limits, loosened until a picture with these measures is well inside them."""
        quality = Quality(*measures)
        return QualityLimits(
            least_highlights=min(self.least_highlights, quality.highlights / 2),
            most_shadows=max(self.most_shadows, (255 + quality.shadows) / 2),
            least_contrast=min(self.least_contrast, quality.contrast / 2),
            least_detail=min(self.least_detail, quality.detail / 2),
            least_sharpness=min(self.least_sharpness, quality.sharpness * _SHARPNESS_MARGIN),
        )

    def fault(self, measures: Sequence[float]) -> str | None:
        """Return "too dark", "too bright", "blank" or "blurred" for measures beyond the limits, and otherwise None."""
        quality = Quality(*measures)
        if quality.highlights < self.least_highlights:
            return "too dark"
        if quality.shadows > self.most_shadows:
            return "too bright"
        if quality.contrast < self.least_contrast or quality.detail < self.least_detail:
            return "blank"
        return "blurred" if quality.sharpness < self.least_sharpness else None
