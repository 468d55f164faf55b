import pytest

from capture_assistant.station import opening
from capture_assistant.ui.window import Window
from tests.helpers import settle


@pytest.fixture
def open_window(qtbot):
    def open_it(folder, camera=None):
        window = Window(opening.open_station(folder, camera))
        qtbot.addWidget(window)
        with qtbot.waitActive(window):
            window.show()
        settle(qtbot, window)
        return window

    return open_it
