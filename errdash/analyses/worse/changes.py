"""The rows on which two models are set against each other, and what became of each: fixed, broken or the same."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from errdash.analyses.comparison.contrasts import Comparison
from errdash.data.conditions import Where, match_dataset
from errdash.data.dataset import Dataset, error_mask, require_single_rows, with_own_cache
from errdash.evaluation.metric import judges_one_against_rest
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.selection import CHANGE_OF, is_own_column
from errdash.metrics.arrays import Array
from errdash.metrics.sampling import Sampling
from errdash.problems import Unavailable
from errdash.schema import side_columns
from errdash.wording import quoted

TRUTH = "@truth"


@dataclass(frozen=True, eq=False)
class Changes:
    """Two models on the same rows, in one order. The arrays are masks of those rows."""

    baseline: ModelEvaluation
    model: ModelEvaluation

    @classmethod
    def of(cls, pair: Comparison) -> "Changes":
        """Raise `Unavailable`, with the reason, where no row can be called fixed or broken."""
        paired, feature = pair.paired_rows, "Finding where a model got worse"
        if not pair.can_rank:
            raise Unavailable(f"{feature} needs {pair.model.words.rows} that no model's answers picked.")
        if not paired.pairing.paired:
            names = f"{quoted(pair.baseline.name)} and {quoted(pair.model.name)}"
            raise Unavailable(f"{feature} needs the same rows, and those of {names} cannot be paired.")
        for model in (paired.baseline, paired.model):
            require_single_rows(model.test_rows, feature)
            if (model.has_classes and model.problem_with("decision")) or not model.decisions.has_labels:
                raise Unavailable(f"{feature} needs decisions, and {quoted(model.name)} makes none. Set a threshold.")
        if judges_one_against_rest(paired.baseline) != judges_one_against_rest(paired.model):
            raise Unavailable(f"{feature} needs one task, and only one of these models tells all classes apart.")
        return cls(paired.baseline, paired.model)

    @property
    def sampling(self) -> Sampling:
        """The baseline's, as in every paired test."""
        return self.baseline.test_rows.sampling

    @cached_property
    def is_decided(self) -> Array:
        """A row in either model's band is neither fixed nor broken."""
        return ~(self.baseline.decisions.in_band() | self.model.decisions.in_band())

    @property
    def was_wrong(self) -> Array:
        return error_mask(self.baseline.decisions.relabelled_rows)

    @property
    def is_wrong(self) -> Array:
        return error_mask(self.model.decisions.relabelled_rows)

    @cached_property
    def losses(self) -> Array:
        """For each row: 1 if it broke, -1 if it was fixed, and otherwise 0."""
        return (self.is_wrong.view(np.int8) - self.was_wrong.view(np.int8)) * self.is_decided

    @property
    def searches_classes(self) -> bool:
        return self.model.has_classes and is_own_column(TRUTH, self.model.test_rows)

    def list_columns(self) -> list[str]:
        """Return the side columns to search, and the true class. What repeats either model's output is left out."""
        excluded = side_columns.find_exclusions(self.baseline.test_rows)
        names = [name for name in side_columns.list_usable(self.model.test_rows) if name not in excluded]
        return [*names, TRUTH] if self.searches_classes else names

    def list_texts(self) -> list[str]:
        rows = self.model.test_rows
        return [name for name in side_columns.list_contents(rows) if name not in rows.media]

    def take_rows(self, index: Array | None) -> Dataset:
        """Return the model's rows at these positions, or all, with the true class as a column to search."""
        rows = replace(self.model.test_rows, sampling=self.sampling)
        rows = rows if index is None else rows.take(index)
        # Rows that are alike but for the baseline's answer need this column to have an order of their own.
        added: dict[str, object] = {CHANGE_OF + self.model.name: self.losses if index is None else self.losses[index]}
        if self.searches_classes:
            added[TRUTH] = pd.Categorical.from_codes(rows.truth, rows.classes)
        return with_own_cache(replace(rows, table=rows.table.assign(**added)))


def match_slice(rows: Dataset, where: Where) -> Array:
    """Return which rows meet conditions on their columns and on the true class."""
    on_truth = [part for part in where if part.column == TRUTH and is_own_column(TRUTH, rows)]
    is_inside = match_dataset(rows, tuple(part for part in where if part not in on_truth))
    for condition in on_truth:
        is_inside &= np.isin(rows.classes, condition.texts)[rows.truth]
    return is_inside
