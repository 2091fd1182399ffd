"""Texts as TF-IDF vectors of their words and word pairs."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd
import scipy  # its module `sparse` is slow to import, and loads when first used

from errdash.data import phrases
from errdash.data.columns import as_categories
from errdash.metrics.arrays import Array, ratio

MOST_WORDS = 10_000  # of one column, with the pairs
FEWEST_TEXTS = 5  # a rarer word could give away a row
LONGEST_TEXT = 5000  # characters that are read
LONGEST_WORD = 40

Matrix = Any  # rows by columns: an array, or scipy's sparse one


@lru_cache(maxsize=1 << 16)
def _is_word(token: str) -> bool:
    word = token.lstrip()
    return len(word) <= LONGEST_WORD and (phrases.is_word(word) or phrases.is_unspaced(word))


def list_words(text: str) -> list[str]:
    """Return the words, and each pair that no punctuation parts. All are phrases that the text contains."""
    tokens = phrases.split_tokens(" ".join(phrases.fold_case(text[:LONGEST_TEXT]).split()))
    words = [token if _is_word(token) else "" for token in tokens]
    pairs = [first + second for first, second in pairwise(words) if first and second]
    return [word.lstrip() for word in chain(words, pairs) if word]


def choose_vocabulary(column: pd.Series, groups: Array | None) -> tuple[tuple[str, ...], Array]:
    """Return the commonest words and their inverse document frequencies. Each is in several texts and groups."""
    codes, texts = as_categories(column)
    in_texts: Counter[str] = Counter()
    for code in np.unique(codes[codes >= 0]):  # copies of a text count once
        in_texts.update(set(list_words(texts[code])))
    common = [word for word, found in in_texts.items() if found >= FEWEST_TEXTS]
    words = sorted(common, key=lambda word: (-in_texts[word], word))[:MOST_WORDS]
    if groups is not None:
        in_group = scipy.sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        in_groups = (in_group @ _count_words(column, words) > 0).sum(axis=0)
        words = [word for word, found in zip(words, in_groups, strict=True) if found >= FEWEST_TEXTS]
    frequencies = np.array([in_texts[word] for word in words])
    return tuple(words), 1 + np.log((1 + len(column)) / (1 + frequencies))


def weigh_words(column: pd.Series, words: Sequence[str], rarities: Sequence[float]) -> Matrix:
    """Return a vector of length 1 for each text, or of zeros where it has none of the words."""
    matrix = _count_words(column, words)
    matrix.data = (1 + np.log(matrix.data)) * np.array(rarities)[matrix.indices]
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    matrix.data = ratio(matrix.data, lengths.repeat(np.diff(matrix.indptr)), 0.0)
    return matrix


def _count_words(column: pd.Series, words: Sequence[str]) -> Matrix:
    codes, texts = as_categories(column)
    used, row_of_code = np.unique(codes, return_inverse=True)
    places = {word: place for place, word in enumerate(words)}
    found = [[places[word] for word in list_words(texts[code]) if word in places] if code >= 0 else [] for code in used]
    rows = np.arange(len(found)).repeat(list(map(len, found)))
    columns = np.fromiter(chain.from_iterable(found), np.intp)
    return scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(found), len(words)))[row_of_code]
