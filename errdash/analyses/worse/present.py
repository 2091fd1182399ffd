"""Where a model got worse than its baseline, as a sentence, a forest plot and a table."""

from collections.abc import Iterator, Sequence

from errdash.analyses.comparison.contrasts import Comparison
from errdash.analyses.subgroups.compute import list_columns
from errdash.analyses.worse import subgroup_table
from errdash.analyses.worse.changes import TRUTH, Changes
from errdash.analyses.worse.compute import WorseSlice, find_worse_slices, is_worse_overall
from errdash.data.conditions import Condition
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.problems import Unavailable
from errdash.render import style
from errdash.render.blocks import Aside, Block, Chart, Charts, Column, Folded, Lead, Section, Table, add_sign
from errdash.render.forest import NO_CHANGE, Point, forest
from errdash.wording import capital, count, listed, p_value, percent, quoted, shortened, whole


def describe_worse(evaluation: Evaluation, model: ModelEvaluation | None = None) -> str:
    """Return the headline's sentence on the largest fall. It is empty if none was confirmed, or none can be sought."""
    model, baseline = model or evaluation.rival, evaluation.baseline
    try:
        slices = [] if model is None else find_worse_slices(baseline, model)
    except Unavailable:
        return ""
    if model is None or not slices:
        return ""
    worst, words = slices[0], model.words
    label = "" if model.all_labels is None else f" for the label {words.positive}"
    band = " outside the bands" if model.policy.band or baseline.policy.band else ""
    sample = " in the sample" if model.sample or baseline.sample else ""
    further = f" It also got worse in {count(len(slices) - 1, 'other place')}." if len(slices) > 1 else ""
    than = f" than {quoted(baseline.name)}" if len(evaluation.models) > 2 else ""  # the verdict may name a third
    return (
        f"{quoted(model.name)} got worse{than} where {_name_slice(model, worst)}: accuracy{label} fell from "
        f"{percent(worst.baseline_accuracy.value)} to {percent(worst.accuracy.value)} "
        f"on those {words.count(worst.rows)}{band}{sample}.{further}"
    )


def blocks(evaluation: Evaluation, model: ModelEvaluation | None = None, *, with_lead: bool = True) -> Iterator[Block]:
    """Yield the slices, and the subgroups that were asked for. Pass `with_lead=False` under a headline that has it."""
    model = model or evaluation.rival
    if model is None:
        return
    yield from _slice_blocks(evaluation, model, with_lead)
    for place, column in enumerate(list_columns(model)):
        yield Section(subgroup_table.blocks(evaluation.baseline, model, column, f"changes-{place}"))


def _slice_blocks(evaluation: Evaluation, model: ModelEvaluation, with_lead: bool) -> Iterator[Block]:
    baseline = evaluation.baseline
    try:
        slices = find_worse_slices(baseline, model)
    except Unavailable as gap:
        yield Aside(gap.message)
        return
    pair = Comparison.of(baseline, model)
    if not slices:
        yield Aside(_describe_empty_search(Changes.of(pair)))
        return
    if with_lead:
        yield Lead("", [describe_worse(evaluation, model)])
    yield Charts("worse-plot", [_chart(baseline, model, slices)], 1)
    yield Folded("Each place, with its test", [_table(pair, slices)])


def _name_slice(model: ModelEvaluation, spot: WorseSlice) -> str:
    def name_condition(condition: Condition) -> str:
        if condition.column == TRUTH and TRUTH not in model.single_rows.test_rows.table:
            return f"the truth is {shortened(model.words.name(condition.texts[0]))}"
        return str(condition)

    return " and ".join(map(name_condition, spot.where))


def _describe_empty_search(changes: Changes) -> str:
    words, name = changes.model.words, quoted(changes.model.name)
    columns = [*changes.list_texts(), *changes.list_columns()]
    if not columns:
        return f"To find where {name} got worse, add columns that describe the {words.rows}, such as site or device."
    searched = listed(["the true class" if column == TRUTH else quoted(column) for column in columns], 4)
    if is_worse_overall(changes):
        return f"{name} broke more {words.rows} than it fixed, but no part stands out by {searched}."
    return f"No part where {name} got worse than {quoted(changes.baseline.name)} was confirmed, by {searched}."


def _chart(baseline: ModelEvaluation, model: ModelEvaluation, slices: Sequence[WorseSlice]) -> Chart:
    points = [Point(_name_slice(model, spot), spot.difference, is_real=True) for spot in slices]
    figure = forest(points, NO_CHANGE, style.colour(model.position), unit="points", name_length=44)
    height, targets = 100 + 32 * len(slices), [spot.target for spot in slices]
    figure["layout"]["xaxis"]["title"]["text"] = "Change in accuracy"
    about = f"from {quoted(baseline.name)} to {quoted(model.name)}"
    return Chart("worse", "Change in accuracy, where it got worse", figure, "", height, targets, about=about)


def _table(pair: Comparison, slices: Sequence[WorseSlice]) -> Table:
    baseline, model, rows = pair.baseline, pair.model, pair.model.words.rows
    test = "McNemar's test on the held-out half, counting any weights and groups, with Holm's correction."
    columns = [
        Column("Where", [_name_slice(model, spot) for spot in slices]),
        Column(capital(rows), [spot.rows for spot in slices], whole),
        Column(f"Accuracy of {baseline.name}", [spot.baseline_accuracy for spot in slices], percent),
        Column(f"Accuracy of {model.name}", [spot.accuracy for spot in slices], percent),
        Column("Difference", [spot.difference for spot in slices], add_sign(percent)),
        Column("Broken", [spot.broken for spot in slices], whole, "Right in the baseline, wrong here."),
        Column("Fixed", [spot.fixed for spot in slices], whole, "Wrong in the baseline, right here."),
        Column("p", [spot.p_adjusted for spot in slices], p_value, test),
    ]
    caption = [f"Found on one half of the {rows} and confirmed on the other.", *_describe_scope(pair)]
    title = f"Where {quoted(model.name)} is worse than {quoted(baseline.name)}"
    return Table(title, columns, " ".join(caption), key="worse-table")


def _describe_scope(pair: Comparison) -> Iterator[str]:
    paired, words = pair.paired_rows, pair.model.words
    if pair.model.all_labels is not None:
        yield f"Right and wrong are for the label {words.positive}."
    if pair.samples is not None:
        yield f"The figures are of a sample of {words.count(paired.model.test_rows.row_count)}."
    if paired.pairing.shared_rows is not None:
        yield f"Only the {words.count(paired.pairing.shared_rows)} that both models have count."
    if pair.baseline.policy.band or pair.model.policy.band:
        yield f"{capital(words.rows)} in either model's band are left out."
    if (pair.samples or pair).design is not None:
        counted = "each model's first run" if (pair.samples or pair).first_runs else "all runs"
        yield f"Accuracies are means over the runs, and counts are of {counted}."
