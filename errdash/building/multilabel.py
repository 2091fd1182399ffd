"""Roles and a sheet to Predictions in which a row can have several labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from errdash.building.label_sets import Grid, are_flags, flag_column, read_sets
from errdash.building.matrices import as_probabilities
from errdash.building.settled import unit_of
from errdash.data.dataset import Dataset
from errdash.data.layout import LabelColumns, Layout, ScoreColumns
from errdash.data.output import LabelMatrix
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.assignment import Roles
from errdash.schema.columns import Values
from errdash.schema.labels import normalize_label, parse_index, sort_labels
from errdash.schema.measures import in_unit_range
from errdash.schema.score_classes import find_column_classes
from errdash.wording import count, inflect, quote_list, quoted

_FROM_TRUTH_FILE = " (truth file)"
_SUREST_LOGIT = 1e300


@dataclass
class Draft:
    """One model's columns with every row still in. The grids have the same labels, in one order."""

    name: str
    roles: Roles
    truth: Grid
    scores: Grid | None
    pred: Grid | None
    checks: list[Check]
    layout: Layout

    def gaps(self) -> dict[str, Array]:
        """For each reason to leave rows out, those rows."""
        found = {f"an empty true label in {quote_list(self.roles.truth_columns, 2)}": self.truth.gaps()}
        if self.scores is not None:
            found[f"an empty score in {quote_list(self.roles.score_columns, 2)}"] = self.scores.gaps()
        if self.pred is not None and self.roles.pred:
            found[f"no predicted labels in {quoted(self.roles.pred)}"] = self.pred.gaps()
        return found

    def build(self, rows: Array | None) -> Dataset:
        """The model on these rows (None for all), as its commonest label. Adds to the checks."""
        kept, numbers = (slice(None), None) if rows is None else (rows, rows + 1)
        truth = np.asfortranarray(self.truth.values[kept], np.int8)
        predicted = None if self.pred is None else self.pred.values[kept]
        scores = None if self.scores is None else self.scores.values[kept]
        if scores is not None and self.roles.logits:
            scores = scores.astype(np.float64).clip(-_SUREST_LOGIT, _SUREST_LOGIT)
            predicted = scores >= 0 if predicted is None else predicted
        elif scores is not None and predicted is None and are_flags(scores):
            scores, predicted = None, scores
        elif scores is not None:
            scores = self._probabilities(scores, numbers)
            predicted = scores >= 0.5 if predicted is None else predicted
        labels = LabelMatrix(
            self.truth.names or (),
            truth,
            np.asfortranarray(predicted, np.int8),
            None if scores is None else np.asfortranarray(scores, np.float64),
            "logit" if self.roles.logits else "probability",
        )

        layout, stated = self.layout, self.scores
        if layout.scores and stated and scores is None:  # they are the predicted labels
            places = {str(at): name for at, name in enumerate(layout.scores.classes)}
            layout = replace(layout, scores=None, pred=LabelColumns(layout.scores.columns, places))
        elif layout.scores and stated and not self.roles.logits:
            layout = replace(layout, scores=replace(layout.scores, unit=unit_of(stated.values[kept])))
        commonest = int(truth.sum(axis=0).argmax())
        output = labels.output_for(commonest)
        return Dataset(self.name, output, truth[:, commonest], labels=labels, row_numbers=numbers, layout=layout)

    def _probabilities(self, scores: Array, numbers: Array | None) -> Array:
        what = quote_list(self.roles.score_columns, 3)
        if in_unit_range(scores, 100) and np.mean(scores.max(axis=1) > 1.5) > 0.5 and scores.max() > 10:
            scores = scores / 100
            self.checks.append(
                Check("info", f"Read {what} as percentages.", "If they are not, give them another role.")
            )
        return as_probabilities(scores, what, numbers, self.checks)


def read_draft(values: Values, name: str, roles: Roles) -> Draft:
    _check_roles(roles)
    checks: list[Check] = []
    scores = _read_scores(values, roles.score_columns) if roles.score_columns else None
    known = find_column_classes(scores.names, []) if scores and scores.names else roles.classes
    truth = read_sets(values, roles.truth, known) if roles.truth else _read_flags(values, roles.one_hot, scores)
    pred = read_sets(values, roles.pred, (*known, *(truth.names or ()))) if roles.pred else None
    if scores and scores.names and roles.score_columns[0] not in values.sheet.blocks:
        scores = replace(scores, names=tuple(find_column_classes(scores.names, truth.names or roles.classes)))
    grids = [grid for grid in (truth, scores, pred) if grid]
    order = roles.classes or _order_of_positions(grids, checks)
    truth, scores, pred = _named(truth, order), scores and _named(scores, order), pred and _named(pred, order)
    names = _shared_labels(truth, [grid for grid in (scores, pred) if grid], checks)
    layout = Layout(
        _score_layout(values, roles, scores, names) if scores else None,
        _label_layout((roles.pred,), pred, order, names) if roles.pred and pred else None,
        _label_layout(roles.truth_columns, truth, order, names),
        is_multi_label=True,
    )
    scores, pred = scores and _only(scores, names), pred and _only(pred, names)
    return Draft(name, roles, _only(truth, names), scores, pred, checks, layout)


def _as_shown(labels: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    shown = {normalize_label(name): name for name in names}
    return tuple(shown.get(normalize_label(label), label) for label in labels)


def _score_layout(values: Values, roles: Roles, grid: Grid, names: Sequence[str]) -> ScoreColumns:
    columns, scored = roles.score_columns, _as_shown(grid.names or (), names)
    block = values.sheet.blocks.get(columns[0])
    keys = (block and block.labels) or ()
    if roles.logits:
        return ScoreColumns(columns, "logit", scored, keys=keys, cut=0.0)
    return ScoreColumns(columns, "probability", scored, keys=keys, cut=0.5)


def _label_layout(columns: tuple[str, ...], grid: Grid, order: Sequence[str], names: Sequence[str]) -> LabelColumns:
    places = _as_shown(order if grid.is_listed else grid.names or (), names)
    return LabelColumns(columns, {str(at): name for at, name in enumerate(places)})


def _check_roles(roles: Roles) -> None:
    if not roles.truth_columns:
        raise InputError(
            "No column holds the true labels. Choose a column of lists, or one 0/1 column a label.", "truth"
        )
    if roles.confidence or roles.score or (roles.probabilities and roles.logits):
        raise InputError("Each label needs a score of its own. Choose probabilities or logits.", "probabilities")
    if not roles.score_columns and not roles.pred:
        raise InputError("No column holds predictions or scores. Choose a score for each label.", "probabilities")
    if twice := set(roles.truth_columns) & {roles.pred, *roles.score_columns}:
        raise InputError(
            f"{quote_list(twice)} cannot be both the truth and the model's output. Choose another for one."
        )


def _read_scores(values: Values, columns: tuple[str, ...]) -> Grid:
    block = values.sheet.blocks.get(columns[0])
    if block is None:
        matrix = np.array([values.numbers(column) for column in columns], np.float64).T
        return Grid(matrix, None if values.sheet.unnamed.intersection(columns) else columns)
    if len(columns) > 1 or block.values.ndim > 2:
        raise InputError(f"Cannot read {quote_list(columns)} as one score a label. Choose one column of vectors.")
    return Grid(block.values, block.labels)


def _read_flags(values: Values, columns: tuple[str, ...], scores: Grid | None) -> Grid:
    """Labels keep their columns' whole names, unless the scores name them without the words that all share."""
    matrix = np.array([flag_column(values, column) for column in columns]).T
    whole = [column.removesuffix(_FROM_TRUTH_FILE) for column in columns]
    scored = scores.names if scores else None

    def matches(names: list[str]) -> int:
        return (
            len(set(map(normalize_label, names)) & set(map(normalize_label, find_column_classes(scored, names))))
            if scored
            else 0
        )

    short = find_column_classes(whole, [])
    return Grid(matrix, tuple(whole if 0 < matches(whole) >= matches(short) else short))


def _are_indices(grid: Grid) -> bool:
    return grid.is_listed and all(parse_index(name) is not None for name in grid.names or ())


def _order_of_positions(grids: list[Grid], checks: list[Check]) -> tuple[str, ...]:
    """The labels that the positions of a vector, and whole numbers in a list, stand for."""
    unnamed = next((grid for grid in grids if grid.names is None), None)
    order = next((grid.names for grid in grids if grid.names and not grid.is_listed), None)
    if order is None:
        worded = {normalize_label(name): name for grid in grids if not _are_indices(grid) for name in grid.names or ()}
        if unnamed is None:
            return ()
        if not worded:
            return tuple(map(str, range(unnamed.values.shape[1])))
        order = tuple(sort_labels(worded.values()))
    if unnamed or any(_counts_through(grid, order) for grid in grids):
        finding = f"Labels without a name are taken in the order {quote_list(order)}."
        checks.append(Check("warning", finding, "If theirs is another, give it.", "classes"))
    return order


def _counts_through(grid: Grid, order: Sequence[str]) -> bool:
    return bool(grid.names) and _are_indices(grid) and any(parse_index(name) is None for name in order)


def _named(grid: Grid, order: tuple[str, ...]) -> Grid:
    if grid.names is None:
        if grid.values.shape[1] != len(order):
            raise InputError(
                f"Each row has {count(grid.values.shape[1], 'value')} without names, for {count(len(order), 'label')} "
                f"({quote_list(order)}). Name the label of each position, in order.",
                "classes",
            )
        return replace(grid, names=order)
    if not _counts_through(grid, order):
        return grid
    places = [parse_index(name) or 0 for name in grid.names]
    if beyond := [place for place in places if not 0 <= place < len(order)]:
        raise InputError(
            f"A row lists the label {beyond[0]}, but {quote_list(order)} count from 0 to {len(order) - 1}. "
            "Name every label, in order.",
            "classes",
        )
    return replace(grid, names=tuple(order[place] for place in places))


def _shared_labels(truth: Grid, outputs: list[Grid], checks: list[Check]) -> tuple[str, ...]:
    """Those with both a truth and an output, as the truth spells them. A list says "no" by leaving a label out."""
    spelt: dict[str, str] = {}
    for grid in (truth, *outputs):
        if len(set(map(normalize_label, grid.names or ()))) < len(grid.names or ()):
            raise InputError(f"Two of {quote_list(grid.names or ())} are the same label. Keep one column a label.")
        spelt |= {normalize_label(name): name for name in grid.names or () if normalize_label(name) not in spelt}

    def lacking(grid: Grid) -> list[str]:
        has = set(map(normalize_label, grid.names or ()))
        return [name for folded, name in spelt.items() if folded not in has]

    named = [
        name for name in outputs[0].names or () if normalize_label(name) in set(map(normalize_label, truth.names or ()))
    ]
    if not spelt or (not named and not outputs[0].is_listed):
        raise InputError(
            f"The true labels ({quote_list(truth.names or ()) or 'none'}) match none of the model's "
            f"({quote_list(outputs[0].names or ()) or 'none'}). Give both the same names."
        )
    left_out: set[str] = set()
    for grid, lack in ((truth, "truth"), *((output, "score") for output in outputs)):
        if not grid.is_listed and (lost := [name for name in lacking(grid) if name not in left_out]):
            finding = f"Left out {quote_list(lost)}, which {inflect(lost, 'has', 'have')} no {lack}."
            checks.append(Check("info", finding, "Averages are over the other labels."))
            left_out.update(lost)
    if len(left_out) == len(spelt):
        raise InputError("No label has both a truth and a prediction. Give both the same names.")
    return tuple(name for name in spelt.values() if name not in left_out)


def _only(grid: Grid, names: tuple[str, ...]) -> Grid:
    places = {normalize_label(name): place for place, name in enumerate(grid.names or ())}
    values = np.zeros((len(grid.values), len(names)), grid.values.dtype, order="F")
    for at, name in enumerate(names):
        if normalize_label(name) in places:
            values[:, at] = grid.values[:, places[normalize_label(name)]]
    return replace(grid, values=values, names=names)
