"""A trained model as a safetensors file: arrays and JSON, and nothing that can run."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from nitlm.errors import InputError
from nitlm.features import Features
from nitlm.intervals import Intervals
from nitlm.models import make_model
from nitlm.models.gate import Gate
from nitlm.models.settings import ModelSettings
from nitlm.splitter import Splitter

FORMAT = 1


def dumps(splitter: Splitter) -> bytes:
    arrays: dict[str, Any] = {}

    def set_aside(value: object) -> dict[str, str]:
        if not isinstance(value, np.ndarray):
            raise InputError("a network from the plain loop is a baseline, and cannot be stored")
        arrays[name := str(len(arrays))] = value.copy(order="C")
        return {"array": name}

    layout = json.dumps({"format": FORMAT, "splitter": asdict(splitter)}, default=set_aside)
    return safetensors.save(arrays | {"layout": np.frombuffer(layout.encode(), np.uint8)})


def loads(content: bytes) -> Splitter:
    try:
        arrays = safetensors.load(content)
        layout = json.loads(
            arrays["layout"].tobytes(),
            object_hook=lambda table: arrays[table["array"]] if set(table) == {"array"} else table,
        )
    except (SafetensorError, KeyError, ValueError):
        raise InputError("this is not a model that nitlm stored") from None
    if layout["format"] > FORMAT:
        raise InputError("the model is from a newer nitlm; upgrade nitlm")
    fields = layout["splitter"]
    pieces = {
        "features": Features(**fields["features"]),
        "gate": Gate(**fields["gate"]),
        "estimator": make_model(fields["model"], ModelSettings()).restore(fields["estimator"]),
        "intervals": fields.get("intervals") and Intervals(**fields["intervals"]),
    }
    return Splitter(**fields | pieces)
