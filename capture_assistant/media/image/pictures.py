"""Decodes, encodes and resizes pictures. The station, training and evaluation all use these same functions."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from capture_assistant.core.errors import MediaError, cause
from capture_assistant.core.i18n import tr
from capture_assistant.media.image import formats
from capture_assistant.media.image.formats import SUFFIXES as SUFFIXES
from capture_assistant.media.image.raster import Picture as Picture
from capture_assistant.media.image.raster import Raster
from capture_assistant.media.image.value_ranges import ValueRange

MAX_FILE_BYTES = 1_000_000_000


def as_picture(capture: object) -> Picture:
    """Return a caller's capture, which may be a path or an array, as RGB uint8 of shape (height, width, 3)."""
    if isinstance(capture, str | os.PathLike):
        return read_picture(Path(capture))
    if not isinstance(capture, np.ndarray):
        raise MediaError(
            tr("A capture must be a path or an RGB uint8 array, not a {type}.", type=type(capture).__name__)
        )
    if capture.dtype != np.uint8 or capture.ndim != 3 or capture.shape[2] != 3 or not capture.size:
        raise MediaError(
            tr(
                "A picture must be a height × width × 3 uint8 array, not {shape} of {dtype}.",
                shape=capture.shape,
                dtype=capture.dtype,
            )
        )
    return capture


def read_bytes(path: Path) -> bytes:
    """Read a capture's file, and raise ``MediaError`` if it is unreadable or too large."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise MediaError(tr("{path} is larger than {size} GB.", path=path, size=MAX_FILE_BYTES // 10**9))
        return path.read_bytes()
    except OSError as error:
        raise MediaError(tr("Cannot read {path}: {cause}.", path=path, cause=cause(error))) from error


def read_picture(path: Path, ranges: Sequence[ValueRange] = ()) -> Picture:
    """Read and decode a picture file, whatever its suffix."""
    return decode(read_bytes(path), str(path), ranges)


def decode(data: bytes, name: str, ranges: Sequence[ValueRange] = ()) -> Picture:
    """Decode a picture as a viewer would show it: upright and in sRGB.

    ``ranges`` are those of its source, for a file that states none. ``name`` is for error messages.
    """
    return decode_whole(data, name).render(ranges)


def decode_whole(data: bytes, name: str) -> Raster:
    """Decode a picture to its samples, and raise ``MediaError`` if they would be only a part of the file."""
    raster = formats.decode_raster(data, name)
    if raster.shortfall:
        raise MediaError(raster.shortfall)
    return raster


def suffix_of(data: bytes) -> str:
    """Return the file suffix that suits a decodable picture's bytes."""
    suffix = formats.suffix_of(data)
    assert suffix
    return suffix


def has_picture_header(start: bytes) -> bool:
    """Return whether a file's first 132 bytes are those of a picture format."""
    return formats.suffix_of(start) is not None


def encode(picture: Picture) -> bytes:
    """Encode a picture as PNG, so that the stored pixels are exactly those that were classified.

    OpenCV's default compression is its fastest.
    """
    return cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()


def prepare(picture: Picture, size: int) -> Picture:
    """Resize a whole picture to (size, size, 3), whatever its aspect ratio."""
    for _ in range(halvings(picture.shape[:2], size)):
        picture = np.asarray(cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    height, width = picture.shape[:2]
    if min(height, width) < size < max(height, width):
        # OpenCV averages areas only if both sides shrink. Otherwise a thin line could fall between its samples.
        shrunk = cv2.resize(picture, (min(width, size), min(height, size)), interpolation=cv2.INTER_AREA)
        picture = np.asarray(shrunk, np.uint8)
    method = cv2.INTER_AREA if min(height, width) >= size else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(picture, (size, size), interpolation=method), np.uint8)


def centre_square(picture: Picture) -> Picture:
    """Return the largest centred square of a picture, as a view rather than a copy."""
    height, width = picture.shape[:2]
    side = min(height, width)
    top, left = (height - side) // 2, (width - side) // 2
    return picture[top : top + side, left : left + side]


def halvings(shape: Sequence[int], size: int) -> int:
    """Return how many times to halve a picture of this (height, width) before resizing it to a square of ``size``.

    OpenCV halves several times faster than it resizes. Halving changes the result little while the picture is still far
    too large.
    """
    height, width = shape
    can_halve = height % 2 == 0 and width % 2 == 0 and min(shape) >= 3 * size and max(shape) >= 5 * size
    return 1 + halvings((height // 2, width // 2), size) if can_halve else 0
