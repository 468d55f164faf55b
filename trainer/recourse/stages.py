"""The three stages in order, on fixed features. Whatever one stage passes to the next comes from out of fold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from capture_assistant.advice.arrays import Indices, Linear
from capture_assistant.advice.heads import Heads, Shot
from capture_assistant.advice.policy import Policy, Tables
from capture_assistant.jobs.events import Progress
from capture_assistant.jobs.options import Options
from capture_assistant.media.quality import QualityLimits
from capture_assistant.model.backbone import BackboneSpec, Floats
from capture_assistant.model.manifest import PolicySpec, Promise
from trainer.data.dataset import Dataset
from trainer.data.features import Features
from trainer.data.splits import Fold, make_folds
from trainer.evaluation.cases import Played, play, starts_of
from trainer.evaluation.choice import can_choose
from trainer.evaluation.scoring import read_shots
from trainer.evaluation.walks import sample, walk
from trainer.evaluation.watch import Watch
from trainer.parallel import in_parallel, one_thread_per_fit
from trainer.recourse import recommender
from trainer.recourse.acceptance import fit_acceptance
from trainer.recourse.calibration import Bundles, confidence_in_truth, fit_calibration, fit_fusion
from trainer.recourse.classifier_search import ClassifierSearch, widened
from trainer.recourse.familiarity import fit_familiarity
from trainer.recourse.softmax import Scaler
from trainer.recourse.trigger import fit_trigger

_STAGE_2 = "Stage 2: recommender"


@dataclass(frozen=True, eq=False)
class Trained:
    heads: Heads
    policy: Policy
    promise: Promise
    quality: QualityLimits
    held_out: list[Played]
    choices: dict[str, float]


def train_stages(
    dataset: Dataset, features: Features, backbone: BackboneSpec, options: Options, watch: Watch
) -> Trained:
    with one_thread_per_fit():
        return _train(dataset, features, backbone, options, watch)


def _train(dataset: Dataset, features: Features, backbone: BackboneSpec, options: Options, watch: Watch) -> Trained:
    folds = make_folds(dataset.targets, dataset.groups, options.seed)
    bundles, everything = Bundles.draw(dataset, options.seed), np.arange(len(dataset))

    search = ClassifierSearch(dataset, features.values, folds, bundles, options)
    classifiers = search.run(backbone, watch)
    classifier = search.fit(classifiers.design, everything)

    watch.report(Progress(_STAGE_2, 0, 1, can_keep=True))
    tables, confidences = _fit_tables(dataset, classifiers.logits, published=options.policy == "paper")
    worth = recommender.worth_of_settings(dataset, confidences, tables.expected, tables.advisable, options.delta)
    fit = partial(_fit_recommender, dataset, features.values, classifiers.design.columns, worth)
    *recommenders, final_recommender = in_parallel(fit, [*(fold.training for fold in folds), everything])
    familiarities, familiarity = fit_familiarity(features.values, folds)
    quality = QualityLimits.fit(features.qualities)
    by_fold = [Heads(*parts) for parts in zip(classifiers.heads, recommenders, familiarities, strict=True)]
    starts = starts_of(dataset, _out_of_fold(by_fold, folds, quality, dataset, features))
    growth, decisiveness = fit_fusion(tables.calibration, classifiers.logits, dataset, bundles)
    spec = PolicySpec(
        name=options.policy,
        growth=growth,
        decisiveness=decisiveness,
        advice_only=options.advice_only,
        by_doubt=not can_choose(dataset.groups),
    )
    policy = Policy(dataset.labels, dataset.setting_codes, tables, spec, dataset.rig)
    # With no trigger yet, the recommender is measured alone: every case takes its advice once.
    measured = sample(starts, options.seed)
    alone = walk(policy.with_spec(name="paper"), measured)
    watch.record_cases(_STAGE_2, alone, alone.lengths)
    watch.report(Progress(_STAGE_2, 1, 1, can_keep=True))

    policy = fit_trigger(policy, measured, dataset.groups, options.retake_budget, watch)
    policy, promise = fit_acceptance(policy, starts, dataset.groups, options)
    heads, held_out = Heads(classifier, final_recommender, familiarity), [play(policy, start) for start in starts]
    return Trained(heads, policy, promise, quality, held_out, asdict(classifiers.design))


def _fit_tables(dataset: Dataset, logits: Floats, *, published: bool) -> tuple[Tables, Floats]:
    """Also each capture's calibrated confidence in its true label."""
    calibration = fit_calibration(logits, dataset, by_level=not published and can_choose(dataset.groups))
    confidences = confidence_in_truth(calibration, logits, dataset)
    table_of = recommender.mean_confidences if published else recommender.smoothed_confidences
    return Tables(calibration, table_of(dataset, confidences), recommender.advisable_settings(dataset)), confidences


def _fit_recommender(dataset: Dataset, features: Floats, columns: int, worth: Floats, rows: Indices) -> Linear:
    levels = dataset.codes.shape[1]
    if not levels:
        return Linear(np.zeros((0, features.shape[1])), np.zeros(0))
    chosen = features[rows, -columns:]
    scaler = Scaler.fit(chosen)
    # The setting's code passes through unscaled.
    scaler = Scaler(np.r_[scaler.mean, np.zeros(levels, np.float32)], np.r_[scaler.scale, np.ones(levels, np.float32)])
    inputs = scaler(np.c_[chosen, dataset.codes[rows]])
    head = recommender.Problem(inputs, worth[dataset.specimens[rows]], dataset.setting_codes.reachable).fit()
    return widened(scaler.absorbed(head), features.shape[1] + levels)


def _out_of_fold(
    by_fold: Sequence[Heads], folds: Sequence[Fold], quality: QualityLimits, dataset: Dataset, features: Features
) -> list[Shot]:
    shots: dict[int, Shot] = {}
    for heads, fold in zip(by_fold, folds, strict=True):
        rows = fold.held_out.tolist()
        shots |= zip(rows, read_shots(heads, quality, dataset, features, rows), strict=True)
    return [shots[row] for row in range(len(dataset))]
