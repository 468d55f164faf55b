"""Turns the station's state into the words that the operator reads and hears."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from capture_assistant.advice.verdict import (
    ALWAYS_REVIEWED,
    ANOTHER_SPECIMEN,
    CONFOUNDED,
    POSSIBLE_MISS,
    PROBLEM_NAMES,
    REMEDIES,
    UNCERTAIN,
    UNCHANGED,
    UNUSABLE,
    WEAK_MATCH,
    WRONG_SETTING,
    Verdict,
    percent,
)
from capture_assistant.core.device_names import shareable_name
from capture_assistant.core.i18n import tr, tr_plural
from capture_assistant.core.text import join_words, plain, sentence
from capture_assistant.devices.source import AudioFrame, Frame, Source
from capture_assistant.media.audio.loudness import CLIPPING
from capture_assistant.rig.axes import Setting
from capture_assistant.station.keys import keys_with
from capture_assistant.station.state import CollectionProgress, Cue, StationState, StoredShot

MINOR_BUTTONS = {
    "decline": tr("Can’t do that"),
    "unchanged": tr("I changed nothing"),
    "add": tr("Add a shot"),
    "why": tr("Why?"),
    "play": tr("Play"),
    "label": tr("Label"),
    "undo": tr("Undo"),
    "next": tr("Next"),
}

_VERBS = {"picture": tr("Capture"), "sound": tr("Record")}
_MUTED = tr("There is no sound at all. Is the microphone muted?")
_CENTRE_MARK = tr("Bring the marked part to the middle.")
_CLIPPING = " ".join([CLIPPING, tr("Move back, or lower the input’s volume.")])
_REVIEW_REASONS = {
    UNCERTAIN: tr("Too uncertain to accept."),
    ALWAYS_REVIEWED: tr("This label is always checked."),
    CONFOUNDED: tr("Training did not see every label under these conditions."),
    POSSIBLE_MISS: tr("Another label is not ruled out."),
    WEAK_MATCH: tr("A retake may show another specimen."),
}


@dataclass(frozen=True)
class Announcement:
    """The text of the verdict card."""

    status: str | None  # the verdict's, if there is one
    title: str
    headline: str
    detail: str

    def __str__(self) -> str:
        return " ".join(sentence(part) for part in (self.title, self.headline, self.detail) if part)


@dataclass(frozen=True)
class Caption:
    """The text under a shot in the strip: what the case came to with that shot."""

    status: str | None
    outcome: str
    setting: str


def announce(state: StationState) -> Announcement:
    """Return what the verdict card says in this state."""
    verdict, pedal = state.verdict, keys_with(state.preferences.keys)["advance"]
    if state.step.label:
        author = tr("by {operator}", operator=state.operator) if state.operator else tr("by the operator")
        return Announcement("accept", tr("Labelled"), _capitalised(state.step.label), author)
    if state.step.may_split:
        return Announcement(
            "review",
            tr("Check"),
            tr("Is this the same specimen?"),
            tr("The shot does not match the earlier ones. Unanswered, the case goes to review."),
        )
    if state.step.problem and state.advised is not None:
        return _announce_problem(state, state.step.problem)
    if state.collecting:
        return _announce_collecting(state, state.collecting, pedal)
    if verdict is None:
        return _announce_no_verdict(state, pedal)
    fault, flaw = UNUSABLE.get(verdict.reason or "", ""), state.shots[-1].flaw
    guess = "" if state.model.advice_only else f"{plain(verdict.label)}, {percent(verdict.confidence)}"
    if verdict.status == "retake":
        detail = _joined(flaw, guess and tr("Best guess so far: {guess}", guess=guess))
        return Announcement("retake", tr("Retake"), _move_instruction(state), detail)
    if _shown_status(verdict, state.model.advice_only) == "review":
        detail = fault or _joined(
            flaw, _REVIEW_REASONS[verdict.reason or UNCERTAIN], tr("Best guess: {guess}", guess=guess)
        )
        return Announcement("review", tr("Review"), verdict.instruction, detail)
    if state.model.advice_only:
        return Announcement("accept", tr("Done"), tr("Stored"), tr("No retake is needed"))
    return Announcement(
        "accept",
        tr("Accepted"),
        _capitalised(verdict.label),
        tr("{confidence} confident", confidence=percent(verdict.confidence)),
    )


def spoken(state: StationState) -> str:
    """Return the card's text for speech, without the detail, which would keep the operator waiting."""
    announcement = announce(state)
    return f"{sentence(announcement.title)} {sentence(announcement.headline)}"


def tune_for(before: StationState, state: StationState) -> str | None:
    """Return the name of the tune for what has happened between two states, or None for silence."""
    if state.notice and state.notice != before.notice:
        return "fault"
    old, new = before.step, state.step
    has_advanced = (
        len(new.shots) > len(old.shots) or len(new.declined) > len(old.declined) or (new.label and not old.label)
    )
    return (announce(state).status or "stored") if has_advanced else None


def live_cue(state: StationState) -> Cue | None:
    """Return the case's cue, with a reminder while the mark is off the middle. A map can err, so it stays ready."""
    if state.cue and state.live_mark and not state.live_mark.is_centred:
        return replace(state.cue, text=_joined(_CENTRE_MARK, state.cue.text))
    return state.cue


def cue_to_show(frame: Frame | None, cue: Cue | None) -> Cue | None:
    """Return the cue for the live picture. A problem with the frame itself takes precedence over ``cue``."""
    if frame and frame.fault:
        return Cue(False, frame.fault, tr("Wait"))
    if frame and frame.settling:
        return Cue(False, tr("The rig is adjusting."), tr("Wait"))
    return _cue_for_sound(frame.audio, cue) if frame and frame.audio else cue


def primary_action(state: StationState, frame: Frame | None) -> str:
    """Return the text of the pedal's button."""
    if frame and frame.audio and frame.audio.recording is not None:
        return tr("Stop")
    return tr("Next specimen") if state.decided else _VERBS[state.setup.media]


def _cue_for_sound(audio: AudioFrame, cue: Cue | None) -> Cue | None:
    if audio.waiting:
        return Cue(False, tr("The app’s own sound is fading."), tr("Wait"))
    title = "" if audio.recording is None else tr("Recording")
    if audio.muted or audio.clips:
        return Cue(False, _MUTED if audio.muted else _CLIPPING, title)
    return replace(cue or Cue(True, ""), title=title) if title else cue


def keep_action(state: StationState) -> str:
    """Return the text of the button that overrules a shot check."""
    return tr("Same specimen") if state.step.problem == ANOTHER_SPECIMEN else tr("Keep it as it is")


def home_offer(state: StationState) -> str | None:
    """Return the offer to start cases at the model's best setting, if there is one."""
    home = state.model.better_home
    if home is None:
        return None
    return tr(
        "This model does best when a case starts at: {better}. Cases now start at: {current}.",
        better=home.short(),
        current=state.rig.home.short(),
    )


def operator_start_setting(state: StationState) -> Setting:
    """Return the last shot's setting after the app's own changes, from which the operator moves the rig."""
    assert state.advised is not None
    return state.setup.after_automatic_changes(state.rig, state.shots[-1].setting, state.advised)


def reference_photo(state: StationState, project_folder: Path) -> Path | None:
    """Return the reference photo of a level that the operator is to go to, if it has one."""
    photo = (
        state.last_setting and not state.decided and state.setup.photo_for(state.rig, state.last_setting, state.setting)
    )
    return project_folder / photo if photo else None


def _shown_status(verdict: Verdict, advice_only: bool) -> str:
    """Return the status to show. With advice only, a review looks like an acceptance, or it would hint at the label."""
    hidden = advice_only and verdict.status == "review" and verdict.reason not in UNUSABLE
    return "accept" if hidden else verdict.status


def _move_instruction(state: StationState) -> str:
    assert state.last_setting is not None
    assert state.advised is not None
    move = state.setup.instruction(state.rig, state.last_setting, state.advised)
    return _joined(_CENTRE_MARK, move) if state.zoom_target else move


def _announce_problem(state: StationState, problem: str) -> Announcement:
    """Return the card for a retake that the last shot's problem calls for."""
    last, move = state.shots[-1], _move_instruction(state)
    if problem == UNCHANGED:
        headline, detail = f"{UNUSABLE[UNCHANGED]} {move}", tr("That shot does not count.")
    elif problem == WRONG_SETTING:
        headline, detail = move, tr("That shot shows {setting}, and is recorded so.", setting=last.setting.short())
    elif problem == ANOTHER_SPECIMEN:
        headline, detail = tr("Put the first specimen back."), UNUSABLE[problem]
    elif problem in REMEDIES and state.advised == last.setting:
        headline, detail = REMEDIES[problem], UNUSABLE[problem]
    else:
        headline, detail = move, UNUSABLE[problem]
    return Announcement("retake", tr("Retake"), headline, detail)


def _announce_collecting(state: StationState, progress: CollectionProgress, pedal: str) -> Announcement:
    label, taken = plain(progress.label), len(state.step.usable_settings)
    if state.decided:
        detail = tr_plural("{count} shot", "{count} shots", taken)
        return Announcement("accept", tr("Collected"), _capitalised(label), detail)
    title = tr("Shot {number} of {total}", number=taken + 1, total=progress.shots)
    if state.shots:
        detail = _joined(state.shots[-1].flaw, tr("Collecting {label}", label=label))
        return Announcement(None, title, _move_instruction(state), detail)
    if state.setup.media == "sound":
        request = tr("Record a new specimen of {label}.", label=label)
    else:
        request = tr("Show a new specimen of {label}.", label=label)
    detail = tr("{setting}; then press {pedal}.", setting=_capitalised(state.setting.short()), pedal=pedal)
    return Announcement(None, title, _joined(request, _way_back(state)), detail)


def _way_back(state: StationState) -> str:
    """Return the instruction that leads from where the last case left the rig to where this one starts."""
    if state.left_at is None or not state.setup.manual_changes(state.rig, state.left_at, state.setting):
        return ""
    return state.setup.instruction(state.rig, state.left_at, state.setting)


def _joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))


def specimen_line(state: StationState) -> str:
    """Return the specimen's name, subject, note and consent on one line."""
    name = tr("{name} (seen before)", name=state.specimen) if state.specimen and state.seen_before else state.specimen
    consent = {True: tr("consent given"), False: tr("no consent"), None: None}[state.details.consent]
    return "  ·  ".join(filter(None, [name or tr("New specimen"), state.details.subject, state.details.note, consent]))


def camera_warning(state: StationState, source: Source) -> str | None:
    """Return a warning if the model is judging shots from a real device that it was not trained with."""
    known, name = state.model.cameras, source.name
    if state.model.id is None or state.collecting or source.origin == "simulated" or shareable_name(name) in known:
        return None
    if known:
        fact = tr("The model was trained with {devices}, not with {name}.", devices=join_words(known), name=name)
    elif state.setup.media == "sound":
        fact = tr("The model was trained on recordings from elsewhere, not with {name}.", name=name)
    else:
        fact = tr("The model was trained on pictures from elsewhere, not with {name}.", name=name)
    return _joined(fact, tr("It may be less accurate here."))


def known_label(state: StationState) -> str:
    """Return a simulated specimen's true label, once the case is decided and labels may be shown."""
    is_hidden = state.model.advice_only or state.collecting or state.step.may_split
    simulated = state.shots[-1].simulated if state.decided and not is_hidden else None
    return tr("Known label: {label}", label=plain(simulated.label)) if simulated and simulated.label else ""


def badge(camera: Source, frame: Frame | None) -> str:
    """Return the text that marks a simulated device's picture, or nothing for a real one."""
    if camera.origin != "simulated":
        return ""
    return "  ·  ".join([tr("SIMULATED"), camera.name, *([frame.simulated.name] if frame and frame.simulated else [])])


def caption(shot: StoredShot, advice_only: bool) -> Caption:
    """Return the caption of a shot in the strip."""
    verdict, setting = shot.verdict, shot.setting.short()
    status = _shown_status(verdict, advice_only) if verdict else None
    if fault := shot.checked.fault:
        return Caption("review" if status == "review" else "retake", PROBLEM_NAMES[fault], setting)
    if verdict is None:
        return Caption(None, tr("Stored"), setting)
    return Caption(
        status,
        tr("Stored") if advice_only else f"{_capitalised(verdict.label)}, {percent(verdict.confidence)}",
        setting,
    )


def _announce_no_verdict(state: StationState, pedal: str) -> Announcement:
    if state.model.problem:
        stored = (
            tr("Shots stored for this specimen: {count}", count=len(state.shots))
            if state.shots
            else tr("Shots are still stored.")
        )
        return Announcement(None, tr("No model"), state.model.problem, stored)
    if state.model.id is None:
        return Announcement(None, tr("Starting"), state.model.summary, "")
    if way_back := _way_back(state):
        return Announcement(None, tr("New case"), way_back, tr("Then press {pedal}.", pedal=pedal))
    if state.setup.media == "sound":
        how = (
            tr("Speak when you are ready.")
            if state.preferences.starts_on_voice
            else tr("Hold {pedal} and speak.", pedal=pedal)
        )
        return Announcement(
            None, tr("New case"), how, tr("Or tap {pedal}: the recording then ends by itself.", pedal=pedal)
        )
    return Announcement(None, tr("New case"), tr("Press {pedal} to capture.", pedal=pedal), "")


def _capitalised(name: str) -> str:
    """Return the name with a capital first letter, unless it has capitals of its own, as "pH" does."""
    return plain(name).capitalize() if name.islower() else plain(name)


def status_line(state: StationState) -> str:
    """Return the device, the model and its speed, for the corner of the menu bar."""
    parts = [state.device_name[:30], state.model.summary]
    if state.rate:
        parts.append(tr("{rate} verdicts/s", rate=f"{state.rate:.0f}" if state.rate >= 3 else f"{state.rate:.1f}"))
    return "   ·   ".join(parts)


def resume_offer(state: StationState) -> str | None:
    """Return the offer to resume a case that a crash cut short, if there is one."""
    return state.unfinished and tr(
        "The case of {specimen} was still open when the app last stopped. "
        "Its shots are stored. Scan it or click to go on with it; a new shot leaves it as it stands.",
        specimen=state.unfinished,
    )
