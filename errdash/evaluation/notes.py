"""What a reader must know before trusting a view's numbers."""

from errdash.evaluation import classes, errors, results, side_columns
from errdash.evaluation.catalog import METRICS
from errdash.evaluation.model import row_count, support
from errdash.evaluation.settings import CLASS_RULES, View
from errdash.scores import why_no_class_score
from errdash.variants import Variant
from errdash.wording import count, percent, quoted

FEW = 30


def about_classes(view: View) -> list[str]:
    area = results.estimate(view, METRICS["roc_auc"]).value
    if area is None:
        return []
    notes = []
    if not classes.has_score(view):
        notes.append(
            f"A full ROC curve for one class needs per-class scores; {why_no_class_score(view.model.predictions)}. "
            "ROC-AUC and average precision come from the single point that the predicted labels give."
        )
    if area < 0.5:
        notes.append(f"ROC-AUC for {quoted(view.label)} is below 0.5. It is shown as it is, and never flipped.")
    return notes


def about_ties(view: View, variant: Variant) -> list[str]:
    tie = errors.heavy_tie(view.model, variant)
    if tie is None:
        return []
    return [
        f"{percent(tie[1], 0)} of the rows are tied, with {errors.scale(view.model, variant).name} exactly "
        f"{tie[0] + 0.0:.6g}. No threshold can tell them apart; unrounded scores or logits might."
    ]


def about_size(view: View) -> list[str]:
    model, notes = view.model, []
    if model.predictions.predicted is not None:
        mistakes = row_count(model) - int(classes.matrix(model).right.sum())
        if 0 < mistakes < FEW:
            notes.append(f"With only {count(mistakes, 'error')}, whatever is said about errors is rough.")
    positives = int(support(model)[view.positive])
    if 0 < positives < FEW:
        notes.append(
            f"With only {count(positives, 'row')} of {quoted(view.label)}, its precision and recall are rough."
        )
    return notes


def all_notes(view: View) -> list[str]:
    notes = [*view.model.predictions.notes, *about_classes(view), *about_size(view)]
    if view.settings.has(*CLASS_RULES):
        notes.append(
            "The decision threshold sets the counts for the positive label. Accuracy, calibration and the error "
            "metrics judge the model's own predictions."
        )
    if view.model.predictions.counts is not None and side_columns.usable(view.model):
        notes.append("Weak spots were not searched for: that needs single rows, and this table holds counts.")
    if view.chosen is not None:
        notes += about_ties(view, view.chosen)
        if view.settings.variant not in (None, view.chosen.key):
            notes.append(f"With two classes, {view.settings.variant} ranks rows as confidence does, so that is used.")
    return notes
