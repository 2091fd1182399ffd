"""Which class a column is named for: prob_fraud, P (Churn=Yes), .pred_not.spam, p1."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from errdash.schema.labels import key, spelling
from errdash.schema.names import parse_name

Tokens = tuple[str, ...]
Template = tuple[Tokens, Tokens]  # the words before and after the class

# A minus counts as a sign only after another separator: p_-1, but not p-1.
_TOKEN = re.compile(r"(?:(?<![^\W_])-)?\d+(?:\.0(?!\d))?|[^\W\d_]+|[<>+#]")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")


@lru_cache(maxsize=2**16)
def tokens(text: str) -> Tokens:
    """Like a name's words, but R turns spaces into dots and 1.0 is 1, while <=50K and >50K stay apart."""
    spaced = _HUMP.sub(" ", unicodedata.normalize("NFKC", text[:200]))
    return tuple(key(spelling(token)) for token in _TOKEN.findall(spaced))


class ClassFinder:
    """Finds known classes inside column names."""

    def __init__(self, classes: Iterable[str]) -> None:
        self._classes: dict[str, list[str]] = {}
        self._templates: dict[str, dict[Template, str]] = {}
        for label in classes:
            self._classes.setdefault("".join(tokens(label)), []).append(label)

    def templates(self, column: str) -> dict[Template, str]:
        """Each way to read the name as some words around a class."""
        if column in self._templates:
            return self._templates[column]
        parts = tokens(column)[:30]
        found = {}
        for start in range(len(parts)):
            for end in range(start + 1, len(parts) + 1):
                text = "".join(parts[start:end])
                signed = self._classes.get(f"-{text}") if f"-{text}" in column else None  # H2O's p-1
                if alike := signed or self._classes.get(text):
                    # Classes that differ only in case or punctuation are told apart by the very letters.
                    exact = [label for label in alike if column.endswith(label)] or [x for x in alike if x in column]
                    found[parts[:start], parts[end:]] = max(exact, key=len) if exact else alike[0]
        self._templates[column] = found
        return found

    def single_class(self, column: str) -> str | None:
        """The class in a single score's name, unless the name negates it or only numbers a model."""
        readings = sorted(self.templates(column).items(), key=lambda reading: sum(map(len, reading[0])))
        return next((label for template, label in readings if _names_a_class(column, template, label)), None)


def _names_a_class(column: str, template: Template, label: str) -> bool:
    before, after = template
    previous = parse_name(" ".join(before[-1:]))
    if {"not", "non", "no"} & set(before[-1:]):
        return False
    if not label.isdecimal():
        # The y of y_score is not the class Y, nor is the column p the class P.
        return not (len(label) == 1 and parse_name(label).kinds and not before)
    if "=" in column or not any(template):
        return column != "0"  # which is what pandas calls any column without a name
    # prob_2 is for a class; model_2 and score_2 are likelier a second model's.
    says_class = previous.kinds & {"probability", "label", "logit"} or (previous.is_output and label in ("0", "1"))
    return bool(says_class) and not parse_name(" ".join(after)).rest


def classes_of_columns(columns: Sequence[str], known: Iterable[str]) -> list[str]:
    """Each column's class: a known one where the names hold it, else what is left without their common parts."""
    finder = ClassFinder(known)
    readings = [finder.templates(column) for column in columns]
    votes: dict[Template, int] = {}
    for reading in readings:
        for template in reading:
            votes[template] = votes.get(template, 0) + 1
    own_parts = _distinct_parts(columns)
    best = max(votes, key=lambda template: (votes[template], -sum(map(len, template))), default=None)
    if best is None or not all(fits(best, column) for column in columns):
        return own_parts
    named = [reading.get(best, part) for reading, part in zip(readings, own_parts, strict=True)]
    return named if len(set(named)) == len(named) else own_parts


def fits(template: Template, column: str) -> bool:
    before, after = template
    parts = tokens(column)
    long_enough = len(parts) > len(before) + len(after)
    return long_enough and parts[: len(before)] == before and parts[len(parts) - len(after) :] == after


def _common_start(texts: Sequence[str]) -> str:
    first, last = min(texts), max(texts)
    return first[: next((at for at, char in enumerate(first) if char != last[at]), len(first))]


def _distinct_parts(columns: Sequence[str]) -> list[str]:
    prefix = _common_start(columns)
    suffix = _common_start([column[::-1] for column in columns])[::-1]
    numbered = all(column.removeprefix(prefix).removesuffix(suffix).isdecimal() for column in columns)
    # Only whole words are common: prob_cat and prob_cow share prob_, not prob_c.
    prefix = re.sub(r"\d+$" if numbered else r"[^\W_]+$", "", prefix)
    suffix = re.sub(r"^[^\W_]+", "", suffix)
    parts = [spelling(column.removeprefix(prefix).removesuffix(suffix)) for column in columns]
    return parts if all(parts) and len(set(parts)) == len(parts) else list(columns)
