"""The subgroups of a column, as a sentence, forest plots and a table."""

from collections.abc import Iterator
from dataclasses import replace

from errdash.analyses import selections
from errdash.analyses.decision.policy_line import describe_band_scope
from errdash.analyses.subgroups import compute
from errdash.analyses.subgroups.compute import MEASURES, Subgroup
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.render import style
from errdash.render.blocks import (
    Block,
    Chart,
    Charts,
    Column,
    Folded,
    Formatter,
    Lead,
    Notice,
    Table,
    add_sign,
    for_label,
)
from errdash.render.forest import Point, Unit, forest
from errdash.render.targets import Target
from errdash.schema import side_columns
from errdash.wording import capital, count, listed, number, percent, quoted, whole

NAMES = {measure: measure.replace("_", " ") for measure in MEASURES} | {"roc_auc": "ROC-AUC"}
UNITS: dict[str, Unit] = {"roc_auc": "number", "calibration_gap": "points"}
LEGEND = "Lines are 95% intervals. A diamond differs from the other {rows} by more than chance."
REAL_GAPS = "Real gaps are too large to be chance, after Holm's correction over the whole table."


def blocks(model: ModelEvaluation, column: str, key: str) -> Iterator[Block]:
    yield Lead(describe_gaps(model, column))
    reason = side_columns.find_exclusions(model.test_rows).get(column)
    if reason and column not in side_columns.list_contents(model.test_rows):
        yield Notice(f"Read this with care: {reason}.", "warning")
    groups = compute.compare_subgroups(model, column)
    if not groups[0].results:
        return
    targets = [Target.of(*where) for where in selections.select_subgroups(column, [group.where for group in groups])]
    charts = {measure: replace(_chart(model, groups, measure), targets=targets) for measure in groups[0].results}
    gap = _find_main_gap(model, groups)
    first = charts.pop(gap[1] if gap else min(charts, key=_order_measures(model).index))
    title = f"{first.title} by {quoted(column)}"
    yield Charts(key, [replace(first, key="breakdown", title=title, caption=model.words.fill(LEGEND))], 1)
    rest = [replace(chart, about=f"by {quoted(column)} {chart.about}") for chart in charts.values()]
    others = [Charts(f"{key}-others", rest, min(len(charts), 3))] if charts else []
    yield Folded("Every figure, by subgroup", [*others, _table(model, column, f"{key}-table")])


def _choose_format(measure: str) -> Formatter:
    return number if measure == "roc_auc" else add_sign(percent) if measure == "calibration_gap" else percent


def describe_gaps(model: ModelEvaluation, column: str) -> str:
    groups = compute.compare_subgroups(model, column)
    opening = f"By {'the length of ' if column in model.test_rows.texts else ''}{quoted(column)},"
    if all(result.p is None for group in groups for result in group.results.values()):
        return f"{opening} there are no subgroups with enough {model.words.rows} to compare."
    if (gap := _find_main_gap(model, groups)) is None:
        return f"{opening} no gap between the {count(len(groups), 'subgroup')} is too large to be chance."
    group, measure = gap
    result, show = group.results[measure], _choose_format(measure)
    names = NAMES | {"calibration_gap": "the calibration gap", "accuracy": f"accuracy{describe_band_scope(model)}"}
    others = [quoted(other.name) for other in groups if other is not group]
    rest = others[0] if len(others) == 1 else f"the other {model.words.rows}"
    against = f"{result.verdict} than" if result.rest is None else f"against {show(result.rest)}"
    return (
        f"{opening} {names[measure]} is {show(result.estimate.value)} for {quoted(group.name)}, {against} for {rest}. "
        "That is too large a gap to be chance."
    )


def _order_measures(model: ModelEvaluation) -> tuple[str, ...]:
    """Accuracy moves with how common a positive label is. Without one, it is the plainest measure."""
    return MEASURES if model.has_positive else ("accuracy", *MEASURES)


def _find_main_gap(model: ModelEvaluation, groups: list[Subgroup]) -> tuple[Subgroup, str] | None:
    """Return the real gap that matters most: a subgroup that does worse, on the first measure that has one."""

    def rank(group: Subgroup, measure: str) -> tuple[bool, int, float]:
        return not group.is_worse(measure), _order_measures(model).index(measure), group.results[measure].p or 0

    gaps = [(group, measure) for group in groups for measure, result in group.results.items() if result.is_real]
    return min(gaps, key=lambda gap: rank(*gap), default=None)


def _chart(model: ModelEvaluation, groups: list[Subgroup], measure: str) -> Chart:
    points = []
    for group in groups:
        result = group.results[measure]
        colour = style.ERROR if result.is_real and group.is_worse(measure) else None
        points.append(Point(group.name, result.estimate, result.is_real, colour))
    reference = _choose_reference(model, measure)
    figure = forest(points, reference, style.colour(model.position), unit=UNITS.get(measure, "percent"))
    is_about_label = compute.calibrates_positive(model) if measure == "calibration_gap" else measure != "accuracy"
    height = 70 + 28 * max(len(groups), 3)
    return Chart(measure, capital(NAMES[measure]), figure, "", height, about=for_label(model, is_about_label))


def _choose_reference(model: ModelEvaluation, measure: str) -> tuple[str, float] | None:
    if measure == "calibration_gap":
        return "calibrated", 0.0
    overall = compute.measure_overall(model, measure).value
    scope = describe_band_scope(model) if measure == "accuracy" else ""
    return None if overall is None else (f"all {model.words.rows}{scope}", overall)


def _describe_real_gaps(group: Subgroup) -> str | None:
    verdicts = {measure: result.verdict for measure, result in group.results.items() if result.is_real}
    calibration_differs = verdicts.pop("calibration_gap", None)
    parts = []
    for side in ("lower", "higher"):
        if names := [NAMES[measure] for measure, verdict in verdicts.items() if verdict == side]:
            parts.append(f"{side} {listed(names)}")
    if calibration_differs:
        parts.append("calibration differs")
    return "; ".join(parts) or None


def _explain_measures(model: ModelEvaluation) -> dict[str, str]:
    label, rows = model.words.positive, model.words.rows
    moves = f" It also moves with how common {label} is in the subgroup." if model.has_positive else ""
    calibration = "Mean confidence minus accuracy. Above zero is overconfident."
    if compute.calibrates_positive(model):
        calibration = f"The mean probability of {label} minus its true share. Above zero is too high."
    return {
        "recall": f"Of the subgroup's {rows} that are truly {label}, the share flagged.",
        "specificity": f"Of the subgroup's {rows} that are not {label}, the share not flagged.",
        "precision": f"Of the subgroup's flagged {rows}, the share that are truly {label}.{moves}",
        "accuracy": f"Of the subgroup's {rows}{describe_band_scope(model)}, the share that are right.{moves}",
        "calibration_gap": calibration,
    }


def _table(model: ModelEvaluation, column: str, key: str) -> Table:
    groups, helps = compute.compare_subgroups(model, column), _explain_measures(model)
    label, rows = model.words.positive, capital(model.words.rows)
    in_file = "" if model.test_rows.sampling.weights is None else " in the file"
    columns = [
        Column("Subgroup", [group.name for group in groups]),
        Column(f"{rows}{in_file}", [group.rows for group in groups], whole),
    ]
    if model.has_positive:
        positives = [group.positives for group in groups]
        columns.append(Column(f"Positives{in_file}", positives, whole, f"{rows} that are truly {label}."))
    for measure in groups[0].results:
        estimates = [group.results[measure].estimate for group in groups]
        columns.append(Column(capital(NAMES[measure]), estimates, _choose_format(measure), helps.get(measure, "")))
    columns.append(Column("Real gaps", [_describe_real_gaps(group) for group in groups]))
    caption = f"The positive label is {label}." if model.has_positive else ""
    if model.policy.band:
        caption += f" {rows} in the band count as not flagged, and accuracy leaves them out."
    if model.policy.rejection:
        caption += f" {rows} that the reject rule {'defers' if model.words.defers else 'reviews'} are counted too."
    return Table(f"Subgroups of {quoted(column)}", columns, f"{caption} {REAL_GAPS}".strip(), key=key)
