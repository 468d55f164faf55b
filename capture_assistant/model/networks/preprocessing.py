"""Preprocesses captures on a torch device.

``media`` has the reference implementations, in OpenCV and NumPy. Tests check that both agree to one grey level.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from capture_assistant.media.audio import spectrograms
from capture_assistant.media.audio.sounds import Sound
from capture_assistant.media.image import pictures
from capture_assistant.media.image.pictures import Picture
from capture_assistant.media.regions import Box
from capture_assistant.model.preprocessing import AudioPreprocessing

_MAX_SIDE = 4096  # pixels; a larger scan is resized on the host, to spare the GPU's memory


class DevicePreprocessor:
    """Uploads captures to a device and preprocesses them there.

    All uploads share one staging buffer. So only one thread may use this at a time, and it must wait for the device
    before its next upload.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._staging = torch.empty(0, dtype=torch.uint8)

    def upload(self, values: NDArray[Any]) -> Tensor:
        """Copy an array to the device, through pinned memory.

        A cropped picture is only a view, so this is the one copy that the host makes.
        """
        if len(self._staging) < values.nbytes:
            self._staging = torch.empty(values.nbytes, dtype=torch.uint8, pin_memory=self._device.type == "cuda")
        staged = self._staging[: values.nbytes].numpy().view(values.dtype).reshape(values.shape)
        staged[...] = values
        sent = self._staging[: values.nbytes].to(self._device, non_blocking=True)
        return sent.view(torch.from_numpy(staged).dtype).reshape(values.shape)

    def picture(self, picture: Picture, size: int) -> Tensor:
        """Return a whole picture, resized to uint8 of shape (size, size, 3)."""
        shape = picture.shape[:2]
        if min(shape) <= size or max(shape) > _MAX_SIDE:
            return self.upload(pictures.prepare(picture, size))
        # This must match OpenCV's area interpolation, which training uses and torchvision's resize does not offer.
        planes = self.upload(picture).permute(2, 0, 1).float()
        for _ in range(pictures.halvings(shape, size)):
            planes = (functional.avg_pool2d(planes, 2) + 0.5).floor()  # as OpenCV rounds
        down, across = (_area_weights(side, size, self._device) for side in planes.shape[1:])
        return (down @ planes @ across.T).round().to(torch.uint8).permute(1, 2, 0)

    def sound(self, sound: Sound, preprocessing: AudioPreprocessing) -> tuple[Tensor, Box]:
        """Return a recording's uint8 spectrogram, (bands, frames, 1), and the part of the recording that it covers.

        The host only mixes down and resamples.
        """
        window, filters, centre_weights = _spectrogram_tensors(preprocessing, self._device)
        samples = self.upload(spectrograms.pad_for_stft(spectrograms.to_input_samples(sound)))
        frames = samples.unfold(0, len(window), spectrograms.HOP)[:-1]
        power = filters @ torch.fft.rfft(frames * window).abs().square().T
        missing = max(0, preprocessing.frames - power.shape[1])
        power = functional.pad(power, (missing // 2, missing - missing // 2))
        start = (power.sum(0).unfold(0, preprocessing.frames, 1) @ centre_weights).argmax()
        excerpt = power[:, start + torch.arange(preprocessing.frames, device=self._device)]
        decibels = 10 * (excerpt / excerpt.max().clamp(min=1e-12) + 1e-12).log10()
        levels: Tensor = (255 * (1 + decibels / spectrograms.RANGE)).round().clamp(0, 255)
        covers = spectrograms.excerpt_box(int(start) - missing // 2, preprocessing.frames, len(frames))
        return levels.to(torch.uint8)[..., None], covers


@lru_cache(maxsize=8)
def _area_weights(side: int, size: int, device: torch.device) -> Tensor:
    """Return the matrix, (size, side), that shrinks an axis from ``side`` to ``size`` by area interpolation."""
    edges, starts = np.linspace(0, side, size + 1)[:, None], np.arange(side)
    overlaps = (np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts)).clip(0)
    return torch.tensor(overlaps * size / side, dtype=torch.float32, device=device)


@lru_cache(maxsize=8)
def _spectrogram_tensors(preprocessing: AudioPreprocessing, device: torch.device) -> list[Tensor]:
    """Return the STFT window, the mel filter bank and the weights that choose the loudest excerpt."""
    filters = (
        spectrograms.mel_filters(preprocessing.bands)
        * spectrograms.bands_below(preprocessing.bands, preprocessing.highest)[:, None]
    )
    arrays = spectrograms.WINDOW, filters, spectrograms.centre_weights(preprocessing.frames)
    return [torch.tensor(array, dtype=torch.float32, device=device) for array in arrays]
