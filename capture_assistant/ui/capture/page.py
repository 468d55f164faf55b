"""The Capture page: it paints the station's newest state on a timer, and passes keys and clicks on."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from capture_assistant.station import wording
from capture_assistant.station.state import State
from capture_assistant.station.station import Station
from capture_assistant.ui.capture.preview import Preview
from capture_assistant.ui.capture.setting_panel import SettingPanel
from capture_assistant.ui.capture.shot_strip import ShotStrip
from capture_assistant.ui.capture.verdict_card import VerdictCard
from capture_assistant.ui.theme import Theme
from capture_assistant.ui.widgets import Banner, button

_PAINT_MS = 25
_SIDE_WIDTH = 540

KEYS = (
    ("Space", "capture; once the case is decided, go on to the next specimen"),
    ("1 to 9", "next level of that axis; with Ctrl, the level before"),
    ("X", "can’t do that: get the next best advice"),
    ("Backspace", "undo the last step"),
    ("A", "add a shot to a decided case"),
    ("N", "next specimen, whether or not the case is decided"),
    ("F11", "full screen"),
)


class CapturePage(QWidget):
    def __init__(self, station: Station) -> None:
        super().__init__()
        self.station = station
        self.state: State | None = None
        self.rig = station.state.rig
        self.preview, self.strip, self.card = Preview(), ShotStrip(), VerdictCard(station.state)
        self.settings = SettingPanel(self.rig, station.choose_level)
        self.notice = Banner("Dismiss (Esc)", station.dismiss_notice, fault=True)
        self.offer = Banner("Use it", station.use_newer_model)
        self.primary = button("", station.advance, "primary")
        self.decline = button("Can’t do that (X)", station.decline)
        self.add = button("Add a shot (A)", station.capture)
        self.undo = button("Undo (Backspace)", station.undo)
        self.skip = button("Next (N)", station.next_specimen)
        self._lay_out()
        self._bind_keys()
        self._timer = QTimer(self, interval=_PAINT_MS)
        self._timer.timeout.connect(self.refresh)
        self._timer.start()
        self.refresh()

    def restyle(self, theme: Theme) -> None:
        for part in (self.preview, self.strip, self.card, self.settings):
            part.restyle(theme)
        self._page.setContentsMargins(*[theme.px(12)] * 4)
        for layout, gap in self._gaps:
            layout.setSpacing(theme.px(gap))
        self._side.setFixedWidth(theme.px(_SIDE_WIDTH))

    def refresh(self) -> None:
        state, signal = self.station.state, self.station.signal()
        if state.rig != self.rig:
            return  # the window is about to replace this page
        self.preview.show_live(signal, state.cue, wording.badge(self.station.camera, signal.frame))
        self.primary.setEnabled(state.decided or signal.frame is not None)
        if state is not self.state:
            self.state = state
            self._show(state)

    def _show(self, state: State) -> None:
        self.card.show_state(state)
        self.strip.show_shots(state.shots, state.model.advice_only)
        self.settings.show_setting(state.setting)
        self.notice.say(state.notice)
        self.offer.say("A newer model has been trained for this project." if state.model.newer else None)
        self.primary.setText("Next specimen (Space)" if state.decided else "Capture (Space)")
        self.decline.setVisible(not state.decided)
        self.decline.setEnabled(state.advised is not None)
        self.add.setVisible(state.decided)
        self.undo.setEnabled(bool(state.shots))

    def _lay_out(self) -> None:
        minor = QHBoxLayout()
        for each in (self.decline, self.add, self.undo, self.skip):
            minor.addWidget(each)
        self._side = QWidget()
        side = QVBoxLayout(self._side)
        side.setContentsMargins(0, 0, 0, 0)
        side.addWidget(self.card, 1)
        side.addWidget(self.settings)
        side.addWidget(self.primary)
        side.addLayout(minor)
        pictures = QVBoxLayout()
        pictures.addWidget(self.notice)
        pictures.addWidget(self.offer)
        pictures.addWidget(self.preview, 1)
        pictures.addWidget(self.strip)
        self._page = QHBoxLayout(self)
        self._page.addLayout(pictures, 1)
        self._page.addWidget(self._side)
        self._gaps = ((self._page, 12), (pictures, 10), (side, 10), (minor, 8))

    def _bind_keys(self) -> None:
        station = self.station
        self._bind("Space", station.advance)
        self._bind("A", station.capture)
        self._bind("X", station.decline)
        self._bind("Backspace", station.undo)
        self._bind("N", station.next_specimen)
        self._bind("Escape", station.dismiss_notice)
        for index in range(min(len(self.rig.axes), 9)):
            self._bind(f"{index + 1}", partial(station.step_level, index, 1))
            self._bind(f"Ctrl+{index + 1}", partial(station.step_level, index, -1))

    def _bind(self, key: str, command: Callable[[], None]) -> None:
        shortcut = QShortcut(QKeySequence(key), self)
        shortcut.setAutoRepeat(False)  # a held pedal fires once
        shortcut.activated.connect(command)
