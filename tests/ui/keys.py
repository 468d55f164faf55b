from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest

from tests.helpers import settle


def type_keys(qtbot, window, text, end=None):
    """All at once, as a scanner does, into whichever of the app's windows has the focus."""
    target = QGuiApplication.focusWindow()
    for letter in text:
        QTest.sendKeyEvent(QTest.KeyAction.Click, target, Qt.Key(ord(letter.upper())), letter, Qt.KeyboardModifier(0))
    if end:
        QTest.keyClick(target, end)
    return settle(qtbot, window)
