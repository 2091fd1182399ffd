"""The model at a glance."""

from collections.abc import Iterator
from dataclasses import replace

from errdash.analyses.analysis import Analysis
from errdash.analyses.calibration import present as calibration
from errdash.analyses.calibration.compute import is_for_positive
from errdash.analyses.classification import present as classification
from errdash.analyses.confirmation import present as confirmation
from errdash.analyses.decision import costs
from errdash.analyses.decision import present as decision
from errdash.analyses.errors import present as errors
from errdash.analyses.failures.compute import find_hardest_classes
from errdash.analyses.overview import labels, runs
from errdash.analyses.overview.compute import to_json
from errdash.analyses.rejection import present as rejection
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import compute_together
from errdash.evaluation.metric_table import HEADLINE, METRICS, RATES
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.render.blocks import (
    Block,
    Charts,
    Folded,
    Lead,
    Notice,
    Tile,
    Tiles,
    collect_sentences,
    format_estimate,
    format_interval,
)
from errdash.render.metric_blocks import metric_tile
from errdash.wording import MISSING, capital, listed, number, percent, quoted, whole

CHART_HEIGHT = 225


def blocks(evaluation: Evaluation, of_errors: bool = False) -> Iterator[Block]:
    """ROC and PR answer either question; `of_errors` picks which."""
    model = evaluation.focus
    for_positive = is_for_positive(model)
    needed = ("roc_auc", HEADLINE.key, "ece_positive" if for_positive else "ece", "average_precision", "f1")
    compute_together(model, [METRICS[key] for key in needed])
    first, *rest = _opening(model)
    rest += collect_sentences(model, runs.sentence, costs.decision_sentence, confirmation.decision_sentence)
    rest += collect_sentences(model, rejection.overview_sentence, calibration.describe_calibration, labels.sentence)
    yield Lead(first, list(dict.fromkeys(rest)))
    if model.decisions.has_labels:
        yield _tiles(model)
    of_errors = of_errors or not model.has_classes
    drawn = [
        errors.roc_chart(model) if of_errors else classification.roc_chart([model]),
        errors.precision_recall_chart(model) if of_errors else classification.precision_recall_chart([model]),
        replace(errors.arc_chart(model), title="Accuracy after rejection"),
        calibration.reliability_chart(model, for_positive),
    ]
    if runs.any_in([model]):
        curves = runs.roc_chart([model], of_errors), runs.precision_recall_chart([model], of_errors)
        drawn[:3] = [*curves, replace(runs.arc_chart([model]), title=drawn[2].title)]
    if not model.has_classes:  # most of these charts would be missing for one and the same reason
        drawn = [chart for chart in drawn if chart.figure is not None] or drawn[:1]
    if len(drawn) == 1 and drawn[0].figure is None:
        yield Notice(drawn[0].caption)
    else:
        yield Charts("overview", [replace(chart, height=CHART_HEIGHT) for chart in drawn], 4)
    yield from runs.tables(model)
    yield from labels.tables(model)
    yield from map(Notice, cautions(model))
    if small_print := [note for note in notes.list_row_notes(model) if note not in cautions(model)]:
        yield Folded("Notes on the file", list(map(Notice, small_print)))


def technical_notes(model: ModelEvaluation) -> list[str]:
    """How the file was read, and what its curves rest on. They change no answer."""
    read = [check.finding for check in model.test_rows.checks if check.level == "info"]
    return [*read, *([] if model.class_question.has_score else notes.list_class_notes(model)[:1])]


def cautions(model: ModelEvaluation) -> list[str]:
    technical = tuple(technical_notes(model))
    return [note for note in notes.list_row_notes(model) if not note.startswith(technical)]


def _opening(model: ModelEvaluation) -> list[str]:
    """Where accuracy would mislead, the sentences speak of found, missed and false alarms instead."""
    if not model.decisions.has_labels:
        return collect_sentences(model, _ranking_sentence, decision.better_threshold)
    if not model.has_classes:
        return collect_sentences(model, accuracy_sentence, errors.skill_sentence)
    if model.policy.band or model.is_rare:
        return collect_sentences(model, decision.finding, decision.better_threshold)
    is_one_of_many = len(model.decisions.classes) > 2 and model.options.positive is None
    return collect_sentences(model, accuracy_sentence, _hardest_sentence if is_one_of_many else decision.finding)


def _hardest_sentence(model: ModelEvaluation) -> str:
    recalls = {
        code: model.decisions.matrix.one_against_rest(code).recall.value for code in find_hardest_classes(model)[:3]
    }
    hardest = [
        f"{model.words.label(model.decisions.classes[code])} ({percent(recall)} right)"
        for code, recall in recalls.items()
        if recall is not None and recall < 1
    ]
    return f"It has the most trouble with {listed(hardest)}." if hardest else ""


def accuracy_sentence(model: ModelEvaluation) -> str:
    accuracy, guessing = model.decisions.matrix.accuracy, METRICS["accuracy"].no_skill(model)
    assert accuracy.low is not None
    about = "" if model.all_labels is None else f" about {model.words.positive}"
    text = (
        f"{quoted(model.name)} is right{about} on {percent(accuracy.value)} of {model.words.count(model.decisions.matrix.total)} "
        f"(95% interval {format_interval(accuracy, percent)})."
    )
    if guessing is not None and accuracy.low <= guessing < 1:
        verdict = "is worse than" if (accuracy.high or 0) < guessing else "does not clearly beat"
        text += f" That {verdict} always guessing the commonest class, at {percent(guessing)}."
    return text


def _ranking_sentence(model: ModelEvaluation) -> str:
    area = METRICS["roc_auc"].estimate(model)
    if area.value is None:
        return area.reason or ""
    return f"{quoted(model.name)} ranks {model.words.positives} with a ROC-AUC of {format_estimate(area, number)}."


def _tiles(model: ModelEvaluation) -> Tiles:
    if model.policy.band:
        return Tiles(decision.explorer(model, [], live=False).now()[1])
    accuracy = metric_tile(model, METRICS["accuracy"])
    if not model.has_classes:
        return Tiles(
            [replace(accuracy, is_main=True), *_grade_tiles(model)],
            f"Doubt is measured by {quoted(model.variant.label)}." if model.chosen_variant else "",
        )
    of_label = [*decision.cell_tiles(model), *(metric_tile(model, metric) for metric in RATES[:3])]
    others = len(model.decisions.classes) - 1
    if model.all_labels is not None:
        scope = f"For the label {model.words.positive}. Pick another in the sidebar; the table below has them all."
        return Tiles([*of_label, accuracy], scope)
    scope = (
        f"All but accuracy are for {model.words.positive} against the other {others:,} classes." if others > 1 else ""
    )
    if model.is_rare:
        return Tiles([*of_label, accuracy], scope)
    return Tiles([replace(accuracy, is_main=True), *(replace(tile, is_main=False) for tile in of_label)], scope)


def _grade_tiles(model: ModelEvaluation) -> list[Tile]:
    right = model.decisions.matrix.right.sum()
    tiles = [
        Tile("Right", whole(right), model.words.rows, help=f"{capital(model.words.rows)} that are graded right."),
        Tile(
            "Wrong",
            whole(model.decisions.matrix.total - right),
            model.words.rows,
            help=f"{capital(model.words.rows)} that are graded wrong.",
            is_error=True,
        ),
        metric_tile(model, METRICS["roc_auc_wrong"]),
        calibration.gap_tile(model),
    ]
    return [tile for tile in tiles if tile.value != MISSING]


def answer(evaluation: Evaluation) -> list[str]:
    further = (runs.sentence, decision.how_it_holds, confirmation.decision_sentence, labels.sentence)
    return [*_opening(evaluation.focus), *collect_sentences(evaluation.focus, *further)]


ANALYSIS = Analysis(
    "overview",
    "Overview",
    "How good is it?",
    blocks,
    page="overview",
    icon="dashboard",
    asked="How good is it?",
    answer=answer,
    to_json=to_json,
)
