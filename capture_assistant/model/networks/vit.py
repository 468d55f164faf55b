"""Implements DINOv2's vision transformer, at one fixed input size."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from capture_assistant.model.backbone import VitSpec
from capture_assistant.model.networks.transformer import Transformer


class Vit(Transformer):
    """A vision transformer for square pictures of ``size`` pixels."""

    def __init__(self, spec: VitSpec, size: int) -> None:
        super().__init__(spec)
        self.patches = nn.Conv2d(3, spec.width, spec.patch, stride=spec.patch)
        # The first position embedding includes the class token, so the input needs only a token of zeros there.
        self.positions = nn.Parameter(torch.zeros(1, 1 + (size // spec.patch) ** 2, spec.width))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Map pictures, (n, 3, size, size), to the class token and mean patch token at each tap, and to the patches."""
        grid = self.patches(pictures)
        x = functional.pad(grid.flatten(2).transpose(1, 2), (0, 0, 1, 0)) + self.positions
        tapped = list(self.tapped_tokens(x))
        features = torch.cat([part for tokens in tapped for part in (tokens[:, 0], tokens[:, 1:].mean(1))], 1)
        return features, torch.cat([tokens[:, 1:] for tokens in tapped], 2).unflatten(1, grid.shape[2:])
