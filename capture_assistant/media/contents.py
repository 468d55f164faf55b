"""Offers one set of functions for a capture's content, whether it is a picture or a recording.

The code for each medium is chosen here, so that callers need not tell the two apart.
"""

from __future__ import annotations

import mmap
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from capture_assistant.core.errors import MediaError
from capture_assistant.core.i18n import tr
from capture_assistant.media.audio import decoding, formats, loudness, sounds, spectrograms
from capture_assistant.media.audio import transforms as audio_transforms
from capture_assistant.media.audio.sounds import Sound
from capture_assistant.media.image import hints, pictures
from capture_assistant.media.image import transforms as image_transforms
from capture_assistant.media.image.formats import decode_raster
from capture_assistant.media.image.pictures import Picture, read_bytes
from capture_assistant.media.image.value_ranges import ValueRange
from capture_assistant.rig.axes import Media
from capture_assistant.rig.simulation import Effect

Content = Picture | Sound
CaptureSource = str | os.PathLike[str] | Picture | tuple[NDArray[Any], int] | Sound

MIN_SECONDS = 0.025  # one window of a spectrogram
# Import recognises a file by the hash of its stored bytes, so a format must never move into or out of this set.
_UNCONVERTED_SUFFIXES = frozenset({".wav", ".flac", ".ogg", ".aiff", ".mp3"})


@dataclass(frozen=True)
class Medium:
    """The names and file suffixes of one kind of capture."""

    nouns: str
    device: str  # untranslated: it serves as a key and as the name of an icon
    device_title: str  # translated, as a menu or a heading shows it
    suffixes: frozenset[str]


MEDIA: dict[Media, Medium] = {
    "picture": Medium(
        nouns=tr("pictures"),
        device="camera",
        device_title=tr("Camera"),
        suffixes=pictures.SUFFIXES,
    ),
    "sound": Medium(
        nouns=tr("recordings"),
        device="microphone",
        device_title=tr("Microphone"),
        suffixes=formats.SUFFIXES,
    ),
}


def media_by_suffix(path: Path) -> Media | None:
    """Return the medium that a file's suffix names, or None."""
    return next((media for media, medium in MEDIA.items() if path.suffix.casefold() in medium.suffixes), None)


def detect_media(path: Path) -> Media | None:
    """Return a file's medium from its suffix, or else from its contents. A video has none.

    DICOM files often have no suffix, and an MP4 or WebM file may be either a recording or a video.
    """
    if media := media_by_suffix(path):
        return media
    with suppress(OSError, ValueError):  # an empty file cannot be mapped
        if path.is_file():
            with path.open("rb") as file:
                if pictures.has_picture_header(file.read(132)):
                    return "picture"
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                    return "sound" if formats.is_recording(data) else None
    return None


def most_common_media(paths: Iterable[Path]) -> Media:
    """Return the medium that most of these files hold. Pictures win a tie."""
    kinds = [detect_media(path) for path in paths]
    return max(MEDIA, key=kinds.count)


def as_sound(capture: CaptureSource) -> Sound:
    """Return a caller's capture as a ``Sound``. It may be a path, a ``Sound`` or a pair (samples, rate)."""
    if isinstance(capture, str | os.PathLike):
        return decoding.decode(read_bytes(Path(capture)), str(capture))
    if isinstance(capture, Sound):
        return capture
    if not isinstance(capture, tuple) or len(capture) != 2:
        raise MediaError(
            tr("A recording must be a path or (samples, rate), not a {type}.", type=type(capture).__name__)
        )
    return sounds.from_array(*capture)


def storable_bytes(path: Path, media: Media) -> bytes:
    """Return the bytes that a project should store for a file.

    These are the file's own bytes, except for a recording in a format such as MP4 or WebM. That is converted without
    loss, since decoding it is slow and training reads it many times.
    """
    data = read_bytes(path)
    if media != "sound" or pictures.has_picture_header(data) or formats.suffix_of(data) in _UNCONVERTED_SUFFIXES:
        return data
    return sounds.encode(decoding.decode(data, str(path)))


def require_usable(data: bytes, name: str, media: Media) -> ValueRange | None:
    """Raise ``MediaError`` unless a file can be imported into a project of this medium.

    Returns the extent of a picture's values if its file states no range, so that one can be chosen for its source.
    A file of the other medium is reported as such, unless it has a worse fault, such as being damaged.
    """
    if media == "picture" and formats.is_video(data):
        raise MediaError(tr("{name} is a video. To use one of its frames, save that as a picture.", name=name))
    actual = media
    if formats.suffix_of(data):
        actual = "sound"
    elif pictures.has_picture_header(data):
        actual = "picture"
    content = decoding.decode(data, name) if actual == "sound" else pictures.decode_whole(data, name)
    if isinstance(content, Sound) and content.seconds < MIN_SECONDS:
        raise MediaError(
            tr("{name} is too short to use: it lasts less than {seconds:g} s.", name=name, seconds=MIN_SECONDS)
        )
    if actual != media:
        raise MediaError(
            tr("{name} is a picture, but the project holds recordings.", name=name)
            if actual == "picture"
            else tr("{name} is a recording, but the project holds pictures.", name=name)
        )
    return None if isinstance(content, Sound) else content.unstated_extent()


def read(path: Path, media: Media | None = None, ranges: Sequence[ValueRange] = ()) -> Content:
    """Decode a file. If ``media`` is left out, it is detected. ``ranges`` are for a picture that states none."""
    if (media or detect_media(path)) == "sound":
        return as_sound(path)
    return pictures.read_picture(path, ranges)


def read_stored(path: Path, value_range: ValueRange | None, media: Media | None = None) -> Content:
    """Decode a capture that has already been accepted, with its recorded range.

    Earlier releases accepted files of several pages, and showed the first, so that is not refused here.
    """
    if (media or detect_media(path)) == "sound":
        return as_sound(path)
    return decode_raster(read_bytes(path), str(path)).render([value_range] if value_range else [])


def encode(content: Content) -> bytes:
    """Encode a picture or a recording without loss."""
    return sounds.encode(content) if isinstance(content, Sound) else pictures.encode(content)


def suffix_of(data: bytes) -> str:
    """Return the file suffix that suits these bytes, which must be known to decode."""
    return formats.suffix_of(data) or pictures.suffix_of(data)


def thumbnail(content: Content, size: int, effects: Sequence[Effect] = ()) -> Picture:
    """Return an RGB picture, (size, size, 3), of a capture after any ``effects`` that simulate another setting."""
    if isinstance(content, Sound):
        return spectrograms.draw(audio_transforms.render(content, effects), size, size)
    return image_transforms.render(pictures.centre_square(content), effects, size)


def whole_picture(content: Content) -> Picture:
    """Return a picture as it is, or a large spectrogram of a whole recording."""
    return spectrograms.draw(content, 1200, 500) if isinstance(content, Sound) else content


def find_flaw(content: Content) -> str | None:
    """Return a sentence about a flaw that the operator can mend, such as glare or clipping, or None."""
    return loudness.find_flaw(content) if isinstance(content, Sound) else hints.find_flaw(content)
