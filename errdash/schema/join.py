"""Puts the columns of a truth file beside the predictions, matched by id or else by position."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.assignment import Roles, find_column, match_column
from errdash.schema.labels import format_label
from errdash.schema.measures import is_whole
from errdash.schema.names import parse_name, suggests
from errdash.tables.upload import Block, Sheet
from errdash.wording import count, quote_list, quoted

_CHOOSE_ID = "Choose the column that both files share"
_MIN_ROWS = 5  # rows, below which any two columns may match by luck
_MAX_KEY_COLUMNS = 12
_UUID = re.compile(r"\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Joined:
    sheet: Sheet
    names: Mapping[str, str]  # the truth file's columns, and what they are called in `sheet`
    id: str | None
    unmatched: Array | None  # the rows whose id the truth file lacks
    conflicts: Mapping[str, str]  # columns in which rows of one id disagree, with such an id


def join_truth_file(sheet: Sheet, truth_sheet: Sheet, truth_name: str, roles: Roles) -> Joined:
    checks = [replace(check, finding=f"In {truth_name}: {check.finding}") for check in truth_sheet.checks]
    id_columns = _choose_id_columns(sheet, truth_sheet, roles, truth_name)
    unmatched = None
    conflicts: dict[str, str] = {}
    if id_columns is None:
        sheet = _match_row_count(sheet, len(truth_sheet), truth_name)
        checks.append(_report_join_by_position(sheet, truth_sheet, truth_name))
    else:
        our_id, their_id = id_columns
        positions, conflicts = _match_ids(sheet.frame[our_id], truth_sheet, their_id, truth_name, checks)
        unmatched = positions < 0
        if our_id.casefold() != their_id.casefold() or not suggests("id", our_id):
            finding = f"Matched {quoted(our_id)} with {quoted(their_id)} in {truth_name}."
            checks.append(Check("info", finding, "To match by another column, choose it.", "id"))
        frame = truth_sheet.frame.drop(columns=their_id).reindex(positions).reset_index(drop=True)
        blocks = {name: _take_block_rows(block, positions) for name, block in truth_sheet.blocks.items()}
        truth_sheet = replace(truth_sheet, frame=frame, blocks=blocks)
    names = {name: f"{name} (truth file)" if name in sheet.columns else name for name in truth_sheet.columns}
    joined = Sheet(
        pd.concat([sheet.frame, truth_sheet.frame.rename(columns=names)], axis=1),
        {**sheet.blocks, **{names[name]: block for name, block in truth_sheet.blocks.items()}},
        sheet.unnamed | {names[name] for name in truth_sheet.unnamed if name in names},
        (*sheet.checks, *checks),
        sheet.class_list or truth_sheet.class_list,
    )
    conflicts = {names[name]: example for name, example in conflicts.items()}
    return Joined(joined, names, id_columns[0] if id_columns else None, unmatched, conflicts)


def _take_block_rows(block: Block, positions: Array) -> Block:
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


def _choose_id_columns(sheet: Sheet, truth_sheet: Sheet, roles: Roles, truth_name: str) -> tuple[str, str] | None:
    """Return the id column in each file, or None to match by position."""
    ours, theirs = (part.frame if len(part.columns) > 1 else part.frame[[]] for part in (sheet, truth_sheet))
    unnamed = sheet.unnamed | truth_sheet.unnamed
    our_ids, their_ids = ([name for name in frame.columns if suggests("id", name)] for frame in (ours, theirs))
    if roles.id is not None:
        our_id, their_id = (match_column(roles.id, list(part.frame.columns)) for part in (sheet, truth_sheet))
        if our_id and their_id:
            return our_id, their_id
        find_column(roles.id, [*sheet.frame.columns, *truth_sheet.frame.columns])
        ours = sheet.frame[[our_id]] if our_id else ours
        theirs = truth_sheet.frame[[their_id]] if their_id else theirs
        pairs = find_key_pairs(ours, theirs, unnamed)
        if not pairs and not (roles.exact and our_id and not their_ids):
            raise InputError(f"{quoted(roles.id)} is not in both this file and {truth_name}. {_CHOOSE_ID}.", "id")
        return next(iter(pairs), None)
    if roles.exact:
        return None
    pairs = find_key_pairs(ours, theirs, unnamed)
    shared = [(our_id, their_id) for our_id in our_ids if (their_id := match_column(our_id, their_ids))]
    # Ids that do not match are reported, never passed over.
    ranked = [*(pair for pair in pairs if pair in shared), *pairs, *shared, *zip(our_ids, their_ids, strict=False)]
    return next(iter(ranked), None)


def _report_join_by_position(sheet: Sheet, truth_sheet: Sheet, truth_name: str) -> Check:
    finding = f"Matched the rows of {truth_name} by position."
    for our_id, their_id in product(sheet.frame.columns[:1], truth_sheet.frame.columns[:1]):
        ours, theirs = sheet.frame[our_id], truth_sheet.frame[their_id]
        if is_running_number(ours) and not is_running_number(theirs) and ours.isin(theirs).all() and len(ours) > 2:
            finding += f" But its {quoted(their_id)} holds the numbers of {quoted(our_id)} in another order."
            return Check("doubt", finding, "If they name the same rows, choose that column as the id.", "id")
    return Check("info", finding, "If the files are in different orders, give both an id column.")


def _match_ids(
    ids: pd.Series, truth_sheet: Sheet, key: str, truth_name: str, checks: list[Check]
) -> tuple[Array, dict[str, str]]:
    """Return each row's position in the truth file or -1, and the columns in which repeated ids disagree."""
    ours, theirs = align_ids(ids, truth_sheet.frame[key])
    if ours.equals(theirs):  # row for row, so that even repeated ids need no guess
        return np.arange(len(ours)), {}
    codes, _ = pd.factorize(pd.concat([theirs, ours], ignore_index=True))
    their_codes, our_codes = codes[: len(theirs)], codes[len(theirs) :]
    first_row = np.full(codes.max() + 2, -1)
    first_row[their_codes[::-1]] = np.arange(len(theirs))[::-1]
    first_row[-1] = -1  # a missing id matches nothing
    positions = first_row[our_codes]
    if (positions < 0).all():
        raise InputError(
            f"None of the ids in {quoted(ids.name)} ({quote_list(ours.head(3))}) is in {truth_name} "
            f"({quote_list(theirs.head(3))}). {_CHOOSE_ID}, or write the ids alike.",
            "id",
        )
    conflicts = {}
    repeats = np.flatnonzero((first_row[their_codes] != np.arange(len(theirs))) & (their_codes >= 0))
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
    match_counts = np.bincount(positions[positions >= 0], minlength=len(theirs))
    if (match_counts > 1).any():
        duplicates = quote_list(theirs[match_counts > 1], 3)
        finding = f"Duplicate ids ({duplicates}) have several predictions, and each is counted."
        checks.append(Check("warning", finding, "Remove any that are repeated by mistake."))
    match_counts[repeats] = 1
    if not match_counts.all():
        lacking = theirs[match_counts == 0]
        finding = f"{count(len(lacking), 'row')} of {truth_name} got no prediction (ids {quote_list(lacking, 3)})."
        checks.append(Check("warning", finding, "They are not evaluated. Add their predictions to count them."))
    return positions, conflicts


def is_running_number(column: pd.Series) -> bool:
    if column.dtype.kind not in "iu" or column.iloc[0] not in (0, 1):
        return False
    return bool(column.iloc[-1] == int(column.iloc[0]) + len(column) - 1 and (np.diff(column.to_numpy()) == 1).all())


def align_ids(ours: pd.Series, theirs: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return both columns in one type and spelling, with no digit lost."""
    kinds = {ours.dtype.kind, theirs.dtype.kind}
    if kinds <= set("if") or kinds == {"u"}:
        return ours, theirs

    def convert_to_text(column: pd.Series) -> pd.Series:
        if kinds & set("iuf"):  # 7 on one side, 007 on the other
            column = column.map(format_label, na_action="ignore")
        column = column.astype("str")
        are_uuids = all(map(_UUID.fullmatch, column.head(20).dropna()))
        return column.str.lower().str.replace("[-{}]", "", regex=True) if are_uuids else column

    return convert_to_text(ours), convert_to_text(theirs)


def find_key_pairs(ours: pd.DataFrame, theirs: pd.DataFrame, unnamed: Collection[str] = ()) -> list[tuple[str, str]]:
    """Return the pairs of columns whose values match, the most credible first. `unnamed` lack a heading."""
    by_folded_name = {name.casefold(): name for name in ours.columns}
    their_keys = _list_key_columns(theirs)
    pairs = list(product(_list_key_columns(ours), their_keys))
    if len(theirs) >= _MIN_ROWS:  # several of our rows may belong to one of theirs
        pairs += [(by_folded_name[name.casefold()], name) for name in their_keys if name.casefold() in by_folded_name]
    ratings = {pair: _rate_key_pair(ours[pair[0]], theirs[pair[1]], unnamed) for pair in dict.fromkeys(pairs)}
    return sorted((pair for pair in ratings if ratings[pair]), key=ratings.__getitem__, reverse=True)


def _list_key_columns(frame: pd.DataFrame) -> list[str]:
    def is_key(name: str) -> bool:
        column = frame[name]
        if parse_name(name).is_plain_role or (column.dtype.kind == "f" and not is_whole(column.head(1000).to_numpy())):
            return False
        head = column.head(10_000).dropna()
        return len(head) > 0 and head.nunique() >= 0.95 * len(head)

    named = [name for name in frame.columns if suggests("id", name)]
    return [*named, *(name for name in frame.columns if name not in named and is_key(name))][:_MAX_KEY_COLUMNS]


def _rate_key_pair(our_id: pd.Series, their_id: pd.Series, unnamed: Collection[str]) -> tuple[float, ...]:
    """Return a sort key that is higher for a more credible pair, and empty where the two do not match."""
    names = str(our_id.name), str(their_id.name)
    ours, theirs = align_ids(our_id, their_id)
    share, has_same_name = float(ours.isin(theirs).mean()), names[0].casefold() == names[1].casefold()
    running = is_running_number(ours), is_running_number(theirs)
    # Row numbers are often reset on saving. They count only if they explain every row, and ours only with a name.
    counters = [is_running and not suggests("id", name) for name, is_running in zip(names, running, strict=True)]
    is_nameless = names[0] in unnamed or names[0].startswith("Unnamed: ")
    if (any(counters) and share < 1) or (counters[0] and (running[1] or is_nameless)):
        return ()
    if has_same_name or all(suggests("id", name) or suggests("index", name) or name in unnamed for name in names):
        matches = share > (0 if has_same_name else 0.5)
    else:  # any whole numbers lie among enough others, so these must match both ways
        both_ways = ours.dtype.kind not in "if" or theirs.isin(ours).mean() > 0.9
        matches = len(ours) >= _MIN_ROWS and share > 0.5 and both_ways
    if not matches or theirs.nunique() * 2 <= len(theirs):
        return ()
    return share > 0.9, not any(running), has_same_name, share, sum(suggests("id", name) for name in names)
