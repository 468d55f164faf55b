"""The side rail, the status bar, the welcome screen, and the frame's dialogs."""

import pytest
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtWidgets import QAbstractButton, QFileDialog, QLabel, QMessageBox

from capture_assistant.core.environment import SOUND_DEMO_MODEL, projects_folder
from capture_assistant.core.preferences import Preferences
from capture_assistant.station import opening, project_folders
from capture_assistant.ui.dialog import Dialog
from capture_assistant.ui.frame.dialogs import NewProjectDialog, StreamDialog
from capture_assistant.ui.frame.page_list import PAGES
from capture_assistant.ui.layouts import holding, vbox
from capture_assistant.ui.records.dialogs import PathDialog
from capture_assistant.ui.widgets import label, tell
from tests.helpers import settle
from tests.ui.actions import drop, shown
from tests.ui.clipping import clipped_parts
from tests.ui.keys import type_keys


@pytest.fixture
def demo(open_window):
    return open_window(opening.demo_folder())


@pytest.fixture
def welcome(open_window):
    return open_window(opening.demo_folder(), welcome=True)


def test_opening_another_project_leaves_the_focus_off_the_rail(open_window, tmp_path):
    for name in ("first", "second"):
        opening.create_project(tmp_path / name)
    window = open_window(tmp_path / "first")
    window.turn_to("Library")
    window.open_project(tmp_path / "second")
    assert not window.rail.isAncestorOf(window.focusWidget())


@pytest.mark.parametrize("size", [(1366, 700), (3840, 2100)])
def test_no_text_is_clipped_on_any_page_or_in_a_dialog(qtbot, demo, size):
    demo.resize(*size)
    for page in PAGES:
        demo.turn_to(page)
        qtbot.waitUntil(lambda: clipped_parts(demo) == [])
    dialog = PathDialog(demo, "Export", "An explanation that runs to a second line. " * 2, "A choice", print)
    dialog.show()
    assert clipped_parts(dialog) == []
    dialog.choice.setFixedWidth(20)
    assert "A choice" in clipped_parts(dialog)[0]


def test_the_rail_turns_pages_by_mouse_and_keys_and_never_takes_space(qtbot, demo):
    buttons = demo.rail.buttons
    assert not demo.rail.isAncestorOf(demo.focusWidget())
    qtbot.mouseClick(buttons["Library"], Qt.MouseButton.LeftButton)
    assert demo.library_page.isVisible()
    assert [name for name, button in buttons.items() if button.isChecked()] == ["Library"]
    assert not demo.rail.isAncestorOf(demo.focusWidget())

    buttons["Library"].setFocus()
    type_keys(qtbot, demo, "", Qt.Key.Key_Up)
    type_keys(qtbot, demo, " ")
    assert demo.library_page.isVisible()
    type_keys(qtbot, demo, "", Qt.Key.Key_Return)
    assert len(type_keys(qtbot, demo, " ").shots) == 1


@pytest.mark.parametrize("size", [(960, 540), (1366, 700)])
def test_every_page_fits_beside_the_rail(qtbot, demo, size):
    demo.resize(*size)
    for name in PAGES:
        demo.turn_to(name)
        qtbot.wait(20)
        needed = demo.pages.currentWidget().minimumSizeHint()
        assert needed.boundedTo(demo.pages.size()) == needed, name


def test_a_jobs_progress_shows_on_any_page_is_elided_and_can_be_cancelled(qtbot, demo):
    bar, stage, size = demo.status_bar, "Counting <b>very many things " * 30, demo.size()

    def work(task):
        while not task.is_interrupted(0.01):
            task.report(3, 10)
        task.report(4, 10)

    demo.jobs.start(stage, work, str)
    qtbot.waitUntil(lambda: bar.bar.isVisible() and (bar.bar.value(), bar.bar.maximum()) == (3, 10))
    qtbot.waitUntil(lambda: bar.job.text().endswith("…") and len(bar.job.text()) > 20)
    assert (demo.size(), "&lt;b&gt;" in bar.job.toolTip()) == (size, True)
    bar.cancel.click()
    qtbot.waitUntil(lambda: bar.job.text() == "Cancelled." and not bar.bar.isVisible())


@pytest.mark.parametrize("key", [Qt.Key.Key_Space, Qt.Key.Key_F9])
def test_one_press_of_space_or_the_pedal_leaves_the_welcome_with_a_shot(qtbot, open_window, key):
    Preferences.store(keys={"advance": "F9"})
    window = open_window(opening.demo_folder(), welcome=True)
    assert not any([window.page.isVisible(), window.welcome.back.isVisible(), window.station.cue_is_visible])
    assert len(type_keys(qtbot, window, "", key).shots) == 1
    assert (window.page.isVisible(), window.rail.isVisible(), window.welcome.isVisible()) == (True, True, False)


def test_the_welcome_is_reached_again_and_lists_recent_projects(qtbot, demo, tmp_path):
    demo.new_project(tmp_path / "R&D")
    demo.rail.start.click()
    type_keys(qtbot, demo, "", Qt.Key.Key_Escape)
    assert demo.setup_page.isVisible()
    demo.show_welcome()
    assert len(type_keys(qtbot, demo, " ").shots) == 1
    assert demo.station.folder == opening.demo_folder()

    demo.show_welcome()
    demo.resize(960, 540)
    qtbot.wait(50)
    for part in demo.welcome.findChildren(QAbstractButton):
        assert demo.rect().contains(QRect(part.mapTo(demo, QPoint()), part.size())), part.text()
    (recent,) = demo.welcome.recent
    recent.setFocus()
    type_keys(qtbot, demo, " ")
    assert (demo.station.folder.name, demo.page.isVisible()) == ("R&D", True)


def test_a_new_project_takes_a_name_a_place_and_a_preset(qtbot, welcome, tmp_path, monkeypatch):
    welcome.welcome.new.click()
    dialog = shown(qtbot, welcome, NewProjectDialog)
    assert dialog.location.text() == str(projects_folder())
    dialog.name.setText("a:b")
    dialog.accept()
    assert (dialog.isVisible(), "cannot contain" in dialog.problem.text()) == (True, True)

    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    dialog.browse.click()
    dialog.name.setText("Slides")
    dialog.preset.setCurrentText("Microscope")
    dialog.accept()
    assert (welcome.station.folder, welcome.setup_page.isVisible()) == (tmp_path / "Slides", True)
    assert "objective" in settle(qtbot, welcome).rig.names
    assert project_folders.default_location() == tmp_path


def test_a_dropped_project_or_model_opens(qtbot, welcome, tmp_path):
    (tmp_path / "broken.model").write_text("rubbish")
    drop(welcome, tmp_path / "broken.model")
    shown(qtbot, welcome, QMessageBox).reject()
    assert welcome.shows_welcome

    drop(welcome, SOUND_DEMO_MODEL)
    qtbot.waitUntil(lambda: not opening.is_demo(welcome.station.folder))
    state = settle(qtbot, welcome)
    assert (state.setup.media, state.model.id is not None, welcome.page.isVisible()) == ("sound", True, True)

    opening.create_project(tmp_path / "study")
    drop(welcome, tmp_path / "study")
    qtbot.waitUntil(lambda: welcome.station.folder == tmp_path / "study")


def test_a_video_file_can_be_browsed_for(qtbot, demo, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(tmp_path / "belt.mp4"), ""))
    next(action for action in demo.menus.cameras.actions() if "video" in action.text()).trigger()
    dialog = shown(qtbot, demo, StreamDialog)
    dialog.accept()
    assert dialog.problem.isVisible()
    dialog.browse.click()
    dialog.accept()
    assert "belt.mp4" in settle(qtbot, demo).device_name


@pytest.mark.parametrize("size", [(960, 540), (3840, 2100)])
def test_dialogs_show_all_their_text_and_a_tall_one_scrolls(qtbot, demo, size):
    demo.resize(*size)
    text = "A sentence that has to be read to its end. " * 6
    dialog = Dialog(demo, "Title", text, label("Body"))
    dialog.open()
    tell(demo, "Title", text)
    for words in (each for each in demo.findChildren(QLabel) if each.text() == text):
        assert words.wordWrap()
        assert words.heightForWidth(words.width()) <= words.height()
    assert dialog.height() < demo.height() / 2

    tall = Dialog(demo, "Title", "", holding(vbox(*(label("Row") for _ in range(80)))))
    tall.open()
    assert tall.height() <= max(demo.height(), demo.screen().size().height())
    assert tall.rect().contains(tall.buttons.geometry())
