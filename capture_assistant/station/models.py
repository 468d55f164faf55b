"""Which model a station uses."""

from __future__ import annotations

from capture_assistant.errors import ModelError
from capture_assistant.model.file import Model
from capture_assistant.project.project import Project


def active_model(project: Project) -> Model:
    """A project that has never had an active model starts with its newest."""
    model_id = next(reversed(project.catalogue.activated_models()), None) or project.models.newest()
    if model_id is None:
        raise ModelError("This project has no model yet: train one, or load one from the File menu.")
    try:
        return project.models.load(model_id)
    except ModelError as error:
        raise ModelError("This project's model is missing or damaged: load it again from the File menu.") from error


def record_activation(project: Project, model: Model) -> None:
    if project.catalogue.activated_models()[-1:] != [model.id]:
        with project.catalogue.transaction():
            project.catalogue.activate(model.id)


def unused_newest(project: Project) -> str | None:
    newest = project.models.newest()
    return None if newest in project.catalogue.activated_models() else newest
