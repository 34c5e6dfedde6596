"""Content hashes: the keys of cached work, and the source of every derived seed."""

import hashlib
import json
from functools import cache
from pathlib import Path


def fingerprint(*contents: object) -> str:
    """SHA-256 of bytes and JSON-like values, the same in every process and on every host."""
    digest = hashlib.sha256()
    for content in contents:
        if not isinstance(content, bytes):
            content = json.dumps(content, sort_keys=True, default=str).encode()
        digest.update(len(content).to_bytes(8) + content)
    return digest.hexdigest()


def derive_seed(*contents: object) -> int:
    """A 32-bit seed for one piece of work, whatever other work is done beside it."""
    return int(fingerprint(*contents)[:8], 16)


@cache
def code_version(*patterns: str) -> str:
    """Hash of the library's source files that match `patterns`.

    Cached results then follow the code that makes them, with no number to remember to raise.
    """
    root = Path(__file__).parent
    paths = sorted(path for pattern in patterns for path in root.glob(pattern))
    return fingerprint(*(path.read_text(encoding="utf-8") for path in paths))
