"""A forward pass for BERT and MPNet encoders, on packed weights and without transformers."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from zicl.models.attention import attend
from zicl.models.linear import Activation, Linear
from zicl.models.llama_weights import Weights

# For each family: query, key, value, attention's output, and the norm after it.
ATTENTION_NAMES = {
    "bert": ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"),
    "mpnet": ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"),
}


def is_supported(config: dict[str, Any]) -> bool:
    return (
        config.get("architectures") in (["BertModel"], ["MPNetModel"], ["MPNetForMaskedLM"])
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


class _Layer:
    def __init__(self, weights: Weights, start: str, names: tuple[str, ...], scale: float) -> None:
        def pair(name: str) -> list[Tensor]:
            return [weights[f"{start}.{name}.{kind}"] for kind in ("weight", "bias")]

        def product(name: str, activation: Activation = "none") -> Linear:
            weight, bias = pair(name)
            return Linear(weight, bias, activation)

        query, key, value, out, norm = (f"attention.{name}" for name in names)
        weight, bias = (
            torch.cat([q * scale, k, v])
            for q, k, v in zip(pair(query), pair(key), pair(value), strict=True)
        )
        self.qkv, self.out = Linear(weight, bias), product(out)
        self.up, self.down = product("intermediate.dense", "gelu"), product("output.dense")
        self.norms = pair(norm), pair("output.LayerNorm")


class Bert:
    def __init__(
        self, config: dict[str, Any], checkpoint: Weights, dtype: torch.dtype, device: torch.device
    ) -> None:
        family = config["model_type"]
        stored = {k.removeprefix(f"{family}."): v for k, v in checkpoint.items()}
        # Left in its file, a large vocabulary takes memory only for the words that are read.
        self.words = stored.pop("embeddings.word_embeddings.weight").to(device)
        weights = {name: tensor.to(device, dtype) for name, tensor in stored.items()}
        self.heads, self.epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        scale = (config["hidden_size"] // self.heads) ** -0.5
        self.layers = [
            _Layer(weights, f"encoder.layer.{i}", ATTENTION_NAMES[family], scale)
            for i in range(config["num_hidden_layers"])
        ]
        self.norm = [weights[f"embeddings.LayerNorm.{kind}"] for kind in ("weight", "bias")]
        positions = weights["embeddings.position_embeddings.weight"]
        self.distance_bias = weights.get("encoder.relative_attention_bias.weight")
        if family == "mpnet":
            self.positions = positions[2:]  # MPNet counts on from its padding index
        else:
            self.positions = positions + weights["embeddings.token_type_embeddings.weight"][0]

    def __call__(self, tokens: Tensor, real: Tensor) -> Tensor:
        """States (texts, tokens, width) for right-padded tokens; `real` is false on padding."""
        count, length = tokens.shape
        stream = self._normalise(
            self.words[tokens].to(self.positions.dtype) + self.positions[:length], self.norm
        )
        mask = torch.zeros_like(real, dtype=stream.dtype).masked_fill_(~real, -torch.inf)
        mask = mask[:, None, None].expand(-1, -1, length, -1)
        if self.distance_bias is not None:
            mask = mask + self.distance_bias[_buckets(length).to(real.device)].permute(2, 0, 1)
        # Only attention needs the padding, which there repeats a text's last token.
        kept, padded = real.flatten().nonzero()[:, 0], real.flatten().cumsum(0) - 1
        stream = stream.flatten(0, 1)[kept]
        for layer in self.layers:
            projected = layer.qkv(stream).index_select(0, padded)
            heads = projected.view(count, length, 3 * self.heads, -1).transpose(1, 2)
            query, key, value = heads.chunk(3, 1)
            mixed = attend(query, key, value, mask, causal=False).index_select(0, kept)
            stream = self._normalise(layer.out(mixed).add_(stream), layer.norms[0])
            stream = self._normalise(layer.down(layer.up(stream)).add_(stream), layer.norms[1])
        return stream[padded].view(count, length, -1)

    def _normalise(self, stream: Tensor, norm: list[Tensor]) -> Tensor:
        return functional.layer_norm(stream, stream.shape[-1:], norm[0], norm[1], self.epsilon)


def _buckets(length: int) -> Tensor:
    """MPNet's 16 distances each way: exact below 8, then logarithmic up to 128."""
    offsets = torch.arange(length)[None] - torch.arange(length)[:, None]
    distances = offsets.abs()
    far = 8 + (torch.log(distances.clamp_min(8) / 8) / math.log(16) * 8).long()
    return torch.where(distances < 8, distances, far.clamp_max(15)) + 16 * (offsets > 0)
