"""The strip that shows the case's shots side by side."""

from __future__ import annotations

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPen

from capture_assistant.advice.policy import MAX_RETAKES
from capture_assistant.core.i18n import tr
from capture_assistant.station import presenter
from capture_assistant.station.state import StoredShot
from capture_assistant.ui.painting import CENTRE, Canvas, Painted, fitted
from capture_assistant.ui.theme import Theme

_SLOTS = 1 + MAX_RETAKES
HEIGHT = 124
_GAP = 10


class ShotStrip(Painted):
    """Paints a thumbnail and a caption for each shot, and an empty slot for each that may follow."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(tr("Shots of this case"))
        self.shots: tuple[StoredShot, ...] = ()
        self._captions: list[presenter.Caption] = []

    def restyle(self, theme: Theme) -> None:
        """Apply a theme's colours and scale."""
        super().restyle(theme)
        self.setFixedHeight(theme.px(HEIGHT))

    def show_shots(self, shots: tuple[StoredShot, ...], advice_only: bool) -> None:
        """Show these shots. With ``advice_only`` their labels are hidden."""
        self.shots, self._captions = shots, [presenter.caption(shot, advice_only) for shot in shots]
        self.setAccessibleDescription("; ".join(f"{caption.outcome}: {caption.setting}" for caption in self._captions))
        self.update()

    def draw(self, canvas: Canvas) -> None:
        """Paint the slots."""
        width = (canvas.area.width() - _GAP * (_SLOTS - 1)) / _SLOTS
        first = max(0, len(self.shots) - _SLOTS)  # a longer case shows its newest shots
        for index in range(first, first + _SLOTS):
            slot = QRectF((index - first) * (width + _GAP), 0, width, canvas.area.height())
            if index < len(self.shots):
                self._draw_shot(canvas, slot, index + 1, self.shots[index])
            else:
                canvas.setPen(QPen(QColor(self.theme.colours.line), 1.5, Qt.PenStyle.DashLine))
                canvas.setBrush(Qt.BrushStyle.NoBrush)
                canvas.drawRoundedRect(slot.adjusted(1, 1, -1, -1), 10, 10)
                canvas.words(slot, tr("Shot {number}", number=index + 1), 15, self.theme.colours.muted, align=CENTRE)

    def _draw_shot(self, canvas: Canvas, slot: QRectF, number: int, shot: StoredShot) -> None:
        colours = self.theme.colours
        caption = self._captions[number - 1]
        canvas.box(slot, colours.panel)
        side = slot.height() - 42
        canvas.picture(fitted(shot.thumbnail, QRectF(slot.left() + 7, 7, side, side)), shot.thumbnail)
        beside = QRectF(slot.left() + side + 15, 7, slot.width() - side - 20, side)
        canvas.words(
            QRectF(beside.left(), 7, beside.width(), 20),
            tr("Shot {number}", number=number),
            15,
            colours.text,
            bold=True,
        )
        canvas.words(beside.adjusted(0, 22, 0, 0), caption.setting, 14, colours.muted)

        band = QRectF(slot.left() + 7, side + 12, slot.width() - 14, 24)
        tone = colours.of_status(caption.status)
        canvas.box(band, tone.fill, 5)
        canvas.icon(
            QRectF(band.left() + 5, band.top() + 4, 16, 16),
            caption.status or ("microphone" if shot.sound else "camera"),
            tone.ink,
        )
        canvas.words(band.adjusted(26, 0, -3, 0), caption.outcome, 14, tone.ink, bold=True)
