"""The models of a history: which version each is from, which two are compared, and whose labels hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errdash.data.dataset import Dataset, derived
from errdash.evaluation.same_rows import find_same_rows
from errdash.metrics.arrays import Array
from errdash.problems import Check
from errdash.study.history import History
from errdash.wording import count, quoted


@dataclass(frozen=True)
class LabelsTaken(Check):
    """The model is judged on another version's labels."""


def find_place(history: History, model: str) -> int:
    """Return the place in time of the model's version, or -1 if it has none."""
    lengths = {
        place: len(version.name) for place, version in enumerate(history.versions) if model.startswith(version.name)
    }
    return max(lengths, key=lengths.__getitem__, default=-1)  # "v10" also begins with "v1"


def find_newest_model(history: History, names: Sequence[str]) -> str:
    return max(names, key=lambda name: find_place(history, name))


def find_newer_model(history: History, focus: str, baseline: str) -> str:
    return find_newest_model(history, [focus, baseline])


def find_model_before(history: History, names: Sequence[str], focus: str) -> str:
    """Return the focus's counterpart in the version before it. In the oldest, that is the first model."""
    places = [find_place(history, name) for name in names]
    earlier = [place for place in places if place < find_place(history, focus)]
    return (find_counterpart(history, names, focus, max(earlier)) if earlier else None) or names[0]


def find_counterpart(history: History, names: Sequence[str], focus: str, place: int) -> str | None:
    """Return the model of that version. Of several, it is the one named like the focus, or else the first."""
    candidates = [name for name in names if find_place(history, name) == place]
    ending = focus.removeprefix(history.versions[find_place(history, focus)].name)
    alike = history.versions[place].name + ending
    return alike if alike in candidates else next(iter(candidates), None)


@derived
def take_labels(rows: Dataset, newer: Dataset) -> Dataset:
    """Return the rows with the newer version's labels on those that both have.

    Otherwise corrected labels would pass for a better model. A class that these rows do not know cannot be taken.
    """
    same_rows = None if rows.name == newer.name else find_same_rows(rows, newer)
    if same_rows is None:
        return rows
    ours, theirs = same_rows
    relabelled, changed = (_take_classes if rows.labels is None else _take_label_sets)(rows, newer, ours, theirs)
    if not changed:
        return rows
    finding = (
        f"The true label differs in {changed:,} of {count(len(ours), 'shared row')}, "
        f"so {quoted(rows.name)} is judged on the labels of {quoted(newer.name)}."
    )
    return replace(relabelled, checks=(*rows.checks, LabelsTaken("info", finding, "")))


def _take_classes(rows: Dataset, newer: Dataset, ours: Array, theirs: Array) -> tuple[Dataset, int]:
    codes = pd.Index(rows.classes).get_indexer(newer.classes)[newer.truth[theirs]]
    truth = rows.truth.copy()
    truth[ours[codes >= 0]] = codes[codes >= 0]
    return replace(rows, true_codes=truth), int(np.count_nonzero(truth != rows.truth))


def _take_label_sets(rows: Dataset, newer: Dataset, ours: Array, theirs: Array) -> tuple[Dataset, int]:
    labels = rows.labels
    if labels is None or newer.labels is None:
        return rows, 0
    truth = labels.truth.copy()
    for code, name in enumerate(labels.names):
        if name in newer.labels.names:
            truth[ours, code] = newer.labels.truth[theirs, newer.labels.names.index(name)]
    of_own_label = truth[:, labels.names.index(rows.classes[1])]
    changed = int((truth != labels.truth).any(axis=1).sum())
    return replace(rows, labels=replace(labels, truth=truth), true_codes=of_own_label), changed


def describe_taken_labels(rows: Dataset) -> str:
    """Return nothing unless the rows have another version's labels."""
    return next((check.finding for check in rows.checks if isinstance(check, LabelsTaken)), "")
