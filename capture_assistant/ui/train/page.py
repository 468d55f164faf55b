"""Builds the Train page, which shows the training controller's state and the running job."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QHideEvent, QShowEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from capture_assistant.core.i18n import tr
from capture_assistant.station.controller import StationController
from capture_assistant.train_page import presenter
from capture_assistant.train_page.controller import TrainingController
from capture_assistant.train_page.gallery import Gallery
from capture_assistant.ui.dispatcher import Dispatcher
from capture_assistant.ui.layouts import even_row, hbox, holding, scale_usual_gaps, scrolling, vbox
from capture_assistant.ui.library.galleries import Galleries
from capture_assistant.ui.theme import Theme
from capture_assistant.ui.train.chart_tabs import GROUPS, ChartGroup, Tab, placeholder_for
from capture_assistant.ui.train.chart_view import ChartView
from capture_assistant.ui.train.dialogs import GalleryDialog
from capture_assistant.ui.train.experiments import BanditBar, SweepBar
from capture_assistant.ui.train.new_run import NewRun
from capture_assistant.ui.train.run_bar import RunBar
from capture_assistant.ui.train.run_list import RunList
from capture_assistant.ui.train.summary import SummaryTab
from capture_assistant.ui.widgets import Banner, paragraph

_DRAW_MS = 40  # between two charts, when several are waiting to be drawn
_SIDE_WIDTH = 300
_TABLE_HEIGHT = 110
_NO_RUN = tr("After a run, this tab lists what training chose.")


class TrainPage(QWidget):
    """The options for a new run, beside a finished run's summary and its groups of charts."""

    page_requested = Signal(str)  # the user has asked for another page, given by its key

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
        self._theme = Theme()
        self.state = training.state  # the one on show
        self.job = training.jobs.state  # likewise
        self.new_run = NewRun(training, import_folder)
        self.run_bar = RunBar(training, station, lambda: self.page_requested.emit("Capture"))
        self.notice = Banner(tr("Dismiss"), station.dismiss_notice, fault=True)
        self.report = Banner(tr("Open it"), self._open_report)
        self.summary = SummaryTab(self.new_run, galleries, self._open_gallery)
        self.details = paragraph(name="finding")
        self.details.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.runs = RunList(training)
        self.sweep = SweepBar(training, self.new_run.options, self._open_gallery)
        self.bandits = BanditBar(training)
        self.views: dict[str, ChartView] = {}  # by the chart's name, once their tab has been shown
        self.tabs = QTabWidget()
        self.tabs.addTab(self.summary, tr("Summary"))
        for title, tabs in GROUPS.items():
            group = ChartGroup(title, tabs, self._build_tab)
            group.bar.currentChanged.connect(lambda _: self._refresh_soon())
            self.tabs.addTab(group, title)
        self.tabs.currentChanged.connect(self._show_group)
        self._right = vbox(self.notice, self.report, self.run_bar, (self.tabs, 1))
        self._page = hbox(self.new_run, (self._right, 1))
        self.setLayout(self._page)

    def restyle(self, theme: Theme) -> None:
        """Size the page for a theme, and draw its charts in the theme's colours."""
        self._theme = theme
        self._page.setContentsMargins(*[theme.px(12)] * 4)
        self._page.setSpacing(theme.px(12))
        self._right.setSpacing(theme.px(6))
        self.new_run.setFixedWidth(theme.px(_SIDE_WIDTH))
        self.runs.table.setFixedHeight(theme.px(_TABLE_HEIGHT))
        if layout := self.new_run.layout():
            layout.setContentsMargins(theme.px(14), theme.px(10), theme.px(14), theme.px(10))
            layout.setSpacing(theme.px(7))
        self.summary.results.restyle(theme)
        for view in (*self.summary.views.values(), *self.views.values()):
            view.restyle(theme)

    def showEvent(self, event: QShowEvent) -> None:
        """Read the project again, since the command line may have imported or trained meanwhile."""
        self._training.refresh()
        self._training.expect_job(True)
        self._refresh_soon()  # not from here, since Qt goes on showing widgets after an error in this handler

    def hideEvent(self, event: QHideEvent) -> None:
        """Let the trainer on standby go, since only this page starts its jobs."""
        self._training.expect_job(False)

    def refresh(self) -> None:
        """Show the newest states of the job, the training and the station, if the page is visible."""
        if self.isVisible():
            self._show_words()
            if self._draw_one_chart():  # one at a time, to keep the window responsive
                self._refresh_soon()

    def turn_to(self, chart: str) -> None:
        """Turn to the tab that has a chart, given its name."""
        for number, tabs in enumerate(GROUPS.values(), 1):
            for index, tab in enumerate(tabs):
                if chart in tab.charts and isinstance(group := self.tabs.widget(number), ChartGroup):
                    group.bar.setCurrentIndex(index)
                    self.tabs.setCurrentIndex(number)

    def _show_words(self) -> None:
        """Show all of the states but the charts."""
        self.job = self._training.jobs.state  # first, so that a job which has ended is never shown without its results
        before, self.state = self.state, self._training.state
        state, station, is_idle = self.state, self._station.state, self.job.activity is None
        self.new_run.show_state(state, self.job, station.setup.advice_only)
        self.run_bar.show_state(state, is_idle, station.model)
        self.summary.show_state(state, self.job)
        self.details.setText("\n\n".join(presenter.run_details(state.run)) if state.run else _NO_RUN)
        self.runs.show_state(state, is_idle, station.model.id)
        self.sweep.show_state(state, is_idle)
        self.bandits.show_state(state, is_idle)
        self.notice.say(station.notice)
        self.report.say(tr("The report is in {folder}.", folder=state.report.parent) if state.report else None)
        if state.is_training and not before.is_training:
            self.tabs.setCurrentWidget(self.summary)

    def _show_group(self) -> None:
        if isinstance(group := self.tabs.currentWidget(), ChartGroup):
            group.show_current()
        self._refresh_soon()

    def _build_tab(self, tab: Tab) -> QWidget:
        contents = self._contents_of(tab)
        scale_usual_gaps(contents, self._theme.px)
        return contents

    def _contents_of(self, tab: Tab) -> QWidget:
        if not tab.charts:
            return scrolling(holding(vbox(self.details), "rows"))
        for name in tab.charts:
            on_cell = self._open_cell if name == "confusion" else None
            self.views[name] = ChartView(placeholder_for(name), on_cell, narrow=len(tab.charts) > 1)
            self.views[name].restyle(self._theme)
        bars: dict[str, QWidget] = {"comparison": self.runs, "proximity": self.sweep, "bandits": self.bandits}
        controls = [bars[name] for name in tab.charts if name in bars]
        return holding(vbox(*controls, (even_row(*(self.views[name] for name in tab.charts)), 1), margins=False))

    def _draw_one_chart(self) -> bool:
        """Give the views their charts until a visible one has to draw, and return whether one did."""
        for name, view in (*self.summary.views.items(), *self.views.items()):
            chart = self.state.chart(name)
            draws = view.isVisible() and view.chart is not chart
            view.show_chart(chart)
            if draws:
                return True
        return False

    def _open_report(self) -> None:
        if self.state.report:
            QDesktopServices.openUrl(QUrl.fromLocalFile(self.state.report))
        self._training.dismiss_report()

    def _open_cell(self, truth: str, guess: str) -> None:
        if self.state.shown_run:
            gallery = self._training.confusion_cell(self.state.shown_run, truth, guess)
            self._dispatcher.when_done(gallery, self._open_loaded_gallery)

    def _open_loaded_gallery(self, gallery: Future[Gallery]) -> None:
        if not gallery.exception():  # the controller shows an error itself
            self._open_gallery(gallery.result())

    def _open_gallery(self, gallery: Gallery, row: int = 0) -> None:
        if self.isVisible():  # another page may have been turned to while it loaded, and may hide guesses
            dialog = GalleryDialog(self.window(), gallery, self._galleries, row)
            dialog.finished.connect(lambda: self._training.refresh())  # labels may have been corrected
            self._galleries.open_training_gallery(dialog)
