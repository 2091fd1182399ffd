"""Each row's label set, kept as one bit a class."""

import json

import numpy as np
import pandas as pd

from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array
from errdash.policy.label_sets import LabelSets


def pack_sets(sets: LabelSets, rows: Dataset) -> Array:
    """Return (rows, bytes), with a bit for each of the rows' classes."""
    return np.concatenate([np.packbits(members, axis=1) for _, members in sets.members(rows)])


def count_labels(packed: Array) -> Array:
    return np.asarray(np.bitwise_count(packed).sum(axis=1, dtype=np.int32))


def mark_covered(packed: Array, truth: Array) -> Array:
    """Return whether each set holds its row's truth. A code that has no bit is in no set."""
    has_bit = (truth >= 0) & (truth < 8 * packed.shape[1])
    byte, bit = np.divmod(np.where(has_bit, truth, 0), 8)
    return np.asarray(has_bit & (packed[np.arange(len(packed)), byte] >> (7 - bit) & 1).astype(bool))


def spell_label(label: str) -> str:
    return json.dumps(label, ensure_ascii=False)


def spell_sets(packed: Array, classes: tuple[str, ...], has_set: Array) -> pd.Categorical:
    """Return each set as a JSON list, so that no label passes for two, and no cell for a spreadsheet's formula."""
    whole_rows = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, firsts, codes = np.unique(whole_rows, return_index=True, return_inverse=True)
    labels = np.array([spell_label(label) for label in classes], object)
    texts = [f"[{', '.join(labels[np.flatnonzero(np.unpackbits(packed[row]))])}]" for row in firsts]
    return pd.Categorical.from_codes(np.where(has_set, codes, -1), pd.Index(texts))
