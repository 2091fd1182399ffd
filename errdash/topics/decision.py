"""The decision in force, in words: what it is, how it came about, and what it does to the positive label's rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from errdash.evaluation import sampling_notes, split_notes
from errdash.evaluation.catalog import RATES
from errdash.evaluation.model import memoized
from errdash.evaluation.questions import ClassQuestion
from errdash.evaluation.view import View
from errdash.metrics import curves
from errdash.metrics.counts import Confusion
from errdash.options import TARGETS, Options
from errdash.rules import decision
from errdash.rules.decision import DecisionRule, Zones
from errdash.topics import confirmation, costs
from errdash.topics.blocks import (
    Aside,
    Between,
    Block,
    Chart,
    Column,
    Explorer,
    Handle,
    Notice,
    Stop,
    Table,
    Tile,
    interval,
    rounded,
)
from errdash.wording import MISSING, count, exact, listed, percent, plain_percent, quoted, whole

STOPS = 500

CELLS = (
    Tile("True positives", "", "found", help="Rows with the positive label that were flagged."),
    Tile("False positives", "", "false alarms", help="Rows flagged although they lack the label.", is_error=True),
    Tile("False negatives", "", "missed", help="Rows with the positive label that were missed.", is_error=True),
    Tile("True negatives", "", "rightly passed", help="Rows without the positive label that were left alone."),
)
PASSED = (
    Tile("Passed", "", help="Rows below the band, which nobody looks at."),
    Tile("Missed", "", help="Rows with the positive label that pass.", is_error=True),
)
REVIEWED = (
    Tile("Sent to review", "", "rows", help="Rows within the band, which a person decides."),
    Tile("Positives among them", "", "left to the reviewers", help="Rows with the positive label among those."),
)
FLAGGED = (
    Tile("Flagged", "", help="Rows above the band, which are flagged without a review."),
    Tile("False alarms", "", help="Rows flagged although they lack the positive label.", is_error=True),
)


def in_force(view: View, named: bool = False) -> str:
    """The line that heads every page and report."""
    return " ".join(filter(None, [_decision(view, named), split_notes.in_force(view), sampling_notes.in_force(view)]))


def _decision(view: View, named: bool) -> str:
    rule, whose = view.rule, f" of {quoted(view.name)}" if named else ""
    if not view.has_classes:
        return f"Each row{whose} is graded right or wrong; there are no classes."
    if rule is None:
        own = "the model's own labels" if view.has_labels else "none yet, since a raw score needs a threshold"
        about = "" if view.all_labels is None else f" for {quoted(view.label)}"
        return f"Decision{whose}{about}: {own}."
    text = f"Decision{whose} for {quoted(view.label)}: {rule.text} ({origin(view)})."
    if not rule.reviews:
        return text
    zones = view.zones
    return f"{text} Errors are counted among the {count(zones.rows - zones.reviewed.rows, 'row')} not reviewed."


def origin(view: View) -> str:
    options = view.options
    if view.lead is not None and view.is_matched:
        return f"matched to {quoted(view.lead.name)}"
    if options.has(*TARGETS):
        return f"{'guaranteed' if options.guaranteed else 'tuned'} for {_targets_met(view) or 'no target'}"
    return "the lowest cost" if options.flags_by_cost else "the best F1" if options.best_f1 else "set by hand"


def _targets_met(view: View) -> str:
    """Without that of a band's side that could not be had."""
    rule, given = view.rule, view.options.given(*TARGETS)
    ends = dict(zip(TARGETS, (rule.passes_below, rule.high) if rule else (0, 0), strict=True))
    met = {name.removeprefix("min_"): target for name, target in given.items() if math.isfinite(ends[name])}
    return listed([f"{plain_percent(target)} {name}" for name, target in met.items()])


def how_it_holds(view: View) -> str:
    return f"{costs.decision_sentence(view)} {_on_new_rows(view)}".strip()


def _on_new_rows(view: View) -> str:
    """What to expect of the rule on new rows. Empty for one that was set by hand."""
    options, rule = view.options, view.rule
    if rule is None or options.has("threshold", "band"):
        return ""
    if view.split is not None and not options.guaranteed:
        return ""  # the confirmation says what became of it
    if not options.has(*TARGETS):
        caution = "It was chosen on these rows, so expect it to do slightly worse on new ones."
        return caution if options.flags_by_cost else f"This is the threshold with the best F1. {caution}"
    if not options.guaranteed:
        return (
            f"This was tuned on these rows for {_targets_met(view)}. On new rows such a target holds only about half "
            "the time; to rely on it, ask for a guarantee."
        )
    promises = []
    if options.min_recall is not None and rule.passes_below > -math.inf:
        promises.append(f"at most {plain_percent(1 - options.min_recall)} of the {quoted(view.label)} rows are missed")
    if options.min_precision is not None and rule.high < math.inf:
        promises.append(f"at least {plain_percent(options.min_precision)} of the flags are right")
    return (
        f"With {plain_percent(options.certainty)} certainty, {listed(promises)}. {assumption(view)}" if promises else ""
    )


def assumption(view: View) -> str:
    sampling = view.basis.predictions.sampling
    units = "rows" if sampling.groups is None else "groups"
    like = "these" if view.split is None else "those that chose the rule"
    text = f"This holds as long as new {units} are like {like}, and independent of each other."
    return (
        text
        if sampling.is_simple
        else f"{text} It rests on an estimated effective number of rows, so it is approximate."
    )


def _found(label: str, cells: Confusion, in_counts: bool) -> str:
    positives, flagged = cells.tp + cells.fn, cells.tp + cells.fp
    if not positives:
        return f"No row is truly {quoted(label)}; the model flags {count(flagged, 'row')} as such."
    if not flagged:
        return f"No row is flagged as {quoted(label)}, so all {whole(positives)} such rows are missed."
    if in_counts:
        return (
            f"The model finds {whole(cells.tp)} of the {whole(positives)} {quoted(label)} rows "
            f"({percent(cells.recall.value)}) and misses {whole(cells.fn)}, with {count(cells.fp, 'false alarm')}."
        )
    return (
        f"The model finds {percent(cells.recall.value)} of the {quoted(label)} rows, "
        f"and {percent(cells.precision.value)} of the rows it flags are right."
    )


def finding(view: View) -> str:
    return explorer(view, [], live=False).now()[0] if view.band else _found(view.label, view.counts, view.is_rare)


def better_threshold(view: View) -> str:
    """What the best F1 would give, where a rare class is judged by the model's own labels or not at all."""
    if view.rule is not None or not view.is_rare:
        return ""
    tuned = replace(view, options=Options(best_f1=True), lead=None)
    rule = tuned.rule
    if rule is None or (view.has_labels and (tuned.counts.f1.value or 0) <= (view.counts.f1.value or 0)):
        return ""
    cells = tuned.counts
    return (
        f"A threshold tuned on {split_notes.choosing_rows(view)} ({rule.text}) would find {whole(cells.tp)} and miss "
        f"{whole(cells.fn)}, with {count(cells.fp, 'false alarm')}."
    )


def cell_tiles(cells: Confusion) -> list[Tile]:
    return [replace(tile, value=whole(rows)) for tile, rows in zip(CELLS, cells.cells, strict=True)]


def zone_table(view: View) -> Table:
    zones = view.zones
    columns = [
        Column("Decision", ["Pass", "Review", "Flag"]),
        Column("Rows", [zone.rows for zone in zones], whole),
        Column("Share of all rows", [zone.rows / zones.rows for zone in zones], percent),
        Column(f"Truly {quoted(view.label)}", [zone.positives for zone in zones], whole),
        Column("Other rows", [zone.others for zone in zones], whole),
    ]
    return Table("Where the band sends the rows", columns, key="zones")


def _marks(threshold: float | None, cells: Confusion) -> list[tuple[float | None, float | None]]:
    """On the ROC curve, the PR curve and the histogram."""
    precision, recall, specificity = cells.precision.value, cells.recall.value, cells.specificity.value
    points = [(None if specificity is None else 1 - specificity, recall), (recall, precision)]
    return [*((None, None) if None in point else (rounded(point[0]), rounded(point[1])) for point in points),
            (rounded(threshold), None)]  # fmt: skip


def _text(threshold: float | None) -> str:
    return "" if threshold is None or math.isinf(threshold) else exact(threshold)


def _threshold_stop(label: str, threshold: float | None, cells: Confusion, in_counts: bool) -> Stop:
    rates = [getattr(cells, metric.key) for metric in RATES]
    return Stop(
        _text(threshold),
        _found(label, cells, in_counts),
        [*map(whole, cells.cells), *(percent(rate.value) for rate in rates)],
        [*(tile.detail for tile in CELLS), *(interval(rate, percent) or "not defined" for rate in rates)],
        _marks(threshold, cells),
    )


def _passing_stop(label: str, threshold: float | None, cells: Confusion, _: bool) -> Stop:
    rows, positives = cells.fn + cells.tn, cells.tp + cells.fn
    share, missed = percent(rows / sum(cells.cells)), percent(cells.fn / positives if positives else None)
    passing = f"{count(rows, 'row')} {'passes' if rows == 1 else 'pass'}"
    sentence = (
        f"{passing}, missing {whole(cells.fn)} of the {whole(positives)} {quoted(label)} rows."
        if rows
        else "No row passes."
    )
    details = [f"{share} of rows", f"{missed} of {quoted(label)}" if positives else ""]
    values, marks = [whole(rows), whole(cells.fn)], _marks(threshold, cells)
    return Stop(_text(threshold), sentence, values, details, marks, (rows, cells.fn))


def _flagging_stop(label: str, threshold: float | None, cells: Confusion, _: bool) -> Stop:
    rows = cells.tp + cells.fp
    sentence = (
        f"{whole(rows)} {'is' if rows == 1 else 'are'} flagged, {whole(cells.tp)} rightly."
        if rows
        else "No row is flagged."
    )
    right = f"{percent(cells.precision.value)} of flags are right" if rows else ""
    details = [f"{percent(rows / sum(cells.cells))} of rows", right]
    values, marks = [whole(rows), whole(cells.fp)], _marks(threshold, cells)
    return Stop(_text(threshold), sentence, values, details, marks, (rows, cells.tp))


WriteStop = Callable[[str, float | None, Confusion, bool], Stop]


def _cells_at(question: ClassQuestion, threshold: float) -> Confusion:
    return DecisionRule(question.scale(), threshold).zones(question.sweep()).confusion


@memoized
def _stops(question: ClassQuestion, write: WriteStop, in_counts: bool) -> tuple[list[Stop], list[float]]:
    """From the lowest threshold up, with the rows that each flags."""
    sweep, scale, label = question.sweep(), question.scale(), question.model.predictions.classes[question.code]
    cuts = sweep.all.below(curves.spread_scores(sweep, STOPS)).tolist()
    shown = list(filter(math.isfinite, decision.at_cuts(sweep, scale, cuts)))
    ranked = scale.rank(np.array(shown, float))
    flagged, hits = (counts.tolist() for counts in sweep.at_least(ranked))
    distinct = {
        rows: write(label, threshold, Confusion.of(found, rows, sweep.total_events, sweep.total, spread), in_counts)
        for threshold, rows, found, spread in zip(shown, flagged, hits, sweep.spreads(ranked, "above"), strict=True)
    }
    return list(distinct.values()), list(distinct)


def explorer(view: View, charts: Sequence[Chart], live: bool = True) -> Explorer:
    """One handle, or two for a band. Unless it is `live`, it has only the current point."""
    question, rule, scale = view.classes, view.rule, view.classes.scale()

    def handle(words: tuple[str, str], tiles: Sequence[Tile], write: WriteStop, threshold: float | None) -> Handle:
        stops, flagged = _stops(question, write, view.is_rare) if live else ([], [])
        if threshold is None and not view.has_labels:
            hint, empty = "Set a threshold to see what the score finds.", len(tiles)
            unset = Stop("", hint, [MISSING] * empty, [""] * empty, [(None, None)] * len(charts))
            return Handle(*words, tiles, stops, unset, len(stops) // 2)
        cells = view.counts if threshold is None else _cells_at(question, threshold)
        nearest = int(np.abs(np.array(flagged) - cells.tp - cells.fp).argmin()) if flagged else 0
        return Handle(*words, tiles, stops, write(view.label, threshold, cells, view.is_rare), nearest)

    flag, high = f"Flag when {scale.comparison(True)}", None if rule is None else rule.high
    if rule is None or rule.low is None:
        tiles = [
            *CELLS,
            *(Tile(metric.label, "", help=f"{metric.help} The range is a 95% interval.") for metric in RATES),
        ]
        empty = "flag nothing" if rule else "model's own labels" if view.has_labels else "no threshold yet"
        one = handle((flag, empty), tiles, _threshold_stop, high)
        ends = ("flag more", "flag fewer")
        return costs.priced_decision(
            view, Explorer("decision", [one], ends, charts, scale.is_probability, sign=scale.sign)
        )
    zones: Zones = view.zones
    handles = [
        handle((f"Pass when {scale.comparison(False)}", "pass nothing"), PASSED, _passing_stop, rule.low),
        handle((flag, "flag nothing"), FLAGGED, _flagging_stop, high),
    ]
    words = (" go to review, ", f" of them {quoted(view.label)}.")
    between = Between((zones.rows, zones.positives), REVIEWED, words)
    return costs.priced_decision(
        view, Explorer("band", handles, ("pass", "flag"), charts, scale.is_probability, between, scale.sign)
    )


def blocks(view: View, charts: Sequence[Chart]) -> Iterator[Block]:
    if holds := how_it_holds(view):
        yield Notice(holds)
    yield from confirmation.around_decision(view, explorer(view, charts))
    yield Aside(better_threshold(view))
