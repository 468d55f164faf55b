"""Bringing a folder into a project. Importing twice adds nothing, and a failed import changes nothing."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from capture_assistant.errors import MediaError, ProjectError, cause
from capture_assistant.files import digest
from capture_assistant.media.pictures import decode, read_bytes
from capture_assistant.project.catalogue import Catalogue
from capture_assistant.project.folders import RIG_FILE, Entry, Listing, read_folder
from capture_assistant.project.project import CATALOGUE, Project, is_project
from capture_assistant.project.records import CaptureFile, Provenance, Specimen
from capture_assistant.rig import Rig, Setting, join_words

OnProgress = Callable[[int, int], None]  # done, of how many


@dataclass(frozen=True)
class ImportSummary:
    added: int
    already_there: int
    skipped: tuple[str, ...]  # a sentence for each file that could not be decoded
    note_columns: tuple[str, ...]
    rig: Rig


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
        (project_folder / CATALOGUE).unlink(missing_ok=True)
        shutil.rmtree(project_folder / "captures", ignore_errors=True)
        _remove_if_empty(made)
        raise


def _import(project: Project, listing: Listing, on_progress: OnProgress | None) -> ImportSummary:
    """Files go in first, and the catalogue names them in one short transaction, so a station can work meanwhile."""
    _rig_after(project.catalogue.rig(), listing)  # refuse before anything is copied
    written: list[Path] = []
    try:
        stored, skipped = _store_files(project, listing.entries, written, on_progress)
        with project.catalogue.transaction():
            rig = _rig_after(project.catalogue.rig(), listing)
            project.catalogue.set_rig(rig)
            added = _catalogue_entries(project.catalogue, stored)
    except BaseException:
        for path in written:
            path.unlink(missing_ok=True)
        _remove_if_empty([*{path.parent for path in written}, project.folder / "captures"])
        raise
    return ImportSummary(added, len(stored) - added, tuple(skipped), listing.note_columns, rig)


def _store_files(
    project: Project, entries: Sequence[Entry], written: list[Path], on_progress: OnProgress | None
) -> tuple[list[tuple[Entry, CaptureFile]], list[str]]:
    known = {capture.file.digest for capture in project.catalogue.captures()}
    stored, skipped = [], []
    for done, entry in enumerate(entries, 1):
        try:
            data = read_bytes(entry.path)
            if digest(data) not in known:
                decode(data, str(entry.path))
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


def _catalogue_entries(catalogue: Catalogue, stored: Sequence[tuple[Entry, CaptureFile]]) -> int:
    named = {specimen.name: specimen for specimen in catalogue.specimens() if specimen.name}
    # Counted, so that two identical shots of one specimen stay two through export and import.
    present = Counter(
        _identity(each.file, each.setting, each.specimen.name, each.specimen.label) for each in catalogue.captures()
    )
    added = 0
    for entry, file in stored:
        identity = _identity(file, entry.setting, entry.specimen, entry.label)
        is_present = present[identity] > 0
        present[identity] -= 1
        if is_present and not entry.specimen:
            continue
        specimen = named.get(entry.specimen or "") or Specimen(catalogue.add_specimen(entry.specimen), entry.specimen)
        specimen = _describe(catalogue, specimen, entry)
        if entry.specimen:
            named[entry.specimen] = specimen
        if not is_present:
            provenance = Provenance(entry.origin, source_name=entry.name, notes=entry.notes)
            catalogue.add_capture(specimen.id, file, entry.setting, provenance)
            added += 1
    return added


def _identity(file: CaptureFile, setting: Setting, specimen: str | None, label: str | None) -> tuple[object, ...]:
    return file.digest, setting, specimen, None if specimen else label


def _describe(catalogue: Catalogue, specimen: Specimen, entry: Entry) -> Specimen:
    """Fill in a missing label or subject. One that differs is never overwritten."""
    for what, old, new in (("label", specimen.label, entry.label), ("subject", specimen.subject, entry.subject)):
        if old and new and old != new:
            raise ProjectError(f"The specimen '{specimen.name}' has the {what} '{old}', but '{new}' in {entry.place}.")
    if entry.label and not specimen.label:
        catalogue.add_label(specimen.id, entry.label, entry.label_source)
    if entry.subject and not specimen.subject:
        catalogue.set_subject(specimen.id, entry.subject)
    return replace(specimen, label=specimen.label or entry.label, subject=specimen.subject or entry.subject)


def _rig_after(current: Rig, listing: Listing) -> Rig:
    """The project's rig once it holds the listing. No axis or level is ever dropped, so old captures stay valid."""
    if listing.rig is not None:
        _check_declared(listing.rig, current, listing.entries)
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


def _check_declared(rig: Rig, current: Rig, entries: Sequence[Entry]) -> None:
    declared = {(axis.name, level) for axis in rig.axes for level in axis.levels}
    used = {(axis.name, level): "the project" for axis in current.axes for level in axis.levels}
    used |= {pair: entry.place for entry in reversed(entries) for pair in entry.setting.items()}
    for (axis, level), place in used.items():
        if (axis, level) not in declared:
            raise ProjectError(f"{RIG_FILE} does not have the level '{level}' of '{axis}', which {place} uses.")


def _remove_if_empty(folders: Sequence[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
