from pathlib import Path

from capture_assistant.rig import Axis, Rig, Setting
from trainer.data.dataset import Dataset, Example

LAMPS = Rig(axes=(Axis(name="lamp", levels=("a", "b", "c")),))


def dataset_of(rows, rig=LAMPS):
    """From (specimen, label, lamp) rows, which may go on with a subject and a hash."""
    examples = []
    for index, (specimen, label, lamp, *more) in enumerate(rows):
        subject, digest = [*more, None, None][:2]
        setting = Setting(lamp=lamp) if lamp else Setting()
        examples.append(Example(str(index), Path(), digest or str(index), str(label), str(specimen), subject, setting))
    return Dataset(rig, examples)
