"""A simple rule as one expression of SQL."""

import re

import pandas as pd
import sqlglot
from sqlglot.dialects import DuckDB

from errdash.applying.rule import SavedRule
from errdash.applying.scope import Requirement
from errdash.applying.snippets import (
    SIGNS,
    Case,
    Test,
    find_last_resort,
    find_untested,
    list_cases,
    list_members,
    list_needed_columns,
)
from errdash.problems import InputError
from errdash.wording import exact, listed, quoted

_EXACT_DIGITS = 15  # a database reads a longer decimal more exactly as a float
# DuckDB's reserved words, and those that only PostgreSQL or SQLite adds.
_ALSO_RESERVED = (
    "add alter at authorization autoincrement between binary by collation commit concurrently cross current_schema "
    "delete drop escape exists freeze full glob ilike index inner insert is isnull join left like natural nothing "
    "notnull outer overlaps position raise right set similar system_user tablesample transaction update user values "
    "verbose"
)
_RESERVED = {*DuckDB.generator_class.RESERVED_KEYWORDS, *_ALSO_RESERVED.split()}


def write_sql(rule: SavedRule, dialect: str | None = None) -> str | None:
    """Return an expression for a table in which an empty score is NULL; None unless the rule is simple."""
    known = [name.value for name in sqlglot.Dialects if name.value]
    if dialect is not None and dialect not in known:
        raise InputError(f"There is no SQL dialect {quoted(dialect)}. Choose from {listed(known, 100)}.")
    if (members := list_members(rule)) is not None:
        standard = _write_set(rule, members, is_default=dialect is None)
    elif (cases := list_cases(rule)) is not None:
        standard = _write_decision(rule, cases, is_default=dialect is None)
    else:
        return None
    return standard if dialect is None else sqlglot.transpile(standard, write=dialect)[0]


def _write_decision(rule: SavedRule, cases: list[Case], *, is_default: bool) -> str:
    otherwise = _write_text(find_last_resort(rule))
    branches = (f"WHEN {_write_case(rule, case, is_default=is_default)} THEN '{case.decision}'" for case in cases)
    return f"CASE {' '.join(branches)} ELSE {otherwise} END" if cases else otherwise


def _write_set(rule: SavedRule, members: dict[str, Test], *, is_default: bool) -> str:
    """Each label brings its comma along, and the first comma is cut off."""
    pieces = [
        f"CASE WHEN {_write_test(rule, test)} THEN {_write_text(f', {label}')} ELSE '' END"
        for label, test in members.items()
    ]
    longest = sum(len(label) + 2 for label in members)
    names = list(map(_write_name, list_needed_columns(rule)))
    tests = [f"{name} IS NOT NULL" for name in names]
    if is_default and _is_read_otherwise(names, "".join(members)):
        tests.append(f"{names[0]} NOTNULL")
    return f"CASE WHEN {' AND '.join(tests)} THEN '[' || SUBSTRING({' || '.join(pieces)}, 3, {longest}) || ']' END"


def _is_read_otherwise(tests: list[str], texts: str) -> bool:
    """Spark and MySQL take a quoted name for text, and escape text in another way, so they would decide wrongly.

    Neither knows NOTNULL, which makes that an error.
    """
    return '"' in "".join(tests) or "'" in texts or "\\" in texts


def _write_case(rule: SavedRule, case: Case, *, is_default: bool) -> str:
    tests = [_write_requirement(requirement) for requirement in rule.requirements]
    tests += [_write_test(rule, test) for test in case.all_of]
    if case.any_of:
        either = " OR ".join(_write_test(rule, test) for test in case.any_of)
        tests.append(f"({either})" if len(case.any_of) > 1 else either)
    tests += [f"{_write_name(column)} IS NOT NULL" for column in find_untested(rule, case)]
    texts = "".join(text for requirement in rule.requirements for text in requirement.condition.texts)
    if is_default and case.decision != "defer" and _is_read_otherwise(tests, texts):  # an earlier case has it
        tests.append(f"{_write_name((case.all_of or case.any_of)[0].column)} NOTNULL")
    return " AND ".join(tests)


def _write_name(column: str) -> str:
    """Engines agree on no way of quoting, so a name that needs none gets none."""
    is_plain = re.fullmatch(r"[a-z_][a-z0-9_]*", column) and column not in _RESERVED
    return column if is_plain else '"' + column.replace('"', '""') + '"'


def _write_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _write_number(value: float, *, as_float: bool = False) -> str:
    if abs(value) == float("inf"):
        return f"CAST('{'-' * (value < 0)}Infinity' AS DOUBLE PRECISION)"
    number = exact(value)
    return f"{number}e0" if "e" not in number and (as_float or len(number) > _EXACT_DIGITS) else number


def _write_test(rule: SavedRule, test: Test) -> str:
    number = _write_number(test.number, as_float=rule.roles.single_precision)
    return f"{_write_name(test.column)}{' / 100e0' * test.in_percent} {test.operator} {number}"


def _write_requirement(requirement: Requirement) -> str:
    """NULL meets no comparison, just as an empty cell meets no condition."""
    relation, name = requirement.condition.relation, _write_name(requirement.condition.column)
    if relation.endswith("missing"):
        return f"{name} IS NULL" if relation == "is missing" else f"{name} IS NOT NULL"
    if requirement.kind == "date":
        return _write_dates(requirement, name)
    values = requirement.list_values()
    if requirement.kind == "text in any case":
        name = f"LOWER(CAST({name} AS VARCHAR(1000)))"
        values = [*values, *(digit for word, digit in (("true", "1"), ("false", "0")) if word in values)]
    literals = [_write_number(value) if isinstance(value, float) else _write_text(value) for value in values]
    if requirement.is_ordered:
        return f"{name} {SIGNS[relation]} {literals[0]}"
    if len(literals) == 1:
        return f"{name} {'<>' if requirement.is_negated else '='} {literals[0]}"
    return f"{name} {'NOT IN' if requirement.is_negated else 'IN'} ({', '.join(literals)})"


def _write_dates(requirement: Requirement, name: str) -> str:
    """Where dates are text, as in SQLite, midnight has two spellings. The short one sorts first."""

    def spell(date: pd.Timestamp) -> tuple[str, str]:
        return _write_text(str(date).removesuffix(" 00:00:00")), _write_text(str(date))

    relation, spellings = requirement.condition.relation, [spell(date) for date in requirement.list_values()]
    if requirement.is_ordered:
        short, long = spellings[0]
        return f"{name} {SIGNS[relation]} {short if relation in ('<', '≥') else long}"
    either = " OR ".join(f"{name} BETWEEN {short} AND {long}" for short, long in spellings)
    return f"NOT ({either})" if requirement.is_negated else f"({either})"
