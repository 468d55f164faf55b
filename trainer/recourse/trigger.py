"""Stage 3: how to rank settings, the gain from which a retake is asked for, and the confidence that is accepted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from capture_assistant.advice.arrays import Flags, Indices
from capture_assistant.advice.policy import Policy
from capture_assistant.jobs.events import Progress, Report
from capture_assistant.model.backbone import Floats
from trainer.evaluation.cases import Start, next_shot, play
from trainer.evaluation.choice import choose

NEVER = 2.0  # above every confidence and every gain

_STAGE = "Stage 3: trigger"
_MOST_CASES = 2000  # played for each candidate
_RANKINGS: tuple[dict[str, float], ...] = (
    {},
    {"recommender_weight": 0.0},
    {"recommender_weight": 0.08},
    {"overlap_penalty": 0.0},
    {"overlap_penalty": 0.4},
)
_UNSEEN_RATE = 0.5  # of asking again, where no specimen has the captures to show it
_WORST_CASE = 4  # one accepted case may be this many times as risky as accepted cases are on average


@dataclass(frozen=True, eq=False)
class Walks:
    """Cases in which every possible retake was taken, so that any threshold can be tried on them afterwards."""

    gains: Floats  # cases × retakes: the gain before each; NaN once the specimen has no capture left
    losses: Floats  # cases × (1 + retakes): one less the confidence in the true label, after that many

    def retakes_per_case(self, threshold: float) -> float:
        """Where a specimen's captures run out, the case is taken to go on as the others did."""
        going = np.ones(len(self.gains), bool)
        share, total = 1.0, 0.0
        for gains in self.gains.T:
            known = going & ~np.isnan(gains)
            going = known & (gains > threshold)
            share *= going.sum() / known.sum() if known.any() else _UNSEEN_RATE
            total += share
        return total

    def threshold_for(self, budget: float) -> float:
        """The lowest that keeps to the budget. It is never negative: Eq. 8 asks only where a gain is expected."""
        if not budget:
            return NEVER
        candidates = np.unique(np.r_[0.0, self.gains[self.gains > 0]])
        low, high = 0, len(candidates) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if self.retakes_per_case(candidates[middle]) <= budget else (middle + 1, high)
        return float(candidates[low])

    def losses_at(self, threshold: float) -> Floats:
        retakes = np.cumprod(self.gains > threshold, axis=1).sum(axis=1)
        return np.asarray(self.losses[np.arange(len(retakes)), retakes])


def walk(policy: Policy, starts: Sequence[Start]) -> Walks:
    gains, losses = (
        np.full((len(starts), policy.most_retakes), np.nan),
        np.empty((len(starts), 1 + policy.most_retakes)),
    )
    for case, start in enumerate(starts):
        shots, label = [start.first], policy.labels.index(start.label)
        for step in range(1 + policy.most_retakes):
            outlook = policy.outlook(shots)
            losses[case, step:] = 1 - outlook.probabilities[label]
            gains[case, step : step + 1] = outlook.gain
            if (shot := next_shot(start, outlook.ranking)) is None:
                break
            shots.append(shot)
    return Walks(gains, losses)


def fit_trigger(
    policy: Policy, starts: Sequence[Start], groups: Indices, budget: float, seed: int, report: Report
) -> Policy:
    """The starts' shots come from out of fold. An unusable first shot is repeated whatever the threshold."""
    usable = [start for start in starts if not start.first.fault] or list(starts)
    if len(usable) > _MOST_CASES:
        usable = [usable[index] for index in np.random.default_rng(seed).permutation(len(usable))[:_MOST_CASES]]
    rankings = _RANKINGS if policy.spec.name == "auto" else _RANKINGS[:1]
    candidates, losses = [], []
    for done, change in enumerate(rankings, 1):
        candidate = with_spec(policy, **change)
        walks = walk(candidate, usable)
        threshold = walks.threshold_for(budget)
        candidates.append(with_spec(candidate, retake_above=threshold))
        losses.append(walks.losses_at(threshold))
        report(Progress(_STAGE, done, len(rankings)))
    return candidates[choose(losses, groups[[start.row for start in usable]])]


def fit_acceptance(policy: Policy, starts: Sequence[Start], max_error: float) -> Policy:
    cases = [play(with_spec(policy, accept_from=0.0), start) for start in starts]
    ended = [case for case in cases if case.final.status != "review"]
    confidences, right = (
        np.array([case.final.confidence for case in ended]),
        np.array([case.right for case in ended], bool),
    )
    return with_spec(policy, accept_from=acceptance_threshold(confidences, right, max_error))


def acceptance_threshold(confidences: Floats, right: Flags, max_error: float) -> float:
    """The lowest confidence from which the held-out cases were wrong no more often than is allowed."""
    floor = 1 - _WORST_CASE * max_error
    order = np.argsort(-confidences, kind="stable")
    order = order[confidences[order] >= floor]
    ranked, errors = confidences[order], np.cumsum(~right[order])
    ends_tie = np.r_[ranked[1:] < ranked[:-1], True][: len(ranked)]
    allowed = np.flatnonzero((errors <= max_error * np.arange(1, len(ranked) + 1)) & ends_tie)
    if not len(allowed):
        return NEVER
    return max(floor, 0.0) if allowed[-1] == len(ranked) - 1 else float(ranked[allowed[-1]])


def with_spec(policy: Policy, **changes: float) -> Policy:
    return replace(policy, spec=policy.spec.model_copy(update=changes))
