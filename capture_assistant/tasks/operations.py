"""Runs the jobs on a project's records that the commands and the Records menu share.

Each operation returns data, which ``presenter`` puts into words.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from capture_assistant.advice.advisor import Advisor
from capture_assistant.core.errors import ProjectError
from capture_assistant.core.preferences import Preferences
from capture_assistant.core.progress import OnProgress
from capture_assistant.exports import csv_reports, html_reports
from capture_assistant.exports.case_explanation import SimilarCaptures, explain_case
from capture_assistant.exports.csv_reports import Period, TableReport
from capture_assistant.exports.dataset import export_project
from capture_assistant.exports.pdf import pdf_of
from capture_assistant.model.engine import EngineChoice
from capture_assistant.project import backups, erasure, integrity
from capture_assistant.project.catalogue import audit_log, cases
from capture_assistant.project.importing import late_labels
from capture_assistant.project.importing.entries import ImportOptions
from capture_assistant.project.importing.importer import ImportSummary, import_paths
from capture_assistant.project.importing.preview import ImportPreview, preview_import
from capture_assistant.project.project import Project
from capture_assistant.project.site_bundles import Bundle
from capture_assistant.project.sync import merge, send
from capture_assistant.rig.axes import Setting
from capture_assistant.runs.store import RunStore
from capture_assistant.station.active_model import active_model, active_model_if_any


@dataclass(frozen=True)
class ErasureResult:
    """How many captures an erasure removed, and the IDs of the models that were trained on them."""

    captures: int
    model_ids: Sequence[str]


@dataclass(frozen=True)
class MergedParcel:
    """What one parcel added to the project, and what it erased."""

    path: Path
    result: merge.MergeResult
    erasure: ErasureResult | None


@dataclass(frozen=True)
class Operations:
    """The jobs on one open project. Long ones report to ``on_progress``."""

    project: Project
    on_progress: OnProgress | None = None

    def preview_import(self, paths: Sequence[Path], options: ImportOptions) -> ImportPreview:
        """Return what importing files or folders would add, without storing anything."""
        return preview_import(self.project, paths, options)

    def import_paths(self, paths: Sequence[Path], options: ImportOptions) -> ImportSummary:
        """Import files or folders."""
        return import_paths(self.project, paths, self.on_progress, options)

    def export(self, folder: Path, *, anonymous: bool = False) -> int:
        """Write the project as an import folder, and return the number of captures in it."""
        return export_project(self.project, folder, self.on_progress, anonymous=anonymous)

    def send(self, folder: Path, *, everything: bool = False) -> send.SendResult:
        """Write a parcel of what is new since the last one, or of everything."""
        return send.send(self.project, folder, self.on_progress, everything=everything)

    def merge(self, paths: Sequence[Path]) -> list[MergedParcel | ProjectError]:
        """Merge parcels, or folders of them. A bad parcel gives an error in the list, and does not stop the rest."""
        outcomes: list[MergedParcel | ProjectError] = []
        for path in merge.parcels_in(paths):
            try:
                result = merge.merge(self.project, path, self.on_progress)
            except ProjectError as error:
                outcomes.append(error)
            else:
                outcomes.append(MergedParcel(path, result, self._erasure_of(result.erased) if result.erased else None))
        return outcomes

    def add_labels(self, table: Path, source: str | None, encoding: str | None = None) -> late_labels.LabellingResult:
        """Add the labels in a table. ``source`` applies to the rows that name none."""
        return late_labels.import_labels(self.project.catalogue, table, source, encoding)

    def save_bundle(self, path: Path) -> Bundle:
        """Write a site bundle with the active model, if there is one, and return it."""
        bundle = Bundle.of(self.project, active_model_if_any(self.project))
        csv_reports.save(bundle.packed(), path)
        return bundle

    def apply_bundle(self, path: Path) -> Bundle:
        """Give the project the rig, the setup and the model in a site bundle, and return the bundle."""
        bundle = Bundle.read(path)
        bundle.apply(self.project)
        return bundle

    def back_up(self, folder: Path) -> backups.BackupResult:
        """Add to the project's backup inside a folder."""
        return backups.back_up(self.project, folder, self.on_progress)

    def check(self, *, mend: bool = False, source: Path | None = None) -> integrity.IntegrityReport:
        """Check the project's files, and mend them if asked. Without a source, mending uses the daily backup."""
        if not mend:
            return integrity.check(self.project, self.on_progress)
        return integrity.mend(self.project, source or self._daily_backup(), self.on_progress)

    def erase(self, name: str, *, is_specimen: bool = False) -> ErasureResult:
        """Erase a subject, or one specimen, for good."""
        return self._erasure_of(erasure.erase(self.project, name, is_specimen=is_specimen))

    def cases(self) -> TableReport:
        """Return a table with a row for each case."""
        with self.project.catalogue.snapshot() as catalogue:
            return csv_reports.cases_table(cases.all_cases(catalogue))

    def summary(self, period: Period) -> TableReport:
        """Return a table that counts cases and their outcomes for each site and period."""
        with self.project.catalogue.snapshot() as catalogue:
            return csv_reports.summary_table(cases.all_cases(catalogue), period)

    def log(self) -> TableReport:
        """Return the audit log as a table."""
        with self.project.catalogue.snapshot() as catalogue:
            return TableReport(audit_log.COLUMNS, audit_log.read_rows(catalogue))

    def advise_folder(self, folder: Path, engine: EngineChoice) -> TableReport:
        """Return a table of the active model's verdict on each capture in a folder."""
        advisor = Advisor(active_model(self.project), engine, use="live")
        return csv_reports.verdicts_table(advisor, folder, Setting(), self.on_progress)

    def case_pdf(self, name: str, *, blind: bool = False, similar: SimilarCaptures = "consented") -> bytes:
        """Return a one-page report on a case, with the heat maps of its verdict and the ``similar`` captures.

        It hides the model's guess, and with it all of those, if ``blind`` or if the model only advises.
        """
        case = cases.case_called(self.project.catalogue, name)
        model = active_model_if_any(self.project)
        blind = blind or bool(model and model.manifest.policy.advice_only)
        why = (
            None if blind else explain_case(self.project, case, model.id if model else None, similar, self.on_progress)
        )
        return pdf_of(html_reports.case_page(self.project, case, blind=blind, why=why))

    def model_pdf(self) -> bytes:
        """Return a one-page report on the active model."""
        return pdf_of(html_reports.model_page(active_model(self.project), RunStore(self.project.folder)))

    def _daily_backup(self) -> Path | None:
        """Return the project's daily backup, if one is set up and its drive is present."""
        folder = Preferences.load().backups.get(str(self.project.folder))
        backup = backups.backup_folder_of(Path(folder), self.project) if folder else None
        return backup if backup and backup.is_dir() else None

    def _erasure_of(self, capture_ids: Collection[str]) -> ErasureResult:
        return ErasureResult(len(capture_ids), RunStore(self.project.folder).models_trained_on(capture_ids))
