"""The widget that shows the live picture or sound, with its cue."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF

from capture_assistant.core.errors import MediaError
from capture_assistant.core.i18n import tr
from capture_assistant.devices.source import Frame
from capture_assistant.media.contents import MEDIA
from capture_assistant.media.image.pictures import Picture, read_picture
from capture_assistant.rig.axes import Media
from capture_assistant.station.explanation_presenter import evidence_title
from capture_assistant.station.live.frame_grabber import LatestFrame
from capture_assistant.station.presenter import cue_to_show
from capture_assistant.station.state import Cue, Evidence, LiveMark, ZoomTarget
from capture_assistant.ui.capture.mark_drawing import draw_mark
from capture_assistant.ui.capture.sound_drawing import draw_sound
from capture_assistant.ui.painting import CENTRE, Canvas, Painted, central_square, fitted

_BADGE_HEIGHT, _CUE_HEIGHT = 24, 54
_TITLE_HEIGHT, _GAP = 34, 8
_INSET_SHARE, _EVIDENCE_SHARE = 0.34, 0.495  # of the width
_CENTRED = "#35c273"  # lighter than the theme's green, to show on a picture


class _Inset(NamedTuple):
    """A still picture beside the live one."""

    title: str
    picture: Picture
    marked: tuple[float, float] | None = None


class Preview(Painted):
    """Paints the newest frame, or the reason that there is none."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(tr("Live picture"))
        self.latest = LatestFrame()
        self.cue: Cue | None = None
        self.badge = ""
        self.sees_only_square = False  # the model ignores the sides of the picture
        self._medium = MEDIA["picture"]
        self.frame_rect = QRectF(0, 0, 1, 1)  # where the frame was last drawn
        self._example: Picture | None = None
        self._example_file: Path | None = None
        self.target: ZoomTarget | None = None
        self.mark: LiveMark | None = None
        self.evidence: Evidence | None = None

    def show_evidence(self, evidence: Evidence | None) -> None:
        """Show a shot under its heat map beside the live picture, or with None remove it."""
        if evidence is not self.evidence:
            self.evidence = evidence
            self.update()

    def show_target(self, target: ZoomTarget | None, mark: LiveMark | None) -> None:
        """Show the part to bring to the middle: in its shot beside the live picture, and in the live picture itself."""
        if (target, mark) != (self.target, self.mark):
            self.target, self.mark = target, mark
            self.update()

    def show_example(self, example: Path | Picture | None) -> None:
        """Show a reference photo beside the live picture, or with None remove it."""
        if not isinstance(example, Path):
            self._example, self._example_file = example, None
        elif example != self._example_file:
            self._example, self._example_file = None, example
            with suppress(MediaError):  # the words still say what to do
                self._example = read_picture(example)

    def show_live(self, latest: LatestFrame, cue: Cue | None, badge: str, media: Media) -> None:
        """Show a frame with its cue and badge. Nothing is repainted unless one of them has changed."""
        self._medium = MEDIA[media]
        cue = cue_to_show(latest.frame, cue)
        if (latest, cue, badge) != (self.latest, self.cue, self.badge):
            self.latest, self.cue, self.badge = latest, cue, badge
            self.setAccessibleDescription(latest.problem or (cue.text if cue else ""))
            self.update()

    def draw(self, canvas: Canvas) -> None:
        """Paint the frame, the cue below it and the badge above it."""
        canvas.box(canvas.area, self.theme.colours.viewfinder.fill)
        # The badge and the cue have bands of their own, so that they never hide a part of the specimen.
        stage = canvas.area.adjusted(8, _BADGE_HEIGHT + 14 if self.badge else 8, -8, -_CUE_HEIGHT - 16)
        live = self._draw_insets(canvas, stage)
        if self.latest.frame:
            self._draw_frame(canvas, live, self.latest.frame)
            if self.cue:
                self._draw_cue(canvas, QRectF(stage.left(), stage.bottom() + 8, stage.width(), _CUE_HEIGHT), self.cue)
        else:
            ink, middle = self.theme.colours.viewfinder.ink, QPointF(live.center().x(), canvas.area.center().y())
            canvas.icon(QRectF(middle.x() - 32, middle.y() - 100, 64, 64), self._medium.device, ink)
            words = QRectF(live.left(), middle.y() - 24, live.width(), 130)
            words.adjust(live.width() / 15, 0, -live.width() / 15, 0)
            canvas.words(words, self.latest.problem or "", 24, ink, align=CENTRE)
            canvas.words(
                words.translated(0, 110),
                tr("The {menu} menu has other sources.", menu=self._medium.device_title),
                16,
                ink,
                align=CENTRE,
            )
        if self.badge:
            self._draw_badge(canvas, stage)

    def mark_model_input(self, canvas: Canvas, rect: QRectF) -> None:
        """Dim the part of the picture, which fills ``rect``, that the model does not see."""
        if self.sees_only_square:
            canvas.dim_around(rect, central_square(rect))

    def _draw_frame(self, canvas: Canvas, stage: QRectF, frame: Frame) -> None:
        if frame.audio:
            draw_sound(canvas, stage, frame.picture, frame.audio, self.theme.colours)
            return
        if self.evidence:  # two pictures of one specimen must be told apart
            self.frame_rect = self._draw_titled(canvas, stage, tr("Live"), frame.picture)
        else:
            self.frame_rect = fitted(frame.picture, stage)
            canvas.picture(self.frame_rect, frame.picture)
        self.mark_model_input(canvas, self.frame_rect)
        if self.mark:
            colour = _CENTRED if self.mark.is_centred else self.theme.colours.retake.fill
            draw_mark(canvas, self.frame_rect, self.mark.point, colour, arrow=not self.mark.is_centred)

    def _insets(self) -> list[_Inset]:
        insets = []
        if self.evidence:
            insets.append(_Inset(evidence_title(self.evidence), self.evidence.picture))
        if self.target:
            insets.append(_Inset(tr("Bring this to the middle"), self.target.picture, self.target.point))
        if self._example is not None:
            insets.append(_Inset(tr("Like this"), self._example))
        return insets

    def _draw_insets(self, canvas: Canvas, stage: QRectF) -> QRectF:
        """Draw the insets one above the other, each under its title, and return the room left for the live picture."""
        if not (insets := self._insets()):
            return stage
        # While the operator is to follow a mark or a photo, the live picture matters most.
        width = stage.width() * (_EVIDENCE_SHARE if self.evidence and len(insets) == 1 else _INSET_SHARE)
        column = stage.adjusted(stage.width() - width, 0, 0, 0)
        height = column.height() / len(insets)
        for index, inset in enumerate(insets):
            room = QRectF(column.left(), column.top() + index * height, column.width(), height)
            place = self._draw_titled(canvas, room, inset.title, inset.picture)
            if inset.marked:
                draw_mark(canvas, place, inset.marked, self.theme.colours.retake.fill, arrow=False)
        return stage.adjusted(0, 0, -width - _GAP, 0)

    def _draw_titled(self, canvas: Canvas, room: QRectF, title: str, picture: Picture) -> QRectF:
        """Draw a picture as large as fits under its title, and return where it lies."""
        place = fitted(picture, room.adjusted(0, _TITLE_HEIGHT, 0, 0))
        canvas.picture(place, picture)
        band = QRectF(room.left(), place.top() - _TITLE_HEIGHT, room.width(), _TITLE_HEIGHT)
        canvas.words(band, title, 15, self.theme.colours.viewfinder.ink, bold=True, align=CENTRE)
        return place

    def _draw_cue(self, canvas: Canvas, band: QRectF, cue: Cue) -> None:
        tone = self.theme.colours.accept if cue.ready else self.theme.colours.retake
        word = cue.title or (tr("Ready") if cue.ready else tr("Adjust"))
        canvas.box(band, tone.fill, 7)
        canvas.icon(
            QRectF(band.left() + 12, band.center().y() - 17, 34, 34),
            self._medium.device if cue.ready else "adjust",
            tone.ink,
        )
        canvas.words(band.adjusted(58, 0, 0, 0), word, 26, tone.ink, bold=True)
        canvas.words(band.adjusted(76 + canvas.width_of(word, 26, bold=True), 2, -10, -2), cue.text, 21, tone.ink)

    def _draw_badge(self, canvas: Canvas, stage: QRectF) -> None:
        width = min(canvas.width_of(self.badge, 14, bold=True) + 24, stage.width())
        rect = QRectF(stage.center().x() - width / 2, 8, width, _BADGE_HEIGHT)
        canvas.box(rect, self.theme.colours.viewfinder.ink, 6)
        canvas.words(rect, self.badge, 14, self.theme.colours.viewfinder.fill, bold=True, align=CENTRE)
