"""The promise on a whole cascade's errors, where the truth is known and the error falls and then rises again."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import errdash
from errdash.metrics import guarantee
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Sweep

SECOND_ERROR, TARGET = 0.25, 0.235


def compute_true_error(limit):
    """The first model errs with a chance of 0.6 times its uniform score: 30% alone, and 19.8% at best."""
    return 0.3 * limit**2 + SECOND_ERROR * (1 - limit)


def certify_once(rng, design, rows):
    scores, luck, sampling = rng.random(rows), rng.random((2, rows)), Sampling()
    if design == "groups":  # most rows of a group share their luck
        groups = np.arange(rows) // 5
        luck = np.where(rng.random((2, rows)) < 0.8, rng.random((2, rows // 5))[:, groups], luck)
        sampling = Sampling(groups=groups)
    elif design == "weights":  # doubtful rows were drawn less often, so each stands for more
        is_high = rng.random(rows) < 0.2
        scores, sampling = (scores + is_high) / 2, Sampling(weights=np.where(is_high, 4.0, 1.0))
    first, second = luck[0] < 0.6 * scores, luck[1] < SECOND_ERROR
    sweep = Sweep.of(scores, first, sampling)
    limits = sweep.all.quantiles(guarantee.CASCADE_CANDIDATES)
    errors = (np.where(scores > limit, second, first) for limit in limits)
    return guarantee.certify_cascade(sweep, limits, errors, sampling, TARGET, 0.05).threshold


@pytest.mark.parametrize("design", ["plain", "groups", "weights"])
@pytest.mark.parametrize("trials", [60, pytest.param(600, marks=pytest.mark.thorough)])
def test_the_promise_breaks_at_most_one_time_in_twenty(design, trials):
    rng = np.random.default_rng(0)
    limits = [certify_once(rng, design, 3000) for _ in range(trials)]
    errors = [compute_true_error(limit) for limit in limits if limit is not None]
    assert len(errors) > trials / 2
    assert sum(error > TARGET for error in errors) <= binom.ppf(0.99, trials, 0.05)  # a rate of 5%, and chance


def test_the_promise_is_about_all_rows_and_may_be_out_of_reach():
    rng = np.random.default_rng(0)
    scores = rng.random(4000)
    small = pd.DataFrame({"correct": rng.random(4000) > 0.6 * scores, "confidence": 1 - scores})
    files = {"small": small, "large": pd.DataFrame({"correct": rng.random(4000) > SECOND_ERROR})}

    model = errdash.evaluate(files, defer_to="large", max_error=TARGET).to_dict()["models"][0]
    assert model["guarantee"]["certified"]
    assert model["guarantee"]["error_rate"] == pytest.approx(1 - model["cascade"]["accuracy"]["value"])
    assert compute_true_error(model["guarantee"]["coverage"]) <= TARGET

    refused = errdash.evaluate(files, defer_to="large", max_error=0.1).to_dict()["models"][0]["guarantee"]
    assert not refused["certified"]  # with a person to take the rows, it would be
    lowest = errdash.evaluate(files, defer_to="large", max_error=refused["lowest_certifiable"])
    assert lowest.to_dict()["models"][0]["guarantee"]["certified"]
