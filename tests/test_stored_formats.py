"""What a release stored must open, whole, in every later one. Never remake a fixture: add one for each new version."""

import json
import shutil

import pytest

from capture_assistant import Advisor
from capture_assistant.files import digest
from capture_assistant.jobs.runs import RunStore
from capture_assistant.model.file import write_model
from capture_assistant.project.project import Project
from tests.helpers import ROOT, query


def test_version_1_of_the_project_the_run_and_the_model(tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/project-1.zip", tmp_path)
    runs = RunStore(tmp_path)
    (run,) = runs.all()
    assert (len(runs.labels(run.id)), len(runs.predictions(run.id)), len(runs.charts(run.id))) == (24, 24, 10)
    with Project(tmp_path) as project:
        *imported, shot = project.catalogue.captures()
        assert all(digest(project.path_of(each.file).read_bytes()) == each.file.digest for each in [*imported, shot])
        assert {each.id: each.specimen.label for each in imported} == runs.labels(run.id)
        assert project.catalogue.activated_models() == [run.model_id]
        write_model(project.models.load(run.model_id), tmp_path / "old.model")

    (stored,) = query(tmp_path, "SELECT * FROM verdicts")
    advisor = Advisor.load(tmp_path / "old.model", "cpu")
    verdict = advisor.new_case().add(project.path_of(shot.file), shot.setting)
    assert (advisor.model_id, verdict.status) == (stored["model_id"], stored["status"])
    assert verdict.probabilities == pytest.approx(json.loads(stored["probabilities"]), abs=1e-3)


def test_version_2_of_the_model(tmp_path):
    """A pair of ResNets that sees no colour, with hidden layers in its recommender, trained on simulated settings."""
    shutil.unpack_archive(ROOT / "tests/fixtures/model-2.zip", tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    advisor, shot = Advisor.load(tmp_path / "scratch.model", "cpu"), (tmp_path / "shot.png", expected["setting"])
    assert advisor.model_id == expected["id"]
    assert advisor._read(*shot).logits == pytest.approx(expected["logits"], abs=1e-3)
    assert advisor._read(*shot).level_scores == pytest.approx(expected["level_scores"], abs=1e-3)
