"""Removes cached data, such as thumbnails and features, that was computed from captures which a project has lost.

The cache needs no index for this. Whatever is computed from one capture is a file of its own in a subfolder of
``cache``, and its name starts with the capture's hash. The app therefore never has to read what the trainer stores.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterable

from capture_assistant.project.catalogue.derived import NOT_WITHHELD
from capture_assistant.project.project import Project

HASH_DIGITS = 32  # how much of a capture's SHA-256 starts the name of a cached file


def prune(project: Project) -> None:
    """Delete every cached file except those computed from a single capture that the project still has."""
    cache = project.folder / "cache"
    kept = _hashes_in_use(project)
    if (cache / "checkpoints").exists():  # each is computed from many captures
        shutil.rmtree(cache / "checkpoints")
    # Earlier releases kept the features of all captures together, in SQLite files.
    for path in (*cache.glob(f"*/{'[0-9a-f]' * HASH_DIGITS}*"), *cache.glob("*.sqlite*")):
        if path.is_file() and path.name[:HASH_DIGITS] not in kept:
            path.unlink(missing_ok=True)


def of_lost_captures(project: Project, names: Iterable[str]) -> list[str]:
    """Return those names of cached files that ``prune`` would delete."""
    kept = _hashes_in_use(project)
    return [name for name in names if name[:HASH_DIGITS] not in kept]


def _hashes_in_use(project: Project) -> set[str]:
    # One row, since each further row would wait for Python's global lock.
    sql = f"SELECT group_concat(substr(sha256, 1, {HASH_DIGITS})) FROM captures WHERE {NOT_WITHHELD}"
    return set((project.catalogue.column(sql)[0] or "").split(","))
