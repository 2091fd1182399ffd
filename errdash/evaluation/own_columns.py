"""The values of errdash's own columns, which `selection.py` lists, for each test row of one model."""

import operator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.clusters import CLUSTER, find_clusters
from errdash.data.conditions import Condition
from errdash.data.dataset import clipped_confidence, error_mask
from errdash.data.questions import ErrorQuestion
from errdash.data.scores import Scale
from errdash.data.variants import Variant
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.pairing import find_partners
from errdash.metrics.arrays import Array, complement
from errdash.policy import learning
from errdash.policy.fit import NO_CLASSES
from errdash.policy.policy import ACTIONS, Decisions
from errdash.problems import Unavailable
from errdash.schema.labels import find_label
from errdash.wording import quote_list, quoted

OUTCOMES = ("right", "wrong")
CELLS = ("tn", "fn", "fp", "tp")
ZONES = ("pass", "flag", "review")
CHANGES = ("fixed", "broken", "same")
ABOUT_CLASSES = ("@truth", "@prediction", "@cell", "@zone", "@score", "@probability")
LABEL_COLUMNS = ("@suspect", "@suggestion", "@copies")
NAMES = (
    *ABOUT_CLASSES,
    "@outcome",
    "@decision",
    "@top_probability",
    "@error_score",
    "@change",
    CLUSTER,
    *LABEL_COLUMNS,
)
MISSING = np.int8(-1)

_COMPARE = {"≤": operator.le, ">": operator.gt, "≥": operator.ge, "<": operator.lt}


@dataclass(frozen=True, eq=False)
class LabelColumn:
    codes: Array  # into `labels`; -1 where missing
    labels: tuple[str, ...]

    def match(self, condition: Condition) -> Array:
        if condition.relation.endswith("missing"):
            return (self.codes < 0) == (condition.relation == "is missing")
        if condition.relation not in ("=", "≠", "in", "not in"):
            raise Unavailable(f"{quoted(condition.column)} holds labels. Test it with =, != or in.", "where")
        is_named = np.zeros(len(self.labels), bool)
        for text in condition.texts:
            code = find_label(self.labels, text)
            if code is None:
                known = quote_list(self.labels, 20)
                raise Unavailable(f"{quoted(condition.column)} is never {quoted(text)}. Choose from {known}.", "where")
            is_named[code] = True
        is_wanted = is_named if condition.relation in ("=", "in") else ~is_named
        return np.append(is_wanted, False)[self.codes]

    def show(self, index: Array) -> pd.Categorical:
        return pd.Categorical.from_codes(self.codes[index], self.labels)


@dataclass(frozen=True, eq=False)
class ScoreColumn:
    ranked: Array  # NaN where missing
    scale: Scale

    def match(self, condition: Condition) -> Array:
        """A bound is ranked and the rows are left as they are, so that ties fall as in every count of a Sweep."""
        if condition.relation.endswith("missing"):
            return np.isnan(self.ranked) == (condition.relation == "is missing")
        bounds = _read_numbers(condition)
        if compare := _COMPARE.get(condition.relation):
            limit = self.scale.rank(bounds[0])
            return compare(limit, self.ranked) if self.scale.reversed else compare(self.ranked, limit)
        is_equal = np.isin(self.scale.show(self.ranked), bounds)
        return is_equal if condition.relation in ("=", "in") else ~is_equal & ~np.isnan(self.ranked)

    def show(self, index: Array) -> Array:
        return self.scale.show(self.ranked[index])


def _read_numbers(condition: Condition) -> Array:
    refusal = Unavailable(f"{quoted(condition.column)} holds numbers. Compare it with one, as in > 0.9.", "where")
    if condition.relation not in (*_COMPARE, "=", "≠", "in", "not in"):
        raise refusal
    try:
        return np.array([float(text) for text in condition.texts])
    except ValueError:
        raise refusal from None


def compute_column(model: ModelEvaluation, name: str) -> LabelColumn | ScoreColumn:
    """Return any of errdash's own columns but @change and the `LABEL_COLUMNS`, which need the other models."""
    decisions, rows = model.decisions, model.test_rows
    if name in ABOUT_CLASSES and not model.has_classes:
        raise Unavailable(f'{NO_CLASSES}, so there is no {quoted(name)}. Write "@outcome = wrong".', "where")
    match name:
        case "@truth":
            return LabelColumn(rows.truth, rows.classes)
        case "@prediction":
            predicted = scores.require_predicted(decisions.relabelled_rows.output)
            return LabelColumn(_drop_band(decisions, predicted), decisions.classes)
        case "@outcome":
            return LabelColumn(_code_outcomes(decisions), OUTCOMES)
        case "@cell":
            return LabelColumn(2 * decisions.flagged().view(np.int8) + decisions.class_question.event(), CELLS)
        case "@zone":
            return LabelColumn(
                np.where(decisions.routed_to_band(), np.int8(2), decisions.flagged().view(np.int8)), ZONES
            )
        case "@decision":
            return LabelColumn(decisions.actions(), ACTIONS)
        case "@score":
            score = model.class_question.score()
            return ScoreColumn(_drop_unscored(model, score.values), score.scale)
        case "@probability":
            return ScoreColumn(_drop_unscored(model, model.class_question.probability()), Scale("probability"))
        case "@top_probability":
            return ScoreColumn(_drop_unscored(model, clipped_confidence(rows)), Scale("top probability"))
        case "@error_score":
            return _compute_error_score(model)
        case "@cluster":
            clusters = find_clusters(rows)
            return LabelColumn(clusters.codes, clusters.names)
    return _find_variant_column(model, name)


def compute_changes(model: ModelEvaluation, baseline: ModelEvaluation, rival: ModelEvaluation) -> LabelColumn:
    """Return, for each test row of `model`, what the rival made of the baseline's answer."""
    before, after = (_align_outcomes(model, other) for other in (baseline, rival))
    by_outcomes = np.array([[2, 1, -1], [0, 2, -1], [-1, -1, -1]], np.int8)  # right, wrong or missing, twice
    return LabelColumn(by_outcomes[before, after], CHANGES)


def _align_outcomes(model: ModelEvaluation, other: ModelEvaluation) -> Array:
    outcomes = _code_outcomes(other.decisions)
    if other is model:
        return outcomes
    partners = find_partners(model, other)
    if partners is None:
        cause = f"The rows of {quoted(model.name)} and {quoted(other.name)} cannot be paired"
        raise Unavailable(f"{cause}, so none is fixed or broken. Give both files an id column.", "where")
    return np.append(outcomes, MISSING)[partners]


def _code_outcomes(decisions: Decisions) -> Array:
    return _drop_band(decisions, error_mask(decisions.relabelled_rows).view(np.int8))


def _drop_band(decisions: Decisions, codes: Array) -> Array:
    return codes if decisions.policy.band is None else np.where(decisions.in_band(), MISSING, codes)


def _drop_unscored(model: ModelEvaluation, values: Array) -> Array:
    unscored = model.test_rows.output.unscored
    return values if unscored is None else np.where(unscored, np.nan, values)


def _compute_error_score(model: ModelEvaluation) -> ScoreColumn:
    """In the units of the rows that choose the rule, which may show doubt where the test rows show confidence."""
    column = _score_decided_rows(model.decisions, model.policy.error_score or model.variant)
    rule = model.policy.rejection
    column = replace(column, scale=rule.scale if rule else model.tuning.decide(model.policy).error_question.scale())
    if not model.has_training_rows:
        return column
    return replace(
        column, ranked=np.where(learning.training_mask(model.all_rows, model.test_rows), np.nan, column.ranked)
    )


def compute_variant_column(model: ModelEvaluation, variant: Variant) -> ScoreColumn:
    """Confidence and margin are given as such, also where a page shows them as doubt."""
    column = _score_decided_rows(model.decisions, variant)
    scale = column.scale
    if _ranks_doubt(variant, scale) and not scale.reversed:
        name = variant.key.removesuffix("_computed")
        scale = Scale(name, complement, complement, reversed=True, is_probability=True)
    return ScoreColumn(_drop_unscored(model, column.ranked), scale)


def _find_variant_column(model: ModelEvaluation, name: str) -> ScoreColumn:
    for variant in model.variants:
        if name == _name_variant(variant):
            return compute_variant_column(model, variant)
    for variant in model.variants:
        if name == f"{_name_variant(variant)}_doubt":
            column = compute_variant_column(model, variant)
            if _ranks_doubt(variant, column.scale):
                return ScoreColumn(column.ranked, Scale(f"doubt (1 − {column.scale.name})"))
    own = [name for name in NAMES if model.has_classes or name not in ABOUT_CLASSES]
    known = [*own, *map(_name_variant, model.variants), *(name for name in model.test_rows.table if name[:1] == "@")]
    raise Unavailable(f"There is no column {quoted(name)}. Choose from {quote_list(known, 30)}.", "where")


def _ranks_doubt(variant: Variant, scale: Scale) -> bool:
    """Whether the ranked values are one minus the confidence or margin. A user's column of that name is not."""
    return variant.key.removesuffix("_computed") in ("confidence", "margin") and scale.is_probability


def _name_variant(variant: Variant) -> str:
    name = f"@{variant.key}"
    return f"{name}_variant" if name in NAMES else name


def name_variant_column(question: ErrorQuestion) -> str:
    """Return the column that holds a variant's scores in the units that this question shows."""
    scale = question.scale()
    is_shown_as_doubt = _ranks_doubt(question.variant, scale) and not scale.reversed
    return _name_variant(question.variant) + ("_doubt" if is_shown_as_doubt else "")


def _score_decided_rows(decisions: Decisions, variant: Variant) -> ScoreColumn:
    if decisions.policy.band is not None:
        return _score_outside_band(decisions, variant)
    score = ErrorQuestion(decisions.decided_rows, variant).score()
    return ScoreColumn(score.values, score.scale)


@cached
def _score_outside_band(decisions: Decisions, variant: Variant) -> ScoreColumn:
    is_decided = ~decisions.in_band()
    values = np.full(len(is_decided), np.nan)
    if not is_decided.any():
        return ScoreColumn(values, variant.compute(decisions.relabelled_rows).scale)
    score = ErrorQuestion(decisions.decided_rows, variant).score()
    values[is_decided] = score.values
    return ScoreColumn(values, score.scale)
