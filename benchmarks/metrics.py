"""The metrics against scikit-learn's: python -m benchmarks.metrics"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

import errdash
from benchmarks.common import fastest, predictions, report, view_of
from errdash import metrics
from errdash.building.interpretation import interpret
from errdash.evaluation.metric_table import CALIBRATION, CLASS_AREAS, ERROR_AREAS, RATES, SUMMARIES
from errdash.metrics.arrays import Array
from errdash.tables.load import load_frame

TIMED = (*SUMMARIES, *RATES, *CLASS_AREAS, *ERROR_AREAS, *CALIBRATION)


def scikit_learn(event: Array, score: Array) -> tuple[float, float]:
    return roc_auc_score(event, score), average_precision_score(event, score)


def six_metrics() -> None:
    truth, predicted, confidence = (column.to_numpy() for _, column in predictions(10_000_000).items())
    doubt, wrong = 1 - confidence, truth != predicted
    ours, theirs, sort = fastest(
        lambda: metrics.evaluate_all(doubt, truth, predicted, confidence),
        lambda: scikit_learn(wrong, doubt),
        lambda: np.sort(doubt),
    )
    report(
        "10M rows: scikit-learn's ROC-AUC + AP / evaluate_all", theirs / ours, ">= 10", f"{theirs:.2f} s / {ours:.2f} s"
    )
    report("10M rows: evaluate_all / one np.sort", ours / sort, "<= 3", f"{ours:.2f} s / {sort:.3f} s")


def intervals() -> None:
    frame = predictions(1_000_000)
    (rows,) = interpret(load_frame(frame)).models
    wrong, doubt = (frame.y_true != frame.y_pred).to_numpy(), 1 - frame.confidence.to_numpy()

    def everything() -> object:
        model = view_of(rows)  # a new model remembers nothing
        return [metric.estimate(model) for metric in TIMED]

    ours, theirs = fastest(everything, lambda: scikit_learn(wrong, doubt), repeats=5)
    what = f"1M rows: all {len(TIMED)} metrics with intervals / scikit-learn's two without"
    report(what, ours / theirs, "<= 1", f"{ours:.3f} s / {theirs:.3f} s")


def weights_and_groups() -> None:
    frame, generator = predictions(1_000_000), np.random.default_rng(0)
    extras = {"weight": generator.lognormal(0, 1, len(frame)), "group": generator.integers(0, 100_000, len(frame))}

    def with_column(option: str) -> Callable[[], object]:
        named: dict[str, Any] = {option: "extra"}
        return lambda: errdash.evaluate(frame.assign(extra=extras[option]), **named).to_dict()

    plain, *others = fastest(lambda: errdash.evaluate(frame).to_dict(), *map(with_column, extras), repeats=5)
    for option, ours in zip(extras, others, strict=True):
        report(
            f"1M rows, DataFrame to JSON: with a {option} / plain",
            ours / plain,
            "<= 2.5",
            f"{ours:.2f} s / {plain:.2f} s",
        )


if __name__ == "__main__":
    six_metrics()
    intervals()
    weights_and_groups()
