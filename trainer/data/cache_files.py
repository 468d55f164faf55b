"""Reads and writes the trainer's cached tensors.

There is one file for each capture and simulated setting, named as ``capture_assistant.project.caches`` requires. An
erasure can then delete what was computed from one capture, and keep all the rest.
"""

from __future__ import annotations

import gzip
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.numpy

from capture_assistant.core.errors import TrainingError, cause
from capture_assistant.core.files import digest
from capture_assistant.media.audio.loudness import Loudness
from capture_assistant.media.image.quality import Quality
from capture_assistant.model.backbone import Backbone, Tensors
from capture_assistant.model.engine import describe_engine
from capture_assistant.model.engine_protocol import Engine
from capture_assistant.project.caches import HASH_DIGITS
from trainer.data.dataset import Example

_REVISION = 6  # raise it when decoding, preprocessing, int8, a simulated effect or a quality measure changes


def cache_folder(project_folder: Path, contents: str, backbone: Backbone, engine: Engine) -> Path:
    """Return the cache of one kind of contents for one backbone on one engine, since engines differ slightly."""
    layout = _REVISION, Quality._fields, Loudness._fields  # so a new quality measure starts a new cache
    key = digest(f"{layout} {describe_engine(engine)} {backbone.digest} {backbone.spec.model_dump_json()}".encode())
    return project_folder / "cache" / f"{contents}-{key[:16]}"


def cached_path(cache: Path, example: Example) -> Path:
    """Return the file that holds an example's tensors."""
    return cache / f"{example.digest[:HASH_DIGITS]}-{digest(example.key.encode())[:12]}.gz"


def read_cached(cache: Path, example: Example) -> Tensors | None:
    """Return an example's cached tensors, or None if its file is missing or damaged."""
    return read_tensors(cached_path(cache, example))


def write_cached(cache: Path, example: Example, row: Tensors) -> int:
    """Cache an example's tensors, and return the number of bytes written."""
    return write_tensors(cached_path(cache, example), row)


def read_tensors(path: Path) -> Tensors | None:
    """Return the tensors in a file of the cache, or None if it is missing or damaged."""
    with suppress(OSError, EOFError, zlib.error, safetensors.SafetensorError):
        return safetensors.numpy.load(gzip.decompress(path.read_bytes()))
    return None


def write_tensors(path: Path, tensors: Tensors) -> int:
    """Write a file of the cache without waiting for the disk, and return its size in bytes.

    gzip's checksum reveals a file that a crash damaged.
    """
    # safetensors writes an array's memory as it lies, which would scramble a transposed one.
    data = safetensors.numpy.save({name: np.asarray(tensor, order="C") for name, tensor in tensors.items()})
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.write_bytes(gzip.compress(data, compresslevel=0))
    except OSError as error:
        raise TrainingError(
            f"Cannot use the feature cache {path.parent}, which is safe to delete: {cause(error)}."
        ) from error
