"""Cameras by the text that names them on the command line and in the preferences."""

from __future__ import annotations

from pathlib import Path

from capture_assistant.devices import listing
from capture_assistant.devices.attached import AttachedCamera
from capture_assistant.devices.bench import VirtualBench
from capture_assistant.devices.camera import Camera, Mode
from capture_assistant.devices.replay import ReplayCamera
from capture_assistant.devices.stream import StreamCamera
from capture_assistant.devices.watched import WatchedFolder
from capture_assistant.rig import Rig

BENCH, REPLAY, WATCH = "bench", "replay", "watch"


def camera_for(source: str, project_folder: Path, rig: Rig, mode: Mode | None = None) -> Camera:
    """The sources are those of ``--camera``. Nothing is opened yet."""
    kind, _, folder = source.partition(":")
    if source == BENCH:
        return VirtualBench()
    if kind == REPLAY:
        return ReplayCamera(Path(folder).expanduser() if folder else project_folder, rig)
    if kind == WATCH and folder:
        return WatchedFolder(Path(folder).expanduser())
    return AttachedCamera(source, mode) if _is_attached(source) else StreamCamera(source)


def anchored(source: str) -> str:
    """The same source with any path made absolute, so that it still works from another folder."""
    kind, _, folder = source.partition(":")
    if kind in (REPLAY, WATCH) and folder:
        return f"{kind}:{Path(folder).expanduser().absolute()}"
    is_path = source not in (BENCH, REPLAY) and not _is_attached(source) and "://" not in source
    return str(Path(source).absolute()) if is_path else source


def _is_attached(source: str) -> bool:
    return (source.isdecimal() and len(source) < 5) or source.startswith((listing.PREFIX, "/dev/video", "/dev/v4l/"))
