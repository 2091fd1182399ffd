"""Short ways to read a table that is typed on one line."""

from dataclasses import replace

import numpy as np

from errdash.building.interpretation import interpret
from errdash.building.labels import read_codes
from errdash.building.scores import build_output, predict_all_right, read_scores
from errdash.data.dataset import Dataset, scored_rows
from errdash.schema.assignment import Roles
from errdash.schema.columns import Values
from errdash.tables.load import load_text


def models(rows: str, positive: str | None = None, **roles) -> tuple[Dataset, ...]:
    """Rows are separated by slashes. The resolved roles, and the layout, must each give the same models again."""
    upload = load_text(rows.replace(" / ", "\n"))
    reading = interpret(upload, Roles(**roles), positive=positive)
    again = interpret(upload, replace(reading.roles, exact=True))
    for first, second in zip(reading.models, again.models, strict=True):
        for field in ("name", "classes", "column_roles", "source"):
            assert getattr(first, field) == getattr(second, field)
        assert np.array_equal(first.output.predicted, second.output.predicted)
        assert first.output.user_variants.keys() == second.output.user_variants.keys()
        if first.labels is None:
            assert_layout_reads_the_same(first, upload.table())
    return reading.models


def assert_layout_reads_the_same(dataset, sheet):
    """The judged rows, read as a saved rule reads new ones, give the same labels and scores."""
    dataset = scored_rows(dataset)
    layout, classes, rows = dataset.layout, dataset.classes, dataset.numbers() - 1
    blocks = {name: replace(block, values=block.values[rows]) for name, block in sheet.blocks.items()}
    values = Values(replace(sheet, frame=sheet.frame.iloc[rows].reset_index(drop=True), blocks=blocks))
    assert np.array_equal(read_codes(values, layout.truth, layout, classes), dataset.truth)
    predicted = predict_all_right(len(rows)) if layout.is_graded else None
    if layout.pred:
        predicted = read_codes(values, layout.pred, layout, classes)
    scores = read_scores(values, layout, classes)[0] if layout.scores else None
    output = build_output(layout, classes, predicted, scores, {})
    for field in ("predicted", "probabilities", "logits", "confidence", "members"):
        assert np.array_equal(getattr(output, field), getattr(dataset.output, field)), field
    if single := dataset.output.single_score:
        is_finite = np.isfinite(scores)  # a rule has stand-ins for the others
        assert np.array_equal(output.single_score.values[is_finite], single.values[is_finite])
        assert (output.single_score.class_code, output.single_score.cut) == (single.class_code, single.cut)


def model(rows: str, positive: str | None = None, **roles) -> Dataset:
    (only,) = models(rows, positive, **roles)
    return only


def says(read: Dataset, words: str) -> bool:
    return any(words in check.text for check in read.checks)
