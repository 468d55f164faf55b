"""Computes the backbone's features for each capture, and caches them in the project.

The cache has one file for each capture and simulated setting, named as ``capture_assistant.project.caches`` requires.
An erasure can then delete a capture's features and keep all the others.
"""

from __future__ import annotations

import gzip
import math
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy

from capture_assistant.core.errors import TrainingError, cause
from capture_assistant.core.files import digest
from capture_assistant.media.audio.loudness import Loudness
from capture_assistant.media.image.pictures import Picture
from capture_assistant.media.image.quality import Quality
from capture_assistant.media.image.registration import signature_of
from capture_assistant.model.backbone import Backbone, Floats, Tensors
from capture_assistant.model.engine import EngineChoice, describe_engine, open_engine
from capture_assistant.model.engine_protocol import Engine, EngineOutput
from capture_assistant.model.preprocessing import Prepared
from capture_assistant.project.caches import HASH_DIGITS
from capture_assistant.tasks.events import Progress, Report
from trainer.data.dataset import Example
from trainer.data.network_inputs import READING_STAGE, Loader, load_input, prefetch_batches

_BATCH_SIZE = 32
_CACHE_REVISION = 6  # raise it when decoding, preprocessing, int8, a simulated effect or a quality measure changes


@dataclass(frozen=True, eq=False)
class Features:
    """The backbone's output and the quality measures for a list of examples, in the examples' order."""

    values: Floats  # shape (examples, features)
    qualities: list[list[float]]  # for each example, the measures that the preprocessing sets limits on
    signatures: Sequence[Picture] = ()  # small pictures by which shots are compared

    def reading(self, row: int) -> EngineOutput:
        """Return one example's results in the form that an engine gives them at the station."""
        return EngineOutput(self.values[row], self.qualities[row], self.signatures[row] if self.signatures else None)


def engine_for(backbone: Backbone, device: EngineChoice, *, int8: bool = False) -> Engine:
    """Open an engine that is tuned for throughput. With ``int8`` it is quantised, whatever error that causes."""
    return open_engine(backbone, device, int8_tolerance=math.inf if int8 else None, use="bulk")


def _cache_folder(project_folder: Path, backbone: Backbone, engine: Engine) -> Path:
    """Return the cache for one backbone on one engine, since engines' results differ slightly."""
    layout = _CACHE_REVISION, Quality._fields, Loudness._fields  # so a new quality measure starts a new cache
    key = digest(f"{layout} {describe_engine(engine)} {backbone.digest} {backbone.spec.model_dump_json()}".encode())
    return project_folder / "cache" / f"features-{key[:16]}"


def features_of(
    examples: Sequence[Example],
    backbone: Backbone,
    engine: Engine,
    project_folder: Path | None,
    report: Report,
    stage: str = READING_STAGE,
) -> Features:
    """Return the backbone's features for the examples. With a project's folder, they are cached there."""
    cache = _cache_folder(project_folder, backbone, engine) if project_folder else None
    return extract(examples, engine.features, partial(load_input, backbone.spec.preprocessing), cache, report, stage)


def extract(
    examples: Sequence[Example],
    network: Callable[[Picture], Floats],
    load: Loader,
    cache: Path | None,
    report: Report,
    stage: str,
    *,
    with_signatures: bool = True,
) -> Features:
    """Run a network on the examples that the ``cache`` folder lacks, and return the features of all examples.

    ``network`` maps a batch of shape (examples, ...) to features of shape (examples, features). Each batch is cached as
    soon as it is done, so an interrupted run loses little.
    """
    wanted = {example.key: example for example in examples}
    rows = {key: row for key, example in wanted.items() if cache and (row := _read_cached(cache, example))}
    missing = [example for key, example in wanted.items() if key not in rows]
    report(Progress(stage, len(rows), len(wanted)))
    for batch, captures in prefetch_batches(missing, load, _BATCH_SIZE):
        values = network(np.stack([capture.pixels for capture in captures]))
        for example, features, capture in zip(batch, values, captures, strict=True):
            rows[example.key] = _tensors_of(features, capture, with_signatures)
            if cache:
                _write_cached(cache, example, rows[example.key])
        report(Progress(stage, len(rows), len(wanted)))
    table = [rows[example.key] for example in examples]
    return Features(
        np.stack([row["features"] for row in table]),
        [row["measures"].tolist() for row in table],
        [row["signature"] for row in table] if with_signatures else (),
    )


def _tensors_of(features: Floats, capture: Prepared, with_signature: bool) -> Tensors:
    row: Tensors = {"features": np.array(features, np.float32), "measures": np.array(capture.measures, np.float32)}
    if with_signature:
        row["signature"] = signature_of(capture.pixels)
    return row


def _cached_path(cache: Path, example: Example) -> Path:
    return cache / f"{example.digest[:HASH_DIGITS]}-{digest(example.key.encode())[:12]}.gz"


def _read_cached(cache: Path, example: Example) -> Tensors | None:
    """Return an example's cached tensors, or None if its file is missing or damaged."""
    with suppress(OSError, EOFError, zlib.error, safetensors.SafetensorError):
        return safetensors.numpy.load(gzip.decompress(_cached_path(cache, example).read_bytes()))
    return None


def _write_cached(cache: Path, example: Example, row: Tensors) -> None:
    """Cache an example's tensors without waiting for the disk. gzip's checksum reveals a file that a crash damaged."""
    try:
        cache.mkdir(parents=True, exist_ok=True)
        _cached_path(cache, example).write_bytes(gzip.compress(safetensors.numpy.save(row), compresslevel=0))
    except OSError as error:
        raise TrainingError(
            f"Cannot use the feature cache {cache}, which is safe to delete: {cause(error)}."
        ) from error
