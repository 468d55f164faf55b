"""Playing the operator: start from a stored capture, and take each retake that the policy asks for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from capture_assistant.advice.heads import Shot
from capture_assistant.advice.policy import Policy
from capture_assistant.advice.verdict import Verdict
from capture_assistant.model.manifest import Results
from capture_assistant.rig import Setting
from trainer.data.dataset import Dataset, members


@dataclass(frozen=True, eq=False)
class Start:
    """A case waiting to be played."""

    row: int  # of its first capture in the dataset
    specimen: int
    label: str
    first: Shot
    others: dict[Setting, Shot]  # what exists of the specimen
    rows: dict[Setting, int]  # and where


@dataclass(frozen=True, eq=False)
class Played:
    start: Start
    rows: list[int]  # of its shots
    first: Verdict
    final: Verdict  # still "retake" where the specimen had no capture left to give
    retakes: int  # asked for
    substituted: int

    @property
    def right(self) -> bool:
        return self.final.label == self.start.label


def starts_of(dataset: Dataset, shots: Sequence[Shot]) -> list[Start]:
    """Every capture is the first shot of one case."""
    starts = []
    for specimen, rows in enumerate(members(dataset.specimens)):
        places = {shots[row].setting: row for row in rows.tolist()}
        others = {setting: shots[row] for setting, row in places.items()}
        starts += [
            Start(row, specimen, dataset.examples[row].label, shots[row], others, places) for row in rows.tolist()
        ]
    return starts


def next_shot(start: Start, ranking: Sequence[Setting]) -> Shot | None:
    """The policy's own best among the captures that exist. Which of them turned out well plays no part."""
    return next((start.others[setting] for setting in ranking if setting in start.others), None)


def play(policy: Policy, start: Start) -> Played:
    shots = [start.first]
    first = verdict = policy.decide(shots)
    retakes = substituted = 0
    while verdict.retake is not None:
        retakes += 1
        advised = start.others.get(Setting(verdict.retake))
        shot = advised or next_shot(start, policy.outlook(shots).ranking)
        if shot is None:
            break
        substituted += advised is None
        shots.append(shot)
        verdict = policy.decide(shots)
    return Played(
        start, [start.row, *(start.rows[shot.setting] for shot in shots[1:])], first, verdict, retakes, substituted
    )


def summarise(cases: Sequence[Played]) -> Results:
    accepted = [case for case in cases if case.final.status == "accept"]
    labels = sorted({case.start.label for case in cases})
    retakes = sum(case.retakes for case in cases)
    return Results(
        specimens=len({case.start.specimen for case in cases}),
        cases=len(cases),
        first_shot=fmean(case.first.label == case.start.label for case in cases),
        with_advice=fmean(case.right for case in cases),
        balanced=fmean(fmean(case.right for case in cases if case.start.label == label) for label in labels),
        retakes_per_case=retakes / len(cases),
        accepted=len(accepted) / len(cases),
        right_when_accepted=fmean(case.right for case in accepted) if accepted else None,
        substituted=sum(case.substituted for case in cases) / max(retakes, 1),
        unavailable=sum(case.final.status == "retake" for case in cases) / max(retakes, 1),
    )
