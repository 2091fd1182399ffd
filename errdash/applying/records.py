"""Frozen dataclasses to plain JSON values and back, checked against their type hints."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from errdash.problems import InputError
from errdash.wording import quoted

_INFINITIES = {"inf": math.inf, "-inf": -math.inf}  # JSON has no number for them
_WANTED = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}


def written(value: Any) -> Any:
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if is_dataclass(value):
        return {field.name: written(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {name: written(entry) for name, entry in value.items()}
    if isinstance(value, tuple):
        return [written(entry) for entry in value]
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def read(kind: Any, value: Any, place: str = "") -> Any:
    """`place` names the value in an error, like "rejection.threshold"."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (UnionType, Union):
        (present,) = set(parts) - {NoneType}
        return None if value is None else read(present, value, place)
    if origin is Literal:
        require(value in parts, place, f"one of {', '.join(parts)}")
        return value
    if origin is tuple:
        require(isinstance(value, list), place, "a list")
        each = parts[:1] * len(value) if parts[-1] is ... else parts
        require(len(each) == len(value), place, f"a list of {len(each)}")
        return tuple(read(part, entry, place) for part, entry in zip(each, value, strict=True))
    if origin is Mapping:
        require(isinstance(value, dict), place, "an object")
        return {name: read(parts[1], entry, f"{place}.{name}") for name, entry in value.items()}
    if hasattr(kind, "from_dict"):
        return _read_own(kind, value, place)
    if is_dataclass(kind):
        return _read_record(kind, value, place)
    if kind is float and isinstance(value, str) and value in _INFINITIES:
        return _INFINITIES[value]
    if kind is float and type(value) is int and abs(value) < 2**63:
        return float(value)
    require(type(value) is kind and value == value, place, _WANTED[kind])
    return value


def require(holds: object, place: str, wanted: str) -> None:
    if not holds:
        raise damaged(f"{quoted(place)} must be {wanted}")


def damaged(cause: str) -> InputError:
    return InputError(f"The rule is damaged: {cause}. Save it again from errdash.")


def _read_record(kind: Any, value: Any, place: str) -> Any:
    require(isinstance(value, dict), place, "an object")
    hints, start = get_type_hints(kind), f"{place}." if place else ""
    # A key that was misspelt or dropped must not quietly change what is decided.
    for name in sorted(hints.keys() ^ value.keys()):
        raise damaged(f"{quoted(start + name)} is {'missing' if name in hints else 'unknown'}")
    return kind(**{name: read(hint, value[name], start + name) for name, hint in hints.items()})


def _read_own(kind: Any, value: Any, place: str) -> Any:
    try:
        return kind.from_dict(value)
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError):
        raise damaged(f"{quoted(place)} cannot be read") from None
