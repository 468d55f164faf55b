"""Knowing when not to answer: the thresholds that send a case for review."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import beta

from capture_assistant.advice.arrays import Flags, Indices
from capture_assistant.advice.policy import Policy
from capture_assistant.jobs.options import Options
from capture_assistant.model.backbone import Floats
from capture_assistant.model.manifest import ASSURANCE, Promise
from trainer.evaluation.cases import Played, Start, play
from trainer.evaluation.walks import NEVER

_WORST_CASE = 4  # one accepted case may be this many times as risky as accepted cases are on average
_HEAD_START = 3  # the search for a guarantee begins at this many times the specimens that a faultless record needs


@dataclass(frozen=True, eq=False)
class Tally:
    """For each threshold from the highest down, what would be accepted. Counts are in specimens: one with n cases
    gives each a weight of 1/n, since its cases are far from independent.
    """

    thresholds: Floats
    accepted: Floats
    wrong: Floats

    @classmethod
    def of(cls, confidences: Floats, right: Flags, weights: Floats, floor: float) -> Tally:
        order = np.argsort(-confidences, kind="stable")
        order = order[confidences[order] >= floor]
        ranked = confidences[order]
        ends_tie = np.r_[ranked[1:] < ranked[:-1], True][: len(ranked)]
        ranked[-1:] = floor  # nothing was seen between the floor and the lowest confidence above it
        return cls(
            ranked[ends_tie], np.cumsum(weights[order])[ends_tie], np.cumsum((weights * ~right)[order])[ends_tie]
        )

    def estimated(self, max_error: float) -> float:
        """The lowest threshold at which the held-out cases kept to the rate."""
        return float(self.thresholds[self.wrong <= max_error * self.accepted + 1e-12].min(initial=NEVER))

    def guaranteed(self, max_error: float) -> float | None:
        """Thresholds are tested in a fixed order until one fails, so trying many costs no assurance."""
        if not len(self.thresholds) or not 0 < max_error < 1:
            return None
        faultless = math.log(1 - ASSURANCE) / math.log(1 - max_error)
        start = min(int(np.searchsorted(self.accepted, _HEAD_START * faultless)), len(self.accepted) - 1)
        passed = int(np.cumprod(upper_bound(self.wrong[start:], self.accepted[start:]) <= max_error).sum())
        return float(self.thresholds[start + passed - 1]) if passed else None

    def growth_needed(self, max_error: float) -> float | None:
        """How many times the data it would take for a guarantee, if new cases went as these did."""
        factors = 1.1 ** np.arange(1, 100)
        return next(
            (float(factor) for factor in factors if self._times(factor).guaranteed(max_error) is not None), None
        )

    def _times(self, factor: float) -> Tally:
        return Tally(self.thresholds, self.accepted * factor, self.wrong * factor)


def upper_bound(wrong: Floats, accepted: Floats) -> Floats:
    """Clopper and Pearson's one-sided limit on an error rate."""
    return np.asarray(beta.ppf(ASSURANCE, wrong + 1, np.maximum(accepted - wrong, 1e-9)))


def fit_acceptance(
    policy: Policy, starts: Sequence[Start], groups: Indices, options: Options
) -> tuple[Policy, Promise]:
    """The limits on labels come first, and the error rate is then held among the cases that they let through."""
    policy = policy.with_spec(accept_from=0.0, always_review=options.always_review)
    group_of = groups[[start.row for start in starts]]
    weights = 1 / np.bincount(group_of)[group_of]
    cases = [play(policy, start) for start in starts]
    if options.label_limits:
        limits = options.label_limits.items()
        policy = policy.with_spec(
            suspect_from={label: suspicion(cases, weights, label, limit) for label, limit in limits}
        )
        cases = [play(policy, start) for start in starts]

    confidences = np.array([-1 if case.final.status == "review" else case.final.confidence for case in cases], float)
    floor = max(0.0, 1 - _WORST_CASE * options.max_error)
    tally = Tally.of(confidences, np.array([case.right for case in cases]), weights, floor)
    if (threshold := tally.guaranteed(options.max_error)) is not None:
        return policy.with_spec(accept_from=threshold), Promise(guaranteed=True)
    growth = tally.growth_needed(options.max_error)
    needed = None if growth is None else math.ceil(growth * len({start.specimen for start in starts}))
    return policy.with_spec(accept_from=tally.estimated(options.max_error)), Promise(
        guaranteed=False, specimens_needed=needed
    )


def suspicion(cases: Sequence[Played], weights: Floats, label: str, limit: float) -> float:
    """The probability of a label below which no more than that share of its own held-out cases ended."""
    own = [index for index, case in enumerate(cases) if case.start.label == label]
    scores = np.array([cases[index].final.probabilities[label] for index in own])
    order = np.argsort(scores)
    shares = np.cumsum(weights[own][order]) / weights[own].sum()
    return float(scores[order][min(int(np.searchsorted(shares, limit + 1e-12)), len(own) - 1)])
