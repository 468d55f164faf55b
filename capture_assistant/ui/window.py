"""The main window, which holds one project's pages and applies the theme."""

from __future__ import annotations

import html
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QMessageBox, QStackedWidget, QTabBar

from capture_assistant.core.environment import APP_NAME
from capture_assistant.core.errors import CaptureAssistantError
from capture_assistant.core.i18n import tr
from capture_assistant.core.preferences import Preferences, ThemeName
from capture_assistant.core.system_settings import system_settings
from capture_assistant.diagnostics import self_test
from capture_assistant.project.explaining.references import CaptureRef
from capture_assistant.rig.presets import Preset
from capture_assistant.station import opening, presenter
from capture_assistant.station.controller import StationController
from capture_assistant.tasks.jobs import JobController
from capture_assistant.tasks.scheduler import Scheduler
from capture_assistant.train_page.camera_tour import CameraTour, create_tour_project
from capture_assistant.train_page.controller import TrainingController
from capture_assistant.ui.capture.page import CapturePage
from capture_assistant.ui.dispatcher import Dispatcher
from capture_assistant.ui.help.self_test import SelfTestDialog
from capture_assistant.ui.keyboard import Keyboard
from capture_assistant.ui.library.galleries import Galleries
from capture_assistant.ui.library.page import LibraryPage
from capture_assistant.ui.menus import PAGES, Menus, visible_pages
from capture_assistant.ui.records.menu import RecordsMenu
from capture_assistant.ui.setup.page import SetupPage
from capture_assistant.ui.theme import DARK, LIGHT, Theme, scale_for
from capture_assistant.ui.voice import Voice
from capture_assistant.ui.widgets import ask, label

if TYPE_CHECKING:
    from capture_assistant.ui.train.page import TrainPage

_JOB_REFRESH_MS = 100  # the shortest time between two updates of what follows a job
_UNSAVED = tr("The Setup page has changes that are not saved.")


class Window(QMainWindow):
    """The application's window. It owns the open project's station, jobs, training controller and scheduler."""

    station_updated = Signal()  # the station has a new state, or has finished a command
    job_updated = Signal()  # the job controller may have a new state

    def __init__(self, station: StationController) -> None:
        super().__init__()
        # A paint enters Python hundreds of times, and each time may wait this long for a busy thread.
        sys.setswitchinterval(0.0005)
        self.theme_name = Preferences.load().theme
        self._theme: Theme | None = None
        self._status = label(name="status")
        self._question: QMessageBox | None = None
        self.tour: CameraTour | None = None
        self.voice = Voice(self, lambda is_playing: self.station.grabber.active_source.allow_playback(is_playing))
        self.keyboard = Keyboard(self, self._on_code, self._on_key, lambda key: self.page.release(key))
        self.pages = QTabBar(drawBase=False)
        self.pages.setObjectName("pages")
        self.pages.setAccessibleName(tr("Pages"))
        self.pages.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for name in visible_pages():
            self.pages.addTab(PAGES[name][0])
        self.pages.currentChanged.connect(self._show_page)
        self.menus = Menus(self.menuBar(), self)
        self.records = RecordsMenu(self.menus.records, self, self, self.job_updated)
        self.setAcceptDrops(not system_settings().operator_mode)
        self.setMinimumSize(960, 540)
        self.resize(1366, 700)
        self._attach_station(station)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._restyle)

    def open_project(self, folder: Path, camera: str | None = None) -> bool:
        """Switch to another project, and return whether it opened. If not, the present one stays open."""
        if folder.resolve() == self.station.folder or not self._may_leave():
            return False
        try:
            station = opening.open_station(folder, camera, engine=self.station.engine)
        except CaptureAssistantError as error:
            self.station.notify(str(error))
            return False
        self.release()
        self._attach_station(station)
        return True

    def new_project(self, folder: Path, preset: Preset | None = None) -> None:
        """Create a project, and open it on the Setup page with the present device, if that suits it."""
        rig, setup = (preset.rig, preset.setup) if preset else (None, None)
        try:
            opening.create_project(folder, rig, setup)
        except CaptureAssistantError as error:
            self.station.notify(str(error))
        else:
            if self.open_project(folder, opening.real_source(self.station, setup.media if setup else "picture")):
                self.turn_to("Setup")

    def start_tour(self, things: Sequence[str]) -> None:
        """Create and open a project for "Try my camera", with these things as its labels."""
        if self.open_project(create_tour_project(things), opening.real_source(self.station)):
            self.tour = CameraTour(self.station, self.training)

    def ask_for_operator(self) -> None:
        """Ask for the operator's name."""
        self.page.ask_for_operator()

    def show_site(self) -> None:
        """Open the dialog on what the station has learned of its site."""
        from capture_assistant.ui.site_dialog import SiteDialog  # it brings pyqtgraph, which is slow to load

        SiteDialog(self, self.station, self.station_updated, self._theme or Theme()).open()

    def show_self_test(self) -> None:
        """Run the self-test in a dialog. The device that is open is tested by its newest frame."""
        identity, frame = self.station.grabber.active_source.identity, self.station.grabber.latest().frame
        in_use = {source: frame for source in (identity, system_settings().camera) if source and frame}
        findings = self_test.examine(self.station.folder, in_use)
        SelfTestDialog(self, findings, self._theme or Theme(), self.dispatcher).open()

    def release(self) -> None:
        """End the project's threads and processes. It is safe to call this twice."""
        self.tour = None
        self.dispatcher.close()
        if self._galleries:
            self._galleries.release()
        self.voice.close()
        self.training.close()
        self.station.close()
        self.scheduler.close()
        opening.remember_identity(self.station)

    def turn_to(self, page: str) -> None:
        """Show a page, given its key in ``PAGES``."""
        self.pages.setCurrentIndex(list(PAGES).index(page))

    def show_import(self) -> None:
        """Turn to the Library to follow an import, unless the Train page is on show, which follows it too."""
        if self._stack.currentWidget() is not self.train_page:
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
        if self._galleries:
            self._galleries.library.refresh()
        if self.train_page:
            self.training.refresh()

    def selected_case(self) -> str | None:
        """Return the ID of the case that is selected in the Library, or else the station's specimen's name."""
        if self.library_page and self._stack.currentWidget() is self.library_page:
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
        """Accept local files for import, unless a job is running."""
        if event.mimeData().hasUrls() and all(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # after a move, a file manager would delete the originals
            event.setAccepted(not self.jobs.state.activity)

    def dropEvent(self, event: QDropEvent) -> None:
        """Offer the dropped files for import."""
        event.setDropAction(Qt.DropAction.CopyAction)
        self.records.import_paths([Path(url.toLocalFile()) for url in event.mimeData().urls()])

    def _on_code(self, code: str) -> None:
        self.turn_to("Capture")
        self.station.submit(self.station.session.scan, code)

    def _on_key(self, key: str, repeats: bool) -> bool:
        has_focus = self.isActiveWindow() and not (QApplication.activePopupWidget() or QApplication.activeModalWidget())
        return has_focus and self.page.isVisible() and self.page.press(key, repeats)

    def _may_leave(self) -> bool:
        if self.jobs.state.activity:
            question = tr("A job is still running. Cancel it?")
        elif self.setup_page and self.setup_page.unsaved:
            question = tr("The Setup page has changes that are not saved. Discard them?")
        else:
            return True
        return QMessageBox.question(self, APP_NAME, question) == QMessageBox.StandardButton.Yes

    def _attach_station(self, station: StationController) -> None:
        self.station = station
        self.jobs = JobController(station.folder)
        self.training = TrainingController(self.jobs)
        self.scheduler = Scheduler(station.folder, station.notify)
        self.dispatcher = Dispatcher()
        station.on_update = partial(self.dispatcher.post, self._show_station_state)
        self._show_job_state_soon = self.dispatcher.throttled(self._show_job_state, _JOB_REFRESH_MS)
        self.jobs.on_update = self.training.on_update = self._show_job_state_soon
        self.page = CapturePage(station, self.voice)
        self._galleries: Galleries | None = None
        self.library_page: LibraryPage | None = None
        self.train_page: TrainPage | None = None
        self.setup_page: SetupPage | None = None
        self._stack = QStackedWidget()
        self._stack.addWidget(self.page)
        self.setCentralWidget(self._stack)
        self.setWindowTitle(f"{station.folder.name} – {APP_NAME}")
        self.turn_to("Capture")
        self._theme = None
        self._restyle()
        self._show_station_state()
        station.devices.refresh(station.state.setup.media)

    def _show_page(self, index: int) -> None:
        page = self._page_named(list(PAGES)[index])
        if self._stack.indexOf(page) < 0:
            self._stack.addWidget(page)
            page.restyle(self._theme or Theme())
        self._stack.setCurrentWidget(page)
        self.station.cue_is_visible = page is self.page
        if page is self.page:
            self.station.read_project()  # the other pages may have brought new labels

    def _page_named(self, name: str) -> CapturePage | LibraryPage | TrainPage | SetupPage:
        """Return a page, and create it on first use."""
        if name == "Library":
            self.library_page = self.library_page or LibraryPage(self.station, self.jobs, self._shared_galleries())
            return self.library_page
        if name == "Setup":
            self.setup_page = self.setup_page or SetupPage(self.station, self.menus, self.dispatcher)
            return self.setup_page
        if name == "Train":
            from capture_assistant.ui.train import page  # pyqtgraph is slow to load, and operators never need it

            self.train_page = self.train_page or page.TrainPage(
                self.training, self.station, self.dispatcher, self._shared_galleries(), self.records.import_folder
            )
            return self.train_page
        return self.page

    def _shared_galleries(self) -> Galleries:
        """Return what the Library's and the Train page's galleries share, and create it on first use."""
        if self._galleries is None:
            self._galleries = Galleries(self, self.station, self.voice, self.dispatcher, self.show_in_library)
            self._galleries.theme = self._theme or Theme()
        return self._galleries

    def _show_job_state(self) -> None:
        """Update all that follows a job or the training controller. Some of it shows the station's state too."""
        if self.tour:
            self.page.show_guide(self.tour.advance())
        for page in (self.library_page, self.train_page):
            if page:
                page.refresh()
        self.job_updated.emit()

    def _show_station_state(self) -> None:
        state = self.station.state
        if state.rig != self.page.rig:
            self._replace_capture_page()
        if not self.tour:
            self.page.show_guide(_UNSAVED if self.setup_page and self.setup_page.unsaved else "")
        for part in (self.menus, self.page, self.setup_page):
            if part:
                part.show_state(state)
        self.station_updated.emit()
        self._show_job_state_soon()
        text = presenter.status_line(state)
        self._status.setToolTip(f"<p>{html.escape(state.model.fallback)}</p>" if state.model.fallback else "")
        if text != self._status.text():
            self._status.setText(text)
            self._fit_corners()
        # While the station is busy, the doubt may be one that has just been answered.
        if state.model.doubt and not self._question and not self.station.busy:
            title, agree = tr("Activate model"), tr("Activate anyway")
            self._question = ask(self, title, state.model.doubt, agree, self._resolve_doubt)

    def _resolve_doubt(self, activate: bool) -> None:
        self.station.submit(self.station.models.resolve_doubt, activate)
        self._question = None

    def _replace_capture_page(self) -> None:
        old, self.page = self.page, CapturePage(self.station, self.voice)
        self._stack.addWidget(self.page)
        self.page.restyle(self._theme or Theme())
        self._show_page(self.pages.currentIndex())
        self._stack.removeWidget(old)
        old.deleteLater()

    def _fit_corners(self) -> None:
        """Set the menu bar's corner widgets again, since it measures them only when they are set."""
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
            if self._galleries:
                self._galleries.theme = theme
            for page in (self.page, self.library_page, self.train_page, self.setup_page):
                if page:
                    page.restyle(theme)
            self._fit_corners()
