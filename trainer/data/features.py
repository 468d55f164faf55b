"""The backbone's features for each capture, computed once and cached by content."""

from __future__ import annotations

import math
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from capture_assistant.errors import TrainingError, cause
from capture_assistant.files import digest
from capture_assistant.jobs.events import Progress, Report
from capture_assistant.media.pictures import Picture
from capture_assistant.model.backbone import Backbone, Floats
from capture_assistant.model.engine import Engine, EngineChoice, describe, open_engine
from trainer.data.dataset import Example
from trainer.data.pixels import READING, Loader, batches, prepared

_BATCH = 32
_REVISION = 3  # raise it when decoding, preprocessing, int8, a simulated look or the quality measures change
_QUALITY_COLUMNS = 3


@dataclass(frozen=True, eq=False)
class Features:
    values: Floats  # a row for each example
    qualities: list[list[float]]  # the measures that go with the preprocessing's limits


def engine_for(backbone: Backbone, device: EngineChoice, *, int8: bool = False) -> Engine:
    """For many captures."""
    return open_engine(backbone, device, int8_tolerance=math.inf if int8 else None, use="bulk")


def cache_file(project_folder: Path, backbone: Backbone, engine: Engine) -> Path:
    key = digest(f"{_REVISION} {describe(engine)} {backbone.digest} {backbone.spec.model_dump_json()}".encode())
    return project_folder / "cache" / f"features-{key[:16]}.sqlite"


def features_of(
    examples: Sequence[Example],
    backbone: Backbone,
    engine: Engine,
    project_folder: Path | None,
    report: Report,
    stage: str = READING,
) -> Features:
    """With a project's folder, its cache is used."""
    cache = cache_file(project_folder, backbone, engine) if project_folder else None
    return extract(examples, engine.features, partial(prepared, backbone.spec.preprocessing), cache, report, stage)


def extract(
    examples: Sequence[Example],
    network: Callable[[Picture], Floats],
    load: Loader,
    cache: Path | None,
    report: Report,
    stage: str,
) -> Features:
    """Each batch is cached as it is done, so an interrupted run loses little."""
    wanted = {example.key: example for example in examples}
    try:
        with closing(_open_cache(cache)) as db:
            rows = {
                key: np.frombuffer(row, np.float32) for key, row in db.execute("SELECT * FROM rows") if key in wanted
            }
            missing = [example for key, example in wanted.items() if key not in rows]
            report(Progress(stage, len(rows), len(wanted)))
            for batch, loaded in batches(missing, load, _BATCH):
                keys = [example.key for example in batch]
                pictures, qualities = np.stack([each.pixels for each in loaded]), [each.measures for each in loaded]
                fresh = dict(zip(keys, np.c_[network(pictures), qualities].astype(np.float32), strict=True))
                with db:
                    db.executemany(
                        "REPLACE INTO rows VALUES (?, ?)", [(key, row.tobytes()) for key, row in fresh.items()]
                    )
                rows |= fresh
                report(Progress(stage, len(rows), len(wanted)))
    except sqlite3.DatabaseError as error:
        raise TrainingError(
            f"Cannot use the feature cache {cache}, which is safe to delete: {cause(error)}."
        ) from error
    table = np.stack([rows[example.key] for example in examples])
    return Features(table[:, :-_QUALITY_COLUMNS].copy(), table[:, -_QUALITY_COLUMNS:].tolist())


def _open_cache(path: Path | None) -> sqlite3.Connection:
    if path:
        path.parent.mkdir(exist_ok=True)
    db = sqlite3.connect(path or ":memory:", timeout=30)
    try:
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("CREATE TABLE IF NOT EXISTS rows (sha256 TEXT PRIMARY KEY, row BLOB NOT NULL)")
    except sqlite3.DatabaseError:
        db.close()
        raise
    return db
