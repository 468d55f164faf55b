"""The main window, which holds one project's pages inside the frame, and applies the theme."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QMessageBox

from capture_assistant.core.environment import APP_NAME
from capture_assistant.core.errors import CaptureAssistantError
from capture_assistant.core.i18n import tr
from capture_assistant.core.preferences import Preferences, ThemeName
from capture_assistant.core.system_settings import system_settings
from capture_assistant.diagnostics import self_test
from capture_assistant.project.explaining.references import CaptureRef
from capture_assistant.rig.presets import Preset
from capture_assistant.station import keys, opening, presenter
from capture_assistant.station.controller import StationController
from capture_assistant.tasks.jobs import JobController
from capture_assistant.tasks.scheduler import Scheduler
from capture_assistant.train_page.camera_tour import CameraTour, create_tour_project
from capture_assistant.train_page.controller import TrainingController
from capture_assistant.train_page.preparation import Preparation
from capture_assistant.train_page.presenter import describe_estimate
from capture_assistant.ui.capture.page import CapturePage
from capture_assistant.ui.dispatcher import Dispatcher
from capture_assistant.ui.frame.pages import Pages, preload_train_page
from capture_assistant.ui.frame.project_commands import ProjectCommands
from capture_assistant.ui.frame.quick_start_flow import QuickStartFlow
from capture_assistant.ui.frame.rail import Rail
from capture_assistant.ui.frame.status_bar import StatusBar
from capture_assistant.ui.frame.welcome import WelcomeScreen
from capture_assistant.ui.help.self_test import SelfTestDialog
from capture_assistant.ui.keyboard import Keyboard
from capture_assistant.ui.layouts import hbox, holding
from capture_assistant.ui.library.page import LibraryPage
from capture_assistant.ui.menus import Menus
from capture_assistant.ui.records.menu import RecordsMenu
from capture_assistant.ui.setup.page import SetupPage
from capture_assistant.ui.theme import DARK, LIGHT, Theme, scale_for
from capture_assistant.ui.voice import Voice
from capture_assistant.ui.widgets import ask, tell

if TYPE_CHECKING:
    from capture_assistant.ui.train.page import TrainPage

_JOB_REFRESH_MS = 100  # the shortest time between two updates of what follows a job
_UNSAVED = tr("The Setup page has changes that are not saved.")


class Window(QMainWindow):
    """The application's window. It owns the open project's station, jobs, training controller and scheduler.

    A project is always open, even behind the welcome screen.
    """

    station_updated = Signal()  # the station has a new state, or has finished a command
    job_updated = Signal()  # the job controller may have a new state

    def __init__(self, station: StationController) -> None:
        super().__init__()
        # A paint enters Python hundreds of times, and each time may wait this long for a busy thread.
        sys.setswitchinterval(0.0005)
        preload_train_page()
        self.theme_name = Preferences.load().theme
        self.theme = Theme()
        self.tour: CameraTour | None = None
        self._question: QMessageBox | None = None
        self.voice = Voice(self, lambda is_playing: self.station.grabber.active_source.allow_playback(is_playing))
        self.keyboard = Keyboard(self, self._on_code, self._on_key, lambda key: self.page.release(key))
        self.commands = ProjectCommands(self)
        self.quick_start = QuickStartFlow(self)
        self.menus = Menus(self.menuBar(), self, self.commands)
        self.records = RecordsMenu(self.menus.records, self, self, self.job_updated)
        self.rail = Rail(self.turn_to, self.show_welcome)
        self.welcome = WelcomeScreen(self.commands, self.leave_welcome)
        self.status_bar = StatusBar(lambda: self.jobs.cancel())
        self._row = hbox(self.rail, (self.welcome, 1), margins=False)
        self._row.setSpacing(0)
        self.setCentralWidget(holding(self._row))
        self.setStatusBar(self.status_bar)
        self.setAcceptDrops(not system_settings().operator_mode)
        self.setMinimumSize(960, 540)
        self.resize(1366, 700)
        self._attach_station(station)
        self._apply_theme(self._wanted_theme())
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._restyle)

    @property
    def page(self) -> CapturePage:
        """The Capture page."""
        return self.pages.capture

    @property
    def library_page(self) -> LibraryPage | None:
        """The Library, once it has been shown."""
        return self.pages.library

    @property
    def train_page(self) -> TrainPage | None:
        """The Train page, once it has been shown."""
        return self.pages.train

    @property
    def setup_page(self) -> SetupPage | None:
        """The Setup page, once it has been shown."""
        return self.pages.setup

    @property
    def shows_welcome(self) -> bool:
        """Whether the welcome screen is on show, in place of the rail and the pages."""
        return not self.welcome.isHidden()

    def switch_station(self, open_station: Callable[[], StationController]) -> bool:
        """Switch to the station that a function opens, and return whether it did. If not, the present one stays.

        The function is called only once the user has agreed to leave, so it may also create the project.
        """
        if not self._may_leave():
            return False
        try:
            station = open_station()
        except CaptureAssistantError as error:
            if self.page.isVisible():
                self.station.notify(str(error))
            else:
                tell(self, tr("Open project"), str(error))
            return False
        self.release()
        self.pages.hide()
        self.pages.deleteLater()
        self._attach_station(station)
        self.pages.setFocus()  # which passed to the rail when the old pages were hidden
        return True

    def open_project(self, folder: Path, camera: str | None = None) -> bool:
        """Switch to another project, and return whether it opened. If not, the present one stays open."""
        open_station = partial(opening.open_station, folder, camera, engine=self.station.engine)
        return folder.resolve() != self.station.folder and self.switch_station(open_station)

    def new_project(self, folder: Path, preset: Preset | None = None) -> None:
        """Create a project, and open it on the Setup page with the present device, if that suits it."""
        if self.switch_station(partial(opening.open_new_project, folder, preset, self.station)):
            self.turn_to("Setup")

    def start_tour(self, things: Sequence[str]) -> None:
        """Create and open a project for "Try my camera", with these things as its labels."""
        if self.open_project(create_tour_project(things), opening.real_source(self.station)):
            self.preparation.close()  # the tour trains by itself, with options of its own
            self.tour = CameraTour(self.station, self.training)

    def ask_for_operator(self) -> None:
        """Ask for the operator's name."""
        self.page.ask_for_operator()

    def show_site(self) -> None:
        """Open the dialog on what the station has learned of its site."""
        from capture_assistant.ui.site_dialog import SiteDialog  # in operator mode, nothing else needs pyqtgraph

        SiteDialog(self, self.station, self.station_updated, self.theme).open()

    def show_self_test(self) -> None:
        """Run the self-test in a dialog. The device that is open is tested by its newest frame."""
        identity, frame = self.station.grabber.active_source.identity, self.station.grabber.latest().frame
        in_use = {source: frame for source in (identity, system_settings().camera) if source and frame}
        findings = self_test.examine(self.station.folder, in_use)
        SelfTestDialog(self, findings, self.theme, self.dispatcher).open()

    def release(self) -> None:
        """End the project's threads and processes. It is safe to call this twice."""
        self.tour = None
        self.dispatcher.close()
        self.pages.release()
        self.voice.close()
        self.preparation.close()
        self.training.close()
        self.station.close()
        self.scheduler.close()
        opening.remember_identity(self.station)
        self.quick_start.release()

    def show_welcome(self) -> None:
        """Show the welcome screen. If the window is not yet on show, there is no page to go back to."""
        self._set_welcome_visible(True)
        pedal = keys.keys_with(self.station.state.preferences.keys)["advance"]
        self.welcome.prepare(opening.own_projects(), pedal, can_go_back=self.isVisible())

    def leave_welcome(self) -> None:
        """Go back to the page that was last on show."""
        self.turn_to(self.pages.current)

    def turn_to(self, page: str) -> None:
        """Show a page, given its key in ``PAGES``."""
        if page == self.pages.current and not self.shows_welcome:
            return
        self.pages.turn_to(page)
        self._set_welcome_visible(False)
        if page == "Capture":
            self.station.read_project()  # the other pages may have brought new labels

    def show_import(self) -> None:
        """Turn to the Library to follow an import, unless the Train page is on show, which follows it too."""
        if self.pages.current != "Train":
            self.turn_to("Library")
            assert self.library_page
            self.library_page.follow_import()

    def show_in_library(self, ref: CaptureRef) -> None:
        """Turn to the Library, and select a capture's case or specimen."""
        self.turn_to("Library")
        assert self.library_page
        self.library_page.reveal(ref)

    def refresh_project(self) -> None:
        """Have the station and the pages read the project again, after a job has changed it."""
        self.station.read_project()
        self.pages.read_project()

    def selected_case(self) -> str | None:
        """Return the ID of the case that is selected in the Library, or else the station's specimen's name."""
        if self.library_page and self.pages.current == "Library":
            return next((item.case_id for item in self.library_page.selected_items()), None)
        return self.station.state.specimen if self.station.state.shots else None

    def toggle_full_screen(self) -> None:
        """Enter or leave full screen."""
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def quit(self) -> None:
        """Close the window, after asking if a job or unsaved changes would be lost."""
        if self._may_leave():
            self.close()

    def choose_theme(self, name: ThemeName) -> None:
        """Apply a theme, and remember it."""
        self.theme_name = name
        Preferences.remember(theme=name)
        self._restyle()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Scale the theme to the new size."""
        self._restyle()

    def closeEvent(self, event: QCloseEvent) -> None:
        """Release the project. If the request came from the system, first ask about work that would be lost."""
        if event.spontaneous() and not self._may_leave():
            event.ignore()
        else:
            self.release()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """Accept local files, unless a job is running."""
        if event.mimeData().hasUrls() and all(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # after a move, a file manager would delete the originals
            event.setAccepted(not self.jobs.state.activity)

    def dropEvent(self, event: QDropEvent) -> None:
        """Open or import the dropped files, after this call, since the file manager waits for it to return."""
        event.setDropAction(Qt.DropAction.CopyAction)
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls()]
        QTimer.singleShot(0, self, partial(self.commands.open_dropped, paths))

    def _on_code(self, code: str) -> None:
        self.turn_to("Capture")
        self.page.visit_controls.scan(code)

    def _on_key(self, key: str, repeats: bool) -> bool:
        if not self.isActiveWindow() or QApplication.activePopupWidget() or QApplication.activeModalWidget():
            return False
        if self.shows_welcome:
            return self.welcome.press(key, repeats)
        return self.page.isVisible() and self.page.press(key, repeats)

    def _may_leave(self) -> bool:
        if self.jobs.state.activity:
            question = tr("A job is still running. Cancel it?")
        elif self.station.state.held:
            question = tr("Shots are waiting on the Capture page, and are not stored yet. Leave them out?")
        elif self.setup_page and self.setup_page.unsaved:
            question = tr("The Setup page has changes that are not saved. Discard them?")
        else:
            return True
        return QMessageBox.question(self, APP_NAME, question) == QMessageBox.StandardButton.Yes

    def _attach_station(self, station: StationController) -> None:
        self.station = station
        self.jobs = JobController(station.folder)
        self.training = TrainingController(self.jobs)
        self.preparation = Preparation(self.jobs, lambda: station.state.preferences.prepares_training)
        self.scheduler = Scheduler(station.folder, station.notify)
        self.dispatcher = Dispatcher()
        station.on_update = partial(self.dispatcher.post, self._show_station_state)
        self._show_job_state_soon = self.dispatcher.throttled(self._show_job_state, _JOB_REFRESH_MS)
        self.jobs.on_update = self.training.on_update = self.preparation.on_update = self._show_job_state_soon
        self._next_step = ""  # of "Train on my pictures"
        self.pages = Pages(self)
        self.pages.restyle(self.theme)
        self._row.addWidget(self.pages, 1)
        self.setWindowTitle(f"{station.folder.name} – {APP_NAME}")
        self._set_welcome_visible(False)
        self._show_station_state()
        station.devices.refresh(station.state.setup.media)

    def _set_welcome_visible(self, is_visible: bool) -> None:
        """Show either the welcome screen, or the rail and the current page."""
        if not is_visible and (self.shows_welcome or self.focusWidget() is None):
            self.pages.setFocus()  # or Qt would give the focus to the rail
        self.welcome.setVisible(is_visible)
        for part in (self.rail, self.pages):
            part.setVisible(not is_visible)
        self.menus.set_project_menus_enabled(not is_visible)
        self.rail.show_current(self.pages.current)
        self.station.cue_is_visible = self.pages.current == "Capture" and not is_visible
        self._show_status()

    def _show_job_state(self) -> None:
        """Update all that follows a job or the training controller. Some of it shows the station's state too."""
        self._next_step = self.quick_start.advance()
        if self.tour:
            self.page.show_guide(self.tour.advance())
        self._show_guide()
        self.pages.show_job()
        self.status_bar.show_job(self.jobs.state)
        self._show_status()
        self.job_updated.emit()

    def _show_station_state(self) -> None:
        state = self.station.state
        self.pages.show_state(state)
        self.menus.show_state(state)
        self.station_updated.emit()
        self._show_job_state_soon()
        self._show_status()
        self._show_guide()
        # While the station is busy, the doubt may be one that has just been answered.
        if state.model.doubt and not self._question and not self.station.busy:
            title, agree = tr("Activate model"), tr("Activate anyway")
            self._question = ask(self, title, state.model.doubt, agree, self._resolve_doubt)

    def _show_guide(self) -> None:
        if not self.tour:
            self.page.show_guide(_UNSAVED if self.setup_page and self.setup_page.unsaved else self._next_step)
        self.page.show_estimate(describe_estimate(self.preparation.state.estimate))

    def _show_status(self) -> None:
        state = self.station.state
        if self.shows_welcome:
            self.status_bar.status.show_text("")
        elif self._next_step and self.pages.current != "Capture":  # that page has a place of its own for it
            self.status_bar.status.show_text(self._next_step)
        else:
            self.status_bar.status.show_text(presenter.status_line(state), state.model.fallback or "")

    def _resolve_doubt(self, activate: bool) -> None:
        self.station.submit(self.station.models.resolve_doubt, activate)
        self._question = None

    def _wanted_theme(self) -> Theme:
        system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = system_is_dark if self.theme_name == "system" else self.theme_name == "dark"
        return Theme(DARK if dark else LIGHT, scale_for(self.size()))

    def _restyle(self) -> None:
        if (theme := self._wanted_theme()) != self.theme:
            self._apply_theme(theme)

    def _apply_theme(self, theme: Theme) -> None:
        self.theme = theme
        QApplication.setPalette(theme.palette())
        self.setStyleSheet(theme.style_sheet())
        for part in (self.rail, self.welcome, self.status_bar, self.pages):
            part.restyle(theme)
