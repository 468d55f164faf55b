"""Implements ResNets of basic blocks, with the customary layer names, so that published weights load as they are."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from capture_assistant.model.backbone import PairSpec, ResNetSpec


class Block(nn.Module):
    """ResNet's basic residual block.

    torchvision has the same block, but a station on CUDA would then have to install it for these few lines.
    """

    def __init__(self, in_channels: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(in_channels, width, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        shrink = [nn.Conv2d(in_channels, width, 1, stride, bias=False), nn.BatchNorm2d(width)] if stride > 1 else []
        self.downsample = nn.Sequential(*shrink)

    def forward(self, x: Tensor) -> Tensor:
        """Add two convolutions of ``x``, (n, channels, height, width), to ``x`` itself."""
        inner = self.bn2(self.conv2(functional.relu(self.bn1(self.conv1(x)))))
        return functional.relu(self.downsample(x) + inner)


class ResNet(nn.Module):
    """A ResNet with any number of stages, of any widths, and no classification layer.

    torchvision's has exactly four stages of fixed widths and three input channels, which rules out the tiny backbones.
    """

    def __init__(self, spec: ResNetSpec, channels: int) -> None:
        super().__init__()
        self.peaks = spec.peaks
        self.conv1 = nn.Conv2d(channels, spec.widths[0], 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(spec.widths[0])
        self.stages: list[nn.Module] = []
        for stage, (width, blocks) in enumerate(zip(spec.widths, spec.blocks, strict=True)):
            first = Block(spec.widths[stage - 1], width, 2) if stage else Block(width, width, 1)
            self.stages.append(nn.Sequential(first, *(Block(width, width, 1) for _ in range(blocks - 1))))
            self.add_module(f"layer{stage + 1}", self.stages[-1])

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Map normalised inputs, (n, channels, height, width), to pooled features, (n, features), and to patches."""
        x = functional.max_pool2d(functional.relu(self.bn1(self.conv1(pictures))), 3, stride=2, padding=1)
        for stage in self.stages:
            before, x = x, stage(x)
        features = torch.cat([x.mean((2, 3)), x.amax((2, 3))], 1) if self.peaks else x.mean((2, 3))
        if len(self.stages) > 1:
            doubled = functional.interpolate(x, scale_factor=2)
            x = torch.cat([before, doubled[:, :, : before.shape[2], : before.shape[3]]], 1)
        return features, x.permute(0, 2, 3, 1)


class ResNetPair(nn.Module):
    """RecourseNet's classifier and recommender networks, run on the same input."""

    def __init__(self, spec: PairSpec, channels: int) -> None:
        super().__init__()
        self.classifier, self.recommender = ResNet(spec.classifier, channels), ResNet(spec.recommender, channels)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Return the classifier's features followed by the recommender's, and the classifier's patches."""
        features, patches = self.classifier(pictures)
        return torch.cat([features, self.recommender(pictures)[0]], 1), patches
