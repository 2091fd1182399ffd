"""Which label is the positive one, where the user names none."""

import numpy as np

from errdash.data.dataset import Dataset, class_totals
from errdash.metrics.arrays import Array

CONVENTIONAL_POSITIVES = ("1", "true", "yes", "positive")


def guess_positive(dataset: Dataset) -> int:
    single = dataset.output.single_score
    return pick_positive(dataset.classes, class_totals(dataset), None if single is None else single.class_code)


def pick_positive(classes: tuple[str, ...], totals: Array, scored: int | None = None) -> int:
    """Return the code of a conventional label, else of the scored one, else of the rarest."""
    folded = [label.casefold() for label in classes]
    for word in CONVENTIONAL_POSITIVES:
        if word in folded:
            return folded.index(word)
    if scored is not None:
        return scored
    return int(np.argmin(np.where(totals > 0, totals, np.inf)))
