"""The live picture, with its cue."""

from __future__ import annotations

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor

from capture_assistant.station.cue import Cue
from capture_assistant.station.feed import Signal
from capture_assistant.ui.painting import CENTRE, Canvas, Painted

_BADGE_HEIGHT, _CUE_HEIGHT = 24, 54


class Preview(Painted):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Live picture")
        self.signal = Signal()
        self.cue: Cue | None = None
        self.badge = ""

    def show_live(self, signal: Signal, cue: Cue | None, badge: str) -> None:
        if (signal, cue, badge) != (self.signal, self.cue, self.badge):
            self.signal, self.cue, self.badge = signal, cue, badge
            self.setAccessibleDescription(signal.problem or (cue.text if cue else ""))
            self.update()

    def draw(self, canvas: Canvas) -> None:
        canvas.box(canvas.area, self.theme.colours.viewfinder.fill)
        # The badge and the cue have bands of their own, so that they never hide a part of the specimen.
        stage = canvas.area.adjusted(8, _BADGE_HEIGHT + 14 if self.badge else 8, -8, -_CUE_HEIGHT - 16)
        if self.signal.frame:
            self._draw_frame(canvas, stage)
            if self.cue:
                self._draw_cue(canvas, QRectF(stage.left(), stage.bottom() + 8, stage.width(), _CUE_HEIGHT), self.cue)
        else:
            ink, middle = self.theme.colours.viewfinder.ink, canvas.area.center()
            canvas.icon(QRectF(middle.x() - 32, middle.y() - 100, 64, 64), "camera", ink)
            words = QRectF(60, middle.y() - 24, canvas.area.width() - 120, 130)
            canvas.words(words, self.signal.problem or "", 24, ink, align=CENTRE)
            canvas.words(words.translated(0, 110), "The Camera menu has other sources.", 16, ink, align=CENTRE)
        if self.badge:
            self._draw_badge(canvas, stage)

    def _draw_frame(self, canvas: Canvas, stage: QRectF) -> None:
        assert self.signal.frame
        height, width = self.signal.frame.picture.shape[:2]
        rect = QRectF(QPointF(), QSizeF(width, height).scaled(stage.size(), Qt.AspectRatioMode.KeepAspectRatio))
        rect.moveCenter(stage.center())
        canvas.picture(rect, self.signal.frame.picture)
        # The model sees the centred square, so the rest is dimmed.
        side = min(rect.width(), rect.height())
        margin = QSizeF((rect.width() - side) / 2, side) if width > height else QSizeF(side, (rect.height() - side) / 2)
        for corner in (rect.topLeft(), rect.bottomRight() - QPointF(margin.width(), margin.height())):
            canvas.fillRect(QRectF(corner, margin), QColor(0, 0, 0, 130))

    def _draw_cue(self, canvas: Canvas, band: QRectF, cue: Cue) -> None:
        tone = self.theme.colours.accept if cue.ready else self.theme.colours.retake
        word = "Ready" if cue.ready else "Adjust"
        canvas.box(band, tone.fill, 7)
        canvas.icon(
            QRectF(band.left() + 12, band.center().y() - 17, 34, 34), "camera" if cue.ready else "adjust", tone.ink
        )
        canvas.words(band.adjusted(58, 0, 0, 0), word, 26, tone.ink, bold=True)
        canvas.words(band.adjusted(76 + canvas.width_of(word, 26, bold=True), 2, -10, -2), cue.text, 21, tone.ink)

    def _draw_badge(self, canvas: Canvas, stage: QRectF) -> None:
        width = min(canvas.width_of(self.badge, 14, bold=True) + 24, stage.width())
        rect = QRectF(stage.center().x() - width / 2, 8, width, _BADGE_HEIGHT)
        canvas.box(rect, self.theme.colours.viewfinder.ink, 6)
        canvas.words(rect, self.badge, 14, self.theme.colours.viewfinder.fill, bold=True, align=CENTRE)
