"""Decides whether recordings go through a speech network, or are described by the statistics of their texture.

Whisper was made for words. It hears little of a heart, a pump or a fan, whose sound is low and steady.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from capture_assistant.model.backbone import Backbone
from capture_assistant.runs.options import TEXTURE, TrainingOptions
from capture_assistant.tasks.events import Report
from trainer.backbones import load_backbone
from trainer.calibration.fusion import compare_logits
from trainer.data.audio_window import fit_audio_window
from trainer.data.dataset import Dataset
from trainer.data.features import engine_for, features_of
from trainer.data.network_inputs import READING_STAGE
from trainer.evaluation.model_selection import best_beyond_noise
from trainer.recipes.classifier_search import ClassifierSearch

_TRIAL_CAPTURES = 1000
_STANDARD_ERRORS = 1  # by which the texture must win; half the usual margin, since it also runs many times faster


def network_or_texture(
    network: Backbone, dataset: Dataset, folder: Path, options: TrainingOptions, report: Report
) -> Backbone:
    """Return the network, unless a linear head does better in cross-validation on the statistics of texture."""
    texture = load_backbone(TEXTURE, "sound")
    candidates = [network, replace(texture, spec=fit_audio_window(dataset, texture.spec, report))]
    trial = dataset.sample(_TRIAL_CAPTURES)
    logits = []
    for candidate, stage in zip(candidates, (READING_STAGE, "Trying the sound's texture"), strict=True):
        engine = engine_for(candidate, options.device)
        features = features_of(trial.examples, candidate, engine, folder, report, stage)
        search = ClassifierSearch.of(trial, features.values, options)
        logits.append(search.cross_fit(search.untuned).logits)
    return candidates[best_beyond_noise(*compare_logits(logits, trial, search.multi_shot_cases), _STANDARD_ERRORS)]
