"""The samples that lm-evaluation-harness logs: one a line, as an array, or by task in a results file."""

import ast
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.tables import limits
from errdash.tables.logs.figures import (
    Choices,
    Figure,
    Record,
    as_record,
    describe_questions,
    list_records,
    make_sheets,
    parse_number,
)
from errdash.tables.upload import Sheet
from errdash.wording import quote_list

_NOT_METRICS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
_USUAL_METRICS = ("acc", "exact_match", "em")


def read_json(document: Any) -> dict[str, Sheet] | None:
    """Return one table for each task, filter and metric, or None if the document is no such log."""
    tasks = dict(_find_samples(document, ""))
    header = as_record(document)
    results = as_record(header.get("results"))
    if not tasks:
        if results and "versions" in header and all(isinstance(totals, dict) for totals in results.values()):
            raise InputError(
                "These are lm-evaluation-harness's totals, without the answers. "
                "Run it with --log_samples, and load a samples file."
            )
        return None
    if len(tasks) == 1:
        ((task, records),) = tasks.items()
        return make_sheets(_read_task(records, as_record(results.get(task))))
    by_task = [
        replace(figure, name=f"{task} {figure.name}")
        for task, records in tasks.items()
        for figure in _read_task(records, as_record(results.get(task)))
    ]
    if pooled := _read_group(tasks, results):
        return make_sheets([*pooled, *by_task])
    return make_sheets(by_task, f"The log holds {len(tasks)} tasks ({quote_list(tasks)}), each with its own figure.")


def _find_samples(node: Any, name: str) -> Iterator[tuple[str, list[Record]]]:
    """Yield each list of samples, with the key that it is under."""
    if _is_sample(node):  # a file of one line
        yield name, [node]
    elif isinstance(node, list | dict):
        records = list_records(node if isinstance(node, list) else list(node.values()))
        if any(map(_is_sample, records)):
            yield name, records
            return
        for key, child in as_record(node).items():
            yield from _find_samples(child, key)


def _is_sample(node: Any) -> bool:
    """A table that is saved by columns has the same keys, but many ids."""
    return "filtered_resps" in as_record(node) and isinstance(node.get("doc_id"), int | str)


def _read_group(tasks: dict[str, list[Record]], results: Record) -> list[Figure]:
    """Return the figures of all tasks together, if they are those that the log states for a group such as MMLU."""
    records = [
        record | {"doc_id": f"{task}/{record.get('doc_id')}", "doc": as_record(record.get("doc")) | {"task": task}}
        for task, samples in tasks.items()
        for record in samples
    ]
    groups = [name for name in results if name not in tasks]
    if not groups or len({(str(record.get("filter")), *_list_metrics(record)) for record in records}) > 1:
        return []
    for group in groups:
        figures = _read_task(records, as_record(results[group]))
        if figures[0].stated is not None and figures[0].matches_log:
            return [replace(figure, name=f"{group} {figure.name}") for figure in figures]
    return []


def _read_task(records: list[Record], totals: Record) -> list[Figure]:
    """`totals` are the task's stated figures, under keys such as "acc,none"."""
    by_filter = _split_by_filter(records, totals)
    if len({len(rows) for rows in by_filter.values()}) > 1:
        raise InputError("The log is cut short: its filters cover different questions. Run the task again.")
    figures = []
    for filter_name, rows in by_filter.items():
        ids = [{"id": row.get("doc_id")} for row in rows]
        questions, choices = describe_questions(rows, ids, "doc"), _read_choices(rows)
        by_metric = _read_credits(rows, choices)
        for metric, credits in by_metric.items():
            name = metric if len(by_filter) == 1 else filter_name if len(by_metric) == 1 else f"{metric},{filter_name}"
            stated = parse_number(totals.get(f"{metric},{filter_name}", totals.get(metric)))
            figures.append(Figure(name, credits, questions, stated, choices))
    if not figures:
        raise InputError("The log has no metric that marks each answer right or wrong, such as acc or exact_match.")
    return figures


def _split_by_filter(records: list[Record], totals: Record) -> dict[str, list[Record]]:
    """Older versions write one pass over the questions after another, and name the filters only in the totals."""
    names = list(dict.fromkeys(key.partition(",")[2] for key in totals if "," in key))
    by_filter: dict[str, list[Record]] = {}
    passes = Counter[str]()
    for record in records:
        name = record.get("filter")
        if name is None:
            question = repr((record.get("doc_id"), record.get("doc")))
            earlier = passes[question]
            passes[question] += 1
            name = names[earlier] if earlier < len(names) else f"filter {earlier + 1}"
        by_filter.setdefault(str(name), []).append(record)
    return by_filter


def _list_metrics(record: Record) -> list[str]:
    logged = record["metrics"] if isinstance(record.get("metrics"), list) else record
    return [name for name in map(str, logged) if name not in _NOT_METRICS and not name.endswith("_hash")]


def _read_credits(records: list[Record], choices: Choices | None) -> dict[str, Array]:
    """Return what each answer earned by each metric, the headline's first."""
    names = list(dict.fromkeys(name for record in records for name in _list_metrics(record)))
    names.sort(key=lambda name: name not in _USUAL_METRICS)
    limits.check_shape(len(records), len(names))
    credits = {name: np.array([parse_number(record.get(name)) for record in records], float) for name in names}
    credits = {name: values for name, values in credits.items() if not np.isnan(values).all()}
    if credits or choices is None:
        return credits
    # F1 and MCC log each answer as the pair of its right and its chosen position, with no grade.
    chosen = choices.likelihoods.argmax(axis=1)
    pairs = np.column_stack([choices.truth, chosen]).tolist()
    if not names or any([record.get(name) for record in records] == pairs for name in names):
        return {"likeliest choice": (chosen == choices.truth).astype(float)}
    return {}


def _read_choices(records: list[Record]) -> Choices | None:
    """Return None unless each question has several choices, of which one is right."""
    with suppress(ValueError, TypeError, SyntaxError, LookupError, RecursionError, OverflowError):
        rows = [_list_likelihoods(record) for record in records]
        truth = np.array([_find_target(record, len(row)) for record, row in zip(records, rows, strict=True)])
        width = max(map(len, rows))
        limits.check_shape(len(rows), width)
        likelihoods = np.array([row + [-np.inf] * (width - len(row)) for row in rows])
        if width > 1 and np.isfinite(likelihoods.max(axis=1)).all():
            return Choices(truth, likelihoods)
    return None


def _list_likelihoods(record: Record) -> list[float]:
    """Each response is a pair of log-likelihood and whether it is greedy, or that pair as text."""
    pairs = [ast.literal_eval(pair[:100]) if isinstance(pair, str) else pair for pair in record["filtered_resps"]]
    if any(str(is_greedy) not in ("True", "False") for _, is_greedy in pairs):
        raise ValueError("These are generated answers.")
    if "acc_mutual_info" in record:  # the second half scores the same choices without the question
        pairs = pairs[: len(pairs) // 2]
    return [float(likelihood) for likelihood, _ in pairs]


def _find_target(record: Record, choice_count: int) -> int:
    """The target is the choice's position, or its text."""
    target, arguments = str(record["target"]).strip(), record.get("arguments") or []
    if target.isdecimal() and int(target) < choice_count:
        return int(target)
    if isinstance(arguments, dict):
        arguments = [list(as_record(request).values()) for request in arguments.values()]
    return [str(request[1]).strip() for request in arguments[:choice_count]].index(target)
