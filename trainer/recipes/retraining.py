"""Decides whether a run may keep the choices of the run before it, which spares it the search."""

from __future__ import annotations

from dataclasses import dataclass

from capture_assistant.advice.arrays import Linear
from capture_assistant.core.errors import ModelError, ProjectError
from capture_assistant.model.file import Model
from capture_assistant.model.manifest import TrainingChoices
from capture_assistant.project.project import Project
from capture_assistant.runs.options import TrainingOptions
from capture_assistant.runs.store import Run, RunStore
from trainer.data.dataset import Dataset
from trainer.data.simulated_settings import with_simulated_settings
from trainer.recipes.detail.patch_folds import PatchFolds

_MAX_GROWTH = 1.5  # of the captures, since the last search


@dataclass(frozen=True, eq=False)
class EarlierModel:
    """The model of the last run, whose backbone and hyperparameters a new run keeps."""

    model: Model
    patch_folds: PatchFolds | None  # of the last search, if it has a patch head and they are still in the cache

    @classmethod
    def find(cls, project: Project, dataset: Dataset, options: TrainingOptions) -> EarlierModel | None:
        """Return the last run's model if the data has only grown a little since, and nothing else has changed.

        If any of its captures is no longer trained on, the new model must owe nothing to it, since that capture may
        have been erased, or moved to the test set.
        """
        store = RunStore(project.folder)
        run = next(reversed(store.all()), None)
        if run is None or options.search == "full" or not _is_continued_by(run, options, len(dataset)):
            return None
        try:
            earlier_captures, model = store.labels(run.id).keys(), project.models.load(run.model_id)
        except (ModelError, ProjectError):
            return None
        has_grown = earlier_captures < {example.id for example in dataset.examples}
        task = dataset.labels, with_simulated_settings(dataset, options).rig
        if not has_grown or task != (model.manifest.labels, model.manifest.rig):
            return None
        return cls(model, PatchFolds.load(project.folder, model.id))

    @property
    def choices(self) -> TrainingChoices:
        """What its run settled on."""
        return self.model.manifest.training.choices

    @property
    def classifier(self) -> Linear:
        """Its linear classifier."""
        return Linear.from_tensors(self.model.heads, "classifier")


def _is_continued_by(run: Run, options: TrainingOptions, captures: int) -> bool:
    """Return whether a run's search was a whole one, with these options, on not many fewer captures."""
    searched = run.training.choices.searched_captures if run.training else None
    if searched is None or run.stopped_early or captures >= _MAX_GROWTH * searched:
        return False
    old, new = (each.for_next_run().model_dump(exclude={"search", "device"}) for each in (run.options, options))
    return old == new
