"""The true figure: what the checks of a drawn sample say that the model really scores."""

from collections.abc import Iterator

from errdash.analyses.labels.compute import measure_progress
from errdash.analyses.labels.estimates import TrueFigures, estimate_true_difference, estimate_true_figures
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.suspects import count_labels
from errdash.render.blocks import (
    Aside,
    Block,
    Column,
    Lead,
    Table,
    Tile,
    Tiles,
    add_sign,
    format_estimate,
    format_interval,
)
from errdash.wording import MISSING, percent, quoted


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    """Yield nothing until a row of a drawn sample has been checked."""
    model = evaluation.focus
    found = estimate_true_figures(model)
    if found is None:
        return
    accuracy = found.figures["accuracy"]
    if accuracy.value is None:
        yield Aside(f"No true figure yet, with {found.answered:,} of {found.drawn:,} checked. {accuracy.reason}")
        return
    yield Lead(_describe_accuracy(model, found), list(_describe_margin(model, found)))
    if len(found.figures) > 1:
        yield Tiles([_show_figure(model, found, name) for name in found.figures])
    if evaluation.rivals:
        yield _compare_models(evaluation)


def describe_true_accuracy(model: ModelEvaluation) -> str:
    """Return nothing until a drawn sample gives a figure."""
    found = estimate_true_figures(model)
    if found is None or found.figures["accuracy"].value is None:
        return ""
    return _describe_accuracy(model, found)


def _describe_accuracy(model: ModelEvaluation, found: TrueFigures) -> str:
    rows = model.words.count(found.counted)
    return f"By {rows} of a drawn sample, the true accuracy is {format_estimate(found.figures['accuracy'])}."


def describe_corrected_pair(baseline: ModelEvaluation, rival: ModelEvaluation) -> str:
    """Return what partly corrected labels mean for a comparison, or nothing where there are none."""
    progress = measure_progress(rival)
    if not progress.changed or progress.checked == count_labels(rival.given_rows):
        return ""
    caution = "Only some labels were corrected, which favours the model whose suspects were checked."
    difference = estimate_true_figures(rival) and estimate_true_difference(rival, baseline)
    if not difference or difference.value is None:
        return f"{caution} A drawn sample would compare them fairly."
    gap = format_estimate(difference, add_sign(percent))
    return f"{caution} By the drawn sample, {quoted(rival.name)} truly differs in accuracy by {gap}."


def _describe_margin(model: ModelEvaluation, found: TrueFigures) -> Iterator[str]:
    words = model.words
    if found.checks_to_halve is not None:
        rounded = int(float(f"{found.checks_to_halve:.2g}"))
        yield f"About {rounded:,} more checks would halve the margin."
        yield f"The interval is for this file's {words.rows}, not for new ones."
    if found.unsettled:
        yield f"The interval spans every label that {words.count(found.unsettled, 'unsettled')} could have."
    if found.answered > found.counted:
        yield f"Checks beyond the sample's first {found.counted:,} will count once the gaps before them are filled."


def _show_figure(model: ModelEvaluation, found: TrueFigures, name: str) -> Tile:
    estimate = found.figures[name]
    about = "" if name == "accuracy" else f"for {quoted(model.label)}"
    if estimate.value is None:
        return Tile(f"True {name}", MISSING, "not estimated", about, estimate.reason or "")
    meaning = "Estimated from the checks of the drawn sample, with a 95% interval."
    return Tile(f"True {name}", percent(estimate.value), format_interval(estimate, percent), about, meaning)


def _compare_models(evaluation: Evaluation) -> Table:
    models, baseline = evaluation.models, evaluation.baseline
    accuracies = [found and found.figures["accuracy"] for found in map(estimate_true_figures, models)]
    differences = [None if model is baseline else estimate_true_difference(model, baseline) for model in models]
    reasons = dict.fromkeys(estimate.reason for estimate in (*accuracies, *differences) if estimate and estimate.reason)
    columns = [
        Column("Model", [model.name for model in models]),
        Column("True accuracy", accuracies, percent),
        Column(f"Against {quoted(baseline.name)}", differences, add_sign(percent)),
    ]
    caption = " ".join(["From the same checks, with 95% intervals.", *reasons])
    return Table("True accuracy of each model", columns, caption, key="true-accuracy")
