import subprocess
import sys
from pathlib import Path

from tests.helpers import ROOT


def call(*command, cwd=None, env=None):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace", cwd=cwd, env=env)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def built(kind, edition, out, *options):
    return Path(
        call(sys.executable, ROOT / "packaging/build.py", kind, "--edition", edition, "--out", out, *options).strip()
    )
