"""Opening a station: on the project that was asked for, the last one, or the demo."""

from __future__ import annotations

from dataclasses import astuple
from pathlib import Path

from capture_assistant.config import DEMO_MODEL, Preferences, data_folder
from capture_assistant.devices import listing, sources, tablets
from capture_assistant.devices.attached import AttachedCamera
from capture_assistant.devices.camera import Camera, Mode
from capture_assistant.errors import ModelError
from capture_assistant.model.engine import EngineChoice
from capture_assistant.model.file import read_model
from capture_assistant.project.project import Project, is_project
from capture_assistant.rig import Rig
from capture_assistant.setup import Setup
from capture_assistant.station.models import active_model, record_activation
from capture_assistant.station.station import Station

_RECENT = 8


def demo_folder() -> Path:
    return data_folder().resolve() / "Demo"


def default_folder() -> Path:
    last = Preferences.load().last_project
    return Path(last) if last and is_project(Path(last)) else demo_folder()


def open_station(
    folder: Path, camera: str | None = None, model_file: Path | None = None, engine: EngineChoice = "auto"
) -> Station:
    """With a model file, a project that does not exist is created with the model's rig."""
    project = _open_project(folder, model_file)
    try:
        rig = project.catalogue.rig()
        usual = sources.BENCH if set(rig.settings) <= set(tablets.RIG.settings) else listing.FIRST
        source = camera or Preferences.load().cameras.get(str(project.folder), usual)
        station = Station(
            project, _camera(source, project.folder, rig), engine, lambda other: _camera(other, folder, rig)
        )
    except BaseException:
        project.close()
        raise
    if model_file:
        station.load_model(model_file, confirmed=True)
    if camera:
        _remember_camera(station, camera)
    recent = dict.fromkeys([str(project.folder), *Preferences.load().recent_projects])
    Preferences.remember(last_project=str(project.folder), recent_projects=tuple(recent)[:_RECENT])
    return station


def recent_projects() -> list[Path]:
    return [folder for folder in map(Path, Preferences.load().recent_projects) if is_project(folder)]


def create_project(folder: Path, rig: Rig | None = None, setup: Setup | None = None) -> None:
    """Without a rig, it takes one from the Setup page or from its first import."""
    with Project.create(folder, rig or Rig()) as project, project.catalogue.transaction():
        project.catalogue.set_setup(setup or Setup())


def switch_camera(station: Station, source: str) -> None:
    station.use_camera(_camera(source, station.folder, station.state.rig))
    _remember_camera(station, source)


def switch_mode(station: Station, mode: Mode) -> None:
    """Of the camera in use, which is opened afresh."""
    if isinstance(camera := station.camera_in_use, AttachedCamera):
        Preferences.remember(modes={**Preferences.load().modes, camera.source: astuple(mode)})
        own = station.camera
        station.use_camera(
            _camera(own.source, station.folder, station.state.rig) if isinstance(own, AttachedCamera) else own
        )


def real_source(station: Station) -> str | None:
    """The station's camera, if it is a real one, for a new project to start with."""
    camera = station.camera
    if isinstance(camera, AttachedCamera):
        return camera.source if station.signal().frame else None
    return Preferences.load().cameras.get(str(station.folder)) if camera.origin == "camera" else None


def remember_identity(station: Station) -> None:
    """A camera that was opened by its number is known by its name from then on."""
    camera = station.camera
    if isinstance(camera, AttachedCamera) and listing.is_identity(camera.source):
        _remember_camera(station, camera.source)


def _camera(source: str, folder: Path, rig: Rig) -> Camera:
    mode = Preferences.load().modes.get(source)
    return sources.camera_for(source, folder, rig, Mode(*mode) if mode else None)


def _remember_camera(station: Station, source: str) -> None:
    """The demo always opens on its bench."""
    if station.folder != demo_folder():
        Preferences.remember(cameras={**Preferences.load().cameras, str(station.folder): sources.anchored(source)})


def _open_project(folder: Path, model_file: Path | None) -> Project:
    model = read_model(model_file) if model_file else None
    if folder.resolve() == demo_folder():
        return _open_demo()
    return Project.create(folder, model.manifest.rig) if model and not is_project(folder) else Project(folder)


def _open_demo() -> Project:
    """The demo always has a model: one that is missing or damaged is replaced by the one that ships."""
    project = Project(demo_folder()) if is_project(demo_folder()) else Project.create(demo_folder(), tablets.RIG)
    try:
        active_model(project)
    except ModelError:
        model = read_model(DEMO_MODEL)
        project.models.add(model)
        record_activation(project, model)
    return project
