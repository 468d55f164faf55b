"""The main window: one project's pages, in a theme and at a size."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QMainWindow,
    QMessageBox,
    QStackedWidget,
    QTabBar,
)

from capture_assistant.config import APP_NAME, Preferences, ThemeName
from capture_assistant.errors import CaptureAssistantError
from capture_assistant.lab.lab import Lab
from capture_assistant.station import opening
from capture_assistant.station.station import Station
from capture_assistant.ui.capture.page import CapturePage
from capture_assistant.ui.menus import PAGES, Menus
from capture_assistant.ui.theme import DARK, LIGHT, Theme, scale_for
from capture_assistant.ui.widgets import ask, label

if TYPE_CHECKING:
    from capture_assistant.ui.train.page import TrainPage


class Window(QMainWindow):
    def __init__(self, station: Station) -> None:
        super().__init__()
        self.theme_name = Preferences.load().theme
        self._theme: Theme | None = None
        self._status = label(name="status")
        self._question: QMessageBox | None = None
        self.pages = QTabBar(drawBase=False)
        self.pages.setObjectName("pages")
        self.pages.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for name in PAGES:
            self.pages.addTab(name)
        self.pages.currentChanged.connect(self._show_page)
        self._menus = Menus(self.menuBar(), self)
        self.setMinimumSize(960, 540)
        self.resize(1366, 700)
        self._show_station(station)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._restyle)
        timer = QTimer(self, interval=100)
        timer.timeout.connect(self._refresh)
        timer.start()

    def open_project(self, folder: Path) -> bool:
        """The open project stays open unless the other one opens."""
        if folder.resolve() == self.station.folder or not self._may_leave():
            return False
        try:
            station = opening.open_station(folder, engine=self.station.engine)
        except CaptureAssistantError as error:
            self.station.notify(str(error))
            return False
        self.release()
        self._show_station(station)
        return True

    def new_project(self, folder: Path) -> None:
        try:
            opening.create_project(folder)
        except CaptureAssistantError as error:
            self.station.notify(str(error))
        else:
            if self.open_project(folder):
                self.turn_to("Train")

    def release(self) -> None:
        """Ends the project's threads and processes."""
        self.lab.close()
        self.station.close()

    def turn_to(self, page: str) -> None:
        self.pages.setCurrentIndex(PAGES.index(page))

    def toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def quit(self) -> None:
        if self._may_leave():
            self.close()

    def choose_theme(self, name: ThemeName) -> None:
        self.theme_name = name
        Preferences.remember(theme=name)
        self._restyle()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._restyle()

    def closeEvent(self, event: QCloseEvent) -> None:
        if event.spontaneous() and not self._may_leave():
            event.ignore()
        else:
            self.release()

    def _may_leave(self) -> bool:
        if not self.lab.state.activity:
            return True
        answer = QMessageBox.question(self, APP_NAME, "A job is still running on the Train page. Cancel it?")
        return answer == QMessageBox.StandardButton.Yes

    def _show_station(self, station: Station) -> None:
        self.station, self.lab = station, Lab(station.folder)
        self.page = CapturePage(station)
        self.train_page: TrainPage | None = None
        self._stack = QStackedWidget()
        self._stack.addWidget(self.page)
        self.setCentralWidget(self._stack)
        self.setWindowTitle(f"{station.folder.name} – {APP_NAME}")
        self.turn_to("Capture")
        self._theme = None
        self._restyle()
        self._refresh()

    def _show_page(self, index: int) -> None:
        if PAGES[index] == "Train" and self.train_page is None:
            from capture_assistant.ui.train.page import (
                TrainPage,
            )  # pyqtgraph is slow to load, and operators never need it

            self.train_page = TrainPage(self.lab, self.station)
            self.train_page.restyle(self._theme or Theme())
            self._stack.addWidget(self.train_page)
        self._stack.setCurrentIndex(index)
        self.station.watching = PAGES[index] == "Capture"

    def _refresh(self) -> None:
        state = self.station.state
        if state.rig != self.page.rig:
            self._replace_capture_page()
        text = f"{self.station.camera.name[:40]}   ·   {state.model.summary}"
        if text != self._status.text():
            self._status.setText(text)
            self._fit_corners()
        if state.model.doubt and not self._question and not self.station.busy:
            self._question = ask(self, "Activate model", state.model.doubt, "Activate anyway", self._settle_doubt)

    def _settle_doubt(self, activate: bool) -> None:
        self.station.settle_doubt(activate)
        self._question = None

    def _replace_capture_page(self) -> None:
        old, self.page = self.page, CapturePage(self.station)
        self.page.restyle(self._theme or Theme())
        self._stack.insertWidget(0, self.page)
        self._stack.removeWidget(old)
        self._stack.setCurrentIndex(self.pages.currentIndex())
        old.deleteLater()

    def _fit_corners(self) -> None:
        """A menu bar measures its corners only when they are set."""
        self.menuBar().setCornerWidget(self.pages, Qt.Corner.TopLeftCorner)
        self.menuBar().setCornerWidget(self._status)

    def _restyle(self) -> None:
        system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = system_is_dark if self.theme_name == "system" else self.theme_name == "dark"
        theme = Theme(DARK if dark else LIGHT, scale_for(self.size()))
        if theme != self._theme:
            self._theme = theme
            QApplication.setPalette(theme.palette())
            self.setStyleSheet(theme.style_sheet())
            self.page.restyle(theme)
            if self.train_page:
                self.train_page.restyle(theme)
            self._fit_corners()
