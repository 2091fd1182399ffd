"""The decision rule's slider: its sentence, tiles and marks at every threshold."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from errdash.analyses import selections
from errdash.analyses.decision.compute import count_final_zones, has_two_rules, list_operating_points
from errdash.analyses.decision.picture import add_decision_costs
from errdash.data.cache import cached
from errdash.data.conditions import Condition
from errdash.data.questions import ClassQuestion
from errdash.evaluation.metric_table import RATES
from errdash.evaluation.model_evaluation import ModelEvaluation, without_training_rows
from errdash.evaluation.words import Words
from errdash.metrics.counts import Confusion
from errdash.policy.decision import DecisionRule, Zone, Zones
from errdash.render.blocks import (
    Between,
    Chart,
    Explorer,
    Handle,
    Stop,
    Tile,
    fill_tiles,
    format_interval,
    round_position,
)
from errdash.render.targets import Target
from errdash.wording import MISSING, count, exact, percent, reads_as_one, whole

CELLS = (
    Tile("True positives", "", "found", help="{Rows} with the positive label that were flagged.", is_main=True),
    Tile("False positives", "", "false alarms", help="{Rows} that were flagged wrongly.", is_error=True, is_main=True),
    Tile("False negatives", "", "missed", help="{Rows} with the label that were missed.", is_error=True, is_main=True),
    Tile("True negatives", "", "rightly passed", help="{Rows} without the positive label that were left alone."),
)
PASSED = (
    Tile("Passed", "", help="{Rows} that the model passes by itself."),
    Tile("Missed", "", help="{Rows} with the positive label that pass.", is_error=True, is_main=True),
)
REVIEWED = (
    Tile("Sent to review", "", help="{Rows} that a person decides.", is_main=True),
    Tile("Positives among them", "", "left to the reviewers", help="{Rows} with the positive label among those."),
)
DEFERRED = (
    Tile("Deferred", "", help="{Rows} that get the other model's answer.", is_main=True),
    replace(REVIEWED[1], detail="left to the other model"),
)
FLAGGED = (
    Tile("Flagged", "", help="{Rows} that the model flags by itself."),
    Tile("False alarms", "", help="{Rows} flagged although they lack the positive label.", is_error=True, is_main=True),
)
RATE_TILES = [
    Tile(metric.label, "", help=f"{metric.explanation} Higher is better. The range is a 95% interval.")
    for metric in RATES
]

# Writes the sentence and the tiles for some counts. `_place_stop` adds the threshold and the marks.
WriteStop = Callable[[Words, Confusion], Stop]


def describe_cells(words: Words, cells: Confusion, *, in_counts: bool) -> str:
    """Return what is found and missed. For a rare class, counts say more than rates."""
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


def write_opening(model: ModelEvaluation) -> str:
    """Return the words before a rule's own counts, where those differ from what the whole policy does with the rows."""
    return "Before the reject rule: " if has_two_rules(model) else ""


def build_cell_tiles(model: ModelEvaluation) -> list[Tile]:
    tiles, cells = fill_tiles(_target_cells(), model.words), model.decisions.counts.cells
    return [replace(tile, value=whole(rows)) for tile, rows in zip(tiles, cells, strict=True)]


def _target_cells() -> list[Tile]:
    targets = [Target.of(Condition("@cell", "=", cell)) for cell in ("tp", "fp", "fn", "tn")]
    return [replace(tile, target=target) for tile, target in zip(CELLS, targets, strict=True)]


def _target_zones(model: ModelEvaluation, tiles: Sequence[Tile], column: str) -> list[Tile]:
    """Return a band's six tiles with their rows. `column` is "@zone", or "@decision" for the whole policy."""
    positives, others = selections.split_by_label(model)
    doubtful = model.policy.doubtful_action if column == "@decision" else "review"
    targets = []
    for zone, kind in (("pass", positives), (doubtful, positives), ("flag", others)):
        in_zone = Condition(column, "=", zone)
        targets += [Target.of(in_zone), Target.of(in_zone, kind)]
    return [replace(tile, target=target) for tile, target in zip(tiles, targets, strict=True)]


def _write_rates(words: Words, cells: Confusion) -> Stop:
    rates = [getattr(cells, metric.key) for metric in RATES]
    values = [*map(whole, cells.cells), *(percent(rate.value) for rate in rates)]
    details = [*(tile.detail for tile in CELLS), *(format_interval(rate, percent) or "not defined" for rate in rates)]
    return Stop("", describe_cells(words, cells, in_counts=False), values, details, [], (cells.tp + cells.fp, cells.tp))


def _write_counts(words: Words, cells: Confusion) -> Stop:
    return replace(_write_rates(words, cells), sentence=describe_cells(words, cells, in_counts=True))


def _write_passing(words: Words, cells: Confusion) -> Stop:
    rows, positives = cells.fn + cells.tn, cells.tp + cells.fn
    passing = f"{words.count(rows)} {'passes' if reads_as_one(rows) else 'pass'}"
    missing = f"missing {whole(cells.fn)} of the {whole(positives)} {words.positives}"
    sentence = f"{passing}, {missing}." if rows else f"No {words.row} passes."
    missed_share = f"{percent(cells.fn / positives)} of {words.positive}" if positives else ""
    details = [f"{percent(rows / sum(cells.cells))} of all {words.rows}", missed_share]
    return Stop("", sentence, [whole(rows), whole(cells.fn)], details, [], (rows, cells.fn))


def _write_flagging(words: Words, cells: Confusion) -> Stop:
    rows = cells.tp + cells.fp
    flagged = f"{whole(rows)} {'is' if reads_as_one(rows) else 'are'} flagged, {whole(cells.tp)} rightly."
    sentence = flagged if rows else f"No {words.row} is flagged."
    right_share = f"{percent(cells.precision.value)} of flags are right" if rows else ""
    details = [f"{percent(rows / sum(cells.cells))} of all {words.rows}", right_share]
    return Stop("", sentence, [whole(rows), whole(cells.fp)], details, [], (rows, cells.tp))


def _place_stop(stop: Stop, threshold: float | None, cells: Confusion, opening: str) -> Stop:
    """Return the stop with its threshold, and its marks on the ROC curve, the PR curve and the histogram."""
    precision, recall, specificity = cells.precision.value, cells.recall.value, cells.specificity.value
    points = [(None if specificity is None else 1 - specificity, recall), (recall, precision)]
    marks = [(None, None) if x is None or y is None else (round_position(x), round_position(y)) for x, y in points]
    typed = "" if threshold is None or math.isinf(threshold) else exact(threshold)
    return replace(
        stop, threshold=typed, sentence=opening + stop.sentence, marks=[*marks, (round_position(threshold), None)]
    )


def _route_unanswered(cells: Confusion, unanswered: Zone, write: WriteStop) -> Confusion:
    """Return the counts to write at one end of a band, which neither passes nor flags the rows without an answer."""
    if not unanswered.rows:
        return cells
    positives, rows, flagged = cells.tp + cells.fn, sum(cells.cells), cells.tp + cells.fp
    if write is _write_passing:
        return Confusion.of(cells.tp + unanswered.positives, flagged + unanswered.positives, positives, rows)
    return Confusion.of(cells.tp, flagged - unanswered.others, positives, rows)


@cached
def _list_stops(
    question: ClassQuestion, write: WriteStop, words: Words, opening: str, unanswered: Zone
) -> tuple[list[Stop], list[float]]:
    """Return the stops from the lowest threshold up, and the rows that each flags."""
    points = list_operating_points(question)
    stops = [
        _place_stop(write(words, _route_unanswered(cells, unanswered, write)), threshold, cells, opening)
        for threshold, cells in points
    ]
    return stops, [cells.tp + cells.fp for _, cells in points]


def build_decision_explorer(model: ModelEvaluation, charts: Sequence[Chart], *, live: bool = True) -> Explorer:
    """Return one handle, or two for a band. Unless it is `live`, it has only the current point."""
    question, rule, words = model.class_question, model.policy.decision, model.words
    scale, has_labels = question.scale(), model.decisions.has_labels
    band = model.policy.band
    unanswered = Zone(0, 0) if band is None else band.count_unscored(question.sweep())

    def build_handle(
        label: str, placeholder: str, tiles: Sequence[Tile], write: WriteStop, threshold: float | None
    ) -> Handle:
        opening = "" if write is _write_flagging else write_opening(model)
        stops, flagged = _list_stops(question, write, words, opening, unanswered) if live else ([], [])
        if not has_labels:
            hint = "Set a threshold to see what the score finds."
            unset = Stop("", hint, [MISSING] * len(tiles), [""] * len(tiles), [(None, None)] * len(charts))
            return Handle(label, placeholder, fill_tiles(tiles, words), stops, unset, len(stops) // 2)
        if threshold is None:
            cells = model.decisions.counts
        else:
            cells = DecisionRule(scale, threshold).zones(question.sweep()).confusion
        nearest = int(np.abs(np.array(flagged) - cells.tp - cells.fp).argmin()) if flagged else 0
        current = _place_stop(write(words, _route_unanswered(cells, unanswered, write)), threshold, cells, opening)
        return Handle(label, placeholder, fill_tiles(tiles, words), stops, current, nearest)

    flag_when = f"Flag when {words.scored(scale.comparison(True))}"
    if rule is None or rule.low is None:
        placeholder = "flag nothing" if rule else "model's predictions" if has_labels else "no threshold yet"
        write = _write_counts if model.is_rare else _write_rates
        tiles = [*(_target_cells() if has_labels else CELLS), *RATE_TILES]
        handles = [build_handle(flag_when, placeholder, tiles, write, rule.high if rule else None)]
        key, ends, between = "decision", ("flag more", "flag fewer"), None
    else:
        pass_when = f"Pass when {words.scored(scale.comparison(False))}"
        tiles = _target_zones(model, [*PASSED, *_choose_middle_tiles(words), *FLAGGED], "@zone")
        handles = [
            build_handle(pass_when, "pass nothing", tiles[:2], _write_passing, rule.low),
            build_handle(flag_when, "flag nothing", tiles[4:], _write_flagging, rule.high),
        ]
        key, ends, between = "band", ("pass", "flag"), _build_between(words, model.decisions.routed_zones, tiles[2:4])
    explorer = Explorer(key, handles, ends, charts, scale.is_probability, between, scale.sign, moves_decision=True)
    return add_decision_costs(model, explorer)


def _choose_middle_tiles(words: Words) -> Sequence[Tile]:
    return DEFERRED if words.defers else REVIEWED


def _build_between(words: Words, zones: Zones, tiles: Sequence[Tile]) -> Between:
    after_counts = (f" go to {words.taker}, ", f" of them {words.positive}.")
    reviewed, positives = fill_tiles(tiles, words)
    reviewed = replace(reviewed, detail=f"of all {words.count(zones.rows)}")
    return Between((zones.rows, zones.positives), [reviewed, positives], after_counts)


def build_final_tiles(model: ModelEvaluation) -> list[Tile]:
    """Return the counts after both rules. Where they leave out training rows, no selection has the same rows."""
    _, tiles = summarize_zones(model.words, count_final_zones(without_training_rows(model).decisions))
    return tiles if model.has_training_rows else _target_zones(model, tiles, "@decision")


def summarize_zones(words: Words, zones: Zones) -> tuple[str, list[Tile]]:
    """Return the sentence and the tiles of a band's slider, for any three zones."""
    not_passed = zones.rows - zones.passed.rows
    at_low_end = Confusion.of(zones.positives - zones.passed.positives, not_passed, zones.positives, zones.rows)
    sides = (PASSED, _write_passing(words, at_low_end)), (FLAGGED, _write_flagging(words, zones.confusion))
    handles = [Handle("", "", fill_tiles(tiles, words), [], stop, 0) for tiles, stop in sides]
    between = _build_between(words, zones, _choose_middle_tiles(words))
    return Explorer("band", handles, ("", ""), [], is_probability=False, between=between).now()
