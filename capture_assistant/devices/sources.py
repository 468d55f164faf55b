"""Cameras by the text that names them on the command line and in the preferences."""

from __future__ import annotations

from pathlib import Path

from capture_assistant.devices import tablets
from capture_assistant.devices.bench import VirtualBench
from capture_assistant.devices.camera import Camera
from capture_assistant.devices.opencv import OpenCvCamera
from capture_assistant.devices.replay import ReplayCamera
from capture_assistant.rig import Rig

BENCH, REPLAY, FIRST_CAMERA = "bench", "replay", "0"


def camera_for(source: str, project_folder: Path, rig: Rig) -> Camera:
    """``bench``, ``replay``, ``replay:FOLDER``, a camera's number, a video file or a stream. Nothing is opened yet."""
    kind, _, folder = source.partition(":")
    if source == BENCH:
        return VirtualBench()
    if kind == REPLAY:
        return ReplayCamera(Path(folder).expanduser() if folder else project_folder, rig)
    return OpenCvCamera(int(source) if source.isdecimal() and len(source) < 5 else source)


def suits_bench(rig: Rig) -> bool:
    return set(rig.settings) <= set(tablets.RIG.settings)


def anchored(source: str) -> str:
    """The same source with any path made absolute, so that it still works from another folder."""
    kind, _, folder = source.partition(":")
    if kind == REPLAY and folder:
        return f"{REPLAY}:{Path(folder).expanduser().absolute()}"
    is_path = source not in (BENCH, REPLAY) and not source.isdecimal() and "://" not in source
    return str(Path(source).absolute()) if is_path else source
