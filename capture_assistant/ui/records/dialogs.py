"""Defines the Records menu's dialogs: its questions, and a job's progress and result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QPlainTextEdit,
    QProgressBar,
    QTreeWidgetItem,
    QWidget,
)

from capture_assistant.core.errors import CaptureAssistantError
from capture_assistant.core.i18n import tr, tr_plural
from capture_assistant.exports.case_explanation import SimilarCaptures
from capture_assistant.exports.csv_reports import TableReport
from capture_assistant.tasks.jobs import JobController
from capture_assistant.ui.dialog import Dialog
from capture_assistant.ui.layouts import STRETCH, form, hbox, holding, vbox
from capture_assistant.ui.widgets import button, named, show_progress, table

_SIMILAR_CAPTURES: dict[SimilarCaptures, str] = {
    "consented": tr("The same subject’s, and those with consent given"),
    "all": tr("Also those with no answer about consent"),
    "none": tr("None"),
}


class JobDialog(Dialog):
    """Shows the running job's progress, and then its message. Closing it before the end cancels the job."""

    def __init__(self, parent: QWidget, title: str, jobs: JobController, updated: SignalInstance) -> None:
        self._jobs = jobs
        self.has_ended = False
        self.bar = QProgressBar(textVisible=False)
        self.words = named(QPlainTextEdit(readOnly=True), tr("Result"))
        super().__init__(parent, title, title, holding(vbox(self.bar, self.words, margins=False)), asks=False)
        self.buttons.buttons()[0].setText(tr("Cancel"))
        updated.connect(self._show_progress)
        self._show_progress()

    def show_outcome(self) -> None:
        """Show the message of the job, which has ended, and allow the dialog to close."""
        self.has_ended = True
        self.words.setPlainText(self._jobs.state.message)
        self.bar.hide()
        self.buttons.buttons()[0].setText(tr("Close"))

    def offer(self, text: str, command: Callable[[], object]) -> None:
        """Add a button for a next step, which also closes the dialog."""
        step = self.buttons.addButton(text, self.buttons.ButtonRole.ActionRole)
        step.clicked.connect(self.close)
        step.clicked.connect(lambda: command())

    def reject(self) -> None:
        """Close the dialog if the job has ended, and otherwise cancel the job."""
        if self.has_ended:
            super().reject()
        else:
            self._jobs.cancel()

    def _show_progress(self) -> None:
        job = self._jobs.state
        if job.activity and not self.has_ended:
            self.words.setPlainText(job.text)
            show_progress(self.bar, job.activity.progress)


class SkippedDialog(Dialog):
    """Lists why each file was left out of an import."""

    def __init__(self, parent: QWidget, sentences: Sequence[str]) -> None:
        self.words = named(QPlainTextEdit(readOnly=True, plainText="\n".join(sentences)), tr("Skipped files"))
        explanation = tr_plural(
            "The import skipped {count} file. The rest are in the project.",
            "The import skipped {count} files. The rest are in the project.",
            len(sentences),
        )
        super().__init__(parent, tr("Import"), explanation, self.words, asks=False)


class PathDialog(Dialog):
    """Asks for a folder, and for one yes or no that goes with it."""

    def __init__(
        self, parent: QWidget, title: str, explanation: str, choice: str, on_answer: Callable[[Path, bool], None]
    ) -> None:
        self._on_answer = on_answer
        self.path = named(QLineEdit(placeholderText=tr("Folder")), tr("Folder"))
        self.choice = QCheckBox(choice)
        layout = vbox(hbox((self.path, 1), button(tr("Choose…"), self._browse)), self.choice, margins=False)
        super().__init__(parent, title, explanation, holding(layout))
        self.path.setFocus()

    def starting_from(self, path: str | None, chosen: bool) -> PathDialog:
        """Fill in the answers, and return the dialog."""
        self.path.setText(path or "")
        self.choice.setChecked(chosen)
        return self

    def apply(self) -> None:
        """Pass on the answers, if the path is absolute."""
        if not (path := Path(self.path.text().strip()).expanduser()).is_absolute():
            raise CaptureAssistantError(tr("Choose a folder, or type its whole path."))
        self._on_answer(path, self.choice.isChecked())

    def _browse(self) -> None:
        self.path.setText(
            QFileDialog.getExistingDirectory(self, self.windowTitle(), self.path.text()) or self.path.text()
        )


class EraseDialog(Dialog):
    """Asks for the ID to erase. ``on_name`` also receives whether it is a specimen's, and not a subject's."""

    def __init__(self, parent: QWidget, on_name: Callable[[str, bool], None]) -> None:
        self._on_name = on_name
        self.kind = QComboBox()
        self.kind.addItems([tr("A subject, with all their specimens"), tr("One specimen")])
        self.name, self.again = QLineEdit(), QLineEdit()
        body = holding(form((tr("Erase"), self.kind), (tr("ID"), self.name), (tr("The ID again"), self.again)))
        explanation = tr(
            "This removes their captures, cases, labels and identifiers for good, and says which models were "
            "trained on them. It cannot be undone. The case that is open on the Capture page ends."
        )
        super().__init__(parent, tr("Erase"), explanation, body)

    def apply(self) -> None:
        """Pass on the ID, if it was typed the same way twice."""
        if not self.name.text().strip() or self.name.text().strip() != self.again.text().strip():
            raise CaptureAssistantError(tr("Type the same ID twice."))
        self._on_name(self.name.text().strip(), self.kind.currentIndex() == 1)


class CasePdfDialog(Dialog):
    """Asks whose similar captures a case's PDF may show."""

    def __init__(self, parent: QWidget, on_choice: Callable[[SimilarCaptures], None]) -> None:
        self.similar = QComboBox()
        self.similar.addItems(list(_SIMILAR_CAPTURES.values()))
        explanation = tr(
            "The page shows similar captures of other specimens, without their names, IDs or dates. If it goes into a "
            "patient’s record, include other people’s only where they have agreed to that."
        )
        super().__init__(parent, tr("Case"), explanation, holding(form((tr("Similar captures"), self.similar))))
        self.accepted.connect(lambda: on_choice(list(_SIMILAR_CAPTURES)[self.similar.currentIndex()]))


class SummaryDialog(Dialog):
    """Shows the site summary, newest row first. There is one report for each length of period."""

    def __init__(self, parent: QWidget, reports: Sequence[TableReport], on_save: Callable[[TableReport], None]) -> None:
        self._reports = reports
        self.table = table(tr("Site summary"), reports[0].columns)
        self.period = named(QComboBox(), tr("Period"))
        self.period.addItems([tr("By {period}", period=report.columns[0]) for report in reports])
        self.period.currentIndexChanged.connect(self._show)
        save = button(tr("Save as CSV…"), lambda: on_save(reports[self.period.currentIndex()]))
        body = holding(vbox(hbox(self.period, STRETCH, save), self.table))
        explanation = tr(
            "Checked cases have a person’s label. People mostly check the hard ones, so “Right” leans low."
        )
        super().__init__(parent, tr("Site summary"), explanation, body, asks=False)
        self.resize(int(parent.width() * 0.75), int(parent.height() * 0.7))
        self._show(0)

    def _show(self, index: int) -> None:
        self.table.clear()
        self.table.setHeaderLabels([column.capitalize() for column in self._reports[index].columns])
        self.table.addTopLevelItems([QTreeWidgetItem(list(row)) for row in reversed(self._reports[index].rows)])
