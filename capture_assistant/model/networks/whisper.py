"""Whisper's encoder, on just the clip: its table of positions is cut to length."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from capture_assistant.model.backbone import LEAST_EXCESS, TO_LOG_POWER, WhisperSpec
from capture_assistant.model.networks.transformer import Transformer
from capture_assistant.model.preprocessing import MOST_FRAMES


class Whisper(Transformer):
    def __init__(self, spec: WhisperSpec, bands: int) -> None:
        super().__init__(spec)
        self.silence = spec.silence
        self.conv1 = nn.Conv1d(bands, spec.width, 3, padding=1)
        self.conv2 = nn.Conv1d(spec.width, spec.width, 3, stride=2, padding=1)
        self.positions = nn.Parameter(torch.zeros(1, MOST_FRAMES // 2, spec.width))

    def forward(self, spectrograms: Tensor) -> Tensor:
        x, weights = functional.pad(spectrograms[:, 0], (0, self.silence), value=-1), pooling(spectrograms[:, 0])
        x = functional.gelu(self.conv2(functional.gelu(self.conv1(x)))).transpose(1, 2)
        tapped = self.tapped(x + self.positions[:, : x.shape[1]])
        return torch.cat([(weights @ tokens[:, : weights.shape[2]].float()).flatten(1) for tokens in tapped], 1)


def pooling(spectrograms: Tensor) -> Tensor:
    """Two rows of weights over the tokens: for their mean, and for their trend."""
    power = (spectrograms.float() * TO_LOG_POWER).exp()  # powers span more than half precision can
    excess = (power - power.mean(2, keepdim=True)).relu().unflatten(2, (-1, 2)).mean((1, 3))
    weights = functional.normalize((excess + LEAST_EXCESS).sqrt(), p=1)
    return torch.stack([weights, weights * (torch.pi * (weights.cumsum(1) - weights / 2)).cos()], 1)
