"""Shows where in a capture the evidence for each label lies, from the computation that classified it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from capture_assistant.advice.arrays import Linear
from capture_assistant.media.regions import WHOLE, Box
from capture_assistant.model.backbone import BackboneSpec, Floats, PairSpec, ResNetSpec, VitSpec, WhisperSpec

_SIDE = 128  # cells, of a map that lies over a whole capture


@dataclass(frozen=True, eq=False)
class HeatMaps:
    """Each patch's evidence for each label, in logits. Above 0, a patch speaks for the label."""

    evidence: Floats  # (labels, rows, columns), with the rows in the order in which they are displayed
    covers: Box = WHOLE  # the part of the capture that the network saw

    def of_label(self, label: int) -> Floats:
        """Return one label's map, interpolated over the whole capture. What the network did not see is 0."""
        grid = np.ascontiguousarray(self.evidence[label], np.float32)
        rows, columns = grid.shape
        box = self.covers
        centres = (np.arange(_SIDE, dtype=np.float32) + 0.5) / _SIDE
        x, y = np.meshgrid((centres - box.left) / (box.right - box.left), (centres - box.top) / (box.bottom - box.top))
        values = cv2.remap(grid, x * columns - 0.5, y * rows - 0.5, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return np.where((x >= 0) & (x <= 1) & (y >= 0) & (y <= 1), values, np.float32(0))

    def most_telling_point(self, scores: Floats) -> tuple[float, float]:
        """Return (x, y) of the strongest evidence for either of the two labels with the highest ``scores``.

        The coordinates are shares of the capture's width and height, from its top left corner.
        """
        rivals = np.max([self.of_label(label) for label in np.argsort(scores)[-2:].tolist()], axis=0)
        row, column = divmod(int(rivals.argmax()), _SIDE)
        return (column + 0.5) / _SIDE, (row + 0.5) / _SIDE


def class_activation_maps(backbone: BackboneSpec, classifier: Linear, mean: Floats, patches: Floats) -> Floats:
    """Split a linear classifier's logits among the patches that its features were pooled from (Zhou et al., 2016).

    ``patches`` has shape (rows, columns, channels), and the result (labels, rows, columns). A map's average is what
    its patches add to the logit, relative to the other labels and to ``mean``, the features of the average capture. A
    transformer's class token and Whisper's trend over time lie nowhere in particular, so they are left out.
    """
    network = backbone.network
    weight = classifier.weight - classifier.weight.mean(axis=0)
    if isinstance(network, VitSpec | WhisperSpec):
        # Each tap has two blocks of features. The mean patch is a ViT's second, and Whisper's first.
        blocks = np.arange(len(mean)).reshape(len(network.taps), 2, network.width)
        pooled = blocks[:, int(isinstance(network, VitSpec))].ravel()
        maps = patches[..., -len(pooled) :] @ weight[:, pooled].T - weight[:, pooled] @ mean[pooled]
        if isinstance(network, WhisperSpec):
            maps *= patches[..., :1] * patches.shape[1]
    else:
        maps = _resnet_maps(network.classifier if isinstance(network, PairSpec) else network, weight, mean, patches)
    return np.asarray(np.moveaxis(maps, -1, 0))


def _resnet_maps(network: ResNetSpec, weight: Floats, mean: Floats, patches: Floats) -> Floats:
    """Return maps of shape (rows, columns, labels). A channel's maximum is credited to the patch that has it."""
    rows, columns, width = patches.shape
    cells = patches.reshape(-1, width)
    maps = (cells - mean[:width]) @ weight[:, :width].T
    if network.peaks:
        peaks = slice(width, 2 * width)
        has_peak = cells == cells.max(axis=0)
        maps += (len(cells) * has_peak / has_peak.sum(axis=0) * (cells - mean[peaks])) @ weight[:, peaks].T
    return np.asarray(maps.reshape(rows, columns, -1))
