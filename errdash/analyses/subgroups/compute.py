"""How the model does in each subgroup of a column, and which gaps to the other rows are more than chance."""

from dataclasses import dataclass, replace

import numpy as np

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.conditions import Where
from errdash.data.dataset import error_mask
from errdash.data.grouping import group_column
from errdash.evaluation import calibration
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics import gaps, ranking
from errdash.metrics.arrays import Array, count_codes
from errdash.metrics.estimate import Estimate, clip_interval, make_interval, t_critical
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
    estimate: Estimate
    p: float | None = None  # two-sided, against the rest; in a Subgroup, after Holm's correction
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


def chosen(model: ModelEvaluation) -> tuple[str, ...]:
    return tuple(dict.fromkeys(parse_column_names(model.options.by or (), list(model.test_rows.table.columns))))


def problem(model: ModelEvaluation, names: tuple[str, ...]) -> InputError | None:
    known = list(model.test_rows.table.columns)
    if unknown := [quoted(name) for name in names if name not in known]:
        offered = f" Choose from {listed([quoted(name) for name in known], 20)}." if known else ""
        return InputError(f"There is no column {listed(unknown)} to break the results down by.{offered}")
    return None


def calibrates_positive(model: ModelEvaluation) -> bool:
    """Whether the calibration gap is of the positive label's probability, and not of the confidence."""
    return model.has_classes and len(model.test_rows.classes) == 2


def of(model: ModelEvaluation, column: str) -> list[Subgroup]:
    """Under the decision in force. In their own order where they have one, and otherwise the largest first."""
    if unknown := problem(model, (column,)):
        raise unknown
    return _subgroups(model, column)


def overall(model: ModelEvaluation, measure: str) -> Estimate:
    """A rate or the ROC-AUC on all rows."""
    if measure == "roc_auc":
        return model.class_question.area(ranking.ROC_AUC)
    found: Estimate = getattr(model.decisions.matrix if measure == "accuracy" else model.decisions.counts, measure)
    return found


@cached
def _subgroups(model: ModelEvaluation, column: str) -> list[Subgroup]:
    rows, grouped = model.test_rows, group_column(model.test_rows, column)
    codes, size = grouped.codes, len(grouped.names)
    sizes = count_codes(codes, rows.counts, size)
    present = np.flatnonzero(sizes).tolist()
    measured = _corrected(_measured(model, codes, size), present)
    is_positive = rows.truth == model.positive
    positives = count_codes(codes[is_positive], None if rows.counts is None else rows.counts[is_positive], size)
    found = [
        Subgroup(
            grouped.names[code],
            grouped.wheres[code],
            int(sizes[code]),
            int(positives[code]) if model.has_classes else None,
            {key: measured[key][code] for key in MEASURES if key in measured},
        )
        for code in present
    ]
    return found if grouped.ordered else sorted(found, key=lambda one: (-one.rows, one.name))


def _corrected(measured: dict[str, list[Result]], present: list[int]) -> dict[str, list[Result]]:
    """Holm's correction over all measures and subgroups. Two subgroups make one comparison, not two."""
    tested_as = {code: present[0] if len(present) == 2 else code for code in present}
    tests = {
        (key, code): p for key in measured for code in tested_as.values() if (p := measured[key][code].p) is not None
    }
    adjusted = dict(zip(tests, holm(list(tests.values())), strict=True))
    return {
        key: [replace(one, p=adjusted.get((key, tested_as.get(code, code)))) for code, one in enumerate(results)]
        for key, results in measured.items()
    }


def _measured(model: ModelEvaluation, codes: Array, size: int) -> dict[str, list[Result]]:
    sampling, question = model.test_rows.sampling, model.class_question

    def shares(hit: Array, among: Array, otherwise: str) -> list[Result]:
        index = np.flatnonzero(among)
        if not len(index):
            return [Result(Estimate.undefined(otherwise))] * size
        hit, parts, drawn = hit[index], codes[index], sampling.take(index)
        estimates = [
            Estimate.undefined(otherwise) if one.value is None else one for one in drawn.shares(hit, parts, size)
        ]
        return list(map(_result, estimates, gaps.compare_with_rest(hit, parts, size, drawn)))

    found = {}
    if model.decisions.has_labels:
        errors, decided = error_mask(model.decisions.relabelled_rows), ~model.decisions.in_band()
        found["accuracy"] = shares(~errors, decided, "Every row goes to review.")
    if model.decisions.has_labels and model.has_classes:
        event, flagged = question.event(), model.decisions.flagged()
        found["recall"] = shares(flagged, event, "No row truly has the positive label.")
        found["specificity"] = shares(~flagged, ~event, "Every row truly has the positive label.")
        found["precision"] = shares(event, flagged, "No row is predicted as the positive label.")
    if model.has_classes and question.has_score:
        found["roc_auc"] = _areas(question.ranked(), question.event(), codes, size, sampling)
    if stated := _stated(model):
        found["calibration_gap"] = _calibration_gaps(*stated, codes, size, sampling)
    return found


def _result(estimate: Estimate, gap: gaps.Gap | None) -> Result:
    return Result(estimate) if gap is None else Result(estimate, min(2 * gap.p, 1), gap.inside > gap.rest, gap.rest)


def _members(codes: Array, size: int) -> list[Array]:
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(count_codes(codes, None, size))[:-1])


def _areas(values: Array, event: Array, codes: Array, size: int, sampling: Sampling) -> list[Result]:
    cells = _members(2 * codes + event, 2 * size)
    by_class = cells[::2], cells[1::2]

    def area(sides: list[Array]) -> Estimate:
        index = np.concatenate(sides)
        sweep = Sweep.of(values[index], event[index], sampling.take(index)) if all(map(len, sides)) else None
        if sweep is None or not sweep.has_both:
            return Estimate.undefined("Ranking needs rows both with and without the label.")
        return ranking.estimate(ranking.ROC_AUC, sweep)

    def independent(index: Array) -> int:
        if sampling.groups is not None:
            return sampling.take(index).group_count
        return len(index) if sampling.counts is None else int(sampling.counts[index].sum())

    found = []
    for code in range(size):
        own = [parts[code] for parts in by_class]
        others = [parts[:code] + parts[code + 1 :] for parts in by_class]
        steps = [1 + sum(map(len, parts)) // MOST_OF_THE_REST for parts in others]
        rest = [np.concatenate([part[::step] for part in parts]) for parts, step in zip(others, steps, strict=True)]
        inside = area(own)
        outside = area(rest) if min(map(independent, own + rest)) >= FEWEST_TO_TEST else Estimate(None)
        if inside.value is None or outside.value is None:
            found.append(Result(inside))
        else:
            whole_rest = outside.value if max(steps) == 1 else None
            found.append(Result(inside, compare_unpaired(outside, inside).p, inside.value > outside.value, whole_rest))
    return found


def _stated(model: ModelEvaluation) -> tuple[Array, Array] | None:
    """The model's probabilities, and whether what they speak of came true."""
    try:
        if calibrates_positive(model):
            return model.class_question.probability(), model.class_question.event()
        return (
            (calibration.clipped_confidence(model.test_rows), ~error_mask(model.test_rows))
            if scores.has_confidence(model.test_rows.output)
            else None
        )
    except Unavailable:
        return None


def _calibration_gaps(stated: Array, happened: Array, codes: Array, size: int, sampling: Sampling) -> list[Result]:
    excess = stated - happened
    # Down-sampling makes a row's weight depend on its outcome, so each outcome is taken at its own mean weight.
    sides = [np.flatnonzero(side) for side in (happened, ~happened)]
    if_so, if_not = ((sampling.take(side) if len(side) else sampling).unit for side in sides)

    def estimate(index: Array) -> Estimate:
        drawn, chances = sampling.take(index), stated[index]
        mass = np.ones(len(index)) if drawn.mass is None else drawn.mass
        if not len(index):
            return Estimate.undefined("There are no rows.")
        moments = drawn.mean(excess[index])
        if not moments.error:
            return Estimate(moments.mean)
        # A subgroup in which a rare event never happened shows less spread than its own probabilities promise.
        promised = np.sum(mass * chances * (1 - chances) * ((1 - chances) * if_so + chances * if_not))
        error = max(moments.error, float(np.sqrt(promised) / mass.sum()))
        return clip_interval(
            make_interval(moments.mean, error, "linear", t_critical(moments.degrees_of_freedom)), -1, 1
        )

    return list(
        map(_result, map(estimate, _members(codes, size)), gaps.compare_with_rest(excess, codes, size, sampling))
    )


def chosen_subgroups(model: ModelEvaluation) -> list[Json] | None:
    columns = [column for column in chosen(model) if column in model.test_rows.table]
    return [_subgroup(column, one) for column in columns for one in of(model, column)] or None


def _subgroup(column: str, one: Subgroup) -> Json:
    tested = {key: result for key, result in one.results.items() if result.p is not None}
    return (
        {"column": column, "value": one.name, "rows": one.rows, "positives": one.positives}
        | dict.fromkeys(MEASURES)
        | {key: result.estimate.to_dict() for key, result in one.results.items()}
        | {"gaps": {key: {"p_adjusted": result.p, "verdict": result.verdict} for key, result in tested.items()}}
    )
