"""Choosing between candidates by validation, without chasing its noise."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from capture_assistant.advice.arrays import Indices
from capture_assistant.model.backbone import Floats


def choose(losses: Sequence[Floats], groups: Indices) -> int:
    """The first candidate is the default. A rival must beat it by a standard error, counted over groups.

    Each candidate has a loss for the same cases, and ``groups`` gives each case's subject or specimen.
    """
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return 0
    savings = np.array([np.bincount(group_of, losses[0] - each) / sizes for each in losses])
    errors = savings.std(axis=1, ddof=1) / np.sqrt(len(sizes))
    return int(np.where(savings.mean(axis=1) > errors, savings.mean(axis=1), 0).argmax())
