"""Finding a project's missing, altered and stray files, and mending what can be mended. Nothing is deleted."""

from __future__ import annotations

import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from capture_assistant.errors import ProjectError, cause
from capture_assistant.files import PARTIAL, digest, write_atomically
from capture_assistant.language import tr
from capture_assistant.model.file import MOST_BYTES
from capture_assistant.project import locks
from capture_assistant.project.catalogue import LOST
from capture_assistant.project.importing import OnProgress
from capture_assistant.project.models import ModelStore
from capture_assistant.project.project import SET_ASIDE, Project
from capture_assistant.project.records import CaptureFile
from capture_assistant.rig import counted

SETTLED_SECONDS = 60  # a station writes a file a moment before its record
# A capture that another station took back came without its file. Other stations' rigs lie before the first row.
_FILES = f"""
SELECT DISTINCT path, sha256 FROM captures
WHERE coalesce(withdrawn, '{LOST}') = '{LOST}' OR rig_id NOT IN (SELECT id FROM rigs WHERE rowid < 0)
"""


@dataclass(frozen=True)
class Findings:
    checked: int
    missing: tuple[str, ...]  # paths in the project
    altered: tuple[str, ...]
    stray: tuple[str, ...]
    lost: tuple[str, ...] | None = None  # after mending: those of which no copy was found

    @property
    def is_sound(self) -> bool:
        return not (self.missing or self.altered or self.stray) if self.lost is None else not self.lost

    def lines(self) -> list[str]:
        kinds = {"missing": self.missing, "altered": self.altered, "stray": self.stray}
        counts = ", ".join(f"{len(paths):,} {kind}" for kind, paths in kinds.items() if paths) or tr("all is well")
        lines = [tr("Checked {files}: {counts}.", files=counted(self.checked, "file"), counts=counts)]
        if self.lost is not None and any(kinds.values()):
            lines += [
                tr("Put back {files}.", files=counted(len(self.missing) + len(self.altered) - len(self.lost), "file"))
            ]
            lines += [tr("Altered and stray files are now in '{set_aside}'.", set_aside=SET_ASIDE)] * bool(
                self.altered or self.stray
            )
        if self.lost:
            lines += [
                tr(
                    "No copy was found of {files}. Their captures are left out until one is.",
                    files=counted(len(self.lost), "file"),
                )
            ]
        named = kinds if self.lost is None else {"lost": self.lost}
        return lines + [f"{kind.capitalize()}: {path}" for kind, paths in named.items() for path in paths]


def check(project: Project, on_progress: OnProgress | None = None) -> Findings:
    faults = [*project.catalogue.query("PRAGMA integrity_check"), *project.catalogue.query("PRAGMA foreign_key_check")]
    if [row[0] for row in faults] != ["ok"]:
        raise ProjectError(tr("The catalogue of {folder} is damaged, so restore a backup.", folder=project.folder))
    wanted, missing, altered = _wanted(project), [], []
    for done, (name, expected) in enumerate(wanted.items(), 1):
        if not (project.folder / name).is_file():
            missing.append(name)
        elif not _matches(project.folder / name, expected):
            altered.append(name)
        if on_progress:
            on_progress(done, len(wanted))
    old = (
        path for path in _files_in(project.folder / "captures") if time.time() - path.stat().st_mtime > SETTLED_SECONDS
    )
    named = {row[0] for row in project.catalogue.query("SELECT path FROM captures")}
    stray = sorted({path.relative_to(project.folder).as_posix() for path in old} - named)
    return Findings(len(wanted), tuple(missing), tuple(altered), tuple(stray))


def mend(project: Project, source: Path | None = None, on_progress: OnProgress | None = None) -> Findings:
    """Copies are looked for by their contents: among the strays, and anywhere in the source, such as a backup."""
    if source and not source.is_dir():
        raise ProjectError(tr("The folder {source} does not exist; is its drive plugged in?", source=source))
    try:
        with locks.changing_files(project.folder):
            found, wanted = check(project, on_progress), _wanted(project)
            for name in (*found.altered, *found.stray):
                _set_aside(project.folder, name)
            for path in project.folder.glob(f"{PARTIAL}*"):  # what a killed import had unpacked
                shutil.rmtree(path, ignore_errors=True)
            needed = {name: wanted[name] for name in (*found.missing, *found.altered)}
            lost = _put_back(project.folder, needed, [project.folder / SET_ASIDE, *filter(None, [source])])
            _mark(project, lost)
    except OSError as error:
        raise ProjectError(
            tr("Cannot mend {filename}: {cause}.", filename=error.filename or project.folder, cause=cause(error))
        ) from error
    if _wanted(project).keys() - wanted.keys():  # a model that is whole again names its backbone
        more = mend(project, source)
        missing, altered = {*found.missing, *more.missing} - {*found.altered}, {*found.altered, *more.altered}
        return Findings(more.checked, tuple(sorted(missing)), tuple(sorted(altered)), found.stray, more.lost)
    return replace(found, lost=tuple(lost))


def _wanted(project: Project) -> dict[str, str]:
    """By path, how a file's hash starts; for a model, its ID."""
    files = [CaptureFile(*row) for row in project.catalogue.query(_FILES)]
    wanted = {project.path_of(file).relative_to(project.folder).as_posix(): file.digest for file in files}
    photos = (path for levels in project.catalogue.setup().photos.values() for path in levels.values())
    return (
        wanted | {path: Path(path).stem for path in photos} | project.models.files(project.catalogue.activated_models())
    )


def _matches(path: Path, expected: str) -> bool:
    with suppress(OSError):  # a bad sector is as good as altered
        return ModelStore.is_whole(path) if path.suffix == ".zip" else digest(path.read_bytes()).startswith(expected)
    return False


def _files_in(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if path.is_file() and path.name not in (".DS_Store", "Thumbs.db"))


def _set_aside(folder: Path, name: str) -> None:
    (folder / SET_ASIDE).mkdir(exist_ok=True)
    (folder / name).replace(folder / SET_ASIDE / f"{Path(name).stem[:64]}-{uuid.uuid4().hex[:6]}{Path(name).suffix}")


def _put_back(folder: Path, needed: Mapping[str, str], sources: list[Path]) -> list[str]:
    """Returns those that were not found. Files of the right name are tried first, which is usually enough."""
    by_hash = {expected[:32]: name for name, expected in needed.items()}
    stems = {Path(name).stem for name in needed}
    candidates = [path for source in sources for path in _files_in(source)] if needed else []
    for path in sorted(candidates, key=lambda each: each.stem not in stems):
        if by_hash and path.stat().st_size <= MOST_BYTES:
            data = path.read_bytes()
            key = path.stem if path.suffix == ".zip" and ModelStore.is_whole(path) else digest(data)[:32]
            if name := by_hash.pop(key, None):
                write_atomically(folder / name, data)
                if path.parent == folder / SET_ASIDE:
                    path.unlink()
    return sorted(by_hash.values())


def _mark(project: Project, lost: list[str]) -> None:
    catalogue, paths = project.catalogue, set(lost)
    with catalogue.transaction():
        for capture_id, path, withdrawn in catalogue.query("SELECT id, path, withdrawn FROM captures"):
            if path in paths and withdrawn is None:
                catalogue.mark_lost(capture_id)
            elif path not in paths and withdrawn == LOST:
                catalogue.withdraw_capture(capture_id, False)
