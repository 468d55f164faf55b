"""What a researcher can choose about a run."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from capture_assistant.advice.policy import MOST_RETAKES
from capture_assistant.model.engine import EngineChoice
from capture_assistant.model.manifest import PolicyName

DEFAULT_BACKBONE = "facebook/dinov2-small"

Recipe = Literal["quick"]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    seed: int = Field(default=0, ge=0, lt=2**32)
    retake_budget: float = Field(default=0.5, ge=0, le=MOST_RETAKES)  # mean retakes per case
    max_error: float = Field(default=0.05, ge=0, le=1)  # among accepted cases
    recipe: Recipe = "quick"
    backbone: str = DEFAULT_BACKBONE
    policy: PolicyName = "auto"
    device: EngineChoice = "auto"
