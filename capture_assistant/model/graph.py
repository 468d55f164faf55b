"""The backbones as ONNX graphs. ``networks`` has their torch twins, and tests hold the two together."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from capture_assistant.model.backbone import (
    LEAST_EXCESS,
    TO_GREY,
    TO_LOG_POWER,
    Backbone,
    PairSpec,
    ResNetSpec,
    TransformerSpec,
    VitSpec,
    WhisperSpec,
)

INPUT, OUTPUT = "pixels", "features"
_FUSED = "com.microsoft"  # ONNX Runtime's own operators


class _Graph:
    """Collects nodes. Each method returns the name of the value that it makes."""

    def __init__(self, backbone: Backbone) -> None:
        self.weights, self.shape = backbone.weights(), backbone.shape
        self.nodes: list[onnx.NodeProto] = []
        self.model = helper.make_model(
            helper.make_graph([], "backbone", [], []),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
            ir_version=8,
        )

    def constant(self, values: ArrayLike) -> str:
        name = f"constant{len(self.model.graph.initializer)}"
        self.model.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def number(self, value: float) -> str:
        return self.constant(np.float32(value))

    def span(self, tokens: str, start: int, end: int) -> str:
        return self.node("Slice", tokens, self.integers(start), self.integers(end), self.integers(1))

    def stored(self, layer: str, *parts: str) -> list[str]:
        return [self.constant(self.weights[f"{layer}.{part}"]) for part in parts]

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name


def build(backbone: Backbone) -> bytes:
    """From a batch of prepared captures, as uint8, to a row of features for each."""
    graph = _Graph(backbone)
    scale, shift = backbone.spec.preprocessing.scale_and_shift()
    x = graph.node("Cast", INPUT, to=onnx.TensorProto.FLOAT)
    if backbone.spec.preprocessing.grey:
        x = graph.node("MatMul", x, graph.constant(TO_GREY))
    x = graph.node("Add", graph.node("Mul", x, graph.constant(scale)), graph.constant(shift))
    x = graph.node("Transpose", x, perm=[0, 3, 1, 2])
    parts = _features(graph, backbone.spec.network, x)

    body = graph.model.graph
    body.node.extend([*graph.nodes, helper.make_node("Concat", parts, [OUTPUT], axis=1)])
    body.input.append(helper.make_tensor_value_info(INPUT, onnx.TensorProto.UINT8, ["n", *backbone.shape]))
    body.output.append(helper.make_tensor_value_info(OUTPUT, onnx.TensorProto.FLOAT, ["n", "features"]))
    return bytes(graph.model.SerializeToString())


def _features(graph: _Graph, spec: VitSpec | WhisperSpec | ResNetSpec | PairSpec, x: str) -> list[str]:
    if isinstance(spec, PairSpec):
        return _resnet(graph, spec.classifier, x, "classifier.") + _resnet(graph, spec.recommender, x, "recommender.")
    if isinstance(spec, WhisperSpec):
        return _whisper(graph, spec, x)
    return _vit(graph, spec, x) if isinstance(spec, VitSpec) else _resnet(graph, spec, x)


def _vit(graph: _Graph, spec: VitSpec, x: str) -> list[str]:
    positions = graph.weights["positions"]
    x = graph.node("Conv", x, *graph.stored("patches", "weight", "bias"), strides=[spec.patch] * 2)
    x = graph.node("Transpose", graph.node("Reshape", x, graph.integers(0, 0, -1)), perm=[0, 2, 1])
    # An empty first token, to which the first row of the positions adds the class token.
    x = graph.node("Add", graph.node("Pad", x, graph.integers(0, 1, 0, 0, 0, 0)), graph.constant(positions))
    return [
        graph.node("ReduceMean", graph.span(tokens, start, end), axes=[1], keepdims=0)
        for tokens in _tapped(graph, spec, x)
        for start, end in ((0, 1), (1, positions.shape[1]))
    ]


def _whisper(graph: _Graph, spec: WhisperSpec, x: str) -> list[str]:
    x, count = graph.node("Squeeze", x, graph.integers(1)), graph.shape[1] // 2
    pooling = _pooling(graph, x, count)
    x = graph.node("Pad", x, graph.integers(0, 0, 0, 0, 0, spec.silence), graph.number(-1))
    for layer, stride in (("conv1", 1), ("conv2", 2)):
        x = graph.node("Conv", x, *graph.stored(layer, "weight", "bias"), strides=[stride], pads=[1, 1])
        x = graph.node("Gelu", x, domain=_FUSED)
    positions = graph.constant(graph.weights["positions"][:, : count + spec.silence // 2])
    x = graph.node("Add", graph.node("Transpose", x, perm=[0, 2, 1]), positions)
    pooled = (graph.node("MatMul", pooling, graph.span(tokens, 0, count)) for tokens in _tapped(graph, spec, x))
    return [graph.node("Flatten", each) for each in pooled]


def _pooling(graph: _Graph, x: str, count: int) -> str:
    """Two rows of weights over the tokens: for their mean, and for their trend."""
    power = graph.node("Exp", graph.node("Mul", x, graph.number(TO_LOG_POWER)))
    excess = graph.node("Relu", graph.node("Sub", power, graph.node("ReduceMean", power, axes=[2])))
    pairs = graph.node("Reshape", excess, graph.integers(0, 0, count, 2))
    by_token = graph.node("Reshape", graph.node("ReduceMean", pairs, axes=[1, 3]), graph.integers(0, 1, count))
    weights = graph.node("Sqrt", graph.node("Add", by_token, graph.number(LEAST_EXCESS)))
    weights = graph.node("Div", weights, graph.node("ReduceSum", weights, graph.integers(2)))
    passed = graph.node("CumSum", weights, graph.constant(np.int64(2)))
    middle = graph.node("Sub", passed, graph.node("Mul", weights, graph.number(0.5)))
    trend = graph.node("Mul", weights, graph.node("Cos", graph.node("Mul", middle, graph.number(np.pi))))
    return graph.node("Concat", weights, trend, axis=1)


def _tapped(graph: _Graph, spec: TransformerSpec, x: str) -> Iterator[str]:
    """The tokens after each tapped block."""
    weights = graph.weights

    def norm(layer: str, x: str) -> str:
        return graph.node("LayerNormalization", x, *graph.stored(layer, "weight", "bias"), epsilon=spec.epsilon)

    def linear(layer: str, x: str, gain: Any = 1) -> str:
        product = graph.node("MatMul", x, graph.constant(weights[f"{layer}.weight"].T * gain))
        return graph.node("Add", product, graph.constant(weights[f"{layer}.bias"] * gain))

    for index in range(spec.depth):
        block = f"blocks.{index}"
        qkv = graph.constant(weights[f"{block}.qkv.weight"].T), graph.constant(weights[f"{block}.qkv.bias"])
        mixed = graph.node("Attention", norm(f"{block}.norm1", x), *qkv, num_heads=spec.heads, domain=_FUSED)
        x = graph.node("Add", x, linear(f"{block}.out", mixed, weights[f"{block}.gain1"]))
        hidden = graph.node("Gelu", linear(f"{block}.fc1", norm(f"{block}.norm2", x)), domain=_FUSED)
        x = graph.node("Add", x, linear(f"{block}.fc2", hidden, weights[f"{block}.gain2"]))
        if index + 1 in spec.taps:
            yield norm("norm", x)


def _resnet(graph: _Graph, spec: ResNetSpec, x: str, prefix: str = "") -> list[str]:
    def convolve(layer: str, norm: str, x: str, stride: int) -> str:
        kernel = graph.weights[f"{layer}.weight"]
        x = graph.node("Conv", x, graph.constant(kernel), strides=[stride] * 2, pads=[kernel.shape[-1] // 2] * 4)
        return graph.node("BatchNormalization", x, *graph.stored(norm, "weight", "bias", "running_mean", "running_var"))

    x = graph.node("Relu", convolve(f"{prefix}conv1", f"{prefix}bn1", x, 2))
    x = graph.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, blocks in enumerate(spec.blocks):
        for index in range(blocks):
            block = f"{prefix}layer{stage + 1}.{index}"
            stride = 2 if stage and not index else 1
            inner = graph.node("Relu", convolve(f"{block}.conv1", f"{block}.bn1", x, stride))
            inner = convolve(f"{block}.conv2", f"{block}.bn2", inner, 1)
            if stride == 2:
                x = convolve(f"{block}.downsample.0", f"{block}.downsample.1", x, stride)
            x = graph.node("Relu", graph.node("Add", x, inner))
    pools = ["GlobalAveragePool", "GlobalMaxPool"] if spec.peaks else ["GlobalAveragePool"]
    return [graph.node("Flatten", graph.node(pool, x)) for pool in pools]
