"""From examples to the pictures that a network sees."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from capture_assistant.jobs.events import Progress, Report
from capture_assistant.media.looks import render
from capture_assistant.media.pictures import Picture, prepare, read_picture
from trainer.data.dataset import Example

READING = "Reading captures"


def picture_of(example: Example, size: int) -> Picture:
    picture = read_picture(example.path)
    if example.key == example.digest:
        return prepare(picture, size)
    return render(picture, example.looks, size, seed=zlib.crc32(example.key.encode()))


def batches(examples: Sequence[Example], size: int, batch: int) -> Iterator[tuple[Sequence[Example], Picture]]:
    """The next batch is decoded while the caller works on this one."""
    chunks = [examples[start : start + batch] for start in range(0, len(examples), batch)]

    def load(example: Example) -> Picture:
        return picture_of(example, size)

    with ThreadPoolExecutor(thread_name_prefix="decode", max_workers=4) as pool:
        coming = pool.map(load, chunks[0] if chunks else [])
        for chunk, following in zip(chunks, [*chunks[1:], []], strict=False):
            pictures = np.stack(list(coming))
            coming = pool.map(load, following)
            yield chunk, pictures


def read_all(examples: Sequence[Example], size: int, report: Report, stage: str = READING) -> Picture:
    """For a network that learns from them many times over: 3 × size² bytes for each."""
    pixels, done = np.empty((len(examples), size, size, 3), np.uint8), 0
    for _, pictures in batches(examples, size, 64):
        pixels[done : done + len(pictures)] = pictures
        done += len(pictures)
        report(Progress(stage, done, len(examples)))
    return pixels
