"""Seeds and folds: each metric's mean and standard deviation, and curves with their spread."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from errdash.analyses.comparison import compute as comparison
from errdash.evaluation import runs
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate
from errdash.problems import Unavailable
from errdash.render import spread, style
from errdash.render.blocks import Chart, Column, Mean, Table, chart_or_reason
from errdash.render.metric_blocks import choose_format, metric_column
from errdash.render.spread import GRID, Bundle
from errdash.render.style import Figure
from errdash.wording import MISSING, capital, whole

POINTS = 600
MOST_REJECTED = 0.98  # the last few rows swing too far to draw
# In the tables of all models and of all runs, as far as the rule in force calls for them.
SIDE_BY_SIDE = (
    *("cost", "review_share", "caught", "accuracy", "precision", "recall", "f1", "macro_f1"),
    *("roc_auc", "average_precision", "brier", "aurc"),
)
MEANING = "± is the sample standard deviation around the mean of the runs."


def any_in(models: Sequence[ModelEvaluation]) -> bool:
    return any(runs.find_runs(model) for model in models)


def written(model: ModelEvaluation, metric: Metric) -> str:
    """The mean ± the standard deviation, or the value of a single run."""
    show, found = choose_format(metric), comparison.measure_runs(model, metric)
    if found is None:
        return MISSING
    some = f" ({len(found.defined)} runs)" if None in found.values else ""
    return show(found.mean) + ("" if found.sd is None else f" ± {show(found.sd)}") + some


def how_many(model: ModelEvaluation) -> int:
    return len(found.names) if (found := runs.find_runs(model)) else 1


def mean_of(model: ModelEvaluation, metric: Metric) -> Mean:
    found = comparison.measure_runs(model, metric)
    return Mean(None) if found is None else Mean(found.mean, sd=found.sd)


def side_by_side(models: Sequence[ModelEvaluation]) -> list[Metric]:
    return [METRICS[key] for key in SIDE_BY_SIDE if METRICS[key] in comparison.list_shown_metrics(models)]


def sentence(model: ModelEvaluation) -> str:
    found = runs.find_runs(model)
    metrics = [
        metric
        for metric in comparison.list_deciding_metrics([model])
        if found and comparison.measure_runs(model, metric)
    ]
    if found is None or not metrics:
        return ""
    figure = f"{comparison.name_in_sentence(metrics[0])} is {written(model, metrics[0])} (mean ± standard deviation)"
    return f"Over its {len(found.names)} runs, {figure}. Figures without ± pool the runs."


def tables(model: ModelEvaluation) -> Iterator[Table]:
    if (found := runs.find_runs(model)) is None:
        return
    sizes = [run.test_rows.row_count for run in runs.split_by_run(model).values()]
    columns = [Column("Run", ["Mean", *found.names]), Column(capital(model.words.rows), [None, *sizes], whole)]
    for metric in side_by_side([model]):
        if values := comparison.measure_runs(model, metric):
            cells = [mean_of(model, metric), *map(Estimate, values.values)]
            columns.append(metric_column(metric, cells, metric.explain(model.words)))
    rule = " Every run has the same threshold." if model.policy.decision else ""
    caption = f"Each run is evaluated alone. {MEANING}{rule}"
    yield Table("Run by run", columns, caption, key="runs")


def _roc(run: ModelEvaluation, of_errors: bool) -> Array:
    curve = (run.error_question() if of_errors else run.class_question).roc(POINTS)
    return np.interp(GRID, curve.x, curve.y)


def _precision(run: ModelEvaluation, of_errors: bool) -> Array:
    curve = (run.error_question() if of_errors else run.class_question).precision_recall(POINTS)
    return curve.y[np.searchsorted(curve.x, GRID).clip(max=len(curve.y) - 1)]


def _accuracy(run: ModelEvaluation) -> Array:
    curve = run.error_question().risk(POINTS)
    return np.interp(1 - GRID * MOST_REJECTED, curve.coverage, curve.accuracy)


def _bundles(models: Sequence[ModelEvaluation], key: str, heights: Callable[[ModelEvaluation], Array]) -> list[Bundle]:
    """Runs and models without a curve are left out. Where none has one, the first says why."""
    bundles, gaps = [], []
    for model in models:
        drawn = []
        for run in runs.split_by_run(model).values():
            try:
                drawn.append(heights(run))
            except Unavailable as gap:
                gaps.append(gap)
        if drawn:
            area = f"{METRICS[key].label} {written(model, METRICS[key])}"
            bundles.append(Bundle(model.name, model.position, np.array(drawn), area))
    if not bundles:
        raise gaps[0]
    return bundles


def _caption(models: Sequence[ModelEvaluation], key: str) -> str:
    figure = f"{METRICS[key].label} {written(models[0], METRICS[key])}. " if len(models) == 1 else ""
    return f"{figure}The mean of the runs, shaded ± one standard deviation."


def _aim(model: ModelEvaluation, of_errors: bool) -> str:
    return "catching errors" if of_errors else f"finding {model.words.positive}"


def roc_chart(models: Sequence[ModelEvaluation], of_errors: bool = False) -> Chart:
    def draw() -> tuple[Figure, str]:
        key = "roc_auc_wrong" if of_errors else "roc_auc"
        bundles, chance = _bundles(models, key, lambda run: _roc(run, of_errors)), style.reference_line([0, 1], [0, 1])
        figure = spread.mean_curves(bundles, GRID, "False positive rate", "Recall", chance, True)
        return figure, _caption(models, key)

    return chart_or_reason("runs-roc", f"ROC: {_aim(models[0], of_errors)}", draw)


def precision_recall_chart(models: Sequence[ModelEvaluation], of_errors: bool = False) -> Chart:
    def draw() -> tuple[Figure, str]:
        key = "pr_auc_wrong" if of_errors else "average_precision"
        bundles = _bundles(models, key, lambda run: _precision(run, of_errors))
        figure = spread.mean_curves(bundles, GRID, "Recall", "Precision", None, True)
        return figure, _caption(models, key)

    return chart_or_reason("runs-pr", f"PR: {_aim(models[0], of_errors)}", draw)


def arc_chart(models: Sequence[ModelEvaluation]) -> Chart:
    def draw() -> tuple[Figure, str]:
        titles = f"{capital(models[0].words.rows)} sent to review", "Accuracy on the rest"
        key = "aurc" if len(models) > 1 else "arc_auc_above_baseline"  # the weaker model has the more to gain
        figure = spread.mean_curves(_bundles(models, key, _accuracy), GRID * MOST_REJECTED, *titles, None, False)
        return figure, _caption(models, key)

    return chart_or_reason("runs-arc", f"Accuracy as doubtful {models[0].words.rows} are rejected", draw)
