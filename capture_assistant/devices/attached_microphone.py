"""A microphone that is plugged into this computer.

Qt links to the audio server once in a process's life, and gives up for good if the server stays away for a few seconds.
So Qt's input runs in a child process, which is replaced whenever the sound is lost.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
from contextlib import suppress
from multiprocessing.connection import Connection

from capture_assistant.devices.camera import Scene
from capture_assistant.errors import DeviceError, cause
from capture_assistant.media.sounds import Sound
from capture_assistant.project.records import Origin

_START_SECONDS = 30.0  # for a new process on a slow PC, and for a system that asks the user's permission
_FIRST_SOUND_SECONDS, _STALL_SECONDS = 3.0, 1.0


def names() -> list[str]:
    """With the system's default first."""
    child = _Child(lists=True)
    try:
        answer = child.answer(_START_SECONDS)
    finally:
        child.end()
    return answer if isinstance(answer, list) else []


class AttachedMicrophone:
    origin: Origin = "camera"

    def __init__(self, name: str) -> None:
        """With no name, the one that is the system's default at first. From then on, only that one will do."""
        self.chosen = name
        self._child: _Child | None = None
        self._patience: float | None = None  # for the next sound; None while it is closed

    @property
    def name(self) -> str:
        return self.chosen or "Microphone"

    def open(self) -> None:
        """A child that found no microphone is asked again, since starting one is costly. It soon ends by itself."""
        answer = self._child.ask(self.chosen) if self._child else None
        if answer is None:
            self._end_child()
            self._child = _Child(lists=False)
            answer = self._child.ask(self.chosen)
        if not isinstance(answer, str):
            raise answer if isinstance(answer, DeviceError) else DeviceError("The sound system does not answer.")
        self.chosen, self._patience = answer, _FIRST_SOUND_SECONDS

    def read(self, scene: Scene) -> Sound:
        assert self._child is not None
        assert self._patience is not None
        answer, self._patience = self._child.answer(self._patience), _STALL_SECONDS
        if isinstance(answer, Sound):
            return answer
        stalled = DeviceError(f"{self.name} has stopped sending sound; check its connection.")
        raise answer if isinstance(answer, DeviceError) else stalled

    def close(self) -> None:
        if self._patience is not None:
            self._end_child()

    def _end_child(self) -> None:
        if self._child:
            self._child.end()
        self._child = self._patience = None


class _Child:
    def __init__(self, *, lists: bool) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, lists), name="microphone", daemon=True)
        self._process.start()
        theirs.close()

    def ask(self, name: str) -> object:
        with suppress(OSError):  # it has ended, perhaps with a last word
            self._pipe.send(name)
        return self.answer(_START_SECONDS)

    def answer(self, seconds: float) -> object:
        """None if it has ended, or says nothing in time."""
        try:
            return self._pipe.recv() if self._pipe.poll(seconds) else None
        except (EOFError, OSError):
            return None

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(pipe: Connection, lists: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in a terminal is for the parent
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Qt complains at every try, past any filter
    with suppress(EOFError, OSError):  # the parent has gone
        try:
            from capture_assistant.devices import qt_microphone
        except ImportError as error:
            pipe.send(DeviceError(f"No microphone can be used, because Qt's audio cannot be loaded: {cause(error)}."))
            pipe.recv()  # or the parent's question would find the pipe closed, and the answer be lost
        else:
            (qt_microphone.send_names if lists else qt_microphone.send_sound)(pipe)
