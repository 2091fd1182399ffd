"""From a table in an engine to a Dataset of counts for each model, with a sampled one inside. See `count_models`."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from errdash.building import sampling_columns
from errdash.building.assembly import RowCheck
from errdash.building.interpretation import interpret
from errdash.data import scores, variants
from errdash.data.cache import Keyed, cached, size_of
from errdash.data.dataset import Dataset, derived, with_own_cache
from errdash.data.grouping import Grouping
from errdash.engines import reduction
from errdash.engines.queries import ModelQuery, Request, Uncountable, build_query, make_request
from errdash.engines.reduction import BIN, HIGH, LOW, ROWS, BucketCounts, Grid, bound_auc_shift, count_cells
from errdash.engines.table import sample_groups
from errdash.engines.upload import EngineUpload
from errdash.metrics.arrays import Array
from errdash.options import Options
from errdash.problems import Check, InputError, Method
from errdash.schema import sampling_signs
from errdash.schema.assignment import Roles
from errdash.schema.columns import Values
from errdash.tables.checks import count_rows_of_cells
from errdash.tables.columnar import sheet_from_frame
from errdash.tables.upload import Sheet, Upload
from errdash.wording import count, quoted

MOST_AUC_SHIFT = 1e-5
_RESULTS_PER_MODEL, _MOST_RESULTS = 4, 24  # that the cache has room for, however large they are
_TRIAL_ROWS, _TRIAL_STEPS = 100_000, 128
_ATTEMPTS = 4
_HUGE_ROWS = 10_000_000  # from this many rows every bin fills, and their number sets the time


@dataclass(frozen=True, eq=False)
class _CellReader:
    """Reads one model's cells as the reader reads any table of counts."""

    upload: EngineUpload
    model: ModelQuery
    sample: Dataset  # on which the roles were found
    single_rows: Dataset  # the same, or another sample of whole groups
    ranges: Mapping[str, Grouping]
    end: str  # of each bin, the real score that stands for it

    def read(self, cells: pd.DataFrame) -> Dataset:
        sample = self.sample
        table = Upload(self.upload.name, sample.name, f"{sample.source}#{sample.name}", {"": self._make_sheet(cells)})
        with count_rows_of_cells(cells[ROWS].fillna(1).to_numpy()):
            models = interpret(table, self.model.roles).models
        rows = next((model for model in models if model.layout.model == sample.layout.model), None)
        if rows is None:
            raise InputError(f"The engine has no row of {quoted(sample.name)} any more. Load the table again.")
        # Only the sample was guessed about.
        guesses = [check for check in sample.checks if check.option is not None and not isinstance(check, RowCheck)]
        weight, output = self.model.query.weight, replace(rows.output, in_percent=sample.output.in_percent)
        if self.model.is_log_odds and output.single_score is not None:
            output = replace(output, single_score=replace(output.single_score, shows_probability=True))
        return replace(
            rows,
            column_roles={**rows.column_roles, **({weight: "weight"} if weight else {})},
            name=sample.name,
            output=output,
            checks=tuple(dict.fromkeys([*rows.checks, *guesses])),
            layout=replace(sample.layout, unknown=rows.layout.unknown),
            sample=self.single_rows,
            ranges=self.ranges,
            counted_variant=self.model.variant,
        )

    def _make_sheet(self, cells: pd.DataFrame) -> Sheet:
        frame = reduction.cells_to_frame(cells, self.model.score_column, self.end)
        if self.model.is_log_odds and self.model.roles.confidence is not None:
            frame[self.model.roles.confidence] = expit(cells[self.end])
        sheet = sheet_from_frame(frame)
        values, renamed = Values(sheet), {}
        for column, class_names in self.model.class_names.items():
            labels = values.labels(column)
            names = np.array([*(class_names.get(name, name) for name in labels.names), None], object)
            renamed[column] = pd.Categorical(names)[labels.codes]
        return replace(sheet, frame=sheet.frame.assign(**renamed))


@dataclass(frozen=True, eq=False)
class Counts(Keyed):
    """One model, counted on all rows with its score rounded."""

    reader: _CellReader
    grid: Grid
    cells: pd.DataFrame
    rows: Dataset  # the cells as read, still without the notes and the groups
    notes: tuple[Check, ...] = ()
    by_bucket: BucketCounts | None = None
    key: Hashable = field(init=False, default_factory=object)

    @cached_property
    def dataset(self) -> Dataset:
        rows = replace(self.rows, checks=self.notes + self.rows.checks)
        if self.by_bucket is not None:
            pools = self.by_bucket.find_pools(self.cells)[rows.numbers() - 1]
            sampling = replace(rows.sampling, groups=pools, buckets=self.by_bucket.buckets)
            rows = replace(rows, sampling=sampling, column_roles={**rows.column_roles, self.by_bucket.group: "group"})
        return with_own_cache(rows)

    @cached_property
    def _at_other_end(self) -> Dataset:
        """The same rows as `dataset`, each with the score at the other end of its bin."""
        reader = replace(self.reader, end=LOW if self.reader.end == HIGH else HIGH)
        return replace(self, rows=reader.read(self.cells)).dataset

    @property
    def nbytes(self) -> int:
        """The cells, the datasets at both ends of the bins, and the results that those may cache."""
        return 3 * size_of(self.cells) + 2 * self.dataset.cache.budget

    def recount_split_bins(self, find_sides: Callable[[Dataset], Iterable[Array]]) -> "Counts":
        """Return the counts with every bin that a threshold splits unrounded, or these same ones if none is split.

        `find_sides` gives, for each threshold, the side of it that each row is on.
        """
        if self.reader.model.score_column is None:
            return self
        sides = zip(find_sides(self.dataset), find_sides(self._at_other_end), strict=True)
        is_split = np.logical_or.reduce([first != second for first, second in sides])
        if not np.any(is_split):
            return self
        bins = self.cells[BIN].to_numpy()[self.dataset.numbers()[is_split] - 1]
        return _recount_bins(self.reader.upload, self, tuple(np.unique(bins).astype(int).tolist()))


def count_models(
    upload: EngineUpload, roles: Roles, models: tuple[Dataset, ...], options: Options
) -> list[Counts | Dataset]:
    """Count each model on all the engine's rows, as finely as the options need.

    `roles` and `models` were read from the upload's sample. A model that cells cannot hold stays a sampled Dataset,
    whose first check says why.
    """
    results: list[Counts | Dataset] = []
    for place, sample in enumerate(models):
        group, single_rows = _choose_group(upload, sample, options), sample
        if group is not None:
            single_rows = _mark_group(_sample_groups(upload, roles, models, group)[place], group)
        try:
            request = make_request(upload, sample, options)
            results.append(_count_model(upload, roles, models, sample, request, group, single_rows))
        except Uncountable as subject:
            size = _describe_sample(upload, single_rows)
            finding = f"{subject} needs single rows, so every result is from {size} of the {upload.rows:,}."
            results.append(_lead_with_check(single_rows, Method("doubt", finding, "")))
    return results


def _choose_group(upload: EngineUpload, sample: Dataset, options: Options) -> str | None:
    if options.group is None:
        if options.no_groups:
            return None
        group = sampling_signs.find_repeating_id(sample, upload.rows)
        if group is None and any(isinstance(check, RowCheck) and check.option == "ignore" for check in sample.checks):
            return sample.layout.id  # the sample has lost its copies of rows, and the counts keep them
        # A sample of whole ids shows how often they repeat, with no scaling up.
        return sampling_signs.find_repeating_id(sample) if group and group == upload.sampled_by else group
    group = sampling_columns.find_sampling_column(sample, options.group, "group")
    sampling_columns.read_groups(sample, group)  # refuses a single one
    return group


@derived
def _mark_group(sample: Dataset, column: str) -> Dataset:
    return replace(sample, column_roles={**sample.column_roles, column: "group"})


@derived
def _lead_with_check(sample: Dataset, check: Check) -> Dataset:
    return replace(sample, checks=(check, *sample.checks))


@cached
def _sample_groups(upload: EngineUpload, roles: Roles, models: tuple[Dataset, ...], group: str) -> tuple[Dataset, ...]:
    """Return the models on a sample of whole groups, or as they are if few groups would fit."""
    if (sample := sample_groups(upload, group)) is None:
        return models
    # Paths lead where those of the first sample do.
    regrouped = zip(interpret(sample, replace(roles, exact=True)).models, models, strict=False)
    return tuple(with_own_cache(replace(rows, media={**model.media, **rows.media})) for rows, model in regrouped)


@cached
def _count_model(
    upload: EngineUpload,
    roles: Roles,
    models: tuple[Dataset, ...],
    sample: Dataset,
    request: Request,
    group: str | None,
    single_rows: Dataset,
) -> Counts:
    model = build_query(upload, roles, models, sample, request)
    single = sample.output.single_score
    is_flipped = single is not None and request.positive not in (None, single.class_code)
    counts = _count_finely(_CellReader(upload, model, sample, single_rows, request.ranges, HIGH if is_flipped else LOW))
    if group is not None:
        by_bucket = reduction.count_by_bucket(upload, group, model.query, counts.grid, counts.cells)
        if by_bucket is None:
            raise Uncountable(f"Counting the groups of {quoted(group)} in so many classes and subgroups")
        counts = replace(counts, by_bucket=by_bucket)
    # The cache grows with its largest result, or the results of one evaluation would push each other out.
    room = min(_RESULTS_PER_MODEL * len(models), _MOST_RESULTS) * counts.nbytes + len(models) * size_of(single_rows)
    upload.cache.budget = max(upload.cache.budget, room)
    return counts


@cached
def _recount_bins(upload: EngineUpload, counts: Counts, bins: tuple[int, ...]) -> Counts:
    exact_cells = count_cells(upload.origin, counts.reader.model.query, counts.grid, bins)
    if exact_cells is None:
        raise InputError("Too many distinct scores lie at this threshold to count them. Choose another.")
    cells = pd.concat([counts.cells[~counts.cells[BIN].isin(bins)], exact_cells], ignore_index=True)
    return replace(counts, cells=cells, rows=counts.reader.read(cells))


def _count_finely(reader: _CellReader) -> Counts:
    """Count in bins so narrow that ROC-AUC is known to `MOST_AUC_SHIFT`, if the cells that this takes fit in memory."""
    counts, shift = None, 0.0
    first_grid = grid = _guess_grid(reader)
    for _ in range(_ATTEMPTS):
        cells = count_cells(reader.upload.origin, reader.model.query, grid)
        if cells is None and counts is not None:
            break
        if cells is None:
            grid = replace(grid, step=grid.step * 8)
            continue
        counts = Counts(reader, grid, cells, reader.read(cells))
        shift = _bound_rounding_error(counts)
        if shift < MOST_AUC_SHIFT or grid.step > first_grid.step:
            break
        grid = replace(grid, step=grid.step / 2 ** np.ceil(np.log2(1.1 * shift / MOST_AUC_SHIFT)))
    if counts is None:
        raise InputError("The filter, subgroups and costs split the rows too finely for an engine. Choose fewer.")
    return replace(counts, notes=_write_notes(reader, counts.grid, shift))


def _guess_grid(reader: _CellReader) -> Grid:
    """Try coarse bins on the first rows, which usually saves a second pass. The bound shrinks with the step."""
    grid = reader.model.grid
    if reader.model.score_column is None:
        return grid
    if reader.upload.rows > _HUGE_ROWS:
        grid = replace(grid, step=2 * grid.step)
    coarse = replace(grid, step=_TRIAL_STEPS * grid.step)
    cells = count_cells(reader.upload.origin, replace(reader.model.query, first_rows=_TRIAL_ROWS), coarse)
    with suppress(InputError):  # a sorted table's first rows may make no sense alone
        if cells is not None and (shift := _bound_rounding_error(Counts(reader, coarse, cells, reader.read(cells)))):
            factor = np.clip(0.85 * MOST_AUC_SHIFT / shift * _TRIAL_STEPS, 1 / 4, 1)
            return replace(grid, step=float(factor * grid.step))
    return grid


def _bound_rounding_error(counts: Counts) -> float:
    """Return the most that rounding can move the ROC-AUC of the scored class, or that of the errors."""
    model, rows, output = counts.reader.model, counts.rows, counts.rows.output
    if model.score_column is None:
        return 0.0
    places = rows.numbers() - 1
    low, high = (counts.cells[end].fillna(np.inf).to_numpy()[places] for end in (LOW, HIGH))
    mass = counts.cells[ROWS].to_numpy()[places]
    if model.query.weight is not None:
        mass = mass * np.nan_to_num(counts.cells[model.query.weight].to_numpy()[places], posinf=0)
    single, bounds, predicts_scored = output.single_score, [], None
    if single is not None:
        bounds.append(bound_auc_shift(low, high, rows.truth == single.class_code, mass))
    elif output.confidence is not None and scores.has_distribution(output):
        predicts_second = np.asarray(output.predicted == 1)
        ends = np.where(predicts_second, low, 1 - high), np.where(predicts_second, high, 1 - low)
        bounds.append(bound_auc_shift(*ends, rows.truth == 1, mass, predicts_second))
    if output.predicted is not None and variants.list_variants(rows):
        if single is not None:  # the confidence runs away from the cut on either side
            mirror, predicts_scored = 2 * (single.cut or 0), output.predicted == single.class_code
            low, high = np.where(predicts_scored, low, mirror - high), np.where(predicts_scored, high, mirror - low)
        bounds.append(bound_auc_shift(low, high, output.predicted != rows.truth, mass, predicts_scored))
    return max(bounds, default=0.0)


def _describe_sample(upload: EngineUpload, sample: Dataset) -> str:
    group = sample.find_role_column("group")
    is_in_groups = group is not None and (sample.source != upload.checksum or group == upload.sampled_by)
    return f"a uniform sample{', in whole groups,' if is_in_groups else ''} of {count(len(sample), 'row')}"


def _write_notes(reader: _CellReader, grid: Grid, shift: float) -> tuple[Check, ...]:
    upload = reader.upload
    finding = f"All {upload.rows:,} rows were counted in {upload.engine}."
    if shift:
        in_odds = f"in log-odds ({reduction.TAIL_STEPS} times that beyond ±{reduction.TAIL})"
        unit = "on a scale around its middle" if grid.top is None else in_odds
        finding += (
            f" The score is rounded to steps of {grid.step:.1g} {unit}, which moves ROC-AUC on all rows by at "
            f"most {1.05 * shift:.1e}. Counts at the threshold in force are exact."
        )
    sample = _describe_sample(upload, reader.single_rows)
    notes: list[Check] = [
        Method("info" if shift < MOST_AUC_SHIFT else "warning", finding, ""),
        Method("info", f"Weak spots, recalibration, lists of rows and comparisons of variants use {sample}.", ""),
    ]
    if reader.model.kept_score:
        finding = (
            f"An engine counts one score at a time, here {reader.model.kept_score}. Areas, losses and other figures "
            f"that need another score are from {sample}, with its wider intervals."
        )
        notes.append(Check("info", finding, ""))
    return tuple(notes)
