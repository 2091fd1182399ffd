"""The class question, in words and pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from errdash.analyses import selections
from errdash.analyses.analysis import Analysis
from errdash.analyses.classification import each_class
from errdash.analyses.classification.compute import to_json
from errdash.analyses.decision import present as decision
from errdash.analyses.decision.compute import has_two_rules
from errdash.analyses.decision.explorer import build_cell_tiles
from errdash.data.conditions import Condition
from errdash.data.output import NO_ANSWER
from errdash.evaluation import all_classes, notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric_table import CLASS_AREAS, MACRO_RATES, METRICS, RATES, SUMMARIES
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics import curves
from errdash.metrics.estimate import Estimate
from errdash.render import counts as count_figures
from errdash.render import curves as curve_figures
from errdash.render import style
from errdash.render.blocks import (
    Aside,
    Beside,
    Block,
    Chart,
    Charts,
    Column,
    Control,
    Folded,
    Lead,
    Notice,
    Section,
    Table,
    Tiles,
    chart_or_reason,
    format_estimate,
    points_per_line,
)
from errdash.render.curves import MOST_BANDS, Line
from errdash.render.metric_blocks import format_legend_entry, metric_tile
from errdash.render.style import Figure, escape_text
from errdash.render.targets import Target
from errdash.wording import capital, number, percent, whole

LARGEST_MATRIX = 20
IN_ORDER = 28  # more classes would not all be in a report's table, so the hardest lead
CONFUSED_PAIRS = 15
HISTOGRAM_BINS = 40


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    model = evaluation.focus
    if model.is_about_all_classes:
        yield Section(_all_class_blocks(model))
    else:
        yield Section(_threshold_blocks(model))
        yield Folded(_name_whole_model(model), [Section(_whole_model_blocks(model))])


def _all_class_blocks(model: ModelEvaluation) -> Iterator[Block]:
    yield Lead(each_class.describe_averages(model))
    yield Charts("confusion", [confusion_chart(model)])
    yield Control("choose-label")
    score_metrics = each_class.list_score_metrics(model)
    if score_metrics:
        yield Charts("each-class", [each_class.class_chart(model, key) for key in all_classes.AREAS])
    else:
        yield Aside(f"There is no ROC, PR or top-k accuracy. {METRICS['macro_roc_auc'].estimate(model).reason}")
    groups = filter(None, [(*SUMMARIES, *MACRO_RATES), score_metrics])
    tiles = [Tiles([metric_tile(model, metric) for metric in metrics]) for metrics in groups]
    yield Folded("Averages, and each class in figures", [*tiles, _build_class_table(model)])


def _threshold_blocks(model: ModelEvaluation) -> Iterator[Block]:
    if model.class_question.has_score:
        yield Control("decision-rule")
        yield from decision.blocks(model, threshold_charts(model))
        if model.policy.decision is not None:
            yield Control("use-rule")
    else:
        yield Lead(decision.describe_counts(model))
        yield Tiles([*build_cell_tiles(model), *(metric_tile(model, metric) for metric in RATES)])
        points = Charts("fixed", [roc_chart([model]), precision_recall_chart([model])])
        yield Folded("Its one point on the ROC and PR plots", [points])
    yield from map(Notice, notes.list_class_notes(model))


def _name_whole_model(model: ModelEvaluation) -> str:
    has_matrix = model.decisions.has_labels and not model.policy.band
    return "Confusion matrix, and further figures" if has_matrix else "Further figures"


def _whole_model_blocks(model: ModelEvaluation) -> Iterator[Block]:
    if has_two_rules(model) and not model.policy.band:
        yield Aside("The figures and counts below come before the reject rule.")
    metrics = CLASS_AREAS if model.policy.band or not model.decisions.has_labels else (*SUMMARIES, *CLASS_AREAS)
    scope = f"ROC-AUC and average precision are for {model.words.positive}, and need no threshold."
    yield Tiles([metric_tile(model, metric) for metric in metrics], scope)
    if model.policy.band:
        yield decision.build_zone_table(model)
    elif model.decisions.has_labels:
        yield Beside([Charts("confusion", [confusion_chart(model)])], [_build_class_table(model)])


def threshold_charts(model: ModelEvaluation) -> list[Chart]:
    return [roc_chart([model]), precision_recall_chart([model]), distribution_chart(model)]


def _build_lines(models: Sequence[ModelEvaluation], kind: str, key: str) -> list[Line[curves.Curve]]:
    lines = []
    for model in models:
        question = METRICS[key].choose_rows(model).class_question
        curve = getattr(question, kind)(points_per_line(len(models)))
        scale = question.scale() if question.has_score else None
        band = question.bands()[kind] if question.has_score and len(models) <= MOST_BANDS else None
        area = format_legend_entry(METRICS[key], METRICS[key].estimate(model))
        lines.append(Line(model.name, model.position, curve, scale, area=area, band=band))
    return lines


def _write_caption(models: Sequence[ModelEvaluation], key: str, meaning: str) -> str:
    has_scores = all(METRICS[key].choose_rows(model).class_question.has_score for model in models)
    if len(models) > 1:
        return meaning if has_scores else f"{meaning} A diamond is the one point that predicted labels give."
    area = f"{METRICS[key].label} {format_estimate(METRICS[key].estimate(models[0]), number)}."
    return f"{area} Shaded: 95% interval." if has_scores else f"{area} One point only: from the predicted labels."


def roc_chart(models: Sequence[ModelEvaluation]) -> Chart:
    def draw() -> tuple[Figure, str]:
        figure = curve_figures.roc(_build_lines(models, "roc", "roc_auc"), "False positive rate", "Recall")
        return figure, _write_caption(models, "roc_auc", "Nearer the top left is better.")

    return chart_or_reason("class-roc", f"ROC: finding {models[0].words.positive}", draw)


def precision_recall_chart(models: Sequence[ModelEvaluation]) -> Chart:
    def draw() -> tuple[Figure, str]:
        lines = _build_lines(models, "precision_recall", "average_precision")
        figure = curve_figures.precision_recall(lines, "Recall", "Precision")
        return figure, _write_caption(models, "average_precision", "Nearer the top right is better.")

    return chart_or_reason("class-pr", f"PR: finding {models[0].words.positive}", draw)


def distribution_chart(model: ModelEvaluation) -> Chart:
    def draw() -> tuple[Figure, str]:
        question, words = model.class_question, model.words
        x_title, counts = words.scored(question.scale().name), question.histograms(HISTOGRAM_BINS)
        series = [
            (f"Other {words.rows}", style.NEUTRAL, counts.others),
            (words.name(model.label), style.colour(model.position), counts.positives),
        ]
        figure = count_figures.histograms(counts.edges, series, x_title, counts.is_log, rows=words.rows)
        return figure, "The less the two groups overlap, the better a threshold can part them."

    def list_targets() -> list[Target]:
        edges = model.class_question.histograms(HISTOGRAM_BINS).edges
        ranges = selections.select_ranges("@score", edges[1:-1].tolist(), is_closed_above=False)
        positives, others = selections.split_by_label(model)
        return [Target.of(kind, *scores) for kind in (others, positives) for scores in ranges]

    chart = chart_or_reason("class-scores", "Scores, by true label", draw, list_targets=list_targets)
    return replace(chart, about=f"({model.words.positive} or not)")


def confusion_chart(model: ModelEvaluation) -> Chart:
    """Return the confusion matrix; with many classes, its largest mistakes."""
    matrix, names = model.decisions.matrix, model.words.each(model.decisions.classes)
    known = len(names) - matrix.unknown
    if known > LARGEST_MATRIX:
        return confused_pairs_chart(model)
    cells = np.delete(matrix.dense(), np.s_[known : len(names)], axis=1)  # nothing is predicted as an unknown class
    if matrix.unknown:
        cells = np.vstack([cells[:known], cells[known:].sum(axis=0)])
    unknown_name = names[known] if matrix.unknown == 1 else "unknown classes"
    figure = count_figures.confusion_matrix(cells, names[:known], model.position, model.words.rows, unknown_name)
    targets = [
        _target_cell(model, truth, given if given < known else NO_ANSWER) if rows else None
        for (truth, given), rows in np.ndenumerate(cells)
    ]
    height = max(240, 90 + 36 * len(cells))
    title = "Confusion matrix" + (", before the reject rule" if has_two_rules(model) else "")
    caption = describe_commonest_mistake(model)
    if matrix.unanswered and model.has_positive:
        caption += " The other figures count “no answer” among the misses and false alarms."
    return Chart("matrix", title, figure, caption, height, targets)


def _target_cell(model: ModelEvaluation, truth: int, predicted: int) -> Target:
    """The unknown classes share one row of the matrix."""
    classes, unknown = model.decisions.classes, model.decisions.matrix.unknown
    of_class, *others = selections.select_confusion(model, truth, predicted)
    if unknown > 1 and truth >= len(classes) - unknown:
        of_class = Condition("@truth", "in", classes[-unknown:])
    return Target.of(of_class, *others)


def confused_pairs_chart(model: ModelEvaluation) -> Chart:
    matrix, names = model.decisions.matrix, model.words.each(model.decisions.classes)
    cells = matrix.most_confused(CONFUSED_PAIRS)
    if not len(cells):
        return Chart("pairs", "Most confused classes", None, describe_commonest_mistake(model))
    names = [*names, "no answer"]
    pairs = np.c_[matrix.truth[cells], matrix.predicted[cells]].tolist()
    labels = [(names[truth], f"→ {names[given]}") for truth, given in pairs]
    x_title = escape_text(f"{capital(model.words.rows)} (truth → prediction)", 80)
    figure = count_figures.ranked_bars(labels, matrix.cells[cells].tolist(), x_title, style.ERROR)
    height = 90 + style.measure_bar_height(figure) * max(len(pairs), 6)
    targets = [Target.of(*selections.select_confusion(model, truth, given)) for truth, given in pairs]
    return Chart("pairs", "Most confused classes", figure, describe_commonest_mistake(model), height, targets)


def describe_commonest_mistake(model: ModelEvaluation) -> str:
    matrix, names = model.decisions.matrix, model.decisions.classes
    commonest = matrix.most_confused(2)
    if not len(commonest):
        return f"The model makes no mistakes on these {model.words.rows}."
    cell, *others = commonest
    is_tied = any(matrix.cells[other] == matrix.cells[cell] for other in others)
    subject = "One of the commonest mistakes" if is_tied else "The commonest mistake"
    truth, given = (model.words.label(names[side[cell]]) for side in (matrix.truth, matrix.predicted))
    when = " before the reject rule" if has_two_rules(model) else ""
    mistake = "left unanswered" if matrix.predicted[cell] < 0 else f"taken for {given}"
    return f"{subject}{when} is {truth} {mistake}: {model.words.count(matrix.cells[cell])}."


def _build_class_table(model: ModelEvaluation) -> Table:
    matrix, names, words = model.decisions.matrix, model.decisions.classes, model.words
    codes, caption = list(range(len(names) - matrix.unknown)), "In the averages, an undefined rate counts as 0."
    if matrix.unknown:
        caption += f" {capital(words.rows)} of an unknown class count only against precision."
    total = matrix.known_support.sum().item() if matrix.unknown else matrix.total
    if len(codes) > IN_ORDER:
        recalls = [counts.recall.value for counts in matrix.each_class]
        codes.sort(key=lambda code: 2 if (recall := recalls[code]) is None else recall)
        caption += " The hardest come first."
    if has_two_rules(model):
        caption += " These figures come before the reject rule."
    columns = [
        Column("Class", ["Macro avg", "Weighted avg", *words.each([names[code] for code in codes])]),
        Column(capital(words.rows), [total, total, *matrix.support[codes].tolist()], whole),
    ]
    for metric in RATES[:3]:
        averages = [Estimate(matrix.average(getattr(matrix, metric.key), weighted)) for weighted in (False, True)]
        by_class = [getattr(matrix.each_class[code], metric.key) for code in codes]
        columns.append(Column(metric.label, [*averages, *by_class], percent, metric.explain(words)))
    if model.is_about_all_classes and all_classes.has_class_scores(model.single_rows.test_rows):
        for metric in CLASS_AREAS:
            areas = all_classes.list_class_areas(model.single_rows.test_rows, metric.key, names)
            cells = [METRICS[f"macro_{metric.key}"].estimate(model), None, *(areas[code] for code in codes)]
            columns.append(Column(metric.label, cells, number, metric.explain(words)))
        caption += " Each area is of one class against the rest; an undefined one is left out."
    return Table("Each class", columns, caption, key="per-class")


ANALYSIS = Analysis(
    "classification",
    "Classification",
    "How well are the classes told apart?",
    blocks,
    page="classification",
    icon="target",
    needs_classes=True,
    to_json=to_json,
)
