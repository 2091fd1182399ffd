"""Labels arrive in batches, which add up."""

from collections.abc import Callable, Sequence

import numpy as np

from errdash.applying.rule import SavedRule
from errdash.applying.sample_file import find_lines, is_sample
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.assignment import match_column
from errdash.schema.keys import align_ids
from errdash.tables.checks import name_rows
from errdash.tables.upload import Upload
from errdash.wording import quoted

Batch = tuple[str, Array | None]  # its name, and each row's label: a code, or -1. None if it labels no row


def assign_batches(rule: SavedRule, uploads: Sequence[Upload], batches: Sequence[Upload]) -> list[list[Upload]]:
    """Return the batches for each file of predictions. One that fits no file goes to all, whose join then says why."""
    assigned: list[list[Upload]] = [[] for _ in uploads]
    for batch in batches:
        fits = [len(uploads) == 1 or _may_share_ids(rule, upload, batch) for upload in uploads]
        for own, is_fit in zip(assigned, fits, strict=True):
            if is_fit or not any(fits):
                own.append(batch)
    return assigned


def _may_share_ids(rule: SavedRule, upload: Upload, batch: Upload) -> bool:
    if is_sample(batch):
        return len(find_lines(rule, upload.table().frame, batch)[0]) > 0
    frames = upload.table().frame, batch.table().frame
    our_id, their_id = (rule.roles.id and match_column(rule.roles.id, list(frame.columns)) for frame in frames)
    if not our_id or not their_id:
        return True
    ours, theirs = align_ids(frames[0][our_id], frames[1][their_id])
    return bool(ours.isin(theirs).any())


def merge_labels(
    read_own: Callable[[], Array | None], batches: Sequence[Batch], classes: Sequence[str], checks: list[Check]
) -> Array | None:
    """Return each row's label from the batches, or else its own from the file of predictions."""
    given = [(name, labels) for name, labels in batches if labels is not None]
    if not given:
        return read_own()
    merged = given[0][1]
    for place, (name, labels) in enumerate(given[1:], start=1):
        if _find_conflicts(merged, labels).any():
            raise _explain_conflict(given[:place], name, labels, classes)
        merged = np.maximum(merged, labels)
    own = read_own() if (merged < 0).any() else None
    if own is None:
        return merged
    if (replaced := _find_conflicts(own, merged)).any():
        finding = f"The later labels replace the file's own in {name_rows(replaced)}."
        checks.append(Check("warning", finding, "If its own column holds no true labels, remove it."))
    return np.where(merged < 0, own, merged)


def _find_conflicts(first: Array, second: Array) -> Array:
    return (first != second) & (first >= 0) & (second >= 0)


def _explain_conflict(
    earlier: Sequence[tuple[str, Array]], name: str, labels: Array, classes: Sequence[str]
) -> InputError:
    other_name, other = next(batch for batch in earlier if _find_conflicts(batch[1], labels).any())
    conflicts = _find_conflicts(other, labels)
    row = conflicts.argmax()
    return InputError(
        f"{other_name} and {name} give different labels to {name_rows(conflicts)}. The first is "
        f"{quoted(classes[other[row]])} in one and {quoted(classes[labels[row]])} in the other. "
        "Correct one of the two files, or leave it out."
    )
