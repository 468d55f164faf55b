"""What a case comes to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from capture_assistant.language import tr

Status = Literal["accept", "retake", "review"]

UNCERTAIN, UNFAMILIAR, ALWAYS_REVIEWED, POSSIBLE_MISS = "uncertain", "unfamiliar", "always reviewed", "possible miss"
SILENT, ONLY_NOISE = "silent", "only noise"
NOTHING_SAID = SILENT, ONLY_NOISE
# The reasons for which a shot is kept out of the case, each with its words for the operator.
UNUSABLE = {
    "too dark": tr("The picture is too dark."),
    "too bright": tr("The picture is too bright."),
    "blank": tr("The picture is blank."),
    SILENT: tr("Nothing was heard."),
    "clipped": tr("It is far too loud, and clips."),
    ONLY_NOISE: tr("Only background noise was heard."),
    UNFAMILIAR: tr("This is unlike anything that the model was trained on."),
}


@dataclass(frozen=True)
class Verdict:
    """Public. Fields may be added, never renamed."""

    status: Status
    label: str  # the best guess from all the case's usable shots; always set
    confidence: float  # 0 to 1, calibrated
    retake: dict[str, str] | None  # the whole setting to use next
    instruction: str  # for the operator; empty when the verdict is to accept
    probabilities: dict[str, float]
    reason: str | None  # why it is not accepted: one of the reasons above


def percent(share: float) -> str:
    """Never 100%: no calibration can promise that."""
    return f"{min(share, 0.99):.0%}"
