"""The backbone's features for each capture, computed once and cached by content."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from capture_assistant.errors import TrainingError, cause
from capture_assistant.files import digest
from capture_assistant.jobs.events import Progress, Report
from capture_assistant.media.pictures import Picture, prepare, read_picture
from capture_assistant.media.quality import Quality, measure
from capture_assistant.model.backbone import Backbone, Floats
from capture_assistant.model.engine import Engine
from trainer.data.dataset import Example

_BATCH = {"cpu": 8, "cuda": 64}
_REVISION = 1  # raise it when decoding, preprocessing or the quality measures change
_QUALITY_COLUMNS = 3


@dataclass(frozen=True, eq=False)
class Features:
    values: Floats  # a row for each example
    qualities: list[Quality]


def cache_file(project_folder: Path, backbone: Backbone, engine: Engine) -> Path:
    key = digest(f"{_REVISION} {engine.name} {backbone.digest} {backbone.spec.model_dump_json()}".encode())
    return project_folder / "cache" / f"features-{key[:16]}.sqlite"


def extract(examples: Sequence[Example], engine: Engine, size: int, cache: Path | None, report: Report) -> Features:
    """Each batch is cached as it is done, so an interrupted run loses little."""
    paths = {example.digest: example.path for example in examples}
    try:
        with closing(_open_cache(cache)) as db:
            rows = {
                key: np.frombuffer(row, np.float32) for key, row in db.execute("SELECT * FROM rows") if key in paths
            }
            missing = [key for key in paths if key not in rows]
            report(Progress("Reading captures", len(rows), len(paths)))
            for keys, pictures in _batches(missing, paths, size, _BATCH[engine.name]):
                qualities = [astuple(measure(picture)) for picture in pictures]
                fresh = dict(zip(keys, np.c_[engine.features(pictures), qualities].astype(np.float32), strict=True))
                with db:
                    db.executemany(
                        "REPLACE INTO rows VALUES (?, ?)", [(key, row.tobytes()) for key, row in fresh.items()]
                    )
                rows |= fresh
                report(Progress("Reading captures", len(rows), len(paths)))
    except sqlite3.DatabaseError as error:
        raise TrainingError(
            f"Cannot use the feature cache {cache}, which is safe to delete: {cause(error)}."
        ) from error
    table = np.stack([rows[example.digest] for example in examples])
    return Features(
        table[:, :-_QUALITY_COLUMNS].copy(), [Quality(*row) for row in table[:, -_QUALITY_COLUMNS:].tolist()]
    )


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


def _batches(keys: list[str], paths: dict[str, Path], size: int, batch: int) -> Iterator[tuple[list[str], Picture]]:
    """The next batch is decoded while the backbone works on this one."""
    chunks = [keys[start : start + batch] for start in range(0, len(keys), batch)]

    def load(key: str) -> Picture:
        return prepare(read_picture(paths[key]), size)

    with ThreadPoolExecutor(thread_name_prefix="decode", max_workers=4) as pool:
        coming = pool.map(load, chunks[0] if chunks else [])
        for chunk, following in zip(chunks, [*chunks[1:], []], strict=False):
            pictures = np.stack(list(coming))
            coming = pool.map(load, following)
            yield chunk, pictures
