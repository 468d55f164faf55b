"""Loads pretrained weights, from the Hugging Face hub or a folder, and converts them to a ``Backbone``.

To support another family of networks, add its specification to ``model/backbone.py``, build it in
``model/onnx_graph.py`` and ``model/networks``, and add a converter here.
"""

from __future__ import annotations

import json
import logging
import os
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from capture_assistant.core.environment import ASSETS, TINY_BACKBONE, TINY_SOUND_BACKBONE
from capture_assistant.core.errors import TrainingError, cause
from capture_assistant.media.contents import MEDIA
from capture_assistant.model.backbone import Backbone, BackboneSpec, ResNetSpec, TextureSpec, VitSpec, WhisperSpec
from capture_assistant.model.preprocessing import AudioPreprocessing, ImagePreprocessing
from capture_assistant.rig.axes import Media
from capture_assistant.runs.options import TEXTURE

TINY = BackboneSpec(
    name="tiny",
    preprocessing=ImagePreprocessing(size=128),
    network=ResNetSpec(widths=(16, 32, 64, 96), blocks=(1, 1, 1, 1), peaks=True),
)

TINY_SOUND = BackboneSpec(
    name="tiny",
    preprocessing=AudioPreprocessing(bands=40),
    network=ResNetSpec(widths=(16, 32, 64), blocks=(1, 1, 1), peaks=True),
)

_TEXTURE = BackboneSpec(name=TEXTURE, preprocessing=AudioPreprocessing(bands=32, scale="log"), network=TextureSpec())

_TINY = {"picture": (TINY, TINY_BACKBONE), "sound": (TINY_SOUND, TINY_SOUND_BACKBONE)}
_FILES = ("config.json", "model.safetensors")
_PATCHES_ACROSS = 12
_RESNET_SIZE = 160  # pixels
_RESNET_BLOCKS = {"resnet18": (2, 2, 2, 2), "resnet34": (3, 4, 6, 3)}
_WHISPER_SILENCE = 100  # frames
# For each layer of a transformer block: our name, and its name in the published weights.
_WHISPER_LAYERS = {
    "norm1": "self_attn_layer_norm",
    "norm2": "final_layer_norm",
    "out": "self_attn.out_proj",
    "fc1": "fc1",
    "fc2": "fc2",
}
_DINOV2_LAYERS = {
    "norm1": "norm1",
    "norm2": "norm2",
    "out": "attention.output.dense",
    "fc1": "mlp.fc1",
    "fc2": "mlp.fc2",
}

Weights = dict[str, Tensor]


def load_backbone(name: str, media: Media = "picture", size: int | None = None) -> Backbone:
    """Load the backbone with this name, which is ``tiny``, ``texture``, a folder, or a model on the hub.

    ``size`` replaces the usual side of a picture's input, and is rounded to whole patches. A backbone that cannot be
    loaded raises ``TrainingError``. No other is ever used in its place.
    """
    if name == TINY.name:
        spec, path = _TINY[media]
        return Backbone(resized(spec, size), path.read_bytes())
    if name == TEXTURE:
        return Backbone.from_weights(_for_media(_TEXTURE, media), {})
    folder = Path(name)
    if folder.is_dir():
        config_file, weights_file = (folder / file for file in _FILES)
        name = folder.resolve().name  # a model file holds no path of the computer that made it
    else:
        config_file, weights_file = (_download(name, file) for file in _FILES)
    try:
        config = json.loads(config_file.read_bytes())
        convert = {"dinov2": _from_dinov2, "whisper": _from_whisper}.get(config.get("model_type"), _from_resnet)
        source = safetensors.torch.load_file(weights_file)
        spec, weights = convert(name, config, source)
        spec = resized(spec, size)
        if isinstance(spec.network, VitSpec):
            weights["positions"] = _dinov2_positions(source, spec.preprocessing.shape[0] // spec.network.patch)
    except FileNotFoundError as error:
        raise TrainingError(f"The backbone folder {folder} must hold {_FILES[0]} and {_FILES[1]}.") from error
    except (ValueError, KeyError, AttributeError, RuntimeError, SafetensorError) as error:
        raise TrainingError(f"The backbone '{name}' is damaged or incomplete: {cause(error)}.") from error
    arrays = {key: values.float().numpy() for key, values in weights.items()}
    return Backbone.from_weights(_for_media(spec, media), arrays)


def _for_media(spec: BackboneSpec, media: Media) -> BackboneSpec:
    """Return the specification, or raise ``TrainingError`` if it is for the other kind of capture."""
    if spec.preprocessing.media != media:
        raise TrainingError(
            f"The backbone '{spec.name}' is for {MEDIA[spec.preprocessing.media].nouns}, "
            f"but the project holds {MEDIA[media].nouns}."
        )
    return spec


def resized(spec: BackboneSpec, size: int | None) -> BackboneSpec:
    """Return the specification for pictures of about ``size`` pixels. With None, or for sound, nothing changes."""
    if size is None or isinstance(spec.preprocessing, AudioPreprocessing):
        return spec
    step = spec.network.patch if isinstance(spec.network, VitSpec) else 1
    preprocessing = spec.preprocessing.model_copy(update={"size": round(size / step) * step})
    return spec.model_copy(update={"preprocessing": preprocessing})


def _download(name: str, file: str) -> Path:
    """Return the path of a model's file. The hub is asked only if the file is neither bundled nor cached."""
    if (bundled := ASSETS / "backbones" / name.replace("/", "--") / file).is_file():
        return bundled
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read on import
    import huggingface_hub

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        cached = huggingface_hub.try_to_load_from_cache(name, file)
        return Path(cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(name, file))
    except Exception as error:  # the client lets its HTTP library's errors through, and that library varies
        raise TrainingError(
            f"The backbone '{name}' is not a folder and could not be downloaded; check the name and the network, "
            f"or give --backbone a folder that holds its {_FILES[0]} and {_FILES[1]}."
        ) from error


def _from_dinov2(name: str, config: dict[str, Any], source: Weights) -> tuple[BackboneSpec, Weights]:
    """Convert DINOv2 from the configuration and tensor names that ``transformers`` uses, all but its positions."""
    network = VitSpec(
        patch=config["patch_size"],
        width=config["hidden_size"],
        hidden=int(config["hidden_size"] * config["mlp_ratio"]),
        heads=config["num_attention_heads"],
        taps=_taps(config["num_hidden_layers"]),
        epsilon=config["layer_norm_eps"],
    )
    weights = _layer(source, "patches", "embeddings.patch_embeddings.projection") | _layer(source, "norm", "layernorm")
    for index in range(network.depth):
        ours, theirs = f"blocks.{index}", f"encoder.layer.{index}"
        for new, old in _DINOV2_LAYERS.items():
            weights |= _layer(source, f"{ours}.{new}", f"{theirs}.{old}")
        projections = (f"{theirs}.attention.attention.{role}" for role in ("query", "key", "value"))
        weights |= _layer(source, f"{ours}.qkv", *projections)
        weights |= {f"{ours}.gain{n}": source[f"{theirs}.layer_scale{n}.lambda1"] for n in (1, 2)}
    preprocessing = ImagePreprocessing(size=network.patch * _PATCHES_ACROSS)
    return BackboneSpec(name=name, preprocessing=preprocessing, network=network), weights


def _dinov2_positions(source: Weights, across: int) -> Tensor:
    """Return the position embeddings, resampled to our grid of patches, with the class token added to the first."""
    table = source["embeddings.position_embeddings"].float()
    side = round((table.shape[1] - 1) ** 0.5)
    grid = table[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2)
    grid = torch.nn.functional.interpolate(grid, size=(across, across), mode="bicubic")
    return torch.cat([table[:, :1] + source["embeddings.cls_token"], grid.flatten(2).transpose(1, 2)], 1)


def _from_whisper(name: str, config: dict[str, Any], source: Weights) -> tuple[BackboneSpec, Weights]:
    """Convert Whisper's encoder from the configuration and tensor names that ``transformers`` uses."""
    source = {key.removeprefix("model.").removeprefix("encoder."): values for key, values in source.items()}
    network = WhisperSpec(
        width=config["d_model"],
        hidden=config["encoder_ffn_dim"],
        heads=config["encoder_attention_heads"],
        taps=_taps(config["encoder_layers"]),
        epsilon=1e-5,
        silence=_WHISPER_SILENCE,
    )
    weights = {"positions": source["embed_positions.weight"][None]}
    for new, old in {"conv1": "conv1", "conv2": "conv2", "norm": "layer_norm"}.items():
        weights |= _layer(source, new, old)
    for index in range(network.depth):
        ours, theirs = f"blocks.{index}", f"layers.{index}"
        for new, old in _WHISPER_LAYERS.items():
            weights |= _layer(source, f"{ours}.{new}", f"{theirs}.{old}")
        # Whisper has no bias on its keys and no LayerScale, so these values leave its output unchanged.
        source[f"{theirs}.self_attn.k_proj.bias"] = torch.zeros(network.width)
        weights |= {f"{ours}.gain{n}": torch.ones(network.width) for n in (1, 2)}
        weights |= _layer(source, f"{ours}.qkv", *(f"{theirs}.self_attn.{role}_proj" for role in "qkv"))
    preprocessing = AudioPreprocessing(bands=config["num_mel_bins"])
    return BackboneSpec(name=name, preprocessing=preprocessing, network=network), weights


def _layer(source: Weights, name: str, *published: str) -> Weights:
    """Return a published layer's weight and bias under our name. Several layers are concatenated into one."""
    return {
        f"{name}.{part}": torch.cat([source[f"{layer}.{part}"] for layer in published]) for part in ("weight", "bias")
    }


def _taps(depth: int) -> tuple[int, ...]:
    """Return the blocks whose outputs become features: the last of each quarter of the network.

    Earlier blocks still hold the colour, texture or timbre that the last one ignores, and cost nothing more to read.
    """
    return tuple(sorted({max(1, depth * quarter // 4) for quarter in (1, 2, 3, 4)}))


def _from_resnet(name: str, config: dict[str, Any], source: Weights) -> tuple[BackboneSpec, Weights]:
    """Convert one of timm's ResNets, whose tensor names are the same as ours, and drop its classification layer."""
    if config.get("architecture") not in _RESNET_BLOCKS:
        raise TrainingError(
            f"The backbone '{name}' is of a kind that is not supported; use DINOv2, Whisper, or timm's ResNet-18 or 34."
        )
    network = ResNetSpec(widths=(64, 128, 256, 512), blocks=_RESNET_BLOCKS[config["architecture"]])
    pretraining = config["pretrained_cfg"]
    preprocessing = ImagePreprocessing(size=_RESNET_SIZE, mean=pretraining["mean"], deviation=pretraining["std"])
    weights = {
        key: values for key, values in source.items() if values.is_floating_point() and not key.startswith("fc.")
    }
    return BackboneSpec(name=name, preprocessing=preprocessing, network=network), weights
