"""A network with its optimiser, trained a step at a time."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from capture_assistant.advice.arrays import Indices
from capture_assistant.errors import TrainingError
from capture_assistant.media.pictures import Picture
from capture_assistant.model.backbone import Floats
from trainer.data.dataset import Dataset

Net = TypeVar("Net", bound=nn.Module)
Loss = Callable[[Tensor, Indices], Tensor]  # of a batch's outputs, and its rows

_BATCH = 32
_MOST_IN_STEP = 1024  # captures, so that a stop, a checkpoint and a point on the plots are never far off
_SHIFT = 1 / 16  # of the side. Turns, flips and changes of light would blur what tells settings apart.


@dataclass(frozen=True, eq=False)
class Captures:
    dataset: Dataset
    pixels: Picture  # a prepared capture for each example

    def take(self, rows: Indices) -> Captures:
        return Captures(self.dataset.take(rows), self.pixels[rows])


@dataclass(frozen=True)
class Schedule:
    steps: int
    size: int  # captures in each

    @classmethod
    def of(cls, epochs: float, captures: int, least_steps: int = 1) -> Schedule:
        steps = max(least_steps, math.ceil(epochs * captures / min(captures, _MOST_IN_STEP)))
        return cls(steps, max(2, math.ceil(epochs * captures / steps)))

    def fading(self, step: int) -> float:
        """A share of the learning rate that falls to nothing, so that the weights settle."""
        return 1 - step / self.steps


class Learner(Generic[Net]):
    """The network takes pictures and their settings' codes. A step's randomness depends on the seed and the count of
    steps alone, so a run that is resumed ends with the same weights as one that never stopped.
    """

    def __init__(self, net: Net, rows: Indices, rate: float, seed: int, device: torch.device) -> None:
        self.net, self.rows = net.to(device), rows  # a row that occurs twice weighs double
        self._rate, self._seed, self._device, self._steps = rate, seed, device, 0
        self._optimiser = torch.optim.Adam([each for each in net.parameters() if each.requires_grad], rate)

    def step(self, captures: Captures, size: int, loss_of: Loss, pace: float = 1.0) -> float:
        """Returns the mean loss. The pace is a share of the learning rate."""
        rng, losses = np.random.default_rng([self._seed, self._steps]), []
        self._optimiser.param_groups[0]["lr"] = pace * self._rate
        self.net.train()
        rows = rng.permutation(self.rows)[:size]
        for batch in np.array_split(rows, math.ceil(len(rows) / _BATCH)):
            loss = loss_of(self._run(_shifted(captures.pixels[batch], rng), captures.dataset.codes[batch]), batch)
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step()
            losses.append(loss.item())
        self._steps += 1
        if not math.isfinite(sum(losses)):
            raise TrainingError("The network's training has diverged; try another seed, or the quick recipe.")
        return float(np.mean(losses))

    def outputs(self, captures: Captures) -> Floats:
        self.net.eval()
        parts = [slice(start, start + 2 * _BATCH) for start in range(0, len(captures.pixels), 2 * _BATCH)]
        with torch.inference_mode():
            outputs = [self._run(captures.pixels[part], captures.dataset.codes[part]) for part in parts]
            return torch.cat(outputs).cpu().numpy().astype(float)

    def fork(self) -> Learner[Net]:
        return copy.deepcopy(self)

    def state(self) -> dict[str, Any]:
        return {
            "net": self.net.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "rows": torch.tensor(self.rows),
            "steps": self._steps,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.net.load_state_dict(state["net"])
        self._optimiser.load_state_dict(state["optimiser"])
        self.rows, self._steps = state["rows"].numpy(), state["steps"]

    def _run(self, pixels: Picture, codes: Floats) -> Tensor:
        outputs: Tensor = self.net(torch.tensor(pixels, device=self._device), torch.tensor(codes, device=self._device))
        return outputs


def beside(outputs: Tensor, values: Floats | Indices) -> Tensor:
    """The values on the outputs' device, and of their type if they are not whole numbers."""
    return torch.tensor(values, device=outputs.device, dtype=outputs.dtype if values.dtype.kind == "f" else torch.long)


def _shifted(pixels: Picture, rng: np.random.Generator) -> Picture:
    """A few pixels' shift stops a network from learning each picture's noise by heart."""
    height, width = pixels.shape[1:3]
    reach = round(_SHIFT * min(height, width))
    padded = np.pad(pixels, ((0, 0), (reach, reach), (reach, reach), (0, 0)), mode="edge")
    corners = rng.integers(2 * reach + 1, size=(len(pixels), 2))
    return np.stack([each[y : y + height, x : x + width] for each, (y, x) in zip(padded, corners, strict=True)])
