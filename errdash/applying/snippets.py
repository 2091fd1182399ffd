"""A simple rule as its cases, and as one line of Python. Simple means that it only compares columns with numbers."""

import math
from dataclasses import dataclass
from typing import Literal

from errdash.applying.rule import SavedRule
from errdash.applying.scope import Requirement
from errdash.metrics.arrays import complement
from errdash.wording import exact

Operator = Literal["<", "<=", ">", ">="]
_MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
SIGNS = {"<": "<", "≤": "<=", ">": ">", "≥": ">="}


@dataclass(frozen=True)
class Test:
    column: str
    operator: Operator
    number: float
    in_percent: bool = False


@dataclass(frozen=True)
class Case:
    """It holds where every test of `all_of` does, and one of `any_of` if it has any."""

    decision: str
    all_of: tuple[Test, ...]
    any_of: tuple[Test, ...]


def python(rule: SavedRule) -> str | None:
    """Return a statement about the pandas DataFrame `df`, with NumPy as `np` and pandas as `pd`."""
    if (cases := list_cases(rule)) is None:
        return None

    def write_test(test: Test) -> str:
        column = f"df[{test.column!r}]{'.astype(float)' * rule.roles.single_precision}{' / 100' * test.in_percent}"
        return f"({column} {test.operator} {exact(test.number)})"

    def write_case(case: Case) -> str:
        either = " | ".join(map(write_test, case.any_of))
        tests = [*map(write_test, case.all_of), f"({either})" if len(case.any_of) > 1 else either]
        tests += [f"df[{column!r}].notna()" for column in find_untested(rule, case)]
        tests = [*map(_write_requirement, rule.requirements), *filter(None, tests)]
        return " & ".join(tests) if len(tests) > 1 else tests[0][1:-1]

    conditions, decisions = ", ".join(map(write_case, cases)), [case.decision for case in cases]
    return "df['decision'] = " + (f"np.select([{conditions}], {decisions}, 'review')" if cases else "'review'")


def _write_requirement(requirement: Requirement) -> str:
    relation, column = requirement.condition.relation, f"df[{requirement.condition.column!r}]"
    if relation.endswith("missing"):
        return f"{column}.isna()" if relation == "is missing" else f"{column}.notna()"
    read = {
        "number": f"{column}.astype(float)",
        "date": f"pd.to_datetime({column}, format='ISO8601').dt.tz_localize(None)",
        "text": f"{column}.astype(str)",
        "text in any case": f"{column}.astype(str).str.lower()",
    }[requirement.kind]
    values = [_write_value(value) for value in requirement.list_values()]
    if requirement.is_ordered:
        return f"({read} {SIGNS[relation]} {values[0]})"
    is_named = f"{read}.isin([{', '.join(values)}])"
    return f"{column}.notna() & ~{is_named}" if requirement.is_negated else is_named


def _write_value(value: object) -> str:
    if isinstance(value, str) or (isinstance(value, float) and math.isfinite(value)):
        return repr(value)
    return f"float('{value}')" if isinstance(value, float) else f"pd.Timestamp('{value}')"


def find_untested(rule: SavedRule, case: Case) -> list[str]:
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


def list_cases(rule: SavedRule) -> list[Case] | None:
    stated, roles = rule.roles.scores, rule.roles
    if stated and (len(stated.columns) != max(len(stated.classes), 1) or stated.has_members):
        return None  # vectors
    if rule.stand_ins or rule.predictor or (roles.is_multi_label and roles.pred):
        return None
    if any(requirement.condition.is_phrase for requirement in rule.requirements):
        return None  # each database has its own idea of a word
    zones, accepted = _list_zone_tests(rule), _list_accept_tests(rule)
    if zones is None or accepted is None:
        return None
    if rule.policy.rejection and rule.policy.rejection.threshold is None:
        return []
    cases = [Case(decision, tests, accepted) for decision, tests in zones.items()]
    is_finite = all(math.isfinite(test.number) for case in cases for test in (*case.all_of, *case.any_of))
    return cases if is_finite else None


def _list_zone_tests(rule: SavedRule) -> dict[str, tuple[Test, ...]] | None:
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

    def test(operator: Operator, end: float) -> tuple[Test, ...]:
        number, in_percent = float(decision.ranked(end)), stated.unit == "percent"
        return (Test(column, *((_MIRRORED[operator], -number) if is_flipped else (operator, number)), in_percent),)

    flagged = {} if decision.high == math.inf else {"flag": test(">=", decision.high)}
    return flagged | ({} if decision.passes_below == -math.inf else {"pass": test("<", decision.passes_below)})


def _list_accept_tests(rule: SavedRule) -> tuple[Test, ...] | None:
    """A row is accepted where one of these holds."""
    rejection, error_score, stated = rule.policy.rejection, rule.policy.error_score, rule.roles.scores
    if rejection is None or error_score is None or rejection.threshold is None:
        return ()
    least = rejection.threshold
    if rule.score_source == "column":
        return (Test(error_score.key, ">=" if rejection.scale.reversed else "<=", least),)
    is_confidence = error_score.key.removesuffix("_computed") == "confidence" and rejection.scale.reversed
    if stated is None or not is_confidence or rule.policy.decision or stated.unit == "logarithm":
        return None
    in_percent = stated.unit == "percent"
    if stated.kind == "confidence" or (stated.kind == "probabilities" and not rule.roles.pred):
        return tuple(Test(column, ">=", least, in_percent) for column in stated.columns)
    if stated.kind == "probability" and not rule.roles.pred:
        (column,) = _score_columns(rule)
        return Test(column, ">=", least, in_percent), Test(column, "<=", float(complement(least)), in_percent)
    return None
