"""Cross-validates the linear head and a patch head on a sample, so that backbones and inputs can be compared."""

from __future__ import annotations

from dataclasses import dataclass

from capture_assistant.model.backbone import Backbone
from capture_assistant.runs.options import TrainingOptions
from trainer.data.dataset import Dataset
from trainer.data.features import engine_for
from trainer.data.network_inputs import READING_STAGE
from trainer.data.patches import PatchCache, PatchReader
from trainer.evaluation.model_selection import accuracy
from trainer.evaluation.monitor import TrainingMonitor
from trainer.recipes.classifier_search import ClassifierSearch
from trainer.recipes.detail.patch_folds import PatchFolds
from trainer.recipes.detail.stacking import PatchCrossFit, Stack, best_stack, stacks_of
from trainer.recipes.detail.whitening import WhitenedPatches

TRIAL_CAPTURES = 1000
_NEGLIGIBLE_ERROR = 0.02  # with fewer mistakes than this on one shot, detail is not tried


@dataclass(frozen=True, eq=False)
class Trial:
    """The cross-validated heads on one backbone."""

    backbone: Backbone
    search: ClassifierSearch
    stacks: list[Stack]  # the linear head alone comes first
    best: Stack
    patch_folds: PatchFolds | None = None


def run_trial(
    backbone: Backbone,
    sample: Dataset,
    cache: PatchCache,
    options: TrainingOptions,
    monitor: TrainingMonitor,
    *,
    is_first: bool,
) -> Trial:
    """Cross-validate the heads. The first trial of a run ends early if the linear head makes hardly any mistakes."""
    engine = engine_for(backbone, options.device, int8=options.int8)
    stage = READING_STAGE if is_first else f"{READING_STAGE} at {backbone.spec.preprocessing.size} pixels"
    patches = WhitenedPatches.read(PatchReader(backbone, engine, cache, monitor.report), sample.examples, stage)
    search = ClassifierSearch.of(sample, patches.features, options)
    pooled = search.cross_fit(search.untuned).logits
    if is_first and options.detail == "auto" and accuracy(sample, pooled) > 1 - _NEGLIGIBLE_ERROR:
        alone = Stack("pooled", (1.0, 0.0), pooled)
        return Trial(backbone, search, [alone], alone)
    cross_fit = PatchCrossFit.of(search, patches)
    stacks = stacks_of(sample, pooled, cross_fit.logits)
    return Trial(backbone, search, stacks, best_stack(search, stacks), cross_fit.patch_folds)
