"""The false positive rate at a given recall."""

import numpy as np

from errdash.metrics.curves import compute_bands
from errdash.metrics.estimate import Estimate
from errdash.metrics.sweep import Sweep


def estimate_false_rate(sweep: Sweep, recall: float) -> Estimate:
    """Return the share of the other rows that is flagged by the highest threshold which reaches this recall.

    The interval is the ROC curve's band, so it holds the luck of the threshold too, and counts weights and groups.
    """
    threshold = sweep.events.value_at((1 - recall + 1e-12) * sweep.total_events)
    flagged, caught = sweep.at_least(threshold)
    rate = float((flagged - caught) / (sweep.total - sweep.total_events))
    band, _ = compute_bands(sweep)
    low = np.interp(recall, band.recall, band.low)
    high = np.interp(caught / sweep.total_events, band.recall, band.high)  # a tie can overshoot the recall
    return Estimate(rate, min(float(low), rate), max(float(high), rate))
