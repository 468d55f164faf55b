"""Wide pictures of plates, whose label depends on one small mark that may lie anywhere."""

import cv2
import numpy as np
from PIL import Image

from tests.helpers import write_rows

LABELS = ("good", "pit", "ring")


def plate(label, seed, width=480, radius=12, at=None):
    """Return a plate's picture, and where its mark lies as shares of the width and the height."""
    rng = np.random.default_rng([LABELS.index(label), seed])
    height = width * 9 // 16
    clouds = cv2.resize(rng.normal(140, 22, (5, 8, 1)) + rng.normal(0, 8, (5, 8, 3)), (width, height), None, 0, 0, 2)
    grain = cv2.resize(rng.normal(0, 5, (54, 96)), (width, height))[..., None]
    picture = (clouds + grain).clip(0, 255).astype(np.uint8)
    x, y = at or rng.uniform(0.08, 0.92, 2)
    if label != "good":
        thickness = max(1, radius // 3) if label == "ring" else cv2.FILLED
        cv2.circle(picture, (round(x * width), round(y * height)), radius, (30, 30, 30), thickness, cv2.LINE_AA)
    return picture, (x, y)


def plate_folder(folder, each, first_seed=0, labels=LABELS, **form):
    folder.mkdir(parents=True)
    rows = []
    for label in labels:
        for seed in range(first_seed, first_seed + each):
            Image.fromarray(plate(label, seed, **form)[0]).save(folder / f"{label}{seed}.png", compress_level=1)
            rows.append({"file_name": f"{label}{seed}.png", "specimen": f"{label}{seed}", "label": label})
    write_rows(folder, rows)
    return folder
