"""Reading the plain numbers of a saved rule. Whatever is not as it was written is an InputError."""

from typing import Any

from errdash.problems import InputError

LARGEST = 1e300


def damaged(what: str) -> InputError:
    return InputError(f"The saved rule is damaged: {what} cannot be read. Save the rule again.")


def fields(value: Any, names: tuple[str, ...], what: str) -> list[Any]:
    if not isinstance(value, dict) or set(value) != set(names):
        raise damaged(what)
    return [value[name] for name in names]


def items(value: Any, fewest: int, most: int, what: str) -> list[Any]:
    if not isinstance(value, list) or not fewest <= len(value) <= most:
        raise damaged(what)
    return value


def number(value: Any, what: str, low: float = -LARGEST, high: float = LARGEST) -> float:
    if type(value) not in (int, float) or not low <= value <= high:
        raise damaged(what)
    return float(value)


def position(value: Any, start: int, stop: int, what: str) -> int:
    if type(value) is not int or not start <= value < stop:
        raise damaged(what)
    return value


def text(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise damaged(what)
    return value
