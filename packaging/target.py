"""What is being built, and the tools that build it."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

HERE = Path(__file__).resolve().parent
ROOT, PINS = HERE.parent, HERE / "pins"
NAME, TITLE, PYTHON = "capture-assistant", "Capture Assistant", "3.11"
VERSION = re.findall(r'__version__ = "(.+)"', (ROOT / "capture_assistant/__init__.py").read_text("utf-8"))[0]


class BuildError(Exception):
    """Its message is one sentence for the person who builds."""


@dataclass(frozen=True)
class Target:
    kind: Literal["deb", "windows"]
    edition: Literal["station", "full"]
    cuda: bool
    work: Path  # a scratch folder

    @property
    def name(self) -> str:
        return f"{self.edition}{'-cuda' * self.cuda}"

    @property
    def stage(self) -> Path:
        """The files as they will be installed."""
        return self.work / "stage"

    @property
    def runtime(self) -> Path:
        """A Python of the app's own."""
        return self.stage / (f"opt/{NAME}" if self.kind == "deb" else "runtime")

    @property
    def library(self) -> Path:
        return self.runtime / (f"lib/python{PYTHON}" if self.kind == "deb" else "Lib")

    @property
    def packages(self) -> Path:
        return self.library / "site-packages"

    @property
    def documents(self) -> Path:
        return self.stage / (f"usr/share/doc/{NAME}-{self.name}" if self.kind == "deb" else "documents")

    @property
    def tools(self) -> Path:
        return self.work / "tools"

    @property
    def python(self) -> Path:
        """One that runs on this computer, of the same version as the app's."""
        return self.tools / ("python.exe" if os.name == "nt" else "bin/python")

    @property
    def uv(self) -> Path:
        return self.tools / ("Library/bin/uv.exe" if os.name == "nt" else "bin/uv")


def require(program: str, source: str) -> str:
    if found := shutil.which(program):
        return found
    raise BuildError(f"The build needs {program}, {source}.")


def run(*command: str | Path, env: dict[str, str] | None = None) -> str:
    """Its output is shown only if it fails."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=os.environ | (env or {}))
    if done.returncode:
        print(done.stdout[-4000:], done.stderr[-4000:], file=sys.stderr)
        raise BuildError(f"{Path(command[0]).name} failed, with the message above.")
    return done.stdout


def pinned(name: str) -> list[str]:
    lines = (line.partition("#")[0].strip() for line in (PINS / name).read_text().splitlines())
    return [line for line in lines if line]


def remove(folder: Path, *patterns: str) -> None:
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8", newline="\n")
    path.chmod(mode)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in files_in(folder))
