"""A simple rule as one expression of SQL."""

import re

import pandas as pd
import sqlglot
from sqlglot.dialects import DuckDB

from errdash.applying.rule import SavedRule
from errdash.applying.scope import Requirement
from errdash.applying.snippets import SIGNS, Case, Test, find_untested, list_cases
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
    if (cases := list_cases(rule)) is None:
        return None
    if not cases:
        return "'review'"
    branches = (f"WHEN {_write_case(rule, case, is_default=dialect is None)} THEN '{case.decision}'" for case in cases)
    standard = f"CASE {' '.join(branches)} ELSE 'review' END"
    return standard if dialect is None else sqlglot.transpile(standard, write=dialect)[0]


def _write_case(rule: SavedRule, case: Case, *, is_default: bool) -> str:
    tests = [_write_requirement(requirement) for requirement in rule.requirements]
    tests += [_write_test(rule, test) for test in case.all_of]
    if case.any_of:
        either = " OR ".join(_write_test(rule, test) for test in case.any_of)
        tests.append(f"({either})" if len(case.any_of) > 1 else either)
    tests += [f"{_write_name(column)} IS NOT NULL" for column in find_untested(rule, case)]
    texts = "".join(text for requirement in rule.requirements for text in requirement.condition.texts)
    if is_default and ('"' in "".join(tests) or "'" in texts or "\\" in texts):
        # Spark and MySQL take a quoted name for text, and escape text in another way, so they would decide wrongly.
        # Neither knows NOTNULL, which makes that an error.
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
