"""Stage 1 across the folds: which features, how much regularisation, and how much greedy selection."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from capture_assistant.advice.arrays import Indices, Linear
from capture_assistant.jobs.events import Progress, Report
from capture_assistant.model.backbone import BackboneSpec, Floats, VitSpec
from capture_assistant.model.manifest import PolicyName
from trainer.data.dataset import Dataset
from trainer.data.splits import Fold
from trainer.evaluation.choice import choose
from trainer.parallel import in_parallel
from trainer.recourse.calibration import Bundles, case_losses
from trainer.recourse.classifier import ROUND, Problem, greedy_rounds
from trainer.recourse.softmax import Scaler

_STAGE = "Stage 1: classifier"
_PAPERS_SHARE = 0.1  # its b is 1,000 of 10,000 captures
_MOST_ROUNDS = 10


@dataclass(frozen=True)
class Design:
    columns: int  # how many of the features, counted from the last
    penalty: float = 0.1
    smoothing: float = 0.05
    moved_share: float = 0.0  # b, as a share of the captures


@dataclass(frozen=True, eq=False)
class Fitted:
    design: Design
    heads: list[Linear]  # one for each fold, of the full features
    logits: Floats  # each capture's, from the head that did not train on it


@dataclass(eq=False)
class ClassifierSearch:
    dataset: Dataset
    features: Floats
    folds: Sequence[Fold]
    bundles: Bundles
    policy: PolicyName
    _starts: dict[tuple[int, bytes], Linear] = field(default_factory=dict)  # the last fit to the same inputs

    def run(self, backbone: BackboneSpec, report: Report) -> Fitted:
        """One choice at a time. Each keeps what it has unless validation clearly prefers a rival."""
        narrowest, *wider = _column_counts(backbone, self.features.shape[1])
        rivals: list[list[dict[str, float]]] = [
            [{"columns": columns} for columns in wider],
            [{"smoothing": 0.0}, {"smoothing": 0.2}, {"penalty": 0.02}, {"penalty": 0.5}],
            [{"moved_share": _PAPERS_SHARE / 3}, {"moved_share": _PAPERS_SHARE}],
        ]
        first = Design(narrowest)
        if self.policy == "paper":
            first, rivals = Design(narrowest, smoothing=0.0, moved_share=_PAPERS_SHARE), []
        total = 1 + sum(map(len, rivals))
        report(Progress(_STAGE, 0, total))
        best, done = self._cross_fit(first), 1
        for changes in rivals:
            candidates = [best]
            for change in changes:
                report(Progress(_STAGE, done, total))
                candidates.append(self._cross_fit(replace(best.design, **change)))  # type: ignore[arg-type]
                done += 1
            scored = [case_losses(each.logits, self.dataset, self.bundles) for each in candidates]
            best = candidates[choose([losses for losses, _ in scored], self.dataset.groups[scored[0][1]])]
        report(Progress(_STAGE, total, total))
        return best

    def fit(self, design: Design, rows: Indices) -> Linear:
        chosen = self.features[rows, -design.columns :]
        scaler, dataset = Scaler.fit(chosen), self.dataset
        problem = Problem(
            scaler(chosen),
            dataset.targets[rows],
            dataset.specimens[rows],
            len(dataset.labels),
            design.penalty,
            design.smoothing,
        )
        key = design.columns, rows.tobytes()
        head = self._starts[key] = problem.fit(np.ones(len(rows)), self._starts.get(key))
        budget = math.ceil(design.moved_share * len(rows))
        per_round = ROUND if self.policy == "paper" else max(ROUND, math.ceil(budget / _MOST_ROUNDS))
        for selection in greedy_rounds(problem, head, budget, per_round):
            head = selection.head
        return widened(scaler.absorbed(head), self.features.shape[1])

    def _cross_fit(self, design: Design) -> Fitted:
        heads = in_parallel(lambda fold: self.fit(design, fold.training), self.folds)
        logits = np.empty((len(self.dataset), len(self.dataset.labels)))
        for fold, head in zip(self.folds, heads, strict=True):
            logits[fold.held_out] = head(self.features[fold.held_out])
        return Fitted(design, heads, logits)


def widened(head: Linear, columns: int) -> Linear:
    """A head of the last features, as one of all of them."""
    return Linear(np.pad(head.weight, ((0, 0), (columns - head.weight.shape[1], 0))), head.bias)


def _column_counts(backbone: BackboneSpec, columns: int) -> list[int]:
    """The last block alone, the last two taps, and all. Early blocks help where colour and fine texture matter."""
    taps = len(backbone.network.taps) if isinstance(backbone.network, VitSpec) else 1
    return sorted({columns // taps * min(used, taps) for used in (1, 2, taps)})
