"""Caches the descriptors by which similar captures are found, in one file for each capture and model."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from capture_assistant.media.image.value_ranges import ValueRange
from capture_assistant.model.backbone import Floats
from capture_assistant.project import caches
from capture_assistant.project.project import Project

MAX_MODELS = 3  # whose descriptors are kept, beside the active model's
_REVISION = 1  # raise it when decoding, or the way in which a model describes a capture, changes
_STORED_TYPE = "<f2"


def key_of(digest: str, value_range: ValueRange | None) -> str:
    """Return the name of a capture's cached file. The value range is part of it, since that changes the pixels."""
    variant = f"-{value_range.bounds.replace(':', '-')}" if value_range else ""
    return f"{digest[: caches.HASH_DIGITS]}{variant}.f16"


def seed_descriptors(project_folder: Path, model_id: str, digests: Sequence[str], descriptors: Floats) -> None:
    """Cache descriptors that are known already, so that the app need not compute them.

    ``descriptors`` has shape (captures, features), with a row from ``Heads.describe`` for each SHA-256 in ``digests``.
    Each must be of the capture as it was taken, with no simulated setting.
    """
    with Project(project_folder) as project:
        ranges = project.catalogue.value_ranges_by_digest()
        rows = zip(digests, descriptors, strict=True)
        cache = DescriptorCache(project.folder, model_id)
        cache.add(project, {key_of(digest, ranges.get(digest)): row for digest, row in rows})


class DescriptorCache:
    """One model's descriptors, in memory and in the project's cache. Only one thread at a time may use it."""

    def __init__(self, project_folder: Path, model_id: str) -> None:
        self._folder = project_folder / "cache" / _folder_name(model_id)
        self._in_memory: dict[str, Floats] = {}
        with suppress(OSError):
            os.utime(self._folder)  # marks it as recently used

    def get(self, key: str, length: int) -> Floats | None:
        """Return a descriptor with ``length`` values, or None if its file is missing or damaged."""
        if key not in self._in_memory:
            with suppress(OSError, ValueError):
                values = np.frombuffer((self._folder / key).read_bytes(), _STORED_TYPE)
                # Files are written without waiting for the disk, so a crash can leave one short or full of zeros.
                if len(values) == length and abs(np.linalg.norm(values.astype(np.float32)) - 1) < 0.01:
                    self._in_memory[key] = values
        return self._in_memory.get(key)

    def add(self, project: Project, descriptors: Mapping[str, Floats]) -> None:
        """Keep descriptors, each under the key that ``key_of`` gives its capture."""
        self._in_memory |= {key: np.asarray(values, _STORED_TYPE) for key, values in descriptors.items()}
        with suppress(OSError):  # a read-only project is only slower
            if not self._folder.is_dir():
                self._folder.mkdir(parents=True, exist_ok=True)
                self._remove_old_models(project)
            try:
                for key in descriptors:
                    (self._folder / key).write_bytes(self._in_memory[key].tobytes())
            finally:
                # An erasure may have pruned the cache while these were being computed.
                for key in caches.of_lost_captures(project, descriptors):
                    (self._folder / key).unlink(missing_ok=True)

    def _remove_old_models(self, project: Project) -> None:
        """Delete the least recently used caches of other models, but never the active model's."""
        kept = {self._folder.name, *map(_folder_name, project.catalogue.activated_models()[-1:])}
        others = [folder for folder in self._folder.parent.glob("descriptors-*") if folder.name not in kept]
        for folder in sorted(others, key=lambda folder: -folder.stat().st_mtime_ns)[MAX_MODELS - 1 :]:
            shutil.rmtree(folder, ignore_errors=True)


def _folder_name(model_id: str) -> str:
    return f"descriptors-{_REVISION}-{model_id}"
