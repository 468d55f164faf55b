"""The heat map, the runner-up, the bars, the mark and the darkened sides, in the real window."""

import numpy as np
import pytest

from capture_assistant import Advisor
from capture_assistant.media.image.heat_overlay import overlay
from capture_assistant.project.project import Project
from capture_assistant.station import opening
from capture_assistant.station.controller import StationController
from capture_assistant.station.explanation_presenter import bars, evidence_title
from capture_assistant.ui.window import Window
from tests.helpers import query, settle
from tests.station.marked_parts import StillCamera, create_project, find_red_spots, part
from tests.ui.keys import type_keys


@pytest.fixture
def window_over(qtbot, tmp_path, demo_model, monkeypatch):
    find_red_spots(monkeypatch)

    def open_it(picture, **policy):
        folder = create_project(tmp_path / "p", demo_model, retake_above=-9.0, **policy)
        window = Window(StationController(Project(folder), StillCamera(picture), "cpu"))
        qtbot.addWidget(window)
        with qtbot.waitActive(window):
            window.show()
        qtbot.waitUntil(lambda: window.page.preview.cue is not None)
        return window

    return open_it


def colour_in_frame(preview, x, y):
    scale = preview.theme.scale
    image = preview.grab().toImage()
    rect = preview.frame_rect
    return image.pixelColor(
        round(scale * (rect.left() + x * rect.width())), round(scale * (rect.top() + y * rect.height()))
    )


def test_one_key_shows_the_bars_then_the_map_and_the_runner_up(qtbot, open_window, advisor):
    window = open_window(opening.demo_folder())
    page, station = window.page, window.station
    assert (station.state.explanation, page.reasons.isVisible()) == (None, False)
    type_keys(qtbot, window, "w")
    qtbot.waitUntil(lambda: "Live" in page.reasons.accessibleDescription())
    assert page.reasons.isVisible()
    assert page.buttons["why"].isChecked()
    assert ([bar.name for bar in page.reasons.reasons.bars], page.preview.evidence) == (advisor.labels, None)

    station.submit(station.session.toggle_slip, "empty")
    qtbot.waitUntil(lambda: station.state.cue is not None and "empty" in station.state.cue.text)
    assert settle(qtbot, window).explanation.live == {}
    station.submit(station.session.toggle_slip, "empty")

    state = type_keys(qtbot, window, " ")
    case = advisor.new_case()
    case.add(station.folder / query(station.folder, "SELECT path FROM captures")[0]["path"], state.shots[0].setting)
    expected = overlay(state.shots[0].picture, case.heat_map())
    assert np.abs(page.preview.evidence.picture.astype(int) - expected).mean() < 1
    ranked = sorted(advisor.labels, key=state.verdict.probabilities.get, reverse=True)
    assert [guess.label for guess in page.reasons.reasons.guesses] == ranked[:2]

    station.submit(station.session.toggle_slip, "blurred")
    state = type_keys(qtbot, window, "a")
    assert (state.step.problem, page.preview.evidence.shot_number) == ("blurred", 1)
    assert not window.grab().isNull()

    page.buttons["why"].click()
    assert settle(qtbot, window).explanation is None
    assert (page.strip.isVisible(), page.preview.evidence, page.buttons["why"].isChecked()) == (True, None, False)


@pytest.mark.slow
def test_a_recordings_map_lies_over_its_spectrogram(qtbot, open_window):
    window = open_window(opening.demo_folder("sound"))
    type_keys(qtbot, window, "w")
    type_keys(qtbot, window, " ")
    qtbot.waitUntil(lambda: window.page.preview.evidence is not None, timeout=20_000)
    assert window.page.preview.evidence.label == window.station.state.verdict.label
    assert not window.grab().isNull()


@pytest.mark.parametrize("advice_only", [True, False], ids=["advice only", "blind review"])
def test_the_reasons_are_withheld_from_the_window_but_the_mark_is_not(qtbot, window_over, advice_only):
    window = window_over(part(), advice_only=advice_only)
    type_keys(qtbot, window, "w")
    window.station.prefer(blind_review=not advice_only)
    type_keys(qtbot, window, " ")
    state, page = type_keys(qtbot, window, "w"), window.page
    (shot,) = state.shots
    assert (state.explanation, shot.checked.heat_maps, shot.checked.logits.size) == (None, None, 0)
    assert state.verdict.probabilities == shot.verdict.probabilities == {}
    assert (page.buttons["why"].isVisible(), page.reasons.isVisible(), page.preview.evidence) == (False, False, None)
    assert page.reasons.accessibleDescription() == ""
    assert query(window.station.folder, "SELECT probabilities FROM verdicts")[0]["probabilities"] != "{}"
    qtbot.waitUntil(lambda: page.preview.mark is not None)
    assert colour_in_frame(page.preview, 0.5, 0.5).name() == window.page.preview.theme.colours.retake.fill


def test_a_map_without_evidence_says_so_and_tints_nothing(qtbot, window_over):
    window = window_over(part(None))
    type_keys(qtbot, window, "w")
    state = type_keys(qtbot, window, " ")
    assert "no single part" in evidence_title(state.explanation.evidence)
    assert np.array_equal(state.explanation.evidence.picture, state.shots[0].picture)


@pytest.mark.parametrize("sees_whole", [True, False])
def test_the_sides_are_dark_only_for_a_model_that_ignores_them(qtbot, window_over, monkeypatch, sees_whole):
    monkeypatch.setattr(Advisor, "sees_whole_picture", sees_whole)
    window = window_over(np.full((90, 160, 3), 200, np.uint8))
    preview = window.page.preview
    assert colour_in_frame(preview, 0.5, 0.5).red() == 200
    assert (colour_in_frame(preview, 0.1, 0.5).red() == 200) == sees_whole
    window.station.submit(window.station.session.collect, "sound")
    assert not settle(qtbot, window).may_explain
    assert colour_in_frame(preview, 0.1, 0.5).red() == 200


def test_two_labels_keep_their_order_and_forty_share_four_bars():
    assert [(bar.name, bar.value, bar.is_best) for bar in bars({"good": 0.001, "very_bad": 0.999})] == [
        ("good", "<1%", False),
        ("very bad", "99%", True),
    ]
    many = {f"kind {number}": 0.01 for number in range(40)} | {"kind 7": 0.13, "kind 30": 0.4, "kind 2": 0.1}
    assert [(bar.name, bar.value) for bar in bars(many)] == [
        ("kind 30", "40%"),
        ("kind 7", "13%"),
        ("kind 2", "10%"),
        ("37 other labels", "37%"),
    ]
