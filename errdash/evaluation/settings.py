"""What the user chose, checked once; and View, a model seen under those choices."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

from errdash import variants
from errdash.evaluation.model import Model, support
from errdash.predictions import default_positive
from errdash.problems import InputError, Unavailable
from errdash.reading import find_label
from errdash.variants import Variant
from errdash.wording import listed, quoted

MOST_BINS = 1000

CLASS_RULES = ("threshold", "best_f1", "fp_cost", "min_precision", "min_recall")
REJECT_RULES = ("reject_threshold", "review_budget", "error_cost", "max_error")


@dataclass(frozen=True)
class Settings:
    positive: str | None = None
    variant: str | None = None
    bins: int = 15
    # The decision threshold: at most one way to choose it.
    threshold: float | None = None
    best_f1: bool = False
    fp_cost: float | None = None
    fn_cost: float | None = None
    min_precision: float | None = None
    min_recall: float | None = None
    # The reject threshold, likewise.
    reject_threshold: float | None = None
    review_budget: float | None = None
    error_cost: float | None = None
    review_cost: float | None = None
    max_error: float | None = None
    certainty: float = 0.95

    def __post_init__(self) -> None:
        if not (isinstance(self.bins, numbers.Integral) and 1 <= self.bins <= MOST_BINS):
            raise InputError(f"--bins must be a whole number from 1 to {MOST_BINS}, not {self.bins!r}.")
        for name in ("threshold", "reject_threshold"):
            self._check(name, "a finite number", -math.inf, math.inf)
        for name in ("fp_cost", "fn_cost", "error_cost", "review_cost"):
            self._check(name, "a number above 0", 0, math.inf)
        for name in ("min_precision", "min_recall"):
            self._check(name, "above 0 and at most 1, such as 0.9 for 90%", 0, math.nextafter(1, 2))
        self._check("review_budget", "from 0 to 1, such as 0.1 for 10%", -math.ulp(0), math.nextafter(1, 2))
        self._check("max_error", "between 0 and 1, such as 0.02 for 2%", 0, 1)
        self._check("certainty", "at least 0.5 and below 1, such as 0.95", math.nextafter(0.5, 0), 1)
        for first, second in (("fp_cost", "fn_cost"), ("error_cost", "review_cost")):
            if (getattr(self, first) is None) != (getattr(self, second) is None):
                raise InputError(f"{flag(first)} and {flag(second)} go together. Give both.")
        for rules in (CLASS_RULES, REJECT_RULES):
            given = [flag(name) for name in rules if self.has(name)]
            if len(given) > 1:
                raise InputError(f"{listed(given)} each choose the same threshold. Give one of them.")

    def has(self, *names: str) -> bool:
        return any(getattr(self, name) is not None and getattr(self, name) is not False for name in names)

    def _check(self, name: str, wanted: str, above: float, below: float) -> None:
        value: Any = getattr(self, name)
        if value is None and name != "certainty":
            return
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not above < float(value) < below:
            raise InputError(f"{flag(name)} must be {wanted}, not {value!r}.")


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


@dataclass(frozen=True, eq=False)
class View:
    model: Model
    settings: Settings
    positive: int
    chosen: Variant | None

    @classmethod
    def of(cls, model: Model, settings: Settings) -> "View":
        return cls(model, settings, _positive_code(model, settings.positive), _variant(model, settings.variant))

    @property
    def label(self) -> str:
        return self.model.predictions.classes[self.positive]

    @property
    def variant(self) -> Variant:
        if self.chosen is None:
            missing = "predicted label" if self.model.predictions.predicted is None else "score for its errors"
            raise Unavailable(
                f"Catching errors needs predicted labels, and a confidence, probabilities or an uncertainty column; "
                f"this file has no {missing}."
            )
        return self.chosen


def _positive_code(model: Model, wanted: str | None) -> int:
    rows = model.predictions
    if wanted is None:
        scored = None if rows.lone_score is None else rows.lone_score.class_code
        return default_positive(rows.classes, support(model), scored)
    code = find_label(rows.classes, wanted)
    if code is None:
        labels = listed([quoted(label) for label in rows.classes])
        raise InputError(f"{model.name}: the positive label {quoted(wanted)} does not occur. The labels are {labels}.")
    return code


def _variant(model: Model, wanted: str | None) -> Variant | None:
    by_key = {variant.key: variant for variant in model.variants}
    if wanted in by_key:
        return by_key[wanted]
    if wanted is None or (wanted in variants.RANKED_ALIKE and variants.ranks_alike(model.predictions)):
        return next(iter(model.variants), None)
    offer = f"Choose from {listed(list(by_key), 20)}." if by_key else "Name a column with --wrongness COL."
    raise InputError(f"{model.name}: there is no scoring variant {quoted(wanted)} for this file. {offer}")
