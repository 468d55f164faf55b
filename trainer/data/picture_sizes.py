"""Finds the size and the shape of a project's pictures, from a few of them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from capture_assistant.media import contents
from capture_assistant.media.image.pictures import as_picture
from capture_assistant.media.regions import have_one_shape
from trainer.data.cache_files import read_cached, write_cached
from trainer.data.dataset import Example

_MEASURED = 25  # pictures


def typical_side(examples: Sequence[Example], project_folder: Path) -> float:
    """Return the side of a square with as many pixels as the median picture has."""
    return float(np.median([np.sqrt(height * width) for height, width in _shapes(examples, project_folder)]))


def common_aspect_ratio(examples: Sequence[Example], project_folder: Path) -> float | None:
    """Return the pictures' width over their height, or None if they have several shapes."""
    ratios = [width / height for height, width in _shapes(examples, project_folder)]
    return float(np.median(ratios)) if have_one_shape(*ratios) else None


def _shapes(examples: Sequence[Example], project_folder: Path) -> list[list[int]]:
    measured = sorted(examples, key=lambda example: example.digest)[:_MEASURED]
    return [_shape_of(example, project_folder / "cache" / "sizes") for example in measured]


def _shape_of(example: Example, cache: Path) -> list[int]:
    row = read_cached(cache, example)
    if row is None:
        picture = as_picture(contents.read_stored(example.path, example.value_range, "picture"))
        row = {"shape": np.array(picture.shape[:2])}
        write_cached(cache, example, row)
    return [int(side) for side in row["shape"]]
