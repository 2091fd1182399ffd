"""The model at a glance."""

from collections.abc import Iterator
from dataclasses import replace

from errdash.evaluation import notes
from errdash.evaluation.catalog import HEADLINE, METRICS, RATES, compute_together
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.topics import (
    calibration,
    classification,
    confirmation,
    costs,
    decision,
    errors,
    failures,
    labels,
    rejection,
    runs,
)
from errdash.topics.blocks import (
    Block,
    Charts,
    Folded,
    Lead,
    Notice,
    Tile,
    Tiles,
    Topic,
    interval,
    metric_tile,
    said,
    with_interval,
)
from errdash.wording import MISSING, listed, number, percent, quoted, whole

CHART_HEIGHT = 225


def blocks(evaluation: Evaluation, of_errors: bool = False) -> Iterator[Block]:
    """ROC and PR answer either question; `of_errors` picks which."""
    view = evaluation.focus
    for_positive = calibration.is_for_positive(view)
    needed = ("roc_auc", HEADLINE.key, "ece_positive" if for_positive else "ece", "average_precision", "f1")
    compute_together(view, [METRICS[key] for key in needed])
    first, *rest = _opening(view)
    rest += said(view, runs.sentence, costs.decision_sentence, confirmation.decision_sentence)
    rest += said(view, rejection.overview_sentence, calibration.default_sentence, labels.sentence)
    yield Lead(first, list(dict.fromkeys(rest)))
    if view.decisions.has_labels:
        yield _tiles(view)
    of_errors = of_errors or not view.has_classes
    drawn = [
        errors.roc_chart(view) if of_errors else classification.roc_chart([view]),
        errors.precision_recall_chart(view) if of_errors else classification.precision_recall_chart([view]),
        replace(errors.arc_chart(view), title="Accuracy after rejection"),
        calibration.chart(view, for_positive),
    ]
    if runs.any_in([view]):
        curves = runs.roc_chart([view], of_errors), runs.precision_recall_chart([view], of_errors)
        drawn[:3] = [*curves, replace(runs.arc_chart([view]), title=drawn[2].title)]
    if not view.has_classes:  # most of these charts would be missing for one and the same reason
        drawn = [chart for chart in drawn if chart.figure is not None] or drawn[:1]
    if len(drawn) == 1 and drawn[0].figure is None:
        yield Notice(drawn[0].caption)
    else:
        yield Charts("overview", [replace(chart, height=CHART_HEIGHT) for chart in drawn], 4)
    yield from runs.tables(view)
    yield from labels.tables(view)
    yield from map(Notice, cautions(view))
    if small_print := [note for note in notes.about_rows(view) if note not in cautions(view)]:
        yield Folded("Notes on the file", list(map(Notice, small_print)))


def technical_notes(view: ModelEvaluation) -> list[str]:
    """How the file was read, and what its curves rest on. They change no answer."""
    read = [check.finding for check in view.test_rows.checks if check.level == "info"]
    return [*read, *([] if view.class_question.has_score else notes.about_classes(view)[:1])]


def cautions(view: ModelEvaluation) -> list[str]:
    technical = tuple(technical_notes(view))
    return [note for note in notes.about_rows(view) if not note.startswith(technical)]


def _opening(view: ModelEvaluation) -> list[str]:
    """Where accuracy would mislead, the sentences speak of found, missed and false alarms instead."""
    if not view.decisions.has_labels:
        return said(view, _ranking_sentence, decision.better_threshold)
    if not view.has_classes:
        return said(view, accuracy_sentence, errors.skill_sentence)
    if view.policy.band or view.is_rare:
        return said(view, decision.finding, decision.better_threshold)
    is_one_of_many = len(view.decisions.classes) > 2 and view.options.positive is None
    return said(view, accuracy_sentence, _hardest_sentence if is_one_of_many else decision.finding)


def _hardest_sentence(view: ModelEvaluation) -> str:
    recalls = {
        code: view.decisions.matrix.one_against_rest(code).recall.value for code in failures.hardest_classes(view)[:3]
    }
    hardest = [
        f"{view.words.label(view.decisions.classes[code])} ({percent(recall)} right)"
        for code, recall in recalls.items()
        if recall is not None and recall < 1
    ]
    return f"It has the most trouble with {listed(hardest)}." if hardest else ""


def accuracy_sentence(view: ModelEvaluation) -> str:
    accuracy, guessing = view.decisions.matrix.accuracy, METRICS["accuracy"].no_skill(view)
    assert accuracy.low is not None
    about = "" if view.all_labels is None else f" about {view.words.positive}"
    text = (
        f"{quoted(view.name)} is right{about} on {percent(accuracy.value)} of {view.words.count(view.decisions.matrix.total)} "
        f"(95% interval {interval(accuracy, percent)})."
    )
    if guessing is not None and accuracy.low <= guessing < 1:
        verdict = "is worse than" if (accuracy.high or 0) < guessing else "does not clearly beat"
        text += f" That {verdict} always guessing the commonest class, at {percent(guessing)}."
    return text


def _ranking_sentence(view: ModelEvaluation) -> str:
    area = METRICS["roc_auc"].estimate(view)
    if area.value is None:
        return area.reason or ""
    return f"{quoted(view.name)} ranks {view.words.positives} with a ROC-AUC of {with_interval(area, number)}."


def _tiles(view: ModelEvaluation) -> Tiles:
    if view.policy.band:
        return Tiles(decision.explorer(view, [], live=False).now()[1])
    accuracy = metric_tile(view, METRICS["accuracy"])
    if not view.has_classes:
        return Tiles(
            [replace(accuracy, is_main=True), *_grade_tiles(view)],
            f"Doubt is measured by {quoted(view.variant.label)}." if view.chosen_variant else "",
        )
    of_label = [*decision.cell_tiles(view), *(metric_tile(view, metric) for metric in RATES[:3])]
    others = len(view.decisions.classes) - 1
    if view.all_labels is not None:
        scope = f"For the label {view.words.positive}. Pick another in the sidebar; the table below has them all."
        return Tiles([*of_label, accuracy], scope)
    scope = (
        f"All but accuracy are for {view.words.positive} against the other {others:,} classes." if others > 1 else ""
    )
    if view.is_rare:
        return Tiles([*of_label, accuracy], scope)
    return Tiles([replace(accuracy, is_main=True), *(replace(tile, is_main=False) for tile in of_label)], scope)


def _grade_tiles(view: ModelEvaluation) -> list[Tile]:
    right = view.decisions.matrix.right.sum()
    tiles = [
        Tile("Right", whole(right), view.words.rows, help=view.words.say("Rows that are graded right.")),
        Tile(
            "Wrong",
            whole(view.decisions.matrix.total - right),
            view.words.rows,
            help=view.words.say("Rows that are graded wrong."),
            is_error=True,
        ),
        metric_tile(view, METRICS["roc_auc_wrong"]),
        calibration.gap_tile(view),
    ]
    return [tile for tile in tiles if tile.value != MISSING]


def answer(evaluation: Evaluation) -> list[str]:
    further = (runs.sentence, decision.how_it_holds, confirmation.decision_sentence, labels.sentence)
    return [*_opening(evaluation.focus), *said(evaluation.focus, *further)]


TOPIC = Topic("overview", "Overview", "How good is it?", blocks, "overview", "dashboard", "How good is it?", answer)
