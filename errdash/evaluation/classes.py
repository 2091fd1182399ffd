"""The class question: how well is the positive label found, and at which threshold?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errdash import scores
from errdash.evaluation.catalog import Metric
from errdash.evaluation.model import Model, or_undefined, remembered
from errdash.evaluation.settings import CLASS_RULES, Settings, View
from errdash.metrics import curves, ranking, thresholds
from errdash.metrics.arrays import Array
from errdash.metrics.counts import Confusion, Matrix
from errdash.metrics.estimate import Estimate
from errdash.metrics.sweep import Sweep
from errdash.problems import InputError, Unavailable
from errdash.scores import Scale, Score
from errdash.wording import percent, quoted


@remembered
def matrix(model: Model) -> Matrix:
    rows = model.predictions
    return Matrix.of(rows.truth, scores.predicted(rows), rows.counts, len(rows.classes))


def has_score(view: View) -> bool:
    return scores.has_class_score(view.model.predictions, view.positive)


@remembered
def score(model: Model, code: int) -> Score:
    return scores.class_score(model.predictions, code)


@remembered
def scale(model: Model, code: int) -> Scale:
    """Remembered apart from the scores, which are large and rarely needed again."""
    return score(model, code).scale


@remembered
def sweep(model: Model, code: int) -> Sweep:
    """Over the class score; without one, over the hard labels, which give a single operating point."""
    rows = model.predictions
    if scores.has_class_score(rows, code):
        return Sweep.of(score(model, code).values, rows.truth == code, rows.counts)
    cells = matrix(model).one_against_rest(code)
    counts = np.array([cells.tp, cells.fp, cells.fn, cells.tn])
    flagged, positive = np.array([1.0, 1, 0, 0]), np.array([True, False, True, False])
    return Sweep.of(flagged[counts > 0], positive[counts > 0], counts[counts > 0])


def two_sided_sweep(model: Model, code: int) -> Sweep:
    found = sweep(model, code)
    if not found.has_both:
        which = "Every" if found.total_events else "No"
        label = quoted(model.predictions.classes[code])
        raise Unavailable(f"{which} row is truly {label}. Ranking needs rows both with and without the label.")
    return found


@remembered
def area(model: Model, code: int, metric: Metric) -> Estimate:
    kind = metric.area
    assert kind is not None
    return or_undefined(lambda: ranking.estimate(kind, two_sided_sweep(model, code).runs))


@remembered
def roc(model: Model, code: int, points: int) -> curves.Curve:
    return curves.roc(two_sided_sweep(model, code), points)


@remembered
def precision_recall(model: Model, code: int, points: int) -> curves.Curve:
    return curves.precision_recall(two_sided_sweep(model, code), points)


@dataclass(frozen=True, eq=False)
class Distributions:
    edges: Array
    positives: Array
    others: Array


@remembered
def distributions(model: Model, code: int, bins: int = 40) -> Distributions:
    """Histograms of the class score, in the units shown."""
    found, units = sweep(model, code), scale(model, code)
    if units.is_probability:
        edges = np.arange(bins + 1) / bins
    else:
        finite, _ = found.all.between(-math.inf, np.finfo(float).max)
        edges = np.histogram_bin_edges(finite[[0, -1]] if len(finite) else finite, bins)
    rows, events = found.at_least(np.r_[-math.inf, units.rank(edges[1:-1])])
    positives, everything = -np.diff(events, append=0), -np.diff(rows, append=0)
    return Distributions(edges, positives, everything - positives)


@dataclass(frozen=True)
class Decision:
    """An operating point. Without a threshold it is that of the model's own labels; an infinite one flags nothing."""

    counts: Confusion
    threshold: float | None


def at_thresholds(model: Model, code: int, shown: Sequence[float]) -> list[Decision]:
    found = sweep(model, code)
    flagged, hits = (counts.tolist() for counts in found.at_least(scale(model, code).rank(np.array(shown, float))))
    cells = (Confusion.of(*pair, found.total_events, found.total) for pair in zip(hits, flagged, strict=True))
    return list(map(Decision, cells, shown))


def at_cuts(model: Model, code: int, cuts: Sequence[int]) -> list[Decision]:
    """For each cut, the readable threshold that leaves that many of the lowest rows unflagged."""
    below, above = map(scale(model, code).show, sweep(model, code).all.around(np.array(cuts)))
    found = map(thresholds.readable, above.tolist(), below.tolist())
    total = sweep(model, code).total
    return at_thresholds(model, code, [math.inf if cut == total else one for cut, one in zip(cuts, found, strict=True)])


def own_decision(view: View) -> Decision:
    return Decision(matrix(view.model).one_against_rest(view.positive), None)


def decision(view: View) -> Decision:
    """The operating point that the settings ask for."""
    settings = view.settings
    if not settings.has(*CLASS_RULES):
        return own_decision(view)
    units = scale(view.model, view.positive)
    if settings.threshold is None:
        rule = {name: getattr(settings, name) for name in (*CLASS_RULES, "fn_cost")}
        return _chosen(view.model, view.positive, Settings(**rule))
    units.check(settings.threshold)
    return at_thresholds(view.model, view.positive, [settings.threshold])[0]


@remembered
def _chosen(model: Model, code: int, rule: Settings) -> Decision:
    runs = two_sided_sweep(model, code).runs
    cut: int | None
    if rule.fp_cost is not None and rule.fn_cost is not None:
        cut = thresholds.cheapest_flagging(runs, rule.fp_cost, rule.fn_cost)
    elif rule.min_recall is not None:
        cut = thresholds.most_precision_at(runs, rule.min_recall)
    elif rule.min_precision is not None:
        cut = thresholds.most_recall_at(runs, rule.min_precision)
    else:
        cut = thresholds.best_f1(runs)
    if cut is None:
        (best,) = at_cuts(model, code, [thresholds.most_precision_at(runs, 1e-300)])
        raise InputError(
            f"No threshold reaches a precision of {percent(rule.min_precision)}. "
            f"The highest is {percent(best.counts.precision.value)}; ask for that or less."
        )
    return at_cuts(model, code, [cut])[0]


def flagged(model: Model, code: int, threshold: float | None) -> Array:
    """Which rows count as positive."""
    if threshold is None:
        return scores.predicted(model.predictions) == code
    return score(model, code).values >= scale(model, code).rank(np.float64(threshold))
