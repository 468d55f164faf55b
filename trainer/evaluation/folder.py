"""Scoring a model on a folder of labelled captures."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from capture_assistant.advice.advisor import rule_of
from capture_assistant.advice.heads import Heads, Shot
from capture_assistant.errors import TrainingError
from capture_assistant.files import digest
from capture_assistant.jobs.events import Report
from capture_assistant.media.pictures import read_bytes
from capture_assistant.media.quality import QualityLimits
from capture_assistant.model.engine import EngineChoice, open_engine
from capture_assistant.model.file import Model
from capture_assistant.model.manifest import Results
from capture_assistant.project.folders import Entry, read_folder
from capture_assistant.rig import join_words
from trainer.data.dataset import Dataset, Example
from trainer.data.features import Features, extract
from trainer.evaluation.cases import play, starts_of, summarise


def evaluate(model: Model, folder: Path, device: EngineChoice, report: Report) -> Results:
    dataset = dataset_of(folder, model)
    heads, policy = rule_of(model)
    features = extract(
        dataset.examples, open_engine(model.backbone, device, model.check), model.backbone.size, None, report
    )
    shots = read_shots(heads, model.manifest.quality, dataset, features, range(len(dataset)))
    return summarise([play(policy, start) for start in starts_of(dataset, shots)])


def read_shots(
    heads: Heads, limits: QualityLimits, dataset: Dataset, features: Features, rows: Sequence[int]
) -> list[Shot]:
    return [
        heads.read(
            features.values[row],
            dataset.examples[row].setting,
            dataset.codes[row],
            limits.fault(features.qualities[row]),
        )
        for row in rows
    ]


def dataset_of(folder: Path, model: Model) -> Dataset:
    rig, labels = model.manifest.rig, model.manifest.labels
    entries = read_folder(folder, rig).entries
    named = {entry.specimen: entry.label for entry in entries if entry.specimen and entry.label}
    examples = [
        _example(entry, label, model) for entry in entries if (label := entry.label or named.get(entry.specimen or ""))
    ]
    if not any(example.label in labels for example in examples):
        raise TrainingError(f"No capture in {folder} has one of the model's labels ({join_words(labels)}).")
    return Dataset(rig, examples)


def _example(entry: Entry, label: str, model: Model) -> Example:
    setting = model.manifest.rig.setting(entry.setting)
    specimen = entry.specimen or entry.name
    return Example(entry.name, entry.path, digest(read_bytes(entry.path)), label, specimen, entry.subject, setting)
