import numpy as np
import pytest

from capture_assistant.media.image.heat_overlay import has_hot_spot, overlay

BACKGROUNDS = {"metal": (128, 128, 128), "skin": (224, 172, 140), "silence": (0, 0, 4), "loud": (252, 253, 191)}


def plain(colour=(128, 128, 128)):
    return np.full((180, 320, 3), colour, np.uint8)


def spot(peak=5.0, rest=-1.0):
    """A map with a round spot at three quarters of the width and a quarter of the height."""
    rows, columns = np.mgrid[:32, :32]
    return rest + (peak - rest) * np.exp(-((rows - 7.5) ** 2 + (columns - 23.5) ** 2) / 18)


@pytest.mark.parametrize("colour", BACKGROUNDS.values(), ids=BACKGROUNDS)
def test_a_hot_spot_shows_in_its_place_even_without_colour(colour):
    picture = plain(colour)
    shown = overlay(picture, spot())
    assert (shown.shape, shown.dtype) == (picture.shape, np.uint8)
    assert (picture == colour).all()
    assert np.abs(shown[45, 240].astype(int) - colour).max() > 40
    assert (shown[100:] == colour).all()
    assert (shown[:, :160] == colour).all()
    assert np.abs(shown.mean(axis=2) - np.mean(colour)).max() > 100


def test_the_specimen_stays_visible_under_the_peak():
    picture = plain()
    picture[45, 240] = 28
    shown = overlay(picture, spot(peak=50)).astype(int)
    assert (shown[45, 241] - shown[45, 240] >= 55).all()


@pytest.mark.parametrize("heat", [np.zeros((4, 4)), spot(-0.1, -9), spot(0.1, 0), np.full((1, 1), np.nan)])
def test_a_map_without_evidence_leaves_the_picture_as_it_is(heat):
    assert not has_hot_spot(heat)
    assert np.array_equal(overlay(plain(), heat), plain())


def test_even_evidence_gives_an_even_tint():
    heat = spot(3.05, 3.0)
    assert not has_hot_spot(heat)
    assert np.ptp(overlay(plain(), heat), axis=(0, 1)).max() <= 3


def test_a_cropped_view_and_a_single_pixel_are_accepted():
    assert overlay(plain()[10:50, 20:90], spot()).shape == (40, 70, 3)
    assert overlay(plain()[:1, :1], spot()).shape == (1, 1, 3)


def test_scattered_evidence_is_tinted_but_not_outlined():
    heat = np.zeros((16, 16))
    heat[2::4, 2::4] = 3
    drawn = overlay(np.full((160, 160, 3), 128, np.uint8), heat)
    assert drawn[..., 2].max() > 160
    assert drawn[..., 0].max() == 128
