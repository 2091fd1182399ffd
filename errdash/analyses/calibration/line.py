"""A further view of calibration: its slope, its intercept, and observed over expected."""

from collections.abc import Iterator

from errdash.analyses.analysis import Analysis
from errdash.analyses.benefit import figures
from errdash.evaluation import calibration
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric_table import CALIBRATION_LINE
from errdash.evaluation.words import Words
from errdash.metrics.estimate import Estimate
from errdash.render.blocks import Aside, Beside, Block, Chart, Charts, Lead, Tiles
from errdash.render.metric_blocks import metric_tile
from errdash.render.style import escape_text

READING = (
    "A calibrated model has a slope of 1, an intercept of 0 and a ratio of 1. A lower slope means that the "
    "probabilities are too extreme. A lower intercept or ratio means that they are too high."
)


def _side(estimate: Estimate, ideal: float) -> int:
    """-1 or 1 where the whole interval lies below or above the ideal."""
    if estimate.low is None or estimate.high is None:
        return 0
    return int(estimate.low > ideal) - int(estimate.high < ideal)


def _sentence(words: Words, slope: Estimate, ratio: Estimate) -> str:
    level = ("", "too low overall", "too high overall")[_side(ratio, 1)]
    spread = ("", "too timid", "too extreme")[_side(slope, 1)]
    if slope.high is not None and slope.high < 0:
        spread = "the wrong way round"
    if level or spread:
        return f"The probabilities of {words.positive} are {' and '.join(filter(None, (level, spread)))}."
    if slope.low is None or ratio.low is None:
        return f"These {words.rows} cannot tell how well the probabilities of {words.positive} are calibrated."
    return (
        f"These {words.rows} show no clear fault in the level or the spread of the probabilities of {words.positive}."
    )


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    model = evaluation.focus
    tenths = calibration.compute_bins(model.test_rows, model.positive, "equal count", 10)
    slope, _, ratio = (metric.estimate(model) for metric in CALIBRATION_LINE)
    yield Lead(_sentence(model.words, slope, ratio))
    line = None if slope.value is None else calibration.fit_line(model.class_question, True)
    titles = f"Stated probability of {escape_text(model.words.name(model.label), 20)}", "Share that truly are"
    figure = figures.calibration_line(tenths, model.position, line, titles)
    caption = f"Each point is a tenth of the {model.words.rows}, or more where they tie. The diagonal is best."
    numbers: list[Block] = [Tiles([metric_tile(model, metric) for metric in CALIBRATION_LINE], READING)]
    if slope.reason:
        numbers.append(Aside(slope.reason))
    if left_out := calibration.stated_odds(model.class_question).rows_left_out:
        reason = "A probability of exactly 0 or 1 has no log-odds"
        numbers.append(
            Aside(f"{reason}, so the slope and the intercept leave out {model.words.count(left_out)} of the file.")
        )
    chart = Chart("calibration-line", f"Calibration line: {model.words.positive}", figure, caption, 400)
    yield Beside([Charts("line", [chart])], numbers, (3, 2))


ANALYSIS = Analysis(
    "calibration-slope",
    "Slope and intercept",
    "Are its probabilities too high, too low or too extreme?",
    blocks,
    needs_classes=True,
    is_default=False,
)
