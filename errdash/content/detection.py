"""The error question, in words and pictures."""

from collections.abc import Callable
from typing import Any

from errdash.content.blocks import Chart, Column, Table, chart_or_reason, points_each, signed, with_interval
from errdash.evaluation import errors
from errdash.evaluation.catalog import ERROR_AREAS, HEADLINE, METRICS, Metric
from errdash.evaluation.model import Model
from errdash.evaluation.settings import View
from errdash.figures import curves as figures
from errdash.figures import style
from errdash.figures.curves import Line
from errdash.figures.style import Figure
from errdash.variants import BUILT_IN, Variant
from errdash.wording import listed, number, p_value, percent, quoted

MOST_LINES = 10


def position(view: View, variant: Variant) -> int:
    """The default variant stands for the model, and shares its colour."""
    return view.model.position + view.model.variants.index(variant)


def lines(view: View, overlay: bool, curve_of: Callable[[Model, Variant, int], Any]) -> list[Line[Any]]:
    """The chosen variant comes last, so that it is drawn on top."""
    variants = overlaid(view) if overlay else [view.variant]
    return [
        Line(
            variant.label,
            position(view, variant),
            curve_of(view.model, variant, points_each(len(variants))),
            errors.scale(view.model, variant),
            variant == view.variant,
        )
        for variant in sorted(variants, key=lambda variant: variant == view.variant)
    ]


def overlaid(view: View) -> list[Variant]:
    """The chosen variant, the baseline, and as many others as stay readable; the user's own come first."""
    variants = view.model.variants
    own = [variant for variant in variants if variant not in BUILT_IN]
    shown = list(dict.fromkeys([view.variant, variants[0], *own, *variants]))[:MOST_LINES]
    return [variant for variant in variants if variant in shown]


def _caption(view: View, key: str) -> str:
    estimate = errors.area(view.model, view.variant, METRICS[key])
    return f"{METRICS[key].label} of {quoted(view.variant.label)}: {with_interval(estimate, number)}."


def arc_chart(view: View, overlay: bool = False) -> Chart:
    def draw() -> tuple[Figure, str]:
        drawn = lines(view, overlay, errors.risk)
        band, caption = len(drawn) == 1, _caption(view, HEADLINE.key)
        return figures.accuracy_rejection(drawn, drawn[-1], band), f"{caption} Band: 95%." if band else caption

    return chart_or_reason("arc", "Accuracy as doubtful rows are rejected", draw)


def risk_chart(view: View, overlay: bool = False) -> Chart:
    def draw() -> tuple[Figure, str]:
        drawn = lines(view, overlay, errors.risk)
        return figures.risk_coverage(drawn), _caption(view, "aurc")

    return chart_or_reason("risk", "Risk against coverage", draw)


def roc_chart(view: View, overlay: bool = False) -> Chart:
    def draw() -> tuple[Figure, str]:
        drawn = lines(view, overlay, errors.roc)
        return figures.roc(drawn, "Right answers sent to review", "Errors caught"), _caption(view, "roc_auc_wrong")

    return chart_or_reason("error-roc", "ROC: catching errors", draw)


def precision_recall_chart(view: View, overlay: bool = False) -> Chart:
    def draw() -> tuple[Figure, str]:
        drawn = lines(view, overlay, errors.precision_recall)
        figure = figures.precision_recall(drawn, "Errors caught", "Errors among reviewed rows")
        return figure, _caption(view, "pr_auc_wrong")

    return chart_or_reason("error-pr", "PR: catching errors", draw)


def charts(view: View) -> list[Chart]:
    return [chart(view, overlay=True) for chart in (arc_chart, risk_chart, roc_chart, precision_recall_chart)]


def skill_sentence(view: View) -> str:
    name, skill = quoted(view.variant.label), errors.area(view.model, view.variant, METRICS["roc_auc_wrong"])
    if skill.low is None or skill.high is None:
        return skill.reason or ""
    if skill.low <= 0.5 <= skill.high:
        return f"{name} does not clearly tell errors from right answers: error ROC-AUC {with_interval(skill, number)}."
    text = f"Given one error and one right answer, {name} points at the error {percent(skill.value, 0)} of the time"
    if skill.high < 0.5:
        return f"{text}, which is worse than chance. The score may run the other way."
    return f"{text}; chance is 50%."


def verdict_sentence(view: View, metric: Metric = HEADLINE) -> str:
    """Which variants beat the baseline. Empty where there is nothing to compare."""
    standings = [one for one in errors.leaderboard(view.model, metric) if one.verdict is not None]
    baseline = quoted(view.model.variants[0].label)

    def named(verdict: str) -> tuple[str, str]:
        names = [quoted(one.variant.label) for one in standings if one.verdict == verdict]
        return listed(names, 3), "is" if len(names) == 1 else "are"

    (better, are_better), (close, are_close) = named("better"), named("too close to call")
    if not standings:
        return ""
    text = f"On {metric.label}, " + (
        f"{better} {are_better} better than {baseline}" if better else f"no variant is clearly better than {baseline}"
    )
    return f"{text}; {close} {are_close} too close to call." if close else f"{text}."


def sentences(view: View, metric: Metric = HEADLINE) -> list[str]:
    """A variant that beats the baseline is the news; otherwise the chosen one's skill is."""
    skill, verdicts = skill_sentence(view), verdict_sentence(view, metric)
    if errors.leaderboard(view.model, metric)[0].verdict != "better":
        return [skill, verdicts]
    return [verdicts, f"The chosen variant is {quoted(view.variant.label)}. {skill}"]


def leaderboard(view: View, metric: Metric = HEADLINE) -> Table:
    model, standings = view.model, errors.leaderboard(view.model, metric)
    columns = [Column("Variant", [one.variant.label for one in standings])]
    for shown in ERROR_AREAS:
        values = [errors.area(model, one.variant, shown) for one in standings]
        guessing = (
            "" if values[0].value is None else f" No skill: {number(errors.no_skill(model, view.variant, shown))}."
        )
        columns.append(Column(shown.heading, values, number, shown.help + guessing))
    caption = "Ranges are 95% intervals."
    if any(one.verdict for one in standings):
        columns[1:1] = [Column("Verdict", [one.verdict or "baseline" for one in standings])]
        differences = [one.difference and one.difference.estimate for one in standings]
        columns += [
            Column("Difference", differences, signed(number), f"In {metric.label}, from the baseline."),
            Column(
                "Adjusted p", [one.p_adjusted for one in standings], p_value, "Paired test, with Holm's correction."
            ),
        ]
        caption += f" Verdicts are paired tests of {metric.label} against the baseline, corrected for their number."
        caption += " The ranges are not corrected, so one may exclude 0 and still be too close to call."
    colours = [style.colour(position(view, one.variant)) for one in standings]
    return Table("Scoring variants", columns, caption, colours, [one.variant.explanation for one in standings])
