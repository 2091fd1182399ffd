"""Where the model fails, in words and pictures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from errdash.analyses.analysis import Analysis
from errdash.analyses.classification import present as classification
from errdash.analyses.failures import breakdown, mistakes, slices
from errdash.analyses.failures.compute import find_problem, to_json
from errdash.analyses.subgroups import compute as subgroups
from errdash.analyses.subgroups import present as subgroup_topic
from errdash.data.conditions import describe
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation, with_example_review
from errdash.metrics.estimate import Estimate
from errdash.options import REJECT_OPTIONS
from errdash.render import counts as figures
from errdash.render.blocks import Block, Chart, Charts, Column, Control, Lead, Notice, Section, Table, said
from errdash.render.style import Figure, room_for_names
from errdash.schema import side_columns
from errdash.wording import capital, listed, p_value, percent, quoted, whole

WORST_CLASSES = 15


class Terms(NamedTuple):
    plural: str
    rate: str
    among: str  # the rows on which the mistake could be made
    fate: str


TERMS = {
    "errors": Terms("errors", "Error rate", "{Rows}", "are wrong"),
    "misses": Terms("misses", "Miss rate", "Positives", "are missed"),
    "false-alarms": Terms("false alarms", "False alarm rate", "Negatives", "are flagged"),
}


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    yield Section(weak_spots(evaluation.focus))
    for place, column in enumerate(subgroups.chosen(evaluation.focus)):
        yield Section(subgroup_topic.blocks(evaluation.focus, column, f"subgroups-{place}"))
    if evaluation.focus.has_classes and evaluation.focus.decisions.has_labels and not evaluation.focus.policy.band:
        yield Section(by_class(evaluation.focus))


def answer(evaluation: Evaluation) -> list[str]:
    model = evaluation.focus
    spots = said(model, weak_spot_sentence) if side_columns.usable(model.single_rows.test_rows) else []
    gaps = said(model, *(partial(subgroup_topic.sentence, column=column) for column in subgroups.chosen(model)))
    return spots + gaps + (said(model, classification.describe_commonest_mistake) if model.has_classes else [])


def found_spots(model: ModelEvaluation) -> list[slices.Slice]:
    return slices.weak_spots(model.single_rows.decisions.decided_rows, mistakes.sought(model.single_rows))


def weak_spots(model: ModelEvaluation) -> Iterator[Block]:
    yield (Lead if side_columns.usable(model.single_rows.decisions.decided_rows) else Notice)(weak_spot_sentence(model))
    if spots := found_spots(model):
        model = model.single_rows
        yield weak_spot_table(model)
        yield Charts("spot-columns", [breakdown_chart(model, column) for column in spots[0].columns])
    yield Control("left-out")


def by_class(model: ModelEvaluation) -> Iterator[Block]:
    yield Lead(classification.describe_commonest_mistake(model))
    pairs = classification.confused_pairs_chart(model)
    yield Charts("classes", [pairs if pairs.figure is None else replace(pairs, caption=""), worst_classes_chart(model)])


def _error_rate(model: ModelEvaluation) -> float:
    return 1 - (model.decisions.matrix.accuracy.value or 0)


def _judged_rows(model: ModelEvaluation) -> str:
    return f"unreviewed {model.words.rows}" if model.policy.band else model.words.rows


def _height(figure: Figure) -> int:
    return 100 + room_for_names(figure) * max(len(figure["data"][0]["y"]), 4)


def weak_spot_sentence(model: ModelEvaluation) -> str:
    sampled = "" if model.sample is None else f" in a sample of {model.words.count(model.sample.test_rows.row_count)}"
    model = model.single_rows
    usable = side_columns.usable(model.decisions.decided_rows)
    if not usable:
        return f"To find weak spots, add columns that describe the {model.words.rows}, such as site, device or age."
    sought, spots, label = mistakes.sought(model), found_spots(model), model.words.positive
    terms, names = TERMS[sought.kind], listed([quoted(name) for name in usable], 4)
    if not spots:
        among = "" if sought.kind == "errors" else f" for {terms.plural} of {label}"
        return f"No weak spot{among} was confirmed in {names}{sampled}."
    worst, overall = spots[0], slices.overall_rate(model.decisions.decided_rows, sought)
    which = {"errors": "", "misses": f" that are truly {label}", "false-alarms": f" that are not {label}"}[sought.kind]
    is_weighted = model.decisions.decided_rows.sampling.weights is not None
    those = f"{model.words.count(worst.rows)}{' in the file' * is_weighted}{which}"
    start = f"Leaving out the {model.words.rows} that go to review, the" if model.policy.band else "The"
    usually = f"{percent(overall)} {'of all that are not reviewed' if model.policy.band else 'overall'}{sampled}"
    return (
        f"{start} model is weakest where {describe(worst.where)}: {percent(worst.error_rate.value)} of those {those} "
        f"{terms.fate}{', by weight' * is_weighted}, against {usually}."
    )


def weak_spot_table(model: ModelEvaluation) -> Table:
    spots, terms = found_spots(model), TERMS[mistakes.sought(model).kind]
    unseen = f"The {terms.rate.lower()} on the half of the {model.words.rows} that played no part in finding the spot."
    is_simple = model.decisions.decided_rows.sampling.is_simple
    test = "Fisher's exact test" if is_simple else "A test that counts weights and groups"
    columns = [
        Column("Where", [describe(spot.where) for spot in spots]),
        Column(model.words.fill(terms.among), [spot.rows for spot in spots], whole),
        Column(terms.rate, [spot.error_rate for spot in spots], percent),
        Column(f"On unseen {model.words.rows}", [spot.confirmed_rate for spot in spots], percent, unseen),
        Column(f"Share of all {terms.plural}", [spot.share_of_errors for spot in spots], percent),
        Column("p", [spot.p_adjusted for spot in spots], p_value, f"{test}, with Holm's correction."),
    ]
    caption = f"Found on one half of the {model.words.rows} and confirmed on the other. Spots may overlap."
    return Table("Weak spots", columns, caption, key="spots")


def left_out_table(model: ModelEvaluation) -> Table:
    model = model.single_rows
    rows, by_reason = model.decisions.decided_rows, dict[str, list[str]]()
    by_absence = dict.fromkeys(rows.leaks_by_absence, "its empty cells give away the truth, so only its values count")
    for name, reason in (by_absence | side_columns.exclusions(model.decisions.decided_rows)).items():
        by_reason.setdefault(reason, []).append(quoted(name))
    names = [listed(each, 6) for each in by_reason.values()]
    return Table("Left out of the search", [Column("Column", names), Column("Why", list(by_reason))], key="left-out")


def _class_error_rates(model: ModelEvaluation) -> dict[int, Estimate]:
    def flipped(share: float | None) -> float | None:
        return None if share is None else 1 - share

    matrix = model.decisions.matrix
    recalls = {code: matrix.each_class[code].recall for code in np.flatnonzero(matrix.support).tolist()}
    return {code: Estimate(flipped(one.value), flipped(one.high), flipped(one.low)) for code, one in recalls.items()}


def hardest_classes(model: ModelEvaluation) -> list[int]:
    """By the low end of the error rate's interval, so that a class of two rows does not top the list by luck."""
    rates = _class_error_rates(model)
    return sorted(rates, key=lambda code: -(rates[code].low or 0))[:WORST_CLASSES]


def worst_classes_chart(model: ModelEvaluation) -> Chart:
    names, worst, by_code = model.decisions.decided_rows.classes, hardest_classes(model), _class_error_rates(model)
    rates = [by_code[code] for code in worst]
    figure = figures.error_rates(
        [model.words.name(names[code]) for code in worst], rates, _error_rate(model), rows=_judged_rows(model)
    )
    caption = (
        f"{percent(rates[0].value)} of the {model.words.label(names[worst[0]])} "
        f"{model.words.rows} are taken for something else."
    )
    caption = f"Of those that are decided without a review, {caption}" if model.policy.band else caption
    height = max(_height(figure), 260)
    return Chart("worst", "Hardest classes", figure, caption, height, [[code, None] for code in worst])


def breakdown_chart(model: ModelEvaluation, column: str) -> Chart:
    sought = mistakes.sought(model)
    groups, rate = breakdown.groups(model.decisions.decided_rows, column, sought), TERMS[sought.kind].rate
    overall = slices.overall_rate(model.decisions.decided_rows, sought) or 0
    figure = figures.error_rates(
        [g.name for g in groups], [g.error_rate for g in groups], overall, rate, _judged_rows(model)
    )
    return Chart("breakdown", f"{rate} by {quoted(column)}", figure, "", _height(figure))


def breakdown_table(model: ModelEvaluation, column: str) -> Table:
    groups = breakdown.groups(model.decisions.decided_rows, column)
    columns = [
        Column("Subgroup", [group.name for group in groups]),
        Column(capital(model.words.rows), [group.rows for group in groups], whole),
        Column("Error rate", [group.error_rate for group in groups], percent),
        Column("Share of all errors", [group.share_of_errors for group in groups], percent),
        Column("Errors", [group.errors for group in groups], whole),
    ]
    caption = ""
    if (
        model.chosen_variant is not None
        and model.problem_with("rejection") is None
        and (model.options.has(*REJECT_OPTIONS) or not model.policy.band)
    ):
        model = with_example_review(model)
        left = breakdown.surviving_errors(model.decisions.error_question, column, model.decisions.reject_rule)
        columns.append(Column("Left after rejection", [left[group.code].item() for group in groups], whole))
        caption = f"Rejection uses the rule: {model.decisions.reject_rule.text}."
    return Table(f"Errors by {quoted(column)}", columns, caption, key="groups")


ANALYSIS = Analysis(
    "failures",
    "Failures",
    "Where does it go wrong?",
    blocks,
    page="failures",
    icon="search",
    asked="Where does it fail?",
    answer=answer,
    to_json=to_json,
    find_problem=find_problem,
)
