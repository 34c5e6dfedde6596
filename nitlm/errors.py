"""Errors whose message is written for the user, and whether another try could help."""

from collections.abc import Iterable
from difflib import get_close_matches
from traceback import format_exception


class NitlmError(Exception):
    """A failure that the same input will cause again."""


class InputError(NitlmError):
    """A file, option or query that the user has to correct."""


class ModelError(InputError):
    """A stored model that this version of nitlm cannot run."""


class SimulationError(NitlmError):
    """EnergyPlus rejected its input."""


class TransientError(NitlmError):
    """A failure that may pass, such as a killed process."""


def explained(error: Exception) -> NitlmError:
    """The error as a user should see it: any but our own or the system's is a fault to report."""
    if isinstance(error, NitlmError):
        return error
    if isinstance(error, OSError) and error.strerror:  # Such as a full or a read-only disk.
        return InputError(
            f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        )
    return NitlmError(f"a fault in nitlm itself\n{''.join(format_exception(error))}")


def suggest(name: object, valid: Iterable[str]) -> str:
    """Point to the valid name nearest to `name`, or list them all where none is near."""
    by_lower = {choice.lower(): choice for choice in valid}
    nearest = get_close_matches(str(name).lower(), by_lower, n=1)
    if nearest:
        return f"did you mean '{by_lower[nearest[0]]}'?"
    return f"choose from {', '.join(by_lower.values())}"
