"""Two or more models side by side, in words and pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from errdash.analyses.analysis import Analysis
from errdash.analyses.calibration import present as calibration
from errdash.analyses.calibration.compute import is_for_positive
from errdash.analyses.classification import each_class
from errdash.analyses.classification import present as classification
from errdash.analyses.comparison import compute as comparison
from errdash.analyses.comparison import dots, sentences
from errdash.analyses.comparison.compute import measure_model
from errdash.analyses.comparison.contrasts import Comparison
from errdash.analyses.errors.present import build_signal_tables
from errdash.analyses.overview import runs
from errdash.analyses.overview.compute import count_runs, has_runs
from errdash.analyses.overview.present import build_label_averages_table
from errdash.analyses.worse import present as worse
from errdash.data.conditions import Condition
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import HEADLINE, METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.selection import CHANGE_OF
from errdash.render import curves as figures
from errdash.render import style
from errdash.render.blocks import (
    Aside,
    Block,
    Chart,
    Charts,
    Column,
    Control,
    Folded,
    Heading,
    Lead,
    Notice,
    Table,
    Tile,
    Tiles,
    chart_or_reason,
    points_per_line,
)
from errdash.render.curves import Line
from errdash.render.metric_blocks import (
    choose_difference_format,
    choose_format,
    format_legend_entry,
    metric_column,
)
from errdash.render.style import Figure
from errdash.render.targets import Target
from errdash.wording import capital, listed, p_value, percent, quoted, whole

MOST_DETAILED = 8


def blocks(
    evaluation: Evaluation, rival: ModelEvaluation | None = None, metric: Metric | None = None
) -> Iterator[Block]:
    """`rival` is the one model to set against the baseline, in place of the first few. `metric` is that of the dots."""
    models, baseline, opening = evaluation.models, evaluation.baseline, rival or evaluation.rival
    yield from (Notice(f"{gap.message} It is left out.", "warning") for gap in evaluation.left_out.values())
    if opening is None:
        yield Control("history")
        return
    shown_doubts = notes.list_doubts(evaluation.focus)
    for model in models:
        yield from (
            Notice.of_doubt(doubt, model.name) for doubt in notes.list_doubts(model) if doubt not in shown_doubts
        )
    ranked = _choose_ranked(evaluation, opening)
    if sum(model.all_labels is not None for model in ranked) > 1:
        first, *rest = sentences.describe_all_labels(ranked) or ["These models cannot be ranked over all labels."]
        yield Lead(first, rest)
        yield build_label_averages_table([model for model in models if model.all_labels])
        yield Heading(f"For the label {evaluation.focus.words.positive}")
    first, *rest = _describe_ranked(ranked, metric)
    rest.append(sentences.describe_decisions(evaluation))
    changes = sentences.describe_changed_rows(baseline, opening)
    fall, ranking = worse.describe_worse(evaluation, opening), comparison.rank_models(ranked)
    if fall and not (ranking and ranking.best is baseline):  # in the same type, or a good total would drown it
        yield Lead(first)
        first, fall = fall, ""
    yield Lead(first, [fall, *changes] if len(ranked) > 2 else [fall, *changes, *rest])
    yield from (Notice(text, "warning") for text in sentences.explain_missing_decisions(models))
    if len(ranked) > 2:
        yield Control("metric")
        yield Charts("dots", [dots.draw_chart(evaluation, metric or dots.list_metrics(evaluation)[0])], 1)
        yield Aside(" ".join(filter(None, rest)))
    yield Control("history")
    yield Control("baseline")
    pairs = comparison.compare(baseline, evaluation.rivals, comparison.list_shown_metrics(models))
    pair_of = dict(zip(evaluation.rivals, pairs, strict=True))
    yield from _detail_pair(evaluation, pair_of.pop(opening), has_tiles=rival is not None)
    yield from worse.blocks(evaluation, opening, with_lead=False)
    if drawn := charts(sorted((baseline, opening), key=lambda model: model.position)):
        yield Charts("overlay", drawn)
    yield models_table(models)
    if not comparison.have_classes(models):
        yield from build_signal_tables(models)
    for other, pair in list(pair_of.items())[: MOST_DETAILED - 1] if rival is None else ():
        yield from _detail_pair(evaluation, pair, [worse.describe_worse(evaluation, other)])


def overlay_all_models(evaluation: Evaluation) -> Iterator[Block]:
    """Yield the curves of every model together, as a paper wants them. A page draws only the pair's."""
    if evaluation.rival is not None and (drawn := charts(_choose_ranked(evaluation, evaluation.rival))):
        yield Charts("overlay", drawn)


def _choose_ranked(evaluation: Evaluation, rival: ModelEvaluation) -> list[ModelEvaluation]:
    """Return the models that the headline is about. Versions that merely happen to be in view are not."""
    history = evaluation.study.history
    if history is None or len(history.versions) < 2:
        return evaluation.models
    return [model for model in evaluation.models if model is rival or model is evaluation.baseline]


def _describe_ranked(models: Sequence[ModelEvaluation], metric: Metric | None) -> list[str]:
    """Of many models, the first sentence is about the metric that their dots show."""
    usual = sentences.describe_best(models)
    ranking = comparison.rank_by_metric(models, metric) if metric and len(models) > 2 else None
    chosen = ranking and sentences.describe_ranking(ranking)
    return [chosen] if chosen and chosen != usual[0] else usual


def _describe_findings(evaluation: Evaluation, rival: ModelEvaluation) -> list[str]:
    """Return what must stand beside the verdict on the total: where it got worse, and rows or labels that changed."""
    changes = sentences.describe_changed_rows(evaluation.baseline, rival)
    return list(filter(None, [worse.describe_worse(evaluation, rival), *changes]))


def _detail_pair(
    evaluation: Evaluation, pair: Comparison, findings: Sequence[str] = (), *, has_tiles: bool = False
) -> Iterator[Block]:
    yield Lead("", [sentences.describe_pair(pair), *findings])
    if not pair.is_paired:
        yield Notice(pair.pairing.how, "warning")
    if pair.has_changes and has_tiles:
        yield _change_tiles(pair)
    yield Folded("Each difference, with its test" if pair.can_rank else "Each difference", [_contrast_table(pair)])


def answer(evaluation: Evaluation) -> list[str]:
    if evaluation.rival is None:
        return []
    models = _choose_ranked(evaluation, evaluation.rival)
    first, *rest = sentences.describe_best(models)
    if overall := sentences.describe_all_labels(models):
        first = f"For the label {evaluation.focus.words.positive}, {first}"
    findings = _describe_findings(evaluation, evaluation.rival)
    fairness = [sentences.describe_decisions(evaluation), *sentences.explain_missing_decisions(models)]
    return list(filter(None, [*overall, first, *findings, *rest, *fairness]))


def answer_briefly(evaluation: Evaluation) -> list[str]:
    """Return the verdict and what must stand beside it, to go with a plot of dots."""
    if evaluation.rival is None:
        return []
    models = _choose_ranked(evaluation, evaluation.rival)
    first, *_ = sentences.describe_best(models)
    if evaluation.focus.all_labels is not None:
        first = f"For the label {evaluation.focus.words.positive}, {first}"
    return [first, *_describe_findings(evaluation, evaluation.rival)]


def _describe_class_scope(models: Sequence[ModelEvaluation]) -> str:
    if not comparison.have_classes(models) or comparison.are_about_all_classes(models):
        return ""
    positives = listed(sorted({model.words.positive for model in models}))
    rates = "" if comparison.uses_macro_averages(models) else "Precision, recall, F1, "
    text = f"{rates}ROC-AUC and average precision are for {positives}."
    if all(model.single_rows.class_question.has_score for model in models):
        return text
    return f"{text} Without per-class scores, the two areas come from the single point that the predictions give."


def models_table(models: Sequence[ModelEvaluation]) -> Table:
    words, have_runs = models[0].words, has_runs(models)
    is_weighted = any(model.test_rows.sampling.weights is not None for model in models)
    columns = [Column("Model", [model.name for model in models])]
    if have_runs:
        columns.append(Column("Runs", [count_runs(model) for model in models], whole))
    row_counts = [model.test_rows.row_count for model in models]
    columns.append(Column("Rows" if is_weighted else capital(words.rows), row_counts, whole))
    rules = [model.policy.decision and model.words.decision_rule(model.policy.decision) for model in models]
    if any(rules):
        columns.append(Column("Decision", rules))
    for metric in (*runs.list_compared_metrics(models), _choose_ece(models[0])):
        values = [runs.mean_of(model, metric) if have_runs else measure_model(model, metric) for model in models]
        if any(value.value is not None for value in values):
            columns.append(metric_column(metric, values, metric.explain(words)))
    caption = f"{runs.MEANING if have_runs else ''} {_describe_class_scope(models)}".strip()
    if deferring := next((model for model in models if model.policy.cascade), None):
        caption = f"{caption} {quoted(deferring.name)} is judged alone, without its cascade.".strip()
    return Table("All models", columns, caption, [style.colour(model.position) for model in models], key="models")


def _choose_ece(model: ModelEvaluation) -> Metric:
    return METRICS["ece_positive" if is_for_positive(model) else "ece"]


def _contrast_table(pair: Comparison) -> Table:
    models, contrasts = (pair.baseline, pair.model), pair.contrasts
    metrics = [contrast.metric for contrast in contrasts]
    caption = f"{pair.how} {_describe_class_scope(models)}".strip()
    if any(metric.key in comparison.GROW_WITH_ERRORS for metric in metrics):
        variants = dict.fromkeys(quoted(HEADLINE.choose_rows(model).variant.label) for model in models)
        caption += f" The error metrics use {' against '.join(variants)}."
        caption += " Mean gain and error PR-AUC grow with the number of errors, so they name no better model."
    if any(map(comparison.is_pinned, models)):
        caption += " The thresholds were fitted to a sample, so a verdict on them needs average precision to agree."
    columns = [Column("Metric", [metric.heading for metric in metrics])]
    if pair.pairing.shared_rows is None:
        shows = [
            choose_difference_format(metric) if metric is HEADLINE else choose_format(metric) for metric in metrics
        ]
        for model, role in zip(models, ("baseline", "compared"), strict=True):
            columns.append(Column(f"{model.name} ({role})", [runs.mean_of(model, metric) for metric in metrics], shows))
    correction = "With Holm's correction for the number of models."
    differences = [contrast.difference.estimate for contrast in contrasts]
    columns.append(Column("Difference", differences, [*map(choose_difference_format, metrics)]))
    if pair.can_rank:
        columns.append(Column("Adjusted p", [contrast.p_adjusted for contrast in contrasts], p_value, correction))
        columns.append(Column("Verdict", [contrast.verdict for contrast in contrasts]))
    title = f"{quoted(pair.model.name)} against {quoted(pair.baseline.name)}"
    hints = [metric.explain(pair.model.words) for metric in metrics]
    return Table(title, columns, caption, hints=hints, key="differences")


def _arc_chart(models: Sequence[ModelEvaluation]) -> Chart:
    if has_runs(models):
        return runs.arc_chart(models)

    def draw() -> tuple[Figure, str]:
        points, lines = points_per_line(len(models)), []
        for model in models:
            question = METRICS["aurc"].choose_rows(model).error_question()
            area = format_legend_entry(METRICS["aurc"], METRICS["aurc"].estimate(model))
            lines.append(Line(model.name, model.position, question.risk(points), question.scale(), area=area))
        figure = figures.accuracy_rejection(lines, None, models[0].words.rows)
        return figure, "Higher is better. Dashed: each model's chance level."

    return chart_or_reason("arc", f"Accuracy as doubtful {models[0].words.rows} are rejected", draw)


def charts(models: Sequence[ModelEvaluation]) -> list[Chart]:
    """Return the charts. Each overlays the models that can support it; where none can, the first says why."""

    def select_models(metric: Metric) -> Sequence[ModelEvaluation]:
        alike = [model for model in models if model.label == models[0].label or metric is METRICS["ece"]]
        return [model for model in alike if measure_model(model, metric).value is not None] or models[:1]

    if not comparison.have_classes(models) or comparison.are_about_all_classes(models):
        drawn = [each_class.macro_chart(models, key) for key in each_class.PLOTS]
        drawn += [_arc_chart(select_models(METRICS["aurc"])), calibration.overlay_chart(select_models(METRICS["ece"]))]
        return [chart for chart in drawn if chart.figure is not None]
    ranked = select_models(METRICS["roc_auc"])
    drawn = [
        (runs.roc_chart if has_runs(ranked) else classification.roc_chart)(ranked),
        (runs.precision_recall_chart if has_runs(ranked) else classification.precision_recall_chart)(ranked),
        *([] if comparison.has_bands(models) else [_arc_chart(select_models(METRICS["aurc"]))]),
        calibration.overlay_chart(select_models(_choose_ece(models[0]))),
    ]
    # With many classes, the curves of a single label do not lead.
    return drawn[2:] + drawn[:2] if comparison.uses_macro_averages(models) else drawn


def _change_tiles(pair: Comparison) -> Tiles:
    fixed, broken = pair.count_changes()
    scope = " of the first run" if (pair.samples or pair).first_runs else ""
    scope += " in the sample" if pair.samples else ""
    pair = pair.paired_rows
    rows = pair.model.words.rows if pair.pairing.shared_rows is None else f"shared {pair.model.words.rows}"
    total = pair.baseline.decisions.matrix.total
    fixed_share, broken_share = (f"{percent(changed / total)} of all {rows}{scope}" for changed in (fixed, broken))
    tiles = {
        "fixed": Tile("Fixed", whole(fixed), fixed_share, help="Wrong in the baseline, right here."),
        "broken": Tile("Broken", whole(broken), broken_share, help="Right in the baseline, wrong here.", is_error=True),
    }
    name = pair.model.name
    targets = {change: Target.of(Condition(CHANGE_OF + name, "=", change), model=name) for change in tiles}
    return Tiles([replace(tile, target=targets[change]) for change, tile in tiles.items()])


ANALYSIS = Analysis(
    "comparison",
    "Compare",
    "Is one model really better than another?",
    blocks,
    page="compare",
    icon="compare_arrows",
    summary_question="Which model is better?",
    answer=answer,
    compares_models=True,
)
