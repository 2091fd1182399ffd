"""Puts the columns of a truth file beside the predictions, matched by id or else by position."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.roles.assignment import Roles, find_column, match_column
from errdash.roles.detection.detect import is_running_number
from errdash.roles.labels import spelling
from errdash.roles.measures import is_whole
from errdash.roles.names import parse_name, suggests_id, suggests_index
from errdash.tables.checks import quoted_list
from errdash.tables.upload import Block, Sheet
from errdash.wording import count, quoted

_THE_ID = "the column that both files share (--id COL)"


@dataclass(frozen=True, eq=False)
class Joined:
    sheet: Sheet
    names: Mapping[str, str]  # the truth file's columns, and what they are called in `sheet`
    id: str | None
    unmatched: Array | None  # the rows whose id the truth file lacks
    conflicts: Mapping[str, str]  # columns in which rows of one id disagree, with such an id


def join(sheet: Sheet, truths: Sheet, truth_name: str, roles: Roles) -> Joined:
    checks = [replace(check, finding=f"In {truth_name}: {check.finding}") for check in truths.checks]
    keys = _keys(sheet, truths, roles, truth_name)
    unmatched = None
    conflicts: dict[str, str] = {}
    if keys is None:
        sheet = _with_rows(sheet, len(truths), truth_name)
        finding = f"Matched the rows of {truth_name} by position."
        checks.append(Check("info", finding, "If the files are in different orders, give both an id column."))
    else:
        positions, conflicts = _match(sheet.frame[keys[0]], truths, keys[1], truth_name, checks)
        unmatched = positions < 0
        if keys[0].casefold() != keys[1].casefold() or not suggests_id(keys[0]):
            finding = f"Matched {quoted(keys[0])} with {quoted(keys[1])} in {truth_name}."
            checks.append(Check("info", finding, "To match by another column, choose it (--id COL)."))
        frame = truths.frame.drop(columns=keys[1]).reindex(positions).reset_index(drop=True)
        blocks = {name: _rows_of(block, positions) for name, block in truths.blocks.items()}
        truths = replace(truths, frame=frame, blocks=blocks)
    names = {name: f"{name} (truth file)" if name in sheet.columns else name for name in truths.columns}
    joined = Sheet(
        pd.concat([sheet.frame, truths.frame.rename(columns=names)], axis=1),
        {**sheet.blocks, **{names[name]: block for name, block in truths.blocks.items()}},
        sheet.unnamed | {names[name] for name in truths.unnamed if name in names},
        (*sheet.checks, *checks),
        sheet.class_list or truths.class_list,
    )
    conflicts = {names[name]: example for name, example in conflicts.items()}
    return Joined(joined, names, keys[0] if keys else None, unmatched, conflicts)


def _rows_of(block: Block, positions: Array) -> Block:
    values = block.values[positions]
    if (positions < 0).any():
        values = values.astype(np.result_type(values.dtype, np.float32))
        values[positions < 0] = np.nan
    return replace(block, values=values)


def _with_rows(sheet: Sheet, rows: int, truth_name: str) -> Sheet:
    """A single array may be stored with its rows on the second axis; only the truth's length tells."""
    if len(sheet) == rows:
        return sheet
    if len(sheet.columns) == 1 and (block := sheet.blocks.get(sheet.columns[0])) and block.values.shape[1] == rows:
        turned = {sheet.columns[0]: Block(block.values.swapaxes(0, 1))}
        return replace(sheet, frame=pd.DataFrame(index=pd.RangeIndex(rows)), blocks=turned)
    raise InputError(
        f"It has {count(len(sheet), 'row')} and {truth_name} has {rows:,}, so they cannot be matched by position. "
        f"Choose {_THE_ID}, or export the same rows in both."
    )


def _keys(sheet: Sheet, truths: Sheet, roles: Roles, truth_name: str) -> tuple[str, str] | None:
    """The id column in each file."""
    ours, theirs = list(sheet.frame.columns), list(truths.frame.columns)
    if roles.id is not None:
        own, other = match_column(roles.id, ours), match_column(roles.id, theirs)
        if own is None and other is None:
            find_column(roles.id, ours + theirs)
        pairs = [(a, b) for a in ([own] if own else _ids(sheet)) for b in ([other] if other else _ids(truths))]
        found = (own, other) if own and other else _best_pair(sheet, truths, pairs)
        if found is None and not (roles.exact and own and not any(map(suggests_id, _ids(truths)))):
            raise InputError(f"{quoted(roles.id)} is not in both this file and {truth_name}. Choose {_THE_ID}.")
        return found
    if roles.exact:
        return None
    own_ids, other_ids = _ids(sheet), _ids(truths)
    shared = [(a, b) for a in own_ids if (b := match_column(a, other_ids)) and suggests_id(a)]
    # Any column that both have, and that differs in every row, will do: a file name, or the text itself.
    common = [(a, b) for b in theirs if b not in truths.unnamed and (a := match_column(b, ours))]
    others = [*product(own_ids, other_ids), *((a, b) for a, b in common if _is_key(sheet, a) and _is_key(truths, b))]
    found = _best_pair(sheet, truths, shared) or _best_pair(sheet, truths, others)
    if found is None and not shared and any(map(suggests_id, own_ids)) and any(map(suggests_id, other_ids)):
        shared = [(own_ids[0], other_ids[0])]
    return found or next(iter(shared), None)  # ids that do not match are reported, never passed over


def _ids(sheet: Sheet) -> list[str]:
    """Columns named like ids, and indices that differ in every row."""

    def is_index(name: str) -> bool:
        return (suggests_index(name) or (name in sheet.unnamed and name == sheet.columns[0])) and _is_key(sheet, name)

    return [name for name in sheet.frame.columns if len(sheet.columns) > 1 and (suggests_id(name) or is_index(name))]


def _is_key(sheet: Sheet, name: str) -> bool:
    column = sheet.frame[name]
    is_measurement = column.dtype.kind == "f" and not is_whole(column.to_numpy())
    return not parse_name(name).is_plain_role and not is_measurement and column.is_unique


def _best_pair(sheet: Sheet, truths: Sheet, pairs: list[tuple[str, str]]) -> tuple[str, str] | None:
    merits = {}
    for own, other in pairs:
        ours, theirs = _comparable(sheet.frame[own], truths.frame[other])
        share, same_name = float(ours.isin(theirs).mean()), own.casefold() == other.casefold()
        # Row numbers are often reset on saving. The predictions' then say nothing; the truth's must explain them all.
        if is_running_number(ours) and not suggests_id(own):
            continue
        if is_running_number(theirs) and not suggests_id(other) and share < 1:
            continue
        if share > (0 if same_name else 0.5) and theirs.nunique() * 2 > len(theirs):
            merits[own, other] = share, same_name
    return max(merits, key=merits.__getitem__, default=None)


def _comparable(ours: pd.Series, theirs: pd.Series) -> tuple[pd.Series, pd.Series]:
    numeric = [column.dtype.kind in "iuf" for column in (ours, theirs)]
    if all(numeric):
        return ours, theirs
    if any(numeric):  # 7 on one side, 007 on the other
        ours, theirs = (column.map(spelling, na_action="ignore") for column in (ours, theirs))
    return ours.astype("str"), theirs.astype("str")


def _match(
    ids: pd.Series, truths: Sheet, key: str, truth_name: str, checks: list[Check]
) -> tuple[Array, dict[str, str]]:
    """For each row, its position in the truth file or -1; and the columns in which repeated ids disagree."""
    ours, theirs = _comparable(ids, truths.frame[key])
    if ours.equals(theirs):  # row for row, so that even repeated ids need no guess
        return np.arange(len(ours)), {}
    codes, _ = pd.factorize(pd.concat([theirs, ours], ignore_index=True))
    their_codes, our_codes = codes[: len(theirs)], codes[len(theirs) :]
    first = np.full(codes.max() + 2, -1)
    first[their_codes[::-1]] = np.arange(len(theirs))[::-1]
    first[-1] = -1  # a missing id matches nothing
    positions = first[our_codes]
    if (positions < 0).all():
        raise InputError(
            f"None of the ids in {quoted(ids.name)} ({quoted_list(ours.head(3))}) is in {truth_name} "
            f"({quoted_list(theirs.head(3))}). Choose {_THE_ID}, or write the ids alike."
        )
    conflicts = {}
    repeats = np.flatnonzero((first[their_codes] != np.arange(len(theirs))) & (their_codes >= 0))
    if len(repeats):
        originals = first[their_codes[repeats]]
        for name in truths.columns:
            cells = truths.blocks[name].values if name in truths.blocks else pd.factorize(truths.frame[name])[0]
            differs = (cells[repeats] != cells[originals]).reshape(len(repeats), -1).any(axis=1)
            if differs.any():
                conflicts[name] = str(theirs.iloc[repeats[differs][0]])
        repeated = quoted_list(theirs.iloc[repeats].unique(), 3)
        finding = f"{truth_name} repeats ids ({repeated}); the first row of each is used."
        checks.append(Check("info", finding, "Remove the duplicates."))
    matched = np.bincount(positions[positions >= 0], minlength=len(theirs))
    if (matched > 1).any():
        finding = (
            f"Duplicate ids ({quoted_list(theirs[matched > 1], 3)}) have several predictions, and each is counted."
        )
        checks.append(Check("warning", finding, "Remove any that are repeated by mistake."))
    matched[repeats] = 1
    if not matched.all():
        lacking = theirs[matched == 0]
        finding = f"{count(len(lacking), 'row')} of {truth_name} got no prediction (ids {quoted_list(lacking, 3)})."
        checks.append(Check("warning", finding, "They are not evaluated. Add their predictions to count them."))
    return positions, conflicts
