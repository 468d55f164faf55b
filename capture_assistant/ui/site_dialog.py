"""The dialog that shows what the station has learned of its site."""

from __future__ import annotations

from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import (
    QCheckBox,
    QDialogButtonBox,
    QTreeWidgetItem,
    QWidget,
)

from capture_assistant.adaptation import presenter
from capture_assistant.adaptation.learner import SiteStatus
from capture_assistant.core.i18n import tr
from capture_assistant.station.controller import StationController
from capture_assistant.ui.dialog import Dialog
from capture_assistant.ui.layouts import holding, vbox
from capture_assistant.ui.theme import Theme
from capture_assistant.ui.train.chart_view import ChartView
from capture_assistant.ui.widgets import ask, button, table

_EXPLANATION = tr(
    "The station starts from the model’s advice, and turns away from settings whose retakes go badly "
    "here. It never changes a label or a threshold."
)
_RESET = tr("The advice goes back to the model’s own. No shot or record is removed.")


class SiteDialog(Dialog):
    """Shows site adaptation's evidence, with its switch and reset. ``updated`` signals a new state."""

    def __init__(self, parent: QWidget, station: StationController, updated: SignalInstance, theme: Theme) -> None:
        self._station = station
        self._shown = SiteStatus()
        self.switch = QCheckBox(tr("Learn from this site’s retakes"))
        self.switch.clicked.connect(lambda on: station.submit(station.session.choose_learning, "on" if on else "off"))
        self.table = table(tr("Recent shots, by level"), presenter.COLUMNS)
        self.plot = ChartView(tr("The plot begins after a few retakes."))
        self.plot.restyle(theme)
        body = holding(vbox(self.switch, (self.table, 2), (self.plot, 3), margins=False))
        super().__init__(parent, tr("This site"), _EXPLANATION, body, asks=False)
        self.reset = button(tr("Reset…"), lambda: ask(self, tr("Reset"), _RESET, tr("Reset"), self._reset))
        self.buttons.addButton(self.reset, QDialogButtonBox.ButtonRole.ResetRole)
        self.resize(int(parent.width() * 0.75), int(parent.height() * 0.92))
        updated.connect(self._refresh)
        station.read_project()  # labels may have come since the last case
        self._refresh()

    def _reset(self, agreed: bool) -> None:
        if agreed:
            self._station.submit(self._station.session.choose_learning, "reset")

    def _refresh(self) -> None:
        state = self._station.state
        if state.site is not self._shown:
            self._shown = state.site
            self.switch.setChecked(state.site.is_on)
            self.table.clear()
            self.table.addTopLevelItems([QTreeWidgetItem(row) for row in presenter.rows(state.site, state.rig)])
            self.plot.show_chart(presenter.reward_chart(state.site))
