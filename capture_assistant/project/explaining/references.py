"""Identifies the capture that a gallery shows, and finds it and its case in the catalogue."""

from __future__ import annotations

from dataclasses import dataclass

from capture_assistant.advice.verdict import UNUSABLE
from capture_assistant.core.errors import ProjectError
from capture_assistant.core.i18n import tr
from capture_assistant.project.catalogue import queries
from capture_assistant.project.catalogue.catalogue import Catalogue
from capture_assistant.project.catalogue.records import Capture
from capture_assistant.rig.simulation import Effect


@dataclass(frozen=True)
class HeldOutGuess:
    """What a run's validation made of a case, using a classifier that had not trained on it."""

    model_id: str  # of the run's final model, which is not that classifier
    label: str
    confidence: float
    truth: str  # the label that the specimen had during the run
    shots: int


@dataclass(frozen=True)
class CaptureRef:
    """A capture as a gallery shows it. Without ``capture_id``, it stands for a whole case or specimen."""

    specimen_id: str
    case_id: str | None = None
    capture_id: str | None = None
    effects: tuple[Effect, ...] = ()  # that simulate another setting
    held_out: HeldOutGuess | None = None  # in the confusion gallery

    @property
    def is_simulated(self) -> bool:
        """Whether the effects change the capture."""
        return any(effect != "unchanged" for effect in self.effects)


def find_capture(catalogue: Catalogue, ref: CaptureRef) -> Capture:
    """Return the capture that is referred to. A case stands for its last usable shot, and a specimen for its first.

    Raises ``ProjectError`` if it is no longer in use.
    """
    shots = queries.shots_of(catalogue, ref.specimen_id)
    if ref.capture_id:
        shots = [shot for shot in shots if shot.capture_id == ref.capture_id]
    elif ref.case_id:
        shots = [shot for shot in reversed(shots) if shot.case_id == ref.case_id]
    if not shots:
        raise ProjectError(tr("This capture has been withdrawn, moved or erased."))
    return catalogue.capture(next((shot for shot in shots if shot.problem not in UNUSABLE), shots[0]).capture_id)
