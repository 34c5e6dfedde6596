"""Where local state lives."""

import os
from pathlib import Path

from platformdirs import user_data_path

from nitlm.errors import InputError


def home_path() -> Path:
    """`NITLM_HOME`, or the user's data folder, whether or not it exists."""
    return Path(os.environ.get("NITLM_HOME") or user_data_path("nitlm")).expanduser().absolute()


def home() -> Path:
    """The same folder, which is created on first use."""
    folder = home_path()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be made a folder: {error.strerror}; set NITLM_HOME to another"
        ) from None
    return folder
