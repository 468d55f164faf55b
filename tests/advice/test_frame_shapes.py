"""A model of square pictures, at a camera whose frames are wide."""

import numpy as np
import pytest

from capture_assistant.advice.heads import OutOfDistributionDetector
from capture_assistant.media.regions import sliding_windows
from tests.helpers import tablet_picture

SETTING = {"zoom": "normal", "lighting": "top", "angle": "flat"}


@pytest.mark.parametrize(("picture", "window", "count"), [(16 / 9, 1, 3), (1, 16 / 9, 3), (2.5, 1, 5), (1.05, 1, 0)])
def test_windows_have_their_shape_and_leave_nothing_out(picture, window, count):
    boxes, pixels = sliding_windows(picture, window), np.zeros((900, round(900 * picture)), np.uint8)
    for box in boxes:
        part = box.crop(pixels)
        part[:] = 1
        assert part.shape[1] / part.shape[0] == pytest.approx(window, rel=0.01)
    assert (len(boxes), pixels.all()) == (count, count > 0)


def on_wide_stage(tablet, left):
    return np.pad(tablet, ((0, 0), (left, len(tablet) * 7 // 9 - left), (0, 0)), "edge")


@pytest.mark.parametrize("label", ["stained", "sound"])
def test_a_tablet_anywhere_in_a_wide_frame_is_never_accepted_wrongly(advisor, label):
    for number in range(4):
        tablet = tablet_picture(label, SETTING, number)
        for left in (0, len(tablet) * 7 // 18, len(tablet) * 7 // 9):
            verdict = advisor.new_case().add(on_wide_stage(tablet, left), SETTING)
            assert verdict.status != "accept" or verdict.label == label


def test_an_unfamiliar_wide_frame_is_judged_by_its_middle_only_if_the_sides_agree(advisor, monkeypatch):
    far = SETTING | {"zoom": "far"}

    def add(frame):
        # The demo's small network is not thrown by a wide frame, as DINOv2 is, so its first answer is overruled.
        answers = iter(["unfamiliar"])
        monkeypatch.setattr(OutOfDistributionDetector, "fault", lambda *_: next(answers, None))
        case = advisor.new_case()
        return case.add(frame, far), case.heat_map()

    frame = on_wide_stage(tablet_picture("stained", far, 4), 74)
    verdict, heat = add(frame)
    assert (verdict.reason != "unfamiliar", verdict.label) == (True, "stained")
    assert heat[:, 32:96].max() > 0
    assert not heat[:, :26].any()

    frame[:, :74] = tablet_picture("chipped", SETTING | {"zoom": "close", "angle": "tilted"})[:, -74:]
    assert add(frame)[0].reason == "unfamiliar"
