"""Bringing a folder into a project. Importing twice adds nothing, and a failed import changes nothing."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from capture_assistant import simulation
from capture_assistant.errors import MediaError, ProjectError, cause
from capture_assistant.files import digest
from capture_assistant.media.contents import MEDIA, commonest, storable_bytes
from capture_assistant.project.catalogue import Catalogue
from capture_assistant.project.folders import RIG_FILE, Entry, Listing, read_dropped, read_folder
from capture_assistant.project.merging import Merge
from capture_assistant.project.project import CATALOGUE, Project, is_project
from capture_assistant.project.records import CaptureFile
from capture_assistant.rig import Media, Rig, Setting, counted, join_words

OnProgress = Callable[[int, int], None]  # done, of how many

_LOCK = ".import-lock"


@dataclass(frozen=True)
class ImportSummary:
    added: int
    corrected: int
    already_there: int
    skipped: tuple[str, ...]  # a sentence for each file that was left out
    remarks: tuple[str, ...]
    rig: Rig
    media: Media

    def lines(self) -> list[str]:
        counts = {"corrected": self.corrected, "already there": self.already_there, "skipped": len(self.skipped)}
        others = "".join(f"; {count} {what}" for what, count in counts.items() if count)
        axes = join_words([f"{axis.name} ({counted(len(axis.levels), 'level')})" for axis in self.rig.axes])
        rig = f"The rig has {counted(len(self.rig.settings), 'setting')} of {axes}."
        no_rig = f"The rig has no axes, so training will simulate {simulation.SIMULATIONS[self.media]}."
        return [f"Added {counted(self.added, 'capture')}{others}.", rig if axes else no_rig, *self.remarks]


def import_folder(project_folder: Path, folder: Path, on_progress: OnProgress | None = None) -> ImportSummary:
    """Creates the project if need be."""
    if is_project(folder):
        raise ProjectError(f"{folder} is a project; export it first, and import the exported folder.")
    if is_project(project_folder):
        with Project(project_folder) as project:
            return _import(project, read_folder(folder, project.catalogue.rig()), on_progress)

    listing = read_folder(folder)
    made = [each for each in (project_folder, *project_folder.parents) if not each.exists()]
    project = Project.create(project_folder, _rig_after(Rig(), listing))
    try:
        with project:
            return _import(project, listing, on_progress)
    except BaseException:
        if not (project_folder / "captures").exists():  # else another program has begun to use the project
            for name in (CATALOGUE, _LOCK):
                (project_folder / name).unlink(missing_ok=True)
            _remove_if_empty(made)
        raise


def import_dropped(project_folder: Path, paths: Sequence[Path], on_progress: OnProgress | None = None) -> ImportSummary:
    with Project(project_folder) as project:
        return _import(project, read_dropped(paths, project.catalogue.rig()), on_progress)


def _import(project: Project, listing: Listing, on_progress: OnProgress | None) -> ImportSummary:
    """Files go in first, and the catalogue names them in one short transaction, so a station can work meanwhile."""
    catalogue = project.catalogue
    written: list[Path] = []
    with _only_import(project.folder):
        rig = _rig_after(_binding_rig(catalogue, listing), listing)
        media = catalogue.fixed_media() or commonest(entry.path for entry in listing.entries)
        try:
            stored, skipped = _store_files(project, listing.entries, media, written, on_progress)
            with catalogue.transaction():
                catalogue.set_rig(rig)
                catalogue.set_media(media)
                merge = Merge(catalogue)
                merge.run(stored)
                _require_levels(rig, ((capture.setting, "the project") for capture in catalogue.captures()))
        except BaseException:
            for path in written:
                path.unlink(missing_ok=True)
            _remove_if_empty([*{path.parent for path in written}, project.folder / "captures"])
            raise
    left_out = (*skipped, *merge.conflicts)
    return ImportSummary(
        merge.added, merge.corrected, merge.already_there, left_out, tuple(_remarks(listing, rig)), rig, media
    )


@contextmanager
def _only_import(folder: Path) -> Iterator[None]:
    """Else one that fails could remove files that another counts on. SQLite's lock ends with its process."""
    try:
        lock = sqlite3.connect(folder / _LOCK, timeout=0, isolation_level=None)
    except sqlite3.OperationalError as error:
        raise ProjectError(f"Cannot write to {folder}: {cause(error)}.") from error
    with closing(lock):
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            raise ProjectError(
                f"Cannot import into {folder}: {'another import is running' if busy else cause(error)}."
            ) from error
        yield


def _store_files(
    project: Project, entries: Sequence[Entry], media: Media, written: list[Path], on_progress: OnProgress | None
) -> tuple[list[tuple[Entry, CaptureFile]], list[str]]:
    known = {capture.file.digest for capture in project.catalogue.captures()}
    stored, skipped = [], []
    for done, entry in enumerate(entries, 1):
        try:
            data = storable_bytes(entry.path, media)
            if digest(data) not in known:
                MEDIA[media].decode(data, str(entry.path))
        except MediaError as error:
            skipped.append(str(error))
        else:
            file, is_new = project.store(data)
            stored.append((entry, file))
            if is_new:
                written.append(project.path_of(file))
        if on_progress:
            on_progress(done, len(entries))
    if not stored:
        raise ProjectError(f"No capture could be read: {skipped[0]}")
    return stored, skipped


def _binding_rig(catalogue: Catalogue, listing: Listing) -> Rig:
    """The simulated rig only stands in for a real one, so it gives way to one while no capture uses it."""
    rig = catalogue.rig()
    if listing.axes and simulation.is_simulated(rig) and not any(capture.setting for capture in catalogue.captures()):
        return Rig()
    return rig


def _rig_after(current: Rig, listing: Listing) -> Rig:
    """The project's rig once it holds the listing."""
    if listing.rig is not None:
        _require_levels(listing.rig, ((entry.setting, entry.place) for entry in listing.entries))
        return listing.rig
    if current.axes and (strays := [name for name in listing.axes if name not in current.names]):
        raise ProjectError(
            f"The column '{strays[0]}' is not one of the project's axes ({join_words(current.names)}); "
            f"rename or remove it, or add a {RIG_FILE} that describes the rig."
        )
    seen = [entry.setting for entry in listing.entries]
    try:
        return current.extended(seen) if current.axes else Rig.from_settings(listing.axes, seen)
    except ValidationError as error:
        raise ProjectError(f"The table's columns do not make a rig: {cause(error)}.") from error


def _require_levels(rig: Rig, uses: Iterable[tuple[Setting, str]]) -> None:
    """A level that a capture uses is never dropped, so old captures stay valid."""
    declared = {(axis.name, level) for axis in rig.axes for level in axis.levels}
    for setting, place in uses:
        for axis, level in sorted(setting.items() - declared):
            raise ProjectError(f"{RIG_FILE} does not have the level '{level}' of '{axis}', which {place} uses.")


def _remarks(listing: Listing, rig: Rig) -> Iterator[str]:
    if listing.note_columns:
        yield f"Kept as notes, not as axes: {join_words(listing.note_columns)}."
    if not any(entry.specimen for entry in listing.entries):
        yield "No specimen is named, so each capture is one; if some show the same thing, figures may be optimistic."
    labels = sorted({entry.label for entry in listing.entries if entry.label})
    for names in (labels, *(axis.levels for axis in rig.axes)):
        spellings: dict[str, str] = {}
        for name in names:
            if (other := spellings.setdefault(name.casefold(), name)) != name:
                yield f"'{other}' and '{name}' differ only in letter case, and are kept apart."


def _remove_if_empty(folders: Sequence[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
