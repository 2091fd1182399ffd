"""How fast and how honest is the search for weak spots in words? python -m benchmarks.words [SAMPLES]"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.common import report
from errdash.analyses.failures.slices import find_weak_spots
from errdash.data.dataset import Dataset, with_own_cache
from errdash.data.text_type import arrow_to_pandas
from errdash.metrics.arrays import Array
from errdash.metrics.sampling import Sampling
from errdash.options import Options
from errdash.study import loading

VOCABULARY = 30_000
WORDS = 30  # in an average text
HARD_WORD = 60  # by rank; about 4% of the texts hold it


class World(NamedTuple):
    name: str
    rows: int
    groups: int = 0  # each has its own error rate and its own favourite words
    copies: int = 1  # of each text, all with the same outcome
    is_weighted: bool = False
    is_chinese: bool = False


NOISE = (
    World("3,000 texts", 3000),
    World("3,000 texts without spaces", 3000, is_chinese=True),
    World("3,000 texts, weighted", 3000, is_weighted=True),
    World("3,000 texts in 30 groups", 3000, groups=30),
    World("3,000 texts in 200 groups", 3000, groups=200),
    World("600 texts, 5 copies of each", 600, copies=5),
)


def spell_words(*, is_chinese: bool) -> list[str]:
    generator = np.random.default_rng(0)
    first, letters, lengths = (0x4E00, 3000, (2, 4)) if is_chinese else (ord("a"), 26, (3, 9))
    spellings = (first + generator.integers(letters, size=size) for size in generator.integers(*lengths, VOCABULARY))
    return ["".join(map(chr, spelling)) for spelling in spellings]


def simulate(world: World, seed: int, words: list[str], *, is_planted: bool = False) -> Dataset:
    """Labels only, and words by Zipf's law. A fifth of the rows are wrong, and half of those with a planted word."""
    generator = np.random.default_rng(seed)
    sizes = generator.integers(5, 2 * WORDS - 4, world.rows)
    ranks = (VOCABULARY ** generator.random(sizes.sum())).astype(int) - 1
    text_of, chances, groups = np.repeat(np.arange(world.rows), sizes), np.full(world.rows, 0.2), None
    if world.groups:
        groups = generator.integers(world.groups, size=world.rows)
        chances = generator.beta(1, 4, world.groups)[groups]
        favourites = generator.integers(100, 600, (world.groups, 10))
        own = favourites[groups[text_of], generator.integers(10, size=len(ranks))]
        ranks = np.where(generator.random(len(ranks)) < 0.2, own, ranks)
    if is_planted:
        chances[text_of[ranks == HARD_WORD]] = 0.5
    lists = pa.ListArray.from_arrays(np.append(0, sizes.cumsum()), pa.array(words).take(ranks))
    texts = arrow_to_pandas(pc.binary_join(lists, "" if world.is_chinese else " "))
    weights = generator.lognormal(0, 1, world.rows) if world.is_weighted else None
    rows = _make_dataset(texts, generator.random(world.rows) < chances, Sampling(weights=weights, groups=groups))
    return rows.take(np.tile(np.arange(world.rows), world.copies)) if world.copies > 1 else rows


def _make_dataset(texts: pd.Series, is_wrong: Array, sampling: Sampling) -> Dataset:
    truth = np.arange(len(texts)) % 2
    labels = pd.DataFrame({"y": truth, "said": truth ^ is_wrong})
    (rows,) = loading.load(labels, Options(truth="y", pred="said", exact_roles=True)).sources[0].models
    return replace(rows, table=rows.table.assign(text=texts), texts=("text",), sampling=sampling)


def search(rows: Dataset) -> list[str]:
    """With an empty cache."""
    return [condition.texts[0] for spot in find_weak_spots(with_own_cache(rows)) for condition in spot.where]


def measure_cpu_time(task: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        task()
        times.append(time.process_time() - start)
    return min(times)


def measure_memory(task: Callable[[], object]) -> float:
    """The peak of what it allocates in Python, NumPy and Arrow, in MB."""
    usual_pool = pa.default_memory_pool()
    pool = pa.proxy_memory_pool(usual_pool)
    pa.set_memory_pool(pool)
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1] + pool.max_memory()
    tracemalloc.stop()
    pa.set_memory_pool(usual_pool)
    _POOLS.append(pool)
    return peak / 1e6


_POOLS: list[pa.MemoryPool] = []  # a pool must outlive its buffers


def main(samples: int) -> None:
    words = {is_chinese: spell_words(is_chinese=is_chinese) for is_chinese in (False, True)}
    for is_chinese, analyzer in ((False, "word"), (True, "char")):
        rows = simulate(World("", 100_000, is_chinese=is_chinese), 0, words[is_chinese], is_planted=True)
        assert words[is_chinese][HARD_WORD] in search(rows)
        ours = measure_cpu_time(partial(search, rows))
        theirs = measure_cpu_time(partial(CountVectorizer(analyzer=analyzer).fit_transform, rows.table.text.tolist()))
        name = f"Search of 100,000 texts{' without spaces' * is_chinese} / CountVectorizer by {analyzer}"
        report(name, ours / theirs, "<= 2", f"{ours:.2f} s against {theirs:.2f} s")
    peaks = []
    for size in (100_000, 1_000_000):
        rows = simulate(World("", size), 0, words[False], is_planted=True)
        peaks.append(measure_memory(partial(search, rows)))
    report("Memory for 1,000,000 texts / 100,000", peaks[1] / peaks[0], "<= 2", f"{peaks[1]:.0f} and {peaks[0]:.0f} MB")
    report("Seconds for 1,000,000 texts", measure_cpu_time(partial(search, rows)), "")
    for world in NOISE:
        spelt = words[world.is_chinese]
        alarms = [bool(search(simulate(world, seed, spelt))) for seed in range(samples)]
        hits = [spelt[HARD_WORD] in search(simulate(world, seed, spelt, is_planted=True)) for seed in range(samples)]
        report(
            f"Noise yields a spot: {world.name}", sum(alarms) / samples, "<= 0.05", f"planted word: {np.mean(hits):.0%}"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
