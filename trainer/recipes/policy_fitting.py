"""Fits the policy to the held-out shots that stages 1 and 2 produce, in the same way for every recipe."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from capture_assistant.advice.heads import Heads
from capture_assistant.advice.policy import Policy
from capture_assistant.advice.policy_tables import PolicyTables
from capture_assistant.advice.policy_variants import PaperPolicy, make_policy
from capture_assistant.advice.shot import Shot
from capture_assistant.model.backbone import Floats
from capture_assistant.model.manifest import PolicySpec, RiskGuarantee, TrainingChoices
from capture_assistant.model.preprocessing import Limits
from capture_assistant.rig.axes import Setting
from capture_assistant.runs.options import TrainingOptions
from trainer.calibration.fusion import MultiShotCases, confidence_in_truth, fit_calibration, fit_fusion
from trainer.calibration.home import best_home
from trainer.calibration.matrix_scaling import cross_validated_logits, with_matrix_scaling
from trainer.calibration.quality_baseline import with_quality_baseline
from trainer.calibration.redundancy import fit_redundancy
from trainer.calibration.selective_prediction import fit_acceptance
from trainer.calibration.shot_checks import with_unchanged_threshold
from trainer.calibration.specimen_matching import with_matcher
from trainer.data.confounding import Confounding
from trainer.data.dataset import Dataset
from trainer.evaluation.model_selection import can_choose
from trainer.evaluation.monitor import TrainingMonitor
from trainer.evaluation.rollouts import roll_out, sample
from trainer.evaluation.simulated_operator import PlayedCase, play, starts_of
from trainer.recipes.detail.patch_folds import PatchFolds
from trainer.recoursenet import recommender, trigger
from trainer.recoursenet.training_method import TrainingMethod

_NEGLIGIBLE_DOUBT = 0.4  # no retake is asked for once the remaining doubt is this share of the error limit
_MIN_SURE_FROM = 0.98  # however loose that limit is, a case below this confidence may still get a retake


@dataclass(frozen=True, eq=False)
class TrainedHeads:
    """The result of stages 1 and 2: the heads, and their shots of the captures that were held out."""

    heads: Heads
    tables: PolicyTables
    quality: Limits
    held_out: Dataset
    features: Floats  # (held-out captures, features)
    shots: list[Shot]  # one for each held-out capture, from heads that did not train on it
    fold_heads: list[Heads]  # for each shot, the heads that read it
    choices: TrainingChoices
    confounding: Confounding  # of all the captures, held out or not
    patch_folds: PatchFolds | None = None  # for the next retrain


@dataclass(frozen=True, eq=False)
class FittedPolicy:
    """The result of stage 3 and of calibration: the finished policy, and how it did on held-out cases."""

    learned: TrainedHeads
    policy: Policy
    guarantee: RiskGuarantee
    home: Setting
    swaps_caught: float | None  # the share noticed, of held-out retakes that were replaced by another label's specimen
    cases: list[PlayedCase]  # one from each real held-out capture, with real retakes alone
    simulated_cases: list[PlayedCase]  # one from each capture and each simulated copy; empty without such copies


def fit_tables(dataset: Dataset, logits: Floats, method: TrainingMethod) -> tuple[PolicyTables, Floats]:
    """Fit the calibration and the table f^CF to held-out logits of shape (captures, labels).

    The second result is each capture's calibrated confidence in its true label.
    """
    by_level = method.calibrates_by_level and can_choose(dataset.specimens)
    calibration = fit_calibration(logits, dataset, by_level=by_level)
    if method.calibrates_by_level:
        calibration = with_matrix_scaling(calibration, logits, dataset)
    confidences = confidence_in_truth(calibration, cross_validated_logits(calibration, logits, dataset), dataset)
    expected = method.estimate_expected(dataset, confidences)
    return PolicyTables(calibration, expected, recommender.advisable_settings(dataset)), confidences


def fit_policy(
    learned: TrainedHeads,
    options: TrainingOptions,
    monitor: TrainingMonitor,
    bound_levels: frozenset[tuple[str, str]] = frozenset(),
    earlier: PolicySpec | None = None,
) -> FittedPolicy:
    """Fit fusion, stage 3, the shot checks and the thresholds for acceptance, all to the held-out shots.

    Given an ``earlier`` run's policy, its way of ranking settings is kept. Every threshold is fitted anew.
    """
    as_read, learned = learned, _with_cross_validated_logits(learned)
    dataset, shots = learned.held_out, learned.shots
    budget = options.retake_budget
    policy = replace(_untuned_policy(learned, options), bound_levels=bound_levels)
    starts = starts_of(dataset, shots)
    sampled = sample(starts, options.seed)
    if earlier is None:  # for the plots, the recommender is measured alone: every case takes its advice once
        alone = roll_out(PaperPolicy.from_policy(policy), sampled)
        monitor.record_cases(recommender.STAGE, alone, alone.lengths)

    policy = with_quality_baseline(policy, dataset, shots)
    home = _home(as_read, policy)
    if earlier:
        policy = trigger.with_ranking_of(policy, earlier)
    else:
        # A setting's effect is measured within each specimen, so these choices count specimens rather than subjects.
        policy = trigger.fit_trigger(policy, sampled, dataset.specimens, budget, monitor)
        policy = trigger.or_fixed_order(policy, dataset, shots, sampled, budget)
    rollouts = roll_out(policy, sampled)
    policy = trigger.within_budget(policy, rollouts, sampled, shots, home, budget)
    if earlier:  # no search has plotted this stage
        monitor.record_cases(trigger.STAGE, rollouts, rollouts.taken(policy.spec.retake_above))

    folds = np.unique([id(heads) for heads in learned.fold_heads], return_inverse=True)[1]
    policy, swaps_caught = with_matcher(policy, dataset, shots, folds, sampled, options.seed)
    policy = with_unchanged_threshold(policy, sampled)

    cases = [play(policy, start) for start in starts_of(dataset, shots, real_only=True)]
    simulated = [play(policy, start) for start in starts] if dataset.has_simulated_copies else []
    policy, guarantee = fit_acceptance(policy, cases, simulated, home, options)
    if learned.confounding.gaps:
        guarantee = RiskGuarantee(guaranteed=False, gaps=learned.confounding.gaps)
    cases, simulated = ([case.decided_by(policy) for case in each] for each in (cases, simulated))
    return FittedPolicy(learned, policy, guarantee, home, swaps_caught, cases, simulated)


def _with_cross_validated_logits(learned: TrainedHeads) -> TrainedHeads:
    """Return the heads with shots that are held out from the matrix scaling too."""
    logits = np.stack([shot.logits for shot in learned.shots])
    logits = cross_validated_logits(learned.tables.calibration, logits, learned.held_out).astype(np.float32)
    return replace(learned, shots=[replace(shot, logits=row) for shot, row in zip(learned.shots, logits, strict=True)])


def _home(learned: TrainedHeads, policy: Policy) -> Setting:
    """Return the best setting at which to start a case.

    One temperature serves all levels here, since a level's own would be fitted to the very shots that rank it.
    """
    dataset = learned.held_out
    logits = np.stack([shot.logits for shot in learned.shots]).astype(float)
    confidences = confidence_in_truth(fit_calibration(logits, dataset, by_level=False), logits, dataset)
    return best_home(dataset, confidences, policy.tables.advisable)


def _untuned_policy(learned: TrainedHeads, options: TrainingOptions) -> Policy:
    """Return the policy with its fusion fitted, and with what the options and the data's coverage settle."""
    dataset = learned.held_out
    tables = replace(learned.tables, redundancy=fit_redundancy(dataset, learned.shots))
    logits = np.stack([shot.logits for shot in learned.shots]).astype(float)
    growth, decisiveness = fit_fusion(tables.calibration, logits, dataset, MultiShotCases.draw(dataset, options.seed))
    spec = PolicySpec(
        name=options.policy,
        growth=growth,
        decisiveness=decisiveness,
        change_cost=trigger.CHANGE_COST,
        sure_from=max(_MIN_SURE_FROM, 1 - _NEGLIGIBLE_DOUBT * options.max_error),
        advice_only=options.advice_only,
        by_doubt=not can_choose(dataset.specimens),
        covered_levels=learned.confounding.covered_levels,
        camera_confounded=learned.confounding.has_camera_gap,
    )
    policy = make_policy(dataset.labels, dataset.setting_encoder, tables, spec, dataset.rig)
    covered = tables.advisable & [policy.covers(setting) for setting in dataset.rig.settings]
    # A shot under any other setting would be left out of the fusion.
    return policy.with_tables(advisable=covered) if covered.any() else policy
