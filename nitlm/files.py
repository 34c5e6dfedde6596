"""Reading a user's small files, and writing a file whole or not at all."""

import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nitlm.errors import InputError

MAX_MIB = 20


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_MIB * 2**20 + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_MIB * 2**20:
        raise InputError(f"{path}: larger than the limit of {MAX_MIB} MiB")
    return content


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_bytes(path).decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None


def check_target(path: Path, option: str, *kept: Path | None) -> None:
    """Refuse, before the work, a file that cannot be written or is one of those to be `kept`."""
    if path.is_dir() or not path.parent.is_dir():
        cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise InputError(f"{option}: {path} cannot be written: {cause}")
    for other in filter(None, kept):
        both = path.exists() and other.exists()
        if path.samefile(other) if both else path.resolve() == other.resolve():
            raise InputError(
                f"{option}: {path} is also the input or the output, which would be lost"
            )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` if the block ends without an error."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".nitlm-") as folder:
            draft = Path(folder) / path.name
            yield draft
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
