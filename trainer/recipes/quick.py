"""Runs the quick recipe: chooses what a frozen backbone is shown, and trains heads on its outputs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from capture_assistant.model.backbone import Backbone, TransformerSpec
from capture_assistant.model.engine_protocol import Engine, Precision
from capture_assistant.runs.options import TrainingOptions
from trainer.data.background_noise import background_features
from trainer.data.dataset import Dataset
from trainer.data.features import engine_for, features_of
from trainer.data.network_inputs import READING_STAGE
from trainer.data.patches import PatchCache, PatchReader
from trainer.evaluation.model_selection import can_choose
from trainer.evaluation.monitor import TrainingMonitor
from trainer.recipes.detail.heads import with_detail
from trainer.recipes.detail.resolution import DetailPlan, plan_detail
from trainer.recipes.detail.whitening import WhitenedPatches
from trainer.recipes.linear_probe import learn_heads
from trainer.recipes.policy_fitting import TrainedHeads
from trainer.recipes.pruning import pruned
from trainer.recipes.retraining import EarlierModel


@dataclass(frozen=True)
class Freedom:
    """What validation may change about the backbone."""

    at_size: Callable[[int], Backbone] | None  # loads it for another size of input; without it, the size stays
    may_truncate: bool


def quick(
    dataset: Dataset,
    usual: Backbone,
    freedom: Freedom,
    cache: PatchCache,
    options: TrainingOptions,
    monitor: TrainingMonitor,
) -> tuple[Backbone, TrainedHeads, Precision]:
    """Run stages 1 and 2, and return the backbone at its chosen size and depth, the heads, and their precision."""
    plan = plan_detail(usual, freedom.at_size, dataset, cache, options, monitor)
    if freedom.may_truncate and not plan.has_patch_head:  # a task that needs one is too hard to pass the trial
        at_size = freedom.at_size if plan.backbone.shape == usual.shape else None
        plan = replace(plan, backbone=pruned(plan.backbone, at_size, dataset, cache.project_folder, options, monitor))
    backbone = plan.backbone
    engine = engine_for(backbone, options.device, int8=options.int8)
    learned = _learn(dataset, plan, engine, cache, options, monitor)

    choices = learned.choices
    side_ratio = backbone.shape[0] / usual.shape[0]
    record = {
        "resolution": None if side_ratio == 1 else backbone.shape[0],
        "depth": None if _depth(backbone) == _depth(usual) else _depth(backbone),
        "detail_gain": None if plan.gain is None else plan.gain + (choices.detail_gain or 0),
        "relative_time": side_ratio**2 * _depth(backbone) / _depth(usual) * (1 + (choices.closer_share or 0)),
        # With too few specimens nothing was searched, so the next run has no choices to keep.
        "searched_captures": len(dataset.without_simulated_copies()) if can_choose(dataset.groups) else None,
    }
    return backbone, replace(learned, choices=choices.model_copy(update=record)), engine.precision


def quick_again(
    dataset: Dataset, earlier: EarlierModel, cache: PatchCache, options: TrainingOptions, monitor: TrainingMonitor
) -> TrainedHeads:
    """Run stages 1 and 2 with the backbone, the precision and the choices of an earlier model."""
    kept = earlier.choices
    plan = DetailPlan(earlier.model.backbone, has_patch_head=kept.head != "pooled", patch_folds=earlier.patch_folds)
    engine = engine_for(plan.backbone, options.device, int8=earlier.model.manifest.int8 is not None)
    learned = _learn(dataset, plan, engine, cache, options, monitor, earlier)
    record = kept.model_dump(include={"resolution", "depth", "detail_gain", "searched_captures"}) | {
        "relative_time": kept.relative_time
        / (1 + (kept.closer_share or 0))
        * (1 + (learned.choices.closer_share or 0)),
        "kept": True,
    }
    return replace(learned, choices=learned.choices.model_copy(update=record))


def _learn(
    dataset: Dataset,
    plan: DetailPlan,
    engine: Engine,
    cache: PatchCache,
    options: TrainingOptions,
    monitor: TrainingMonitor,
    earlier: EarlierModel | None = None,
) -> TrainedHeads:
    backbone = plan.backbone
    folds = plan.patch_folds.folds_for(dataset, options.seed) if plan.patch_folds else None
    add_detail = None
    if plan.has_patch_head:  # first, since this caches the features too
        known = plan.patch_folds if folds else None
        reader = PatchReader(backbone, engine, cache, monitor.report)
        patches = WhitenedPatches.read(reader, dataset.examples, READING_STAGE, known.whitening if known else None)
        may_look_closer = earlier is None or earlier.choices.closer_share is not None
        add_detail = partial(
            with_detail, patches=patches, reader=reader, monitor=monitor, known=known, may_look_closer=may_look_closer
        )
    features = features_of(dataset.examples, backbone, engine, cache.project_folder, monitor.report)
    backgrounds = background_features(backbone, engine, monitor.report)
    return learn_heads(dataset, features, backbone.spec, options, monitor, backgrounds, add_detail, earlier, folds)


def _depth(backbone: Backbone) -> int:
    return backbone.spec.network.depth if isinstance(backbone.spec.network, TransformerSpec) else 1
