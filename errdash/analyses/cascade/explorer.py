"""A cascade's slider and its picture: accuracy against the share deferred, or against the price."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from errdash.analyses.cascade import compute
from errdash.analyses.cascade.compute import Point, Prospects
from errdash.analyses.decision.picture import add_review_costs
from errdash.analyses.rejection.compute import list_reject_points
from errdash.data.cache import cached
from errdash.data.conditions import Condition
from errdash.evaluation.model_evaluation import ModelEvaluation, without_training_rows
from errdash.evaluation.words import Words
from errdash.policy import deferral
from errdash.policy.cascade import HIGHEST, Cascade, CascadeCurve
from errdash.policy.policy import Decisions
from errdash.policy.rejection import RejectRule
from errdash.render import style
from errdash.render.blocks import Chart, Explorer, Handle, Stop, Tile, add_sign, round_position
from errdash.render.style import Trace, escape_text, to_float32
from errdash.render.targets import Target
from errdash.wording import capital, exact, percent, quoted, whole

POINTS = 400  # of the curve


@dataclass(frozen=True)
class Terms:
    """What the words about a cascade depend on, small enough to be part of a cache key."""

    words: Words
    first: str
    cascade: Cascade
    alone: tuple[float, float]  # each model's accuracy

    @classmethod
    def of(cls, model: ModelEvaluation) -> "Terms":
        assert model.policy.cascade is not None
        alone = compute.find_prospects(compute.decide_unseen_rows(model)).alone
        return cls(model.words, model.name, model.policy.cascade, alone)

    @property
    def names(self) -> tuple[str, str]:
        return quoted(self.first), quoted(self.cascade.to)

    def place(self, deferred_share: Any) -> Any:
        """Return where a share lies on the picture's horizontal axis."""
        return deferred_share if self.cascade.prices is None else self.cascade.price_per_row(deferred_share)

    def describe_share(self, deferred_share: float) -> str:
        return f"{percent(deferred_share)} of the {self.words.rows}"

    def describe_price(self, deferred_share: float) -> str:
        """Return the words to end a clause with. Empty without prices."""
        if self.cascade.prices is None:
            return ""
        return f" at a price of {self.words.money(self.place(deferred_share))} per {self.words.row}"


def describe_point(terms: Terms, point: Point) -> str:
    (first, second), words, prices = terms.names, terms.words, terms.cascade.prices
    alone = [percent(accuracy) for accuracy in terms.alone]
    reached = percent(point.accuracy) + terms.describe_price(point.deferred_share)
    if prices is not None:
        alone = [f"{accuracy} at {words.price(price)}" for accuracy, price in zip(alone, prices, strict=True)]
    return (
        f"With {terms.describe_share(point.deferred_share)} deferred to {second}, accuracy is {reached}, against "
        f"{alone[0]} for {first} alone and {alone[1]} for {second}."
    )


def _list_tiles(model: ModelEvaluation, terms: Terms) -> list[Tile]:
    rows = terms.words.rows
    # Without the rows that trained the error score, no selection has the same count.
    target = None if model.has_training_rows else Target.of(Condition("@decision", "=", "defer"))
    tiles = [
        Tile("Deferred", "", help=f"{capital(rows)} that get the other model's answer.", is_main=True, target=target),
        Tile("Accuracy", "", help=f"The share of all {rows} whose final answer is right.", is_main=True),
        Tile("Errors kept", "", help=f"Wrong answers among the {rows} that are not deferred.", is_error=True),
        Tile("Errors after deferring", "", help=f"Wrong answers among the deferred {rows}.", is_error=True),
    ]
    price = Tile("Price", "", help=f"For each of the {rows}. The first model is paid for all of them.")
    return tiles if terms.cascade.prices is None else [*tiles, price]


def _write_stop(curve: CascadeCurve, rule: RejectRule, terms: Terms) -> Stop:
    limit = min(rule.limit, HIGHEST)
    point = Point(float(curve.deferred_share(limit)), float(curve.accuracy(limit)))
    deferred, errors_kept = curve.count_deferred(limit), curve.errors.low.tally.at_most(limit)
    better = int(terms.alone[1] > terms.alone[0])
    gain = add_sign(percent)(round(point.accuracy - terms.alone[better], 12))
    cells = [
        (whole(deferred), terms.describe_share(point.deferred_share)),
        (percent(point.accuracy), f"{gain} against {terms.names[better]}"),
        (whole(errors_kept), f"by {terms.names[0]}"),
        (whole(curve.count_errors(limit) - errors_kept), f"by {terms.names[1]}"),
    ]
    if terms.cascade.prices is not None:
        cells.append((terms.words.money(terms.place(point.deferred_share)), f"per {terms.words.row}"))
    values, details = map(list, zip(*cells, strict=True))
    mark = round_position(terms.place(point.deferred_share)), round_position(point.accuracy)
    typed = "" if rule.threshold is None else exact(rule.threshold)
    return Stop(typed, describe_point(terms, point), values, details, [mark], (float(deferred),))


@cached
def _list_stops(decisions: Decisions, terms: Terms) -> list[Stop]:
    curve = deferral.trace_cascade(decisions)
    return [_write_stop(curve, rule, terms) for rule, _ in list_reject_points(decisions.error_question)]


def build_explorer(model: ModelEvaluation) -> Explorer:
    terms, decisions = Terms.of(model), compute.decide_unseen_rows(model)
    rule = decisions.reject_rule
    stops = _list_stops(deferral.without_reject_rule(decisions), terms)
    current = _write_stop(deferral.trace_cascade(decisions), rule, terms)
    nearest = int(np.argmin([abs(stop.counts[0] - current.counts[0]) for stop in stops] or [0]))
    label = f"Accept when {rule.comparison}"
    handle = Handle(label, "accept nothing", _list_tiles(model, terms), stops, current, nearest)
    ends = ("defer fewer", "defer more")
    explorer = Explorer("reject", [handle], ends, [draw_chart(model)], rule.scale.is_probability)
    return add_review_costs(without_training_rows(model), explorer)


def draw_chart(model: ModelEvaluation, *, marks_point: bool = False) -> Chart:
    """Return the picture. `marks_point` draws the cascade in force, where no slider does."""
    terms, decisions = Terms.of(model), compute.decide_unseen_rows(model)
    curve, prospects = deferral.trace_cascade(decisions), compute.find_prospects(decisions)
    limits = np.r_[HIGHEST, np.unique(curve.rows.quantiles(POINTS))[::-1], -np.inf]
    x, y = terms.place(curve.deferred_share(limits)), curve.accuracy(limits)
    hover = "Deferred: %{customdata:.1%}<br>Accuracy: %{y:.2%}<extra></extra>"
    look = {"mode": "lines", "line": style.stroke(model.position), "showlegend": False, "meta": "The cascade"}
    line = style.scatter(
        x=to_float32(x),
        y=to_float32(y),
        customdata=to_float32(curve.deferred_share(limits)),
        hovertemplate=hover,
        **look,
    )
    ends = terms.cascade.prices or (0, 1)
    positions = model.position, decisions.fallback.position
    better_alone = style.reference_line([min(*ends, x[0]), x[-1]], [max(terms.alone)] * 2)
    traces = [better_alone | {"meta": "The better model alone"}, line]
    for name, place, accuracy, position in zip(
        (terms.first, terms.cascade.to), ends, terms.alone, positions, strict=True
    ):
        side = "left" if place > (min(*ends, x[0]) + x[-1]) / 2 else "right"
        text = f"{escape_text(name)} alone"
        traces.append(_mark(text, place, accuracy, style.colour(position), f"bottom {side}"))
    traces += _mark_prospects(terms, prospects)
    if marks_point:
        share, reached = compute.measure_deferred_share(decisions), compute.measure_accuracy(decisions)
        traces.append(_mark("in force", terms.place(share.value), reached.value or 0, style.ERROR, "middle right"))
    low, high = min(y.min(), *terms.alone), max(y.max(), prospects.best.accuracy, *terms.alone)
    margin = max(high - low, 0.01) * 0.15
    y_axis = style.share_axis("Accuracy", range=[low - margin, high + margin])
    if terms.cascade.prices is None:
        title = "Accuracy against the share deferred"
        x_axis = style.share_axis(f"{escape_text(capital(terms.words.rows), 80)} deferred")
    else:
        title = "Accuracy against the price"
        currency = f", in {escape_text(terms.words.currency)}" if terms.words.currency else ""
        x_axis = style.axis(f"Price per {escape_text(terms.words.row, 80)}{currency}")
    caption = "Dashed: the better model alone."
    if prospects.beats_both is not None:
        span = terms.place(np.array(prospects.beats_both))
        shade = style.tint(style.colour(model.position), 0.12)
        edges = np.full(2, low - margin), np.full(2, high + margin)
        traces.insert(0, style.area_between(span, *edges, shade, "Clearly beats both"))
        caption += " Shaded: where the cascade clearly beats both, by a paired test at every 5% of the rows."
    return Chart("cascade", title, style.figure(traces, x_axis, y_axis, style.HEADROOM), caption, 340)


def _mark_prospects(terms: Terms, prospects: Prospects) -> list[Trace]:
    marks, matching, best = [], prospects.matching, prospects.best
    if matching is not None and 0 < matching.deferred_share < 1:
        marks.append(("matches", matching, "bottom right"))
    if best.accuracy > max(prospects.alone) and best != matching:
        marks.append(("best", best, "top center"))
    return [
        _mark(text, terms.place(point.deferred_share), point.accuracy, style.NEUTRAL, side)
        for text, point, side in marks
    ]


def _mark(text: str, x: float, y: float, colour: str, text_position: str) -> Trace:
    look = {"mode": "markers+text", "marker": {"size": 9, "color": colour, "symbol": "diamond"}, "cliponaxis": False}
    hover = f"{text}: %{{y:.2%}}<extra></extra>"
    return style.scatter(
        x=[float(x)],
        y=[float(y)],
        text=[text],
        textposition=text_position,
        hovertemplate=hover,
        showlegend=False,
        **look,
    )
