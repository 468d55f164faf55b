"""The device thread: it keeps a camera's newest frame, and never a queue of them."""

from __future__ import annotations

import logging
import threading
import time
from dataclasses import dataclass

from capture_assistant.devices.camera import Camera, Frame, Scene
from capture_assistant.errors import DeviceError, cause

STALE_SECONDS = 1.5
_RETRY_SECONDS = 1.0


@dataclass(frozen=True)
class Signal:
    """A live frame, or the reason that there is none."""

    frame: Frame | None = None
    problem: str | None = None


class Feed:
    """Its methods may be called from any thread. Threads share only values that are replaced whole."""

    def __init__(self, camera: Camera, scene: Scene) -> None:
        self.camera = camera
        self._scene = scene
        self._newest = Signal(problem=f"Opening {camera.name}…"), time.monotonic()
        self._wake, self._stopped = threading.Event(), False
        # A daemon, because a driver can hang inside read for longer than anyone will wait to close the window.
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._thread.start()

    def signal(self) -> Signal:
        signal, arrived = self._newest
        if signal.frame and time.monotonic() - arrived > STALE_SECONDS:
            return Signal(problem=f"{self.camera.name} has frozen; check its connection.")
        return signal

    def arrange(self, scene: Scene) -> None:
        if scene != self._scene:
            self._scene = scene
            self._wake.set()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()
        self._thread.join(timeout=2)

    def _run(self) -> None:
        while not self._stopped:
            try:
                self.camera.open()
                self._stream()
            except DeviceError as error:
                self._newest = Signal(problem=str(error)), time.monotonic()
            except Exception as error:  # a driver's fault must not end the retries
                logging.getLogger(__name__).exception("%s failed", self.camera.name)
                self._newest = Signal(problem=f"{self.camera.name} failed: {cause(error)}."), time.monotonic()
            finally:
                self.camera.close()
            self._pause(_RETRY_SECONDS)

    def _stream(self) -> None:
        while not self._stopped:
            began = time.monotonic()
            self._newest = Signal(self.camera.read(self._scene)), time.monotonic()
            self._pause(self.camera.interval - (time.monotonic() - began))

    def _pause(self, seconds: float) -> None:
        if not self._stopped:
            self._wake.wait(max(seconds, 0))
            self._wake.clear()
