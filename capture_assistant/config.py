"""Where the app's own files are, and the choices that it remembers for a user."""

import getpass
import logging
import os
import sys
import threading
import time
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel, ConfigDict, ValidationError

from capture_assistant.files import write_atomically

APP_NAME = "Capture Assistant"

ThemeName = Literal["system", "light", "dark"]

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds the assets and the manual inside the package, and a checkout beside it.
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"
MANUAL = _PACKAGE / "docs" if (_PACKAGE / "docs").is_dir() else _PACKAGE.parent / "docs"
DEMO_MODEL, SOUND_DEMO_MODEL = ASSETS / "demo" / "tablets.model", ASSETS / "demo" / "words.model"
TINY_BACKBONE = ASSETS / "backbones" / "tiny.safetensors"
TINY_SOUND_BACKBONE = ASSETS / "backbones" / "tiny-sound.safetensors"
SHIFT_SECONDS = 12 * 3600  # then the operator is asked for again
_CHANGING = threading.Lock()


def data_folder() -> Path:
    chosen = os.environ.get("CAPTURE_ASSISTANT_HOME")
    return Path(chosen) if chosen else platformdirs.user_data_path("capture-assistant", appauthor=False)


def cores() -> int:
    """Those that this process may run on."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def login_name() -> str:
    try:
        return f"{getpass.getuser()} (login)"
    except (OSError, KeyError):
        return "unknown"


def edition() -> str | None:
    """Which installer brought this Python, such as "station" or "full-cuda". None where pip installed the app."""
    mark = Path(sys.prefix, "edition.txt")
    return mark.read_text().strip() if mark.is_file() else None


class Preferences(BaseModel):
    """Conveniences only: losing them must never stop the app."""

    model_config = ConfigDict(frozen=True)

    last_project: str | None = None
    theme: ThemeName = "system"
    # By project folder. Kept here because a camera belongs to the computer, and its address may hold a password.
    cameras: dict[str, str] = {}
    modes: dict[str, tuple[int, int, float, str]] = {}  # by camera: width, height, rate and format
    recent_projects: tuple[str, ...] = ()  # newest first
    keys: dict[str, str] = {}  # by action, those that were rebound
    operator: tuple[str, float] | None = None  # the name, and when it was picked, in seconds since 1970
    speech: bool = False
    sounds: bool = True
    automatic_capture: bool = False
    starts_on_voice: bool = False
    reads_codes: bool = True  # in the camera's picture
    blind_review: bool = False
    # By project folder, since other folders' paths belong to the computer too.
    backups: dict[str, str] = {}  # where it is backed up each day
    outboxes: dict[str, tuple[str, str]] = {}  # where its finished cases go, and since when

    def operator_now(self) -> str | None:
        name, since = self.operator or (None, 0.0)
        return name if time.time() - since < SHIFT_SECONDS else None

    @classmethod
    def load(cls) -> "Preferences":
        try:
            return cls.model_validate_json(_preferences_file().read_bytes())
        except (OSError, ValidationError):
            return cls()

    @classmethod
    def remember(cls, **changes: object) -> None:
        try:
            with _CHANGING:
                write_atomically(_preferences_file(), cls.load().model_copy(update=changes).model_dump_json().encode())
        except OSError as error:
            logging.getLogger(__name__).warning("The preferences were not saved: %s", error)


def _preferences_file() -> Path:
    return data_folder() / "preferences.json"
