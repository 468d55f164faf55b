"""Draws the mark on the part of a picture that the operator is to bring to the middle."""

from __future__ import annotations

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainterPath, QPen

from capture_assistant.ui.painting import Canvas

_RADIUS_SHARE, _MIN_RADIUS = 0.08, 11  # of the picture's shorter side; in units
_CROSS, _ARROW_HEAD, _GAP = 8, 12, 5


def draw_mark(canvas: Canvas, picture: QRectF, point: tuple[float, float], colour: str, *, arrow: bool) -> None:
    """Draw a ring around a point, given in shares of ``picture``, and perhaps an arrow to a cross in the middle."""
    centre = QPointF(picture.left() + point[0] * picture.width(), picture.top() + point[1] * picture.height())
    radius = max(_RADIUS_SHARE * min(picture.width(), picture.height()), _MIN_RADIUS)
    path = QPainterPath()
    path.addEllipse(centre, radius, radius)
    if arrow:
        _add_arrow(path, QLineF(centre, picture.center()), radius)
    # The dark edge keeps the mark visible on a specimen of its own colour.
    for ink, width in (("#000000", 6), (colour, 3)):
        canvas.strokePath(path, QPen(QColor(ink), width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))


def _add_arrow(path: QPainterPath, way: QLineF, radius: float) -> None:
    for arm in (QPointF(_CROSS, 0), QPointF(0, _CROSS)):
        path.moveTo(way.p2() - arm)
        path.lineTo(way.p2() + arm)
    start, end = radius + _GAP, way.length() - _CROSS - _GAP
    if end - start < _ARROW_HEAD:
        return
    tip = way.pointAt(end / way.length())
    path.moveTo(way.pointAt(start / way.length()))
    path.lineTo(tip)
    for turn in (150, -150):
        path.moveTo(tip)
        path.lineTo(tip + QLineF.fromPolar(_ARROW_HEAD, way.angle() + turn).p2())
