"""The registry of models. Each is imported on first use, since torch takes seconds to load."""

from pkgutil import resolve_name
from typing import NamedTuple

from nitlm.models.base import Model
from nitlm.models.settings import ModelSettings

BASELINE = "lookup"
BASELINE_INPUTS = "calendar"


class Entry(NamedTuple):
    """`factory` takes `ModelSettings`, of which it reads `section`."""

    factory: str
    section: str | None = None
    uses_gpu: bool = False


MODELS = {
    "lookup": Entry("nitlm.models.lookup:Lookup"),
    "rf": Entry("nitlm.models.forest:Forest", "forest"),
    "lstm": Entry("nitlm.models.networks:lstm", "network", uses_gpu=True),
    "gru": Entry("nitlm.models.networks:gru", "network", uses_gpu=True),
    "transformer": Entry("nitlm.models.networks:transformer", "network", uses_gpu=True),
    "extra-trees": Entry("nitlm.models.extra_trees:ExtraTrees", "forest"),
}


def make_model(name: str, settings: ModelSettings) -> Model:
    model: Model = resolve_name(MODELS[name].factory)(settings)
    return model
