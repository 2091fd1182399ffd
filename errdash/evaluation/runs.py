"""A model's seeds or folds, each evaluated alone under the rules that were chosen on all of them."""

from dataclasses import dataclass

import numpy as np

from errdash.data.cache import cached
from errdash.data.dataset import Dataset
from errdash.evaluation.metric_table import Metric
from errdash.evaluation.model_evaluation import ModelEvaluation, narrow_test_rows
from errdash.metrics.significance import OverRuns, RunGap, compare_paired_runs, compare_unpaired_runs
from errdash.schema import run_column
from errdash.schema.run_column import Runs


def layout(model: ModelEvaluation) -> Runs | None:
    """Of the rows in view. None without runs, or where the filter leaves one."""
    column = run_column.get_run_column(model.test_rows)
    found = None if column is None else run_column.find_runs(model.test_rows, column)
    return found if found is not None and len(found.names) > 1 else None


def each(model: ModelEvaluation) -> dict[str, ModelEvaluation]:
    """By name. A model without runs is its own single run."""
    found = layout(model)
    if found is None:
        return {"": model}
    return {
        name: narrow_test_rows(model, _find_run, model.test_rows, found.column, code)
        for code, name in enumerate(found.names)
    }


def _find_run(dataset: Dataset, column: str, code: int) -> np.ndarray:
    return np.flatnonzero(run_column.find_runs(dataset, column).codes == code)


def over(model: ModelEvaluation, metric: Metric) -> OverRuns | None:
    """None where no run has a value."""

    if layout(model) is None:
        value = metric.estimate(model).value
        return None if value is None else OverRuns((value,))

    found = _measure_runs(model, metric)
    return found if found.defined else None


@cached
def _measure_runs(model: ModelEvaluation, metric: Metric) -> OverRuns:
    return OverRuns(tuple(metric.estimate(run).value for run in each(model).values()))


def share_rows(model: ModelEvaluation) -> bool:
    """Judged on all rows, since a filter can hide the pattern."""
    column = run_column.get_run_column(model.all_rows)
    found = None if column is None else run_column.find_runs(model.all_rows, column)
    return found is not None and (found.same_row is not None or found.may_repeat)


def unmatched_repeats(model: ModelEvaluation) -> int:
    """How often the pooled intervals may have counted each row."""
    found = layout(model)
    return len(found.names) if found and found.may_repeat and model.test_rows.sampling.groups is None else 1


@dataclass(frozen=True)
class Design:
    """How two models' runs are set against each other."""

    sizes: tuple[int, int]
    is_matched: bool  # run by run: each has rows of its own, which are the same for both models
    share_rows: bool

    @classmethod
    def of(cls, first: ModelEvaluation, second: ModelEvaluation, are_paired: bool) -> "Design | None":
        """None where neither has runs. Paired views are on their shared rows."""
        ours, theirs = layout(first), layout(second)
        if ours is None and theirs is None:
            return None
        is_matched = False
        if are_paired and ours is not None and theirs is not None and np.array_equal(ours.codes, theirs.codes):
            in_every_run = ours.same_row is not None and np.bincount(ours.same_row).max() == len(ours.names)
            is_matched = not (in_every_run or ours.may_repeat)
        sizes = len(ours.names) if ours else 1, len(theirs.names) if theirs else 1
        return cls(sizes, is_matched, share_rows(first) or share_rows(second))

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
