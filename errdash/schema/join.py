"""Puts the columns of a truth file beside the predictions, matched by a key or else by position."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema import keys
from errdash.schema.assignment import Roles, find_column, match_column
from errdash.schema.keys import Pair
from errdash.schema.names import parse_name, suggests
from errdash.tables.upload import Block, Sheet
from errdash.wording import count, quote_list, quoted

_CHOOSE_ID = "Choose the column that both files share"


class UnclearOrder(InputError):
    """The row numbers in `column` are a key, unless they were reset on saving. The columns cannot tell."""

    def __init__(self, column: str, truth_name: str, *, is_likely_key: bool = False) -> None:
        super().__init__(
            f"By the row numbers in {quoted(column)}, the rows of {truth_name} cannot be matched by position, but "
            "such numbers may have been reset on saving. Call that column “id” in both files, or remove it."
        )
        self.column, self.is_likely_key = column, is_likely_key


@dataclass(frozen=True, eq=False)
class Joined:
    sheet: Sheet
    names: Mapping[str, str]  # the truth file's columns, and what they are called in `sheet`
    key: tuple[Pair, ...]  # empty where the rows are matched by position
    positions: Array  # each row's place in the truth file, or -1
    distinct: Array  # the places in the truth file of the first row with each key
    conflicts: Mapping[str, str]  # columns in which rows of one id disagree, with such an id
    reordered: tuple[str, ...]  # matched by position: the columns that both files hold, in different orders
    copies: Mapping[str, str]  # our columns that the truth file repeats, and what it is called in `sheet`
    may_be_reset: bool  # the key is the truth file's nameless row numbers, and position would pair the rows too

    @property
    def id(self) -> str | None:
        return self.key[0][0] if self.key else None

    @property
    def unmatched(self) -> Array:
        """The rows whose key the truth file lacks."""
        return self.positions < 0

    @property
    def unpredicted(self) -> Array:
        """The places in the truth file that no row matches."""
        return self.distinct[~np.isin(self.distinct, self.positions)]


def join_truth_file(sheet: Sheet, truth_sheet: Sheet, truth_name: str, roles: Roles) -> Joined:
    checks = [replace(check, finding=f"In {truth_name}: {check.finding}") for check in truth_sheet.checks]
    ours, theirs = sheet.frame, truth_sheet.frame
    answers = roles.used_columns() - {roles.id, roles.model} | sheet.unnamed
    shared = [pair for pair in keys.list_shared_columns(ours, theirs) if answers.isdisjoint(pair)]
    id_columns = _choose_id_columns(sheet, truth_sheet, roles, truth_name)
    # A key must leave each file a column for its answers, which may be one of vectors.
    spare = [part.frame.assign(**dict.fromkeys(part.blocks, 0)) for part in (sheet, truth_sheet)]
    key = keys.complete_key(spare[0], spare[1], id_columns, shared)
    conflicts: dict[str, str] = {}
    reordered: list[str] = []
    may_be_reset = False
    if not key:
        _require_clear_order(sheet, truth_sheet, roles, truth_name)
        sheet = _match_row_count(sheet, len(truth_sheet), truth_name)
        positions = distinct = np.arange(len(sheet))
        reordered = [pair[0] for pair in shared if keys.is_reordered(ours, theirs, pair)]
        finding = f"Matched the rows of {truth_name} by position."
        checks.append(Check("info", finding, "If the files are in different orders, give both an id column."))
    else:
        positions, distinct, conflicts = _match_keys(ours, truth_sheet, key, truth_name, checks)
        is_counter = key[0][1] in truth_sheet.unnamed and keys.is_running_number(theirs[key[0][1]])
        may_be_reset = is_counter and len(ours) == len(theirs) and roles.id is None
        our_ids, their_ids = zip(*key, strict=True)
        if key[1:] or our_ids[0].casefold() != their_ids[0].casefold() or not suggests("id", our_ids[0]):
            finding = f"Matched {quote_list(our_ids)} with {quote_list(their_ids)} in {truth_name}."
            checks.append(Check("info", finding, "To match by another column, choose it.", "id"))
        frame = theirs.drop(columns=list(their_ids)).reindex(positions).reset_index(drop=True)
        blocks = {name: take_block_rows(block, positions) for name, block in truth_sheet.blocks.items()}
        truth_sheet = replace(truth_sheet, frame=frame, blocks=blocks)
    names = {name: f"{name} (truth file)" if name in sheet.columns else name for name in truth_sheet.columns}
    joined = Sheet(
        pd.concat([sheet.frame, truth_sheet.frame.rename(columns=names)], axis=1),
        {**sheet.blocks, **{names[name]: block for name, block in truth_sheet.blocks.items()}},
        sheet.unnamed | {names[name] for name in truth_sheet.unnamed if name in names},
        (*sheet.checks, *checks),
        sheet.class_list or truth_sheet.class_list,
    )
    # The same cells in both files are a feature, unless nothing else is called a truth: a model may be perfect.
    has_truth = any(parse_name(name).kinds & {"truth", "label"} for name in names)
    copies = {
        our: names[their]
        for our, their in shared
        if has_truth and their in names and _are_equal(joined.frame.loc[positions >= 0, [our, names[their]]])
    }
    conflicts = {names[name]: example for name, example in conflicts.items() if name in names}
    return Joined(joined, names, tuple(key), positions, distinct, conflicts, tuple(reordered), copies, may_be_reset)


def _are_equal(frame: pd.DataFrame) -> bool:
    first, second = frame.columns
    second_codes, first_codes = np.split(keys.encode_keys(frame, frame, [(first, second)]), 2)
    return np.array_equal(first_codes, second_codes)


def check_order(joined: Joined, roles: Roles, truth_name: str) -> None:
    """Raise if rows were matched by position, while a column that is no answer shows their orders to differ."""
    exempt = {*roles.used_columns(), *roles.ignored}
    if columns := [name for name in joined.reordered if name not in exempt]:
        raise InputError(
            f"{truth_name} holds {quote_list(columns, 3)} in another order, so the rows cannot be matched by position. "
            "Give both files an id column. If the rows are in one order after all, give that column no role.",
            "ignore",
        )


def take_block_rows(block: Block, positions: Array) -> Block:
    values = block.values[positions]
    if (positions < 0).any():
        values = values.astype(np.result_type(values.dtype, np.float32))
        values[positions < 0] = np.nan
    return replace(block, values=values)


def _match_row_count(sheet: Sheet, rows: int, truth_name: str) -> Sheet:
    """Return the sheet if it has this many rows. A single array with its rows on the second axis is transposed."""
    if len(sheet) == rows:
        return sheet
    if len(sheet.columns) == 1 and (block := sheet.blocks.get(sheet.columns[0])) and block.values.shape[1] == rows:
        transposed = {sheet.columns[0]: Block(block.values.swapaxes(0, 1))}
        return replace(sheet, frame=pd.DataFrame(index=pd.RangeIndex(rows)), blocks=transposed)
    raise InputError(
        f"It has {count(len(sheet), 'row')} and {truth_name} has {rows:,}, so they cannot be matched by position. "
        f"{_CHOOSE_ID}, or export the same rows in both.",
        "id",
    )


def _list_key_frames(sheet: Sheet, truth_sheet: Sheet, roles: Roles) -> list[pd.DataFrame]:
    """A file's only column is never its key, and nor is a column to ignore, unless it is named as an id."""
    ours, theirs = (part.frame if len(part.columns) > 1 else part.frame[[]] for part in (sheet, truth_sheet))
    return [ours.drop(columns=[name for name in ours if name in roles.ignored and not suggests("id", name)]), theirs]


def _choose_id_columns(sheet: Sheet, truth_sheet: Sheet, roles: Roles, truth_name: str) -> Pair | None:
    """Return the id column in each file, if there is one."""
    ours, theirs = _list_key_frames(sheet, truth_sheet, roles)
    unnamed = sheet.unnamed | truth_sheet.unnamed
    our_ids, their_ids = ([name for name in frame.columns if suggests("id", name)] for frame in (ours, theirs))
    if roles.id is not None:
        our_id, their_id = (match_column(roles.id, list(part.frame.columns)) for part in (sheet, truth_sheet))
        if our_id and their_id:
            return our_id, their_id
        find_column(roles.id, [*sheet.frame.columns, *truth_sheet.frame.columns])
        ours = sheet.frame[[our_id]] if our_id else ours
        theirs = truth_sheet.frame[[their_id]] if their_id else theirs
        pair = next(iter(keys.find_key_pairs(ours, theirs, unnamed)), keys.find_row_numbers(ours, theirs, unnamed))
        if pair is None and not (roles.exact and our_id and not their_ids):
            raise InputError(f"{quoted(roles.id)} is not in both this file and {truth_name}. {_CHOOSE_ID}.", "id")
        return pair
    pairs = keys.find_key_pairs(ours, theirs, unnamed)
    named = [(our_id, their_id) for our_id in our_ids if (their_id := match_column(our_id, their_ids))]
    # Ids that do not match are reported, never passed over.
    ranked = [*(pair for pair in pairs if pair in named), *pairs, *named, *zip(our_ids, their_ids, strict=False)]
    return next(iter(ranked), None)


def _require_clear_order(sheet: Sheet, truth_sheet: Sheet, roles: Roles, truth_name: str) -> None:
    ours, theirs = _list_key_frames(sheet, truth_sheet, roles)
    pair = keys.find_row_numbers(ours, theirs, sheet.unnamed | truth_sheet.unnamed)
    if pair:
        raise UnclearOrder(pair[0], truth_name)


def _match_keys(
    frame: pd.DataFrame, truth_sheet: Sheet, key: list[Pair], truth_name: str, checks: list[Check]
) -> tuple[Array, Array, dict[str, str]]:
    """Return a `Joined`'s positions, distinct rows and conflicts."""
    ours, theirs = frame[key[0][0]], truth_sheet.frame[key[0][1]]
    their_codes, our_codes = np.split(keys.encode_keys(frame, truth_sheet.frame, key), [len(theirs)])
    places = np.arange(len(theirs))
    if np.array_equal(our_codes, their_codes):  # row for row, so that even repeated ids need no guess
        return places, places, {}
    first_row = np.full(max(their_codes.max(), our_codes.max()) + 2, -1)
    first_row[their_codes[::-1]] = places[::-1]
    first_row[-1] = -1  # a missing id matches nothing
    positions = first_row[our_codes]
    if (positions < 0).all():
        raise InputError(
            f"None of the ids in {quoted(ours.name)} ({quote_list(ours.head(3))}) is in {truth_name} "
            f"({quote_list(theirs.head(3))}). {_CHOOSE_ID}, or write the ids alike.",
            "id",
        )
    conflicts = {}
    is_first = first_row[their_codes] == places
    repeats = np.flatnonzero(~is_first & (their_codes >= 0))
    if len(repeats):
        originals = first_row[their_codes[repeats]]
        for name in truth_sheet.columns:
            block = truth_sheet.blocks.get(name)
            cells = block.values if block else pd.factorize(truth_sheet.frame[name])[0]
            differs = (cells[repeats] != cells[originals]).reshape(len(repeats), -1).any(axis=1)
            if differs.any():
                conflicts[name] = str(theirs.iloc[repeats[differs][0]])
        repeated = quote_list(theirs.iloc[repeats].unique(), 3)
        finding = f"{truth_name} repeats ids ({repeated}); the first row of each is used."
        checks.append(Check("info", finding, "Remove the duplicates."))
    is_repeated = np.bincount(positions[positions >= 0], minlength=len(theirs)) > 1
    if is_repeated.any():
        # Where most ids repeat, they do so by design: for each model, run or image.
        level: Literal["info", "warning"] = "info" if is_repeated[positions[positions >= 0]].mean() > 0.5 else "warning"
        if level == "info" or len(frame.drop_duplicates()) > len(pd.unique(our_codes)):
            duplicates = quote_list(theirs[is_repeated], 3)
            finding = f"Duplicate ids ({duplicates}) have several predictions, and each is counted."
            checks.append(Check(level, finding, "Remove any that are repeated by mistake."))
    return positions, places[is_first], conflicts
