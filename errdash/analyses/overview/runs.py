"""Seeds and folds: each metric's mean and standard deviation, and curves with their spread."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from errdash.analyses.comparison import compute as comparison
from errdash.analyses.decision.compute import has_two_rules
from errdash.analyses.decision.policy_line import name_decided_rows
from errdash.analyses.overview.compute import interpolate_accuracy, interpolate_precision, interpolate_recall
from errdash.data.questions import Question
from errdash.evaluation import runs
from errdash.evaluation.all_classes import GRID
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate
from errdash.problems import Unavailable
from errdash.render import style
from errdash.render.blocks import Chart, Column, Mean, Table, chart_or_reason
from errdash.render.curves import RunCurves, mean_curves
from errdash.render.metric_blocks import choose_format, metric_column
from errdash.render.style import Figure, escape_text
from errdash.wording import MISSING, capital, whole

REJECTED_GRID = 0.98 * GRID  # the last few rows swing too far to draw
# In the tables of all models and of all runs, as far as the rule in force calls for them.
SIDE_BY_SIDE = (
    *("cost", "review_share", "caught", "accuracy", "precision", "recall", "f1", "macro_f1"),
    *("top_5_accuracy", "macro_roc_auc", "macro_average_precision"),
    *("roc_auc", "average_precision", "brier", "aurc"),
)
MEANING = "± is the sample standard deviation around the mean of the runs."


def format_mean(model: ModelEvaluation, metric: Metric) -> str:
    """Return the mean ± the standard deviation, or the value of a single run."""
    show, spread = choose_format(metric), comparison.measure_runs(model, metric)
    if spread is None:
        return MISSING
    defined = f" ({len(spread.defined)} runs)" if None in spread.values else ""
    return show(spread.mean) + ("" if spread.sd is None else f" ± {show(spread.sd)}") + defined


def mean_of(model: ModelEvaluation, metric: Metric) -> Mean:
    spread = comparison.measure_runs(model, metric)
    return Mean(None) if spread is None else Mean(spread.mean, sd=spread.sd)


def list_compared_metrics(models: Sequence[ModelEvaluation]) -> list[Metric]:
    return [METRICS[key] for key in SIDE_BY_SIDE if METRICS[key] in comparison.list_shown_metrics(models)]


def describe_runs(model: ModelEvaluation) -> str:
    if (layout := runs.find_runs(model)) is None:
        return ""
    for metric in comparison.list_deciding_metrics([model]):
        if comparison.measure_runs(model, metric):
            figure = (
                f"{comparison.name_in_sentence(metric)} is {format_mean(model, metric)} (mean ± standard deviation)"
            )
            return f"Over its {len(layout.names)} runs, {figure}. Figures without ± pool the runs."
    return ""


def build_run_tables(model: ModelEvaluation) -> Iterator[Table]:
    if (layout := runs.find_runs(model)) is None:
        return
    sizes = [run.test_rows.row_count for run in runs.split_by_run(model).values()]
    columns = [Column("Run", ["Mean", *layout.names]), Column(capital(model.words.rows), [None, *sizes], whole)]
    for metric in list_compared_metrics([model]):
        if spread := comparison.measure_runs(model, metric):
            cells = [mean_of(model, metric), *map(Estimate, spread.values)]
            columns.append(metric_column(metric, cells, metric.explain(model.words)))
    caption = f"Each run is evaluated alone. {MEANING}"
    if model.policy.decision:
        caption += " Every run has the same threshold."
    if has_two_rules(model):
        caption += " These figures come before the reject rule."
    yield Table("Run by run", columns, caption, key="runs")


def _collect_curves(
    models: Sequence[ModelEvaluation],
    key: str,
    interpolate: Callable[[Question, Array], Array],
    grid: Array,
    *,
    of_errors: bool,
) -> list[RunCurves]:
    """Runs and models without a curve are left out. Where none has one, the first says why."""
    curves, gaps = [], []
    for model in models:
        heights = []
        for run in runs.split_by_run(model).values():
            try:
                heights.append(interpolate(run.error_question() if of_errors else run.class_question, grid))
            except Unavailable as gap:
                gaps.append(gap)
        if heights:
            area = f"{METRICS[key].label} {format_mean(model, METRICS[key])}"
            curves.append(RunCurves(model.name, model.position, np.array(heights), area))
    if not curves:
        raise gaps[0]
    return curves


def _write_caption(models: Sequence[ModelEvaluation], key: str) -> str:
    area = f"{METRICS[key].label} {format_mean(models[0], METRICS[key])}. " if len(models) == 1 else ""
    return f"{area}The mean of the runs, shaded ± one standard deviation."


def _name_aim(model: ModelEvaluation, *, of_errors: bool) -> str:
    return "catching errors" if of_errors else f"finding {model.words.positive}"


def roc_chart(models: Sequence[ModelEvaluation], of_errors: bool = False) -> Chart:
    def draw() -> tuple[Figure, str]:
        key = "roc_auc_wrong" if of_errors else "roc_auc"
        curves = _collect_curves(models, key, interpolate_recall, GRID, of_errors=of_errors)
        figure = mean_curves(curves, GRID, "False positive rate", "Recall", chance=style.reference_line([0, 1], [0, 1]))
        return figure, _write_caption(models, key)

    return chart_or_reason("runs-roc", f"ROC: {_name_aim(models[0], of_errors=of_errors)}", draw)


def precision_recall_chart(models: Sequence[ModelEvaluation], of_errors: bool = False) -> Chart:
    def draw() -> tuple[Figure, str]:
        key = "pr_auc_wrong" if of_errors else "average_precision"
        curves = _collect_curves(models, key, interpolate_precision, GRID, of_errors=of_errors)
        return mean_curves(curves, GRID, "Recall", "Precision"), _write_caption(models, key)

    return chart_or_reason("runs-pr", f"PR: {_name_aim(models[0], of_errors=of_errors)}", draw)


def arc_chart(models: Sequence[ModelEvaluation]) -> Chart:
    def draw() -> tuple[Figure, str]:
        key = "aurc" if len(models) > 1 else "arc_auc_above_baseline"  # the weaker model has the more to gain
        curves = _collect_curves(models, key, interpolate_accuracy, REJECTED_GRID, of_errors=True)
        x_title = f"{escape_text(capital(name_decided_rows(models[0])), 80)} sent to review"
        figure = mean_curves(curves, REJECTED_GRID, x_title, "Accuracy on the rest", from_zero=False)
        return figure, _write_caption(models, key)

    return chart_or_reason("runs-arc", f"Accuracy as doubtful {models[0].words.rows} are rejected", draw)
