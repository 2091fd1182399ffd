"""The kinds of rows that a rule makes, and the rates that are counted over them.

A row's stratum is twice its zone, plus 1 if it is predicted as the positive label.
"""

from dataclasses import dataclass

import numpy as np

from errdash.metrics.arrays import Array

ACCEPTED, REJECTED, IN_BAND = range(3)
NAMES = ("accepted", "accepted positive", "rejected", "rejected positive", "in band", "in band positive")
STRATA = len(NAMES)
ZONE, IS_POSITIVE = np.divmod(np.arange(STRATA), 2)

# What a label says of a row. A miss is a wrong row that truly has the positive label.
RIGHT, WRONG, MISSED, UNLABELLED = range(4)


@dataclass(frozen=True, eq=False)
class Rate:
    """`hits` and `among` say which outcomes of which strata count above and below the line."""

    key: str
    label: str
    hits: Array
    among: Array
    otherwise: str

    @property
    def strata(self) -> Array:
        return np.flatnonzero(self.among.any(axis=1))


def _rates() -> dict[str, Rate]:
    zone, flagged, outcome = np.broadcast_arrays(ZONE[:, None], IS_POSITIVE[:, None] == 1, np.arange(UNLABELLED))
    right = outcome == RIGHT
    positive = np.where(flagged, right, outcome == MISSED)
    no_positive = "No row has the positive label."
    rows = (
        ("accuracy", "Accuracy", right, zone != IN_BAND, "No row is decided."),
        ("accepted_error", "Errors among accepted rows", ~right, zone == ACCEPTED, "No row is accepted."),
        ("reviewed_error", "Errors among reviewed rows", ~right, zone == REJECTED, "No row is reviewed."),
        ("precision", "Precision", right, flagged, "No row is flagged."),
        ("recall", "Recall", flagged, positive, no_positive),
        ("caught", "Positives flagged or reviewed", flagged | (zone == IN_BAND), positive, no_positive),
    )
    return {key: Rate(key, label, hits & among, among, otherwise) for key, label, hits, among, otherwise in rows}


RATES = _rates()
CLASS_RATES = ("precision", "recall", "caught")
