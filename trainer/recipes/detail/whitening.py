"""Holds every capture's patches in memory, reduced by PCA whitening to a fraction of their size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from capture_assistant.advice.arrays import Linear
from capture_assistant.model.backbone import Floats
from capture_assistant.model.engine_protocol import EngineOutput
from trainer.data.dataset import Example
from trainer.data.patches import PatchReader
from trainer.parallel import in_parallel

STEP = 1 / 8  # standard deviations to one level of int8

_COMPONENTS = 192
_BATCH_SIZE = 32
_SAMPLED_CAPTURES, _SAMPLED_PATCHES = 200, 64  # from which the PCA is computed; the patches are of each capture
_VARIANCE_FLOOR = 1e-3  # of a standardised channel's, so that rounding noise is never amplified


@dataclass(frozen=True, eq=False)
class WhitenedPatches:
    """The patches of a list of examples, with their pooled features.

    A defect is rare, so it lies along directions in which patches vary little. Whitening brings those out, and makes a
    patch's length a measure of how unusual it is (its Mahalanobis distance). It uses no labels.
    """

    levels: NDArray[np.int8]  # (captures, rows, columns, components), in units of STEP
    layer: Linear  # from a patch's channels to its components
    features: Floats  # (captures, features)

    @classmethod
    def read(
        cls, reader: PatchReader, examples: Sequence[Example], stage: str, whitening: Linear | None = None
    ) -> WhitenedPatches:
        """Run the reader's backbone on the examples, and whiten their patches by a given or a newly fitted layer."""
        layer = whitening or _fit_whitening(reader, examples, stage)

        def whiten(output: EngineOutput) -> NDArray[np.int8]:
            assert output.patches is not None
            components = layer(output.patches.reshape(-1, output.patches.shape[2]))
            rounded = np.rint(components / STEP).clip(-127, 127)
            return np.asarray(rounded.reshape(*output.patches.shape[:2], -1), np.int8)

        levels = features = None
        outputs = reader.outputs(examples, stage)
        while batch := dict(islice(outputs, _BATCH_SIZE)):
            whitened = np.stack(in_parallel(whiten, batch.values()))
            pooled = np.stack([output.features for output in batch.values()])
            if levels is None or features is None:
                levels = np.empty((len(examples), *whitened.shape[1:]), np.int8)
                features = np.empty((len(examples), pooled.shape[1]), np.float32)
            levels[list(batch)], features[list(batch)] = whitened, pooled
        assert levels is not None
        assert features is not None
        return cls(levels, layer, features)

    def of(self, row: int) -> Floats:
        """Return one capture's whitened patches, (rows, columns, components)."""
        return np.asarray(self.levels[row] * np.float32(STEP))

    def fold_into(self, layer: Linear) -> Linear:
        """Return the layer that gives, from a backbone's own patches, what this one gives from whitened ones."""
        return Linear(layer.weight @ self.layer.weight, layer(self.layer.bias))


def _fit_whitening(reader: PatchReader, examples: Sequence[Example], stage: str) -> Linear:
    sampled = examples[:: max(1, len(examples) // _SAMPLED_CAPTURES)]
    drawn = {}
    for index, output in reader.outputs(sampled, f"{stage} (a sample)"):
        assert output.patches is not None
        patches = output.patches.reshape(-1, output.patches.shape[2])
        drawn[index] = np.random.default_rng(index).permutation(patches)[:_SAMPLED_PATCHES].copy()
    patches = np.concatenate([drawn[index] for index in range(len(sampled))])
    mean, deviation = patches.mean(axis=0), patches.std(axis=0)
    deviation = np.maximum(deviation, 0.01 * deviation.mean() + 1e-6)
    scores = (patches - mean) / deviation
    variances, directions = np.linalg.eigh(scores.T @ scores / len(scores))
    weight = (directions / np.sqrt(np.maximum(variances, _VARIANCE_FLOOR))).T[-_COMPONENTS:] / deviation
    return Linear(weight, -weight @ mean)
