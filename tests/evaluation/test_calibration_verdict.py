"""The sentence on calibration names a fault on the scale that is drawn, and clears only what the rows show."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from errdash.analyses.calibration.present import describe_calibration
from errdash.metrics.calibration import equal_ratio, equal_width
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Sweep
from tests.support.data import view_of


def draw_rare(rows, seed=0, floor=0.0):
    """About 1% positives. No row's true chance is below `floor`, whatever is stated."""
    generator = np.random.default_rng(seed)
    stated = expit(generator.normal(-7.5, 2.6, rows))
    return pd.DataFrame({"y_true": (generator.random(rows) < np.maximum(stated, floor)).astype(int), "p": stated})


def test_positives_among_the_low_scores_are_named():
    sentence = describe_calibration(view_of(draw_rare(40_000, floor=0.001)))
    assert "is too low where it states" in sentence


def test_a_calibrated_rare_class_is_cleared_only_with_events_enough():
    assert "would have shown" in describe_calibration(view_of(draw_rare(40_000)))
    assert "too few rows to tell" in describe_calibration(view_of(draw_rare(1500)))


@pytest.mark.parametrize("one_in", [1, 10])
def test_chance_is_seldom_called_a_faulty_stretch(one_in):
    faults = 0
    for seed in range(100):
        frame = draw_rare(10_000, seed)
        frame = frame[(frame.y_true == 1) | (frame.index % one_in == 0)]
        positive = frame.y_true.to_numpy() == 1
        sampling = Sampling(weights=np.where(positive, 1.0, one_in) if one_in > 1 else None)
        bins = equal_ratio(Sweep.of(frame.p.to_numpy(), positive, sampling), 15, 0.001)
        faults += bool(bins.find_faulty_stretches(are_independent=True))
    assert faults <= 4


def test_uneven_weights_are_seldom_called_a_faulty_stretch():
    faults = 0
    for seed in range(200):
        generator = np.random.default_rng(seed)
        stated = expit(generator.normal(-1, 2, 1000))
        sampling = Sampling(weights=generator.choice([1.0, 4.0, 10.0], 1000))
        bins = equal_width(Sweep.of(stated, generator.random(1000) < stated, sampling), 15)
        faults += bool(bins.find_faulty_stretches(are_independent=True))
    assert faults <= 8
