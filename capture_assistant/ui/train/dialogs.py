"""The Train page's dialogs. Each shows a value, and gives back the one that was chosen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, get_args

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QScrollArea,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from capture_assistant.jobs.options import DEFAULT_BACKBONE, Options
from capture_assistant.lab.state import Gallery
from capture_assistant.lab.survey import Source, Survey
from capture_assistant.model.manifest import PolicyName
from capture_assistant.ui.widgets import button, label


class Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str, explanation: str, body: QWidget, *, asks: bool = True) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        kinds = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel if asks else kinds.Close)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        words = label(explanation)
        words.setWordWrap(True)
        column = QVBoxLayout(self)
        for part in (words, body, self.buttons):
            column.addWidget(part, part is body)
        self.resize(int(parent.width() * 0.45), self.sizeHint().height())


class OptionalShare(QDoubleSpinBox):
    """A percentage whose lowest position stands for None."""

    def __init__(self, value: float | None, when_none: str) -> None:
        super().__init__(minimum=-1, maximum=100, decimals=1, suffix="%")
        self.setSpecialValueText(when_none)
        self.setValue(-1 if value is None else 100 * value)

    def share(self) -> float | None:
        return None if self.value() < 0 else self.value() / 100


class AdvancedDialog(Dialog):
    def __init__(self, parent: QWidget, options: Options) -> None:
        self.backbone, self.policy = QLineEdit(options.backbone), QComboBox()
        self.policy.addItems(get_args(PolicyName))
        self.policy.setCurrentText(options.policy)
        self.seed = QSpinBox(maximum=2**31 - 1, value=min(options.seed, 2**31 - 1))
        self.moved_share = OptionalShare(options.moved_share, "by validation")
        self.margin = QDoubleSpinBox(maximum=20, singleStep=0.1, value=options.margin, suffix=" nats")
        self.delta = OptionalShare(options.delta, "at the widest gap")
        body = QWidget()
        form = QFormLayout(body)
        form.addRow("Backbone: a name, a folder, or tiny", self.backbone)
        form.addRow("Policy", self.policy)
        form.addRow("Seed", self.seed)
        form.addRow("b: captures handed to better ones", self.moved_share)
        form.addRow("Δ: how much better those must be", self.margin)
        form.addRow("δ: doubt allowed in a good capture", self.delta)
        super().__init__(parent, "Advanced", "The defaults need no tuning. b, Δ and δ are the paper's.", body)

    def changes(self) -> dict[str, Any]:
        return {
            "backbone": self.backbone.text().strip() or DEFAULT_BACKBONE,
            "policy": self.policy.currentText(),
            "seed": self.seed.value(),
            "moved_share": self.moved_share.share(),
            "margin": self.margin.value(),
            "delta": self.delta.share(),
        }


class LabelLimitsDialog(Dialog):
    def __init__(self, parent: QWidget, options: Options, labels: Sequence[str]) -> None:
        self.limits = {name: OptionalShare(options.label_limits.get(name), "no limit") for name in labels}
        self.reviewed = {name: QCheckBox("Always review") for name in labels}
        rows, body = QWidget(), QScrollArea(widgetResizable=True)
        grid = QGridLayout(rows)
        for index, name in enumerate(labels):
            self.reviewed[name].setChecked(name in options.always_review)
            for column, part in enumerate((label(name), self.limits[name], self.reviewed[name])):
                part.setAccessibleName(name)
                grid.addWidget(part, index, column)
        body.setWidget(rows)
        explanation = (
            "For a label that must not be missed, limit the share of its cases that may be accepted as another."
        )
        super().__init__(parent, "Limits for each label", explanation, body)

    def changes(self) -> dict[str, Any]:
        return {
            "label_limits": {name: box.share() for name, box in self.limits.items() if box.share() is not None},
            "always_review": tuple(name for name, box in self.reviewed.items() if box.isChecked()),
        }


class TestSetDialog(Dialog):
    __test__ = False  # for pytest, which goes by the name

    def __init__(self, parent: QWidget, survey: Survey) -> None:
        self._sources, self.list = survey.sources, QListWidget()
        self.list.setUniformItemSizes(True)
        self.list.addItems([f"{source.name}  ({', '.join(source.labels)})" for source in survey.sources])
        self._tick({source for source in survey.sources if source.set_aside})
        explanation = (
            "Ticked subjects and specimens are left out of training from now on, and every run is scored on them."
        )
        super().__init__(parent, "Test set", explanation, self.list)
        self.random = button("Choose a fifth at random", lambda: self._tick(survey.random_test_set()))
        self.buttons.addButton(self.random, QDialogButtonBox.ButtonRole.ResetRole)
        self.resize(self.width(), int(parent.height() * 0.75))

    def chosen(self) -> list[Source]:
        return [
            each for row, each in enumerate(self._sources) if self.list.item(row).checkState() == Qt.CheckState.Checked
        ]

    def _tick(self, chosen: set[Source]) -> None:
        for row, source in enumerate(self._sources):
            self.list.item(row).setCheckState(Qt.CheckState.Checked if source in chosen else Qt.CheckState.Unchecked)


class GalleryDialog(Dialog):
    def __init__(self, parent: QWidget, gallery: Gallery, side: int) -> None:
        self.list = QListWidget()
        self.list.setViewMode(QListWidget.ViewMode.IconMode)
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.list.setGridSize(QSize(int(side * 1.3), int(side * 1.5)))  # room for three lines of caption
        self.list.setMovement(QListWidget.Movement.Static)
        self.list.setIconSize(QSize(side, side))
        for picture, caption in gallery.pictures:
            image = QImage(picture.data, len(picture), len(picture), 3 * len(picture), QImage.Format.Format_RGB888)
            self.list.addItem(QListWidgetItem(QIcon(QPixmap.fromImage(image).scaled(side, side)), caption))
        super().__init__(parent, "Captures", f"{gallery.title}.", self.list, asks=False)
        self.resize(parent.size() * 0.8)
