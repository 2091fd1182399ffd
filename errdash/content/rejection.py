"""Automating the sure rows and reviewing the rest, in words and pictures."""

import math
from dataclasses import replace

import numpy as np

from errdash.content import detection
from errdash.content.blocks import Column, Explorer, Stop, Table, Tile, interval, rounded, whole
from errdash.evaluation import errors, rejection
from errdash.evaluation.model import Model, remembered
from errdash.evaluation.rejection import Triage
from errdash.evaluation.settings import REJECT_RULES, View
from errdash.metrics import curves
from errdash.metrics.estimate import proportion
from errdash.variants import Variant
from errdash.wording import amount, count, exact, percent, plain_percent, quoted

STOPS = 500
TARGETS = (0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005, 0.0001)
UNEVEN = 2  # times the target
ASSUMPTION = "This holds as long as new rows are like these, and independent of each other."

TILES = (
    Tile("Accepted", "", help="Rows on which the model's answer stands."),
    Tile("Sent to review", "", help="Rows that the rule hands to a person."),
    Tile("Errors caught", "", help="Wrong predictions among the rows sent to review."),
    Tile("Errors missed", "", help="Wrong predictions among the accepted rows.", is_error=True),
    Tile("Accuracy on accepted", "", help="The share of accepted rows that are right, with its 95% interval."),
)


def sentence(triage: Triage) -> str:
    base = (triage.rows - triage.errors) / triage.rows
    if not triage.errors:
        return "The model makes no errors on these rows, so a review has none to catch."
    if not triage.reviewed:
        return f"With no row sent to review, accuracy stays at {percent(base)}."
    if not triage.accepted:
        return "Every row goes to review, so nothing is automated."
    action = f"Sending the most doubtful {percent(triage.reviewed / triage.rows)} to review"
    after, among_reviewed = triage.accuracy, proportion(triage.reviewed - triage.caught, triage.reviewed)
    change = f"accuracy from {percent(base)} to {percent(after.value)}"
    if all((side.low or 0) <= base <= (side.high or 0) for side in (after, among_reviewed)):
        return f"{action} takes {change}, which could be chance."
    return f"{action} {'raises' if (after.value or 0) > base else 'lowers'} {change}."


def overview_sentence(view: View) -> str:
    triage = rejection.triage(view)
    if triage.errors and not triage.reviewed and not view.settings.has(*REJECT_RULES):
        return detection.skill_sentence(view)  # ties leave no threshold within the default budget
    return sentence(triage)


def suggested_target(view: View) -> float:
    """A round error rate of at most half the model's own."""
    half = errors.sweep(view.model, view.variant).runs.base_rate / 2
    return next((target for target in TARGETS if target <= half), 0.01)


def _uneven(view: View, triage: Triage) -> str:
    """A rare class can fare far worse than the promise, which covers all accepted rows together."""
    accepted = {label: one for label, one in rejection.by_class(view, triage).items() if one.accepted}
    label, worst = min(accepted.items(), key=lambda item: item[1].accuracy.high or 0)
    if 1 - (worst.accuracy.high or 0) <= UNEVEN * (view.settings.max_error or 0):
        return ""
    wrong = percent(worst.missed / worst.accepted)
    return f" But of the {count(worst.accepted, 'accepted row')} that are truly {quoted(label)}, {wrong} are wrong."


def promise_sentence(view: View) -> str:
    promise = rejection.promise(view)
    result, triage = promise.result, rejection.triage(view)
    terms = f"at most {plain_percent(promise.max_error)} errors, with {plain_percent(promise.certainty)} certainty"
    if result.threshold is not None:
        share = percent(triage.accepted / triage.rows)
        return f"{share} of the rows can be automated: {terms}. {ASSUMPTION}{_uneven(view, triage)}"
    text = f"These rows cannot certify {terms}."
    if result.lowest_target is not None:
        text += f" The lowest error target that they could certify is {plain_percent(result.lowest_target)}."
    if result.more_rows is not None:
        return f"{text} About {count(result.more_rows, 'more row')} like them would be needed for your target."
    return f"{text} More rows are unlikely to help: even the surest rows err too often."


def automation_sentence(view: View) -> str:
    """The guarantee that was asked for, or else one for a suggested target."""
    if view.settings.max_error is not None:
        return promise_sentence(view)
    unset = dict.fromkeys((*REJECT_RULES, "review_cost"))
    target = replace(view.settings, **unset | {"max_error": suggested_target(view)})  # type: ignore[arg-type]
    suggested = replace(view, settings=target)
    return "" if rejection.promise(suggested).result.threshold is None else promise_sentence(suggested)


def choice_sentence(view: View) -> str:
    """How the threshold came about, and the rule that it makes."""
    return rule_sentence(view) if view.settings.max_error is None else f"{promise_sentence(view)} {rule_sentence(view)}"


def rule_sentence(view: View) -> str:
    settings, triage = view.settings, rejection.triage(view)
    rule = f"The rule: {triage.rule}."
    if settings.max_error is not None:
        choices = rejection.promise(view).choices
        paid = f" The certainty allows for having picked {quoted(view.variant.label)} among {choices} variants."
        return rule + paid if choices > 1 else rule
    if settings.error_cost is not None and settings.review_cost is not None:
        cost = settings.error_cost * triage.missed + settings.review_cost * triage.reviewed
        return (
            f"{rule} It costs {amount(cost)} over these rows, against {amount(settings.error_cost * triage.errors)} "
            f"with no review and {amount(settings.review_cost * triage.rows)} with every row reviewed."
        )
    return f"{rule} This describes these rows; for a promise about new ones, ask for a guarantee."


def _stop(triage: Triage) -> Stop:
    accuracy, coverage = triage.accuracy, triage.accepted / triage.rows
    caught, missed = (part / (triage.errors or math.nan) for part in (triage.caught, triage.missed))
    needless = (triage.reviewed - triage.caught) / (triage.rows - triage.errors or math.nan)
    marks: list[tuple[float | None, float | None]] = [(None, None)] * 2
    if accuracy.value is not None:
        marks = [(1 - coverage, accuracy.value), (coverage, 1 - accuracy.value)]
    marks.append((None, None) if math.isnan(needless + caught) else (needless, caught))
    return Stop(
        "" if triage.threshold is None else exact(triage.threshold),
        sentence(triage),
        [*map(whole, (triage.accepted, triage.reviewed, triage.caught, triage.missed)), percent(accuracy.value)],
        [
            *(f"{percent(share)} of rows" for share in (coverage, 1 - coverage)),
            *(f"{percent(share)} of errors" if triage.errors else "" for share in (caught, missed)),
            interval(accuracy, percent) or "not defined",
        ],
        [(rounded(x), rounded(y)) for x, y in marks],
    )


@remembered
def _stops(model: Model, variant: Variant) -> tuple[list[Stop], list[int]]:
    """From accepting everything to accepting the least, with the rows that each accepts."""
    found = errors.sweep(model, variant)
    cuts = found.all.at_most(curves.spread_scores(found, STOPS))[::-1].tolist()
    points = rejection.at_cuts(model, variant, cuts)
    distinct = {point.accepted: point for point in points if math.isfinite(point.threshold or 0)}
    return [_stop(point) for point in distinct.values()], list(distinct)


def explorer(view: View) -> Explorer:
    triage, (stops, accepted) = rejection.triage(view), _stops(view.model, view.variant)
    return Explorer(
        f"Accept when {triage.scale.name} {'≥' if triage.scale.reversed else '≤'}",
        ("review fewer", "review more"),
        TILES,
        stops,
        _stop(triage),
        int(np.abs(np.array(accepted) - triage.accepted).argmin()),
        [detection.arc_chart(view), detection.risk_chart(view), detection.roc_chart(view)],
        "accept nothing",
        triage.scale.is_probability,
    )


def class_table(view: View) -> Table:
    by_class = rejection.by_class(view, rejection.triage(view))
    each = list(by_class.values())
    columns = [
        Column("True class", list(by_class)),
        Column("Rows", [one.rows for one in each], whole),
        Column("Accepted", [one.accepted for one in each], whole),
        Column("Sent to review", [one.reviewed / one.rows for one in each], percent),
        Column("Errors caught", [one.caught for one in each], whole),
        Column("Errors missed", [one.missed for one in each], whole),
        Column("Accuracy before", [1 - one.errors / one.rows for one in each], percent),
        Column("Accuracy on accepted", [one.accuracy for one in each], percent, TILES[-1].help),
    ]
    return Table(
        "Each class at this threshold", columns, "A guarantee covers all accepted rows together, not each class."
    )
