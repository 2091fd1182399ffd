"""Where the model fails, in words and pictures."""

import numpy as np

from errdash.content.blocks import Chart, Column, Table, signed, whole
from errdash.evaluation import breakdown, classes, rejection, side_columns, slices
from errdash.evaluation.conditions import describe
from errdash.evaluation.model import row_count
from errdash.evaluation.settings import View
from errdash.figures import counts as figures
from errdash.metrics.estimate import proportion, wilson
from errdash.wording import count, listed, p_value, percent, quoted

WORST_CLASSES = 15


def _error_rate(view: View) -> float:
    return 1 - (classes.matrix(view.model).accuracy.value or 0)


def _height(bars: int) -> int:
    return 100 + 24 * max(bars, 4)


def weak_spot_sentence(view: View) -> str:
    usable = side_columns.usable(view.model)
    if not usable:
        return "To find weak spots, add columns that describe the rows, such as site, device or age."
    spots = slices.weak_spots(view.model)
    if not spots:
        return f"No weak spot was confirmed in {listed([quoted(name) for name in usable], 4)}."
    worst = spots[0]
    return (
        f"The model is weakest where {describe(worst.where)}: {percent(worst.error_rate.value)} of those "
        f"{count(worst.rows, 'row')} are wrong, against {percent(_error_rate(view))} overall."
    )


def weak_spot_table(view: View) -> Table:
    spots, mistakes = slices.weak_spots(view.model), _error_rate(view) * row_count(view.model)
    unseen = "The error rate on the half of the rows that played no part in finding the spot."
    columns = [
        Column("Where", [describe(spot.where) for spot in spots]),
        Column("Rows", [spot.rows for spot in spots], whole),
        Column("Error rate", [spot.error_rate for spot in spots], percent),
        Column("On unseen rows", [spot.confirmed_rate for spot in spots], percent, unseen),
        Column("Share of all errors", [spot.errors / mistakes for spot in spots], percent),
        Column("p", [spot.p_adjusted for spot in spots], p_value, "Fisher's exact test, with Holm's correction."),
    ]
    return Table("Weak spots", columns, "Found on one half of the rows and confirmed on the other. Spots may overlap.")


def left_out_table(view: View) -> Table:
    rows, by_reason = view.model.predictions, dict[str, list[str]]()
    by_absence = dict.fromkeys(rows.leaks_by_absence, "its empty cells give away the truth, so only its values count")
    for name, reason in (by_absence | side_columns.exclusions(view.model)).items():
        by_reason.setdefault(reason, []).append(quoted(name))
    names = [listed(each, 6) for each in by_reason.values()]
    return Table("Left out of the search", [Column("Column", names), Column("Why", list(by_reason))])


def hardest_classes(view: View) -> list[int]:
    """By the low end of the error rate's interval, so that a class of two rows does not top the list by luck."""
    matrix = classes.matrix(view.model)
    present = np.flatnonzero(matrix.support)
    surely, _ = wilson((matrix.support - matrix.right)[present], matrix.support[present])
    return present[np.argsort(-surely, kind="stable")[:WORST_CLASSES]].tolist()


def worst_classes_chart(view: View) -> Chart:
    matrix, names, worst = classes.matrix(view.model), view.model.predictions.classes, hardest_classes(view)
    rates = [proportion(matrix.support[code] - matrix.right[code], matrix.support[code]) for code in worst]
    figure = figures.error_rates([names[code] for code in worst], rates, _error_rate(view))
    caption = f"{percent(rates[0].value)} of the {quoted(names[worst[0]])} rows are taken for something else."
    height = max(_height(len(worst)), 260)
    return Chart("worst", "Hardest classes", figure, caption, height, [[code, None] for code in worst])


def breakdown_sentence(view: View, column: str) -> str:
    groups = breakdown.groups(view.model, column)
    worst = max(groups, key=lambda group: group.error_rate.low or 0)
    best = min(groups, key=lambda group: group.error_rate.high or 0)
    if (worst.error_rate.low or 0) <= (best.error_rate.high or 0):
        return f"By {quoted(column)}, no group stands out: their intervals overlap."
    return (
        f"By {quoted(column)}, the error rate is {percent(worst.error_rate.value)} for {quoted(worst.name)} "
        f"against {percent(best.error_rate.value)} for {quoted(best.name)}."
    )


def breakdown_chart(view: View, column: str) -> Chart:
    groups = breakdown.groups(view.model, column)
    figure = figures.error_rates([g.name for g in groups], [g.error_rate for g in groups], _error_rate(view))
    targets = [None if group.where is None else at for at, group in enumerate(groups)]
    return Chart("breakdown", f"Error rate by {quoted(column)}", figure, "", _height(len(groups)), targets)


def breakdown_table(view: View, column: str) -> Table:
    groups = breakdown.groups(view.model, column)
    gap = "Mean confidence minus accuracy. Above zero is overconfident."
    columns = [
        Column("Group", [group.name for group in groups]),
        Column("Rows", [group.rows for group in groups], whole),
        Column("Error rate", [group.error_rate for group in groups], percent),
        Column("Share of all errors", [group.share_of_errors for group in groups], percent),
        Column("Calibration gap", [group.calibration_gap for group in groups], signed(percent), gap),
        Column("Errors", [group.errors for group in groups], whole),
    ]
    caption = ""
    if view.chosen is not None:
        triage = rejection.triage(view)
        left = breakdown.surviving_errors(view.model, column, view.variant, triage.limit)
        columns.append(Column("Left after rejection", [int(left[group.code]) for group in groups], whole))
        caption = f"Rejection uses the rule: {triage.rule}."
    return Table(f"Groups of {quoted(column)}", columns, caption)
