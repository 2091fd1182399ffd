"""A simple rule as its cases, and as one line of Python. Simple means that it only compares columns with numbers."""

import math
from dataclasses import dataclass
from typing import Literal

from errdash.applying.rule import SavedRule
from errdash.applying.scope import Requirement
from errdash.applying.set_rows import spell_label
from errdash.metrics.arrays import complement
from errdash.policy.label_sets import LabelSets
from errdash.wording import exact

Operator = Literal["<", "<=", ">", ">="]
_MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
MOST_SET_CLASSES = 30  # that still fit in a line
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

    def write_test(test: Test) -> str:
        column = f"df[{test.column!r}]{'.astype(float)' * rule.roles.single_precision}{' / 100' * test.in_percent}"
        return f"({column} {test.operator} {exact(test.number)})"

    if (members := list_members(rule)) is not None:
        pieces = (f"{write_test(test)}.map({{True: {f', {label}'!r}, False: ''}})" for label, test in members.items())
        has_scores = f"df[{list_needed_columns(rule)}].notna().all(axis=1)"
        return f"df['label_set'] = ('[' + ({' + '.join(pieces)}).str[2:] + ']').where({has_scores})"
    if (cases := list_cases(rule)) is None:
        return None

    def write_case(case: Case) -> str:
        either = " | ".join(map(write_test, case.any_of))
        tests = [*map(write_test, case.all_of), f"({either})" if len(case.any_of) > 1 else either]
        tests += [f"df[{column!r}].notna()" for column in find_untested(rule, case)]
        tests = [*map(_write_requirement, rule.requirements), *filter(None, tests)]
        return tests[0][1:-1] if len(tests) == 1 and tests[0].startswith("(") else " & ".join(tests)

    conditions, decisions = ", ".join(map(write_case, cases)), [case.decision for case in cases]
    otherwise = repr(find_last_resort(rule))
    return "df['decision'] = " + (f"np.select([{conditions}], {decisions}, {otherwise})" if cases else otherwise)


def find_last_resort(rule: SavedRule) -> str:
    """Return the decision where no case holds. Rows outside the filter go to review, even under a cascade."""
    return "review" if rule.requirements else rule.reference.doubtful_action


def explain_no_line(rule: SavedRule) -> str:
    """Return why there is no line of SQL or Python."""
    reason = "it does more than compare columns with numbers"
    if rule.policy.label_sets is not None:
        reason = _explain_no_set_line(rule, rule.policy.label_sets)
    elif rule.score_source in ("neighbours", "learned"):
        reason = "it searches a reference" if rule.score_source == "neighbours" else "its variant is learned"
    return f"This rule does not fit in a line: {reason}."


def _explain_no_set_line(rule: SavedRule, sets: LabelSets) -> str:
    stated = rule.roles.scores
    if rule.requirements:
        return "its label sets have a filter"
    if len(sets.classes) > MOST_SET_CLASSES:
        return f"its label sets have more than {MOST_SET_CLASSES} classes"
    source = "scores that are not one column a class"
    if stated is not None and stated.kind in ("logit", "logits"):
        source = "logits"
    elif stated is not None and stated.kind == "confidence":
        source = "a confidence"
    elif stated is not None and stated.unit != "plain":
        source = "percentages" if stated.unit == "percent" else "logarithms"
    elif stated is not None and stated.has_members:
        source = "an ensemble's members"
    return f"its label sets come from {source}, and a line needs plain columns of probabilities"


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
    if case.decision == "defer":
        return []
    tested = {test.column for test in case.all_of}
    if len(either := {test.column for test in case.any_of}) == 1:
        tested |= either
    return [column for column in list_needed_columns(rule) if column not in tested]


def list_needed_columns(rule: SavedRule) -> list[str]:
    needed = [*_score_columns(rule), *(rule.roles.pred.columns if rule.roles.pred else ())]
    return needed + [name for name in rule.signals if name not in rule.stand_ins or rule.stand_ins[name].empty is None]


def list_members(rule: SavedRule) -> dict[str, Test] | None:
    """Return each label of simple label sets, as JSON spells it, with the test that puts it into a set."""
    sets, stated = rule.policy.label_sets, rule.roles.scores
    if sets is None or stated is None or rule.requirements or len(sets.classes) > MOST_SET_CLASSES:
        return None
    if stated.unit != "plain" or stated.has_members:
        return None
    thresholds = dict(zip(sets.classes, sets.thresholds, strict=True))
    if stated.kind == "probability" or (stated.kind == "probabilities" and stated.is_split_single):
        (column,), own = stated.columns, stated.classes[-1]
        tests = {label: Test(column, "<=", float(complement(least))) for label, least in thresholds.items()}
        tests[own] = Test(column, ">=", thresholds[own])
    elif stated.kind == "probabilities" and len(stated.columns) == len(stated.classes) == len(sets.classes):
        columns = dict(zip(stated.classes, stated.columns, strict=True))
        tests = {label: Test(columns[label], ">=", least) for label, least in thresholds.items()}
    else:
        return None
    return {spell_label(label): test for label, test in tests.items()}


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
    if rule.policy.decision is None and rule.policy.rejection is None:
        return None  # label sets, or a cascade for the rows without an answer
    if any(requirement.condition.is_phrase for requirement in rule.requirements):
        return None  # each database has its own idea of a word
    zones, accepted = _list_zone_tests(rule), _list_accept_tests(rule)
    if zones is None or accepted is None:
        return None
    settles_nothing = rule.policy.rejection and rule.policy.rejection.threshold is None
    cases = [] if settles_nothing else [Case(decision, tests, accepted) for decision, tests in zones.items()]
    if rule.policy.cascade is not None and rule.requirements:
        if settles_nothing:
            return None
        cases.append(Case("defer", (), ()))  # any other row inside the filter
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
