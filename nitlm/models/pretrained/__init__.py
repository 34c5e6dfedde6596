"""The models that start from simulated buildings: `pretrained`, and `finetuned` on top of it."""
