"""Two or more models side by side, in words and pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from errdash.analyses.analysis import Analysis
from errdash.analyses.calibration import present as calibration
from errdash.analyses.calibration.compute import is_for_positive
from errdash.analyses.classification import each_class
from errdash.analyses.classification import present as classification
from errdash.analyses.comparison import compute as comparison
from errdash.analyses.comparison.compute import Ranking, measure_model, name_in_sentence
from errdash.analyses.comparison.contrasts import Comparison
from errdash.analyses.decision.policy_line import describe_origin
from errdash.analyses.errors.present import build_signal_tables
from errdash.analyses.overview import runs
from errdash.analyses.overview.compute import count_runs, has_runs
from errdash.analyses.overview.present import build_label_averages_table
from errdash.data.conditions import Condition
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.labels import LABEL_AVERAGES
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import HEADLINE, METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.selection import CHANGE_OF
from errdash.options import DECISION_OPTIONS
from errdash.render import curves as figures
from errdash.render import style
from errdash.render.blocks import (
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
    add_sign,
    chart_or_reason,
    points_per_line,
)
from errdash.render.curves import Line
from errdash.render.metric_blocks import (
    FOR_EXPERTS,
    choose_difference_format,
    choose_format,
    format_legend_entry,
    metric_column,
)
from errdash.render.style import Figure
from errdash.render.targets import Target
from errdash.wording import capital, count, listed, p_value, percent, quoted, whole

MOST_LINES = 16
MOST_DETAILED = 8
PLAIN_AURC = replace(METRICS["aurc"], label="The mean error rate of the rest", is_percent=True)


def blocks(evaluation: Evaluation, detailed: str | None = None) -> Iterator[Block]:
    """`detailed` names the one model to set against the baseline, in place of the first few."""
    models = evaluation.models
    yield from (Notice(f"{gap.message} It is left out.", "warning") for gap in evaluation.left_out.values())
    if len(models) < 2:
        return
    shown_doubts = notes.list_doubts(evaluation.focus)
    for model in models:
        yield from (
            Notice.of_doubt(doubt, model.name) for doubt in notes.list_doubts(model) if doubt not in shown_doubts
        )
    if sum(model.all_labels is not None for model in models) > 1:
        first, *rest = _describe_all_labels(models) or ["These models do not have the same labels."]
        yield Lead(first, rest)
        yield build_label_averages_table([model for model in models if model.all_labels])
        yield Heading(f"For the label {evaluation.focus.words.positive}")
    first, *rest = _describe_best(models)
    yield Lead(first, [*rest, _describe_decisions(evaluation)])
    yield from (Notice(text, "warning") for text in _explain_missing_decisions(models))
    yield models_table(models)
    if not comparison.have_classes(models):
        yield from build_signal_tables(models)
    if drawn := charts(models):
        yield Charts("overlay", drawn)
    yield Control("baseline")
    pairs = comparison.compare(evaluation.baseline, evaluation.rivals, comparison.list_shown_metrics(models))
    for pair in [pair for pair in pairs if detailed in (None, pair.model.name)][:MOST_DETAILED]:
        yield Lead("", [_describe_pair(pair)])
        if not pair.is_paired:
            yield Notice(pair.pairing.how, "warning")
        yield Folded("Each difference, with its test", [_contrast_table(pair)])
        if pair.has_changes and detailed is not None:
            yield Heading(f"{capital(evaluation.focus.words.rows)} that changed")
            yield _change_tiles(pair)


def answer(evaluation: Evaluation) -> list[str]:
    models = evaluation.models
    if len(models) < 2:
        return []
    first, *rest = _describe_best(models)
    if overall := _describe_all_labels(models):
        first = f"For the label {evaluation.focus.words.positive}, {first}"
    sentences = [*overall, first, *rest, _describe_decisions(evaluation), *_explain_missing_decisions(models)]
    return list(filter(None, sentences))


def _describe_all_labels(models: Sequence[ModelEvaluation]) -> list[str]:
    """Return which multi-label model is best by its ranking, and which by its own labels."""
    keys = (
        ("average_precision", "f1") if all(model.single_rows.class_question.has_score for model in models) else ("f1",)
    )
    rankings = filter(None, (comparison.rank_by_metric(models, LABEL_AVERAGES["macro", key]) for key in keys))
    return [
        ("" if place else "Over all labels, ") + _describe_ranking(ranking) for place, ranking in enumerate(rankings)
    ]


def _describe_best(models: Sequence[ModelEvaluation]) -> list[str]:
    """Return which model is best on what the rule in force calls for, then on a second metric if that adds anything."""
    ranking, words = comparison.rank_models(models), models[0].words
    if ranking is None:
        return ["These models have no metric in common."]
    sentences = [_describe_ranking(ranking)]
    if not comparison.have_classes(models):
        if by_risk := comparison.rank_by_metric(models, METRICS["aurc"]):
            sentences.append(f"As doubtful {words.rows} are rejected, {_describe_ranking(by_risk, PLAIN_AURC)}")
        return sentences
    is_macro = comparison.uses_macro_averages(models)
    deciding = [] if is_macro else [model for model in models if model.problem_with("decision") is None]
    finding_nothing = [quoted(model.name) for model in deciding if comparison.finds_nothing(model)]
    if finding_nothing:
        verb = "finds" if len(finding_nothing) == 1 else "find"
        sentences.append(f"{listed(finding_nothing, 4)} {verb} no {words.positive} {words.row}.")
    second_metric = METRICS["macro_f1"] if is_macro else comparison.AVERAGE_PRECISION
    second = None if ranking.metric is second_metric else comparison.rank_by_metric(models, second_metric)
    if second is None:
        return sentences
    if (best := quoted(second.best.name)) in finding_nothing:
        return [*sentences, f"{best} has the highest average precision, so try it with a lower threshold."]
    opening = "Counting every class alike" if is_macro else "Whatever the threshold"
    return [*sentences, f"{opening}, {_describe_ranking(second)}"]


def _describe_ranking(ranking: Ranking, worded_as: Metric | None = None) -> str:
    metric = worded_as or ranking.metric
    best, show = quoted(ranking.best.name), choose_format(metric)
    close = ranking.close_rivals
    rival = (close or ranking.rivals)[0]
    contrast, name, shared = rival.contrasts[0], quoted(rival.model.name), rival.pairing.shared_rows
    if shared is None:
        values = (
            f"{runs.format_mean(rival.baseline, metric)} against {runs.format_mean(rival.model, metric)} for {name}"
        )
    else:  # each model's own figure is in the table, and one on fewer rows would contradict it
        gap = add_sign(show)(-(contrast.difference.estimate.value or 0))
        values = f"{gap} against {name}, on the {shared:,} {ranking.best.words.rows} that both have"
    if rival.design is not None:
        values += f" over {' and '.join(map(str, dict.fromkeys(rival.design.sizes)))} runs"
    if not close:
        return f"{best} is best on {name_in_sentence(metric)}: {values}, a gap too large to be chance."
    if contrast.verdict == "better":
        return f"{best} is not clearly best on {name_in_sentence(metric)}: {values}."
    names = listed([best, *(quoted(pair.model.name) for pair in close)], 4)
    return f"{names} are too close to call on {name_in_sentence(metric)}: {best} has {values}."


def _describe_decisions(evaluation: Evaluation) -> str:
    """Return how each model came by its decision, which says whether the comparison is fair."""
    options, models = evaluation.options, evaluation.models
    if not comparison.have_classes(models):
        return ""
    if not options.has(*DECISION_OPTIONS):
        return "Each model is judged by its own labels."
    rule = "band" if comparison.has_bands(models) else "threshold"
    if match := next((model.matched_to for model in models if model.is_matched), None):
        aim = f"to find at least the same share of the {evaluation.focus.words.positive} {evaluation.focus.words.rows}"
        return f"{quoted(match.name)} has the {rule} that was set by hand, and the others have one of their own, {aim}."
    example = next((model for model in models if model.policy.decision), evaluation.focus)
    if options.has("threshold", "band"):
        return f"Every model has the same {rule}, which is fair only if their scores mean the same."
    return f"Each model has a {rule} of its own, chosen in the same way: {describe_origin(example)}."


def _explain_missing_decisions(models: Sequence[ModelEvaluation]) -> Iterator[str]:
    for model in models:
        if model.has_classes and comparison.lacks_decision(model):
            problem = model.problem_with("decision")
            reason = problem.message if problem else "It has a raw score, and no threshold."
            yield f"{quoted(model.name)} is compared only on what needs no threshold. {reason}"


def _describe_pair(pair: Comparison) -> str:
    def list_metrics(verdict: str) -> list[str]:
        metrics = [contrast.metric for contrast in pair.contrasts if contrast.verdict == verdict]
        plain = [name_in_sentence(metric) for metric in metrics if metric.key not in FOR_EXPERTS][:4]
        further = len(metrics) - len(plain)
        return [*plain, count(further, "further metric")] if plain and further else list(map(name_in_sentence, metrics))

    parts = [f"{verdict} on {listed(names, 4)}" for verdict in ("better", "worse") if (names := list_metrics(verdict))]
    outcome = f"is {', and '.join(parts)}" if parts else "shows no clear difference"
    return f"Against the baseline {quoted(pair.baseline.name)}, {quoted(pair.model.name)} {outcome}."


def _describe_class_scope(models: Sequence[ModelEvaluation]) -> str:
    if not comparison.have_classes(models) or comparison.are_about_all_classes(models):
        return ""
    positives = listed(sorted({model.words.positive for model in models}))
    rates = "" if comparison.uses_macro_averages(models) else "Precision, recall, F1, "
    text = f"{rates}ROC-AUC and average precision are for {positives}."
    if all(model.single_rows.class_question.has_score for model in models):
        return text
    return f"{text} Without per-class scores, the two areas come from the single point that the labels give."


def models_table(models: Sequence[ModelEvaluation]) -> Table:
    words, have_runs = models[0].words, has_runs(models)
    is_weighted = any(model.test_rows.sampling.weights is not None for model in models)
    columns = [Column("Model", [model.name for model in models])]
    if have_runs:
        columns.append(Column("Runs", [count_runs(model) for model in models], whole))
    row_counts = [model.test_rows.row_count for model in models]
    columns.append(Column("Rows" if is_weighted else capital(words.rows), row_counts, whole))
    rules = [model.policy.decision and model.words.scored(model.policy.decision.text) for model in models]
    if any(rules):
        columns.append(Column("Decision", rules))
    for metric in (*runs.list_compared_metrics(models), _choose_ece(models[0])):
        values = [runs.mean_of(model, metric) if have_runs else measure_model(model, metric) for model in models]
        if any(value.value is not None for value in values):
            columns.append(metric_column(metric, values, metric.explain(words)))
    caption = f"{runs.MEANING if have_runs else ''} {_describe_class_scope(models)}".strip()
    if any(model.policy.band and model.policy.rejection for model in models):
        caption += f" The share of all {words.rows} sent to review counts the band alone, without the reject rule."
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
    columns += [
        Column(
            "Difference",
            [contrast.difference.estimate for contrast in contrasts],
            [*map(choose_difference_format, metrics)],
        ),
        Column("Adjusted p", [contrast.p_adjusted for contrast in contrasts], p_value, correction),
        Column("Verdict", [contrast.verdict for contrast in contrasts]),
    ]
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
        return figure, "The higher curve is the better one at that review budget. Dashed: each model's chance level."

    return chart_or_reason("arc", f"Accuracy as doubtful {models[0].words.rows} are rejected", draw)


def charts(models: Sequence[ModelEvaluation]) -> list[Chart]:
    """Return the charts. Each overlays the models that can support it; where none can, the first says why."""
    models = models[:MOST_LINES]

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
