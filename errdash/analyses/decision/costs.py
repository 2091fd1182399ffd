"""What the rules cost, in a sentence and in a tile that follows the slider."""

from dataclasses import replace

import numpy as np

from errdash.data.dataset import class_totals
from errdash.evaluation import rule_costs
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array
from errdash.metrics.thresholds import RuleCost
from errdash.policy import costs
from errdash.render.blocks import Explorer, Handle, Stop, Tile, fill_tiles
from errdash.wording import percent, quoted, whole

FLAGGING = Tile("Cost", "", help="The total cost of the misses and the false alarms.")
MISSES = Tile("Cost of misses", "", help="The total cost of the positive label's {rows} that pass.")
FALSE_ALARMS = Tile("Cost of false alarms", "", help="The total cost of the {rows} that are flagged wrongly.")
REVIEWING = Tile("Cost", "", help="The total cost of the accepted errors and the reviews.")


def _each(model: ModelEvaluation, cost: costs.Cost) -> str:
    return f"its {quoted(cost)}" if isinstance(cost, str) else model.words.price(cost)


def _over(model: ModelEvaluation) -> str:
    if model.test_rows.sampling.weights is None:
        return f"over these {model.words.rows}"
    return f"over {model.words.count(class_totals(model.test_rows).sum())} by weight"


def decision_sentence(model: ModelEvaluation) -> str:
    """Empty unless the decision is priced."""
    bill, options, rule = rule_costs.price_decision(model), model.options, model.policy.decision
    if bill is None:
        return ""
    cheapest = (
        "the cheapest threshold" if model.split is None else "the threshold that was cheapest where it was chosen"
    )
    # A report's slider can move away from it, so the sentence says which rule it means.
    named = "the model" if rule is None else f"the rule ({model.words.scored(rule.text)})"
    subject = cheapest if options.flags_by_cost else "the band, without its reviews," if model.policy.band else named
    return (
        f"Where a miss costs {_each(model, options.fn_cost)} and a false alarm "
        f"{_each(model, options.fp_cost)}, {subject} costs "
        f"{model.words.money(bill.total)} {_over(model)}, "
        f"against {model.words.money(bill.all_below)} with no {model.words.row} flagged and "
        f"{model.words.money(bill.all_above)} with every {model.words.row} flagged."
    ) + (
        f" Its {whole(model.decisions.zones.reviewed.rows)} reviews cost extra, and are taken to be right."
        if model.policy.band
        else ""
    )


def review_sentence(model: ModelEvaluation) -> str:
    """Empty unless the reject rule is priced."""
    bill, options = rule_costs.price_review(model), model.options
    if bill is None:
        return ""
    return (
        f"Where an error costs {_each(model, options.error_cost)} and a review "
        f"{_each(model, options.review_cost)}, the rule costs "
        f"{model.words.money(bill.total)} {_over(model)}, against {model.words.money(bill.all_below)} with no review and "
        f"{model.words.money(bill.all_above)} with every {model.words.row} reviewed."
    )


def _thresholds(handle: Handle) -> Array:
    return np.array([float(stop.threshold) for stop in handle.stops])


def _to_beat(bill: RuleCost, all_below: str, all_above: str) -> tuple[float, str]:
    """The cheaper of the two rules that need no model."""
    return min((bill.all_below, all_below), (bill.all_above, all_above))


def _with_tile(
    model: ModelEvaluation, handle: Handle, tile: Tile, totals: Array, now: float, rival: float = 0, of: str = ""
) -> Handle:
    def priced(stop: Stop, total: float) -> Stop:
        detail = f"{percent(total / rival)} of {of}" if rival else ""
        return replace(
            stop, values=[*stop.values, model.words.money(total)], details=[*stop.details, detail], cost=total
        )

    stops = list(map(priced, handle.stops, totals))
    return replace(
        handle,
        tiles=[*handle.tiles, *fill_tiles([tile], model.words)],
        stops=stops,
        current=priced(handle.current, now),
    )


def priced_decision(model: ModelEvaluation, explorer: Explorer) -> Explorer:
    bill, rule = rule_costs.price_decision(model), model.policy.decision
    if bill is None or rule is None:
        return explorer
    ledger = costs.flagging_curve(model.class_question, model.options)
    low, high = (rule.scale.rank(_thresholds(explorer.handles[end])) for end in (0, -1))
    misses, alarms = ledger.below(low), ledger.at_least(high)
    first, *band = explorer.handles
    if not band:
        rival = _to_beat(bill, "the cost of no flags", "the cost of all flags")
        return replace(explorer, handles=[_with_tile(model, first, FLAGGING, misses + alarms, bill.total, *rival)])
    passing = _with_tile(model, first, MISSES, misses, ledger.below(rule.ranked(rule.passes_below)))
    flagging = _with_tile(model, band[0], FALSE_ALARMS, alarms, ledger.at_least(rule.ranked(rule.high)))
    return replace(explorer, handles=[passing, flagging])


def priced_review(model: ModelEvaluation, explorer: Explorer) -> Explorer:
    bill, (handle,) = rule_costs.price_review(model), explorer.handles
    if bill is None:
        return explorer
    totals = costs.reviewing_curve(model.decisions.error_question, model.options).total_accepting(
        model.decisions.error_question.scale().rank(_thresholds(handle))
    )
    return replace(
        explorer,
        handles=[
            _with_tile(model, handle, REVIEWING, totals, bill.total, *_to_beat(bill, "no review", "reviewing all"))
        ],
    )
