"""Validation runs as few of a transformer's blocks as do the job."""

import numpy as np
import pytest

from capture_assistant.advice.advisor import Advisor
from capture_assistant.model.onnx_engine import OnnxEngine
from capture_assistant.project.importing.importer import import_folder
from capture_assistant.runs.options import TrainingOptions
from capture_assistant.runs.presenter import describe_detail
from tests.helpers import small_transformer
from tests.trainer.tiny_problems import lamp_folder
from trainer import model_fitting
from trainer.evaluation.monitor import TrainingMonitor
from trainer.pipeline import train
from trainer.recipes import pruning

TAPS = (1, 2, 3, 4)
OPTIONS = TrainingOptions(device="cpu", colour="on", detail="off", resolution=56, int8=False)


@pytest.fixture
def lamps(tmp_path, monkeypatch):
    monkeypatch.setattr(model_fitting, "load_backbone", lambda *_: small_transformer(taps=TAPS))
    import_folder(tmp_path / "lamps", lamp_folder(tmp_path / "in", specimens=32))
    return tmp_path / "lamps"


@pytest.fixture
def passes(monkeypatch):
    """How many taps each pass through a network has."""
    taps, run_one = [], OnnxEngine._run_one

    def counted(self, pixels):
        features, patches = run_one(self, pixels)
        taps.append(len(features) // 64)
        return features, patches

    monkeypatch.setattr(OnnxEngine, "_run_one", counted)
    return taps


@pytest.mark.parametrize("precision", ["float", "int8"])
def test_a_truncated_network_gives_the_first_of_the_whole_ones_outputs(precision):
    whole = small_transformer(taps=(2, 4, 6))
    short = whole.truncated(3)
    batch = np.random.default_rng(0).integers(256, size=(2, 32, 32, 3), dtype=np.uint8)
    deep, shallow = (OnnxEngine(each, precision).activations(batch) for each in (whole, short))
    assert short.spec.network.taps == (2, 4)
    assert len(short.data) < 0.8 * len(whole.data)
    assert shallow.features == pytest.approx(deep.features[:, :128], abs=1e-5)
    assert shallow.patches == pytest.approx(deep.patches[..., :64], abs=1e-5)
    assert whole.truncated(6) is whole


def test_blocks_that_add_nothing_are_dropped_and_no_capture_is_read_twice(lamps, passes, monkeypatch):
    monkeypatch.setattr(pruning, "_MAX_ACCURACY_LOSS", 1)
    monkeypatch.setattr(pruning, "_MAX_LOG_LOSS_RISE", 10)
    model, run = train(lamps, OPTIONS, TrainingMonitor())
    assert model.manifest.backbone.network.taps == (1, 2)
    assert (passes.count(4), passes.count(3)) == (96, 0)
    assert passes.count(2) < 10  # the check inputs
    assert "first 2 blocks" in " ".join(describe_detail(run.training.choices))
    verdicts = [Advisor(model).new_case().add(lamps.parent / f"in/{3 * n + 1}.png", {"lamp": "b"}) for n in range(8)]
    assert [verdict.label for verdict in verdicts] == ["0", "1"] * 4


def test_blocks_that_the_label_needs_are_kept(lamps, monkeypatch):
    run_one = OnnxEngine._run_one

    def only_the_last_tap_sees(self, pixels):
        features, patches = run_one(self, pixels)
        features[:192] = np.random.default_rng(int(pixels.sum())).normal(0, 0.01, 192)[: len(features)]
        return features, patches

    monkeypatch.setattr(OnnxEngine, "_run_one", only_the_last_tap_sees)
    model, run = train(lamps, OPTIONS, TrainingMonitor())
    assert (model.manifest.backbone.network.taps, run.training.choices.depth) == (TAPS, None)
    assert len(list(lamps.glob("cache/features-*"))) == 1


def test_a_depth_that_is_asked_for_is_taken(lamps, passes):
    model, _ = train(lamps, OPTIONS.model_copy(update={"depth": 3}), TrainingMonitor())
    assert (model.manifest.backbone.network.depth, set(passes)) == (3, {3})
