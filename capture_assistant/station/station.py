"""The station's thread: it runs the operator's commands in order, and between them judges the newest frame."""

from __future__ import annotations

import logging
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from capture_assistant.advice.advisor import Advisor
from capture_assistant.devices.camera import Camera, Frame
from capture_assistant.errors import CaptureAssistantError, DeviceError, cause
from capture_assistant.model.engine import EngineChoice
from capture_assistant.model.file import Model, read_model
from capture_assistant.project.project import Project
from capture_assistant.station import models
from capture_assistant.station.feed import STALE_SECONDS, Feed, Signal
from capture_assistant.station.state import ModelStatus, State
from capture_assistant.station.workflow import Workflow

_IDLE_SECONDS = 0.04  # between live judgements, which leaves the preview its share of the processor
_LOOK_FOR_MODELS_SECONDS = 2.0

Command = Callable[[], None]


class Station:
    """Owns the project from here on. Public methods are for the window's thread, and all but close return at once."""

    def __init__(self, project: Project, camera: Camera, engine: EngineChoice = "auto") -> None:
        self.folder, self.engine = project.folder, engine
        self._project = project
        self._workflow = Workflow(project)
        self._model = ModelStatus()
        self._notice: str | None = None
        self._pressed = threading.Event()
        self._feed = Feed(camera, self._workflow.scene)
        self._watched: Frame | None = None
        self._looked_for_models = 0.0
        self._commands: queue.Queue[Command | None] = queue.Queue()
        self.state = State(self._workflow.rig, self._workflow.scene.setting, self._model)
        self._commands.put(self._load_active_model)
        self._thread = threading.Thread(target=self._run, name="station", daemon=True)
        self._thread.start()

    @property
    def camera(self) -> Camera:
        return self._feed.camera

    @property
    def busy(self) -> bool:
        return self._commands.unfinished_tasks > 0

    def signal(self) -> Signal:
        return self._feed.signal()

    def advance(self) -> None:
        """The pedal: capture, or go on to the next specimen once this one is decided."""
        if self.state.decided:
            self._once(self._workflow.next_specimen)
        else:
            self.capture()

    def capture(self) -> None:
        # The frame is taken now, on the press, however long the station's thread needs to get to it.
        seen = self.signal().frame
        self._once(lambda: self._capture(seen))

    def next_specimen(self) -> None:
        self._commands.put(self._workflow.next_specimen)

    def decline(self) -> None:
        self._commands.put(self._workflow.decline)

    def undo(self) -> None:
        self._commands.put(self._workflow.undo)

    def choose_level(self, axis: str, level: str) -> None:
        self._commands.put(lambda: self._workflow.choose_level(axis, level))

    def step_level(self, axis_index: int, steps: int) -> None:
        self._commands.put(lambda: self._workflow.step_level(axis_index, steps))

    def use_camera(self, camera: Camera) -> None:
        self._commands.put(lambda: self._replace_camera(camera))

    def load_model(self, path: Path) -> None:
        self._commands.put(lambda: self._activate(read_model(path), from_outside=True))

    def use_newer_model(self) -> None:
        if model_id := self.state.model.newer:
            self._commands.put(lambda: self._activate(self._project.models.load(model_id)))

    def notify(self, text: str) -> None:
        self._commands.put(lambda: self._notify(text))

    def dismiss_notice(self) -> None:
        self._commands.put(lambda: self._notify(None))

    def close(self) -> None:
        """Waits for the commands that were given, so a shot taken just before closing is stored."""
        if self._thread.is_alive():
            self._commands.put(self._workflow.end_case)
            self._commands.put(None)
            self._thread.join()
            self._feed.stop()
            self._project.close()

    def _once(self, command: Command) -> None:
        """A second press before the first is answered is a bounce: the operator has not seen the verdict yet."""
        if self._pressed.is_set():
            return
        self._pressed.set()
        self._commands.put(command)
        self._commands.put(self._pressed.clear)

    # The rest runs on the station's thread.

    def _run(self) -> None:
        while True:
            try:
                command = self._commands.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                self._attempt(self._watch)
                continue
            if command is None:
                return
            self._attempt(command)
            self._commands.task_done()

    def _attempt(self, command: Command) -> None:
        try:
            command()
        except CaptureAssistantError as error:
            self._notify(str(error))
        except Exception as error:  # the station must outlive a bug, with its case
            logging.getLogger(__name__).exception("A step failed")
            self._notify(f"Something unexpected went wrong, and the case is kept: {cause(error)}.")
        self._publish()

    def _notify(self, text: str | None) -> None:
        self._notice = text

    def _publish(self) -> None:
        flow = self._workflow
        self._feed.arrange(flow.scene)
        specimen = flow.record.specimen if flow.record else None
        step = flow.step
        state = State(
            flow.rig, flow.scene.setting, self._model, specimen, step.shots, step.verdict, flow.cue.shown, self._notice
        )
        if state != self.state:
            self.state = state

    def _watch(self) -> None:
        frame, now = self.signal().frame, time.monotonic()
        if frame is None:
            self._workflow.cue.reset()
        elif frame.scene == self._workflow.scene and not self.state.decided:
            is_new = frame is not self._watched
            if is_new or self._workflow.cue.shown is None:
                self._watched = frame
                self._workflow.watch(frame, now)
        if now - self._looked_for_models > _LOOK_FOR_MODELS_SECONDS:
            self._looked_for_models = now
            self._model = replace(self._model, newer=models.unused_newest(self._project))

    def _capture(self, seen: Frame | None) -> None:
        self._workflow.capture(self._frame_of_scene(seen), self.camera)
        self._notify(None)

    def _frame_of_scene(self, frame: Frame | None) -> Frame:
        """A frame from before a change of setting or specimen must not be stored under the new one."""
        deadline = time.monotonic() + STALE_SECONDS
        while frame is None or frame.scene != self._workflow.scene:
            signal = self.signal()
            if signal.problem or time.monotonic() > deadline:
                raise DeviceError("Nothing was captured, because the camera is not giving a picture.")
            frame = signal.frame
            time.sleep(0.005)
        return frame

    def _replace_camera(self, camera: Camera) -> None:
        if "simulated" in (camera.origin, self.camera.origin):
            self._workflow.end_case()  # it brings its own specimens
        self._feed.stop()
        self._feed = Feed(camera, self._workflow.scene)

    def _load_active_model(self) -> None:
        try:
            self._activate(models.active_model(self._project))
        except CaptureAssistantError as error:
            self._model = ModelStatus(summary="No model", problem=str(error))

    def _activate(self, model: Model, from_outside: bool = False) -> None:
        """Nothing changes until the model has proved that it fits the rig and runs."""
        advisor = Advisor(model, self.engine, self._workflow.rig)
        if from_outside:
            self._project.models.add(model)
        models.record_activation(self._project, model)
        self._workflow.use(advisor)
        self._model = ModelStatus(model.id, f"Model {model.id[:6]} on {advisor.engine.upper()}")
