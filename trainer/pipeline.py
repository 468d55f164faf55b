"""Runs a whole training, from a project's labelled captures to a model and the record of the run."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from capture_assistant.core.errors import TrainingError
from capture_assistant.core.intervals import Estimate
from capture_assistant.core.text import join_words
from capture_assistant.model.file import Model
from capture_assistant.model.preprocessing import AudioPreprocessing
from capture_assistant.project.explaining.descriptors import seed_descriptors
from capture_assistant.project.project import Project
from capture_assistant.runs.figures import CaseSet, RunFigures
from capture_assistant.runs.limitations import limitations_of
from capture_assistant.runs.options import TEXTURE, TrainingOptions
from capture_assistant.runs.store import Run, RunStore
from capture_assistant.tasks.events import Progress
from trainer.data.audio_band import out_of_band
from trainer.data.dataset import Dataset
from trainer.data.erasure import ErasureGuard
from trainer.data.features import engine_for, features_of
from trainer.data.near_duplicates import mark_near_duplicates, near_duplicate_ids
from trainer.data.simulated_settings import with_simulated_settings
from trainer.evaluation.assessment import Assessment
from trainer.evaluation.breakdowns import expected_map
from trainer.evaluation.metrics import summarise, summarise_from
from trainer.evaluation.monitor import TrainingMonitor
from trainer.evaluation.scoring import play_model, time_verdicts
from trainer.evaluation.simulated_operator import PlayedCase
from trainer.model_fitting import fit_model
from trainer.parallel import one_thread_per_fit
from trainer.recipes import distributed
from trainer.recipes.classifier_search import ClassifierSearch, Hyperparameters
from trainer.recipes.learning_curve import LearningCurve
from trainer.recipes.policy_fitting import FittedPolicy, TrainedHeads
from trainer.recipes.retraining import EarlierModel

OnModel = Callable[[Model, Run], object]


def train(
    folder: Path, options: TrainingOptions, monitor: TrainingMonitor, on_model: OnModel = lambda *_: None
) -> tuple[Model, Run]:
    """Train a model on a project, score it on any test set, and store it in the project with a record of the run.

    ``on_model`` is called as soon as both are stored, before the plots are drawn. The catalogue is not changed.
    Raises ``TrainingError`` if the data or the options do not allow training.
    """
    if options.augment == "on" and options.recipe != "quick":
        raise TrainingError(f"Counterfactuals are made of fixed features, which {options.recipe} lacks; use quick.")
    if options.recipe != "quick" and (options.detail == "on" or options.backbone == TEXTURE):
        raise TrainingError(
            f"A patch head and the texture of sound need fixed features, which {options.recipe} lacks; use quick."
        )
    if options.recipe == "quick" and distributed.size() > 1:
        raise TrainingError("The quick recipe runs in one process; under torchrun, use --recipe finetune or scratch.")
    with Project(folder) as project, ErasureGuard(project) as guard:
        return _train_in_project(project, guard, options, monitor, on_model)


def _train_in_project(
    project: Project, guard: ErasureGuard, options: TrainingOptions, monitor: TrainingMonitor, on_model: OnModel
) -> tuple[Model, Run]:
    runs = RunStore(project.folder)
    sequence = project.catalogue.sequence()
    bound_levels = project.catalogue.setup().bound_levels
    everything = mark_near_duplicates(Dataset.of_project(project), project.folder, monitor.report)
    dataset, test_set = everything.training_and_test()
    dataset.require_trainable()
    _require_known_labels(dataset, options)

    earlier = EarlierModel.find(project, dataset, options)
    model, trained = fit_model(project.folder, dataset, options, monitor, bound_levels=bound_levels, earlier=earlier)
    choices = model.manifest.training.choices
    options = options.model_copy(update={"backbone": options.backbone_for(dataset.media)})
    unheard = []
    if isinstance(preprocessing := model.manifest.backbone.preprocessing, AudioPreprocessing):
        unheard = out_of_band(dataset, preprocessing.highest, monitor.report)
    test_set = with_simulated_settings(test_set, options)
    assessments = _assess(model, trained, test_set, project.folder, options, monitor)
    test_cases = assessments["test"].cases if "test" in assessments else []

    run = Run(
        id=uuid.uuid4().hex,
        created=datetime.now(UTC),
        number=runs.next_number(),
        sequence=sequence,
        model_id=model.id,
        options=options,
        stopped_early=monitor.stopped,
        held_out=model.manifest.held_out,
        test=summarise(test_cases) if test_cases else None,
        home=trained.home,
        from_home=model.manifest.from_home,
        test_from_home=summarise_from(trained.home, test_cases),
        promise=trained.guarantee,
        limitations=(*unheard, *limitations_of(model)),
        verdict_seconds=time_verdicts(model, dataset, options.device) if choices.relative_time > 1 else None,
        training=model.manifest.training,
    )
    figures = RunFigures(
        by_set={case_set: each.figures for case_set, each in assessments.items()},
        from_home={case_set: each.from_home for case_set, each in assessments.items() if each.from_home},
        doubling_gain=None,
        accept_from=trained.policy.spec.accept_from,
        folds=len({id(heads) for heads in trained.learned.fold_heads}),
        is_weighted=any(case.start.weight != 1 for case in trained.cases),
    )
    predictions = [prediction for each in assessments.values() for prediction in each.predictions()]
    labels = {example.id: example.label for example in dataset.examples}
    with guard.unless_erased():
        project.models.add(model)
        runs.add(run, figures, labels, predictions, list(monitor.charts.values()), near_duplicate_ids(everything))
    on_model(model, run)

    if trained.learned.patch_folds:
        trained.learned.patch_folds.save(project.folder, model.id)
    _plot(assessments, trained, options, monitor)
    doubling_gain = _plot_learning_curves(model, trained.learned, test_set, project.folder, options, monitor)
    runs.set_plots(run.id, figures.model_copy(update={"doubling_gain": doubling_gain}), list(monitor.charts.values()))
    _seed_descriptors(project.folder, model, trained.learned)
    return model, run


def _assess(
    model: Model,
    trained: FittedPolicy,
    test_set: Dataset,
    folder: Path,
    options: TrainingOptions,
    monitor: TrainingMonitor,
) -> dict[CaseSet, Assessment]:
    """Play the test set, and return every set of cases that the run has."""
    policy, held_out = trained.policy, trained.learned.held_out
    played: dict[CaseSet, tuple[list[PlayedCase], Dataset]] = {"held-out": (trained.cases, held_out)}
    if trained.simulated_cases:
        played["held-out-simulated"] = trained.simulated_cases, held_out
    play_test = partial(
        play_model,
        model,
        device=options.device,
        project=folder,
        report=monitor.report,
        bound_levels=policy.bound_levels,
    )
    if real := test_set.without_simulated_copies():
        played["test"] = play_test(real), real
    if test_set.has_simulated_copies:
        played["test-simulated"] = play_test(test_set), test_set
    return {name: Assessment(name, cases, dataset, policy, trained.home) for name, (cases, dataset) in played.items()}


def _plot(
    assessments: dict[CaseSet, Assessment], trained: FittedPolicy, options: TrainingOptions, monitor: TrainingMonitor
) -> None:
    monitor.show_validation(expected_map(trained.policy))
    for done, assessment in enumerate(assessments.values()):
        monitor.report(Progress("Plotting the results", done, len(assessments)))
        for chart in assessment.charts(options):
            monitor.show(chart)
    monitor.report(Progress("Plotting the results", len(assessments), len(assessments)))


def _plot_learning_curves(
    model: Model,
    learned: TrainedHeads,
    test_set: Dataset,
    folder: Path,
    options: TrainingOptions,
    monitor: TrainingMonitor,
) -> Estimate | None:
    """Plot accuracy against the number of specimens, and return what the last doubling of them gained.

    Only the quick recipe has a curve, since the others would have to train their networks again for each point.
    """
    if options.recipe != "quick" or monitor.stopped:
        return None
    monitor.report(Progress("Measuring the learning curve", 0, 1))
    with one_thread_per_fit():
        search = ClassifierSearch.of(learned.held_out, learned.features, options)
        curve = LearningCurve.fit(search, Hyperparameters.of(learned.choices))
    accuracies, doubling_gain = curve.held_out()
    monitor.show(curve.chart("held-out", accuracies, learned.held_out))
    if real := test_set.without_simulated_copies():
        engine = engine_for(model.backbone, options.device, int8=model.manifest.int8 is not None)
        features = features_of(real.examples, model.backbone, engine, folder, monitor.report)
        monitor.show(curve.on_test_set(real, features.values))
    monitor.report(Progress("Measuring the learning curve", 1, 1))
    return doubling_gain


def _seed_descriptors(folder: Path, model: Model, learned: TrainedHeads) -> None:
    """Cache what the app needs for finding similar captures, which it would otherwise compute one by one."""
    examples = learned.held_out.examples
    rows = [row for row, example in enumerate(examples) if example.is_real]
    descriptors = learned.heads.describe(learned.features[rows])
    seed_descriptors(folder, model.id, [examples[row].digest for row in rows], descriptors)


def _require_known_labels(dataset: Dataset, options: TrainingOptions) -> None:
    for label in (*options.label_limits, *options.always_review):
        if label not in dataset.labels:
            raise TrainingError(f"There is no label called '{label}'; the labels are {join_words(dataset.labels)}.")
