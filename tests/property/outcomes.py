"""A case, evaluated once by errdash and once by the reference."""

import math
import numbers
import re
from dataclasses import dataclass
from functools import cache

import pandas as pd

import errdash
from tests.property import reference
from tests.property.cases import draw_case


@dataclass(frozen=True)
class Model:
    json: dict
    thresholds: reference.Thresholds
    tuning_rows: pd.DataFrame  # both as the reference decides them
    test_rows: pd.DataFrame
    expected: dict


def evaluate(case, **more):
    return errdash.evaluate(case.source, **case.keywords | more)


@cache
def judge(seed):
    """Return errdash's JSON for the seed's case, and each model beside its reference."""
    case = draw_case(seed)
    json = evaluate(case).to_dict()
    models = []
    for model, frame in zip(json["models"], case.frames.values(), strict=True):
        parts = reference.split_rows(case, frame)
        thresholds = reference.Thresholds.of(model, parts[0])
        tuning_rows, test_rows = (reference.decide(case, part, thresholds) for part in parts)
        expected = reference.expect_json(case, test_rows, thresholds)
        models.append(Model(model, thresholds, tuning_rows, test_rows, expected))
    return json, models


def look_up(json, path):
    """Return the value at a path such as "positive.recall", or None where a part of it is null or missing."""
    for key in path.split("."):
        json = (json or {}).get(key)
    return json["value"] if isinstance(json, dict) and "value" in json else json


def list_differences(actual, expected, path=""):
    """Return a line for each expected value that `actual` does not hold. An estimate may be expected by its value."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        pairs = [(key, actual.get(key, "no such key"), value) for key, value in expected.items()]
    elif isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        pairs = zip(range(len(actual)), actual, expected, strict=True)
    else:
        actual = actual.get("value", actual) if isinstance(actual, dict) else actual
        are_numbers = isinstance(actual, numbers.Real) and isinstance(expected, numbers.Real)
        agrees = math.isclose(actual, expected, rel_tol=1e-7, abs_tol=1e-9) if are_numbers else actual == expected
        return [] if agrees else [f"{path} is {actual!r}, not {expected!r}"]
    return [line for key, ours, theirs in pairs for line in list_differences(ours, theirs, f"{path}.{key}")]


def assert_agrees(actual, expected):
    differences = list_differences(actual, expected)
    assert not differences, "\n".join(differences)


def assert_no_nan(text):
    match = re.search(r"\b(nan|NaN|Infinity|None)\b", text)
    assert match is None, text[max(match.start() - 100, 0) : match.end() + 20]
