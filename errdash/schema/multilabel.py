"""Several labels a row: which labels a file has, in 0/1 columns, in vectors, or in cells that list them."""

import ast
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errdash.data.layout import LabelColumns, Layout, ScoreColumns
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.assignment import Candidate, RoleError, Roles
from errdash.schema.columns import Columns, Values, too_many_classes
from errdash.schema.labels import format_label, get_polarity, normalize_label, parse_index, sort_labels
from errdash.schema.measures import in_unit_range, is_zero_or_one
from errdash.schema.score_classes import find_column_classes
from errdash.tables import limits
from errdash.tables.numbers import is_missing
from errdash.wording import count, inflect, quote_list, quoted

_SEPARATORS = "|;,"
_LONGEST_LIST = 100_000  # characters; Python's parser is not made for more


@dataclass(frozen=True, eq=False)
class Grid:
    """A value for each row and label."""

    values: Array  # (rows, labels); NaN where a cell is empty
    names: tuple[str, ...] | None  # None where only the position tells the label
    is_listed: bool = False  # from lists, so that a label which is not named is absent from every row

    @property
    def are_indices(self) -> bool:
        return self.is_listed and all(parse_index(name) is not None for name in self.names or ())

    def counts_through(self, order: Sequence[str]) -> bool:
        """Return whether the rows list places in this order of labels, rather than the labels."""
        return bool(self.names) and self.are_indices and any(parse_index(name) is None for name in order)

    def get_labels(self, order: Sequence[str]) -> tuple[str, ...]:
        """Return the label of each column, where positions and whole numbers count through `order`."""
        if self.names is None:
            return tuple(order)
        by_index: dict[int | None, str] = dict(enumerate(order)) if self.counts_through(order) else {}
        return tuple(by_index.get(parse_index(name), name) for name in self.names)


def settle_labels(
    values: Values, roles: Roles, checks: list[Check]
) -> tuple[Layout, tuple[str, ...], tuple[Grid, Grid | None, Grid | None]]:
    """Return the layout, the labels that can be judged, and the truth, scores and predictions as they were read."""
    columns = roles.score_columns
    scores = _read_scores(values, columns) if columns else None
    known = find_column_classes(scores.names, []) if scores and scores.names else roles.classes
    if roles.truth:
        truth = read_label_sets(values, roles.truth, known)
    else:
        flags = np.array([read_flags(values, column) for column in roles.one_hot]).T
        truth = Grid(flags, _name_flag_columns(roles.one_hot, scores.names if scores else None))
    pred = read_label_sets(values, roles.pred, (*known, *(truth.names or ()))) if roles.pred else None
    block = values.sheet.blocks.get(columns[0]) if columns else None
    if scores and scores.names and block is None:
        scores = replace(scores, names=tuple(find_column_classes(scores.names, truth.names or roles.classes)))
    grids = [grid for grid in (truth, scores, pred) if grid]
    order = roles.classes or _guess_order(grids, checks)
    labels = _find_shared_labels([_apply_order(grid, order) for grid in grids], checks)
    spellings = {normalize_label(label): label for label in labels}

    def list_positions(grid: Grid) -> tuple[str, ...]:
        names = order if grid.is_listed else grid.get_labels(order)
        return tuple(spellings.get(normalize_label(name), name) for name in names)

    def describe_labels(columns: tuple[str, ...], grid: Grid) -> LabelColumns:
        return LabelColumns(columns, {str(at): name for at, name in enumerate(list_positions(grid))})

    layout = Layout(truth=describe_labels(roles.truth_columns, truth), is_multi_label=True)
    if roles.pred and pred:
        layout = replace(layout, pred=describe_labels((roles.pred,), pred))
    elif scores and (flag_columns := _find_own_predictions(values, roles, scores, checks)):
        pred = replace(scores, values=np.array([read_flags(values, column) for column in flag_columns]).T)
        layout = replace(layout, pred=describe_labels(flag_columns, pred))
    if scores:
        keys = (block and block.labels) or ()
        stated = ScoreColumns(columns, "probability", list_positions(scores), keys=keys, cut=0.5)
        layout = replace(layout, scores=replace(stated, kind="logit", cut=0.0) if roles.logits else stated)
    return layout, labels, (truth, scores, pred)


def _find_own_predictions(values: Values, roles: Roles, scores: Grid, checks: list[Check]) -> tuple[str, ...]:
    """Return the 0/1 prediction that goes with each score column, unless they only repeat what the scores decide."""
    table, taken = Columns(values), {*roles.used_columns(), *roles.ignored}
    named = [column for column in values.sheet.frame if "prediction" in table.name(column).kinds]
    by_label = {table.name(c).rest: c for c in named if c not in taken and table.name(c).rest and table.is_flag(c)}
    flags = {at: by_label[rest] for at, c in enumerate(roles.score_columns) if (rest := table.name(c).rest) in by_label}
    if not flags or len(roles.score_columns) != scores.values.shape[1]:
        return ()
    cut = 0 if roles.logits else 0.5 if in_unit_range(scores.values) else 50
    if not any((read_flags(values, flag) == (scores.values[:, at] < cut)).any() for at, flag in flags.items()):
        return ()
    columns = tuple(flags.values())
    names = quote_list(columns, 3)
    if len(columns) == len(roles.score_columns):
        finding = f"The file's own predictions in {names} count, although the scores alone would decide otherwise."
        checks.append(Check("info", finding, "To let the scores decide, give those columns no role.", "ignore"))
        return columns
    answers = [
        Candidate(replace(roles, probabilities=columns, logits=()), "The file's own predictions count", "fewer labels"),
        Candidate(replace(roles, ignored=(*roles.ignored, *columns)), "The scores decide", "every label"),
    ]
    message = (
        f"The predictions in {names} are not what the scores would decide, and the other labels have none. "
        "Choose those predictions in place of the scores, or let the scores decide by giving them no role."
    )
    raise RoleError(message, roles, "ignore", answers)


def restore_empty_rows(table: Columns, roles: Roles) -> Columns:
    """Return the table with its rows of empty cells, where those say that no label is true and none is predicted."""
    sheet = table.sheet
    holds_lists = roles.multi_label and roles.truth and roles.pred and not roles.score_columns
    if not sheet.empty_rows or not holds_lists or table.from_truth_file or roles.model:
        return table
    if sheet.blocks or sheet.embedded:
        return table
    rows = np.insert(np.arange(len(sheet)), np.minimum(sheet.empty_rows, len(sheet)), -1)
    frame = sheet.frame.reindex(rows).reset_index(drop=True)
    return Columns(Values(replace(sheet, frame=frame, empty_rows=())))


def guess_flag_scores(layout: Layout, scores: Array) -> Layout:
    """Return the layout with probabilities that are all 0 or 1 as the predicted labels, where it has no others."""
    stated = layout.scores
    if stated is None or stated.kind == "logit" or layout.pred or not is_zero_or_one(scores):
        return layout
    positions = {str(at): name for at, name in enumerate(stated.classes)}
    return replace(layout, scores=None, pred=LabelColumns(stated.columns, positions))


def read_flags(values: Values, column: str) -> Array:
    """Return 1 where the row has the label, 0 where it has not, and NaN where the cell is empty."""
    labels = values.labels(column)
    odd = [name for name in labels.names if get_polarity(name) is None and not is_missing(name)]
    if not odd and {"0", "-1"} <= labels.keys:
        odd = ["-1"]  # beside 0 it means "unsure", which is neither
    if odd:
        raise InputError(
            f"{quoted(column)} holds {quoted(odd[0])}, but a label's column must say only yes or no, as 1 or 0. "
            "Correct or empty those cells, or choose other columns."
        )
    sides = [np.nan if (side := get_polarity(name)) is None else side for name in labels.names]
    return labels.spread(sides, np.nan, np.float32)


def read_label_sets(values: Values, column: str, known: Sequence[str]) -> Grid:
    """Read a column of 0/1 vectors or of lists. An empty cell lists no label. `known` labels are never split."""
    block = values.sheet.blocks.get(column)
    if block is None:
        codes, cells = pd.factorize(values.sheet.frame[column])
        return _build_grid(column, codes, _split_cells([format_label(cell) for cell in cells], known))
    if block.values.ndim == 2 and is_zero_or_one(block.values):
        return Grid(block.values, block.labels)
    if block.values.ndim > 2 or np.nanmax(block.values % 1) > 0:
        raise InputError(f"{quoted(column)} must hold vectors of 0 and 1, or lists of labels. Choose another column.")
    # Lists of whole numbers that happen to be equally long.
    distinct, codes = np.unique(np.nan_to_num(block.values, nan=-1), axis=0, return_inverse=True)
    return _build_grid(column, codes, [[format_label(item) for item in row if item >= 0] for row in distinct])


def _split_cells(cells: list[str], known: Sequence[str]) -> list[list[str]]:
    known_keys, text = _collect_keys(known), "".join(cells)
    separator = next((mark for mark in _SEPARATORS if mark in text), None)

    def split(cell: str) -> list[object]:
        if normalize_label(cell) in known_keys:
            return [cell]
        if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
            return [] if not cell or is_missing(cell) or cell == "set()" else [*cell.split(separator)]
        # NumPy prints ['a' 'b'], which Python would read as one text.
        return _parse_list(cell.replace("' '", "', '")) or [*cell[1:-1].split(separator)]

    return [[name for item in split(cell) if (name := format_label(item))] for cell in cells]


def _parse_list(cell: str) -> list[object]:
    for parse in (json.loads, ast.literal_eval) if len(cell) <= _LONGEST_LIST else (json.loads,):
        try:
            items = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return [item for item in items if item is not None] if isinstance(items, list | tuple | set) else [items]
    return []


def _build_grid(column: str, codes: Array, lists: list[list[str]]) -> Grid:
    """`codes` gives each row's list, or -1 for none."""
    spellings = {normalize_label(name): name for names in reversed(lists) for name in names}
    if len(spellings) > limits.MAX_CLASSES:
        raise too_many_classes(f"Column {quoted(column)}")
    limits.check_shape(len(codes), len(spellings))
    names = sort_labels(spellings.values())
    places = {normalize_label(name): place for place, name in enumerate(names)}
    flags = np.zeros((len(lists) + 1, len(names)), np.int8)
    for at, listed in enumerate(lists):
        flags[at, [places[normalize_label(name)] for name in listed]] = 1
    return Grid(flags[codes], tuple(names), is_listed=True)


def _read_scores(values: Values, columns: tuple[str, ...]) -> Grid:
    block = values.sheet.blocks.get(columns[0])
    if block is None:
        matrix = np.array([values.numbers(column) for column in columns], np.float64).T
        return Grid(matrix, None if values.sheet.unnamed.intersection(columns) else columns)
    if len(columns) > 1 or block.values.ndim > 2:
        raise InputError(f"Cannot read {quote_list(columns)} as one score a label. Choose one column of vectors.")
    return Grid(block.values, block.labels)


def _collect_keys(names: Iterable[str] | None) -> set[str]:
    return set(map(normalize_label, names or ()))


def _name_flag_columns(columns: tuple[str, ...], score_names: tuple[str, ...] | None) -> tuple[str, ...]:
    """Labels keep their columns' whole names, unless the scores name them without the words that all share."""
    whole = [column.removesuffix(" (truth file)") for column in columns]
    short = find_column_classes(whole, [])
    if not score_names:
        return tuple(short)
    whole_matches, short_matches = (
        len(_collect_keys(names) & _collect_keys(find_column_classes(score_names, names))) for names in (whole, short)
    )
    return tuple(whole if 0 < whole_matches >= short_matches else short)


def _guess_order(grids: list[Grid], checks: list[Check]) -> tuple[str, ...]:
    """Return the labels that the positions of a vector, and whole numbers in a list, stand for."""
    unnamed = next((grid for grid in grids if grid.names is None), None)
    order = next((grid.names for grid in grids if grid.names and not grid.is_listed), None)
    if order is None:
        words = {normalize_label(name): name for grid in grids if not grid.are_indices for name in grid.names or ()}
        if unnamed is None:
            return ()
        if not words:
            return tuple(map(str, range(unnamed.values.shape[1])))
        order = tuple(sort_labels(words.values()))
    if unnamed or any(grid.counts_through(order) for grid in grids):
        finding = f"Labels without a name are taken in the order {quote_list(order)}."
        checks.append(Check("info", finding, "If theirs is another, give it.", "classes"))
    return order


def _apply_order(grid: Grid, order: tuple[str, ...]) -> Grid:
    if grid.names is None and grid.values.shape[1] != len(order):
        raise InputError(
            f"Each row has {count(grid.values.shape[1], 'value')} without names, for {count(len(order), 'label')} "
            f"({quote_list(order)}). Name the label of each position, in order.",
            "classes",
        )
    places = [parse_index(name) or 0 for name in grid.names or ()] if grid.counts_through(order) else []
    if beyond := [place for place in places if not 0 <= place < len(order)]:
        raise InputError(
            f"A row lists the label {beyond[0]}, but {quote_list(order)} count from 0 to {len(order) - 1}. "
            "Name every label, in order.",
            "classes",
        )
    return replace(grid, names=grid.get_labels(order))


def _find_shared_labels(grids: list[Grid], checks: list[Check]) -> tuple[str, ...]:
    """Return the labels that all have, as the first, the truth, spells them. A list says "no" by leaving one out."""
    spellings: dict[str, str] = {}
    for grid in grids:
        if len(_collect_keys(grid.names)) < len(grid.names or ()):
            raise InputError(f"Two of {quote_list(grid.names or ())} are the same label. Keep one column a label.")
        for name in grid.names or ():
            spellings.setdefault(normalize_label(name), name)
    truth, output = grids[:2]
    if not spellings or not (output.is_listed or _collect_keys(truth.names) & _collect_keys(output.names)):
        raise InputError(
            f"The true labels ({quote_list(truth.names or ()) or 'none'}) match none of the model's "
            f"({quote_list(output.names or ()) or 'none'}). Give both the same names."
        )
    for grid in (grid for grid in grids if not grid.is_listed):
        keys = _collect_keys(grid.names)
        if lost := [spellings.pop(key) for key in list(spellings) if key not in keys]:
            lack = "truth" if grid is truth else "score"
            finding = f"Left out {quote_list(lost)}, which {inflect(lost, 'has', 'have')} no {lack}."
            checks.append(Check("info", finding, "Averages are over the other labels."))
    if not spellings:
        raise InputError("No label has both a truth and a prediction. Give both the same names.")
    return tuple(spellings.values())
