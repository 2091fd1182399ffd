"""Arrays in, numbers out. The names exported here are public; the submodules are not."""

from errdash.metrics.public import (
    accuracy_rejection_curve,
    arc_auc_above_baseline,
    aurc,
    confusion_counts,
    evaluate_all,
    expected_calibration_error,
)

__all__ = [
    "accuracy_rejection_curve",
    "arc_auc_above_baseline",
    "aurc",
    "confusion_counts",
    "evaluate_all",
    "expected_calibration_error",
]
