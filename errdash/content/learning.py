"""Learned scoring variants, in words and pictures."""

from collections.abc import Sequence

from errdash.content import detection
from errdash.content.blocks import Chart, Column, Table, signed
from errdash.evaluation import errors
from errdash.evaluation.catalog import ERROR_AREAS, HEADLINE
from errdash.evaluation.learning import Learned
from errdash.evaluation.settings import View
from errdash.figures import style
from errdash.figures.counts import ranked_bars
from errdash.variants import Variant
from errdash.wording import number, quoted

JUDGED_ON = ERROR_AREAS[:4]
MOST_FEATURES = 12


def sentence(view: View, learned: Learned, baseline: Variant) -> str:
    standings = errors.leaderboard(view.model, HEADLINE, baseline)
    verdict = next(one.verdict for one in standings if one.variant == learned.variant)
    own, other = quoted(learned.name), quoted(baseline.label)
    if verdict is None:
        return ""
    if verdict == "too close to call":
        return f"{own} adds nothing clear over {other}."
    return f"{own} catches errors {verdict} than {other} does."


def gain_table(view: View, learned: Sequence[Learned], baseline: Variant) -> Table:
    variants = [one.variant for one in learned if one.variant != baseline]
    columns = [Column("Feature set", [variant.label for variant in variants])]
    for metric in JUDGED_ON:
        standings = {one.variant: one for one in errors.leaderboard(view.model, metric, baseline)}
        differences = [standings[variant].difference for variant in variants]
        changes = [difference and difference.estimate for difference in differences]
        columns += [
            Column(metric.heading, changes, signed(number), metric.help),
            Column(f"Verdict on {metric.label}", [standings[variant].verdict for variant in variants], heading=""),
        ]
    caption = "Paired differences with 95% intervals. Verdicts are corrected for the number of variants."
    colours = [style.colour(detection.position(view, variant)) for variant in variants]
    return Table(f"What each set adds over {quoted(baseline.label)}", columns, caption, colours)


def importance_chart(view: View, learned: Learned) -> Chart:
    title, top = f"What matters to {quoted(learned.name)}", dict(list(learned.importance.items())[:MOST_FEATURES])
    tone = style.colour(detection.position(view, learned.variant))
    figure = ranked_bars(list(top), list(top.values()), "Error ROC-AUC lost when shuffled", tone, ".3f")
    return Chart(f"importance-{learned.name}", title, figure, learned.method, 90 + 26 * max(len(top), 4))
