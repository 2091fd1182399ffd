"""The logs of lm-evaluation-harness and inspect_ai, as tables that give the harness's own figures."""

from collections.abc import Mapping
from typing import Any

from errdash.tables.logs import inspect_ai, lm_eval, resaved
from errdash.tables.upload import Sheet


def read_log(document: Any) -> dict[str, Sheet] | None:
    """Return one table for each figure of a log, the headline's first. None if the JSON document is no such log."""
    if inspect_ai.is_log(document):
        return inspect_ai.read_json(document)
    return lm_eval.read_json(document)


def restore_log(tables: Mapping[str, Sheet]) -> Mapping[str, Sheet]:
    """Return a log's own tables if this is one that was saved again as a table, and else the tables as they are."""
    samples = resaved.restore_samples(next(iter(tables.values()))) if len(tables) == 1 else None
    return lm_eval.read_json(samples) or tables
