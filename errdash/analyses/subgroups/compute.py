"""How the model does in each subgroup of a column, and which gaps to the other rows are more than chance."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from errdash.data.cache import cached
from errdash.data.conditions import Where
from errdash.data.dataset import error_mask
from errdash.data.grouping import group_column
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.recalibration import read_probabilities
from errdash.metrics import ranking
from errdash.metrics.arrays import Array, count_codes, split_by_code
from errdash.metrics.estimate import Estimate, clip_interval, make_interval, t_critical
from errdash.metrics.gaps import Gap, compare_with_rest
from errdash.metrics.sampling import Sampling
from errdash.metrics.significance import LEVEL, compare_unpaired, holm
from errdash.metrics.sweep import Sweep
from errdash.options import parse_column_names
from errdash.problems import InputError, Unavailable
from errdash.render.plain_data import Json
from errdash.wording import listed, quoted

MEASURES = ("recall", "specificity", "precision", "roc_auc", "calibration_gap", "accuracy")
FEWEST_TO_TEST = 10  # independent rows of each class, on each side, for a gap in ROC-AUC
MOST_OF_THE_REST = 100_000  # rows of each class that a subgroup's ROC-AUC is tested against


@dataclass(frozen=True)
class Result:
    """One measure in one subgroup, against the rest of the rows."""

    estimate: Estimate
    p: float | None = None  # two-sided; in a Subgroup, after Holm's correction
    is_higher: bool = False
    rest: float | None = None

    @property
    def is_real(self) -> bool:
        return self.p is not None and self.p < LEVEL

    @property
    def verdict(self) -> str | None:
        if self.p is None:
            return None
        return ("higher" if self.is_higher else "lower") if self.is_real else "too close to call"


@dataclass(frozen=True)
class Subgroup:
    name: str
    where: Where | None
    rows: int
    positives: int | None
    results: dict[str, Result]  # the measures that the file supports

    def is_worse(self, measure: str) -> bool:
        """Return whether the subgroup does worse than the rest."""
        result = self.results[measure]
        if measure == "calibration_gap":
            return abs(result.estimate.value or 0) >= abs(result.rest or 0)
        return not result.is_higher


def list_columns(model: ModelEvaluation) -> tuple[str, ...]:
    """Return the columns that the user asked to break the results down by."""
    return tuple(dict.fromkeys(parse_column_names(model.options.by or (), list(model.test_rows.table.columns))))


def check_columns(model: ModelEvaluation, columns: Sequence[str]) -> InputError | None:
    known = list(model.test_rows.table.columns)
    if unknown := [quoted(name) for name in columns if name not in known]:
        offered = f" Choose from {listed([quoted(name) for name in known], 20)}." if known else ""
        return InputError(f"There is no column {listed(unknown)} to break the results down by.{offered}")
    return None


def calibrates_positive(model: ModelEvaluation) -> bool:
    """Return whether the calibration gap is of the positive label's probability, and not of the confidence."""
    return model.has_classes and len(model.test_rows.classes) == 2


def measure_overall(model: ModelEvaluation, measure: str) -> Estimate:
    """Return a rate or the ROC-AUC of all subgroups together."""
    if measure == "roc_auc":
        return model.class_question.area(ranking.ROC_AUC)
    return model.decisions.matrix.accuracy if measure == "accuracy" else getattr(model.decisions.counts, measure)


@cached
def compare_subgroups(model: ModelEvaluation, column: str) -> list[Subgroup]:
    """Return the subgroups, in their own order where they have one, and otherwise the largest first."""
    if problem := check_columns(model, [column]):
        raise problem
    rows = model.test_rows
    grouping = group_column(rows, column)
    codes, size = grouping.codes, len(grouping.names)
    row_counts = count_codes(codes, rows.counts, size)
    present = np.flatnonzero(row_counts).tolist()
    by_measure = _adjust_p_values(_measure_subgroups(model, codes, size), present)
    is_positive = rows.truth == model.positive
    positive_counts = count_codes(codes[is_positive], None if rows.counts is None else rows.counts[is_positive], size)
    groups = []
    for code in present:
        positives = int(positive_counts[code]) if model.has_positive else None
        results = {measure: by_measure[measure][code] for measure in MEASURES if measure in by_measure}
        groups.append(Subgroup(grouping.names[code], grouping.wheres[code], int(row_counts[code]), positives, results))
    return groups if grouping.ordered else sorted(groups, key=lambda group: (-group.rows, group.name))


def _adjust_p_values(by_measure: dict[str, list[Result]], present: list[int]) -> dict[str, list[Result]]:
    """Apply Holm's correction over all measures and subgroups. Two subgroups make one comparison, not two."""
    tested_as = {code: present[0] if len(present) == 2 else code for code in present}
    p_values = {
        (measure, code): p
        for measure, results in by_measure.items()
        for code in tested_as.values()
        if (p := results[code].p) is not None
    }
    adjusted = dict(zip(p_values, holm(list(p_values.values())), strict=True))
    return {
        key: [replace(result, p=adjusted.get((key, tested_as.get(code, code)))) for code, result in enumerate(results)]
        for key, results in by_measure.items()
    }


def _measure_subgroups(model: ModelEvaluation, codes: Array, size: int) -> dict[str, list[Result]]:
    """Return, for each measure that the file supports, a result for each code."""
    sampling, question, decisions = model.test_rows.sampling, model.class_question, model.decisions

    def compare_shares(is_hit: Array, among: Array, reason_if_empty: str) -> list[Result]:
        undefined, index = Estimate.undefined(reason_if_empty), np.flatnonzero(among)
        if not len(index):
            return [Result(undefined)] * size
        hits, hit_codes, hit_sampling = is_hit[index], codes[index], sampling.take(index)
        shares = [undefined if share.value is None else share for share in hit_sampling.shares(hits, hit_codes, size)]
        return list(map(_make_result, shares, compare_with_rest(hits, hit_codes, size, hit_sampling)))

    results = {}
    if decisions.has_labels:
        is_right = ~error_mask(decisions.relabelled_rows)
        results["accuracy"] = compare_shares(is_right, ~decisions.in_band(), "Every row goes to review.")
    if decisions.has_labels and model.has_positive:
        is_positive, is_flagged = question.event(), decisions.flagged()
        results["recall"] = compare_shares(is_flagged, is_positive, "No row truly has the positive label.")
        results["specificity"] = compare_shares(~is_flagged, ~is_positive, "Every row truly has the positive label.")
        results["precision"] = compare_shares(is_positive, is_flagged, "No row is predicted as the positive label.")
    if model.has_positive and question.has_score:
        results["roc_auc"] = _compare_areas(question.ranked(), question.event(), codes, size, sampling)
    with suppress(Unavailable):  # without probabilities there is no such measure
        stated, event = read_probabilities(model.test_rows, model.positive if calibrates_positive(model) else None)
        results["calibration_gap"] = _compare_calibration(stated, event, codes, size, sampling)
    return results


def _make_result(estimate: Estimate, gap: Gap | None) -> Result:
    return Result(estimate) if gap is None else Result(estimate, min(2 * gap.p, 1), gap.inside > gap.rest, gap.rest)


def _compare_areas(scores: Array, is_positive: Array, codes: Array, size: int, sampling: Sampling) -> list[Result]:
    cells = split_by_code(2 * codes + is_positive, 2 * size)
    by_class = cells[::2], cells[1::2]

    def estimate_area(class_rows: list[Array]) -> Estimate:
        if all(map(len, class_rows)):
            index = np.concatenate(class_rows)
            sweep = Sweep.of(scores[index], is_positive[index], sampling.take(index))
            if sweep.has_both:
                return ranking.estimate(ranking.ROC_AUC, sweep)
        return Estimate.undefined("Ranking needs rows both with and without the label.")

    def count_independent(index: Array) -> int:
        if sampling.groups is not None:
            return sampling.take(index).group_count
        return len(index) if sampling.counts is None else int(sampling.counts[index].sum())

    results = []
    for code in range(size):
        members = [parts[code] for parts in by_class]
        others = [parts[:code] + parts[code + 1 :] for parts in by_class]
        steps = [1 + sum(map(len, parts)) // MOST_OF_THE_REST for parts in others]
        rest = [np.concatenate([part[::step] for part in parts]) for parts, step in zip(others, steps, strict=True)]
        can_test = min(map(count_independent, members + rest)) >= FEWEST_TO_TEST
        inside = estimate_area(members)
        outside = estimate_area(rest) if can_test else Estimate(None)
        if inside.value is None or outside.value is None:
            results.append(Result(inside))
        else:
            rest_area = outside.value if max(steps) == 1 else None  # that of a sample is not worth showing
            results.append(Result(inside, compare_unpaired(outside, inside).p, inside.value > outside.value, rest_area))
    return results


def _compare_calibration(stated: Array, event: Array, codes: Array, size: int, sampling: Sampling) -> list[Result]:
    excess = stated - event
    # Down-sampling makes a row's weight depend on its outcome, so each outcome is taken at its own mean weight.
    outcomes = np.flatnonzero(event), np.flatnonzero(~event)
    event_weight, other_weight = ((sampling.take(index) if len(index) else sampling).unit for index in outcomes)

    def estimate_gap(index: Array) -> Estimate:
        if not len(index):
            return Estimate.undefined("There are no rows.")
        group_sampling, chances = sampling.take(index), stated[index]
        moments = group_sampling.mean(excess[index])
        if not moments.error:
            return Estimate(moments.mean)
        # A subgroup in which a rare event never happened shows less spread than its own probabilities promise.
        mass = np.ones(len(index)) if group_sampling.mass is None else group_sampling.mass
        weights = (1 - chances) * event_weight + chances * other_weight
        promised_variance = np.sum(mass * chances * (1 - chances) * weights)
        error = max(moments.error, float(np.sqrt(promised_variance) / mass.sum()))
        estimate = make_interval(moments.mean, error, "linear", t_critical(moments.degrees_of_freedom))
        return clip_interval(estimate, -1, 1)

    estimates = map(estimate_gap, split_by_code(codes, size))
    return list(map(_make_result, estimates, compare_with_rest(excess, codes, size, sampling)))


def to_json(model: ModelEvaluation) -> list[Json] | None:
    columns = [column for column in list_columns(model) if column in model.test_rows.table]
    return [_group_to_json(column, group) for column in columns for group in compare_subgroups(model, column)] or None


def _group_to_json(column: str, group: Subgroup) -> Json:
    tested = {key: result for key, result in group.results.items() if result.p is not None}
    return (
        {"column": column, "value": group.name, "rows": group.rows, "positives": group.positives}
        | dict.fromkeys(MEASURES)
        | {key: result.estimate.to_dict() for key, result in group.results.items()}
        | {"gaps": {key: {"p_adjusted": result.p, "verdict": result.verdict} for key, result in tested.items()}}
    )
