"""The station's thread: it runs the operator's commands in order, and between them judges the newest frame."""

from __future__ import annotations

import logging
import queue
import threading
import time
from collections.abc import Callable
from pathlib import Path

from capture_assistant.advice.advisor import Advisor
from capture_assistant.devices.camera import Camera, Frame
from capture_assistant.errors import CaptureAssistantError, DeviceError, cause
from capture_assistant.model.engine import EngineChoice
from capture_assistant.model.file import Model, read_model
from capture_assistant.project.project import Project
from capture_assistant.station.feed import STALE_SECONDS, Feed, Signal
from capture_assistant.station.models import ActiveModel
from capture_assistant.station.state import State
from capture_assistant.station.workflow import Workflow

_IDLE_SECONDS = 0.04  # between live judgements, which leaves the preview its share of the processor
_LOOK_AT_PROJECT_SECONDS = 1.0

Command = Callable[[], None]


class Station:
    """Owns the project from here on. Public methods are for the window's thread, and all but close return at once."""

    def __init__(self, project: Project, camera: Camera, engine: EngineChoice = "auto") -> None:
        self.folder, self.engine = project.folder, engine
        self.watching = True  # off while nobody can see the cue, which leaves the processor to training
        self._project = project
        self._workflow = Workflow(project)
        self._models = ActiveModel(project, engine)
        self._notice: str | None = None
        self._pressed = threading.Event()
        self._feed = Feed(camera, self._workflow.scene)
        self._watched: Frame | None = None
        self._looked_at_project = 0.0
        self._commands: queue.Queue[Command | None] = queue.Queue()
        self.state = State(self._workflow.rig, self._workflow.scene.setting, self._models.status)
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
        seen = self.signal().frame
        self._once(lambda: self._workflow.next_specimen() if self._workflow.decided else self._capture(seen))

    def capture(self) -> None:
        # The frame is taken now, on the press, however long the station's thread needs to get to it.
        seen = self.signal().frame
        self._once(lambda: self._capture(seen))

    def next_specimen(self) -> None:
        self._commands.put(lambda: self._workflow.next_specimen())

    def decline(self) -> None:
        self._commands.put(lambda: self._workflow.decline())

    def undo(self) -> None:
        self._commands.put(lambda: self._workflow.undo())

    def choose_level(self, axis: str, level: str) -> None:
        self._commands.put(lambda: self._workflow.choose_level(axis, level))

    def step_level(self, axis_index: int, steps: int) -> None:
        self._commands.put(lambda: self._workflow.step_level(axis_index, steps))

    def use_camera(self, camera: Camera) -> None:
        self._commands.put(lambda: self._replace_camera(camera))

    def load_model(self, path: Path, *, confirmed: bool = False) -> None:
        self._commands.put(lambda: self._offer(read_model(path), confirmed))

    def use_model(self, model_id: str | None, *, confirmed: bool = False) -> None:
        if model_id:
            self._commands.put(lambda: self._offer(self._project.models.load(model_id), confirmed))

    def use_newer_model(self) -> None:
        self.use_model(self.state.model.newer)

    def roll_back(self) -> None:
        self.use_model(self.state.model.previous, confirmed=True)

    def settle_doubt(self, activate: bool) -> None:
        self._commands.put(lambda: self._settle_doubt(activate))

    def notify(self, text: str) -> None:
        self._commands.put(lambda: self._notify(text))

    def dismiss_notice(self) -> None:
        self._commands.put(lambda: self._notify(None))

    def close(self) -> None:
        """Waits for the commands that were given, so a shot taken just before closing is stored."""
        if self._thread.is_alive():
            self._commands.put(lambda: self._workflow.end_case())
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
        left_at = None if self.camera.origin == "simulated" else flow.left_at
        state = State(
            flow.rig,
            flow.scene.setting,
            self._models.status,
            left_at,
            specimen,
            step.shots,
            step.verdict,
            flow.cue.shown,
            self._notice,
        )
        if state != self.state:
            self.state = state

    def _watch(self) -> None:
        frame, now = self.signal().frame, time.monotonic()
        if frame is None or not self.watching:
            self._workflow.cue.reset()
        elif frame.scene == self._workflow.scene and not self._workflow.decided:
            is_new = frame is not self._watched
            if is_new or self._workflow.cue.shown is None:
                self._watched = frame
                self._workflow.watch(frame, now)
        if now - self._looked_at_project > _LOOK_AT_PROJECT_SECONDS:
            self._looked_at_project = now
            self._look_at_project()

    def _look_at_project(self) -> None:
        """An import may have changed the rig, and a run may have added a model."""
        if self._workflow.record is None and self._project.catalogue.rig_id() != self._workflow.rig_id:
            self._workflow = Workflow(self._project, self._workflow.scene.specimen)
            self._load_active_model()
        self._models.look_for_newer()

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
        self._use(self._models.load(self._project.catalogue.rig()))

    def _offer(self, model: Model, confirmed: bool) -> None:
        self._use(self._models.offer(model, self._project.catalogue.rig(), confirmed))

    def _settle_doubt(self, activate: bool) -> None:
        self._use(self._models.settle(activate, self._project.catalogue.rig()))

    def _use(self, advisor: Advisor | None) -> None:
        if advisor:
            if self._workflow.step.shots and not self._workflow.decided:
                self._notify("The model has changed, so this specimen's case starts again. Its shots are stored.")
            if self._project.catalogue.rig_id() != self._workflow.rig_id:  # by an import, or for this model
                self._workflow.end_case()
                self._workflow = Workflow(self._project, self._workflow.scene.specimen)
            self._workflow.use(advisor)
