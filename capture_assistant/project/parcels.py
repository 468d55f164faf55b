"""A parcel: one ZIP file with what is new at a station. ``receiving.py`` merges it into a study.

It holds every record of each specimen that has changed, and the files of the captures that stand, so it needs no
earlier parcel.
"""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from capture_assistant.errors import ProjectError, cause
from capture_assistant.files import writing_atomically
from capture_assistant.language import tr
from capture_assistant.project import schema, sites
from capture_assistant.project.catalogue import Catalogue
from capture_assistant.project.importing import OnProgress
from capture_assistant.project.project import Project
from capture_assistant.project.records import CaptureFile
from capture_assistant.rig import Media, counted

SUFFIX, RECORDS = ".parcel", "records.json"
TABLES = ("people", "rigs", "subjects", "specimens", "cases", "labels", "captures", "verdicts", "log")

Rows = list[dict[str, str | int | float | None]]

_OF_SPECIMENS = ("cases", "labels", "captures")
_REFUSED = "SELECT id FROM cases WHERE consent = 0"
_CHANGED = (
    " UNION ".join(
        [
            "SELECT id FROM specimens WHERE id IN changed",
            *(f"SELECT specimen_id FROM {table} WHERE id IN changed" for table in _OF_SPECIMENS),
            "SELECT specimen_id FROM cases WHERE id IN (SELECT case_id FROM verdicts WHERE id IN changed)",
        ]
    )
    + f" EXCEPT {sites.BORROWED}"
)


class Records(BaseModel):
    format: Literal["capture-assistant-parcel"] = "capture-assistant-parcel"
    version: int = schema.VERSION
    site: str
    media: Media
    tables: dict[str, Rows]  # each in the order of its rows' making
    erased: list[str]  # IDs. A case whose consent was refused counts as erased.


@dataclass(frozen=True)
class Sent:
    path: Path | None  # None if nothing was new
    specimens: int = 0
    captures: int = 0
    erases: bool = False
    borrowed: int = 0  # specimens

    def words(self) -> str:
        specimens, captures = counted(self.specimens, "specimen"), counted(self.captures, "capture")
        wrote = tr(
            "Wrote {specimens} with {captures} to {path}.", specimens=specimens, captures=captures, path=self.path
        )
        erases = tr("It carries an erasure or a refusal of consent, so be sure to deliver it.")
        borrowed = tr("Left out, as other sites’ own: {specimens}.", specimens=counted(self.borrowed, "specimen"))
        first = wrote if self.path else tr("Nothing is new since the last parcel.")
        return " ".join([first, *[erases] * self.erases, *[borrowed] * bool(self.borrowed)])


def send(project: Project, folder: Path, on_progress: OnProgress | None = None, *, everything: bool = False) -> Sent:
    """The parcel counts as sent only once it is whole on the disk."""
    catalogue = project.catalogue
    with catalogue.transaction(write=False):
        since = 0 if everything else catalogue.query("SELECT coalesce(max(mark), 0) FROM parcels")[0][0]
        mark, records = catalogue.query("SELECT coalesce(max(rowid), 0) FROM log")[0][0], _records(catalogue, since)
        sql = f"SELECT 1 FROM log WHERE rowid > ? AND (action GLOB '*.erase' OR record_id IN ({_REFUSED}))"
        erases, borrowed = bool(catalogue.query(sql, since)), len(catalogue.query(sites.BORROWED))
        if not records.tables["specimens"] and not erases:
            return Sent(None, borrowed=borrowed)
    if not folder.is_dir():
        raise ProjectError(tr("The folder {folder} does not exist; is its drive plugged in?", folder=folder))
    path = folder / f"{sites.code_of(catalogue.site)}-{datetime.now().astimezone():%Y-%m-%d-%H%M%S}-{mark}{SUFFIX}"
    _write(project, records, path, on_progress)
    with catalogue.transaction():
        catalogue.add_parcel(mark)
    return Sent(path, len(records.tables["specimens"]), len(records.tables["captures"]), erases, borrowed)


def files_of(captures: Iterable[dict[str, Any]]) -> list[CaptureFile]:
    return list(dict.fromkeys(CaptureFile(str(row["path"]), str(row["sha256"])) for row in captures))


def _write(project: Project, records: Records, path: Path, on_progress: OnProgress | None) -> None:
    files = files_of(row for row in records.tables["captures"] if not row["withdrawn"])
    try:
        with writing_atomically(path) as out, zipfile.ZipFile(out, "w") as archive:
            archive.writestr(RECORDS, records.model_dump_json(), zipfile.ZIP_DEFLATED)
            for done, file in enumerate(files, 1):
                archive.writestr(file.path, project.read(file))
                if on_progress:
                    on_progress(done, len(files))
    except OSError as error:
        raise ProjectError(
            tr("Cannot write the parcel to {parent}: {cause}.", parent=path.parent, cause=cause(error))
        ) from error


def _records(catalogue: Catalogue, since: int) -> Records:
    def rows(table: str, column: str, ids: Iterable[object], more: str = "1") -> Rows:
        sql = f"SELECT * FROM {table} WHERE {column} IN (SELECT value FROM json_each(?)) AND {more} ORDER BY rowid"
        return [dict(row) for row in catalogue.query(sql, json.dumps(list(ids)))]

    def values(table: str, column: str = "id") -> set[object]:
        return {row[column] for row in tables[table]}

    found = catalogue.query(f"WITH changed AS (SELECT record_id FROM log WHERE rowid > ?) {_CHANGED}", since)
    changed, allowed = [row[0] for row in found], f"coalesce(case_id, '') NOT IN ({_REFUSED})"
    tables = {table: rows(table, "specimen_id", changed, allowed) for table in ("labels", "captures")}
    tables["cases"] = rows("cases", "specimen_id", changed, "consent IS NOT 0")
    # A specimen that has nothing but refused cases is not even named.
    shared = values("captures", "specimen_id") | values("cases", "specimen_id")
    tables["labels"] = [row for row in tables["labels"] if row["specimen_id"] in shared]
    tables["specimens"], tables["verdicts"] = (
        rows("specimens", "id", shared),
        rows("verdicts", "case_id", values("cases")),
    )
    tables["subjects"] = rows("subjects", "id", values("specimens", "subject_id"))
    tables["log"] = rows("log", "record_id", [each for table in tables for each in values(table)])
    tables["rigs"] = rows("rigs", "id", values("captures", "rig_id"))
    tables["people"] = rows("people", "id", values("log", "person_id"))
    for case in tables["cases"]:
        case["site"] = case["site"] or catalogue.site
    erased = [row[0] for row in catalogue.query(f"SELECT id FROM erased WHERE site IS NULL UNION {_REFUSED}")]
    return Records(site=catalogue.site, media=catalogue.setup().media, tables=tables, erased=erased)
