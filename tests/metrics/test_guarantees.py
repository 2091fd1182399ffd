import numpy as np
import pytest
from scipy.stats import binom

from benchmarks.guarantees import WORLDS, simulate
from errdash.metrics import guarantee
from errdash.metrics.guarantee import FlagCertificate, certify_precision, certify_recall
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Sweep

BOTH = pytest.mark.parametrize("certify", [certify_recall, certify_precision])


def sample(digits=9):
    generator = np.random.default_rng(1)
    positive = generator.random(2000) < 0.2
    return (generator.normal(size=2000) + 2 * positive).round(digits), positive


def test_promises_hold_and_are_not_timid():
    found = simulate(WORLDS[0], 400)
    for way in ("guaranteed recall", "guaranteed precision", "guaranteed band"):
        assert found[way][0] <= binom.ppf(0.99, 400, 0.05) / 400
    assert min(found["tuned recall"][0], found["tuned precision"][0]) > 0.3
    assert found["guaranteed recall"][1] <= 0.924 and found["guaranteed precision"][1] >= 0.42


def test_the_recall_cut_misses_as_many_positives_as_the_binomial_allows():
    scores, positive = sample()
    missed = positive[np.argsort(scores)][: certify_recall(Sweep.of(scores, positive), 0.9, 0.05).cut].sum()
    assert binom.cdf(missed, positive.sum(), 0.1) <= 0.05 < binom.cdf(missed + 1, positive.sum(), 0.1)


@BOTH
def test_counts_equal_their_rows_and_no_tie_is_split(certify):
    scores, positive = sample(1)
    found = certify(Sweep.of(scores, positive), 0.7, 0.05)
    assert np.sort(scores)[found.cut - 1] < np.sort(scores)[found.cut]
    (values, labels), counts = np.unique([scores, positive], axis=1, return_counts=True)
    assert certify(Sweep.of(values, labels == 1, Sampling(counts)), 0.7, 0.05) == found


def test_a_trillion_rows_certify_nearly_what_they_show():
    counts = np.array([890, 10, 10, 90]) * 10**9
    sweep = Sweep.of(np.array([0.0, 0, 1, 1]), np.array([False, True, False, True]), Sampling(counts))
    assert certify_recall(sweep, 0.8999, 0.05).cut == certify_precision(sweep, 0.8999, 0.05).cut == 900 * 10**9
    assert certify_recall(sweep, 0.9, 0.05).cut == 0
    assert certify_precision(sweep, 0.9, 0.05) == FlagCertificate(None, 0.899)


@BOTH
def test_a_target_of_1_is_refused_with_advice_that_can_be_followed(certify):
    scores, positive = sample()
    sweep = Sweep.of(scores, positive)
    found = certify(sweep, 1, 0.05)
    assert found.cut is None and certify(sweep, found.highest_target, 0.05).cut is not None
    assert certify(sweep, round(found.highest_target + 0.001, 3), 0.05).cut is None
    assert certify(Sweep.of(scores, scores > 99), 0.5, 0.05) == FlagCertificate(None, None)


def test_a_clean_stretch_between_two_starts_is_certified():
    """The surest 2% err too often, and so do the rows beyond the surest 12%."""
    place = np.arange(50_000)
    is_wrong = np.where((place >= 1000) & (place < 6000), False, place % 5 == 0)
    found = guarantee.certify(Sweep.of(place.astype(float), is_wrong), 0.05, 0.05)
    assert found.accepted >= 6000
    assert binom.cdf(is_wrong[: found.accepted].sum(), found.accepted, 0.05) <= 0.05
