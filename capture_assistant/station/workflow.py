"""The operator's steps through a case, and their record. It has no threads of its own: one calls it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from capture_assistant.advice.advisor import Advisor
from capture_assistant.advice.case import Case
from capture_assistant.advice.verdict import UNUSABLE, Verdict
from capture_assistant.devices.camera import Camera, Frame, Scene
from capture_assistant.media.pictures import encode, prepare
from capture_assistant.project.project import Project
from capture_assistant.project.records import Provenance
from capture_assistant.rig import Setting
from capture_assistant.station.cue import Cue, SteadyCue
from capture_assistant.station.state import StoredShot

_THUMBNAIL_SIZE = 384  # pixels; enough for the strip on a 4K screen


@dataclass(frozen=True)
class Step:
    """The case as it stood after a shot or a declined retake. Undo goes back one step."""

    shots: tuple[StoredShot, ...] = ()
    verdict: Verdict | None = None
    verdict_id: str | None = None


@dataclass(frozen=True)
class CaseRecord:
    id: str
    specimen_id: str
    specimen: str


class Workflow:
    def __init__(self, project: Project, specimen: int = 0) -> None:
        self._project = project
        self._catalogue = project.catalogue
        self._advisor: Advisor | None = None
        with self._catalogue.transaction(write=False):
            self.rig, self.rig_id = self._catalogue.rig(), self._catalogue.rig_id()
        self.scene = Scene(self.rig.home, specimen)
        self.left_at: Setting | None = None
        self.cue = SteadyCue()
        self._specimen: tuple[str, str] | None = None  # its ID and name, once it has a record
        self._start_case()

    def _start_case(self) -> None:
        self.record: CaseRecord | None = None  # made with the first shot, so an untouched case leaves no trace
        self._steps = [Step()]
        self._case: Case | None = self._advisor.new_case() if self._advisor else None
        self._seen_wanting: set[Setting] = set()
        self.cue.reset()

    @property
    def step(self) -> Step:
        return self._steps[-1]

    def use(self, advisor: Advisor) -> None:
        """One case is judged by one model, so an open case ends, and the same specimen gets a new one."""
        specimen = self._specimen
        self.end_case()
        self._advisor, self._specimen = advisor, specimen
        self._start_case()

    @property
    def decided(self) -> bool:
        return self.step.verdict is not None and self.step.verdict.status != "retake"

    def next_specimen(self) -> None:
        self.end_case()
        self.left_at = self.scene.setting
        self.scene = Scene(self.rig.home, self.scene.specimen + 1)

    def end_case(self) -> None:
        if self.record:
            with self._catalogue.transaction():
                self._catalogue.end_case(self.record.id)
        self._specimen = None
        self._start_case()

    def choose_level(self, axis: str, level: str) -> None:
        self._move_to(self.rig.with_level(self.scene.setting, axis, level))

    def step_level(self, axis_index: int, steps: int) -> None:
        if axis_index < len(self.rig.axes):
            axis = self.rig.axes[axis_index]
            levels = self.rig.reachable_levels(axis)
            self.choose_level(axis.name, levels[(levels.index(self.scene.setting[axis.name]) + steps) % len(levels)])

    def capture(self, frame: Frame, camera: Camera) -> None:
        """Judge a frame and store it. If it cannot be stored, the case is as it was."""
        verdict = self._case.add(frame.picture, frame.scene.setting) if self._case else None
        try:
            self._store(frame, camera, verdict)
        except BaseException:
            if self._case:
                self._case.undo()
            raise
        self._follow_advice()

    def decline(self) -> None:
        if not (self._case and self.record and self.step.verdict and self.step.verdict.status == "retake"):
            return
        verdict = self._case.decline()
        try:
            with self._catalogue.transaction():
                verdict_id = self._add_verdict(self.record, None, verdict)
        except BaseException:
            self._case.undo()
            raise
        self._steps.append(Step(self.step.shots, verdict, verdict_id))
        self._follow_advice()

    def undo(self) -> None:
        """A shot that is taken back keeps its file and its record, marked as withdrawn."""
        if not self.record or len(self._steps) == 1:
            return
        undone, before = self._steps[-1], self._steps[-2]
        with self._catalogue.transaction():
            if undone.shots != before.shots:
                self._catalogue.withdraw_capture(undone.shots[-1].capture_id)
            # Recorded again, so that while a case has a shot, its newest verdict is the one that stands.
            restored = replace(before, verdict_id=self._add_verdict(self.record, None, before.verdict))
        self._steps[-2:] = [restored]
        if self._case:
            self._case.undo()
        if undone.shots != before.shots:
            self._move_to(undone.shots[-1].setting)
        else:
            self._follow_advice()

    def watch(self, frame: Frame, now: float) -> None:
        """Run the classifier and the trigger on a live frame, for the cue."""
        if self._case:
            self.cue.update(self._cue_for(self._case.preview(frame.picture, frame.scene.setting)), now)

    def _cue_for(self, preview: Verdict) -> Cue:
        here = self.scene.setting
        if preview.reason in UNUSABLE:
            return Cue(False, UNUSABLE[preview.reason])
        if self.step.verdict and self.step.verdict.retake is not None:
            advised = self.step.verdict.retake
            return (
                Cue(True, "Take the retake.")
                if advised == dict(here)
                else Cue(False, self.rig.instruction(here, advised))
            )
        if preview.retake is None:
            return Cue(True, "No change of setting is advised.")
        # A hard specimen looks doubtful everywhere. One move is worth suggesting; a chase through the settings is not.
        if self._seen_wanting - {here}:
            return Cue(True, "Take this shot. A second may be needed.")
        self._seen_wanting.add(here)
        return Cue(False, preview.instruction)

    def _store(self, frame: Frame, camera: Camera, verdict: Verdict | None) -> None:
        setting, advice = frame.scene.setting, self.step.verdict
        followed = self.step.verdict_id if advice and advice.retake == dict(setting) else None
        file, _ = self._project.store(encode(frame.picture))
        with self._catalogue.transaction():
            record = self.record or self._open_record()
            provenance = Provenance(camera.origin, self.rig_id, camera.name, case_id=record.id, advice_id=followed)
            capture_id = self._catalogue.add_capture(record.specimen_id, file, setting, provenance)
            verdict_id = self._add_verdict(record, capture_id, verdict)
        shot = StoredShot(capture_id, prepare(frame.picture, _THUMBNAIL_SIZE), setting, verdict, frame.prop)
        self.record, self._specimen = record, (record.specimen_id, record.specimen)
        self._steps.append(Step((*self.step.shots, shot), verdict, verdict_id))

    def _open_record(self) -> CaseRecord:
        name = self._catalogue.next_specimen_name()
        specimen_id, name = self._specimen or (self._catalogue.add_specimen(name), name)
        return CaseRecord(self._catalogue.add_case(specimen_id), specimen_id, name)

    def _add_verdict(self, record: CaseRecord, capture_id: str | None, verdict: Verdict | None) -> str | None:
        if verdict is None or self._advisor is None:
            return None
        return self._catalogue.add_verdict(record.id, capture_id, verdict, self._advisor.model_id, self._advisor.engine)

    def _follow_advice(self) -> None:
        """The next shot is recorded under the advised setting, unless the operator chooses another."""
        verdict = self.step.verdict
        advised = verdict.retake if verdict else None
        self._move_to(self.step.shots[-1].setting if advised is None else self.rig.setting(advised))

    def _move_to(self, setting: Setting) -> None:
        self.scene = replace(self.scene, setting=setting)
        self.cue.reset()
