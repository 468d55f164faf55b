"""Computes the backbone's patches for each capture, and caches as many as fit within a limit.

A capture's patches are about thirty times the size of its features. So they are kept in 8 bits, and handed out one
capture at a time.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from capture_assistant.media.regions import WHOLE
from capture_assistant.model.backbone import Backbone, Floats, Tensors
from capture_assistant.model.engine_protocol import Engine, EngineOutput
from capture_assistant.tasks.events import Progress, Report
from trainer.data.cache_files import cache_folder, cached_path, read_cached, write_cached
from trainer.data.dataset import Example
from trainer.data.features import tensors_of
from trainer.data.network_inputs import load_input, prefetch_batches

MAX_CACHE_BYTES = 3 * 10**9  # of one project; the patches that do not fit are computed again in each run
_BATCH_SIZE = 16


class PatchCache:
    """All of a project's cached patches, at every resolution, which share one limit on their size."""

    def __init__(self, project_folder: Path) -> None:
        self.project_folder = project_folder
        self._used: set[Path] = set()
        self._bytes = sum(path.stat().st_size for folder in self._folders() for path in folder.iterdir())

    @property
    def is_full(self) -> bool:
        """Whether it has reached its limit."""
        return self._bytes >= MAX_CACHE_BYTES

    def read(self, folder: Path, example: Example) -> Tensors | None:
        """Return an example's cached tensors, or None if there are none of its crop."""
        self._used.add(folder)
        row = read_cached(folder, example)
        return row if row and tuple(row["crop"].tolist()) == (example.crop or WHOLE) else None

    def write(self, folder: Path, example: Example, row: Tensors) -> None:
        """Cache an example's tensors in place of those of any other crop, if there is room."""
        if cached_path(folder, example).exists():
            write_cached(folder, example, row)
        elif not self.is_full:
            self._bytes += write_cached(folder, example, row)

    def remove_unused(self) -> None:
        """Delete the patches of other backbones and engines than those that were asked for, if any were."""
        if self._used:
            for folder in set(self._folders()) - self._used:
                shutil.rmtree(folder, ignore_errors=True)

    def _folders(self) -> list[Path]:
        return list(self.project_folder.glob("cache/patches-*"))


@dataclass(frozen=True, eq=False)
class PatchReader:
    """Runs one backbone on examples, for their features and the channels of their patches that a patch head reads."""

    backbone: Backbone
    engine: Engine
    cache: PatchCache | None
    report: Report

    def outputs(self, examples: Sequence[Example], stage: str) -> Iterator[tuple[int, EngineOutput]]:
        """Yield each example's index and output, with the cached ones first."""
        missing = []
        for index, example in enumerate(examples):
            if self.cache and (row := self.cache.read(self._folder(self.cache, example), example)):
                yield index, _output_of(row)
            else:
                missing.append(index)
        done = len(examples) - len(missing)
        self.report(Progress(stage, done, len(examples)))
        for index, row in zip(missing, self._compute([examples[index] for index in missing]), strict=True):
            yield index, _output_of(row)
            done += 1
            if done % _BATCH_SIZE == 0 or done == len(examples):
                self.report(Progress(stage, done, len(examples)))

    def fill_cache(self, examples: Sequence[Example], stage: str) -> None:
        """Compute the patches that the cache lacks, without reading the others."""
        assert self.cache
        cache = self.cache
        missing = [each for each in examples if not cached_path(self._folder(cache, each), each).exists()]
        for _ in self.outputs(missing, stage):
            if cache.is_full:
                break

    def _compute(self, examples: Sequence[Example]) -> Iterator[Tensors]:
        spec = self.backbone.spec
        for batch, captures in prefetch_batches(examples, partial(load_input, spec.preprocessing), _BATCH_SIZE):
            activations = self.engine.activations(np.stack([capture.pixels for capture in captures]))
            for example, capture, features, patches in zip(batch, captures, *activations, strict=True):
                pooled = tensors_of(features, capture)
                row = pooled | _quantise(patches[..., -(spec.detail_channels or 0) :])
                row["crop"] = np.array(example.crop or WHOLE, float)
                if self.cache:
                    self.cache.write(self._folder(self.cache, example), example, row)
                if self.cache and example.crop is None:  # or ``features_of`` would run the network a second time
                    folder = cache_folder(self.cache.project_folder, "features", self.backbone, self.engine)
                    write_cached(folder, example, pooled)
                yield row

    def _folder(self, cache: PatchCache, example: Example) -> Path:
        contents = "patches" if example.crop is None else "patches-of-crops"
        return cache_folder(cache.project_folder, contents, self.backbone, self.engine)


def _quantise(patches: Floats) -> Tensors:
    """Return patches in 8 bits, with a range for each channel, since a few channels are far larger than the rest."""
    low, high = patches.min(axis=(0, 1)), patches.max(axis=(0, 1))
    step = np.maximum(high - low, 1e-9) / np.float32(255)
    return {"levels": np.rint((patches - low) / step).astype(np.uint8, order="C"), "low": low, "step": step}


def _output_of(row: Tensors) -> EngineOutput:
    patches = row["levels"] * row["step"] + row["low"]
    return EngineOutput(row["features"], row["measures"].tolist(), row["signature"], patches)
