"""Training the tiny backbone from scratch, on the virtual bench."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from capture_assistant.devices import tablets
from capture_assistant.devices.bench import BACKBONE_SERIES
from capture_assistant.jobs.events import Progress, Report
from capture_assistant.media.pictures import prepare
from capture_assistant.model.backbone import Backbone
from capture_assistant.model.networks import Network
from trainer.backbones import TINY

_RENDERED_SIZE = 192  # pixels
_BATCH = 64


def train_tiny(report: Report, count: int = 24_000, epochs: int = 6) -> Backbone:
    torch.manual_seed(0)
    pixels, labels = _render(count, report)
    network = Network(TINY)
    classifier = nn.Sequential(network, nn.LazyLinear(len(tablets.LABELS)))
    classifier(pixels[:2])
    batches = [batch for _ in range(epochs) for batch in torch.randperm(count).split(_BATCH)]
    optimiser = torch.optim.AdamW(classifier.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, max_lr=4e-3, total_steps=len(batches))
    for done, batch in enumerate(batches, 1):
        loss = nn.functional.cross_entropy(classifier(_shifted(pixels[batch])), labels[batch], label_smoothing=0.02)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        report(Progress("Training the tiny backbone", done, len(batches)))
    return network.to_backbone()


def _render(count: int, report: Report) -> tuple[Tensor, Tensor]:
    rng = np.random.default_rng(0)
    pixels, labels = [], []
    for number in range(count):
        tablet = tablets.Tablet.numbered(number, BACKBONE_SERIES)
        setting = tablets.RIG.settings[rng.integers(len(tablets.RIG.settings))]
        picture = tablets.expose(tablets.render(tablet, setting, _RENDERED_SIZE), setting, rng)
        pixels.append(prepare(picture, TINY.preprocessing.size))
        labels.append(tablets.LABELS.index(tablet.label))
        report(Progress("Rendering tablets", number + 1, count))
    return torch.from_numpy(np.stack(pixels)), torch.tensor(labels)


def _shifted(pixels: Tensor) -> Tensor:
    """A few pixels' shift stops the network from learning each picture's noise by heart."""
    return pixels.roll(torch.randint(-4, 5, (2,)).tolist(), dims=(1, 2))
