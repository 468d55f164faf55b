"""Chooses the resolution of the network's input, and whether a patch head is worth training, on a sample."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from capture_assistant.core.charts import MatrixChart
from capture_assistant.model.backbone import Backbone
from capture_assistant.runs.options import TrainingOptions
from capture_assistant.tasks.events import Progress
from trainer.calibration.fusion import compare_logits
from trainer.data.dataset import Dataset
from trainer.data.patches import PatchCache
from trainer.data.picture_sizes import typical_side
from trainer.evaluation.model_selection import accuracy, best_beyond_noise, can_choose
from trainer.evaluation.monitor import TrainingMonitor
from trainer.recipes.detail.patch_folds import PatchFolds
from trainer.recipes.detail.trial import TRIAL_CAPTURES, Trial, run_trial
from trainer.recoursenet.training_method import training_method

_STAGE = "Trying finer detail"
_SCALES = (1.5, 2.0)  # of the backbone's usual input
_HEAD_NAMES = {"pooled": "Whole capture", "patches": "Patches", "both": "Both"}


@dataclass(frozen=True, eq=False)
class DetailPlan:
    """What the trial on a sample settled."""

    backbone: Backbone
    has_patch_head: bool
    gain: float | None = None  # in accuracy on one shot; None if nothing was tried
    patch_folds: PatchFolds | None = None  # fitted on this backbone already, so they need not be again


def plan_detail(
    backbone: Backbone,
    at_size: Callable[[int], Backbone] | None,
    dataset: Dataset,
    cache: PatchCache,
    options: TrainingOptions,
    monitor: TrainingMonitor,
) -> DetailPlan:
    """Try the heads at the backbone's resolution, and at higher ones for as long as each is better than the last.

    ``at_size`` loads the backbone for another size of input. Without it, the resolution stays as it is.
    """
    may_try = training_method(options.policy).tunes_by_validation and can_choose(dataset.groups)
    if options.detail == "off" or not may_try:
        return DetailPlan(backbone, has_patch_head=options.detail == "on")
    sample = dataset.sample(TRIAL_CAPTURES)
    trials: list[Trial] = []
    winner = None
    for size in monitor.until_stopped(
        _STAGE, [None, *(_larger_sizes(backbone, sample, cache.project_folder) if at_size else [])]
    ):
        candidate = at_size(size) if at_size and size else backbone
        trials.append(run_trial(candidate, sample, cache, options, monitor, is_first=winner is None))
        if winner and not _is_better(trials[-1], winner):
            break
        winner = trials[-1]
        if len(winner.stacks) == 1:
            return DetailPlan(backbone, has_patch_head=False)
    assert winner
    monitor.report(Progress(_STAGE, 1, 1, can_keep=True))
    monitor.show_validation(_chart(trials, winner))
    gain = accuracy(sample, winner.best.logits) - accuracy(sample, trials[0].stacks[0].logits)
    has_patch_head = winner.best.kind != "pooled"
    patch_folds = winner.patch_folds if has_patch_head and len(sample) == len(dataset) else None
    return DetailPlan(winner.backbone, has_patch_head, gain, patch_folds)


def _larger_sizes(backbone: Backbone, dataset: Dataset, project_folder: Path) -> list[int]:
    """Return the sizes of input to try, which are those for which the pictures have enough pixels."""
    usual = backbone.spec.preprocessing.size
    if usual is None:
        return []
    side = typical_side(dataset.examples, project_folder)
    return [round(scale * usual) for scale in _SCALES if scale * usual <= side]


def _is_better(larger: Trial, smaller: Trial) -> bool:
    """Return whether a higher resolution is worth its time.

    Where a patch head has won already, detail is known to matter, so half the usual margin will do.
    """
    search = smaller.search
    losses, groups = compare_logits([smaller.best.logits, larger.best.logits], search.dataset, search.multi_shot_cases)
    return best_beyond_noise(losses, groups, 2 if smaller.best.kind == "pooled" else 1) == 1


def _chart(trials: list[Trial], winner: Trial) -> MatrixChart:
    sample = winner.search.dataset
    usual = trials[0].backbone.spec.preprocessing.size

    def name(trial: Trial) -> str:
        size = trial.backbone.spec.preprocessing.size
        return f"{size} pixels, {(size / usual) ** 2:.1f} × the time" if size and usual else "Spectrogram"

    return MatrixChart(
        key="detail",
        title="Accuracy of one shot, by head and resolution",
        x_label="What the head reads",
        y_label="Input",
        columns=list(_HEAD_NAMES.values()),
        rows=[name(trial) for trial in trials],
        values=[[100 * accuracy(sample, each.logits) for each in trial.stacks] for trial in trials],
        unit="%",
        note=f"Held out, on {len(sample)} captures. Chosen by log loss: "
        f"{_HEAD_NAMES[winner.best.kind].lower()} ({name(winner)}).",
    )
