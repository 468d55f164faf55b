"""Creates stock widgets that are safe for users' text, and for a keyboard that is a foot pedal."""

from __future__ import annotations

import html
from collections.abc import Callable, Sequence
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence, QResizeEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QDialog,
    QDialogButtonBox,
    QFrame,
    QHeaderView,
    QLabel,
    QMenu,
    QMessageBox,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QTreeWidget,
    QWidget,
)

from capture_assistant.core.environment import APP_NAME
from capture_assistant.tasks.events import Progress
from capture_assistant.ui.layouts import Part, hbox, scale_usual_gaps
from capture_assistant.ui.theme import Theme, scale_for

_Widget = TypeVar("_Widget", bound=QWidget)


def label(text: str = "", name: str = "") -> QLabel:
    """Return a label that never reads its text as HTML. ``name`` selects its style in the theme's style sheet."""
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setObjectName(name)
    return widget


def paragraph(text: str = "", name: str = "") -> QLabel:
    """Return a ``label`` whose text wraps."""
    widget = label(text, name)
    widget.setWordWrap(True)
    return widget


class ElidedLabel(QLabel):
    """One line of plain text that takes the width it is given. What does not fit is left to its tooltip."""

    def __init__(self, name: str = "") -> None:
        super().__init__()
        self.setObjectName(name)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.full_text = self._detail = ""

    def show_text(self, text: str, detail: str = "") -> None:
        """Show a text. ``detail`` appears only in the tooltip."""
        if (text, detail) != (self.full_text, self._detail):
            self.full_text, self._detail = text, detail
            self.setAccessibleName(text)
            self._elide()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Fit the text to the new width."""
        self._elide()

    def _elide(self) -> None:
        line = self.full_text.replace("\n", " ")
        self.setText(self.fontMetrics().elidedText(line, Qt.TextElideMode.ElideRight, self.contentsRect().width()))
        hidden = (self.full_text if self.text() != line else "", self._detail)
        self.setToolTip("".join(f"<p>{html.escape(text)}</p>" for text in hidden if text))


def button(text: str, on_click: Callable[[], object], name: str = "") -> QPushButton:
    """Return a button that never takes the focus, so that Space keeps its meaning after a click."""
    widget = QPushButton(without_mnemonics(text))
    widget.setObjectName(name)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.clicked.connect(lambda: on_click())
    return widget


def named(widget: _Widget, name: str) -> _Widget:
    """Give a widget the name that a screen reader speaks, and return it."""
    widget.setAccessibleName(name)
    return widget


def table(name: str, columns: Sequence[str]) -> QTreeWidget:
    """Return an empty table whose columns fit their contents. ``name`` is for screen readers."""
    widget = QTreeWidget()
    widget.setRootIsDecorated(False)
    widget.setHeaderLabels(list(columns))
    widget.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    return named(widget, name)


def show_progress(bar: QProgressBar, progress: Progress) -> None:
    """Fill a bar as far as a job has come. For a stage of a single step, it only shows that the job is busy."""
    bar.setMaximum(progress.total if progress.total > 1 else 0)
    bar.setValue(progress.done)


def without_mnemonics(text: str) -> str:
    """Escape the ampersands that Qt would take for keyboard mnemonics."""
    return text.replace("&", "&&")


def tell(parent: QWidget, title: str, text: str) -> None:
    """Open a message box, and return at once."""
    message_box(parent, title, text).open()


def ask(parent: QWidget, title: str, text: str, yes: str, on_answer: Callable[[bool], None]) -> QMessageBox:
    """Open a question, and call ``on_answer`` when it closes. Cancel is the default, so a pedal cannot say yes."""
    box = message_box(parent, title, text)
    agree = box.addButton(yes, QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.finished.connect(lambda: on_answer(box.clickedButton() is agree))
    box.open()
    return box


def message_box(parent: QWidget | None, title: str, text: str) -> QMessageBox:
    """Return a box with plain text, which deletes itself when it closes."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, f"{title} – {APP_NAME}", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if parent:
        scale_usual_gaps(box, Theme(scale=scale_for(main_window_of(parent).size())).px)
    return box


def main_window_of(widget: QWidget) -> QWidget:
    """Return the window that a widget belongs to, even if it is in one of that window's dialogs."""
    while parent := widget.parentWidget():
        widget = parent
    return widget


class Banner(QFrame):
    """A sentence and one button, across the top of a page. It never blocks the operator as a dialog would."""

    def __init__(self, action: str, on_click: Callable[[], object], *, fault: bool = False) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.setProperty("fault", fault)
        self.message = paragraph()
        self.button = button(action, on_click)
        self.setLayout(hbox((self.message, 1), self.button))
        self.hide()

    def say(self, text: str | None) -> None:
        """Show the banner with this text, or hide it if there is none."""
        self.message.setText(text or "")
        self.setVisible(bool(text))


def add_to_foot(dialog: QDialog, *parts: Part) -> None:
    """Put widgets on the row of a dialog's own buttons, to their left."""
    layout, buttons = dialog.layout(), dialog.findChild(QDialogButtonBox)
    assert isinstance(layout, QBoxLayout)
    assert buttons
    layout.removeWidget(buttons)
    layout.addLayout(hbox(*parts, buttons))
    for each in dialog.findChildren(QPushButton):
        each.setAutoDefault(False)


def add_action(menu: QMenu, text: str, command: Callable[[], object], key: str = "") -> QAction:
    """Add an entry to a menu, with an optional shortcut, and return it."""
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(key))
    action.triggered.connect(lambda: command())
    return action
