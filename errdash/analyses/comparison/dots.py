"""Many models as one dot and interval each, on a metric of the reader's choice."""

from errdash.analyses.comparison import compute as comparison
from errdash.analyses.comparison.contrasts import as_loss
from errdash.analyses.comparison.one_truth import TruthQuestion
from errdash.analyses.gates.compute import observe_metric
from errdash.analyses.overview.runs import list_compared_metrics
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import ABOUT_ONE_LABEL
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.estimate import Estimate
from errdash.render import style
from errdash.render.blocks import Chart, for_label
from errdash.render.forest import Point, forest
from errdash.render.targets import Target
from errdash.wording import quote_list, quoted

NOT_ALIKE = "It has other classes or scores than the model in focus, so this figure would not be comparable."


def list_metrics(evaluation: Evaluation) -> list[Metric]:
    """Return the metrics that can be plotted. The first is the one that ranks the models under the rule in force."""
    models = evaluation.models
    try:
        ranking = comparison.rank_models(models)
    except TruthQuestion:  # the page must get as far as asking it
        ranking = None
    deciding = [ranking.metric] if ranking else comparison.list_deciding_metrics(models)
    metrics = dict.fromkeys([*deciding, *list_compared_metrics(models)])
    defined = [
        metric for metric in metrics if any(observe_metric(model, metric)[0].value is not None for model in models)
    ]
    return defined or [comparison.ACCURACY]


def measure_alike(model: ModelEvaluation, focus: ModelEvaluation, metric: Metric) -> Estimate:
    """Return the model's value, unless it would mean something else than that of the model in focus."""
    estimate, _ = observe_metric(model, metric)
    if estimate.value is None or observe_metric(focus, metric)[0].value is None:
        return estimate
    ours, theirs = (metric.comparable_when(metric.choose_rows(judged)) for judged in (model, focus))
    return estimate if ours == theirs else Estimate.undefined(NOT_ALIKE)


def draw_chart(evaluation: Evaluation, metric: Metric) -> Chart:
    """Return the models, best first. Intervals can overlap where a paired test is clear, so its verdict is marked."""
    baseline = evaluation.baseline
    estimates = {model: measure_alike(model, evaluation.focus, metric) for model in evaluation.models}
    values = {model: estimate.value for model, estimate in estimates.items() if estimate.value is not None}
    order = sorted(values, key=lambda model: as_loss(metric, values[model]))
    pairs = comparison.compare(baseline, evaluation.rivals, [metric])
    verdicts = {pair.model.name: contrast.verdict for pair in pairs for contrast in pair.contrasts}
    differing = {name for name, verdict in verdicts.items() if verdict in ("better", "worse")}
    points = [
        Point(model.name, estimates[model], model.name in differing, style.colour(model.position)) for model in order
    ]
    reference = ("baseline", values[baseline]) if baseline in values else None
    figure = forest(points, reference, style.NEUTRAL, unit="percent" if metric.is_percent else "number")
    caption = "Bars are 95% intervals."
    if differing:
        caption += f" A diamond differs from {quoted(baseline.name)} by more than chance."
    if not all(pair.is_paired and pair.pairing.shared_rows is None for pair in pairs):
        caption += " Each dot is on that model's own rows."
    if missing := [model.name for model in evaluation.models if model not in values]:
        caption += f" No comparable figure for {quote_list(missing, 4)}."
    height = 70 + len(points) * style.measure_bar_height(figure) if points else 0
    targets = [Target.of(model=model.name) for model in order]
    about = for_label(evaluation.focus, metric in ABOUT_ONE_LABEL)
    return Chart(
        "dots", f"{metric.heading} by model", figure if points else None, caption, height, targets, about=about
    )
