"""Calibration and its repair, in words and pictures."""

from collections.abc import Sequence
from dataclasses import replace

from errdash import scores
from errdash.content.blocks import Chart, Column, Table, Tile, chart_or_reason, interval, metric_tile, signed
from errdash.evaluation import calibration, recalibration
from errdash.evaluation.calibration import Binning
from errdash.evaluation.catalog import METRICS
from errdash.evaluation.settings import View
from errdash.figures.reliability import reliability
from errdash.figures.style import Figure, literal
from errdash.metrics.significance import LEVEL
from errdash.wording import number, p_value, percent, points, quoted

BY_TENTHS = "Each point is a tenth of the rows. The diagonal is best."


def _code(view: View, for_positive: bool) -> int | None:
    return view.positive if for_positive else None


def sentence(view: View, for_positive: bool = False) -> str:
    code, count = _code(view, for_positive), view.settings.bins
    bins, verdict = (
        calibration.bins(view.model, code, "equal width", count),
        calibration.verdict(view.model, code, count),
    )
    subject = f"The probability of {quoted(view.label)}" if for_positive else "The model's confidence"
    if verdict == "calibrated":
        return f"{subject} matches what happens, as far as these rows can tell."
    if verdict == "mixed":
        return f"{subject} is too high in places and too low in others, by {points(bins.ece)} on average."
    stated, observed = percent(bins.mean_stated), percent(bins.mean_observed)
    if for_positive:
        return f"{subject} runs {verdict}: {stated} on average, while {observed} of the rows truly have the label."
    word = "overconfident" if verdict == "too high" else "underconfident"
    return f"The model is {word}: it is {stated} sure on average, and right {observed} of the time."


def ece_tile(view: View, for_positive: bool = False) -> Tile:
    tile = metric_tile(view, METRICS["ece_positive" if for_positive else "ece"])
    floor = calibration.ece_if_calibrated(view.model, _code(view, for_positive), view.settings.bins)
    if floor.value is None:
        return tile
    chance = f" By chance alone, a perfectly calibrated model would score {interval(floor, number)} on these rows."
    return replace(tile, reference=f"if calibrated {number(floor.value)}", help=tile.help + chance)


def tiles(view: View, for_positive: bool = False) -> list[Tile]:
    return [ece_tile(view, for_positive), metric_tile(view, METRICS["brier"]), metric_tile(view, METRICS["log_loss"])]


def _titles(view: View, for_positive: bool) -> tuple[str, str]:
    if for_positive:
        return f"Stated probability of {literal(view.label, 20)}", "Share that truly are"
    return "Stated confidence", "Share that are right"


def chart(view: View, for_positive: bool = False, binning: Binning = "equal width", large: bool = False) -> Chart:
    def draw() -> tuple[Figure, str]:
        code, count = _code(view, for_positive), view.settings.bins
        series = [(view.model.name, view.model.position, calibration.bins(view.model, code, binning, count))]
        ece, floor = calibration.ece(view.model, code, count), calibration.ece_if_calibrated(view.model, code, count)
        caption = f"ECE {number(ece.value)}; a calibrated model would score about {number(floor.value)}."
        if large:
            caption += " Below the diagonal, the model promises more than it delivers. The band is a 95% interval."
        return reliability(series, *_titles(view, for_positive), with_counts=large), caption

    title = f"Calibration: {quoted(view.label)}" if for_positive else "Calibration: top label"
    return chart_or_reason("reliability", title, draw, 400 if large else 300)


def overlay_chart(views: Sequence[View]) -> Chart:
    def draw() -> tuple[Figure, str]:
        series = [
            (view.model.name, view.model.position, calibration.bins(view.model, None, "equal count", 10))
            for view in views
        ]
        return reliability(series, *_titles(views[0], False)), BY_TENTHS

    return chart_or_reason("reliability", "Calibration: top label", draw)


def _brier_name(view: View, for_positive: bool = False) -> str:
    """With more than two classes, the Brier score of one event is not the model's whole Brier score."""
    if len(view.model.predictions.classes) == 2:
        return "Brier score"
    return "one-class Brier score" if for_positive else "top-label Brier score"


def split_table(view: View, for_positive: bool = False) -> Table:
    split = calibration.brier_split(view.model, _code(view, for_positive))
    parts = {
        "Uncertainty": (split.uncertainty, "How hard the task is"),
        "− Discrimination": (split.discrimination, "What the ranking wins back"),
        "+ Miscalibration": (split.miscalibration, "What recalibration could save"),
        "= Total": (split.brier, f"The {_brier_name(view, for_positive)}"),
    }
    values, meanings = zip(*parts.values(), strict=True)
    event = f"the probability of {quoted(view.label)}" if for_positive else "confidence against being right"
    columns = [Column("Part", list(parts)), Column("Value", values, number), Column("Meaning", meanings)]
    return Table(
        f"Where the {_brier_name(view, for_positive)} comes from",
        columns,
        f"For {event}, split by isotonic regression.",
    )


def repair_sentences(view: View) -> tuple[str, str]:
    before, *methods = recalibration.outcomes(view.model, view.settings.bins)
    scaled = "logits" if scores.has_distribution(view.model.predictions) else "confidence's log-odds"
    fitted = f"The fitted temperature is {recalibration.temperature(view.model):.4g}: divide the {scaled} by it."
    helpful = [
        one for one in methods if one.change and one.change.p < LEVEL / 2 and (one.change.estimate.value or 0) < 0
    ]
    if not helpful:
        return f"Neither method clearly improves the {_brier_name(view)} on unseen rows.", fitted
    best = min(helpful, key=lambda one: one.brier.value or 0)
    return (
        f"{best.method} would take the {_brier_name(view)} from {number(before.brier.value)} to "
        f"{number(best.brier.value)}, and ECE from {number(before.bins.ece)} to {number(best.bins.ece)}."
    ), fitted


def repair_table(view: View) -> Table:
    found = recalibration.outcomes(view.model, view.settings.bins)
    columns = [
        Column("Confidence", [one.method for one in found]),
        Column("ECE", [one.bins.ece for one in found], number, METRICS["ece"].help),
        Column(
            _brier_name(view).replace("top", "Top"),
            [one.brier for one in found],
            number,
            "Of confidence against being right. Lower is better.",
        ),
        Column("Change", [one.change and one.change.estimate for one in found], signed(number), "In the Brier score."),
        Column("p", [one.change and one.change.p for one in found], p_value, "Paired test of the change."),
    ]
    rows = len(recalibration.measured(view.model).predictions)
    sample = "a random sample of" if rows < len(view.model.predictions) else "all"
    method = f"Measured out of fold, on {sample} {rows:,} rows."
    return Table("What recalibration would gain", columns, f"{method} The predicted labels stay as they are.")


def repair_chart(view: View) -> Chart:
    found = recalibration.outcomes(view.model, view.settings.bins)
    series = [(one.method, view.model.position + at, one.tenths) for at, one in enumerate(found)]
    figure = reliability(series, *_titles(view, False))
    return Chart("repair", "Before and after recalibration", figure, BY_TENTHS)
