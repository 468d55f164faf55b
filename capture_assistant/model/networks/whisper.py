"""Implements Whisper's audio encoder for clips of any length up to 30 s."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from capture_assistant.model.backbone import MIN_EXCESS_POWER, TO_LOG_POWER, WhisperSpec
from capture_assistant.model.networks.transformer import Transformer
from capture_assistant.model.preprocessing import MAX_FRAMES


class Whisper(Transformer):
    """Whisper's encoder, with its position embeddings cut to the clip's length in place of padding to 30 s."""

    def __init__(self, spec: WhisperSpec, bands: int) -> None:
        super().__init__(spec)
        self.silence = spec.silence
        self.conv1 = nn.Conv1d(bands, spec.width, 3, padding=1)
        self.conv2 = nn.Conv1d(spec.width, spec.width, 3, stride=2, padding=1)
        self.positions = nn.Parameter(torch.zeros(1, MAX_FRAMES // 2, spec.width))

    def forward(self, spectrograms: Tensor) -> tuple[Tensor, Tensor]:
        """Map spectrograms, (n, 1, bands, frames), to the tokens' mean and trend at each tap, and to the patches."""
        weights = pooling_weights(spectrograms[:, 0])
        x = functional.pad(spectrograms[:, 0], (0, self.silence), value=-1)
        x = functional.gelu(self.conv2(functional.gelu(self.conv1(x)))).transpose(1, 2)
        x = x + self.positions[:, : x.shape[1]]
        tapped = [tokens[:, : weights.shape[2]].float() for tokens in self.tapped_tokens(x)]
        features = torch.cat([(weights @ tokens).flatten(1) for tokens in tapped], 1)
        return features, torch.cat([weights[:, 0, :, None], *tapped], 2)[:, None]


def pooling_weights(spectrograms: Tensor) -> Tensor:
    """Return the weights, (n, 2, tokens), that pool the tokens into their mean and their trend over time.

    ``spectrograms`` has the shape (n, bands, frames), with two frames to a token. A token's weight in the mean grows
    with its power above each band's average. The trend multiplies that by half a cosine, which runs from 1 at the start
    of the sound to −1 at its end.
    """
    power = (spectrograms.float() * TO_LOG_POWER).exp()  # powers span more than half precision can
    excess = (power - power.mean(2, keepdim=True)).relu().unflatten(2, (-1, 2)).mean((1, 3))
    weights = functional.normalize((excess + MIN_EXCESS_POWER).sqrt(), p=1)
    return torch.stack([weights, weights * (torch.pi * (weights.cumsum(1) - weights / 2)).cos()], 1)
