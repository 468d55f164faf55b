"""Shows and prints the manual, from the Markdown files that come with the app."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from PySide6.QtCore import QMarginsF, Qt, QUrl
from PySide6.QtGui import (
    QImage,
    QPageLayout,
    QPageSize,
    QPdfWriter,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QFileDialog, QTextBrowser, QWidget

from capture_assistant.core.environment import MANUAL
from capture_assistant.core.i18n import tr
from capture_assistant.ui.dialog import Dialog
from capture_assistant.ui.widgets import named

CONTENTS = "README.md"
_PRINT_DPI = 96
_PRINT_POINTS = 10
_PRINT_PICTURE_WIDTH = 620  # pixels


class ManualDialog(Dialog):
    """A browser for the manual, which stays open beside the window."""

    def __init__(self, parent: QWidget, page: str = CONTENTS) -> None:
        self.browser = named(QTextBrowser(), tr("Manual"))
        self.browser.setOpenLinks(False)
        self.browser.anchorClicked.connect(self.follow)
        super().__init__(parent, tr("Manual"), "", self.browser, asks=False)
        self._history: list[str] = []  # the pages seen, ending with the one on show
        for text, command in (
            (tr("Contents"), lambda: self.follow(QUrl(CONTENTS))),
            (tr("Back"), self._back),
            (tr("Save as PDF…"), self._save),
        ):
            self.buttons.addButton(text, self.buttons.ButtonRole.ResetRole).clicked.connect(command)
        self.resize(int(parent.width() * 0.8), int(parent.height() * 0.92))
        self.follow(QUrl(page))

    def follow(self, link: QUrl) -> None:
        """Show the page and the heading that a link names. Links that lead out of the manual are ignored."""
        page = link.path() or self._history[-1]
        if not link.isRelative() or not (MANUAL / page).is_file():
            return
        self._history.append(page)
        document = document_of(page, int(self.width() * 0.8), self.devicePixelRatioF(), self._scaled)
        document.setParent(self.browser)
        document.setDefaultFont(self.font())
        self.browser.setDocument(document)
        for block in _blocks(document):
            if block.blockFormat().headingLevel() and anchor_of(block.text()) == link.fragment():
                top = document.documentLayout().blockBoundingRect(block).top()
                self.browser.verticalScrollBar().setValue(int(top))

    def _back(self) -> None:
        if len(self._history) > 1:
            self._history.pop()
            self.follow(QUrl(self._history.pop()))

    def _save(self) -> None:
        page = self._history[-1]
        if name := QFileDialog.getSaveFileName(self, tr("Manual"), page.replace(".md", ".pdf"), "*.pdf")[0]:
            print_page(page, name)


def anchor_of(heading: str) -> str:
    """Return a heading's anchor, as GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.casefold()).replace(" ", "-")


def print_page(page: str, file_name: str) -> None:
    """Write a page of the manual to a PDF file."""
    writer, document = QPdfWriter(file_name), document_of(page, _PRINT_PICTURE_WIDTH, 2)
    writer.setResolution(_PRINT_DPI)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(14, 12, 14, 24), QPageLayout.Unit.Millimeter)  # it fits US Letter too
    font = document.defaultFont()
    font.setPointSize(_PRINT_POINTS)
    document.setDefaultFont(font)
    document.documentLayout().setPaintDevice(writer)
    document.setPageSize(writer.pageLayout().paintRectPixels(_PRINT_DPI).size().toSizeF())
    document.print_(writer)


def document_of(page: str, picture_width: int, pixel_ratio: float, px: Callable[[float], int] = round) -> QTextDocument:
    """Return a page of the manual, laid out.

    ``pixel_ratio`` is the device's dots for each pixel of the page, and ``px`` scales the gaps to suit the font.
    """
    text, document = (MANUAL / page).read_text("utf-8"), QTextDocument()
    document.setIndentWidth(px(document.indentWidth()))
    document.setDocumentMargin(px(document.documentMargin()))
    document.setMarkdown(text.replace("```\n\n|", "```\n\n&nbsp;\n\n|"))  # else Qt runs code into the table below
    for name in re.findall(r"!\[[^]]*]\(([^)]+)\)", text):
        image = QImage(str(MANUAL / name))
        image = image.scaledToWidth(int(picture_width * pixel_ratio), Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(pixel_ratio)
        document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), image)
    for block in _blocks(document):
        if block.blockFormat().headingLevel():
            spacing = block.blockFormat()
            spacing.setTopMargin(px(14))
            spacing.setBottomMargin(px(4))
            QTextCursor(block).setBlockFormat(spacing)
    for table in document.rootFrame().childFrames():
        if isinstance(table, QTextTable):
            lines = table.format()
            lines.setBorderCollapse(True)
            lines.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
            lines.setBorderBrush(Qt.GlobalColor.gray)
            lines.setCellPadding(px(3))
            lines.setTopMargin(px(8))
            lines.setBottomMargin(px(8))
            table.setFormat(lines)
    return document


def _blocks(document: QTextDocument) -> Iterator[QTextBlock]:
    return map(document.findBlockByNumber, range(document.blockCount()))
