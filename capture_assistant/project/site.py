"""The records from which a station learns its site. Nothing else is stored, so a late label or an undo just counts."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from capture_assistant.advice.grades import Grade
from capture_assistant.advice.verdict import ALWAYS_REVIEWED
from capture_assistant.project.catalogue import Catalogue
from capture_assistant.rig import Setting

_MOST_SHOTS = 1500  # by then the oldest have all but faded
_SHOTS = """
SELECT judged.created, judged.case_id, judged.model_id, coalesce(judged.grade, 0) AS grade,
    coalesce(judged.declined, shot.setting) AS setting, coalesce(judged.declined, shot.advice_id) AS advice,
    shot.origin, last.status, last.reason, last.label AS guess,
    (SELECT label FROM labels WHERE specimen_id = shot.specimen_id AND withdrawn IS NULL ORDER BY rowid DESC) AS label
FROM verdicts AS judged
CROSS JOIN captures AS shot
    ON shot.id = coalesce(judged.capture_id, (SELECT id FROM captures WHERE case_id = judged.case_id))
CROSS JOIN verdicts AS last ON last.rowid = (SELECT max(rowid) FROM verdicts WHERE case_id = judged.case_id)
WHERE coalesce(judged.grade, judged.declined) IS NOT NULL AND shot.withdrawn IS NULL
    AND (SELECT site FROM cases WHERE id = judged.case_id) IS NULL
    AND judged.created > (SELECT coalesce(max(created), '') FROM site_choices WHERE choice = 'reset')
ORDER BY judged.rowid DESC LIMIT ?
"""


@dataclass(frozen=True)
class JudgedShot:
    taken: datetime
    case: str
    setting: Setting
    grade: Grade
    advised: bool
    went_well: bool | None  # its case: right by a person's label, or accepted until there is one


def is_learning(catalogue: Catalogue) -> bool | None:
    """None until somebody has chosen."""
    rows = catalogue.query("SELECT choice FROM site_choices WHERE choice != 'reset' ORDER BY rowid DESC LIMIT 1")
    return rows[0][0] == "on" if rows else None


def recent_shots(catalogue: Catalogue, model_id: str) -> list[JudgedShot]:
    """Since the last reset, oldest first. Declined advice counts as an unusable shot.

    A lamp stays broken for the next model, but the old one's rewards do not count. Nor do simulated and real shots mix.
    """
    rows, setting_of = catalogue.query(_SHOTS, _MOST_SHOTS), cache(lambda text: Setting(json.loads(text)))
    shots = []
    for row in reversed(rows):
        is_open = row["status"] == "retake" or row["reason"] == ALWAYS_REVIEWED
        went_well = row["label"] == row["guess"] if row["label"] else None if is_open else row["status"] == "accept"
        went_well = went_well if row["model_id"] == model_id else None
        if row["origin"] == rows[0]["origin"]:
            taken, setting = datetime.fromisoformat(row["created"]), setting_of(row["setting"])
            shots.append(
                JudgedShot(taken, row["case_id"], setting, Grade(row["grade"]), bool(row["advice"]), went_well)
            )
    return shots
