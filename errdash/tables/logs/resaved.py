"""lm-evaluation-harness's samples that were saved again as a table, such as CSV, Parquet or a DataFrame."""

import json
import re
from contextlib import suppress
from typing import Any

from errdash.tables import limits
from errdash.tables.logs.figures import Record
from errdash.tables.upload import Sheet

_FIELD = re.compile(r"(doc|target|arguments|resps|filtered_resps)(\..*)?|doc_id|filter|metrics|\w+_hash|index")
_METRIC = re.compile(r"acc(_\w+)?|exact_match|em|f1|mcc|perplexity|pass@\d+")  # for logs that do not list theirs


def restore_samples(sheet: Sheet) -> list[Record] | None:
    """Return the samples, or None for any other table. One with a column of the user's own is theirs to describe."""
    if not {"doc_id", "filtered_resps"} <= set(sheet.columns):
        return None
    listed = sheet.frame["metrics"].dropna().unique() if "metrics" in sheet.frame else ()
    metrics = {metric for cell in listed for metric in _list_names(cell)}
    others = {name for name in sheet.columns if not _FIELD.fullmatch(name)} - sheet.unnamed - metrics
    if not all(map(_METRIC.fullmatch, others)):
        return None
    limits.claim(200 * sheet.frame.size)
    frame = sheet.frame.drop(columns=[*sheet.unnamed, "index"], errors="ignore")
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    samples = [_restore_sample({str(name): cell for name, cell in row.items()}) for row in rows]
    for name, block in sheet.blocks.items():
        for sample, vector in zip(samples, block.values.tolist() if name in metrics | others else (), strict=False):
            sample[name] = vector
    if (responses := sheet.blocks.get("filtered_resps")) and responses.values.shape[2:] == (2,):
        for sample, pairs in zip(samples, responses.values.tolist(), strict=True):
            sample["filtered_resps"] = [[likelihood, bool(is_greedy)] for likelihood, is_greedy in pairs]
    return samples


def _restore_sample(row: Record) -> Record:
    """Undo the reader's flattening: records became dotted columns, lists became JSON, and flags may be text."""
    sample = {name: cell for name, cell in row.items() if not name.startswith(("doc.", "arguments."))}
    sample |= {name: cell == "True" for name, cell in sample.items() if cell in ("True", "False") and name != "target"}
    sample["doc"] = {name.removeprefix("doc."): cell for name, cell in row.items() if name.startswith("doc.")}
    sample["filtered_resps"] = _parse_list(row.get("filtered_resps"))
    if row.get("metrics") is not None:
        sample["metrics"] = _list_names(row["metrics"])
    return sample


def _list_names(cell: Any) -> list[str]:
    """A list of names may have been printed by Python or NumPy."""
    return re.findall(r"[^\s\[\]'\",]+", str(cell))


def _parse_list(cell: Any) -> Any:
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(cell)
    return [cell]
