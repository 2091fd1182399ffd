"""Candidate weak spots in the words and phrases of a text.

Phrases grow by one token at a time, and only from those that enough texts hold, so most are never counted.
"""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np
import pandas as pd

from errdash.analyses.failures.candidates import (
    FEWEST_ROWS,
    LARGEST_SHARE,
    LEAST_EVIDENCE,
    MOST_CANDIDATES,
    Candidate,
    SearchRows,
    make_mask,
)
from errdash.data.conditions import Condition
from errdash.data.phrases import fold_case, is_unspaced, is_word, split_tokens
from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array
from errdash.wording import LONGEST_NAME

SEARCH_TOKENS = 1_500_000
LONGEST_TEXT = 20_000  # characters of one text in which phrases are sought
MOST_WORDS = 3
MOST_TOKENS = 12  # for scripts without spaces, where each character is one
ALWAYS_GROWN = 3  # tokens; a longer phrase is counted only if its beginning shows some evidence
FEWEST_GROUPS = 5  # that use a phrase; one author's pet word could not be confirmed on others
# Log-likelihood ratios. There are thousands of words to choose from, and a further one must earn its place.
PRICE_OF_A_PHRASE = 2.0
PRICE_OF_A_WORD = 1.0
BONUS_OF_A_CHARACTER = 0.25  # without spaces, so that a whole word beats a part of it
_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Tokens:
    """The tokens of some texts, end to end. Each text is closed by the code 0."""

    codes: Array
    texts: Array  # which text each is in
    names: list[str]  # by code: in one letter case, and with a space before it where the text has one
    text_count: int


@dataclass(frozen=True, eq=False)
class _Phrases:
    """The phrases of one length in tokens, and where they occur."""

    length: int
    starts: Array  # rising positions among the tokens
    codes: Array  # the phrase at each

    def keep(self, is_kept: Array) -> "_Phrases":
        """`is_kept` is by code."""
        places = np.flatnonzero(is_kept[self.codes])
        return _Phrases(self.length, self.starts[places], self.codes[places])


def read_tokens(column: pd.Series, index: Array) -> Tokens:
    """Split the texts at these positions in turn, until there are enough tokens."""
    spellings: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
    codes, sizes = array("i"), []
    for text in _read_texts(column, index):
        tokens = split_tokens(text[:LONGEST_TEXT])
        codes.extend(map(spellings.__getitem__, tokens))
        codes.append(0)
        sizes.append(len(tokens) + 1)
        if len(codes) >= SEARCH_TOKENS:
            break
    folded = [" " * spelling[:1].isspace() + fold_case(spelling.strip()) for spelling in spellings]
    recode, names = _encode(folded)
    return Tokens(recode[np.asarray(codes)], np.repeat(np.arange(len(sizes)), sizes), names, len(sizes))


def _read_texts(column: pd.Series, index: Array) -> Iterator[str]:
    for start in range(0, len(index), _BLOCK):
        yield from column.iloc[index[start : start + _BLOCK]].astype(TEXT).tolist()


def _encode(names: list[str]) -> tuple[Array, list[str]]:
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(name, len(codes)) for name in names]), list(codes)


def search_words(column: str, tokens: Tokens, rows: SearchRows, groups: Array | None) -> list[Candidate]:
    """Return promising conditions `COLUMN contains PHRASE`. `groups` has each text's group."""
    # The space before a phrase is no part of it.
    starts = np.flatnonzero(tokens.codes)
    phrases = _Phrases(1, starts, _encode([name.strip() for name in tokens.names])[0][tokens.codes[starts]])
    candidates = []
    while len(phrases.starts) and phrases.length <= MOST_TOKENS:
        is_common = np.bincount(phrases.codes) >= FEWEST_ROWS
        phrases = phrases.keep(is_common)
        codes, texts = list_distinct_pairs(phrases.codes, tokens.texts[phrases.starts])
        evidence = _weigh_evidence(codes, texts, rows, len(is_common))
        if groups is not None:
            group_counts = np.bincount(list_distinct_pairs(codes, groups[texts])[0], minlength=len(evidence))
            evidence[group_counts < FEWEST_GROUPS] = 0
        is_telling = np.bincount(codes, minlength=len(evidence)) <= LARGEST_SHARE * tokens.text_count
        for code, phrase, price in _name_best(phrases, evidence * is_telling, tokens):
            members = texts[slice(*np.searchsorted(codes, [code, code + 1]))].copy()
            where = (Condition(column, "contains", phrase),)
            candidates.append(Candidate(where, evidence[code] - price, partial(make_mask, members, tokens.text_count)))
        if phrases.length >= ALWAYS_GROWN:
            phrases = phrases.keep(evidence >= LEAST_EVIDENCE)
        phrases = _grow(phrases, tokens)
    return candidates


def list_distinct_pairs(codes: Array, others: Array) -> tuple[Array, Array]:
    """Return each pair once, in the order of the codes."""
    pairs = np.sort(codes.astype(np.int64) << 32 | others)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return pairs >> 32, pairs & 0xFFFFFFFF


def _weigh_evidence(codes: Array, texts: Array, rows: SearchRows, size: int) -> Array:
    mass = np.ones(len(rows.errors)) if rows.weights is None else rows.weights
    holding, wrong = np.bincount(codes, mass[texts], size), np.bincount(codes, (mass * rows.errors)[texts], size)
    return rows.score(holding, wrong, rows.totals)


def _grow(phrases: _Phrases, tokens: Tokens) -> _Phrases:
    following = tokens.codes[phrases.starts + phrases.length]
    goes_on = following > 0
    codes, _ = pd.factorize(phrases.codes[goes_on] * len(tokens.names) + following[goes_on])
    return _Phrases(phrases.length + 1, phrases.starts[goes_on], codes)


def _name_best(phrases: _Phrases, evidence: Array, tokens: Tokens) -> Iterator[tuple[int, str, float]]:
    """Yield the code, the text and the price of the phrases with the most evidence."""
    best = np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence >= LEAST_EVIDENCE)]
    start_by_code = np.zeros(len(evidence), np.intp)
    start_by_code[phrases.codes] = phrases.starts
    for code in best[:MOST_CANDIDATES].tolist():
        parts = [tokens.names[token] for token in tokens.codes[start_by_code[code] :][: phrases.length]]
        phrase, parts = "".join(parts).strip(), [part.strip() for part in parts]
        if _reads_well(phrase, parts):
            price = PRICE_OF_A_PHRASE + PRICE_OF_A_WORD * phrase.count(" ")
            yield code, phrase, price - BONUS_OF_A_CHARACTER * sum(map(is_unspaced, parts))


def _reads_well(phrase: str, parts: list[str]) -> bool:
    """Return whether people would take it for a phrase. A sign such as ? may stand alone."""
    if len(phrase) > LONGEST_NAME or len(phrase.split()) > MOST_WORDS:
        return False
    if unicodedata.category(phrase[0]) in ("Mn", "Cf", "Cc"):  # an accent without its letter, or invisible
        return False
    if len(parts) == 1:
        return phrase not in ("s", "t")  # mostly the ends of it's and don't, which are found with their apostrophe
    first, last = parts[0], parts[-1]
    return (is_word(first) or is_unspaced(first) or phrase in ("'s", "'t")) and (is_word(last) or is_unspaced(last))
