"""Which columns say what a row is: its texts, and the paths of its pictures or sounds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from statistics import fmean

import pandas as pd

from errdash.data.media import Kind, get_kind_by_suffix
from errdash.schema.measures import sample_rows
from errdash.schema.names import parse_name, split_words, suggests
from errdash.tables.media_files import is_url

MOST_TEXTS = 4
_SAMPLE = 400
_START = 300  # characters of a cell, which are enough to tell
_TEXT_NAME = re.compile(
    r"\b(text|sentence|question|prompt|query|utterance|review|comment|message|tweet|post|title|headline|body|content"
    r"|document|passage|premise|hypothesis|input|instruction|problem|transcript|caption|abstract|description)s?( \d)?$"
)
_SOUND_NAME = re.compile(r"audio|sound|wav|clip|speech|recording", re.IGNORECASE)
_UNSPACED = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")  # Thai to Chinese
_UNSPACED_LETTERS_PER_WORD = 2
_FEWEST_WORDS, _FEWEST_WORDS_IF_NAMED, _FEWEST_WORDS_IF_REPEATED = 4, 1.5, 12
_FEWEST_REPEATED_TEXTS = 20


def sample_cells(column: pd.Series) -> list[str]:
    """Return some cells that are not empty, and none for numbers or dates."""
    if column.dtype.kind in "biufmM":
        return []
    return [str(cell) for cell in column.iloc[sample_rows(len(column), _SAMPLE)].dropna()]


def find_path_kind(column: pd.Series) -> Kind | None:
    """Return what a column's paths lead to, if most end like a picture or a sound."""
    cells = sample_cells(column)
    kinds = Counter(get_kind_by_suffix(cell) for cell in cells if not is_url(cell))
    return next((kind for kind, paths in kinds.items() if paths > len(cells) / 2), None)


def guess_kind_by_name(name: str) -> Kind:
    return "sound" if _SOUND_NAME.search(name) else "picture"


def find_texts(table: pd.DataFrame, candidates: list[str]) -> tuple[str, ...]:
    """Return the columns of running text: first those that are named like a model's input."""
    texts = [name for name in candidates if not suggests("grade", name) and _holds_text(name, table[name])]
    return tuple(sorted(texts, key=lambda name: not _is_named_text(name))[:MOST_TEXTS])


def _is_named_text(name: str) -> bool:
    return bool(_TEXT_NAME.search(" ".join(split_words(name))))


def _holds_text(name: str, column: pd.Series) -> bool:
    cells = sample_cells(column)
    distinct = set(cells)
    if len(distinct) < 2 or fmean(cell[0] + cell[-1] in ("{}", "[]") for cell in distinct if cell) > 0.5:
        return False
    words = fmean(_count_words(cell[:_START]) for cell in distinct)
    is_named, mostly_differ = _is_named_text(name), len(distinct) > len(cells) / 2
    # Labels can be phrases, but they repeat. So does a question that each run or model was asked.
    repeats_little = len(distinct) >= max(_FEWEST_REPEATED_TEXTS, len(cells) / 4)
    if is_named:
        return (mostly_differ and words >= _FEWEST_WORDS_IF_NAMED) or (
            len(distinct) >= _FEWEST_REPEATED_TEXTS and words >= _FEWEST_WORDS
        )
    if parse_name(name).kinds & {"truth", "label"} and words < _FEWEST_WORDS_IF_REPEATED:
        return False  # the long names of many classes
    return (mostly_differ and words >= _FEWEST_WORDS) or (repeats_little and words >= _FEWEST_WORDS_IF_REPEATED)


def _count_words(text: str) -> float:
    """Ids, hashes, paths and URLs hold none."""
    if get_kind_by_suffix(text):
        return 0
    unspaced = len(_UNSPACED.findall(text)) / _UNSPACED_LETTERS_PER_WORD
    return unspaced + sum(_mark_words(_UNSPACED.sub(" ", text).split()))


def _mark_words(tokens: list[str]) -> Iterator[bool]:
    for token in tokens:
        letters = sum(unicodedata.category(character)[0] in "LM" for character in token)
        yield letters > len(token) / 2 and not re.search(r"[\d/\\_]", token)
