"""The backbones in plain torch, for the CUDA engine and for training."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from capture_assistant.model.backbone import TO_GREY, Backbone, BackboneSpec, PairSpec, VitSpec, WhisperSpec
from capture_assistant.model.networks.resnet import Pair, ResNet
from capture_assistant.model.networks.vit import Vit
from capture_assistant.model.networks.whisper import Whisper


class Network(nn.Module):
    """From a batch of prepared captures, as uint8, to a row of features for each."""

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
        self.body = _body(spec)

    @classmethod
    def from_backbone(cls, backbone: Backbone) -> Network:
        network = cls(backbone.spec)
        network.body.load_state_dict({name: torch.from_numpy(values) for name, values in backbone.weights().items()})
        return network.eval()

    def to_backbone(self) -> Backbone:
        state = self.body.state_dict().items()
        weights = {name: values.cpu().numpy() for name, values in state if values.is_floating_point()}
        return Backbone.from_weights(self.spec, weights)

    def forward(self, pixels: Tensor) -> Tensor:
        if self.spec.preprocessing.grey:
            pixels = pixels.to(self.to_grey.dtype) @ self.to_grey
        inputs = (pixels * self.scale + self.shift).to(next(self.body.parameters()).dtype)
        features: Tensor = self.body(inputs.permute(0, 3, 1, 2))
        return features


def _body(spec: BackboneSpec) -> Vit | Whisper | ResNet | Pair:
    network, (height, _, channels) = spec.network, spec.preprocessing.shape
    if isinstance(network, VitSpec):
        return Vit(network, height)
    if isinstance(network, WhisperSpec):
        return Whisper(network, height)
    return Pair(network, channels) if isinstance(network, PairSpec) else ResNet(network, channels)
