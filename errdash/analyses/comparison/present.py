"""Two or more models side by side, in words and pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from errdash.analyses.analysis import Analysis
from errdash.analyses.calibration import present as calibration
from errdash.analyses.classification import present as classification
from errdash.analyses.comparison import compute as comparison
from errdash.analyses.comparison.compute import Comparison, Ranking, named, value_of
from errdash.analyses.decision.policy_line import describe_origin
from errdash.analyses.errors.present import build_signal_tables
from errdash.analyses.overview import runs
from errdash.analyses.overview.compute import count_runs, has_runs
from errdash.analyses.overview.present import build_label_averages_table
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.label_averages import LABEL_AVERAGES
from errdash.evaluation.metric_table import HEADLINE, METRICS, Metric, changed_counts
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.estimate import Estimate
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
    chart_or_reason,
    points_each,
    shown_as,
    signed,
)
from errdash.render.curves import Line
from errdash.render.metric_blocks import FOR_EXPERTS, difference_in, in_legend, metric_column
from errdash.render.style import Figure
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
    others = (model for model in models if model is not evaluation.focus)
    shown = notes.doubts(evaluation.focus)
    yield from (Notice.of_doubt(one, model.name) for model in others for one in notes.doubts(model) if one not in shown)
    if sum(model.all_labels is not None for model in models) > 1:
        first, *rest = _over_labels(models) or ["These models do not have the same labels."]
        yield Lead(first, rest)
        yield build_label_averages_table([model for model in models if model.all_labels])
        yield Heading(f"For the label {evaluation.focus.words.positive}")
    first, *rest = verdicts(models)
    yield Lead(first, [*rest, footing(evaluation)])
    yield from (Notice(text, "warning") for text in _without_decision(models))
    yield models_table(models)
    if not comparison.have_classes(models):
        yield from build_signal_tables(models)
    if drawn := charts(models):
        yield Charts("overlay", drawn)
    yield Control("baseline")
    compared = comparison.compare(evaluation.baseline, evaluation.rivals, comparison.metrics_for(models))
    for one in [one for one in compared if detailed in (None, one.model.name)][:MOST_DETAILED]:
        yield Lead("", [_against_baseline(one)])
        if not one.is_paired:
            yield Notice(one.pairing.how, "warning")
        yield Folded("Each difference, with its test", [contrast_table(one)])
        if one.has_changes and detailed is not None:
            yield Heading(f"{capital(evaluation.focus.words.rows)} that changed")
            yield _change_tiles(one)
            yield Control("changed-rows")


def answer(evaluation: Evaluation) -> list[str]:
    models = evaluation.models
    if len(models) < 2:
        return []
    first, *rest = verdicts(models)
    if overall := _over_labels(models):
        first = f"For the label {evaluation.focus.words.positive}, {first}"
    return list(filter(None, [*overall, first, *rest, footing(evaluation), *_without_decision(models)]))


def _over_labels(models: Sequence[ModelEvaluation]) -> list[str]:
    """Of multi-label models: the best by its ranking and by its own labels."""
    keys = ("average_precision", "f1") if all(model.class_question.has_score for model in models) else ("f1",)
    rankings = filter(None, (comparison.rank_on(models, LABEL_AVERAGES["macro", key]) for key in keys))
    return [("" if at else "Over all labels, ") + _verdict(ranking) for at, ranking in enumerate(rankings)]


def verdicts(models: Sequence[ModelEvaluation]) -> list[str]:
    """About the best model: on what the rule in force calls for, then on a second metric if that adds anything."""
    ranking = comparison.rank(models)
    if ranking is None:
        return ["These models have no metric in common."]
    sentences = [_verdict(ranking)]
    if not comparison.have_classes(models):
        by_risk = comparison.rank_on(models, METRICS["aurc"])
        if by_risk is not None:
            sentences.append(f"As doubtful {models[0].words.rows} are rejected, {_verdict(by_risk, PLAIN_AURC)}")
        return sentences
    empty = [quoted(model.name) for model in models if comparison.finds_nothing(model) and _counts_label(model, models)]
    if empty:
        sentences.append(
            f"{listed(empty, 4)} {'finds' if len(empty) == 1 else 'find'} no "
            f"{models[0].words.positive} {models[0].words.row}."
        )
    second = METRICS["macro_f1"] if comparison.by_macro_averages(models) else comparison.RANKING
    also = None if ranking.metric is second else comparison.rank_on(models, second)
    if also is not None and quoted(also.best.name) in empty:
        sentences.append(
            f"{quoted(also.best.name)} has the highest average precision, so try it with a lower threshold."
        )
    elif also is not None:
        lead = "Counting every class alike" if second.follows_decision else "Whatever the threshold"
        sentences.append(f"{lead}, {_verdict(also)}")
    return sentences


def _counts_label(model: ModelEvaluation, models: Sequence[ModelEvaluation]) -> bool:
    return model.problem_with("decision") is None and not comparison.by_macro_averages(models)


def _verdict(ranking: Ranking, worded_as: Metric | None = None) -> str:
    metric = worded_as or ranking.metric
    best, show = quoted(ranking.best.name), shown_as(metric)
    close = [one for one in ranking.rivals if one.contrasts[0].verdict != "worse"]
    rival = (close or ranking.rivals)[0]
    contrast, name, shared = rival.contrasts[0], quoted(rival.model.name), rival.pairing.shared_rows
    if shared is None:
        values = (
            f"{runs.format_mean(rival.baseline, metric)} against {runs.format_mean(rival.model, metric)} for {name}"
        )
    else:  # each model's own figure is in the table, and one on fewer rows would contradict it
        gap = signed(show)(-(contrast.difference.estimate.value or 0))
        values = f"{gap} against {name}, on the {shared:,} {ranking.best.words.rows} that both have"
    if rival.design is not None:
        values += f" over {' and '.join(map(str, dict.fromkeys(rival.design.sizes)))} runs"
    if not close:
        return f"{best} is best on {named(metric)}: {values}, a gap too large to be chance."
    if contrast.verdict == "better":
        return f"{best} is not clearly best on {named(metric)}: {values}."
    names = listed([best, *(quoted(one.model.name) for one in close)], 4)
    return f"{names} are too close to call on {named(metric)}: {best} has {values}."


def footing(evaluation: Evaluation) -> str:
    """How like is set against like."""
    options, models = evaluation.options, evaluation.models
    if not comparison.have_classes(models):
        return ""
    if not options.has(*DECISION_OPTIONS):
        return "Each model is judged by its own labels."
    what = "band" if comparison.has_bands(models) else "threshold"
    if lead := next((model.matched_to for model in models if model.is_matched), None):
        same = f"to find at least the same share of the {evaluation.focus.words.positive} {evaluation.focus.words.rows}"
        return f"{quoted(lead.name)} has the {what} that was set by hand, and the others have one of their own, {same}."
    chosen = next((model for model in models if model.policy.decision), evaluation.focus)
    if options.has("threshold", "band"):
        return f"Every model has the same {what}, which is fair only if their scores mean the same."
    return f"Each model has a {what} of its own, chosen in the same way: {describe_origin(chosen)}."


def _without_decision(models: Sequence[ModelEvaluation]) -> list[str]:
    reasons = {
        model.name: problem.message
        if (problem := model.problem_with("decision"))
        else "It has a raw score, and no threshold."
        for model in models
        if model.has_classes and (model.problem_with("decision") or not model.decisions.has_labels)
    }
    return [f"{quoted(name)} is compared only on what needs no threshold. {why}" for name, why in reasons.items()]


def _against_baseline(one: Comparison) -> str:
    def on(verdict: str) -> list[str]:
        metrics = [c.metric for c in one.contrasts if c.verdict == verdict]
        plain = [named(metric) for metric in metrics if metric.key not in FOR_EXPERTS][:4]
        further = len(metrics) - len(plain)
        return [*plain, count(further, "further metric")] if plain and further else list(map(named, metrics))

    parts = [f"{verdict} on {listed(names, 4)}" for verdict in ("better", "worse") if (names := on(verdict))]
    outcome = f"is {', and '.join(parts)}" if parts else "shows no clear difference"
    return f"Against the baseline {quoted(one.baseline.name)}, {quoted(one.model.name)} {outcome}."


def _class_scope(models: Sequence[ModelEvaluation]) -> str:
    if not comparison.have_classes(models):
        return ""
    named = listed(sorted({model.words.positive for model in models}))
    rates = "" if comparison.by_macro_averages(models) else "Precision, recall, F1, "
    text = f"{rates}ROC-AUC and average precision are for {named}."
    if all(model.class_question.has_score for model in models):
        return text
    return f"{text} Without per-class scores, the two areas come from the single point that the labels give."


def models_table(models: Sequence[ModelEvaluation]) -> Table:
    is_weighted = any(model.test_rows.sampling.weights is not None for model in models)
    columns = [
        Column("Model", [model.name for model in models]),
        Column(
            "Rows" if is_weighted else capital(models[0].words.rows), [v.test_rows.row_count for v in models], whole
        ),
    ]
    if any(model.policy.decision for model in models):
        columns.append(
            Column(
                "Decision",
                [model.policy.decision and model.words.scored(model.policy.decision.text) for model in models],
            )
        )
    if have_runs := has_runs(models):
        columns.insert(1, Column("Runs", [count_runs(model) for model in models], whole))
    for metric in (*runs.list_compared_metrics(models), _ece(models[0])):
        values = [runs.mean_of(model, metric) if have_runs else value_of(model, metric) for model in models]
        if any(value.value is not None for value in values):
            columns.append(metric_column(metric, values, metric.explain(models[0].words)))
    colours = [style.colour(model.position) for model in models]
    caption = f"{runs.MEANING if have_runs else ''} {_class_scope(models)}".strip()
    return Table("All models", columns, caption, colours, key="models")


def _ece(model: ModelEvaluation) -> Metric:
    return METRICS["ece_positive" if calibration.is_for_positive(model) else "ece"]


def contrast_table(one: Comparison) -> Table:
    contrasts = one.contrasts

    def column(name: str, estimates: list[Estimate], sign: bool = False) -> Column:
        shows = [(difference_in if sign or c.metric is HEADLINE else shown_as)(c.metric) for c in contrasts]
        return Column(name, estimates, shows)

    caption = f"{one.how} {_class_scope([one.baseline, one.model])}".strip()
    if any(c.metric.key in comparison.GROW_WITH_ERRORS for c in contrasts):
        used = dict.fromkeys(quoted(model.variant.label) for model in (one.baseline, one.model))
        caption += f" The error metrics use {' against '.join(used)}."
        caption += " Mean gain and error PR-AUC grow with the number of errors, so they name no better model."
    if comparison.is_pinned(one.baseline) or comparison.is_pinned(one.model):
        caption += " The thresholds were fitted to a sample, so a verdict on them needs average precision to agree."
    columns = [
        Column("Metric", [c.metric.heading for c in contrasts]),
        column("Difference", [c.difference.estimate for c in contrasts], sign=True),
        Column(
            "Adjusted p", [c.p_adjusted for c in contrasts], p_value, "With Holm's correction for the number of models."
        ),
        Column("Verdict", [c.verdict for c in contrasts]),
    ]
    if one.pairing.shared_rows is None:
        columns[1:1] = [
            column(f"{one.baseline.name} (baseline)", [runs.mean_of(one.baseline, c.metric) for c in contrasts]),
            column(f"{one.model.name} (compared)", [runs.mean_of(one.model, c.metric) for c in contrasts]),
        ]
    title = f"{quoted(one.model.name)} against {quoted(one.baseline.name)}"
    return Table(
        title, columns, caption, hints=[c.metric.explain(one.model.words) for c in contrasts], key="differences"
    )


def _arc_chart(models: Sequence[ModelEvaluation]) -> Chart:
    if has_runs(models):
        return runs.arc_chart(models)

    def draw() -> tuple[Figure, str]:
        points = points_each(len(models))
        questions = {model: model.error_question() for model in models}
        lines = [
            Line(
                model.name,
                model.position,
                one.risk(points),
                one.scale(),
                area=in_legend(METRICS["aurc"], METRICS["aurc"].estimate(model)),
            )
            for model, one in questions.items()
        ]
        figure = figures.accuracy_rejection(lines, None, models[0].words.rows)
        return figure, "The higher curve is the better one at that review budget. Dashed: each model's chance level."

    return chart_or_reason("arc", f"Accuracy as doubtful {models[0].words.rows} are rejected", draw)


def charts(models: Sequence[ModelEvaluation]) -> list[Chart]:
    """Each overlays the models that can support it; where none can, the first says why."""
    models = models[:MOST_LINES]

    def having(metric: Metric) -> Sequence[ModelEvaluation]:
        alike = [model for model in models if model.label == models[0].label or metric is METRICS["ece"]]
        return [model for model in alike if value_of(model, metric).value is not None] or models[:1]

    if not comparison.have_classes(models):
        drawn = [_arc_chart(having(METRICS["aurc"])), calibration.overlay_chart(having(METRICS["ece"]))]
        return [chart for chart in drawn if chart.figure is not None]
    ranked = having(METRICS["roc_auc"])
    drawn = [
        (runs.roc_chart if has_runs(ranked) else classification.roc_chart)(ranked),
        (runs.precision_recall_chart if has_runs(ranked) else classification.precision_recall_chart)(ranked),
        *([] if comparison.has_bands(models) else [_arc_chart(having(METRICS["aurc"]))]),
        calibration.overlay_chart(having(_ece(models[0]))),
    ]
    # With many classes, the curves of a single label do not lead.
    return drawn[2:] + drawn[:2] if comparison.by_macro_averages(models) else drawn


def _change_tiles(one: Comparison) -> Tiles:
    fixed, broken = changed_counts(one.baseline.decisions.decided_rows, one.model.decisions.decided_rows)
    shares = [
        f"{percent(rows / one.baseline.decisions.matrix.total)} of {one.model.words.rows}" for rows in (fixed, broken)
    ]
    return Tiles(
        [
            Tile("Fixed", whole(fixed), shares[0], help="Wrong in the baseline, right here."),
            Tile("Broken", whole(broken), shares[1], help="Right in the baseline, wrong here.", is_error=True),
        ]
    )


ANALYSIS = Analysis(
    "comparison",
    "Compare",
    "Is one model really better than another?",
    blocks,
    page="compare",
    icon="compare_arrows",
    asked="Which model is better?",
    answer=answer,
)
