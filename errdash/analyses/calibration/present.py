"""Calibration, its slope and its repair, in words and pictures.

With `for_positive`, each is about the positive label's probability; without, about the top label's confidence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from errdash.analyses import selections
from errdash.analyses.analysis import Analysis
from errdash.analyses.benefit import figures
from errdash.analyses.calibration import compute
from errdash.data import scores
from errdash.evaluation import calibration, recalibration
from errdash.evaluation.calibration import Binning
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric_table import CALIBRATION_LINE, METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.calibration import Bins, Stretch
from errdash.metrics.estimate import Estimate
from errdash.render.blocks import (
    Aside,
    Beside,
    Block,
    Chart,
    Charts,
    Column,
    Control,
    Folded,
    Lead,
    Notice,
    Section,
    Table,
    Tile,
    Tiles,
    add_sign,
    chart_or_reason,
    collect_sentences,
    for_label,
    format_interval,
)
from errdash.render.metric_blocks import metric_tile
from errdash.render.reliability import FEW_ROWS, Series, reliability
from errdash.render.style import Figure, escape_text
from errdash.render.targets import Target
from errdash.wording import capital, number, p_value, percent, plain_percent, points, reads_as_one, span, whole

BY_TENTHS = "Each point is a tenth of all {rows}, or more where they tie. The diagonal is best."
HOW_TO_READ = "Below the diagonal, the model promises more than it delivers. Shaded: 95% interval."
UNKNOWN_ROWS = (
    "The {rows} of an unknown class count as wrong. Their log loss would be infinite, so each is charged that of an "
    "even guess, or the others' mean if that is more."
)
SLOPE_HELP = (
    "A calibrated model has a slope of 1, an intercept of 0 and a ratio of 1. A lower slope means that the "
    "probabilities are too extreme. A lower intercept or ratio means that they are too high."
)
METHODS = {
    "before": "As it is",
    "temperature_scaling": "Temperature scaling",
    "logistic": "Logistic recalibration",
    "isotonic": "Isotonic regression",
}


def blocks(
    evaluation: Evaluation, for_positive: bool | None = None, binning: Binning | None = None, *, repair: bool = False
) -> Iterator[Block]:
    model = evaluation.focus
    for_positive = compute.is_for_positive(model) if for_positive is None else for_positive
    if model.policy.decision is not None and not for_positive:
        yield Notice("This view is about the model's predictions, without the decision threshold.", "warning")
    yield Lead(describe_calibration(model, for_positive))
    bins = _bin_rows(model, for_positive, "equal width", model.options.bins)
    tiles = [
        replace(gap_tile(model, for_positive), is_main=True),
        Tile("It states", percent(bins.mean_stated), "on average", help="The mean of the stated probabilities."),
        Tile("It happens", percent(bins.mean_observed), _name_rows(model), help="How often the stated event is true."),
    ]
    losses = [metric_tile(model, METRICS[key]) for key in ("brier", "log_loss")]
    binned = f"The average gap is the ECE, on {model.options.bins} equal-width bins whichever are drawn."
    details: list[Block] = [Tiles([_ece_tile(model, for_positive), *losses], binned), _brier_table(model, for_positive)]
    if model.test_rows.unknown_classes:
        details.append(Aside(model.words.fill(UNKNOWN_ROWS)))
    diagram = Charts("reliability", [reliability_chart(model, for_positive, binning, large=True)])
    yield Beside([diagram], [Tiles(tiles), Folded("ECE, Brier score and log loss", details)], (3, 2))
    if repair or evaluation.options.recalibrate:
        yield Section(_recalibration_blocks(model, for_positive), "Fitting the recalibrations…")


def _get_code(model: ModelEvaluation, for_positive: bool) -> int | None:
    return model.positive if for_positive else None


def _name_rows(model: ModelEvaluation) -> str:
    """A row without a score states no probability, so it is in no bin."""
    is_every_row = model.test_rows.output.unscored is None
    return f"of all {model.words.rows}" if is_every_row else f"of the scored {model.words.rows}"


def _bin_rows(model: ModelEvaluation, for_positive: bool, binning: Binning, count: int) -> Bins:
    return calibration.compute_bins(model.test_rows, _get_code(model, for_positive), binning, count)


def describe_calibration(model: ModelEvaluation, for_positive: bool | None = None) -> str:
    for_positive = compute.is_for_positive(model) if for_positive is None else for_positive
    code, binning = _get_code(model, for_positive), compute.choose_binning(model, for_positive)
    words, bins = model.words, _bin_rows(model, for_positive, binning, model.options.bins)
    verdict = calibration.diagnose(model.test_rows, code, model.options.bins, binning)
    subject = f"The probability of {words.positive}" if for_positive else "The model's confidence"
    if verdict == "calibrated":
        return f"{subject} shows no clear fault. A large average gap would have shown."
    if verdict == "too few rows":
        return f"{subject} shows no clear fault, but there are too few {words.rows} to tell whether it can be trusted."
    if verdict == "off in one stretch":
        stretches = calibration.find_faulty_stretches(model.test_rows, code, binning, model.options.bins)
        faults = [_describe_stretch(model, for_positive, stretch) for stretch in stretches]
        return f"{subject} {'. It '.join(faults)}."
    if verdict == "mixed":
        return f"{subject} is too high in places and too low in others, by {points(bins.ece)} on average."
    stated, observed = percent(bins.mean_stated), f"{percent(bins.mean_observed)} {_name_rows(model)}"
    if for_positive:
        return f"{subject} runs {verdict}: {stated} on average, while {observed} truly have the label."
    fault = "overconfident" if verdict == "too high" else "underconfident"
    return f"The model is {fault}: it is {stated} sure on average, and right on {observed}."


def _describe_stretch(model: ModelEvaluation, for_positive: bool, stretch: Stretch) -> str:
    fault = "too low" if stretch.hits > stretch.expected else "too high"
    verb = "is" if reads_as_one(stretch.hits) else "are"
    outcome = f"truly {model.words.positive}" if for_positive else "right"
    hits = f"{model.words.count(stretch.hits)} there {verb} {outcome}"
    place = span(stretch.lowest, stretch.highest, _format_edge)
    return f"is {fault} where it states {place}: {hits}, against {whole(stretch.expected)} expected"


def _format_edge(probability: float) -> str:
    """Below 1%, a single digit would move many rows across the edge."""
    return plain_percent(float(f"{probability:.2g}")) if 1e-6 < probability < 0.01 else percent(probability)


def _ece_tile(model: ModelEvaluation, for_positive: bool) -> Tile:
    tile = metric_tile(model, METRICS["ece_positive" if for_positive else "ece"])
    by_chance = calibration.ece_if_calibrated(model.test_rows, _get_code(model, for_positive), model.options.bins)
    if by_chance.value is None:
        return tile
    score = f"{format_interval(by_chance, number)} on these {model.words.rows}"
    explanation = f"{tile.help} By chance alone, a perfectly calibrated model would score {score}."
    return replace(tile, reference=f"if calibrated {number(by_chance.value)}", help=explanation)


def gap_tile(model: ModelEvaluation, for_positive: bool = False) -> Tile:
    """Return the ECE in everyday words."""
    code, tile = _get_code(model, for_positive), _ece_tile(model, for_positive)
    ece = calibration.ece(model.test_rows, code, model.options.bins).value
    by_chance = calibration.ece_if_calibrated(model.test_rows, code, model.options.bins).value
    if ece is None or by_chance is None:
        return tile
    return Tile("Average gap", _format_gap(ece), "", f"{_format_gap(by_chance)} by chance alone", tile.help)


def _format_gap(gap: float) -> str:
    return points(gap).replace("points", "pts")


def _name_axes(model: ModelEvaluation, for_positive: bool) -> tuple[str, str]:
    if for_positive:
        label = escape_text(model.words.name(model.label), 20)
        return f"Stated probability of {label}", f"Share that are {label}"
    return "Stated confidence", "Share that are right"


def _name_chart(model: ModelEvaluation, for_positive: bool) -> str:
    if not model.has_classes:
        return "Calibration of the confidence"
    return f"Calibration: {model.words.positive}" if for_positive else "Calibration: top label"


def _explain_diagram(bins: Bins) -> str:
    has_hollow = (bins.evidence < FEW_ROWS).any()  # with weights or groups, that is no count of rows
    return f"{HOW_TO_READ} Hollow: very uncertain." if has_hollow else HOW_TO_READ


def _explain_log_scale(series: Sequence[Series]) -> str:
    has_zero = any((bins.hits == 0).any() for _, _, bins in series)
    return " Log scales; a triangle marks a bin with none." if has_zero else " Log scales."


def reliability_chart(
    model: ModelEvaluation, for_positive: bool = False, binning: Binning | None = None, *, large: bool = False
) -> Chart:
    """Return the diagram. A large one has the verdict above it, and a small one has it as its caption."""
    drawn = binning or compute.choose_binning(model, for_positive)

    def draw() -> tuple[Figure, str]:
        series = [(model.name, model.position, _bin_rows(model, for_positive, drawn, model.options.bins))]
        is_log = drawn == "equal ratio" or (drawn != "equal width" and compute.needs_log_scale(model, for_positive))
        axes = _name_axes(model, for_positive)
        figure = reliability(series, *axes, with_counts=large, is_log=is_log, rows=model.words.rows)
        caption = _explain_diagram(series[0][2]) if large else describe_calibration(model, for_positive)
        return figure, caption + (_explain_log_scale(series) if is_log else "")

    def list_targets() -> list[Target]:
        return _target_bins(_bin_rows(model, for_positive, drawn, model.options.bins), for_positive)

    return chart_or_reason("reliability", _name_chart(model, for_positive), draw, 400 if large else 300, list_targets)


def _target_bins(bins: Bins, for_positive: bool, whose: str = "") -> list[Target]:
    return [Target.of(*where, model=whose) for where in selections.select_bins(bins, for_positive=for_positive)]


def overlay_chart(models: Sequence[ModelEvaluation]) -> Chart:
    for_positive = compute.is_for_positive(models[0])

    def list_series() -> list[Series]:
        return [(model.name, model.position, _bin_rows(model, for_positive, "equal count", 10)) for model in models]

    def draw() -> tuple[Figure, str]:
        return _draw_tenths(models[0], for_positive, list_series())

    def list_targets() -> list[Target]:
        return [target for name, _, bins in list_series() for target in _target_bins(bins, for_positive, name)]

    return chart_or_reason("reliability", _name_chart(models[0], for_positive), draw, list_targets=list_targets)


def _draw_tenths(model: ModelEvaluation, for_positive: bool, series: Sequence[Series]) -> tuple[Figure, str]:
    is_log = compute.needs_log_scale(model, for_positive)
    figure = reliability(series, *_name_axes(model, for_positive), is_log=is_log, rows=model.words.rows)
    return figure, model.words.fill(BY_TENTHS) + (_explain_log_scale(series) if is_log else "")


def _name_brier(model: ModelEvaluation, for_positive: bool) -> str:
    """With more than two classes, the Brier score of one event is not the model's whole Brier score."""
    if len(model.test_rows.classes) == 2:
        return "Brier score"
    return "one-class Brier score" if for_positive else "top-label Brier score"


def _brier_table(model: ModelEvaluation, for_positive: bool) -> Table:
    split = calibration.brier_split(model.test_rows, _get_code(model, for_positive))
    name = _name_brier(model, for_positive)
    parts = {
        "Uncertainty": (split.uncertainty, "How hard the task is"),
        "− Discrimination": (split.discrimination, "What the ranking wins back"),
        "+ Miscalibration": (split.miscalibration, "What recalibration could save"),
        "= Total": (split.brier, f"The {name}"),
    }
    values, meanings = zip(*parts.values(), strict=True)
    event = f"the probability of {model.words.positive}" if for_positive else "confidence against being right"
    columns = [Column("Part", list(parts)), Column("Value", values, number), Column("Meaning", meanings)]
    return Table(f"Where the {name} comes from", columns, f"For {event}, split by isotonic regression.", key="split")


def describe_recalibration(model: ModelEvaluation, for_positive: bool | None = None) -> str:
    for_positive = compute.is_for_positive(model) if for_positive is None else for_positive
    gains = compute.measure_gains(model, _get_code(model, for_positive))
    if not (best := compute.recommend(gains)):
        return f"Recalibration does not clearly improve the probabilities on unseen {model.words.rows}."
    change = f"from {points(gains[0].bins.ece)} to {points(best.bins.ece)}"
    return f"{METHODS[best.method]} would improve the probabilities, taking their average gap {change}."


def _recalibration_blocks(model: ModelEvaluation, for_positive: bool) -> Iterator[Block]:
    gains = compute.measure_gains(model, _get_code(model, for_positive))
    yield Lead("", [describe_recalibration(model, for_positive)])
    series = [(METHODS[gain.method], model.position + offset, gain.tenths) for offset, gain in enumerate(gains)]
    figure, caption = _draw_tenths(model, for_positive, series)
    chart = Chart("repair", "Before and after recalibration", figure, caption, about=for_label(model, for_positive))
    recipe = Aside(_describe_fit(model, for_positive))
    numbers: list[Block] = [_gain_table(model, for_positive, gains), Control("recalibrated"), recipe]
    yield Folded("Recalibration: figures and download", [Beside([Charts("repair", [chart])], numbers, (2, 3))])


def _describe_fit(model: ModelEvaluation, for_positive: bool) -> str:
    fit = recalibration.fit_model_parameters(model, _get_code(model, for_positive))
    if for_positive:
        return f"The logistic fit: multiply the log-odds by {fit['slope']:.4g}, then add {fit['intercept']:.4g}."
    scaled = "logits" if scores.has_distribution(model.test_rows.output) else "confidence's log-odds"
    return f"The fitted temperature is {fit['temperature']:.4g}: divide the {scaled} by it."


def _gain_table(model: ModelEvaluation, for_positive: bool, gains: Sequence[compute.Gain]) -> Table:
    rows, changes = model.words.rows, [gain.change for gain in gains]
    ece_help = METRICS["ece_positive" if for_positive else "ece"].explain(model.words)
    columns = [
        Column("Probability" if for_positive else "Confidence", [METHODS[gain.method] for gain in gains]),
        Column("ECE", [gain.bins.ece for gain in gains], _format_gap, ece_help, "Average gap"),
        Column(capital(_name_brier(model, for_positive)), [gain.brier for gain in gains], number, "Lower is better."),
        Column("Change", [change and change.estimate for change in changes], add_sign(number), "In the Brier score."),
        Column("p", [change and change.p for change in changes], p_value, "Paired test of the change."),
    ]
    row_count = len(recalibration.sample_rows(model.single_rows.test_rows))
    sample = "a random sample of" if row_count < model.test_rows.row_count else "all"
    method = f"Fitted on the {rows} {model.split.origin}, and measured" if model.split else "Measured out of fold,"
    caption = f"{method} on {sample} {row_count:,} {rows}. Thresholds elsewhere are on the scores as they are."
    return Table("What recalibration would gain", columns, caption, key="repairs")


def slope_blocks(evaluation: Evaluation) -> Iterator[Block]:
    """Yield the calibration slope, its intercept, and observed over expected."""
    model = evaluation.focus
    tenths = calibration.compute_bins(model.test_rows, model.positive, "equal count", 10)
    slope, _, ratio = (metric.estimate(model) for metric in CALIBRATION_LINE)
    yield Lead(_describe_slope(model, slope, ratio))
    line = None if slope.value is None else calibration.fit_line(model.class_question, True)
    figure = figures.calibration_line(tenths, model.position, line, _name_axes(model, for_positive=True))
    numbers: list[Block] = [Tiles([metric_tile(model, metric) for metric in CALIBRATION_LINE], SLOPE_HELP)]
    if slope.reason:
        numbers.append(Aside(slope.reason))
    if left_out := calibration.stated_odds(model.class_question).rows_left_out:
        effect = f"the slope and the intercept leave out {model.words.count(left_out)} of the file"
        numbers.append(Aside(f"A probability of exactly 0 or 1 has no log-odds, so {effect}."))
    title = f"Calibration line: {model.words.positive}"
    chart = Chart("calibration-line", title, figure, model.words.fill(BY_TENTHS), 400, _target_bins(tenths, True))
    yield Beside([Charts("line", [chart])], numbers, (3, 2))


def _describe_slope(model: ModelEvaluation, slope: Estimate, ratio: Estimate) -> str:
    subject, rows = f"probabilities of {model.words.positive}", model.words.rows
    level = _name_fault(ratio, below="too high overall", above="too low overall")
    spread = _name_fault(slope, below="too extreme", above="too timid")
    if slope.high is not None and slope.high < 0:
        spread = "the wrong way round"
    if level or spread:
        return f"The {subject} are {' and '.join(filter(None, (level, spread)))}."
    if slope.low is None or ratio.low is None:
        return f"These {rows} cannot tell how well the {subject} are calibrated."
    return f"These {rows} show no clear fault in the level or the spread of the {subject}."


def _name_fault(estimate: Estimate, *, below: str, above: str) -> str:
    """Return the words for the side of 1 on which the whole interval lies, if it does."""
    if estimate.low is None or estimate.high is None:
        return ""
    return above if estimate.low > 1 else below if estimate.high < 1 else ""


ANALYSIS = Analysis(
    "calibration",
    "Calibration",
    "Can I read its confidence as a probability?",
    blocks,
    page="calibration",
    icon="balance",
    summary_question="Can its confidence be trusted?",
    answer=lambda evaluation: collect_sentences(evaluation.focus, describe_calibration),
    to_json=compute.to_json,
    find_problem=compute.find_problem,
)
SLOPE_ANALYSIS = Analysis(
    "calibration-slope",
    "Slope and intercept",
    "Are its probabilities too high, too low or too extreme?",
    slope_blocks,
    page="calibration",
    needs_label=True,
    is_default=False,
)
