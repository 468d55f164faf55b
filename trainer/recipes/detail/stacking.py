"""Cross-validates a patch head, and combines it with the linear head by stacking: a fitted weight for each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from capture_assistant.advice.arrays import Linear, log_softmax
from capture_assistant.advice.patch_head import PatchHead
from capture_assistant.model.backbone import Floats
from capture_assistant.model.manifest import HeadKind
from trainer.calibration.fusion import compare_logits
from trainer.data.dataset import Dataset
from trainer.evaluation.model_selection import choose
from trainer.parallel import in_parallel, one_torch_thread
from trainer.recipes.classifier_search import ClassifierSearch
from trainer.recipes.detail.patch_folds import PatchFolds
from trainer.recipes.detail.patch_training import PatchProblem
from trainer.recipes.detail.whitening import WhitenedPatches

_MIN_WEIGHT, _MAX_WEIGHT = 1e-3, 3.0  # without a maximum, heads that make no mistake would get infinite weights


@dataclass(frozen=True, eq=False)
class PatchCrossFit:
    """A patch head for each fold, and their out-of-fold logits."""

    problem: PatchProblem
    heads: list[PatchHead]  # on whitened patches
    logits: Floats  # (captures, labels)
    patch_folds: PatchFolds  # the heads as they were fitted, for a later cross-validation

    @classmethod
    def of(cls, search: ClassifierSearch, patches: WhitenedPatches, known: PatchFolds | None = None) -> PatchCrossFit:
        """Fit patch heads on the same folds as the search's linear heads, or take those ``known`` for these folds."""
        problem = PatchProblem(search.dataset, patches, search.options)
        if known:
            heads = known.heads_for(search.dataset)
        else:
            with one_torch_thread():
                heads = in_parallel(problem.fit, [fold.training for fold in search.folds])
        logits = np.empty((len(search.dataset), len(search.dataset.labels)))
        for fold, head in zip(search.folds, heads, strict=True):
            logits[fold.held_out] = [head.logits(patches.of(row)) for row in fold.held_out.tolist()]
        record = known or PatchFolds.of(search.dataset, search.folds, patches.layer, heads)
        return cls(problem, heads, logits - np.log(problem.label_weights), record)

    def fit_to_all(self) -> PatchHead:
        """Return a head on whitened patches that is fitted to all the captures."""
        with one_torch_thread():
            return self.problem.fit(np.arange(len(self.problem.dataset)))

    def export(
        self, pooled: Linear, head: PatchHead, weights: Sequence[float], rest: float = 0.0
    ) -> tuple[Linear, PatchHead]:
        """Return a linear head and a patch head whose logits add up to what ``stack`` gives with these two weights.

        The patch head then reads the backbone's own patches. ``rest`` is the weight of any further logits in the sum.
        """
        of_pooled, of_patches = weights
        prior_share = 1 - of_pooled - of_patches - rest
        offset = prior_share * _log_prior(self.problem.dataset) - of_patches * np.log(self.problem.label_weights)
        output = Linear(of_patches * head.output.weight, of_patches * head.output.bias)
        return (
            Linear(of_pooled * pooled.weight, of_pooled * pooled.bias + offset),
            PatchHead(self.problem.patches.fold_into(head.hidden), output),
        )


@dataclass(frozen=True, eq=False)
class Stack:
    """One way to classify, with its out-of-fold logits."""

    kind: HeadKind
    weights: tuple[float, float]  # of the linear head and of the patch head
    logits: Floats  # (captures, labels)


def stacks_of(dataset: Dataset, pooled: Floats, by_patches: Floats) -> list[Stack]:
    """Return the linear head alone, the patch head alone, and both, from the two heads' out-of-fold logits."""
    (alone,), patches = stack(dataset, [by_patches])
    (of_pooled, of_patches), both = stack(dataset, [pooled, by_patches])
    return [
        Stack("pooled", (1.0, 0.0), pooled),
        Stack("patches", (0.0, alone), patches),
        Stack("both", (of_pooled, of_patches), both),
    ]


def best_stack(search: ClassifierSearch, stacks: Sequence[Stack]) -> Stack:
    """Return the linear head alone, unless validation clearly prefers another or the options ask for detail."""
    if search.options.detail == "on":
        return stacks[-1]
    return stacks[choose(*compare_logits([each.logits for each in stacks], search.dataset, search.multi_shot_cases))]


def stack(dataset: Dataset, logits: Sequence[Floats], counted: Floats | float = 1.0) -> tuple[list[float], Floats]:
    """Return the weights that minimise the log loss of a sum of several heads' logits, and that sum.

    Each head has logits of shape (captures, labels), and the prior counts once. ``counted`` weights the captures.
    """
    log_prior = _log_prior(dataset)
    evidence = np.stack(logits) - log_prior
    is_true = np.arange(len(log_prior)) == dataset.targets[:, None]
    importance = (dataset.weights * counted)[:, None] / len(dataset)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        log_p = log_softmax(np.tensordot(weights, evidence, 1) + log_prior)
        return -(importance * is_true * log_p).sum(), np.tensordot(evidence, importance * (np.exp(log_p) - is_true), 2)

    start, bounds = np.full(len(logits), 1 / len(logits)), [(_MIN_WEIGHT, _MAX_WEIGHT)] * len(logits)
    weights = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
    return weights.tolist(), np.tensordot(weights, evidence, 1) + log_prior


def _log_prior(dataset: Dataset) -> Floats:
    return np.asarray(np.log(np.bincount(dataset.targets) / len(dataset)))
