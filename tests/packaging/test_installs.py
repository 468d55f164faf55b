"""The product as users get it: from a clone, a wheel, a git URL and a frozen build, away from this checkout."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.helpers import ROOT, assert_one_sentence, query, read_rows, wait_until

pytestmark = [pytest.mark.installer, pytest.mark.skipif(sys.platform != "linux", reason="drives the window with Xvfb")]


def call(*command, cwd=None, env=None):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=cwd, env=env)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def environment_with(folder, *requirements):
    call(sys.executable, "-m", "venv", folder)
    call(folder / "bin/pip", "install", *requirements)
    return folder / "bin"


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installs")
    yield folder
    shutil.rmtree(folder)  # several gigabytes


@pytest.fixture(scope="module")
def repository(scratch):
    """The working tree as one commit, so that what is tested is what is about to be committed."""
    folder = scratch / "repository"
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for command in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test"]):
        call("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def station(scratch, repository):
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", scratch / "wheels", repository)
    return environment_with(scratch / "station", next(scratch.glob("wheels/*.whl")))


@pytest.fixture
def takes_a_demo_shot(tmp_path, virtual_screen):
    """Starts a command on a virtual screen, and presses Space until the demo has stored a verdict."""
    env = virtual_screen

    def check(*command, demo="Demo"):
        app = subprocess.Popen(command, cwd=tmp_path, env=env, start_new_session=True)

        def has_verdict():
            assert app.poll() is None, "the app ended"
            keys = "search --onlyvisible --name Capture.Assistant windowfocus sleep 0.3 key space sleep 2"
            pressed = subprocess.run(["xdotool", *keys.split()], env=env, capture_output=True).returncode == 0
            return pressed and query(tmp_path / "home" / demo, "SELECT * FROM verdicts")

        try:
            return wait_until(has_verdict, seconds=600)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(app.pid, signal.SIGTERM)
            app.wait(30)

    return check


def test_a_fresh_clone_reaches_the_demo_without_torch(scratch, repository, takes_a_demo_shot):
    call("git", "clone", repository, scratch / "clone")
    assert takes_a_demo_shot(os.path.realpath(sys.executable), scratch / "clone/run.py")
    assert not list(scratch.glob("clone/.venv/lib/*/site-packages/torch"))


def test_without_the_extra_there_is_no_torch_and_it_still_advises(station, bench_folder, tmp_path, takes_a_demo_shot):
    assert "torch" not in call(station / "pip", "list")
    model = next(station.parent.glob("lib/*/site-packages/capture_assistant/assets/demo/tablets.model"))
    picture = bench_folder / read_rows(bench_folder)[0]["file_name"]
    assert json.loads(call(station / "capture-assistant", "advise", model, picture, "--json", cwd=tmp_path))["label"]
    training = subprocess.run([station / "capture-trainer", "train", tmp_path], capture_output=True, text=True)
    assert_one_sentence(training, "'train' extra")
    assert takes_a_demo_shot(station / "capture-assistant")


def test_a_frozen_build_without_torch_starts_the_demo(station, scratch, repository, takes_a_demo_shot):
    call(station / "pip", "install", "pyinstaller")
    call(station / "pyinstaller", repository / "packaging/station.spec", cwd=scratch)
    assert not list(scratch.glob("dist/**/libtorch*"))
    program = scratch / "dist/capture-assistant/capture-assistant"
    assert takes_a_demo_shot(program)
    assert takes_a_demo_shot(program, "--sound-demo", "--microphone", "virtual", demo="Sound demo")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_with_the_extra_it_imports_trains_advises_and_opens(
    source, station, scratch, repository, bench_folder, tmp_path, takes_a_demo_shot
):
    # Older pips refuse a URL without a host.
    url = next(scratch.glob("wheels/*.whl")).as_uri() if source == "wheel" else f"git+file://localhost{repository}"
    programs = environment_with(scratch / source, "--no-compile", f"capture-assistant[train] @ {url}")
    call(programs / "capture-assistant", "import", "project", bench_folder, cwd=tmp_path)
    call(programs / "capture-trainer", "train", "project", "--backbone", "tiny", "--out", "new.model", cwd=tmp_path)
    picture = bench_folder / read_rows(bench_folder)[0]["file_name"]
    assert json.loads(call(programs / "capture-assistant", "advise", "new.model", picture, "--json", cwd=tmp_path))[
        "label"
    ]
    assert takes_a_demo_shot(programs / "capture-assistant")
    shutil.rmtree(scratch / source)
