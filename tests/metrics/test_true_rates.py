"""The stratified estimate, against enumeration and a slow formula."""

import itertools
import statistics
from fractions import Fraction

import numpy as np
import pytest

from errdash.metrics import strata, true_rates
from errdash.metrics.estimate import Z
from errdash.metrics.true_rates import Changes, CheckedRows


def make_changes(predicted, given, truth, rows, weights=None, is_settled=None):
    def count(index, labels):
        return predicted[index] == labels, np.ones(np.shape(index), bool)

    is_settled = np.ones(len(rows), bool) if is_settled is None else is_settled
    return Changes.of(
        count, given, 3, weights, CheckedRows(len(rows), np.arange(len(rows)), rows, truth[rows], is_settled)
    )


def make_population(size, wrong=0.2):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=size)
    predicted, given = (np.where(random.random(size) < share, (truth + 1) % 3, truth) for share in (0.3, wrong))
    return predicted, given, truth, random.uniform(0.5, 2, size)


def draw(kinds, size, *, seed=0, earlier=None, is_known=None):
    rows, codes = earlier or (np.empty(0, int), np.empty(0, int))
    is_known = np.zeros(len(kinds), bool) if is_known is None else is_known
    more = strata.draw_rows(
        kinds, np.ones(len(kinds)), size, seed, is_known=is_known, earlier=rows, earlier_codes=codes
    )
    return np.r_[rows, more[0]], np.r_[codes, more[1]]


def select(codes, size, is_settled=None):
    everything = np.ones(len(codes), bool)
    return strata.select_rounds(
        codes, everything, everything if is_settled is None else is_settled, [(size, everything)]
    )[0]


def test_the_mean_over_every_possible_sample_is_the_truth():
    predicted, given, truth, weights = make_population(11, wrong=0.5)
    assert weights @ (predicted == given) != pytest.approx(weights @ (predicted == truth))
    totals = []
    for first, second in itertools.product(
        itertools.combinations(range(2, 6), 2), itertools.combinations(range(6, 11), 3)
    ):
        rows = np.array([0, 1, *first, *second])  # the first two were known before
        drawn = strata.Round(np.arange(7), np.array([0, 0, 1, 1, 2, 2, 2]), np.array([2, 4, 5]))
        totals.append(true_rates.estimate_totals([drawn], make_changes(predicted, given, truth, rows, weights)))
    assert np.mean(totals, axis=0) == pytest.approx([weights @ (predicted == truth), weights.sum()])


def test_value_and_margin_match_the_textbook_formula():
    predicted, given, truth, weights = make_population(12_000)
    kinds = (predicted == given).astype(int)
    rows, codes = draw(kinds, 4000)
    total, variance = sum(Fraction(weight) for weight in weights[predicted == given]), 0.0
    for kind in (0, 1):
        size = int(np.sum(kinds == kind))
        gains = [
            float(weights[row]) * (int(predicted[row] == truth[row]) - int(predicted[row] == given[row]))
            for row in rows
            if kinds[row] == kind
        ]
        total += Fraction(size * statistics.mean(gains))
        variance += size**2 * (1 - len(gains) / size) * statistics.variance(gains) / len(gains)
    found = true_rates.estimate_rate(select(codes, 12_000), make_changes(predicted, given, truth, rows, weights), "")
    assert found.value == pytest.approx(float(total) / weights.sum())
    assert (found.high - found.low) / 2 == pytest.approx(Z * variance**0.5 / weights.sum(), rel=0.03)


def test_the_interval_spans_whatever_unsettled_rows_could_be():
    predicted, given, truth, _ = make_population(200)
    rows, codes = draw((predicted == given).astype(int), 200)
    is_settled = rows >= 20
    changes = make_changes(predicted, given, truth, rows, None, is_settled)
    found = true_rates.estimate_rate(select(codes, 200, is_settled), changes, "")
    surely_right = np.sum((predicted == truth)[20:])
    assert (found.low, found.high) == pytest.approx((surely_right / 200, (surely_right + 20) / 200))


def test_the_further_checks_that_it_names_halve_the_margin():
    predicted, given, truth, _ = make_population(20_000)
    kinds = (predicted == given).astype(int)

    def estimate(rows, codes):
        rounds, changes = select(codes, 20_000), make_changes(predicted, given, truth, rows)
        found = true_rates.estimate_rate(rounds, changes, "")
        return found.high - found.low, true_rates.count_checks_to_halve(rounds, changes, found.value)

    first = draw(kinds, 600)
    width, more = estimate(*first)
    rows, codes = draw(kinds, more, earlier=first)
    assert len(set(rows)) == 600 + more
    assert strata.count_rounds(codes) == 1
    assert estimate(rows, codes)[0] == pytest.approx(width / 2, rel=0.15)


def test_a_second_draw_by_other_strata_adds_no_bias():
    predicted, given, truth, _ = make_population(300)
    kinds, errors = (predicted == given).astype(int), []
    for seed in range(200):
        first = draw(kinds, 40, seed=seed, is_known=(kinds == 0) & (np.arange(300) < 100))
        rows, codes = draw(predicted, 40, seed=seed, earlier=first)
        rounds = select(codes, 300)
        assert len(rounds) == 2
        hits, among = true_rates.estimate_totals(rounds, make_changes(predicted, given, truth, rows))
        errors.append(hits / among - np.mean(predicted == truth))
    assert abs(np.mean(errors)) < 3 * np.std(errors) / len(errors) ** 0.5


@pytest.mark.parametrize(
    ("answered", "counted"),
    [("x" * 30 + "." * 30, 30), ("x" * 30 + "..x.xx...x", 30), ("x" * 9 + "." + "x" * 30, 40), (".x" * 30, 0)],
)
def test_only_checks_in_the_order_of_the_draw_count(answered, counted):
    assert strata.count_in_order(np.array([mark == "x" for mark in answered])) == counted
