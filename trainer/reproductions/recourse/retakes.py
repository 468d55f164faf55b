"""Scoring as the paper does: one retake at most, which replaces the first shot."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from capture_assistant.advice.arrays import Flags, Indices
from capture_assistant.advice.trigger import published_gain
from capture_assistant.model.backbone import Floats
from trainer.data.dataset import Dataset

SHARES = np.linspace(0, 1, 11)  # of the cases, retaken


@dataclass(frozen=True, eq=False)
class Retakes:
    """A classifier and a recommender on the test set, with a case from every capture."""

    test: Dataset
    probabilities: Floats  # captures × labels
    scores: Floats  # captures × settings; the best is advised, and it may be the capture's own

    @cached_property
    def _rows(self) -> Indices:
        """Captures × settings: the same specimen's capture under each, or −1."""
        rows = np.full((self.test.specimens.max() + 1, len(self.test.rig.settings)), -1)
        rows[self.test.specimens, self.test.setting_indices] = np.arange(len(self.test))
        return np.asarray(rows[self.test.specimens])

    @cached_property
    def advised(self) -> Indices:
        """Where a specimen lacks the best setting, the recommender's next best that it has."""
        return np.asarray(np.where(self._rows >= 0, self.scores, -np.inf).argmax(axis=1))

    @property
    def substituted(self) -> float:
        return float(np.mean(self.advised != self.scores.argmax(axis=1)))

    @cached_property
    def retaken(self) -> Floats:
        """The probabilities after the retake."""
        return np.asarray(self.probabilities[self._rows[np.arange(len(self.test)), self.advised]])

    @property
    def right_after(self) -> Flags:
        return np.asarray(self.retaken.argmax(axis=1) == self.test.targets)

    def gains(self, expected: Floats) -> Floats:
        """Eq. 8, from f^CF as settings × labels."""
        return np.array(
            [published_gain(*each) for each in zip(self.probabilities, expected[self.advised], strict=True)]
        )

    def curve(self, priorities: Floats) -> Floats:
        """The accuracy, in percent, with each share of the cases retaken, those of the highest priority first."""
        before = self.probabilities.argmax(axis=1) == self.test.targets
        changes = (self.right_after.astype(int) - before)[np.argsort(-priorities, kind="stable")]
        gained = np.r_[0, np.cumsum(changes)][np.round(SHARES * len(before)).astype(int)]
        return np.asarray(100 * (before.sum() + gained) / len(before))

    def accuracy_by_label(self) -> Floats:
        return np.asarray(100 * np.bincount(self.test.targets, self.right_after) / np.bincount(self.test.targets))

    def advice_counts(self) -> Floats:
        """Settings × labels."""
        counts = np.zeros((len(self.test.rig.settings), len(self.test.labels)))
        np.add.at(counts, (self.scores.argmax(axis=1), self.test.targets), 1)
        return counts
