"""Chooses between candidates by validation, keeping the default unless another is better beyond noise."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from capture_assistant.advice.arrays import Indices
from capture_assistant.model.backbone import Floats
from trainer.data.dataset import Dataset

_MIN_GROUPS = 30  # with fewer, a few odd specimens decide, and their standard error cannot be trusted either


def accuracy(dataset: Dataset, logits: Floats) -> float:
    """Return the share of the captures whose highest logit is the true label's, corrected for confounding."""
    return float(np.average(logits.argmax(axis=1) == dataset.targets, weights=dataset.weights))


def can_choose(groups: Indices) -> bool:
    """Return whether there are enough distinct subjects or specimens for validation to choose anything."""
    return len(np.unique(groups)) >= _MIN_GROUPS


def choose(losses: Sequence[Floats], groups: Indices) -> int:
    """Return the index of the best candidate. The first is the default, which another must beat by two standard errors.

    Each candidate has losses of shape (cases,), and ``groups`` gives each case's subject or specimen. With too few
    groups, the default wins.
    """
    if not can_choose(groups):
        return 0
    return best_beyond_noise(losses, groups, 2)


def is_non_inferior(losses: Floats, default_losses: Floats, groups: Indices, margin: float) -> bool:
    """Return whether a reduced form of the default raises the loss by at most a margin, two standard errors included.

    The default has all that the reduced form has, so an apparent gain is luck, and must not make up for the error.
    """
    (saving,), (error,) = _paired_savings([losses], default_losses, groups)
    return bool(max(-saving, 0) + 2 * error <= margin)


def best_beyond_noise(losses: Sequence[Floats], groups: Indices, standard_errors: float) -> int:
    """Return the index of the best candidate that beats the first by that many standard errors, or else 0."""
    savings, errors = _paired_savings(losses, losses[0], groups)
    return int(np.where(savings > standard_errors * errors, savings, 0).argmax())


def _paired_savings(losses: Sequence[Floats], default_losses: Floats, groups: Indices) -> tuple[Floats, Floats]:
    """Return each candidate's mean saving over the default, and its standard error. A group is one observation."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    savings = np.array([np.bincount(group_of, default_losses - loss) / sizes for loss in losses])
    return savings.mean(axis=1), savings.std(axis=1, ddof=1) / np.sqrt(len(sizes))
