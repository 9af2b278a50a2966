"""Linear layers in lower precision, which is where a faster copy of a transformer saves its time."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

Linear = Callable[[Tensor], Tensor]
MakeLinear = Callable[[Tensor, Tensor], Linear]  # It makes a layer from its weight and its bias.

# Weights keep to 7 bits, because on a CPU without VNNI the sum of two 8-bit products overflows in silence.
WEIGHT_STEPS, ACTIVATION_STEPS, ZERO_POINT = 63, 127, 128
MAX_ERROR = 0.08  # A layer stays in fp32 if integers move its output by more than this share of its size.
ROW_BUCKET = 16  # A kernel is compiled for each number of rows, so that is rounded up to a multiple of this.
TINY = 1e-6
CALIBRATION_TEXTS = (
    "This is a long text, and it is here to show what the layers of the model are usually given.",
    "a dull, lifeless film with one fine scene; I don't recommend it!",
    "Where is my card? It was ordered on 12 May and has NOT arrived.",
    "Great service, thanks :)",
)


def linear_in(dtype: torch.dtype) -> MakeLinear:
    """Makes layers that multiply in this type. What passes between the layers stays in fp32."""

    def make(weight: Tensor, bias: Tensor) -> Linear:
        weight, bias = weight.to(dtype), bias.to(dtype)
        return lambda states: linear(states.to(dtype), weight, bias).float()

    return make


def with_layers(module: Any, make_linear: MakeLinear) -> Any:
    """A model of any design with such layers in the place of its own, outside its head. It shares the other weights."""
    twin = copy.deepcopy(module, {id(weight): weight for weight in module.parameters()}).eval()
    for layer in twin.base_model.modules():
        is_transposed = type(layer).__name__ == "Conv1D"  # That is GPT-2's linear layer.
        if is_transposed or type(layer) is nn.Linear:
            weight = (layer.weight.T if is_transposed else layer.weight).detach()
            bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()
            layer.forward = make_linear(weight, bias)
    return twin


class Int8Linear:
    """A linear layer in 8-bit integers that still tells nearly equal texts apart. Its first call calibrates it.

    A transformer's activations have a few huge values. With one scale for a whole batch, as quantisers usually have,
    those leave too few steps for the rest, and a text's score depends on its neighbours. So each token gets a scale of
    its own, and the channels that are always large hand part of their size to the weights (SmoothQuant, Xiao et al.
    2023).
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.weight, self.bias = weight, bias
        self.forward: Linear = self._calibrate

    def __call__(self, states: Tensor) -> Tensor:
        return self.forward(states.flatten(0, -2)).unflatten(0, states.shape[:-1])

    def _calibrate(self, states: Tensor) -> Tensor:
        # A sample this small shows the large channels of a layer's input, but not those of its wider inner part.
        is_inner = self.weight.shape[1] > self.weight.shape[0]
        balance = (states.abs().amax(0).clamp(min=0.5) / self.weight.abs().amax(0).clamp(min=TINY)).sqrt()
        self.smoothing = None if is_inner else 1 / balance
        weight = self.weight if is_inner else self.weight * balance
        self.weight_scales = weight.abs().amax(1).clamp(min=TINY) / WEIGHT_STEPS
        self.weight_zeros = torch.zeros(len(weight), dtype=torch.long)
        integers = (weight / self.weight_scales[:, None]).round_().to(torch.int8)
        self.packed: Any = torch.ops.onednn.qlinear_prepack(integers, None)
        exact = self._in_fp32(states)
        self.error = float((self._in_int8(states) - exact).abs().mean() / exact.abs().mean())
        self.forward = self._in_int8 if self.error <= MAX_ERROR else self._in_fp32
        return exact

    def _in_fp32(self, states: Tensor) -> Tensor:
        return linear(states, self.weight, self.bias)

    def _in_int8(self, states: Tensor) -> Tensor:
        rows = len(states)
        smoothed = states if self.smoothing is None else states * self.smoothing
        largest = torch.maximum(smoothed.amax(1, keepdim=True), -smoothed.amin(1, keepdim=True))
        scales = largest.clamp_(min=TINY) / ACTIVATION_STEPS
        integers = torch.empty((rows + -rows % ROW_BUCKET, states.shape[1]), dtype=torch.uint8)
        # The conversion cuts off fractions, so adding a half makes it round.
        integers[:rows] = torch.addcmul(torch.tensor(ZERO_POINT + 0.5), smoothed, 1 / scales)
        weights = (self.packed, self.weight_scales, self.weight_zeros)
        no_bias_and_fp32_output: tuple[Any, ...] = (None, 1.0, 0, torch.float32, "none", [], "")
        products = torch.ops.onednn.qlinear_pointwise(integers, 1.0, ZERO_POINT, *weights, *no_bias_and_fp32_output)
        return torch.addcmul(self.bias, products[:rows], scales, out=products[:rows])
