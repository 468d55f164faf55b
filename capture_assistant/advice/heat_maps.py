"""Shows where in a capture the evidence for each label lies, from the computation that classified it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from capture_assistant.advice.arrays import Linear
from capture_assistant.media.regions import WHOLE, Box
from capture_assistant.model.backbone import BackboneSpec, Floats, PairSpec, ResNetSpec, TextureSpec, VitSpec

_SIDE = 128  # cells, of a map that lies over a whole capture


@dataclass(frozen=True, eq=False)
class HeatMaps:
    """Each patch's evidence for each label, in logits. Above 0, a patch speaks for the label."""

    evidence: Floats  # (labels, rows, columns), with the rows in the order in which they are displayed
    covers: Box = WHOLE  # the part of the capture that the network saw
    reference: int | None = None  # the label, such as "good", that a patch head gives when it finds nothing
    centre: float = 0.5  # where in its cell of the grid a patch is centred

    def of_label(self, label: int) -> Floats:
        """Return one label's map, interpolated over the whole capture. What the network did not see is 0."""
        return self._interpolate(self.evidence[label], unseen=0.0)

    def of_rivals(self, scores: Floats) -> Floats:
        """Return the grid of the stronger evidence for either of the two labels with the highest ``scores``.

        The reference label is left out, since it is decided by what the other label's patches show.
        """
        labels = [label for label in np.argsort(scores)[-2:].tolist() if label != self.reference]
        return np.asarray(self.evidence[labels].max(axis=0))

    def most_telling_point(self, scores: Floats) -> tuple[float, float]:
        """Return (x, y) of the peak of ``of_rivals``, in shares of the capture's size from its top left corner."""
        row, column = divmod(int(self._interpolate(self.of_rivals(scores), unseen=-np.inf).argmax()), _SIDE)
        return (column + 0.5) / _SIDE, (row + 0.5) / _SIDE

    def merged_with(self, part: HeatMaps) -> HeatMaps:
        """Return maps over the whole capture that hold the stronger of these and of the maps of one part of it."""
        pairs = enumerate(part.evidence)
        merged = [np.maximum(self.of_label(label), part._interpolate(grid, unseen=-np.inf)) for label, grid in pairs]
        return HeatMaps(np.stack(merged), reference=self.reference)

    def _interpolate(self, grid: Floats, unseen: float) -> Floats:
        rows, columns = grid.shape
        box = self.covers
        centres = (np.arange(_SIDE, dtype=np.float32) + 0.5) / _SIDE
        x, y = np.meshgrid((centres - box.left) / (box.right - box.left), (centres - box.top) / (box.bottom - box.top))
        places = x * columns - self.centre, y * rows - self.centre
        values = cv2.remap(np.ascontiguousarray(grid, np.float32), *places, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
        return np.where((x >= 0) & (x <= 1) & (y >= 0) & (y <= 1), values, np.float32(unseen))


def heat_maps_of(backbone: BackboneSpec, evidence: Floats, covers: Box, reference: int | None = None) -> HeatMaps:
    """Place evidence of shape (labels, rows, columns), as a backbone's patches are laid out, over its capture.

    ``reference`` is the patch head's reference label. Without one, the evidence is a class activation map.
    """
    if backbone.preprocessing.media == "sound":
        return HeatMaps(evidence[:, ::-1], covers, reference)  # low frequencies are displayed at the bottom
    if isinstance(backbone.network, VitSpec):
        return HeatMaps(evidence, covers, reference)
    # A ResNet's padded convolutions centre each cell on its top left corner. A class activation map comes from the
    # last stage, whose cells span two patches each way.
    return HeatMaps(evidence, covers, reference, centre=-0.5 if reference is None else 0.0)


def class_activation_maps(backbone: BackboneSpec, classifier: Linear, mean: Floats, patches: Floats) -> Floats:
    """Split a linear classifier's logits among the patches that its features were pooled from (Zhou et al., 2016).

    ``patches`` has shape (rows, columns, channels), and the result (labels, rows, columns). A map's average is what
    its patches add to the logit, relative to the other labels and to ``mean``, the features of the average capture. A
    transformer's class token and Whisper's trend over time lie nowhere in particular, so they are left out.
    """
    network = backbone.network
    weight = classifier.weight - classifier.weight.mean(axis=0)
    if isinstance(network, ResNetSpec | PairSpec):
        maps = _resnet_maps(network.classifier if isinstance(network, PairSpec) else network, weight, mean, patches)
    else:
        pooled = np.arange(len(mean))  # the features that are averages over the patches
        if not isinstance(network, TextureSpec):
            # Each tap has two blocks of features. The mean patch is a ViT's second, and Whisper's first.
            pooled = pooled.reshape(len(network.taps), 2, -1)[:, int(isinstance(network, VitSpec))].ravel()
        maps = patches[..., -len(pooled) :] @ weight[:, pooled].T - weight[:, pooled] @ mean[pooled]
        if not isinstance(network, VitSpec):
            maps *= patches[..., :1] * patches.shape[1]  # each patch's weight in the average
    return np.asarray(np.moveaxis(maps, -1, 0))


def _resnet_maps(network: ResNetSpec, weight: Floats, mean: Floats, patches: Floats) -> Floats:
    """Return maps of shape (rows, columns, labels). A channel's maximum is credited to the patch that has it."""
    width = network.widths[-1]
    cells = patches[..., -width:].reshape(-1, width)
    maps = (cells - mean[:width]) @ weight[:, :width].T
    if network.peaks:
        peaks = slice(width, 2 * width)
        has_peak = cells == cells.max(axis=0)
        maps += (len(cells) * has_peak / has_peak.sum(axis=0) * (cells - mean[peaks])) @ weight[:, peaks].T
    return np.asarray(maps.reshape(*patches.shape[:2], -1))
