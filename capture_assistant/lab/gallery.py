"""The captures behind a cell of a run's confusion matrix."""

from __future__ import annotations

from capture_assistant.advice.verdict import percent
from capture_assistant.jobs.runs import RunStore
from capture_assistant.lab.state import Gallery
from capture_assistant.media import contents
from capture_assistant.project.project import Project
from capture_assistant.rig import counted

_MOST_PICTURES = 60
_SIZE = 192  # pixels


def gallery_of(project: Project, run_id: str, truth: str, guess: str) -> Gallery:
    """The first shots, most confident first: confident mistakes are the likeliest wrong labels."""
    predictions = RunStore(project.folder).predictions(run_id)
    cases = sorted(
        (p for p in predictions if (p.test, p.truth, p.label) == (False, truth, guess)), key=lambda p: -p.confidence
    )
    captures = {capture.id: capture for capture in project.catalogue.captures()}
    pictures = []
    for case in cases[:_MOST_PICTURES]:
        if capture := captures.get(case.captures[0]):
            name = capture.specimen.name or capture.provenance.source_name
            outcome = f"{percent(case.confidence)} after {counted(len(case.captures), 'shot')}"
            changes = ", ".join(look for look in case.looks if look != "unchanged")
            caption = f"{name}\n{f'simulated {changes}' if changes else capture.setting.short()}\n{outcome}"
            pictures.append(
                (contents.thumbnail(contents.read(project.path_of(capture.file)), _SIZE, case.looks), caption)
            )
    shown = f"; the {len(pictures)} most confident are shown" if len(pictures) < len(cases) else ""
    return Gallery(f"{counted(len(cases), 'case')} of {truth} judged to be {guess}{shown}", tuple(pictures))
