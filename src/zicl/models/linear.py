"""Matrix products on weights that are packed once for oneDNN, in floats or in 8 bits."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from zicl.models.hardware import CPU_TOKENS, uses_onednn

Activation = Literal["none", "swish", "gelu"]

# A unit-RMS activation is stored as round(x * STEPS) + 128, which covers 4.6 deviations.
STEPS = 127 / 4.6


class Linear:
    """A float product with its activation fused in."""

    def __init__(
        self, weight: Tensor, bias: Tensor | None = None, activation: Activation = "none"
    ) -> None:
        self.bias, self.activation = bias, activation
        self.packed = uses_onednn(weight.device) and weight.dtype != torch.float16
        self.weight = (
            torch.ops.mkldnn._reorder_linear_weight(weight, CPU_TOKENS) if self.packed else weight
        )

    def __call__(self, inputs: Tensor) -> Tensor:
        if self.packed:
            algorithm = "none" if self.activation == "gelu" else ""
            fused: Tensor = torch.ops.mkldnn._linear_pointwise(
                inputs, self.weight, self.bias, self.activation, [], algorithm
            )
            return fused
        product = functional.linear(inputs, self.weight, self.bias)
        if self.activation == "none":
            return product
        return functional.silu(product) if self.activation == "swish" else functional.gelu(product)


class Int8Linear:
    """An 8-bit product on the output of `quantise_rows`."""

    def __init__(
        self,
        weight: Tensor,
        scales: Tensor,
        bias: Tensor | None,
        activation: Activation,
        dtype: torch.dtype,
    ) -> None:
        self.weight = torch.ops.onednn.qlinear_prepack(weight, [CPU_TOKENS, weight.shape[1]])
        self.scales, self.zeros = scales, torch.zeros(len(scales), dtype=torch.int32)
        self.bias = None if bias is None else bias.float()
        self.activation, self.dtype = activation, dtype

    def __call__(self, inputs: Tensor) -> Tensor:
        # Inputs are unsigned: with signed ones oneDNN picks a kernel thousands of times slower.
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *(inputs, 1 / STEPS, 128, self.weight, self.scales, self.zeros, self.bias),
            *(1.0, 0, self.dtype, self.activation, [], ""),
        )
        return product


def quantise_rows(rows: Tensor, inverse_rms: Tensor) -> Tensor:
    """Scale each token by its own RMS, so that it never depends on its batch mates."""
    # The half makes the cast, which truncates, round.
    shifted = (rows * (inverse_rms * STEPS)).add_(128.5).clamp_(0, 255)
    return shifted.to(torch.int16).to(torch.uint8)


def quantise_weight(weight: Tensor) -> tuple[Tensor, Tensor]:
    scales = weight.abs().amax(1).clamp_min(1e-12) / 127
    return (weight / scales[:, None]).round().to(torch.int8), scales
