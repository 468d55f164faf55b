"""What a long job tells whoever is watching."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int


Report = Callable[[Progress], None]


def ignore(_: Progress) -> None:
    """For a job that nobody watches."""
