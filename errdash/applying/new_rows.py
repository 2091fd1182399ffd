"""A new file, read by the Layout that a rule was saved with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errdash.applying.fallback_file import read_fallback_answers, refuse_own_answers
from errdash.applying.label_batches import merge_labels
from errdash.applying.rule import SavedRule, StandIns
from errdash.applying.sample_file import is_sample, merge_draws, read_sample
from errdash.applying.scope import find_rows_outside, report_rows_outside
from errdash.applying.true_labels import read_true_codes
from errdash.applying.units import check_units
from errdash.building.checks import check_duplicate_ids
from errdash.building.embeddings import read_embedding
from errdash.building.labels import read_codes
from errdash.building.sampling_columns import find_weight_unit, read_counts
from errdash.building.scores import FARTHEST, build_output, predict_all_right, read_column, read_scores
from errdash.data.dataset import Dataset, with_own_cache
from errdash.data.embedding import Embedding
from errdash.data.output import UserVariant
from errdash.metrics.arrays import Array
from errdash.metrics.sampling import Sampling
from errdash.problems import Check, InputError
from errdash.schema.assignment import Roles, match_column
from errdash.schema.column_types import convert_side_columns
from errdash.schema.columns import Values
from errdash.schema.join import check_order, join_truth_file
from errdash.tables.checks import name_rows
from errdash.tables.upload import Sheet, Upload
from errdash.wording import count, quote_list, quoted


@dataclass(frozen=True, eq=False)
class NewRows:
    sheet: Sheet  # as the file has it
    has_score: Array
    outputs: Dataset | None  # of the rows that have a score; None if no row has
    truth: Array | None  # codes into the rule's `true_classes`
    counts: Array | None
    weights: Array | None  # some may be 0
    group_ids: pd.Series | None
    is_outside: Array | None  # the rule's filter; None if no row is
    checks: tuple[Check, ...]
    draws: Array | None  # of `sample_file.DRAW_TYPE`
    fallback_answers: Array | None  # where the answers of a cascade's second model were given


def read_rows(
    rule: SavedRule,
    upload: Upload,
    truth_files: Sequence[Upload],
    *,
    fallback_file: Upload | None = None,
    same_units: bool = False,
) -> NewRows:
    if fallback_file is not None:
        refuse_own_answers(rule, upload, fallback_file)
    layout = rule.roles
    sheet = upload.table(layout.sheet if layout.sheet in upload.sheets else None)
    needed = list(spellings(rule, sheet.columns, "file"))
    values, checks = Values(_rename_columns(sheet, needed)), list(sheet.checks)
    count = match_column(layout.count, sheet.columns) if layout.count else None
    counts = None if count is None else read_counts(Values(sheet), count)
    weights = _read_weights(rule, sheet, checks)
    group = match_column(rule.group, list(sheet.frame.columns)) if rule.group else None
    group_ids = None if group is None else sheet.frame[group]
    is_outside = find_rows_outside(rule.requirements, sheet.frame, layout.types)
    if is_outside is not None:
        rows = is_outside.sum() if counts is None else counts[is_outside].sum()
        checks.append(report_rows_outside(rule.requirements, int(rows)))
    dataset, has_score = _read_dataset(rule, values, is_outside, checks, same_units=same_units)
    if dataset is not None:
        sampling = make_sampling(counts, weights, group_ids)
        dataset = replace(dataset, name=upload.stem, sampling=sampling if has_score.all() else sampling.take(has_score))
        if (embedding := _read_vectors(rule, sheet, checks)) is not None:
            dataset = replace(dataset, embedding=embedding.take(np.flatnonzero(has_score)))
        dataset = with_own_cache(dataset)
    samples = {file: read_sample(rule, sheet.frame, file) for file in truth_files if is_sample(file)}
    batches = [
        (file.name, samples[file].get_labels() if file in samples else _read_truth(rule, sheet, file, checks))
        for file in truth_files
    ]
    draws = merge_draws(list(samples.values()))
    truth = merge_labels(lambda: _read_truth(rule, sheet, None, checks), batches, rule.true_classes, checks)
    checks += _report_other_models(rule, sheet)
    answers = None if fallback_file is None else read_fallback_answers(rule, sheet, fallback_file, checks)
    return NewRows(
        sheet,
        has_score,
        dataset,
        truth,
        counts,
        weights,
        group_ids,
        is_outside,
        tuple(dict.fromkeys(checks)),
        draws,
        answers,
    )


def make_sampling(counts: Array | None, weights: Array | None, group_ids: pd.Series | None) -> Sampling:
    """A row without a group is one of its own."""
    if group_ids is None:
        return Sampling(counts, weights)
    groups, names = pd.factorize(group_ids)
    alone = np.flatnonzero(groups < 0)
    groups[alone] = len(names) + np.arange(len(alone))
    return Sampling(counts, weights, groups)


def _read_weights(rule: SavedRule, sheet: Sheet, checks: list[Check]) -> Array | None:
    """New rows without weights are taken for the population itself."""
    name = match_column(rule.weight, list(sheet.frame.columns)) if rule.weight else None
    if name is None or sheet.frame[name].isna().all():
        return None
    weights = Values(sheet).numbers(name).astype(np.float64)
    if (is_empty := np.isnan(weights)).any():
        finding = f"Rows with no weight in {quoted(name)} are decided, but have no part in the rates."
        checks.append(Check("warning", finding, "Fill it in to count them."))
        weights[is_empty] = 0
    if (is_bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(
            f"The weight {quoted(name)} is no number from 0 up in {name_rows(is_bad)}. "
            "Correct it, or remove the column so that each row counts once."
        )
    return weights / find_weight_unit(pd.Series(weights))


def _read_vectors(rule: SavedRule, sheet: Sheet, checks: list[Check]) -> Embedding | None:
    name = rule.roles.embedding
    if name is None:
        return None
    try:
        embedding = read_embedding(sheet, name, rule.embedding_width)
    except InputError as problem:  # its option is none of `apply`
        raise InputError(f"The rule needs an embedding. {problem.message}") from None
    if (is_empty := ~embedding.has_vector()).any():
        treatment = "average" if rule.policy.neighbours is None else "the most doubtful"
        finding = f"Took {name_rows(is_empty)} with no vector in {quoted(name)} for {treatment}."
        checks.append(Check("warning", finding, "Fill it in to decide by it."))
    return embedding


def spellings(rule: SavedRule, columns: Sequence[str], holder: str) -> dict[str, str]:
    """Return each column that the rule needs, with its name among these."""
    layout = rule.roles
    needed = [*(column for part in (layout.scores, layout.pred) if part for column in part.columns), *rule.signals]
    needed += rule.predictor.columns if rule.predictor else ()
    names = {column: name for column in needed if (name := match_column(column, columns))}
    if missing := [column for column in dict.fromkeys(needed) if column not in names]:
        raise InputError(
            f"The rule needs {quote_list(missing, 10)}, but the {holder} has {quote_list(columns, 20)}. "
            "Add or rename what is missing."
        )
    return names


def _rename_columns(sheet: Sheet, columns: Sequence[str]) -> Sheet:
    """A name may differ from the rule's in case and spaces."""
    names = {match_column(column, sheet.columns): column for column in columns}
    blocks = {names.get(name, name): block for name, block in sheet.blocks.items()}
    return replace(sheet, frame=sheet.frame.rename(columns=names), blocks=blocks)


def _read_dataset(
    rule: SavedRule, values: Values, is_outside: Array | None, checks: list[Check], *, same_units: bool
) -> tuple[Dataset | None, Array]:
    """Return the rows that have all which the rule needs, and which rows those are."""
    layout, stated = rule.roles, rule.roles.scores
    gaps: dict[str, Array] = {}
    scores = predicted = None
    if stated is not None:
        scores, is_empty = read_scores(values, layout, rule.classes)
        gaps[f"score in {quote_list(stated.columns, 2)}"] = is_empty
        if not same_units:
            check_units(stated, rule.small_share, scores[~is_empty] if is_empty.any() else scores)
        if stated.kind in ("logit", "raw"):
            scores = _fill_stand_ins(scores, rule, stated.columns[-1])
    if layout.is_graded:
        predicted = predict_all_right(len(values.sheet))
    elif layout.pred is not None:
        predicted = read_codes(values, layout.pred, layout, rule.classes)
        gaps[f"predicted label in {quote_list(layout.pred.columns, 2)}"] = predicted < 0
    signals = {name: _fill_stand_ins(read_column(values, name), rule, name) for name in rule.signals}
    gaps |= {f"score in {quoted(name)}": np.isnan(signal) for name, signal in signals.items()}

    has_score = np.ones(len(values.sheet), bool)
    for what, gap in gaps.items():
        lost = gap & has_score
        if is_outside is not None:
            lost &= ~is_outside  # they are counted already
        if lost.any():
            finding = f"Sent {name_rows(lost)} with no {what} to {rule.taker}."
            checks.append(Check("warning", finding, "Fill it in to decide."))
        has_score &= ~gap
    if not has_score.any():
        return None, has_score
    rows = None if has_score.all() else np.flatnonzero(has_score)
    kept, row_numbers = (slice(None), None) if rows is None else (rows, rows + 1)
    predicted, scores = (None if column is None else column[kept] for column in (predicted, scores))
    variants = {name: UserVariant(signal[kept], rule.signals[name]) for name, signal in signals.items()}
    output = build_output(layout, rule.classes, predicted, scores, variants)
    side_columns = values.sheet.frame[list(rule.predictor.columns if rule.predictor else ())]
    table = convert_side_columns(Sheet(side_columns), {}, rows, layout.types)
    return Dataset("", output, row_numbers=row_numbers, table=table, layout=layout), has_score


def _fill_stand_ins(scores: Array, rule: SavedRule, column: str) -> Array:
    """Return infinite and empty cells as what they were ranked as when the rule was chosen."""
    if np.isfinite(scores).all():
        return scores
    known = rule.stand_ins.get(column, StandIns())
    empty = np.nan if known.empty is None else known.empty
    return np.nan_to_num(scores, nan=empty, posinf=min(known.highest, FARTHEST), neginf=max(known.lowest, -FARTHEST))


def _read_truth(rule: SavedRule, sheet: Sheet, truth_file: Upload | None, checks: list[Check]) -> Array | None:
    stated = rule.roles.truth
    if stated is None:
        return None
    columns = tuple(column.removesuffix(" (truth file)") for column in stated.columns)
    was_apart = columns != stated.columns  # the file's own column of that name is the model's
    stated_names, unmatched = columns, None
    if truth_file is not None:
        truth_sheet = truth_file.table()
        names = [match_column(column, truth_sheet.columns) for column in columns]
        key = match_column(rule.roles.id, sheet.columns) if rule.roles.id else None
        if None in names:
            raise InputError(
                f"The rule reads the truth from {quote_list(columns)}, but {truth_file.name} has "
                f"{quote_list(truth_sheet.columns, 20)}. Rename the column."
            )
        joined = join_truth_file(sheet, truth_sheet, truth_file.name, Roles(id=key, truth=names[0]))
        columns, sheet, unmatched = tuple(joined.names[str(name)] for name in names), joined.sheet, joined.unmatched
        check_duplicate_ids(joined, columns, truth_file.name)
        check_order(joined, Roles(ignored=stated_names), truth_file.name)
        checks += sheet.checks
        if spare := len(joined.unpredicted):
            finding = f"{count(spare, 'row')} of {truth_file.name} got no prediction, so the rule did not decide them."
            checks.append(Check("warning", finding, "Add their predictions to count them."))
    elif was_apart or not all(match_column(column, sheet.columns) for column in columns):
        return None
    values = Values(_rename_columns(sheet, columns))
    codes = read_true_codes(rule, values, replace(stated, columns=columns), checks)
    codes = codes if unmatched is None else np.where(unmatched, -1, codes)
    return codes if (codes >= 0).any() else None


def _report_other_models(rule: SavedRule, sheet: Sheet) -> list[Check]:
    column, name = rule.roles.model or ("", "")
    others = set(Values(sheet).labels(column).names) - {name} if column in sheet.frame else set()
    finding = f"The rule is for the model {quoted(name)}, but {quoted(column)} also names {quote_list(sorted(others))}."
    return [Check("doubt", finding, "Their rows are decided by it too. Keep only that model's.")] if others else []
