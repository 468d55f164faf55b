"""What a person can correct in the Library. Each is made inside a transaction, and says how to take it back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from capture_assistant.errors import ProjectError
from capture_assistant.language import tr
from capture_assistant.project import browsing
from capture_assistant.project.browsing import Item
from capture_assistant.project.catalogue import Catalogue
from capture_assistant.rig import counted, plain


@dataclass(frozen=True)
class Correction:
    words: str
    undo: Callable[[Catalogue], None]
    specimens: set[str]  # the IDs of those that it touches


def label(
    items: Sequence[Item], name: str, person: str | None, catalogue: Catalogue, *, blind: bool = False
) -> Correction:
    """Blind, the person was not shown the model's guess, and the label's source says so."""
    labels = dict.fromkeys((item.specimen_id for item in items), name)
    return Correction(
        tr("Labelled {specimens} {name}", specimens=counted(len(labels), "specimen"), name=plain(name)),
        _give(labels, "blind review" if blind else "corrected", person, catalogue),
        set(labels),
    )


def confirm(items: Sequence[Item], person: str | None, catalogue: Catalogue) -> Correction:
    """The label that a specimen has; if it has none, the model's guess, which only now becomes a label."""
    labels = {item.specimen_id: name for item in items if (name := item.label or item.guess)}
    if not labels:
        raise ProjectError(tr("There is neither a label nor a guess to confirm; choose a label."))
    return Correction(
        tr("Confirmed {labels}", labels=counted(len(labels), "label")),
        _give(labels, "confirmed", person, catalogue),
        set(labels),
    )


def move_case(item: Item, name: str, catalogue: Catalogue) -> Correction:
    """A specimen of that name is made if there is none. Whose it is, nobody has said, so it gets no subject."""
    case_id, known = item.case_id, catalogue.specimen_named(name)
    if case_id is None:
        raise ProjectError(tr("{name} was imported, so it has no case to move.", name=item.name))
    target = known.id if known else catalogue.add_specimen(name)
    catalogue.move_case(case_id, target)
    return Correction(
        tr("Moved a case from {name} to {name2}", name=item.name, name2=name),
        lambda again: again.move_case(case_id, item.specimen_id),
        {item.specimen_id, target},
    )


def withdraw(items: Sequence[Item], are_cases: bool, catalogue: Catalogue) -> Correction:
    """The files and the records stay; they are only left out of the Library, training and exports."""
    captures = [
        shot.capture_id
        for item in items
        for shot in browsing.shots_of(catalogue, item.specimen_id)
        if not are_cases or shot.case_id == item.case_id
    ]

    def mark(where: Catalogue, withdrawn: bool = False) -> None:
        for capture_id in captures:
            where.withdraw_capture(capture_id, withdrawn)

    mark(catalogue, True)
    return Correction(
        tr("Withdrew {captures}", captures=counted(len(captures), "capture")),
        mark,
        {item.specimen_id for item in items},
    )


def _give(labels: dict[str, str], source: str, person: str | None, catalogue: Catalogue) -> Callable[[Catalogue], None]:
    given = [catalogue.add_label(specimen_id, name, source, person) for specimen_id, name in labels.items()]

    def undo(again: Catalogue) -> None:
        for label_id in given:
            again.withdraw_label(label_id)

    return undo
