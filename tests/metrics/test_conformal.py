"""Conformal thresholds against a plain loop, and the coverage that they promise against simulation."""

import math
from fractions import Fraction

import numpy as np
import pytest

from errdash.metrics import conformal
from errdash.metrics.sampling import EQUAL, Sampling


def find_thresholds(probabilities, pools, coverage, sampling=EQUAL):
    calibration = conformal.CalibrationSet.of(probabilities, pools, pools.max() + 1, sampling)
    return calibration.find_thresholds(np.ones(len(pools)) if sampling.mass is None else sampling.mass, coverage)


def by_the_book(probabilities, coverage):
    """The ceil((n + 1) * coverage)-th highest, in exact arithmetic."""
    rank = math.ceil((len(probabilities) + 1) * Fraction(str(coverage)))
    return sorted(probabilities, reverse=True)[rank - 1] if rank <= len(probabilities) else 0


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.9, 0.95, 0.99])
@pytest.mark.parametrize("decimals", [1, 9])
def test_each_pool_gets_the_finite_sample_quantile(coverage, decimals):
    generator = np.random.default_rng(0)
    pools = generator.permutation(np.repeat(np.arange(205), np.arange(205)))  # of every size, from none
    probabilities = generator.random(len(pools)).round(decimals)
    expected = [by_the_book(probabilities[pools == pool], coverage) for pool in range(205)]
    assert find_thresholds(probabilities, pools, coverage).tolist() == expected


def test_counts_are_repeated_rows_and_equal_weights_change_nothing():
    generator = np.random.default_rng(1)
    probabilities, pools, counts = generator.random(300), generator.integers(3, size=300), generator.integers(1, 9, 300)
    repeated = find_thresholds(probabilities.repeat(counts), pools.repeat(counts), 0.9)
    assert (find_thresholds(probabilities, pools, 0.9, Sampling(counts=counts)) == repeated).all()
    by_class = Sampling(weights=np.array([0.1, 7.3, 40])[pools])
    assert (find_thresholds(probabilities, pools, 0.9, by_class) == find_thresholds(probabilities, pools, 0.9)).all()


def test_copies_of_a_row_in_one_group_count_once():
    probabilities, pools = np.random.default_rng(2).random(50), np.zeros(50, int)
    copies = Sampling(groups=np.arange(50).repeat(20))
    assert find_thresholds(probabilities.repeat(20), pools.repeat(20), 0.9, copies) == by_the_book(probabilities, 0.9)


@pytest.mark.parametrize("kind", ["weights", "groups"])
def test_coverage_holds_on_average_where_heavy_units_are_harder(kind):
    """A unit is light with a probability uniform from 0 to 1, or five times as heavy with one from 0 to 0.5."""
    generator, repeats, units = np.random.default_rng(3), 2000, 100
    is_heavy = generator.random(repeats * units) < 1 / 6
    probabilities = generator.random(len(is_heavy)) * np.where(is_heavy, 0.5, 1)
    pools, mass = np.arange(repeats).repeat(units), np.where(is_heavy, 5, 1)
    if kind == "weights":
        thresholds = find_thresholds(probabilities, pools, 0.9, Sampling(weights=mass.astype(float)))
    else:
        sampling = Sampling(groups=np.arange(len(mass)).repeat(mass))
        thresholds = find_thresholds(probabilities.repeat(mass), pools.repeat(mass), 0.9, sampling)
    assert 0.9 <= 1 - 1.5 * thresholds.mean() <= 0.93
    assert 1 - 1.5 * find_thresholds(probabilities, pools, 0.9).mean() < 0.89  # taken as equal rows, it fails


@pytest.mark.parametrize(
    ("rows", "sharing"),
    [
        ([100, 30, 500], []),
        ([100, 29, 500, 10], [1, 3]),
        ([100, 5, 500, 10], [0, 1, 3]),  # too few even together, so the next smallest joins
        ([100, 0, 500], [0, 1]),
    ],
)
def test_classes_with_too_few_rows_share_a_threshold(rows, sharing):
    truth = np.arange(len(rows)).repeat(rows)
    assert np.flatnonzero(conformal.find_sharing_classes(truth, len(rows), EQUAL, 0.95)).tolist() == sharing
