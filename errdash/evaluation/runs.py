"""A model's seeds or folds, each evaluated alone under the rules that were chosen on all of them."""

from dataclasses import dataclass

import numpy as np

from errdash.data.cache import cached
from errdash.data.dataset import Dataset
from errdash.evaluation.metric import Metric
from errdash.evaluation.model_evaluation import ModelEvaluation, narrow_test_rows
from errdash.metrics.significance import OverRuns, RunGap, compare_paired_runs, compare_unpaired_runs
from errdash.schema import run_column
from errdash.schema.run_column import Runs


def find_runs(model: ModelEvaluation) -> Runs | None:
    """Of the rows in view. None without runs, or where the filter leaves one."""
    column = run_column.get_run_column(model.test_rows)
    layout = None if column is None else run_column.find_runs(model.test_rows, column)
    return layout if layout is not None and len(layout.names) > 1 else None


def split_by_run(model: ModelEvaluation) -> dict[str, ModelEvaluation]:
    """By name. A model without runs is its own single run."""
    layout = find_runs(model)
    if layout is None:
        return {"": model}
    return {
        name: narrow_test_rows(model, _find_run, model.test_rows, layout.column, code)
        for code, name in enumerate(layout.names)
    }


def _find_run(dataset: Dataset, column: str, code: int) -> np.ndarray:
    return np.flatnonzero(run_column.find_runs(dataset, column).codes == code)


def measure_over_runs(model: ModelEvaluation, metric: Metric) -> OverRuns | None:
    """None where no run has a value."""
    model = metric.choose_rows(model)
    if find_runs(model) is None:
        value = metric.estimate(model).value
        return None if value is None else OverRuns((value,))

    values = _measure_runs(model, metric)
    return values if values.defined else None


@cached
def _measure_runs(model: ModelEvaluation, metric: Metric) -> OverRuns:
    return OverRuns(tuple(metric.estimate(run).value for run in split_by_run(model).values()))


def runs_share_rows(model: ModelEvaluation) -> bool:
    """Judged on all rows, since a filter can hide the pattern."""
    column = run_column.get_run_column(model.all_rows)
    layout = None if column is None else run_column.find_runs(model.all_rows, column)
    return layout is not None and (layout.same_row is not None or layout.may_repeat)


def count_unmatched_repeats(model: ModelEvaluation) -> int:
    """How often the pooled intervals may have counted each row."""
    layout = find_runs(model)
    return len(layout.names) if layout and layout.may_repeat and model.test_rows.sampling.groups is None else 1


@dataclass(frozen=True)
class RunDesign:
    """How two models' runs are set against each other."""

    sizes: tuple[int, int]
    is_matched: bool  # run by run: each has rows of its own, which are the same for both models
    share_rows: bool

    @classmethod
    def of(cls, first: ModelEvaluation, second: ModelEvaluation, are_paired: bool) -> "RunDesign | None":
        """None where neither has runs. Paired views are on their shared rows."""
        ours, theirs = find_runs(first), find_runs(second)
        if ours is None and theirs is None:
            return None
        is_matched = False
        if are_paired and ours is not None and theirs is not None and np.array_equal(ours.codes, theirs.codes):
            in_every_run = ours.same_row is not None and np.bincount(ours.same_row).max() == len(ours.names)
            is_matched = not (in_every_run or ours.may_repeat)
        sizes = len(ours.names) if ours else 1, len(theirs.names) if theirs else 1
        return cls(sizes, is_matched, runs_share_rows(first) or runs_share_rows(second))

    def gap(self, first: OverRuns, second: OverRuns) -> RunGap:
        is_complete = None not in (*first.values, *second.values)
        return (compare_paired_runs if self.is_matched and is_complete else compare_unpaired_runs)(first, second)

    @property
    def how(self) -> str:
        if self.is_matched:
            test = f"a paired t-test over {self.sizes[0]} matched runs"
        elif min(self.sizes) == 1:
            test = f"{max(self.sizes)} runs against a single one, which is taken to vary as much"
        else:
            test = f"Welch's t-test over {self.sizes[0]} and {self.sizes[1]} runs"
        rows = "widened for the test rows that they share" if self.share_rows else "and claim no more than the rows do"
        return f"Verdicts rest on {test}, {rows}."
