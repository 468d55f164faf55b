"""Reports the corrections that are made from a dialog, and offers to undo them."""

from __future__ import annotations

from PySide6.QtWidgets import QWidget

from capture_assistant.core.i18n import tr
from capture_assistant.library.controller import LibraryController
from capture_assistant.ui.layouts import hbox
from capture_assistant.ui.widgets import button, paragraph


class UndoBar(QWidget):
    """Shows ``hint`` until the Library has a new message. It undoes only what was corrected since it was created."""

    def __init__(self, library: LibraryController, hint: str) -> None:
        super().__init__()
        self._library = library
        self._hint = hint
        self._earlier = library.state
        self._has_news = False
        self.message = paragraph(hint, "note")
        self.button = button(tr("Undo (Ctrl+Z)"), self.undo)
        self.setLayout(hbox((self.message, 1), self.button, margins=False))
        self.refresh()

    def undo(self) -> None:
        """Take back the last correction, unless it is older than this bar."""
        self._library.undo(keep=self._earlier.corrections)

    def refresh(self) -> None:
        """Show the Library's newest state."""
        state = self._library.state
        self._has_news |= (state.message, state.corrections) != (self._earlier.message, self._earlier.corrections)
        self.message.setText(state.message if self._has_news and state.message else self._hint)
        self.button.setEnabled(state.corrections > self._earlier.corrections)
