"""A rule's arithmetic as Narwhals expressions. It follows `decide` step by step, so that ties fall alike."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from scipy.special import logit

from errdash.applying.rule import SavedRule
from errdash.problems import InputError

FARTHEST = 1e38  # stands for infinity, and leaves room for arithmetic
_SHORT = 1e12  # as in `metrics.arrays.tidy`


def inexpressible(what: str) -> InputError:
    return InputError(
        f"A rule {what} cannot be applied inside an engine. "
        "Apply it to a file or a pandas DataFrame, part by part, or make a rule on the confidence or on a column."
    )


class Steps:
    """A table that gains a column for each result, so that an expression used twice is not written out twice."""

    def __init__(self, frame: Any) -> None:
        self.frame, self._count = frame, 0
        self._prefix = nw.generate_temporary_column_name(8, frame.collect_schema().names())

    def all(self, expressions: Sequence[nw.Expr]) -> list[nw.Expr]:
        named = {f"{self._prefix}_{self._count + place}": one for place, one in enumerate(expressions)}
        self.frame, self._count = self.frame.with_columns(**named), self._count + len(named)
        return [nw.col(name) for name in named]

    def one(self, expression: nw.Expr) -> nw.Expr:
        return self.all([expression])[0]


def either(condition: nw.Expr, yes: nw.Expr, no: nw.Expr) -> nw.Expr:
    return nw.when(condition).then(yes).otherwise(no)


def divided(values: nw.Expr, by: float) -> nw.Expr:
    """Polars would multiply by the reciprocal of a constant, which takes 70 / 100 past 0.7."""
    return values / (values * 0.0 + by)


def largest(values: Iterable[nw.Expr]) -> nw.Expr:
    first, *others = values
    return nw.max_horizontal(first, *others) if others else first  # Spark refuses a single one


def smallest(values: Iterable[nw.Expr]) -> nw.Expr:
    first, *others = values
    return nw.min_horizontal(first, *others) if others else first


def total(terms: Sequence[nw.Expr]) -> nw.Expr:
    """By halves, because engines limit how deep an expression may be."""
    half = (len(terms) + 1) // 2
    return terms[0] if len(terms) == 1 else total(terms[:half]) + total(terms[half:])


def _tidy(result: nw.Expr, *operands: nw.Expr) -> nw.Expr:
    def rounded(values: nw.Expr) -> nw.Expr:
        return divided((values * _SHORT).round(), _SHORT)

    is_short = nw.all_horizontal(*(rounded(one) == one for one in operands), ignore_nulls=False)
    return either(is_short, rounded(result), result)


def _complement(probability: nw.Expr) -> nw.Expr:
    return _tidy(1.0 - probability, probability)


class Formulas:
    """`scores` are in plain units: one for each of the rule's classes, or a single one. `stated` is the predicted
    label's code, where a column gives it."""

    def __init__(self, rule: SavedRule, steps: Steps, scores: list[nw.Expr], stated: nw.Expr | None) -> None:
        self._rule, self._steps, self._scores = rule, steps, scores
        roles, decision = rule.roles.scores, rule.decision
        self._kind = roles.kind if roles else None
        self._is_matrix = self._kind in ("probabilities", "logits")
        self.classes, self._positive = rule.classes, rule.positive or 0
        # The class that a single score is for.
        self._own = rule.classes.index(roles.classes[-1]) if roles and roles.classes and not self._is_multi_label else 1
        if decision and not self._is_matrix and len(rule.classes) > 2:
            self.classes, self._positive, self._own = (f"not {rule.label}", str(rule.label)), 1, 1
        if decision is None:
            self.zone, predicted = nw.lit("accept"), self._unruled() if stated is None else stated
        else:
            self._ranked = ranked = steps.one(self._class_score(stated))
            self._flagged = ranked >= float(decision.ranked(decision.high))
            passed = ranked < float(decision.ranked(decision.passes_below))
            self.zone = either(self._flagged, nw.lit("flag"), either(passed, nw.lit("pass"), nw.lit("review")))
            rival = nw.lit(1 - self._positive) if len(self.classes) == 2 else self._likeliest(self._positive)
            predicted = either(self._flagged, nw.lit(self._positive), rival)
        self.predicted = steps.one(predicted)

    @property
    def _is_multi_label(self) -> bool:
        return self._rule.roles.is_multi_label

    def wrongness(self, signals: dict[str, nw.Expr]) -> nw.Expr:
        stated = self._rule.wrongness
        assert stated is not None
        if stated.source == "column":
            return signals[stated.variant] * (1.0 if self._rule.signals[stated.variant] else -1.0)
        is_shifted = self._rule.decision is not None and len(self.classes) == 2
        known: dict[str, Callable[[], nw.Expr]] = {
            "confidence": self._shifted_doubt if is_shifted else self._doubt,
            "distance": self._distance,
            "margin": self._margin,
            "entropy": self._entropy,
            "gini": self._gini,
            "max_logit": lambda: largest(self._scores) * -1.0,
            "energy": self._energy,
            "logit_margin": self._logit_margin,
        }
        if (key := stated.variant.removesuffix("_computed")) not in known:
            raise inexpressible(f"on the variant {key}")
        return known[key]()

    def _cut(self) -> float:
        roles = self._rule.roles.scores
        if roles is None or roles.cut is None:
            raise inexpressible("without a threshold or a column of predicted labels")
        return roles.cut

    def _unruled(self) -> nw.Expr:
        if self._is_matrix:
            return self._likeliest()
        return either(self._scores[0] >= self._cut(), nw.lit(self._own), nw.lit(1 - self._own))

    def _likeliest(self, but: int | None = None) -> nw.Expr:
        """The first of equals."""
        rivals = {code: score for code, score in enumerate(self._scores) if code != but}
        top = self._steps.one(largest(rivals.values()))
        return smallest(either(score == top, nw.lit(code), nw.lit(len(self.classes))) for code, score in rivals.items())

    def _class_score(self, stated: nw.Expr | None) -> nw.Expr:
        score = self._scores[self._positive if self._is_matrix else 0]
        if self._kind == "logits":
            others = [one for code, one in enumerate(self._scores) if code != self._positive]
            top, shares = self._shares(others)
            return score - top - total(shares).log()
        if self._kind == "confidence" and stated is not None:
            return either(stated == self._positive, score, _complement(score))
        return score if self._is_matrix or self._own == self._positive else score * -1.0

    def _shares(self, logits: list[nw.Expr]) -> tuple[nw.Expr, list[nw.Expr]]:
        """The largest logit, and each class's odds against it."""
        top = self._steps.one(largest(logits))
        return top, self._steps.all([(one - top).exp() for one in logits])

    def _distribution(self) -> list[nw.Expr]:
        if self._kind == "probabilities":
            return self._scores
        if self._kind in ("probability", "confidence"):
            return [self._scores[0], self._steps.one(_complement(self._scores[0]))]
        _, shares = self._shares(self._scores if self._is_matrix else [self._scores[0], self._scores[0] * 0.0])
        whole = self._steps.one(total(shares))
        return self._steps.all([share / whole for share in shares])

    def _doubt(self) -> nw.Expr:
        score, is_own = self._scores[0], self.predicted == self._own
        if self._kind == "confidence":
            return _complement(score)
        if self._kind == "probability":
            return either(is_own, _complement(score), score)
        if self._kind == "logit":
            return self._from_log_odds(either(is_own, score, score * -1.0))
        shares = enumerate(self._distribution())
        if self._kind == "logits":  # the others' sum keeps the digits of a tiny doubt
            return total([either(self.predicted == code, nw.lit(0.0), share) for code, share in shares])
        picked = total([either(self.predicted == code, share, nw.lit(0.0)) for code, share in shares])
        return _complement(self._steps.one(picked))

    def _from_log_odds(self, gap: nw.Expr) -> nw.Expr:
        gap = self._steps.one(gap)
        return largest([1.0 / (1.0 + gap.exp()), 1e-300 / gap.clip(1.0)])

    def _shifted_doubt(self) -> nw.Expr:
        decision, stated = self._rule.decision, self._rule.wrongness
        assert decision is not None and stated is not None
        ends = [decision.passes_below, decision.high] if stated.origin is None else [stated.origin] * 2
        if decision.scale.is_probability:
            ends = np.clip(ends, 1e-12, 1 - 1e-12).tolist()
        if self._kind in ("logits", "logit", "raw"):
            low, high = logit(ends).tolist() if decision.scale.is_probability else ends
            gap = either(self._flagged, self._ranked - high, low - self._ranked)
            if all(math.isfinite(end) and np.rint(end * _SHORT) / _SHORT == end for end in (low, high)):
                gap = _tidy(self._steps.one(gap), self._ranked)
            return gap * -1.0 if self._kind == "raw" else self._from_log_odds(gap)
        if self._kind == "probability" and self._own != self._positive:
            own, other = _complement(self._scores[0]), self._scores[0]
        else:
            own, other = self._ranked, _complement(self._ranked)
        own, other = self._steps.all([own.clip(0.0, 1.0), other.clip(0.0, 1.0)])
        threshold = either(self._flagged, nw.lit(ends[1]), nw.lit(ends[0]))
        ahead, behind = own * (1.0 - threshold), other * threshold
        return either(self._flagged, behind, ahead) / (ahead + behind)

    def _distance(self) -> nw.Expr:
        beyond = self._scores[0] - self._cut()
        return either(self.predicted == self._own, beyond * -1.0, beyond)

    def _top_two(self, values: list[nw.Expr]) -> tuple[nw.Expr, nw.Expr]:
        first = self._steps.one(largest(values))
        is_tied = total([(one == first).cast(nw.Int32) for one in values]) > 1
        below = largest(either(one < first, one, nw.lit(-FARTHEST)) for one in values)
        return first, self._steps.one(either(is_tied, first, below))

    def _margin(self) -> nw.Expr:
        first, second = self._top_two(self._distribution())
        return _tidy(1.0 - (first - second), first, second)

    def _entropy(self) -> nw.Expr:
        return total([one.clip(0.0) * one.clip(1e-300).log() for one in self._distribution()]) * -1.0

    def _gini(self) -> nw.Expr:
        shares = self._distribution()
        return _tidy(self._steps.one(1.0 - total([one * one for one in shares])), *self._top_two(shares))

    def _energy(self) -> nw.Expr:
        top, shares = self._shares(self._scores)
        return (top + total(shares).log()) * -1.0

    def _logit_margin(self) -> nw.Expr:
        first, second = self._top_two(self._scores)
        return _tidy(first - second, first, second) * -1.0
