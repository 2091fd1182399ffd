"""Candidate weak spots among the clusters of the embedding, and the words that name them."""

from functools import partial

import numpy as np
from scipy.special import rel_entr

from errdash.analyses.failures.candidates import LARGEST_SHARE, Candidate, SearchRows, rank_candidates
from errdash.analyses.failures.word_search import FEWEST_GROUPS, list_distinct_pairs, read_tokens
from errdash.data.clusters import CLUSTER, Clusters
from errdash.data.conditions import Condition
from errdash.data.dataset import Dataset
from errdash.data.phrases import is_word
from errdash.metrics.arrays import Array
from errdash.wording import LONGEST_NAME

NAMING_TEXTS = 4_000  # that are read to name a cluster
NAMING_WORDS = 4
LEAST_WORD_EVIDENCE = 5.0  # a log-likelihood ratio; chance gives less to nearly all words
LEAST_WORD_LIFT = 2  # or long texts would be named by "the" and "and"


def search_clusters(clusters: Clusters, rows: SearchRows) -> list[Candidate]:
    """Return the most promising clusters, best first. Each of these rows has a vector."""
    codes = clusters.codes[rows.index]
    mass = np.ones(len(codes)) if rows.weights is None else rows.weights
    sizes, errors = (np.bincount(codes, values, clusters.count) for values in (mass, mass * rows.errors))
    merits = rows.score(sizes, errors, rows.totals) * (sizes <= LARGEST_SHARE * sizes.sum())
    return rank_candidates(
        Candidate((Condition(CLUSTER, "=", name),), merits[code], partial(np.equal, codes, code))
        for code, name in enumerate(clusters.names)
    )


def find_telling_words(dataset: Dataset, column: str, distinct: Array, inside: Array) -> list[str]:
    """Return the words that best tell a cluster's texts from the others.

    `distinct` has the position of each different text, in random order, and `inside` is a mask of all rows.
    """
    half = NAMING_TEXTS // 2
    is_member = inside[distinct]
    index = distinct[np.where(is_member, is_member.cumsum(), (~is_member).cumsum()) <= half]
    tokens = read_tokens(dataset.table[column], index)
    index = index[: tokens.text_count]
    names, recode = np.unique([name.strip()[: LONGEST_NAME + 1] for name in tokens.names], return_inverse=True)
    words, texts = list_distinct_pairs(recode[tokens.codes], tokens.texts)
    is_inside = inside[index][texts]
    within, outside = (np.bincount(words[mask], minlength=len(names)) for mask in (is_inside, ~is_inside))
    # By words and not by texts, since longer texts hold more of every word.
    expected = (outside + 1) * within.sum() / max(outside.sum(), 1)
    both, share = within + outside, is_inside.mean()
    evidence = rel_entr(within, both * share) + rel_entr(outside, both * (1 - share))
    # A word of only a few authors would quote them, and name nothing.
    groups = index if dataset.sampling.groups is None else dataset.sampling.groups[index]
    users, _ = list_distinct_pairs(words[is_inside], groups[texts[is_inside]])
    is_shared = np.bincount(users, minlength=len(names)) >= FEWEST_GROUPS
    telling = np.flatnonzero(is_shared & (within >= LEAST_WORD_LIFT * expected) & (evidence >= LEAST_WORD_EVIDENCE))
    ranked = names[telling[np.argsort(-evidence[telling], kind="stable")]].tolist()
    return [word for word in ranked if is_word(word) and 1 < len(word) <= LONGEST_NAME][:NAMING_WORDS]
