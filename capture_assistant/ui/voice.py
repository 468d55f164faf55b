"""All that the app plays: verdicts' sounds, speech and recordings. Qt's audio loads when it is first needed."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soundfile
from PySide6.QtCore import QLoggingCategory, QObject, QTemporaryDir, QThread, QTimer, QUrl, Signal, Slot

from capture_assistant.errors import cause
from capture_assistant.media.sounds import Samples, Sound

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
_WATCH_MS, _SETTLE_MS = 30, 100
NO_LOUDSPEAKER = "This computer has no loudspeaker or headphones to play it on."


class _Speaker(QObject):
    """On a thread of its own, because speech-dispatcher takes seconds to list its voices."""

    began, failed, ended = Signal(), Signal(), Signal(int)
    wanted = 0  # the number of the newest sentence; set from the window's thread, to call an older one off
    _number = 0

    @Slot(int, str)
    def say(self, number: int, text: str) -> None:
        """An empty text only cuts short what is being said."""
        speech = self._speech
        if speech and (not text or number != self.wanted):
            speech.stop()
            self.ended.emit(number)
        elif speech:
            speech.say(text)
            self._number = number
            self.began.emit()
        else:
            self.ended.emit(number)
            if text:
                self.failed.emit()

    @Slot()
    def _follow(self) -> None:
        """A sentence that replaces another passes through Ready on its way, so it is looked at a moment later."""
        QTimer.singleShot(_SETTLE_MS, self, self._end_if_quiet)

    def _end_if_quiet(self) -> None:
        if self._speech and self._speech.state().name != "Speaking":
            self.ended.emit(self._number)

    @cached_property
    def _speech(self) -> QTextToSpeech | None:
        try:
            from PySide6.QtTextToSpeech import QTextToSpeech
        except ImportError as error:
            logging.getLogger(__name__).warning("There will be no speech: %s.", cause(error))
            return None
        speech = QTextToSpeech(ENGINE, self)
        speech.stateChanged.connect(self._follow)
        # With no real engine, Qt falls back on the silent one that it has for tests.
        works = speech.state() != QTextToSpeech.State.Error and (speech.engine() != "mock" or ENGINE == "mock")
        return speech if works else None


class Voice(QObject):
    """``hush`` is told whether anything sounds, so that no recording holds it, and answers whether anything may."""

    began_speaking, cannot_speak, _wanted = Signal(), Signal(), Signal(int, str)

    def __init__(self, parent: QObject, hush: Callable[[bool], bool] = lambda _: True) -> None:
        super().__init__(parent)
        # Else the console gets a list of the optional libraries that are not there.
        QLoggingCategory.setFilterRules("qt.multimedia.*=false")
        self._hush, self._folder, self._thread = hush, QTemporaryDir(), QThread(self)
        self._speaker: _Speaker | None = None
        self._sentences = self._finished = self._playbacks = 0
        self._playback: QSoundEffect | None = None
        self._playing: list[QSoundEffect] = []
        self._timer = QTimer(self, interval=_WATCH_MS)
        self._timer.timeout.connect(self._watch)

    @property
    def is_sounding(self) -> bool:
        self._playing = [each for each in self._playing if each.isPlaying() or each.status().name == "Loading"]
        return bool(self._playing) or self._finished < self._sentences

    def play(self, tune: str) -> None:
        if tune in self.effects and self._may_sound():
            self._start(self.effects[tune])

    def play_back(self, sound: Sound) -> bool:
        """At a comfortable level, in place of whatever sounds. False where there is no loudspeaker."""
        if not self.effects:
            return False
        self.stop()
        if self._playback:
            Path(self._playback.source().toLocalFile()).unlink(missing_ok=True)
            self._playback.deleteLater()
        self._playbacks += 1  # Qt keeps a file's samples under its name
        samples = sound.mono(_RATE)
        self._playback = self._effect(f"playback-{self._playbacks}", samples * 0.7 / max(np.abs(samples).max(), 0.07))
        if self._may_sound():
            self._start(self._playback)
        return True

    def say(self, text: str) -> None:
        """It cuts short what was being said."""
        if self._may_sound():
            self._send(text)

    def stop(self) -> None:
        while self._playing:
            self._playing.pop().stop()
        if self._finished < self._sentences:
            self._send("")

    def close(self) -> None:
        self.stop()
        self._timer.stop()
        self._thread.quit()
        self._thread.wait()
        self._speaker, self._finished = None, self._sentences

    def _may_sound(self) -> bool:
        self._timer.start()
        return self._hush(True)

    def _watch(self) -> None:
        if not self.is_sounding:
            self._hush(False)
            self._timer.stop()
        elif not self._hush(True):
            self.stop()

    def _start(self, effect: QSoundEffect) -> None:
        effect.play()
        self._playing.append(effect)

    def _send(self, text: str) -> None:
        if self._speaker is None:
            self._speaker = _Speaker()
            self._speaker.moveToThread(self._thread)
            self._speaker.began.connect(self.began_speaking)
            self._speaker.failed.connect(self.cannot_speak)
            self._speaker.ended.connect(self._note_end)
            self._thread.finished.connect(self._speaker.deleteLater)
            self._wanted.connect(self._speaker.say)
            self._thread.start()
        self._sentences = self._speaker.wanted = self._sentences + 1
        self._wanted.emit(self._sentences, text)

    @Slot(int)
    def _note_end(self, number: int) -> None:
        self._finished = max(self._finished, number)

    def _effect(self, name: str, samples: Samples) -> QSoundEffect:
        from PySide6.QtMultimedia import QSoundEffect

        effect, path = QSoundEffect(self), self._folder.filePath(f"{name}.wav")
        soundfile.write(path, samples, _RATE, "PCM_16")
        effect.setSource(QUrl.fromLocalFile(path))
        return effect

    @cached_property
    def effects(self) -> dict[str, QSoundEffect]:
        try:
            from PySide6.QtMultimedia import QMediaDevices
        except ImportError as error:
            logging.getLogger(__name__).warning("There will be no sounds: %s.", cause(error))
            return {}
        return {name: self._effect(name, tune_of(TUNES[name])) for name in TUNES if QMediaDevices.audioOutputs()}


def tune_of(pitches: tuple[int, ...]) -> Samples:
    times = np.arange(int(_RATE * _NOTE_SECONDS)) / _RATE
    envelope = np.sin(np.pi * times / _NOTE_SECONDS)  # a note that starts or ends abruptly clicks
    # The overtone carries a low note through a small loudspeaker.
    notes = [
        envelope * (np.sin(2 * np.pi * pitch * times) + 0.3 * np.sin(6 * np.pi * pitch * times)) for pitch in pitches
    ]
    return np.asarray(0.37 * np.concatenate(notes), np.float32)
