"""Class labels: one spelling for each, one order for all, and a column of them as small codes."""

import math
import re
import unicodedata
from collections import Counter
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
# Most labels are ordinary words or whole numbers, which `format_label` leaves as they are.
_PLAIN = re.compile(r"(?!TRUE|FALSE)[A-Za-z][\w./-]*(?: [\w./-]+)*|0|[1-9]\d*", re.ASCII)
_WEKA = re.compile(r"([1-9]\d*):(.+)")
_LIST = re.compile(r"\[.*\]|\{.*\}|\(.*,\)")
_RANGE = re.compile(r"\[[-\d.]+, ?[-\d.]+\]")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff\u00ad"))
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_FLAGS = {"true": "1", "false": "0"}
# The two sides of a yes-or-no question, by their keys.
_POSITIVE = frozenset({"1", "yes", "y", "t", "positive", "pos", "ja", "oui", "si", "sí", "wahr", "vrai"})
_NEGATIVE = frozenset({"0", "-1", "no", "n", "f", "negative", "neg", "nein", "non", "falsch", "faux"})
_RIGHT = _POSITIVE - {"positive", "pos"} | {"correct", "right", "c", "pass", "passed", "ok", "success", "✓", "✔", "✅"}
_WRONG = _NEGATIVE - {"negative", "neg", "-1"} | {"incorrect", "not correct", "wrong", "i", "✗", "✘", "❌"}
_WRONG |= {"fail", "failed", "failure", "error"}
_GRADES = dict.fromkeys(_RIGHT, 1) | dict.fromkeys(_WRONG, 0)


def format_label(value: object) -> str:
    """Return a label as it is shown: 1.0, '01' and tensor(1) are all '1'."""
    if isinstance(value, (float, np.floating)) and math.isfinite(value):
        return str(int(value)) if value == int(value) else str(value)
    return _format_text(str(value))


@lru_cache(maxsize=2**16)
def _format_text(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", _COLOUR_CODE.sub("", text)).translate(_INVISIBLE).split())
    if wrapped := _WRAPPED.fullmatch(text):
        text = next(filter(None, wrapped.groups()), text)
    if len(text) < 40 and text.isascii() and _NUMBER.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        return str(int(number)) if number == int(number) else str(float(number))
    return text.capitalize() if text in ("TRUE", "FALSE") else text


def are_codes(texts: Iterable[str]) -> bool:
    """Return whether zeros alone tell two of these apart: 0101 and 101, or 250.1 and 250.10, but not 1 and 1.0."""
    numbers = {text for text in texts if _DIGITS.fullmatch(text)}
    return len({(Decimal(text), "." in text) for text in numbers}) < len(numbers)


@lru_cache(maxsize=2**16)
def normalize_label(label: str) -> str:
    """Return the label's key, which is equal for labels that mean the same: Sea_Lion and sea lion."""
    words = unicodedata.normalize("NFKC", label).casefold().replace("_", " ").split()
    folded = " ".join(words).removesuffix(".") or label
    return _FLAGS.get(folded, folded)


def is_gap(label: str) -> bool:
    return is_missing(label) or label == "-100"  # PyTorch's ignore_index


def get_polarity(label: str) -> bool | None:
    """Return True for a word like yes, False for one like no, and None for any other."""
    return True if normalize_label(label) in _POSITIVE else False if normalize_label(label) in _NEGATIVE else None


@lru_cache(maxsize=2**16)
def parse_index(label: str) -> int | None:
    return int(normalize_label(label)) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", normalize_label(label)) else None


def sort_labels(labels: Iterable[str]) -> list[str]:
    """Return numbers by value, then words."""
    ordered = sorted(labels)
    numbers = [label for label in filter(_NUMBER.fullmatch, ordered) if "," not in label]
    return [*sorted(numbers, key=float), *filterfalse(set(numbers).__contains__, ordered)] if numbers else ordered


def find_label(classes: Sequence[str], wanted: object) -> int | None:
    """Return the code of a label as a user types it: 1, 1.0, "1", True, or in another case."""
    text = wanted if isinstance(wanted, str) and wanted in classes else format_label(wanted)
    weka = _WEKA.fullmatch(text)
    for label in [text, format_label(weka[2])] if weka else [text]:
        if label in classes:
            return classes.index(label)
        close = [code for code, name in enumerate(classes) if normalize_label(name) == normalize_label(label)]
        if len(close) == 1:
            return close[0]
    return None


def choose_code_type(classes: int) -> type[np.signedinteger]:
    return np.int8 if classes < 2**7 else np.int16 if classes < 2**15 else np.int32


def _count_rows(codes: Array, size: int) -> Array:
    """Return how often each of 0..size-1 occurs. Counts in pieces, since bincount widens its input to 64 bits."""
    if size <= 8:  # a pass for each is then faster
        return np.array([np.count_nonzero(codes == code) for code in range(size)], np.int64)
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
    def key_per_name(self) -> tuple[str, ...]:
        return tuple(map(normalize_label, self.names))

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(self.key_per_name)

    @cached_property
    def support(self) -> Array:
        return _count_rows(self.codes, len(self.names))

    @cached_property
    def missing_keys(self) -> frozenset[str]:
        return frozenset(filter(is_missing, self.keys))

    @cached_property
    def rows_by_key(self) -> Counter[str]:
        rows: Counter[str] = Counter()
        for key, count in zip(self.key_per_name, self.support.tolist(), strict=True):
            rows[key] += count
        return rows

    @cached_property
    def sorted_names(self) -> list[str]:
        return sort_labels(self.names)

    @cached_property
    def are_indices(self) -> bool:
        return all(parse_index(name) is not None for name in self.names)

    @property
    def are_generic(self) -> bool:
        """Whether the classes are so common (0 and 1, yes and no) that sharing them proves little."""
        return self.are_indices or None not in map(get_polarity, self.names)

    def outside(self, other: "Labels") -> list[int]:
        """Return the codes of the labels that the other column lacks."""
        lacking = self.keys - other.keys
        return [code for code, label in enumerate(self.key_per_name) if label in lacking] if lacking else []

    def spread(self, per_name: Sequence[object], missing: object, dtype: type) -> Array:
        """Return for each row the entry of its label, or `missing`."""
        return np.array([*per_name, missing], dtype)[self.codes]

    def renamed(self, new_names: Sequence[str | None]) -> "Labels":
        """Return the labels under new names. Those given one name merge, and those given None become missing."""
        if tuple(new_names) == self.names and len(set(new_names)) == len(new_names):
            return self
        distinct = dict.fromkeys(name for name in new_names if name is not None)
        kept = {name: code for code, name in enumerate(distinct)}
        codes = self.spread([-1 if name is None else kept[name] for name in new_names], -1, choose_code_type(len(kept)))
        return replace(self, codes=codes, names=tuple(kept))

    def respell_like(self, truth: "Labels") -> "Labels":
        """Return each number as the truth writes it: digit for digit if it can be, else by value."""
        known = {format_label(name): name for name in filterfalse(_PLAIN.fullmatch, truth.names)}
        known.update(zip(truth.names, truth.names, strict=True))
        texts = map(self.written.get, self.names, self.names)
        return self.renamed([known.get(text) or known.get(format_label(text)) or format_label(text) for text in texts])

    def take(self, rows: Array | None) -> "Labels":
        if rows is None:
            return self
        subset = replace(self, codes=self.codes[rows])
        return subset.renamed([name if count else None for name, count in zip(self.names, subset.support, strict=True)])


def align_codes(truth: Labels, labels: Labels) -> Array:
    """Return the labels as codes of the truth's classes: -1 for none, and -2 for a class that the truth lacks."""
    codes = {key: code for code, key in enumerate(truth.key_per_name)}
    return labels.spread([codes.get(key, -2) for key in labels.key_per_name], -1, np.int32)


def share_within(labels: Labels, other: Labels) -> float:
    """Return the share of labelled rows whose class the other column has too."""
    shared_rows = sum(labels.rows_by_key[key] for key in labels.keys & other.keys)
    missing_rows = sum(labels.rows_by_key[key] for key in labels.missing_keys - other.keys)
    return shared_rows / max(int(labels.support.sum()) - missing_rows, 1)


def find_list_labels(labels: Labels) -> tuple[str, ...]:
    """Return the labels, if all are lists and some have several items. Ranges such as [0, 10] are classes."""
    names = labels.names
    are_lists = all(map(_LIST.fullmatch, names)) and not all(map(_RANGE.fullmatch, names))
    return names if are_lists and any("," in name or " " in name for name in names) else ()


def find_joined_labels(labels: Labels) -> list[str]:
    """Return labels such as a|b whose parts are labels too, if there are enough to be no accident."""
    known = set(labels.names)
    for separator, fewest in ((re.compile("[,;|]"), 1), (re.compile(" "), max(2, len(known) / 4))):
        divided = filter(separator.search, labels.names)
        joined = [name for name in divided if known.issuperset(map(str.strip, separator.split(name)))]
        if len(joined) >= max(fewest, len(known) / 20):
            return joined
    return []


def name_indices(labels: Labels, classes: Sequence[str], start: int = 0) -> Labels:
    """Replace each number by the class at that position. Words, and numbers out of range, stay."""
    by_index: dict[int | None, str] = dict(enumerate(classes, start))
    return labels.renamed([by_index.get(parse_index(name), name) for name in labels.names])


def strip_placeholders(labels: Labels, other_keys: frozenset[str]) -> Labels:
    """Turn Hugging Face's LABEL_0 and LABEL_1 into 0 and 1, unless the other column has words or uses them too."""
    if not labels.keys.isdisjoint(other_keys) or not all(map(str.isdecimal, other_keys)):
        return labels
    numbers = [re.fullmatch(r"(?:label|class)[_ ]?(\d+)", name, re.IGNORECASE) for name in labels.names]
    return labels.renamed([str(int(number[1])) for number in numbers if number]) if all(numbers) else labels


def parse_grades(labels: Labels) -> Array | None:
    """Return 1 for right, 0 for wrong and -1 for missing; None if these labels are no grades."""
    grades = [-1 if is_missing(name) else _GRADES.get(normalize_label(name)) for name in labels.names]
    return None if None in grades or set(grades) <= {-1} else labels.spread(grades, -1, np.int8)


def read_labels(column: pd.Series) -> Labels:
    if column.dtype == "category":
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    elif column.dtype.kind == "i" and int(column.max()) - (low := int(column.min())) < 2**15 and low > -(2**15):
        codes, values = column.to_numpy() - low, pd.RangeIndex(low, int(column.max()) + 1)
    else:
        codes, values = pd.factorize(column)
    codes = codes.astype(choose_code_type(len(values)), copy=False)
    used = _count_rows(codes, len(values)) > 0
    if not used.all():
        values = values[used]
        codes = np.append(np.cumsum(used) - 1, -1).astype(choose_code_type(len(values)))[codes]
    cells = list(values.to_numpy())
    texts = tuple(map(str, cells))
    if all(map(_PLAIN.fullmatch, texts)):
        return Labels(codes, texts).renamed(texts)
    digits = {cell for cell in cells if isinstance(cell, str) and _DIGITS.fullmatch(cell)}
    kept = digits if are_codes(digits) else set()
    names, positions = _strip_weka_numbers([cell if cell in kept else format_label(cell) or None for cell in cells])
    written = {format_label(cell): cell for cell in sorted(digits - kept)}
    return Labels(codes, tuple(name or "" for name in names), positions, written).renamed(names)


def _strip_weka_numbers(names: list[str | None]) -> tuple[list[str | None], dict[str, int]]:
    """Return yes and its position for Weka's 2:yes. In times and ratios, numbers and names do not pair off."""
    if not any(":" in name for name in names if name):
        return names, {}
    names = [None if name and name.endswith(":?") and name[:-2].isdecimal() else name for name in names]
    matches = {name: _WEKA.fullmatch(name) for name in names if name and name != "?"}
    pairs = [(int(match[1]), format_label(match[2])) for match in matches.values() if match]
    if not pairs or len(pairs) < len(matches) or len({number for number, _ in pairs}) < len(pairs):
        return names, {}
    if len({name for _, name in pairs}) < len(pairs):
        # Weka cuts long names short, so the number may be all that tells two classes apart.
        return names, {name: number - 1 for name, (number, _) in zip(matches, pairs, strict=True)}
    plain = dict(zip(matches, pairs, strict=True))
    stripped = [plain[name][1] if name in plain else None for name in names]
    return stripped, {name: number - 1 for number, name in pairs}
