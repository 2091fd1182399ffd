"""Learned scoring variants, in words and pictures."""

from collections.abc import Iterator
from dataclasses import replace

from errdash.analyses.errors.compute import leaderboard
from errdash.data.variants import Variant
from errdash.evaluation.metric_table import ERROR_AREAS, HEADLINE
from errdash.evaluation.model_evaluation import (
    ModelEvaluation,
    assess_learned,
    with_example_review,
    without_training_rows,
)
from errdash.render import style
from errdash.render.blocks import Block, Chart, Charts, Column, Control, Lead, Table, format_estimate
from errdash.render.counts import ranked_bars
from errdash.render.metric_blocks import choose_difference_format, metric_column
from errdash.wording import percent, quoted

JUDGED_ON = ERROR_AREAS[:4]
MOST_FEATURES = 12


def position(model: ModelEvaluation, variant: Variant) -> int:
    """In the palette. The default variant stands for the model, and shares its colour."""
    return model.position + model.variants.index(variant)


def blocks(model: ModelEvaluation, over: str | None) -> Iterator[Block]:
    if not (learned := model.learned_variants):
        return
    baseline = next((variant for variant in model.variants if variant.key == over), model.variants[0])
    yield Control("over")
    if rivals := [variant for variant in learned if variant != baseline]:
        yield Lead(" ".join(_sentence(model, variant, baseline) for variant in rivals))
        yield _gain_table(model, rivals, baseline)
    yield Charts("importance", [_importance_chart(model, variant) for variant in learned])


def _sentence(model: ModelEvaluation, learned: Variant, baseline: Variant) -> str:
    verdict = next(row.verdict for row in leaderboard(model, HEADLINE, baseline) if row.variant == learned)
    own, other = quoted(learned.label), quoted(baseline.label)
    if verdict is None:
        return ""
    if verdict == "too close to call":
        return f"{own} adds nothing clear over {other}."
    return f"{own} catches errors {verdict} than {other} does."


def training_sentence(model: ModelEvaluation) -> str:
    """Which rows trained the chosen variant's predictor, which chose its rule, and which are counted."""
    if model.chosen_variant not in model.learned_variants:
        return ""
    model = with_example_review(model)
    choosing = model.tuning.decide(model.policy)
    rows = f"the {model.words.rows} {model.split.origin}" if model.split else f"the {model.words.rows}"
    half = "a random half" + ("" if model.tuning_rows.sampling.groups is None else ", in whole groups,")
    text = f"The rule is for one predictor, {quoted(model.variant.label)}, trained on {half} of {rows}."
    if model.options.reject_threshold is None:
        done = "chosen" if model.decisions.reject_rule.guarantee is None else "chosen and certified"
        text += f" Its threshold is {done} on {model.words.count(len(choosing.decided_rows))} of the other half."
    if model.split:
        return f"{text} The {model.words.rows} counted here took part in neither."
    fresh = without_training_rows(model).decisions.triage
    text += f" Its counts cover both halves, as a saved rule decides them, so the training {model.words.rows} may flatter them."
    text += f" On the other half alone, {percent(fresh.accepted / fresh.rows)} are accepted"
    text += f", with an accuracy of {format_estimate(fresh.accuracy, percent)}." if fresh.accepted else "."
    return f"{text} The curves are out of fold, so the rule's point can lie off them."


def _gain_table(model: ModelEvaluation, variants: list[Variant], baseline: Variant) -> Table:
    columns = [Column("Feature set", [variant.label for variant in variants])]
    for metric in JUDGED_ON:
        rows = {row.variant: row for row in leaderboard(model, metric, baseline)}
        differences = [rows[variant].difference for variant in variants]
        changes = [difference.estimate if difference else None for difference in differences]
        column, verdicts = (
            metric_column(metric, changes, metric.explain(model.words)),
            [rows[one].verdict for one in variants],
        )
        columns += [
            replace(column, show=choose_difference_format(metric)),
            Column(f"Verdict on {metric.label}", verdicts, heading="", is_expert=column.is_expert),
        ]
    caption = "Paired differences with 95% intervals. Verdicts are corrected for the number of variants."
    colours = [style.colour(position(model, variant)) for variant in variants]
    return Table(f"What each set adds over {quoted(baseline.label)}", columns, caption, colours, key="gains")


def _importance_chart(model: ModelEvaluation, variant: Variant) -> Chart:
    learned = assess_learned(model, variant.key)
    top, tone = dict(list(learned.importance.items())[:MOST_FEATURES]), style.colour(position(model, variant))
    figure = ranked_bars(list(top), list(top.values()), "Error ROC-AUC lost when shuffled", tone, ".3f")
    title = f"What matters to {quoted(variant.label)}"
    return Chart(
        f"importance-{variant.key}",
        title,
        figure,
        learned.method,
        90 + style.measure_bar_height(figure) * max(len(top), 4),
    )
