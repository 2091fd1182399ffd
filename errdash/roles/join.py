"""Puts the columns of a truth file beside the predictions, matched by id or else by position."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.roles.assignment import Roles, find_column, match_column
from errdash.roles.keys import comparable, is_running_number, key_pairs
from errdash.roles.names import suggests
from errdash.tables.checks import quote_list
from errdash.tables.upload import Block, Sheet
from errdash.wording import count, quoted

_CHOOSE_ID = "Choose the column that both files share"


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
        checks.append(_by_position(sheet, truths, truth_name))
    else:
        positions, conflicts = _match(sheet.frame[keys[0]], truths, keys[1], truth_name, checks)
        unmatched = positions < 0
        if keys[0].casefold() != keys[1].casefold() or not suggests("id", keys[0]):
            finding = f"Matched {quoted(keys[0])} with {quoted(keys[1])} in {truth_name}."
            checks.append(Check("info", finding, "To match by another column, choose it.", "id"))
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
        f"{_CHOOSE_ID}, or export the same rows in both.",
        "id",
    )


def _keys(sheet: Sheet, truths: Sheet, roles: Roles, truth_name: str) -> tuple[str, str] | None:
    """The id column in each file."""
    ours, theirs = (part.frame if len(part.columns) > 1 else part.frame[[]] for part in (sheet, truths))
    unnamed = sheet.unnamed | truths.unnamed
    own_ids, other_ids = ([name for name in frame.columns if suggests("id", name)] for frame in (ours, theirs))
    if roles.id is not None:
        own, other = (match_column(roles.id, list(part.frame.columns)) for part in (sheet, truths))
        if own and other:
            return own, other
        find_column(roles.id, [*sheet.frame.columns, *truths.frame.columns])
        pairs = key_pairs(sheet.frame[[own]] if own else ours, truths.frame[[other]] if other else theirs, unnamed)
        if not pairs and not (roles.exact and own and not other_ids):
            raise InputError(f"{quoted(roles.id)} is not in both this file and {truth_name}. {_CHOOSE_ID}.", "id")
        return next(iter(pairs), None)
    if roles.exact:
        return None
    pairs = key_pairs(ours, theirs, unnamed)
    shared = [(own, other) for own in own_ids if (other := match_column(own, other_ids))]
    # Ids that do not match are reported, never passed over.
    ranked = [*(pair for pair in pairs if pair in shared), *pairs, *shared, *zip(own_ids, other_ids, strict=False)]
    return next(iter(ranked), None)


def _by_position(sheet: Sheet, truths: Sheet, truth_name: str) -> Check:
    finding = f"Matched the rows of {truth_name} by position."
    for own, other in product(sheet.frame.columns[:1], truths.frame.columns[:1]):
        ours, theirs = sheet.frame[own], truths.frame[other]
        if is_running_number(ours) and not is_running_number(theirs) and ours.isin(theirs).all() and len(ours) > 2:
            finding += f" But its {quoted(other)} holds the numbers of {quoted(own)} in another order."
            return Check("doubt", finding, "If they name the same rows, choose that column as the id.", "id")
    return Check("info", finding, "If the files are in different orders, give both an id column.")


def _match(
    ids: pd.Series, truths: Sheet, key: str, truth_name: str, checks: list[Check]
) -> tuple[Array, dict[str, str]]:
    """For each row, its position in the truth file or -1; and the columns in which repeated ids disagree."""
    ours, theirs = comparable(ids, truths.frame[key])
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
            f"None of the ids in {quoted(ids.name)} ({quote_list(ours.head(3))}) is in {truth_name} "
            f"({quote_list(theirs.head(3))}). {_CHOOSE_ID}, or write the ids alike.",
            "id",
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
        repeated = quote_list(theirs.iloc[repeats].unique(), 3)
        finding = f"{truth_name} repeats ids ({repeated}); the first row of each is used."
        checks.append(Check("info", finding, "Remove the duplicates."))
    matched = np.bincount(positions[positions >= 0], minlength=len(theirs))
    if (matched > 1).any():
        finding = f"Duplicate ids ({quote_list(theirs[matched > 1], 3)}) have several predictions, and each is counted."
        checks.append(Check("warning", finding, "Remove any that are repeated by mistake."))
    matched[repeats] = 1
    if not matched.all():
        lacking = theirs[matched == 0]
        finding = f"{count(len(lacking), 'row')} of {truth_name} got no prediction (ids {quote_list(lacking, 3)})."
        checks.append(Check("warning", finding, "They are not evaluated. Add their predictions to count them."))
    return positions, conflicts
