"""Backups, made while the project is in use. Files never change, so each backup adds only new ones, and a catalogue."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from capture_assistant.errors import ProjectError, cause
from capture_assistant.files import PARTIAL, digest, write_atomically
from capture_assistant.language import tr
from capture_assistant.project import locks, sites
from capture_assistant.project.importing import OnProgress
from capture_assistant.project.project import CAPTURE_PATH, CATALOGUE, Project, require_empty
from capture_assistant.project.records import CaptureFile
from capture_assistant.rig import counted, join_words

KEPT = 30  # catalogues
_CATALOGUES, _STAMP = "catalogues", "%Y-%m-%dT%H%M%SZ"
_OTHER_FILES = ("photos/*", "models/*", "backbones/*", "runs/*/*")


@dataclass(frozen=True)
class Copied:
    folder: Path
    files: int
    unsound: int  # captures' files that were missing or altered, and so were not copied

    def words(self, done: str) -> str:
        unsound = tr(
            " Missing or altered, and not copied: {files}; check the project.", files=counted(self.unsound, "file")
        )
        return tr(
            "{done} {folder}, with {new_files}.{unsound}",
            done=done,
            folder=self.folder,
            new_files=counted(self.files, "new file"),
            unsound=unsound * bool(self.unsound),
        )


def home_in(folder: Path, project: Project) -> Path:
    """Several projects may share one place."""
    code = sites.code_of(project.catalogue.site)
    return next(folder.glob(f"*-backup-{code}"), folder / f"{project.name}-backup-{code}")


def times_of(backup: Path) -> list[str]:
    """Of its catalogues, oldest first, in UTC."""
    return sorted(path.stem for path in backup.glob(f"{_CATALOGUES}/[0-9]*.sqlite"))


def hours_since(backup: Path) -> float:
    taken = (datetime.strptime(each, _STAMP).replace(tzinfo=UTC) for each in times_of(backup)[-1:])
    return next((abs(datetime.now(UTC) - each).total_seconds() / 3600 for each in taken), float("inf"))


def back_up(project: Project, folder: Path, on_progress: OnProgress | None = None) -> Copied:
    """The catalogue is copied first and named last, so one that can be restored has all its files."""
    if not folder.is_dir():
        raise ProjectError(tr("The backup folder {folder} does not exist; is its drive plugged in?", folder=folder))
    if folder.resolve().is_relative_to(project.folder):
        raise ProjectError(tr("{folder} is inside the project, so choose another place for its backup.", folder=folder))
    home = home_in(folder, project)
    partial = home / _CATALOGUES / f"{PARTIAL}catalogue"
    try:
        with locks.changing_files(project.folder) if os.access(project.folder, os.W_OK) else nullcontext():
            partial.parent.mkdir(parents=True, exist_ok=True)
            partial.unlink(missing_ok=True)
            project.catalogue.copy_to(partial)
            copied = _copy_files(project.folder, home, _files_named_in(partial), on_progress)
            partial.replace(partial.with_name(f"{datetime.now(UTC):{_STAMP}}.sqlite"))
            _prune(home)
    except (OSError, sqlite3.DatabaseError) as error:
        raise ProjectError(tr("Cannot back up to {folder}: {cause}.", folder=folder, cause=cause(error))) from error
    return copied


def restore(backup: Path, folder: Path, time: str | None = None, on_progress: OnProgress | None = None) -> Copied:
    """Into a new folder, so that nothing is overwritten. A time may be cut short, as to a date."""
    inside = [each for each in backup.glob("*-backup-*") if times_of(each)]
    if len(inside) > 1:
        names = join_words(sorted(each.name for each in inside))
        raise ProjectError(tr("{backup} holds several projects; choose among {names}.", backup=backup, names=names))
    backup = inside[0] if inside else backup
    if not (times := times_of(backup)):
        raise ProjectError(
            tr("{backup} is not a backup; choose one folder that is named like 'study-backup-1A2B3C'.", backup=backup)
        )
    if not (chosen := [each for each in times if each.startswith(time or "")]):
        raise ProjectError(
            tr(
                "{backup} has no backup of '{time}'; write a date from {first} to {last}, in that form.",
                backup=backup,
                time=time,
                first=times[0][:10],
                last=times[-1][:10],
            )
        )
    require_empty(folder, tr("the restored project"))
    catalogue = backup / _CATALOGUES / f"{chosen[-1]}.sqlite"
    try:
        copied = _copy_files(backup, folder, _files_named_in(catalogue), on_progress)
        write_atomically(folder / CATALOGUE, catalogue.read_bytes())
    except (OSError, sqlite3.DatabaseError) as error:
        raise ProjectError(
            tr(
                "Cannot restore {catalogue} to {folder}: {cause}.",
                catalogue=catalogue,
                folder=folder,
                cause=cause(error),
            )
        ) from error
    return copied


def _copy_files(
    source: Path, target: Path, captures: Mapping[CaptureFile, bool], on_progress: OnProgress | None
) -> Copied:
    others = (path for pattern in _OTHER_FILES for path in source.glob(pattern) if not path.name.startswith("."))
    hashes = {path.relative_to(source).as_posix(): None for path in others if path.is_file()}
    wanted, copied, unsound = hashes | {file.path: file.digest for file in captures}, 0, 0
    for done, (name, expected) in enumerate(wanted.items(), 1):
        if not (target / name).exists():
            data = (source / name).read_bytes() if (source / name).is_file() else None
            if data is None or expected not in (None, digest(data)):
                unsound += captures.get(CaptureFile(name, expected or ""), True)
            else:
                write_atomically(target / name, data)
                copied += 1
        if on_progress:
            on_progress(done, len(wanted))
    return Copied(target, copied, unsound)


def _prune(home: Path) -> None:
    """Old catalogues go, and at once those from before an erasure. So do the captures that only they had."""
    catalogues = [home / _CATALOGUES / f"{each}.sqlite" for each in times_of(home)]
    erased = _rows(catalogues[-1], "SELECT count(*) FROM erased")
    kept = [each for each in catalogues[-KEPT:] if _rows(each, "SELECT count(*) FROM erased") >= erased]
    named = {row[0] for each in kept for row in _rows(each, "SELECT path FROM captures")}
    for path in home.glob("captures/*/*"):
        if path.relative_to(home).as_posix() not in named:
            path.unlink()
    for each in set(catalogues) - set(kept):
        each.unlink()


def _files_named_in(catalogue: Path) -> dict[CaptureFile, bool]:
    """With whether a capture that has not been withdrawn needs it."""
    rows = _rows(catalogue, "SELECT DISTINCT path, sha256 FROM captures")
    standing = {row[0] for row in _rows(catalogue, "SELECT path FROM captures WHERE withdrawn IS NULL")}
    return {CaptureFile(*row): row[0] in standing for row in rows if CAPTURE_PATH.fullmatch(row[0])}


def _rows(catalogue: Path, sql: str) -> list[tuple[Any, ...]]:
    with closing(sqlite3.connect(catalogue)) as db:
        return db.execute(sql).fetchall()
