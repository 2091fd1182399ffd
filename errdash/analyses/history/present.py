"""A model over its versions: one sentence and one plot."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from errdash.analyses.analysis import Analysis
from errdash.analyses.comparison.compute import name_in_sentence
from errdash.analyses.comparison.contrasts import as_loss
from errdash.analyses.comparison.dots import list_metrics
from errdash.analyses.history.compute import Record, follow_versions
from errdash.evaluation import versions
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import ABOUT_ONE_LABEL
from errdash.render.blocks import Block, Chart, Charts, Column, Control, Folded, Lead, Notice, Table, for_label
from errdash.render.metric_blocks import choose_format, metric_column
from errdash.render.targets import Target
from errdash.render.timeline import Series, Tick, timeline
from errdash.study.history import History, Version
from errdash.wording import capital, count, quote_list, quoted, whole

MOST_FILTERS = 6  # in the plot; the table has them all
MOST_GAP_NOTICES = 3

Records = Mapping[Version, Record]


def is_worth_plotting(evaluation: Evaluation) -> bool:
    """Two versions are just the compared pair, unless there are filters to follow."""
    history = evaluation.study.history
    if evaluation.focus.is_selected_by_answers:  # those rows would tell nothing about any version
        return False
    return history is not None and len(history.versions) >= (2 if history.filters else 3)


def blocks(evaluation: Evaluation, metric: Metric | None = None) -> Iterator[Block]:
    history = evaluation.study.history
    if history is None or not is_worth_plotting(evaluation):
        return
    metric = metric or list_metrics(evaluation)[0]
    records = follow_versions(evaluation)
    yield Lead("", [_describe_course(records, metric)])
    yield Control("metric")
    yield Charts("history", [_draw_chart(evaluation, history, records, metric)], columns=1)
    yield from (Notice(text) for text in _explain_gaps(records, metric))
    yield Folded("Each version's figures", [_build_table(evaluation, history, records, metric)])


def answer(evaluation: Evaluation) -> list[str]:
    if not is_worth_plotting(evaluation):
        return []
    return [_describe_course(follow_versions(evaluation), list_metrics(evaluation)[0])]


def _describe_course(records: Records, metric: Metric) -> str:
    """Return where the figure began and ended. It tests nothing, and so says neither "better" nor "worse"."""
    estimates = {version: record.overall.get(metric) for version, record in records.items()}
    values = {version: estimate.value for version, estimate in estimates.items() if estimate.value is not None}
    name, show = name_in_sentence(metric), choose_format(metric)
    if len(values) < 2:
        return f"Fewer than two versions have a figure for {name}."
    first, *_, last = values
    span = count(len(records), "version")
    span = span if len(values) == len(records) else f"{len(values):,} of {span}"
    course = f"Over {span}, {name} went from {show(values[first])} to {show(values[last])}"
    sameness = {records[version].has_same_rows for version in values}
    if False in sameness:
        return f"{course}, but the test rows changed, so that need not be the model's doing."
    if None in sameness:
        return f"{course}, but counts do not say whether the test rows stayed the same."
    best = min(values, key=lambda version: as_loss(metric, values[version]))
    if best is not first and show(values[best]) != show(values[last]):
        return f"{course}; {quoted(best.name)} had {show(values[best])}."
    return f"{course}."


def _draw_chart(evaluation: Evaluation, history: History, records: Records, metric: Metric) -> Chart:
    words, focus = evaluation.focus.words, evaluation.focus.name
    filters = dict(list(history.filters.items())[:MOST_FILTERS])
    ticks = [
        Tick(version.name, version.added.date().isoformat(), version.note, record.has_same_rows is False)
        for version, record in records.items()
    ]
    overall = f"{'Filtered' if evaluation.where else 'All'} {words.rows}"
    series = [Series(overall, [record.overall.get(metric) for record in records.values()])]
    series += [Series(name, [record.filtered[name].get(metric) for record in records.values()]) for name in filters]
    in_view = {model.name for model in evaluation.models}
    targets = [
        Target.of(*where, model=record.model) if record.model in in_view else None
        for where in ((), *filters.values())
        for record in records.values()
    ]
    caption = ["Each version is judged under the same options. Bars are 95% intervals."]
    if any(tick.is_hollow for tick in ticks):
        caption.append(f"Hollow: on other test rows than {quoted(focus)}.")
    if any(estimate.value is None for estimate in series[0].estimates):
        caption.append("×: no figure.")
    if relabelled := sum(record.has_taken_labels for record in records.values()):
        newer = versions.find_newer_model(history, focus, evaluation.baseline_name)
        caption.append(f"The labels of {quoted(newer)} replace those that differed in {count(relabelled, 'version')}.")
    if len(history.filters) > len(filters):
        caption.append(f"The first {len(filters)} of {len(history.filters)} filters are drawn.")
    figure = timeline(ticks, series, metric.heading, is_percent=metric.is_percent)
    about = for_label(evaluation.focus, metric in ABOUT_ONE_LABEL)
    return Chart("history", f"{metric.label} by version", figure, " ".join(caption), 340, targets, about=about)


def _explain_gaps(records: Records, metric: Metric) -> Iterator[str]:
    """Yield each reason once, with the versions that it holds for."""
    names_by_gap: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for version, record in records.items():
        overall = record.overall.get(metric)
        if overall.value is None:
            names_by_gap["", overall.reason].append(version.name)
            continue
        for name, figures in record.filtered.items():
            if (estimate := figures.get(metric)).value is None:
                names_by_gap[f" under {quoted(name)}", estimate.reason].append(version.name)
    for (scope, reason), names in list(names_by_gap.items())[:MOST_GAP_NOTICES]:
        yield f"No figure for {quote_list(names, 4)}{scope}. {reason}"
    if len(names_by_gap) > MOST_GAP_NOTICES:
        yield "The table of versions gives the reasons for the further gaps."


def _build_table(evaluation: Evaluation, history: History, records: Records, metric: Metric) -> Table:
    words = evaluation.focus.words
    newest_first = list(reversed(list(records)))
    shown: Sequence[Record] = [records[version] for version in newest_first]
    columns = [
        Column("Version", [version.name for version in newest_first]),
        Column("Added", [version.added.date().isoformat() for version in newest_first]),
        Column(capital(words.rows), [record.overall.rows for record in shown], whole),
        metric_column(metric, [record.overall.get(metric) for record in shown], metric.explain(words), in_focus=True),
    ]
    for name in history.filters:
        estimates = [record.filtered[name].get(metric) for record in shown]
        columns.append(Column(f"{metric.label}: {name}", estimates, choose_format(metric)))
    notes = [version.note or None for version in newest_first]
    reasons = [_find_gap_reason(record, metric) for record in shown]
    columns += [Column(name, texts) for name, texts in (("Note", notes), ("Gap", reasons)) if any(texts)]
    return Table("Versions, newest first", columns, key="versions")


def _find_gap_reason(record: Record, metric: Metric) -> str | None:
    estimates = (figures.get(metric) for figures in (record.overall, *record.filtered.values()))
    return next((estimate.reason for estimate in estimates if estimate.value is None), None)


# It reads every version, and so is not in the catalog: only Compare, its slide and the report run it.
ANALYSIS = Analysis(
    "history",
    "Versions",
    "How did the model change over its versions?",
    blocks,
    summary_question="Which model is better?",
    answer=answer,
    compares_models=True,
)
