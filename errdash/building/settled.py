"""Writes down what building found out about a file's columns."""

from collections.abc import Sequence

import numpy as np

from errdash.building.draft import Draft
from errdash.data.layout import LabelColumns, Layout, ScoreColumns, ScoreKind, Unit
from errdash.data.output import ModelOutput
from errdash.metrics.arrays import Array, blocks
from errdash.schema.columns import Values
from errdash.schema.labels import Labels, parse_index, sort_labels


def layout_of(
    draft: Draft, values: Values, rows: Array | None, model: ModelOutput, truth: Array, scored: Sequence[str]
) -> Layout:
    """`scored` is the class of each position of the draft's matrix."""
    roles, kept = draft.roles, slice(None) if rows is None else rows

    def described(columns: tuple[str, ...], written: Labels, codes: Array) -> LabelColumns:
        found = _meanings(written.names, written.codes[kept], codes, model.classes)
        return LabelColumns(columns, _with_unseen(found, (scored, roles.classes, model.classes)))

    scores = _scores(draft, values, kept, model, tuple(scored))
    if model.is_graded:
        return Layout(scores, truth=LabelColumns((roles.correct,)) if roles.correct else None, is_graded=True)
    said = None
    if roles.pred and model.predicted is not None:
        said = described((roles.pred,), values.labels(roles.pred), model.predicted)
    return Layout(scores, said, described(roles.truth_columns, draft.truth, truth))


def _scores(
    draft: Draft, values: Values, kept: Array | slice, model: ModelOutput, scored: tuple[str, ...]
) -> ScoreColumns | None:
    columns, single, matrix = draft.roles.score_columns, model.single_score, draft.matrix
    if matrix is not None:
        keys = (matrix.names or ()) if columns[0] in values.sheet.blocks else ()
        if single is not None:
            return ScoreColumns(columns, "raw", scored, keys=keys, cut=single.cut)
        unit = "plain" if matrix.are_logits else unit_of(matrix.values[kept])
        kind: ScoreKind = "logits" if matrix.are_logits else "probabilities"
        return ScoreColumns(columns, kind, scored, unit, keys, None, model.members is not None, matrix.classes_first)
    if draft.vector is None:
        return None
    written = draft.vector[kept]
    if single is not None:
        unit = unit_of(written) if single.kind == "probability" else "plain"
        return ScoreColumns(columns, single.kind, (model.classes[single.class_code],), unit, cut=single.cut)
    assert model.confidence is not None
    is_logarithm = written.max() <= 0 and not np.array_equal(written, model.confidence)
    return ScoreColumns(columns, "confidence", unit="logarithm" if is_logarithm else unit_of(written))


def unit_of(probabilities: Array) -> Unit:
    """Of values that were accepted as probabilities: past 1 they are either percentages or refused."""
    return "percent" if probabilities.max() > 1.5 else "plain"


def _meanings(names: Sequence[str], written: Array, codes: Array, classes: Sequence[str]) -> dict[str, str]:
    code_of = np.full(len(names), -1)
    for block in blocks(len(codes)):
        code_of[written[block]] = codes[block]
        if code_of.min() >= 0:
            break
    found = {name: classes[code] for name, code in zip(names, code_of.tolist(), strict=True) if code >= 0}
    return {name: found[name] for name in sort_labels(found)}


def _with_unseen(found: dict[str, str], orders: Sequence[Sequence[str]]) -> dict[str, str]:
    """Where the labels are places in a list of the classes, so are those that no row happened to have."""
    if all(name == meaning for name, meaning in found.items()) or None in map(parse_index, found):
        return found
    counted = ({str(at): name for at, name in enumerate(order, first)} for order in orders for first in (0, 1))
    return next((places for places in counted if found.items() <= places.items()), found)
