"""A rule's requirements on a table that stays in its engine."""

import operator
from collections.abc import Callable
from typing import Any

import narwhals as nw
import pyarrow as pa

from errdash.applying.rule import SavedRule
from errdash.applying.scope import Requirement, find_required_column
from errdash.engines.columns import read_schema, select_column
from errdash.problems import InputError
from errdash.tables.columns import make_sheet
from errdash.wording import quoted

MOST_VALUES = 100_000
_COMPARE = {"<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge}


def express_requirements(rule: SavedRule, source: Any, collect: Callable[[Any], pa.Table]) -> list[nw.Expr]:
    """Return whether a row meets each; never null. A column of text takes one pass, for its distinct values."""
    schema, tests = read_schema(source), []
    for requirement in rule.requirements:
        name = find_required_column(requirement, schema.names())
        column, relation = select_column(name), requirement.condition.relation
        if requirement.kind == "number" and schema[name].is_numeric():
            numbers = column.cast(nw.Float64)
            test = _compare(requirement, nw.when(~numbers.is_nan()).then(numbers))
        elif requirement.kind == "date" and schema[name] == nw.Date:
            test = _compare(requirement, column.cast(nw.Datetime))
        elif requirement.kind == "date" and isinstance(stamps := schema[name], nw.Datetime):
            test = _compare(requirement, column.dt.replace_time_zone(None) if stamps.time_zone else column)
        elif relation.endswith("missing") and (schema[name].is_numeric() or schema[name].is_temporal()):
            test = _compare(requirement, column.fill_nan(None) if schema[name].is_float() else column)
        else:
            distinct = collect(source.select(cell=column).drop_nulls().unique().head(MOST_VALUES + 1))["cell"]
            test = _look_up(requirement, name, distinct, rule.roles.types)
        tests.append(test.fill_null(False))
    return tests


def _compare(requirement: Requirement, column: nw.Expr) -> nw.Expr:
    relation, values = requirement.condition.relation, requirement.list_values()
    if relation.endswith("missing"):
        return column.is_null() if relation == "is missing" else ~column.is_null()
    literals = [nw.lit(value if isinstance(value, float | str) else value.to_pydatetime()) for value in values]
    if requirement.is_ordered:
        return _COMPARE[relation](column, literals[0])
    is_named = nw.any_horizontal(*(column == literal for literal in literals), ignore_nulls=False)
    return ~is_named if requirement.is_negated else is_named


def _look_up(requirement: Requirement, name: str, distinct: pa.ChunkedArray, types: tuple[str, ...]) -> nw.Expr:
    """Each distinct value is judged as in memory, and the engine gets the shorter list: those inside or outside."""
    if len(distinct) > MOST_VALUES:
        remedy = "Apply" if requirement.condition.is_phrase else "Cast it to numbers or dates, or apply"
        raise InputError(
            f"The rule holds only where {requirement.condition}, and {quoted(name)} has over {MOST_VALUES:,} different "
            f"texts to test. {remedy} the rule to a pandas DataFrame, part by part."
        )
    column = select_column(name)
    is_met = column.is_null() & (requirement.condition.relation == "is missing")
    if not len(distinct):
        return is_met
    is_inside = requirement.holds(make_sheet([("cells", distinct)]).frame["cells"], types)
    lists_inside = is_inside.mean() <= 0.5
    listed = distinct.filter(pa.array(is_inside == lists_inside)).to_pylist()
    is_listed = column.is_in(listed) if listed else nw.lit(False)
    return is_met | (~column.is_null() & (is_listed if lists_inside else ~is_listed))
