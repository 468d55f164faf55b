"""The plain summary of a run, for figures that are changed one at a time from those of a real one."""

import shutil

import pytest

from capture_assistant.core.intervals import Estimate
from capture_assistant.model.manifest import CoverageGap, RiskGuarantee
from capture_assistant.runs.store import RunStore
from capture_assistant.runs.summary import describe_decisions, summarise_run
from tests.helpers import ROOT


def about(value, radius=0.03):
    return Estimate(value=value, low=value - radius, high=min(value + radius, 1))


@pytest.fixture(scope="module")
def stored(trained):
    store = RunStore(trained[0])
    (run,) = store.all()
    return run, store.figures(run.id)


@pytest.mark.parametrize(
    ("accepted", "right", "headline"),
    [
        (0.81, about(0.95), "It decides 8 cases in 10, and is right on 95% of those (92 to 98)."),
        (0.12, about(0.95), "It decides 1 case in 10, and is right on 95% of those (92 to 98)."),
        (0.026, about(0.95), "It decides 3 cases in 100, and is right on 95% of those (92 to 98)."),
        (0.998, about(0.997), "It decides 99 cases in 100, and is right on 99% of those (97 to 100)."),
        (1.0, about(1.0), "It decides every case, and is right on 100% (97 to 100)."),
        (0.0, None, "It is not yet sure enough to decide a case by itself, so a person would check them all."),
    ],
)
def test_the_headline_never_rounds_up_to_all_or_down_to_none(stored, accepted, right, headline):
    changes = {"accepted": about(accepted), "right_when_accepted": right}
    assert describe_decisions(stored[1].by_set["held-out"].model_copy(update=changes)) == headline


@pytest.mark.parametrize(
    ("cracked", "doubling_gain", "promise", "words"),
    [
        ((38, 0.7), 0.05, {}, "Next, collect about 40 more of cracked."),
        ((4, 1.0), 0.0, {}, "Next, collect about 20 more of cracked."),
        ((38, 0.7), 0.002, {}, "a setting that shows cracked better"),
        ((38, 0.95), 0.05, {"specimens_needed": 131}, "about 80 more specimens, to guarantee"),
        ((38, 0.95), 0.05, {}, "score it on a test set"),
        (
            (38, 0.7),
            0.05,
            {"gaps": (CoverageGap(axis="lamp", level="side", labels=("sound",)),)},
            "sound under lamp side",
        ),
    ],
)
def test_the_next_step_goes_for_what_holds_the_model_back(stored, cracked, doubling_gain, promise, words):
    run, figures = stored
    held_out = figures.by_set["held-out"]
    by_label = {}
    for label, own in held_out.by_label.items():
        specimens, recall = cracked if label == "cracked" else (50, 0.97)
        by_label[label] = own.model_copy(update={"specimens": specimens, "recall": about(recall)})
    by_set = {"held-out": held_out.model_copy(update={"by_label": by_label})}
    figures = figures.model_copy(update={"by_set": by_set, "doubling_gain": about(doubling_gain)})
    run = run.model_copy(update={"promise": RiskGuarantee(guaranteed=False, **promise)})
    assert words in summarise_run(run, figures).next_step


def test_the_specimens_that_a_guarantee_needs_are_a_round_number(stored):
    run = stored[0].model_copy(update={"promise": RiskGuarantee(guaranteed=False, specimens_needed=3548)})
    assert summarise_run(run, stored[1]).basis.endswith("a guarantee needs about 3,500 specimens.")


@pytest.mark.parametrize("head", ["pooled", "both"])
def test_the_summary_says_when_the_learning_curve_is_not_of_the_whole_model(stored, head):
    run, figures = stored
    training = run.training.model_copy(update={"choices": run.training.choices.model_copy(update={"head": head})})
    summary = summarise_run(run.model_copy(update={"training": training}), figures)
    assert ("leaves out the patch head" in summary.basis) == (head == "both")


def test_a_real_runs_summary_gives_its_gain_and_what_it_confuses(stored):
    run, figures = stored
    findings = " ".join(summarise_run(run, figures).findings)
    assert f"Retakes add {round(100 * (run.held_out.with_advice - run.held_out.first_shot))} points (" in findings
    assert "It most often confuses" in findings


def test_a_run_of_an_older_release_is_summarised_without_intervals(tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/project-3.zip", tmp_path)
    store = RunStore(tmp_path)
    (run,) = store.all()
    summary = summarise_run(run, store.figures(run.id))
    assert f"{run.held_out.with_advice:.0%}" in summary.headline
    assert "train again" in summary.next_step
