"""A sound for each verdict, and the instruction in speech. Qt's audio loads only when it is first needed."""

from __future__ import annotations

import logging
import wave
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QLoggingCategory, QObject, QTemporaryDir, QThread, QUrl, Signal, Slot

from capture_assistant.errors import cause

if TYPE_CHECKING:
    from PySide6.QtMultimedia import QSoundEffect
    from PySide6.QtTextToSpeech import QTextToSpeech

# Pitches in hertz. They differ in count and in direction, so that no ear for pitch is needed.
TUNES = {
    "accept": (660, 990),
    "retake": (587, 587, 587),
    "review": (660, 494, 330, 330),
    "stored": (880,),
    "fault": (165,) * 2,
}

ENGINE = ""  # the system's own

_RATE, _NOTE_SECONDS = 44_100, 0.11


class _Speaker(QObject):
    """On a thread of its own, because speech-dispatcher takes seconds to list its voices."""

    began, failed = Signal(), Signal()

    @Slot(str)
    def say(self, text: str) -> None:
        if self._speech:
            self._speech.say(text)
        (self.began if self._speech else self.failed).emit()

    @cached_property
    def _speech(self) -> QTextToSpeech | None:
        try:
            from PySide6.QtTextToSpeech import QTextToSpeech
        except ImportError as error:
            logging.getLogger(__name__).warning("There will be no speech: %s.", cause(error))
            return None
        speech = QTextToSpeech(ENGINE, self)
        # With no real engine, Qt falls back on the silent one that it has for tests.
        works = speech.state() != QTextToSpeech.State.Error and (speech.engine() != "mock" or ENGINE == "mock")
        return speech if works else None


class Voice(QObject):
    began_speaking, cannot_speak, _wanted = Signal(), Signal(), Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        # Else the console gets a list of the optional libraries that are not there.
        QLoggingCategory.setFilterRules("qt.multimedia.symbolsresolver=false\nqt.multimedia.ffmpeg.info=false")
        self._folder, self._thread = QTemporaryDir(), QThread(self)
        self._speaker: _Speaker | None = None

    def play(self, tune: str) -> None:
        if tune in self.effects:
            self.effects[tune].play()

    def say(self, text: str) -> None:
        """It cuts short what was being said."""
        if self._speaker is None:
            self._speaker = _Speaker()
            self._speaker.moveToThread(self._thread)
            self._speaker.began.connect(self.began_speaking)
            self._speaker.failed.connect(self.cannot_speak)
            self._thread.finished.connect(self._speaker.deleteLater)
            self._wanted.connect(self._speaker.say)
            self._thread.start()
        self._wanted.emit(text)

    def close(self) -> None:
        self._thread.quit()
        self._thread.wait()
        self._speaker = None

    @cached_property
    def effects(self) -> dict[str, QSoundEffect]:
        try:
            from PySide6.QtMultimedia import QMediaDevices, QSoundEffect
        except ImportError as error:
            logging.getLogger(__name__).warning("There will be no sounds: %s.", cause(error))
            return {}
        effects = {name: QSoundEffect(self) for name in TUNES if QMediaDevices.audioOutputs()}
        for name, effect in effects.items():
            path = Path(self._folder.filePath(f"{name}.wav"))
            write_tune(path, TUNES[name])
            effect.setSource(QUrl.fromLocalFile(path))
        return effects


def write_tune(path: Path, pitches: tuple[int, ...]) -> None:
    times = np.arange(int(_RATE * _NOTE_SECONDS)) / _RATE
    envelope = np.sin(np.pi * times / _NOTE_SECONDS)  # a note that starts or ends abruptly clicks
    # The overtone carries a low note through a small loudspeaker.
    notes = [
        envelope * (np.sin(2 * np.pi * pitch * times) + 0.3 * np.sin(6 * np.pi * pitch * times)) for pitch in pitches
    ]
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, _RATE, 0, "NONE", ""))
        file.writeframes((12_000 * np.concatenate(notes)).astype("<i2").tobytes())
