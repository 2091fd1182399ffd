"""A rule's picture and its cost, at every stop of a slider."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from errdash.analyses import selections
from errdash.analyses.decision.compute import count_final_zones, has_two_rules, is_about_label
from errdash.analyses.decision.policy_line import describe_before_review, name_decided_rows
from errdash.analyses.rejection.compute import count_accepted_by_label
from errdash.data.conditions import Condition, Where
from errdash.data.dataset import class_totals
from errdash.evaluation import rule_costs
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array
from errdash.metrics.thresholds import RuleCost
from errdash.policy import costs
from errdash.render.blocks import Explorer, Handle, Stop, Tile, fill_tiles
from errdash.render.picture import Lane, Picture
from errdash.render.targets import Target
from errdash.wording import percent

PASS = Lane("pass", "pass", ("missed", "rightly passed"))
REVIEW = Lane("review", "go to review")
FLAG = Lane("flag", "flagged", ("found", "wrongly flagged"))
ACCEPT = Lane("pass", "accepted", ("slip through", "right"))
CATCH = Lane("review", "go to review", ("caught", "right anyway"))
EVERY_ROW = Lane("pass", "in all", ("wrong", "right"))

FLAGGING_COST = Tile("Cost", "", help="The total cost of the misses and the false alarms.")
MISS_COST = Tile("Cost of misses", "", help="The total cost of the positive label's {rows} that pass.")
ALARM_COST = Tile("Cost of false alarms", "", help="The total cost of the {rows} that are flagged wrongly.")
REVIEWING_COST = Tile("Cost", "", help="The total cost of the accepted errors and the reviews.")
DEFERRING_COST = Tile("Cost", "", help="The total cost of both models' errors and of the deferred {rows}.")


def _name_taker(model: ModelEvaluation, lanes: Sequence[Lane]) -> list[Lane]:
    """Another model may err too, so an error that reaches it is not yet caught."""
    deferred = Lane("review", f"go to {model.words.taker}")
    return [deferred if lane.key == "review" and model.words.defers else lane for lane in lanes]


def _draw_by_label(model: ModelEvaluation, lanes: Sequence[Lane], counts: Sequence[float] = ()) -> Picture:
    totals, words = class_totals(model.test_rows).tolist(), model.words
    rest = lanes.index(REVIEW if REVIEW in lanes else PASS)
    lanes = _name_taker(model, lanes)
    return Picture(words.rows, (words.positive, "others"), lanes, sum(totals), totals[model.positive], counts, rest)


def _draw_by_error(model: ModelEvaluation, lanes: Sequence[Lane]) -> Picture:
    matrix = model.decisions.matrix
    rows, errors = float(matrix.total), float(matrix.total - matrix.right.sum())
    return Picture(
        name_decided_rows(model), ("wrong", "right"), _name_taker(model, lanes), rows, errors, (), len(lanes) - 1
    )


def draw_without_review(model: ModelEvaluation) -> Picture:
    if not is_about_label(model):
        return _draw_by_error(model, [EVERY_ROW])
    cells = model.decisions.counts
    return _draw_by_label(model, (PASS, FLAG), (cells.tp + cells.fp, cells.tp))


def draw_final_zones(model: ModelEvaluation) -> Picture:
    """Return where all rows end, after both rules."""
    zones = count_final_zones(model.decisions)
    return _draw_by_label(model, (PASS, REVIEW, FLAG), (*zones.passed, *zones.flagged))


def _add_targets(picture: Picture, lanes: Sequence[Where], kinds: tuple[Condition, Condition]) -> Picture:
    targets = []
    for lane in lanes:
        targets += [Target.of(*lane), *(Target.of(*lane, kind) for kind in kinds)]
    return replace(picture, targets=targets)


def add_decision_picture(model: ModelEvaluation, explorer: Explorer) -> Explorer:
    picture = _draw_by_label(model, (PASS, REVIEW, FLAG) if explorer.between else (PASS, FLAG))
    if model.decisions.has_labels:
        zones = [(selections.select_zone(model, lane.key),) for lane in picture.lanes]
        picture = _add_targets(picture, zones, selections.split_by_label(model))
    if has_two_rules(model):
        picture = replace(picture, noun=f"{picture.noun}, before the reject rule", note=describe_before_review(model))
    extremes = ("with nothing flagged", "with everything flagged")
    return _add_picture(model, explorer, picture, rule_costs.price_decision(model), extremes)


def add_review_picture(
    model: ModelEvaluation, explorer: Explorer, note: str = "", sides: tuple[Where, Where] | None = None
) -> Explorer:
    """`sides` select the accepted and the reviewed rows.

    With two classes and no band, an accepted row is shown as passed or as flagged.
    """
    if model.has_classes and len(model.decisions.classes) == 2 and not model.policy.band:
        picture = _draw_by_label(model, (PASS, REVIEW, FLAG))
        if sides is not None:
            accepted, reviewed = sides
            passed, flagged = ((*accepted, selections.select_zone(model, zone)) for zone in ("pass", "flag"))
            picture = _add_targets(picture, [passed, reviewed, flagged], selections.split_by_label(model))
        (handle,) = explorer.handles
        stops = [handle.current, *handle.stops]
        counts = count_accepted_by_label(model.decisions, _read_thresholds(stops)).tolist()
        current, *others = (replace(stop, counts=tuple(lanes)) for stop, lanes in zip(stops, counts, strict=True))
        explorer = replace(explorer, handles=[replace(handle, current=current, stops=others)])
    else:
        picture = _add_targets(
            _draw_by_error(model, (ACCEPT, CATCH)), sides or (), (selections.WRONG, selections.RIGHT)
        )
    extremes = ("with no review", "with everything reviewed")
    cost = None if model.words.defers else rule_costs.price_review(model)  # a cascade's rests on errors not pictured
    return _add_picture(model, explorer, replace(picture, note=note), cost, extremes)


def _add_picture(
    model: ModelEvaluation, explorer: Explorer, picture: Picture, cost: RuleCost | None, extremes: tuple[str, str]
) -> Explorer:
    picture = replace(picture, counts=[rows for handle in explorer.handles for rows in handle.current.counts])
    if cost is None:
        return replace(explorer, picture=picture)
    money = model.words.money

    def add_money(stop: Stop) -> Stop:
        return replace(stop, money=money(stop.cost))

    handles = [
        replace(handle, current=add_money(handle.current), stops=list(map(add_money, handle.stops)))
        for handle in explorer.handles
    ]
    rival_cost, rival_name = _find_cheaper_extreme(cost, *extremes)
    amounts = [(handle.tiles[-1].label, handle.current.money) for handle in handles]
    unpriced = f"without {'the deferred' if model.words.defers else 'the reviews'}, " if explorer.between else ""
    rival = f"{unpriced}against {money(rival_cost)} {rival_name}"
    return replace(explorer, handles=handles, picture=replace(picture, money=amounts, rival=rival))


def add_decision_costs(model: ModelEvaluation, explorer: Explorer) -> Explorer:
    cost, rule = rule_costs.price_decision(model), model.policy.decision
    if cost is None or rule is None:
        return explorer
    curve = costs.flagging_curve(model.class_question, model.options)
    passing, flagging = explorer.handles[0], explorer.handles[-1]
    misses = curve.below(rule.scale.rank(_read_thresholds(passing.stops)))
    alarms = curve.at_least(rule.scale.rank(_read_thresholds(flagging.stops)))
    if explorer.between is None:
        rival = _find_cheaper_extreme(cost, "the cost of no flags", "the cost of all flags")
        handles = [_add_cost_tile(model, flagging, FLAGGING_COST, misses + alarms, cost.total, rival)]
    else:
        handles = [
            _add_cost_tile(model, passing, MISS_COST, misses, curve.below(rule.ranked(rule.passes_below))),
            _add_cost_tile(model, flagging, ALARM_COST, alarms, curve.at_least(rule.ranked(rule.high))),
        ]
    return replace(explorer, handles=handles)


def add_review_costs(model: ModelEvaluation, explorer: Explorer) -> Explorer:
    if (cost := rule_costs.price_review(model)) is None:
        return explorer
    (handle,), question = explorer.handles, model.decisions.error_question
    limits = question.scale().rank(_read_thresholds(handle.stops))
    totals = rule_costs.trace_review_costs(model).total_accepting(limits)
    if model.words.defers:
        tile, rival = DEFERRING_COST, _find_cheaper_extreme(cost, "deferring none", "deferring all")
    else:
        tile, rival = REVIEWING_COST, _find_cheaper_extreme(cost, "no review", "reviewing all")
    return replace(explorer, handles=[_add_cost_tile(model, handle, tile, totals, cost.total, rival)])


def _add_cost_tile(
    model: ModelEvaluation, handle: Handle, tile: Tile, totals: Array, now: float, rival: tuple[float, str] = (0, "")
) -> Handle:
    words, (rival_cost, rival_name) = model.words, rival

    def add_cost(stop: Stop, total: float) -> Stop:
        detail = f"{percent(total / rival_cost)} of {rival_name}" if rival_cost else ""
        return replace(stop, values=[*stop.values, words.money(total)], details=[*stop.details, detail], cost=total)

    tiles, stops = [*handle.tiles, *fill_tiles([tile], words)], list(map(add_cost, handle.stops, totals))
    return replace(handle, tiles=tiles, stops=stops, current=add_cost(handle.current, now))


def _read_thresholds(stops: Sequence[Stop]) -> Array:
    return np.array([float(stop.threshold or "nan") for stop in stops])


def _find_cheaper_extreme(cost: RuleCost, all_below: str, all_above: str) -> tuple[float, str]:
    """Return the cost and the name of the cheaper of the two rules that need no model."""
    return min((cost.all_below, all_below), (cost.all_above, all_above))
