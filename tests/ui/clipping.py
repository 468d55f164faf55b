"""Finds text and widgets that do not fit the place that they were given."""

from PySide6.QtCore import QPoint, QRect
from PySide6.QtWidgets import QAbstractButton, QAbstractScrollArea, QLabel, QTabBar, QWidget

from capture_assistant.ui.widgets import ElidedLabel

SLACK = 2  # pixels


def clipped_parts(top):
    """Return a line about each visible part of a window that is cut off. What can be scrolled to is not."""
    parts = [each for each in top.findChildren(QWidget) if each.isVisible() and each.window() is top]
    return [f"{type(each).__name__} {_text(each)[:60]!r}: {fault}" for each in parts if (fault := _fault(each))]


def _fault(widget):
    parent = widget.parentWidget()
    if not _text(widget) or isinstance(widget, ElidedLabel) or isinstance(parent, QTabBar):
        return None
    if isinstance(widget, QLabel) and widget.wordWrap():
        needed = widget.minimumSizeHint().width(), widget.heightForWidth(widget.width())
    else:
        needed = widget.minimumSizeHint().toTuple()
    if needed[0] > widget.width() + SLACK or needed[1] > widget.height() + SLACK:
        return f"needs {needed}, has {widget.size().toTuple()}"
    while parent and not isinstance(parent.parentWidget(), QAbstractScrollArea):
        place = QRect(widget.mapTo(parent, QPoint()), widget.size())
        if not parent.rect().adjusted(-SLACK, -SLACK, SLACK, SLACK).contains(place):
            return f"sticks out of a {type(parent).__name__}"
        parent = None if parent.isWindow() else parent.parentWidget()
    return None


def _text(widget):
    return widget.text() if isinstance(widget, QLabel | QAbstractButton) else ""
