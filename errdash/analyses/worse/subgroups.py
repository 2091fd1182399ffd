"""Models against their baseline within each subgroup of a column, under the policies that were fitted on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from errdash.analyses import selections
from errdash.analyses.comparison import compute as comparison
from errdash.analyses.comparison.contrasts import Comparison, Contrast
from errdash.analyses.errors.compute import verdict
from errdash.data.cache import cached
from errdash.data.conditions import Where, match_dataset
from errdash.data.dataset import Dataset
from errdash.data.grouping import group_column
from errdash.evaluation.metric import Metric
from errdash.evaluation.model_evaluation import ModelEvaluation, narrow_test_rows
from errdash.metrics import significance
from errdash.metrics.arrays import count_codes
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import holm
from errdash.options import TARGETS
from errdash.problems import Unavailable
from errdash.wording import quoted


@dataclass(frozen=True)
class SubgroupChange:
    name: str
    where: Where
    rows: int  # the model's; only those shared with the baseline, where the two are paired
    before: Estimate
    after: Estimate
    contrast: Contrast | None  # None where either model has no value

    @property
    def loss(self) -> float:
        return 0 if self.contrast is None else self.contrast.loss


def choose_metric(baseline: ModelEvaluation, model: ModelEvaluation) -> Metric:
    """Return the metric that says which of the two is better, as in the comparison's headline."""
    for metric in comparison.list_deciding_metrics([baseline, model]):
        if comparison.compare(baseline, [model], [metric])[0].contrasts:
            return metric
    raise Unavailable("These models have no metric in common.")


def compare_in_subgroups(
    baseline: ModelEvaluation, others: Sequence[ModelEvaluation], column: str, metric: Metric
) -> list[list[SubgroupChange]]:
    """Return each model's subgroups. Holm's correction runs over all of them, for all the models together."""
    tables = [_measure_subgroups(model, baseline, column, metric) for model in others]
    tested = [group.contrast for table in tables for group in table if group.contrast and group.contrast.is_tested]
    adjusted = iter(holm([contrast.difference.p for contrast in tested]))

    def adjust(group: SubgroupChange) -> SubgroupChange:
        if group.contrast is None or not group.contrast.is_tested:
            return group
        p = next(adjusted)
        contrast = replace(group.contrast, p_adjusted=p, verdict=verdict(metric, group.contrast.difference, p))
        return replace(group, contrast=contrast)

    return [list(map(adjust, table)) for table in tables]


@cached
def _measure_subgroups(
    model: ModelEvaluation, baseline: ModelEvaluation, column: str, metric: Metric
) -> list[SubgroupChange]:
    """Return them in their own order where they have one, and otherwise the largest first."""
    pair = Comparison.of(baseline, model)
    rows = _find_owner(pair, column).test_rows
    grouping = group_column(rows, column)
    wheres = selections.select_subgroups(column, grouping.wheres)
    present = np.flatnonzero(count_codes(grouping.codes, None, len(wheres))).tolist()
    groups = [_measure_subgroup(baseline, model, column, metric, grouping.names[at], wheres[at]) for at in present]
    return groups if grouping.ordered else sorted(groups, key=lambda group: (-group.rows, group.name))


def _find_owner(pair: Comparison, column: str) -> ModelEvaluation:
    """Return the model whose column says which subgroup a row is in. Of paired rows, one file's column will do."""
    lacking = [model.name for model in (pair.model, pair.baseline) if column not in model.test_rows.table]
    if len(lacking) > (1 if pair.pairing.paired else 0):
        raise Unavailable(f"{quoted(lacking[0])} has no column {quoted(column)}. Add it to that model's file.")
    return pair.model if column in pair.model.test_rows.table else pair.baseline


def _measure_subgroup(
    baseline: ModelEvaluation, model: ModelEvaluation, column: str, metric: Metric, name: str, where: Where
) -> SubgroupChange:
    models = _narrow_models(baseline, model, column, where)
    if baseline.sample or model.sample:  # the paired test needs an engine's sample
        samples = _narrow_models(baseline.single_rows, model.single_rows, column, where)
        if all(len(sample.test_rows) for sample in samples):
            narrowed = zip((baseline, model), models, samples, strict=True)
            models = [replace(part, sample=whole.sample and sample) for whole, part, sample in narrowed]
    rows, absent = models[1].test_rows.row_count, Estimate.undefined("There are no rows.")
    before, after = (comparison.measure_model(part, metric) if len(part.test_rows) else absent for part in models)
    if before.value is None or after.value is None:
        return SubgroupChange(name, where, rows, before, after, None)
    contrast = next(iter(comparison.compare(models[0], models[1:], [metric])[0].contrasts), None)
    if contrast is not None and not contrast.is_tested:
        # Every row moved alike, which leaves a paired test no spread. The two intervals still tell 2 rows from 200.
        difference = significance.compare_unpaired(*(comparison.measure_all_rows(part, metric) for part in models))
        contrast = replace(contrast, difference=difference, is_paired=False)
    return SubgroupChange(name, where, rows, before, after, contrast)


def _narrow_models(
    baseline: ModelEvaluation, model: ModelEvaluation, column: str, where: Where
) -> list[ModelEvaluation]:
    pair = Comparison.of(baseline, model)
    owner = _find_owner(pair, column)
    return [
        narrow_test_rows(_unpin(part), _find_members, (owner if pair.pairing.paired else part).test_rows, where)
        for part in (pair.baseline, pair.model)
    ]


def _unpin(model: ModelEvaluation) -> ModelEvaluation:
    """Return the model with its threshold taken as given, since no subgroup chose it.

    Otherwise a verdict would need the ranking to agree, and a site whose scores all sank would pass.
    """
    if not comparison.is_pinned(model):
        return model
    return replace(model, options=model.options.changed(dict.fromkeys([*TARGETS, "guaranteed"])), matched_to=None)


@cached
def _find_members(rows: Dataset, where: Where) -> np.ndarray:
    return np.flatnonzero(match_dataset(rows, where))
