"""Trains stage 3, the trigger π: the gain above which a retake is asked for, and how settings are ranked.

Eq. 8 sets π = 1 where f^CF(y_max | x, β') > f_θ(y_max | x), with β' the advised setting and y_max the likeliest label.
The gain is the difference between the two sides. To keep to the budget b of Eq. 2, it must exceed a threshold that is
fitted here on held-out cases. ``capture_assistant.advice.trigger`` computes the gains. Budgets in this module are mean
retakes per case, which is b divided by the number of captures.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from capture_assistant.advice.arrays import Indices
from capture_assistant.advice.policy import Policy
from capture_assistant.advice.shot import Shot
from capture_assistant.advice.verdict import ONLY_NOISE
from capture_assistant.model.backbone import Floats
from capture_assistant.model.manifest import PolicySpec
from capture_assistant.rig.axes import Setting
from trainer.calibration.fusion import confidence_in_truth
from trainer.calibration.home import MIN_HOME_CASES
from trainer.data.dataset import Dataset
from trainer.data.splits import make_folds
from trainer.evaluation.model_selection import best_beyond_noise, can_choose, choose
from trainer.evaluation.monitor import TrainingMonitor
from trainer.evaluation.rollouts import Rollouts, roll_out
from trainer.evaluation.simulated_operator import CaseStart
from trainer.recoursenet.recommender import smoothed_confidences
from trainer.recoursenet.training_method import training_method

STAGE = "Stage 3: trigger"
CHANGE_COST = 0.3  # of expected confidence, for each axis that the operator must change

# Candidate changes to the policy's spec. The first, which changes nothing, is the default.
_RANKINGS: tuple[dict[str, float | bool], ...] = (
    {},
    {"recommender_weight": 0.0},
    {"recommender_weight": 0.08},
    {"overlap_penalty": 0.05},
    {"by_doubt": True},
)
_BUDGET_STANDARD_ERRORS = 0.25  # a safety margin, since new specimens may be harder than the held-out ones


def fit_trigger(
    policy: Policy, starts: Sequence[CaseStart], groups: Indices, budget: float, monitor: TrainingMonitor
) -> Policy:
    """Return the policy with the ranking that validation prefers, and the threshold on the gain that fits the budget.

    The shots of ``starts`` are held out. ``groups`` has shape (captures,), and gives the specimen of each dataset row.
    """
    may_tune = training_method(policy.spec.name).tunes_by_validation and can_choose(groups)
    rankings = _RANKINGS if may_tune else _RANKINGS[:1]
    candidates, losses = [], []
    for change in monitor.until_stopped(STAGE, rankings):
        rollouts = roll_out(policy.with_spec(**change), starts)
        threshold = rollouts.threshold_for(budget)
        candidates.append(policy.with_spec(**change, retake_above=threshold))
        losses.append(_losses(rollouts, budget))
        monitor.record_cases(STAGE, rollouts, rollouts.taken(threshold))
    return candidates[choose(losses, groups[[start.row for start in starts]])]


def or_fixed_order(
    policy: Policy, dataset: Dataset, shots: Sequence[Shot], starts: Sequence[CaseStart], budget: float
) -> Policy:
    """Return the policy, or one that ranks settings alike for every specimen if that does better on held-out cases.

    Each fold's cases are played with the order, and with the table f^CF, that the other folds give.
    """
    # With only two settings, a retake has no choice to make.
    if not training_method(policy.spec.name).tunes_by_validation or policy.tables.advisable.sum() < 3:
        return policy
    logits = np.stack([shot.logits for shot in shots])
    confidences = confidence_in_truth(policy.tables.calibration, logits, dataset)

    def learned_from(rows: Indices) -> Policy:
        training = dataset.take(rows)
        expected = smoothed_confidences(training, confidences[rows])
        priority = expected @ np.bincount(training.targets) / len(rows)
        return policy.with_tables(expected=expected, priority=priority)

    advised, fixed = list[Rollouts](), list[Rollouts]()
    for fold in make_folds(dataset.targets, dataset.groups, seed=0):
        held_out = set(fold.held_out.tolist())
        fold_starts = [start for start in starts if start.row in held_out]
        if fold_starts and dataset.take(fold.training).labels == dataset.labels:
            fold_policy = learned_from(fold.training)
            advised.append(roll_out(fold_policy, fold_starts))
            fixed.append(roll_out(fold_policy.with_spec(fixed_order=True), fold_starts))
    if len(fixed) < 2:
        return policy
    candidates = Rollouts.joined(advised), Rollouts.joined(fixed)
    # With few specimens a small lead is noise, so the fixed order must win clearly.
    standard_errors = 0 if can_choose(dataset.specimens) else 2
    if not best_beyond_noise(
        [_losses(rollouts, budget) for rollouts in candidates], candidates[0].specimens, standard_errors
    ):
        return policy
    return with_fixed_order(policy)


def with_ranking_of(policy: Policy, earlier: PolicySpec) -> Policy:
    """Return the policy with the way of ranking settings that validation chose in an earlier run."""
    policy = policy.with_spec(**earlier.model_dump(include={name for change in _RANKINGS for name in change}))
    return with_fixed_order(policy) if earlier.fixed_order else policy


def with_fixed_order(policy: Policy) -> Policy:
    """Return the policy with the settings ranked alike for every specimen, by their mean expected confidence."""
    priority = policy.tables.expected @ np.exp(policy.tables.calibration.log_prior)
    return policy.with_tables(priority=priority).with_spec(fixed_order=True)


def within_budget(
    policy: Policy, rollouts: Rollouts, starts: Sequence[CaseStart], shots: Sequence[Shot], home: Setting, budget: float
) -> Policy:
    """Return the policy with the threshold that keeps to the budget, from random starts and from home alike.

    ``rollouts`` are the policy's own, from these ``starts``.
    """
    # An unusable shot is repeated whatever the trigger says, and any shot may turn out so.
    repeats = np.mean([shot.fault not in (None, ONLY_NOISE) for shot in shots])
    remaining = float((budget - repeats) / (1 + repeats))
    threshold = rollouts.threshold_for(remaining, _BUDGET_STANDARD_ERRORS)
    from_home = [start for start in starts if start.first.given_setting == home]
    if len(from_home) >= MIN_HOME_CASES:
        threshold = max(threshold, roll_out(policy, from_home).threshold_for(remaining))
    return policy.with_spec(retake_above=threshold)


def _losses(rollouts: Rollouts, budget: float) -> Floats:
    """Return each case's weighted doubt in its true label, after the retakes that the budget allows."""
    return rollouts.weights * (1 - rollouts.confidence_in_truth(rollouts.taken(rollouts.threshold_for(budget))))
