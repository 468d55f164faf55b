"""Builds the Train page, which shows the training controller's state and the running job."""

from __future__ import annotations

import gc
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from capture_assistant.core.i18n import tr
from capture_assistant.station.controller import StationController
from capture_assistant.train_page.controller import TrainingController
from capture_assistant.train_page.gallery import Gallery
from capture_assistant.train_page.state import TrainingState
from capture_assistant.ui.dispatcher import Dispatcher
from capture_assistant.ui.layouts import even_row, hbox, holding, vbox
from capture_assistant.ui.library.galleries import Galleries
from capture_assistant.ui.theme import Theme
from capture_assistant.ui.train.chart_view import ChartView
from capture_assistant.ui.train.dialogs import GalleryDialog
from capture_assistant.ui.train.experiments import BanditBar, SweepBar
from capture_assistant.ui.train.new_run import NewRun
from capture_assistant.ui.train.run_list import RunList
from capture_assistant.ui.widgets import Banner

_DRAW_MS = 100  # between two charts, when several are waiting to be drawn
_SIDE_WIDTH = 370
_TABLE_HEIGHT = 92
_TABS = (  # each tab's title, and the keys of its charts
    (tr("Data"), ("coverage",)),
    (tr("Loss"), ("loss", "detail")),
    (tr("Stages"), ("accuracy", "objective")),
    (tr("Retakes"), ("retakes",)),
    (tr("Regret"), ("regret",)),
    (tr("Settings"), ("expected",)),
    (tr("Advice"), ("advised",)),
    (tr("Calibration"), ("calibration",)),
    (tr("Labels"), ("rates",)),
    (tr("Confusion"), ("confusion",)),
    (tr("Compare"), ("comparison",)),
    (tr("Augment"), ("proximity", "diversity")),
    (tr("Bandits"), ("bandits",)),
)
_PLACEHOLDERS = {
    "coverage": tr("Import some labelled captures."),
    "detail": tr("Training tries finer detail from 30 subjects or specimens on, unless it makes hardly any mistakes."),
    "comparison": tr("Tick two runs below, and compare them."),
    "proximity": tr("A sweep shows whether counterfactuals help on this project. It keeps no model."),
    "diversity": "",
    "bandits": tr("A bandit learns which setting to advise from how its choices turn out. Regret is what that costs."),
}


gc.freeze()  # a collection would walk through all that pyqtgraph has just loaded, and stall the window for it


class TrainPage(QWidget):
    """The options for a new run, the charts in tabs, and the list of finished runs."""

    def __init__(
        self,
        training: TrainingController,
        station: StationController,
        dispatcher: Dispatcher,
        galleries: Galleries,
        import_folder: Callable[[], None],
    ) -> None:
        super().__init__()
        self._training = training
        self._station = station
        self._dispatcher = dispatcher
        self._refresh_soon = dispatcher.throttled(self.refresh, _DRAW_MS)
        self._galleries = galleries
        self.state = training.state  # the one on show
        self.job = training.jobs.state  # likewise
        self.new_run = NewRun(training, import_folder)
        self.runs = RunList(training, station)
        self.notice = Banner(tr("Dismiss"), station.dismiss_notice, fault=True)
        self.sweep = SweepBar(training, self.new_run.options, self._open_gallery)
        self.bandits = BanditBar(training)
        self.views: dict[str, ChartView] = {}
        self.tabs = QTabWidget()
        for title, keys in _TABS:
            self.tabs.addTab(self._build_tab(keys), title)
        self.tabs.currentChanged.connect(lambda _: self._refresh_soon())
        for key in ("accuracy", "objective"):  # they first show while the trainer has the processor
            self.views[key].make_canvas()
        self._right = vbox(self.notice, (self.tabs, 1), self.runs)
        self._page = hbox(self.new_run, (self._right, 1))
        self.setLayout(self._page)

    def restyle(self, theme: Theme) -> None:
        """Size the page for a theme, and draw its charts in the theme's colours."""
        self._page.setContentsMargins(*[theme.px(12)] * 4)
        self._page.setSpacing(theme.px(12))
        self._right.setSpacing(theme.px(10))
        self.new_run.setFixedWidth(theme.px(_SIDE_WIDTH))
        self.runs.table.setFixedHeight(theme.px(_TABLE_HEIGHT))
        for panel in (self.new_run, self.runs):
            if layout := panel.layout():
                layout.setContentsMargins(theme.px(14), theme.px(10), theme.px(14), theme.px(10))
                layout.setSpacing(theme.px(7))
        for view in self.views.values():
            view.restyle(theme)

    def showEvent(self, event: QShowEvent) -> None:
        """Read the project again, since the command line may have imported or trained meanwhile."""
        self._training.refresh()
        self.refresh()

    def refresh(self) -> None:
        """Show the newest states of the job, the training and the station, if the page is visible."""
        if not self.isVisible():
            return
        self.job = self._training.jobs.state  # first, so that a job which has ended is never shown without its results
        before, self.state = self.state, self._training.state
        is_idle = self.job.activity is None
        self.new_run.show_state(self.state, self.job, self._station.state.setup.advice_only)
        self.runs.show_state(self.state, is_idle, self._station.state.model)
        self.sweep.show_state(self.state, is_idle)
        self.bandits.show_state(self.state, is_idle)
        self.runs.setVisible(not (self.sweep.isVisible() or self.bandits.isVisible()))  # their plots need the room
        self.notice.say(self._station.state.notice)
        # To keep the window responsive, each refresh turns to one tab or draws one chart, and the next does the rest.
        if self._turn_to_new_chart(before) or self._draw_one_chart():
            self._refresh_soon()

    def _build_tab(self, keys: Sequence[str]) -> QWidget:
        for key in keys:
            placeholder = _PLACEHOLDERS.get(key, tr("A run draws this as it trains."))
            on_cell = self._open_cell if key == "confusion" else None
            self.views[key] = ChartView(placeholder, on_cell, narrow=len(keys) > 1)
        controls = [bar for key, bar in (("proximity", self.sweep), ("bandits", self.bandits)) if key in keys]
        return holding(vbox(*controls, (even_row(*(self.views[key] for key in keys)), 1)))

    def _turn_to_new_chart(self, before: TrainingState) -> bool:
        """Turn to the stages when a run begins them, or to a new comparison. Return whether the tab changed."""
        shown = self.tabs.currentIndex()
        is_training = self.job.activity is not None and self.state.shown_run is None
        if is_training and "accuracy" in self.state.charts and "accuracy" not in before.charts:
            self._turn_to("accuracy")
        if self.state.charts.get("comparison") not in (None, before.charts.get("comparison")):
            self._turn_to("comparison")
        return self.tabs.currentIndex() != shown

    def _turn_to(self, key: str) -> None:
        self.tabs.setCurrentIndex(next(index for index, (_, keys) in enumerate(_TABS) if key in keys))

    def _draw_one_chart(self) -> bool:
        """Give the views their charts until a visible one has to draw, and return whether one did."""
        charts = {**self.state.charts, "coverage": self.state.data.coverage if self.state.data else None}
        for key, view in self.views.items():
            draws = view.isVisible() and view.chart is not charts.get(key)
            view.show_chart(charts.get(key))
            if draws:
                return True
        return False

    def _open_cell(self, truth: str, guess: str) -> None:
        if self.state.shown_run:
            gallery = self._training.confusion_cell(self.state.shown_run, truth, guess)
            self._dispatcher.when_done(gallery, self._open_loaded_gallery)

    def _open_loaded_gallery(self, gallery: Future[Gallery]) -> None:
        if not gallery.exception():  # the controller shows an error itself
            self._open_gallery(gallery.result())

    def _open_gallery(self, gallery: Gallery) -> None:
        if self.isVisible():  # another page may have been turned to while it loaded, and may hide guesses
            dialog = GalleryDialog(self.window(), gallery, self._galleries)
            dialog.finished.connect(lambda: self._training.refresh())  # labels may have been corrected
            self._galleries.open_training_gallery(dialog)
