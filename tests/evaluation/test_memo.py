import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import errdash
from errdash.data.cache import Cache
from errdash.metrics.sweep import Sweep
from tests.support.data import binary


def test_a_second_asker_waits_for_the_first():
    memo, calls, started, release = Cache(10_000), [], threading.Event(), threading.Event()

    def slow():
        calls.append(1)
        started.set()
        release.wait()
        return "answer"

    with ThreadPoolExecutor(4) as pool:
        asked = [pool.submit(memo.get, "key", slow) for _ in range(4)]
        started.wait()
        release.set()
    assert [one.result() for one in asked] == ["answer"] * 4 and calls == [1]


def test_a_failure_is_not_remembered():
    memo = Cache(10_000)
    with pytest.raises(ZeroDivisionError):
        memo.get("key", lambda: 1 / 0)
    assert memo.get("key", lambda: 2) == 2


def test_the_least_recently_used_result_goes_first():
    memo = Cache(20_000)
    for key in "abac":
        memo.get(key, lambda: np.zeros(1000))
    assert memo.used <= 20_000
    assert len(memo.get("a", list)) == 1000 and len(memo.get("b", list)) == 0


def test_nothing_is_sorted_early_or_twice(monkeypatch):
    sorts, original = [], Sweep.of
    rows = 30_000  # more than the samples by which the reader judges columns

    def counted(scores, *rest):
        sorts.append(len(scores))
        return original(scores, *rest)

    monkeypatch.setattr(Sweep, "of", counted)
    result = errdash.evaluate(binary(rows))
    assert all(length < rows for length in sorts)
    sorts.clear()
    result.to_dict(), result.to_dict()
    assert sorts == [rows] * 3  # the class score, the wrongness and the confidence
    result.to_text(), result.to_html()
    assert len(sorts) == 5  # and the wrongness within each of the two classes
