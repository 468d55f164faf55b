"""Implements the backbones in torch, for the CUDA engine and for training."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from capture_assistant.model.backbone import (
    TO_GREY,
    Backbone,
    BackboneSpec,
    PairSpec,
    TextureSpec,
    VitSpec,
    WhisperSpec,
)
from capture_assistant.model.networks.resnet import ResNet, ResNetPair
from capture_assistant.model.networks.vit import Vit
from capture_assistant.model.networks.whisper import Whisper


class Network(nn.Module):
    """A backbone as a torch module: the normalisation of its input, followed by the network's ``body``."""

    scale: Tensor
    shift: Tensor
    to_grey: Tensor

    def __init__(self, spec: BackboneSpec) -> None:
        super().__init__()
        self.spec = spec
        scale, shift = spec.preprocessing.scale_and_shift()
        self.register_buffer("scale", torch.from_numpy(scale))
        self.register_buffer("shift", torch.from_numpy(shift))
        self.register_buffer("to_grey", torch.tensor(TO_GREY))
        self.body = _build_body(spec)

    @classmethod
    def from_backbone(cls, backbone: Backbone) -> Network:
        """Build the network with a backbone's weights, in evaluation mode."""
        network = cls(backbone.spec)
        network.body.load_state_dict({name: torch.from_numpy(values) for name, values in backbone.weights().items()})
        return network.eval()

    def to_backbone(self) -> Backbone:
        """Export the weights in the form that a model file stores, without batch normalisation's step counters."""
        state = self.body.state_dict().items()
        weights = {name: values.cpu().numpy() for name, values in state if values.is_floating_point()}
        return Backbone.from_weights(self.spec, weights)

    def forward(self, pixels: Tensor) -> Tensor:
        """Map uint8 inputs, (n, height, width, channels), to features, (n, features)."""
        return self.activations(pixels)[0]

    def activations(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the features of uint8 inputs, and their patches, (n, rows, columns, channels)."""
        if self.spec.preprocessing.grey:
            pixels = pixels.to(self.to_grey.dtype) @ self.to_grey
        inputs = (pixels * self.scale + self.shift).to(next(self.body.parameters()).dtype)
        features, patches = self.body(inputs.permute(0, 3, 1, 2))
        return features, patches


def _build_body(spec: BackboneSpec) -> Vit | Whisper | ResNet | ResNetPair:
    network = spec.network
    height, _, channels = spec.preprocessing.shape
    if isinstance(network, VitSpec):
        return Vit(network, height)
    if isinstance(network, WhisperSpec):
        return Whisper(network, height)
    assert not isinstance(network, TextureSpec)
    return ResNetPair(network, channels) if isinstance(network, PairSpec) else ResNet(network, channels)
