"""Builds each backbone as an ONNX graph, for the CPU engine.

``networks`` has the same architectures in torch, where they are easier to read. Tests check that the two agree.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import onnx

from capture_assistant.model.backbone import (
    MIN_EXCESS_POWER,
    TO_GREY,
    TO_LOG_POWER,
    Backbone,
    BackboneSpec,
    Floats,
    PairSpec,
    ResNetSpec,
    TransformerSpec,
    VitSpec,
    WhisperSpec,
)
from capture_assistant.model.onnx_builder import RUNTIME_DOMAIN, GraphBuilder

INPUT = "pixels"


class _Outputs(NamedTuple):
    """The names of a network's outputs in the graph."""

    features: list[str]  # to be concatenated
    patches: str


def build(backbone: Backbone, *, int8: bool = False) -> bytes:
    """Return a serialised ONNX model from uint8 inputs, (n, height, width, channels), to features and patches."""
    graph = GraphBuilder(backbone, int8=int8)
    scale, shift = backbone.spec.preprocessing.scale_and_shift()
    x = graph.node("Cast", INPUT, to=onnx.TensorProto.FLOAT)
    if backbone.spec.preprocessing.grey:
        x = graph.node("MatMul", x, graph.constant(TO_GREY))
    x = graph.node("Add", graph.node("Mul", x, graph.constant(scale)), graph.constant(shift))
    x = graph.node("Transpose", x, perm=[0, 3, 1, 2])
    outputs = _network(graph, backbone.spec, x)
    return graph.serialise(INPUT, backbone.shape, graph.node("Concat", *outputs.features, axis=1), outputs.patches)


def _network(graph: GraphBuilder, backbone: BackboneSpec, x: str) -> _Outputs:
    spec = backbone.network
    if isinstance(spec, PairSpec):
        classifier = _resnet(graph, spec.classifier, x, "classifier.")
        recommender = _resnet(graph, spec.recommender, x, "recommender.")
        return _Outputs(classifier.features + recommender.features, classifier.patches)
    if isinstance(spec, WhisperSpec):
        return _whisper(graph, spec, x, token_count=backbone.preprocessing.shape[1] // 2)
    if isinstance(spec, VitSpec):
        return _vit(graph, spec, x, side=backbone.preprocessing.shape[0] // spec.patch)
    assert isinstance(spec, ResNetSpec)
    return _resnet(graph, spec, x)


def _vit(graph: GraphBuilder, spec: VitSpec, x: str, side: int) -> _Outputs:
    """Add a vision transformer with a grid of ``side`` × ``side`` patches."""
    x = graph.node("Conv", x, *graph.parameters("patches", "weight", "bias"), strides=[spec.patch] * 2)
    x = graph.node("Transpose", graph.node("Reshape", x, graph.integers(0, 0, -1)), perm=[0, 2, 1])
    # The padding is a first token of zeros. The first position embedding includes the class token, and fills it in.
    padded = graph.node("Pad", x, graph.integers(0, 1, 0, 0, 0, 0))
    x = graph.node("Add", padded, graph.constant(graph.weight("positions")))
    features, patches = [], []
    for tokens in _tapped_tokens(graph, spec, x):
        patches.append(graph.slice_tokens(tokens, 1, 1 + side**2))
        features.append(graph.node("Flatten", graph.slice_tokens(tokens, 0, 1)))
        features.append(graph.node("ReduceMean", patches[-1], axes=[1], keepdims=0))
    grid = graph.node("Reshape", graph.node("Concat", *patches, axis=2), graph.integers(0, side, side, -1))
    return _Outputs(features, grid)


def _whisper(graph: GraphBuilder, spec: WhisperSpec, x: str, token_count: int) -> _Outputs:
    """Add Whisper's encoder. ``token_count`` leaves out the tokens of the padding."""
    x = graph.node("Squeeze", x, graph.integers(1))
    pooling = _pooling_weights(graph, x, token_count)
    x = graph.node("Pad", x, graph.integers(0, 0, 0, 0, 0, spec.silence), graph.scalar(-1))
    for layer, stride in (("conv1", 1), ("conv2", 2)):
        x = graph.node("Conv", x, *graph.parameters(layer, "weight", "bias"), strides=[stride], pads=[1, 1])
        x = graph.node("Gelu", x, domain=RUNTIME_DOMAIN)
    positions = graph.constant(graph.weight("positions")[:, : token_count + spec.silence // 2])
    x = graph.node("Add", graph.node("Transpose", x, perm=[0, 2, 1]), positions)
    tapped = [graph.slice_tokens(tokens, 0, token_count) for tokens in _tapped_tokens(graph, spec, x)]
    features = [graph.node("Flatten", graph.node("MatMul", pooling, tokens)) for tokens in tapped]
    weights = graph.node("Transpose", graph.slice_tokens(pooling, 0, 1), perm=[0, 2, 1])
    patches = graph.node("Concat", weights, *tapped, axis=2)
    return _Outputs(features, graph.node("Unsqueeze", patches, graph.integers(1)))


def _pooling_weights(graph: GraphBuilder, x: str, token_count: int) -> str:
    """Add the weights, (n, 2, tokens), that pool the tokens into their mean and their trend over time."""
    power = graph.node("Exp", graph.node("Mul", x, graph.scalar(TO_LOG_POWER)))
    excess = graph.node("Relu", graph.node("Sub", power, graph.node("ReduceMean", power, axes=[2])))
    pairs = graph.node("Reshape", excess, graph.integers(0, 0, token_count, 2))
    by_token = graph.node("Reshape", graph.node("ReduceMean", pairs, axes=[1, 3]), graph.integers(0, 1, token_count))
    weights = graph.node("Sqrt", graph.node("Add", by_token, graph.scalar(MIN_EXCESS_POWER)))
    weights = graph.node("Div", weights, graph.node("ReduceSum", weights, graph.integers(2)))
    cumulative = graph.node("CumSum", weights, graph.constant(np.int64(2)))
    middle = graph.node("Sub", cumulative, graph.node("Mul", weights, graph.scalar(0.5)))
    trend = graph.node("Mul", weights, graph.node("Cos", graph.node("Mul", middle, graph.scalar(np.pi))))
    return graph.node("Concat", weights, trend, axis=1)


def _tapped_tokens(graph: GraphBuilder, spec: TransformerSpec, x: str) -> Iterator[str]:
    """Add the transformer's blocks, and yield the normalised tokens after each tapped one."""

    def norm(layer: str, x: str) -> str:
        return graph.node("LayerNormalization", x, *graph.parameters(layer, "weight", "bias"), epsilon=spec.epsilon)

    def weight_and_bias(layer: str, gain: str | None = None) -> tuple[Floats, Floats]:
        """Return a linear layer's arrays, with any LayerScale gain that follows it folded in."""
        factors = graph.weight(gain) if gain else 1
        return graph.weight(f"{layer}.weight").T * factors, graph.weight(f"{layer}.bias") * factors

    for index in range(spec.depth):
        block = f"blocks.{index}"
        qkv = graph.node_with_outputs(
            3, "Split", graph.linear(norm(f"{block}.norm1", x), *weight_and_bias(f"{block}.qkv")), axis=2
        )
        attended = graph.node("MultiHeadAttention", *qkv, num_heads=spec.heads, domain=RUNTIME_DOMAIN)
        x = graph.node("Add", x, graph.linear(attended, *weight_and_bias(f"{block}.out", f"{block}.gain1")))
        hidden = graph.node(
            "Gelu", graph.linear(norm(f"{block}.norm2", x), *weight_and_bias(f"{block}.fc1")), domain=RUNTIME_DOMAIN
        )
        x = graph.node("Add", x, _linear_per_token(graph, hidden, *weight_and_bias(f"{block}.fc2", f"{block}.gain2")))
        if index + 1 in spec.taps:
            yield norm("norm", x)


def _linear_per_token(graph: GraphBuilder, x: str, weight: Floats, bias: Floats) -> str:
    """Add a linear layer that, in int8, scales each token by its own maximum first.

    After a GELU a few tokens are huge. With one scale for all tokens, the rest would be left with only a level or two.
    """
    if not graph.int8:
        return graph.linear(x, weight, bias)
    peaks = graph.node("Max", graph.node("ReduceMax", x, axes=[2]), graph.scalar(1))
    scaled = graph.node("Mul", x, graph.node("Reciprocal", peaks))
    return graph.node("Add", graph.node("Mul", graph.linear(scaled, weight), peaks), graph.constant(bias))


def _resnet(graph: GraphBuilder, spec: ResNetSpec, x: str, prefix: str = "") -> _Outputs:
    """Add a ResNet whose tensor names start with ``prefix``."""

    def convolve(layer: str, norm: str, x: str, stride: int) -> str:
        kernel = graph.weight(f"{layer}.weight")
        x = graph.node("Conv", x, graph.constant(kernel), strides=[stride] * 2, pads=[kernel.shape[-1] // 2] * 4)
        return graph.node(
            "BatchNormalization", x, *graph.parameters(norm, "weight", "bias", "running_mean", "running_var")
        )

    x = graph.node("Relu", convolve(f"{prefix}conv1", f"{prefix}bn1", x, 2))
    x = graph.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, blocks in enumerate(spec.blocks):
        before = x
        for index in range(blocks):
            block = f"{prefix}layer{stage + 1}.{index}"
            stride = 2 if stage > 0 and index == 0 else 1
            inner = graph.node("Relu", convolve(f"{block}.conv1", f"{block}.bn1", x, stride))
            inner = convolve(f"{block}.conv2", f"{block}.bn2", inner, 1)
            if stride == 2:
                x = convolve(f"{block}.downsample.0", f"{block}.downsample.1", x, stride)
            x = graph.node("Relu", graph.node("Add", x, inner))
    pools = ["GlobalAveragePool", "GlobalMaxPool"] if spec.peaks else ["GlobalAveragePool"]
    features = [graph.node("Flatten", graph.node(pool, x)) for pool in pools]
    if len(spec.blocks) > 1:
        doubled = graph.node("Resize", x, "", graph.constant(np.array([1, 1, 2, 2], np.float32)), mode="nearest")
        sides = graph.node("Shape", before, start=2)
        fitted = graph.node("Slice", doubled, graph.integers(0, 0), sides, graph.integers(2, 3))
        x = graph.node("Concat", before, fitted, axis=1)
    return _Outputs(features, graph.node("Transpose", x, perm=[0, 2, 3, 1]))
