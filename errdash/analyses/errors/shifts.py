"""The variants away from home: on rows of unknown classes, and by the values of a column such as `shift`."""

from dataclasses import dataclass, replace

import numpy as np

from errdash.analyses.errors.compute import LeaderboardRow, verdict
from errdash.analyses.selections import select_subgroups
from errdash.analyses.subgroups import compute as subgroups
from errdash.data.cache import cached
from errdash.data.conditions import Where
from errdash.data.dataset import Dataset, error_mask, unknown_mask
from errdash.data.grouping import group_column
from errdash.data.questions import ErrorQuestion
from errdash.data.variants import Variant
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation, for_comparing_variants
from errdash.metrics import ranking, significance
from errdash.metrics.arrays import Array, count_true
from errdash.metrics.estimate import Estimate
from errdash.metrics.false_rate import estimate_false_rate
from errdash.metrics.significance import SegmentedRows
from errdash.render.plain_data import Json, build_or_null, difference_to_json
from errdash.schema.names import split_words

SHIFT_WORDS = frozenset({"shift", "dataset", "domain", "corruption", "severity", "source"})
MOST_SHIFTS = 24  # values of a column that nobody asked for
RECALL = 0.95
ROC_AUC = METRICS["roc_auc_wrong"]
ONE_SIDED = "These rows are all right or all wrong."


@dataclass(frozen=True)
class Ranking:
    """Every variant's ROC-AUC on some rows, each tested against the baseline, which comes first."""

    rows: int
    entries: list[LeaderboardRow]
    false_rates: dict[Variant, Estimate]  # at 95% recall; only where unknown rows are told from known ones

    @property
    def best(self) -> LeaderboardRow:
        return max(self.entries, key=lambda entry: entry.estimate.value or 0)


@dataclass(frozen=True)
class Shift:
    """One value of a column. If all its rows are unknown, they are told from the known rows of every value."""

    name: str
    where: Where
    ranking: Ranking

    @property
    def is_unknown(self) -> bool:
        return bool(self.ranking.false_rates)


def _place_rows(rows: Dataset, variant: Variant, event: Array, index: Array) -> SegmentedRows:
    """The scores are those of all the rows, since a learned one or a neighbour's would change on a part of them."""
    scores = ErrorQuestion(rows, variant).ranked()[index]
    return SegmentedRows.of(scores, event[index], rows.sampling.take(index))


def _rank(rows: Dataset, variants: tuple[Variant, ...], is_member: Array, *, is_unknown: bool) -> Ranking:
    """Rank by finding the errors among the members; or, if they are unknown, by telling them from the known rows."""
    size = count_true(is_member, rows.counts)
    event = is_member if is_unknown else error_mask(rows)
    index = np.flatnonzero(is_member | ~unknown_mask(rows) if is_unknown else is_member)
    if event[index].all() or not event[index].any():
        return Ranking(size, [LeaderboardRow(variant, Estimate.undefined(ONE_SIDED)) for variant in variants], {})
    baseline, sampling = _place_rows(rows, variants[0], event, index), rows.sampling.take(index)
    entries, false_rates = [], {}
    for variant in variants:
        placed, difference = baseline, None
        if variant != variants[0]:
            placed = _place_rows(rows, variant, event, index)
            difference = significance.compare_paired_areas(ranking.ROC_AUC, baseline, placed, sampling)
        entries.append(LeaderboardRow(variant, ranking.estimate(ranking.ROC_AUC, placed.sweep), difference))
        if is_unknown:
            false_rates[variant] = estimate_false_rate(placed.sweep, RECALL)
    return Ranking(size, entries, false_rates)


def _add_verdicts(rankings: list[Ranking]) -> list[Ranking]:
    """Holm's correction is over all the tests of all the rankings."""
    p_values = [entry.difference.p for ranked in rankings for entry in ranked.entries if entry.difference]
    adjusted = iter(significance.holm(p_values))

    def judge(entry: LeaderboardRow) -> LeaderboardRow:
        if entry.difference is None:
            return entry
        p = next(adjusted)
        return replace(entry, p_adjusted=p, verdict=verdict(ROC_AUC, entry.difference, p))

    return [replace(ranked, entries=[judge(entry) for entry in ranked.entries]) for ranked in rankings]


def rank_on_unknown(model: ModelEvaluation) -> Ranking | None:
    """Return how well each variant tells unknown rows from known ones; None unless there are both."""
    return _rank_on_unknown(model.decisions.decided_rows, model.variants) if model.variants else None


@cached
def _rank_on_unknown(rows: Dataset, variants: tuple[Variant, ...]) -> Ranking | None:
    is_unknown = unknown_mask(rows)
    if is_unknown.all() or not is_unknown.any():
        return None
    return _add_verdicts([_rank(rows, variants, is_unknown, is_unknown=True)])[0]


def list_shift_columns(model: ModelEvaluation) -> list[str]:
    """Return the columns that are named like a shift, and those of --by where there are variants to compare."""
    if not model.variants:
        return []
    rows = model.decisions.decided_rows
    asked = subgroups.list_columns(model) if len(model.variants) > 1 else ()
    return list(dict.fromkeys([*_find_shift_columns(rows), *(name for name in asked if name in rows.table)]))


@cached
def _find_shift_columns(rows: Dataset) -> list[str]:
    return [
        name
        for name in rows.table
        if SHIFT_WORDS.intersection(split_words(name))
        and rows.column_roles.get(name) in (None, "group")
        and name not in (*rows.texts, *rows.media)
        and 2 <= rows.table[name].nunique(dropna=False) <= MOST_SHIFTS
    ]


def rank_by_column(model: ModelEvaluation, column: str) -> list[Shift]:
    return _rank_by_column(model.decisions.decided_rows, model.variants, column)


@cached
def _rank_by_column(rows: Dataset, variants: tuple[Variant, ...], column: str) -> list[Shift]:
    grouping, is_known = group_column(rows, column), ~unknown_mask(rows)
    codes = np.flatnonzero(np.bincount(grouping.codes)).tolist()
    if not grouping.ordered:
        codes.sort(key=lambda code: grouping.names[code])
    members = (grouping.codes == code for code in codes)
    rankings = [_rank(rows, variants, mask, is_unknown=not (mask & is_known).any()) for mask in members]
    wheres = select_subgroups(column, grouping.wheres)
    return [
        Shift(grouping.names[code], wheres[code], ranked)
        for code, ranked in zip(codes, _add_verdicts(rankings), strict=True)
    ]


def to_json(model: ModelEvaluation) -> Json:
    compared = for_comparing_variants(model)
    return {
        "unknown": build_or_null(_unknown_to_json, compared),
        "variants_by": build_or_null(_shifts_to_json, compared),
    }


def _unknown_to_json(model: ModelEvaluation) -> Json | None:
    ranked = rank_on_unknown(model)
    return None if ranked is None else _ranking_to_json(ranked)


def _shifts_to_json(model: ModelEvaluation) -> Json | None:
    return {
        column: [
            {"value": shift.name, "is_unknown": shift.is_unknown} | _ranking_to_json(shift.ranking)
            for shift in rank_by_column(model, column)
        ]
        for column in list_shift_columns(model)
    } or None


def _ranking_to_json(ranked: Ranking) -> Json:
    variants = {}
    for entry in ranked.entries:
        figures: Json = {"roc_auc": entry.estimate.to_dict()}
        if ranked.false_rates:
            figures["fpr_at_95"] = ranked.false_rates[entry.variant].to_dict()
        if entry.difference is not None:
            figures |= difference_to_json(entry.difference, entry.p_adjusted, entry.verdict)
        variants[entry.variant.key] = figures
    return {"rows": ranked.rows, "variants": variants}
