import numpy as np
import pytest

from trainer.calibration.selective_prediction import RiskCoverageCurve
from trainer.evaluation.bootstrap import ClusterBootstrap
from trainer.evaluation.model_selection import choose, is_non_inferior


def curve_of(confidences, right, cases_per_specimen=1, floor=0.0):
    return RiskCoverageCurve.of(
        np.array(confidences, float), np.array(right), np.full(len(right), 1 / cases_per_specimen), floor
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_estimate_takes_the_most_cases_that_keep_to_the_rate(seed):
    rng = np.random.default_rng(seed)
    confidences = rng.uniform(0.6, 1, 60).round(2)
    right = rng.random(60) < confidences
    allowed = [cut for cut in confidences if np.mean(~right[confidences >= cut]) <= 0.1]
    threshold = curve_of(confidences, right).estimated(0.1)
    assert (confidences >= threshold).tolist() == (confidences >= min(allowed, default=9)).tolist()


def test_a_coin_toss_is_not_accepted_just_because_the_average_allows_it():
    assert curve_of([0.99] * 99 + [0.5], [True] * 100, floor=0.8).guaranteed(0.05) == 0.8


def test_a_faultless_record_guarantees_5_percent_from_45_specimens_however_many_cases_each_has():
    assert curve_of([0.99] * 45, [True] * 45).guaranteed(0.05) is not None
    few = curve_of([0.99] * 440, [True] * 440, cases_per_specimen=10)
    assert few.guaranteed(0.05) is None
    assert 45 <= 44 * few.growth_needed(0.05) < 50


def test_no_number_of_specimens_helps_a_classifier_that_is_too_often_wrong():
    assert curve_of([0.9] * 100, [True] * 90 + [False] * 10).growth_needed(0.05) is None


def test_a_guarantee_is_broken_no_more_often_than_it_says_where_the_estimate_is_broken_often():
    """Confidences are uniform from 0.7 and calibrated, so the true rate above t is (1 − t) / 2."""
    rng, broken = np.random.default_rng(0), []
    for _ in range(300):
        confidences = rng.uniform(0.7, 1, 800)
        seen = curve_of(confidences, rng.random(800) < confidences)
        broken.append([(1 - (cut or 1)) / 2 > 0.08 for cut in (seen.guaranteed(0.08), seen.estimated(0.08))])
    guaranteed, estimated = np.mean(broken, axis=0)
    assert 0 < guaranteed <= 0.1
    assert estimated > 0.4


def test_copies_of_a_specimen_do_not_narrow_an_interval():
    right = np.arange(40) % 4 > 0
    assert ClusterBootstrap(np.arange(40).repeat(10)).percent(right.repeat(10)) == pytest.approx(
        ClusterBootstrap(np.arange(40)).percent(right)
    )


def test_a_rival_wins_by_a_steady_lead_and_not_by_one_lucky_specimen():
    default, groups = np.ones(120), np.arange(120) // 3
    assert choose([default, np.where(groups == 0, 0, 1.02)], groups) == 0
    assert choose([default, default + 0.1, default - 0.01 * (1 + groups % 2)], groups) == 2
    assert choose([default, default - 0.5], groups // 2) == 0  # too few specimens to tell


@pytest.mark.parametrize(
    ("true_rise", "spread", "least", "most"),
    [(0.02, 0.02, 0, 0), (0.01, 0.02, 0, 0.05), (0, 0.02, 0.95, 1), (-0.1, 0.02, 1, 1), (-0.1, 0.2, 0, 0)],
    ids=["worse", "at the margin", "alike", "better", "seemingly better, but noisy"],
)
def test_a_candidate_is_non_inferior_only_where_the_sample_shows_it(true_rise, spread, least, most):
    rng, default, groups = np.random.default_rng(0), np.ones(500), np.arange(500) // 5
    rises = rng.normal(true_rise, spread, (400, 100))[:, groups]
    assert least <= np.mean([is_non_inferior(default + rise, default, groups, 0.01) for rise in rises]) <= most
