"""DINOv2's vision transformer, at one fixed input size."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from capture_assistant.model.backbone import VitSpec


class Block(nn.Module):
    def __init__(self, spec: VitSpec) -> None:
        super().__init__()
        self.heads = spec.heads
        self.norm1 = nn.LayerNorm(spec.width, spec.epsilon)
        self.qkv = nn.Linear(spec.width, 3 * spec.width)
        self.out = nn.Linear(spec.width, spec.width)
        self.gain1 = nn.Parameter(torch.ones(spec.width))
        self.norm2 = nn.LayerNorm(spec.width, spec.epsilon)
        self.fc1 = nn.Linear(spec.width, spec.hidden)
        self.fc2 = nn.Linear(spec.hidden, spec.width)
        self.gain2 = nn.Parameter(torch.ones(spec.width))

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norm1(x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        x = x.addcmul(self.gain1, self.out(mixed))
        return x.addcmul(self.gain2, self.fc2(functional.gelu(self.fc1(self.norm2(x)))))


class Vit(nn.Module):
    def __init__(self, spec: VitSpec, size: int) -> None:
        super().__init__()
        self.taps = spec.taps
        self.patches = nn.Conv2d(3, spec.width, spec.patch, stride=spec.patch)
        # The first row includes the class token.
        self.positions = nn.Parameter(torch.zeros(1, 1 + (size // spec.patch) ** 2, spec.width))
        self.blocks = nn.ModuleList(Block(spec) for _ in range(spec.depth))
        self.norm = nn.LayerNorm(spec.width, spec.epsilon)

    def forward(self, pictures: Tensor) -> Tensor:
        x = functional.pad(self.patches(pictures).flatten(2).transpose(1, 2), (0, 0, 1, 0)) + self.positions
        parts = []
        for number, block in enumerate(self.blocks, 1):
            x = block(x)
            if number in self.taps:
                tokens = self.norm(x)
                parts += [tokens[:, 0], tokens[:, 1:].mean(1)]
        return torch.cat(parts, 1)
