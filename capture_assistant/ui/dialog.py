"""Defines the frame that every dialog has."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QLayout, QWidget

from capture_assistant.core.errors import CaptureAssistantError
from capture_assistant.core.i18n import tr
from capture_assistant.ui.layouts import scale_usual_gaps, scrolling, vbox
from capture_assistant.ui.theme import Theme, scale_for
from capture_assistant.ui.widgets import main_window_of, named, paragraph

_WIDTH, _MARGIN, _SPACING, _SCROLL_BAR = 600, 14, 12, 20
_TITLE_BAR = 40  # the height that the window manager may add


class Dialog(QDialog):
    """An explanation above a body, with OK and Cancel, or only Close if ``asks`` is false. It deletes itself.

    It is as large as its content, unless it is resized before it is shown. It never outgrows the screen.
    """

    def __init__(self, parent: QWidget, title: str, explanation: str, body: QWidget, *, asks: bool = True) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        kinds = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel if asks else kinds.Close)
        for each in self.buttons.buttons():
            each.setIcon(QIcon())  # Qt's own do not scale, and no other button has one
        if asks:
            self.buttons.button(kinds.Ok).setObjectName("strong")
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.problem = paragraph(name="problem")
        introduction = paragraph(explanation)
        self._main_part = body
        self._main_column = vbox(introduction, (body, 1), self.problem, self.buttons)
        self.setLayout(self._main_column)
        introduction.setVisible(bool(explanation))
        self.problem.hide()
        self._scaled = Theme(scale=scale_for(main_window_of(parent).size())).px
        self.resize(self._scaled(_WIDTH), self.sizeHint().height())
        self._initial_size: QSize | None = self.size()  # None once it has been shown

    def setVisible(self, visible: bool) -> None:
        """Show or hide the dialog. It is sized when first shown, since a subclass may add to it until then."""
        if visible and self._initial_size is not None:
            was_resized, self._initial_size = self.size() != self._initial_size, None
            self.ensurePolished()
            self._scale_spacing()
            if self._main_column.totalMinimumSize().height() > self._largest_size().height():
                self._let_body_scroll()
            elif not was_resized:
                width = max(self.width(), self.sizeHint().width())
                height = self.heightForWidth(width) if self.hasHeightForWidth() else self.sizeHint().height()
                self.resize(width, height)
            self.grow_to_fit()
        super().setVisible(visible)

    def grow_to_fit(self) -> None:
        """Grow until no text is clipped. Qt does that itself, except for text that wraps."""
        self._main_column.invalidate()
        self.resize(QLayout.closestAcceptableSize(self, self.size()).boundedTo(self._largest_size()))

    def accept(self) -> None:
        """Call ``apply`` and close. If that raises an error that the user can mend, show it and stay open."""
        try:
            self.apply()
        except CaptureAssistantError as error:
            self.problem.setText(str(error))
            self.problem.show()
            self.grow_to_fit()
        else:
            super().accept()

    def apply(self) -> None:
        """Act on the answers when OK is pressed. Subclasses override this."""

    def _largest_size(self) -> QSize:
        window = main_window_of(self)
        return (window.screen().availableSize() - QSize(0, _TITLE_BAR)).expandedTo(window.size())

    def _scale_spacing(self) -> None:
        scale_usual_gaps(self, self._scaled)
        if type(self._main_part) is QWidget and (inner := self._main_part.layout()):  # it only holds a layout
            inner.setContentsMargins(0, 0, 0, 0)
        self._main_part.updateGeometry()  # or the column would keep the size that it had with the old gaps
        self._main_column.setSpacing(self._scaled(_SPACING))
        self._main_column.setContentsMargins(*[self._scaled(_MARGIN)] * 4)

    def _let_body_scroll(self) -> None:
        width, place = max(self.width(), self.sizeHint().width()), self._main_column.indexOf(self._main_part)
        area = scrolling(self._main_part)
        self._main_column.insertWidget(place, area, 1)
        self.resize(width + self._scaled(_SCROLL_BAR), self._largest_size().height())


class NameDialog(Dialog):
    """Asks for one name, which is picked from the known ones or typed."""

    def __init__(
        self, parent: QWidget, title: str, explanation: str, known: Sequence[str], on_name: Callable[[str], object]
    ) -> None:
        self._on_name = on_name
        self.name = named(QComboBox(editable=True), title)
        self.name.addItems(known)
        self.name.setCurrentIndex(-1)
        super().__init__(parent, title, explanation, self.name)
        self.name.setFocus()

    def apply(self) -> None:
        """Pass on the name, unless it is empty."""
        if not (name := self.name.currentText().strip()):
            raise CaptureAssistantError(tr("Type a name, or pick one."))
        self._on_name(name)
