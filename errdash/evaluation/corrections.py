"""A dataset with the labels that a log of verdicts gives it."""

from dataclasses import replace

import numpy as np

from errdash.data.dataset import Dataset, derived
from errdash.data.verdicts import VerdictLog
from errdash.study.row_keys import find_repeats, name_subject


@derived
def correct_labels(rows: Dataset, log: VerdictLog) -> Dataset:
    """Return the rows with the labels that were agreed on. A class that they do not know cannot be taken."""
    about = name_subject(rows)
    labels = {key: label for (key, subject), label in log.labels.items() if subject == about and label in rows.classes}
    which, positions = find_repeats(rows, list(labels))
    truth = rows.truth.copy()
    truth[positions] = np.array([rows.classes.index(label) for label in labels.values()], int)[which]
    return rows if np.array_equal(truth, rows.truth) else replace(rows, true_codes=truth, given_codes=rows.truth)


@derived
def restore_labels(rows: Dataset) -> Dataset:
    """Return the same rows with their labels as given."""
    return rows if rows.given_codes is None else replace(rows, true_codes=rows.given_codes, given_codes=None)
