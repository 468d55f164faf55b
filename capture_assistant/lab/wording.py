"""Runs in the researcher's words."""

from __future__ import annotations

from capture_assistant.jobs.runs import Run, caveats, describe_promise

RUN_COLUMNS = ("Run", "Trained", "First shot", "With advice", "Balanced", "Retakes", "Accepted", "Test set", "Model")


def run_cells(number: int, run: Run, active_model: str | None) -> tuple[str, ...]:
    results = run.held_out
    return (
        str(number),
        run.created.astimezone().strftime("%d %b %H:%M"),
        *(f"{share:.1%}" for share in (results.first_shot, results.with_advice, results.balanced)),
        f"{results.retakes_per_case:.2f}",
        f"{results.accepted:.1%}",
        f"{run.test.with_advice:.1%}" if run.test else "–",
        run.model_id[:6] + (" (active)" if run.model_id == active_model else ""),
    )


def run_details(number: int, run: Run) -> str:
    options = run.options
    network = "ResNet-18 from scratch" if options.recipe == "scratch" else f"{options.recipe} on {options.backbone}"
    made = f"{network}, policy {options.policy}, seed {options.seed}, budget {options.retake_budget:g}"
    early = ", stopped early" if run.stopped_early else ""
    cases = f"{'cross-validated' if options.recipe == 'quick' else 'checked'} on {run.held_out.specimens} specimens"
    promise = describe_promise(run.promise, options.max_error)
    return " ".join([f"Run {number}: {made}{early}; {cases}.", promise, *caveats(run.training)])
