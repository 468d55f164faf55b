"""Starting Qt."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from capture_assistant.config import APP_NAME, ASSETS
from capture_assistant.errors import CaptureAssistantError
from capture_assistant.station.station import Station
from capture_assistant.ui.garbage import collected_on_this_thread
from capture_assistant.ui.window import Window


def run_window(open_station: Callable[[], Station]) -> int:
    # Qt would abort the process with a page of advice about plugins.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise CaptureAssistantError("The window needs a screen, but neither DISPLAY nor WAYLAND_DISPLAY is set.")
    application = QApplication(sys.argv[:1])
    application.setApplicationName(APP_NAME)
    application.setStyle("Fusion")
    application.setWindowIcon(QIcon(str(ASSETS / "icons" / "app.svg")))
    with collected_on_this_thread():
        window = Window(open_station())
        for ending in (signal.SIGINT, signal.SIGTERM):
            signal.signal(ending, lambda *_: application.exit())  # runs when the paint timer next enters Python
        window.showMaximized()
        try:
            return application.exec()
        finally:
            window.release()
