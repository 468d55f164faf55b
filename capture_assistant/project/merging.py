"""Entering an import's captures in the catalogue, beside those that it already has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from capture_assistant.errors import ProjectError
from capture_assistant.language import tr
from capture_assistant.project import sites
from capture_assistant.project.catalogue import Catalogue
from capture_assistant.project.entries import Entry
from capture_assistant.project.records import Capture, CaptureFile, Provenance, Specimen


class Merge:
    """Used once, inside a transaction. A file that comes again is the same capture, perhaps better described."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.added = self.corrected = self.already_there = 0
        self.conflicts: list[str] = []
        self._catalogue, self._rig_id = catalogue, catalogue.rig_id()
        self._specimens = {specimen.id: specimen for specimen in catalogue.specimens()}
        self._named = {specimen.name: specimen.id for specimen in self._specimens.values() if specimen.name}
        # Each is matched once, so two identical shots of one specimen stay two through export and import.
        self._unmatched: dict[str, list[Capture]] = defaultdict(list)
        for capture in catalogue.captures():
            self._unmatched[capture.file.digest].append(capture)

    def run(self, stored: Sequence[tuple[Entry, CaptureFile]]) -> None:
        entries = sites.as_known_here(self._catalogue, [entry for entry, _ in stored])
        stored = list(zip(entries, (file for _, file in stored), strict=True))
        exact = [self._take(entry, file, _is_the_same) for entry, file in stored]
        for (entry, file), capture in zip(stored, exact, strict=True):
            if capture:
                self._describe(capture.specimen.id, entry)
                self.already_there += 1
            elif capture := self._take(entry, file, _may_be_the_same):
                self._correct(capture, entry)
            else:
                provenance = Provenance(entry.origin, self._rig_id, source_name=entry.name, notes=entry.notes)
                self._catalogue.add_capture(self._specimen_for(entry), file, entry.setting, provenance)
                self.added += 1

    def _take(self, entry: Entry, file: CaptureFile, matches: Callable[[Capture, Entry], bool]) -> Capture | None:
        candidates = self._unmatched[file.digest]
        index = next((index for index, capture in enumerate(candidates) if matches(capture, entry)), None)
        return None if index is None else candidates.pop(index)

    def _correct(self, capture: Capture, entry: Entry) -> None:
        """What the entry leaves out stays as it was."""
        known = capture.specimen
        if not entry.specimen and known.label and entry.label and known.label != entry.label:
            self.conflicts.append(
                tr("{name} is already in the project, with the label '{label}'.", name=entry.name, label=known.label)
            )
            return
        moves, resets = (
            bool(entry.specimen and not known.name),
            bool(entry.setting) and entry.setting != capture.setting,
        )
        if moves:
            self._catalogue.move_capture(
                capture.id, self._specimen_for(replace(entry, label=entry.label or known.label))
            )
        else:
            self._describe(known.id, entry)
        if resets:
            self._catalogue.correct_setting(capture.id, entry.setting, self._rig_id)
        if moves or resets or (entry.label and not known.label):
            self.corrected += 1
        else:
            self.already_there += 1

    def _specimen_for(self, entry: Entry) -> str:
        specimen_id = self._named.get(entry.specimen or "")
        if specimen_id is None:
            specimen_id = self._catalogue.add_specimen(entry.specimen)
            self._specimens[specimen_id] = Specimen(specimen_id, entry.specimen)
            if entry.specimen:
                self._named[entry.specimen] = specimen_id
        self._describe(specimen_id, entry)
        return specimen_id

    def _describe(self, specimen_id: str, entry: Entry) -> None:
        """Fill in a missing label or subject. One that differs is never overwritten."""
        known = self._specimens[specimen_id]
        for what, old, new in (("label", known.label, entry.label), ("subject", known.subject, entry.subject)):
            if old and new and old != new:
                name = known.name or entry.name
                raise ProjectError(
                    tr(
                        "The specimen '{name}' has the {what} '{old}', but '{new}' in {place}.",
                        name=name,
                        what=what,
                        old=old,
                        new=new,
                        place=entry.place,
                    )
                )
        if entry.label and not known.label:
            self._catalogue.add_label(specimen_id, entry.label, entry.label_source)
        if entry.subject and not known.subject:
            self._catalogue.set_subject(specimen_id, entry.subject)
        self._specimens[specimen_id] = replace(
            known, label=known.label or entry.label, subject=known.subject or entry.subject
        )


def _is_the_same(capture: Capture, entry: Entry) -> bool:
    same_specimen = capture.specimen.name == entry.specimen and bool(
        entry.specimen or capture.specimen.label == entry.label
    )
    return same_specimen and capture.setting == entry.setting


def _may_be_the_same(capture: Capture, entry: Entry) -> bool:
    return not capture.specimen.name or not entry.specimen or capture.specimen.name == entry.specimen
