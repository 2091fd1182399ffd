"""The metrics by key: what each is called, what it means and which way is better."""

from dataclasses import dataclass

from errdash.metrics import ranking


@dataclass(frozen=True)
class Metric:
    key: str
    label: str
    explanation: str
    higher_is_better: bool = True
    is_percent: bool = False
    area: ranking.Area | None = None

    @property
    def heading(self) -> str:
        return f"{self.label} {'↑' if self.higher_is_better else '↓'}"

    @property
    def help(self) -> str:
        return f"{self.explanation} {'Higher' if self.higher_is_better else 'Lower'} is better."


def _rate(key: str, label: str, explanation: str) -> Metric:
    return Metric(key, label, explanation, is_percent=True)


def _loss(key: str, label: str, explanation: str) -> Metric:
    return Metric(key, label, explanation, higher_is_better=False)


def _area(key: str, label: str, explanation: str, area: ranking.Area) -> Metric:
    return Metric(key, label, explanation, area.higher_is_better, area=area)


RATES = (
    _rate("precision", "Precision", "Of the rows flagged as the positive label, the share that truly have it."),
    _rate("recall", "Recall", "Of the rows that truly have the positive label, the share that were flagged."),
    _rate("f1", "F1", "The harmonic mean of precision and recall."),
    _rate("specificity", "Specificity", "Of the rows without the positive label, the share that were left alone."),
)
SUMMARIES = (
    _rate("accuracy", "Accuracy", "The share of predictions that are right."),
    _rate("balanced_accuracy", "Balanced accuracy", "The mean of the classes' recalls, so rare classes count fully."),
    Metric("mcc", "MCC", "Matthews' correlation between predicted and true labels, from −1 to 1."),
)
# fmt: off
CLASS_AREAS = (
    _area("roc_auc", "ROC-AUC", "The chance that a positive row scores higher than another row.", ranking.ROC_AUC),
    _area("average_precision", "Average precision", "Precision, averaged over all levels of recall.",
          ranking.AVERAGE_PRECISION),
)
ERROR_AREAS = (
    _area("arc_auc_above_baseline", "ARC gain",
          "The area of the accuracy-rejection curve above base accuracy: the mean accuracy gained by rejecting.",
          ranking.ARC_AREA),
    _area("roc_auc_wrong", "Error ROC-AUC", "The chance that an error looks more wrong than a right answer does.",
          ranking.ROC_AUC),
    _area("pr_auc_wrong", "Error PR-AUC", "The share of errors among the rows flagged, averaged over recall.",
          ranking.AVERAGE_PRECISION),
    _area("aurc", "AURC", "The error rate of the accepted rows, averaged over all coverages.", ranking.AURC),
    _area("excess_aurc", "Excess AURC", "AURC beyond that of a score which ranks every error last.",
          ranking.EXCESS_AURC),
    _area("augrc", "AUGRC", "Accepted errors as a share of all rows, averaged over all coverages.", ranking.AUGRC),
)
# fmt: on
CALIBRATION = (
    _loss("ece", "ECE", "Expected calibration error: the mean gap between confidence and being right."),
    _loss("ece_positive", "ECE, positive label", "The mean gap between the label's probability and its frequency."),
    _loss("brier", "Brier score", "The mean squared distance between the probabilities and the truth."),
    _loss("log_loss", "Log loss", "The mean of −ln(probability of the true class). Confident errors cost most."),
)

METRICS = {metric.key: metric for metric in (*SUMMARIES, *RATES, *CLASS_AREAS, *ERROR_AREAS, *CALIBRATION)}
HEADLINE = METRICS["arc_auc_above_baseline"]
