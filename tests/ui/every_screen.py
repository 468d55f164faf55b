"""Saves a picture of every page, tab and dialog, in an empty project and a full one, and lists what is clipped.

xvfb-run -a -s "-screen 0 3840x2160x24" python -m tests.ui.every_screen PROJECT FOLDER OUT --theme dark

The project needs a trained run and subjects, and is copied first. The folder is one that could be imported into it.
"""

import argparse
import itertools
import os
import re
import shutil
import tempfile
from pathlib import Path

from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QMenu, QPushButton, QTabBar, QTreeWidget

from capture_assistant.devices import registry
from capture_assistant.rig.presets import presets
from capture_assistant.station import opening
from capture_assistant.ui.dialog import Dialog
from capture_assistant.ui.garbage import collected_on_this_thread
from capture_assistant.ui.records.dialogs import SkippedDialog
from capture_assistant.ui.window import Window
from tests.ui.clipping import clipped_parts
from tests.ui.screenshots import pause, shoot, until

HELP_ENTRIES = ("&One page for operators", "&Manual", "&About")
SKIPPED = [f"scan {number}.png is damaged, or is an unusual kind of its format." for number in range(40)]
LEFT_OUT = ("Open project", "Restore", "Train on my")  # these would leave the project


class Sweep:
    def __init__(self, window, out):
        self.window, self.out = window, out
        self.state, self.seen = "", set()
        self._numbers = itertools.count()

    def save(self, widget, name):
        pause(700)
        name = re.sub(r"\W+", "-", f"{next(self._numbers):03} {self.state} {name}".replace("&", "")).strip("-")
        widget.grab().save(str(self.out / f"{name}.png"))
        for line in clipped_parts(widget):
            print(f"{name}: {line}", flush=True)

    def explore(self, top, name, bars_above=(), pressed=None):
        """Save what is on show, or each of its tabs, and every dialog that a button there opens."""
        pressed = set() if pressed is None else pressed
        pause(300)
        if bars := [bar for bar in visible(top, QTabBar) if bar not in bars_above]:
            for index in reversed([index for index in range(bars[0].count()) if bars[0].isTabVisible(index)]):
                bars[0].setCurrentIndex(index)
                self.explore(top, f"{name} {bars[0].tabText(index)}", (*bars_above, bars[0]), pressed)
            return
        self.save(top, name)
        for button in visible(top, QPushButton):
            if "…" in button.text() and button.text() not in pressed and button.isEnabled() and not button.menu():
                pressed.add(button.text())
                self.follow(button.click, button.text())

    def follow(self, command, name):
        """Run a command, and explore and close the dialogs that it opens."""
        if any(text in name.replace("&", "") for text in LEFT_OUT):
            return
        before = self.dialogs()
        command()
        until(lambda: not self.window.jobs.state.activity)
        pause(300)
        for dialog in self.dialogs() - before:
            self.seen.add(type(dialog))
            self.explore(dialog, f"dialog {name}")
            if dialog in self.dialogs():  # one of its buttons may have closed it
                dialog.reject()
        self.window.activateWindow()

    def dialogs(self):
        return {each for each in self.window.findChildren(QDialog) if each.isVisible()}

    def menus(self):
        for menu in self.window.menuBar().findChildren(QMenu):
            for action in menu.actions():
                if (action.text().endswith("…") or action.text() in HELP_ENTRIES) and "Camera" not in menu.title():
                    self.follow(action.trigger, action.text())
        stream = next(action for action in self.window.menus.cameras.actions() if "Stream" in action.text())
        self.follow(stream.trigger, stream.text())

    def pages(self):
        for page in ("Capture", "Library", "Train", "Setup"):
            self.window.turn_to(page)
            pause(1500)
            self.explore(self.window, page)
        tree = self.window.setup_page.findChild(QTreeWidget)
        if (axis := tree.topLevelItem(0)) and axis.childCount():
            tree.setCurrentItem(axis.child(0))
            self.explore(self.window, "Setup level")

    def cases(self):
        """Take cases in a visit, and open what the keys of the Capture page and the Library lead to."""
        window, station = self.window, self.window.station
        opening.switch_camera(station, registry.REPLAY)
        self.follow(window.page.visit_controls.commands["visit"], "visit")
        station.submit(station.visits.open, "MRN-4100")
        station.submit(station.visits.set_consent, True)
        for _ in range(4):
            station.submit(station.session.next_specimen)
            until(lambda: not station.busy)
            while not station.state.decided:
                shoot(window)
                self.save(window, "shot")
        for action in ("site", "pick"):
            self.follow(window.page.visit_controls.commands[action], action)
        self.follow(lambda: window.page.press("L", False), "label")
        self.follow(lambda: window.page.press("D", False), "details")
        station.toggle_explanation()
        pause(3000)
        self.save(window, "why")
        window.turn_to("Library")
        grid = window.library_page.grid
        until(lambda: grid.count())
        grid.select(0)
        self.explore(window, "Library selected", [window.library_page.views])
        self.follow(grid.commands["C"], "viewer")
        grid.commands["U"]()
        self.explore(window, "subject", [window.library_page.views])
        window.library_page.show_subject(None)


def visible(top, kind):
    return [each for each in top.findChildren(kind) if each.isVisible() and each.window() is top]


def answer_file_dialogs(folder, scratch):
    """Give the folder wherever one is to be read, and a new name wherever a file is to be written."""
    names = itertools.count()
    QFileDialog.getExistingDirectory = lambda _, title, *__: str(folder) if re.search("judge|mport", title) else ""
    QFileDialog.getOpenFileName = lambda *_, **__: ("", "")
    QFileDialog.getOpenFileNames = lambda *_, **__: ([], "")
    QFileDialog.getSaveFileName = lambda _, __, name, *___: (str(scratch / f"{next(names)}{Path(name).suffix}"), "")


def main(options, scratch):
    os.environ["CAPTURE_ASSISTANT_HOME"] = str(scratch / "home")
    options.out.mkdir(parents=True, exist_ok=True)
    answer_file_dialogs(options.folder, scratch)
    opening.create_project(scratch / "empty")
    shutil.copytree(options.project, scratch / "full")
    window = Window(opening.open_station(scratch / "empty"))
    window.resize(window.screen().availableSize())
    window.choose_theme(options.theme)
    window.show_welcome()
    window.show()
    sweep = Sweep(window, options.out)
    sweep.save(window, "welcome")
    sweep.state = "empty"
    sweep.pages()
    sweep.menus()
    window.new_project(scratch / "preset", presets()[0])
    sweep.state = "preset"
    sweep.explore(window, "Setup")
    window.open_project(scratch / "full")
    sweep.state = "full"
    window.station.submit(window.station.models.offer_newer)
    until(lambda: window.station.state.model.id)
    sweep.cases()
    sweep.pages()
    window.turn_to("Train")
    mistakes = window.train_page.summary.results.mistakes
    sweep.follow(lambda: mistakes.clicked.emit(mistakes.model().index(0, 0)), "mistakes")
    sweep.follow(SkippedDialog(window, SKIPPED).open, "skipped")
    sweep.menus()
    window.release()
    print("Never opened:", *sorted(kind.__name__ for kind in set(Dialog.__subclasses__()) - sweep.seen))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for argument in ("project", "folder", "out"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("--theme", choices=["light", "dark"], default="light")
    QApplication([]).setStyle("Fusion")
    with tempfile.TemporaryDirectory() as temporary, collected_on_this_thread():
        main(parser.parse_args(), Path(temporary))
