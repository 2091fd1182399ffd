"""Learned scoring variants, in words and pictures."""

from collections.abc import Iterator
from dataclasses import replace

from errdash.analyses.errors.compute import rank_variants
from errdash.data.variants import Variant
from errdash.evaluation.metric_table import ERROR_AREAS, HEADLINE
from errdash.evaluation.model_evaluation import (
    ModelEvaluation,
    assess_learned,
    with_example_review,
    without_training_rows,
)
from errdash.render import style
from errdash.render.blocks import Block, Chart, Charts, Column, Control, Lead, Table, with_interval
from errdash.render.counts import ranked_bars
from errdash.render.metric_blocks import difference_in, metric_column
from errdash.wording import percent, quoted

JUDGED_ON = ERROR_AREAS[:4]
MOST_FEATURES = 12


def find_position(model: ModelEvaluation, variant: Variant) -> int:
    """Return its place in the palette. The default variant stands for the model, and shares its colour."""
    return model.position + model.variants.index(variant)


def blocks(model: ModelEvaluation, over: str | None) -> Iterator[Block]:
    if not (learned := model.learned_variants):
        return
    baseline = next((variant for variant in model.variants if variant.key == over), model.variants[0])
    yield Control("over")
    if rivals := [variant for variant in learned if variant != baseline]:
        yield Lead(" ".join(_describe_gain(model, variant, baseline) for variant in rivals))
        yield _build_gain_table(model, rivals, baseline)
    yield Charts("importance", [_importance_chart(model, variant) for variant in learned])


def _describe_gain(model: ModelEvaluation, learned: Variant, baseline: Variant) -> str:
    verdict = next(row.verdict for row in rank_variants(model, HEADLINE, baseline) if row.variant == learned)
    own, other = quoted(learned.label), quoted(baseline.label)
    if verdict is None:
        return ""
    if verdict == "too close to call":
        return f"{own} adds nothing clear over {other}."
    return f"{own} catches errors {verdict} than {other} does."


def describe_training(model: ModelEvaluation) -> str:
    """Return which rows trained the chosen variant's predictor, which chose its rule, and which are counted."""
    if model.chosen_variant not in model.learned_variants:
        return ""
    model, words = with_example_review(model), model.words
    tuning_rows = f"the {words.rows} {model.split.origin}" if model.split else f"the {words.rows}"
    half = "a random half" + ("" if model.tuning_rows.sampling.groups is None else ", in whole groups,")
    text = f"The rule is for one predictor, {quoted(model.variant.label)}, trained on {half} of {tuning_rows}."
    if model.options.reject_threshold is None:
        done = "chosen and certified" if model.policy.promise_on("error_rate") else "chosen"
        choosing = model.tuning.decide(model.policy).decided_rows
        text += f" Its threshold is {done} on {words.count(len(choosing))} of the other half."
    if model.split:
        return f"{text} The {words.rows} counted here took part in neither."
    held_out = without_training_rows(model).decisions
    triage = held_out.triage
    accuracy = f", with an accuracy of {with_interval(triage.accuracy, percent)}" if triage.accepted else ""
    return (
        f"{text} Its counts cover both halves, as a saved rule decides them, so the training {words.rows} may flatter "
        f"them. On the other half alone, {percent(held_out.automated_share)} are accepted{accuracy}. "
        "The curves are out of fold, so the rule's point can lie off them."
    )


def _build_gain_table(model: ModelEvaluation, variants: list[Variant], baseline: Variant) -> Table:
    columns = [Column("Feature set", [variant.label for variant in variants])]
    for metric in JUDGED_ON:
        rows = {row.variant: row for row in rank_variants(model, metric, baseline)}
        differences = [rows[variant].difference for variant in variants]
        changes = [difference.estimate if difference else None for difference in differences]
        column = metric_column(metric, changes, metric.explain(model.words))
        verdicts = [rows[variant].verdict for variant in variants]
        columns += [
            replace(column, show=difference_in(metric)),
            Column(f"Verdict on {metric.label}", verdicts, heading="", is_expert=column.is_expert),
        ]
    caption = "Paired differences with 95% intervals. Verdicts are corrected for the number of variants."
    colours = [style.colour(find_position(model, variant)) for variant in variants]
    return Table(f"What each set adds over {quoted(baseline.label)}", columns, caption, colours, key="gains")


def _importance_chart(model: ModelEvaluation, variant: Variant) -> Chart:
    learned = assess_learned(model, variant.key)
    top, tone = dict(list(learned.importance.items())[:MOST_FEATURES]), style.colour(find_position(model, variant))
    figure = ranked_bars(list(top), list(top.values()), "Error ROC-AUC lost when shuffled", tone, ".3f")
    title = f"What matters to {quoted(variant.label)}"
    height = 90 + style.room_for_names(figure) * max(len(top), 4)
    return Chart(f"importance-{variant.key}", title, figure, learned.method, height)
