import threading
import weakref

from PySide6.QtCore import QObject


def test_a_qt_object_in_a_cycle_is_freed_on_the_window_s_thread(qtbot):
    freed_on, kept, garbage = [], [], QObject()
    garbage.itself = garbage
    weakref.finalize(garbage, lambda: freed_on.append(threading.current_thread()))
    del garbage
    busy = threading.Thread(target=lambda: kept.extend([] for _ in range(50_000)))
    busy.start()
    busy.join()
    qtbot.waitUntil(lambda: bool(freed_on))
    assert freed_on == [threading.main_thread()]
