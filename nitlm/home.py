"""Where local state lives."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """`NITLM_HOME`, or the user's data folder. It is created on first use."""
    folder = Path(os.environ.get("NITLM_HOME") or user_data_path("nitlm")).expanduser().absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
