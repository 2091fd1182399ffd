"""How well the scoring variants, built in and learned, catch errors: in words and pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from errdash.analyses.analysis import Analysis, stamp_blocks
from errdash.analyses.decision.policy_line import name_decided_rows
from errdash.analyses.errors import shift_blocks, shifts
from errdash.analyses.errors.compute import (
    Contest,
    estimate_by_signal,
    find_position,
    is_doubt_when_high,
    judge_leader,
    list_baselines,
    rank_variants,
    to_json,
)
from errdash.data.variants import Variant
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import ERROR_AREAS, HEADLINE, METRICS
from errdash.evaluation.model_evaluation import (
    ModelEvaluation,
    assess_learned,
    for_comparing_variants,
    with_example_review,
    without_training_rows,
)
from errdash.metrics.estimate import Estimate
from errdash.policy.tuning import takes_half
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
    Lead,
    Notice,
    Section,
    Table,
    add_sign,
    chart_or_reason,
    format_estimate,
    format_interval,
    points_per_line,
)
from errdash.render.counts import ranked_bars
from errdash.render.curves import Line
from errdash.render.metric_blocks import choose_difference_format, format_legend_entry, metric_column
from errdash.render.style import Figure
from errdash.wording import inflect, listed, number, p_value, percent, quoted

TOP_VARIANTS = 3  # that are drawn, beside the chosen one
MOST_FEATURES = 12
GAIN_KEY = "Grey: the gain. Shaded: 95% interval."
JUDGED_ON = ERROR_AREAS[:4]  # a learned variant's gain


def blocks(evaluation: Evaluation, metric: Metric = HEADLINE, over: str | None = None) -> Iterator[Block]:
    """Variants are ranked by `metric`, and learned ones measured against the variant `over`."""
    if (model := for_comparing_variants(evaluation.focus)) is not evaluation.focus:
        yield Aside(f"The variants are compared on a uniform sample of {model.words.count(model.test_rows.row_count)}.")
    yield Section(stamp_blocks(model, _ranking_blocks(model, metric)), "Ranking the scoring variants…")
    yield Section(stamp_blocks(model, _shift_blocks(model, metric)))
    yield Control("learning")
    yield Section(stamp_blocks(model, _learning_blocks(evaluation.focus, metric, over)))


def _ranking_blocks(model: ModelEvaluation, metric: Metric) -> Iterator[Block]:
    first, *rest = _write_lead(model, metric)
    yield Lead(first, rest)
    yield from (Notice(note, "warning") for note in notes.list_tie_notes(model))
    overlaid = _choose_overlaid(model, metric)
    yield Charts("detection", [arc_chart(model, overlaid)], 1)
    table = _build_variant_table(model, metric)
    if len(model.variants) > 1:
        yield Control("rank")
        yield table
    else:
        yield Folded("The areas under the curves", [table])
    charts = [draw(model, overlaid) for draw in (roc_chart, precision_recall_chart, risk_chart)]
    charts = [replace(chart, figure=figures.share_legend(chart.figure)) for chart in charts]
    yield Folded("ROC, PR and risk-coverage curves", [Charts("curves", charts, 3)])


def _shift_blocks(model: ModelEvaluation, metric: Metric) -> Iterator[Block]:
    if not model.variants:
        return
    overlaid = _choose_overlaid(model, metric)
    yield from shift_blocks.unknown_blocks(model, overlaid)
    for place, column in enumerate(shifts.list_shift_columns(model)):
        yield Section(shift_blocks.column_blocks(model, column, place, overlaid))


def _build_lines(model: ModelEvaluation, kind: str, key: str, overlaid: Sequence[Variant]) -> list[Line[Any]]:
    """The chosen variant comes last, so that it is drawn on top."""
    chosen, metric, lines = model.variant, METRICS[key], []
    variants = overlaid or [chosen]
    for variant in sorted(variants, key=lambda variant: variant == chosen):
        question, position = model.error_question(variant), find_position(model, variant, overlaid)
        curve = getattr(question, kind)(points_per_line(len(variants)))
        area = _write_legend(metric, metric.estimate_by(model, variant))
        band = question.bands()[kind] if kind != "risk" and variant == chosen else None
        lines.append(Line(variant.label, position, curve, question.scale(), variant == chosen, area, band))
    return lines


def _write_legend(metric: Metric, area: Estimate) -> str:
    """The mean gain is in points, as in its table."""
    if metric is not HEADLINE:
        return format_legend_entry(metric, area)
    show = add_sign(percent)
    spread = f" (95% CI {format_interval(area, show).replace(' pts', '')})" if area.low is not None else ""
    return f"{metric.label} {show(area.value)}{spread}"


def _choose_overlaid(model: ModelEvaluation, metric: Metric) -> list[Variant]:
    """Return the best few variants in their order, and the chosen one."""
    best = [row.variant for row in rank_variants(model, metric)[:TOP_VARIANTS]]
    return list(dict.fromkeys([*best, model.variant]))


def _write_caption(model: ModelEvaluation, key: str) -> str:
    area = format_estimate(METRICS[key].estimate(model), number)
    return f"{METRICS[key].label} of {quoted(model.variant.label)}: {area}. Shaded: 95% interval."


def _write_gain_caption(model: ModelEvaluation) -> str:
    gain = format_estimate(HEADLINE.estimate(model), add_sign(percent))
    return f"Mean gain by {quoted(model.variant.label)}: {gain}. {GAIN_KEY}"


def _name_fate(model: ModelEvaluation) -> str:
    return "deferred" if model.words.defers else "sent to review"


def arc_chart(model: ModelEvaluation, overlaid: Sequence[Variant] = ()) -> Chart:
    def draw() -> tuple[Figure, str]:
        lines = _build_lines(model, "risk", HEADLINE.key, overlaid)
        figure = figures.accuracy_rejection(lines, lines[-1], name_decided_rows(model), _name_fate(model))
        return figure, _write_gain_caption(model)

    return chart_or_reason("arc", f"Accuracy as doubtful {model.words.rows} are rejected", draw)


def risk_chart(model: ModelEvaluation, overlaid: Sequence[Variant] = ()) -> Chart:
    def draw() -> tuple[Figure, str]:
        lines = _build_lines(model, "risk", "aurc", overlaid)
        return figures.risk_coverage(lines, name_decided_rows(model)), _write_caption(model, "aurc")

    return chart_or_reason("risk", "Risk against coverage", draw)


def roc_chart(model: ModelEvaluation, overlaid: Sequence[Variant] = ()) -> Chart:
    def draw() -> tuple[Figure, str]:
        lines = _build_lines(model, "roc", "roc_auc_wrong", overlaid)
        figure = figures.roc(lines, f"Right answers {_name_fate(model)}", "Errors caught")
        return figure, _write_caption(model, "roc_auc_wrong")

    return chart_or_reason("error-roc", "ROC: catching errors", draw)


def precision_recall_chart(model: ModelEvaluation, overlaid: Sequence[Variant] = ()) -> Chart:
    def draw() -> tuple[Figure, str]:
        lines = _build_lines(model, "precision_recall", "pr_auc_wrong", overlaid)
        doubted = "deferred" if model.words.defers else "reviewed"
        figure = figures.precision_recall(lines, "Errors caught", f"Errors among {doubted} {model.words.rows}")
        return figure, _write_caption(model, "pr_auc_wrong")

    return chart_or_reason("error-pr", "PR: catching errors", draw)


def describe_skill(model: ModelEvaluation) -> str:
    name, skill = quoted(model.variant.label), METRICS["roc_auc_wrong"].estimate(model)
    if skill.low is None or skill.high is None:
        return skill.reason or ""
    if skill.low <= 0.5 <= skill.high:
        return (
            f"{name} does not clearly tell errors from right answers: error ROC-AUC {format_estimate(skill, number)}."
        )
    text = f"Given one error and one right answer, {name} points at the error {percent(skill.value)} of the time"
    if skill.high < 0.5:
        return f"{text}, which is worse than guessing. The score may run the other way."
    return f"{text}; guessing gets 50%."


def _describe_verdicts(model: ModelEvaluation, metric: Metric) -> str:
    """Return which variants beat the baseline."""
    better = [quoted(row.variant.label) for row in rank_variants(model, metric) if row.verdict == "better"]
    baseline = quoted(model.variants[0].label)
    text = f"{listed(better, 3)} {inflect(better, 'is', 'are')}" if better else "no variant is clearly"
    verb = "defer" if model.words.defers else "review"
    opening = f"At picking what to {verb}" if metric is HEADLINE else f"On {metric.label}"
    return f"{opening}, {text} better than {baseline}."


def _describe_leader(contest: Contest, metric: Metric) -> str:
    leader, runner_up = quoted(contest.leader.label), quoted(contest.runner_up.label)
    if contest.too_close:
        close = listed([quoted(variant.label) for variant in contest.too_close], 3)
        return f"{leader} leads, but is too close to call against {close}."
    gap = format_estimate(contest.difference.estimate, choose_difference_format(metric))
    return f"{leader} leads, and clearly beats the runner-up, {runner_up}: {gap}."


def _write_lead(model: ModelEvaluation, metric: Metric) -> list[str]:
    """A variant that beats the baseline is the news; otherwise the chosen one's skill is."""
    skill = describe_skill(model)
    if (contest := judge_leader(model, metric)) is None:
        return [skill]
    verdicts = _describe_verdicts(model, metric)
    if rank_variants(model, metric)[0].verdict != "better":
        return [skill, verdicts]
    if contest.runner_up == model.variants[0]:  # the verdict has named both already
        gap = format_estimate(contest.difference.estimate, choose_difference_format(metric))
        return [verdicts, f"The gap is {gap}.", skill]
    return [verdicts, _describe_leader(contest, metric), skill]


def list_findings(model: ModelEvaluation) -> list[str]:
    """Return the page's conclusions without its charts: the best variant, what learning gains, and unknown classes."""
    compared = for_comparing_variants(model)
    if not compared.variants:
        return []
    sample = f"The variants are compared on a uniform sample of {model.words.count(compared.test_rows.row_count)}."
    findings = [sample] * (compared is not model) + _write_lead(compared, HEADLINE)
    for baseline in list_baselines(model)[:1] if model.learned_variants else ():
        findings += [_describe_gain(model, one, baseline) for one in model.learned_variants if one != baseline]
    return [*findings, *shift_blocks.describe_unknown(compared)]


def _build_variant_table(model: ModelEvaluation, metric: Metric = HEADLINE) -> Table:
    rows = rank_variants(model, metric)
    columns = [Column("Variant", [row.variant.label for row in rows])]
    for area in ERROR_AREAS:
        values = [area.estimate_by(model, row.variant) for row in rows]
        show = add_sign(percent) if area is HEADLINE else number
        guessing = "" if values[0].value is None else f" Guessing: {show(area.no_skill(area.choose_rows(model)))}."
        columns.append(metric_column(area, values, area.explain(model.words) + guessing, area is metric))
    caption = "Ranges are 95% intervals."
    if any(row.verdict for row in rows):
        columns[1:1] = [Column("Verdict", [row.verdict or "baseline" for row in rows])]
        differences, name = [row.difference and row.difference.estimate for row in rows], metric.label
        meaning = f"In {name}, from the baseline. Its range is not corrected, so may exclude 0 in too close a call."
        test, p_values = "Paired test, with Holm's correction.", [row.p_adjusted for row in rows]
        columns += [
            Column("Difference", differences, choose_difference_format(metric), meaning, is_expert=True),
            Column("Adjusted p", p_values, p_value, test, is_expert=True),
        ]
        caption += f" Verdicts are paired tests of {name} against the baseline, corrected for their number."
    if not model.has_classes:
        sides = ["higher" if is_doubt_when_high(model, row.variant) else "lower" for row in rows]
        columns.insert(1, Column("Doubt when", sides, help="The values of the signal that mean “more likely wrong”."))
    overlaid = _choose_overlaid(model, metric)
    colours = [style.colour(find_position(model, row.variant, overlaid)) for row in rows]
    hints = [row.variant.explanation for row in rows]
    return Table("Scoring variants", columns, caption, colours, hints, "leaderboard")


def build_signal_tables(models: Sequence[ModelEvaluation]) -> list[Table]:
    """Return a table of right-or-wrong models by their signals, where there is any signal."""
    metric = METRICS["roc_auc_wrong"]
    by_model = [estimate_by_signal(model, metric) for model in models]
    signals = dict.fromkeys(name for areas in by_model for name in areas)
    columns = [Column("Model", [model.name for model in models])]
    columns += [Column(f"By {name}", [areas.get(name) for areas in by_model], number, heading=name) for name in signals]
    caption = f"Error ROC-AUC. {models[0].words.fill(metric.explanation)} Guessing gives 0.5. Ranges are 95% intervals."
    colours = [style.colour(model.position) for model in models]
    title = "How well each signal finds each model's errors"
    return [Table(title, columns, caption, colours, key="signals")] if signals else []


def _learning_blocks(model: ModelEvaluation, metric: Metric, over: str | None) -> Iterator[Block]:
    if not (learned := model.learned_variants):
        return
    overlaid = _choose_overlaid(for_comparing_variants(model), metric)
    if baselines := list_baselines(model):
        baseline = next((variant for variant in baselines if variant.key == over), baselines[0])
        rivals = [variant for variant in learned if variant != baseline]
        yield Control("over")
        yield Lead(" ".join(_describe_gain(model, variant, baseline) for variant in rivals))
        yield _build_gain_table(model, rivals, baseline, overlaid)
    yield Charts("importance", [_importance_chart(model, variant, overlaid) for variant in learned])


def _describe_gain(model: ModelEvaluation, learned: Variant, baseline: Variant) -> str:
    verdict = next(row.verdict for row in rank_variants(model, HEADLINE, baseline) if row.variant == learned)
    own, other = quoted(learned.label), quoted(baseline.label)
    if verdict is None:
        return ""
    if verdict == "too close to call":
        return f"{own} adds nothing clear over {other}."
    return f"{own} catches errors {verdict} than {other} does."


def describe_training(model: ModelEvaluation) -> str:
    """Return which rows trained the chosen variant or are its reference, which chose its rule, and which count."""
    is_learned = model.chosen_variant in model.learned_variants
    if not (is_learned or takes_half(model.policy)):
        return ""
    model, words = with_example_review(model), model.words
    tuning_rows = f"the {words.rows} {model.split.origin}" if model.split else f"the {words.rows}"
    half = "a random half" + ("" if model.tuning_rows.sampling.groups is None else ", in whole groups,")
    name = quoted(model.variant.label)
    score = f"one predictor, {name}, trained on" if is_learned else f"{name}, measured against"
    text = f"The rule is for {score} {half} of {tuning_rows}."
    if model.options.reject_threshold is None:
        done = "chosen and certified" if any(not promise.is_floor for promise in model.policy.promises) else "chosen"
        choosing = model.tuning.decide(model.policy).decided_rows
        text += f" Its threshold is {done} on {words.count(len(choosing))} of the other half."
    if model.split:
        return f"{text} The {words.rows} counted here took part in neither."
    held_out = without_training_rows(model).decisions
    triage = held_out.triage
    accuracy = f", with an accuracy of {format_estimate(triage.accuracy, percent)}" if triage.accepted else ""
    used, curves = ("training", "are out of fold") if is_learned else ("reference", "measure against both halves")
    return (
        f"{text} On the other half alone, {percent(held_out.automated_share)} are accepted{accuracy}. "
        f"A saved rule decides both halves, where the {used} {words.rows} may flatter it. "
        f"The curves {curves}, so the rule's point can lie off them."
    )


def _build_gain_table(
    model: ModelEvaluation, variants: list[Variant], baseline: Variant, overlaid: Sequence[Variant]
) -> Table:
    columns = [Column("Feature set", [variant.label for variant in variants])]
    for metric in JUDGED_ON:
        rows = {row.variant: row for row in rank_variants(model, metric, baseline)}
        differences = [rows[variant].difference for variant in variants]
        changes = [difference.estimate if difference else None for difference in differences]
        column = metric_column(metric, changes, metric.explain(model.words))
        verdicts = [rows[variant].verdict for variant in variants]
        columns += [
            replace(column, show=choose_difference_format(metric)),
            Column(f"Verdict on {metric.label}", verdicts, heading="", is_expert=column.is_expert),
        ]
    caption = "Paired differences with 95% intervals. Verdicts are corrected for the number of variants."
    colours = [style.colour(find_position(model, variant, overlaid)) for variant in variants]
    return Table(f"What each set adds over {quoted(baseline.label)}", columns, caption, colours, key="gains")


def _importance_chart(model: ModelEvaluation, variant: Variant, overlaid: Sequence[Variant]) -> Chart:
    learned = assess_learned(model, variant.key)
    top = dict(list(learned.importance.items())[:MOST_FEATURES])
    tone = style.colour(find_position(model, variant, overlaid))
    figure = ranked_bars(list(top), list(top.values()), "Error ROC-AUC lost when shuffled", tone, ".3f")
    title = f"What matters to {quoted(variant.label)}"
    height = 90 + style.measure_bar_height(figure) * max(len(top), 4)
    return Chart(f"importance-{variant.key}", title, figure, learned.method, height)


ANALYSIS = Analysis(
    "errors",
    "Error detection",
    "Which score knows when the decision is wrong?",
    blocks,
    page="error_detection",
    icon="troubleshoot",
    to_json=lambda model: to_json(model) | shifts.to_json(model),
)
