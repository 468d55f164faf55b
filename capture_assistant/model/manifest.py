"""A model's manifest, as ``docs/formats.md`` describes it. A change needs a new version; old ones must still load."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from capture_assistant.model.backbone import BackboneSpec
from capture_assistant.model.preprocessing import Limits
from capture_assistant.model.record import Record
from capture_assistant.rig import Media, Rig

FORMAT = "capture-assistant-model"
VERSION = 4  # each only adds to the one before: a new field's default is what older models did
ASSURANCE = 0.9  # the probability with which a guaranteed error rate holds

PolicyName = Literal["auto", "paper"]


class PolicySpec(Record):
    """The decision rule's numbers. Training sets each from held-out specimens."""

    name: PolicyName = "auto"
    growth: float = 0.25  # n shots count as n ** growth times one
    decisiveness: float = 0.0  # how much more a confident shot weighs in the fusion
    recommender_weight: float = 0.02  # of log g, beside f^CF, in the choice of a setting
    overlap_penalty: float = 0.3  # for a setting that shares all its levels with a shot already taken
    by_doubt: bool = False  # rank cases by doubt alone, and not also by what f^CF expects of the retake
    retake_above: float = 0.0  # the least gain that is worth a retake
    accept_from: float = 0.8  # the least confidence that is accepted; above 1, nothing is
    suspect_from: dict[str, float] = {}  # by label: from this probability of it on, no other label is accepted
    always_review: tuple[str, ...] = ()
    advice_only: bool = False  # the operator sees retake advice and no label


class Promise(Record):
    """Whether the data could back the error rate that was asked for among accepted cases."""

    guaranteed: bool  # if not, the threshold is the out-of-fold estimate
    specimens_needed: int | None = None  # for a guarantee; None if no number would do with this classifier


class Results(Record):
    """From playing cases on specimens that the classifier did not train on. Shares run from 0 to 1."""

    specimens: int
    cases: int
    first_shot: float
    with_advice: float
    balanced: float  # the same, as a mean over labels
    retakes_per_case: float
    accepted: float
    right_when_accepted: float | None
    # Shares of the retakes that were asked for. The advised capture may not exist: then the next best advice that
    # does exist is taken, and if there is none the case ends as it stands.
    substituted: float
    unavailable: float


class Provenance(Record):
    recipe: str
    seed: int
    retake_budget: float
    max_error: float
    specimens: int
    captures: int
    simulated: bool  # some training captures were
    simulated_settings: bool = False  # some captures had no setting, and were altered to look as if they had
    unnamed: bool = False  # some captures named no specimen, so a split could keep together only near duplicates
    cameras: tuple[str, ...] = ()  # those that took its captures, where that is known
    data_hash: str
    choices: dict[str, float] = {}  # what validation chose, for the record


class Int8(Record):
    """What training found when it gave held-out captures to the same heads in int8 and in float."""

    tolerance: float = Field(gt=0, le=1)  # how far int8 may stray on the check inputs
    captures: int
    truth_change: float  # int8's mean confidence in the true label, less float's
    confidence_change: float  # the same for the likeliest label
    fault_change: float  # the same for the share that is unusable


class Manifest(Record):
    format: Literal["capture-assistant-model"] = "capture-assistant-model"
    version: int = VERSION
    media: Media = "picture"
    labels: tuple[str, ...] = Field(min_length=2)
    rig: Rig
    backbone: BackboneSpec
    quality: Limits
    policy: PolicySpec
    promise: Promise
    held_out: Results
    training: Provenance
    int8: Int8 | None = None  # without it, the CPU runs float
