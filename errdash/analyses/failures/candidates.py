"""What the searches for weak spots share: the rows they look at, the evidence for a slice, and the shortlist."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr, xlogy

from errdash.data.conditions import Where
from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array, ratio

FEWEST_ROWS = 15
MOST_CANDIDATES = 150
MOST_TRIED = 8
LEAST_EVIDENCE = 3.0  # the log-likelihood ratio that a slice must show by itself
LEAST_LIFT = 1.15  # on millions of rows, anything is significant
LARGEST_SHARE = 0.6  # of the texts or pictures; what nearly all of them have in common says nothing
NEAR_DUPLICATE = 0.5  # shared rows, as a part of the two slices together


@dataclass(frozen=True, eq=False)
class SearchRows:
    """The rows that a search looks at."""

    index: Array  # their positions in the dataset
    errors: Array
    weights: Array | None  # scaled, so that their sum says how much the rows tell
    least_rate: float = 0  # that a slice must exceed, however low the others' is

    @classmethod
    def of(cls, dataset: Dataset, errors: Array, index: Array, least_rate: float = 0) -> "SearchRows":
        weights = _scale_weights(errors[index], dataset.sampling.take(index).weights)
        return cls(index, errors[index], weights, least_rate)

    @property
    def can_tell(self) -> bool:
        return len(self.index) >= 2 * FEWEST_ROWS and bool(0 < self.errors.mean() < 1)

    @property
    def totals(self) -> tuple[float, float]:
        """All rows, and the errors."""
        if self.weights is None:
            return len(self.errors), int(np.count_nonzero(self.errors))
        return self.weights.sum(), float(self.weights @ self.errors)

    def score(self, rows: Array, errors: Array, totals: tuple[float, float]) -> Array:
        """Return the evidence that slices with these counts err more than the rest, and more than `least_rate`."""
        evidence = score_gap(rows, errors, *totals)
        return np.minimum(evidence, _score_excess(rows, errors, self.least_rate)) if self.least_rate else evidence


@dataclass(frozen=True, eq=False)
class Candidate:
    where: Where
    merit: float
    mark_members: Callable[[], Array]  # a mask of the searched rows, made only if the shortlist gets this far


def make_mask(index: Array, size: int) -> Array:
    mask = np.zeros(size, bool)
    mask[index] = True
    return mask


def _scale_weights(errors: Array, weights: Array | None) -> Array | None:
    """Return the weights, scaled to add up to the number of equal rows that would tell the error rate as well."""
    if weights is None or not len(weights) or np.ptp(weights) == 0:
        return None
    rate = np.average(errors, weights=weights)
    return weights * ratio(rate * (1 - rate) * weights.sum(), np.sum((weights * (errors - rate)) ** 2), 0.0)


def score_gap(rows: Array, errors: Array, all_rows: Array | float, all_errors: Array | float) -> Array:
    """Return the log-likelihood ratio for "these rows err more than the rest", and 0 where they don't."""

    def log_likelihood(trials: Array | float, hits: Array | float) -> Array:
        hits, others = np.maximum(hits, 0), np.maximum(trials - hits, 0)  # weighted sums carry rounding
        return xlogy(hits, hits) + xlogy(others, others) - xlogy(hits + others, hits + others)

    gain = (
        log_likelihood(rows, errors)
        + log_likelihood(all_rows - rows, all_errors - errors)
        - log_likelihood(all_rows, all_errors)
    )
    is_worse = errors * (all_rows - rows) > LEAST_LIFT * (all_errors - errors) * rows
    return np.where(is_worse & (rows >= FEWEST_ROWS), gain, 0)


def _score_excess(rows: Array, errors: Array, rate: float) -> Array:
    """Return the log-likelihood ratio for "these rows err at more than this rate", and 0 where they don't."""
    gain = rel_entr(errors, rows * rate) + rel_entr(np.maximum(rows - errors, 0), rows * (1 - rate))
    return np.where(errors > rows * rate, gain, 0)


def rank_candidates(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Return the most promising ones, best first."""
    promising = [candidate for candidate in candidates if candidate.merit >= LEAST_EVIDENCE]
    return sorted(promising, key=lambda candidate: -candidate.merit)[:MOST_CANDIDATES]


def drop_redundant(candidates: list[Candidate], rows: SearchRows) -> list[Candidate]:
    """Keep a candidate only if it holds errors that the ones already kept do not explain."""
    errors, weights = rows.errors, rows.weights
    kept: list[Candidate] = []
    stratum = np.zeros(len(errors), dtype=np.int16)  # one bit for each kept slice that holds the row
    sizes: list[int] = []
    mass = np.ones(len(errors)) if weights is None else weights
    expected = np.full(len(errors), ratio(mass @ errors, mass.sum(), 0.0))
    for candidate in candidates:
        members = np.flatnonzero(candidate.mark_members())
        chances, observed = mass[members] * expected[members], mass[members][errors[members]].sum()
        surplus, spread = observed - chances.sum(), np.sqrt(chances @ (1 - expected[members]))
        if kept and (surplus <= 3.5 * spread or observed < LEAST_LIFT * chances.sum()):
            continue
        shared = [np.count_nonzero(stratum[members] & (1 << bit)) for bit in range(len(kept))]
        if any(both > NEAR_DUPLICATE * (size + len(members) - both) for both, size in zip(shared, sizes, strict=True)):
            continue
        stratum[members] |= 1 << len(kept)
        sizes.append(len(members))
        kept.append(candidate)
        if len(kept) == MOST_TRIED:
            break
        expected = ratio(np.bincount(stratum, mass * errors), np.bincount(stratum, mass), 0.0)[stratum]
    return kept
