"""Model: one set of predictions together with the results computed on it so far."""

import functools
import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, Concatenate, ParamSpec, TypeVar

from errdash import scores, variants
from errdash.evaluation.memo import Memo
from errdash.metrics.arrays import Array, count_codes
from errdash.metrics.estimate import Estimate
from errdash.predictions import Predictions
from errdash.problems import Unavailable
from errdash.variants import Variant

P = ParamSpec("P")
T = TypeVar("T")

# Room for every page's results on one variant, and then some.
RESULT_BYTES_PER_ROW = 130
RESULT_BYTES_AT_LEAST = 8 << 20

_serial = itertools.count()


@dataclass(frozen=True, eq=False)
class Model:
    predictions: Predictions
    memo: Memo
    scope: Hashable  # names these rows among all that share the memo
    own_variants: tuple[Variant, ...]
    learned: tuple[Variant, ...] = ()
    position: int = 0  # among the models loaded together; it fixes the colour

    @classmethod
    def of(cls, predictions: Predictions) -> "Model":
        matrix = predictions.logits if predictions.logits is not None else predictions.probabilities
        budget = RESULT_BYTES_AT_LEAST + RESULT_BYTES_PER_ROW * len(predictions)
        budget += 0 if matrix is None else matrix.nbytes  # for a filter's copy
        return cls(predictions, Memo(budget), next(_serial), variants.available(predictions))

    @property
    def name(self) -> str:
        return self.predictions.name

    @property
    def variants(self) -> tuple[Variant, ...]:
        return (*self.own_variants, *self.learned)

    def subset(self, key: Hashable, find_rows: Callable[[], Array]) -> "Model":
        """The model on some of its rows. `key` names them, and `find_rows` gives their positions."""

        def take() -> tuple[Array, Predictions]:
            index = find_rows()
            return index, self.predictions.take(index)

        index, rows = self.memo.get((self.scope, "subset", key), take)

        def narrowed(variant: Variant) -> Variant:
            whole = variant.compute(self.predictions)
            return replace(variant, compute=lambda _: replace(whole, values=whole.values[index]))

        rows = replace(rows, name=self.name)
        return replace(self, predictions=rows, scope=(self.scope, key), learned=tuple(map(narrowed, self.learned)))


def remembered(compute: Callable[Concatenate[Model, P], T]) -> Callable[Concatenate[Model, P], T]:
    """Keep a function's result in its model's memo. The other arguments must be small and hashable."""

    @functools.wraps(compute)
    def recall(model: Model, /, *args: P.args, **kwargs: P.kwargs) -> T:
        names: list[Any] = [arg.scope if isinstance(arg, Model) else _without_data(arg) for arg in args]
        key = (model.scope, compute, *names, *kwargs.items())
        return model.memo.get(key, lambda: compute(model, *args, **kwargs))

    return recall


def _without_data(argument: Any) -> Hashable:
    """A learned variant holds its scores, which a cache key must not keep alive."""
    return (argument.key, argument.origin) if isinstance(argument, Variant) else argument


def or_undefined(estimate: Callable[[], Estimate]) -> Estimate:
    try:
        return estimate()
    except Unavailable as gap:
        return Estimate.undefined(str(gap))


@remembered
def wrong(model: Model) -> Array:
    return scores.predicted(model.predictions) != model.predictions.truth


@remembered
def support(model: Model) -> Array:
    """The rows of each true class."""
    rows = model.predictions
    return count_codes(rows.truth, rows.counts, len(rows.classes))


def row_count(model: Model) -> int:
    return int(support(model).sum())


def require_single_rows(model: Model, feature: str) -> None:
    if model.predictions.counts is not None:
        raise Unavailable(f"{feature} needs single rows, and this table holds counts. Load a sample of the rows.")
