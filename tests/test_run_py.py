"""run.py, on a project small enough to install without a network."""

import subprocess

import pytest

import run

BACKEND = """
import os, pathlib, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    with open("builds", "a") as builds:
        builds.write("x")
    if os.path.exists("interrupt"):
        raise KeyboardInterrupt
    with zipfile.ZipFile(pathlib.Path(folder, "toy-1-py3-none-any.whl"), "w") as wheel:
        wheel.writestr("toy.py", "")
        wheel.writestr("toy-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: toy\\nVersion: 1\\n")
        wheel.writestr("toy-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("toy-1.dist-info/RECORD", "")
    return "toy-1-py3-none-any.whl"
"""


@pytest.mark.slow
def test_an_install_happens_once_and_recovers_from_an_interruption(tmp_path, capfd):
    (tmp_path / "backend.py").write_text(BACKEND)
    (tmp_path / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )
    venv = tmp_path / ".venv"
    (venv / "bin").mkdir(parents=True)  # as an interruption of its creation leaves it
    (tmp_path / "interrupt").touch()
    with pytest.raises(SystemExit, match="run the same command again"):
        run.install(tmp_path, venv, set())

    (tmp_path / "interrupt").unlink()
    run.install(tmp_path, venv, {"train"})
    assert "interrupted" in capfd.readouterr().err
    assert subprocess.run([run.python_of(venv), "-c", "import toy"]).returncode == 0

    builds = (tmp_path / "builds").read_text()
    run.install(tmp_path, venv, set())
    run.install(tmp_path, venv, {"train"})
    assert (tmp_path / "builds").read_text() == builds


@pytest.mark.parametrize(
    ("manager", "command"),
    [
        ("apt-get", "sudo apt-get install libegl1 libxcb-cursor0"),
        ("dnf", "sudo dnf install libglvnd-egl xcb-util-cursor"),
        (None, "your system's package manager"),
    ],
)
def test_missing_libraries_are_named_with_the_command_that_installs_them(manager, command):
    advice = run.advice_for(["libEGL.so.1", "libxcb-cursor.so.0"], manager)
    assert "libEGL.so.1, libxcb-cursor.so.0" in advice
    assert command in advice
