"""Times the path from a 1080p frame, or a spoken word, to its verdict."""

import math
import os
import time
from collections import defaultdict
from functools import partial

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torchvision.transforms import v2

from capture_assistant.advice.advisor import Advisor
from capture_assistant.advice.verdict import UNFAMILIAR
from capture_assistant.core.environment import cores
from capture_assistant.model import onnx_engine, onnx_graph
from capture_assistant.model.engine import describe_engine, open_engine
from capture_assistant.model.file import read_model
from capture_assistant.model.networks import Network
from capture_assistant.runs.presenter import describe_detail
from tests.benchmarks.speed.material import frames, print_row, trained_model
from tests.helpers import CLEAR, spoken_word
from trainer.backbones import load_backbone

ROUNDS, CAPTURES_PER_ROUND = 8, 20
SMALLER_SIDE = 126  # pixels


def measure(options):
    pictures, words = (
        list(frames(CAPTURES_PER_ROUND)),
        [spoken_word("stop", CLEAR, number) for number in range(CAPTURES_PER_ROUND)],
    )
    for title, media, captures in ("1080p frame", "picture", pictures), ("Word", "sound", words):
        model = read_model(trained_model(options, media))
        print(f"\n{model.manifest.backbone.name}:", *describe_detail(model.manifest.training.choices))
        case = Advisor(model).new_case()
        reasons = {case.preview(each, model.manifest.rig.home).reason for each in captures}
        assert UNFAMILIAR not in reasons, "such a capture takes another path than the one that is to be timed"
        for device in ("cpu", "cuda") if torch.cuda.is_available() else ("cpu",):
            print(f"\n{f'{title} to verdict on {device.upper()}, ms':54}{'median':>12}{'99th':>12}{'speed':>12}")
            with threadpool_limits(1, "blas"):  # NumPy's spinning threads would unfairly hold up torch's
                times = time_in_turns(implementations(model, device, captures), captures)
            baseline = np.median(times["Eager torch"])
            for name, seconds in times.items():
                median, worst = np.percentile(seconds, [50, 99])
                print_row(name, f"{1000 * median:.2f}", f"{1000 * worst:.2f}", f"{baseline / median:.2f}×")


def implementations(model, device, captures):
    """Return the functions to time, by name. The baselines run the whole network, and stop at its features."""
    home = model.manifest.rig.home
    whole = whole_network(model.backbone)
    runs = {"Eager torch": eager(whole, device)}
    uses = {"single": "Advisor"}
    if device == "cpu":
        runs["Plain ONNX Runtime, float"] = plain_onnx(whole)
        runs |= openvino_peers(whole, captures) if model.manifest.media == "picture" else {}
        uses["live"] = "Station, which leaves a core free"
    for use, name in uses.items():
        advisor = Advisor(model, device, use=use)
        runs[f"{name}: {describe_engine(advisor._engine)}"] = partial(advisor.new_case().preview, setting=home)
    if model.manifest.media == "picture":  # each network that validation may choose
        smaller = load_backbone(whole.spec.name, size=SMALLER_SIDE)
        for backbone, depth in (whole, 12), (whole, 9), (whole, 6), (smaller, 6):
            engine = open_engine(backbone.truncated(depth), device, int8_tolerance=math.inf)
            runs[f"Our engine, {depth} blocks, {backbone.shape[0]} pixels: {describe_engine(engine)}"] = engine.read
    return runs


def whole_network(backbone):
    """Return the pretrained network with all of its blocks, at its usual size or the model's larger one."""
    usual = load_backbone(backbone.spec.name, backbone.spec.preprocessing.media)
    return load_backbone(backbone.spec.name, size=backbone.shape[0]) if backbone.shape > usual.shape else usual


def openvino_peers(backbone, captures):
    """Return OpenVINO on our float graph, and on that graph as NNCF quantises it, if the benchmark extra is there."""
    os.environ["CI"] = os.environ["NNCF_CI"] = "true"  # this switches their telemetry off
    try:
        import nncf
        import openvino
    except ImportError:
        print_row("OpenVINO is left out: install the 'benchmark' extra")
        return {}

    def prepare(capture):
        return backbone.spec.preprocessing.prepare(capture).pixels[None]

    def runner(model):
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": cores(), "ENABLE_HYPER_THREADING": True}
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        return lambda capture: request.infer(prepare(capture))

    core = openvino.Core()
    in_float = core.read_model(onnx_graph.build(backbone))
    in_float.reshape([1, *backbone.shape])
    in_int8 = nncf.quantize(in_float, nncf.Dataset(captures, prepare), model_type=nncf.ModelType.TRANSFORMER)
    return {"OpenVINO, float": runner(in_float), "OpenVINO, int8": runner(in_int8)}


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
