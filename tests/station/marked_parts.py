"""A camera over a textured part with one red spot, and a model whose evidence lies on that spot."""

from dataclasses import replace

import cv2
import numpy as np

from capture_assistant import Advisor
from capture_assistant.advice.heat_maps import HeatMaps
from capture_assistant.devices.simulated import tablets
from capture_assistant.devices.source import Frame, Source
from capture_assistant.model.file import Model
from capture_assistant.project.project import Project
from capture_assistant.rig.axes import Rig, Setting
from capture_assistant.rig.hardware import Setup
from capture_assistant.station import opening

# Only the zoom can change, so any retake that the demo's model advises zooms in.
ZOOM_ONLY = Rig(
    axes=tablets.RIG.axes, settings=tuple(Setting(tablets.RIG.home, zoom=level) for level in ("far", "close"))
)


class StillCamera(Source):
    name, interval = "Still camera", 0.02

    def __init__(self, picture):
        self.picture = picture

    def read(self, scene):
        return Frame(self.picture, scene)


def part(spot=(0.75, 0.3), size=(640, 360), seed=0):
    grain = np.random.default_rng(seed).uniform(70, 170, (size[1] // 16, size[0] // 16)).astype(np.float32)
    picture = cv2.cvtColor(cv2.resize(grain, size, interpolation=cv2.INTER_CUBIC).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    if spot:
        cv2.circle(picture, (round(spot[0] * size[0]), round(spot[1] * size[1])), size[1] // 30, (230, 30, 30), -1)
    return picture


def moved(picture, point, to, zoom=1.0):
    """The picture with ``point`` brought to another place, and magnified about it."""
    size = np.array(picture.shape[1::-1])
    warp = np.c_[zoom * np.eye(2), (np.array(to) - zoom * np.array(point)) * size]
    return cv2.warpAffine(picture, warp, tuple(size), borderValue=(60, 60, 60))


def redness(picture):
    return (picture[..., 0].astype(np.float32) - picture[..., 1]).clip(0) / 200


def find_red_spots(monkeypatch):
    """Make every model doubtful of every picture, with its evidence wherever the picture is red."""
    read = Advisor.read

    def read_red(advisor, picture, levels):
        shot = read(advisor, picture, levels)
        heat = 8 * cv2.resize(redness(picture), (32, 32), interpolation=cv2.INTER_AREA) - 1
        return replace(
            shot,
            setting=Setting(levels),
            seen=Setting(),
            claimed=None,
            fault="blank" if picture.std() < 1 else None,
            logits=np.zeros_like(shot.logits),
            embedding=np.full_like(shot.embedding, len(shot.embedding) ** -0.5),
            heat_maps=HeatMaps(np.stack([heat] * len(shot.logits))),
        )

    monkeypatch.setattr(Advisor, "read", read_red)


def create_project(folder, model, setup=None, rig=ZOOM_ONLY, **policy):
    """A project whose active model is ``model``, with some of its policy changed."""
    opening.create_project(folder, rig, setup or Setup())
    manifest = model.manifest.model_copy(update={"policy": model.manifest.policy.model_copy(update=policy)})
    model = Model.assemble(manifest, model.backbone, model.heads, model.check)
    with Project(folder) as project:
        project.models.add(model)
        with project.catalogue.transaction():
            project.catalogue.activate(model.id)
    return folder
