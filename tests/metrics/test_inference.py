"""Intervals and tests, against SciPy, textbook formulas, finite differences and simulation."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from benchmarks.coverage import simulate
from errdash.metrics import arrays, guarantee, ranking, significance
from errdash.metrics.estimate import Z, proportion
from errdash.metrics.sampling import EQUAL, Sampling
from errdash.metrics.sweep import ScoreSegments, Sweep, Tally
from tests.support.depth import some_thorough

AREAS = ["ROC_AUC", "AVERAGE_PRECISION", "ARC_AREA", "AURC", "EXCESS_AURC", "AUGRC"]


@pytest.mark.parametrize(("hits", "trials"), [(0, 7), (7, 7), (1, 3), (9356, 10_000)])
def test_wilson_matches_scipy(hits, trials):
    found, expected = proportion(hits, trials), stats.binomtest(hits, trials).proportion_ci(method="wilson")
    assert (found.low, found.high) == approx((expected.low, expected.high), abs=1e-12)


@pytest.mark.parametrize(("fixed", "broken"), [(0, 0), (5, 5), (0, 6), (12, 3), (265, 379)])
def test_mcnemar_is_the_exact_binomial_test(fixed, broken):
    expected = stats.binomtest(fixed, fixed + broken).pvalue if fixed + broken else 1
    assert significance.mcnemar(fixed, broken, 1000).p == approx(expected)


def test_holm():
    assert significance.holm([0.04, 0.01, 0.03, 0.6]) == approx([0.09, 0.04, 0.09, 0.6])


def test_delong_matches_its_definition():
    generator = np.random.default_rng(0)
    event = generator.random(160) < 0.4
    scores = [(generator.normal(size=160) + shift * event).round(1) for shift in (0.8, 1.2)]
    wins = np.array([(s[event, None] > s[~event]) + 0.5 * (s[event, None] == s[~event]) for s in scores])
    covariance = np.cov(wins.mean(axis=2)) / event.sum() + np.cov(wins.mean(axis=1)) / (~event).sum()
    area, sweeps = wins.mean(axis=(1, 2)), [Sweep.of(s, event) for s in scores]

    found = ranking.estimate(ranking.ROC_AUC, sweeps[0])
    assert (found.low, found.high) == approx(area[0] + np.array([-Z, Z]) * np.sqrt(covariance[0, 0]))
    placed = [
        significance.SegmentedRows(one, one.find_segments(s), event) for one, s in zip(sweeps, scores, strict=True)
    ]
    z = (area[1] - area[0]) / np.sqrt([1, -1] @ covariance @ [1, -1])
    assert significance.compare_paired_areas(ranking.ROC_AUC, *placed, EQUAL).p == approx(2 * stats.norm.sf(abs(z)))


@pytest.mark.parametrize(
    "rates", [[0.1, 0, 0.3, 0.2, 0.6, 0.7], [0.1, 0.9, 0.1, 0.05, 0.9, 0.1], [0.8, 0, 0.3, 0, 0, 0.4]]
)
@pytest.mark.parametrize("name", AREAS)
def test_influence_is_the_derivative(name, rates, monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 8)  # so that sums are carried from part to part
    area, sizes = getattr(ranking, name), np.array([3, 5, 2, 7, 4, 3]) * 1e6

    def runs(more_rows=0, more_events=0):
        return ScoreSegments(arrays.running_total(sizes + more_rows), arrays.running_total(sizes * rates + more_events))

    value = area.value(runs())
    slopes = [[area.value(runs(step, step * is_event)) - value for is_event in (0, 1)] for step in np.eye(6) * 100]
    sweep = Sweep(Tally(np.arange(6.0), runs().rows), Tally(np.arange(6.0), runs().events))
    sweep.__dict__["runs"] = runs()  # runs without an event stay apart
    assert ranking.influences(area, sweep) == approx(np.array(slopes) / 100 * sizes.sum(), abs=1e-3)


def test_a_perfect_small_sample_is_not_called_certain():
    runs = Sweep.of(np.arange(20.0), np.arange(20) >= 15)
    assert ranking.estimate(ranking.ROC_AUC, runs).low < 0.8
    assert ranking.estimate(ranking.EXCESS_AURC, runs).high > 0.05


@pytest.mark.parametrize(
    ("world", "ties", "rows"), some_thorough([("hard", False, 200), ("easy", True, 1000)], lambda at: at == 1)
)
def test_quick_simulation(world, ties, rows):
    """With 300 samples, one rate is sure only to about 3 points, so the means are held to the tight bounds."""
    found = simulate(world, ties, rows, samples=300, size=300_000)
    for covered in (found.covered, found.difference_covered):
        assert 0.93 <= np.mean(list(covered.values())) <= 0.97
        assert min(covered.values()) >= 0.9
    for winners in (found.variant_winners, found.model_winners):
        assert np.mean(list(winners.values())) <= 0.06
    assert found.broken_promises <= 0.05


@pytest.mark.thorough
def test_the_guarantee_holds_where_it_is_hardest_to_keep():
    """Every threshold errs slightly more than the target, so any certificate is a broken promise."""
    generator = np.random.default_rng(0)
    samples = (Sweep.of(generator.random(3000), generator.random(3000) < 0.0505) for _ in range(600))
    assert np.mean([guarantee.certify(sweep, 0.05, 0.05).threshold is not None for sweep in samples]) <= 0.05


def test_the_guarantee_is_not_timid():
    generator = np.random.default_rng(0)
    scores = generator.random(20_000)
    found = guarantee.certify(Sweep.of(scores, generator.random(20_000) < 0.3 * scores**2), 0.05, 0.05)
    assert 0.63 < found.threshold < 0.5**0.5  # the error rate below t is t² / 10


def test_an_uncertified_target_says_what_would_do():
    generator = np.random.default_rng(1)
    scores, wrong = generator.random(500), generator.random(500) < 0.014
    found = guarantee.certify(Sweep.of(scores, wrong), 0.015, 0.05)
    assert found.threshold is None
    assert guarantee.certify(Sweep.of(scores, wrong), found.lowest_target, 0.05).threshold is not None
    grown = Sweep.of(scores, wrong, Sampling(np.full(500, 2 + found.more_rows // 500)))
    assert guarantee.certify(grown, 0.015, 0.05).threshold is not None
    assert guarantee.certify(Sweep.of(scores, scores > -1), 0.015, 0.05).more_rows is None


@pytest.mark.parametrize("spread", [1, 1e-13])
def test_the_fast_order_sorts(spread):
    values = np.r_[np.random.default_rng(0).normal(0, spread, 70_000) + (spread < 1), -np.inf, np.inf, 0.0, -0.0]
    order = arrays.find_sort_order(values)
    assert np.array_equal(values[order], np.sort(values)) and len(np.unique(order)) == len(values)
