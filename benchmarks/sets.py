"""Label sets: python -m benchmarks.sets [PYTHON_WITH_MAPIE [FILE [TRUTH_FILE]]]

FILE holds public, out-of-sample probabilities or logits. MAPIE gets its own environment:
    python -m venv /tmp/mapie && /tmp/mapie/bin/pip install mapie==1.6.0
"""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from benchmarks.common import report
from errdash.data import scores
from errdash.data.dataset import Dataset, with_own_cache
from errdash.data.output import ModelOutput
from errdash.evaluation.set_figures import measure_sets
from errdash.metrics.arrays import Array
from errdash.metrics.sampling import EQUAL, Sampling
from errdash.options import Options
from errdash.policy.label_sets import LabelSets, fit_label_sets
from errdash.policy.policy import Policy
from errdash.policy.tuning import Tuning
from errdash.study import loading

COVERAGE = 0.95
MAPIE_SLACK = 1e-8  # it also takes a label whose probability is this far below the threshold
SHARES = np.array([0.5, 0.3, 0.15, 0.05])  # of the simulated classes


def make_rows(probabilities: Array, truth: Array, sampling: Sampling = EQUAL) -> Dataset:
    classes = tuple(map(str, range(probabilities.shape[1])))
    output = ModelOutput(classes, probabilities.argmax(axis=1).astype(np.int16), probabilities)
    return with_own_cache(Dataset("model", output, truth.astype(np.int16), sampling=sampling))


def simulate(truth: Array, classes: int, generator: np.random.Generator, ease: Array | float = 2.5) -> Array:
    """Return probabilities. Later classes are harder, so one threshold cannot serve them all."""
    logits = generator.normal(size=(len(truth), classes))
    logits[np.arange(len(truth)), truth] += ease - truth / classes
    return softmax(1.5 * logits, axis=1)


def fit(rows: Dataset, *, is_pooled: bool = False, is_cross_fitted: bool = False) -> LabelSets:
    tuning = Tuning(rows, rows, "" if is_cross_fitted else "set apart")
    return fit_label_sets(tuning, Policy(rows.classes[0]), Options(set_coverage=COVERAGE, pool_classes=is_pooled))


def ask_mapie(python: str, **question: Any) -> tuple[Array, float]:
    with tempfile.TemporaryDirectory() as folder:
        asked, answer = Path(folder, "question.npz"), Path(folder, "answer.npz")
        np.savez(asked, **question, coverage=COVERAGE)
        subprocess.run([python, Path(__file__).with_name("mapie_sets.py"), asked, answer], check=True)
        with np.load(answer) as arrays:
            return arrays["sets"], float(arrays["seconds"])


def against_mapie(python: str, name: str, probabilities: Array, truth: Array, poolings: tuple[bool, ...]) -> None:
    """Every other row calibrates, and the rest get sets."""
    tuning, labels, test = probabilities[::2].copy(), truth[::2], probabilities[1::2].copy()
    for is_pooled in poolings:
        theirs, their_seconds = ask_mapie(python, tuning=tuning, labels=labels, test=test, is_pooled=is_pooled)
        seconds = np.inf
        for _ in range(3):
            tuning_rows, test_rows = make_rows(tuning, labels), make_rows(test, truth[1::2])
            start = time.process_time()
            sets = fit(tuning_rows, is_pooled=is_pooled)
            ours = np.vstack([members for _, members in sets.members(test_rows)])
            seconds = min(seconds, time.process_time() - start)
        what = f"{name}, {'pooled' if is_pooled else 'by class'}"
        is_in_slack = ~ours & (test >= np.array(sets.thresholds) - MAPIE_SLACK)
        differing = ((ours | is_in_slack) != theirs).any(axis=1).sum()
        detail = f"of {len(test):,}; its slack adds a label to {is_in_slack.any(axis=1).sum()}"
        report(f"{what}: sets that differ from MAPIE's", differing, "<= 0", detail)
        report(f"{what}: CPU / MAPIE's", seconds / their_seconds, "<= 1", f"{seconds:.3f} s / {their_seconds:.3f} s")


def over_halves(name: str, probabilities: Array, truth: Array, repeats: int = 100) -> None:
    """Coverage by class, averaged over random halves to calibrate on."""
    generator = np.random.default_rng(0)
    for is_pooled in (False, True):
        coverages, sizes = [], []
        for _ in range(repeats):
            tuning, test = np.array_split(generator.permutation(len(truth)), 2)
            sets = fit(make_rows(probabilities[tuning], truth[tuning]), is_pooled=is_pooled)
            figures = measure_sets(make_rows(probabilities[test], truth[test]), sets)
            coverages.append([part.coverage.value or 0 for part in figures.classes])
            sizes.append(figures.mean_size.value or 0)
        by_class = 100 * np.mean(coverages, axis=0)
        what, detail = f"{name}, {'pooled' if is_pooled else 'by class'}", f"{np.mean(sizes):.2f} labels a set"
        gap = np.abs(by_class - 100 * COVERAGE).max()
        report(f"{what}: a class's largest gap to the target, points", gap, "" if is_pooled else "<= 1", detail)


def draw_world(world: str, size: int, generator: np.random.Generator) -> Dataset:
    """Heavy rows are harder, and so are large groups. The rows of a group are hard or easy together."""
    truth = generator.choice(len(SHARES), size, p=SHARES)
    ease, sampling = np.full(size, 2.5), EQUAL
    if world == "weights":
        weights = np.where(generator.random(size) < 0.25, 5.0, 1.0)
        ease, sampling = ease - (weights > 1), Sampling(weights=weights)
    if world == "groups":
        sizes = generator.integers(1, 10, size)
        groups = np.repeat(np.arange(size), sizes)[:size]
        ease, sampling = ease + (generator.normal(0, 0.7, size) - 0.1 * (sizes - 5))[groups], Sampling(groups=groups)
    return make_rows(simulate(truth, len(SHARES), generator, ease), truth, sampling)


def in_worlds(repeats: int = 200) -> None:
    """The true coverage, on a large fresh sample, and how far the cross-fitted figure is from it."""
    generator = np.random.default_rng(0)
    for world in ("equal rows", "weights", "groups"):
        true, shown = [], []
        for _ in range(repeats):
            rows = draw_world(world, 8000, generator)
            sets = fit(rows, is_cross_fitted=True)
            true.append(
                [part.coverage.value or 0 for part in measure_sets(draw_world(world, 20_000, generator), sets).classes]
            )
            shown.append([part.coverage.value or 0 for part in measure_sets(rows, sets).classes])
        by_class, bias = 100 * np.mean(true, axis=0), 100 * (np.mean(shown, axis=0) - np.mean(true, axis=0))
        gap, detail = np.abs(by_class - 100 * COVERAGE).max(), f"{by_class.min():.1f}% to {by_class.max():.1f}%"
        report(f"{world}: a class's largest gap to the target, points", gap, "<= 1", detail)
        report(f"{world}: the most that cross-fitting flatters a class, points", bias.max(), "<= 0.3")


def with_rare_classes(repeats: int = 300) -> None:
    """Twenty classes of about five rows each share a threshold, beside two large ones."""
    generator, shares = np.random.default_rng(0), np.r_[0.45, 0.45, np.full(20, 0.005)]
    coverages = []
    for _ in range(repeats):
        truths = (generator.choice(len(shares), size, p=shares) for size in (1000, 10_000))
        rows, fresh = (make_rows(simulate(truth, len(shares), generator), truth) for truth in truths)
        sets = fit(rows)
        coverages.append(sets.covers(fresh)[np.isin(fresh.truth, list(map(int, sets.shared)))].mean())
    report("rare classes that share a threshold: their true coverage, %", 100 * float(np.mean(coverages)), ">= 94.5")


def when_wide() -> None:
    generator = np.random.default_rng(0)
    truth = np.repeat(np.arange(1000), 50)
    logits = 2 * generator.standard_normal((len(truth), 1000), np.float32)
    logits[np.arange(len(truth)), truth] += generator.normal(10, 2, len(truth))
    rows = make_rows(logits, truth)
    rows = with_own_cache(replace(rows, output=replace(rows.output, probabilities=None, logits=logits)))
    tracemalloc.start()
    start = time.process_time()
    measure_sets(rows, fit(rows, is_cross_fitted=True))
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    detail = f"{peak / 1e6:.0f} MB, {seconds:.1f} s of CPU"
    report("50,000 x 1,000 logits, cross-fitted: added memory / the logits", peak / logits.nbytes, "<= 0.1", detail)


def main(python: str | None = None, file: str | None = None, truth_file: str | None = None) -> None:
    generator = np.random.default_rng(0)
    if python is None:
        print("MAPIE was skipped: give the path of a Python that has it.")
    else:
        for size, classes, poolings in ((200_000, 10, (True, False)), (20_000, 1000, (True,))):
            truth = generator.integers(classes, size=size)
            against_mapie(python, f"{size:,} x {classes:,}", simulate(truth, classes, generator), truth, poolings)
    if python is not None and file is not None:
        (rows,) = loading.load(Path(file), Options(truth_file=truth_file)).models
        probabilities = scores.probability_block(rows.output, slice(None)).clip(0, 1)
        against_mapie(python, rows.name, probabilities, rows.truth, (True, False))
        over_halves(rows.name, probabilities, rows.truth)
    in_worlds()
    with_rare_classes()
    when_wide()


if __name__ == "__main__":
    main(*sys.argv[1:])
