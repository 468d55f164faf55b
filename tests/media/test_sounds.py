import io
import struct

import numpy as np
import pytest
import soundfile

from capture_assistant.core.errors import MediaError
from capture_assistant.media import contents
from capture_assistant.media.audio import decoding, loudness, sounds, spectrograms, transforms
from capture_assistant.media.audio.sounds import Sound
from capture_assistant.media.audio.synthetic_noise import room_noise
from tests.helpers import CLEAR, ROOT, spoken_word

M4A = ROOT / "tests/fixtures/two-tones.m4a"  # half a second: 440 Hz on the left, 1000 Hz on the right
WORD = Sound.of(*spoken_word("yes", CLEAR))


def tone(rate, seconds=0.5, hertz=440):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)


def pitch_of(samples, rate):
    return np.abs(np.fft.rfft(samples, rate)).argmax()


def encoded(samples, rate, kind="WAV", subtype=None):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, format=kind)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("kind", "subtype", "suffix"),
    [
        *(("WAV", subtype, ".wav") for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")),
        ("WAVEX", "PCM_24", ".wav"),
        ("FLAC", "PCM_24", ".flac"),
        ("OGG", "VORBIS", ".ogg"),
        ("OGG", "OPUS", ".ogg"),
        ("MP3", None, ".mp3"),
        ("AIFF", None, ".aiff"),
    ],
)
@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (48_000, 2)])
def test_every_format_gives_the_same_tone(kind, subtype, suffix, rate, channels):
    data = encoded(np.tile(tone(rate)[:, None], channels), rate, kind, subtype)
    sound = decoding.decode(data, "tone")
    assert (sound.rate, sound.samples.shape[1], contents.suffix_of(data)) == (rate, channels, suffix)
    assert pitch_of(sound.mono(16_000), 16_000) == pytest.approx(440, abs=1)
    assert sound.mono().std() == pytest.approx(0.354, abs=0.03)


@pytest.mark.parametrize("shift", [0, 8])
def test_24_bits_in_four_bytes_are_read_from_either_end(shift):
    values = np.array([[-96, 23_052], [8_388_607, -8_360_672]], "<i4")
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 2, 48_000, 384_000, 8, 24)
    data = (
        b"RIFF" + struct.pack("<I", 52) + b"WAVE" + form + b"data" + struct.pack("<I", 16) + (values << shift).tobytes()
    )
    assert np.array_equal(decoding.decode(data, "arecord").samples * 2**23, values)


def test_an_m4a_is_read_whole():
    sound = contents.read(M4A)
    assert (sound.rate, [pitch_of(samples, sound.rate) for samples in sound.samples.T]) == (44_100, [440, 1000])
    assert sound.seconds == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is not a WAV"),
        (b"name,label\n", "is not a WAV"),
        (b"RIFF\x00\x00\x00\x00WAVEfmt ", "is damaged"),
        (encoded(np.zeros(0), 8000), "holds no sound"),
        (encoded(np.array([0, np.nan]), 8000, subtype="FLOAT"), "not finite"),
        (encoded(tone(8000), 8000, "FLAC")[:900], "is damaged"),
        (M4A.read_bytes()[:2000], "is damaged"),
    ],
    ids=["empty", "text", "header", "no samples", "nan", "cut flac", "cut m4a"],
)
def test_a_bad_file_is_named(qapp, tmp_path, data, words):
    (tmp_path / "bad.wav").write_bytes(data)
    with pytest.raises(MediaError, match=f"bad.wav .*{words}"):
        contents.read(tmp_path / "bad.wav")


@pytest.mark.parametrize(("steps", "suffix"), [(2**7, ".flac"), (2**15, ".flac"), (2**23, ".flac"), (10**9, ".wav")])
def test_storing_loses_nothing(steps, suffix):
    sound = Sound.of(np.random.default_rng(0).integers(-steps, steps, (500, 3)) / steps, 44_100)
    data = sounds.encode(sound)
    assert contents.suffix_of(data) == suffix
    assert np.array_equal(decoding.decode(data, "stored").samples, sound.samples)


def test_channels_that_would_cancel_do_not():
    assert Sound.of(np.c_[tone(8000), -tone(8000)], 8000).mono().std() == pytest.approx(0.354, abs=0.01)


@pytest.mark.parametrize("seconds", [0.0002, 0.3, 30])
def test_any_length_gives_one_shape(seconds):
    pixels, _ = spectrograms.prepare(Sound.of(tone(44_100, seconds), 44_100), 100, 80, 7500)
    assert (pixels.shape, pixels.max()) == ((80, 100, 1), 255)


def test_a_word_is_found_in_a_long_recording_at_any_level():
    quiet = 1e-5 * np.random.default_rng(0).standard_normal(16_000 * 20)
    prepared = []
    for start, gain in ((16_000, 1), (16_000 * 17, 0.1)):
        samples = quiet.copy()
        samples[start : start + 16_000] = WORD.mono()
        prepared.append(spectrograms.prepare(Sound.of(gain * samples, 16_000), 50, 80, 7500)[0].astype(int))
    assert np.abs(prepared[0] - prepared[1]).mean() < 0.5


@pytest.mark.parametrize(
    ("effects", "seconds", "pitch"),
    [(["slow"], 1.43, 200), (["fast"], 0.67, 200), (["high-pitch"], 1, 238), (["low-pitch", "fast"], 0.67, 168)],
)
def test_speed_and_pitch_change_apart(effects, seconds, pitch):
    sound = transforms.render(Sound.of(tone(8000, 1, 200), 8000), effects)
    assert sound.seconds == pytest.approx(seconds, abs=0.02)
    assert pitch_of(sound.mono(), sound.rate) == pytest.approx(pitch, abs=3)


def test_flaws_are_named():
    word, noise = WORD.mono(), room_noise(16_000, 16_000, np.random.default_rng(0), steady=True)
    flaws = [
        loudness.find_flaw(Sound.of(samples, 16_000))
        for samples in (word, (20 * word).clip(-1, 1), word / 100, word + noise / 15)
    ]
    assert flaws == [None, loudness.CLIPPING, loudness.FAINT, loudness.NOISY]


@pytest.mark.real_data
def test_awkward_wav_headers_from_another_program(public_data):
    read = {path.stem: decoding.decode(path.read_bytes(), path.name) for path in public_data.glob("formats/wav/*.wav")}
    for name, sound in read.items():
        assert sound.samples.shape[1] == 1 + ("stereo" in name)
        if "16bit" in name:
            assert (sound.samples.ravel()[:4] * 2**15).tolist() == [2, -3, 5, -7]
    padded = [sound.samples for name, sound in read.items() if "4byte" in name]
    assert [(samples.ravel() * 2**23).tolist() for samples in padded] == [[-96, 23_052, 8_388_607, -8_360_672]] * 2
