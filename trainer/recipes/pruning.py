"""Makes a vision transformer faster where validation shows no loss: it runs fewer blocks, and on fewer patches.

Late blocks recognise kinds of object. A texture, a colour or a defect is often told as well by earlier ones.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from capture_assistant.model.backbone import Backbone, Floats, VitSpec
from capture_assistant.runs.options import TrainingOptions
from capture_assistant.tasks.events import Progress
from trainer.calibration.fusion import MultiShotCases, compare_logits
from trainer.data.dataset import Dataset
from trainer.data.features import engine_for, features_of
from trainer.data.patches import PatchCache
from trainer.data.truncated_caches import TruncatedCaches
from trainer.evaluation.model_selection import accuracy, can_choose, is_non_inferior
from trainer.evaluation.monitor import TrainingMonitor
from trainer.recipes.classifier_search import ClassifierSearch
from trainer.recipes.detail.resolution import DetailPlan
from trainer.recipes.detail.trial import TRIAL_CAPTURES, run_trial
from trainer.recoursenet.training_method import training_method

_STAGE = "Trying a faster network"
_MAX_ACCURACY_LOSS = 0.005  # on one shot
_MAX_LOG_LOSS_RISE = 0.01  # nats, after calibration
_SMALLER_SCALE = 0.75  # of the input's side, which leaves a little over half of the patches


def pruned(
    plan: DetailPlan,
    at_size: Callable[[int], Backbone] | None,
    dataset: Dataset,
    cache: PatchCache,
    options: TrainingOptions,
    monitor: TrainingMonitor,
) -> Backbone:
    """Return the fastest form of the plan's backbone that does as well as the whole on a sample.

    ``at_size`` loads the backbone for a smaller input. That is tried only where half of the blocks were enough.
    """
    whole, network = plan.backbone, plan.backbone.spec.network
    # Validation on confounded data rests on too few captures to show that nothing is lost.
    is_reliable = can_choose(dataset.groups) and not dataset.confounding.factors
    if not (isinstance(network, VitSpec) and is_reliable and training_method(options.policy).tunes_by_validation):
        return whole
    trial = _PruningTrial(plan, dataset.sample(TRIAL_CAPTURES), cache, options, monitor)
    engine = engine_for(whole, options.device, int8=options.int8)
    depths = network.taps[-2:0:-1]  # the first tap alone is too little for the shot checks
    best = whole
    for depth in monitor.until_stopped(_STAGE, depths):
        caches = TruncatedCaches(cache, whole, whole.truncated(depth), engine)
        if not trial.passes_truncated(caches):
            break
        best = caches.shallow
    else:
        size = whole.spec.preprocessing.size
        if at_size and size and best is not whole and not plan.has_patch_head and not monitor.stopped:
            smaller = at_size(round(_SMALLER_SCALE * size)).truncated(depths[-1])
            if trial.passes(smaller):
                return smaller
    monitor.report(Progress(_STAGE, 1, 1, can_keep=True))
    if best is not whole:
        caches = TruncatedCaches(cache, whole, best, engine)
        caches.copy_features(dataset.examples)
        caches.copy_patches(dataset.examples if plan.has_patch_head else ())
    return best


@dataclass(frozen=True, eq=False)
class _PruningTrial:
    """Compares faster networks with the whole one, on the same sample and folds."""

    plan: DetailPlan
    sample: Dataset
    cache: PatchCache
    options: TrainingOptions
    monitor: TrainingMonitor

    def passes_truncated(self, caches: TruncatedCaches) -> bool:
        """Return whether a truncated network does as well. It never has to run, since the whole one has."""
        _ = self._whole_logits  # which fills the whole network's cache
        caches.copy_features(self.sample.examples)
        caches.copy_patches(self.sample.examples if self.plan.has_patch_head else ())
        if self.passes(caches.shallow):
            return True
        caches.discard()
        return False

    def passes(self, candidate: Backbone) -> bool:
        """Return whether a network is shown to do as well as the whole one, by a test of non-inferiority.

        On a hard task, the log loss of a hundred specimens is too uncertain for that, and the whole network stays.
        """
        sample, logits = self.sample, [self._whole_logits, self._logits(candidate)]
        (whole_losses, losses), groups = compare_logits(logits, sample, MultiShotCases.draw(sample, self.options.seed))
        accuracy_loss = accuracy(sample, logits[0]) - accuracy(sample, logits[1])
        return accuracy_loss <= _MAX_ACCURACY_LOSS and is_non_inferior(losses, whole_losses, groups, _MAX_LOG_LOSS_RISE)

    @cached_property
    def _whole_logits(self) -> Floats:
        return self._logits(self.plan.backbone) if self.plan.logits is None else self.plan.logits

    def _logits(self, backbone: Backbone) -> Floats:
        """Return the sample's out-of-fold logits, from the heads that the plan has."""
        sample, options = self.sample, self.options
        if self.plan.has_patch_head:
            return run_trial(backbone, sample, self.cache, options, self.monitor, is_first=False).best.logits
        engine = engine_for(backbone, options.device, int8=options.int8)
        features = features_of(sample.examples, backbone, engine, self.cache.project_folder, self.monitor.report)
        search = ClassifierSearch.of(sample, features.values, options)
        return search.cross_fit(search.untuned).logits
