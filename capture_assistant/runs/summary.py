"""Says in plain words how good a run's model is, where it errs, and what to do next."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from capture_assistant.core.i18n import tr, tr_plural
from capture_assistant.core.intervals import Estimate
from capture_assistant.core.text import join_words, plain
from capture_assistant.runs.collection_advice import MIN_RECALL
from capture_assistant.runs.figures import WITH_SIMULATED, CaseSet, Figures, RunFigures
from capture_assistant.runs.limitations import describe_gaps, describe_limitations
from capture_assistant.runs.next_step import CollectForGuarantee, CollectLabels, LookAtMistakes, NextStep, next_step
from capture_assistant.runs.presenter import describe_guarantee
from capture_assistant.runs.store import Run

_USEFUL_SHARE = 0.5  # of the cases; a model that decides fewer leaves most of the work to a person
_FEW_SPECIMENS = 30
_MAX_WEAK_LABELS = 3
_MIN_CONFUSED_SPECIMENS = 2  # one may be a wrong label, or chance
_BASES: dict[CaseSet, str] = {
    "held-out": tr("From {cases:,} real captures of {specimens:,} specimens, each judged without training on it."),
    "test": tr("From the test set: {cases:,} real captures of {specimens:,} specimens."),
    "held-out-simulated": tr("From {cases:,} cases of {specimens:,} specimens, most of them simulated copies."),
    "test-simulated": tr(
        "From the test set: {cases:,} cases of {specimens:,} specimens, most of them simulated copies."
    ),
}
_BENCH_BASIS = tr("From {cases:,} captures of {specimens:,} specimens. Some or all come from a simulated device.")


@dataclass(frozen=True)
class Summary:
    """The sentences that sum a run up, in the order in which they are read."""

    headline: str
    findings: tuple[str, ...]
    next_step: str
    basis: str  # what the figures rest on, and how far the error limit can be trusted


def summarise_run(run: Run, figures: RunFigures | None, case_set: CaseSet = "held-out") -> Summary:
    """Return the summary of one set of a run's cases. ``figures`` is None for a run of an older release."""
    limitations = describe_limitations(each for each in run.limitations if each != "accepts nothing")
    guarantee = describe_guarantee(run.promise, run.options.max_error)
    if figures is None:
        headline = tr(
            "It decides {accepted:.0%} of cases, and its best guess is right in {right:.0%} of all.",
            accepted=run.held_out.accepted,
            right=run.held_out.with_advice,
        )
        return Summary(headline, tuple(limitations), tr("Next, train again, for figures with intervals."), guarantee)
    shown = figures.by_set[case_set]
    is_from_simulator = run.training and run.training.simulated and case_set not in WITH_SIMULATED.values()
    basis = (_BENCH_BASIS if is_from_simulator else _BASES[case_set]).format(
        cases=shown.cases, specimens=shown.specimens
    )
    threshold = [tr("It decides from {confidence:.0%} confidence.", confidence=figures.accept_from)]
    has_patch_head = run.training and run.training.choices.head != "pooled"
    curve = [tr("The learning curve leaves out the patch head, so it runs lower.")] if has_patch_head else []
    if figures.accept_from > 1:
        threshold.clear()
    return Summary(
        headline=" ".join(filter(None, [_describe_shortfall(shown), describe_decisions(shown)])),
        findings=(*_findings(figures, case_set), *limitations),
        next_step=_describe_next_step(next_step(run, figures), run),
        basis=" ".join([basis, tr("Brackets hold 95% intervals."), *threshold, guarantee, *curve]),
    )


def describe_decisions(figures: Figures) -> str:
    """Return how many cases the model decides by itself, and how often it is right on those."""
    if figures.right_when_accepted is None:
        return tr("It is not yet sure enough to decide a case by itself, so a person would check them all.")
    right, share = _percentages(figures.right_when_accepted), figures.accepted.value
    if share == 1:
        return tr("It decides every case, and is right on {value}% ({low} to {high}).", **right)
    if 0.1 <= share < 0.95:
        return tr_plural(
            "It decides {count} case in 10, and is right on {value}% of those ({low} to {high}).",
            "It decides {count} cases in 10, and is right on {value}% of those ({low} to {high}).",
            round(10 * share),
            **right,
        )
    return tr_plural(
        "It decides {count} case in 100, and is right on {value}% of those ({low} to {high}).",
        "It decides {count} cases in 100, and is right on {value}% of those ({low} to {high}).",
        min(max(round(100 * share), 1), 99),
        **right,
    )


def _describe_shortfall(figures: Figures) -> str:
    """Return a warning if it decides few cases, since the few that it does decide can make it sound good."""
    return tr("It is not good enough to work alone yet.") if 0 < figures.accepted.value < _USEFUL_SHARE else ""


def _findings(figures: RunFigures, case_set: CaseSet) -> Iterator[str]:
    shown = figures.by_set[case_set]
    right = _percentages(shown.with_advice)
    if 0 < shown.accepted_specimens < _FEW_SPECIMENS:
        yield tr_plural(
            "That rests on only {count} specimen.", "That rests on only {count} specimens.", shown.accepted_specimens
        )
    if shown.right_when_accepted is None:
        yield tr("Its best guess is right on {value}% of cases ({low} to {high}).", **right)
    elif shown.accepted.value < 1:
        yield tr(
            "The rest go to a person. Over all cases, its best guess is right on {value}% ({low} to {high}).", **right
        )
    recalls = {label: each.recall for label, each in shown.by_label.items() if each.recall}
    weak = [label for label in recalls if 100 * recalls[label].value < MIN_RECALL]
    if weak:
        rates = [
            tr("{value}% of {label} ({low} to {high})", label=plain(label), **_percentages(recalls[label]))
            for label in sorted(weak, key=lambda label: recalls[label].value)[:_MAX_WEAK_LABELS]
        ]
        yield tr("At its weakest, it finds {rates}.", rates=join_words(rates))
    if (confusion := shown.most_confused) and confusion.specimens >= _MIN_CONFUSED_SPECIMENS:
        first, second = map(plain, confusion.labels)
        yield tr("It most often confuses {first} and {second}.", first=first, second=second)
    if case_set in WITH_SIMULATED.values():
        yield _describe_gain(shown.gain, is_simulated=True)
    elif shown.has_retakes:
        yield _describe_gain(shown.gain, is_simulated=False)
    elif (simulated := figures.by_set.get(WITH_SIMULATED[case_set])) and simulated.has_retakes:
        yield _describe_gain(simulated.gain, is_simulated=True)
    if case_set == "held-out" and (test := figures.by_set.get("test")):
        yield tr_plural(
            "On the test set’s {count} specimen, its best guess is right on {value}% ({low} to {high}).",
            "On the test set’s {count} specimens, its best guess is right on {value}% ({low} to {high}).",
            test.specimens,
            **_percentages(test.with_advice),
        )


def _describe_gain(gain: Estimate, *, is_simulated: bool) -> str:
    points, low, high = (round(100 * end) for end in (gain.value, gain.low, gain.high))
    if gain.low > 0 and points:
        if is_simulated:
            return tr_plural(
                "In simulation, retakes add {count} point ({low} to {high}). Real ones have not been measured.",
                "In simulation, retakes add {count} points ({low} to {high}). Real ones have not been measured.",
                points,
                low=low,
                high=high,
            )
        return tr_plural(
            "Retakes add {count} point ({low} to {high}).",
            "Retakes add {count} points ({low} to {high}).",
            points,
            low=low,
            high=high,
        )
    if is_simulated:
        return tr("In simulation, retakes do not clearly help. Real ones have not been measured.")
    return tr("Retakes do not clearly help: they add between {low} and {high} points.", low=low, high=high)


def _describe_next_step(step: NextStep, run: Run) -> str:
    match step:
        case CollectLabels(specimens) if len(specimens) == 1:
            ((label, count),) = specimens.items()
            return tr("Next, collect about {count:,} more of {label}.", count=count, label=plain(label))
        case CollectLabels(specimens):
            (label, count), (other_label, other_count) = specimens.items()
            return tr(
                "Next, collect about {count:,} more of {label}, and {other_count:,} more of {other_label}.",
                count=count,
                label=plain(label),
                other_count=other_count,
                other_label=plain(other_label),
            )
        case LookAtMistakes(label):
            return tr(
                "More of the same has stopped helping. Next, check the labels of the worst mistakes, and try a setting "
                "that shows {label} better.",
                label=plain(label),
            )
        case CollectForGuarantee(count):
            return tr("Next, collect about {count:,} more specimens, to guarantee the limit on errors.", count=count)
        case "fill gaps":
            return " ".join(describe_gaps(run.promise))
        case "make test set":
            return tr("Next, try it at the station. Before you publish a figure, score it on a test set.")
    return tr("Next, try it at the station.")


def _percentages(share: Estimate) -> dict[str, int]:
    """Return a share and its interval in whole percent. Only a faultless share is rounded up to 100."""
    value = round(100 * share.value) if share.value == 1 else min(round(100 * share.value), 99)
    return {"value": value, "low": min(round(100 * share.low), value), "high": round(100 * share.high)}
