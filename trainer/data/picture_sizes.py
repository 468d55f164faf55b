"""Finds how large a project's pictures are, which limits the detail that a model can gain from them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from capture_assistant.media import contents
from capture_assistant.media.image.pictures import as_picture
from trainer.data.cache_files import read_cached, write_cached
from trainer.data.dataset import Example

_MEASURED = 25  # pictures


def typical_side(examples: Sequence[Example], project_folder: Path) -> float:
    """Return the side of a square with as many pixels as the median picture has, from a few of the examples."""
    measured = sorted(examples, key=lambda example: example.digest)[:_MEASURED]
    return float(np.median([_side_of(example, project_folder / "cache" / "sizes") for example in measured]))


def _side_of(example: Example, cache: Path) -> float:
    row = read_cached(cache, example)
    if row is None:
        picture = as_picture(contents.read_stored(example.path, example.value_range, "picture"))
        row = {"shape": np.array(picture.shape[:2])}
        write_cached(cache, example, row)
    return float(np.sqrt(row["shape"].prod()))
