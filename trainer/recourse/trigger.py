"""Stage 3: how to rank settings, and the gain from which a retake is asked for."""

from __future__ import annotations

from collections.abc import Sequence

from capture_assistant.advice.arrays import Indices
from capture_assistant.advice.policy import Policy
from trainer.evaluation.cases import Start
from trainer.evaluation.choice import can_choose, choose
from trainer.evaluation.walks import walk
from trainer.evaluation.watch import Watch

_STAGE = "Stage 3: trigger"
_RANKINGS: tuple[dict[str, float | bool], ...] = (
    {},
    {"recommender_weight": 0.0},
    {"recommender_weight": 0.08},
    {"overlap_penalty": 0.05},
    {"overlap_penalty": 0.6},
    {"by_doubt": True},
)


def fit_trigger(policy: Policy, starts: Sequence[Start], groups: Indices, budget: float, watch: Watch) -> Policy:
    """The starts' shots come from out of fold, and ``groups`` gives the specimen of each dataset row."""
    rankings = _RANKINGS if policy.spec.name == "auto" and can_choose(groups) else _RANKINGS[:1]
    candidates, losses = [], []
    for change in watch.until_stopped(_STAGE, rankings):
        walks = walk(policy.with_spec(**change), starts)
        threshold = walks.threshold_for(budget)
        candidates.append(policy.with_spec(**change, retake_above=threshold))
        retakes = walks.taken(threshold)
        losses.append(1 - walks.confidence_in_truth(retakes))
        watch.record_cases(_STAGE, walks, retakes)
    return candidates[choose(losses, groups[[start.row for start in starts]])]
