"""Makes thumbnails of captures in the background, and keeps them in the project's cache."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from capture_assistant.core.errors import MediaError
from capture_assistant.media import contents
from capture_assistant.media.image.pictures import Picture, read_picture
from capture_assistant.media.image.value_ranges import ValueRange
from capture_assistant.project.explaining.display import whole_thumbnail
from capture_assistant.tasks.runner import TaskRunner

SIDE = 256  # pixels, of the longer side
MISSING: Picture = np.zeros((1, 1, 3), np.uint8)

_MAX_IN_MEMORY = 400
_CACHE_REVISION = 3  # raise it when decoding changes

_Key = tuple[str, ValueRange | None]  # a capture's path in the project, and its range


class Thumbnails:
    """A cache of thumbnails. The newest request is served first, as older ones have probably scrolled out of sight.

    ``on_ready`` is called on a background thread after each new thumbnail.
    """

    def __init__(self, folder: Path, on_ready: Callable[[], None]) -> None:
        self._folder = folder
        self._on_ready = on_ready
        self._pictures: OrderedDict[_Key, Picture | None] = OrderedDict()  # least recently used first; None if awaited
        self._lock = threading.Lock()
        self._requests: list[_Key] = []
        self._runner = TaskRunner("thumbnails")

    def get(self, path: str, value_range: ValueRange | None = None) -> Picture | None:
        """Return the thumbnail for a path in the project: None until it is ready, or ``MISSING`` if unreadable."""
        key = path, value_range
        with self._lock:
            if key not in self._pictures:
                self._pictures[key] = None
                self._requests.append(key)
                self._runner.submit(lambda _: self._serve_newest())
            self._pictures.move_to_end(key)
            if len(self._pictures) > _MAX_IN_MEMORY:
                self._pictures.popitem(last=False)
            return self._pictures[key]

    def close(self) -> None:
        """Drop the waiting requests, and end the thread."""
        with self._lock:
            self._pictures.clear()
        self._runner.close()

    def _serve_newest(self) -> None:
        if (key := self._requests.pop()) in self._pictures:  # otherwise it is not wanted any more
            picture = self._make(*key)
            with self._lock:
                self._pictures[key] = picture
            self._on_ready()

    def _make(self, path: str, value_range: ValueRange | None) -> Picture:
        variant = f"-{value_range.bounds.replace(':', '-')}" if value_range else ""
        cached = self._folder / "cache" / f"thumbnails-{_CACHE_REVISION}" / f"{Path(path).stem}{variant}.jpg"
        with suppress(MediaError):
            return read_picture(cached)
        try:
            picture = whole_thumbnail(contents.read_stored(self._folder / path, value_range), SIDE)
        except MediaError:
            return MISSING
        with suppress(OSError):  # a read-only project is only slower
            cached.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(cached, quality=88)
        return picture
