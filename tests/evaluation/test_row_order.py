"""Halves, folds and samples follow what the rows hold, and never the file's order."""

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.data import sampling


def with_weak_site(seed=0, rows=1500, extra=0.12):
    random = np.random.default_rng(seed)
    truth, site = random.integers(0, 2, rows), random.choice(list("ABCD"), rows)
    is_wrong = random.random(rows) < 0.1 + extra * (site == "C")
    sides = {"site": site, "age": random.integers(20, 80, rows), "clinic": random.integers(0, 300, rows)}
    return pd.DataFrame(sides | {"y_true": truth, "y_pred": truth ^ is_wrong})


def rows_of(frame, **options):
    return errdash.evaluate(frame, **options)._evaluation.focus.test_rows


def weak_spots(frame, **options):
    return errdash.evaluate(frame, **options).to_dict()["models"][0]["weak_spots"]["slices"]


@pytest.mark.parametrize(("dropped", "options"), [([], {}), (["age", "clinic"], {}), ([], {"group": "clinic"})])
def test_weak_spots_are_the_same_in_any_order(dropped, options):
    frame = with_weak_site(extra=0.2).drop(columns=dropped)
    orders = frame.sample(frac=1, random_state=0), frame.sort_values(["y_true", "site"])
    found = weak_spots(frame, **options)
    assert found
    for other in orders:
        again = weak_spots(other.reset_index(drop=True), **options)
        assert pd.json_normalize(again).round(10).equals(pd.json_normalize(found).round(10))


def test_alike_rows_do_not_make_the_halves_mirror_each_other():
    frame = with_weak_site(rows=4000).drop(columns=["age", "clinic"])
    by_cell = frame.assign(half=sampling.assign_folds(rows_of(frame), 2)).groupby(list(frame)).half
    assert (2 * by_cell.sum() - by_cell.size()).abs().max() > 10


def test_labels_do_not_choose_the_training_half():
    frame = with_weak_site().assign(dose=np.random.default_rng(1).random(1500) * 50)
    flipped = frame.assign(y_true=frame.y_true.where(frame.index % 7 > 0, 1 - frame.y_true))
    assert np.array_equal(*(sampling.assign_folds(rows_of(part), 2) for part in (frame, flipped)))


def test_a_sample_holds_the_same_rows_in_any_order():
    frame = with_weak_site()
    samples = [
        part.iloc[sampling.sample_at_most(rows_of(part), np.flatnonzero(part.age > 30), 100)].reset_index(drop=True)
        for part in (frame, frame[::-1].reset_index(drop=True))
    ]
    assert samples[0].equals(samples[1])
    assert len(samples[0]) == 100 and samples[0].age.min() > 30
