"""Finding the level, or the setting, that has stopped working, from a station's recent shots."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from capture_assistant.advice.arrays import Flags
from capture_assistant.advice.grades import Grade
from capture_assistant.rig import Setting

_ENOUGH = 9.0  # nats of surprise: about four cases in a row, where other settings go on working
_LEAST_CHANCE = 0.05  # of a poor shot; any rig has a hand in the way now and then


@dataclass(frozen=True)
class Outcome:
    """A shot that the station judged."""

    case: str
    setting: Setting
    grade: Grade
    weight: float  # 1 when new; it fades with age
    expected: float  # the chance of a poor shot under that setting, by training
    reward: bool | None  # of a retake that followed advice, once its case is decided


@dataclass(frozen=True)
class Failure:
    levels: Setting  # the settings that have all of these fail
    cases: int  # in a row
    unusable: bool  # else the shots merely look odd

    def covers(self, setting: Setting) -> bool:
        return _has(setting, self.levels)


def failures_in(outcomes: Sequence[Outcome]) -> list[Failure]:
    """The outcomes are oldest first. One good shot ends a failure, and so does enough fading.

    Unusable shots are searched first, since on a camera unlike training's every shot is odd.
    """
    found: list[Failure] = []
    for worst in (Grade.UNUSABLE, Grade.ODD):
        while failure := _likeliest(
            [each for each in outcomes if not any(f.covers(each.setting) for f in found)], worst
        ):
            found.append(failure)
    return found


def _likeliest(outcomes: Sequence[Outcome], worst: Grade) -> Failure | None:
    poor = np.array([each.grade <= worst for each in outcomes], bool)
    numbers: dict[Setting, int] = {}
    places = np.array([numbers.setdefault(each.setting, len(numbers)) for each in outcomes], int)
    settings = [setting for setting, number in numbers.items() if setting and poor[places == number][-1]]
    suspects = dict.fromkeys([*(Setting({axis: s[axis]}) for s in settings for axis in s), *settings])
    streaks = {
        suspect: _streak(outcomes, poor, np.array([_has(each, suspect) for each in numbers])[places])
        for suspect in suspects
    }
    surprise, shots = max(streaks.values(), key=lambda streak: streak[0], default=(0.0, []))
    if surprise < _ENOUGH:
        return None
    # Until the shots tell two levels apart, only their combination is blamed.
    shared = {
        axis: level for axis, level in shots[0].setting.items() if all(s.setting.get(axis) == level for s in shots)
    }
    return Failure(Setting(shared), len(shots), all(each.grade == Grade.UNUSABLE for each in shots))


def _streak(outcomes: Sequence[Outcome], poor: Flags, inside: Flags) -> tuple[float, list[Outcome]]:
    """A suspect's poor shots since its last good one, one for each case, and how surprising they are."""
    start = int(np.flatnonzero(inside & ~poor).max(initial=-1)) + 1
    rows = start + np.flatnonzero(inside[start:])
    if not len(rows):
        return 0.0, []
    meanwhile = poor[rows[0] :][~inside[rows[0] :]]
    chance = max(_LEAST_CHANCE, (meanwhile.sum() + 0.5) / (len(meanwhile) + 1))
    shots = list({outcomes[row].case: outcomes[row] for row in rows.tolist()}.values())
    return sum(-each.weight * float(np.log(max(chance, each.expected))) for each in shots), shots


def _has(setting: Setting, levels: Setting) -> bool:
    return all(setting.get(axis) == level for axis, level in levels.items())
