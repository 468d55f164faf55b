"""Provides drawing tools for the widgets that paint themselves."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QPainter, QPainterPath, QPaintEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QWidget

from capture_assistant.core.environment import ASSETS
from capture_assistant.media.image.pictures import Picture
from capture_assistant.ui.theme import Theme

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter

_SMALLEST_TEXT = 11


class Canvas(QPainter):
    """Draws in the theme's sizes: one unit is one pixel on a 1366×768 screen. Text is always plain text."""

    def __init__(self, widget: QWidget, theme: Theme) -> None:
        super().__init__(widget)
        self.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        self.scale(theme.scale, theme.scale)
        self.area = QRectF(0, 0, widget.width() / theme.scale, widget.height() / theme.scale)

    def box(self, rect: QRectF, colour: str, radius: float = 10) -> None:
        """Fill a rectangle with rounded corners."""
        self.setPen(Qt.PenStyle.NoPen)
        self.setBrush(QColor(colour))
        self.drawRoundedRect(rect, radius, radius)

    def icon(self, rect: QRectF, name: str, colour: str) -> None:
        """Draw one of the app's SVG icons in a colour."""
        _renderer(name, colour).render(self, rect)

    def picture(self, rect: QRectF, picture: Picture) -> None:
        """Draw a picture, stretched to fill the rectangle."""
        self.drawImage(rect, image_of(picture))

    def dim_around(self, rect: QRectF, kept: QRectF) -> None:
        """Darken all of ``rect`` except ``kept``."""
        rest = QPainterPath()
        rest.addRect(rect)
        rest.addRect(kept)
        self.fillPath(rest, QColor(0, 0, 0, 130))

    def width_of(self, text: str, size: int, *, bold: bool = False) -> float:
        """Return the width of a line of text at a font size."""
        return QFontMetricsF(Theme().font(size, bold=bold)).horizontalAdvance(text)

    def words(
        self, rect: QRectF, text: str, size: int, colour: str, *, bold: bool = False, align: Qt.AlignmentFlag = LEFT
    ) -> None:
        """Draw wrapped text at this size, or the largest below it that fits, so that long names are not clipped."""
        flags = align.value | Qt.TextFlag.TextWordWrap.value
        size = _fitting_size(text, size, bold, rect.width(), rect.height())
        font = Theme().font(size, bold=bold)
        if not _fits(text, size, bold, rect.width(), rect.height()):
            text = QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideRight, rect.width())
        self.setFont(font)
        self.setPen(QColor(colour))
        self.drawText(rect, flags, text)

    def line_of_text(self, rect: QRectF, text: str, size: int, colour: str, *, bold: bool = False) -> None:
        """Draw one line at a fixed size. A long name loses its middle, since names often differ only at the end."""
        font = Theme().font(size, bold=bold)
        self.setFont(font)
        self.setPen(QColor(colour))
        self.drawText(rect, LEFT, QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideMiddle, rect.width()))


class Painted(QWidget):
    """A widget that draws itself from the theme and a state."""

    def __init__(self) -> None:
        super().__init__()
        self.theme = Theme()

    def restyle(self, theme: Theme) -> None:
        """Take a new theme, and paint again."""
        self.theme = theme
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Call ``draw`` with a canvas in the theme's units."""
        canvas = Canvas(self, self.theme)
        try:
            self.draw(canvas)
        finally:
            canvas.end()

    def draw(self, canvas: Canvas) -> None:
        """Paint the widget. Subclasses override this."""
        raise NotImplementedError


def image_of(picture: Picture) -> QImage:
    """Return a Qt image that shares the pixels of a (height, width, 3) picture, and keeps them alive."""
    height, width = picture.shape[:2]
    return QImage(np.ascontiguousarray(picture).data, width, height, 3 * width, QImage.Format.Format_RGB888)


def fitted(picture: Picture, area: QRectF) -> QRectF:
    """Return the largest rectangle of the picture's shape that is centred in the area."""
    size = QSizeF(picture.shape[1], picture.shape[0]).scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio)
    rect = QRectF(QPointF(), size)
    rect.moveCenter(area.center())
    return rect


def central_square(rect: QRectF) -> QRectF:
    """Return the largest square that is centred in a rectangle."""
    side = min(rect.width(), rect.height())
    square = QRectF(0, 0, side, side)
    square.moveCenter(rect.center())
    return square


@lru_cache(maxsize=128)
def _renderer(name: str, colour: str) -> QSvgRenderer:
    source = (ASSETS / "icons" / f"{name}.svg").read_bytes()
    return QSvgRenderer(source.replace(b"currentColor", colour.encode()))


@lru_cache(maxsize=512)
def _fitting_size(text: str, size: int, bold: bool, width: float, height: float) -> int:
    return next(
        (smaller for smaller in range(size, _SMALLEST_TEXT, -1) if _fits(text, smaller, bold, width, height)),
        _SMALLEST_TEXT,
    )


def _fits(text: str, size: int, bold: bool, width: float, height: float) -> bool:
    metrics = QFontMetricsF(Theme().font(size, bold=bold))
    needed = metrics.boundingRect(QRectF(0, 0, width, 10_000), Qt.TextFlag.TextWordWrap.value, text)
    return needed.width() <= width and needed.height() <= height
