"""The thermal paper's LSTM, GRU and Transformer, each on the fast path or in the plain loop."""

import torch

from nitlm.models.base import Model
from nitlm.models.networks import plain, stacked
from nitlm.models.networks.fast import FastNetworks
from nitlm.models.settings import ModelSettings


def default_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def _choose(settings: ModelSettings, fast: type[stacked.Stack], slow: plain.Build) -> Model:
    # The first optimiser loads much of torch, which would otherwise count as one fit's time.
    torch.optim.Adam([torch.zeros(1)]).step()
    if settings.training == "plain":
        return plain.PlainNetworks(slow, default_device())
    return FastNetworks(fast, settings.network, default_device())


def lstm(settings: ModelSettings) -> Model:
    return _choose(settings, stacked.Lstm, plain.Lstm)


def gru(settings: ModelSettings) -> Model:
    return _choose(settings, stacked.Gru, plain.Gru)


def transformer(settings: ModelSettings) -> Model:
    return _choose(settings, stacked.Transformer, plain.Transformer)
