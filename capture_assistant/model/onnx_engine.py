"""The CPU engine, on ONNX Runtime."""

from __future__ import annotations

import os

import numpy as np

from capture_assistant.media.pictures import Picture
from capture_assistant.model import graph
from capture_assistant.model.backbone import Backbone, Floats

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import onnxruntime

onnxruntime.disable_telemetry_events()


class OnnxEngine:
    name = "cpu"

    def __init__(self, backbone: Backbone) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # failures reach us as exceptions
        # Idle workers would otherwise spin, and starve the preview on a PC with two cores.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(graph.build(backbone), options, ["CPUExecutionProvider"])

    def features(self, batch: Picture) -> Floats:
        return np.asarray(self._session.run(None, {graph.INPUT: batch})[0])
