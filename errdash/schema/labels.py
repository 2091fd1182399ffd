"""Class labels: one spelling for each, one order for all, and a column of them as small codes."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import filterfalse

import numpy as np
import pandas as pd

from errdash.metrics.arrays import Array
from errdash.tables.numbers import is_missing

_WRAPPED = re.compile(
    r"""(?:tensor|array|np\.\w+)\(\[?'?(.*?)'?\]?(?:, ?[a-z_]+=.*)?\)|b'(.*)'|'([^']*)'|__label__(.+)"""
)
_NUMBER = re.compile(r"[-+]?(\d+([.,]0*)?|\d*\.\d+(e[-+]\d\d)?)")
_DIGITS = re.compile(r"[0-9]+(\.[0-9]+)?")
# Most labels are ordinary words or whole numbers, which `spelling` leaves as they are.
_PLAIN = re.compile(r"(?!TRUE|FALSE)[A-Za-z][\w./-]*(?: [\w./-]+)*|0|[1-9]\d*", re.ASCII)
_WEKA = re.compile(r"([1-9]\d*):(.+)")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff\u00ad"))
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_FLOATS = (float, np.floating)
_FLAGS = {"true": "1", "false": "0"}
# The two sides of a yes-or-no question, by their keys.
_POSITIVE = frozenset({"1", "yes", "y", "t", "positive", "pos", "ja", "oui", "si", "sí", "wahr", "vrai"})
_NEGATIVE = frozenset({"0", "-1", "no", "n", "f", "negative", "neg", "nein", "non", "falsch", "faux"})
_RIGHT = _POSITIVE - {"positive", "pos"} | {"correct", "right", "c", "pass", "passed", "ok", "success", "✓", "✔", "✅"}
_WRONG = _NEGATIVE - {"negative", "neg", "-1"} | {"incorrect", "not correct", "wrong", "i", "✗", "✘", "❌"}
_WRONG |= {"fail", "failed", "failure", "error"}
_GRADES = dict.fromkeys(_RIGHT, 1) | dict.fromkeys(_WRONG, 0)


def spelling(value: object) -> str:
    """How a label is shown: 1.0, '01' and tensor(1) are all '1'."""
    if isinstance(value, _FLOATS) and math.isfinite(value):
        return str(int(value)) if value == int(value) else str(value)
    return _spelled(str(value))


@lru_cache(maxsize=2**16)
def _spelled(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", _COLOUR_CODE.sub("", text)).translate(_INVISIBLE).split())
    if wrapped := _WRAPPED.fullmatch(text):
        text = next(filter(None, wrapped.groups()), text)
    if len(text) < 40 and text.isascii() and _NUMBER.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        return str(int(number)) if number == int(number) else str(float(number))
    return text.capitalize() if text == "TRUE" or text == "FALSE" else text


def are_codes(texts: Iterable[str]) -> bool:
    """Whether zeros alone tell two of these apart, as in 0101 and 101, or 250.1 and 250.10; but not 1 and 1.0."""
    numbers = {text for text in texts if _DIGITS.fullmatch(text)}
    return len({(Decimal(text), "." in text) for text in numbers}) < len(numbers)


@lru_cache(maxsize=2**16)
def key(label: str) -> str:
    """What labels that mean the same have in common."""
    folded = (
        " ".join(unicodedata.normalize("NFKC", label).casefold().replace("_", " ").split()).removesuffix(".") or label
    )
    return _FLAGS.get(folded, folded)


def polarity(label: str) -> bool | None:
    return True if key(label) in _POSITIVE else False if key(label) in _NEGATIVE else None


@lru_cache(maxsize=2**16)
def as_index(label: str) -> int | None:
    return int(key(label)) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", key(label)) else None


def natural_order(labels: Iterable[str]) -> list[str]:
    """Numbers by value, then words."""
    ordered = sorted(labels)
    numbers = [label for label in filter(_NUMBER.fullmatch, ordered) if "," not in label]
    return [*sorted(numbers, key=float), *filterfalse(set(numbers).__contains__, ordered)] if numbers else ordered


def find_label(classes: Sequence[str], wanted: object) -> int | None:
    """The code of a label as a user types it: 1, 1.0, "1", True, or in another case."""
    text = wanted if isinstance(wanted, str) and wanted in classes else spelling(wanted)
    weka = _WEKA.fullmatch(text)
    for label in [text, spelling(weka[2])] if weka else [text]:
        if label in classes:
            return classes.index(label)
        close = [code for code, name in enumerate(classes) if key(name) == key(label)]
        if len(close) == 1:
            return close[0]
    return None


def code_type(classes: int) -> type[np.signedinteger]:
    return np.int8 if classes < 2**7 else np.int16 if classes < 2**15 else np.int32


def count_codes(codes: Array, size: int) -> Array:
    """How often each of 0..size-1 occurs. In pieces, since bincount widens its input to 64 bits."""
    pieces = (codes[start : start + 2**16] for start in range(0, len(codes), 2**16))
    counts = (np.bincount(np.add(piece, 1, dtype=np.intp), minlength=size + 1)[1:] for piece in pieces)
    return sum(counts, np.zeros(size, np.int64))


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of labels. Every name is distinct and occurs."""

    codes: Array  # -1 where there is none
    names: tuple[str, ...]
    positions: Mapping[str, int] = field(default_factory=dict)  # each class's place in a vector, where the file says
    written: Mapping[str, str] = field(default_factory=dict)  # the file's own digits, such as 007 for 7

    @cached_property
    def key_of_each(self) -> tuple[str, ...]:
        return tuple(map(key, self.names))

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(self.key_of_each)

    @cached_property
    def support(self) -> Array:
        return count_codes(self.codes, len(self.names))

    @cached_property
    def gaps(self) -> frozenset[str]:
        """The keys that may stand for a missing label."""
        return frozenset(filter(is_missing, self.keys))

    @cached_property
    def rows_by_key(self) -> dict[str, int]:
        rows: dict[str, int] = {}
        for label, count in zip(self.key_of_each, self.support.tolist(), strict=True):
            rows[label] = rows.get(label, 0) + count
        return rows

    @cached_property
    def in_order(self) -> list[str]:
        return natural_order(self.names)

    @cached_property
    def are_indices(self) -> bool:
        return all(as_index(name) is not None for name in self.names)

    def outside(self, other: "Labels") -> list[int]:
        """The codes of the labels that the other column lacks."""
        lacking = self.keys - other.keys
        return [code for code, label in enumerate(self.key_of_each) if label in lacking] if lacking else []

    def spread(self, per_name: Sequence[object], missing: object, dtype: type) -> Array:
        """For each row, the entry of its label."""
        return np.array([*per_name, missing], dtype)[self.codes]

    def renamed(self, new_names: Sequence[str | None]) -> "Labels":
        """Labels given one name merge; those given None become missing."""
        if tuple(new_names) == self.names and len(set(new_names)) == len(new_names):
            return self
        kept = {name: code for code, name in enumerate(dict.fromkeys(n for n in new_names if n is not None))}
        codes = self.spread([-1 if name is None else kept[name] for name in new_names], -1, code_type(len(kept)))
        return replace(self, codes=codes, names=tuple(kept))

    def spelled_like(self, truth: "Labels") -> "Labels":
        """Each number as the truth writes it: digit for digit if it can be, else by value."""
        known = {spelling(name): name for name in filterfalse(_PLAIN.fullmatch, truth.names)}
        known.update(zip(truth.names, truth.names, strict=True))
        texts = map(self.written.get, self.names, self.names)
        return self.renamed([known.get(text) or known.get(spelling(text)) or spelling(text) for text in texts])

    def take(self, rows: Array | None) -> "Labels":
        if rows is None:
            return self
        part = replace(self, codes=self.codes[rows])
        return part.renamed([name if count else None for name, count in zip(self.names, part.support, strict=True)])


def by_index(labels: Labels, names: Sequence[str], first: int = 0) -> Labels:
    """Numbers as places in a list of names; words, and numbers out of its range, stay."""
    places = dict(enumerate(names, first))
    return labels.renamed([name if (at := as_index(name)) is None else places.get(at, name) for name in labels.names])


def without_placeholders(labels: Labels, other_keys: frozenset[str]) -> Labels:
    """Hugging Face calls unnamed classes LABEL_0, LABEL_1 and so on."""
    if not labels.keys.isdisjoint(other_keys) or not all(map(str.isdecimal, other_keys)):
        return labels
    numbers = [re.fullmatch(r"(?:label|class)[_ ]?(\d+)", name, re.IGNORECASE) for name in labels.names]
    return labels.renamed([str(int(number[1])) for number in numbers if number]) if all(numbers) else labels


def grades(labels: Labels) -> Array | None:
    """1 for right, 0 for wrong and -1 for missing; None if these labels are no grades."""
    known = [-1 if is_missing(name) else _GRADES.get(key(name)) for name in labels.names]
    return None if None in known or set(known) <= {-1} else labels.spread(known, -1, np.int8)


def read_labels(column: pd.Series) -> Labels:
    if column.dtype == "category":
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    elif column.dtype.kind == "i" and int(column.max()) - (low := int(column.min())) < 2**15 and low > -(2**15):
        codes, values = column.to_numpy() - low, pd.RangeIndex(low, int(column.max()) + 1)
    else:
        codes, values = pd.factorize(column)
    codes = codes.astype(code_type(len(values)), copy=False)
    used = count_codes(codes, len(values)) > 0
    if not used.all():
        values = values[used]
        codes = np.append(np.cumsum(used) - 1, -1).astype(code_type(len(values)))[codes]
    cells = list(values.to_numpy())
    texts = tuple(map(str, cells))
    if all(map(_PLAIN.fullmatch, texts)):
        return Labels(codes, texts).renamed(texts)
    digits = {cell for cell in cells if isinstance(cell, str) and _DIGITS.fullmatch(cell)}
    kept = digits if are_codes(digits) else set()
    names, positions = _without_weka_numbers([cell if cell in kept else spelling(cell) or None for cell in cells])
    written = {spelling(cell): cell for cell in sorted(digits - kept)}
    return Labels(codes, tuple(name or "" for name in names), positions, written).renamed(names)


def _without_weka_numbers(names: list[str | None]) -> tuple[list[str | None], dict[str, int]]:
    """Weka writes 2:yes for its second class. Times and ratios differ in that number and name do not pair off."""
    if not any(":" in name for name in names if name):
        return names, {}
    names = [None if name and name.endswith(":?") and name[:-2].isdecimal() else name for name in names]
    hits = {name: _WEKA.fullmatch(name) for name in names if name and name != "?"}
    pairs = [(int(hit[1]), spelling(hit[2])) for hit in hits.values() if hit]
    if not pairs or len(pairs) < len(hits) or len({number for number, _ in pairs}) < len(pairs):
        return names, {}
    if len({name for _, name in pairs}) < len(pairs):
        # Weka cuts long names short, so the number may be all that tells two classes apart.
        return names, {name: number - 1 for name, (number, _) in zip(hits, pairs, strict=True)}
    plain = dict(zip(hits, pairs, strict=True))
    stripped = [plain[name][1] if name in plain else None for name in names]
    return stripped, {name: number - 1 for number, name in pairs}
