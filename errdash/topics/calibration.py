"""Calibration and its repair, in words and pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from errdash.data import scores
from errdash.data.dataset import class_totals
from errdash.evaluation import calibration, recalibration
from errdash.evaluation.calibration import Binning
from errdash.evaluation.catalog import METRICS
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.figures.nouns import with_noun
from errdash.figures.reliability import reliability
from errdash.figures.style import Figure, literal
from errdash.metrics.calibration import Bins
from errdash.metrics.significance import LEVEL
from errdash.topics.blocks import (
    Aside,
    Beside,
    Block,
    Chart,
    Charts,
    Column,
    Control,
    Folded,
    Heading,
    Lead,
    Notice,
    Section,
    Table,
    Tile,
    Tiles,
    Topic,
    chart_or_reason,
    interval,
    metric_tile,
    said,
    signed,
)
from errdash.wording import number, p_value, percent, points

BY_TENTHS = "Each point is a tenth of the rows, or more where they tie. The diagonal is best."
RARE = 0.05
METHODS = {
    "before": "As it is",
    "temperature_scaling": "Temperature scaling",
    "logistic": "Logistic recalibration",
    "isotonic": "Isotonic regression",
}


def is_for_positive(view: ModelEvaluation) -> bool:
    """The default view. A threshold is on the positive label's probability, and has no use for the top label's."""
    rows = view.test_rows
    return view.has_classes and (
        len(rows.classes) == 2 or view.policy.decision is not None or rows.output.single_score is not None
    )


def is_log(view: ModelEvaluation, for_positive: bool) -> bool:
    """On a linear scale, nearly all the probabilities of so rare a label would lie in one corner."""
    rows = class_totals(view.test_rows)
    return for_positive and bool(0 < rows[view.positive] < RARE * rows.sum())


def usual_binning(view: ModelEvaluation, for_positive: bool) -> Binning:
    return "equal ratio" if is_log(view, for_positive) else "equal width"


def blocks(
    evaluation: Evaluation, for_positive: bool | None = None, binning: Binning | None = None, repair: bool = False
) -> Iterator[Block]:
    view = evaluation.focus
    for_positive = is_for_positive(view) if for_positive is None else for_positive
    if view.policy.decision is not None and not for_positive:
        yield Notice("The top label is the model's own, so this view sets the decision threshold aside.", "warning")
    yield Lead(sentence(view, for_positive))
    details = Folded(
        "ECE, Brier score and log loss", [Tiles(tiles(view, for_positive)), split_table(view, for_positive)]
    )
    numbers: list[Block] = [Tiles(_plain_tiles(view, for_positive)), details]
    yield Beside([Charts("reliability", [chart(view, for_positive, binning, large=True)])], numbers, (3, 2))
    if repair or evaluation.options.recalibrate:
        yield Heading("Recalibration")
        yield Section(_recalibration(view, for_positive), "Fitting the recalibrations…")


def _recalibration(view: ModelEvaluation, for_positive: bool) -> Iterator[Block]:
    yield Lead(_gain_sentence(view, for_positive))
    recipe = Folded("How to apply it yourself", [Aside(_recipe(view, for_positive))])
    numbers: list[Block] = [_gain_table(view, for_positive), Control("recalibrated"), recipe]
    yield Beside([Charts("repair", [_gain_chart(view, for_positive)])], numbers, (2, 3))


def default_sentence(view: ModelEvaluation) -> str:
    return sentence(view, is_for_positive(view))


def _code(view: ModelEvaluation, for_positive: bool) -> int | None:
    return view.positive if for_positive else None


def sentence(view: ModelEvaluation, for_positive: bool = False) -> str:
    code, count = _code(view, for_positive), view.options.bins
    bins, verdict = (
        calibration.bins(view.test_rows, code, "equal width", count),
        calibration.diagnosis(view.test_rows, code, count),
    )
    subject = f"The probability of {view.words.positive}" if for_positive else "The model's confidence"
    if verdict == "calibrated":
        return f"{subject} matches what happens, as far as these {view.words.rows} can tell."
    if verdict == "mixed":
        return f"{subject} is too high in places and too low in others, by {points(bins.ece)} on average."
    stated, observed = percent(bins.mean_stated), percent(bins.mean_observed)
    if for_positive:
        return (
            f"{subject} runs {verdict}: {stated} on average, "
            f"while {observed} of the {view.words.rows} truly have the label."
        )
    word = "overconfident" if verdict == "too high" else "underconfident"
    return f"The model is {word}: it is {stated} sure on average, and right {observed} of the time."


def ece_tile(view: ModelEvaluation, for_positive: bool = False) -> Tile:
    tile = metric_tile(view, METRICS["ece_positive" if for_positive else "ece"])
    floor = calibration.ece_if_calibrated(view.test_rows, _code(view, for_positive), view.options.bins)
    if floor.value is None:
        return tile
    chance = (
        f" By chance alone, a perfectly calibrated model would score "
        f"{interval(floor, number)} on these {view.words.rows}."
    )
    return replace(tile, reference=f"if calibrated {number(floor.value)}", help=tile.help + chance)


def gap_tile(view: ModelEvaluation, for_positive: bool = False) -> Tile:
    """The ECE, in everyday words."""
    code, count = _code(view, for_positive), view.options.bins
    ece, floor = (
        calibration.ece(view.test_rows, code, count),
        calibration.ece_if_calibrated(view.test_rows, code, count),
    )
    exact = ece_tile(view, for_positive)
    if ece.value is None or floor.value is None:
        return exact
    return Tile("Average gap", _in_points(ece.value), "", f"{_in_points(floor.value)} by chance alone", exact.help)


def _in_points(gap: float) -> str:
    return points(gap).replace("points", "pts")


def _plain_tiles(view: ModelEvaluation, for_positive: bool) -> list[Tile]:
    bins = calibration.bins(view.test_rows, _code(view, for_positive), "equal width", view.options.bins)
    return [
        replace(gap_tile(view, for_positive), is_main=True),
        Tile("It states", percent(bins.mean_stated), "on average", help="The mean of the stated probabilities."),
        Tile("It happens", percent(bins.mean_observed), "of the time", help="How often the stated event is true."),
    ]


def tiles(view: ModelEvaluation, for_positive: bool = False) -> list[Tile]:
    return [ece_tile(view, for_positive), metric_tile(view, METRICS["brier"]), metric_tile(view, METRICS["log_loss"])]


def _diagram(
    view: ModelEvaluation,
    for_positive: bool,
    series: Sequence[tuple[str, int, Bins]],
    log: bool,
    with_counts: bool = False,
) -> tuple[Figure, str]:
    """With what its caption must say about the scale."""
    titles = "Stated confidence", "Share that are right"
    if for_positive:
        titles = f"Stated probability of {literal(view.words.name(view.label), 20)}", "Share that truly are"
    figure = with_noun(reliability(series, *titles, with_counts, log), view.words, "yaxis2")
    has_zero = any((bins.hits == 0).any() for _, _, bins in series)
    return figure, "" if not log else " Log scales" + "; a triangle marks a bin with none" * has_zero + "."


def chart(
    view: ModelEvaluation, for_positive: bool = False, binning: Binning | None = None, large: bool = False
) -> Chart:
    """The caption names the bins of the average gap, which are of equal width whichever are drawn."""

    def draw() -> tuple[Figure, str]:
        count, drawn = view.options.bins, binning or usual_binning(view, for_positive)
        series = [(view.name, view.position, calibration.bins(view.test_rows, _code(view, for_positive), drawn, count))]
        log = drawn == "equal ratio" or (drawn != "equal width" and is_log(view, for_positive))
        figure, scale = _diagram(view, for_positive, series, log, large)
        gap = gap_tile(view, for_positive)
        caption = f"Average gap {gap.value}, on {count} equal-width bins"
        caption += "" if drawn == "equal width" else ", not those drawn"
        if large:
            caption += ". Below the diagonal, the model promises more than it delivers. The band is a 95% interval"
        elif not log:
            caption += f"; {gap.reference}"
        return figure, f"{caption}.{scale}"

    return chart_or_reason("reliability", _title(view, for_positive), draw, 400 if large else 300)


def overlay_chart(views: Sequence[ModelEvaluation]) -> Chart:
    for_positive = is_for_positive(views[0])

    def draw() -> tuple[Figure, str]:
        series = [
            (view.name, view.position, calibration.bins(view.test_rows, _code(view, for_positive), "equal count", 10))
            for view in views
        ]
        return _by_tenths(views[0], for_positive, series)

    return chart_or_reason("reliability", _title(views[0], for_positive), draw)


def _by_tenths(
    view: ModelEvaluation, for_positive: bool, series: Sequence[tuple[str, int, Bins]]
) -> tuple[Figure, str]:
    figure, scale = _diagram(view, for_positive, series, is_log(view, for_positive))
    return figure, view.words.say(BY_TENTHS) + scale


def _title(view: ModelEvaluation, for_positive: bool) -> str:
    if not view.has_classes:
        return "Calibration of the confidence"
    return f"Calibration: {view.words.positive}" if for_positive else "Calibration: top label"


def _brier_name(view: ModelEvaluation, for_positive: bool = False) -> str:
    """With more than two classes, the Brier score of one event is not the model's whole Brier score."""
    if len(view.test_rows.classes) == 2:
        return "Brier score"
    return "one-class Brier score" if for_positive else "top-label Brier score"


def split_table(view: ModelEvaluation, for_positive: bool = False) -> Table:
    split = calibration.brier_split(view.test_rows, _code(view, for_positive))
    parts = {
        "Uncertainty": (split.uncertainty, "How hard the task is"),
        "− Discrimination": (split.discrimination, "What the ranking wins back"),
        "+ Miscalibration": (split.miscalibration, "What recalibration could save"),
        "= Total": (split.brier, f"The {_brier_name(view, for_positive)}"),
    }
    values, meanings = zip(*parts.values(), strict=True)
    event = f"the probability of {view.words.positive}" if for_positive else "confidence against being right"
    columns = [Column("Part", list(parts)), Column("Value", values, number), Column("Meaning", meanings)]
    return Table(
        f"Where the {_brier_name(view, for_positive)} comes from",
        columns,
        f"For {event}, split by isotonic regression.",
        key="split",
    )


def _gains(view: ModelEvaluation, for_positive: bool) -> list[recalibration.Gain]:
    return recalibration.gains(view, _code(view, for_positive))


def _recipe(view: ModelEvaluation, for_positive: bool) -> str:
    fitted = recalibration.parameters(view, _code(view, for_positive))
    if for_positive:
        return f"The logistic fit: multiply the log-odds by {fitted['slope']:.4g}, then add {fitted['intercept']:.4g}."
    scaled = "logits" if scores.has_distribution(view.test_rows.output) else "confidence's log-odds"
    return f"The fitted temperature is {fitted['temperature']:.4g}: divide the {scaled} by it."


def _gain_sentence(view: ModelEvaluation, for_positive: bool) -> str:
    before, *methods = _gains(view, for_positive)
    helpful = [
        one for one in methods if one.change and one.change.p < LEVEL / 2 and (one.change.estimate.value or 0) < 0
    ]
    if not helpful:
        return f"Neither method clearly improves the probabilities on unseen {view.words.rows}."
    best = min(helpful, key=lambda one: one.brier.value or 0)
    return (
        f"{METHODS[best.method]} would improve the probabilities. Their average gap would go from "
        f"{points(before.bins.ece)} to {points(best.bins.ece)}."
    )


def _gain_table(view: ModelEvaluation, for_positive: bool) -> Table:
    found, name = _gains(view, for_positive), _brier_name(view, for_positive)
    ece = METRICS["ece_positive" if for_positive else "ece"]
    columns = [
        Column("Probability" if for_positive else "Confidence", [METHODS[one.method] for one in found]),
        Column("ECE", [one.bins.ece for one in found], _in_points, ece.help, "Average gap"),
        Column(name[0].upper() + name[1:], [one.brier for one in found], number, "Lower is better."),
        Column("Change", [one.change and one.change.estimate for one in found], signed(number), "In the Brier score."),
        Column("p", [one.change and one.change.p for one in found], p_value, "Paired test of the change."),
    ]
    rows = len(recalibration.measured(view.single_rows.test_rows))
    sample = "a random sample of" if rows < view.test_rows.row_count else "all"
    how = (
        f"Fitted on the {view.words.rows} {view.split.origin}, and measured" if view.split else "Measured out of fold,"
    )
    caption = f"{how} on {sample} {rows:,} {view.words.rows}. Thresholds elsewhere are on the scores as they are."
    return Table("What recalibration would gain", columns, caption, key="repairs")


def _gain_chart(view: ModelEvaluation, for_positive: bool) -> Chart:
    found = _gains(view, for_positive)
    series = [(METHODS[one.method], view.position + at, one.tenths) for at, one in enumerate(found)]
    return Chart("repair", "Before and after recalibration", *_by_tenths(view, for_positive, series))


TOPIC = Topic(
    "calibration",
    "Calibration",
    "Can I read its confidence as a probability?",
    blocks,
    "calibration",
    "balance",
    "Can its confidence be trusted?",
    lambda evaluation: said(evaluation.focus, default_sentence),
)
