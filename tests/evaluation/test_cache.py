import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import errdash
from errdash.data.cache import Cache
from errdash.data.conditions import Condition, filter_rows
from errdash.data.dataset import confusion_matrix, rename
from errdash.metrics.sweep import Sweep
from tests.support.data import binary, study_of, with_sides


def test_a_second_asker_waits_for_the_first():
    cache, calls, started, release = Cache(10_000), [], threading.Event(), threading.Event()

    def slow():
        calls.append(1)
        started.set()
        release.wait()
        return "answer"

    with ThreadPoolExecutor(4) as pool:
        asked = [pool.submit(cache.get, "key", slow) for _ in range(4)]
        started.wait()
        release.set()
    assert [one.result() for one in asked] == ["answer"] * 4 and calls == [1]


def test_a_failure_is_not_remembered():
    cache = Cache(10_000)
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 / 0)
    assert cache.get("key", lambda: 2) == 2


def test_the_least_recently_used_result_goes_first():
    cache = Cache(20_000)
    for key in "abac":
        cache.get(key, lambda: np.zeros(1000))
    assert cache.used <= 20_000
    assert len(cache.get("a", list)) == 1000 and len(cache.get("b", list)) == 0


def test_nothing_is_sorted_early_or_twice(monkeypatch):
    sorts, original = [], Sweep.of
    rows = 60_000  # more than the samples by which the reader judges columns

    def counted(scores, *rest):
        sorts.append(len(scores))
        return original(scores, *rest)

    monkeypatch.setattr(Sweep, "of", counted)
    result = errdash.evaluate(binary(rows))
    assert all(length < rows for length in sorts)
    sorts.clear()
    result.to_dict(), result.to_dict()
    assert sorts == [rows] * 3  # the class score, the wrongness and the confidence
    result.to_text(full=True), result.to_html()
    assert len(sorts) == 5  # and the wrongness within each of the two classes


def test_a_changed_dataset_is_never_served_the_old_results():
    dataset = study_of(binary()).models[0]
    accuracy = confusion_matrix(dataset).accuracy.value
    flipped = replace(dataset, true_codes=1 - dataset.truth)
    assert flipped.cache is dataset.cache
    assert confusion_matrix(flipped).accuracy.value == pytest.approx(1 - accuracy)
    with pytest.raises((TypeError, ValueError)):
        replace(dataset, key=dataset.key)


def test_the_same_selection_has_the_same_key_even_after_it_was_dropped():
    dataset = study_of(with_sides(500)).models[0]
    older, younger = (Condition("age", ">", 50.0),), (Condition("age", "≤", 50.0),)
    key = filter_rows(dataset, older).key
    dataset.cache.clear()
    assert filter_rows(dataset, older).key == key != filter_rows(dataset, younger).key


def test_rows_that_a_dataset_shares_with_its_parent_take_no_room():
    dataset = study_of(binary(100_000)).sources[0].models[0]
    before = dataset.cache.used
    assert rename(dataset, "another", 1).name == "another" and dataset.cache.used - before < 5_000


def test_a_dropped_result_frees_its_rows_without_the_garbage_collector():
    result = errdash.evaluate(with_sides(2000), where="age > 30", band=(0.3, 0.6), max_error=0.2)
    result.to_dict()
    truth = weakref.ref(result._evaluation.focus.test_rows.truth)
    gc.collect()
    gc.disable()
    try:
        del result
        assert truth() is None
    finally:
        gc.enable()
