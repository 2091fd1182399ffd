"""What to ask an engine about one model, and how the reader is to take the answer.

Cells can keep one score only: two finely rounded scores together would tell almost every row apart.
`sample` is always the model as it was read from the engine's sample.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.special import expit

from errdash.building import sampling_columns
from errdash.data import scores, variants
from errdash.data.columns import kind_of
from errdash.data.conditions import Condition, filter_rows
from errdash.data.dataset import Dataset
from errdash.data.derived_columns import needs_pictures
from errdash.data.grouping import Grouping, group_column, has_ranges
from errdash.data.layout import ScoreColumns
from errdash.data.scores import Score
from errdash.data.variants import Variant
from errdash.engines.columns import select_column
from errdash.engines.formulas import OF_LOGITS, OF_PROBABILITIES, OF_SOFTMAX, Steps, log_odds
from errdash.engines.reduction import ROWS, Grid, Query, to_float
from errdash.engines.upload import EngineUpload
from errdash.metrics.arrays import Array
from errdash.options import COSTS, DECISION_OPTIONS, REJECT_OPTIONS, Options, parse_column_names
from errdash.problems import InputError, Unavailable
from errdash.schema import run_column, split_columns
from errdash.schema.assignment import NO_COLUMNS, Roles, match_column
from errdash.schema.classes import guess_positive
from errdash.schema.columns import Values
from errdash.schema.labels import find_label
from errdash.wording import quoted

_PREDICTED, _WRONGNESS, _LOG_ODDS = "predicted class", "errdash wrongness", "errdash log-odds"
_ODDS_STEP, _RAW_STEP = 2.0**-14, 2.0**-15
_LOG_ODDS_SPREAD = 4


class Uncountable(Exception):
    """Cells cannot hold this, so the sample stands in. The message names it, as the subject of a sentence."""


@dataclass(frozen=True)
class Request:
    """All that the options need of the cells. Options with equal requests share one count."""

    positive: int | None  # the class whose score is kept
    variant: Variant | None  # None where the model's own score gives it
    exact_columns: tuple[str, ...]  # every value is kept
    cuts: tuple[tuple[str, tuple[Any, ...]], ...]  # of these columns, only the side of each bound is kept
    weight: str | None
    range_columns: tuple[str, ...]  # whose subgroups are ranges
    ranges: Mapping[str, Grouping] = field(compare=False)  # their bounds are among the cuts


@dataclass(frozen=True, eq=False)
class ModelQuery:
    """The labels and the one score that stand for a model."""

    query: Query
    roles: Roles  # of the cells' columns
    score_column: str | None = None
    grid: Grid = field(default=Grid(1))
    class_names: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by column, what each label stands for
    kept_score: str = ""  # in words, where others are left out
    variant: Variant | None = None  # a built-in one that the score is
    # Logits are counted as log-odds, since probabilities would round the surest rows into one tie.
    is_log_odds: bool = False


def make_request(upload: EngineUpload, sample: Dataset, options: Options) -> Request:
    """A column that the sample lacks is left for the usual error."""
    positive, variant = _choose_score(sample, options)
    columns = [name for name in sample.table if name in upload.schema]
    conditions = [Condition.parse(text) for text in (*(options.where or ()), *(options.choose_on or ()))]
    for condition in conditions:
        if needs_pictures(sample, condition.column):
            raise Uncountable(f"A condition on the {condition.column}")
        condition.holds(sample.table)  # refuses a faulty one
    named = [cost for cost in options.given(*COSTS).values() if isinstance(cost, str)] + [options.run or ""]
    exact = {*run_column.list_candidates(sample), *filter(None, (match_column(name, columns) for name in named))}
    exact |= {column.name for column in split_columns.find_training_columns(sample) if column.name in columns}
    where = tuple(conditions[: len(options.where or ())])
    ranges, filtered = {}, split_columns.drop_training_rows(sample, frozenset(part.column for part in where))
    with suppress(Unavailable):
        filtered = filter_rows(filtered, where)
    broken_down = parse_column_names([*(options.by or ()), *(options.fail_if_worse_in or ())], columns)
    for name in set(broken_down).intersection(columns):
        if name in sample.texts or name in sample.media:
            raise Uncountable(f"A breakdown by {quoted(name)}")
        if has_ranges(filtered.table[name]):
            ranges[name] = group_column(filtered, name)
            conditions += [condition for where in ranges[name].wheres for condition in where or ()]
        else:
            exact.add(name)
    bounds: dict[str, set[Any]] = {}
    for condition in conditions:
        name, dtype = condition.column, upload.schema.get(condition.column)
        if dtype is None:
            raise Uncountable(f"A condition on {quoted(name)}")
        if dtype.is_numeric() and kind_of(sample.table[name]) == "number":
            bounds.setdefault(name, set()).update(map(float, condition.texts))
        elif isinstance(dtype, nw.Datetime):
            zone = sample.table[name].dt.tz  # a condition is in the column's own time
            times = (pd.Timestamp(text).to_pydatetime().replace(tzinfo=zone) for text in condition.texts)
            bounds.setdefault(name, set()).update(times)
        else:
            exact.add(name)
    weight = sampling_columns.choose_weight(sample, options)
    if weight is not None:
        _read_numbers(upload, weight)  # refuses text
    cuts = tuple((name, tuple(sorted(bounds[name]))) for name in sorted(bounds.keys() - exact))
    return Request(positive, variant, tuple(sorted(exact)), cuts, weight, tuple(sorted(ranges)), ranges)


def _choose_score(sample: Dataset, options: Options) -> tuple[int | None, Variant | None]:
    """Return the class whose score is needed, and the variant unless the model's own score gives it."""
    if options.learn:
        raise Uncountable("Learning an error predictor")
    own_variants = (None, *(variant.key for variant in variants.list_variants(sample)), *sample.output.user_variants)
    if sample.embedding is not None and (options.has("reference") or options.variant not in own_variants):
        raise Uncountable("Comparing embeddings")
    has_decision = options.has(*DECISION_OPTIONS)
    positive = None if options.positive is None else find_label(sample.classes, options.positive)
    if positive is None and (len(sample.known_classes) == 2 or (has_decision and sample.output.single_score)):
        with suppress(InputError):  # a faulty weight is refused later, with its rows in the whole table
            sample = sampling_columns.apply_sampling(sample, options)
        positive = guess_positive(sample)
    # A raw score has no variants until a threshold gives it labels.
    available = variants.list_variants(sample) or [
        variants.user_variant(sample.output, column) for column in sample.output.user_variants if has_decision
    ]
    variant = next((variant for variant in available if variant.key == options.variant), None)
    if len(sample.classes) > 2 and positive is not None and scores.has_distribution(sample.output):
        if variant is not None or options.has(*REJECT_OPTIONS):
            raise Uncountable("One class's probability together with a score for errors")
        if has_decision:  # the rows below the threshold go to the likeliest of the other classes
            raise Uncountable("A threshold on one of several classes")
    if sample.layout.scores is None:
        variant = variant or next(iter(available), None)
    elif variant is not None and variant.key.removesuffix("_computed") in ("confidence", "distance"):
        variant = variant if variant.key in sample.output.user_variants else None
    if variant is not None and has_decision:
        raise Uncountable(f"A decision threshold together with the variant {quoted(variant.label)}")
    has_class_scores = sample.layout.scores is not None and len(sample.layout.scores.classes) > 1
    if options.choose_on_file and (has_class_scores or variant is not None):  # cells would not read as that file does
        raise Uncountable("Choosing on another file, with several scores a row,")
    return positive, variant


def build_query(
    upload: EngineUpload, roles: Roles, models: Sequence[Dataset], sample: Dataset, request: Request
) -> ModelQuery:
    """Return the query for `sample`, which is one of the table's `models`."""
    model, columns = _query_labels(upload, roles, sample), sample.layout.scores
    if columns is not None and len(columns.classes) > 1:
        model = _add_class_scores(upload, sample, model, columns, request.positive)
    elif columns is not None:
        model = _add_single_score(upload, model, columns)
    if request.variant is not None:
        model = _score_by_variant(upload, sample, model, request.variant)

    keys = {name: select_column(name) for name in request.exact_columns} | dict(model.query.keys)
    cuts = {name: bounds for name, bounds in request.cuts if name not in keys}
    if model.score_column in (*request.exact_columns, *dict(request.cuts)) or request.weight in (*keys, *cuts):
        raise Uncountable("A filter or subgroup on the score or on the weight")
    # Where unanswered rows are skipped, a row that one model of a table lacks is left out of all.
    other_scores = [other.layout.scores for other in models if other.layout.scores != columns]
    other_columns = {name for other in other_scores if other for name in other.columns} - set(upload.table().blocks)
    gaps = [_read_numbers(upload, name).is_null() for name in sorted(other_columns)]
    score = model.query.score
    if gaps and score is not None and roles.unanswered == "skip":
        score = nw.when(~nw.any_horizontal(*gaps, ignore_nulls=True)).then(score)
    count = None if sample.layout.count == request.weight else sample.layout.count
    unit = 1 if request.weight is None else sampling_columns.find_weight_unit(sample.table[request.weight])
    return replace(model, query=Query(keys, score, cuts, count, request.weight, model.query.steps, weight_unit=unit))


def _query_labels(upload: EngineUpload, roles: Roles, sample: Dataset) -> ModelQuery:
    layout = sample.layout
    if layout.truth is None or layout.is_multi_label or set(layout.truth.columns) & set(upload.table().blocks):
        raise Uncountable("A truth with several labels or a vector in each row")
    if len(layout.unknown) > 1:
        raise Uncountable("A truth with several unknown classes")
    wanted_unknown, pred = roles.unknown, layout.pred.columns[0] if layout.pred else None
    model_column = layout.model[0] if layout.model else None
    correct = layout.truth.columns[0] if layout.is_graded else None
    keys = {name: select_column(name) for name in (*layout.truth.columns, pred, model_column) if name}
    roles = Roles(**{role: getattr(roles, role) for role in ("truth", "one_hot", "classes", "types", "unanswered")})
    roles = replace(roles, unknown=next(iter(layout.unknown), wanted_unknown), embedding=NO_COLUMNS[0])
    roles = replace(roles, text=NO_COLUMNS, media=NO_COLUMNS)
    return ModelQuery(
        Query(keys), replace(roles, pred=pred, correct=correct, model=model_column, count=ROWS, exact=True)
    )


def _add_single_score(upload: EngineUpload, model: ModelQuery, columns: ScoreColumns) -> ModelQuery:
    column = columns.columns[0]
    score, grid = _read_numbers(upload, column), Grid(_ODDS_STEP, 1)
    if columns.kind == "confidence":
        roles = replace(model.roles, confidence=column)
    else:
        role = {"probability": "probabilities", "logit": "logits", "raw": "score"}[columns.kind]
        roles = replace(model.roles, score_label=columns.classes[0], **{role: (column,)})  # type: ignore[arg-type]
    if columns.kind in ("logit", "raw"):
        grid = _make_raw_grid(Values(upload.table()).numbers(column), columns.cut)
    elif columns.unit == "percent":
        score = score / 100
    elif columns.unit == "logarithm":
        score = score.exp()
    return ModelQuery(Query(model.query.keys, score), roles, column, grid)


def _add_class_scores(
    upload: EngineUpload, sample: Dataset, model: ModelQuery, columns: ScoreColumns, positive: int | None
) -> ModelQuery:
    """Keep the positive class's probability, or else the predicted class's."""
    layout, classes = sample.layout, columns.classes
    if columns.has_members or columns.kind == "raw" or len(set(columns.columns)) not in (1, len(classes)):
        raise Uncountable("An ensemble's scores, or a pair of margins,")
    steps, are_logits, variant = Steps(upload.frame), columns.kind == "logits", None
    by_class = steps.all(_read_class_scores(upload, columns))
    top = steps.one(nw.max_horizontal(*by_class))
    is_complete = ~nw.any_horizontal(*(score.is_null() for score in by_class), ignore_nulls=True) & top.is_finite()
    keys, roles = dict(model.query.keys), replace(model.roles, classes=tuple(classes))
    label_columns = [labels for labels in (layout.truth, layout.pred) if labels and len(labels.columns) == 1]
    class_names = {labels.columns[0]: dict(labels.meanings) for labels in label_columns}
    if roles.pred is None:
        codes = [sample.classes.index(name) for name in classes]  # a tie goes to the first class, not column
        top_codes = (nw.when(score == top).then(nw.lit(code)) for code, score in zip(codes, by_class, strict=True))
        keys[_PREDICTED] = nw.when(is_complete).then(nw.min_horizontal(*top_codes))
        class_names[_PREDICTED] = dict(zip(map(str, codes), classes, strict=True))
        roles = replace(roles, pred=_PREDICTED)
    if len(classes) == 2 or positive is not None:
        label = classes[1] if positive is None else sample.classes[positive]
        if label not in classes:
            raise InputError(f"The class {quoted(label)} has no score. Choose another positive label.", "positive")
        kept, column = by_class[classes.index(label)], f"P({label})"
        roles = replace(roles, score_label=label)
        roles = replace(roles, logits=(column,)) if are_logits else replace(roles, probabilities=(column,))
        kept_score = "" if len(classes) == 2 else f"the probability of {quoted(label)}"
    else:
        kept, column = top if layout.pred is None else _pick_predicted(upload, sample, by_class), "confidence"
        roles = replace(roles, confidence=column)
        kept_score = "the predicted class's probability"
        if are_logits:
            column, variant = _LOG_ODDS, _count_confidence(sample)
            roles = replace(roles, sureness=(column,))
    if are_logits:
        kept, grid = log_odds(steps, steps.one(kept), by_class), Grid(_RAW_STEP, None, 0, _LOG_ODDS_SPREAD)
    else:  # a score out of range takes the place of the kept one, so that the reader refuses it
        least, grid = nw.min_horizontal(*by_class), Grid(_ODDS_STEP, 1)
        kept = nw.when(least < -0.01).then(least).when(top > 1.01).then(top).otherwise(kept)
    query = Query(keys, nw.when(is_complete).then(kept), steps=steps.taken)
    return ModelQuery(query, roles, column, grid, class_names, kept_score, variant, are_logits)


def _count_confidence(sample: Dataset) -> Variant:
    """Return the confidence as it is read from cells that hold the predicted class's log-odds."""
    variant = variants.list_variants(sample)[0]
    scale = variant.compute(sample).scale

    def compute(rows: Dataset) -> Score:
        sureness = rows.output.user_variants[_LOG_ODDS].values
        return Score(variants.keep_above_underflow(expit(-sureness), -sureness), scale)

    return replace(variant, compute=compute)


def _pick_predicted(upload: EngineUpload, sample: Dataset, by_class: list[nw.Expr]) -> nw.Expr:
    """Return the score of the table's own predicted label. A label that the sample lacks must be the top class."""
    pred, columns = sample.layout.pred, sample.layout.scores
    assert pred is not None and columns is not None and sample.output.predicted is not None
    column = pred.columns[0]
    texts = upload.table().frame[column].iloc[sample.numbers() - 1]
    is_number = upload.schema[column].is_numeric()
    label = select_column(column) if is_number else select_column(column).cast(nw.String)
    pairs = pd.DataFrame({"text": texts.tolist(), "code": sample.output.predicted}).drop_duplicates()
    picks = [
        nw.when(label == (float(text) if is_number else str(text))).then(by_class[columns.classes.index(name)])
        for text, code in zip(pairs["text"], pairs["code"], strict=True)
        if code >= 0 and (name := sample.classes[code]) in columns.classes
    ]
    return nw.coalesce(*picks, nw.max_horizontal(*by_class))


def _score_by_variant(upload: EngineUpload, sample: Dataset, model: ModelQuery, variant: Variant) -> ModelQuery:
    """Keep the variant in place of the model's own score."""
    roles = replace(model.roles, probabilities=(), logits=(), score=(), confidence=None, score_label=None, sureness=())
    keys, class_names, own_score = dict(model.query.keys), dict(model.class_names), model.query.score
    if (signal := sample.output.user_variants.get(variant.key)) is not None:
        column, name = variant.key, variant.key
        query = Query(keys, _read_numbers(upload, column), steps=model.query.steps)
        grid, built_in = _make_raw_grid(Values(upload.table()).numbers(column)), None
    else:
        column, name = _WRONGNESS, variant.label
        query, grid, built_in = _query_built_in(upload, sample, model.query, variant)
    if roles.pred is None and not sample.is_graded:
        single = sample.output.single_score
        if single is None or single.cut is None or own_score is None or len(sample.classes) != 2:
            raise Uncountable("A scoring variant without predicted labels")
        keys[_PREDICTED] = (own_score >= single.cut).cast(nw.Int32)
        class_names[_PREDICTED] = {"1": sample.classes[single.class_code], "0": sample.classes[1 - single.class_code]}
        roles = replace(roles, pred=_PREDICTED)
    elif own_score is not None and roles.unanswered != "skip":  # without it, a row is the most doubtful
        assert query.score is not None
        query = replace(query, score=nw.when(~own_score.is_null()).then(query.score))
    elif own_score is not None:  # rows without the model's own score stay left out
        answer = roles.pred or str(roles.correct)
        keys[answer] = nw.when(~own_score.is_null()).then(keys[answer])
    is_wrongness = signal is None or signal.higher_is_wrong
    roles = replace(roles, wrongness=(column,)) if is_wrongness else replace(roles, sureness=(column,))
    kept_score = "" if own_score is None else quoted(name)
    return ModelQuery(replace(query, keys=keys), roles, column, grid, class_names, kept_score, built_in)


def _query_built_in(
    upload: EngineUpload, sample: Dataset, query: Query, variant: Variant
) -> tuple[Query, Grid, Variant]:
    """Return the query that computes the variant, its grid, and the variant as it is read from the cells."""
    columns, key, steps = sample.layout.scores, variant.key.removesuffix("_computed"), Steps(upload.frame)
    if columns is None or query.score is None or len(columns.classes) < 2 or key not in OF_PROBABILITIES | OF_LOGITS:
        raise Uncountable(f"The variant {quoted(variant.label)}")
    by_class, sampled = steps.all(_read_class_scores(upload, columns)), variant.compute(sample)
    if key in OF_LOGITS:
        score, grid = OF_LOGITS[key](steps, by_class), _make_raw_grid(sampled.values)
    else:
        score = (OF_SOFTMAX if columns.kind == "logits" else OF_PROBABILITIES)[key](steps, by_class)
        grid = Grid(_ODDS_STEP, max(1, np.log(len(by_class))) if key == "entropy" else 1)
    counted = replace(variant, compute=lambda rows: Score(rows.output.user_variants[_WRONGNESS].values, sampled.scale))
    return (
        replace(query, score=nw.when(~query.score.is_null()).then(score), steps=[*query.steps, *steps.taken]),
        grid,
        counted,
    )


def _read_numbers(upload: EngineUpload, column: str) -> nw.Expr:
    dtype = upload.schema.get(column)
    if dtype is None or not (dtype.is_numeric() or dtype == nw.Boolean):
        raise InputError(f"{quoted(column)} is no column of numbers in the engine. Cast it to one there.")
    return to_float(select_column(column))


def _read_class_scores(upload: EngineUpload, columns: ScoreColumns) -> list[nw.Expr]:
    first = columns.columns[0]
    if columns.is_split_single:
        second = _read_numbers(upload, first)
        second = second.exp() if columns.unit == "logarithm" else second / 100 if columns.unit == "percent" else second
        return [second / -2, second / 2] if columns.kind == "logits" else [1 - second, second]
    if len(columns.columns) > 1:
        by_class = [_read_numbers(upload, name) for name in columns.columns]
    elif isinstance(dtype := upload.schema.get(first), nw.List | nw.Array) and dtype.inner.is_numeric():
        vector = select_column(first).cast(nw.List(nw.Float64()))
        by_class = [to_float(vector.list.get(place)) for place in range(len(columns.classes))]
    else:
        raise InputError(f"{quoted(first)} is no list of numbers in the engine. Give it a column for each class.")
    return [score / 100 for score in by_class] if columns.unit == "percent" else by_class


def _make_raw_grid(values: Array, cut: float | None = None) -> Grid:
    finite = values[np.isfinite(values)].astype(float)
    low, middle, high = np.quantile(finite, [0.25, 0.5, 0.75], method="nearest")
    return Grid(_RAW_STEP, None, float(middle if cut is None else cut), float(high - low) or 1)
