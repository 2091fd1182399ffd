"""Errors broken down by one column: numbers in quantile bins, dates by period, missing as its own group."""

from dataclasses import dataclass

import numpy as np

from errdash.analyses.failures.mistakes import ERRORS, Mistakes
from errdash.data.cache import cached
from errdash.data.conditions import Where
from errdash.data.dataset import Dataset, error_mask
from errdash.data.grouping import Grouping, group_column
from errdash.data.questions import ErrorQuestion
from errdash.metrics.arrays import Array, count_codes
from errdash.metrics.estimate import Estimate
from errdash.policy.rejection import RejectRule


@dataclass(frozen=True)
class ErrorRate:
    code: int
    name: str
    where: Where | None
    rows: int  # on which the mistake could be made
    errors: float  # weighted
    error_rate: Estimate
    share_of_errors: float | None


@cached
def groups(dataset: Dataset, name: str, mistakes: Mistakes = ERRORS) -> list[ErrorRate]:
    """In their own order where they have one, and otherwise worst first."""
    grouped, (made, possible) = group_column(dataset, name), mistakes.of(dataset)
    index, size = np.flatnonzero(possible), len(grouped.names)
    codes, sampling = grouped.codes[index], dataset.sampling.take(index)
    sizes, errors = count_codes(codes, sampling.counts, size), _totals(dataset, grouped, made)
    rates = sampling.shares(made[index], codes, size)
    found = [
        ErrorRate(
            code,
            grouped.names[code],
            grouped.wheres[code],
            int(sizes[code]),
            errors[code].item(),
            rates[code],
            float(errors[code] / errors.sum()) if errors.any() else None,
        )
        for code in range(size)
        if rates[code].value is not None
    ]
    return found if grouped.ordered else sorted(found, key=lambda group: (-(group.error_rate.value or 0), group.name))


@cached
def surviving_errors(question: ErrorQuestion, name: str, rule: RejectRule) -> Array:
    """By group code, the errors that a reject threshold lets through."""
    model = question.dataset
    return _totals(model, group_column(model, name), error_mask(model) & rule.accepts(question.ranked()))


def _totals(dataset: Dataset, grouped: Grouping, flags: Array) -> Array:
    index = np.flatnonzero(flags)
    return dataset.sampling.take(index).totals(grouped.codes[index], len(grouped.names))
