import numpy as np
import pytest
from PIL import Image

from capture_assistant.core.errors import MediaError
from capture_assistant.media.image import pictures
from capture_assistant.media.image.quality import QualityLimits, measure
from capture_assistant.model.preprocessing import ImagePreprocessing
from tests.media.files import saved

RAMP = np.linspace(0, 255, 48 * 32 * 3).astype(np.uint8).reshape(32, 48, 3)


def test_a_stored_frame_decodes_to_the_same_pixels():
    picture = np.random.default_rng(0).integers(0, 256, (31, 57, 3), np.uint8)
    assert np.array_equal(pictures.decode(pictures.encode(picture), "frame"), picture)


def test_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(pictures.decode(saved(Image.fromarray(np.rot90(RAMP)), "PNG", exif=exif), "x"), RAMP)


def test_transparency_shows_white():
    assert (pictures.decode(saved(Image.new("RGBA", (4, 4), (9, 9, 9, 0)), "PNG"), "x") == 255).all()


@pytest.mark.parametrize(
    ("data", "words"),
    [(b"words", "not a JPEG"), (b"", "not a JPEG"), (saved(Image.fromarray(RAMP), "BMP")[:-900], "damaged")],
)
def test_what_is_not_a_picture_is_named(data, words):
    with pytest.raises(MediaError, match=f"odd.jpg is {words}"):
        pictures.decode(data, "odd.jpg")


@pytest.mark.parametrize("capture", [RAMP / 255, RAMP[..., 0], RAMP[:0], (RAMP, 16000), None])
def test_other_arrays_are_refused_and_not_guessed_at(capture):
    with pytest.raises(MediaError):
        pictures.as_picture(capture)


@pytest.mark.parametrize("shape", [(1080, 1920), (1920, 1080), (90, 2000), (40, 64), (169, 167)])
@pytest.mark.parametrize("corner", [(0, 0), (0, -1), (-1, 0), (-1, -1)])
def test_a_mark_in_any_corner_reaches_the_network(shape, corner):
    picture = np.zeros((*shape, 3), np.uint8)
    picture[corner[0], :], picture[:, corner[1]] = 255, 255  # two lines, one pixel wide
    prepared = ImagePreprocessing(size=168).prepare(picture).pixels
    assert min(prepared[corner[0], 84].min(), prepared[84, corner[1]].min()) > 15


def test_a_model_that_was_trained_on_the_central_square_still_gets_that():
    prepared = ImagePreprocessing(size=32, fit="centre-square").prepare(RAMP)
    assert np.array_equal(prepared.pixels, RAMP[:, 8:40])
    assert prepared.covers == pytest.approx((1 / 6, 0, 5 / 6, 1))


@pytest.mark.parametrize(("grey", "fault"), [(2, "too dark"), (254, "too bright"), (128, "blank")])
def test_a_plain_frame_is_named_even_through_sensor_noise(grey, fault):
    frame = np.random.default_rng(0).normal(grey, 3, (128, 128, 3)).clip(0, 255).astype(np.uint8)
    assert QualityLimits().fault(measure(frame)) == fault


def test_a_rig_that_is_always_dark_is_not_too_dark():
    dark = measure(RAMP // 20)
    assert QualityLimits().fault(dark) == "too dark"
    assert QualityLimits.fit([dark]).fault(dark) is None
    assert QualityLimits.fit([dark]).fault(measure(RAMP * 0)) == "too dark"


@pytest.mark.real_data
def test_every_exif_rotation_of_one_photograph_looks_alike(public_data):
    first, *others = (
        pictures.prepare(pictures.read_picture(p), 64) for p in sorted(public_data.glob("formats/exif/*.jpg"))
    )
    assert others
    assert all(np.abs(other.astype(int) - first).mean() < 5 for other in others)
