"""A new file, read by a rule's roles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from errdash.applying import new_scores
from errdash.applying.new_labels import read_codes
from errdash.applying.rule import SavedRule
from errdash.building.matrices import unmasked
from errdash.building.rows import read_counts
from errdash.building.side_columns import side_table
from errdash.data.dataset import Dataset, with_own_cache
from errdash.data.output import GRADES, ModelOutput, UserVariant
from errdash.metrics.arrays import Array
from errdash.metrics.sampling import Sampling
from errdash.problems import Check, InputError
from errdash.schema.assignment import Roles, match_column
from errdash.schema.columns import Values
from errdash.schema.join import join_truth_file
from errdash.tables.checks import name_rows
from errdash.tables.upload import Sheet, Upload
from errdash.wording import quote_list, quoted


@dataclass(frozen=True, eq=False)
class NewRows:
    sheet: Sheet  # as the file has it
    has_score: Array
    outputs: Dataset | None  # of the rows that have a score; None if no row has
    truth: Array | None
    counts: Array | None
    checks: tuple[Check, ...]


def read_rows(rule: SavedRule, upload: Upload, truth_file: Upload | None) -> NewRows:
    roles = rule.roles
    sheet = upload.table(roles.sheet if roles.sheet in upload.sheets else None)
    needed = list(spellings(rule, sheet.columns, "file"))
    values, checks = Values(_spelled_as(sheet, needed)), list(sheet.checks)
    count = match_column(roles.count, sheet.columns) if roles.count else None
    counts = None if count is None else read_counts(Values(sheet), count)
    outputs, has_score = _outputs(rule, values, checks)
    if outputs is not None:
        outputs = replace(outputs, name=upload.stem, sampling=Sampling(None if counts is None else counts[has_score]))
    truth = _truth(rule, sheet, truth_file, checks)
    return NewRows(sheet, has_score, outputs, truth, counts, tuple(dict.fromkeys(checks + _other_models(rule, sheet))))


def spellings(rule: SavedRule, columns: Sequence[str], holder: str) -> dict[str, str]:
    """Each column that the rule needs, with its name among these."""
    roles = rule.roles
    needed = [*(column for part in (roles.scores, roles.pred) if part for column in part.columns), *rule.signals]
    needed += rule.predictor.columns if rule.predictor else ()
    found = {column: match_column(column, columns) for column in needed}
    if missing := [column for column, name in found.items() if not name]:
        raise InputError(
            f"The rule needs {quote_list(missing, 10)}, but the {holder} has {quote_list(columns, 20)}. "
            "Add or rename what is missing."
        )
    return {column: name for column, name in found.items() if name}


def _spelled_as(sheet: Sheet, columns: Sequence[str]) -> Sheet:
    """A name may differ from the rule's in case and spaces."""
    names = {match_column(column, sheet.columns): column for column in columns}
    blocks = {names.get(name, name): block for name, block in sheet.blocks.items()}
    return replace(sheet, frame=sheet.frame.rename(columns=names), blocks=blocks)


def _outputs(rule: SavedRule, values: Values, checks: list[Check]) -> tuple[Dataset | None, Array]:
    roles, size = rule.roles, len(values.sheet)
    gaps: dict[str, Array] = {}
    found = predicted = None
    if roles.scores is not None:
        found, gaps[f"score in {quote_list(roles.scores.columns, 2)}"] = new_scores.read_scores(values, rule, checks)
    if roles.is_graded:
        predicted = np.full(size, GRADES.index("right"), np.int8)
    elif roles.pred is not None:
        predicted = read_codes(values, roles.pred, roles, rule.classes)
        gaps[f"predicted label in {quote_list(roles.pred.columns, 2)}"] = predicted < 0
    signals = {}
    for name in rule.signals:
        signals[name] = new_scores.ranked(unmasked(values.numbers(name).astype(float)), rule.stand_ins.get(name))
        gaps[f"score in {quoted(name)}"] = np.isnan(signals[name])
    has_score = np.ones(size, bool)
    for what, gap in gaps.items():
        if (lost := gap & has_score).any():
            checks.append(
                Check("warning", f"Sent {name_rows(lost)} with no {what} to review.", "Fill it in to decide.")
            )
            has_score &= ~lost
    if not has_score.any():
        return None, has_score
    rows = None if has_score.all() else np.flatnonzero(has_score)
    kept = slice(None) if rows is None else rows
    side = values.sheet.frame[list(rule.predictor.columns if rule.predictor else ())]
    output = ModelOutput(
        rule.classes,
        None if predicted is None else predicted[kept],
        user_variants={name: UserVariant(own[kept], rule.signals[name]) for name, own in signals.items()},
        is_graded=roles.is_graded,
        in_percent=roles.scores is not None and roles.scores.unit == "percent",
    )
    if found is not None:
        output = new_scores.with_scores(output, rule, found[kept])
    table = side_table(Sheet(side), {}, rows, roles.types)
    dataset = Dataset("", output, row_numbers=None if rows is None else rows + 1, table=table, layout=roles)
    return with_own_cache(dataset), has_score


def _truth(rule: SavedRule, sheet: Sheet, truth_file: Upload | None, checks: list[Check]) -> Array | None:
    stated = rule.roles.truth
    if stated is None:
        return None
    columns = tuple(column.removesuffix(" (truth file)") for column in stated.columns)
    was_apart = columns != stated.columns  # the file's own column of that name is the model's
    unmatched = None
    if truth_file is not None:
        own = truth_file.table()
        theirs = [match_column(column, own.columns) for column in columns]
        key = match_column(rule.roles.id, sheet.columns) if rule.roles.id else None
        if None in theirs:
            raise InputError(
                f"The rule reads the truth from {quote_list(columns)}, but {truth_file.name} has "
                f"{quote_list(own.columns, 20)}. Rename the column."
            )
        joined = join_truth_file(sheet, own, truth_file.name, Roles(id=key, truth=theirs[0]))
        columns, sheet, unmatched = tuple(joined.names[str(name)] for name in theirs), joined.sheet, joined.unmatched
        for column in (column for column in columns if column in joined.conflicts):
            raise InputError(
                f"{truth_file.name} gives the duplicate id {quoted(joined.conflicts[column])} different true labels. "
                "Keep one row for each id."
            )
        checks += sheet.checks
    elif was_apart or not all(match_column(column, sheet.columns) for column in columns):
        return None
    codes = read_codes(Values(_spelled_as(sheet, columns)), replace(stated, columns=columns), rule.roles, rule.classes)
    codes = codes if unmatched is None else np.where(unmatched, -1, codes)
    return codes if (codes >= 0).any() else None


def _other_models(rule: SavedRule, sheet: Sheet) -> list[Check]:
    column, name = rule.roles.model or ("", "")
    others = set(Values(sheet).labels(column).names) - {name} if column in sheet.frame else set()
    finding = f"The rule is for the model {quoted(name)}, but {quoted(column)} also names {quote_list(sorted(others))}."
    return [Check("doubt", finding, "Their rows are decided by it too. Keep only that model's.")] if others else []
