"""Takes one case after another through the phases in ``phases.py``, and stores each step."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace

from capture_assistant.adaptation.learner import SiteLearner
from capture_assistant.advice.advisor import Advisor
from capture_assistant.advice.case import Case
from capture_assistant.advice.shot import Shot
from capture_assistant.advice.verdict import NO_SPEECH, Verdict
from capture_assistant.core.errors import CaptureAssistantError
from capture_assistant.core.i18n import tr
from capture_assistant.devices.source import Frame, Scene, SimulatedSpecimen, Slip, SlipKind, Source
from capture_assistant.media import contents
from capture_assistant.media.contents import Content
from capture_assistant.project.catalogue import queries
from capture_assistant.project.catalogue.cases import COLLECTED, OVERRULED, StoredCase
from capture_assistant.project.catalogue.records import CaseDetails, Provenance, SiteChoice
from capture_assistant.project.project import Project
from capture_assistant.rig.axes import Setting
from capture_assistant.station import case_recovery
from capture_assistant.station.aiming import Aim
from capture_assistant.station.case_record import CaseErased, CaseRecord, ModelVerdict
from capture_assistant.station.collecting import Coverage
from capture_assistant.station.live.cue import LiveCue
from capture_assistant.station.live.prediction import LivePredictor
from capture_assistant.station.phases import TRANSITIONS, Event
from capture_assistant.station.state import Step, StoredShot
from capture_assistant.station.unjudged_checks import UnjudgedChecks


class CaptureSession:
    """The case at the station, and the operator's commands on it. Only one thread may use a session.

    A case is either judged by the model, or collected: then it has its label from the start, and follows a plan of
    settings. Its history is a stack of steps, of which Undo removes the last.

    If an ``encoder`` is given, each shot is compressed there while the model judges it, since both take about as long.
    """

    record: CaseRecord
    aim: Aim
    slip: SlipKind | None  # the mistake that the virtual bench is making

    def __init__(self, project: Project, encoder: Executor | None = None) -> None:
        self._project = project
        self._encoder = encoder
        self.operator: str | None = None
        self.unfinished: StoredCase | None = None  # cut short by a crash; on offer until the next shot
        self._specimen_number = 0
        self._steps = [Step()]
        self._events: set[Event] = set()
        self._load_rig()

    def _load_rig(self) -> None:
        """Read the rig and the setup, reset all that depends on them, and start a case without an advisor."""
        catalogue = self._project.catalogue
        with catalogue.transaction(write=False):
            self.rig, self.rig_id, self.setup = catalogue.rig(), catalogue.rig_id(), catalogue.setup()
        self.read_value_ranges()
        self.left_at: Setting | None = None  # where the last case left the rig
        self.label_cycle: tuple[str, ...] = ()  # while collecting: this specimen's label, then the next ones'
        self.coverage = Coverage(self.rig, {})
        self.site = SiteLearner(catalogue)
        self.predictor = LivePredictor()
        self._advisor: Advisor | None = None
        self._case: Case | None = None
        self._unjudged_checks = UnjudgedChecks(self.setup.media)
        self._start_case(CaseRecord(self._project))

    def read_value_ranges(self) -> None:
        """Read the project's value ranges, which an import may have changed."""
        self._value_ranges = self._project.catalogue.value_ranges()

    @property
    def scene(self) -> Scene:
        """What the device should show for the next shot."""
        return Scene(
            setting=self._setting,
            specimen=self._specimen_number,
            label=self.collecting,
            binding=self.setup.binding_for(self._setting),
            region=self.setup.region,
            levels={axis.name: axis.levels for axis in self.rig.axes},
            labels=self.setup.labels,
            slip=Slip(self.slip, self._last_known_setting()) if self.slip else None,
            value_ranges=(*(self._advisor.value_ranges if self._advisor else ()), *self._value_ranges),
            crop_centre=self.aim.crop_centre,
        )

    @property
    def step(self) -> Step:
        """The case as it stands."""
        return self._steps[-1]

    @property
    def case(self) -> Case | None:
        """The advisor's side of the case, for reading only. None unless a model judges."""
        return self._case

    @property
    def decided(self) -> bool:
        """Whether the case needs no more shots."""
        return self.step.decided

    @property
    def collecting(self) -> str | None:
        """The label that is being collected, or None while the model judges."""
        return self.label_cycle[0] if self.label_cycle else None

    @property
    def planned_shots(self) -> int:
        """How many shots to collect of each specimen."""
        return min(self.setup.shots_per_specimen, len(self.rig.settings))

    def pop_events(self) -> set[Event]:
        """Return the events that have happened since the last call."""
        events, self._events = self._events, set()
        return events

    # Starting and ending cases

    def next_specimen(self, name: str | None = None) -> None:
        """End the case, decided or not, and start one for the next specimen."""
        record = CaseRecord(self._project, name)
        self.record.end()
        if self.step.shots:
            self.label_cycle = (*self.label_cycle[1:], *self.label_cycle[:1])
        self.left_at = self._setting if self.step.wanted is None else self._last_known_setting()
        self._specimen_number += 1
        self._start_case(record)

    def scan(self, scanned: str) -> None:
        """Act on a scanned ID: resume that specimen's unfinished case, name the open case, or start the next one.

        Before any shot, the ID belongs to the specimen in place. Scanning an undecided case's own ID changes nothing.
        """
        name = self.record.name_for_scan(scanned)
        if self.unfinished and self.unfinished.specimen == name:
            self.resume()
        elif not self.step.shots and self.record.name is None:
            self.record.describe(name, self.record.details)
        elif not self.step.shots and name != self.record.name:
            self._start_case(CaseRecord(self._project, name))
        elif name != self.record.name or self.decided:
            self.next_specimen(name)
        self._transition(Event.IDENTIFY, self._steps)

    def describe(self, name: str | None, details: CaseDetails) -> None:
        """Set the case's subject, note and consent. Another name moves the case to that specimen."""
        self.record.describe(name, details)

    def collect(self, *labels: str) -> None:
        """Give the next specimens these labels in turn, or with no labels go back to judging.

        In the middle of a collected specimen, the first label corrects that specimen's.
        """
        if labels and self.collecting and self.step.shots and not self.decided:
            self.record.add_label(labels[0], COLLECTED, self.operator)
            self.label_cycle = labels
            self._transition(Event.IDENTIFY, self._steps)
            return
        if self.step.shots:
            self.next_specimen()
        self.left_at = self.left_at or self._setting
        self.coverage = Coverage(self.rig, queries.coverage(self._project.catalogue) if labels else {})
        self.label_cycle = labels
        self._start_case(self.record)

    def resume(self) -> None:
        """Take up the unfinished case, if there is one, where it stood at the crash."""
        if (stored := self.unfinished) is None:
            return
        self.label_cycle = (
            (stored.operator_label,) if stored.operator_label and stored.operator_label_source == COLLECTED else ()
        )
        self._start_case(CaseRecord(self._project), resumed=stored.id)
        try:
            steps = list(case_recovery.replay_steps(self._project, stored, self._case, self._unjudged_checks))
        except CaptureAssistantError:
            self._start_case(self.record)
            raise
        self.record = CaseRecord.reopened(self._project, stored)
        for step in steps:
            self._push(Event.RESUME, step)
        if self.step.verdict and self.step.verdict != (stored.judgement and stored.judgement.verdict):
            verdict_id = self.record.add_verdict(self._with_model(self.step.verdict))
            self._steps[-1] = replace(self.step, verdict_id=verdict_id)
        self._end_unfinished_cases()

    def end_case(self) -> None:
        """End the case as it stands, and start an unnamed one without moving on to another specimen."""
        self.record.end()
        self._start_case(CaseRecord(self._project))

    def forget_case(self) -> None:
        """End the open case and any unfinished one, before an erasure that may include them."""
        self.end_case()
        self._end_unfinished_cases()

    def drop_erased_cases(self) -> None:
        """Drop a case that a command or a merge has erased. Raises CaseErased if it was the open one."""
        if self.unfinished and not self._project.catalogue.has_record("cases", self.unfinished.id):
            self.unfinished = None
        if self.record.was_erased:
            self.end_case()
            raise CaseErased

    # Steps within a case

    def capture(self, frame: Frame, source: Source) -> None:
        """Judge a frame and store it as the case's next shot. If it cannot be stored, the case is unchanged."""
        assert frame.content is not None
        provenance = Provenance(
            source.origin, self.rig_id, frame.device or source.name, frame.crop, value_range=frame.value_range
        )
        self._add_shot(frame.content, frame.scene.setting, provenance, frame.simulated)
        self._end_unfinished_cases()

    def decline(self) -> None:
        """Rule out the setting that was asked for, and ask for the next best."""
        if not self._allows(Event.DECLINE):
            return
        before = self.step
        assert before.wanted is not None
        verdict = self._case.decline() if self._case else None
        with self._undoing_advice_on_error():
            verdict_id = self.record.add_decline(self._with_model(verdict), before.wanted) if verdict else None
        declined = (*before.declined, before.wanted)
        self._push(Event.DECLINE, replace(before, verdict=verdict, verdict_id=verdict_id, declined=declined))

    def overrule(self, label: str) -> None:
        """Decide the case with the operator's label. The model's verdict stays in the record beside it."""
        if not self._allows(Event.LABEL):
            raise CaptureAssistantError(tr("Take a shot before you give the specimen a label."))
        label_id = self.record.add_label(label, COLLECTED if self.collecting else OVERRULED, self.operator)
        self._push(Event.LABEL, replace(self.step, label=label, label_id=label_id))

    def keep_shot(self) -> None:
        """Overrule the shot checks: the last shot shows the same specimen, or is good enough as it is."""
        if not self.step.may_keep:
            return
        *earlier, last = self.step.shots
        verdict = self._case.confirm_specimen() if self._case else None
        kept = self._case.last_shot() if self._case else self._unjudged_checks.keep(last.checked)
        try:
            grade = self._case.last_grade() if self._case else None
            verdict_id = self.record.keep_shot(last.capture_id, kept, self._with_model(verdict), grade)
        except BaseException:
            if self._case:
                self._case.undo()
                self._case.add_checked(last.checked)
            raise
        self._update_coverage(last.checked, -1)
        self._update_coverage(kept, 1)
        # The new step replaces the shot's own, and any declines since, so that Undo takes the shot back.
        shots = (*earlier, replace(last, checked=kept, verdict=verdict))
        history = [step for step in self._steps if len(step.shots) < len(shots)]
        self._push(Event.KEEP, replace(self.step, shots=shots, verdict=verdict, verdict_id=verdict_id), history)

    def split_case(self) -> None:
        """Move the last shot, which shows another specimen, out of this case and into a new one."""
        if not self.step.may_split:
            return
        last = self.step.shots[-1]
        stored = self._project.catalogue.capture(last.capture_id)
        content = contents.read(self._project.path_of(stored.file))
        self.undo()
        self.next_specimen()
        self._add_shot(content, last.setting, stored.provenance, last.simulated)

    def undo(self) -> None:
        """Take back the last step. A shot or a label keeps its record, marked as withdrawn."""
        if len(self._steps) == 1:
            return
        *history, before, undone = self._steps
        shot = undone.shots[-1] if undone.shots != before.shots else None
        if undone.label_id and undone.label_id != before.label_id:
            self.record.withdraw_label(undone.label_id)
        elif shot or self._case:
            # The earlier verdict is stored again, because a case's newest verdict is the one that counts.
            verdict_id = self.record.add_verdict(self._with_model(before.verdict), shot.capture_id if shot else None)
            before = replace(before, verdict_id=verdict_id)
            if self._case:
                self._case.undo()
        self._transition(Event.UNDO, [*history, before])
        if shot:
            self._update_coverage(shot.checked, -1)
        self._move_to(shot.checked.given_setting if shot else before.wanted or self._last_known_setting())

    # The setting of the next shot

    def choose_level(self, axis: str, level: str) -> None:
        """Set one axis to a level."""
        self._move_to(self.rig.with_level(self._setting, axis, level))

    def step_level(self, axis_index: int, steps: int) -> None:
        """Move one axis by a number of levels, wrapping round at its ends."""
        if axis_index < len(self.rig.axes):
            axis = self.rig.axes[axis_index]
            levels = self.rig.reachable_levels(axis)
            self.choose_level(axis.name, levels[(levels.index(self._setting[axis.name]) + steps) % len(levels)])

    def change_nothing(self) -> None:
        """Note that the operator left the rig as it was. Levels that the app sets itself still change."""
        unmoved = self._last_known_setting()
        app_moved = self.setup.after_automatic_changes(self.rig, unmoved, self._setting)
        self._move_to(app_moved if app_moved in self.rig.settings else unmoved)

    def toggle_slip(self, kind: SlipKind) -> None:
        """Make the virtual bench imitate an operator's mistake until the next step, or stop it."""
        self.slip = None if kind == self.slip else kind
        self.cue.reset()

    # Live frames

    def update_cue(self, frame: Frame, now: float) -> None:
        """Predict what a shot of this live frame would lead to, and update the cue. Nothing is stored."""
        if frame.content is None:
            return
        prediction = self.predictor.predict(self._preview, frame.content, frame.scene.setting)
        if frame.audio:
            hides_label = bool(self._advisor and self._advisor.advice_only)
            self.cue.follow_sound(self._setting, self.step, prediction, hides_label, now)
        else:
            self.cue.follow_picture(self.step, prediction, now)
            self.aim.follow(frame.picture)

    def is_only_noise(self, shot: Frame) -> bool:
        """Return whether a recording holds no speech. A slammed door must not use up a retake or open a case."""
        if not (self._advisor and shot.audio and shot.audio.sound):
            return False
        return self._advisor.new_case().preview(shot.audio.sound, shot.scene.setting).reason in NO_SPEECH

    # What cases are judged with

    def use_advisor(self, advisor: Advisor) -> None:
        """Judge with this advisor. A case has one model, so an open case ends and its specimen gets a new one."""
        self._advisor = advisor
        self.predictor = LivePredictor()
        self._unjudged_checks = UnjudgedChecks(self.setup.media, advisor)
        if self.collecting:  # the earlier shots' features came from another model, and cannot be compared
            self._first_comparable_shot = len(self.step.shots)
        else:
            self.record.end()
            self._start_case(CaseRecord(self._project, self.record.name, self.record.details))

    def choose_learning(self, choice: SiteChoice) -> None:
        """Switch site adaptation on or off, or reset it."""
        with self._project.catalogue.transaction():
            self._project.catalogue.choose_for_site(choice)
        self.read_site()

    def read_site(self) -> None:
        """Read the site's history again. A case that has shots keeps the advice that it began with."""
        if self._advisor and self._case and not self.step.shots:
            self._case = self.site.new_case(self._advisor)
            self.predictor.clear_cache()
        else:
            self.site.refresh(self._advisor)

    def is_outdated(self) -> bool:
        """Return whether an import or a model has changed the project's rig or medium since they were read."""
        catalogue = self._project.catalogue
        return (catalogue.rig_id(), catalogue.setup().media) != (self.rig_id, self.setup.media)

    def reload_rig(self) -> None:
        """End the case, and read the rig and the setup again. The advisor is dropped, since it may not fit them.

        Collecting goes on, unless its label was removed from the setup.
        """
        label, labels_before = self.collecting, self.setup.labels
        self.record.end()
        self._load_rig()
        if label and (label in self.setup.labels or label not in labels_before):
            self.collect(label)

    def _allows(self, event: Event) -> bool:
        return self.step.phase in TRANSITIONS[event].before

    def _transition(self, event: Event, steps: list[Step]) -> None:
        """Replace the case's history. Every change of phase goes through here."""
        assert self._allows(event), (self.step.phase, event)
        assert steps[-1].phase in TRANSITIONS[event].after, (event, steps[-1].phase)
        self._steps = steps
        self._events.add(event)

    def _push(self, event: Event, step: Step, history: list[Step] | None = None) -> None:
        """Add a step after ``history``, by default all steps so far, and move to the setting that it asks for."""
        step = replace(step, wanted=self._next_setting(step), planned=bool(self.collecting))
        self._transition(event, [*(self._steps if history is None else history), step])
        self._move_to(step.wanted or (step.shots[-1].setting if step.shots else self.rig.home))

    def _start_case(self, record: CaseRecord, resumed: str | None = None) -> None:
        self.record = record
        self.cue = LiveCue(self.rig)
        self._case = self.site.new_case(self._advisor, resumed) if self._advisor and not self.collecting else None
        self._first_comparable_shot = 0
        self._push(Event.START, Step(), history=[])

    def _end_unfinished_cases(self) -> None:
        if self.unfinished:
            self.unfinished = None
            case_recovery.end_open_cases(self._project, except_id=self.record.id)

    def _check(self, content: Content, setting: Setting) -> Shot:
        if self._case:
            return self._case.check(content, setting)
        earlier = [shot.checked for shot in self.step.shots[self._first_comparable_shot :]]
        return self._unjudged_checks.check(content, setting, earlier)

    def _preview(self, content: Content, setting: Setting) -> tuple[Shot, Verdict | None]:
        shot = self._check(content, setting)
        return shot, self._case.preview_checked(shot) if self._case else None

    def _add_shot(
        self, content: Content, setting: Setting, provenance: Provenance, simulated: SimulatedSpecimen | None
    ) -> None:
        before = self.step
        encoding = self._encoder.submit(contents.encode, content) if self._encoder else None
        checked = self._check(content, setting)
        verdict = self._case.add_checked(checked) if self._case else None
        grade = self._case.last_grade() if self._case else None
        provenance = replace(provenance, advice_id=before.verdict_id if before.wanted == checked.setting else None)
        try:
            with self._undoing_advice_on_error():
                shot = StoredShot.from_content("", content, checked, verdict, simulated, provenance.crop)
                encoded = encoding.result() if encoding else contents.encode(content)
                capture_id, verdict_id = self.record.add_shot(
                    encoded, checked, self.collecting, provenance, self.operator, self._with_model(verdict), grade
                )
        except CaseErased:
            self._start_case(CaseRecord(self._project))
            raise
        self._update_coverage(checked, 1)
        shots = (*before.shots, replace(shot, capture_id=capture_id))
        self._push(Event.SHOT, replace(before, shots=shots, verdict=verdict, verdict_id=verdict_id))

    @contextmanager
    def _undoing_advice_on_error(self) -> Iterator[None]:
        """Take the newest step back from the advisor's case if storing it fails, so that the two stay in step."""
        try:
            yield
        except BaseException:
            if self._case:
                self._case.undo()
            raise

    def _next_setting(self, step: Step) -> Setting | None:
        """Return the setting that the verdict, a failed shot check or the collection plan asks for next."""
        if step.label:
            return None
        if step.verdict:
            return None if step.verdict.retake is None else self.rig.setting(step.verdict.retake)
        taken = step.usable_settings
        if self.collecting and len(taken) >= self.planned_shots:
            return None
        if step.problem and (missed := step.shots[-1].checked.given_setting) not in (*taken, *step.declined):
            return missed
        return self.coverage.next_setting(self.collecting, taken, step.declined) if self.collecting else None

    def _last_known_setting(self) -> Setting:
        return self.step.shots[-1].setting if self.step.shots else self.left_at or self.rig.home

    def _update_coverage(self, shot: Shot, change: int) -> None:
        if self.collecting and shot.fault is None:
            self.coverage.counts[self.collecting, shot.setting] += change

    def _with_model(self, verdict: Verdict | None) -> ModelVerdict | None:
        return ModelVerdict(verdict, self._advisor) if verdict and self._advisor else None

    def _move_to(self, setting: Setting) -> None:
        self._setting = setting
        self.aim = Aim(self.rig, self.setup, self.step, setting)
        self.slip = None
        self.cue.reset()
        self.predictor.clear_cache()
