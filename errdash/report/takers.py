"""A report's first screen and its methods, where another model or a set of labels takes the doubtful rows."""

from collections.abc import Iterator

from errdash.analyses.cascade import compute as cascade
from errdash.analyses.decision.present import describe_held_out
from errdash.analyses.sets import present as sets
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.set_figures import measure_model_sets
from errdash.render.blocks import Tile
from errdash.render.metric_blocks import build_share_tile
from errdash.render.picture import Lane, Picture
from errdash.wording import percent, quoted


def has_taker(model: ModelEvaluation) -> bool:
    """Return whether a cascade or label sets are in force."""
    has_cascade = model.policy.cascade is not None and model.problem_with("rejection") is None
    return has_cascade or model.policy.label_sets is not None


def build_picture(model: ModelEvaluation) -> Picture:
    """Return who answers the rows, and how many of the final answers are wrong."""
    decisions, words = cascade.decide_unseen_rows(model), model.words
    if model.policy.label_sets is not None:
        kinds = "lists lack the truth", "lists hold it"
        lanes = Lane("pass", "are accepted"), Lane("review", "go to review")
        is_wrong = ~model.policy.label_sets.covers(decisions.dataset)
    else:
        kinds = "wrong", "right"
        lanes = Lane("pass", f"answered by {quoted(model.name)}"), Lane("defer", f"answered by {words.taker}")
        is_wrong = decisions.cascade_errors()
    codes = 2 * decisions.doubtful() + is_wrong
    totals = decisions.dataset.sampling.totals(codes, 4).reshape(2, 2)  # by lane, the right and the wrong
    rows, errors = float(totals.sum()), float(totals[:, 1].sum())
    settled = [float(totals[0].sum()), float(totals[0, 1])]
    return Picture(words.rows, kinds, lanes, rows, errors, settled, note=describe_held_out(model))


def build_key_figures(model: ModelEvaluation) -> list[Tile]:
    return _build_cascade_tiles(model) if model.policy.label_sets is None else _build_set_tiles(model)


def _build_set_tiles(model: ModelEvaluation) -> list[Tile]:
    figures = measure_model_sets(model)
    return [
        *build_share_tile("Sets that hold the truth", figures.known_coverage, sets.describe_target(figures)),
        Tile(
            "Labels in a set",
            sets.format_size(figures.mean_size.value),
            f"of {len(figures.sets.classes):,}, on average",
        ),
        *build_share_tile("Right among the accepted", figures.accepted_accuracy),
    ]


def _build_cascade_tiles(model: ModelEvaluation) -> list[Tile]:
    decisions, words, rule = cascade.decide_unseen_rows(model), model.words, model.policy.cascade
    assert rule is not None
    first, second = map(percent, cascade.find_prospects(decisions).alone)
    alone = f"{quoted(model.name)} alone: {first}; {words.taker} alone: {second}"
    deferred = cascade.measure_deferred_share(decisions)
    tiles = [
        *build_share_tile("Final answers that are right", cascade.measure_accuracy(decisions), alone),
        *build_share_tile(f"Passed on to {words.taker}", deferred),
    ]
    if rule.prices is not None:
        price = words.money(rule.price_per_row(deferred.value))
        tiles.append(Tile(f"Price per {words.row}", price, "", f"{words.taker} alone: {words.price(rule.prices[1])}"))
    return tiles


def describe_methods(model: ModelEvaluation) -> Iterator[str]:
    if model.policy.label_sets is not None:
        yield sets.describe_method(model)
    if model.policy.cascade is not None:
        yield f"A deferred {model.words.row} is right where {model.words.taker} is right on it."
        yield "Figures that do not name the cascade are those of the first model alone."
