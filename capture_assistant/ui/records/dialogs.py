"""Defines the Records menu's smaller dialogs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QPlainTextEdit,
    QTreeWidgetItem,
    QWidget,
)

from capture_assistant.core.errors import CaptureAssistantError
from capture_assistant.core.i18n import tr, tr_plural
from capture_assistant.exports.case_explanation import SimilarCaptures
from capture_assistant.exports.csv_reports import TableReport
from capture_assistant.ui.dialog import Dialog
from capture_assistant.ui.layouts import STRETCH, form, hbox, holding, vbox
from capture_assistant.ui.widgets import button, named, table

_SIMILAR_CAPTURES: dict[SimilarCaptures, str] = {
    "consented": tr("The same subject’s, and those with consent given"),
    "all": tr("Also those with no answer about consent"),
    "none": tr("None"),
}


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
        self.resize(int(parent.width() * 0.6), int(parent.height() * 0.6))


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
