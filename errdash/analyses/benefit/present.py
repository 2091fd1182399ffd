"""Further views of the class question: predictive values, the decision curve, and gains."""

from collections.abc import Callable, Iterator

import numpy as np

from errdash.analyses.analysis import Analysis
from errdash.analyses.benefit import figures
from errdash.analyses.decision.policy_line import describe_before_review
from errdash.evaluation import benefit
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.benefit import DECILES, compute_gains
from errdash.metrics.curves import POINTS
from errdash.render.blocks import (
    Aside,
    Beside,
    Block,
    Chart,
    Charts,
    Column,
    Lead,
    Table,
    Tiles,
    for_label,
    format_estimate,
)
from errdash.render.metric_blocks import metric_tile
from errdash.wording import capital, number, percent, plain_percent

TALL = 380


def _build_tiles(model: ModelEvaluation, *keys: str, caption: str = "") -> Tiles:
    return Tiles([metric_tile(model, METRICS[key]) for key in keys], caption)


def _predictive_values(evaluation: Evaluation) -> Iterator[Block]:
    model = evaluation.focus
    cells, sweep, label = model.decisions.counts, model.class_question.two_sided_sweep(), model.words.positive
    prevalence, recall, specificity = sweep.total_events / sweep.total, cells.recall.value, cells.specificity.value
    assert recall is not None and specificity is not None
    precision, npv = cells.precision.value, METRICS["npv"].estimate(model).value
    if precision is None or npv is None:
        yield Lead(
            f"{'No' if precision is None else 'Every'} {model.words.row} is flagged, "
            f"so a flag tells nothing about {label}."
        )
    else:
        yield Lead(
            f"The chance of {label} is {percent(prevalence)} overall, "
            f"{percent(precision)} for a flagged {model.words.row}, "
            f"and {percent(1 - npv)} for one that is not flagged."
        )
    if note := describe_before_review(model):
        yield Aside(note)
    outcomes = {"Flagged": (recall, 1 - specificity), "Not flagged": (1 - recall, specificity)}
    figure = figures.after_the_test(outcomes, prevalence, model.position, model.words.rows)
    caption = f"The dots are these {model.words.rows}. The curves hold wherever recall and specificity stay the same."
    chart = Chart("after-test", f"The chance of {label}, at any prevalence", figure, caption, TALL)
    numbers = [
        _build_tiles(
            model, "precision", "npv", caption="These change with the prevalence. Precision is also called PPV."
        ),
        _build_tiles(
            model, "lr_positive", "lr_negative", caption="These do not. Each multiplies the odds of the label."
        ),
    ]
    yield Beside([Charts("predictive-values", [chart])], numbers, (3, 2))


def _decision_curve(evaluation: Evaluation) -> Iterator[Block]:
    model = evaluation.focus
    curve, now = benefit.decision_curve(model.class_question), METRICS["net_benefit"].estimate(model)
    if (stretch := curve.clear_lead()) is None:
        yield Lead(
            f"At no threshold does the model clearly beat both flagging every {model.words.row} and flagging none."
        )
    else:
        low, high = map(plain_percent, stretch)
        where = f"At a threshold of {low}" if low == high else f"At thresholds from {low} to {high}"
        yield Lead(f"{where}, the model beats both flagging every {model.words.row} and flagging none.")
    current, numbers = None, list[Block]([_build_tiles(model, "net_benefit")])
    if now.value is None:
        numbers.append(Aside(now.reason or ""))
    elif 0 < (threshold := benefit.threshold_probability(model)) < 1:
        current = threshold, now.value
        odds = _format_rounded((1 - threshold) / threshold)
        alarms = "one false alarm cancels" if odds == "1" else f"{odds} false alarms cancel"
        numbers.append(
            Aside(
                f"At the threshold in force, {percent(threshold)}, {alarms} one positive found. "
                f"That leaves {_format_rounded(1000 * now.value)} in every 1,000 {model.words.rows}."
            )
        )
    caption = "A threshold is the chance at which acting is worth it. The band is a 95% interval at each one."
    figure = figures.decision_curve(curve, model.position, current)
    chart = Chart("decision-curve", f"Decision curve: acting on {model.words.positive}", figure, caption, TALL)
    yield Beside([Charts("net-benefit", [chart])], numbers, (3, 2))


def _gains(evaluation: Evaluation) -> Iterator[Block]:
    model = evaluation.focus
    question, label, rows = model.class_question, model.words.positive, model.words.rows
    deciles, segments, widest = benefit.deciles(question), question.sweep().segments, benefit.separation(question)
    roc, rate, tenths = question.roc(POINTS // 2), deciles.base_rate, np.arange(1, DECILES + 1) / DECILES
    recalls = compute_gains(segments, tenths)
    yield Lead(
        f"The top tenth of the {rows} by score holds {percent(recalls[0])} of {label}: "
        f"a lift of {format_estimate(deciles.lifts[0], _format_lift)}."
    )
    shares = np.union1d(rate * roc.y + (1 - rate) * roc.x, tenths)
    gains = figures.gains(shares, compute_gains(segments, shares), rate, model.position, rows)
    lift, gap = figures.lift(deciles.lifts, model.position), figures.separation(roc, rate, widest, model.position, rows)
    lift_caption = "Each tenth's rate over the overall rate, with its 95% interval."
    gap_caption = f"KS {number(widest.ks)}: the widest gap, at the top {percent(widest.flagged)} of {rows}."
    charts = [
        Chart("gains", f"Gains: finding {label}", gains, f"The steeper the start, the fewer {rows} to look through."),
        Chart("lift", "Lift by decile", lift, lift_caption, about=for_label(model)),
        Chart("ks", "KS", gap, gap_caption, about=for_label(model)),
    ]
    yield Charts("gains-charts", charts, 3)
    columns = [
        Column("Decile", [str(decile + 1) for decile in range(DECILES)]),
        Column("Positive rate", deciles.rates, percent, "The share of the decile that has the positive label."),
        Column("Lift", deciles.lifts, _format_lift, f"That rate over the rate in all {model.words.rows}."),
        Column("Found so far", recalls.tolist(), percent, "The share of all positives in this decile and above."),
        Column(
            "Lift so far",
            (recalls / tenths).tolist(),
            _format_lift,
            "The lift of this decile and those above, together.",
        ),
    ]
    caption = f"{capital(rows)} with tied scores are shared evenly between deciles."
    table = Table("Each decile", columns, caption, key="deciles")
    yield Beside([table], [_build_tiles(model, "ks", caption=model.words.fill(METRICS["ks"].explanation))], (3, 1))


def _format_rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}".replace("-", "−")


def _format_lift(lift: float) -> str:
    return f"{lift:.2f}"


def _define_view(key: str, title: str, question: str, blocks: Callable[[Evaluation], Iterator[Block]]) -> Analysis:
    return Analysis(key, title, question, blocks, page="classification", needs_label=True, is_default=False)


ANALYSES = (
    _define_view(
        "predictive-values", "Predictive values", "What does a flag, or its absence, tell?", _predictive_values
    ),
    _define_view(
        "decision-curve", "Decision curve", "Is acting on it better than flagging all or none?", _decision_curve
    ),
    _define_view("gains", "Gains, lift and KS", "How much of the positive label do the top scores hold?", _gains),
)
