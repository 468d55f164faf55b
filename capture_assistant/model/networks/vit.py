"""DINOv2's vision transformer, at one fixed input size."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from capture_assistant.model.backbone import VitSpec
from capture_assistant.model.networks.transformer import Transformer


class Vit(Transformer):
    def __init__(self, spec: VitSpec, size: int) -> None:
        super().__init__(spec)
        self.patches = nn.Conv2d(3, spec.width, spec.patch, stride=spec.patch)
        # The first row includes the class token.
        self.positions = nn.Parameter(torch.zeros(1, 1 + (size // spec.patch) ** 2, spec.width))

    def forward(self, pictures: Tensor) -> Tensor:
        x = functional.pad(self.patches(pictures).flatten(2).transpose(1, 2), (0, 0, 1, 0)) + self.positions
        return torch.cat([part for tokens in self.tapped(x) for part in (tokens[:, 0], tokens[:, 1:].mean(1))], 1)
