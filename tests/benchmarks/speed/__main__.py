"""Measures the speed of each part of the product beside a baseline. It needs the default backbone, and on Linux, Xvfb.

    python -m tests.benchmarks.speed [verdicts] [window] [cases] [training] [distributed] [--captures N] [--cases N]

With no part named, all run, which takes two cores about an hour. Where there is a GPU, the tests that need one
run first, and CUDA is measured too. Everything is measured on the virtual bench, so the captures are simulated.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

from capture_assistant.core.environment import cores
from tests.benchmarks.speed import station, training, verdicts
from tests.helpers import ROOT

PARTS = {
    "verdicts": verdicts.measure,
    "window": station.measure_window,
    "cases": station.measure_cases,
    "training": training.measure,
    "distributed": training.measure_distributed,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--captures", type=int, nargs="+", default=[500, 5000], help="to train on")
    parser.add_argument("--detail", choices=["auto", "off"], default="auto", help="of those runs")
    parser.add_argument("--seed", type=int, default=3, help="of those runs")
    parser.add_argument("--unseen", type=int, default=0, help="tablets on which a retrain is compared with a search")
    parser.add_argument("--cases", type=int, default=10_000, help="over which memory is watched")
    parser.add_argument("--keep", type=Path, help="a folder in which the rendered captures and models are kept")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part called {unknown.pop()}")
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    print(f"{platform.platform()}, {cores()} cores, {gpu}, torch {torch.__version__}")
    if torch.cuda.is_available():
        subprocess.run([sys.executable, "-m", "pytest", "-m", "gpu"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch, options.keep = Path(scratch), options.keep or Path(scratch)
        os.environ["CAPTURE_ASSISTANT_HOME"] = str(options.scratch / "home")
        for part in options.parts or PARTS:
            PARTS[part](options)


main()
