"""Keeps the patch heads of a cross-validation, so that a later one on the same or more captures need not fit them."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from capture_assistant.advice.arrays import Indices, Linear
from capture_assistant.advice.patch_head import PatchHead
from trainer.data.cache_files import read_tensors, write_tensors
from trainer.data.dataset import Dataset
from trainer.data.splits import UNASSIGNED, Fold, extend_folds


@dataclass(frozen=True, eq=False)
class PatchFolds:
    """A patch head for each fold, with the whitening that the heads read and the captures that each held out.

    No head has seen a capture that came later, so a new group can join any fold and still be held out.
    """

    whitening: Linear
    heads: Sequence[PatchHead]
    fold_of: Mapping[str, int]  # by the capture's ID
    label_counts: Indices  # (labels,): of the examples at the time

    @classmethod
    def of(cls, dataset: Dataset, folds: Sequence[Fold], whitening: Linear, heads: Sequence[PatchHead]) -> PatchFolds:
        """Return the record of heads that were fitted to these folds of a dataset."""
        fold_of = {dataset.examples[row].id: number for number, fold in enumerate(folds) for row in fold.held_out}
        return cls(whitening, heads, fold_of, np.bincount(dataset.targets))

    def folds_for(self, dataset: Dataset, seed: int) -> list[Fold] | None:
        """Return the folds with a dataset's new captures added, or None if a group now spans two of them."""
        assigned = np.array([self.fold_of.get(example.id, UNASSIGNED) for example in dataset.examples])
        return extend_folds(assigned, dataset.targets, dataset.groups, seed)

    def heads_for(self, dataset: Dataset) -> list[PatchHead]:
        """Return the heads, corrected for any change in how common each label is.

        A head weights each label by the inverse root of its count, and so has learned the root of the prior.
        """
        shift = (np.log(np.bincount(dataset.targets) / self.label_counts) / 2).astype(np.float32)
        return [replace(head, output=Linear(head.output.weight, head.output.bias + shift)) for head in self.heads]

    def save(self, project_folder: Path, model_id: str) -> None:
        """Cache it for the run that follows this model's, in place of any earlier one."""
        index = json.dumps({"model": model_id, "fold_of": self.fold_of}).encode()
        tensors = {"index": np.frombuffer(index, np.uint8), "label_counts": self.label_counts}
        for number, head in enumerate(self.heads):
            tensors |= head.to_tensors(f"fold{number}")
        write_tensors(_path(project_folder), tensors | self.whitening.to_tensors("whitening"))

    @classmethod
    def load(cls, project_folder: Path, model_id: str) -> PatchFolds | None:
        """Return what was cached with a model, if the cache still holds it."""
        tensors = read_tensors(_path(project_folder))
        if tensors is None or (index := json.loads(tensors["index"].tobytes()))["model"] != model_id:
            return None
        heads = (PatchHead.optional(tensors, f"fold{number}") for number in sorted(set(index["fold_of"].values())))
        whitening = Linear.from_tensors(tensors, "whitening")
        return cls(whitening, list(filter(None, heads)), index["fold_of"], tensors["label_counts"].astype(int))


def _path(project_folder: Path) -> Path:
    # An erasure deletes this folder, since all that is in it was computed from many captures.
    return project_folder / "cache" / "checkpoints" / "patch-folds.gz"
