"""Puts a project's data, its runs and the running job into words, for the Train page."""

from __future__ import annotations

from capture_assistant.core.i18n import tr, tr_plural
from capture_assistant.runs.limitations import describe_gaps, describe_limitations
from capture_assistant.runs.options import TEXTURE
from capture_assistant.runs.presenter import describe_caveats, describe_guarantee
from capture_assistant.runs.store import Run
from capture_assistant.tasks.jobs import JobState
from capture_assistant.train_page.data_summary import DataSummary
from capture_assistant.train_page.install import can_install

RUN_COLUMNS = (
    tr("Run"),
    tr("Trained"),
    tr("First shot"),
    tr("With advice"),
    tr("Balanced"),
    tr("Retakes"),
    tr("Accepted"),
    tr("Test set"),
    tr("Model"),
)


def describe_data(data: DataSummary | None) -> str:
    """Return how many specimens and captures there are to train on, and how many specimens are in the test set."""
    if data is None:
        return tr("Reading the project…")
    if not data.labels:
        return tr("No labelled captures yet.")
    if data.training_specimens == 1:
        training = tr_plural(
            "1 specimen with {count} capture to train on",
            "1 specimen with {count} captures to train on",
            data.training_captures,
        )
    else:
        training = tr(
            "{specimens:,} specimens with {captures:,} captures to train on",
            specimens=data.training_specimens,
            captures=data.training_captures,
        )
    test = (
        tr("{count} in the test set", count=data.test_specimens) if data.test_specimens else tr("none in the test set")
    )
    return f"{training}; {test}."


def describe_job(job: JobState, can_train: bool) -> str:
    """Return the running job's progress or the last one's message. Without either, say if training is unavailable."""
    if job.failed and job.message and not job.activity:
        return tr("Failed: {message}", message=job.message)
    if job.text or can_train:
        return job.text
    if can_install():
        return tr("Training needs libraries that are not installed yet. They are a download of several gigabytes.")
    return tr(
        "This edition does not train. To get a model, give your captures to a computer with the full "
        "edition: Records > Send what is new. Bring its model back with Records > Apply a site bundle, "
        "or File > Load model."
    )


def run_cells(number: int, run: Run, active_model: str | None) -> tuple[str, ...]:
    """Return a run's row under ``RUN_COLUMNS``. ``active_model`` is the ID of the model that the station uses."""
    results = run.held_out
    return (
        str(number),
        run.created.astimezone().strftime("%d %b %H:%M"),
        *(f"{share:.1%}" for share in (results.first_shot, results.with_advice, results.balanced)),
        f"{results.retakes_per_case:.2f}",
        f"{results.accepted:.1%}",
        f"{run.test.with_advice:.1%}" if run.test else "–",
        tr("{model} (active)", model=run.model_id[:6]) if run.model_id == active_model else run.model_id[:6],
    )


def run_details(number: int, run: Run) -> str:
    """Return a paragraph on how a run was trained, what it guarantees, and where its figures fall short."""
    options = run.options
    backbone = TEXTURE if run.training and run.training.choices.texture else options.backbone
    network = (
        tr("ResNet-18 from scratch")
        if options.recipe == "scratch"
        else tr("{recipe} on {backbone}", recipe=options.recipe, backbone=backbone)
    )
    made = tr(
        "{network}, policy {policy}, seed {seed}, budget {retake_budget:g}",
        network=network,
        policy=options.policy,
        seed=options.seed,
        retake_budget=options.retake_budget,
    )
    if run.stopped_early:
        made = tr("{options}, stopped early", options=made)
    if options.recipe == "quick":
        scored = tr("cross-validated on {specimens} specimens", specimens=run.held_out.specimens)
    else:
        scored = tr("checked on {specimens} specimens", specimens=run.held_out.specimens)
    return " ".join(
        [
            tr("Run {number}: {options}; {evaluation}.", number=number, options=made, evaluation=scored),
            describe_guarantee(run.promise, options.max_error),
            *describe_gaps(run.promise),
            *describe_limitations(run.limitations),
            *_from_home(run),
            *describe_caveats(run.training, run.verdict_seconds),
        ]
    )


def _from_home(run: Run) -> list[str]:
    if not (run.home and (results := run.from_home)):
        return []
    return [
        tr_plural(
            "The table is for random starts. From the best start ({home}; {count} case): {first_shot:.1%} at first, "
            "{with_advice:.1%} with advice, {retakes:.2f} retakes, {accepted:.1%} accepted.",
            "The table is for random starts. From the best start ({home}; {count} cases): {first_shot:.1%} at first, "
            "{with_advice:.1%} with advice, {retakes:.2f} retakes, {accepted:.1%} accepted.",
            results.cases,
            home=run.home.short(),
            first_shot=results.first_shot,
            with_advice=results.with_advice,
            retakes=results.retakes_per_case,
            accepted=results.accepted,
        )
    ]
