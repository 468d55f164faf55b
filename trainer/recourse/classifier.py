"""Stage 1: the classifier, by Algorithm 1's greedy selection.

A poor capture would be retaken, so the classifier need not fit it. Moving it into the set R hands its weight to the
best capture of the same specimen.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from capture_assistant.advice.arrays import Flags, Indices, Linear, log_softmax
from capture_assistant.model.backbone import Floats
from trainer.data.dataset import members
from trainer.recourse.softmax import fit_softmax

ROUND = 10  # captures moved between refits, as in the paper
_REFIT_ITERATIONS = 8


@dataclass(frozen=True, eq=False)
class Problem:
    inputs: Floats
    targets: Indices
    specimens: Indices
    classes: int
    penalty: float
    smoothing: float = 0.0

    def fit(self, weights: Floats, start: Linear | None = None, iterations: int = 40) -> Linear:
        outputs = np.eye(self.classes)
        return fit_softmax(self.inputs, self.targets, weights, outputs, self.penalty, self.smoothing, start, iterations)

    def log_likelihoods(self, head: Linear) -> Floats:
        return np.asarray(log_softmax(head(self.inputs))[np.arange(len(self.targets)), self.targets])


@dataclass(frozen=True, eq=False)
class Selection:
    head: Linear
    moved: Flags  # R


def best_of_specimen(log_likelihoods: Floats, specimens: Indices) -> Indices:
    """For each capture, the row of its specimen's best."""
    best = np.empty(len(specimens), int)
    for rows in members(specimens):
        best[rows] = rows[log_likelihoods[rows].argmax()]
    return best


def weights_for(moved: Flags, best: Indices) -> Floats:
    """The weights under which a plain fit maximises Eq. 5 for this R."""
    return np.bincount(np.where(moved, best, np.arange(len(moved))), minlength=len(moved)).astype(float)


def greedy_rounds(
    problem: Problem, head: Linear, budget: int, per_round: int = ROUND, margin: float = 0.0
) -> Iterator[Selection]:
    """From the head that was fitted to all captures, the selection after each round, until R holds the budget b.

    The paper refits for every candidate. Like its experiments, this ranks them by their gain at the current weights.
    The margin is Δ of Eq. 3, in nats.
    """
    moved = np.zeros(len(problem.targets), bool)
    while (room := budget - int(moved.sum())) > 0:
        log_likelihoods = problem.log_likelihoods(head)
        best = best_of_specimen(log_likelihoods, problem.specimens)
        gains = np.where(moved, -np.inf, log_likelihoods[best] - log_likelihoods)
        chosen = np.argsort(-gains, kind="stable")[: min(per_round, room)]
        chosen = chosen[gains[chosen] > margin]
        if not len(chosen):
            return
        moved = moved.copy()
        moved[chosen] = True
        head = problem.fit(weights_for(moved, best), head, _REFIT_ITERATIONS)
        yield Selection(head, moved)
