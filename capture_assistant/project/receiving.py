"""Merging a station's parcel into a study. Any order gives the same records, and a second time adds nothing."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from capture_assistant.errors import ProjectError, cause
from capture_assistant.files import digest
from capture_assistant.language import tr
from capture_assistant.media.pictures import MOST_FILE_BYTES
from capture_assistant.project import archives, browsing, erasing, locks, schema, sites
from capture_assistant.project.catalogue import CONFLICT, Catalogue
from capture_assistant.project.importing import OnProgress
from capture_assistant.project.parcels import RECORDS, SUFFIX, TABLES, Records, files_of
from capture_assistant.project.project import Project
from capture_assistant.rig import Rig, counted, join_words

_MOST_RECORD_BYTES = 10**9


@dataclass(frozen=True)
class Received:
    added: int  # captures
    changes: int  # entries of the log
    erased: set[str]  # captures' IDs
    conflicts: int  # in the whole project

    def words(self) -> str:
        if not (self.changes or self.added or self.erased):
            return tr("Nothing in it is new.")
        conflicts = tr(
            " {specimens} with conflicting labels: see Conflicts in the Library.",
            specimens=counted(self.conflicts, "specimen"),
        )
        added = tr("Added {captures}.", captures=counted(self.added, "capture"))
        return (added if self.added else tr("Its changes are entered.")) + conflicts * bool(self.conflicts)


def parcels_in(paths: Sequence[Path]) -> list[Path]:
    """A folder, such as a USB stick, stands for the parcels in it."""
    found = [each for path in paths for each in (sorted(path.glob(f"[!.]*{SUFFIX}")) if path.is_dir() else [path])]
    if not found:
        raise ProjectError(
            tr("There is no {suffix} file in {paths}.", suffix=SUFFIX, paths=join_words([str(path) for path in paths]))
        )
    return found


def receive(project: Project, path: Path, on_progress: OnProgress | None = None) -> Received:
    """Files go in first, and then all the records in one transaction."""
    catalogue, written = project.catalogue, list[Path]()
    with locks.changing_files(project.folder), archives.opened(path) as archive:
        records = _read(archive, path)
        catalogue.require_media(records.media)
        sites.require_not_imported(catalogue, records.site)
        gone = {row[0] for row in catalogue.query("SELECT id FROM erased")}
        tables = {name: [row for row in records.tables.get(name, []) if row.get("id") not in gone] for name in TABLES}
        try:
            _store_files(project, archive, tables["captures"], written, on_progress)
            with catalogue.transaction():
                known = {row[0] for row in catalogue.query("SELECT id FROM captures")}
                catalogue.set_media(records.media)
                changes = _enter(catalogue, tables)
                erasure = erasing.remove_records(catalogue, records.erased, records.site)
                _extend_rig(catalogue, path)
                added = {row[0] for row in catalogue.query("SELECT id FROM captures")} - known
                if erasure.captures:
                    erasing.remove_files(project, erasure)
        except BaseException as error:
            for each in written:
                each.unlink(missing_ok=True)
            if isinstance(error, KeyError | ValueError | TypeError):
                raise ProjectError(
                    tr("The records in {path} are damaged: {cause}.", path=path, cause=cause(error))
                ) from error
            raise
    return Received(len(added), changes, erasure.captures & known, len(browsing.conflicting_labels(catalogue)))


def _read(archive: zipfile.ZipFile, path: Path) -> Records:
    try:
        fields = json.loads(archives.member(archive, RECORDS, _MOST_RECORD_BYTES))
        if fields["version"] > schema.VERSION:
            raise ProjectError(tr("{path} was made by a newer Capture Assistant, so update this one.", path=path))
        return Records.model_validate(fields)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ProjectError(
            tr("{path} is damaged, or is not a parcel: {cause}.", path=path, cause=cause(error))
        ) from error


def _store_files(
    project: Project,
    archive: zipfile.ZipFile,
    captures: list[dict[str, Any]],
    written: list[Path],
    on_progress: OnProgress | None,
) -> None:
    for file in files_of(captures):
        project.path_of(file)  # it refuses a path that leads elsewhere
    files = files_of(row for row in captures if not row["withdrawn"])
    for done, file in enumerate(files, 1):
        if not project.path_of(file).exists():
            data = archives.member(archive, file.path, MOST_FILE_BYTES)
            if digest(data) != file.digest or not file.path.startswith(
                f"captures/{file.digest[:2]}/{file.digest[:32]}"
            ):
                raise ProjectError(
                    tr(
                        "{filename} is damaged: {path} does not match its hash.",
                        filename=archive.filename,
                        path=file.path,
                    )
                )
            written.append(project.path_of(file))
            project.put(file, data)
        if on_progress:
            on_progress(done, len(files))


def _enter(catalogue: Catalogue, tables: Mapping[str, list[dict[str, Any]]]) -> int:
    """New rows are added. In a known row, a column changes if the parcel's log has its newest change."""
    catalogue.query("PRAGMA defer_foreign_keys = ON")
    news = [row for row in tables["log"] if not _has(catalogue, "log", row["id"])]
    newest = "SELECT 1 FROM log WHERE record_id = ? AND action = ? AND created > ?"
    changed = {
        (each["record_id"], each["action"])
        for each in news
        if not catalogue.query(newest, each["record_id"], each["action"], each["created"])
    }
    rivals = _rival_labels(catalogue, tables["labels"])
    for table, rows in tables.items():
        columns = {row["name"] for row in catalogue.query(f"SELECT name FROM pragma_table_info('{table}')")}
        for row in rows:
            if not row.keys() <= columns:  # they are about to become SQL
                raise ValueError(f"a row of {table} has an unknown column")
            if not _has(catalogue, table, row["id"]):
                _insert(catalogue, table, row | ({"withdrawn": CONFLICT} if row["id"] in rivals else {}))
                continue
            for column in (each for each in row if (row["id"], f"{table}.{each}") in changed):
                catalogue.query(f"UPDATE {table} SET {column} = ? WHERE id = ?", row[column], row["id"])
    return len(news)


def _rival_labels(catalogue: Catalogue, labels: list[dict[str, Any]]) -> set[str]:
    """The IDs of those that differ from a label which stands here, and which their station never saw."""
    sql = "SELECT id, label FROM labels WHERE specimen_id = ? AND withdrawn IS NULL ORDER BY rowid DESC LIMIT 1"
    seen = {row["id"] for row in labels}
    return {
        row["id"]
        for row in labels
        for standing, label in catalogue.query(sql, row["specimen_id"])
        if not row["withdrawn"] and standing not in seen and label != row["label"]
    }


def _has(catalogue: Catalogue, table: str, record_id: object) -> bool:
    return bool(catalogue.query(f"SELECT 1 FROM {table} WHERE id = ?", record_id))


def _insert(catalogue: Catalogue, table: str, row: dict[str, Any]) -> None:
    if table == "rigs":  # before all of this project's own, since the last row is the rig in use
        row = {"rowid": catalogue.query("SELECT min(rowid, 0) - 1 FROM rigs ORDER BY rowid LIMIT 1")[0][0], **row}
    # Stations that began as copies of one project share a site, and still mean two things by one name.
    is_named = table in ("subjects", "specimens")
    if is_named and catalogue.query(f"SELECT 1 FROM {table} WHERE site = ? AND name = ?", row["site"], row["name"]):
        row = row | {"site": row["id"]}
    catalogue.query(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values())


def _extend_rig(catalogue: Catalogue, path: Path) -> None:
    """Made afresh from the rig as a person last left it, or else from the stations' newest, so order plays no part."""
    merged = "SELECT record_id FROM log WHERE action = 'rigs.merge'"
    own = f"SELECT definition FROM rigs WHERE rowid > 0 AND id NOT IN ({merged}) ORDER BY rowid DESC LIMIT 1"
    theirs = "SELECT definition FROM rigs WHERE rowid < 0 ORDER BY created DESC, id"
    rigs = (Rig.model_validate_json(row[0]) for sql in (own, theirs) for row in catalogue.query(sql))
    base, fresh = next((rig for rig in rigs if rig.axes), Rig()), "rig_id IN (SELECT id FROM rigs WHERE rowid < 0)"
    rows = catalogue.query(f"SELECT DISTINCT setting FROM captures WHERE {fresh} ORDER BY 1")
    settings: list[dict[str, str]] = [json.loads(row[0]) for row in rows]
    if strays := sorted({axis for setting in settings for axis in setting} - set(base.names)):
        raise ProjectError(
            tr(
                "{path} has the axis '{strays}', which the project's rig lacks; add it in Setup.",
                path=path,
                strays=strays[0],
            )
        )
    try:
        catalogue.set_rig(base.extended(map(base.setting, settings)), "rigs.merge")
    except ValidationError as error:
        raise ProjectError(
            tr("The settings in {path} do not fit the project's rig: {cause}.", path=path, cause=cause(error))
        ) from error
