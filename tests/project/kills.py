"""Kill the product at random moments, and see that nothing confirmed is lost.

    python -m tests.project.kills [200]

Each victim is forked, so that its time goes to the work and not to imports. SIGKILL stands in for a crash. A power
cut also loses what the system has not yet written, which this cannot show.
"""

import itertools
import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from capture_assistant import Advisor
from capture_assistant.config import DEMO_MODEL
from capture_assistant.devices.bench import FIRST_FREE_SERIES
from capture_assistant.devices.bench_folder import render_folder
from capture_assistant.jobs.options import Options
from capture_assistant.jobs.runs import RunStore
from capture_assistant.project import checking
from capture_assistant.project.importing import import_folder
from capture_assistant.project.project import Project
from capture_assistant.station import resuming
from capture_assistant.station.workflow import Workflow
from tests.helpers import ROOT, query, write_folder
from tests.project.cases import shoot
from trainer.evaluation.watch import Watch
from trainer.pipeline import train

IMPORTED = 40  # captures in each import


def capture(folder, say):
    with Project(folder) as project:
        flow = Workflow(project)
        flow.use(Advisor.load(DEMO_MODEL, "cpu"))
        if unfinished := resuming.newest_unfinished(project):
            flow.resume(unfinished)
        say("begun")
        for _ in range(12):
            if flow.decided:
                flow.next_specimen()
            shoot(flow, number=random.randrange(10**6))
            say(flow.step.shots[-1].capture_id)  # where the window would show the verdict


def importing(folder, say):
    first = random.randrange(10**9)
    source = write_folder(folder.parent / "in", [{"label": "", "specimen": first + n} for n in range(IMPORTED)], first)
    say("begun")
    import_folder(folder, source)


def training(folder, say):
    say("begun")
    train(folder, Options(backbone="tiny", device="cpu", augment="off", seed=random.randrange(999)), Watch())


def migration(folder, say):
    say("begun")
    Project(folder).close()


def attempt(work, folder, seconds=None):
    """Returns how long it ran, whether the kill found it at work, and the captures that it confirmed."""
    reading, writing = multiprocessing.Pipe(duplex=False)
    victim = multiprocessing.get_context("fork").Process(target=work, args=(folder, writing.send))
    victim.start()
    writing.close()
    reading.recv()
    began = time.monotonic()
    victim.join(seconds)
    victim.kill()
    victim.join()
    assert victim.exitcode in (0, -9), f"{work.__name__} failed"
    confirmed = set()
    try:
        while True:
            confirmed.add(reading.recv())
    except EOFError:
        return time.monotonic() - began, victim.exitcode == -9, confirmed


def captures_in(folder):
    """Of a project that opens, with every file whole, and every run's model."""
    with Project(folder) as project:
        found, runs = checking.check(project), RunStore(folder)
        assert found.missing + found.altered == ()
        assert all(project.models.load(run.model_id) and runs.charts(run.id) for run in runs.all())
        return {each.id for each in project.catalogue.captures()}


def old_project(folder):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.unpack_archive(ROOT / f"tests/fixtures/project-{random.randint(1, 3)}.zip", folder)
    return {row["id"] for row in query(folder, "SELECT id FROM captures WHERE withdrawn IS NULL")}


def main(scratch, wanted):
    os.environ["CAPTURE_ASSISTANT_HOME"] = str(scratch / "home")
    render_folder(scratch / "tablets", specimens=12, captures=3, series=FIRST_FREE_SERIES)
    import_folder(scratch / "project", scratch / "tablets")
    kills, lengths, confirmed_in_all = Counter(), {}, 0
    for work in itertools.cycle((capture, importing, training, migration)):
        if kills.total() >= wanted:
            break
        if kills[work.__name__] >= wanted / 4:
            continue
        folder = scratch / ("old" if work is migration else "project")
        before = old_project(folder) if work is migration else captures_in(folder)
        moment = random.uniform(0, lengths[work]) if work in lengths else None  # the first is only timed
        seconds, was_killed, confirmed = attempt(work, folder, moment)
        after = captures_in(folder)
        assert before | confirmed <= after, f"{work.__name__} lost a capture"
        assert work is not importing or len(after - before) in (0, IMPORTED), "half an import was kept"
        if not was_killed:
            lengths[work] = seconds
        kills[work.__name__] += was_killed
        confirmed_in_all += len(confirmed)
    print(f"{kills.total()} kills {dict(kills)}: none of {confirmed_in_all} confirmed shots was lost")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 200)
