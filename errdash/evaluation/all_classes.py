"""What the scores of three or more classes say: each class against the rest, the macro average, and top-k accuracy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.dataset import Dataset, class_totals, unknown_mask
from errdash.metrics import ranking, significance
from errdash.metrics.arrays import Array, blocks
from errdash.metrics.estimate import Estimate, make_interval, t_critical
from errdash.metrics.significance import Difference
from errdash.metrics.sweep import Sweep
from errdash.problems import Unavailable

AREAS = {"roc_auc": ranking.ROC_AUC, "average_precision": ranking.AVERAGE_PRECISION}
TOP_KS = (2, 5)
# Closer toward zero, where the ROC curve of a rare class does all its rising.
GRID = np.unique(np.r_[np.linspace(0, 1, 161), np.geomspace(1e-4, 0.05, 40)])
# To place more rows among each class's scores would take several times as long as the areas themselves.
MOST_PLACED_ROWS = 200_000
ONE_SIDED = "Ranking needs rows both with and without the label."


@dataclass(frozen=True, eq=False)
class AreaByClass:
    """One area. A class that no row has, or that every row has, is left out."""

    estimates: dict[int, Estimate]  # by the class's code
    curves: Array  # (those classes, GRID): recall by false positive rate, or precision by recall
    by_row: Array | None  # values whose mean is the macro average, and whose spread gives its error


def has_class_scores(dataset: Dataset) -> bool:
    output = dataset.output
    return len(dataset.classes) > 2 and (output.probabilities is not None or output.logits is not None)


def list_top_ks(dataset: Dataset) -> list[int]:
    return [k for k in TOP_KS if k < len(dataset.known_classes) and has_class_scores(dataset)]


def _require_class_scores(dataset: Dataset) -> Array:
    """Return the logits or the probabilities, as (rows, classes)."""
    output = dataset.output
    if len(dataset.classes) <= 2:
        raise Unavailable("This needs three or more classes.")
    matrix = output.logits if output.logits is not None else output.probabilities
    if matrix is None:
        lack = "an engine counts one score a row" if dataset.sample else scores.explain_missing_class_score(output)
        raise Unavailable(f"This needs a score for every class; {lack}.")
    return matrix


def _iterate_class_scores(dataset: Dataset) -> Iterator[Array]:
    """Yield, for each class, values in the order of its probability."""
    matrix, output = _require_class_scores(dataset), dataset.output
    if output.logits is None:
        yield from map(np.ascontiguousarray, matrix.T)
        return
    # The two terms stay apart, since their sum would round the surest rows into one tie.
    top_logits = matrix.max(axis=1).astype(float)
    top_logs = scores.compute_by_block(output, lambda at: scores.log_softmax(matrix[at].astype(float)).max(axis=1))
    for logits in matrix.T:
        yield (logits - top_logits) + top_logs


def _trace_curves(sweep: Sweep) -> dict[str, Array]:
    """Return the heights over GRID of the curve under each area."""
    segments = sweep.segments
    flagged = segments.total - segments.rows[::-1]
    found = segments.total_events - segments.events[::-1]
    recall, alarms = found / found[-1], flagged - found
    reached = np.searchsorted(recall, GRID.clip(min=1e-12))
    return {
        "roc_auc": np.interp(GRID * alarms[-1], alarms, recall),
        "average_precision": found[reached] / flagged[reached],
    }


def _add_influences(shifts: dict[str, Array], sweep: Sweep, values: Array, is_event: Array) -> None:
    """Add each row's influence on one class's areas, up to a constant."""
    # The rows below the lowest event all have one influence, so only the others are looked up.
    index = np.flatnonzero(values >= sweep.events.values[0])
    starts = sweep.all.value_at(sweep.segments.rows[:-1])
    cells = 2 * (np.searchsorted(starts, values[index], "right") - 1) + is_event[index]
    for key, area in AREAS.items():
        influences = ranking.influences(area, sweep).ravel()
        shifts[key][index] += (influences - influences[0])[cells]


@cached
def measure_areas(dataset: Dataset) -> dict[str, AreaByClass]:
    """Return ROC-AUC and average precision. No class's scores are kept, so a thousand classes take little room."""
    _require_class_scores(dataset)
    estimates: dict[str, dict[int, Estimate]] = {key: {} for key in AREAS}
    shifts = {key: np.zeros(len(dataset)) for key in AREAS if len(dataset) <= MOST_PLACED_ROWS}
    curves, unknown = [], dataset.unknown_classes
    for code, values in enumerate(_iterate_class_scores(dataset)):
        is_event = dataset.truth == code
        if is_event.all() or not is_event.any() or code in unknown:
            continue
        if dataset.output.unscored is not None:
            values = scores.rank_unscored_worst(values, dataset.output.unscored, is_event)
        sweep = Sweep.of(values, is_event, dataset.sampling)
        curves.append(_trace_curves(sweep))
        for key, area in AREAS.items():
            estimates[key][code] = ranking.estimate(area, sweep)
        if shifts:
            _add_influences(shifts, sweep, values, is_event)
    if not curves:
        cause = "of none of the model's classes" if unknown_mask(dataset).all() else "of one class"
        raise Unavailable(f"Every row is truly {cause}. Ranking needs rows of several.")
    areas = {}
    for key, by_class in estimates.items():
        by_row = None
        if shifts:
            centred = shifts[key] - np.average(shifts[key], weights=dataset.sampling.mass)
            by_row = _average(by_class, "value") + centred / len(by_class)
        areas[key] = AreaByClass(by_class, np.array([curve[key] for curve in curves], np.float32), by_row)
    return areas


def _average(estimates: dict[int, Estimate], part: str) -> float:
    return float(np.mean([getattr(estimate, part) for estimate in estimates.values()]))


def measure_guessing(dataset: Dataset, key: str) -> float:
    """Return the macro average of scores that are the same on every row."""
    if key == "roc_auc":
        return 0.5
    totals = class_totals(dataset)
    return float(totals[list(measure_areas(dataset)[key].estimates)].mean() / totals.sum())


def list_class_areas(dataset: Dataset, key: str, names: Sequence[str]) -> list[Estimate]:
    """Return the area of each of these classes. An engine's sample may lack a rare one."""
    estimates = measure_areas(dataset)[key].estimates if np.ptp(dataset.truth) else {}
    by_name = {dataset.classes[code]: estimate for code, estimate in estimates.items()}
    return [by_name.get(name, Estimate.undefined(ONE_SIDED)) for name in names]


@cached
def average_area(dataset: Dataset, key: str) -> Estimate:
    area = measure_areas(dataset)[key]
    value = _average(area.estimates, "value")
    if area.by_row is not None:
        moments = dataset.sampling.mean(area.by_row)
        estimate = make_interval(value, moments.error, "logit", t_critical(moments.degrees_of_freedom))
        if estimate.low is not None:
            return estimate
    # The mean of the classes' own intervals is wide enough however their errors go together.
    return Estimate(value, _average(area.estimates, "low"), _average(area.estimates, "high"))


@cached
def compare_average_areas(first: Dataset, second: Dataset, key: str) -> Difference:
    """Return the second model's macro average minus the first's, on the same rows."""
    before, after = (measure_areas(dataset)[key].by_row for dataset in (first, second))
    if before is None or after is None:
        return significance.compare_unpaired(average_area(first, key), average_area(second, key))
    return significance.compare_paired_means(before, after, first.sampling)


@cached
def _rank_true_class(dataset: Dataset) -> tuple[Array, Array]:
    """Return, for each row, how many classes outscore the true one, and how many share its score."""
    matrix = _require_class_scores(dataset)
    known = len(dataset.known_classes)
    ahead, tied = np.empty((2, len(dataset)), np.min_scalar_type(-len(dataset.classes) - 1))
    for block in blocks(len(dataset), len(dataset.classes)):
        own = scores.pick_columns(matrix[block], dataset.truth[block])[:, None]
        ahead[block] = np.einsum("ij->i", matrix[block, :known] > own, dtype=ahead.dtype)
        tied[block] = np.einsum("ij->i", matrix[block, :known] == own, dtype=tied.dtype)
    return ahead, tied


def _credit_top_k(dataset: Dataset, k: int) -> Array:
    """Return each row's chance of having its true class among the first k, if ties are broken at random."""
    ahead, tied = _rank_true_class(dataset)
    if k >= len(dataset.known_classes):
        raise Unavailable(f"This needs more than {k} classes.")
    credit = np.where(unknown_mask(dataset), 0, ((k - ahead) / np.maximum(tied, 1)).clip(0, 1))
    if dataset.output.unscored is not None:
        credit[dataset.output.unscored] = 0
    return credit


@cached
def measure_top_k(dataset: Dataset, k: int) -> Estimate:
    credit = _credit_top_k(dataset, k)
    is_within = credit == 1
    if np.array_equal(is_within, credit > 0):
        return dataset.sampling.share(is_within)
    moments = dataset.sampling.mean(credit)
    return make_interval(moments.mean, moments.error, "logit", t_critical(moments.degrees_of_freedom))


@cached
def compare_top_k(first: Dataset, second: Dataset, k: int) -> Difference:
    return significance.compare_paired_means(_credit_top_k(first, k), _credit_top_k(second, k), first.sampling)
