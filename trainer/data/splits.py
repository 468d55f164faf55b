"""Splits the examples for validation, keeping each group (a subject, or else a specimen) on one side."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from capture_assistant.advice.arrays import Indices
from capture_assistant.core.errors import TrainingError
from trainer.data.dataset import rows_by_value

FOLDS = 5
UNASSIGNED = -1  # in place of a fold's number
_HOLD_OUT_ONE_IN = 4  # groups, where there is a single split


@dataclass(frozen=True, eq=False)
class Fold:
    """The row numbers on each side of one split."""

    training: Indices
    held_out: Indices


def make_folds(targets: Indices, groups: Indices, seed: int, count: int = FOLDS) -> list[Fold]:
    """Return stratified group k-folds for the labels and groups of the examples, each of shape (n,).

    Every example is held out once, and each label's groups are spread over the folds. scikit-learn's
    ``StratifiedGroupKFold`` balances examples rather than groups, so it can put both specimens of a rare label in one
    fold, and leave nothing to learn that label from.
    """
    unassigned = np.full(len(targets), UNASSIGNED)
    return _fill_folds(unassigned, targets, groups, seed, min(count, len(np.unique(groups))))


def extend_folds(assigned: Indices, targets: Indices, groups: Indices, seed: int) -> list[Fold] | None:
    """Return folds in which each example keeps its ``assigned`` fold, or None if that would divide a group.

    An ``UNASSIGNED`` example joins its group's fold. A new group is placed as ``make_folds`` would place it.
    """
    fold_of_group = np.full(groups.max() + 1, UNASSIGNED)
    np.maximum.at(fold_of_group, groups, assigned)
    if np.any((assigned != UNASSIGNED) & (assigned != fold_of_group[groups])):
        return None
    return _fill_folds(fold_of_group[groups], targets, groups, seed, assigned.max() + 1)


def _fill_folds(assigned: Indices, targets: Indices, groups: Indices, seed: int, count: int) -> list[Fold]:
    """Return the folds, once each group that is ``UNASSIGNED`` has been given one."""
    rows_of, fold_of = rows_by_value(groups), assigned.copy()
    has_label = np.array([np.bincount(targets[rows], minlength=targets.max() + 1) > 0 for rows in rows_of], float)
    rarity = has_label / np.maximum(has_label.sum(axis=0), 1)
    by_group = assigned[[rows[0] for rows in rows_of]]
    label_counts = np.array([has_label[by_group == fold].sum(axis=0) for fold in range(count)])
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(by_group == UNASSIGNED))
    # Groups with the rarest labels go first, each to the fold that has least of its labels, or else to the smallest.
    for group in shuffled[np.argsort(-rarity.max(axis=1)[shuffled], kind="stable")]:
        fold = int(np.lexsort((label_counts.sum(axis=1), label_counts @ rarity[group] ** 2))[0])
        label_counts[fold] += has_label[group]
        fold_of[rows_of[group]] = fold
    return [Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]


def hold_out(targets: Indices, groups: Indices, seed: int) -> Fold:
    """Return a single split, with every label on both sides, for a model that is too slow to cross-validate."""
    held = np.isin(groups, groups[make_folds(targets, groups, seed, _HOLD_OUT_ONE_IN)[0].held_out])
    labels = set(targets.tolist())
    # For each label that is not yet held out, move over a group that the training side can spare.
    for label in sorted(labels):
        for group in np.unique(groups[targets == label]):
            if label in targets[held]:
                break
            if set(targets[~held & (groups != group)].tolist()) == labels:
                held |= groups == group
    if set(targets[held].tolist()) != labels or set(targets[~held].tolist()) != labels:
        raise TrainingError("The subjects cannot be split with every label on both sides, so collect more of them.")
    return Fold(np.flatnonzero(~held), np.flatnonzero(held))
