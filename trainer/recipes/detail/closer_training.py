"""Trains the classifier of the closer look, and keeps it only where validation shows that it helps."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from capture_assistant.advice.closer_look import CloserLook, is_in_doubt, most_telling_crop
from capture_assistant.model.backbone import Floats
from trainer.calibration.fusion import compare_logits
from trainer.data.dataset import Example
from trainer.data.patches import PatchReader
from trainer.data.picture_sizes import typical_side
from trainer.evaluation.model_selection import best_beyond_noise, can_choose
from trainer.recipes.classifier_search import ClassifierSearch
from trainer.recipes.detail.stacking import PatchCrossFit, stack
from trainer.recipes.detail.whitening import WhitenedPatches

_MIN_SPARE_PIXELS = 1.5  # a picture's side over the input's; with less, a crop shows the network nothing new
_STANDARD_ERRORS = 2


@dataclass(frozen=True, eq=False)
class FittedCloserLook:
    """A closer look that validation has agreed to."""

    closer_look: CloserLook
    logits: Floats  # (captures, labels): out of fold, and revised where the first look left doubt
    share: float  # of the captures, those that were in doubt


def try_closer_look(
    search: ClassifierSearch, first: PatchCrossFit, logits: Floats, reader: PatchReader
) -> FittedCloserLook | None:
    """Return a closer look if it clearly improves on the out-of-fold ``logits`` of the whole pictures.

    Each capture is cropped where the heads that did not train on it point, as a new one would be at the station.
    """
    dataset = search.dataset
    size = reader.backbone.spec.preprocessing.size
    in_doubt = is_in_doubt(logits)
    if not (size and reader.cache and can_choose(dataset.groups[in_doubt])):
        return None
    if typical_side(dataset.examples, reader.cache.project_folder) < _MIN_SPARE_PIXELS * size:
        return None
    patches = WhitenedPatches.read(reader, _cropped(search, first, logits, reader), "Looking closer")
    on_crops = ClassifierSearch(dataset, patches.features, search.folds, search.multi_shot_cases, search.options)
    second = PatchCrossFit.of(on_crops, patches)
    parts = [logits, on_crops.cross_fit(on_crops.untuned).logits, second.logits]
    (first_weight, *weights), stacked = stack(dataset, parts, in_doubt.astype(float))
    revised = np.where(in_doubt[:, None], stacked, logits)
    if not best_beyond_noise(*compare_logits([logits, revised], dataset, search.multi_shot_cases), _STANDARD_ERRORS):
        return None
    pooled = on_crops.fit(on_crops.untuned, np.arange(len(dataset)))
    classifier, patch_head = second.export(pooled, second.fit_to_all(), weights, rest=first_weight)
    return FittedCloserLook(CloserLook(classifier, patch_head, first_weight), revised, float(in_doubt.mean()))


def _cropped(search: ClassifierSearch, first: PatchCrossFit, logits: Floats, reader: PatchReader) -> list[Example]:
    examples = list(search.dataset.examples)
    for fold, head in zip(search.folds, first.heads, strict=True):
        for row in fold.held_out.tolist():
            crop = most_telling_crop(head, first.problem.patches.of(row), logits[row], reader.backbone.spec)
            examples[row] = replace(examples[row], crop=crop)
    return examples
