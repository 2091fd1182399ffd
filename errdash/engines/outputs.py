"""What to ask an engine about one model, and how the reader is to take the answer.

Cells can keep one score only: two finely rounded scores together would tell almost every row apart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np
import pandas as pd

from errdash.data.dataset import Dataset
from errdash.data.layout import ScoreColumns
from errdash.data.scores import Score
from errdash.data.variants import Variant
from errdash.engines.formulas import OF_LOGITS, OF_PROBABILITIES, Steps, softmax
from errdash.engines.reduction import ROWS, Grid, number
from errdash.engines.table import EngineUpload
from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.schema.assignment import Roles
from errdash.schema.columns import Values
from errdash.tables import columnar
from errdash.tables.upload import Sheet
from errdash.wording import quoted

_BEST, _WRONGNESS = "predicted class", "errdash wrongness"
_STEP_OF_ODDS, _STEP_OF_RAW = 2.0**-14, 2.0**-15


class Uncountable(Exception):
    """Cells cannot hold this, so the sample stands in. The message names it, as the subject of a sentence."""


@dataclass(frozen=True, eq=False)
class Kept:
    """The labels and the one score that stand for a model."""

    roles: Roles
    keys: dict[str, nw.Expr]
    column: str | None  # what the score is called
    score: nw.Expr | None
    grid: Grid
    meanings: dict[str, dict[str, str]]  # by column, the class that each label stands for
    absent: str = ""  # what that leaves out, as a sentence
    steps: Sequence[Mapping[str, nw.Expr]] = ()
    variant: Variant | None = None  # a built-in one that the score is

    def sheet(self, cells: pd.DataFrame) -> Sheet:
        sheet = columnar.sheet_from_frame(cells)
        values, named = Values(sheet), {}
        for column, meanings in self.meanings.items():
            labels = values.labels(column)
            names = np.array([*(meanings.get(name, name) for name in labels.names), None], object)
            named[column] = pd.Categorical(names)[labels.codes]
        return replace(sheet, frame=sheet.frame.assign(**named))


def kept(upload: EngineUpload, dataset: Dataset, roles: Roles, wanted: int | None, variant: Variant | None) -> Kept:
    """`model` is the sample's. The score is the `variant`, else that of the class `wanted`, else the model's own."""
    layout, stated = dataset.layout, dataset.layout.scores
    assert layout.truth is not None or layout.is_multi_label
    if layout.truth is None or layout.is_multi_label or set(layout.truth.columns) & set(upload.table().blocks):
        raise Uncountable("A truth with several labels or a vector in each row")
    pred = layout.pred.columns[0] if layout.pred else None
    by_model = layout.model[0] if layout.model else None
    keys = {name: nw.col(name) for name in (*layout.truth.columns, pred, by_model) if name}
    base = Roles(truth=roles.truth, one_hot=roles.one_hot, classes=roles.classes, types=roles.types, exact=True)
    base = replace(base, pred=pred, model=by_model, count=ROWS)
    if layout.is_graded:
        base = replace(base, correct=layout.truth.columns[0])
    found = Kept(base, keys, None, None, Grid(1), {})
    if stated is not None:
        found = (_of_classes if len(stated.classes) > 1 else _of_one)(upload, dataset, found, stated, wanted)
    if variant is None:
        return found
    if variant.key in dataset.output.user_variants:
        is_wrongness = dataset.output.user_variants[variant.key].higher_is_wrong
        score, values = numbers(upload, variant.key), _column(upload, variant.key)
        return _of_variant(dataset, found, variant.key, score, _raw_grid(values, None), is_wrongness)
    return _of_built_in(upload, dataset, found, variant)


def numbers(upload: EngineUpload, column: str) -> nw.Expr:
    kind = upload.frame.collect_schema().get(column)
    if kind is None or not (kind.is_numeric() or kind == nw.Boolean):
        raise InputError(f"{quoted(column)} is no column of numbers in the engine. Cast it to one there.")
    return number(nw.col(column))


def _column(upload: EngineUpload, name: str) -> Array:
    return Values(upload.table()).numbers(name).astype(float)


def _raw_grid(values: Array, cut: float | None) -> Grid:
    low, middle, high = np.quantile(values[np.isfinite(values)], [0.25, 0.5, 0.75], method="nearest")
    return Grid(_STEP_OF_RAW, None, float(middle if cut is None else cut), float(high - low) or 1)


def _of_one(upload: EngineUpload, dataset: Dataset, base: Kept, stated: ScoreColumns, _: int | None) -> Kept:
    column = stated.columns[0]
    score = numbers(upload, column)
    if stated.kind == "confidence":
        roles = replace(base.roles, confidence=column)
    else:
        role = {"probability": "probabilities", "logit": "logits", "raw": "score"}[stated.kind]
        roles = replace(base.roles, score_label=stated.classes[0], **{role: (column,)})  # type: ignore[arg-type]
    if stated.kind in ("logit", "raw"):
        return replace(
            base, roles=roles, column=column, score=score, grid=_raw_grid(_column(upload, column), stated.cut)
        )
    score = score / 100 if stated.unit == "percent" else score.exp() if stated.unit == "logarithm" else score
    return replace(base, roles=roles, column=column, score=score, grid=Grid(_STEP_OF_ODDS, 1))


def _of_classes(upload: EngineUpload, dataset: Dataset, base: Kept, stated: ScoreColumns, wanted: int | None) -> Kept:
    layout, classes = dataset.layout, stated.classes
    if stated.has_members or stated.kind == "raw" or len(set(stated.columns)) not in (1, len(classes)):
        raise Uncountable("An ensemble's scores, or a pair of margins,")
    each = _by_class(upload, stated)
    top = nw.max_horizontal(*each)
    is_whole = ~nw.any_horizontal(*(one.is_null() for one in each), ignore_nulls=True) & top.is_finite()
    keys, roles = dict(base.keys), replace(base.roles, classes=tuple(classes))
    meanings = {
        part.columns[0]: dict(part.meanings) for part in (layout.truth, layout.pred) if part and len(part.columns) == 1
    }
    if roles.pred is None:
        places = [dataset.classes.index(name) for name in classes]  # a tie goes to the first class, not column
        first = nw.min_horizontal(*(nw.when(one == top).then(nw.lit(at)) for at, one in zip(places, each, strict=True)))
        keys[_BEST], roles = nw.when(is_whole).then(first).otherwise(nw.lit(places[0])), replace(roles, pred=_BEST)
        meanings[_BEST] = {str(at): name for at, name in zip(places, classes, strict=True)}
    if len(classes) == 2 or wanted is not None:
        label = classes[1] if wanted is None else dataset.classes[wanted]
        if label not in classes:
            raise InputError(f"The class {quoted(label)} has no score. Choose another positive label.", "positive")
        own, column = each[classes.index(label)], f"P({label})"
        roles = replace(roles, probabilities=(column,), score_label=label)
        absent = f"Only the probability of {quoted(label)} is kept, so a threshold judges it against all others. "
        absent += "For the confidence, choose no positive label and no threshold."
    else:
        own, column = top if layout.pred is None else _of_predicted(upload, dataset, each), "confidence"
        roles = replace(roles, confidence=column)
        absent = "Only the predicted class's probability is kept. For one class's curves, make it the positive label."
    if stated.kind == "logits":
        own = (own - top).exp() / nw.sum_horizontal(*((one - top).exp() for one in each))
    else:  # a score out of range takes the place of the kept one, so that the reader refuses it
        least = nw.min_horizontal(*each)
        own = nw.when(least < -0.01).then(least).when(top > 1.01).then(top).otherwise(own)
    score, absent = nw.when(is_whole).then(own), "" if len(classes) == 2 else absent
    return Kept(roles, keys, column, score, Grid(_STEP_OF_ODDS, 1), meanings, absent)


def _by_class(upload: EngineUpload, stated: ScoreColumns) -> list[nw.Expr]:
    column = stated.columns[0]
    if len(stated.columns) > 1:
        each = [numbers(upload, name) for name in stated.columns]
    elif upload.frame.collect_schema().get(column) in (nw.List(nw.Float64), nw.List(nw.Float32)):
        each = [number(nw.col(column).list.get(at)) for at in range(len(stated.classes))]
    else:
        raise InputError(f"{quoted(column)} is no list of numbers in the engine. Give it a column for each class.")
    return [one / 100 for one in each] if stated.unit == "percent" else each


def _of_predicted(upload: EngineUpload, dataset: Dataset, each: list[nw.Expr]) -> nw.Expr:
    """The score of the table's own label. One that the sample lacks must be the top class."""
    pred, stated = dataset.layout.pred, dataset.layout.scores
    assert pred is not None and stated is not None and dataset.output.predicted is not None
    column = pred.columns[0]
    written = upload.table().frame[column].iloc[dataset.numbers() - 1]
    is_number = upload.frame.collect_schema()[column].is_numeric()
    label = nw.col(column) if is_number else nw.col(column).cast(nw.String)
    pairs = pd.DataFrame({"written": written.tolist(), "code": dataset.output.predicted}).drop_duplicates()
    picked = [
        nw.when(label == (float(text) if is_number else str(text))).then(each[stated.classes.index(name)])
        for text, code in zip(pairs["written"], pairs["code"], strict=True)
        if (name := dataset.classes[code]) in stated.classes
    ]
    return nw.coalesce(*picked, nw.max_horizontal(*each))


def _of_built_in(upload: EngineUpload, dataset: Dataset, base: Kept, variant: Variant) -> Kept:
    stated, key, steps = dataset.layout.scores, variant.key.removesuffix("_computed"), Steps(upload.frame)
    if stated is None or len(stated.classes) < 2 or key not in OF_PROBABILITIES | OF_LOGITS:
        raise Uncountable(f"The variant {quoted(variant.label)}")
    each, sampled = steps.all(_by_class(upload, stated)), variant.compute(dataset)
    if key in OF_LOGITS:
        score, grid = OF_LOGITS[key](steps, each), _raw_grid(sampled.values, None)
    else:
        score = OF_PROBABILITIES[key](steps, softmax(steps, each) if stated.kind == "logits" else each)
        grid = Grid(_STEP_OF_ODDS, max(1, np.log(len(each))) if key == "entropy" else 1)
    assert base.score is not None
    found = _of_variant(dataset, base, _WRONGNESS, nw.when(~base.score.is_null()).then(score), grid, True)
    read = replace(variant, compute=lambda rows: Score(rows.output.user_variants[_WRONGNESS].values, sampled.scale))
    return replace(found, steps=steps.taken, variant=read, absent=_only(variant.label))


def _only(name: str) -> str:
    return f"Only {quoted(name)} is kept. For calibration and the classes' curves, choose the first variant."


def _of_variant(dataset: Dataset, base: Kept, name: str, score: nw.Expr, grid: Grid, is_wrongness: bool) -> Kept:
    roles = replace(base.roles, probabilities=(), logits=(), score=(), confidence=None, score_label=None)
    keys, meanings, single = dict(base.keys), dict(base.meanings), dataset.output.single_score
    if roles.pred is None and not dataset.is_graded:
        if single is None or single.cut is None or base.score is None or len(dataset.classes) != 2:
            raise Uncountable("A scoring variant without predicted labels")
        keys[_BEST], roles = (base.score >= single.cut).cast(nw.Int32), replace(roles, pred=_BEST)
        meanings[_BEST] = {"1": dataset.classes[single.class_code], "0": dataset.classes[1 - single.class_code]}
    elif base.score is not None:  # rows without the model's own score stay left out
        first = roles.pred or str(roles.correct)
        keys[first] = nw.when(~base.score.is_null()).then(keys[first])
    roles = replace(roles, wrongness=(name,)) if is_wrongness else replace(roles, sureness=(name,))
    return Kept(roles, keys, name, score, grid, meanings, "" if base.score is None else _only(name))
