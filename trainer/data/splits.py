"""Folds that keep each subject, or else each specimen, on one side."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from capture_assistant.advice.arrays import Indices
from trainer.data.dataset import members

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Fold:
    training: Indices
    held_out: Indices


def make_folds(targets: Indices, groups: Indices, seed: int, count: int = FOLDS) -> list[Fold]:
    """Every capture is held out once, and each label's groups are spread over the folds.

    Groups are balanced, not captures as in scikit-learn's splitter, which can put both specimens of a rare label in one
    fold and so leave nothing to learn it from.
    """
    rows_of = members(groups)
    has_label = np.array([np.bincount(targets[rows], minlength=targets.max() + 1) > 0 for rows in rows_of], float)
    rarity = has_label / np.maximum(has_label.sum(axis=0), 1)
    shuffled = np.random.default_rng(seed).permutation(len(rows_of))
    held = np.zeros((min(count, len(rows_of)), has_label.shape[1]))
    fold_of = np.empty(len(targets), int)
    for group in shuffled[np.argsort(-rarity.max(axis=1)[shuffled], kind="stable")]:
        fold = int(np.lexsort((held.sum(axis=1), held @ rarity[group] ** 2))[0])
        held[fold] += has_label[group]
        fold_of[rows_of[group]] = fold
    return [Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]
