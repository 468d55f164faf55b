"""Describes a steady or repeating sound by the statistics of its texture, in place of a network.

The kinds of statistic follow McDermott and Simoncelli (2011): how each band's level is distributed, how fast its
envelope is modulated, and how the bands' envelopes correlate. Stored models depend on every constant here.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from capture_assistant.media.audio.spectrograms import LOG_RANGE, PER_SECOND
from capture_assistant.media.contents import CaptureSource
from capture_assistant.media.image.pictures import Picture
from capture_assistant.media.image.registration import signature_of
from capture_assistant.model.backbone import Backbone, Floats
from capture_assistant.model.engine_protocol import Activations, EngineOutput, Precision

_LEVEL_STEPS = np.array([-6, 3, 6, 12, 18, 24], np.float32)  # dB above a band's median
_STEP_SOFTNESS = 3.0  # dB
_COMPRESSION = 0.15  # the exponent from power to envelope, as in the cochlea
_MODULATION_EDGES = np.geomspace(0.7, 45, 7)  # hertz, an octave apart
_BAND_GROUPS = 8  # neighbouring bands are alike, so groups of them are correlated
_LAGS = (0, 2, 5, 10, 15, 20, 28)  # frames
_FRAMES_PER_PATCH = 10


class TextureEngine:
    """The engine for a ``TextureSpec``. It takes a few milliseconds in NumPy, so it has no form for a GPU."""

    name = "cpu"
    precision: Precision = "float"

    def __init__(self, backbone: Backbone) -> None:
        self._preprocessing = backbone.spec.preprocessing

    def read(self, capture: CaptureSource) -> EngineOutput:
        """Preprocess one recording and compute its statistics."""
        pixels, measures, covers = self._preprocessing.prepare(capture)
        features, patches = texture_statistics(pixels)
        return EngineOutput(features, measures, signature_of(pixels), patches, covers)

    def features(self, batch: Picture) -> Floats:
        """Return the features, (n, features), of spectrograms, (n, bands, frames, 1)."""
        return self.activations(batch).features

    def activations(self, batch: Picture) -> Activations:
        """Return the features and the patches of spectrograms."""
        features, patches = zip(*map(texture_statistics, batch), strict=True)
        return Activations(np.stack(features), np.stack(patches))


def texture_statistics(spectrogram: Picture) -> tuple[Floats, Floats]:
    """Return the features, (features,), and the patches, (1, patches, 1 + features), of a uint8 spectrogram.

    The silence with which a short recording was padded counts for nothing.
    """
    frames = spectrogram.shape[1]
    sounding = np.flatnonzero(spectrogram.any(axis=(0, 2)))
    heard = slice(sounding[0], sounding[-1] + 1) if len(sounding) else slice(0, frames)
    decibels = spectrogram[:, heard, 0] * np.float32(LOG_RANGE / 255)
    decibels -= 10 * np.log10(np.mean(10 ** (decibels / 10)))  # one click moves the peak, but hardly the mean
    local = np.concatenate([_levels(decibels), _modulations(decibels), _correlations(decibels)], dtype=np.float32)

    patch_of_frame = np.arange(frames) // _FRAMES_PER_PATCH
    members = (np.unique(patch_of_frame)[:, None] == patch_of_frame[heard]).astype(np.float32)  # (patches, frames)
    counts = members.sum(axis=1, keepdims=True)
    features = local.mean(axis=1)
    patches = np.where(counts > 0, members @ local.T / np.maximum(counts, 1), features)
    return features, np.hstack([counts / counts.sum(), patches])[None]


def _levels(decibels: Floats) -> Floats:
    """Return, for each frame, each band's level and whether it lies above each of several steps from its median."""
    above_median = decibels - np.median(decibels, axis=1, keepdims=True)
    steps = np.tanh((above_median - _LEVEL_STEPS[:, None, None]) / _STEP_SOFTNESS)
    return np.concatenate([decibels / 20, *steps])


def _modulations(decibels: Floats) -> Floats:
    """Return, for each frame, the log power of each band's envelope in each octave of modulation rates."""
    envelopes = 10 ** (_COMPRESSION * decibels / 10)
    spectra = np.fft.fft(envelopes / envelopes.mean(axis=1, keepdims=True) - 1)
    rates = np.fft.fftfreq(spectra.shape[1], 1 / PER_SECOND)
    # Keeping positive rates alone gives the analytic signal, whose magnitude is free of ripple.
    analytic = [np.fft.ifft(spectra * ((rates >= low) & (rates < high))) for low, high in pairwise(_MODULATION_EDGES)]
    return np.asarray(np.log(np.abs(np.concatenate(analytic)) ** 2 + 1e-4) / 4)


def _correlations(decibels: Floats) -> Floats:
    """Return, for each frame, the product of each group of bands with each group a little later, in standard scores."""
    groups = np.stack([bands.mean(axis=0) for bands in np.array_split(decibels, _BAND_GROUPS)])
    scores = (groups - groups.mean(axis=1, keepdims=True)) / (groups.std(axis=1, keepdims=True) + 0.1)
    products = [scores[:, None] * np.roll(scores, -lag, axis=1) for lag in _LAGS]
    return np.reshape(products, (-1, scores.shape[1]))
