import numpy as np
import pytest

from capture_assistant import CaptureAssistantError
from capture_assistant.advice.arrays import Linear
from capture_assistant.advice.heat_maps import HeatMaps, class_activation_maps
from capture_assistant.media.regions import Box
from capture_assistant.model.engine import make_check, open_engine
from tests.helpers import small_transformer, spoken_word, tablet_picture


def hottest(heat):
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    return (column + 0.5) / heat.shape[1], (row + 0.5) / heat.shape[0]


@pytest.mark.parametrize("kind", ["resnet", "picture", "sound"])
def test_a_class_activation_map_averages_to_its_labels_logit(kind, demo_model):
    backbone = demo_model.backbone if kind == "resnet" else small_transformer(kind)
    engine = open_engine(backbone, "cpu")
    features, patches = engine.activations(make_check(engine, backbone.shape)["inputs"])
    weight = np.random.default_rng(0).standard_normal((3, features.shape[1]))
    if kind != "resnet":  # the class token and the trend belong to no patch
        weight.reshape(3, 2, 2, -1)[:, :, int(kind == "sound")] = 0
    classifier = Linear(weight, np.zeros(3))
    maps = class_activation_maps(backbone.spec, classifier, features[1], patches[0])
    logits = classifier(features[0] - features[1])
    assert maps.mean(axis=(1, 2)) == pytest.approx(logits - logits.mean(), abs=1e-2)


def test_a_map_lies_over_the_part_that_the_network_saw():
    evidence = np.ones((1, 4, 4))
    evidence[0, 1, 2] = 9
    heat = HeatMaps(evidence, Box(0.25, 0, 0.75, 1)).of_label(0)
    assert hottest(heat) == pytest.approx((0.25 + 0.5 * 2.5 / 4, 1.5 / 4), abs=0.01)
    assert not heat[:, :30].any()
    assert heat[:, 34:94].all()


def test_the_map_is_of_the_verdicts_label_and_of_the_last_usable_shot(advisor):
    case = advisor.new_case()
    assert case.heat_map() is None
    verdict = case.add(tablet_picture("cracked", advisor.home), advisor.home)
    heat = case.heat_map()
    other = next(label for label in advisor.labels if label != verdict.label)
    assert np.array_equal(heat, case.heat_map(verdict.label))
    assert not np.allclose(heat, case.heat_map(other))
    assert case.add(np.zeros((64, 64, 3), np.uint8), advisor.home).reason == "too dark"
    assert np.array_equal(heat, case.heat_map())
    with pytest.raises(CaptureAssistantError, match="no label called 'dented'"):
        case.heat_map("dented")


@pytest.mark.parametrize("second", [1, 7])
def test_the_map_of_a_long_recording_lies_where_the_word_is(listening_advisor, second):
    word, rate = spoken_word("stop", listening_advisor.home)
    samples = 1e-4 * np.random.default_rng(0).standard_normal(10 * rate).astype(np.float32)
    samples[second * rate :][: len(word)] += word
    case = listening_advisor.new_case()
    case.add((samples, rate), listening_advisor.home)
    assert second < 10 * hottest(case.heat_map())[0] < second + len(word) / rate
