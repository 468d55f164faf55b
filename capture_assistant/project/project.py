"""A project: one folder, which can be moved or copied as a whole."""

from __future__ import annotations

from pathlib import Path
from typing import Self

from capture_assistant.errors import ProjectError, cause
from capture_assistant.files import digest, write_atomically
from capture_assistant.media.contents import suffix_of
from capture_assistant.project.catalogue import Catalogue
from capture_assistant.project.models import ModelStore
from capture_assistant.project.records import CaptureFile
from capture_assistant.rig import Rig

CATALOGUE = "catalogue.sqlite"


class Project:
    def __init__(self, folder: Path) -> None:
        if not is_project(folder):
            problem = "is not a Capture Assistant project" if folder.exists() else "does not exist"
            raise ProjectError(f"{folder} {problem}; 'capture-assistant import' creates a project.")
        self.folder = folder.resolve()
        self.catalogue = Catalogue(self.folder / CATALOGUE)
        self.models = ModelStore(self.folder)

    @classmethod
    def create(cls, folder: Path, rig: Rig) -> Project:
        require_empty(folder, "a new project")
        try:
            write_atomically(folder / CATALOGUE, Catalogue.blank(rig))
        except OSError as error:
            raise ProjectError(f"Cannot create a project in {folder}: {cause(error)}.") from error
        return cls(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.catalogue.close()

    @property
    def name(self) -> str:
        return self.folder.name

    def path_of(self, file: CaptureFile) -> Path:
        return self.folder / file.path

    def store(self, data: bytes) -> tuple[CaptureFile, bool]:
        """Keep a capture's bytes under their hash, written once. Also says whether the file is new."""
        name = digest(data)
        file = CaptureFile(f"captures/{name[:2]}/{name[:32]}{suffix_of(data)}", name)
        if not is_project(self.folder):
            raise ProjectError(f"The project {self.folder} is no longer there; was its drive removed?")
        try:
            if self.path_of(file).exists():
                return file, False
            write_atomically(self.path_of(file), data)
        except OSError as error:
            raise ProjectError(f"Cannot store a capture in {self.folder}: {cause(error)}.") from error
        return file, True


def is_project(folder: Path) -> bool:
    return (folder / CATALOGUE).is_file()


def require_empty(folder: Path, purpose: str) -> None:
    """Hidden files do not count: a file manager leaves them in any folder that it shows."""
    if folder.exists() and (not folder.is_dir() or any(not each.name.startswith(".") for each in folder.iterdir())):
        raise ProjectError(f"{folder} is not an empty folder, so choose another place for {purpose}.")
