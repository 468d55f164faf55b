"""Judges the most telling part of a doubtful picture a second time, at a higher magnification."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from capture_assistant.advice.arrays import Flags, Linear, softmax
from capture_assistant.advice.heat_maps import heat_maps_of
from capture_assistant.advice.patch_head import PatchHead
from capture_assistant.advice.shot import Shot
from capture_assistant.media.regions import WHOLE, Box
from capture_assistant.model.backbone import BackboneSpec, Floats, Tensors
from capture_assistant.model.engine_protocol import EngineOutput

CROP_SIDE = 0.4  # as a share of the picture's width and of its height
_STEP = 0.1  # between the possible crops; with few of them, training finds most in its cache
_SURE_FROM = 0.95  # the probability of the best label from which a shot gets no closer look


def is_in_doubt(logits: Floats) -> Flags:
    """Return whether shots with these logits, (..., labels), are worth a closer look."""
    return np.asarray(softmax(logits).max(axis=-1) < _SURE_FROM)


def most_telling_crop(head: PatchHead, patches: Floats, logits: Floats, backbone: BackboneSpec) -> Box:
    """Return the crop around the patch head's strongest evidence for the two likeliest labels, within the picture."""
    point = heat_maps_of(backbone, head.evidence(patches), WHOLE, head.reference).most_telling_point(logits)
    left, top = (round(min(max(share - CROP_SIDE / 2, 0), 1 - CROP_SIDE) / _STEP) * _STEP for share in point)
    return Box(*(round(edge, 6) for edge in (left, top, left + CROP_SIDE, top + CROP_SIDE)))


@dataclass(frozen=True, eq=False)
class CloserLook:
    """A second classifier, which was trained on crops. Its logits are added to those of the whole picture."""

    classifier: Linear
    patch_head: PatchHead
    first_weight: float  # by which the logits of the whole picture are multiplied before that

    def logits(self, first: Floats, output: EngineOutput) -> Floats:
        """Return the logits of both looks, from those of the first and from the engine's output for the crop."""
        assert output.patches is not None
        return self.first_weight * first + self.classifier(output.features) + self.patch_head.logits(output.patches)

    def revise(self, shot: Shot, crop: Box, output: EngineOutput, backbone: BackboneSpec) -> Shot:
        """Return the shot with its crop's evidence added to its logits and its heat maps."""
        assert output.patches is not None
        assert shot.heat_maps is not None
        of_crop = heat_maps_of(backbone, self.patch_head.evidence(output.patches), crop, self.patch_head.reference)
        return replace(shot, logits=self.logits(shot.logits, output), heat_maps=shot.heat_maps.merged_with(of_crop))

    def to_tensors(self) -> Tensors:
        """Return the weights under the names that a model file uses."""
        layers = self.classifier.to_tensors("closer.classifier") | self.patch_head.to_tensors("closer.patches")
        return layers | {"closer.first_weight": np.array([self.first_weight])}

    @classmethod
    def optional(cls, tensors: Tensors) -> CloserLook | None:
        """Return the closer look that a model file holds, if it has one."""
        patch_head = PatchHead.optional(tensors, "closer.patches")
        if patch_head is None:
            return None
        classifier = Linear.from_tensors(tensors, "closer.classifier")
        return cls(classifier, patch_head, float(tensors["closer.first_weight"][0]))
