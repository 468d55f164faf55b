"""Adds a patch head, and perhaps a closer look, to the linear heads of a run."""

from __future__ import annotations

from dataclasses import dataclass

from capture_assistant.advice.arrays import Linear
from capture_assistant.advice.closer_look import CloserLook
from capture_assistant.advice.patch_head import PatchHead
from capture_assistant.model.backbone import Floats
from capture_assistant.model.manifest import HeadKind
from capture_assistant.tasks.events import Progress
from trainer.data.patches import PatchReader
from trainer.evaluation.model_selection import accuracy
from trainer.evaluation.monitor import TrainingMonitor
from trainer.recipes.augmentation import ChosenClassifier
from trainer.recipes.classifier_search import ClassifierSearch
from trainer.recipes.detail.closer_training import try_closer_look
from trainer.recipes.detail.patch_folds import PatchFolds
from trainer.recipes.detail.stacking import PatchCrossFit, best_stack, stacks_of
from trainer.recipes.detail.whitening import WhitenedPatches

_STAGE = "Stage 1: patch head"


@dataclass(frozen=True, eq=False)
class Classifiers:
    """Everything of a run that turns a capture into logits."""

    kind: HeadKind
    heads: list[tuple[Linear, PatchHead | None]]  # for each fold, and then for all captures
    logits: Floats  # (captures, labels): out of fold, after any closer look
    patch_folds: PatchFolds | None = None
    closer_look: CloserLook | None = None
    closer_share: float | None = None  # of the captures, those that get one
    closer_gain: float = 0.0  # in accuracy on one shot

    @classmethod
    def linear(cls, chosen: ChosenClassifier) -> Classifiers:
        """Return the linear heads alone."""
        return cls(
            "pooled", [(head, None) for head in (*chosen.cross_fit.heads, chosen.final)], chosen.cross_fit.logits
        )


def with_detail(
    search: ClassifierSearch,
    chosen: ChosenClassifier,
    patches: WhitenedPatches,
    reader: PatchReader,
    monitor: TrainingMonitor,
    known: PatchFolds | None,
    may_look_closer: bool,
) -> Classifiers:
    """Return the linear heads with a patch head, unless validation finds that once tuned they need none.

    ``known`` has the patch heads of the search's folds, if they need not be fitted again.
    """
    dataset = search.dataset
    monitor.report(Progress(_STAGE, 0, 1, can_keep=True))
    cross_fit = PatchCrossFit.of(search, patches, known)
    best = best_stack(search, stacks_of(dataset, chosen.cross_fit.logits, cross_fit.logits))
    monitor.report(Progress(_STAGE, 1, 1, can_keep=True))
    if best.kind == "pooled":
        return Classifiers.linear(chosen)
    pairs = zip((*chosen.cross_fit.heads, chosen.final), (*cross_fit.heads, cross_fit.fit_to_all()), strict=True)
    heads: list[tuple[Linear, PatchHead | None]] = [cross_fit.export(*pair, best.weights) for pair in pairs]
    closer = None if monitor.stopped or not may_look_closer else try_closer_look(search, cross_fit, best.logits, reader)
    if closer is None:
        return Classifiers(best.kind, heads, best.logits, cross_fit.patch_folds)
    gain = accuracy(dataset, closer.logits) - accuracy(dataset, best.logits)
    return Classifiers(best.kind, heads, closer.logits, cross_fit.patch_folds, closer.closer_look, closer.share, gain)
