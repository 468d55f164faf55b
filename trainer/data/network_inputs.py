"""Decodes and preprocesses examples into a network's inputs."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from capture_assistant.advice.closer_look import CROP_SIDE
from capture_assistant.media import contents
from capture_assistant.media.image import transforms
from capture_assistant.media.image.pictures import Picture, as_picture
from capture_assistant.model.preprocessing import AudioPreprocessing, ImagePreprocessing, Prepared
from capture_assistant.tasks.events import Progress, Report
from trainer.data.dataset import Example

READING_STAGE = "Reading captures"

Loader = Callable[[Example], Prepared]


def load_input(preprocessing: ImagePreprocessing | AudioPreprocessing, example: Example) -> Prepared:
    """Decode and preprocess an example. Simulated noise is seeded by its key, so it is the same in every run."""
    content = contents.read_stored(example.path, example.value_range, preprocessing.media)
    seed = zlib.crc32(example.key.encode())
    if example.crop is None:
        return preprocessing.prepare(content, example.effects, seed)
    picture = as_picture(content)
    if example.effects:
        picture = transforms.render(picture, example.effects, round(preprocessing.shape[0] / CROP_SIDE), seed)
    return preprocessing.prepare(example.crop.crop(picture))


def prefetch_batches(
    examples: Sequence[Example], load: Loader, batch_size: int
) -> Iterator[tuple[Sequence[Example], list[Prepared]]]:
    """Yield each batch of examples with its inputs. The next batch is decoded while the caller works on this one."""
    chunks = [examples[start : start + batch_size] for start in range(0, len(examples), batch_size)]
    with ThreadPoolExecutor(thread_name_prefix="decode", max_workers=4) as pool:
        pending = pool.map(load, chunks[0] if chunks else [])
        for chunk, following in zip(chunks, [*chunks[1:], []], strict=False):
            loaded = list(pending)
            pending = pool.map(load, following)
            yield chunk, loaded


def read_all(
    examples: Sequence[Example], preprocessing: ImagePreprocessing | AudioPreprocessing, report: Report
) -> Picture:
    """Return every example's input in one uint8 array, (n, height, width, channels), for training over many epochs."""
    pixels = np.empty((len(examples), *preprocessing.shape), np.uint8)
    done = 0
    for _, loaded in prefetch_batches(examples, partial(load_input, preprocessing), 64):
        pixels[done : done + len(loaded)] = [capture.pixels for capture in loaded]
        done += len(loaded)
        report(Progress(READING_STAGE, done, len(examples)))
    return pixels
