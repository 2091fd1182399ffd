"""Dataset: the rows that are judged, with what one model said about them."""

import copy
import functools
from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

import numpy as np
import pandas as pd

from errdash.data import scores
from errdash.data.cache import Cache, Key, Keyed, cached, size_of
from errdash.data.embedding import Embedding
from errdash.data.fallback import Fallback
from errdash.data.layout import Layout
from errdash.data.media import Media
from errdash.data.output import LabelMatrix, ModelOutput
from errdash.metrics.arrays import Array, clip_to_unit_interval
from errdash.metrics.counts import ConfusionMatrix
from errdash.metrics.estimate import Estimate
from errdash.metrics.sampling import EQUAL, Sampling
from errdash.problems import Check, Unavailable

if TYPE_CHECKING:
    from errdash.data.variants import Variant

# Room for every page's results on one variant, and then some.
RESULT_BYTES_PER_ROW = 130
SAMPLED_BYTES_PER_ROW = 400  # with weights or groups, each sweep keeps its rows
RESULT_BYTES_PER_LABEL = 40  # and row
KEY_BYTES_PER_ROW = 100  # taken only once labels are checked
RESULT_BYTES_AT_LEAST = 8 << 20

P = ParamSpec("P")


class Origin:
    """The file that some rows were taken from, as it was read, and their positions in it. Verdicts find rows by it."""

    def __init__(self, rows: "Dataset", positions: Array | None = None) -> None:
        self.rows, self.positions = rows, positions
        self.nbytes = 0 if positions is None else positions.nbytes

    @classmethod
    def of(cls, rows: "Dataset") -> "Origin":
        """Its cache is its own, so that the rows' keys outlast every result."""
        return cls(replace(rows, origin=None, cache=Cache(RESULT_BYTES_AT_LEAST + KEY_BYTES_PER_ROW * len(rows))))

    def take(self, index: Array) -> "Origin":
        return Origin(self.rows, np.asarray(index, np.int32) if self.positions is None else self.positions[index])


@dataclass(frozen=True, eq=False)
class Dataset(Keyed):
    """Validated once by `errdash.building`, and trusted after that. The models of one table share its columns.

    Nobody sets `key`. A dataset that a `@derived` function returns is keyed by that function and its arguments. Any
    other, such as one from `dataclasses.replace`, gets a new key, so it can never be served another's results.
    """

    name: str
    output: ModelOutput
    true_codes: Array | None = None  # small signed integer codes into `classes`; None for new data
    _: KW_ONLY
    sampling: Sampling = EQUAL
    ids: pd.Series | None = None  # may repeat
    row_numbers: Array | None = None  # 1-based data rows of the file; None where no row was left out
    table: pd.DataFrame = field(default_factory=pd.DataFrame)  # the file's scalar columns, with a default index
    # Columns that are no side information: "truth", "prediction", "score", "id", "count", "weight", "group" or "run".
    column_roles: Mapping[str, str] = field(default_factory=dict)
    texts: tuple[str, ...] = ()  # the columns of `table` that hold what a row says
    media: Mapping[str, Media] = field(default_factory=dict)  # by column of `table`: what a row shows or sounds like
    embedding: Embedding | None = None
    fallback: Fallback | None = None  # set only under --defer-to
    leaks: Mapping[str, str] = field(default_factory=dict)  # side columns that give away the truth, and how
    leaks_by_absence: tuple[str, ...] = ()  # side columns that give it away only by where they are empty
    labels: LabelMatrix | None = None  # where a row can have several; `output` and the truth are then about one
    checks: tuple[Check, ...] = ()
    source: str = ""  # checksum of the file: models that share it share their rows
    is_log: bool = False  # a harness graded these rows, so no side column reweights them or leaves some out
    layout: Layout = field(default_factory=Layout)
    position: int = 0  # among the models loaded together; it fixes the colour
    given_codes: Array | None = None  # the truth before verdicts changed it; None where they did not
    origin: Origin | None = None

    # Set only for a table that an engine counted.
    sample: "Dataset | None" = None  # some of its single rows
    ranges: Mapping[str, Any] = field(default_factory=dict)  # the Grouping that a column was counted in
    counted_variant: "Variant | None" = None  # the one score for errors that was kept

    cache: Cache = field(default_factory=lambda: Cache(RESULT_BYTES_AT_LEAST))
    key: Hashable = field(init=False, default_factory=object)

    def __len__(self) -> int:
        return len(self.output)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.output.classes

    def find_role_column(self, role: str) -> str | None:
        return next((name for name, marked_as in self.column_roles.items() if marked_as == role), None)

    @property
    def known_classes(self) -> tuple[str, ...]:
        """The model's own classes. They come first, so their codes are those of `classes`."""
        return self.classes[: len(self.classes) - len(self.unknown_classes)]

    @property
    def unknown_classes(self) -> tuple[int, ...]:
        """The codes of the true labels that are none of the model's classes. Their rows are always errors."""
        return tuple(self.classes.index(name) for name in self.layout.unknown if name in self.classes)

    @property
    def is_graded(self) -> bool:
        return self.output.is_graded

    @property
    def truth(self) -> Array:
        if self.true_codes is None:
            raise Unavailable("This needs true labels, and these rows have none.")
        return self.true_codes

    @property
    def given_truth(self) -> Array:
        return self.truth if self.given_codes is None else self.given_codes

    @property
    def counts(self) -> Array | None:
        """Of a table of counts, how many rows each row stands for."""
        return self.sampling.counts

    @property
    def row_count(self) -> int:
        """The file's rows with counts expanded, whatever their weights."""
        return len(self) if self.counts is None else int(self.counts.sum())

    def numbers(self) -> Array:
        """Return each row's 1-based number in the file."""
        return np.arange(1, len(self) + 1) if self.row_numbers is None else self.row_numbers

    def take(self, index: Array) -> "Dataset":
        """Return the rows at these positions, under a new key. `select_rows` keeps their results too."""
        return replace(
            self,
            output=self.output.take(index),
            true_codes=None if self.true_codes is None else self.true_codes[index],
            sampling=self.sampling.take(index),
            ids=None if self.ids is None else self.ids.iloc[index].reset_index(drop=True),
            row_numbers=index + 1 if self.row_numbers is None else self.row_numbers[index],
            table=self.table.iloc[index].reset_index(drop=True) if len(self.table.columns) else self.table,
            embedding=None if self.embedding is None else self.embedding.take(index),
            fallback=self.fallback and self.fallback.take(index),
            labels=self.labels and self.labels.take(index),
            given_codes=None if self.given_codes is None else self.given_codes[index],
            origin=self.origin and self.origin.take(index),
        )


def with_own_cache(dataset: Dataset) -> Dataset:
    """Return a dataset that was just read, with a cache that fits its size."""
    output = dataset.output
    class_scores = output.logits if output.logits is not None else output.probabilities
    budget = RESULT_BYTES_AT_LEAST + RESULT_BYTES_PER_ROW * len(dataset)
    budget += 0 if class_scores is None else class_scores.nbytes  # for a filter's copy
    budget += 0 if dataset.labels is None else RESULT_BYTES_PER_LABEL * dataset.labels.truth.size
    return replace(dataset, cache=Cache(budget), origin=Origin.of(dataset))


def with_sampling(dataset: Dataset, sampling: Sampling) -> Dataset:
    """Return the dataset with weights or groups, whose results need more room."""
    cache = dataset.cache
    cache.budget = max(cache.budget, RESULT_BYTES_AT_LEAST + SAMPLED_BYTES_PER_ROW * len(dataset))
    return replace(dataset, sampling=sampling)


def _rebind(dataset: Dataset, key: Hashable, cache: Cache) -> Dataset:
    twin = copy.copy(dataset)
    vars(twin).update(key=key, cache=cache)
    return twin


def derived(make: Callable[Concatenate[Dataset, P], Dataset]) -> Callable[Concatenate[Dataset, P], Dataset]:
    """Cache a function from one dataset to another, and key its result by the function and its arguments."""

    @functools.wraps(make)
    def look_up(parent: Dataset, /, *args: P.args, **kwargs: P.kwargs) -> Dataset:
        key = Key(make, (parent, *args), kwargs)

        def compute() -> Dataset:
            child = make(parent, *args, **kwargs)
            # What is stored must not point back at the cache, or their memory would wait for the garbage collector.
            return _rebind(child, parent.key if child is parent else key, Cache(0))

        stored = parent.cache.get(key, compute, lambda child: size_of(child, apart_from=parent))
        return _rebind(stored, stored.key, parent.cache)

    return look_up


def derived_anew(make: Callable[Concatenate[Dataset, P], Dataset]) -> Callable[Concatenate[Dataset, P], Dataset]:
    """Like `derived`, but keep nothing: for a quick change to a table, all of which would count against the cache."""

    @functools.wraps(make)
    def make_keyed(parent: Dataset, /, *args: P.args, **kwargs: P.kwargs) -> Dataset:
        return _rebind(make(parent, *args, **kwargs), Key(make, (parent, *args), kwargs), parent.cache)

    return make_keyed


@derived
def select_rows(dataset: Dataset, find_rows: Callable[..., Array], *args: Any) -> Dataset:
    """Return the rows at the positions `find_rows(*args)`, which is a function of a module."""
    return dataset.take(find_rows(*args))


def scored_rows(dataset: Dataset) -> Dataset:
    """Return the rows that have an answer and a score, for whatever needs a stated probability."""
    return dataset if dataset.output.unscored is None else _drop_unscored(dataset)


@derived
def _drop_unscored(dataset: Dataset) -> Dataset:
    rows = dataset.take(find_scored(dataset))
    return replace(rows, output=replace(rows.output, unscored=None))


def find_scored(dataset: Dataset) -> Array:
    unscored = dataset.output.unscored
    if unscored is not None and unscored.all():
        raise Unavailable("The model gave none of these rows a score.")
    return np.arange(len(dataset)) if unscored is None else np.flatnonzero(~unscored)


def charge_unscored(dataset: Dataset, losses: Array) -> Array:
    """A row without a score loses what an even guess does, or the others' mean if that is more: it never helps."""
    return _raise_to_mean(dataset, losses, dataset.output.unscored)


def compute_log_losses(dataset: Dataset) -> Array:
    """A row of an unknown class would lose without limit, so it is charged like one without a score."""
    losses = scores.log_losses(dataset.output, dataset.truth)
    if not dataset.unknown_classes:
        return losses
    is_unknown = unknown_mask(dataset)
    losses[is_unknown] = np.log(len(dataset.known_classes))
    return _raise_to_mean(dataset, losses, is_unknown)


def _raise_to_mean(dataset: Dataset, losses: Array, is_charged: Array | None) -> Array:
    if is_charged is None or is_charged.all():
        return losses
    mass = dataset.sampling.mass
    mean = np.average(losses[~is_charged], weights=None if mass is None else mass[~is_charged])
    return np.where(is_charged, np.maximum(losses, mean), losses)


@derived
def rename(dataset: Dataset, name: str, position: int) -> Dataset:
    is_same = (name, position) == (dataset.name, dataset.position)
    return dataset if is_same else replace(dataset, name=name, position=position)


@derived
def add_check(dataset: Dataset, check: Check) -> Dataset:
    return replace(dataset, checks=(*dataset.checks, check))


@derived
def select_label(dataset: Dataset, code: int) -> Dataset:
    """Return one label of a multi-label dataset as two classes, of which that label is the second."""
    labels = dataset.labels
    assert labels is not None
    output = replace(labels.output_for(code), user_variants=dataset.output.user_variants)
    given = None if labels.given is None else labels.given[:, code]
    return replace(dataset, output=output, true_codes=labels.truth[:, code], given_codes=given)


@cached
def error_mask(dataset: Dataset) -> Array:
    """Return whether each row's prediction is wrong."""
    return scores.require_predicted(dataset.output) != dataset.truth


@cached
def unknown_mask(dataset: Dataset) -> Array:
    """Return whether each row's truth is none of the model's classes."""
    return np.isin(dataset.truth, dataset.unknown_classes)


@cached
def clipped_confidence(dataset: Dataset) -> Array:
    """Return the probability of each row's predicted label, within 0 and 1.

    The scoring variant of that name is for ranking errors instead, and under a threshold is measured from it.
    """
    return clip_to_unit_interval(scores.confidence(dataset.output))


@cached
def confusion_matrix(dataset: Dataset) -> ConfusionMatrix:
    predicted = scores.require_predicted(dataset.output)
    matrix = ConfusionMatrix.of(dataset.truth, predicted, dataset.sampling, len(dataset.classes))
    return replace(matrix, unknown=len(dataset.unknown_classes))


@cached
def class_totals(dataset: Dataset) -> Array:
    """Return the rows of each true class, weighted."""
    return dataset.sampling.totals(dataset.truth, len(dataset.classes))


def require_single_rows(dataset: Dataset, feature: str) -> None:
    if dataset.counts is not None:
        raise Unavailable(f"{feature} needs single rows, and this table holds counts. Load a sample of the rows.")


def or_undefined(estimate: Callable[[], Estimate]) -> Estimate:
    try:
        return estimate()
    except Unavailable as gap:
        return Estimate.undefined(gap.message)
