"""What a word is, for the filter `contains`, the marks in a text and the search for weak spots alike.

A phrase occurs where its characters do, in any letter case and with any white space between its words, unless that
cuts a word in two. A word is a run of letters, digits and accents. In a script without spaces, such as Chinese or Thai,
every character stands alone, so any part of a text is a phrase.

Python's `re` and Arrow's RE2 disagree on word characters and on letter case, so the patterns spell both out.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array

LONGEST_PHRASE = 1000
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Chinese characters.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U0003ffff]"
)
_EMOJI_ACCENTS = "\ufe0e\ufe0f\u20e3"
_BASIC_PLANE = 0x10000
_RARE_LETTERS = "\U00010000-\U0001efff"  # as one range, since `re` tries each range beyond the basic plane in turn
_SPACES = "\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"  # those of str.split


@cache
def _list_letters() -> str:
    """Return the characters that make words, as the inside of a regular expression's brackets."""
    is_letter = [
        unicodedata.category(char)[0] in "LNM" and not _UNSPACED.match(char) and char not in _EMOJI_ACCENTS
        for char in map(chr, range(_BASIC_PLANE))
    ]
    runs = np.flatnonzero(np.diff(is_letter, prepend=False, append=False)).reshape(-1, 2)
    return "".join(f"{chr(start)}-{chr(stop - 1)}" for start, stop in runs) + _RARE_LETTERS


@cache
def _map_cases() -> dict[int, str]:
    """Return the one form of each character that has several. Unlike `str.casefold`, it never depends on the next."""
    folded = {ord("\N{RIGHT SINGLE QUOTATION MARK}"): "'", ord("İ"): "i"}
    for code in range(_BASIC_PLANE):
        char = chr(code)
        lower = char.upper().lower() if len(char.upper()) == 1 else char.lower()
        if len(lower) == 1 and lower != char:
            folded[code] = lower
    return folded


@cache
def _list_spellings() -> dict[str, str]:
    """Return, for each folded character, the others that fold to it."""
    spellings: dict[str, str] = defaultdict(str)
    for code, folded in _map_cases().items():
        spellings[folded] += chr(code)
    return dict(spellings)


def is_valid_phrase(phrase: str) -> bool:
    return 0 < len(phrase.strip()) <= LONGEST_PHRASE


def fold_case(text: str) -> str:
    return text.translate(_map_cases())


@cache
def _compile_word() -> re.Pattern[str]:
    return re.compile(f"[{_list_letters()}]+")


def is_word(token: str) -> bool:
    """Return whether it is a word of a script with spaces."""
    return bool(_compile_word().fullmatch(token))


def is_unspaced(token: str) -> bool:
    """Return whether it is a character of a script without spaces."""
    return bool(_UNSPACED.fullmatch(token))


@cache
def _compile_token() -> re.Pattern[str]:
    return re.compile(f"[{_SPACES}]?(?:[{_list_letters()}]+|[^{_SPACES}])")


def split_tokens(text: str) -> list[str]:
    """Return the words and the other single characters, each with the space before it. Any run of them is a phrase."""
    return _compile_token().findall(text)


def _write_pattern(phrase: str) -> str:
    """Return a pattern for the phrase's own characters, which `re` and RE2 read alike."""
    spellings = _list_spellings()

    def write_word(word: str) -> str:
        return "".join(f"[{char}{spellings[char]}]" if char in spellings else re.escape(char) for char in word)

    return f"[{_SPACES}]+".join(map(write_word, fold_case(phrase).split()))


def find_spans(text: str, phrase: str) -> list[tuple[int, int]]:
    """Return the start and stop of each place where the text contains the phrase. They do not overlap."""
    if not (phrase := phrase.strip()):
        return []
    before = f"(?<![{_list_letters()}])" if is_word(phrase[0]) else ""
    after = f"(?![{_list_letters()}])" if is_word(phrase[-1]) else ""
    return [match.span() for match in re.finditer(before + _write_pattern(phrase) + after, text)]


def match_phrase(texts: pd.Series, phrase: str) -> Array:
    """Return whether each text contains the phrase. A missing one does not."""
    if not (phrase := phrase.strip()):
        return np.zeros(len(texts), bool)
    if isinstance(texts.dtype, pd.CategoricalDtype):
        return np.append(match_phrase(texts.cat.categories.to_series(), phrase), False)[texts.cat.codes]
    before = f"(?:^|[^{_list_letters()}])" if is_word(phrase[0]) else ""
    after = f"(?:$|[^{_list_letters()}])" if is_word(phrase[-1]) else ""
    matches = pc.match_substring_regex(pa.array(texts.astype(TEXT)), before + _write_pattern(phrase) + after)
    return np.array(matches.fill_null(False), bool)
