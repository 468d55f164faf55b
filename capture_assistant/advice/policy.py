"""The one decision rule, for the station, the command line, training and evaluation alike."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from capture_assistant.advice import trigger
from capture_assistant.advice.arrays import Flags, Indices, log_softmax
from capture_assistant.advice.fusion import Calibration
from capture_assistant.advice.grades import CLEAR_FROM, Grade, Usual
from capture_assistant.advice.heads import Shot
from capture_assistant.advice.settings import SettingCodes
from capture_assistant.advice.verdict import ALWAYS_REVIEWED, ONLY_NOISE, POSSIBLE_MISS, UNCERTAIN, Status, Verdict
from capture_assistant.language import tr
from capture_assistant.model.backbone import Floats, Tensors
from capture_assistant.model.manifest import PolicySpec
from capture_assistant.rig import Rig, Setting

MOST_RETAKES = 3
_TRIES_AT_A_SETTING = 2
_MOST_DECLINES = 3  # then the operator is asked for nothing more
_PLAUSIBLE = 0.3  # of expected confidence, below the best setting's
_FOR_REVIEW = tr("Set it aside for a person to check.")


@dataclass(frozen=True, eq=False)
class Tables:
    """What training measured about the settings."""

    calibration: Calibration
    expected: Floats  # f^CF: settings × labels, the confidence in the true label to expect there
    advisable: Flags  # for each setting: training saw enough to advise it
    usual: Usual | None = None

    def to_tensors(self) -> Tensors:
        calibration = self.calibration
        numbers = {"log_prior": calibration.log_prior, "log_trust": calibration.log_trust, "expected": self.expected}
        if calibration.mixing is not None:
            numbers["mixing"] = calibration.mixing
        tensors: Tensors = {f"policy.{name}": np.ascontiguousarray(each, np.float32) for name, each in numbers.items()}
        return tensors | {"policy.advisable": self.advisable} | (self.usual.to_tensors() if self.usual else {})

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Tables:
        calibration = Calibration(
            tensors["policy.log_prior"], tensors["policy.log_trust"], tensors.get("policy.mixing")
        )
        return cls(calibration, tensors["policy.expected"], tensors["policy.advisable"], Usual.from_tensors(tensors))


@dataclass(frozen=True, eq=False)
class Steering:
    """A station's own view of each setting. It changes which retake is asked for, and never whether one is."""

    shifts: Floats  # of the chance that a retake there goes well
    avoided: Flags  # it has stopped working

    def reordered(self, order: Indices, worth: Floats) -> Indices:
        """The model's ranking, with the plausible settings that still work first."""
        working = order[~self.avoided[order]]
        plausible = working[worth[working] >= worth[working[:1]] - _PLAUSIBLE]
        plausible = plausible[np.argsort(-(worth + self.shifts)[plausible], kind="stable")]
        return np.concatenate([plausible, working[len(plausible) :], order[self.avoided[order]]])


@dataclass(frozen=True, eq=False)
class Outlook:
    probabilities: Floats
    ranking: list[Setting]  # those that may be asked for, best first
    gain: float  # of the first of them


@dataclass(frozen=True, eq=False)
class Policy:
    labels: tuple[str, ...]
    codes: SettingCodes
    tables: Tables
    spec: PolicySpec
    rig: Rig  # the station's: it gives the wording, and may reach other settings than the one that was trained on
    steering: Steering | None = None

    @property
    def most_retakes(self) -> int:
        return 1 if self.spec.name == "paper" else MOST_RETAKES

    def with_spec(self, **changes: object) -> Policy:
        return replace(self, spec=self.spec.model_copy(update=changes))

    def decide(self, shots: Sequence[Shot], declined: Collection[Setting] = ()) -> Verdict:
        outlook, last = self.outlook(shots, declined), shots[-1]
        has_usable = any(shot.fault is None for shot in shots)
        if len(shots) <= self.most_retakes and len(declined) < _MOST_DECLINES:
            # Noise is not gone a moment later, so it calls for advice, and that counts against the budget.
            drowned = last.fault == ONLY_NOISE
            if last.fault and not drowned and self._may_repeat(shots, declined):
                return self._verdict("retake", outlook, last, last.fault, self._repeated(last.setting, outlook))
            if (has_usable or drowned) and outlook.ranking and outlook.gain > self.spec.retake_above:
                return self._verdict("retake", outlook, last, last.fault or UNCERTAIN, outlook.ranking[0])
        objection = self._objection(outlook.probabilities) if has_usable else last.fault
        return self._verdict("review" if objection else "accept", outlook, last, objection)

    def outlook(self, shots: Sequence[Shot], declined: Collection[Setting] = ()) -> Outlook:
        # With nothing usable there is still a best guess, though it is never accepted.
        views = _views([shot for shot in shots if shot.fault is None] or shots)
        views = views[-1:] if self.spec.name == "paper" else views
        codes = self.codes.encode_all(view.setting for view in views)
        calibration = self.tables.calibration
        evidence = calibration.evidence(np.stack([view.logits for view in views]), codes)
        probabilities = calibration.probabilities(calibration.fuse(evidence, self.spec.growth, self.spec.decisiveness))

        candidates = np.flatnonzero(self._open(shots, declined))
        if not len(candidates):
            return Outlook(probabilities, [], 0.0)
        # Like a level that was used, one that was declined is best avoided: its lamp may be broken.
        scores = self._scores(views, sum(map(self.codes.encode, declined), codes.sum(axis=0)), probabilities)
        order: Indices = candidates[np.argsort(-scores[candidates], kind="stable")]
        is_drowned = all(shot.fault for shot in shots) and shots[-1].fault == ONLY_NOISE
        gain = 1.0 if is_drowned else self._gain(views, probabilities, self.tables.expected[order[0]])
        if self.steering:
            order = self.steering.reordered(order, np.exp(scores) if self.spec.name == "paper" else scores)
        return Outlook(probabilities, [self.codes.rig.settings[index] for index in order], gain)

    def grade(self, shot: Shot) -> Grade:
        if shot.fault:
            return Grade.UNUSABLE
        usual, index, calibration = self.tables.usual, self.codes.index(shot.setting), self.tables.calibration
        if usual and index is not None and usual.is_odd(index, shot.measures):
            return Grade.ODD
        alone = calibration.probabilities(
            calibration.evidence(shot.logits[None], self.codes.encode(shot.setting)[None])
        )
        return Grade.CLEAR if alone.max() >= CLEAR_FROM else Grade.DOUBTFUL

    def _objection(self, probabilities: Floats) -> str | None:
        """Why the best guess may not be accepted, if there is a reason."""
        by_label, best = dict(zip(self.labels, probabilities, strict=True)), self.labels[int(probabilities.argmax())]
        if best in self.spec.always_review:
            return ALWAYS_REVIEWED
        if by_label[best] < self.spec.accept_from:
            return UNCERTAIN
        suspected = any(by_label[label] >= least for label, least in self.spec.suspect_from.items() if label != best)
        return POSSIBLE_MISS if suspected else None

    def _scores(self, views: Sequence[Shot], avoided: Floats, probabilities: Floats) -> Floats:
        reachable = self.codes.reachable
        recommended = log_softmax(reachable @ np.mean([view.level_scores for view in views], axis=0))
        if self.spec.name == "paper":
            return recommended
        overlap = reachable @ avoided / max(len(self.rig.axes), 1)
        expected = self.tables.expected @ probabilities
        return np.asarray(expected + self.spec.recommender_weight * recommended - self.spec.overlap_penalty * overlap)

    def _gain(self, views: Sequence[Shot], probabilities: Floats, advised: Floats) -> float:
        if self.spec.name == "paper":
            return trigger.published_gain(probabilities, advised)
        table = self.tables.expected
        indices = [] if self.spec.by_doubt else [self.codes.index(view.setting) for view in views]
        taken = [table.mean(axis=0) if index is None else table[index] for index in indices]
        return trigger.fused_gain(probabilities, np.exp(self.tables.calibration.log_prior), advised, taken)

    def _open(self, shots: Sequence[Shot], declined: Collection[Setting]) -> Flags:
        candidates = self.tables.advisable.copy()
        closed = (self.codes.index(setting) for setting in _closed(shots, declined))
        candidates[[index for index in closed if index is not None]] = False
        return candidates

    def _may_repeat(self, shots: Sequence[Shot], declined: Collection[Setting]) -> bool:
        """A hand in the way is gone a moment later, so an unusable shot is tried once more as it was."""
        setting = shots[-1].setting
        return setting in self.rig.settings and setting not in _closed(shots, declined)

    def _repeated(self, setting: Setting, outlook: Outlook) -> Setting:
        """There is no point in repeating a setting that has stopped working."""
        index = self.codes.index(setting)
        is_broken = self.steering and index is not None and self.steering.avoided[index]
        return outlook.ranking[0] if is_broken and outlook.ranking else setting

    def _verdict(
        self, status: Status, outlook: Outlook, last: Shot, reason: str | None, retake: Setting | None = None
    ) -> Verdict:
        probabilities = dict(zip(self.labels, map(float, outlook.probabilities), strict=True))
        label = self.labels[int(outlook.probabilities.argmax())]
        if retake is None:
            instruction = _FOR_REVIEW if status == "review" else ""
            return Verdict(status, label, probabilities[label], None, instruction, probabilities, reason)
        instruction = self.rig.instruction(last.setting, retake)
        return Verdict(status, label, probabilities[label], dict(retake), instruction, probabilities, reason)


def _closed(shots: Sequence[Shot], declined: Collection[Setting]) -> set[Setting]:
    tries = Counter(shot.setting for shot in shots)
    return {
        *declined,
        *(shot.setting for shot in shots if not shot.fault or tries[shot.setting] >= _TRIES_AT_A_SETTING),
    }


def _views(shots: Sequence[Shot]) -> list[Shot]:
    """Shots under one setting are one view, so pressing again and again cannot raise the confidence."""
    alike: dict[Setting, list[Shot]] = defaultdict(list)
    for shot in shots:
        alike[shot.setting].append(shot)
    return [same[0] if len(same) == 1 else _mean(same) for same in alike.values()]


def _mean(same: Sequence[Shot]) -> Shot:
    logits, level_scores = np.mean([s.logits for s in same], axis=0), np.mean([s.level_scores for s in same], axis=0)
    return Shot(same[0].setting, logits, level_scores)
