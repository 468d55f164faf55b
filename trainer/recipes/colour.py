"""Decides whether the network should see colour or grey.

With a handful of specimens for each label, their colours alone tell them apart, and a classifier learns those in place
of what the label means. Where colour does mean something, hiding it is as bad. So a small project tries both.
"""

from __future__ import annotations

from pathlib import Path

from capture_assistant.model.backbone import Backbone
from capture_assistant.runs.options import TrainingOptions
from capture_assistant.tasks.events import Report
from trainer.calibration.fusion import compare_logits
from trainer.data.dataset import Dataset
from trainer.data.features import engine_for, features_of
from trainer.evaluation.model_selection import best_beyond_noise, can_choose
from trainer.evaluation.monitor import TrainingMonitor
from trainer.recipes.classifier_search import ClassifierSearch
from trainer.recoursenet.training_method import training_method

_TRIAL_CAPTURES = 600
_STANDARD_ERRORS = 0.5  # by which grey must win; with no margin, chance alone often hides colour that matters


def with_colour_chosen(
    backbone: Backbone, dataset: Dataset, folder: Path, options: TrainingOptions, report: Report
) -> Backbone:
    """Return the backbone set to colour or grey: as the options say, or in a small project as validation prefers."""
    may_try = options.colour == "auto" and training_method(options.policy).tunes_by_validation
    if not may_try or dataset.media == "sound" or can_choose(dataset.groups):
        return backbone.with_greyscale(grey=options.colour == "off")
    trial = dataset.sample(_TRIAL_CAPTURES)
    candidates = [backbone.with_greyscale(grey=grey) for grey in (False, True)]
    logits = []
    for candidate, stage in zip(candidates, ("Trying colour", "Trying without colour"), strict=True):
        engine = engine_for(candidate, options.device, int8=options.int8)
        features = features_of(trial.examples, candidate, engine, folder, report, stage)
        search = ClassifierSearch.of(trial, features.values, TrainingOptions(seed=options.seed))
        logits.append(search.run(candidate.spec, TrainingMonitor()).logits)
    losses, groups = compare_logits(logits, trial, search.multi_shot_cases)
    return candidates[best_beyond_noise(losses, groups, _STANDARD_ERRORS)]
