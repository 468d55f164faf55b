"""Asks for a case's finding, and for the name to sign it with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QListWidget, QPlainTextEdit, QWidget

from capture_assistant.core.errors import CaptureAssistantError
from capture_assistant.core.i18n import tr
from capture_assistant.core.text import normalised, plain
from capture_assistant.library.controller import LibraryController
from capture_assistant.library.subjects import presenter
from capture_assistant.library.subjects.signing import ACTION_NAMES, FindingForm, initial_form, offered_name
from capture_assistant.project.catalogue.cases import Finding
from capture_assistant.project.catalogue.queries import LibraryRow
from capture_assistant.project.catalogue.records import Action
from capture_assistant.ui.dialog import Dialog, NameDialog
from capture_assistant.ui.keyboard import key_name
from capture_assistant.ui.layouts import form, hbox, holding, vbox
from capture_assistant.ui.widgets import button, label, named, paragraph

_ACTION_KEYS: dict[str, Action] = {"N": "none", "R": "recall", "P": "photograph again", "F": "refer"}
_NUMBERED_LABELS = 9
_WIDTH, _HEIGHT, _COMMENT_HEIGHT = 880, 500, 68


class _Choices(QListWidget):
    """A list that offers each key to ``on_key`` first, which returns whether it has used it."""

    def __init__(self, on_key: Callable[[QKeyEvent], bool]) -> None:
        super().__init__()
        self.setWordWrap(True)
        self.setObjectName("choices")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._on_key = on_key

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self._on_key(event):
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Do nothing, so that a stray letter cannot change the choice."""


class _Comment(QPlainTextEdit):
    """A text box that leaves Enter to its dialog. Shift+Enter starts a new line."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if key_name(event) == "Return":
            event.ignore()
        else:
            super().keyPressEvent(event)


class SignDialog(Dialog):
    """A form for a case's label, action, comment and signer, beside its history.

    It opens without waiting for the project, so that the keys which follow at once reach it, and not the page.
    """

    def __init__(
        self,
        parent: QWidget,
        library: LibraryController,
        case: LibraryRow,
        labels: Sequence[str],
        operator: str | None,
        *,
        blind: bool,
    ) -> None:
        self._library, self._case, self._blind = library, case, blind
        self._is_open = True
        initial = initial_form(case, offered_name(library.last_signer, operator), blind=blind)
        names = filter(None, [initial.person, operator, *(signer.name for signer in library.state.signers)])
        self._labels: list[str] = []
        self.labels = named(_Choices(self._choose_by_key), tr("Label"))
        self.actions_list = named(_Choices(self._choose_by_key), tr("Action"))
        self.actions_list.addItems([f"{key}    {ACTION_NAMES[action]}" for key, action in _ACTION_KEYS.items()])
        self.comment = named(_Comment(initial.comment, tabChangesFocus=True), tr("Comment"))
        self.comment.moveCursor(self.comment.textCursor().MoveOperation.End)
        self.person = named(QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert), tr("Signed by"))
        self.person.setCompleter(None)  # type: ignore[arg-type]  # it would sign "Ann" as "Anna"
        self.person.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.person.addItems(list(dict.fromkeys(names)))
        self.person.setCurrentIndex(self.person.findText(initial.person))
        self.person.setEditText(initial.person)
        self.history = named(QPlainTextEdit(readOnly=True), tr("History"))
        self.history.setObjectName("history")
        self.history.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for name in labels:
            self._add_label(name)
        if initial.label:
            self._choose_label(initial.label)
        self._choose_action(initial.action)

        subject = case.subject and presenter.describe_subject(case.subject, library.state.identities)
        self.heading = paragraph(presenter.describe_case(case), "heading")
        about = subject or tr("No subject."), presenter.describe_guess(case, blind=blind)
        self.about = paragraph("\n".join(filter(None, about)), "message")
        for text in (self.heading, self.about):
            text.setMinimumWidth(1)  # so that a long word cannot widen the dialog
        choices = hbox(
            (vbox(label(tr("Label: press its number"), "note"), self.labels), 3),
            (vbox(label(tr("Action: press its letter"), "note"), self.actions_list), 2),
        )
        fields = vbox((choices, 1), form((tr("Comment (C)"), self.comment), (tr("Signed by"), self.person)))
        columns = hbox((fields, 2), (vbox(label(tr("History"), "note"), self.history), 1))
        super().__init__(parent, tr("Sign the finding"), "", holding(vbox(self.heading, self.about, (columns, 1))))
        self.buttons.button(QDialogButtonBox.StandardButton.Ok).setText(tr("Sign (Enter)"))
        self.buttons.addButton(button(tr("A new label…"), self._ask_for_label), QDialogButtonBox.ButtonRole.ResetRole)
        self.comment.setFixedHeight(self._scaled(_COMMENT_HEIGHT))
        self.resize(self._scaled(_WIDTH), self._scaled(_HEIGHT))
        self.labels.setFocus()

    def show_history(self, reading: Future[list[Finding]]) -> None:
        """Show the case's history, unless the dialog has closed while that was read."""
        if self._is_open and reading.exception() is None:
            self.history.setPlainText(presenter.describe_history(reading.result()))

    def done(self, result: int) -> None:
        """Close the dialog, which deletes it."""
        self._is_open = False
        super().done(result)

    def apply(self) -> None:
        """Sign the finding. If it lacks a label or a name, put the focus there."""
        chosen = self._labels[self.labels.currentRow()] if self.labels.selectedItems() else ""
        action = list(_ACTION_KEYS.values())[self.actions_list.currentRow()]
        try:
            checked = FindingForm(chosen, action, self.comment.toPlainText(), self.person.currentText()).checked()
        except CaptureAssistantError:
            (self.person if chosen else self.labels).setFocus()
            raise
        self._library.sign(self._case, checked, blind=self._blind)

    def _choose_by_key(self, event: QKeyEvent) -> bool:
        key = key_name(event)
        if event.text() in [str(number) for number in range(1, min(len(self._labels), _NUMBERED_LABELS) + 1)]:
            self.labels.setCurrentRow(int(event.text()) - 1)
        elif key in _ACTION_KEYS:
            self._choose_action(_ACTION_KEYS[key])
        elif key == "C":
            self.comment.setFocus()
        else:
            return False
        return True

    def _add_label(self, name: str) -> None:
        self._labels.append(name)
        number = len(self._labels)
        self.labels.addItem(f"{number if number <= _NUMBERED_LABELS else ' '}    {plain(name)}")

    def _choose_label(self, name: str) -> None:
        if name not in self._labels:
            self._add_label(name)
        self.labels.setCurrentRow(self._labels.index(name))

    def _choose_action(self, action: Action) -> None:
        self.actions_list.setCurrentRow(list(_ACTION_KEYS.values()).index(action))

    def _ask_for_label(self) -> None:
        prompt = tr("Type the new label.")
        dialog = NameDialog(self, tr("New label"), prompt, (), lambda name: self._choose_label(normalised(name)))
        dialog.finished.connect(self.activateWindow)
        dialog.open()
