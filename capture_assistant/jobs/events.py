"""What a long job tells whoever is watching. Between processes, each event is one line of JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from capture_assistant.jobs.charts import AnyChart


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int
    can_keep: bool = False  # stopping now would still give a result
    kind: Literal["progress"] = "progress"


@dataclass(frozen=True)
class Plotted:
    chart: AnyChart
    kind: Literal["plotted"] = "plotted"


@dataclass(frozen=True)
class Finished:
    message: str
    run_id: str | None = None
    kind: Literal["finished"] = "finished"


@dataclass(frozen=True)
class Failed:
    message: str
    kind: Literal["failed"] = "failed"


Event = Progress | Plotted | Finished | Failed
Report = Callable[[Event], None]

EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])


def ignore(_: Event) -> None:
    """For a job that nobody watches."""
