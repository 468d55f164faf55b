"""Times import and training, as whole commands, beside bare passes of the backbone over the same captures."""

import json
import shutil
import time

import numpy as np
import torch
from PIL import Image

from capture_assistant.core.files import digest
from capture_assistant.media.image import pictures
from capture_assistant.model.engine import describe_engine
from capture_assistant.model.networks import Network
from capture_assistant.runs.options import TrainingOptions
from capture_assistant.tasks.events import Finished, ModelReady
from capture_assistant.tasks.requests import TrainingRequest
from capture_assistant.tasks.standby import StandbyTrainer
from tests.benchmarks.speed.material import PER_SPECIMEN, print_row, rendered_folder, run_measured
from tests.benchmarks.speed.verdicts import transform_for
from trainer.backbones import load_backbone
from trainer.data.features import engine_for
from trainer.parallel import device_for

BATCH, NEW_SPECIMENS, SEEDS = 32, 20, 3
EAGER_FILES = 500  # the pass in eager torch is timed on no more, and scaled up
STANDBY_SECONDS = 6  # from opening the Train page to the click
SCORES = ("first_shot", "with_advice")


def measure(options):
    backbone = load_backbone("facebook/dinov2-small")
    for captures in options.captures:
        folder, project = rendered_folder(options, captures // PER_SPECIMEN), options.scratch / f"training-{captures}"
        files = sorted(file for file in folder.rglob("*") if file.suffix in pictures.SUFFIXES)
        print(f"\n{len(files):,} captures")
        print_row("Copying and hashing the files", f"{timed(copy, files, options.scratch / 'copy'):.1f} s")
        show("Import", run_measured("capture_assistant", "import", project, folder))
        bare = timed(eager_pass, backbone, files[:EAGER_FILES]) * max(1, len(files) / EAGER_FILES)
        print_row("A bare batched pass in eager torch", f"{bare:.1f} s")
        engine = engine_for(backbone, "auto", int8=True)
        on_engine = timed(engine_pass, engine, backbone, files)
        print_row(
            f"A bare pass on our engine, {describe_engine(engine)}",
            f"{on_engine:.1f} s",
            "",
            f"{on_engine / bare:.2f}×",
        )
        measure_runs(options, project, on_engine)


def measure_runs(options, project, bare):
    """Time a first run and a retrain: as a command, and as the window runs them after caching the features."""
    model, watched = options.scratch / "trained.model", project.with_name(f"{project.name}-in-window")
    shutil.copytree(project, watched)
    chosen = TrainingOptions(detail=options.detail, seed=options.seed)

    def show_times(name, ready, whole, memory=""):
        print_row(name, f"{ready:.1f} s", f"{whole:.1f} s", memory, f"{ready / bare:.2f}×")

    def train(name, *more):
        arguments = "--out", model, "--detail", chosen.detail, "--seed", chosen.seed, *more
        cost = run_measured("trainer", "train", project, *arguments)
        show_times(name, cost.model_seconds or cost.seconds, cost.seconds, f"{cost.megabytes:.0f} MB")

    def train_in_window(name):
        move_cached_features(project, watched)
        show_times(name, *time_on_standby(TrainingRequest(project=watched, options=chosen)))
        move_cached_features(watched, project)

    def show_accuracy():
        if options.unseen:
            unseen = rendered_folder(options, options.unseen, series=2, captures=6)
            results = json.loads(run_measured("trainer", "evaluate", model, unseen, "--json").output.splitlines()[-1])
            print_row("  on unseen tablets: first shot, with advice", *(f"{results[key]:.1%}" for key in SCORES))

    print_row("", "model", "and plots", "memory", "of a pass")
    train("A first run, as a command")
    train_in_window("In the window, with the features cached")
    for each in (project, watched):
        run_measured("capture_assistant", "import", each, rendered_folder(options, NEW_SPECIMENS, series=1))
    train(f"A retrain with {NEW_SPECIMENS} new specimens, as a command")
    show_accuracy()
    train_in_window("In the window, with the features cached")
    train("A full search in its place, as a command", "--search", "full")
    show_accuracy()


def move_cached_features(source, target):
    """Move what the backbone computed to another project. What a project's own runs have left stays with it."""
    (target / "cache").mkdir(exist_ok=True)
    for folder in (source / "cache").iterdir():
        if folder.name != "checkpoints":
            folder.rename(target / "cache" / folder.name)


def time_on_standby(request):
    """Return the seconds from a click on Train until the model is ready, and until its plots are."""
    times = {}
    standby = StandbyTrainer(lambda event: times.setdefault(type(event), time.perf_counter()))
    standby.start()
    time.sleep(STANDBY_SECONDS)
    began = time.perf_counter()
    ending = standby.run(request).wait()
    assert isinstance(ending, Finished), ending
    return times[ModelReady] - began, times[Finished] - began


def measure_distributed(options):
    """Print the accuracy on unseen tablets, with each seed trained in one process and in two."""
    project, unseen = options.scratch / "distributed", rendered_folder(options, 100, series=2, captures=18)
    run_measured("capture_assistant", "import", project, rendered_folder(options, 200))
    print(f"\n{f'finetune on the tiny backbone, mean of {SEEDS} seeds':54}{'first shot':>12}{'with advice':>12}")
    for processes in 1, 2:
        results, model = [], options.scratch / "distributed.model"
        for seed in range(SEEDS):
            launch = ("--standalone", "--nproc-per-node", processes, "-m", "trainer", "train", project, "--out", model)
            recipe = ("--recipe", "finetune", "--backbone", "tiny", "--seed", seed)
            device = "cuda" if torch.cuda.device_count() >= 2 else "cpu"
            run_measured("torch.distributed.run", *launch, *recipe, "--device", device)
            results.append(
                json.loads(run_measured("trainer", "evaluate", model, unseen, "--json").output.splitlines()[-1])
            )
        shares = (np.mean([result[key] for result in results]) for key in SCORES)
        print_row(f"torchrun with {processes}", *(f"{share:.1%}" for share in shares))


def show(name, cost):
    print_row(name, f"{cost.seconds:.1f} s", f"{cost.megabytes:.0f} MB")


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def copy(files, folder):
    folder.mkdir(exist_ok=True)
    for file in files:
        shutil.copy(file, folder / digest(file.read_bytes()))


@torch.inference_mode()
def eager_pass(backbone, files):
    device = device_for("auto")
    network, transform = Network.from_backbone(backbone).to(device), transform_for(backbone.spec.preprocessing)
    for start in range(0, len(files), BATCH):
        batch = torch.stack([transform(Image.open(file).convert("RGB")) for file in files[start : start + BATCH]])
        network.body(batch.to(device))[0].cpu()


def engine_pass(engine, backbone, files):
    prepare = backbone.spec.preprocessing.prepare
    for start in range(0, len(files), BATCH):
        engine.features(np.stack([prepare(file).pixels for file in files[start : start + BATCH]]))
