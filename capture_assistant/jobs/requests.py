"""The job file that the window hands to ``capture-trainer job``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from capture_assistant.jobs.charts import Plain
from capture_assistant.jobs.options import Options

STOP = "stop"  # a line on the trainer's standard input: finish with what there is


class Training(Plain):
    kind: Literal["train"] = "train"
    project: Path
    options: Options


class Comparison(Plain):
    kind: Literal["compare"] = "compare"
    project: Path
    runs: tuple[str, str]
    seeds: int = Field(default=1, ge=1)  # above 1, each run is trained again with further seeds


Request = Training | Comparison
REQUESTS: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="kind")])
