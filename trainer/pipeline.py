"""A training run: project in, model out."""

from __future__ import annotations

import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

from capture_assistant.files import write_atomically
from capture_assistant.jobs.events import Progress, Report
from capture_assistant.model.engine import make_check, open_engine
from capture_assistant.model.file import Model
from capture_assistant.model.manifest import Manifest, Provenance
from capture_assistant.project.project import Project
from trainer.backbones import load_backbone
from trainer.data.dataset import Dataset
from trainer.data.features import cache_file, extract
from trainer.evaluation.cases import summarise
from trainer.options import Options
from trainer.recourse.stages import train_stages


def train(folder: Path, options: Options, report: Report) -> Model:
    """The model is kept in the project, with a record of the run. The catalogue is only read."""
    with Project(folder) as project:
        dataset = Dataset.of_project(project)
    dataset.require_trainable()

    report(Progress("Loading the backbone", 0, 1))
    backbone = load_backbone(options.backbone)
    engine = open_engine(backbone, options.device)
    report(Progress("Loading the backbone", 1, 1))
    features = extract(dataset.examples, engine, backbone.size, cache_file(project.folder, backbone, engine), report)
    trained = train_stages(dataset, features, backbone.spec, options, report)

    manifest = Manifest(
        labels=dataset.labels,
        rig=dataset.rig,
        backbone=backbone.spec,
        quality=trained.quality,
        policy=trained.policy.spec,
        held_out=summarise(trained.held_out),
        training=_provenance(dataset, options, trained.choices),
    )
    heads = trained.heads.to_tensors() | trained.policy.tables.to_tensors()
    model = Model.assemble(manifest, backbone, heads, make_check(engine, backbone.size))
    _record_run(project.folder, model, dataset, options)
    project.models.add(model)
    return model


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


def _record_run(folder: Path, model: Model, dataset: Dataset, options: Options) -> None:
    """A model holds no identifiers, so only this record can say which captures it learned from."""
    record = {
        "version": 1,
        "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "model_id": model.id,
        "options": options.model_dump(),
        "labels": {example.id: example.label for example in dataset.examples},
    }
    write_atomically(folder / "runs" / uuid.uuid4().hex / "run.json", json.dumps(record, indent=1).encode())
