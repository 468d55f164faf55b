"""Plain measures of a picture, for naming what is wrong with one that no classifier should judge."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from capture_assistant.media.pictures import Picture

_MEASURED_SIZE = 32  # pixels; small enough to average a sensor's noise away


class Quality(NamedTuple):
    """In grey levels, 0 to 255."""

    highlights: float  # the brightest parts: low means that the whole picture is dark
    shadows: float  # the darkest parts: high means that the whole picture is washed out
    contrast: float  # the standard deviation


def measure(prepared: Picture) -> Quality:
    grey = cv2.cvtColor(prepared, cv2.COLOR_RGB2GRAY).astype(np.float32)
    small = np.asarray(cv2.resize(grey, (_MEASURED_SIZE, _MEASURED_SIZE), interpolation=cv2.INTER_AREA), np.float32)
    shadows, highlights = np.percentile(small, [1, 99])
    return Quality(float(highlights), float(shadows), float(small.std()))


class QualityLimits(BaseModel):
    """Beyond these a shot is unusable. They follow the training data, since a dark field is normal on some rigs."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    least_highlights: float = 16.0
    most_shadows: float = 245.0
    least_contrast: float = 1.0

    @classmethod
    def fit(cls, measures: Sequence[Sequence[float]]) -> QualityLimits:
        """The usual limits, loosened until nearly all training captures are well inside them."""
        usual, qualities = cls(), [Quality(*each) for each in measures]

        def low(values: list[float]) -> float:
            return float(np.percentile(values, 1)) / 2

        return cls(
            least_highlights=min(usual.least_highlights, low([each.highlights for each in qualities])),
            most_shadows=max(usual.most_shadows, 255 - low([255 - each.shadows for each in qualities])),
            least_contrast=min(usual.least_contrast, low([each.contrast for each in qualities])),
        )

    def fault(self, measures: Sequence[float]) -> str | None:
        quality = Quality(*measures)
        if quality.highlights < self.least_highlights:
            return "too dark"
        if quality.shadows > self.most_shadows:
            return "too bright"
        return "blank" if quality.contrast < self.least_contrast else None
