"""Two or more models side by side, in words and pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from errdash.evaluation import comparison, notes
from errdash.evaluation.catalog import HEADLINE, METRICS, Metric, changed_counts
from errdash.evaluation.comparison import Comparison, Ranking, named, value_of
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.label_averages import LABEL_AVERAGES
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.figures import curves as figures
from errdash.figures import style
from errdash.figures.curves import Line
from errdash.figures.nouns import with_noun
from errdash.figures.style import Figure
from errdash.metrics.estimate import Estimate
from errdash.options import DECISION_OPTIONS
from errdash.topics import calibration, classification, decision, labels, runs, signals
from errdash.topics.blocks import (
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
    Topic,
    chart_or_reason,
    points_each,
    shown_as,
    signed,
)
from errdash.topics.columns import FOR_EXPERTS, difference_in, metric_column
from errdash.topics.legends import in_legend
from errdash.wording import count, listed, p_value, percent, quoted, whole

MOST_LINES = 16
MOST_DETAILED = 8
PLAIN_AURC = replace(METRICS["aurc"], label="The mean error rate of the rest", is_percent=True)


def blocks(evaluation: Evaluation, detailed: str | None = None) -> Iterator[Block]:
    """`detailed` names the one model to set against the baseline, in place of the first few."""
    views = evaluation.views
    yield from (Notice(f"{gap.message} It is left out.", "warning") for gap in evaluation.left_out.values())
    if len(views) < 2:
        return
    others = (view for view in views if view is not evaluation.focus)
    shown = notes.doubts(evaluation.focus)
    yield from (Notice.of_doubt(one, view.name) for view in others for one in notes.doubts(view) if one not in shown)
    if sum(view.all_labels is not None for view in views) > 1:
        first, *rest = _over_labels(views) or ["These models do not have the same labels."]
        yield Lead(first, rest)
        yield labels.models_table([view for view in views if view.all_labels])
        yield Heading(f"For the label {evaluation.focus.words.positive}")
    first, *rest = verdicts(views)
    yield Lead(first, [*rest, footing(evaluation)])
    yield from (Notice(text, "warning") for text in _without_decision(views))
    yield models_table(views)
    if not comparison.have_classes(views):
        yield from signals.grids(views)
    if drawn := charts(views):
        yield Charts("overlay", drawn)
    yield Control("baseline")
    compared = comparison.compare(evaluation.baseline, evaluation.rivals, comparison.metrics_for(views))
    for one in [one for one in compared if detailed in (None, one.model.name)][:MOST_DETAILED]:
        yield Lead("", [_against_baseline(one)])
        if not one.is_paired:
            yield Notice(one.pairing.how, "warning")
        yield Folded("Each difference, with its test", [contrast_table(one)])
        if one.has_changes and detailed is not None:
            yield Heading(evaluation.focus.words.say("Rows that changed"))
            yield _change_tiles(one)
            yield Control("changed-rows")


def answer(evaluation: Evaluation) -> list[str]:
    views = evaluation.views
    if len(views) < 2:
        return []
    first, *rest = verdicts(views)
    if overall := _over_labels(views):
        first = f"For the label {evaluation.focus.words.positive}, {first}"
    return list(filter(None, [*overall, first, *rest, footing(evaluation), *_without_decision(views)]))


def _over_labels(views: Sequence[ModelEvaluation]) -> list[str]:
    """Of multi-label models: the best by its ranking and by its own labels."""
    keys = ("average_precision", "f1") if all(view.class_question.has_score for view in views) else ("f1",)
    rankings = filter(None, (comparison.rank_on(views, LABEL_AVERAGES["macro", key]) for key in keys))
    return [("" if at else "Over all labels, ") + _verdict(ranking) for at, ranking in enumerate(rankings)]


def verdicts(views: Sequence[ModelEvaluation]) -> list[str]:
    """About the best model: on what the rule in force calls for, then on a second metric if that adds anything."""
    ranking = comparison.rank(views)
    if ranking is None:
        return ["These models have no metric in common."]
    sentences = [_verdict(ranking)]
    if not comparison.have_classes(views):
        by_risk = comparison.rank_on(views, METRICS["aurc"])
        if by_risk is not None:
            sentences.append(f"As doubtful {views[0].words.rows} are rejected, {_verdict(by_risk, PLAIN_AURC)}")
        return sentences
    empty = [quoted(view.name) for view in views if comparison.finds_nothing(view) and _counts_label(view, views)]
    if empty:
        sentences.append(
            f"{listed(empty, 4)} {'finds' if len(empty) == 1 else 'find'} no "
            f"{views[0].words.positive} {views[0].words.row}."
        )
    second = METRICS["macro_f1"] if comparison.by_macro_averages(views) else comparison.RANKING
    also = None if ranking.metric is second else comparison.rank_on(views, second)
    if also is not None and quoted(also.best.name) in empty:
        sentences.append(
            f"{quoted(also.best.name)} has the highest average precision, so try it with a lower threshold."
        )
    elif also is not None:
        lead = "Counting every class alike" if second.follows_decision else "Whatever the threshold"
        sentences.append(f"{lead}, {_verdict(also)}")
    return sentences


def _counts_label(view: ModelEvaluation, views: Sequence[ModelEvaluation]) -> bool:
    return view.problem_with("decision") is None and not comparison.by_macro_averages(views)


def _verdict(ranking: Ranking, worded_as: Metric | None = None) -> str:
    metric = worded_as or ranking.metric
    best, show = quoted(ranking.best.name), shown_as(metric)
    close = [one for one in ranking.rivals if one.contrasts[0].verdict != "worse"]
    rival = (close or ranking.rivals)[0]
    contrast, name, shared = rival.contrasts[0], quoted(rival.model.name), rival.pairing.shared_rows
    if shared is None:
        values = f"{runs.written(rival.baseline, metric)} against {runs.written(rival.model, metric)} for {name}"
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
    options, views = evaluation.options, evaluation.views
    if not comparison.have_classes(views):
        return ""
    if not options.has(*DECISION_OPTIONS):
        return "Each model is judged by its own labels."
    what = "band" if comparison.has_bands(views) else "threshold"
    if lead := next((view.matched_to for view in views if view.is_matched), None):
        same = f"to find at least the same share of the {evaluation.focus.words.positive} {evaluation.focus.words.rows}"
        return f"{quoted(lead.name)} has the {what} that was set by hand, and the others have one of their own, {same}."
    chosen = next((view for view in views if view.policy.decision), evaluation.focus)
    if options.has("threshold", "band"):
        return f"Every model has the same {what}, which is fair only if their scores mean the same."
    return f"Each model has a {what} of its own, chosen in the same way: {decision.origin(chosen)}."


def _without_decision(views: Sequence[ModelEvaluation]) -> list[str]:
    reasons = {
        view.name: problem.message
        if (problem := view.problem_with("decision"))
        else "It has a raw score, and no threshold."
        for view in views
        if view.has_classes and (view.problem_with("decision") or not view.decisions.has_labels)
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


def _class_scope(views: Sequence[ModelEvaluation]) -> str:
    if not comparison.have_classes(views):
        return ""
    named = listed(sorted({view.words.positive for view in views}))
    rates = "" if comparison.by_macro_averages(views) else "Precision, recall, F1, "
    text = f"{rates}ROC-AUC and average precision are for {named}."
    if all(view.class_question.has_score for view in views):
        return text
    return f"{text} Without per-class scores, the two areas come from the single point that the labels give."


def models_table(views: Sequence[ModelEvaluation]) -> Table:
    is_weighted = any(view.test_rows.sampling.weights is not None for view in views)
    columns = [
        Column("Model", [view.name for view in views]),
        Column("Rows" if is_weighted else views[0].words.say("Rows"), [v.test_rows.row_count for v in views], whole),
    ]
    if any(view.policy.decision for view in views):
        columns.append(
            Column(
                "Decision", [view.policy.decision and view.words.scored(view.policy.decision.text) for view in views]
            )
        )
    if have_runs := runs.any_in(views):
        columns.insert(1, Column("Runs", [runs.how_many(view) for view in views], whole))
    for metric in (*runs.side_by_side(views), _ece(views[0])):
        values = [runs.mean_of(view, metric) if have_runs else value_of(view, metric) for view in views]
        if any(value.value is not None for value in values):
            columns.append(metric_column(metric, values, metric.help))
    colours = [style.colour(view.position) for view in views]
    caption = f"{runs.MEANING if have_runs else ''} {_class_scope(views)}".strip()
    return Table("All models", columns, caption, colours, key="models")


def _ece(view: ModelEvaluation) -> Metric:
    return METRICS["ece_positive" if calibration.is_for_positive(view) else "ece"]


def contrast_table(one: Comparison) -> Table:
    contrasts = one.contrasts

    def column(name: str, estimates: list[Estimate], sign: bool = False) -> Column:
        shows = [(difference_in if sign or c.metric is HEADLINE else shown_as)(c.metric) for c in contrasts]
        return Column(name, estimates, shows)

    caption = f"{one.how} {_class_scope([one.baseline, one.model])}".strip()
    if any(c.metric.key in comparison.GROW_WITH_ERRORS for c in contrasts):
        used = dict.fromkeys(quoted(view.variant.label) for view in (one.baseline, one.model))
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
    return Table(title, columns, caption, hints=[c.metric.help for c in contrasts], key="differences")


def _arc_chart(views: Sequence[ModelEvaluation]) -> Chart:
    if runs.any_in(views):
        return runs.arc_chart(views)

    def draw() -> tuple[Figure, str]:
        points = points_each(len(views))
        questions = {view: view.error_question() for view in views}
        lines = [
            Line(
                view.name,
                view.position,
                one.risk(points),
                one.scale(),
                area=in_legend(METRICS["aurc"], METRICS["aurc"].estimate(view)),
            )
            for view, one in questions.items()
        ]
        figure = with_noun(figures.accuracy_rejection(lines, None), views[0].words, "xaxis")
        return figure, "The higher curve is the better one at that review budget. Dashed: each model's chance level."

    return chart_or_reason("arc", views[0].words.say("Accuracy as doubtful rows are rejected"), draw)


def charts(views: Sequence[ModelEvaluation]) -> list[Chart]:
    """Each overlays the models that can support it; where none can, the first says why."""
    views = views[:MOST_LINES]

    def having(metric: Metric) -> Sequence[ModelEvaluation]:
        alike = [view for view in views if view.label == views[0].label or metric is METRICS["ece"]]
        return [view for view in alike if value_of(view, metric).value is not None] or views[:1]

    if not comparison.have_classes(views):
        drawn = [_arc_chart(having(METRICS["aurc"])), calibration.overlay_chart(having(METRICS["ece"]))]
        return [chart for chart in drawn if chart.figure is not None]
    ranked = having(METRICS["roc_auc"])
    drawn = [
        (runs.roc_chart if runs.any_in(ranked) else classification.roc_chart)(ranked),
        (runs.precision_recall_chart if runs.any_in(ranked) else classification.precision_recall_chart)(ranked),
        *([] if comparison.has_bands(views) else [_arc_chart(having(METRICS["aurc"]))]),
        calibration.overlay_chart(having(_ece(views[0]))),
    ]
    # With many classes, the curves of a single label do not lead.
    return drawn[2:] + drawn[:2] if comparison.by_macro_averages(views) else drawn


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


TOPIC = Topic(
    "comparison",
    "Compare",
    "Is one model really better than another?",
    blocks,
    "compare",
    "compare_arrows",
    "Which model is better?",
    answer,
)
