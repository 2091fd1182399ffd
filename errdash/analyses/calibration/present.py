"""Calibration and its repair, in words and pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from errdash.analyses.analysis import Analysis
from errdash.analyses.calibration.compute import find_problem, to_json
from errdash.data import scores
from errdash.data.dataset import class_totals
from errdash.evaluation import calibration, recalibration
from errdash.evaluation.calibration import Binning
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.calibration import Bins
from errdash.metrics.significance import LEVEL
from errdash.render.blocks import (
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
    add_sign,
    chart_or_reason,
    collect_sentences,
    format_interval,
)
from errdash.render.metric_blocks import metric_tile
from errdash.render.nouns import with_noun
from errdash.render.reliability import reliability
from errdash.render.style import Figure, escape_text
from errdash.wording import number, p_value, percent, points

BY_TENTHS = "Each point is a tenth of the {rows}, or more where they tie. The diagonal is best."
RARE = 0.05
METHODS = {
    "before": "As it is",
    "temperature_scaling": "Temperature scaling",
    "logistic": "Logistic recalibration",
    "isotonic": "Isotonic regression",
}


def is_for_positive(model: ModelEvaluation) -> bool:
    """The default view. A threshold is on the positive label's probability, and has no use for the top label's."""
    rows = model.test_rows
    return model.has_classes and (
        len(rows.classes) == 2 or model.policy.decision is not None or rows.output.single_score is not None
    )


def is_log(model: ModelEvaluation, for_positive: bool) -> bool:
    """On a linear scale, nearly all the probabilities of so rare a label would lie in one corner."""
    rows = class_totals(model.test_rows)
    return for_positive and bool(0 < rows[model.positive] < RARE * rows.sum())


def usual_binning(model: ModelEvaluation, for_positive: bool) -> Binning:
    return "equal ratio" if is_log(model, for_positive) else "equal width"


def blocks(
    evaluation: Evaluation, for_positive: bool | None = None, binning: Binning | None = None, repair: bool = False
) -> Iterator[Block]:
    model = evaluation.focus
    for_positive = is_for_positive(model) if for_positive is None else for_positive
    if model.policy.decision is not None and not for_positive:
        yield Notice("The top label is the model's own, so this view sets the decision threshold aside.", "warning")
    yield Lead(sentence(model, for_positive))
    details = Folded(
        "ECE, Brier score and log loss", [Tiles(tiles(model, for_positive)), split_table(model, for_positive)]
    )
    numbers: list[Block] = [Tiles(_plain_tiles(model, for_positive)), details]
    yield Beside([Charts("reliability", [chart(model, for_positive, binning, large=True)])], numbers, (3, 2))
    if repair or evaluation.options.recalibrate:
        yield Heading("Recalibration")
        yield Section(_recalibration(model, for_positive), "Fitting the recalibrations…")


def _recalibration(model: ModelEvaluation, for_positive: bool) -> Iterator[Block]:
    yield Lead(_gain_sentence(model, for_positive))
    recipe = Folded("How to apply it yourself", [Aside(_recipe(model, for_positive))])
    numbers: list[Block] = [_gain_table(model, for_positive), Control("recalibrated"), recipe]
    yield Beside([Charts("repair", [_gain_chart(model, for_positive)])], numbers, (2, 3))


def default_sentence(model: ModelEvaluation) -> str:
    return sentence(model, is_for_positive(model))


def _code(model: ModelEvaluation, for_positive: bool) -> int | None:
    return model.positive if for_positive else None


def sentence(model: ModelEvaluation, for_positive: bool = False) -> str:
    code, count = _code(model, for_positive), model.options.bins
    bins, verdict = (
        calibration.compute_bins(model.test_rows, code, "equal width", count),
        calibration.diagnose(model.test_rows, code, count),
    )
    subject = f"The probability of {model.words.positive}" if for_positive else "The model's confidence"
    if verdict == "calibrated":
        return f"{subject} matches what happens, as far as these {model.words.rows} can tell."
    if verdict == "mixed":
        return f"{subject} is too high in places and too low in others, by {points(bins.ece)} on average."
    stated, observed = percent(bins.mean_stated), percent(bins.mean_observed)
    if for_positive:
        return (
            f"{subject} runs {verdict}: {stated} on average, "
            f"while {observed} of the {model.words.rows} truly have the label."
        )
    word = "overconfident" if verdict == "too high" else "underconfident"
    return f"The model is {word}: it is {stated} sure on average, and right {observed} of the time."


def ece_tile(model: ModelEvaluation, for_positive: bool = False) -> Tile:
    tile = metric_tile(model, METRICS["ece_positive" if for_positive else "ece"])
    floor = calibration.ece_if_calibrated(model.test_rows, _code(model, for_positive), model.options.bins)
    if floor.value is None:
        return tile
    chance = (
        f" By chance alone, a perfectly calibrated model would score "
        f"{format_interval(floor, number)} on these {model.words.rows}."
    )
    return replace(tile, reference=f"if calibrated {number(floor.value)}", help=tile.help + chance)


def gap_tile(model: ModelEvaluation, for_positive: bool = False) -> Tile:
    """The ECE, in everyday words."""
    code, count = _code(model, for_positive), model.options.bins
    ece, floor = (
        calibration.ece(model.test_rows, code, count),
        calibration.ece_if_calibrated(model.test_rows, code, count),
    )
    exact = ece_tile(model, for_positive)
    if ece.value is None or floor.value is None:
        return exact
    return Tile("Average gap", _in_points(ece.value), "", f"{_in_points(floor.value)} by chance alone", exact.help)


def _in_points(gap: float) -> str:
    return points(gap).replace("points", "pts")


def _plain_tiles(model: ModelEvaluation, for_positive: bool) -> list[Tile]:
    bins = calibration.compute_bins(model.test_rows, _code(model, for_positive), "equal width", model.options.bins)
    return [
        replace(gap_tile(model, for_positive), is_main=True),
        Tile("It states", percent(bins.mean_stated), "on average", help="The mean of the stated probabilities."),
        Tile("It happens", percent(bins.mean_observed), "of the time", help="How often the stated event is true."),
    ]


def tiles(model: ModelEvaluation, for_positive: bool = False) -> list[Tile]:
    return [
        ece_tile(model, for_positive),
        metric_tile(model, METRICS["brier"]),
        metric_tile(model, METRICS["log_loss"]),
    ]


def _diagram(
    model: ModelEvaluation,
    for_positive: bool,
    series: Sequence[tuple[str, int, Bins]],
    log: bool,
    with_counts: bool = False,
) -> tuple[Figure, str]:
    """With what its caption must say about the scale."""
    titles = "Stated confidence", "Share that are right"
    if for_positive:
        titles = f"Stated probability of {escape_text(model.words.name(model.label), 20)}", "Share that truly are"
    figure = with_noun(reliability(series, *titles, with_counts, log), model.words, "yaxis2")
    has_zero = any((bins.hits == 0).any() for _, _, bins in series)
    return figure, "" if not log else " Log scales" + "; a triangle marks a bin with none" * has_zero + "."


def chart(
    model: ModelEvaluation, for_positive: bool = False, binning: Binning | None = None, large: bool = False
) -> Chart:
    """The caption names the bins of the average gap, which are of equal width whichever are drawn."""

    def draw() -> tuple[Figure, str]:
        count, drawn = model.options.bins, binning or usual_binning(model, for_positive)
        series = [
            (
                model.name,
                model.position,
                calibration.compute_bins(model.test_rows, _code(model, for_positive), drawn, count),
            )
        ]
        log = drawn == "equal ratio" or (drawn != "equal width" and is_log(model, for_positive))
        figure, scale = _diagram(model, for_positive, series, log, large)
        gap = gap_tile(model, for_positive)
        caption = f"Average gap {gap.value}, on {count} equal-width bins"
        caption += "" if drawn == "equal width" else ", not those drawn"
        if large:
            caption += ". Below the diagonal, the model promises more than it delivers. The band is a 95% interval"
        elif not log:
            caption += f"; {gap.reference}"
        return figure, f"{caption}.{scale}"

    return chart_or_reason("reliability", _title(model, for_positive), draw, 400 if large else 300)


def overlay_chart(models: Sequence[ModelEvaluation]) -> Chart:
    for_positive = is_for_positive(models[0])

    def draw() -> tuple[Figure, str]:
        series = [
            (
                model.name,
                model.position,
                calibration.compute_bins(model.test_rows, _code(model, for_positive), "equal count", 10),
            )
            for model in models
        ]
        return _by_tenths(models[0], for_positive, series)

    return chart_or_reason("reliability", _title(models[0], for_positive), draw)


def _by_tenths(
    model: ModelEvaluation, for_positive: bool, series: Sequence[tuple[str, int, Bins]]
) -> tuple[Figure, str]:
    figure, scale = _diagram(model, for_positive, series, is_log(model, for_positive))
    return figure, model.words.fill(BY_TENTHS) + scale


def _title(model: ModelEvaluation, for_positive: bool) -> str:
    if not model.has_classes:
        return "Calibration of the confidence"
    return f"Calibration: {model.words.positive}" if for_positive else "Calibration: top label"


def _brier_name(model: ModelEvaluation, for_positive: bool = False) -> str:
    """With more than two classes, the Brier score of one event is not the model's whole Brier score."""
    if len(model.test_rows.classes) == 2:
        return "Brier score"
    return "one-class Brier score" if for_positive else "top-label Brier score"


def split_table(model: ModelEvaluation, for_positive: bool = False) -> Table:
    split = calibration.brier_split(model.test_rows, _code(model, for_positive))
    parts = {
        "Uncertainty": (split.uncertainty, "How hard the task is"),
        "− Discrimination": (split.discrimination, "What the ranking wins back"),
        "+ Miscalibration": (split.miscalibration, "What recalibration could save"),
        "= Total": (split.brier, f"The {_brier_name(model, for_positive)}"),
    }
    values, meanings = zip(*parts.values(), strict=True)
    event = f"the probability of {model.words.positive}" if for_positive else "confidence against being right"
    columns = [Column("Part", list(parts)), Column("Value", values, number), Column("Meaning", meanings)]
    return Table(
        f"Where the {_brier_name(model, for_positive)} comes from",
        columns,
        f"For {event}, split by isotonic regression.",
        key="split",
    )


def _gains(model: ModelEvaluation, for_positive: bool) -> list[recalibration.Gain]:
    return recalibration.gains(model, _code(model, for_positive))


def _recipe(model: ModelEvaluation, for_positive: bool) -> str:
    fitted = recalibration.parameters(model, _code(model, for_positive))
    if for_positive:
        return f"The logistic fit: multiply the log-odds by {fitted['slope']:.4g}, then add {fitted['intercept']:.4g}."
    scaled = "logits" if scores.has_distribution(model.test_rows.output) else "confidence's log-odds"
    return f"The fitted temperature is {fitted['temperature']:.4g}: divide the {scaled} by it."


def _gain_sentence(model: ModelEvaluation, for_positive: bool) -> str:
    before, *methods = _gains(model, for_positive)
    helpful = [
        one for one in methods if one.change and one.change.p < LEVEL / 2 and (one.change.estimate.value or 0) < 0
    ]
    if not helpful:
        return f"Neither method clearly improves the probabilities on unseen {model.words.rows}."
    best = min(helpful, key=lambda one: one.brier.value or 0)
    return (
        f"{METHODS[best.method]} would improve the probabilities. Their average gap would go from "
        f"{points(before.bins.ece)} to {points(best.bins.ece)}."
    )


def _gain_table(model: ModelEvaluation, for_positive: bool) -> Table:
    found, name = _gains(model, for_positive), _brier_name(model, for_positive)
    ece = METRICS["ece_positive" if for_positive else "ece"]
    columns = [
        Column("Probability" if for_positive else "Confidence", [METHODS[one.method] for one in found]),
        Column("ECE", [one.bins.ece for one in found], _in_points, ece.explain(model.words), "Average gap"),
        Column(name[0].upper() + name[1:], [one.brier for one in found], number, "Lower is better."),
        Column(
            "Change", [one.change and one.change.estimate for one in found], add_sign(number), "In the Brier score."
        ),
        Column("p", [one.change and one.change.p for one in found], p_value, "Paired test of the change."),
    ]
    rows = len(recalibration.measured(model.single_rows.test_rows))
    sample = "a random sample of" if rows < model.test_rows.row_count else "all"
    how = (
        f"Fitted on the {model.words.rows} {model.split.origin}, and measured"
        if model.split
        else "Measured out of fold,"
    )
    caption = f"{how} on {sample} {rows:,} {model.words.rows}. Thresholds elsewhere are on the scores as they are."
    return Table("What recalibration would gain", columns, caption, key="repairs")


def _gain_chart(model: ModelEvaluation, for_positive: bool) -> Chart:
    found = _gains(model, for_positive)
    series = [(METHODS[one.method], model.position + at, one.tenths) for at, one in enumerate(found)]
    return Chart("repair", "Before and after recalibration", *_by_tenths(model, for_positive, series))


ANALYSIS = Analysis(
    "calibration",
    "Calibration",
    "Can I read its confidence as a probability?",
    blocks,
    page="calibration",
    icon="balance",
    asked="Can its confidence be trusted?",
    answer=lambda evaluation: collect_sentences(evaluation.focus, default_sentence),
    to_json=to_json,
    find_problem=find_problem,
)
