"""The station's state in the operator's words."""

from __future__ import annotations

from dataclasses import dataclass

from capture_assistant.advice.verdict import UNUSABLE, Verdict, percent
from capture_assistant.devices.camera import Camera, Frame
from capture_assistant.rig import plain, sentence
from capture_assistant.station.state import State, StoredShot


@dataclass(frozen=True)
class Announcement:
    status: str | None  # the verdict's, if there is one
    title: str
    headline: str
    detail: str

    def __str__(self) -> str:
        return " ".join(sentence(part) for part in (self.title, self.headline, self.detail) if part)


def announce(state: State) -> Announcement:
    verdict = state.verdict
    if verdict is None:
        return _without_verdict(state)
    guess = f"{plain(verdict.label)}, {percent(verdict.confidence)}"
    if verdict.status == "accept":
        return Announcement("accept", "Accepted", _capital(verdict.label), f"{percent(verdict.confidence)} confident")
    if verdict.status == "retake":
        detail = UNUSABLE.get(verdict.reason or "", f"Best guess so far: {guess}")
        return Announcement("retake", "Retake", verdict.instruction, detail)
    detail = UNUSABLE.get(verdict.reason or "", f"Too uncertain to accept. Best guess: {guess}")
    return Announcement("review", "Review", "Set it aside for a person to check.", detail)


def truth(state: State) -> str:
    """What a simulated specimen really is. It is kept back until the case is decided."""
    prop = state.shots[-1].prop if state.decided else None
    return f"Known label: {plain(prop.label)}" if prop and prop.label else ""


def badge(camera: Camera, frame: Frame | None) -> str:
    if camera.origin != "simulated":
        return ""
    return "  ·  ".join(["SIMULATED", camera.name, *([frame.prop.name] if frame and frame.prop else [])])


def caption(shot: StoredShot) -> tuple[str, str]:
    """What the case came to with this shot, and the shot's setting."""
    return _outcome(shot.verdict), ", ".join(_level(*pair) for pair in shot.setting.items())


def _level(axis: str, level: str) -> str:
    """A word says which axis it belongs to; a number does not."""
    return plain(level if level[0].isalpha() else f"{axis} {level}")


def _outcome(verdict: Verdict | None) -> str:
    if verdict is None:
        return "Stored"
    return (
        _capital(verdict.reason)
        if verdict.reason in UNUSABLE
        else f"{_capital(verdict.label)} {percent(verdict.confidence)}"
    )


def _without_verdict(state: State) -> Announcement:
    if state.model.problem:
        stored = f"Shots stored for this specimen: {len(state.shots)}" if state.shots else "Shots are still stored."
        return Announcement(None, "No model", state.model.problem, stored)
    if state.model.id is None:
        return Announcement(None, "Starting", state.model.summary, "")
    return Announcement(None, "New case", "Press Space to take the first shot.", "")


def _capital(name: str) -> str:
    """Names with capitals of their own, such as "pH", keep them."""
    return plain(name).capitalize() if name.islower() else plain(name)
