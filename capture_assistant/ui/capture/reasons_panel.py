"""The panel that shows the best guess, the runner-up and a bar for each label, in place of the strip of shots."""

from __future__ import annotations

from PySide6.QtCore import QRectF

from capture_assistant.core.i18n import tr
from capture_assistant.station.explanation_presenter import MAX_BARS, Bar, Reasons
from capture_assistant.ui.capture import shot_strip
from capture_assistant.ui.painting import CENTRE, RIGHT, Canvas, Painted
from capture_assistant.ui.theme import Theme

_GUESSES_SHARE = 0.32  # of the panel's width
# Of a bar's row. Two fixed widths keep the bars in place while the names change.
_SHORT_NAMES_SHARE, _LONG_NAMES_SHARE = 0.28, 0.58
_HEADING_HEIGHT, _VALUE_WIDTH, _BAR_HEIGHT, _GAP = 20, 52, 12, 10


class ReasonsPanel(Painted):
    """Paints the two likeliest labels on the left, and the bars on the right."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(tr("Why this verdict"))
        self.reasons = Reasons()

    def restyle(self, theme: Theme) -> None:
        """Apply a theme's colours and scale."""
        super().restyle(theme)
        self.setFixedHeight(theme.px(shot_strip.HEIGHT))

    def show_reasons(self, reasons: Reasons) -> None:
        """Show these guesses and bars, and describe them to screen readers."""
        if reasons != self.reasons:
            self.reasons = reasons
            self.setAccessibleDescription(str(reasons))
            self.update()

    def draw(self, canvas: Canvas) -> None:
        """Paint the panel."""
        colours, reasons = self.theme.colours, self.reasons
        canvas.box(canvas.area, colours.panel)
        free = canvas.area.adjusted(14, 7, -14, -7)
        if not reasons.bars:
            canvas.words(free, reasons.title, 17, colours.muted, align=CENTRE)
            return
        if reasons.guesses:
            width = _GUESSES_SHARE * free.width()
            self._draw_guesses(canvas, QRectF(free.left(), free.top(), width, free.height()))
            canvas.box(QRectF(free.left() + width + _GAP, free.top() + 3, 1, free.height() - 6), colours.line, 0)
            free.setLeft(free.left() + width + 2 * _GAP + 4)
        canvas.words(QRectF(free.left(), free.top(), free.width(), _HEADING_HEIGHT), reasons.title, 14, colours.muted)
        free.setTop(free.top() + _HEADING_HEIGHT)
        height = free.height() / MAX_BARS
        name_width = _SHORT_NAMES_SHARE * free.width()
        if any(canvas.width_of(bar.name, 15, bold=True) > name_width - _GAP for bar in reasons.bars):
            name_width = _LONG_NAMES_SHARE * free.width()
        for index, bar in enumerate(reasons.bars):
            row = QRectF(free.left(), free.top() + index * height, free.width(), height)
            self._draw_bar(canvas, row, bar, name_width)

    def _draw_guesses(self, canvas: Canvas, column: QRectF) -> None:
        colours, height = self.theme.colours, column.height() / 2
        for index, guess in enumerate(self.reasons.guesses):
            heading = QRectF(column.left(), column.top() + index * height, column.width(), _HEADING_HEIGHT)
            canvas.words(heading, guess.heading, 14, colours.muted)
            name = QRectF(heading.left(), heading.bottom(), heading.width(), height - _HEADING_HEIGHT)
            canvas.words(name, guess.label, 22, colours.text, bold=index == 0)

    def _draw_bar(self, canvas: Canvas, row: QRectF, bar: Bar, name_width: float) -> None:
        colours = self.theme.colours
        name = QRectF(row.left(), row.top(), name_width - _GAP, row.height())
        canvas.line_of_text(name, bar.name, 15, colours.text, bold=bar.is_best)
        canvas.words(row, bar.value, 15, colours.text, bold=bar.is_best, align=RIGHT)
        left, length = row.left() + name_width, row.width() - name_width - _VALUE_WIDTH
        track = QRectF(left, row.center().y() - _BAR_HEIGHT / 2, length, _BAR_HEIGHT)
        canvas.box(track, colours.window, 3)
        track.setWidth(bar.share * length)
        canvas.box(track, colours.accent.fill if bar.is_best else colours.muted, 3)
