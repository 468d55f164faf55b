"""A project's models. Those that share a backbone share its file, which is nearly all of their size."""

from __future__ import annotations

from pathlib import Path

from capture_assistant.errors import ProjectError, cause
from capture_assistant.files import write_atomically
from capture_assistant.model.file import Model, pack, read_model


class ModelStore:
    """Files are named by their contents and written once, so the trainer and the window need no lock."""

    def __init__(self, project_folder: Path) -> None:
        self._models = project_folder / "models"
        self._backbones = project_folder / "backbones"

    def add(self, model: Model) -> None:
        """Adding a model again mends its files."""
        try:
            for path, data in (
                (self._backbone_path(model.backbone.digest), model.backbone.data),
                (self._models / f"{model.id}.zip", pack(model, with_backbone=False)),
            ):
                if not path.is_file() or path.read_bytes() != data:
                    write_atomically(path, data)
        except OSError as error:
            raise ProjectError(f"Cannot store the model in {self._models}: {cause(error)}.") from error

    def load(self, model_id: str) -> Model:
        return read_model(self._models / f"{model_id}.zip", self._backbone_path)

    def _backbone_path(self, digest: str) -> Path:
        return self._backbones / f"{digest[:32]}.safetensors"
