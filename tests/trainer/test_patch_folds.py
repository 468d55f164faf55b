"""A retrain reuses the patch heads of the last search's folds, which stay held out."""

from dataclasses import replace

import numpy as np
import pytest

from capture_assistant.project import caches
from capture_assistant.project.importing.importer import import_folder
from capture_assistant.project.project import Project
from capture_assistant.runs.options import TrainingOptions
from tests.trainer.plates import plate_folder
from trainer.data.dataset import Dataset
from trainer.data.splits import FOLDS, UNASSIGNED, extend_folds, make_folds
from trainer.evaluation.monitor import TrainingMonitor
from trainer.pipeline import train
from trainer.recipes.detail.patch_folds import PatchFolds
from trainer.recipes.detail.patch_training import PatchProblem

OPTIONS = TrainingOptions(
    backbone="tiny", device="cpu", augment="off", simulate=False, colour="on", detail="on", resolution=64
)
PLATES = {"labels": ("good", "pit"), "radius": 22}


def test_extended_folds_keep_their_groups_and_spread_the_new_ones():
    targets, groups = np.arange(120) // 2 % 3, np.arange(120) // 2
    assigned = np.full(120, UNASSIGNED)
    for number, fold in enumerate(make_folds(targets[:59], groups[:59], seed=0)):  # the last group is half there
        assigned[fold.held_out] = number
    folds = extend_folds(assigned, targets, groups, seed=0)
    for number, fold in enumerate(folds):
        assert set(assigned[fold.held_out]) == {number, UNASSIGNED}
        assert not set(groups[fold.held_out]) & set(groups[fold.training])
        assert np.bincount(targets[fold.held_out]).tolist() == [8, 8, 8]

    groups[folds[0].held_out[0]] = groups[folds[1].held_out[0]]
    assert extend_folds(assigned, targets, groups, seed=0) is None


@pytest.mark.slow
def test_a_retrain_fits_one_patch_head_and_scores_no_capture_with_a_head_that_saw_it(tmp_path, monkeypatch):
    project, trained_on, fit = tmp_path / "project", [], PatchProblem.fit

    def recorded(problem, rows):
        trained_on.append({problem.dataset.examples[row].id for row in rows})
        return fit(problem, rows)

    def grow_and_train(seed):
        import_folder(project, plate_folder(tmp_path / f"in{seed}", 2 if seed else 20, first_seed=seed, **PLATES))
        trained_on.clear()
        return train(project, OPTIONS, TrainingMonitor())

    monkeypatch.setattr(PatchProblem, "fit", recorded)
    first, first_run = grow_and_train(0)
    by_folds = trained_on[:FOLDS]
    assert len(trained_on) == FOLDS + 1  # the trial's heads are not fitted a second time

    for seed in (1000, 2000):
        model, run = grow_and_train(seed)
        assert [len(ids) for ids in trained_on] == [run.training.captures]
        assert run.held_out.first_shot == pytest.approx(first_run.held_out.first_shot, abs=0.1)
    assert PatchFolds.load(project, first.id) is None

    known = PatchFolds.load(project, model.id)
    with Project(project) as opened:
        dataset = Dataset.of_project(opened)
        caches.prune(opened)  # as an erasure does
    held_out = [{dataset.examples[row].id for row in fold.held_out} for fold in known.folds_for(dataset, 0)]
    assert all(sum(not ids & seen for seen in by_folds) == 1 for ids in held_out)

    # Twice as many pits raise the odds of a pit by the root of two, as they would for a head that was fitted anew.
    doubled = replace(dataset, examples=[*dataset.examples, *dataset.subset(dataset.targets == 1).examples])
    shift = known.heads_for(doubled)[0].output.bias - known.heads_for(dataset)[0].output.bias
    assert shift == pytest.approx([0, np.log(2) / 2], abs=1e-6)

    assert PatchFolds.load(project, model.id) is None
    assert grow_and_train(3000)[1].training.choices.kept
    assert len(trained_on) == FOLDS + 1
