"""The captures of one specimen, up to a decision."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from capture_assistant.advice.grades import Grade
from capture_assistant.advice.heads import Shot
from capture_assistant.advice.policy import Policy
from capture_assistant.advice.verdict import Verdict
from capture_assistant.errors import CaptureAssistantError
from capture_assistant.language import tr
from capture_assistant.media.contents import CaptureSource
from capture_assistant.rig import Setting


class Case:
    """Public; made by ``Advisor.new_case``. One thread at a time may use a case."""

    def __init__(self, policy: Policy, read: Callable[[CaptureSource, Mapping[str, str]], Shot]) -> None:
        self._policy, self._read = policy, read
        self._steps: list[Shot | Setting] = []  # a shot taken, or a setting declined

    def add(self, capture: CaptureSource, setting: Mapping[str, str]) -> Verdict:
        """Judge the case with one more shot. It is taken at any setting, after any verdict."""
        self._steps.append(self._read(capture, setting))
        return self._decide(self._steps)

    def preview(self, capture: CaptureSource, setting: Mapping[str, str]) -> Verdict:
        """The verdict that ``add`` would give, with the case unchanged."""
        return self._decide([*self._steps, self._read(capture, setting)])

    def decline(self) -> Verdict:
        """The advised setting cannot be reached: the next best verdict. Without advice, the verdict stands."""
        if not self._steps:
            raise CaptureAssistantError(tr("There is no advice to decline before the first shot."))
        advised = self._decide(self._steps).retake
        if advised is not None:
            self._steps.append(Setting(advised))
        return self._decide(self._steps)

    def undo(self) -> Verdict | None:
        """Take back the last shot or decline. Returns the verdict from before it, or None when no shot is left."""
        del self._steps[-1:]
        return self._decide(self._steps) if self._steps else None

    def last_grade(self) -> Grade:
        """Of the newest shot. For the station; not public."""
        return self._policy.grade([step for step in self._steps if isinstance(step, Shot)][-1])

    def _decide(self, steps: list[Shot | Setting]) -> Verdict:
        shots = [step for step in steps if isinstance(step, Shot)]
        return self._policy.decide(shots, [step for step in steps if isinstance(step, Setting)])
