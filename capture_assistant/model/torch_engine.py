"""The CUDA engine, in plain torch. Tests run the same code on torch's CPU device."""

from __future__ import annotations

import torch

from capture_assistant.errors import ModelError
from capture_assistant.media.pictures import Picture
from capture_assistant.model.backbone import Backbone, Floats
from capture_assistant.model.networks import Network


class TorchEngine:
    name = "cuda"

    def __init__(self, backbone: Backbone, device: str = "cuda") -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise ModelError(f"CUDA cannot be used: torch {torch.__version__} finds no GPU that it can drive.")
        self._device = torch.device(device)
        self._network = Network.from_backbone(backbone).to(self._device)

    def features(self, batch: Picture) -> Floats:
        with torch.inference_mode():
            features: torch.Tensor = self._network(torch.tensor(batch, device=self._device))
            return features.cpu().numpy()
