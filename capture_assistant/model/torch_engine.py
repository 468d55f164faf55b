"""Runs a backbone on an NVIDIA GPU, with torch.

Tests run the same code on torch's CPU device, apart from the recording of the CUDA graph.
"""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from capture_assistant.core.errors import ModelError, cause
from capture_assistant.core.i18n import tr
from capture_assistant.media.audio import loudness
from capture_assistant.media.contents import CaptureSource, as_sound
from capture_assistant.media.image import quality
from capture_assistant.media.image.pictures import Picture, as_picture
from capture_assistant.media.image.registration import signature_of
from capture_assistant.model.backbone import Backbone, Floats
from capture_assistant.model.engine_protocol import Activations, EngineOutput, Precision
from capture_assistant.model.networks import Network
from capture_assistant.model.networks.preprocessing import DevicePreprocessor
from capture_assistant.model.preprocessing import AudioPreprocessing

_WARM_UP_RUNS = 3  # cuDNN and cuBLAS choose their kernels and take their workspaces before a graph is recorded
# All engines share the lock. An engine's buffers serve one capture at a time, and no other CUDA work may run while a
# graph is recorded.
_DEVICE_LOCK = threading.Lock()


class TorchEngine:
    """The CUDA engine, which preprocesses on the GPU and replays a CUDA graph for each single capture."""

    name = "cuda"

    def __init__(self, backbone: Backbone, device: str = "cuda", precision: Precision = "float") -> None:
        if device == "cuda":
            _require_gpu()
        self.precision = precision
        self._preprocessing = backbone.spec.preprocessing
        network = Network.from_backbone(backbone)
        network.body.to(torch.float16 if precision == "half" else torch.float32)
        with self._exclusive_inference():
            self._network = network.to(device)
            self._preprocessor = DevicePreprocessor(torch.device(device))
            self._input = torch.zeros(backbone.shape, dtype=torch.uint8, device=device)
            self._shapes = [output.shape[1:] for output in self._network.activations(self._input[None])]
            self._run = _as_cuda_graph(self._forward) if device == "cuda" else self._forward
            self._output = torch.empty(self._run().shape, dtype=torch.uint8, pin_memory=device == "cuda")

    def read(self, capture: CaptureSource) -> EngineOutput:
        """Preprocess one capture on the device and run the backbone on it."""
        if isinstance(self._preprocessing, AudioPreprocessing):
            sound = as_sound(capture)
            with self._exclusive_inference():
                spectrogram, covers = self._preprocessor.sound(sound, self._preprocessing)
                features, patches, pixels = self._run_one(spectrogram)
            return EngineOutput(features, loudness.measure(sound), signature_of(pixels), patches, covers)
        part, covers = self._preprocessing.visible_part(as_picture(capture))
        with self._exclusive_inference():
            features, patches, pixels = self._run_one(self._preprocessor.picture(part, self._preprocessing.size))
        return EngineOutput(features, quality.measure(pixels), signature_of(pixels), patches, covers)

    def features(self, batch: Picture) -> Floats:
        """Return the features, (n, features), of preprocessed captures, (n, height, width, channels)."""
        with self._exclusive_inference():
            if len(batch) == 1:
                return self._run_one(self._preprocessor.upload(batch[0]))[0][None]
            features: Tensor = self._network(self._preprocessor.upload(batch))
            return features.float().cpu().numpy()

    def activations(self, batch: Picture) -> Activations:
        """Return the features and the patches of preprocessed captures."""
        with self._exclusive_inference():
            features, patches = self._network.activations(self._preprocessor.upload(batch))
            return Activations(features.float().cpu().numpy(), patches.float().cpu().numpy())

    def _forward(self) -> Tensor:
        """Run the network on the input buffer, and return the bytes of the features, the patches and the input.

        Joining them lets one copy bring all three back to the host.
        """
        outputs = [output.float().flatten() for output in self._network.activations(self._input[None])]
        return torch.cat([torch.cat(outputs).view(torch.uint8), self._input.flatten()])

    def _run_one(self, pixels: Tensor) -> tuple[Floats, Floats, Picture]:
        """Return one preprocessed capture's features, patches and pixels, all on the host."""
        self._input.copy_(pixels)
        result = self._output.copy_(self._run()).numpy().copy()  # the first copy waits for the GPU
        outputs, prepared = np.split(result, [-self._input.numel()])
        features_shape, patches_shape = self._shapes
        features, patches = np.split(outputs.view(np.float32), [features_shape.numel()])
        return features.copy(), patches.reshape(patches_shape), prepared.reshape(self._input.shape)

    @contextmanager
    def _exclusive_inference(self) -> Iterator[None]:
        """Hold the device, turn gradients off, and report a full GPU as a ``ModelError``."""
        try:
            with _DEVICE_LOCK, torch.inference_mode():
                yield
        except torch.OutOfMemoryError as error:
            raise ModelError(
                tr("CUDA cannot be used: the GPU is out of memory; close programs that use it.")
            ) from error


def _as_cuda_graph(work: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """Record ``work`` as a CUDA graph, and return a function that replays it in one launch.

    For a single picture, launching each kernel takes longer than running it.
    """
    side_stream = torch.cuda.Stream()
    side_stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side_stream):
        for _ in range(_WARM_UP_RUNS):
            work()
    torch.cuda.current_stream().wait_stream(side_stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        result = work()

    def replay() -> Tensor:
        graph.replay()
        return result

    return replay


def _require_gpu() -> None:
    with warnings.catch_warnings(record=True) as caught:  # torch only warns of a driver that is too old
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return
    if not caught:
        raise ModelError(
            tr("CUDA cannot be used: torch {version} finds no GPU that it can drive.", version=torch.__version__)
        )
    raise ModelError(
        tr(
            "CUDA cannot be used: torch {version} finds no GPU that it can drive: {cause}.",
            version=torch.__version__,
            cause=cause(Exception(str(caught[0].message).partition(". ")[0])),  # the warning's first sentence
        )
    )
