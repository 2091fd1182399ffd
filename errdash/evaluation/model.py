"""Model: one set of predictions together with the results computed on it so far."""

import functools
import itertools
import zlib
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from errdash.evaluation.memo import Memo, size_of
from errdash.metrics.arrays import Array
from errdash.metrics.counts import ConfusionMatrix
from errdash.metrics.estimate import Estimate
from errdash.predictions import Predictions, scores, variants
from errdash.predictions.variants import Variant
from errdash.problems import Unavailable

# Room for every page's results on one variant, and then some.
RESULT_BYTES_PER_ROW = 130
SAMPLED_BYTES_PER_ROW = 400  # with weights or groups, each sweep keeps its rows
RESULT_BYTES_PER_LABEL = 40  # and row
RESULT_BYTES_AT_LEAST = 8 << 20

_serial = itertools.count()


class Scoped(Protocol):
    @property
    def memo(self) -> Memo: ...

    @property
    def scope(self) -> Hashable: ...


P = ParamSpec("P")
S = TypeVar("S", bound=Scoped)
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Model:
    predictions: Predictions
    memo: Memo
    scope: Hashable  # names these rows and their decision among all that share the memo
    variants: tuple[Variant, ...]
    fingerprint: int  # the same whenever the same scores are read from the same file
    position: int = 0  # among the models loaded together; it fixes the colour
    sample: "Model | None" = None  # of a table that an engine counted: some of its single rows
    ranges: Mapping[str, Any] = field(default_factory=dict)  # likewise: the Grouping that a column was counted in

    @classmethod
    def of(cls, predictions: Predictions) -> "Model":
        matrix = predictions.logits if predictions.logits is not None else predictions.probabilities
        budget = RESULT_BYTES_AT_LEAST + RESULT_BYTES_PER_ROW * len(predictions)
        budget += 0 if matrix is None else matrix.nbytes  # for a filter's copy
        budget += 0 if predictions.labels is None else RESULT_BYTES_PER_LABEL * predictions.labels.truth.size
        return cls(predictions, Memo(budget), next(_serial), variants.available(predictions), _fingerprint(predictions))

    @property
    def name(self) -> str:
        return self.predictions.name

    def subset(self, key: Hashable, find_rows: Callable[[], Array]) -> "Model":
        """The model on some of its rows. `key` names them, and `find_rows` gives their positions."""
        rows = self.memo.get((self.scope, "subset", key), lambda: self.predictions.take(find_rows()))
        return replace(self, predictions=replace(rows, name=self.name), scope=(self.scope, key))

    def changed(self, key: Hashable, make: Callable[[], Predictions]) -> "Model":
        """The model with other fields for the same rows. `key` names the change."""
        self.memo.budget = max(self.memo.budget, RESULT_BYTES_AT_LEAST + SAMPLED_BYTES_PER_ROW * len(self.predictions))
        rows = self.memo.get((self.scope, "changed", key), lambda: _Shared(make())).rows
        return replace(self, predictions=replace(rows, name=self.name), scope=(self.scope, key))

    def for_label(self, code: int) -> "Model":
        """One label of a multi-label model, as a model with two classes."""
        rows, scope = self.predictions.for_label(code), (self.scope, "label", code)
        offered = self.memo.get((scope, "variants"), lambda: variants.available(rows))
        fingerprint = zlib.crc32(rows.classes[1].encode(), self.fingerprint)
        return replace(self, predictions=rows, scope=scope, variants=offered, fingerprint=fingerprint)


@dataclass(frozen=True, eq=False)
class _Shared:
    """Predictions whose arrays belong to the model, so that only their sampling counts against its memo."""

    rows: Predictions

    @property
    def nbytes(self) -> int:
        return 2 * size_of(self.rows.sampling)


def _fingerprint(rows: Predictions) -> int:
    single = rows.single_score
    outputs = (rows.probabilities, rows.logits, rows.confidence, None if single is None else single.values)
    heads = [values[:8].tolist() if values is not None else None for values in outputs]
    return zlib.crc32(repr((rows.source, rows.name, single and (single.class_code, single.kind), heads)).encode())


def memoized(compute: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[S, P], T]:
    """Keep a function's result in its first argument's memo. The others must be scoped too, or small and hashable."""

    @functools.wraps(compute)
    def recall(owner: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        names: list[Any] = [getattr(argument, "scope", argument) for argument in args]
        key = (owner.scope, compute, *names, *kwargs.items())
        return owner.memo.get(key, lambda: compute(owner, *args, **kwargs))

    return recall


def or_undefined(estimate: Callable[[], Estimate]) -> Estimate:
    try:
        return estimate()
    except Unavailable as gap:
        return Estimate.undefined(gap.message)


@memoized
def wrong(model: Model) -> Array:
    return scores.predicted(model.predictions) != model.predictions.truth


@memoized
def matrix(model: Model) -> ConfusionMatrix:
    rows = model.predictions
    return ConfusionMatrix.of(rows.truth, scores.predicted(rows), rows.sampling, len(rows.classes))


@memoized
def support(model: Model) -> Array:
    """The rows of each true class, weighted."""
    rows = model.predictions
    return rows.sampling.totals(rows.truth, len(rows.classes))


def row_count(model: Model) -> int:
    """The file's rows, whatever their weights."""
    return model.predictions.rows


def require_single_rows(model: Model, feature: str) -> None:
    if model.predictions.counts is not None:
        raise Unavailable(f"{feature} needs single rows, and this table holds counts. Load a sample of the rows.")
