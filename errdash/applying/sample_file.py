"""The sample of new rows to label, as a file: how it names its rows, and how it is read back as their labels."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errdash.applying.rule import SavedRule
from errdash.applying.true_labels import read_true_codes
from errdash.data.layout import LabelColumns
from errdash.metrics import strata
from errdash.metrics.arrays import Array
from errdash.options import Options
from errdash.problems import InputError
from errdash.schema.assignment import match_column
from errdash.schema.columns import Values
from errdash.schema.labels import normalize_label
from errdash.study.checked_file import CHECKED, DRAW, KEY, ROW, STRATUM
from errdash.study.checked_reading import UNSURE_WORDS
from errdash.study.row_hashes import spell_ids
from errdash.tables.upload import Sheet, Upload
from errdash.wording import quote_list, quoted

# What `Decided.draws` holds of each row. A place is from 1, and 0 for a row that was not drawn.
DRAW_TYPE = np.dtype([("place", np.int32), ("code", np.int64), ("is_answered", bool)])


@dataclass(frozen=True, eq=False)
class LabelledSample:
    """Each array has an entry for each row of one file of predictions."""

    labels: Array  # -1 where there is none
    draws: Array  # of DRAW_TYPE

    def get_labels(self) -> Array | None:
        return self.labels if (self.labels >= 0).any() else None


def check_request(size: int, seed: int) -> None:
    """Raise unless a sample can be drawn with this size and seed."""
    Options(to_check=size)  # which refuses a bad one
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0 up, not {seed!r}.")


def is_sample(upload: Upload) -> bool:
    return CHECKED in upload.table().frame and STRATUM in upload.table().frame


def find_id_column(rule: SavedRule, table: pd.DataFrame) -> str | None:
    return match_column(rule.roles.id, list(table.columns)) if rule.roles.id else None


def make_keys(rule: SavedRule, rows: pd.DataFrame, numbers: Array) -> list[str]:
    """Return keys from the rows' numbers, ids and scores, so that a sample cannot label another file's rows."""
    parts = [numbers.tolist()]
    if (id_column := find_id_column(rule, rows)) is not None:
        parts.append([spell_ids(rows[id_column].iloc[[place]]).iloc[0] for place in range(len(rows))])
    for name in rule.roles.scores.columns[:2] if rule.roles.scores else ():
        if (column := match_column(name, list(rows.columns))) is not None:
            parts.append([f"{score:.5g}" for score in pd.to_numeric(rows[column], errors="coerce").astype(float)])
    return ["new:" + hashlib.sha256(ascii(cells).encode()).hexdigest()[:16] for cells in zip(*parts, strict=True)]


def find_lines(rule: SavedRule, table: pd.DataFrame, sample: Upload) -> tuple[Array, Array]:
    """Return the sample's lines that are about this table, and their rows' positions in it."""
    lines = _read_lines(sample)
    numbers = lines[ROW].to_numpy(np.int64)
    inside = np.flatnonzero((numbers >= 1) & (numbers <= len(table)))
    keys = make_keys(rule, table.iloc[numbers[inside] - 1], numbers[inside])
    own = inside[lines[KEY].to_numpy(object)[inside] == np.array(keys, object)]
    return own, numbers[own] - 1


def read_sample(rule: SavedRule, table: pd.DataFrame, sample: Upload) -> LabelledSample:
    lines = _read_lines(sample)
    own, positions = find_lines(rule, table, sample)
    if not len(own):
        raise InputError(
            f"{sample.name} was drawn from other rows. Give the predictions that it was drawn from, in the same order."
        )
    cells = sample.table().cells  # reading takes "?" for an empty cell
    typed = cells[CHECKED] if cells is not None and CHECKED in cells and len(cells) == len(lines) else lines[CHECKED]
    is_unsure = np.array([normalize_label(str(cell)) in UNSURE_WORDS for cell in typed.iloc[own]])
    written = lines[CHECKED].iloc[own].reset_index(drop=True)
    is_unsure &= ~written.isin(rule.classes).to_numpy(bool)
    labels = np.full(len(table), -1, np.int32)
    labels[positions] = _read_labels(rule, written.mask(is_unsure), sample.name)
    draws = np.zeros(len(table), DRAW_TYPE)
    draws["place"][positions] = lines[DRAW].iloc[own]
    draws["code"][positions] = list(map(strata.reveal_code, lines[STRATUM].iloc[own], lines[KEY].iloc[own]))
    draws["is_answered"][positions] = is_unsure | (labels[positions] >= 0)
    return LabelledSample(labels, draws)


def merge_draws(samples: Sequence[LabelledSample]) -> Array | None:
    """A later sample's file repeats the lines of those before it."""
    if not samples:
        return None
    merged = samples[0].draws.copy()
    for sample in samples[1:]:
        is_new = merged["place"] == 0
        merged[is_new] = sample.draws[is_new]
        merged["is_answered"] |= sample.draws["is_answered"]
    return merged


def _read_lines(sample: Upload) -> pd.DataFrame:
    lines, numbered = sample.table().frame, [ROW, DRAW, STRATUM]
    remedy = f"Fill in {quoted(CHECKED)}, and leave the other columns as errdash wrote them."
    damaged = [name for name in (*numbered, KEY) if name not in lines or lines[name].isna().any()]
    damaged = damaged or [name for name in numbered if lines[name].dtype.kind not in "iuf"]
    if damaged:
        raise InputError(f"{sample.name} has missing or changed cells in {quote_list(damaged)}. {remedy}")
    if not np.array_equal(np.sort(lines[DRAW]), np.arange(1, len(lines) + 1)):
        raise InputError(
            f"Lines of {sample.name} were removed or repeated, so the rest are no fair sample. "
            f"Keep each line once, even with an empty {quoted(CHECKED)}."
        )
    return lines


def _read_labels(rule: SavedRule, written: pd.Series, name: str) -> Array:
    """The column holds one class a row, whatever form the truth had in the rule's own file."""
    stated = LabelColumns((CHECKED,)) if rule.roles.truth is None else replace(rule.roles.truth, columns=(CHECKED,))
    values = Values(Sheet(written.to_frame()))
    try:
        return read_true_codes(replace(rule, roles=replace(rule.roles, is_multi_label=False)), values, stated, None)
    except InputError as problem:
        raise InputError(f"{name}: {problem.message}") from None
