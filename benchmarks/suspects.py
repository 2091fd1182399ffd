"""Wrong labels: python -m benchmarks.suspects [PYTHON_WITH_CLEANLAB FILE ...]

A FILE is any file of public, out-of-sample probabilities or logits that errdash reads unasked. Wrong labels are planted
in it, and both tools look for them. Any that it had already count against both. cleanlab gets its own environment:
    python -m venv /tmp/cleanlab && /tmp/cleanlab/bin/pip install cleanlab==2.9.0
"""

import inspect
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.metrics import average_precision_score

from benchmarks.common import predictions, report
from errdash.data import scores
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.suspects import Suspects, count_suspects, find_suspects
from errdash.metrics.arrays import Array
from errdash.options import Options
from errdash.report.data import as_dict
from errdash.study import loading

RATES = (0.01, 0.05, 0.1, 0.2)
SEEDS = 3


def evaluate(source: Path | pd.DataFrame) -> Evaluation:
    return Evaluation.of(loading.load(source, Options()), Options())


def evaluate_arrays(**arrays: Any) -> Evaluation:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "model.npz"), **arrays)
        return evaluate(path)


def rank_labels(probabilities: Array, labels: Array) -> Suspects:
    return find_suspects(evaluate_arrays(labels=labels, probabilities=probabilities))


def plant(labels: Array, classes: int, rate: float, kind: str, seed: int) -> Array:
    """By pairs, a class turns into the next. Of two classes only the first does, or that would be uniform too."""
    generator = np.random.default_rng(seed)
    is_wrong = generator.random(len(labels)) < rate
    if kind == "pairs" and classes == 2:
        is_wrong &= labels == 0
    steps = generator.integers(1, classes, len(labels)) if kind == "uniform" else 1
    return np.where(is_wrong, (labels + steps) % classes, labels)


def ask_cleanlab(python: str, probabilities: Array, labelings: list[Array]) -> tuple[Array, Array]:
    """Return, for each set of labels, the rows that it flags and its quality scores."""
    with tempfile.TemporaryDirectory() as folder:
        question, answer = Path(folder, "question.npz"), Path(folder, "answer.npz")
        np.savez(question, probabilities=probabilities, labelings=labelings)
        subprocess.run([python, Path(__file__).with_name("cleanlab_issues.py"), question, answer], check=True)
        with np.load(answer) as arrays:
            return arrays["flagged"], arrays["quality"]


def score_list(is_wrong: Array, flagged: Array) -> float:
    """Return the F1 of a list of positions."""
    return 2 * is_wrong[flagged].sum() / (len(flagged) + is_wrong.sum())


def against_cleanlab(python: str, path: Path) -> pd.DataFrame:
    rows = evaluate(path).focus.test_rows
    probabilities = scores.probability_block(rows.output, slice(None)).clip(0, 1)  # cleanlab refuses rounding past 1
    labels = rows.truth.astype(int)
    cases = [(kind, rate, seed) for kind in ("uniform", "pairs") for rate in RATES for seed in range(SEEDS)]
    labelings = [plant(labels, len(rows.classes), rate, kind, seed) for kind, rate, seed in cases]
    flagged, quality = ask_cleanlab(python, probabilities, [*labelings, labels])
    results = []
    for at, (kind, rate, _) in enumerate(cases):
        is_wrong, suspects = labelings[at] != labels, rank_labels(probabilities, labelings[at])
        doubt = np.zeros(len(labels))
        doubt[suspects.positions] = np.arange(len(suspects), 0, -1)
        first = min(is_wrong.sum(), len(suspects))
        results.append(
            {
                "kind": kind,
                "rate": rate,
                "F1": score_list(is_wrong, suspects.positions[: suspects.stop]),
                "their F1": score_list(is_wrong, np.flatnonzero(flagged[at])),
                "hits": is_wrong[suspects.positions[:first]].mean(),
                "their hits": is_wrong[np.argsort(quality[at])[:first]].mean(),
                "AP": average_precision_score(is_wrong, doubt),
                "their AP": average_precision_score(is_wrong, -quality[at]),
            }
        )
    table = pd.DataFrame(results).groupby(["kind", "rate"]).mean()
    print(f"\n{path.name}: {len(labels):,} rows, {len(rows.classes)} classes\n{table.round(3)}")
    print(f"With none planted: {rank_labels(probabilities, labels).stop} suspects; cleanlab {flagged[-1].sum()}")
    return table


def summarize(table: pd.DataFrame) -> None:
    mean, wins = table.mean(), (table["F1"] > table["their F1"]).sum()
    for what, key, target in (
        ("wrong labels among the first as many as were planted", "hits", ">= 0.99"),
        ("average precision, with uncontradicted rows unranked", "AP", ""),
        ("F1 at the point to stop at", "F1", ">= 1"),
    ):
        ours, theirs = mean[key], mean[f"their {key}"]
        report(f"{what} / cleanlab's", ours / theirs, target, f"{ours:.3f} / {theirs:.3f}")
    report("share of the settings in which that F1 is higher", wins / len(table), "", f"{wins} of {len(table)}")


def weak_models() -> None:
    """Clean labels and calibrated models that are right on 40 to 70% of the rows."""
    claims, shares = [], []
    for classes, skill in ((2, 0.8), (10, 1.3), (10, 2.0)):
        for seed in range(100):
            generator = np.random.default_rng(seed)
            labels = generator.integers(0, classes, 5000)
            evidence = generator.normal(size=(len(labels), classes)) + skill * np.eye(classes)[labels]
            suspects = rank_labels(softmax(skill * evidence, axis=1), labels)
            claims.append(suspects.is_clear)
            shares.append(suspects.stop / len(labels))
    report("weak models, clean labels: told that labels look wrong, %", 100 * float(np.mean(claims)), "<= 2")
    report("weak models, clean labels: mean share offered for a look, %", 100 * float(np.mean(shares)), "")


def measure_cpu(task: Callable[[], object]) -> float:
    start = time.process_time()
    task()
    return time.process_time() - start


def speed() -> None:
    as_dict(evaluate(predictions(1000)))  # imports
    evaluation = evaluate(predictions(10_000_000))
    whole = measure_cpu(lambda: as_dict(evaluation))
    check = measure_cpu(lambda: inspect.unwrap(count_suspects)(evaluation.focus.given_rows))  # again, past the cache
    ranking = measure_cpu(lambda: find_suspects(evaluation))
    report("10M rows: label_check / all the JSON, CPU", check / whole, "<= 0.05", f"{check:.2f} s / {whole:.2f} s")
    report("10M rows: ranking the suspects / all the JSON, CPU", ranking / whole, "<= 0.25", f"{ranking:.2f} s")
    generator = np.random.default_rng(0)
    logits, labels = generator.normal(0, 2, (50_000, 1000)).astype(np.float32), generator.integers(0, 1000, 50_000)
    logits[np.arange(len(labels)), labels] += generator.normal(10, 4, len(labels))
    wide = evaluate_arrays(labels=labels, logits=logits)
    report("50,000 x 1,000 logits: finding the suspects, CPU seconds", measure_cpu(lambda: find_suspects(wide)), "")


if __name__ == "__main__":
    if len(sys.argv) > 2:
        summarize(pd.concat([against_cleanlab(sys.argv[1], Path(name)) for name in sys.argv[2:]]))
    else:
        print("cleanlab was skipped: give the path of a Python that has it, and files of probabilities.")
    weak_models()
    speed()
