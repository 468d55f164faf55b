"""Finds the labelled captures that look most like a given one, by the cosine similarity of their descriptors."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from capture_assistant.advice.verdict import NOT_TRAINING_DATA
from capture_assistant.core.errors import MediaError, ProjectError
from capture_assistant.media import contents
from capture_assistant.media.image.value_ranges import ValueRange
from capture_assistant.model.backbone import Floats
from capture_assistant.project.catalogue.catalogue import Catalogue, parse_range
from capture_assistant.project.catalogue.derived import STANDING, case_label, present_label, shown_name, specimen_label
from capture_assistant.project.catalogue.records import CaptureFile
from capture_assistant.project.explaining.descriptors import DescriptorCache, key_of
from capture_assistant.project.project import Project

MATCHES_PER_LABEL = 3

# The labels table holds only what people gave. A model's guesses are in the verdicts table, which is not read here.
_EXAMPLES = f"""
SELECT json_group_array(json_array(
    shot.id, shot.specimen_id, shot.case_id, coalesce({shown_name("specimens")}, shot.source_name, ''),
    {present_label("labels.label")}, shot.path, shot.sha256, shot.value_range, cases.consent IS 1,
    coalesce(specimens.subject_id = (SELECT subject_id FROM specimens WHERE id = ?1), 0)
))
FROM (SELECT * FROM captures WHERE {STANDING}) AS shot
JOIN specimens ON specimens.id = shot.specimen_id
JOIN labels ON labels.id = {specimen_label("shot.specimen_id")}
LEFT JOIN cases ON cases.id = shot.case_id
LEFT JOIN labels AS finding ON finding.id = {case_label("cases")} AND cases.id IS NOT NULL
WHERE shot.specimen_id != ?1 AND shot.sha256 NOT IN (SELECT sha256 FROM captures WHERE specimen_id = ?1)
    AND cases.consent IS NOT 0 AND coalesce(shot.problem, '') NOT IN (SELECT value FROM json_each(?2))
    AND {present_label("labels.label")} IN (SELECT value FROM json_each(?3))
    AND (finding.id IS NULL OR {present_label("finding.label")} = {present_label("labels.label")})
"""


class LabelledCapture(NamedTuple):
    """A capture that may be shown as an example of its label."""

    capture_id: str
    specimen_id: str
    case_id: str | None
    name: str  # of its specimen, or else of its imported file
    label: str
    path: str
    digest: str
    range_text: str | None  # its value range, as it is stored
    has_consent: bool  # its case records that consent was given, which is more than not having been refused
    is_same_subject: bool  # as the capture that it is compared with

    @property
    def value_range(self) -> ValueRange | None:
        """Its value range, if its file states none."""
        return parse_range(self.range_text)

    @property
    def file(self) -> CaptureFile:
        """Its file, and the hash that this must have."""
        return CaptureFile(self.path, self.digest)

    def read(self, project: Project) -> contents.Content:
        """Decode its file."""
        return contents.read_stored(project.path_of(self.file), self.value_range)


class Match(NamedTuple):
    """A labelled capture, and the cosine similarity of its descriptor to the query's, from -1 to 1."""

    capture: LabelledCapture
    similarity: float


def labelled_captures(catalogue: Catalogue, specimen_id: str, labels: Collection[str]) -> list[LabelledCapture]:
    """Return the captures of these labels that a specimen may be compared with.

    They are those that training may use, without the specimen's own and copies of them. A case whose finding differs
    from its specimen's present label is left out too, because the specimen may have changed since.
    """
    ((rows,),) = catalogue.query(_EXAMPLES, specimen_id, json.dumps([*NOT_TRAINING_DATA]), json.dumps([*labels]))
    return [LabelledCapture._make(row) for row in json.loads(rows)]


class SimilaritySearch:
    """A nearest-neighbour search that answers at once from the cache, and improves as the cache is filled."""

    def __init__(
        self,
        query: Floats,
        captures: Sequence[LabelledCapture],
        cache: DescriptorCache,
        describe: Callable[[contents.Content], Floats],
    ) -> None:
        self._query = np.asarray(query, np.float32)
        self._cache = cache
        self._describe = describe
        self._matches: list[Match] = []
        self._waiting: list[LabelledCapture] = []
        self._compare(captures)

    @property
    def compared(self) -> int:
        """How many captures have been compared."""
        return len(self._matches)

    @property
    def waiting(self) -> int:
        """How many captures still lack a descriptor."""
        return len(self._waiting)

    def advance(self, project: Project, count: int) -> None:
        """Compute, cache and compare up to ``count`` of the missing descriptors. An unreadable capture is dropped."""
        batch, self._waiting = self._waiting[:count], self._waiting[count:]
        fresh, readable = {}, []
        for capture in batch:
            try:
                fresh[key_of(capture.digest, capture.value_range)] = self._describe(capture.read(project))
            except (MediaError, ProjectError):
                continue
            readable.append(capture)
        self._cache.add(project, fresh)
        self._compare(readable)

    def nearest(self, label: str) -> tuple[Match, ...]:
        """Return a label's best matches so far, the most similar first, and each from a different specimen."""
        by_specimen: dict[str, Match] = {}
        for match in self._matches:
            if match.capture.label == label:
                by_specimen.setdefault(match.capture.specimen_id, match)
                if len(by_specimen) == MATCHES_PER_LABEL:
                    break
        return tuple(by_specimen.values())

    def _compare(self, captures: Sequence[LabelledCapture]) -> None:
        for capture in captures:
            descriptor = self._cache.get(key_of(capture.digest, capture.value_range), len(self._query))
            if descriptor is None:
                self._waiting.append(capture)
            else:
                self._matches.append(Match(capture, float(self._query @ descriptor)))
        self._matches.sort(key=lambda match: -match.similarity)
