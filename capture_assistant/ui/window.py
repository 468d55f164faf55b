"""The main window: menus, theme and size around the pages."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QGuiApplication, QKeySequence, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QFileDialog,
    QInputDialog,
    QMainWindow,
    QMenu,
    QMessageBox,
    QStackedWidget,
    QTabBar,
)

from capture_assistant import __version__
from capture_assistant.config import APP_NAME, Preferences, ThemeName
from capture_assistant.devices import sources
from capture_assistant.errors import CaptureAssistantError
from capture_assistant.lab.lab import Lab
from capture_assistant.station import opening
from capture_assistant.station.station import Station
from capture_assistant.ui.capture.page import KEYS, CapturePage
from capture_assistant.ui.theme import DARK, LIGHT, Theme, scale_for
from capture_assistant.ui.widgets import ask, label, tell

if TYPE_CHECKING:
    from capture_assistant.ui.train.page import TrainPage

_TRAIN = 1  # its place among the pages
_LISTED_CAMERAS = 4
_ABOUT = (
    f"{APP_NAME} {__version__}, under the MIT licence. It uses Qt under the LGPL.\n\n"
    "It is not a certified medical device."
)


class Window(QMainWindow):
    def __init__(self, station: Station) -> None:
        super().__init__()
        self._theme_name = Preferences.load().theme
        self._theme: Theme | None = None
        self._status = label(name="status")
        self._question: QMessageBox | None = None
        self.pages = QTabBar(drawBase=False)
        self.pages.setObjectName("pages")
        self.pages.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for name in ("Capture", "Train"):
            self.pages.addTab(name)
        self.pages.currentChanged.connect(self._show_page)
        self._build_menus()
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
                self.pages.setCurrentIndex(_TRAIN)

    def release(self) -> None:
        """Ends the project's threads and processes."""
        self.lab.close()
        self.station.close()

    def choose_theme(self, name: ThemeName) -> None:
        self._theme_name = name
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
        self.pages.setCurrentIndex(0)
        self._theme = None
        self._restyle()
        self._refresh()

    def _show_page(self, index: int) -> None:
        if index == _TRAIN and self.train_page is None:
            from capture_assistant.ui.train.page import (
                TrainPage,
            )  # pyqtgraph is slow to load, and operators never need it

            self.train_page = TrainPage(self.lab, self.station)
            self.train_page.restyle(self._theme or Theme())
            self._stack.addWidget(self.train_page)
        self._stack.setCurrentIndex(index)

    def _refresh(self) -> None:
        state = self.station.state
        if state.rig != self.page.rig:
            self._replace_capture_page()
        self._bench.setEnabled(sources.suits_bench(state.rig))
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
        dark = system_is_dark if self._theme_name == "system" else self._theme_name == "dark"
        theme = Theme(DARK if dark else LIGHT, scale_for(self.size()))
        if theme != self._theme:
            self._theme = theme
            QApplication.setPalette(theme.palette())
            self.setStyleSheet(theme.style_sheet())
            self.page.restyle(theme)
            if self.train_page:
                self.train_page.restyle(theme)
            self._fit_corners()

    def _build_menus(self) -> None:
        bar = self.menuBar()
        file = bar.addMenu("&File")
        _add(file, "&New project…", self._ask_for_new_project, "Ctrl+N")
        _add(file, "&Open project…", self._ask_for_project, "Ctrl+O")
        _add(file, "Open the &demo", lambda: self.open_project(opening.demo_folder()))
        _add(file, "&Load model…", self._ask_for_model)
        file.addSeparator()
        _add(file, "&Quit", self.close, "Ctrl+Q")

        camera = bar.addMenu("&Camera")
        for number in range(_LISTED_CAMERAS):
            _add(camera, f"Camera &{number}", partial(self._use_camera, str(number)))
        _add(camera, "&Stream or video file…", self._ask_for_stream)
        camera.addSeparator()
        self._bench = _add(camera, "Virtual &bench", partial(self._use_camera, sources.BENCH))
        _add(camera, "&Replay this project’s imports", partial(self._use_camera, sources.REPLAY))
        _add(camera, "Replay a &folder…", self._ask_for_replay)

        view = bar.addMenu("&View")
        _add(view, "&Capture page", partial(self.pages.setCurrentIndex, 0), "F2")
        _add(view, "&Train page", partial(self.pages.setCurrentIndex, _TRAIN), "F3")
        view.addSeparator()
        themes = QActionGroup(self)
        for name, text in zip(get_args(ThemeName), ("Follow the &system", "&Light", "&Dark"), strict=True):
            action = themes.addAction(_add(view, text, partial(self.choose_theme, name)))
            action.setCheckable(True)
            action.setChecked(name == self._theme_name)
        view.addSeparator()
        _add(
            view,
            "&Full screen",
            lambda: self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen),
            "F11",
        )

        helping = bar.addMenu("&Help")
        _add(helping, "&Keys", lambda: tell(self, "Keys", "\n".join(f"{key}: {use}" for key, use in KEYS)), "F1")
        _add(helping, "&About", lambda: tell(self, "About", _ABOUT))

    def _use_camera(self, source: str) -> None:
        opening.switch_camera(self.station, source)

    def _ask_for_new_project(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose or make an empty folder for the new project"):
            self.new_project(Path(folder))

    def _ask_for_project(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Open project"):
            self.open_project(Path(folder))

    def _ask_for_model(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Load model", filter="Models (*.model);;All files (*)")[0]:
            self.station.load_model(Path(path))

    def _ask_for_replay(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Replay an import folder or a project"):
            self._use_camera(f"{sources.REPLAY}:{folder}")

    def _ask_for_stream(self) -> None:
        address, confirmed = QInputDialog.getText(
            self, "Stream or video file", "An rtsp:// or http:// address, or a path:"
        )
        if confirmed and address.strip():
            self._use_camera(address.strip())


def _add(menu: QMenu, text: str, command: Callable[[], object], key: str = "") -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(key))
    action.triggered.connect(lambda: command())
    return action
