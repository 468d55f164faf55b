"""The menu bar, and the questions that its entries ask."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol, get_args

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu, QMenuBar

from capture_assistant import __version__
from capture_assistant.config import APP_NAME, ThemeName
from capture_assistant.devices import sources
from capture_assistant.station import opening
from capture_assistant.station.station import Station
from capture_assistant.ui.capture.page import KEYS
from capture_assistant.ui.widgets import tell

PAGES = ("Capture", "Train")

_LISTED_CAMERAS = 4
_THEMES = ("Follow the &system", "&Light", "&Dark")
_ABOUT = (
    f"{APP_NAME} {__version__}, under the MIT licence. It uses Qt under the LGPL.\n\n"
    "It is not a certified medical device."
)


class Host(Protocol):
    """What the menus ask of the window."""

    station: Station
    theme_name: ThemeName

    def new_project(self, folder: Path) -> None: ...
    def open_project(self, folder: Path) -> bool: ...
    def turn_to(self, page: str) -> None: ...
    def choose_theme(self, name: ThemeName) -> None: ...
    def toggle_full_screen(self) -> None: ...
    def quit(self) -> None: ...


class Menus:
    def __init__(self, bar: QMenuBar, host: Host) -> None:
        self._bar, self._host = bar, host
        self._fill_file(bar.addMenu("&File"))
        self._fill_camera(bar.addMenu("&Camera"))
        self._fill_view(bar.addMenu("&View"))
        helping = bar.addMenu("&Help")
        _add(helping, "&Keys", lambda: tell(bar, "Keys", "\n".join(f"{key}: {use}" for key, use in KEYS)), "F1")
        _add(helping, "&About", lambda: tell(bar, "About", _ABOUT))

    def _fill_file(self, menu: QMenu) -> None:
        host = self._host
        new = partial(self._with_folder, "Choose or make an empty folder for the new project", host.new_project)
        _add(menu, "&New project…", new, "Ctrl+N")
        _add(menu, "&Open project…", partial(self._with_folder, "Open project", host.open_project), "Ctrl+O")
        _add(menu, "Open the &demo", lambda: host.open_project(opening.demo_folder()))
        _add(menu, "&Load model…", self._ask_for_model)
        menu.addSeparator()
        _add(menu, "&Quit", host.quit, "Ctrl+Q")

    def _fill_camera(self, menu: QMenu) -> None:
        for number in range(_LISTED_CAMERAS):
            _add(menu, f"Camera &{number}", partial(self._use_camera, str(number)))
        _add(menu, "&Stream or video file…", self._ask_for_stream)
        menu.addSeparator()
        bench = _add(menu, "Virtual &bench", partial(self._use_camera, sources.BENCH))
        menu.aboutToShow.connect(lambda: bench.setEnabled(sources.suits_bench(self._host.station.state.rig)))
        _add(menu, "&Replay this project’s imports", partial(self._use_camera, sources.REPLAY))
        _add(
            menu, "Replay a &folder…", partial(self._with_folder, "Replay an import folder or a project", self._replay)
        )

    def _fill_view(self, menu: QMenu) -> None:
        for key, page in enumerate(PAGES, 2):
            _add(menu, f"&{page} page", partial(self._host.turn_to, page), f"F{key}")
        menu.addSeparator()
        themes = QActionGroup(menu)
        for name, text in zip(get_args(ThemeName), _THEMES, strict=True):
            action = themes.addAction(_add(menu, text, partial(self._host.choose_theme, name)))
            action.setCheckable(True)
            action.setChecked(name == self._host.theme_name)
        menu.addSeparator()
        _add(menu, "&Full screen", self._host.toggle_full_screen, "F11")

    def _with_folder(self, title: str, command: Callable[[Path], object]) -> None:
        if folder := QFileDialog.getExistingDirectory(self._bar, title):
            command(Path(folder))

    def _use_camera(self, source: str) -> None:
        opening.switch_camera(self._host.station, source)

    def _replay(self, folder: Path) -> None:
        self._use_camera(f"{sources.REPLAY}:{folder}")

    def _ask_for_model(self) -> None:
        if path := QFileDialog.getOpenFileName(self._bar, "Load model", filter="Models (*.model);;All files (*)")[0]:
            self._host.station.load_model(Path(path))

    def _ask_for_stream(self) -> None:
        address, confirmed = QInputDialog.getText(
            self._bar, "Stream or video file", "An rtsp:// or http:// address, or a path:"
        )
        if confirmed and address.strip():
            self._use_camera(address.strip())


def _add(menu: QMenu, text: str, command: Callable[[], object], key: str = "") -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(key))
    action.triggered.connect(lambda: command())
    return action
