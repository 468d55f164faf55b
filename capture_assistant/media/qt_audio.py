"""What the users of Qt's audio share."""

from __future__ import annotations

from functools import cache

import numpy as np
from PySide6.QtCore import QCoreApplication, QLoggingCategory
from PySide6.QtMultimedia import QAudioFormat

from capture_assistant.media.sounds import Sound, scaled

_TYPES = {"UInt8": "u1", "Int16": "i2", "Int32": "i4", "Float": "f4"}


def sound_of(data: bytes, form: QAudioFormat) -> Sound:
    values = np.frombuffer(data, _TYPES[form.sampleFormat().name])
    return Sound(scaled(values).reshape(-1, form.channelCount()), form.sampleRate())


@cache
def application() -> QCoreApplication:
    """The window's, or else one that lasts as long as the process."""
    # Else the console gets a list of the optional libraries that are not there.
    QLoggingCategory.setFilterRules("qt.multimedia.*=false")
    return QCoreApplication.instance() or QCoreApplication([])
