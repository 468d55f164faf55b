"""The protocol of the engines, the choice between them, and their check against a model's stored outputs."""

from __future__ import annotations

import ctypes
import importlib.util
import logging
import sys
from typing import Literal, Protocol, get_args

import cv2
import numpy as np

from capture_assistant.errors import ModelError, cause
from capture_assistant.media.pictures import Picture
from capture_assistant.model.backbone import Backbone, Floats, Tensors

EngineChoice = Literal["auto", "cpu", "cuda"]

# As a share of the features' length. It leaves room for a GPU's reduced-precision products.
TOLERANCE = 0.02


class Engine(Protocol):
    """Runs a backbone. The heads are a few small products, so NumPy runs them alike for every engine."""

    @property
    def name(self) -> str: ...

    def features(self, batch: Picture) -> Floats:
        """A row for each prepared capture of a batch."""


def open_engine(backbone: Backbone, choice: EngineChoice = "auto", check: Tensors | None = None) -> Engine:
    if choice not in get_args(EngineChoice):
        raise ModelError(f"There is no engine called '{choice}'; choose auto, cpu or cuda.")
    if choice == "auto" and has_nvidia_driver() and importlib.util.find_spec("torch"):
        try:
            return _start(backbone, "cuda", check)
        except ModelError as error:
            logging.getLogger(__name__).warning("%s The CPU is used instead.", error)
    return _start(backbone, "cuda" if choice == "cuda" else "cpu", check)


def make_check(engine: Engine, shape: tuple[int, int, int]) -> Tensors:
    """Synthetic pictures, coarse and fine, with the features that the engine gives them."""
    rng = np.random.default_rng(0)
    grids = (rng.integers(0, 256, (cells, cells, shape[2]), np.uint8) for cells in (4, 24))
    inputs = np.stack([cv2.resize(each, shape[1::-1], interpolation=cv2.INTER_CUBIC).reshape(shape) for each in grids])
    return {"inputs": inputs, "features": engine.features(np.asarray(inputs, np.uint8))}


def disagreement(engine: Engine, check: Tensors) -> float:
    expected = check["features"]
    distances = np.linalg.norm(engine.features(check["inputs"]) - expected, axis=1)
    return float((distances / np.linalg.norm(expected, axis=1)).max())


def _start(backbone: Backbone, name: str, check: Tensors | None) -> Engine:
    try:
        engine = _create(backbone, name)
        agrees = check is None or disagreement(engine, check) <= TOLERANCE
    except ModelError:
        raise
    except Exception as error:  # ONNX Runtime's errors have no narrower base in common
        raise ModelError(f"The {name.upper()} engine cannot run this model: {cause(error)}.") from error
    if not agrees:
        raise ModelError(f"The {name.upper()} engine does not reproduce the outputs that are stored in this model.")
    return engine


def _create(backbone: Backbone, name: str) -> Engine:
    # Imported here because both libraries are slow to load, and a station may not have torch.
    if name == "cpu":
        from capture_assistant.model.onnx_engine import OnnxEngine

        return OnnxEngine(backbone)
    if not importlib.util.find_spec("torch"):
        raise ModelError("CUDA cannot be used because torch is missing; install Capture Assistant's 'cuda' extra.")
    from capture_assistant.model.torch_engine import TorchEngine

    return TorchEngine(backbone)


def has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
