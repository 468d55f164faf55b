"""A training run: project in, model out."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from capture_assistant.errors import TrainingError
from capture_assistant.jobs.events import Progress
from capture_assistant.jobs.options import Options
from capture_assistant.jobs.runs import Prediction, Run, RunStore
from capture_assistant.model.backbone import Backbone
from capture_assistant.model.engine import make_check, open_engine
from capture_assistant.model.file import Model
from capture_assistant.model.manifest import Manifest, Provenance
from capture_assistant.project.project import Project
from capture_assistant.rig import join_words
from trainer.backbones import load_backbone
from trainer.data.dataset import Dataset
from trainer.data.features import cache_file, extract
from trainer.evaluation.baselines import curves
from trainer.evaluation.breakdowns import breakdowns
from trainer.evaluation.cases import Played, summarise
from trainer.evaluation.scoring import play_model
from trainer.evaluation.walks import sample
from trainer.evaluation.watch import Watch
from trainer.recourse.stages import Trained, train_stages


def train(folder: Path, options: Options, watch: Watch) -> tuple[Model, Run]:
    """The model is kept in the project, with a record of the run. The catalogue is only read."""
    with Project(folder) as project:
        dataset, test_set = Dataset.of_project(project).training_and_test()
    dataset.require_trainable()
    _require_known_labels(dataset, options)

    watch.report(Progress("Loading the backbone", 0, 1))
    backbone = load_backbone(options.backbone)
    watch.report(Progress("Loading the backbone", 1, 1))
    model, trained = fit_model(project.folder, dataset, backbone, options, watch)
    _plot(trained, dataset, options, watch)
    tested = play_model(model, test_set, options.device, project.folder, watch.report) if len(test_set) else []

    run = Run(
        id=uuid.uuid4().hex,
        created=datetime.now(UTC),
        model_id=model.id,
        options=options,
        stopped_early=watch.stopped,
        held_out=model.manifest.held_out,
        test=summarise(tested) if tested else None,
        promise=trained.promise,
    )
    predictions = [*_predictions(trained.held_out, dataset, test=False), *_predictions(tested, test_set, test=True)]
    project.models.add(model)
    labels = {example.id: example.label for example in dataset.examples}
    RunStore(project.folder).add(run, labels, predictions, list(watch.charts.values()))
    return model, run


def fit_model(
    folder: Path, dataset: Dataset, backbone: Backbone, options: Options, watch: Watch
) -> tuple[Model, Trained]:
    """It writes nothing but the project's feature cache."""
    engine = open_engine(backbone, options.device)
    features = extract(dataset.examples, engine, backbone.size, cache_file(folder, backbone, engine), watch.report)
    trained = train_stages(dataset, features, backbone.spec, options, watch)
    manifest = Manifest(
        labels=dataset.labels,
        rig=dataset.rig,
        backbone=backbone.spec,
        quality=trained.quality,
        policy=trained.policy.spec,
        promise=trained.promise,
        held_out=summarise(trained.held_out),
        training=_provenance(dataset, options, trained.choices),
    )
    heads = trained.heads.to_tensors() | trained.policy.tables.to_tensors()
    return Model.assemble(manifest, backbone, heads, make_check(engine, backbone.size)), trained


def _plot(trained: Trained, dataset: Dataset, options: Options, watch: Watch) -> None:
    watch.report(Progress("Playing the baselines", 0, 1))
    for chart in breakdowns(trained.policy, trained.held_out):
        watch.show(chart)
    starts = sample([case.start for case in trained.held_out], options.seed)
    for curve in curves(trained.policy, starts, dataset.groups, options.retake_budget, options.seed):
        watch.show(curve)
    watch.report(Progress("Playing the baselines", 1, 1))


def _require_known_labels(dataset: Dataset, options: Options) -> None:
    for label in (*options.label_limits, *options.always_review):
        if label not in dataset.labels:
            raise TrainingError(f"There is no label called '{label}'; the labels are {join_words(dataset.labels)}.")


def _provenance(dataset: Dataset, options: Options, choices: dict[str, float]) -> Provenance:
    return Provenance(
        recipe=options.recipe,
        seed=options.seed,
        retake_budget=options.retake_budget,
        max_error=options.max_error,
        specimens=int(dataset.specimens.max()) + 1,
        captures=len(dataset),
        simulated=any(example.simulated for example in dataset.examples),
        data_hash=dataset.hash,
        choices=choices,
    )


def _predictions(cases: Sequence[Played], dataset: Dataset, *, test: bool) -> list[Prediction]:
    return [
        Prediction(
            captures=[dataset.examples[row].id for row in case.rows],
            test=test,
            truth=case.start.label,
            first_label=case.first.label,
            label=case.final.label,
            confidence=case.final.confidence,
            status=case.final.status,
        )
        for case in cases
    ]
