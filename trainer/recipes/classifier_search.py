"""Chooses the linear classifier's features, regularisation and greedy selection by cross-validation."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from capture_assistant.advice.arrays import Indices, Linear, softmax
from capture_assistant.model.backbone import BackboneSpec, Floats, TransformerSpec
from capture_assistant.model.manifest import TrainingChoices
from capture_assistant.runs.options import TrainingOptions
from capture_assistant.tasks.events import Progress
from trainer.calibration.fusion import MultiShotCases, compare_logits, confidence_in_truth, fit_calibration
from trainer.counterfactuals.synthetic import SyntheticCaptures
from trainer.data.dataset import Dataset
from trainer.data.splits import Fold, make_folds
from trainer.evaluation.model_selection import can_choose, choose
from trainer.evaluation.monitor import TrainingMonitor, mean_log
from trainer.parallel import in_parallel
from trainer.recoursenet.classifier import PAPER_MOVED_SHARE, STAGE, ClassifierProblem, greedy_rounds, plot_point
from trainer.recoursenet.training_method import TrainingMethod, training_method
from trainer.softmax_regression import Scaler, pad_inputs


@dataclass(frozen=True)
class Hyperparameters:
    """The hyperparameters of a linear classifier. A model records them under the same names in ``TrainingChoices``."""

    columns: int  # how many of the features, counted from the last
    standardise: bool = False
    penalty: float = 0.1
    smoothing: float = 0.05
    moved_share: float = 0.0  # b, as a share of the captures

    @classmethod
    def of(cls, choices: TrainingChoices) -> Hyperparameters:
        """Return the hyperparameters that a run of the quick recipe chose."""
        return cls(**choices.model_dump(include={each.name for each in fields(cls)}))


@dataclass(frozen=True, eq=False)
class CrossFit:
    """A classifier for each fold, and their out-of-fold logits."""

    design: Hyperparameters
    heads: list[Linear]  # one for each fold; each takes all the features
    logits: Floats  # (captures, labels): each from the head that did not train on that capture


@dataclass(eq=False)
class ClassifierSearch:
    """Fits linear classifiers to one set of features, on the same folds, so that they can be compared."""

    dataset: Dataset
    features: Floats  # (captures, features)
    folds: Sequence[Fold]
    multi_shot_cases: MultiShotCases
    options: TrainingOptions
    _warm_starts: dict[tuple[int, bytes], Linear] = field(default_factory=dict)  # the last fit to the same inputs

    @classmethod
    def of(
        cls, dataset: Dataset, features: Floats, options: TrainingOptions, folds: Sequence[Fold] | None = None
    ) -> ClassifierSearch:
        """Return a search whose validation cases, and folds unless given, are drawn from the options' seed."""
        folds = folds or make_folds(dataset.targets, dataset.groups, options.seed)
        return cls(dataset, features, folds, MultiShotCases.draw(dataset, options.seed), options)

    @property
    def method(self) -> TrainingMethod:
        """The training method that goes with the policy in the options."""
        return training_method(self.options.policy)

    @property
    def untuned(self) -> Hyperparameters:
        """Hyperparameters that do well on most data, for comparing inputs without a search for each."""
        return Hyperparameters(self.features.shape[1], standardise=True)

    def run(self, backbone: BackboneSpec, monitor: TrainingMonitor) -> CrossFit:
        """Search one group of hyperparameters at a time, and return the best classifier.

        In each round, the winner so far stays unless validation clearly prefers one of the changes to it.
        """
        initial, rounds = self._plan(backbone)
        rounds.insert(0, [{}])  # the first round fits the initial design as it is
        steps = [(number, change) for number, changes in enumerate(rounds) for change in changes]
        candidates: list[CrossFit] = []  # of the current round, with the winner so far first
        current_round = 0
        for number, change in monitor.until_stopped(STAGE, steps):
            if number != current_round:
                candidates = [self._winner(candidates)]
                current_round = number
            candidates.append(self.cross_fit(replace(candidates[0].design if candidates else initial, **change)))
            self._record(candidates[-1], monitor)
        return self._winner(candidates)

    def resume(self, design: Hyperparameters, earlier: Linear, monitor: TrainingMonitor) -> CrossFit:
        """Cross-fit an earlier run's design, and have the fit to all captures start from that run's classifier.

        The folds start afresh, since the earlier classifier has trained on most of what they hold out.
        """
        monitor.report(Progress(STAGE, 0, 1, can_keep=True))
        scaler = Scaler.fit(self.features[:, -design.columns :], standardise=design.standardise)
        start = scaler.unfold(Linear(earlier.weight[:, -design.columns :], earlier.bias))
        self._warm_starts[design.columns, np.arange(len(self.dataset)).tobytes()] = start
        fitted = self.cross_fit(design)
        self._record(fitted, monitor)
        monitor.report(Progress(STAGE, 1, 1, can_keep=True))
        return fitted

    def initial_hyperparameters(self, backbone: BackboneSpec) -> Hyperparameters:
        """Return the hyperparameters from which the search starts."""
        return self._plan(backbone)[0]

    def _plan(self, backbone: BackboneSpec) -> tuple[Hyperparameters, list[list[dict[str, Any]]]]:
        """Return the hyperparameters to start from, and for each round the changes to try."""
        columns = _column_counts(backbone, self.features.shape[1])
        chosen_share = self.options.moved_share
        share = self.method.moved_share if chosen_share is None else chosen_share
        initial = Hyperparameters(columns[0], smoothing=self.method.label_smoothing, moved_share=share)
        if not (self.method.tunes_by_validation and can_choose(self.dataset.groups)):
            return initial, []
        return initial, [
            # Blocks differ in scale, so features from several are standardised.
            [{"columns": count, "standardise": True} for count in columns[1:] or columns],
            [{"smoothing": 0.0}, {"smoothing": 0.2}, {"penalty": 0.02}, {"penalty": 0.5}],
            [{"moved_share": share} for share in (PAPER_MOVED_SHARE / 3, PAPER_MOVED_SHARE) if chosen_share is None],
        ]

    def _winner(self, candidates: list[CrossFit]) -> CrossFit:
        return candidates[
            choose(*compare_logits([fit.logits for fit in candidates], self.dataset, self.multi_shot_cases))
        ]

    def _record(self, fitted: CrossFit, monitor: TrainingMonitor) -> None:
        """Add a classifier's losses and accuracy to the training plots."""
        dataset = self.dataset
        rows = self.folds[0].training
        trained_on = softmax(fitted.heads[0](self.features[rows]))[np.arange(len(rows)), dataset.targets[rows]]
        held_out = confidence_in_truth(fit_calibration(fitted.logits, dataset), fitted.logits, dataset)
        point = plot_point(dataset, fitted.logits, held_out, -mean_log(trained_on), self.options.retake_budget)
        monitor.record(STAGE, point)

    def fit(self, design: Hyperparameters, rows: Indices, synthetic: SyntheticCaptures | None = None) -> Linear:
        """Fit a classifier to some captures by Algorithm 1, and return it as a layer that takes all the features."""
        classes = len(self.dataset.labels)
        inputs = self.features[rows, -design.columns :]
        targets = self.dataset.targets[rows]
        specimens = self.dataset.specimens[rows]
        weights = self.dataset.training_weights(self.options)[rows]
        scaler = Scaler.fit(inputs, standardise=design.standardise)
        if synthetic:
            inputs, targets = np.r_[inputs, synthetic.features], np.r_[targets, synthetic.targets]
            # Each counts as a specimen of its own, so greedy selection never moves it.
            specimens = np.r_[specimens, -1 - np.arange(len(synthetic.targets))]
            weights = self._weights_with(synthetic, rows)
        problem = ClassifierProblem(
            scaler(inputs), targets, specimens, classes, design.penalty, design.smoothing, importance=weights
        )
        key = design.columns, rows.tobytes()
        head = problem.fit(np.ones(len(targets)), self._warm_starts.get(key))
        if not synthetic:
            self._warm_starts[key] = head
        budget = math.ceil(design.moved_share * len(rows))
        for selection in greedy_rounds(problem, head, budget, self.method.moves_per_round(budget), self.options.margin):
            head = selection.head
        if synthetic:
            # Synthetic rows change how common each label seems. Calibration assumes the real prior, so restore it.
            real = np.bincount(targets[: len(rows)], minlength=classes) + 1
            seen = np.bincount(targets, weights, minlength=classes) + 1
            head = Linear(head.weight, head.bias + np.log(real / seen).astype(np.float32))
        return pad_inputs(scaler.fold_into(head), self.features.shape[1])

    def _weights_with(self, synthetic: SyntheticCaptures, rows: Indices) -> Floats:
        """Return the weights of the real captures in ``rows``, followed by those of the synthetic ones."""
        real = self.dataset.training_weights(self.options)[rows]
        if synthetic.share_of_source is None:
            return np.asarray(np.r_[real, np.ones(len(synthetic.targets))])
        # Reweighting and counterfactuals of the setting each undo the confounding, so together each gets half a say.
        shared = synthetic.shared_weights(rows)
        reweighted = np.pad(real, (0, len(synthetic.targets)))
        return (shared + reweighted) / 2 if self.options.reweight else shared

    def cross_fit(self, design: Hyperparameters, synthetic: Sequence[SyntheticCaptures] | None = None) -> CrossFit:
        """Fit a classifier to the training rows of each fold, and collect the logits of the held-out rows.

        ``synthetic`` has an entry for each fold, which must be made from that fold's training rows alone.
        """
        pairs = itertools.zip_longest(self.folds, synthetic or ())
        heads = in_parallel(lambda pair: self.fit(design, pair[0].training, pair[1]), pairs)
        logits = np.empty((len(self.dataset), len(self.dataset.labels)))
        for fold, head in zip(self.folds, heads, strict=True):
            logits[fold.held_out] = head(self.features[fold.held_out])
        return CrossFit(design, heads, logits)


def _column_counts(backbone: BackboneSpec, columns: int) -> list[int]:
    """Return the numbers of features to try: those of the last tapped block, of the last two, and of all.

    Early blocks help where colour and fine texture matter.
    """
    taps = len(backbone.network.taps) if isinstance(backbone.network, TransformerSpec) else 1
    return sorted({columns // taps * min(used, taps) for used in (1, 2, taps)})
