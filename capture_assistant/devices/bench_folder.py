"""An import folder of simulated tablets, for trying the trainer without any data of one's own."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from capture_assistant.devices import tablets
from capture_assistant.media.pictures import encode
from capture_assistant.project.exporting import write_listing
from capture_assistant.project.folders import Entry
from capture_assistant.project.importing import OnProgress
from capture_assistant.project.project import require_empty

_SIZE = 192  # pixels


def render_folder(
    folder: Path, specimens: int, captures: int, series: int, on_progress: OnProgress | None = None
) -> int:
    """Each tablet is captured under that many different settings, chosen at random. Returns the count of captures."""
    require_empty(folder, "the tablets")
    (folder / "captures").mkdir(parents=True)
    rng = np.random.default_rng(series)
    entries = []
    for number in range(specimens):
        tablet = tablets.Tablet.numbered(number, series)
        specimen = f"tablet-{series}-{number + 1:04d}"
        for index in sorted(rng.permutation(len(tablets.RIG.settings))[:captures]):
            setting = tablets.RIG.settings[index]
            name = f"captures/{'-'.join([specimen, *setting.values()])}.png"
            (folder / name).write_bytes(encode(tablets.expose(tablets.render(tablet, setting, _SIZE), setting, rng)))
            entries.append(
                Entry(folder / name, name, name, tablet.label, specimen, origin="simulated", setting=setting)
            )
        if on_progress:
            on_progress(number + 1, specimens)
    write_listing(folder, tablets.RIG, entries)
    return len(entries)
