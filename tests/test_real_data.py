"""The default backbone on real photographs of specimens that it did not train on."""

import shutil

import numpy as np
import pytest

from capture_assistant import Advisor
from capture_assistant.jobs.events import ignore
from capture_assistant.jobs.options import Options
from capture_assistant.model.file import pack
from capture_assistant.project.importing import import_folder
from tests.helpers import read_rows, write_rows
from trainer.evaluation.scoring import evaluate
from trainer.evaluation.watch import Watch
from trainer.pipeline import train

pytestmark = [pytest.mark.real_data, pytest.mark.pretrained]


def copy_rows(source, rows, folder):
    for row in rows:
        (folder / row["file_name"]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / row["file_name"], folder / row["file_name"])
    write_rows(folder, rows)
    return folder


@pytest.fixture(scope="module")
def objects(public_data, tmp_path_factory):
    scratch, source = tmp_path_factory.mktemp("eth80"), public_data / "eth80"
    unseen = [row for row in read_rows(source) if row["specimen"].endswith(("9", "10"))]
    seen = [row for row in read_rows(source) if row not in unseen]
    import_folder(scratch / "project", copy_rows(source, seen[::5], scratch / "seen"))
    return train(scratch / "project", Options(), Watch())[0], copy_rows(source, unseen[::2], scratch / "unseen")


def test_advice_helps_on_unseen_objects(objects):
    model, unseen = objects
    results = evaluate(model, unseen, "cpu", ignore)
    assert results.with_advice > max(results.first_shot, 0.97)
    assert results.retakes_per_case < 0.7
    assert len(pack(model)) < 80e6


def test_a_model_of_objects_accepts_no_noise_and_no_skin(objects, public_data):
    advisor, rng = Advisor(objects[0]), np.random.default_rng(0)
    frames = [rng.normal(128, spread, (160, 160, 3)).clip(0, 255).astype(np.uint8) for spread in (0, 10, 80)]
    for capture in [*frames, *sorted(public_data.glob("ham10000/*/*.jpg"))[::16]]:
        assert advisor.new_case().add(capture, advisor.settings[0]).status != "accept"
