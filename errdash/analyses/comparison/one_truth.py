"""Models on the same rows must agree on their truth, or the better labels would pass for the better model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.dataset import Dataset
from errdash.evaluation import runs
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.pairing import pair_rows
from errdash.evaluation.same_rows import find_same_rows
from errdash.problems import Unavailable
from errdash.wording import quoted


class TruthQuestion(Unavailable):
    def __init__(self, message: str, models: tuple[ModelEvaluation, ModelEvaluation]) -> None:
        super().__init__(message, "truth_file")
        self.models = models


def require_one_truth(baseline: ModelEvaluation, others: Sequence[ModelEvaluation]) -> None:
    """Ask which truth holds, if a model has the baseline's rows with other labels.

    Versions are not asked: they have the newer one's labels already, as far as they can take them.
    """
    for other in () if baseline.is_version else others:
        first, second = sorted((baseline, other), key=lambda model: model.position)
        if finding := describe_differing_labels(first, second):
            remedy = "Which truth holds? Give it as the truth file, and both are judged on it."
            raise TruthQuestion(f"{finding} {remedy}", (first, second))


def describe_differing_labels(first: ModelEvaluation, second: ModelEvaluation) -> str:
    """Return nothing unless the models have the same rows with other labels."""
    if pair_rows(first.test_rows, second.test_rows).paired:
        return ""
    one_run_each = [next(iter(runs.split_by_run(model).values())).test_rows for model in (first, second)]
    differing, shared = _count_differing_labels(*one_run_each)
    if not differing:
        return ""
    names = f"{quoted(first.name)} and {quoted(second.name)}"
    return f"{names} have the same rows, but the true label differs in {differing:,} of {shared:,}."


@cached
def _count_differing_labels(first: Dataset, second: Dataset) -> tuple[int, int]:
    """Return in how many shared rows the labels differ, and how many rows are shared."""
    same_rows = find_same_rows(first, second)
    if same_rows is None:
        return 0, 0
    first_rows, second_rows = same_rows
    recode = pd.Index(first.classes).get_indexer(second.classes)
    return int(np.count_nonzero(first.truth[first_rows] != recode[second.truth[second_rows]])), len(first_rows)
