"""The decision in force, in words: what it is, how it came about, and what it does to the positive label's rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from errdash.analyses.confirmation import present as confirmation
from errdash.analyses.decision import costs, picturing
from errdash.analyses.decision.policy_line import describe_targets
from errdash.data.cache import cached
from errdash.data.questions import ClassQuestion
from errdash.evaluation import row_notes
from errdash.evaluation.metric_table import RATES
from errdash.evaluation.model_evaluation import ModelEvaluation, evaluate_model
from errdash.evaluation.words import Words
from errdash.metrics import curves
from errdash.metrics.counts import Confusion
from errdash.options import TARGETS, Options
from errdash.policy import decision
from errdash.policy.decision import DecisionRule, Zones
from errdash.render.blocks import (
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
    fill_tiles,
    format_interval,
    round_position,
)
from errdash.wording import MISSING, capital, count, exact, listed, percent, plain_percent, whole

STOPS = 500

CELLS = (
    Tile("True positives", "", "found", help="{Rows} with the positive label that were flagged.", is_main=True),
    Tile(
        "False positives",
        "",
        "false alarms",
        help="{Rows} flagged although they lack the label.",
        is_error=True,
        is_main=True,
    ),
    Tile(
        "False negatives",
        "",
        "missed",
        help="{Rows} with the positive label that were missed.",
        is_error=True,
        is_main=True,
    ),
    Tile("True negatives", "", "rightly passed", help="{Rows} without the positive label that were left alone."),
)
PASSED = (
    Tile("Passed", "", help="{Rows} below the band, which nobody looks at."),
    Tile("Missed", "", help="{Rows} with the positive label that pass.", is_error=True, is_main=True),
)
REVIEWED = (
    Tile("Sent to review", "", "{rows}", help="{Rows} within the band, which a person decides.", is_main=True),
    Tile("Positives among them", "", "left to the reviewers", help="{Rows} with the positive label among those."),
)
FLAGGED = (
    Tile("Flagged", "", help="{Rows} above the band, which are flagged without a review."),
    Tile("False alarms", "", help="{Rows} flagged although they lack the positive label.", is_error=True, is_main=True),
)


def how_it_holds(model: ModelEvaluation) -> str:
    return f"{costs.decision_sentence(model)} {_on_new_rows(model)}".strip()


def _on_new_rows(model: ModelEvaluation) -> str:
    """What to expect of the rule on new rows. Empty for one that was set by hand."""
    options, rule = model.options, model.policy.decision
    if rule is None or options.has("threshold", "band"):
        return ""
    if model.split is not None and not options.guaranteed:
        return ""  # the confirmation says what became of it
    if not options.has(*TARGETS):
        caution = f"It was chosen on these {model.words.rows}, so expect it to do slightly worse on new ones."
        return caution if options.flags_by_cost else f"This is the threshold with the best F1. {caution}"
    if not options.guaranteed:
        return (
            f"This was tuned on these {model.words.rows} for {describe_targets(model)}. "
            f"On new {model.words.rows} such a target holds only about half "
            "the time; to rely on it, ask for a guarantee."
        )
    promises = []
    if options.min_recall is not None and rule.passes_below > -math.inf:
        promises.append(f"at most {plain_percent(1 - options.min_recall)} of the {model.words.positives} are missed")
    if options.min_precision is not None and rule.high < math.inf:
        promises.append(f"at least {plain_percent(options.min_precision)} of the flags are right")
    return (
        f"With {plain_percent(options.certainty)} certainty, {listed(promises)}. {assumption(model)}"
        if promises
        else ""
    )


def assumption(model: ModelEvaluation) -> str:
    sampling = model.tuning_rows.sampling
    units = model.words.rows if sampling.groups is None else "groups"
    like = "these" if model.split is None else "those that chose the rule"
    text = f"This holds as long as new {units} are like {like}, and independent of each other."
    return (
        text
        if sampling.is_simple
        else f"{text} It rests on an estimated effective number of {model.words.rows}, so it is approximate."
    )


def _found(words: Words, cells: Confusion, in_counts: bool) -> str:
    positives, flagged = cells.tp + cells.fn, cells.tp + cells.fp
    if not positives:
        return f"No {words.row} is truly {words.positive}; the model flags {words.count(flagged)} as such."
    if not flagged:
        return f"No {words.row} is flagged as {words.positive}, so all {whole(positives)} such {words.rows} are missed."
    if in_counts:
        return (
            f"The model finds {whole(cells.tp)} of the {whole(positives)} {words.positives} "
            f"({percent(cells.recall.value)}) and misses {whole(cells.fn)}, with {count(cells.fp, 'false alarm')}."
        )
    return (
        f"The model finds {percent(cells.recall.value)} of the {words.positives}, "
        f"and {percent(cells.precision.value)} of the {words.rows} it flags are right."
    )


def finding(model: ModelEvaluation) -> str:
    return (
        explorer(model, [], live=False).now()[0]
        if model.policy.band
        else _found(model.words, model.decisions.counts, model.is_rare)
    )


def better_threshold(model: ModelEvaluation) -> str:
    """What the best F1 would give, where a rare class is judged by the model's own labels or not at all."""
    if model.policy.decision is not None or not model.is_rare:
        return ""
    tuned = evaluate_model(model, Options(best_f1=True))
    rule = tuned.policy.decision
    if rule is None or (
        model.decisions.has_labels and (tuned.decisions.counts.f1.value or 0) <= (model.decisions.counts.f1.value or 0)
    ):
        return ""
    cells = tuned.decisions.counts
    return (
        f"A threshold tuned on {row_notes.name_tuning_rows(model)} ({model.words.scored(rule.text)}) "
        f"would find {whole(cells.tp)} and miss "
        f"{whole(cells.fn)}, with {count(cells.fp, 'false alarm')}."
    )


def cell_tiles(model: ModelEvaluation) -> list[Tile]:
    return [
        replace(tile, value=whole(rows))
        for tile, rows in zip(fill_tiles(CELLS, model.words), model.decisions.counts.cells, strict=True)
    ]


def zone_table(model: ModelEvaluation) -> Table:
    zones = model.decisions.zones
    columns = [
        Column("Decision", ["Pass", "Review", "Flag"]),
        Column(capital(model.words.rows), [zone.rows for zone in zones], whole),
        Column(f"Share of all {model.words.rows}", [zone.rows / zones.rows for zone in zones], percent),
        Column(f"Truly {model.words.positive}", [zone.positives for zone in zones], whole),
        Column(f"Other {model.words.rows}", [zone.others for zone in zones], whole),
    ]
    return Table(f"Where the band sends the {model.words.rows}", columns, key="zones")


def _marks(threshold: float | None, cells: Confusion) -> list[tuple[float | None, float | None]]:
    """On the ROC curve, the PR curve and the histogram."""
    precision, recall, specificity = cells.precision.value, cells.recall.value, cells.specificity.value
    points = [(None if specificity is None else 1 - specificity, recall), (recall, precision)]
    return [*((None, None) if None in point else (round_position(point[0]), round_position(point[1])) for point in points),
            (round_position(threshold), None)]  # fmt: skip


def _text(threshold: float | None) -> str:
    return "" if threshold is None or math.isinf(threshold) else exact(threshold)


def _threshold_stop(words: Words, threshold: float | None, cells: Confusion, in_counts: bool) -> Stop:
    rates = [getattr(cells, metric.key) for metric in RATES]
    return Stop(
        _text(threshold),
        _found(words, cells, in_counts),
        [*map(whole, cells.cells), *(percent(rate.value) for rate in rates)],
        [*(tile.detail for tile in CELLS), *(format_interval(rate, percent) or "not defined" for rate in rates)],
        _marks(threshold, cells),
        (cells.tp + cells.fp, cells.tp),
    )


def _passing_stop(words: Words, threshold: float | None, cells: Confusion, _: bool) -> Stop:
    rows, positives = cells.fn + cells.tn, cells.tp + cells.fn
    share, missed = percent(rows / sum(cells.cells)), percent(cells.fn / positives if positives else None)
    passing = f"{words.count(rows)} {'passes' if rows == 1 else 'pass'}"
    sentence = (
        f"{passing}, missing {whole(cells.fn)} of the {whole(positives)} {words.positives}."
        if rows
        else f"No {words.row} passes."
    )
    details = [f"{share} of {words.rows}", f"{missed} of {words.positive}" if positives else ""]
    values, marks = [whole(rows), whole(cells.fn)], _marks(threshold, cells)
    return Stop(_text(threshold), sentence, values, details, marks, (rows, cells.fn))


def _flagging_stop(words: Words, threshold: float | None, cells: Confusion, _: bool) -> Stop:
    rows = cells.tp + cells.fp
    sentence = (
        f"{whole(rows)} {'is' if rows == 1 else 'are'} flagged, {whole(cells.tp)} rightly."
        if rows
        else f"No {words.row} is flagged."
    )
    right = f"{percent(cells.precision.value)} of flags are right" if rows else ""
    details = [f"{percent(rows / sum(cells.cells))} of {words.rows}", right]
    values, marks = [whole(rows), whole(cells.fp)], _marks(threshold, cells)
    return Stop(_text(threshold), sentence, values, details, marks, (rows, cells.tp))


WriteStop = Callable[[Words, float | None, Confusion, bool], Stop]


def _cells_at(question: ClassQuestion, threshold: float) -> Confusion:
    return DecisionRule(question.scale(), threshold).zones(question.sweep()).confusion


@cached
def _stops(question: ClassQuestion, write: WriteStop, words: Words, in_counts: bool) -> tuple[list[Stop], list[float]]:
    """From the lowest threshold up, with the rows that each flags."""
    sweep, scale = question.sweep(), question.scale()
    cuts = sweep.all.below(curves.spread_scores(sweep, STOPS)).tolist()
    shown = list(filter(math.isfinite, decision.thresholds_at_cuts(sweep, scale, cuts)))
    ranked = scale.rank(np.array(shown, float))
    flagged, hits = (counts.tolist() for counts in sweep.at_least(ranked))
    distinct = {
        rows: write(words, threshold, Confusion.of(found, rows, sweep.total_events, sweep.total, spread), in_counts)
        for threshold, rows, found, spread in zip(shown, flagged, hits, sweep.spreads(ranked, "above"), strict=True)
    }
    return list(distinct.values()), list(distinct)


def explorer(model: ModelEvaluation, charts: Sequence[Chart], live: bool = True) -> Explorer:
    """One handle, or two for a band. Unless it is `live`, it has only the current point."""
    question, rule, scale = model.class_question, model.policy.decision, model.class_question.scale()

    def handle(texts: tuple[str, str], tiles: Sequence[Tile], write: WriteStop, threshold: float | None) -> Handle:
        stops, flagged = _stops(question, write, model.words, model.is_rare) if live else ([], [])
        if threshold is None and not model.decisions.has_labels:
            hint, empty = "Set a threshold to see what the score finds.", len(tiles)
            unset = Stop("", hint, [MISSING] * empty, [""] * empty, [(None, None)] * len(charts))
            return Handle(*texts, fill_tiles(tiles, model.words), stops, unset, len(stops) // 2)
        cells = model.decisions.counts if threshold is None else _cells_at(question, threshold)
        nearest = int(np.abs(np.array(flagged) - cells.tp - cells.fp).argmin()) if flagged else 0
        return Handle(
            *texts, fill_tiles(tiles, model.words), stops, write(model.words, threshold, cells, model.is_rare), nearest
        )

    flag, high = f"Flag when {model.words.scored(scale.comparison(True))}", None if rule is None else rule.high
    if rule is None or rule.low is None:
        tiles = [
            *CELLS,
            *(
                Tile(metric.label, "", help=f"{metric.explanation} Higher is better. The range is a 95% interval.")
                for metric in RATES
            ),
        ]
        empty = "flag nothing" if rule else "model's own labels" if model.decisions.has_labels else "no threshold yet"
        one = handle((flag, empty), tiles, _threshold_stop, high)
        ends = ("flag more", "flag fewer")
        return costs.priced_decision(
            model, Explorer("decision", [one], ends, charts, scale.is_probability, sign=scale.sign)
        )
    zones: Zones = model.decisions.zones
    handles = [
        handle(
            (f"Pass when {model.words.scored(scale.comparison(False))}", "pass nothing"),
            PASSED,
            _passing_stop,
            rule.low,
        ),
        handle((flag, "flag nothing"), FLAGGED, _flagging_stop, high),
    ]
    words = (" go to review, ", f" of them {model.words.positive}.")
    between = Between((zones.rows, zones.positives), fill_tiles(REVIEWED, model.words), words)
    return costs.priced_decision(
        model, Explorer("band", handles, ("pass", "flag"), charts, scale.is_probability, between, scale.sign)
    )


def blocks(model: ModelEvaluation, charts: Sequence[Chart]) -> Iterator[Block]:
    if holds := how_it_holds(model):
        yield Notice(holds)
    yield from confirmation.around_decision(model, picturing.with_decision(model, explorer(model, charts)))
    yield Aside(better_threshold(model))
