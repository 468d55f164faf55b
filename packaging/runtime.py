"""A Python of the app's own: the interpreter from conda-forge, and the libraries as wheels.

Nothing is frozen. So the trainer and the child processes start as they do from source, a user can replace the LGPL's
libraries, and Windows can be built on Linux.
"""

from __future__ import annotations

import os
import re
import shutil
from importlib import metadata
from pathlib import Path

from target import NAME, PINS, PYTHON, ROOT, BuildError, Target, pinned, remove, require, run, sha256, write

_SUBDIRS = {"deb": "linux-64", "windows": "win-64"}
_PLATFORMS = {"deb": "x86_64-manylinux_2_34", "windows": "x86_64-pc-windows-msvc"}
_LEFT_OUT = ("pillow-heif", "triton")  # the first links x265, which is under the GPL; the second serves torch.compile
_DOWNLOAD = "import sys, huggingface_hub; print(huggingface_hub.hf_hub_download(*sys.argv[1:]))"


def make_tools(target: Target) -> None:
    _create(target.tools, *pinned("tools.txt"))
    run(target.uv, "pip", "install", "--python", target.python, "--no-deps", *pinned("tools-python.txt"))


def make_runtime(target: Target) -> None:
    """The pins name every package, so nothing comes along unasked: readline is under the GPL."""
    specs = pinned(f"{_SUBDIRS[target.kind]}.txt")
    if (target.kind, target.edition, target.cuda) == ("deb", "full", False):
        specs += pinned("linux-64-torch.txt")  # the wheel of torch for Linux brings gigabytes of CUDA
    moved = ["--relocate-prefix", f"/opt/{NAME}"] if target.kind == "deb" else []
    _create(target.runtime, "--platform", _SUBDIRS[target.kind], "--no-deps", "--always-copy", *moved, *specs)
    remove(target.packages, "pip", "pip-*")  # micromamba adds it to any Python
    remove(target.runtime, "conda-meta/pip-*")
    if target.kind == "windows" and os.name != "nt":
        remove(target.runtime, "lib", "bin")  # made in Linux's layout, and the same folder as Lib on Windows
    write(target.runtime / "edition.txt", f"{target.name}\n")


def add_app(target: Target) -> None:
    wheels, extra = target.work / "wheels", "[train]" if target.edition == "full" else "[cuda]" * target.cuda
    run(target.uv, "build", "--wheel", "--no-build-isolation", "--python", target.python, "--out-dir", wheels, ROOT)
    write(target.work / "left-out.txt", "\n".join(_LEFT_OUT))
    run(
        *(target.uv, "pip", "install", "--python", target.python, "--target", target.packages, "--link-mode", "copy"),
        *("--python-platform", _PLATFORMS[target.kind], "--python-version", PYTHON, "--only-binary", ":all:"),
        *("--constraints", PINS / "python.txt", "--excludes", target.work / "left-out.txt"),
        *(("--torch-backend", "cu130") if target.cuda and target.kind == "windows" else ()),
        f"{NAME}{extra} @ {next(wheels.glob('*.whl')).as_uri()}",
    )
    remove(target.packages, "bin", "Scripts", ".lock", "*.dist-info/direct_url.json", "*.dist-info/uv_*.json")
    known = {normal(line.partition("==")[0]) for line in pinned("python.txt")} | {NAME}
    if strays := {normal(each.name) for each in metadata.distributions(path=[str(target.packages)])} - known:
        raise BuildError(f"{', '.join(sorted(strays))} has no pin, so renew packaging/pins/python.txt.")


def add_backbones(target: Target) -> None:
    for name, file, expected in map(str.split, pinned("backbones.txt")):
        source = Path(run(target.python, "-c", _DOWNLOAD, name, file, env={"HF_HUB_DISABLE_TELEMETRY": "1"}).strip())
        if sha256(source) != expected:
            raise BuildError(f"{file} of {name} is not the one in packaging/pins/backbones.txt.")
        folder = target.packages / "capture_assistant/assets/backbones" / name.replace("/", "--")
        folder.mkdir(exist_ok=True)
        shutil.copyfile(source, folder / file)


def compile_modules(target: Target) -> None:
    """Users cannot write there, so each start would compile them anew. Installers do not keep files' times."""
    remove(target.runtime, "**/__pycache__")
    run(
        *(target.python, "-m", "compileall", "-qq", "-j0", "--invalidation-mode", "unchecked-hash"),
        *("-s", target.stage, "-p", "/", "-x", r"py312_intrinsics", target.library),  # that one is for a later Python
    )


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _create(prefix: Path, *arguments: str) -> None:
    micromamba = require("micromamba", "conda-forge's installer")
    options = ("--yes", "--no-pyc", "--override-channels", "--channel", "conda-forge", "--prefix", prefix)
    run(micromamba, "create", *options, *arguments, env={"CONDA_OVERRIDE_WIN": "10"})
