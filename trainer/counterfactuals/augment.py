"""New rows for a table, with other labels than the rows that they came from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from capture_assistant.advice.arrays import Indices
from capture_assistant.errors import TrainingError
from capture_assistant.jobs.events import Progress, Report
from trainer.counterfactuals.baselines import filling
from trainer.counterfactuals.generator import Generator, Weights
from trainer.counterfactuals.judge import Judge
from trainer.counterfactuals.space import Found, Space, tensor
from trainer.counterfactuals.tables import Encoded


@dataclass(frozen=True, eq=False)
class Augmented:
    rows: list[list[str]]  # each ends with its source's place in the table
    asked: int
    without: list[int]  # the places of the rows for which nothing was found
    distance: float  # mean, from the source
    spread: float | None  # mean, between two of one source


def augment(
    encoded: Encoded, per_row: int, weights: Weights, fill_rare: bool, seed: int, device: torch.device, report: Report
) -> Augmented:
    rows, targets = tensor(encoded.rows, device), torch.tensor(encoded.targets, device=device)
    judge, space = Judge.fit(rows, targets, len(encoded.labels), seed, balanced=fill_rare), encoded.space(device)
    sources: Indices = np.arange(len(rows))
    wanted = judge.nearest_other(rows, targets)
    if fill_rare:
        counts = np.bincount(encoded.targets)
        if not (lacking := int((counts.max() - counts).sum())):
            raise TrainingError(f"Every class of '{encoded.target}' has {counts.max():,} rows, so none is rare.")
        sources, rare = filling(encoded.targets, -(-lacking // per_row), np.random.default_rng(seed))
        sources, wanted = np.sort(sources), torch.tensor(rare[np.argsort(sources)], device=device)
    asked = encoded.asking(sources, wanted)
    found = Generator(judge, space, weights, per_row).search(asked, seed, lambda *n: report(Progress("Searching", *n)))
    made, inputs = found.delivered()
    if not len(made):
        raise TrainingError(f"No change to the columns that may change gives another '{encoded.target}'.")
    lines = [
        [*encoded.decode(row, source, label), str(encoded.places[source])]
        for row, source, label in zip(made.cpu().numpy(), sources[inputs.cpu()], wanted[inputs].tolist(), strict=True)
    ]
    without = np.setdiff1d(sources, sources[inputs.cpu()])
    distance = float(space.distance(made, asked.rows[inputs]).mean())
    return Augmented(lines, found.valid.numel(), encoded.places[without].tolist(), distance, spread_of(found, space))


def spread_of(found: Found, space: Space) -> float | None:
    pairs = [
        space.distance(found.rows[:, :-shift], found.rows[:, shift:])[found.valid[:, :-shift] & found.valid[:, shift:]]
        for shift in range(1, found.valid.shape[1])
    ]
    return float(torch.cat(pairs).mean()) if sum(map(len, pairs)) else None
