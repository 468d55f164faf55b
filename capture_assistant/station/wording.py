"""The station's state in the operator's words."""

from __future__ import annotations

from dataclasses import dataclass

from capture_assistant.advice.verdict import ALWAYS_REVIEWED, POSSIBLE_MISS, UNCERTAIN, UNUSABLE, Verdict, percent
from capture_assistant.devices.camera import Camera, Frame
from capture_assistant.rig import plain, sentence
from capture_assistant.station.state import State, StoredShot

_OBJECTIONS = {
    UNCERTAIN: "Too uncertain to accept.",
    ALWAYS_REVIEWED: "This label is always checked.",
    POSSIBLE_MISS: "A label that must not be missed is not ruled out.",
}


@dataclass(frozen=True)
class Announcement:
    status: str | None  # the verdict's, if there is one
    title: str
    headline: str
    detail: str

    def __str__(self) -> str:
        return " ".join(sentence(part) for part in (self.title, self.headline, self.detail) if part)


@dataclass(frozen=True)
class Caption:
    """What the case came to with a shot."""

    status: str | None
    outcome: str
    setting: str


def announce(state: State) -> Announcement:
    verdict = state.verdict
    if verdict is None:
        return _without_verdict(state)
    if state.model.advice_only:
        return _without_label(verdict)
    guess = f"{plain(verdict.label)}, {percent(verdict.confidence)}"
    if verdict.status == "accept":
        return Announcement("accept", "Accepted", _capital(verdict.label), f"{percent(verdict.confidence)} confident")
    if verdict.status == "retake":
        detail = UNUSABLE.get(verdict.reason or "", f"Best guess so far: {guess}")
        return Announcement("retake", "Retake", verdict.instruction, detail)
    detail = UNUSABLE.get(verdict.reason or "") or f"{_OBJECTIONS[verdict.reason or UNCERTAIN]} Best guess: {guess}"
    return Announcement("review", "Review", verdict.instruction, detail)


def _without_label(verdict: Verdict) -> Announcement:
    """Accepted and reviewed cases look alike here, since the difference would give the label away."""
    fault = UNUSABLE.get(verdict.reason or "", "")
    if verdict.status == "retake":
        return Announcement("retake", "Retake", verdict.instruction, fault)
    if fault:
        return Announcement("review", "Review", verdict.instruction, fault)
    return Announcement("accept", "Done", "Stored", "No retake is needed")


def truth(state: State) -> str:
    """What a simulated specimen really is. It is kept back until the case is decided."""
    prop = state.shots[-1].prop if state.decided and not state.model.advice_only else None
    return f"Known label: {plain(prop.label)}" if prop and prop.label else ""


def badge(camera: Camera, frame: Frame | None) -> str:
    if camera.origin != "simulated":
        return ""
    return "  ·  ".join(["SIMULATED", camera.name, *([frame.prop.name] if frame and frame.prop else [])])


def caption(shot: StoredShot, advice_only: bool) -> Caption:
    verdict, setting = shot.verdict, shot.setting.short()
    if verdict is None:
        return Caption(None, "Stored", setting)
    status = _without_label(verdict).status if advice_only else verdict.status
    if verdict.reason in UNUSABLE:
        return Caption(status, _capital(verdict.reason), setting)
    return Caption(
        status, "Stored" if advice_only else f"{_capital(verdict.label)} {percent(verdict.confidence)}", setting
    )


def _without_verdict(state: State) -> Announcement:
    if state.model.problem:
        stored = f"Shots stored for this specimen: {len(state.shots)}" if state.shots else "Shots are still stored."
        return Announcement(None, "No model", state.model.problem, stored)
    if state.model.id is None:
        return Announcement(None, "Starting", state.model.summary, "")
    if state.left_at is not None and state.left_at != state.setting:
        return Announcement(None, "New case", state.rig.instruction(state.left_at, state.setting), "Then press Space.")
    return Announcement(None, "New case", "Press Space to capture.", "")


def _capital(name: str) -> str:
    """Names with capitals of their own, such as "pH", keep them."""
    return plain(name).capitalize() if name.islower() else plain(name)
