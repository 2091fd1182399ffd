"""A simple rule as one line of SQL and of Python. Simple means that it only compares columns with numbers."""

import math
from dataclasses import dataclass
from typing import Literal

from errdash.applying.rule import SavedRule
from errdash.metrics.arrays import complement
from errdash.wording import exact

Operator = Literal["<", "<=", ">", ">="]
_MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_EXACT_DIGITS = 15  # a database reads a longer decimal more exactly as a float


@dataclass(frozen=True)
class _Test:
    column: str
    operator: Operator
    number: float
    in_percent: bool = False


@dataclass(frozen=True)
class _Case:
    """It holds where every test of `all_of` does, and one of `any_of` if it has any."""

    decision: str
    all_of: tuple[_Test, ...]
    any_of: tuple[_Test, ...]


def sql(rule: SavedRule) -> str | None:
    """Return an expression in standard SQL, for a table in which an empty score is NULL."""
    if (cases := _list_cases(rule)) is None:
        return None

    def quote(column: str) -> str:
        return '"' + column.replace('"', '""') + '"'

    def write_test(test: _Test) -> str:
        number = exact(test.number)
        as_float = "e" not in number and (rule.roles.single_precision or len(number) > _EXACT_DIGITS)
        return f"{quote(test.column)}{' / 100e0' * test.in_percent} {test.operator} {number}{'e0' * as_float}"

    def write_case(case: _Case) -> str:
        either = " OR ".join(map(write_test, case.any_of))
        tests = [*map(write_test, case.all_of), f"({either})" if len(case.any_of) > 1 else either]
        return " AND ".join(
            filter(None, [*tests, *(f"{quote(column)} IS NOT NULL" for column in _find_untested(rule, case))])
        )

    whens = "".join(f"WHEN {write_case(case)} THEN '{case.decision}' " for case in cases)
    return f"CASE {whens}ELSE 'review' END" if cases else "'review'"


def python(rule: SavedRule) -> str | None:
    """Return a statement about the pandas DataFrame `df`, with NumPy as `np`."""
    if (cases := _list_cases(rule)) is None:
        return None

    def write_test(test: _Test) -> str:
        column = f"df[{test.column!r}]{'.astype(float)' * rule.roles.single_precision}{' / 100' * test.in_percent}"
        return f"({column} {test.operator} {exact(test.number)})"

    def write_case(case: _Case) -> str:
        either = " | ".join(map(write_test, case.any_of))
        tests = [*map(write_test, case.all_of), f"({either})" if len(case.any_of) > 1 else either]
        tests = list(filter(None, [*tests, *(f"df[{column!r}].notna()" for column in _find_untested(rule, case))]))
        return " & ".join(tests) if len(tests) > 1 else tests[0][1:-1]

    conditions, decisions = ", ".join(map(write_case, cases)), [case.decision for case in cases]
    return "df['decision'] = " + (f"np.select([{conditions}], {decisions}, 'review')" if cases else "'review'")


def _find_untested(rule: SavedRule, case: _Case) -> list[str]:
    """Columns that the row needs, and whose being empty would not already fail the case."""
    tested = {test.column for test in case.all_of}
    if len(either := {test.column for test in case.any_of}) == 1:
        tested |= either
    needed = [*_score_columns(rule), *(rule.roles.pred.columns if rule.roles.pred else ())]
    needed += [name for name in rule.signals if name not in rule.stand_ins or rule.stand_ins[name].empty is None]
    return [column for column in needed if column not in tested]


def _score_columns(rule: SavedRule) -> tuple[str, ...]:
    stated = rule.roles.scores
    if stated is None or not rule.roles.is_multi_label:
        return stated.columns if stated else ()
    return (stated.columns[stated.classes.index(rule.classes[1])],)


def _list_cases(rule: SavedRule) -> list[_Case] | None:
    stated, roles = rule.roles.scores, rule.roles
    if stated and (len(stated.columns) != max(len(stated.classes), 1) or stated.has_members):
        return None  # vectors
    if rule.stand_ins or rule.predictor or (roles.is_multi_label and roles.pred):
        return None
    zones, accepted = _list_zone_tests(rule), _list_accept_tests(rule)
    if zones is None or accepted is None:
        return None
    if rule.policy.rejection and rule.policy.rejection.threshold is None:
        return []
    cases = [_Case(decision, tests, accepted) for decision, tests in zones.items()]
    is_finite = all(math.isfinite(test.number) for case in cases for test in (*case.all_of, *case.any_of))
    return cases if is_finite else None


def _list_zone_tests(rule: SavedRule) -> dict[str, tuple[_Test, ...]] | None:
    decision, stated = rule.policy.decision, rule.roles.scores
    if decision is None or stated is None:
        return {"accept": ()}
    is_flipped = False
    if stated.kind == "probabilities" and rule.label in stated.classes:
        column = stated.columns[stated.classes.index(str(rule.label))]
    elif stated.kind in ("probability", "logit", "raw"):
        column, is_flipped = (
            _score_columns(rule)[-1],
            not rule.roles.is_multi_label and stated.classes[-1] != rule.label,
        )
    else:
        return None

    def test(operator: Operator, end: float) -> tuple[_Test, ...]:
        number, in_percent = float(decision.ranked(end)), stated.unit == "percent"
        return (_Test(column, *((_MIRRORED[operator], -number) if is_flipped else (operator, number)), in_percent),)

    flagged = {} if decision.high == math.inf else {"flag": test(">=", decision.high)}
    return flagged | ({} if decision.passes_below == -math.inf else {"pass": test("<", decision.passes_below)})


def _list_accept_tests(rule: SavedRule) -> tuple[_Test, ...] | None:
    """A row is accepted where one of these holds."""
    rejection, error_score, stated = rule.policy.rejection, rule.policy.error_score, rule.roles.scores
    if rejection is None or error_score is None or rejection.threshold is None:
        return ()
    least = rejection.threshold
    if rule.score_source == "column":
        return (_Test(error_score.key, ">=" if rejection.scale.reversed else "<=", least),)
    is_confidence = error_score.key.removesuffix("_computed") == "confidence" and rejection.scale.reversed
    if stated is None or not is_confidence or rule.policy.decision or stated.unit == "logarithm":
        return None
    in_percent = stated.unit == "percent"
    if stated.kind == "confidence" or (stated.kind == "probabilities" and not rule.roles.pred):
        return tuple(_Test(column, ">=", least, in_percent) for column in stated.columns)
    if stated.kind == "probability" and not rule.roles.pred:
        (column,) = _score_columns(rule)
        return _Test(column, ">=", least, in_percent), _Test(column, "<=", float(complement(least)), in_percent)
    return None
