"""A backbone as data: which network it is, what it expects, and its weights.

A model file holds no graph. Each engine builds the network from this description, so a file can neither run code nor
name other files, and a faster engine speeds up every model that was ever saved.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from capture_assistant.files import digest

Floats = NDArray[np.floating[Any]]
Tensors = dict[str, NDArray[Any]]
Count = Annotated[int, Field(gt=0, le=8192)]

# RGB rows times this are their luma (ITU-R BT.601) in all three channels.
TO_GREY = np.outer([0.299, 0.587, 0.114], np.ones(3)).astype(np.float32)


class Record(BaseModel):
    """A part of a model's manifest."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class VitSpec(Record):
    """A DINOv2 vision transformer. Its features are the class token and the mean patch after each tapped block."""

    kind: Literal["vit"] = "vit"
    patch: Count
    width: Count
    hidden: Count
    heads: Count
    taps: tuple[Count, ...] = Field(min_length=1)  # counted from 1; blocks after the last tap are not kept
    epsilon: float = 1e-6

    @property
    def depth(self) -> int:
        return max(self.taps)


class ResNetSpec(Record):
    """A ResNet of basic blocks. Its features are the last stage's means, and its peaks if asked."""

    kind: Literal["resnet"] = "resnet"
    widths: tuple[Count, ...] = Field(min_length=1)
    blocks: tuple[Count, ...] = Field(min_length=1)
    peaks: bool = False


class PairSpec(Record):
    """Two ResNets that see the same picture, as in RecourseNet. Its features are the first's, then the second's."""

    kind: Literal["pair"] = "pair"
    classifier: ResNetSpec
    recommender: ResNetSpec


class Preprocessing(Record):
    fit: Literal["centre-square"] = "centre-square"
    size: int = Field(ge=16, le=2048)  # pixels
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    deviation: tuple[float, float, float] = (0.229, 0.224, 0.225)
    grey: bool = False  # the network is shown no colour

    def scale_and_shift(self) -> tuple[Floats, Floats]:
        """For each channel, such that a grey level × scale + shift is the network's input."""
        mean, deviation = np.array(self.mean, np.float32), np.array(self.deviation, np.float32)
        return 1 / (255 * deviation), -mean / deviation


class BackboneSpec(Record):
    name: str
    preprocessing: Preprocessing
    network: VitSpec | ResNetSpec | PairSpec = Field(discriminator="kind")

    def seeing(self, *, grey: bool) -> BackboneSpec:
        """The same network, shown pictures with or without their colour."""
        return self.model_copy(update={"preprocessing": self.preprocessing.model_copy(update={"grey": grey})})


@dataclass(frozen=True, eq=False)
class Backbone:
    spec: BackboneSpec
    data: bytes  # safetensors, in half precision

    @classmethod
    def from_weights(cls, spec: BackboneSpec, weights: Tensors) -> Backbone:
        halves = {name: np.ascontiguousarray(values, np.float16) for name, values in weights.items()}
        return cls(spec, safetensors.numpy.save(halves))

    @cached_property
    def digest(self) -> str:
        return digest(self.data)

    @property
    def size(self) -> int:
        return self.spec.preprocessing.size

    def seeing(self, *, grey: bool) -> Backbone:
        return replace(self, spec=self.spec.seeing(grey=grey))

    def weights(self) -> Tensors:
        return {name: values.astype(np.float32) for name, values in safetensors.numpy.load(self.data).items()}
