"""The subgroups of two models, as a sentence, a forest plot of the differences and one table."""

from collections.abc import Iterator, Sequence

from errdash.analyses.comparison.compute import name_in_sentence
from errdash.analyses.comparison.contrasts import Comparison
from errdash.analyses.worse.subgroups import SubgroupChange, choose_metric, compare_in_subgroups
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import ABOUT_ONE_LABEL
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.estimate import Estimate
from errdash.render import style
from errdash.render.blocks import Block, Chart, Charts, Column, Folded, Lead, Table, for_label
from errdash.render.forest import NO_CHANGE, Point, forest
from errdash.render.metric_blocks import choose_difference_format, choose_format
from errdash.render.targets import Target
from errdash.wording import capital, count, listed, p_value, quoted, whole

NO_VALUE = Estimate(None)
LEGEND = "Lines are 95% intervals. A diamond is a change too large to be chance."


def blocks(baseline: ModelEvaluation, model: ModelEvaluation, column: str, key: str) -> Iterator[Block]:
    metric = choose_metric(baseline, model)
    (groups,) = compare_in_subgroups(baseline, [model], column, metric)
    yield Lead(_describe_changes(baseline, model, column, metric, groups))
    owner = model if column in model.test_rows.table else baseline
    targets = [Target.of(*group.where, model=owner.name) for group in groups]
    points = [Point(group.name, _get_difference(group), _get_verdict(group) in ("better", "worse")) for group in groups]
    figure = forest(points, NO_CHANGE, style.colour(model.position), unit="points" if metric.is_percent else "number")
    title, height = f"Change in {name_in_sentence(metric)}", 70 + 28 * max(len(groups), 3)
    label = for_label(model, metric in ABOUT_ONE_LABEL)
    about = f"{label} by {quoted(column)}, from {quoted(baseline.name)} to {quoted(model.name)}"
    yield Charts(key, [Chart("changes", title, figure, LEGEND, height, targets, about=about)], 1)
    table = _table(Comparison.of(baseline, model), column, metric, groups, f"{key}-table")
    yield Folded("Each change, with its test", [table])


def _get_difference(group: SubgroupChange) -> Estimate:
    return NO_VALUE if group.contrast is None else group.contrast.difference.estimate


def _get_verdict(group: SubgroupChange) -> str | None:
    return group.contrast.verdict if group.contrast and group.contrast.is_tested else None


def _describe_changes(
    baseline: ModelEvaluation, model: ModelEvaluation, column: str, metric: Metric, groups: Sequence[SubgroupChange]
) -> str:
    opening, against = f"By {quoted(column)}, {quoted(model.name)} is", f"than {quoted(baseline.name)}"
    if not any(map(_get_verdict, groups)):
        return f"By {quoted(column)}, these {model.words.rows} cannot tell which model is better."
    worse = sorted((group for group in groups if _get_verdict(group) == "worse"), key=lambda group: -group.loss)
    if not worse:
        better = sum(_get_verdict(group) == "better" for group in groups)
        gains = f", and better in {better}" if better else ""
        among = count(len(groups), "subgroup")
        return f"{opening} clearly worse {against} on {name_in_sentence(metric)} in none of the {among}{gains}."
    show, worst = choose_format(metric), worse[0]
    others = f" It is also worse for {listed([quoted(group.name) for group in worse[1:]], 4)}." if worse[1:] else ""
    values = f"{name_in_sentence(metric)} went from {show(worst.before.value)} to {show(worst.after.value)}"
    return f"{opening} worse {against} for {quoted(worst.name)}: {values}.{others}"


def _table(pair: Comparison, column: str, metric: Metric, groups: Sequence[SubgroupChange], key: str) -> Table:
    words, show = pair.model.words, choose_format(metric)
    in_file = "" if pair.model.test_rows.sampling.weights is None else " in the file"
    p_values = [group.contrast.p_adjusted if group.contrast and _get_verdict(group) else None for group in groups]
    columns = [
        Column("Subgroup", [group.name for group in groups]),
        Column(f"{capital(words.rows)}{in_file}", [group.rows for group in groups], whole),
        Column(f"{pair.baseline.name} (baseline)", [group.before for group in groups], show),
        Column(f"{pair.model.name} (compared)", [group.after for group in groups], show),
        Column("Difference", list(map(_get_difference, groups)), choose_difference_format(metric)),
        Column("Adjusted p", p_values, p_value, "With Holm's correction for the number of subgroups."),
        Column("Verdict", list(map(_get_verdict, groups))),
    ]
    label = f" The positive label is {words.positive}." if pair.model.has_positive else ""
    return Table(f"{metric.label} by {quoted(column)}", columns, f"{pair.how}{label}", key=key)
