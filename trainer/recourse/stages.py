"""What the first two stages pass to the third, whatever the recipe, and the policy that is fitted to it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from capture_assistant.advice.heads import Heads, Shot
from capture_assistant.advice.policy import Policy, Tables
from capture_assistant.jobs.options import Options
from capture_assistant.model.backbone import Floats
from capture_assistant.model.manifest import PolicySpec, Promise
from capture_assistant.model.preprocessing import Limits
from trainer.data.dataset import Dataset
from trainer.evaluation.cases import Played, play, starts_of
from trainer.evaluation.choice import can_choose
from trainer.evaluation.walks import sample, walk
from trainer.evaluation.watch import Watch
from trainer.recourse import recommender
from trainer.recourse.acceptance import fit_acceptance
from trainer.recourse.calibration import Bundles, confidence_in_truth, fit_calibration, fit_fusion
from trainer.recourse.mixing import with_mixing
from trainer.recourse.trigger import fit_trigger
from trainer.recourse.usual import with_usual


@dataclass(frozen=True, eq=False)
class Learned:
    """The classifier and the recommender."""

    heads: Heads
    tables: Tables
    quality: Limits
    held_out: Dataset
    shots: list[Shot]  # of those captures, each from heads that did not train on it
    judges: list[Heads]  # those heads, for each shot
    choices: dict[str, float]


@dataclass(frozen=True, eq=False)
class Trained:
    learned: Learned
    policy: Policy
    promise: Promise
    cases: list[Played]  # one from each held-out capture


def fit_tables(dataset: Dataset, logits: Floats, *, published: bool) -> tuple[Tables, Floats]:
    """Also each capture's calibrated confidence in its true label."""
    calibration = fit_calibration(logits, dataset, by_level=not published and can_choose(dataset.specimens))
    calibration = calibration if published else with_mixing(calibration, logits, dataset)
    confidences = confidence_in_truth(calibration, logits, dataset)
    table_of = recommender.mean_confidences if published else recommender.smoothed_confidences
    return Tables(calibration, table_of(dataset, confidences), recommender.advisable_settings(dataset)), confidences


def fit_policy(learned: Learned, options: Options, watch: Watch) -> Trained:
    """Fusion, stage 3, and the thresholds for acceptance.

    What a setting does shows within each specimen, so a few speakers with many words each are enough to choose by.
    """
    dataset, tables = learned.held_out, learned.tables
    logits = np.stack([shot.logits for shot in learned.shots]).astype(float)
    growth, decisiveness = fit_fusion(tables.calibration, logits, dataset, Bundles.draw(dataset, options.seed))
    spec = PolicySpec(
        name=options.policy,
        growth=growth,
        decisiveness=decisiveness,
        advice_only=options.advice_only,
        by_doubt=not can_choose(dataset.specimens),
    )
    policy = Policy(dataset.labels, dataset.setting_codes, tables, spec, dataset.rig)
    starts = starts_of(dataset, learned.shots)
    measured = sample(starts, options.seed)
    # With no trigger yet, the recommender is measured alone: every case takes its advice once.
    alone = walk(policy.with_spec(name="paper"), measured)
    watch.record_cases(recommender.STAGE, alone, alone.lengths)

    policy = with_usual(policy, dataset, learned.shots)
    policy = fit_trigger(policy, measured, dataset.specimens, options.retake_budget, watch)
    policy, promise = fit_acceptance(policy, starts, dataset.groups, options)
    return Trained(learned, policy, promise, [play(policy, start) for start in starts])
