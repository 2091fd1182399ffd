"""The error question, in words and pictures."""

from collections.abc import Iterator
from typing import Any

from errdash.analyses.analysis import Analysis, stamp_blocks
from errdash.analyses.errors import learning, signals
from errdash.analyses.errors.compute import leaderboard, to_json
from errdash.data.variants import BUILT_IN, Variant
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import ERROR_AREAS, HEADLINE, METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation, for_comparing_variants
from errdash.metrics.estimate import Estimate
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
from errdash.render.curves import Line
from errdash.render.metric_blocks import choose_difference_format, format_legend_entry, metric_column
from errdash.render.style import Figure
from errdash.wording import listed, number, p_value, percent, quoted

MOST_LINES = 10


def blocks(evaluation: Evaluation, metric: Metric = HEADLINE, over: str | None = None) -> Iterator[Block]:
    """Variants are ranked by `metric`, and learned ones measured against the variant `over`."""
    if (model := for_comparing_variants(evaluation.focus)) is not evaluation.focus:
        yield Aside(f"The variants are compared on a uniform sample of {model.words.count(model.test_rows.row_count)}.")
    yield Section(stamp_blocks(model, _ranking(model, metric)), "Ranking the scoring variants…")
    yield Control("learning")
    yield Section(stamp_blocks(model, learning.blocks(evaluation.focus, over)))


def _ranking(model: ModelEvaluation, metric: Metric) -> Iterator[Block]:
    first, *rest = sentences(model, metric)
    yield Lead(first, rest)
    yield from (Notice(note, "warning") for note in notes.list_tie_notes(model))
    yield Charts(
        "detection", [chart(model, overlay=True) for chart in (arc_chart, roc_chart, precision_recall_chart)], 3
    )
    if len(model.variants) > 1:
        yield Control("rank")
    yield variant_table(model, metric)
    # It is the first chart turned over.
    yield Folded("The risk-coverage curve", [Charts("coverage", [risk_chart(model, overlay=True)])])


def lines(model: ModelEvaluation, overlay: bool, curve: str, key: str) -> list[Line[Any]]:
    """The chosen variant comes last, so that it is drawn on top."""
    chosen = model.variant
    questions = [model.error_question(variant) for variant in (overlaid(model) if overlay else [chosen])]
    return [
        Line(
            question.variant.label,
            learning.position(model, question.variant),
            getattr(question, curve)(points_per_line(len(questions))),
            question.scale(),
            question.variant == chosen,
            _in_legend(METRICS[key], METRICS[key].estimate_by(model, question.variant)),
            question.bands()[curve] if curve != "risk" and question.variant == chosen else None,
        )
        for question in sorted(questions, key=lambda question: question.variant == chosen)
    ]


def _in_legend(metric: Metric, found: Estimate) -> str:
    """The mean gain is in points, as in its table."""
    if metric is not HEADLINE:
        return format_legend_entry(metric, found)
    show = add_sign(percent)
    spread = f" (95% CI {format_interval(found, show).replace(' pts', '')})" if found.low is not None else ""
    return f"{metric.label} {show(found.value)}{spread}"


def overlaid(model: ModelEvaluation) -> list[Variant]:
    """The chosen variant, the baseline, and as many others as stay readable; the user's own come first."""
    variants = model.variants
    own = [variant for variant in variants if variant not in BUILT_IN]
    shown = list(dict.fromkeys([model.variant, variants[0], *own, *variants]))[:MOST_LINES]
    return [variant for variant in variants if variant in shown]


def _caption(model: ModelEvaluation, key: str) -> str:
    area = format_estimate(METRICS[key].estimate(model), number)
    return f"{METRICS[key].label} of {quoted(model.variant.label)}: {area}. Shaded: 95% interval."


def _gain_caption(model: ModelEvaluation) -> str:
    gain = format_estimate(HEADLINE.estimate(model), add_sign(percent))
    return f"Mean gain by {quoted(model.variant.label)}: {gain}. Grey: the gain. Shaded: 95% interval."


def arc_chart(model: ModelEvaluation, overlay: bool = False) -> Chart:
    def draw() -> tuple[Figure, str]:
        drawn = lines(model, overlay, "risk", HEADLINE.key)
        figure = figures.accuracy_rejection(drawn, drawn[-1], model.words.rows)
        return figure, _gain_caption(model)

    return chart_or_reason("arc", f"Accuracy as doubtful {model.words.rows} are rejected", draw)


def risk_chart(model: ModelEvaluation, overlay: bool = False) -> Chart:
    def draw() -> tuple[Figure, str]:
        drawn = lines(model, overlay, "risk", "aurc")
        return figures.risk_coverage(drawn, model.words.rows), _caption(model, "aurc")

    return chart_or_reason("risk", "Risk against coverage", draw)


def roc_chart(model: ModelEvaluation, overlay: bool = False) -> Chart:
    def draw() -> tuple[Figure, str]:
        drawn = lines(model, overlay, "roc", "roc_auc_wrong")
        return figures.roc(drawn, "Right answers sent to review", "Errors caught"), _caption(model, "roc_auc_wrong")

    return chart_or_reason("error-roc", "ROC: catching errors", draw)


def precision_recall_chart(model: ModelEvaluation, overlay: bool = False) -> Chart:
    def draw() -> tuple[Figure, str]:
        drawn = lines(model, overlay, "precision_recall", "pr_auc_wrong")
        figure = figures.precision_recall(drawn, "Errors caught", f"Errors among reviewed {model.words.rows}")
        return figure, _caption(model, "pr_auc_wrong")

    return chart_or_reason("error-pr", "PR: catching errors", draw)


def skill_sentence(model: ModelEvaluation) -> str:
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


def verdict_sentence(model: ModelEvaluation, metric: Metric = HEADLINE) -> str:
    """Which variants beat the baseline. Empty where there is nothing to compare."""
    rows = [one for one in leaderboard(model, metric) if one.verdict is not None]
    baseline = quoted(model.variants[0].label)

    def named(verdict: str) -> tuple[str, str]:
        names = [quoted(one.variant.label) for one in rows if one.verdict == verdict]
        return listed(names, 3), "is" if len(names) == 1 else "are"

    (better, are_better), (close, are_close) = named("better"), named("too close to call")
    if not rows:
        return ""
    text = ("At picking what to review, " if metric is HEADLINE else f"On {metric.label}, ") + (
        f"{better} {are_better} better than {baseline}" if better else f"no variant is clearly better than {baseline}"
    )
    return f"{text}; {close} {are_close} too close to call." if close else f"{text}."


def sentences(model: ModelEvaluation, metric: Metric = HEADLINE) -> list[str]:
    """A variant that beats the baseline is the news; otherwise the chosen one's skill is."""
    skill, verdicts = skill_sentence(model), verdict_sentence(model, metric)
    if leaderboard(model, metric)[0].verdict != "better":
        return [skill, verdicts]
    return [verdicts, f"The chosen variant is {quoted(model.variant.label)}. {skill}"]


def variant_table(model: ModelEvaluation, metric: Metric = HEADLINE) -> Table:
    rows = leaderboard(model, metric)
    columns = [Column("Variant", [one.variant.label for one in rows])]
    for shown in ERROR_AREAS:
        values = [shown.estimate_by(model, one.variant) for one in rows]
        show = add_sign(percent) if shown is HEADLINE else number
        guessing = "" if values[0].value is None else f" Guessing: {show(shown.no_skill(model))}."
        columns.append(metric_column(shown, values, shown.explain(model.words) + guessing, shown is metric))
    caption = "Ranges are 95% intervals."
    if any(one.verdict for one in rows):
        columns[1:1] = [Column("Verdict", [one.verdict or "baseline" for one in rows])]
        differences, name = [one.difference and one.difference.estimate for one in rows], metric.label
        columns += [
            Column("Difference", differences, choose_difference_format(metric), f"In {name}, from the baseline."),
            Column("Adjusted p", [one.p_adjusted for one in rows], p_value, "Paired test, with Holm's correction."),
        ]
        caption += f" Verdicts are paired tests of {name} against the baseline, corrected for their number."
        caption += " The ranges are not corrected, so one may exclude 0 and still be too close to call."
    if not model.has_classes:
        sides = [signals.direction(model, one.variant) for one in rows]
        columns.insert(1, Column("Doubt when", sides, help="The values of the signal that mean “more likely wrong”."))
    colours = [style.colour(learning.position(model, one.variant)) for one in rows]
    hints = [one.variant.explanation for one in rows]
    return Table("Scoring variants", columns, caption, colours, hints, "leaderboard")


ANALYSIS = Analysis(
    "errors",
    "Error detection",
    "Which score knows when the decision is wrong?",
    blocks,
    page="error_detection",
    icon="troubleshoot",
    to_json=to_json,
)
