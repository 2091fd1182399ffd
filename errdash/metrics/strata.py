"""Drawing rows by strata to have their labels checked, and telling which of the checks are a fair sample.

Each drawn row keeps one code: its round, its stratum and that stratum's size. An estimate needs no more, so it holds
under another threshold or model. A further draw joins the last round if its strata are the same, and else opens a new
round. To a round, the rows of earlier rounds and those that were checked before it are known: its stratum 0.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from errdash.metrics.arrays import Array

DEFAULT_SIZE = 300
KNOWN = 0
STRATA_A_ROUND, MOST_ROUNDS = 40, 25
LEVELS = 3  # of importance, within each kind of row
FEWEST_A_STRATUM = 4
NEYMAN_SHARE = 0.6  # of the checks. The rest go in proportion, in case the model's doubts are no guide
MOST_SKIPPED = 0.05  # of the rows up to the last check that counts
RUN_OF_CHECKS = 10  # so many in a row show that the work went on in order after a skipped row
_CODES = 10**11  # a spreadsheet rounds longer numbers

OTHER_ROWS = (
    "The sample was drawn from other {rows} than these. Go back to the filter and files that it was drawn with, "
    "or draw another."
)
TOO_EARLY = "Some kinds of {row} have no check yet. Check more of the sample, in its order."
OUT_OF_ORDER = (
    "The checks do not follow the order of the draw, so they may be no fair sample. Fill in the rest, "
    "or sort by `draw` and go on from the top."
)


@dataclass(frozen=True, eq=False)
class Round:
    """The draws that count, and the strata that they stand for."""

    places: Array  # among all draws
    strata: Array
    sizes: Array  # of each stratum, in rows

    @property
    def checks(self) -> int:
        return int(np.count_nonzero(self.strata != KNOWN))


def hide_code(code: int, row_key: str) -> int:
    """Return a number that differs from row to row. A stratum, or its size, would hint at the model's answer."""
    return (int(code) + _make_mask(row_key)) % _CODES


def reveal_code(number: int, row_key: str) -> int:
    return (int(number) - _make_mask(row_key)) % _CODES


def _make_mask(row_key: str) -> int:
    return zlib.crc32(row_key.encode(errors="replace")) * 2_654_435_761


def _pack_codes(number: int, strata: Array, sizes: Array) -> Array:
    return (sizes.astype(np.int64) * MOST_ROUNDS + number) * STRATA_A_ROUND + strata


def _unpack_codes(codes: Array) -> tuple[Array, Array, Array]:
    """Return each draw's round, stratum and stratum's size."""
    rest, strata = np.divmod(codes, STRATA_A_ROUND)
    sizes, rounds = np.divmod(rest, MOST_ROUNDS)
    return rounds, strata, sizes


def mark_sampled(codes: Array) -> Array:
    """Return which draws were made at random, as against those that only mark a row as known."""
    return _unpack_codes(codes)[1] != KNOWN


def count_rounds(codes: Array) -> int:
    return int(_unpack_codes(codes)[0].max(initial=-1)) + 1


def weigh_chances(chances: Array, is_flagged: Array | None, weights: Array | None) -> Array:
    """Return each row's importance, from the chance that its check changes something."""
    importance = np.sqrt(chances * (1 - chances))
    if is_flagged is not None and is_flagged.any():  # precision rests on these rows alone, however few they are
        importance = np.where(is_flagged, importance * max(1, 0.5 / np.sqrt(is_flagged.mean())), importance)
    return importance if weights is None else importance * weights


def draw_rows(
    kinds: Array, importance: Array, size: int, seed: int, *, is_known: Array, earlier: Array, earlier_codes: Array
) -> tuple[Array, Array]:
    """Return the positions of further draws, in the order to check them in, and their codes.

    Rows of different `kinds` (0 to 8) share no stratum. `importance` is a guess at the standard deviation of what a
    row's check changes: a bad one costs precision, but adds no bias. `earlier` has the earlier draws' positions, or -1.
    """
    random = np.random.default_rng([seed, len(earlier)])
    is_drawn = np.zeros(len(kinds), bool)
    is_drawn[earlier[earlier >= 0]] = True
    number, known = count_rounds(earlier_codes) - 1, np.empty(0, np.intp)
    strata = _recover_strata(kinds, importance, earlier, earlier_codes)
    if strata is None:
        number, known = number + 1, np.flatnonzero(is_known & ~is_drawn)
        for strata in _list_stratifications(kinds, importance, ~is_known & ~is_drawn):
            if int(strata.max()) * FEWEST_A_STRATUM * 2 <= size:
                break
    assert strata is not None
    sizes = np.bincount(strata)
    is_open = ~is_drawn & (strata != KNOWN)
    quotas = allocate_checks(np.bincount(strata, importance), np.bincount(strata[is_open], None, len(sizes)), size)
    picks, turns = [np.empty(0, np.intp)], [np.empty(0)]
    for stratum in np.flatnonzero(quotas):
        quota = quotas[stratum]
        picks.append(random.choice(np.flatnonzero(is_open & (strata == stratum)), quota, replace=False))
        # Each stratum is spread over the whole order, so that any first part of it is a like sample.
        turns.append((np.arange(quota) + random.random(quota)) / quota)
    rows = np.concatenate([known, np.concatenate(picks)[np.argsort(np.concatenate(turns))]])
    sizes[KNOWN] = 0
    return rows, _pack_codes(number, strata[rows], sizes[strata[rows]])


def _list_stratifications(kinds: Array, importance: Array, is_open: Array) -> Iterator[Array]:
    """Yield each row's stratum, from the finest division to none. Rows that are not open are KNOWN."""
    for levels in range(LEVELS, 0, -1):
        cells = np.zeros(len(kinds), np.int8)
        for kind in np.flatnonzero(np.bincount(kinds[is_open])):
            index = np.flatnonzero(is_open & (kinds == kind))
            ordered = np.sort(importance[index])
            running = np.cumsum(ordered)
            cuts = ordered[np.searchsorted(running, running[-1] * np.arange(1, levels) / levels)]
            cells[index] = 1 + kind * levels + np.searchsorted(cuts, importance[index])
        is_used = np.bincount(cells) > 0
        is_used[KNOWN] = False
        yield np.cumsum(is_used).astype(np.int8)[cells]
    yield is_open.astype(np.int8)


def _recover_strata(kinds: Array, importance: Array, earlier: Array, codes: Array) -> Array | None:
    """Return the last round's strata, if these rows and guesses still give the same."""
    if not len(codes):
        return None
    rounds, drawn_strata, sizes = _unpack_codes(codes)
    is_sampled = (rounds == rounds.max()) & (drawn_strata != KNOWN)
    rows, drawn_strata, sizes = earlier[is_sampled], drawn_strata[is_sampled], sizes[is_sampled]
    if not len(rows) or (rows < 0).any():
        return None
    is_open = np.ones(len(kinds), bool)
    is_open[earlier[~is_sampled & (earlier >= 0)]] = False
    for strata in _list_stratifications(kinds, importance, is_open):
        is_same = strata.max() == drawn_strata.max() and np.array_equal(strata[rows], drawn_strata)
        if is_same and np.array_equal(np.bincount(strata)[drawn_strata], sizes):
            return strata
    return None


def allocate_checks(importance: Array, sizes: Array, checks: int) -> Array:
    """Share out the checks, mostly by Neyman's rule. `importance` is each stratum's sum, and `sizes` its limit."""
    if sizes.sum() <= checks:
        return sizes
    importance = np.where(sizes > 0, importance, 0)
    shares = NEYMAN_SHARE * importance / importance.sum() + (1 - NEYMAN_SHARE) * sizes / sizes.sum()
    quotas = np.minimum(sizes, min(FEWEST_A_STRATUM, checks // int(np.count_nonzero(sizes))))
    for _ in range(checks - quotas.sum()):
        quotas[np.argmax(np.where(quotas < sizes, shares / (quotas + 0.5), -1))] += 1
    return quotas


def count_in_order(is_answered: Array) -> int:
    """Return how many of the first draws are a fair sample.

    Checks beyond them were picked somehow: they are suspects, or came first in a sorted sheet. A few skipped rows do
    not end the sample, since the interval can span them.
    """
    skipped = np.r_[0, np.cumsum(~is_answered)]
    lengths = np.arange(len(skipped))
    ends_in_run = skipped == skipped[np.maximum(lengths - RUN_OF_CHECKS, 0)]
    return int(lengths[ends_in_run & (skipped <= MOST_SKIPPED * lengths)].max())


def select_rounds(
    codes: Array, is_answered: Array, is_settled: Array, frames: Sequence[tuple[int, Array]]
) -> tuple[list[Round], str]:
    """Return the rounds that can give an estimate, and the reason that there is none if the list is empty.

    A draw is answered by any verdict, and settled by one that names its label. Each of the `frames` is a set of rows
    that holds all those to estimate for: its size, and which of the draws lie in it.
    """
    rounds, strata, sizes = _unpack_codes(codes)
    usable, reason = [], OTHER_ROWS
    for number in np.unique(rounds):
        is_sampled = (rounds == number) & (strata != KNOWN)
        is_prior = (rounds <= number) & ~is_sampled
        sampled = np.flatnonzero(is_sampled)
        stratum_sizes = np.zeros(strata[sampled].max(initial=0) + 1, np.int64)
        stratum_sizes[strata[sampled]] = sizes[sampled]
        fitting = [
            is_inside
            for size, is_inside in frames
            if is_inside[sampled].all() and stratum_sizes.sum() + np.count_nonzero(is_prior & is_inside) == size
        ]
        if not fitting or not np.array_equal(stratum_sizes[strata[sampled]], sizes[sampled]):
            continue
        known = np.flatnonzero(is_prior & fitting[0])
        counted = sampled[: count_in_order(is_answered[sampled])]
        settled = np.bincount(strata[counted[is_settled[counted]]], minlength=len(stratum_sizes))
        is_begun_early = np.count_nonzero(~is_answered[known]) > MOST_SKIPPED * len(known)
        if is_begun_early or not settled[1:].all():
            is_scattered = np.count_nonzero(is_answered[sampled]) > len(counted) + RUN_OF_CHECKS
            reason = OUT_OF_ORDER if is_scattered else TOO_EARLY
            continue
        stratum_sizes[KNOWN] = len(known)
        usable.append(Round(np.r_[known, counted], np.r_[np.full(len(known), KNOWN), strata[counted]], stratum_sizes))
    return usable, reason
