"""Makes a vision transformer faster where validation shows no loss: it runs fewer blocks, and on fewer patches.

Late blocks recognise kinds of object. An easy task is often done as well by earlier ones.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from capture_assistant.model.backbone import Backbone, Floats, VitSpec
from capture_assistant.model.engine_protocol import Engine
from capture_assistant.runs.options import TrainingOptions
from capture_assistant.tasks.events import Progress
from trainer.calibration.fusion import MultiShotCases, compare_logits
from trainer.data.cache_files import cache_folder, cached_path, read_cached, write_cached
from trainer.data.dataset import Dataset
from trainer.data.features import engine_for, features_of
from trainer.evaluation.model_selection import accuracy, can_choose, is_non_inferior
from trainer.evaluation.monitor import TrainingMonitor
from trainer.recipes.classifier_search import ClassifierSearch
from trainer.recipes.detail.trial import TRIAL_CAPTURES
from trainer.recoursenet.training_method import training_method

_STAGE = "Trying a faster network"
_MAX_ACCURACY_LOSS = 0.005  # on one shot
_MAX_LOG_LOSS_RISE = 0.01  # nats, after calibration
_SMALLER_SCALE = 0.75  # of the input's side, which leaves a little over half of the patches


def pruned(
    whole: Backbone,
    at_size: Callable[[int], Backbone] | None,
    dataset: Dataset,
    project_folder: Path,
    options: TrainingOptions,
    monitor: TrainingMonitor,
) -> Backbone:
    """Return the fastest form of a backbone whose linear head does as well as the whole one's on a sample.

    ``at_size`` loads the backbone for a smaller input. That is tried only where half of the blocks were enough.
    """
    network, size = whole.spec.network, whole.spec.preprocessing.size
    # Validation on confounded data rests on too few captures to show that nothing is lost.
    is_reliable = can_choose(dataset.groups) and not dataset.confounding.factors
    if not (isinstance(network, VitSpec) and is_reliable and training_method(options.policy).tunes_by_validation):
        return whole
    trial = _PruningTrial(whole, dataset.sample(TRIAL_CAPTURES), project_folder, options, monitor)
    depths = network.taps[-2:0:-1]  # the first tap alone is too little for the shot checks
    best = whole
    for depth in monitor.until_stopped(_STAGE, depths):
        truncated = whole.truncated(depth)
        if not trial.passes(trial.whole_features[:, : _feature_count(truncated)]):
            break
        best = truncated
    else:
        if at_size and size and best is not whole and not monitor.stopped:
            smaller = at_size(round(_SMALLER_SCALE * size)).truncated(depths[-1])
            if trial.passes(trial.features_from(smaller)):
                return smaller
    monitor.report(Progress(_STAGE, 1, 1, can_keep=True))
    if best is not whole:
        _copy_features(dataset, whole, best, engine_for(whole, options.device, int8=options.int8), project_folder)
    return best


@dataclass(frozen=True, eq=False)
class _PruningTrial:
    """Compares the features of faster networks with the whole one's, on the same sample and folds."""

    whole: Backbone
    sample: Dataset
    project_folder: Path
    options: TrainingOptions
    monitor: TrainingMonitor

    @cached_property
    def whole_features(self) -> Floats:
        """The whole network's features, (captures, features). A truncated network's are the first of them."""
        return self.features_from(self.whole)

    def features_from(self, backbone: Backbone) -> Floats:
        """Return a network's features of the sample."""
        engine = engine_for(backbone, self.options.device, int8=self.options.int8)
        return features_of(self.sample.examples, backbone, engine, self.project_folder, self.monitor.report).values

    def passes(self, features: Floats) -> bool:
        """Return whether features are shown to do as well as the whole network's, by a test of non-inferiority.

        On a hard task, the log loss of a hundred specimens is too uncertain for that, and the whole network stays.
        """
        sample, logits = self.sample, [self._whole_logits, self._logits(features)]
        (whole_losses, losses), groups = compare_logits(logits, sample, MultiShotCases.draw(sample, self.options.seed))
        accuracy_loss = accuracy(sample, logits[0]) - accuracy(sample, logits[1])
        return accuracy_loss <= _MAX_ACCURACY_LOSS and is_non_inferior(losses, whole_losses, groups, _MAX_LOG_LOSS_RISE)

    @cached_property
    def _whole_logits(self) -> Floats:
        return self._logits(self.whole_features)

    def _logits(self, features: Floats) -> Floats:
        search = ClassifierSearch.of(self.sample, features, self.options)
        return search.cross_fit(search.untuned).logits


def _copy_features(dataset: Dataset, whole: Backbone, truncated: Backbone, engine: Engine, project: Path) -> None:
    """Fill a truncated network's cache from the whole one's, so that no capture is read a second time."""
    source, target = (cache_folder(project, "features", each, engine) for each in (whole, truncated))
    for example in dataset.examples:
        if not cached_path(target, example).exists() and (row := read_cached(source, example)):
            write_cached(target, example, row | {"features": row["features"][: _feature_count(truncated)]})


def _feature_count(backbone: Backbone) -> int:
    assert isinstance(backbone.spec.network, VitSpec)
    return backbone.spec.network.features
