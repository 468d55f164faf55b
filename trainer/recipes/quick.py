"""Runs the quick recipe: chooses what a frozen backbone is shown, and trains heads on its outputs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from capture_assistant.model.backbone import Backbone
from capture_assistant.model.engine_protocol import Precision
from capture_assistant.runs.options import TrainingOptions
from trainer.data.background_noise import background_features
from trainer.data.dataset import Dataset
from trainer.data.features import engine_for, features_of
from trainer.data.network_inputs import READING_STAGE
from trainer.data.patches import PatchCache, PatchReader
from trainer.evaluation.monitor import TrainingMonitor
from trainer.recipes.detail.heads import with_detail
from trainer.recipes.detail.resolution import plan_detail
from trainer.recipes.detail.whitening import WhitenedPatches
from trainer.recipes.linear_probe import learn_heads
from trainer.recipes.policy_fitting import TrainedHeads


def quick(
    dataset: Dataset,
    usual: Backbone,
    at_size: Callable[[int], Backbone] | None,
    cache: PatchCache,
    options: TrainingOptions,
    monitor: TrainingMonitor,
) -> tuple[Backbone, TrainedHeads, Precision]:
    """Run stages 1 and 2, and return the backbone at its chosen resolution, the heads, and the features' precision.

    ``at_size`` loads the backbone for another size of input. Without it, the resolution stays as it is.
    """
    plan = plan_detail(usual, at_size, dataset, cache, options, monitor)
    backbone = plan.backbone
    engine = engine_for(backbone, options.device, int8=options.int8)
    add_detail = None
    if plan.has_patch_head:  # first, since this caches the features too
        reader = PatchReader(backbone, engine, cache, monitor.report)
        patches = WhitenedPatches.read(reader, dataset.examples, READING_STAGE)
        add_detail = partial(with_detail, patches=patches, reader=reader, monitor=monitor)
    features = features_of(dataset.examples, backbone, engine, cache.project_folder, monitor.report)
    backgrounds = background_features(backbone, engine, monitor.report)
    learned = learn_heads(dataset, features, backbone.spec, options, monitor, backgrounds, add_detail)

    choices = learned.choices
    is_enlarged = backbone.shape != usual.shape
    record = {
        "resolution": backbone.shape[0] if is_enlarged else None,
        "detail_gain": None if plan.gain is None else plan.gain + (choices.detail_gain or 0),
        "relative_time": (backbone.shape[0] / usual.shape[0]) ** 2 * (1 + (choices.closer_share or 0)),
    }
    return backbone, replace(learned, choices=choices.model_copy(update=record)), engine.precision
