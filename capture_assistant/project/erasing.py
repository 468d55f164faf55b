"""Erasing a subject. Only the erased records' IDs are kept, so that no merge brings them back."""

from __future__ import annotations

import json
import shutil
import sqlite3
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from capture_assistant.errors import ProjectError, cause
from capture_assistant.language import tr
from capture_assistant.project import locks, sites
from capture_assistant.project.catalogue import Catalogue, now
from capture_assistant.project.project import SET_ASIDE, Project
from capture_assistant.project.records import CaptureFile

# Parents first. A row goes if one of these columns names a record that has gone.
_BELONGS_TO = {
    "subjects": (),
    "specimens": ("subject_id",),
    "cases": ("specimen_id",),
    "labels": ("specimen_id", "case_id"),
    "captures": ("specimen_id", "case_id"),
    "verdicts": ("case_id",),
}
_GONE = "IN (SELECT id FROM erased)"


@dataclass(frozen=True)
class Erasure:
    captures: set[str]  # their IDs
    files: set[CaptureFile]  # that no other capture has


def erase(project: Project, name: str, *, is_specimen: bool = False) -> Erasure:
    """A subject with all their specimens; or one specimen, for those that have no subject."""
    catalogue = project.catalogue
    table: Literal["specimens", "subjects"] = "specimens" if is_specimen else "subjects"
    with locks.changing_files(project.folder):
        with catalogue.transaction():
            if (record_id := catalogue.id_named(table, name)) is None:
                noun = tr("specimen") if is_specimen else tr("subject")
                missing = tr("The project has no {noun} called '{name}'.", noun=noun, name=name)
                raise ProjectError(missing + sites.namesakes(catalogue, table, name))
            catalogue.log(f"{table}.erase", record_id)
            erasure = remove_records(catalogue, [record_id], None)
            remove_files(project, erasure)  # before the commit: after a kill here, the subject is there to erase again
        catalogue.compact()
    return erasure


def remove_records(catalogue: Catalogue, ids: Collection[str], site: str | None) -> Erasure:
    """Inside a transaction: those records, all that belongs to them, and any erased before that has come back."""
    catalogue.query("PRAGMA defer_foreign_keys = ON")  # a capture and a verdict name each other
    catalogue.query(
        "INSERT OR IGNORE INTO erased SELECT value, ?, ? FROM json_each(?)", now(), site, json.dumps([*ids])
    )
    for table, columns in _BELONGS_TO.items():
        for column in columns:
            catalogue.query(
                f"INSERT OR IGNORE INTO erased SELECT id, ?, ? FROM {table} WHERE {column} {_GONE}", now(), site
            )
    captures = catalogue.query(f"SELECT id, path, sha256 FROM captures WHERE id {_GONE}")
    for table in _BELONGS_TO:
        catalogue.query(f"DELETE FROM {table} WHERE id {_GONE}")
    kept = {row[0] for row in catalogue.query("SELECT path FROM captures")} if captures else set()
    return Erasure({row[0] for row in captures}, {CaptureFile(*row[1:]) for row in captures if row[1] not in kept})


def remove_files(project: Project, erasure: Erasure) -> None:
    """With all that was made from them, and the old copies of the catalogue, which name the subject too."""
    folder, cache = project.folder, project.folder / "cache"
    try:
        for file in erasure.files:
            stem = Path(file.path).stem
            for path in (
                project.path_of(file),
                cache / "thumbnails" / f"{stem}.jpg",
                *folder.glob(f"{SET_ASIDE}/{stem}*"),
            ):
                path.unlink(missing_ok=True)
        for path in folder.glob("catalogue-version-*.sqlite"):
            path.unlink()
        if (cache / "checkpoints").exists():
            shutil.rmtree(cache / "checkpoints")
        for path in cache.glob("*.sqlite"):
            _forget_features(path, {file.digest for file in erasure.files})
    except OSError as error:
        raise ProjectError(
            tr("Cannot erase {filename}: {cause}.", filename=error.filename, cause=cause(error))
        ) from error


def _forget_features(path: Path, digests: Collection[str]) -> None:
    """A row's key starts with its capture's hash. A cache that cannot be edited is removed whole."""
    try:
        with closing(sqlite3.connect(path, timeout=30)) as db, db:
            db.execute("PRAGMA secure_delete = ON")
            sql = "DELETE FROM rows WHERE substr(sha256, 1, 64) IN (SELECT value FROM json_each(?))"
            db.execute(sql, [json.dumps([*digests])])
    except sqlite3.DatabaseError:
        path.unlink()
