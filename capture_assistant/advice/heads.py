"""The small networks on top of the backbone: from one capture's features to what that shot says."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from capture_assistant.advice.arrays import Linear
from capture_assistant.advice.verdict import ONLY_NOISE, UNFAMILIAR
from capture_assistant.model.backbone import Floats, Tensors
from capture_assistant.rig import Setting


@dataclass(frozen=True, eq=False)
class Shot:
    """A capture as the decision rule sees it."""

    setting: Setting
    logits: Floats  # the classifier's, for each label, before calibration
    level_scores: Floats  # the recommender's, for each level; a setting's logit is the sum over its levels
    fault: str | None = None  # why it is unusable
    measures: Sequence[float] = ()  # the preprocessing's, such as its brightness


@dataclass(frozen=True, eq=False)
class Familiarity:
    """The directions in which training captures differ. What lies far off them is not what the model was taught."""

    mean: Floats
    scale: Floats
    directions: Floats  # orthonormal rows
    limit: float
    presence: Linear | None = None  # for sound: below 0, nothing stands out of the room's noise

    def fault(self, features: Floats) -> str | None:
        if self.presence and self.presence(features)[0] < 0:
            return ONLY_NOISE
        return None if self.distance(features) <= self.limit else UNFAMILIAR

    def distance(self, features: Floats) -> float:
        scaled = (features - self.mean) / self.scale
        return float(np.linalg.norm(scaled - self.directions @ scaled @ self.directions))


@dataclass(frozen=True, eq=False)
class Heads:
    classifier: Linear  # of the features
    recommender: Linear  # of the features, followed by the setting's code; or of the last hidden layer
    familiarity: Familiarity
    hidden: tuple[Linear, ...] = ()  # the recommender's layers before its last, each with a ReLU

    def read(
        self, features: Floats, setting: Setting, code: Floats, fault: str | None, measures: Sequence[float] = ()
    ) -> Shot:
        fault = fault or self.familiarity.fault(features)
        inputs = np.r_[features, code]
        for layer in self.hidden:
            inputs = np.maximum(layer(inputs), 0)
        return Shot(setting, self.classifier(features), self.recommender(inputs), fault, measures)

    def to_tensors(self) -> Tensors:
        tensors = {
            "classifier.weight": self.classifier.weight,
            "classifier.bias": self.classifier.bias,
            "recommender.weight": self.recommender.weight,
            "recommender.bias": self.recommender.bias,
            "familiarity.mean": self.familiarity.mean,
            "familiarity.directions": self.familiarity.directions,
            "familiarity.scale": self.familiarity.scale,
            "familiarity.limit": np.array([self.familiarity.limit]),
        }
        if presence := self.familiarity.presence:
            tensors |= {"presence.weight": presence.weight, "presence.bias": presence.bias}
        for index, layer in enumerate(self.hidden):
            tensors |= {f"hidden.{index}.weight": layer.weight, f"hidden.{index}.bias": layer.bias}
        return {name: np.ascontiguousarray(values, np.float32) for name, values in tensors.items()}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Heads:
        layers = itertools.takewhile(lambda n: f"{n}.weight" in tensors, map("hidden.{}".format, itertools.count()))
        classifier, recommender, *hidden = (
            Linear(tensors[f"{n}.weight"], tensors[f"{n}.bias"]) for n in ("classifier", "recommender", *layers)
        )
        mean, scale, directions, limit = (tensors[f"familiarity.{n}"] for n in ("mean", "scale", "directions", "limit"))
        presence = Linear(tensors["presence.weight"], tensors["presence.bias"]) if "presence.bias" in tensors else None
        return cls(
            classifier, recommender, Familiarity(mean, scale, directions, float(limit[0]), presence), tuple(hidden)
        )
