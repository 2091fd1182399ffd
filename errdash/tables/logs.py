"""The logs of lm-evaluation-harness and inspect_ai, as plain tables."""

import ast
from contextlib import suppress
from typing import Any

import numpy as np

from errdash.problems import Check, InputError
from errdash.tables import limits, nested
from errdash.tables.columns import make_sheet
from errdash.tables.upload import Block, Sheet
from errdash.wording import count, quote_list, quoted

Record = dict[str, Any]

# As inspect_ai counts them: correct, incorrect, partly correct and no answer.
_GRADES = {"c": 1.0, "i": 0.0, "p": 0.5, "n": 0.0, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}
_SAMPLE_FIELDS = {"id", "epoch", "input", "target", "metadata", "score", "scores"}
_NOT_METRICS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}


def read_log(document: Any) -> dict[str, Sheet] | None:
    """Return one table for each filter or scorer, or None if the document is no such log."""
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
    checks = _explain_sheets(list(by_filter), "filters")
    return {name if checks else "": _read_harness(rows, checks) for name, rows in by_filter.items()}


def read_inspect(samples: Any) -> dict[str, Sheet]:
    """Return one table for each scorer. Transcripts, which are most of a log, are dropped as the samples come."""
    samples = [{key: sample.get(key) for key in _SAMPLE_FIELDS} for sample in samples if isinstance(sample, dict)]
    grades: dict[str, list[float]] = {}
    for row, sample in enumerate(samples):
        for scorer, score in _as_record(sample.get("scores") or {"score": sample.get("score")}).items():
            value = _as_record(score).get("value")
            for key, part in value.items() if isinstance(value, dict) else [("", value)]:
                grades.setdefault(f"{scorer} {key}".strip(), [np.nan] * len(samples))[row] = _parse_grade(part)
    grades = {name: values for name, values in grades.items() if _are_grades(values)}
    if not grades:
        raise InputError("The log has no samples that are scored right or wrong. Log the samples, and score them.")
    sides = [_list_sides(row, "metadata", id=row["id"], epoch=row["epoch"], input=row["input"]) for row in samples]
    checks = _explain_sheets(list(grades), "scorers")
    return {name if checks else "": _make_graded_sheet(values, sides, checks) for name, values in grades.items()}


def _explain_sheets(names: list[str], kind: str) -> list[Check]:
    finding = f"The log has {len(names)} {kind} ({quote_list(names)}), each read as a sheet."
    return [Check("info", finding, "The first is used unless you choose another.", "sheet")] if len(names) > 1 else []


def _read_harness(records: list[Record], checks: list[Check]) -> Sheet:
    sides = [_list_sides(record, "doc", id=record["doc_id"]) for record in records]
    logged = records[0]["metrics"] if isinstance(records[0].get("metrics"), list) else records[0]
    names = [name for name in records[0] if name in logged and name not in _NOT_METRICS and "hash" not in name]
    names.sort(key=lambda name: name not in ("acc", "exact_match"))
    metrics = {name: [_parse_grade(record.get(name)) for record in records] for name in names}
    name = next((name for name, values in metrics.items() if _are_grades(values)), None)
    if choices := _read_choices(records):
        truth, logits = choices
        if name is None or np.array_equal(logits.argmax(axis=1) == truth, metrics[name]):
            results = {"y_true": nested.make_column(truth.tolist()), "logits": Block(logits)}
            return _add_side_columns(results, sides, checks)
    if name is None:
        raise InputError("The log has no metric that marks each answer right or wrong, such as acc or exact_match.")
    note = Check("info", f"Answers are graded by {quoted(name)}.", "")
    return _make_graded_sheet(metrics[name], sides, [*checks, note])


def _read_choices(records: list[Record]) -> tuple[Any, Any] | None:
    """Return each right choice's position and each choice's log-likelihood, or None for generated answers."""
    with suppress(ValueError, TypeError, SyntaxError, LookupError, RecursionError):
        pairs = [[_parse_likelihood(pair) for pair in record["filtered_resps"]] for record in records]
        truth = np.array([_find_target(record) for record in records])
        width = max(map(len, pairs))
        if width > 1 and all(0 <= at < len(row) for at, row in zip(truth, pairs, strict=True)):
            limits.check_shape(len(pairs), width)
            logits = [[float(value) for value, _ in row] + [-np.inf] * (width - len(row)) for row in pairs]
            return truth, np.array(logits)
    return None


def _parse_likelihood(pair: Any) -> Any:
    pair = ast.literal_eval(pair[:100]) if isinstance(pair, str) else pair
    return pair if str(pair[1]) in ("True", "False") else None


def _find_target(record: Record) -> int:
    """The target is the choice's position, or its text."""
    target, arguments = str(record["target"]).strip(), record.get("arguments") or []
    if target.isdecimal() and int(target) < len(record["filtered_resps"]):
        return int(target)
    requests = [list(request.values()) for request in arguments.values()] if isinstance(arguments, dict) else arguments
    return [str(request[1]).strip() for request in requests].index(target)


def _as_record(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def _list_sides(record: Record, key: str, **fields: Any) -> Record:
    """Return the plain values that describe a question, and its reference answer under the empty name."""
    fields |= {f"{key}.{name}": value for name, value in _as_record(record.get(key)).items()}
    fields[""] = str(record.get("target")).strip()
    return {name: value for name, value in fields.items() if isinstance(value, str | int | float)}


def _parse_grade(value: Any) -> float:
    with suppress(ValueError, TypeError, OverflowError):
        return float(_GRADES.get(str(value).casefold(), value))
    return np.nan


def _are_grades(values: list[float]) -> bool:
    distinct = {value for value in values if not np.isnan(value)}
    return bool(distinct) and distinct <= {0, 0.5, 1}


def _make_graded_sheet(grades: list[float], sides: list[Record], checks: list[Check]) -> Sheet:
    if partial := grades.count(0.5):
        finding = f"Partial credit counts as wrong, in {count(partial, 'row')}."
        checks = [*checks, Check("warning", finding, "The log's own accuracy counts it as half right.")]
    correct = nested.make_column([None if np.isnan(grade) else int(grade) for grade in grades])
    return _add_side_columns({"correct": correct}, sides, checks)


def _add_side_columns(results: Record, sides: list[Record], checks: list[Check]) -> Sheet:
    names = dict.fromkeys(name for side in sides for name in side)
    limits.check_shape(len(sides), len(names))
    columns = {name: [side.get(name) for side in sides] for name in names}
    targets = columns.pop("")
    # A copy of the reference answer is no side information, and would pass for the truth.
    kept = [name for name, cells in columns.items() if name == "id" or [str(cell).strip() for cell in cells] != targets]
    return make_sheet([*results.items(), *((name, nested.make_column(columns[name])) for name in kept)], checks=checks)
