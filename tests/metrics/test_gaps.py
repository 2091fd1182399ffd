"""The test of a part against the rest."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from errdash.metrics import gaps
from errdash.metrics.sampling import Sampling


def drawn(rows=400, seed=0):
    generator = np.random.default_rng(seed)
    codes = generator.integers(0, 3, rows)
    return generator.random(rows) < 0.2 + 0.1 * codes, codes


@pytest.mark.parametrize(
    "cells", [(30, 100, 200, 1000), (3, 100, 200, 1000), (20_300, 10**5, 2 * 10**5, 10**6), (0, 0, 5, 9)]
)
def test_fisher_matches_scipy(cells):
    hits, rows, all_hits, all_rows = cells
    assert gaps.fisher_greater(*cells) == approx(stats.hypergeom.sf(hits - 1, all_rows, all_hits, rows))


@pytest.mark.parametrize("sampling", [Sampling(), Sampling(weights=np.full(400, 22.5))])
def test_equal_independent_rows_get_fishers_test(sampling):
    hit, codes = drawn()
    for code, gap in enumerate(gaps.compare_with_rest(hit, codes, 3, sampling)):
        table = [[(hit & side).sum(), (~hit & side).sum()] for side in (codes == code, codes != code)]
        assert (gap.inside, gap.rest) == approx((hit[codes == code].mean(), hit[codes != code].mean()))
        assert gap.p == approx(stats.fisher_exact(table, "greater" if gap.inside > gap.rest else "less")[1])


@pytest.mark.parametrize("kind", [bool, float])
@pytest.mark.parametrize("seed", range(3))
def test_neither_copies_within_a_group_nor_the_scale_of_weights_add_evidence(seed, kind):
    hit, codes = drawn(seed=seed)
    values, weights, groups = hit.astype(kind), np.random.default_rng(seed).uniform(1, 4, 400), np.arange(400)
    once = gaps.compare_with_rest(values, codes, 3, Sampling(weights=weights, groups=groups))
    copies = Sampling(weights=np.tile(weights, 5) * 1000, groups=np.tile(groups, 5))
    counted = Sampling(counts=np.full(400, 5), weights=weights, groups=groups)
    again = gaps.compare_with_rest(np.tile(values, 5), np.tile(codes, 5), 3, copies)
    assert np.array(again) == approx(np.array(gaps.compare_with_rest(values, codes, 3, counted)))
    assert stats.norm.isf([gap.p for gap in again]) == approx(stats.norm.isf([gap.p for gap in once]), abs=0.2)


def test_two_bad_groups_prove_nothing():
    groups = np.repeat(np.arange(100), 50)
    hit = (groups < 2) | (np.arange(5000) % 10 == 0)
    codes = (groups < 2).astype(int)
    assert gaps.compare_with_rest(hit, codes, 2, Sampling())[1].p < 1e-50
    assert gaps.compare_with_rest(hit, codes, 2, Sampling(groups=groups))[1].p > 0.05
