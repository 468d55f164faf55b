"""Runs "Try my camera", which goes from three things on a desk to live advice with no decisions on the way."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path

from capture_assistant.core.environment import data_folder
from capture_assistant.core.errors import CaptureAssistantError
from capture_assistant.core.i18n import tr
from capture_assistant.rig.axes import Axis, Rig
from capture_assistant.rig.hardware import Setup
from capture_assistant.runs.options import MIN_SPECIMENS_PER_LABEL, TrainingOptions
from capture_assistant.station import opening
from capture_assistant.station.controller import StationController
from capture_assistant.train_page.controller import TrainingController

THINGS = 3
OPTIONS = TrainingOptions(retake_budget=1, max_error=0.1, colour="on")
RIG = Rig(
    axes=(
        Axis(name="distance", levels=("far", "close"), ordered=True, up=tr("bring it closer"), down=tr("move it back")),
        Axis(name="light", levels=("less", "more"), ordered=True, up=tr("give it more light"), down=tr("shade it")),
        Axis(name="side", levels=("front", "turned"), wording={"front": tr("show its front"), "turned": tr("turn it")}),
    )
)


class _Stage(Enum):
    COLLECTING = auto()
    TRAINING = auto()
    DONE = auto()


def create_tour_project(things: Sequence[str]) -> Path:
    """Create a project with the tour's rig and these things as its labels, and return its folder."""
    labels = tuple(dict.fromkeys(filter(None, map(str.strip, things))))
    if len(labels) < THINGS:
        raise CaptureAssistantError(tr("Name {count} different things.", count=THINGS))
    folders = (data_folder() / f"My desk {number}" for number in itertools.count(1))
    folder = next(folder for folder in folders if not folder.exists())
    opening.create_project(folder, RIG, Setup(labels=labels))
    return folder


class CameraTour:
    """Leads a newcomer through collecting, training and activating. For the window's thread.

    Each thing is shown twice, as two specimens, which is the minimum for training.
    """

    def __init__(self, station: StationController, training: TrainingController) -> None:
        self._station, self._training = station, training
        self._labels = station.state.setup.labels
        self._stage = _Stage.COLLECTING
        station.submit(station.session.collect, *self._labels)

    def advance(self) -> str:
        """Take the next step if one is due, and return what to tell the newcomer."""
        if self._stage is _Stage.COLLECTING:
            return self._collect()
        if self._stage is _Stage.TRAINING:
            return self._train()
        return tr(
            "Done. Show one of the things from afar, or in shade, and capture it: the app will say how to do better."
        )

    def _collect(self) -> str:
        state, needed = self._station.state, MIN_SPECIMENS_PER_LABEL * len(self._labels)
        if not state.collecting:
            return tr("Choose Collect above to go on.")
        counts = dict(state.collecting.specimens)
        counts[state.collecting.label] = counts.get(state.collecting.label, 0) + state.decided
        done = sum(min(counts.get(label, 0), MIN_SPECIMENS_PER_LABEL) for label in self._labels)
        if done < needed:
            turn = min(done + (not state.decided), needed)
            return tr(
                "Turn {turn} of {needed}. Each thing comes twice: hold it in view, as the card says.",
                turn=turn,
                needed=needed,
            )
        if not self._training.state.can_train:
            return tr("The pictures are taken. Install the trainer on the Train page, and this goes on by itself.")
        if not self._training.jobs.state.activity:
            self._stage = _Stage.TRAINING
            self._training.train(OPTIONS)
        return tr("The pictures are taken.")

    def _train(self) -> str:
        job, training = self._training.jobs.state, self._training.state
        if job.activity:
            return tr("Learning your things. {activity}.", activity=job.text)
        if not training.runs:
            return tr("{message} You can try again on the Train page.", message=job.message)
        self._stage = _Stage.DONE
        self._station.submit(self._station.session.collect)
        self._station.submit(self._station.models.offer_stored, training.runs[-1].model_id, confirmed=True)
        return self.advance()
