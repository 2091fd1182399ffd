"""A model that was read from an engine's sample, counted on all rows under the options in force."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

import narwhals as nw
import numpy as np
import pandas as pd

from errdash.building import sampling_columns
from errdash.building.interpretation import interpret
from errdash.data import scores, variants
from errdash.data.dataset import Dataset, derived, with_own_cache
from errdash.data.grouping import Grouping
from errdash.data.variants import Variant
from errdash.engines import dealing, outputs, reduction
from errdash.engines.reduction import BIN, HIGH, LOW, ROWS, Grid, Query
from errdash.engines.table import EngineUpload
from errdash.metrics.arrays import Array
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS, Options
from errdash.problems import Check, InputError, Method
from errdash.schema import sampling_signs
from errdash.schema.classes import guess_positive
from errdash.schema.labels import find_label
from errdash.study import engine_columns
from errdash.study.study import Source
from errdash.tables.checks import count_rows_of_cells
from errdash.tables.upload import Upload
from errdash.wording import count, quoted

MOST_AUC_SHIFT = 1e-5
_ANSWERS_KEPT, _ANSWERS_OF_A_MODEL = 24, 3
_TRIAL_ROWS, _TRIAL_STEP = 100_000, 128
_ATTEMPTS = 4
_HUGE = 10_000_000  # from this many rows every bin fills, and their number sets the time

T = TypeVar("T")


def _recalled(upload: EngineUpload, key: tuple[Hashable, ...], ask: Callable[[], T]) -> T:
    """A key begins with whose answer it is."""
    answer = upload.answers.pop(key, None) or ask()
    upload.answers[key] = answer
    keys = list(upload.answers)
    for old in keys[:-_ANSWERS_KEPT] + [one for one in keys if one[0] == key[0]][:-_ANSWERS_OF_A_MODEL]:
        upload.answers.pop(old, None)
    return answer


@dataclass(frozen=True, eq=False)
class Counted:
    """The cells of one model. `at(HIGH)` has the same rows as `model`, each with its bin's highest score."""

    upload: EngineUpload
    sample: Dataset
    kept: outputs.Kept
    query: Query
    grid: Grid
    cells: pd.DataFrame
    ranges: Mapping[str, Grouping]
    end: str = LOW  # of each bin, the real score that stands for it
    checks: tuple[Check, ...] = ()
    dealt: dealing.Dealt | None = None
    single_rows: Dataset | None = None  # in whole groups, where that is another sample
    _read: dict[str, Dataset] = field(default_factory=dict, init=False)

    @property
    def model(self) -> Dataset:
        return self.at(self.end)

    def at(self, end: str) -> Dataset:
        if end not in self._read:
            sample = self.single_rows or self.sample
            counted = replace(self._rows(end), sample=sample, ranges=self.ranges, counted_variant=self.kept.variant)
            self._read[end] = with_own_cache(counted)
        return self._read[end]

    def _rows(self, end: str) -> Dataset:
        own, kept = self.sample, self.kept
        cells = reduction.for_reader(self.cells, kept.column, end)
        table = Upload(self.upload.name, own.name, f"{own.source}#{own.name}", {"": kept.sheet(cells)})
        with count_rows_of_cells(cells[ROWS].fillna(1).to_numpy()):
            found = interpret(table, kept.roles).models
        rows = next((one for one in found if one.layout.model == own.layout.model), None)
        if rows is None:
            raise InputError(f"The engine has no row of {quoted(own.name)} any more. Load the table again.")
        if self.dealt is not None:
            pools = self.dealt.pool_of(self.cells)[rows.numbers() - 1]
            sampling = replace(rows.sampling, groups=pools, buckets=self.dealt.buckets)
            rows = replace(rows, sampling=sampling, column_roles={**rows.column_roles, self.dealt.group: "group"})
        guesses = [check for check in own.checks if check.option is not None]  # only the sample was guessed about
        checks = tuple(dict.fromkeys([*self.checks, *rows.checks, *guesses]))
        output = replace(rows.output, in_percent=own.output.in_percent)
        return replace(rows, name=own.name, checks=checks, layout=own.layout, output=output)

    def opened(self, rows: Array) -> "Counted":
        """With the bins of these rows of the model unrounded."""
        bins = tuple(np.unique(self.cells[BIN].to_numpy()[self.model.numbers()[rows] - 1]).astype(int).tolist())

        def ask() -> Counted:
            exact = reduction.cells(self.upload.origin, self.query, self.grid, bins)
            if exact is None:
                raise InputError("Too many distinct scores lie at this threshold to count them. Choose another.")
            return replace(self, cells=pd.concat([self.cells[~self.cells[BIN].isin(bins)], exact], ignore_index=True))

        return _recalled(self.upload, (self.sample.key, self.model.key, bins), ask)


def evaluated(source: Source, place: int, options: Options) -> Counted | Dataset:
    """Counted on all rows, or else on a sample, saying why."""
    upload, model = source.upload, source.models[place]
    assert isinstance(upload, EngineUpload)
    if options.group is not None:
        group: str | None = sampling_columns.find_sampling_column(model, options.group, "group")
        sampling_columns.read_groups(model, str(group))  # refuses a single one
    else:
        group = None if options.no_groups else sampling_signs.find_repeating_id(model, upload.rows)
    sample = model if group is None else _in_groups(source, group).models[place]
    if group is not None:
        sample = _mark_group(sample, group)
    try:
        return _counted(source, model, options, group, sample)
    except outputs.Uncountable as what:
        finding = (
            f"{what} needs single rows, so every result is from {_sample_size(upload, sample)} of the {upload.rows:,}."
        )
        return _lead_with_check(sample, Method("doubt", finding, ""))


@derived
def _mark_group(sample: Dataset, column: str) -> Dataset:
    return replace(sample, column_roles={**sample.column_roles, column: "group"})


@derived
def _lead_with_check(sample: Dataset, check: Check) -> Dataset:
    return replace(sample, checks=(check, *sample.checks))


def _in_groups(source: Source, group: str) -> Source:
    upload, roles = source.upload, replace(source.roles, exact=True)
    assert isinstance(upload, EngineUpload)

    def ask() -> Source:
        drawn = upload.of_groups(group)
        return source if drawn is upload else Source.read(drawn, roles)

    if (found := _recalled(upload, (group, roles), ask)).question:
        raise InputError(found.question, found.option)
    return source if found.upload is upload else found


def _sample_size(upload: EngineUpload, sample: Dataset) -> str:
    is_in_groups = sample.source != upload.checksum and "group" in sample.column_roles.values()
    return f"a uniform sample{', in whole groups,' * is_in_groups} of {count(len(sample), 'row')}"


def _wanted(dataset: Dataset, options: Options) -> tuple[int | None, Variant | None]:
    """The class whose score is needed, and the variant, unless the model's own score gives that."""
    decides = options.has(*DECISION_OPTIONS)
    wanted = None if options.positive is None else find_label(dataset.classes, options.positive)
    if wanted is None and (len(dataset.classes) == 2 or decides):
        wanted = guess_positive(dataset)
    variant = next((one for one in variants.available(dataset) if one.key == options.variant), None)
    needs_errors = variant is not None or options.has(*REJECT_OPTIONS)
    if len(dataset.classes) > 2 and wanted is not None and scores.has_distribution(dataset.output) and needs_errors:
        raise outputs.Uncountable("One class's probability together with a score for errors")
    if dataset.layout.scores is None:
        variant = variant or next(iter(variants.available(dataset)), None)
    elif variant is not None and variant.key.removesuffix("_computed") in ("confidence", "distance"):
        variant = variant if variant.key in dataset.output.user_variants else None
    if variant is not None and decides:
        raise outputs.Uncountable(f"A decision threshold together with the variant {quoted(variant.label)}")
    return wanted, variant


def _counted(source: Source, dataset: Dataset, options: Options, group: str | None, sample: Dataset) -> Counted:
    upload = source.upload
    assert isinstance(upload, EngineUpload)
    if options.learn:
        raise outputs.Uncountable("Learning an error predictor")
    wanted, variant = _wanted(dataset, options)
    side = engine_columns.needed(upload, dataset, options)

    def ask() -> Counted:
        kept = outputs.kept(upload, dataset, source.roles, wanted, variant)
        keys = {name: nw.col(name) for name in side.exact} | kept.keys
        cuts = {name: bounds for name, bounds in side.cuts if name not in keys and name != kept.column}
        if kept.column in (*side.exact, *dict(side.cuts)) or side.weight in (*keys, *cuts):
            raise outputs.Uncountable("A filter or subgroup on the score or on the weight")
        count_column = None if dataset.layout.count == side.weight else dataset.layout.count
        query = Query(keys, _shared(source, dataset, kept.score), cuts, count_column, side.weight, kept.steps)
        is_flipped = dataset.output.single_score is not None and wanted not in (
            None,
            dataset.output.single_score.class_code,
        )
        grid = replace(kept.grid, step=kept.grid.step * (2 if upload.rows > _HUGE else 1))
        first = Counted(upload, dataset, kept, query, grid, pd.DataFrame(), side.ranges, HIGH if is_flipped else LOW)
        return _fine_enough(replace(first, single_rows=sample), group)

    return _recalled(upload, (dataset.key, wanted, variant, side, group, tuple(sorted(side.ranges))), ask)


def _shared(source: Source, rows: Dataset, score: nw.Expr | None) -> nw.Expr | None:
    """A row that one model of a table lacks is left out of all."""
    upload = source.upload
    assert isinstance(upload, EngineUpload)
    layouts = [model.layout for model in source.models]
    others = {name for one in layouts if one.scores and one.scores != rows.layout.scores for name in one.scores.columns}
    gaps = [outputs.numbers(upload, name).is_null() for name in sorted(others - set(upload.table().blocks))]
    return nw.when(~nw.any_horizontal(*gaps, ignore_nulls=True)).then(score) if gaps and score is not None else score


def _fine_enough(asked: Counted, group: str | None) -> Counted:
    """With bins so narrow that ROC-AUC is known to `MOST_AUC_SHIFT`, if the cells that this takes fit in memory."""
    upload, best, shift = asked.upload, None, 0.0
    first = grid = _likely_grid(asked)
    for _ in range(_ATTEMPTS):
        cells = reduction.cells(upload.origin, asked.query, grid)
        if cells is None and best is not None:
            break
        if cells is None:
            grid = replace(grid, step=grid.step * 8)
            continue
        best = replace(asked, grid=grid, cells=cells)
        shift = _auc_shift(best)
        if shift < MOST_AUC_SHIFT or grid.step > first.step:
            break
        grid = replace(grid, step=grid.step / 2 ** np.ceil(np.log2(1.1 * shift / MOST_AUC_SHIFT)))
    if best is None:
        raise InputError("The filter, subgroups and costs split the rows too finely for an engine. Choose fewer.")
    notes = tuple(_notes(best, shift))
    if group is not None:
        if (dealt := dealing.deal(upload, group, best.query, best.grid, best.cells)) is None:
            raise outputs.Uncountable(f"Counting the groups of {quoted(group)} in so many classes and subgroups")
        return replace(best, checks=notes, dealt=dealt)
    done, rows = replace(best, checks=notes), best.model
    done._read.update(best._read | {best.end: replace(rows, checks=notes + rows.checks)})
    return done


def _likely_grid(asked: Counted) -> Grid:
    """From a trial on the first rows, which usually saves a second pass. The bound shrinks with the step."""
    upload, wide = asked.upload, replace(asked.grid, step=_TRIAL_STEP * asked.grid.step)
    cells = reduction.cells(upload.origin, replace(asked.query, first_rows=_TRIAL_ROWS), wide)
    with suppress(InputError):  # a sorted table's first rows may make no sense alone
        if cells is not None and (shift := _auc_shift(replace(asked, grid=wide, cells=cells))):
            factor = np.clip(0.85 * MOST_AUC_SHIFT / shift * _TRIAL_STEP, 1 / 4, 1)
            return replace(asked.grid, step=float(factor * asked.grid.step))
    return asked.grid


def _auc_shift(found: Counted) -> float:
    """The larger of the bounds for the scored class and for the errors."""
    if found.kept.column is None:
        return 0.0
    rows = found.model
    at = rows.numbers() - 1
    low, high = (found.cells[end].fillna(np.inf).to_numpy()[at] for end in (LOW, HIGH))
    mass = found.cells[ROWS].to_numpy()[at]
    if found.query.weight is not None:
        mass = mass * np.nan_to_num(found.cells[found.query.weight].to_numpy()[at], posinf=0)
    single, bounds, is_scored = rows.output.single_score, [], None
    if single is not None:
        bounds.append(reduction.auc_bound(low, high, rows.truth == single.class_code, mass))
    elif rows.output.confidence is not None and scores.has_distribution(rows.output):
        is_second = np.asarray(rows.output.predicted == 1)
        ends = np.where(is_second, low, 1 - high), np.where(is_second, high, 1 - low)
        bounds.append(reduction.auc_bound(*ends, rows.truth == 1, mass, is_second))
    if rows.output.predicted is not None and variants.available(rows):
        if single is not None:  # the confidence runs away from the cut on either side
            mirror, is_scored = 2 * (single.cut or 0), rows.output.predicted == single.class_code
            low, high = np.where(is_scored, low, mirror - high), np.where(is_scored, high, mirror - low)
        bounds.append(reduction.auc_bound(low, high, rows.output.predicted != rows.truth, mass, is_scored))
    return max(bounds, default=0.0)


def _notes(found: Counted, shift: float) -> list[Check]:
    upload = found.upload
    finding = f"All {upload.rows:,} rows were counted in {upload.engine}."
    if shift:
        in_odds = f"in log-odds ({reduction.TAIL_STEPS} times that beyond ±{reduction.TAIL})"
        unit = "on a scale around its middle" if found.grid.top is None else in_odds
        finding += (
            f" The score is rounded to steps of {found.grid.step:.1g} {unit}, which moves ROC-AUC on all rows by at "
            f"most {1.05 * shift:.1e}. Counts at the threshold in force are exact."
        )
    notes: list[Check] = [Method("info" if shift < MOST_AUC_SHIFT else "warning", finding, "")]
    rows = _sample_size(upload, found.single_rows or found.sample)
    notes.append(
        Method("info", f"Weak spots, recalibration, lists of rows and comparisons of variants use {rows}.", "")
    )
    if absent := found.kept.absent.strip():
        notes.append(Check("info", f"An engine counts one score at a time. {absent}", ""))
    return notes
