"""From the shots of a case to one calibrated probability for each label."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from capture_assistant.advice.arrays import softmax
from capture_assistant.model.backbone import Floats


@dataclass(frozen=True, eq=False)
class Calibration:
    """How far a shot's logits can be trusted, which depends on its setting."""

    log_prior: Floats  # for each label
    log_trust: Floats  # the log of an inverse temperature: a common term, then one for each level
    # A common labels × labels table, then one for each level. A lamp that hides stains says nothing for or against
    # one, however much it says about cracks, which one temperature cannot express.
    mixing: Floats | None = None

    def evidence(self, logits: Floats, codes: Floats) -> Floats:
        """What shots add to the prior. Taking the prior out here keeps it from being counted once for each shot."""
        gained = logits - self.log_prior
        trust = np.exp(self.log_trust[0] + codes @ self.log_trust[1:])
        evidence = (gained - gained.mean(axis=-1, keepdims=True)) * trust[..., None]
        return np.asarray(evidence if self.mixing is None else mixed(evidence, codes, self.mixing))

    def probabilities(self, evidence: Floats) -> Floats:
        return softmax(evidence + self.log_prior)

    def fuse(self, evidence: Floats, growth: float, decisiveness: float) -> Floats:
        """Over the last axis but one. Shots of one specimen err alike, so n of them are worth less than n times one."""
        weights = softmax(decisiveness * self.probabilities(evidence).max(axis=-1))
        return np.asarray((evidence * weights[..., None]).sum(axis=-2) * evidence.shape[-2] ** growth)


def mixed(evidence: Floats, codes: Floats, mixing: Floats) -> Floats:
    table = mixing[0] + np.tensordot(codes, mixing[1:], 1)
    return np.asarray(evidence + np.einsum("...a,...ab->...b", evidence, table))
