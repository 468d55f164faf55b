"""Checks the shots of a case that no model judges: while collecting, or before there is a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from capture_assistant.advice.advisor import Advisor
from capture_assistant.advice.shot import Shot
from capture_assistant.advice.shot_checks import ShotChecker
from capture_assistant.advice.verdict import REMEDIES
from capture_assistant.media.contents import Content
from capture_assistant.media.image.quality import SPECTRUM_SIZE
from capture_assistant.media.image.registration import signature_of
from capture_assistant.model.preprocessing import AudioPreprocessing, ImagePreprocessing, Limits
from capture_assistant.rig.axes import Media, Setting

_NO_SCORES = np.empty(0)


class UnjudgedChecks:
    """Applies the model's shot checks if there is a model, and otherwise those that need no training."""

    def __init__(self, media: Media, advisor: Advisor | None = None) -> None:
        self._advisor = advisor
        self._preprocessing = AudioPreprocessing() if media == "sound" else ImagePreprocessing(size=SPECTRUM_SIZE)
        self._limits: Limits = advisor.limits if advisor else self._preprocessing.limits()
        self._checker = advisor.policy.checker if advisor else ShotChecker()

    def check(self, content: Content, setting: Setting, earlier: Sequence[Shot]) -> Shot:
        """Return the shot with any fault that it has, alone or in comparison with the case's earlier shots."""
        shot = self._read(content, setting)
        return self._checker.check(replace(shot, fault=self._limits.fault(shot.measures)), earlier)

    def keep(self, shot: Shot) -> Shot:
        """Return the shot without its fault, as the operator asked. Later shots of the same quality pass too."""
        if shot.fault in REMEDIES:
            self._limits = self._limits.loosened_for(shot.measures)
        return replace(shot, fault=None, setting=shot.given_setting, claimed=None)

    def _read(self, content: Content, setting: Setting) -> Shot:
        if self._advisor is None:
            pixels, measures, _ = self._preprocessing.prepare(content)
            return Shot(setting, _NO_SCORES, _NO_SCORES, measures=measures, signature=signature_of(pixels))
        shot = self._advisor.read(content, setting)
        # An unfamiliar shot is worth collecting, but the model's scores for it mean nothing.
        return replace(shot, logits=_NO_SCORES) if shot.fault else shot
