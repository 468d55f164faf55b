"""Provides the benchmarks' captures and models, and measures a command's time and memory."""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
import psutil

from capture_assistant.devices.simulated import tablets
from capture_assistant.devices.simulated.bench import FIRST_FREE_SERIES
from capture_assistant.devices.simulated.sample_folder import render_folder
from tests.helpers import UNSEEN_SERIES

PER_SPECIMEN = 5


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # at the peak
    output: str
    model_seconds: float | None = None  # until the file that --out names was written


def run_measured(module, *arguments):
    """Run a module as a program, and return its time, its peak memory and its output."""
    began, peak, model_seconds = time.perf_counter(), 0, None
    out = arguments[arguments.index("--out") + 1] if "--out" in arguments else None
    if out:
        out.unlink(missing_ok=True)
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            if out and model_seconds is None and out.exists():
                model_seconds = time.perf_counter() - began
            time.sleep(0.05)
        output = process.stdout.read()
    if process.returncode:
        sys.exit(output)
    return Cost(time.perf_counter() - began, peak / 1e6, output, model_seconds)


def rendered_folder(options, specimens, series=0, media="picture", captures=PER_SPECIMEN):
    folder = options.keep / f"{media}-{series}-{specimens}-{captures}"
    if not folder.exists():
        render_folder(folder, specimens, captures, FIRST_FREE_SERIES + series, media=media)
    return folder


def trained_model(options, media="picture"):
    """Return the path of a model that was trained with the defaults, training it on first use."""
    project, model = options.keep / media, options.keep / f"{media}.model"
    if not model.exists():
        folder = shutil.copytree(rendered_folder(options, 60, media=media), options.scratch / f"{media}-captures")
        # A model of square pictures would find a wide frame unfamiliar, and give it up to three more passes.
        for file in folder.rglob("*.png"):
            cv2.imwrite(str(file), widened(cv2.imread(str(file))))
        run_measured("capture_assistant", "import", project, folder)
        run_measured("trainer", "train", project, "--out", model)
    return model


def frames(count, sway=60):
    """Yield 1080p frames, with a sensor's noise, of a tablet that sways by this many pixels."""
    rng, home = np.random.default_rng(0), tablets.RIG.home
    light = tablets.render(tablets.Tablet.numbered(0, UNSEEN_SERIES), home, 1080)
    for number in range(count):
        yield widened(tablets.expose(light, home, rng), round(sway * np.sin(2 * np.pi * number / count)))


def widened(square, shift=0):
    """Return a square picture in a 16:9 frame, this many pixels to the right of the middle."""
    border = round(len(square) * 7 / 18)
    return cv2.copyMakeBorder(square, 0, 0, border + shift, border - shift, cv2.BORDER_REFLECT)


def print_row(name, *cells):
    print(f"  {name:52}" + "".join(f"{cell:>12}" for cell in cells), flush=True)
