"""The logs of lm-evaluation-harness and inspect_ai, as plain tables."""

import ast
from contextlib import suppress
from typing import Any

import numpy as np

from errdash.problems import Check, InputError
from errdash.tables import limits, nested
from errdash.tables.checks import quoted_list
from errdash.tables.columns import make_sheet
from errdash.tables.upload import Block, Sheet
from errdash.wording import count, quoted

Record = dict[str, Any]

# As inspect_ai counts them: correct, incorrect, partly correct and no answer.
_GRADES = {"c": 1.0, "i": 0.0, "p": 0.5, "n": 0.0, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}
SAMPLE_FIELDS = {"id", "epoch", "input", "target", "metadata", "score", "scores"}
_NOT_METRICS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}


def read_log(document: Any) -> dict[str, Sheet] | None:
    """One table for each filter or scorer, or None if the document is no such log."""
    if isinstance(document, dict) and isinstance(document.get("eval"), dict) and "status" in document:
        return read_inspect(document.get("samples") or [])
    records = document if isinstance(document, list) else [document]
    if not records or not all(isinstance(row, dict) and {"doc_id", "filtered_resps"} <= row.keys() for row in records):
        return None
    by_filter: dict[str, list[Record]] = {}
    for record in records:
        by_filter.setdefault(str(record.get("filter", "")), []).append(record)
    if len(by_filter) == 1 and "filter" not in records[0]:  # older versions write one pass after another, unnamed
        by_filter, passes = {}, dict[str, int]()
        for record in records:
            key = repr((record["doc_id"], record.get("doc")))
            passes[key] = passes.get(key, 0) + 1
            by_filter.setdefault(f"filter {passes[key]}", []).append(record)
    checks = _choice_among(list(by_filter), "filters")
    return {name if checks else "": _harness_sheet(rows, checks) for name, rows in by_filter.items()}


def read_inspect(samples: Any) -> dict[str, Sheet]:
    samples = [sample for sample in samples if isinstance(sample, dict)]
    grades: dict[str, list[float]] = {}
    for row, sample in enumerate(samples):
        for scorer, score in _record(sample.get("scores") or {"score": sample.get("score")}).items():
            value = _record(score).get("value")
            for key, part in value.items() if isinstance(value, dict) else [("", value)]:
                grades.setdefault(f"{scorer} {key}".strip(), [np.nan] * len(samples))[row] = _grade(part)
    grades = {name: values for name, values in grades.items() if _are_grades(values)}
    if not grades:
        raise InputError("The log has no samples that are scored right or wrong. Log the samples, and score them.")
    sides = [
        _sides(row, "metadata", id=row.get("id"), epoch=row.get("epoch"), input=row.get("input")) for row in samples
    ]
    checks = _choice_among(list(grades), "scorers")
    return {name if checks else "": _graded(values, sides, checks) for name, values in grades.items()}


def _choice_among(names: list[str], kind: str) -> list[Check]:
    finding = f"The log has {len(names)} {kind} ({quoted_list(names)}), each read as a sheet."
    return [Check("info", finding, "The first is used unless you choose another.", "sheet")] if len(names) > 1 else []


def _harness_sheet(records: list[Record], checks: list[Check]) -> Sheet:
    sides = [_sides(record, "doc", id=record["doc_id"]) for record in records]
    listed = records[0].get("metrics")
    names = [
        name for name in records[0] if name not in _NOT_METRICS and (not isinstance(listed, list) or name in listed)
    ]
    names.sort(key=lambda name: name not in ("acc", "exact_match"))
    metrics = {name: [_grade(record.get(name)) for record in records] for name in names if "hash" not in name}
    name = next((name for name, values in metrics.items() if _are_grades(values)), None)
    if choices := _choices(records):
        truth, logits = choices
        if name is None or np.array_equal(logits.argmax(axis=1) == truth, metrics[name]):
            return _sheet({"y_true": nested.from_objects(truth.tolist()), "logits": Block(logits)}, sides, checks)
    if name is None:
        raise InputError("The log has no metric that marks each answer right or wrong, such as acc or exact_match.")
    return _graded(metrics[name], sides, [*checks, Check("info", f"Answers are graded by {quoted(name)}.", "")])


def _choices(records: list[Record]) -> tuple[Any, Any] | None:
    """The position of each right choice, and each choice's log-likelihood. None for generated answers."""
    with suppress(ValueError, TypeError, SyntaxError, LookupError, RecursionError):
        pairs = [[_pair(pair) for pair in record["filtered_resps"]] for record in records]
        truth = np.array([_position(record) for record in records])
        width = max(map(len, pairs))
        if width > 1 and all(0 <= at < len(row) for at, row in zip(truth, pairs, strict=True)):
            limits.check_shape(len(pairs), width)
            return truth, np.array(
                [[float(value) for value, _ in row] + [-np.inf] * (width - len(row)) for row in pairs]
            )
    return None


def _pair(pair: Any) -> Any:
    pair = ast.literal_eval(pair[:100]) if isinstance(pair, str) else pair
    return pair if str(pair[1]) in ("True", "False") else None


def _position(record: Record) -> int:
    """The target is the choice's position, or its text."""
    target, arguments = str(record["target"]).strip(), record.get("arguments") or []
    if target.isdecimal() and int(target) < len(record["filtered_resps"]):
        return int(target)
    requests = [list(request.values()) for request in arguments.values()] if isinstance(arguments, dict) else arguments
    return [str(request[1]).strip() for request in requests].index(target)


def _record(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def _sides(record: Record, key: str, **given: Any) -> Record:
    """The plain values that describe a question, and its reference answer under the empty name."""
    fields = given | {f"{key}.{name}": value for name, value in _record(record.get(key)).items()}
    fields[""] = str(record.get("target")).strip()
    return {name: value for name, value in fields.items() if isinstance(value, str | int | float)}


def _grade(value: Any) -> float:
    with suppress(ValueError, TypeError, OverflowError):
        return (
            _GRADES[value.casefold()] if str(value).casefold() in _GRADES and isinstance(value, str) else float(value)
        )
    return np.nan


def _are_grades(values: list[float]) -> bool:
    given = {value for value in values if not np.isnan(value)}
    return bool(given) and given <= {0, 0.5, 1}


def _graded(grades: list[float], sides: list[Record], checks: list[Check]) -> Sheet:
    if partial := grades.count(0.5):
        finding = f"Partial credit counts as wrong, in {count(partial, 'row')}."
        checks = [*checks, Check("warning", finding, "The log's own accuracy counts it as half right.")]
    correct = nested.from_objects([None if np.isnan(grade) else int(grade) for grade in grades])
    return _sheet({"correct": correct}, sides, checks)


def _sheet(results: Record, sides: list[Record], checks: list[Check]) -> Sheet:
    names = dict.fromkeys(name for side in sides for name in side)
    limits.check_shape(len(sides), len(names))
    columns = {name: [side.get(name) for side in sides] for name in names}
    targets = columns.pop("")
    # A copy of the reference answer is no side information, and would pass for the truth.
    kept = {
        name: cells for name, cells in columns.items() if name == "id" or [str(c).strip() for c in cells] != targets
    }
    return make_sheet([*results.items(), *((name, nested.from_objects(kept[name])) for name in kept)], checks=checks)
