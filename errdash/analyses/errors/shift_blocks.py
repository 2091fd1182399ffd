"""The variants on rows of unknown classes and by a column's values, in words and pictures."""

from collections.abc import Iterator, Sequence

from errdash.analyses.errors import shifts
from errdash.analyses.errors.compute import LeaderboardRow, find_position
from errdash.analyses.errors.shifts import Shift
from errdash.data.variants import Variant
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.render import style
from errdash.render.blocks import Block, Chart, Charts, Column, Folded, Lead, Table, add_sign, format_estimate
from errdash.render.curves import Dots, dots_by_name
from errdash.render.targets import Target
from errdash.wording import capital, inflect, listed, number, p_value, percent, quoted, whole

FALSE_RATE = "FPR at 95% recall"
DOT_PIXELS = 11


def _explain_false_rate(model: ModelEvaluation) -> str:
    return f"The share of known {model.words.rows} that are flagged when 95% of the unknown ones are."


def _build_test_columns(entries: Sequence[LeaderboardRow], baseline: Variant) -> list[Column]:
    if not any(entry.verdict for entry in entries):
        return []
    verdicts = ["baseline" if entry.variant == baseline else entry.verdict for entry in entries]
    differences = [entry.difference and entry.difference.estimate for entry in entries]
    return [
        Column("Verdict", verdicts),
        Column("Difference", differences, add_sign(number), "In ROC-AUC, from the baseline."),
        Column("Adjusted p", [entry.p_adjusted for entry in entries], p_value, "Paired test, with Holm's correction."),
    ]


def describe_unknown(model: ModelEvaluation) -> list[str]:
    """Return which variant best tells unknown classes from the known; nothing where the file has none."""
    if (ranking := shifts.rank_on_unknown(model)) is None:
        return []
    best, words = ranking.best, model.words
    false_rate = percent(ranking.false_rates[best.variant].value)
    has = "has the highest ROC-AUC:" if len(ranking.entries) > 1 else "has a ROC-AUC of"
    return [
        f"At telling the {words.count(ranking.rows)} of unknown classes from the known, {quoted(best.variant.label)} "
        f"{has} {format_estimate(best.estimate, number)}.",
        f"To flag 95% of them, it flags {false_rate} of the known {words.rows}.",
    ]


def unknown_blocks(model: ModelEvaluation, overlaid: Sequence[Variant]) -> Iterator[Block]:
    if (ranking := shifts.rank_on_unknown(model)) is None:
        return
    first, *rest = describe_unknown(model)
    yield Lead(first, rest)
    entries = sorted(ranking.entries, key=lambda entry: -(entry.estimate.value or 0))
    columns = [
        Column("Variant", [entry.variant.label for entry in entries]),
        Column("ROC-AUC", [entry.estimate for entry in entries], number, "Guessing: 0.5."),
        Column(
            FALSE_RATE, [ranking.false_rates[entry.variant] for entry in entries], percent, _explain_false_rate(model)
        ),
    ]
    tests = _build_test_columns(entries, model.variants[0])
    columns = [columns[0], *tests[:1], *columns[1:], *tests[1:]]  # the verdict stands beside the name
    caption = f"Unknown {model.words.rows} are the positives. {FALSE_RATE}: {_explain_false_rate(model).lower()}"
    colours = [style.colour(find_position(model, entry.variant, overlaid)) for entry in entries]
    table = Table("Unknown classes", columns, f"{caption} Ranges are 95% intervals.", colours, key="unknown")
    yield Folded("All variants on the unknown classes", [table])


def column_blocks(model: ModelEvaluation, column: str, place: int, overlaid: Sequence[Variant]) -> Iterator[Block]:
    """`place` tells the columns' blocks apart."""
    values = shifts.rank_by_column(model, column)
    if all(shift.ranking.best.estimate.value is None for shift in values):
        return
    yield Lead(_describe_range(model, column, values), _describe_wins(model, values))
    yield Charts(f"shift-{place}", [_draw_chart(model, column, values, overlaid)], 1)
    yield Folded("All variants, with their tests", [_build_table(model, column, values, place)])


def _describe_range(model: ModelEvaluation, column: str, values: list[Shift]) -> str:
    chosen = model.variants.index(model.variant)
    areas = [
        (area, shift.name) for shift in values if (area := shift.ranking.entries[chosen].estimate.value) is not None
    ]
    low, high = (f"{number(area)} on {quoted(name)}" for area, name in (min(areas), max(areas)))
    span = f"runs from {low} to {high}" if len(areas) > 1 else f"is {low}"
    return f"By {quoted(column)}, the ROC-AUC of {quoted(model.variant.label)} {span}."


def _describe_wins(model: ModelEvaluation, values: list[Shift]) -> list[str]:
    if len(model.variants) == 1:
        return []
    wins = []
    for shift in values:
        if better := [entry for entry in shift.ranking.entries if entry.verdict == "better"]:
            best = max(better, key=lambda entry: entry.estimate.value or 0)
            wins.append(f"{quoted(best.variant.label)} on {quoted(shift.name)}")
    baseline = quoted(model.variants[0].label)
    if not wins:
        return [f"No variant is clearly better than {baseline} on any value."]
    return [f"{listed(wins, 4)} {inflect(wins, 'is', 'are')} clearly better than {baseline}."]


def _explain_areas(model: ModelEvaluation, values: list[Shift]) -> str:
    text = "ROC-AUC for finding the errors within each value."
    if unknown := [quoted(shift.name) for shift in values if shift.is_unknown]:
        text += f" For {listed(unknown, 4)}, with only unknown classes, it is against all known {model.words.rows}."
    return f"{text} Ranges are 95% intervals."


def _draw_chart(model: ModelEvaluation, column: str, values: list[Shift], overlaid: Sequence[Variant]) -> Chart:
    series = []
    for variant in overlaid:
        areas = [shift.ranking.entries[model.variants.index(variant)].estimate for shift in values]
        series.append(Dots(variant.label, find_position(model, variant, overlaid), areas))
    figure = dots_by_name(series, [shift.name for shift in values], "ROC-AUC")
    height = 100 + len(values) * max(DOT_PIXELS * (len(series) + 1), style.measure_bar_height(figure))
    targets = [Target.of(*shift.where) for shift in values]
    return Chart("variants-by", f"Variants by {quoted(column)}", figure, _explain_areas(model, values), height, targets)


def _build_table(model: ModelEvaluation, column: str, values: list[Shift], place: int) -> Table:
    lines = [(shift, entry) for shift in values for entry in shift.ranking.entries]
    entries = [entry for _, entry in lines]
    columns = [
        Column("Value", [shift.name for shift, _ in lines]),
        Column(capital(model.words.rows), [shift.ranking.rows for shift, _ in lines], whole),
        Column("Variant", [entry.variant.label for entry in entries]),
        Column("ROC-AUC", [entry.estimate for entry in entries], number),
    ]
    if any(shift.is_unknown for shift in values):
        rates = [shift.ranking.false_rates.get(entry.variant) for shift, entry in lines]
        columns.append(Column(FALSE_RATE, rates, percent, _explain_false_rate(model)))
    caption = _explain_areas(model, values)
    if tests := _build_test_columns(entries, model.variants[0]):
        caption += " Verdicts are paired tests against the baseline, corrected for all those in this table."
    columns = [*columns[:3], *tests[:1], *columns[3:], *tests[1:]]
    return Table(
        f"Variants by {quoted(column)}",
        columns,
        caption,
        key=f"variants-by-{place + 1}" if place else "variants-by",
    )
