"""Where the model fails, in words and pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from errdash.analyses import selections
from errdash.analyses.analysis import Analysis
from errdash.analyses.classification import present as classification
from errdash.analyses.decision.policy_line import describe_band_scope
from errdash.analyses.failures import compute
from errdash.analyses.failures.candidates import LARGEST_SHARE
from errdash.analyses.failures.slices import Slice, measure_overall_rate
from errdash.analyses.subgroups import present as subgroups
from errdash.analyses.subgroups.compute import list_columns
from errdash.data.conditions import Condition, Where
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation, with_example_review
from errdash.render import counts as figures
from errdash.render.blocks import (
    Block,
    Chart,
    Charts,
    Column,
    Control,
    Lead,
    Notice,
    Section,
    Table,
    collect_sentences,
    for_label,
)
from errdash.render.style import Figure, measure_bar_height
from errdash.render.targets import Target
from errdash.schema import side_columns
from errdash.wording import capital, listed, p_value, percent, quoted, whole


class Terms(NamedTuple):
    """The words for one kind of mistake."""

    plural: str
    rate: str
    among: str  # the rows on which the mistake could be made
    which: str  # the same, as a clause that the positive label completes
    fate: str


TERMS = {
    "errors": Terms("errors", "Error rate", "{rows}", "", "are wrong"),
    "misses": Terms("misses", "Miss rate", "positives", " that are truly {}", "are missed"),
    "false-alarms": Terms("false alarms", "False alarm rate", "negatives", " that are not {}", "are flagged"),
}


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    model = evaluation.focus
    yield Section(weak_spot_blocks(model))
    for place, column in enumerate(list_columns(model)):
        yield Section(subgroups.blocks(model, column, f"subgroups-{place}"))
    if model.has_classes and model.decisions.has_labels and not model.policy.band:
        yield Section(class_blocks(model))


def answer(evaluation: Evaluation) -> list[str]:
    model = evaluation.focus
    spots = (
        collect_sentences(model, describe_weak_spots) if side_columns.list_searched(model.single_rows.test_rows) else []
    )
    gaps = collect_sentences(
        model, *(partial(subgroups.describe_gaps, column=column) for column in list_columns(model))
    )
    return (
        spots
        + gaps
        + (collect_sentences(model, classification.describe_commonest_mistake) if model.has_classes else [])
    )


def weak_spot_blocks(model: ModelEvaluation) -> Iterator[Block]:
    has_columns = side_columns.list_searched(model.single_rows.decisions.decided_rows)
    yield Lead(describe_weak_spots(model)) if has_columns else Notice(describe_weak_spots(model))
    if spots := compute.list_weak_spots(model):
        if charts := _list_breakdown_charts(model.single_rows, spots[0]):
            yield Charts("spot-columns", charts)
        yield _weak_spot_table(model.single_rows, spots)
    yield Control("left-out")


def class_blocks(model: ModelEvaluation) -> Iterator[Block]:
    yield Lead(classification.describe_commonest_mistake(model))
    pairs = classification.confused_pairs_chart(model)
    yield Charts("classes", [pairs if pairs.figure is None else replace(pairs, caption=""), _class_chart(model)])


def describe_weak_spots(model: ModelEvaluation) -> str:
    words, scope = model.words, describe_band_scope(model)
    sampled = "" if model.sample is None else f" in a sample of {words.count(model.sample.test_rows.row_count)}"
    rows = model.single_rows.decisions.decided_rows
    columns = [quoted(name) for name in side_columns.list_searched(rows)]
    if not columns:
        return f"To find weak spots, add columns that describe the {words.rows}, such as site, device or age."
    mistakes, spots = compute.choose_mistakes(model.single_rows), compute.list_weak_spots(model)
    terms = TERMS[mistakes.kind]
    opening = f"Among the {words.rows}{scope}, " if scope else ""
    if not spots:
        kind = "" if mistakes.kind == "errors" else f" for {terms.plural} of {words.positive}"
        return capital(f"{opening}no weak spot{kind} was confirmed in {listed(columns, 4)}{sampled}.")
    worst = spots[0]
    if worst.sample_rows is not None:
        sampled = f". The spot was measured in a sample of {words.count(worst.sample_rows)}"
    those, by_weight = words.count(worst.rows), ""
    if rows.sampling.weights is not None:
        those, by_weight = words.rows, f" That is by weight, from {words.count(worst.rows)} in the file."
    others = _describe_other_rate(worst, measure_overall_rate(rows, mistakes), words.fill(terms.among))
    return capital(
        f"{opening}the model is weak {'in' if worst.is_cluster else 'where'} {worst.name}: "
        f"{percent(worst.error_rate.value)} of those {those}{terms.which.format(words.positive)} {terms.fate}, "
        f"against {others}{scope}{sampled}.{by_weight}"
    )


def _describe_other_rate(spot: Slice, overall: float | None, among: str) -> str:
    """A spot that holds most of the rows hardly differs from all of them, so it is set against the rest."""
    if overall and spot.error_rate.value and spot.sample_rows is None:
        share_of_rows = spot.share_of_errors * overall / spot.error_rate.value
        if LARGEST_SHARE < share_of_rows < 1:
            return f"{percent((1 - spot.share_of_errors) * overall / (1 - share_of_rows))} of the other {among}"
    return f"{percent(overall)} of all {among}"


def _weak_spot_table(model: ModelEvaluation, spots: Sequence[Slice]) -> Table:
    words, scope, terms = model.words, describe_band_scope(model), TERMS[compute.choose_mistakes(model).kind]
    among = words.fill(terms.among)
    rate_help = f"The share of the spot's {among}{scope} that {terms.fate}."
    unseen_help = f"The {terms.rate.lower()} on the half of the {words.rows} that played no part in finding the spot."
    is_simple = model.decisions.decided_rows.sampling.is_simple
    test = "Fisher's exact test" if is_simple else "A test that counts weights and groups"
    columns = [
        Column("Where", [spot.name for spot in spots]),
        Column(capital(among), [spot.rows for spot in spots], whole),
        Column(terms.rate, [spot.error_rate for spot in spots], percent, rate_help),
        Column(f"On unseen {words.rows}", [spot.confirmed_rate for spot in spots], percent, unseen_help),
        Column(f"Share of all {terms.plural}", [spot.share_of_errors for spot in spots], percent),
        Column("p", [spot.p_adjusted for spot in spots], p_value, f"{test}, with Holm's correction.", is_expert=True),
    ]
    caption = f"Found on one half of the {words.rows} and confirmed on the other."
    if len(spots) > 1:
        caption += " Spots may overlap."
    if cluster := next((spot for spot in spots if spot.is_cluster), None):
        caption += f" A cluster holds {words.rows} with similar embeddings; filter by it as {cluster.where[0].typed}."
    if sample_rows := next(filter(None, (spot.sample_rows for spot in spots)), None):
        caption += f" The figures for size and brightness are of a sample of {words.count(sample_rows)}."
    return Table("Weak spots", columns, f"{caption} {_explain_scope(model)}".strip(), key="spots")


def _explain_scope(model: ModelEvaluation) -> str:
    return f"Every count and share is among the {model.words.rows} outside the band." if model.policy.band else ""


def left_out_table(model: ModelEvaluation) -> Table:
    rows = model.single_rows.decisions.decided_rows
    reasons = dict.fromkeys(rows.leaks_by_absence, "its empty cells give away the truth, so only its values count")
    by_reason: dict[str, list[str]] = {}
    for name, reason in (reasons | side_columns.find_exclusions(rows)).items():
        if name not in side_columns.list_contents(rows):
            by_reason.setdefault(reason, []).append(quoted(name))
    columns = [Column("Column", [listed(names, 6) for names in by_reason.values()]), Column("Why", list(by_reason))]
    return Table("Left out of the search", columns, key="left-out")


def _measure_height(figure: Figure) -> int:
    return 100 + measure_bar_height(figure) * max(len(figure["data"][0]["y"]), 4)


def _class_chart(model: ModelEvaluation) -> Chart:
    words, scope, decisions = model.words, describe_band_scope(model), model.decisions
    codes, rate_by_code = compute.find_hardest_classes(model), compute.measure_class_error_rates(model)
    if not codes:
        return Chart("worst", "Hardest classes", None, f"None of these {words.rows} is of one of the model's classes.")
    labels = [decisions.classes[code] for code in codes]
    rates = [rate_by_code[code] for code in codes]
    overall = 1 - (decisions.matrix.accuracy.value or 0)
    figure = figures.error_rates(words.each(labels), rates, overall, f"Error rate{scope}", words.rows + scope)
    hardest = f"{words.label(labels[0])} {words.rows}{scope}"
    caption = f"{percent(rates[0].value)} of the {hardest} are taken for something else."
    height = max(_measure_height(figure), 260)
    targets = [Target.of(Condition("@truth", "=", label), selections.WRONG) for label in labels]
    return Chart("worst", "Hardest classes", figure, caption, height, targets)


def _select_mistakes(model: ModelEvaluation, kind: str) -> Where:
    positives, others = selections.split_by_label(model)
    if kind == "false-alarms":
        return others, Condition("@prediction", "=", model.label)
    return (positives, selections.WRONG) if kind == "misses" else (selections.WRONG,)


def _list_breakdown_charts(model: ModelEvaluation, spot: Slice) -> list[Chart]:
    breakdowns = compute.break_down_spot(model.decisions.decided_rows, spot, compute.choose_mistakes(model))
    return [_breakdown_chart(model, column, groups) for column, groups in breakdowns.items()]


def _breakdown_chart(model: ModelEvaluation, column: str, groups: list[compute.GroupErrors]) -> Chart:
    rows, mistakes = model.decisions.decided_rows, compute.choose_mistakes(model)
    terms, scope = TERMS[mistakes.kind], describe_band_scope(model)
    names, rates = [group.name for group in groups], [group.error_rate for group in groups]
    overall = measure_overall_rate(rows, mistakes) or 0
    figure = figures.error_rates(names, rates, overall, terms.rate + scope, model.words.fill(terms.among) + scope)
    wheres = selections.select_subgroups(column, [group.where for group in groups])
    targets = [Target.of(*where, *_select_mistakes(model, mistakes.kind)) for where in wheres]
    title, about = f"{terms.rate} by {quoted(column)}", for_label(model, mistakes.kind != "errors")
    return Chart("breakdown", title, figure, "", _measure_height(figure), targets, about=about)


def breakdown_table(model: ModelEvaluation, column: str) -> Table:
    groups = compute.break_down_errors(model.decisions.decided_rows, column)
    rate_help = f"The share of the subgroup's {model.words.rows}{describe_band_scope(model)} that are wrong."
    columns = [
        Column("Subgroup", [group.name for group in groups]),
        Column(capital(model.words.rows), [group.rows for group in groups], whole),
        Column("Error rate", [group.error_rate for group in groups], percent, rate_help),
        Column("Share of all errors", [group.share_of_errors for group in groups], percent),
        Column("Errors", [group.errors for group in groups], whole),
    ]
    caption = _explain_scope(model)
    is_example = model.policy.rejection is None
    can_reject = model.chosen_variant is not None and model.problem_with("rejection") is None
    has_other_review = model.policy.band or model.policy.label_sets  # which needs no example
    if can_reject and not (is_example and has_other_review):
        decisions = with_example_review(model).decisions
        accepted = compute.count_accepted_errors(decisions.error_question, column, decisions.reject_rule)
        columns.append(Column("Left after rejection", [accepted[group.code].item() for group in groups], whole))
        rule = "an example rule, which is not in force" if is_example else "the rule"
        caption += f" Rejection uses {rule}: {model.words.reject_rule(decisions.reject_rule)}."
    return Table(f"Errors by {quoted(column)}", columns, caption.strip(), key="groups")


ANALYSIS = Analysis(
    "failures",
    "Failures",
    "Where does it go wrong?",
    blocks,
    page="failures",
    icon="search",
    summary_question="Where does it fail?",
    answer=answer,
    to_json=compute.to_json,
    find_problem=compute.find_problem,
)
