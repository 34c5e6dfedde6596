"""Many independent networks as one: every weight has a leading axis, an entry for each fit.

`torch.vmap` cannot batch `nn.LSTM` or `nn.GRU`, so the layers are written here on `bmm`.
Inputs are (fit, hour, window, feature). Every network is causal and gives an output at each hour.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

Weights = Mapping[str, Tensor]
HEADS = 4


class Stack(ABC):
    """An architecture. It holds no state, so one fit's weights are a slice of the stack's."""

    def __init__(self, inputs: int, hidden: int, parts: int, hours: int) -> None:
        self.inputs, self.hidden, self.parts, self.hours = inputs, hidden, parts, hours

    @abstractmethod
    def layers(self) -> dict[str, tuple[int, int]]:
        """The inputs and outputs of each linear layer but the head."""

    @abstractmethod
    def encode(self, weights: Weights, inputs: Tensor) -> Tensor:
        """The hidden state at each hour."""

    def initial(self, generator: torch.Generator) -> dict[str, Tensor]:
        """One fit's starting weights, on the CPU so that they are the same for every device."""
        weights = {}
        for name, (inputs, outputs) in {**self.layers(), "head": (self.hidden, self.parts)}.items():
            bound = max(inputs, self.hidden) ** -0.5
            for key, rows in ((name, inputs), (f"{name}_bias", 1)):
                weights[key] = torch.empty(rows, outputs).uniform_(
                    -bound, bound, generator=generator
                )
        return weights

    def __call__(self, weights: Weights, inputs: Tensor) -> Tensor:
        return linear(weights, "head", self.encode(weights, inputs))


def linear(weights: Weights, name: str, inputs: Tensor) -> Tensor:
    outputs = torch.baddbmm(weights[f"{name}_bias"], inputs.flatten(1, -2), weights[name])
    return outputs.view(*inputs.shape[:-1], -1)


class Lstm(Stack):
    def layers(self) -> dict[str, tuple[int, int]]:
        return {"input": (self.inputs, 4 * self.hidden), "state": (self.hidden, 4 * self.hidden)}

    def encode(self, weights: Weights, inputs: Tensor) -> Tensor:
        state = cell = inputs.new_zeros(len(inputs), inputs.shape[2], self.hidden)
        states = []
        for driven in linear(weights, "input", inputs).unbind(1):
            gates = torch.baddbmm(driven, state, weights["state"]).sigmoid()
            admit, keep, show, candidate = gates.chunk(4, -1)
            # 2σ(x) − 1 is tanh(x / 2), so one sigmoid serves all four.
            cell = torch.addcmul(keep * cell - admit, admit, candidate, value=2)
            state = show * cell.tanh()
            states.append(state)
        return torch.stack(states, 1)


class Gru(Stack):
    def layers(self) -> dict[str, tuple[int, int]]:
        return {
            "input_gates": (self.inputs, 2 * self.hidden),
            "input": (self.inputs, self.hidden),
            "state_gates": (self.hidden, 2 * self.hidden),
            "state": (self.hidden, self.hidden),
        }

    def encode(self, weights: Weights, inputs: Tensor) -> Tensor:
        state = inputs.new_zeros(len(inputs), inputs.shape[2], self.hidden)
        states = []
        for gates, driven in zip(
            linear(weights, "input_gates", inputs).unbind(1),
            linear(weights, "input", inputs).unbind(1),
            strict=True,
        ):
            reset, update = (
                torch.baddbmm(gates, state, weights["state_gates"]).sigmoid().chunk(2, -1)
            )
            candidate = torch.baddbmm(driven, reset * state, weights["state"]).tanh()
            state = torch.lerp(state, candidate, update)
            states.append(state)
        return torch.stack(states, 1)


class Transformer(Stack):
    """One encoder layer. Position is a learnt bias on attention for each lag, so that what is
    learnt at one hour of a window holds at all the others."""

    def layers(self) -> dict[str, tuple[int, int]]:
        return {
            "embed": (2 * self.inputs, self.hidden),
            "attend": (self.hidden, 3 * self.hidden),
            "mix": (self.hidden, self.hidden),
            "widen": (self.hidden, self.hidden),
            "narrow": (self.hidden, self.hidden),
        }

    def initial(self, generator: torch.Generator) -> dict[str, Tensor]:
        # Each head starts with another reach, the first looking at the hour before.
        slopes = 4.0 ** (1 - torch.arange(HEADS))[:, None] / 2
        return super().initial(generator) | {"lag": -slopes * (torch.arange(self.hours) - 1).abs()}

    def encode(self, weights: Weights, inputs: Tensor) -> Tensor:
        # Each hour is embedded with the one before, since one layer is slow to learn a step.
        pairs = torch.cat([inputs, torch.cat([inputs[:, :1], inputs[:, :-1]], 1)], -1)
        state = functional.gelu(4 * linear(weights, "embed", pairs))
        heads = linear(weights, "attend", _normalise(state)).unflatten(-1, (3, HEADS, -1))
        query, key, value = heads.permute(3, 0, 2, 4, 1, 5).contiguous()
        hour = torch.arange(self.hours, device=inputs.device)
        lag = hour[:, None] - hour
        lags = (lag[..., None] == hour).to(inputs.dtype).flatten(0, 1).T
        bias = (weights["lag"] @ lags).unflatten(-1, lag.shape).masked_fill(lag < 0, -torch.inf)
        scores = torch.add(bias[:, None], query @ key.mT, alpha=query.shape[-1] ** -0.5)
        attended = (scores.softmax(-1) @ value).permute(0, 3, 1, 2, 4).flatten(-2)
        state = state + linear(weights, "mix", attended)
        widened = functional.gelu(linear(weights, "widen", _normalise(state)))
        return state + linear(weights, "narrow", widened)


def _normalise(state: Tensor) -> Tensor:
    return functional.layer_norm(state, state.shape[-1:])
