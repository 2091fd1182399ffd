"""Which picture a rule gets, with its counts and its money at every stop of a slider."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from errdash.data.dataset import class_totals
from errdash.evaluation import rule_costs
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.thresholds import RuleCost
from errdash.render.blocks import Explorer, Handle, Stop
from errdash.render.picture import Lane, Picture

PASS = Lane("pass", "pass", ("missed", "rightly passed"))
REVIEW = Lane("review", "go to review")
FLAG = Lane("flag", "flagged", ("found", "wrongly flagged"))
ACCEPT = Lane("pass", "accepted", ("slip through", ""))
CATCH = Lane("review", "go to review", ("caught", ""))


def is_about_label(model: ModelEvaluation) -> bool:
    return model.has_classes and (len(model.decisions.classes) == 2 or model.is_rare)


def of_label(model: ModelEvaluation, lanes: Sequence[Lane], counts: Sequence[float], rest: int = 1) -> Picture:
    rows, words = class_totals(model.test_rows).tolist(), model.words
    return Picture(words.rows, (words.positive, "others"), lanes, sum(rows), rows[model.positive], counts, rest)


def of_errors(model: ModelEvaluation, lanes: Sequence[Lane], counts: Sequence[float], rest: int = 1) -> Picture:
    matrix, noun = model.decisions.matrix, model.words.rows + (" that the band decides" if model.policy.band else "")
    rows = float(matrix.total)
    return Picture(noun, ("wrong", "right"), lanes, rows, rows - float(matrix.right.sum()), counts, rest)


def unmoved(model: ModelEvaluation, by_label: bool) -> Picture:
    """The model's own labels, with no review."""
    if by_label:
        return of_label(
            model, (PASS, FLAG), (model.decisions.counts.tp + model.decisions.counts.fp, model.decisions.counts.tp), 0
        )
    return of_errors(model, [ACCEPT], (), 0)


def with_decision(model: ModelEvaluation, explorer: Explorer) -> Explorer:
    is_band = len(explorer.handles) > 1
    picture = of_label(model, (PASS, REVIEW, FLAG), ()) if is_band else of_label(model, (PASS, FLAG), (), 0)
    rivals = ("with nothing flagged", "with everything flagged")
    return _shown(model, explorer, picture, rule_costs.price_decision(model), rivals)


def with_review(model: ModelEvaluation, explorer: Explorer) -> Explorer:
    """With two classes, an accepted row passes or is flagged."""
    picture = of_errors(model, (ACCEPT, CATCH), ())
    if model.has_classes and len(model.decisions.classes) == 2 and not model.policy.band:
        picture = of_label(model, (PASS, REVIEW, FLAG), ())
        explorer = replace(explorer, handles=[_by_label(model, explorer.handles[0])])
    return _shown(
        model, explorer, picture, rule_costs.price_review(model), ("with no review", "with everything reviewed")
    )


def _by_label(model: ModelEvaluation, handle: Handle) -> Handle:
    """The accepted errors are the positives that pass and the others that are flagged."""
    stops, question, code = [handle.current, *handle.stops], model.decisions.error_question, model.decisions.positive
    shown = np.array([float(stop.threshold or "nan") for stop in stops])
    limits, sweeps = question.scale().rank(shown), question.sweeps_by_class()
    (positives, missed), (others, alarms) = (
        [np.where(np.isnan(shown), 0, rows) for rows in sweeps[at].at_most(limits)] for at in (code, 1 - code)
    )
    found = positives - missed
    counts = np.c_[others - alarms + missed, missed, found + alarms, found].tolist()
    current, *rest = (replace(stop, counts=tuple(lanes)) for stop, lanes in zip(stops, counts, strict=True))
    return replace(handle, current=current, stops=rest)


def _shown(
    model: ModelEvaluation, explorer: Explorer, picture: Picture, bill: RuleCost | None, rivals: tuple[str, str]
) -> Explorer:
    picture = replace(picture, counts=[rows for handle in explorer.handles for rows in handle.current.counts])
    if bill is None:
        return replace(explorer, picture=picture)
    money, scale = model.words.money, picture.per / picture.rows

    def priced(stop: Stop) -> Stop:
        return replace(stop, money=money(stop.cost * scale))

    handles = [
        replace(handle, current=priced(handle.current), stops=list(map(priced, handle.stops)))
        for handle in explorer.handles
    ]
    cheaper, how = min(zip((bill.all_below, bill.all_above), rivals, strict=True))
    amounts = [(handle.tiles[-1].label, handle.current.money) for handle in handles]
    unpriced = ", without the reviews" if len(handles) > 1 else ""
    rival = f"for every {picture.per:,}{unpriced}, against {money(cheaper * scale)} {how}"
    return replace(explorer, handles=handles, picture=replace(picture, money=amounts, rival=rival))
