"""Trains stages 1 and 2 of the quick recipe: linear heads on frozen features, with cross-validation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from capture_assistant.advice.heads import Heads
from capture_assistant.model.backbone import BackboneSpec, Floats
from capture_assistant.runs.options import TrainingOptions
from capture_assistant.tasks.events import Progress
from trainer.calibration.out_of_distribution import fit_ood_detectors
from trainer.calibration.shot_checks import with_check_heads
from trainer.data.dataset import Dataset
from trainer.data.features import Features
from trainer.data.splits import Fold
from trainer.evaluation.monitor import TrainingMonitor
from trainer.evaluation.scoring import read_shot
from trainer.parallel import in_parallel
from trainer.recipes.augmentation import ChosenClassifier, choose_augmentation
from trainer.recipes.classifier_search import ClassifierSearch, Hyperparameters
from trainer.recipes.detail.heads import Classifiers
from trainer.recipes.policy_fitting import TrainedHeads, fit_tables
from trainer.recipes.retraining import EarlierModel
from trainer.recoursenet import recommender


def learn_heads(
    dataset: Dataset,
    features: Features,
    backbone: BackboneSpec,
    options: TrainingOptions,
    monitor: TrainingMonitor,
    backgrounds: Floats | None = None,
    add_detail: Callable[[ClassifierSearch, ChosenClassifier], Classifiers] | None = None,
    earlier: EarlierModel | None = None,
    folds: Sequence[Fold] | None = None,
) -> TrainedHeads:
    """Fit the classifier, the recommender and the heads of the checks, once for each fold and once to all captures.

    For sound, ``backgrounds`` holds the features of noise alone, of shape (recordings, features). ``add_detail`` adds
    a patch head to the linear classifier. An ``earlier`` model's hyperparameters take the place of a search. Without
    ``folds``, they are drawn from the seed.
    """
    search = ClassifierSearch.of(dataset, features.values, options, folds)
    folds = search.folds
    if earlier:
        plain = search.resume(Hyperparameters.of(earlier.choices), earlier.classifier, monitor)
    else:
        plain = search.run(backbone, monitor)
    chosen = choose_augmentation(search, plain, monitor)
    design = chosen.cross_fit.design
    classifiers = add_detail(search, chosen) if add_detail else Classifiers.linear(chosen)

    monitor.report(Progress(recommender.STAGE, 0, 1, can_keep=True))
    tables, confidences = fit_tables(dataset, classifiers.logits, search.method)
    log_factors = recommender.log_factors_of_eq_7(
        dataset, confidences, tables.expected, tables.advisable, recommender.cut_for(options)
    )
    fit = partial(recommender.fit_linear, dataset, features.values, design.columns, log_factors)
    recommenders = in_parallel(fit, [*(fold.training for fold in folds), np.arange(len(dataset))])
    fold_detectors, detector = fit_ood_detectors(features.values, folds, dataset.specimens, backgrounds)
    quality = backbone.preprocessing.limits.fit(features.qualities)
    parts = zip(classifiers.heads, recommenders, [*fold_detectors, detector], strict=True)
    every = [Heads(linear, advice, detector, patch_head=patches) for (linear, patches), advice, detector in parts]
    *by_fold, heads = with_check_heads(every, dataset, features.values, folds)
    heads_of = {row: by_fold[number] for number, fold in enumerate(folds) for row in fold.held_out.tolist()}
    fold_heads = [heads_of[row] for row in range(len(dataset))]
    # The patches are not at hand here, so each shot gets the logits that cross-validation has already given it.
    shots = [
        replace(read_shot(replace(heads_of[row], patch_head=None), quality, dataset, features, row), logits=logits)
        for row, logits in enumerate(classifiers.logits.astype(np.float32))
    ]
    monitor.report(Progress(recommender.STAGE, 1, 1, can_keep=True))
    detail = {
        "head": classifiers.kind,
        "closer_share": classifiers.closer_share,
        "detail_gain": classifiers.closer_gain,
    }
    choices = chosen.choices.model_copy(update=asdict(design) | detail)
    return TrainedHeads(
        heads=replace(heads, closer_look=classifiers.closer_look),
        tables=tables,
        quality=quality,
        held_out=dataset,
        features=features.values,
        shots=shots,
        fold_heads=fold_heads,
        choices=choices,
        confounding=dataset.confounding,
        patch_folds=classifiers.patch_folds,
    )
