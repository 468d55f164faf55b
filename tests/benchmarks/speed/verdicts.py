"""Times the path from a 1080p frame, or a spoken word, to its verdict."""

import time
from collections import defaultdict
from functools import partial

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torchvision.transforms import v2

from capture_assistant.advice.advisor import Advisor, heads_and_policy
from capture_assistant.core.environment import cores
from capture_assistant.model import onnx_engine, onnx_graph
from capture_assistant.model.engine import describe_engine
from capture_assistant.model.engine_protocol import EngineOutput
from capture_assistant.model.file import read_model
from capture_assistant.model.networks import Network
from tests.benchmarks.speed.material import frames, print_row, trained_model
from tests.helpers import CLEAR, spoken_word

ROUNDS, CAPTURES_PER_ROUND = 15, 20


def measure(options):
    pictures, words = (
        list(frames(CAPTURES_PER_ROUND)),
        [spoken_word("stop", CLEAR, number) for number in range(CAPTURES_PER_ROUND)],
    )
    for title, media, captures in ("1080p frame", "picture", pictures), ("Word", "sound", words):
        model = read_model(trained_model(options, media))
        for device in ("cpu", "cuda") if torch.cuda.is_available() else ("cpu",):
            print(f"\n{f'{title} to verdict on {device.upper()}, ms':54}{'median':>12}{'99th':>12}{'speed':>12}")
            with threadpool_limits(1, "blas"):  # NumPy's spinning threads would unfairly hold up torch's
                times = time_in_turns(implementations(model, device), captures)
            baseline = np.median(times["Eager torch"])
            for name, seconds in times.items():
                median, worst = np.percentile(seconds, [50, 99])
                print_row(name, f"{1000 * median:.2f}", f"{1000 * worst:.2f}", f"{baseline / median:.2f}×")


def implementations(model, device):
    """Return the functions to time, by name. The baselines stop at the features, without heads or a decision."""
    home, (heads, policy) = model.manifest.rig.home, heads_and_policy(model)
    runs = {"Eager torch": eager(model.backbone, device)}
    uses = {"single": "Advisor"}
    if device == "cpu":
        runs["Plain ONNX Runtime, float"] = plain_onnx(model.backbone)
        uses["live"] = "Station, which leaves a core free"
    for use, name in uses.items():
        advisor = Advisor(model, device, use=use)
        runs[f"{name}: {describe_engine(advisor._engine)}"] = partial(advisor.new_case().preview, setting=home)
    output = EngineOutput(model.check["features"][0], (0, 0, 0))
    runs["Of which the heads and the decision"] = lambda _: policy.decide([heads.read(output, home, policy.codes)])
    return runs


def eager(backbone, device):
    network, preprocessing = Network.from_backbone(backbone).to(device), backbone.spec.preprocessing
    transform = transform_for(preprocessing) if preprocessing.size else None

    @torch.inference_mode()
    def run(capture):
        if transform:
            return network.body(transform(capture)[None].to(device))[0].cpu()
        return network(torch.from_numpy(preprocessing.prepare(capture).pixels)[None].to(device)).cpu()

    return run


def transform_for(preprocessing):
    size, normalise = preprocessing.size, v2.Normalize(preprocessing.mean, preprocessing.deviation)
    return v2.Compose([v2.ToImage(), v2.Resize((size, size)), v2.ToDtype(torch.float32, True), normalise])


def plain_onnx(backbone):
    settings, preprocessing = onnx_engine.onnxruntime.SessionOptions(), backbone.spec.preprocessing
    settings.intra_op_num_threads = cores()
    session = onnx_engine.onnxruntime.InferenceSession(onnx_graph.build(backbone), settings, ["CPUExecutionProvider"])

    def run(capture):
        if size := preprocessing.size:
            pixels = cv2.resize(capture, (size, size), interpolation=cv2.INTER_AREA)
        else:
            pixels = preprocessing.prepare(capture).pixels
        return session.run(None, {onnx_graph.INPUT: pixels[None]})

    return run


def time_in_turns(runs, captures):
    """Return each implementation's times. They take turns, so that a busy moment on the machine slows them all."""
    times = defaultdict(list)
    for _ in range(ROUNDS):
        for name, run in runs.items():
            time.sleep(0.3)  # until the last one's threads have stopped spinning
            run(captures[-1])
            for capture in captures:
                began = time.perf_counter()
                run(capture)
                times[name].append(time.perf_counter() - began)
    return times
