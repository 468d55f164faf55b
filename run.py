"""Start Capture Assistant from a checkout, with nothing installed but Python.

    python run.py [ARGUMENTS]        the window; arguments go to capture-assistant
    python run.py trainer ARGUMENTS  capture-trainer
    python run.py test [ARGUMENTS]   the tests; arguments go to pytest

Each installs what it needs into .venv first. Only the last two need torch, which is a large download.
"""

# Only the standard library, and only syntax that an old Python can read far enough to say that it is too old.
from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"

# What Qt's wheels expect of the system: a library's name, and its package for apt, dnf and pacman.
PACKAGES = {
    "libEGL": ("libegl1", "libglvnd-egl", "libglvnd"),
    "libGL": ("libgl1", "libglvnd-glx", "libglvnd"),
    "libX11": ("libx11-6", "libX11", "libx11"),
    "libX11-xcb": ("libx11-xcb1", "libX11-xcb", "libx11"),
    "libdbus-1": ("libdbus-1-3", "dbus-libs", "dbus"),
    "libfontconfig": ("libfontconfig1", "fontconfig", "fontconfig"),
    "libfreetype": ("libfreetype6", "freetype", "freetype2"),
    "libglib-2.0": ("libglib2.0-0", "glib2", "glib2"),
    "libgthread-2.0": ("libglib2.0-0", "glib2", "glib2"),
    "libxcb": ("libxcb1", "libxcb", "libxcb"),
    "libxcb-cursor": ("libxcb-cursor0", "xcb-util-cursor", "xcb-util-cursor"),
    "libxcb-icccm": ("libxcb-icccm4", "xcb-util-wm", "xcb-util-wm"),
    "libxcb-image": ("libxcb-image0", "xcb-util-image", "xcb-util-image"),
    "libxcb-keysyms": ("libxcb-keysyms1", "xcb-util-keysyms", "xcb-util-keysyms"),
    "libxcb-randr": ("libxcb-randr0", "libxcb", "libxcb"),
    "libxcb-render": ("libxcb-render0", "libxcb", "libxcb"),
    "libxcb-render-util": ("libxcb-render-util0", "xcb-util-renderutil", "xcb-util-renderutil"),
    "libxcb-shape": ("libxcb-shape0", "libxcb", "libxcb"),
    "libxcb-shm": ("libxcb-shm0", "libxcb", "libxcb"),
    "libxcb-sync": ("libxcb-sync1", "libxcb", "libxcb"),
    "libxcb-util": ("libxcb-util1", "xcb-util", "xcb-util"),
    "libxcb-xfixes": ("libxcb-xfixes0", "libxcb", "libxcb"),
    "libxcb-xkb": ("libxcb-xkb1", "libxcb", "libxcb"),
    "libxkbcommon": ("libxkbcommon0", "libxkbcommon", "libxkbcommon"),
    "libxkbcommon-x11": ("libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
}
INSTALLERS = {"apt-get": "sudo apt-get install", "dnf": "sudo dnf install", "pacman": "sudo pacman -S"}
IN_PARALLEL = ["-n", "auto", "--maxprocesses", "4", "--dist", "loadfile"]
WITHOUT_WINDOW = {
    *("import", "export", "advise", "bench", "send", "merge", "labels", "bundle", "apply", "backup", "restore"),
    *("check", "erase", "cases", "summary", "log", "report", "doctor", "-h", "--help", "--version"),
}


def python_of(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def works(venv: Path) -> bool:
    try:
        return subprocess.run([python_of(venv), "-m", "pip", "--version"], capture_output=True).returncode == 0
    except OSError:
        return False


def create(venv: Path) -> None:
    say(f"Creating {venv} ...")
    if subprocess.run([sys.executable, "-m", "venv", "--clear", venv], stdout=sys.stderr).returncode:
        sys.exit("Python could not create an environment. On Debian and Ubuntu: sudo apt-get install python3-venv")


def install(root: Path, venv: Path, extras: set[str]) -> None:
    """Bring the environment up to date. A stamp is written only once pip has finished."""
    stamp, unfinished = venv / "installed.json", venv / "installing"
    # An editable install points at this folder, so a checkout that has moved needs another.
    recipe = hashlib.sha256((root / "pyproject.toml").read_bytes() + os.fsencode(root)).hexdigest()
    try:
        done = json.loads(stamp.read_text())
    except (OSError, ValueError):
        done = {"recipe": None, "extras": []}
    if (
        done["recipe"] == recipe
        and extras <= set(done["extras"])
        and python_of(venv).exists()
        and not unfinished.exists()
    ):
        return
    if not works(venv):
        create(venv)
    elif done["recipe"] == recipe:
        extras = extras | set(done["extras"])

    command: list[str | Path] = [python_of(venv), "-m", "pip", "install", "--disable-pip-version-check"]
    if unfinished.exists():
        say("The last install was interrupted, so its packages are written again.")
        command.append("--ignore-installed")  # pip takes a half-written package for a whole one
    wanted = f".[{','.join(sorted(extras))}]" if extras else "."
    say(f"Installing Capture Assistant{' with the training libraries' if extras else ''}. This is needed only once ...")
    unfinished.touch()
    status = subprocess.run([*command, "--editable", wanted], cwd=root, stdout=sys.stderr).returncode
    if status:
        sys.exit("The install did not finish. Mend what pip reports above, and run the same command again.")
    stamp.write_text(json.dumps({"recipe": recipe, "extras": sorted(extras)}))
    unfinished.unlink()


def missing_libraries(files: list[Path]) -> list[str]:
    if not files or not shutil.which("ldd"):
        return []
    report = subprocess.run(["ldd", *files], capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}).stdout
    return sorted(set(re.findall(r"(\S+) => not found", report)))


def advice_for(libraries: list[str], manager: str | None) -> str:
    text = f"Qt needs system libraries that are missing: {', '.join(libraries)}."
    names = [library.partition(".so")[0] for library in libraries]
    if manager is None or not any(name in PACKAGES for name in names):
        return f"{text} Install them with your system's package manager."
    column = list(INSTALLERS).index(manager)
    packages = sorted({PACKAGES[name][column] for name in names if name in PACKAGES})
    return f"{text} Install them with:\n\n    {INSTALLERS[manager]} {' '.join(packages)}\n"


def require_qt_libraries(venv: Path, platform: str) -> None:
    files = [
        *venv.glob("lib/python*/site-packages/PySide6/Qt/lib/libQt6Widgets.so.6"),
        *venv.glob(f"lib/python*/site-packages/PySide6/Qt/plugins/platforms/libq{platform}.so"),
    ]
    missing = missing_libraries(files) if sys.platform == "linux" else []
    if missing:
        sys.exit(advice_for(missing, next(filter(shutil.which, INSTALLERS), None)))


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Capture Assistant needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    python, first = python_of(VENV), arguments[0] if arguments else ""
    if first == "test":
        install(ROOT, VENV, {"train", "dev"})
        require_qt_libraries(VENV, "offscreen")
        return subprocess.run([python, "-m", "pytest", *(arguments[1:] or IN_PARALLEL)], cwd=ROOT).returncode
    if first == "trainer":
        install(ROOT, VENV, {"train"})
        return subprocess.run([python, "-m", "trainer", *arguments[1:]]).returncode
    install(ROOT, VENV, set())
    if first not in WITHOUT_WINDOW:
        usual = "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
        require_qt_libraries(VENV, os.environ.get("QT_QPA_PLATFORM", usual))
    return subprocess.run([python, "-m", "capture_assistant", *arguments]).returncode


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
