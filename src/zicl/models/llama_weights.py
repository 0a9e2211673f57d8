"""Rewrite a Llama-family checkpoint for `Llama`, and keep the result on disk."""

import hashlib
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from zicl.models.disk_cache import cached, fingerprint
from zicl.models.linear import quantise_weight

Weights = dict[str, Tensor]
FORMAT = 1


def read_checkpoint(files: list[Path]) -> Weights:
    return {name: tensor for file in files for name, tensor in load_file(file).items()}


def rotate(rows: Tensor) -> Tensor:
    """An orthogonal map (signs, then a Hartley transform) that spreads a channel over all.

    A few channels of a transformer's residual stream are hundreds of times larger than the
    rest, which ruins 8-bit rounding. RMS normalisation commutes with a rotation, so the whole
    stream can be turned until its channels are alike, and the model computes the same function.
    """
    bits = hashlib.shake_128(b"signs").digest(rows.shape[-1])
    signs = torch.tensor([1.0 if byte & 1 else -1.0 for byte in bits])
    spectrum = torch.fft.fft(rows.float() * signs, norm="ortho")
    turned: Tensor = spectrum.real - spectrum.imag
    return turned


def _pair_up(rows: Tensor, head_size: int) -> Tensor:
    """Put each two channels that RoPE turns together side by side, as one complex number."""
    return torch.unflatten(rows, 0, (-1, 2, head_size // 2)).transpose(1, 2).flatten(0, 2)


def _convert_layer(
    source: Weights, index: int, head_size: int, dtype: torch.dtype, int8: bool
) -> Weights:
    """Fuse the query, key and value products, and fold each norm's gain into what follows it."""
    start = f"model.layers.{index}."
    layer = {k.removeprefix(start): v for k, v in source.items() if k.startswith(start)}

    def fuse(kind: str) -> Tensor:
        query, key, value = (layer[f"self_attn.{part}_proj.{kind}"] for part in "qkv")
        return torch.cat([_pair_up(query, head_size), _pair_up(key, head_size), value])

    mlp_gain = layer["post_attention_layernorm.weight"].float()
    readers = {
        "qkv": fuse("weight") * layer["input_layernorm.weight"].float(),
        "gate": layer["mlp.gate_proj.weight"] * mlp_gain,
        "up": layer["mlp.up_proj.weight"] * mlp_gain,
    }
    writers = {"out": layer["self_attn.o_proj.weight"], "down": layer["mlp.down_proj.weight"]}
    result = {}
    for name, weight in readers.items():
        if int8:
            result[name], result[f"{name}.scales"] = quantise_weight(rotate(weight))
        else:
            result[name] = weight.to(dtype)
    for name, weight in writers.items():
        result[name] = (rotate(weight.T).T if int8 else weight).to(dtype).contiguous()
    if "self_attn.q_proj.bias" in layer:
        result["qkv.bias"] = fuse("bias").to(dtype)
    for part in "qk":
        if (gain := layer.get(f"self_attn.{part}_norm.weight")) is not None:
            result[f"{part}.gain"] = _pair_up(gain, head_size).float()
    return result


def load_layer(
    files: list[Path], index: int, head_size: int, dtype: torch.dtype, int8: bool
) -> Weights:
    """One layer at a time, so that memory never holds two whole copies of the model."""

    def convert() -> Weights:
        return _convert_layer(read_checkpoint(files), index, head_size, dtype, int8)

    return (
        cached(["int8", FORMAT, fingerprint(files), index, dtype], convert) if int8 else convert()
    )
