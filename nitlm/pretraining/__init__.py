"""Making the `pretrained` model: sample buildings, simulate them, meter them, train, validate."""
