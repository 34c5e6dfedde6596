"""Pydantic's validation errors, reworded as key, cause and nearest valid name."""

from dataclasses import fields, is_dataclass
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from nitlm.errors import suggest


def problems(error: ValidationError, root: type[BaseModel]) -> list[str]:
    return [line for detail in error.errors() for line in _reword(detail, root).splitlines()]


def _reword(detail: ErrorDetails, root: type[BaseModel]) -> str:
    location, given = detail["loc"], detail["input"]
    match detail["type"]:
        case "extra_forbidden" | "unexpected_keyword_argument":
            cause = f"unknown key; {suggest(location[-1], _keys_at(root, location[:-1]))}"
        case "missing":
            cause = "is required"
        case "literal_error":
            choices = detail["ctx"]["expected"].split("'")[1::2]
            cause = f"unknown value {given!r}; {suggest(given, choices)}"
        case "value_error":
            cause = str(detail["ctx"]["error"])
        case "tuple_type":
            cause = f"should be a list in square brackets, not {given!r:.60}"
        case "model_type" | "dict_type" | "dataclass_type":
            cause = f"should be a table, not {given!r:.60}"
        case _:
            message = detail["msg"].removeprefix("Input ").replace("Tuple", "the list")
            cause = message if isinstance(given, list) else f"{message}, not {given!r:.60}"
    key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in location)
    return f"{key[1:]}: {cause}" if key else cause


def table_keys(kind: Any) -> dict[str, Any]:
    """The keys and types of a table of settings, or of the tables in a list or mapping."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {name: field.annotation for name, field in kind.model_fields.items()}
    if get_origin(kind) is Annotated:
        return table_keys(get_args(kind)[0])
    if is_dataclass(kind):
        return {field.name: field.type for field in fields(kind)}
    return next(filter(None, map(table_keys, get_args(kind))), {})


def _keys_at(root: type[BaseModel], location: tuple[int | str, ...]) -> dict[str, Any]:
    keys = table_keys(root)
    for step in location:
        if step in keys:  # Any other step is a position in a list, or the name of a place.
            keys = table_keys(keys[str(step)])
    return keys
