"""Reading an import folder: a table of captures, or a folder for each class."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import ValidationError

from capture_assistant.errors import ProjectError, cause
from capture_assistant.media.contents import media_of
from capture_assistant.project.records import Origin
from capture_assistant.project.tables import Row, Table, column_key, read_table, read_text
from capture_assistant.rig import Rig, Setting

METADATA, RIG_FILE = "metadata.csv", "rig.json"
RESERVED = ("file_name", "label", "specimen", "subject", "label_source", "capture_origin")

_NOTE_NAMES = frozenset(
    {"age", "comment", "comments", "date", "note", "notes", "remark", "remarks", "sex", "timestamp"}
)
_MOST_LEVELS = 400  # a column with more values describes its rows, and is nothing that an operator sets
_LEAST_ROWS_TO_TELL = 20
_SPLIT_NAMES = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})


@dataclass(frozen=True)
class Entry:
    """One capture in an import folder."""

    path: Path
    name: str  # relative to the folder
    place: str  # where it is listed, for messages
    label: str | None = None
    specimen: str | None = None
    subject: str | None = None
    label_source: str | None = None
    origin: Origin = "import"
    setting: Setting = field(default_factory=Setting)
    notes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Listing:
    entries: tuple[Entry, ...]
    axes: tuple[str, ...] = ()
    note_columns: tuple[str, ...] = ()
    rig: Rig | None = None  # from rig.json


def read_folder(folder: Path, known: Rig | None = None) -> Listing:
    """Columns are matched to the axes of the folder's rig.json, or else to those of the known rig."""
    if not folder.is_dir():
        raise ProjectError(f"{folder} is not a folder." if folder.exists() else f"The folder {folder} does not exist.")
    try:
        files = {each.name.casefold(): each for each in folder.iterdir()}
    except OSError as error:
        raise ProjectError(f"Cannot read {folder}: {cause(error)}.") from error
    rig = _read_rig(files[RIG_FILE]) if RIG_FILE in files else None
    if METADATA in files:
        listing = _from_table(folder, read_table(files[METADATA], "file_name"), rig, known)
    else:
        listing = Listing(tuple(_from_class_folders(folder)), rig=rig)
    if not listing.entries:
        raise ProjectError(
            f"{folder} holds no captures: it needs a {METADATA}, or a folder of pictures or recordings for each class."
        )
    return listing


def read_dropped(paths: Sequence[Path], known: Rig) -> Listing:
    """One folder, or its table, is an import folder. Several are a folder for each class. A loose file has no label."""
    if len(paths) == 1 and (not paths[0].is_file() or paths[0].name.casefold() == METADATA):
        return read_folder(paths[0].parent if paths[0].is_file() else paths[0], known)
    entries = []
    for path in paths:
        if path.name.casefold() == METADATA or (path / METADATA).exists():
            raise ProjectError(f"{path.name} comes with a table, so drop it alone.")
        if path.is_dir():
            entries += [replace(each, label=each.label or _name(path.name)) for each in _from_class_folders(path)]
        else:
            entries.append(Entry(path, path.name, str(path)))
    if not entries:
        raise ProjectError("Those folders hold no pictures or recordings.")
    return Listing(tuple(entries))


def _read_rig(path: Path) -> Rig:
    try:
        return Rig.model_validate_json(read_text(path))
    except ValidationError as error:
        raise ProjectError(f"{path} does not describe a rig: {cause(error)}.") from error


def _from_class_folders(folder: Path) -> Iterator[Entry]:
    """The first folder below any train or test folder is the label. A loose file has none."""
    for root, folders, names in os.walk(folder, followlinks=True):
        here = Path(root)
        above = [each.resolve() for each in here.parents]  # a link back up would never end
        folders[:] = [] if here.resolve() in above else sorted(each for each in folders if not _is_hidden(each))
        for name in sorted(names):
            path = here / name
            if media_of(path) and not _is_hidden(name):
                relative = path.relative_to(folder)
                parts = relative.parts[:-1]
                if len(parts) > 1 and parts[0].casefold() in _SPLIT_NAMES:
                    parts = parts[1:]
                yield Entry(path, relative.as_posix(), str(path), label=_name(parts[0].strip()) if parts else None)


def _name(text: str | None) -> str | None:
    """macOS writes an accent as a character of its own, which must not make a second label that looks the same."""
    return text and unicodedata.normalize("NFC", text)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX"))


def _from_table(folder: Path, table: Table, rig: Rig | None, known: Rig | None) -> Listing:
    by_key = {column_key(column): column for column in table.columns}
    reserved = {name: by_key.pop(column_key(name)) for name in RESERVED if column_key(name) in by_key}
    if "label" not in reserved:
        raise ProjectError(f"{folder / METADATA} needs a column called 'label', even if its cells are empty.")
    declared = rig or known or Rig()
    axes = {name: by_key.pop(column_key(name)) for name in declared.names if column_key(name) in by_key}
    if rig is None:
        axes |= {column: column for column in by_key.values() if _could_be_axis(column, table)}
    notes = tuple(column for column in by_key.values() if column not in axes.values())
    entries = tuple(_entry(folder, row, reserved, axes, notes) for row in table.rows)
    _require_one_label_each(entries)
    return Listing(entries, tuple(axes), notes, rig)


def _require_one_label_each(entries: tuple[Entry, ...]) -> None:
    labels: dict[str, str] = {}
    for entry in entries:
        if entry.specimen and entry.label and labels.setdefault(entry.specimen, entry.label) != entry.label:
            raise ProjectError(
                f"The specimen '{entry.specimen}' has the label '{labels[entry.specimen]}', but '{entry.label}' in "
                f"{entry.place}; two specimens need two names."
            )


def _could_be_axis(column: str, table: Table) -> bool:
    levels = {row.cells[column] for row in table.rows} - {""}
    names_each_row = len(levels) == len(table.rows) >= _LEAST_ROWS_TO_TELL
    return column_key(column) not in _NOTE_NAMES and 0 < len(levels) <= _MOST_LEVELS and not names_each_row


def _entry(folder: Path, row: Row, reserved: dict[str, str], axes: dict[str, str], notes: tuple[str, ...]) -> Entry:
    place = f"row {row.number} of {folder / METADATA}"
    cells = {name: row.cells[column] for name, column in reserved.items() if row.cells[column]}
    if "file_name" not in cells:
        raise ProjectError(f"The file_name is empty in {place}.")
    name = cells["file_name"].replace("\\", "/")
    # Compared as written, not resolved: download caches keep their files behind links.
    path, root = Path(os.path.normpath(folder.absolute() / name)), Path(os.path.normpath(folder.absolute()))
    if not path.is_relative_to(root):
        raise ProjectError(f"The file '{name}' in {place} lies outside the folder.")
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        raise ProjectError(f"The file '{name}' in {place} does not exist.")
    return Entry(
        path,
        path.relative_to(root).as_posix(),
        place,
        label=_name(cells.get("label")),
        specimen=_name(cells.get("specimen")),
        subject=_name(cells.get("subject")),
        label_source=cells.get("label_source"),
        origin="simulated" if cells.get("capture_origin", "").casefold() == "simulated" else "import",
        setting=Setting({axis: row.cells[column] for axis, column in axes.items() if row.cells[column]}),
        notes={column: row.cells[column] for column in notes if row.cells[column]},
    )
