"""Classifies a capture by its few strongest patches, so that a small detail is not averaged away."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from capture_assistant.advice.arrays import Linear
from capture_assistant.model.backbone import Floats, Tensors

TOP_PATCHES = 2  # whose evidence is averaged into a label's logit


@dataclass(frozen=True, eq=False)
class PatchHead:
    """An MLP that scores each patch for each label, with top-k pooling, as in multiple-instance learning.

    One label, the reference, always scores 0. It wins where no patch speaks for another, as "good" does on a part
    without defects.
    """

    hidden: Linear  # from the last of a patch's channels; a ReLU follows
    output: Linear

    @property
    def reference(self) -> int:
        """The index of the reference label, whose weights are all 0."""
        return int(np.abs(self.output.weight).sum(axis=1).argmin())

    def evidence(self, patches: Floats) -> Floats:
        """Return each patch's score for each label, (labels, rows, columns), from (rows, columns, channels)."""
        inputs = patches.reshape(-1, patches.shape[2])[:, -self.hidden.weight.shape[1] :]
        return self.output(np.maximum(self.hidden(inputs), 0)).T.reshape(-1, *patches.shape[:2])

    def logits(self, patches: Floats) -> Floats:
        """Return what the patches, (rows, columns, channels), add to the logit of each label."""
        scores = self.evidence(patches).reshape(len(self.output.bias), -1)
        return np.asarray(np.sort(scores)[:, -TOP_PATCHES:].mean(axis=1))

    def to_tensors(self, name: str) -> Tensors:
        """Return the weights, keyed as a model file stores a patch head of that name."""
        return self.hidden.to_tensors(f"{name}.hidden") | self.output.to_tensors(f"{name}.output")

    @classmethod
    def optional(cls, tensors: Tensors, name: str) -> PatchHead | None:
        """Return the patch head of that name, if the model has one."""
        hidden = Linear.optional(tensors, f"{name}.hidden")
        return cls(hidden, Linear.from_tensors(tensors, f"{name}.output")) if hidden else None
