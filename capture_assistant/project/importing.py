"""Bringing a folder into a project. Importing twice adds nothing, and a failed import changes nothing."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from capture_assistant import simulation
from capture_assistant.errors import MediaError, ProjectError, cause
from capture_assistant.files import PARTIAL, digest
from capture_assistant.language import tr
from capture_assistant.media.contents import commonest, require_usable, storable_bytes
from capture_assistant.project import locks
from capture_assistant.project.catalogue import Catalogue
from capture_assistant.project.columns import Roles
from capture_assistant.project.entries import Entry, Listing
from capture_assistant.project.folders import RIG_FILE, as_folder, is_archive, read_dropped, read_folder
from capture_assistant.project.merging import Merge
from capture_assistant.project.project import CATALOGUE, Project, is_project
from capture_assistant.project.records import CaptureFile
from capture_assistant.project.tables import case_remarks
from capture_assistant.rig import Media, Rig, Setting, counted, join_words

OnProgress = Callable[[int, int], None]  # done, of how many

_MOST_NAMED, _MOST_SKIPPED = 3, 20
_UNPACKED = re.compile(rf"^.*{re.escape(PARTIAL)}\w+[/\\]")  # the temporary folder of a ZIP file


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
        counts = {"corrected": self.corrected, tr("already there"): self.already_there, "skipped": len(self.skipped)}
        others = "".join(f"; {count} {what}" for what, count in counts.items() if count)
        axes = join_words([f"{axis.name} ({counted(len(axis.levels), 'level')})" for axis in self.rig.axes])
        rig = tr("The rig has {settings} of {axes}.", settings=counted(len(self.rig.settings), "setting"), axes=axes)
        no_rig = tr(
            "The rig has no axes, so training will simulate {simulations}.",
            simulations=simulation.SIMULATIONS[self.media],
        )
        return [
            tr("Added {captures}{others}.", captures=counted(self.added, "capture"), others=others),
            rig if axes else no_rig,
            *self.remarks,
        ]


def import_folder(
    project_folder: Path, folder: Path, on_progress: OnProgress | None = None, roles: Roles | None = None
) -> ImportSummary:
    """From a folder, a table in it, or a ZIP file of it. Creates the project if need be."""
    if is_project(folder):
        raise ProjectError(tr("{folder} is a project; export it first, and import the exported folder.", folder=folder))
    if is_project(project_folder):
        with Project(project_folder) as project, as_folder(folder, project.folder) as source:
            return _import(project, read_folder(source, project.catalogue.rig(), roles), on_progress)
    with as_folder(folder, project_folder.parent if os.access(project_folder.parent, os.W_OK) else None) as source:
        return _import_as_new(project_folder, read_folder(source, None, roles), on_progress)


def _import_as_new(project_folder: Path, listing: Listing, on_progress: OnProgress | None) -> ImportSummary:
    made = [each for each in (project_folder, *project_folder.parents) if not each.exists()]
    project = Project.create(project_folder, _rig_after(Rig(), listing))
    try:
        with project:
            return _import(project, listing, on_progress)
    except BaseException:
        if not (project_folder / "captures").exists():  # else another program has begun to use the project
            for name in (CATALOGUE, locks.FILES):
                (project_folder / name).unlink(missing_ok=True)
            _remove_if_empty(made)
        raise


def import_dropped(
    project_folder: Path, paths: Sequence[Path], on_progress: OnProgress | None = None, roles: Roles | None = None
) -> ImportSummary:
    if len(paths) == 1 and (is_archive(paths[0]) or is_project(paths[0])):
        return import_folder(project_folder, paths[0], on_progress, roles)
    with Project(project_folder) as project:
        return _import(project, read_dropped(paths, project.catalogue.rig(), roles), on_progress)


def _import(project: Project, listing: Listing, on_progress: OnProgress | None) -> ImportSummary:
    """Files go in first, and the catalogue names them in one short transaction, so a station can work meanwhile."""
    catalogue = project.catalogue
    written: list[Path] = []
    with locks.changing_files(project.folder):
        rig = _rig_after(_binding_rig(catalogue, listing), listing)
        media = catalogue.fixed_media() or commonest(entry.path for entry in listing.entries)
        try:
            stored, skipped = _store_files(project, listing.entries, media, written, on_progress)
            with catalogue.transaction():
                catalogue.set_rig(rig)
                catalogue.set_media(media)
                merge = Merge(catalogue)
                merge.run(stored)
                _require_levels(rig, ((capture.setting, tr("the project")) for capture in catalogue.captures()))
        except BaseException:
            for path in written:
                path.unlink(missing_ok=True)
            _remove_if_empty([*{path.parent for path in written}, project.folder / "captures"])
            raise
    left_out = (*skipped, *merge.conflicts)
    return ImportSummary(
        merge.added, merge.corrected, merge.already_there, left_out, tuple(_remarks(listing, rig)), rig, media
    )


def _store_files(
    project: Project, entries: Sequence[Entry], media: Media, written: list[Path], on_progress: OnProgress | None
) -> tuple[list[tuple[Entry, CaptureFile]], list[str]]:
    known = {capture.file.digest for capture in project.catalogue.captures()}
    stored, skipped = [], []
    for done, entry in enumerate(entries, 1):
        try:
            data = storable_bytes(entry.path, media)
            if digest(data) not in known:
                require_usable(data, str(entry.path), media)
        except MediaError as error:
            skipped.append(_UNPACKED.sub("", str(error)))
        else:
            file, is_new = project.store(data)
            stored.append((entry, file))
            if is_new:
                written.append(project.path_of(file))
        if on_progress:
            on_progress(done, len(entries))
    if not stored:
        raise ProjectError(tr("No capture could be read: {skipped}", skipped=" ".join(skipped[:_MOST_SKIPPED])))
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
            tr(
                "The column '{strays}' is not one of the project's axes ({names}); rename or remove it, or add a "
                "{rig_file} that describes the rig.",
                strays=strays[0],
                names=join_words(current.names),
                rig_file=RIG_FILE,
            )
        )
    seen = [entry.setting for entry in listing.entries]
    try:
        return current.extended(seen) if current.axes else Rig.from_settings(listing.axes, seen)
    except ValidationError as error:
        raise ProjectError(tr("The table's columns do not make a rig: {cause}.", cause=cause(error))) from error


def _require_levels(rig: Rig, uses: Iterable[tuple[Setting, str]]) -> None:
    """A level that a capture uses is never dropped, so old captures stay valid."""
    declared = {(axis.name, level) for axis in rig.axes for level in axis.levels}
    for setting, place in uses:
        for axis, level in sorted(setting.items() - declared):
            raise ProjectError(
                tr(
                    "{rig_file} does not have the level '{level}' of '{axis}', which {place} uses.",
                    rig_file=RIG_FILE,
                    level=level,
                    axis=axis,
                    place=place,
                )
            )


def _remarks(listing: Listing, rig: Rig) -> Iterator[str]:
    if listing.note_columns:
        yield tr("Kept as notes, not as axes: {note_columns}.", note_columns=join_words(listing.note_columns))
    if others := listing.passed_over:
        more = [tr("{count:,} more", count=len(others) - _MOST_NAMED)] * (len(others) > _MOST_NAMED)
        yield tr(
            "Passed over, as neither picture nor recording: {others}.",
            others=join_words([*others[:_MOST_NAMED], *more]),
        )
    if not any(entry.specimen for entry in listing.entries):
        yield tr(
            "No specimen is named, so each capture is one; if some show the same thing, figures may be optimistic."
        )
    labels = sorted({entry.label for entry in listing.entries if entry.label})
    yield from case_remarks(labels, *(axis.levels for axis in rig.axes))


def _remove_if_empty(folders: Sequence[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
