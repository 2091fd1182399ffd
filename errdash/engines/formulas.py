"""The scoring variants as Narwhals expressions. They follow those in memory step by step, so ties fall alike."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import narwhals as nw

FARTHEST = 1e38  # stands for infinity, and leaves room for arithmetic
SHORT = 1e12  # as in `metrics.arrays.remove_float_noise`


class Steps:
    """A table that gains a column for each result, so that an expression used twice is not written out twice."""

    def __init__(self, frame: Any) -> None:
        self.frame, self._count = frame, 0
        self.taken: list[dict[str, nw.Expr]] = []
        self._prefix = nw.generate_temporary_column_name(8, frame.collect_schema().names())

    def all(self, expressions: Sequence[nw.Expr]) -> list[nw.Expr]:
        """Add the expressions as columns, and return those."""
        named = {f"{self._prefix}_{self._count + place}": step for place, step in enumerate(expressions)}
        self.frame, self._count = self.frame.with_columns(**named), self._count + len(named)
        self.taken.append(named)
        return [nw.col(name) for name in named]

    def one(self, expression: nw.Expr) -> nw.Expr:
        return self.all([expression])[0]


def either(condition: nw.Expr, yes: nw.Expr, no: nw.Expr) -> nw.Expr:
    return nw.when(condition).then(yes).otherwise(no)


def divide(values: nw.Expr, by: float) -> nw.Expr:
    """Polars would multiply by the reciprocal of a constant, which takes 70 / 100 past 0.7."""
    return values / (values * 0.0 + by)


def largest(values: Iterable[nw.Expr]) -> nw.Expr:
    first, *others = values
    return nw.max_horizontal(first, *others) if others else first  # Spark refuses a single one


def smallest(values: Iterable[nw.Expr]) -> nw.Expr:
    first, *others = values
    return nw.min_horizontal(first, *others) if others else first


def total(terms: Sequence[nw.Expr]) -> nw.Expr:
    """Add by halves, because engines limit how deep an expression may be."""
    half = (len(terms) + 1) // 2
    return terms[0] if len(terms) == 1 else total(terms[:half]) + total(terms[half:])


def remove_noise(result: nw.Expr, *operands: nw.Expr) -> nw.Expr:
    """Round the result to 12 decimals where its operands have no more."""

    def shorten(values: nw.Expr) -> nw.Expr:
        return divide((values * SHORT).round(), SHORT)

    is_short = nw.all_horizontal(*(shorten(value) == value for value in operands), ignore_nulls=False)
    return either(is_short, shorten(result), result)


def complement(probability: nw.Expr) -> nw.Expr:
    return remove_noise(1.0 - probability, probability)


def odds_against_top(steps: Steps, logits: list[nw.Expr]) -> tuple[nw.Expr, list[nw.Expr]]:
    """Return the largest logit, and each class's odds against it."""
    top = steps.one(largest(logits))
    return top, steps.all([(logit - top).exp() for logit in logits])


def softmax(steps: Steps, logits: list[nw.Expr]) -> list[nw.Expr]:
    _, odds = odds_against_top(steps, logits)
    total_odds = steps.one(total(odds))
    return steps.all([class_odds / total_odds for class_odds in odds])


def _top_two(steps: Steps, values: list[nw.Expr]) -> tuple[nw.Expr, nw.Expr]:
    first = steps.one(largest(values))
    is_tied = total([(value == first).cast(nw.Int32) for value in values]) > 1
    below = largest(either(value < first, value, nw.lit(-FARTHEST)) for value in values)
    return first, steps.one(either(is_tied, first, below))


def _margin(steps: Steps, shares: list[nw.Expr]) -> nw.Expr:
    first, second = _top_two(steps, shares)
    return remove_noise(1.0 - (first - second), first, second)


def _entropy(_: Steps, shares: list[nw.Expr]) -> nw.Expr:
    return total([share.clip(0.0) * share.clip(1e-300).log() for share in shares]) * -1.0


def _gini(steps: Steps, shares: list[nw.Expr]) -> nw.Expr:
    return remove_noise(steps.one(1.0 - total([share * share for share in shares])), *_top_two(steps, shares))


def log_odds(steps: Steps, own: nw.Expr, logits: list[nw.Expr]) -> nw.Expr:
    """Return the log-odds of the class whose logit is `own` against all others."""
    first, second = _top_two(steps, logits)
    rival = steps.one(either(own == first, second, first).clip(-FARTHEST))
    ties = total([(logit == own).cast(nw.Int32) for logit in logits])
    odds = [either(logit == own, nw.lit(0.0), (logit - rival).clip(None, 0.0).exp()) for logit in logits]
    tied_odds = (ties - 1) * (own - rival).clip(None, 0.0).exp()
    return own - rival - (total(odds) + tied_odds).clip(1.0).log()


def _of_softmax(formula: Callable[[list[nw.Expr], list[nw.Expr], nw.Expr], nw.Expr]) -> "Formula":
    """Work from the other classes' odds against the top one, which keep their digits where its probability is 1."""

    def compute(steps: Steps, logits: list[nw.Expr]) -> nw.Expr:
        top = steps.one(largest(logits))
        gaps = steps.all([(top - logit).clip(None, FARTHEST) for logit in logits])
        odds = steps.all([either(gap > 0, (gap * -1.0).exp(), nw.lit(0.0)) for gap in gaps])
        # Of the classes that tie for the top, all but one are others.
        ties = steps.one(total([(gap == 0).cast(nw.Float64) for gap in gaps]) - 1.0)
        runner_up_gap = smallest(either(gap > 0, gap, nw.lit(FARTHEST)) for gap in gaps)
        floor = nw.lit(1e-300) / runner_up_gap.clip(1.0)  # as in `variants.keep_above_underflow`
        return largest([formula(odds, gaps, ties), floor])

    return compute


def _softmax_margin(odds: list[nw.Expr], _: list[nw.Expr], ties: nw.Expr) -> nw.Expr:
    others = total(odds) + ties
    return (others + largest([*odds, ties.clip(None, 1.0)])) / (1.0 + others)


def _softmax_entropy(odds: list[nw.Expr], gaps: list[nw.Expr], ties: nw.Expr) -> nw.Expr:
    others = total(odds) + ties
    log_total = either(others < 1e-8, others, (1.0 + others).log())
    return log_total + total([one * gap for one, gap in zip(odds, gaps, strict=True)]) / (1.0 + others)


def _softmax_gini(odds: list[nw.Expr], _: list[nw.Expr], ties: nw.Expr) -> nw.Expr:
    others, squares = total(odds) + ties, total([one * one for one in odds]) + ties
    return (others * (2.0 + others) - squares) / ((1.0 + others) * (1.0 + others))


def _energy(steps: Steps, logits: list[nw.Expr]) -> nw.Expr:
    top, odds = odds_against_top(steps, logits)
    return (top + total(odds).log()) * -1.0


def _logit_margin(steps: Steps, logits: list[nw.Expr]) -> nw.Expr:
    first, second = _top_two(steps, logits)
    return remove_noise(first - second, first, second) * -1.0


Formula = Callable[[Steps, list[nw.Expr]], nw.Expr]
OF_PROBABILITIES: dict[str, Formula] = {"margin": _margin, "entropy": _entropy, "gini": _gini}
OF_SOFTMAX: dict[str, Formula] = {  # the same, from logits
    "margin": _of_softmax(_softmax_margin),
    "entropy": _of_softmax(_softmax_entropy),
    "gini": _of_softmax(_softmax_gini),
}
OF_LOGITS: dict[str, Formula] = {
    "max_logit": lambda _, logits: largest(logits) * -1.0,
    "energy": _energy,
    "logit_margin": _logit_margin,
}
