"""The kinds of value that an option can have: how each is checked, read from text and written as text."""

import math
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from errdash.wording import exact, label_names, noun_forms, word

MOST_BINS = 1000
MOST_TO_CHECK = 100_000

FeatureSets = tuple[tuple[str, tuple[str, ...]], ...]


@dataclass(frozen=True)
class Kind:
    """A type of value. `check` raises ValueError or TypeError for one that is not `wanted`."""

    metavar: str | None  # None for a switch
    wanted: str
    check: Callable[[Any], Any]
    read: Callable[[Sequence[str]], Any] = lambda texts: texts[-1]
    write: Callable[[Any], Sequence[str]] = lambda value: [str(value)]
    repeats: bool = False
    is_share: bool = False  # typed as a percentage in the dashboard


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(str, [value] if isinstance(value, str | int) else value))


def _text(metavar: str) -> Kind:
    return Kind(metavar, "text", str)


def _repeated(metavar: str, write: Callable[[Any], Sequence[str]] = list) -> Kind:
    return Kind(metavar, "text or a list of texts", _texts, list, write, repeats=True)


def _joined(names: Sequence[str]) -> Sequence[str]:
    return names if any("," in name for name in names) else [",".join(names)]


def _number(metavar: str, wanted: str, holds: Callable[[float], bool], is_share: bool = False) -> Kind:
    def check(value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not holds(float(value)):
            raise ValueError
        return float(value)

    return Kind(
        metavar, wanted, check, lambda texts: float(texts[-1]), lambda number: [exact(number)], is_share=is_share
    )


def _bins(value: Any) -> int:
    if not isinstance(value, numbers.Integral) or not 1 <= int(value) <= MOST_BINS:
        raise ValueError
    return int(value)


def _row_count(value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not 1 <= int(value) <= MOST_TO_CHECK:
        raise ValueError
    return int(value)


def _cost(value: Any) -> float | str:
    """Text that reads as a number is one; other text names a column."""
    if isinstance(value, str) and value.strip():
        try:
            value = float(value)
        except ValueError:
            return str(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise ValueError
    return float(value)


def _band(value: Any) -> tuple[float, float]:
    low, high = map(float, value.split(",") if isinstance(value, str) else value)
    if not low <= high:
        raise ValueError
    return low, high


def _feature_sets(value: Any) -> FeatureSets:
    is_named = isinstance(value, tuple) and bool(value) and isinstance(value[0], tuple)
    named = dict(value) if is_named or isinstance(value, Mapping) else {"learned": value}
    return tuple((str(name), _texts(columns)) for name, columns in named.items())


def _read_feature_sets(texts: Sequence[str]) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for text in texts:
        name, _, columns = text.partition("=") if "=" in text else ("learned", "", text)
        sets.setdefault(name, []).append(columns)
    return sets


def _write_feature_sets(sets: FeatureSets) -> list[str]:
    return [f"{name}={text}" for name, columns in sets for text in _joined(columns)]


def _prices(value: Any) -> tuple[tuple[str, float], ...]:
    if isinstance(value, Mapping) or (isinstance(value, tuple) and value and isinstance(value[0], tuple)):
        pairs = list(dict(value).items())
    else:
        pairs = [entry.rpartition("=")[::2] for text in _texts(value) for entry in _split_prices(text)]
    prices = tuple((str(name).strip(), float(price)) for name, price in pairs)
    if not all(name and 0 <= price < math.inf for name, price in prices):
        raise ValueError
    return prices


def _split_prices(text: str) -> list[str]:
    """A lone price may be for a name with a comma."""
    return text.split(",") if text.count("=") > 1 else [text]


def _section_names(value: Any) -> tuple[str, ...]:
    return tuple(" ".join(_texts(value)).replace(",", " ").split())


def _mistakes(value: Any) -> str:
    kind = str(value).replace("_", "-").replace(" ", "-")
    if kind not in ("errors", "misses", "false-alarms"):
        raise ValueError
    return kind


def _verdict(value: Any) -> str:
    if value not in ("wrong", "skip"):
        raise ValueError
    return str(value)


VERDICT = Kind("wrong|skip", "wrong or skip", _verdict)
MISTAKES = Kind("KIND", "errors, misses or false-alarms", _mistakes)
SWITCH = Kind(None, "true or false", bool, lambda _: True, lambda _: ["1"])
COLUMN, LABEL, NAME, TEXT = map(_text, ("COL", "LABEL", "NAME", "TEXT"))
COLUMNS = _repeated("A,B,...", _joined)
CONDITIONS = _repeated("CONDITION")
COLUMN_TYPES = _repeated("COL=TYPE")
FILE_OPTIONS = _repeated("N:OPTION=VALUE")
PATTERN = _text("REGEX")
MARGINS = _repeated("METRIC[:MARGIN]")
CHARACTER = _text("CHAR")
KEY = _text("KEY")
EACH_COLUMN = _repeated("COL")
FOLDER = Kind("DIR", "a path", os.fspath)
TABLE = Kind("FILE", "a path or a DataFrame", lambda table: table, write=lambda path: [os.fspath(path)])
TABLES = Kind(
    "FILE",
    "a path or a DataFrame, or a list of them",
    lambda tables: tuple(tables) if isinstance(tables, list | tuple) else (tables,),
    list,
    lambda paths: [os.fspath(path) for path in paths],
    repeats=True,
)
BINS = Kind("N", f"a whole number from 1 to {MOST_BINS}", _bins, lambda texts: int(texts[-1]))
ROW_COUNT = Kind("N", f"a whole number from 1 to {MOST_TO_CHECK:,}", _row_count, lambda texts: int(texts[-1]))
BAND = Kind(
    "LOW,HIGH",
    "two numbers, the lower one first, such as 0.02,0.5",
    _band,
    write=lambda ends: [",".join(map(exact, ends))],
)
FEATURE_SETS = Kind(
    "A,B,...", "columns, or names with columns", _feature_sets, _read_feature_sets, _write_feature_sets, True
)
SECTION_NAMES = Kind("A,B,...", "a list of names", _section_names, write=lambda names: [",".join(names)])
NAMES = Kind(
    "LABEL=NAME,...",
    "a different short name for each label, such as 1=fraud,0=genuine",
    label_names,
    list,
    lambda pairs: _joined([f"{label}={name}" for label, name in pairs]),
    repeats=True,
)
PRICES = Kind(
    "MODEL=X,...",
    "a price of 0 or more for each model, such as small=1,large=20",
    _prices,
    list,
    lambda pairs: _joined([f"{name}={exact(price)}" for name, price in pairs]),
    repeats=True,
)
NOUN = Kind("ONE[,MANY]", "a noun such as payment, or one with its plural such as person,people", noun_forms)
CURRENCY = Kind("SIGN", "a sign or a code, such as $ or EUR", word)
THRESHOLD = _number("T", "a finite number", math.isfinite)
COST = Kind(
    "X|COL", "a number above 0, or a column", _cost, write=lambda cost: [cost if isinstance(cost, str) else exact(cost)]
)
TARGET = _number("P", "above 0 and at most 1, such as 0.9 for 90%", lambda share: 0 < share <= 1, True)
BUDGET = _number("B", "from 0 to 1, such as 0.1 for 10%", lambda share: 0 <= share <= 1, True)
ERROR_RATE = _number("A", "between 0 and 1, such as 0.02 for 2%", lambda share: 0 < share < 1, True)
SHARE = _number("P", "between 0 and 1, such as 0.006 for 0.6%", lambda share: 0 < share < 1, True)
CERTAINTY = _number("C", "at least 0.5 and below 1, such as 0.95", lambda share: 0.5 <= share < 1, True)
COVERAGE = _number("C", "between 0 and 1, such as 0.95 for 95%", lambda share: 0 < share < 1, True)
