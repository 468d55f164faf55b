"""The interface that the CPU engine and the CUDA engine both implement."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from capture_assistant.media.contents import CaptureSource
from capture_assistant.media.image.pictures import Picture
from capture_assistant.media.regions import WHOLE, Box
from capture_assistant.model.backbone import Floats

Precision = Literal["float", "half", "int8"]
# How the CPU engine spends the cores: "single" gives them all to one capture, "live" leaves one free for the preview,
# and "bulk" runs a capture on each.
Workload = Literal["single", "live", "bulk"]


class Activations(NamedTuple):
    """A backbone's outputs for a batch. Each kind of network says in ``backbone`` what they consist of."""

    features: Floats  # (n, features): pooled over the whole input
    patches: Floats  # (n, rows, columns, channels): before pooling


class EngineOutput(NamedTuple):
    """What an engine computes from one capture."""

    features: Floats  # of shape (features,)
    measures: Sequence[float]  # of quality or loudness, to be compared with the model's limits
    signature: Picture | None = None  # a reduced copy, for comparing the capture with others
    patches: Floats | None = None  # (rows, columns, channels); training leaves them out where no head reads them
    covers: Box = WHOLE  # the part of the capture that the patches lie over


class Engine(Protocol):
    """An inference engine, which runs a backbone and may be called from any thread.

    One forward pass serves all of a model's heads. They are a few small matrix products, so NumPy runs them, whichever
    engine is used.
    """

    @property
    def name(self) -> str:
        """The kind of engine: "cpu" or "cuda"."""

    @property
    def precision(self) -> Precision:
        """The number format in which the network runs."""

    def read(self, capture: CaptureSource) -> EngineOutput:
        """Preprocess one capture, as it came from its device or file, and run the backbone on it."""

    def features(self, batch: Picture) -> Floats:
        """Return the features, (n, features), of preprocessed captures, (n, height, width, channels)."""

    def activations(self, batch: Picture) -> Activations:
        """Return the features of preprocessed captures together with their patches, which are far larger."""
