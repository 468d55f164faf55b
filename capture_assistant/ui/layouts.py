"""Builds rows and columns of widgets in one expression, so that the code shows a page's structure."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from PySide6.QtCore import QMargins
from PySide6.QtWidgets import (
    QBoxLayout,
    QFormLayout,
    QGridLayout,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

STRETCH = None  # empty space that takes the room left over
Part = QWidget | QLayout | tuple[QWidget | QLayout, int] | None  # the number is a stretch factor

_USUAL_SPACING, _USUAL_MARGIN = 6, 9  # in Qt's Fusion style
_USUAL_MARGINS = QMargins(9, 9, 9, 9), QMargins(11, 11, 11, 11)  # of a widget inside another, and of a window

_Box = TypeVar("_Box", bound=QBoxLayout)


def hbox(*parts: Part, margins: bool = True) -> QHBoxLayout:
    """Return a layout with the parts from left to right. Without ``margins``, they fill its widget to the edges."""
    return _filled(QHBoxLayout(), parts, margins)


def vbox(*parts: Part, margins: bool = True) -> QVBoxLayout:
    """Return a layout with the parts from top to bottom. Without ``margins``, they fill its widget to the edges."""
    return _filled(QVBoxLayout(), parts, margins)


def even_row(*widgets: QWidget) -> QHBoxLayout:
    """Return a row of widgets of equal widths."""
    return hbox(*((widget, 1) for widget in widgets))


def form(*rows: tuple[str | QWidget, QWidget | QLayout] | QWidget | QLayout) -> QFormLayout:
    """Return a layout with a caption beside each field. A row without a caption takes the whole width."""
    layout = QFormLayout()
    for row in rows:
        layout.addRow(*(row if isinstance(row, tuple) else (row,)))
    return layout


def grid(*rows: Sequence[QWidget]) -> QGridLayout:
    """Return a layout with the widgets in rows and columns."""
    layout = QGridLayout()
    for row, widgets in enumerate(rows):
        for column, widget in enumerate(widgets):
            layout.addWidget(widget, row, column)
    return layout


def holding(layout: QLayout, name: str = "") -> QWidget:
    """Return a plain widget with this layout. ``name`` selects its style in the theme's style sheet."""
    widget = QWidget()
    widget.setObjectName(name)
    widget.setLayout(layout)
    return widget


def scrolling(widget: QWidget) -> QScrollArea:
    """Return an area that the widget fills, and that scrolls when the widget needs more room."""
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setWidget(widget)
    return area


def scale_usual_gaps(widget: QWidget, px: Callable[[float], int]) -> None:
    """Scale the margins and the spacing that were left to Qt, in a widget and all within it.

    A style sheet reaches neither. A layout inside another is skipped, since it follows that one.
    """
    for layout in widget.findChildren(QLayout):
        if not isinstance(layout.parent(), QWidget):
            continue
        if layout.property("usual_spacing") is None:  # once scaled, a usual gap can no longer be recognised
            layout.setProperty("usual_spacing", layout.spacing() == _USUAL_SPACING)
            layout.setProperty("usual_margins", layout.contentsMargins() in _USUAL_MARGINS)
        if layout.property("usual_spacing"):
            layout.setSpacing(px(_USUAL_SPACING))
        if layout.property("usual_margins"):
            layout.setContentsMargins(*[px(_USUAL_MARGIN)] * 4)


def _filled(box: _Box, parts: tuple[Part, ...], margins: bool) -> _Box:
    for part in parts:
        item, stretch = part if isinstance(part, tuple) else (part, 0)
        if item is None:
            box.addStretch()
        elif isinstance(item, QLayout):
            box.addLayout(item, stretch)
        else:
            box.addWidget(item, stretch)
    if not margins:
        box.setContentsMargins(0, 0, 0, 0)
    return box
