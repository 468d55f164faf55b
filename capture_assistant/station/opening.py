"""Opening a station: on the project that was asked for, the last one, or the demo."""

from __future__ import annotations

from pathlib import Path

from capture_assistant.config import DEMO_MODEL, Preferences, data_folder
from capture_assistant.devices import sources, tablets
from capture_assistant.errors import ModelError
from capture_assistant.model.engine import EngineChoice
from capture_assistant.model.file import read_model
from capture_assistant.project.project import Project, is_project
from capture_assistant.rig import Rig
from capture_assistant.station.models import active_model, record_activation
from capture_assistant.station.station import Station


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
        usual = sources.BENCH if sources.suits_bench(rig) else sources.FIRST_CAMERA
        source = camera or Preferences.load().cameras.get(str(project.folder), usual)
        station = Station(project, sources.camera_for(source, project.folder, rig), engine)
    except BaseException:
        project.close()
        raise
    if model_file:
        station.load_model(model_file, confirmed=True)
    if camera:
        _remember_camera(station, camera)
    Preferences.remember(last_project=str(project.folder))
    return station


def create_project(folder: Path) -> None:
    """An empty one, which takes its rig from its first import."""
    Project.create(folder, Rig()).close()


def switch_camera(station: Station, source: str) -> None:
    station.use_camera(sources.camera_for(source, station.folder, station.state.rig))
    _remember_camera(station, source)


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
