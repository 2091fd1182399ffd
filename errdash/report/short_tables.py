"""The one table of the short summary: a model's key figures, or a line for each of several models."""

from collections.abc import Iterator, Sequence

from errdash.analyses.comparison import compute as comparison
from errdash.analyses.comparison.contrasts import as_loss
from errdash.analyses.decision.compute import has_two_rules
from errdash.analyses.gates.compute import observe_metric
from errdash.analyses.gates.terms import GATE_METRICS
from errdash.analyses.overview.runs import format_mean
from errdash.evaluation import runs
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import Metric
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.render.blocks import format_interval
from errdash.render.metric_blocks import choose_difference_format, choose_format
from errdash.report.screen import WIDTH, Part, Rank, align, wrap
from errdash.wording import capital, quoted, shortened

MOST_IN_ORDER = 20  # models; of more, some may not fit, so the best come first
LONGEST_NAME = 28
OF_A_LABEL = ("precision", "recall", "f1", "roc_auc", "average_precision")
AREAS = ("roc_auc", "average_precision", "macro_roc_auc", "macro_average_precision_of_labels")
LABELS = {"coverage": "Automated", "accepted_accuracy": "Right if automated"}


def _choose_policy_metrics(model: ModelEvaluation) -> list[str]:
    if model.policy.cascade is not None:
        return ["cascade_accuracy", "deferred_share", "cascade_price"]
    if model.policy.label_sets is not None:
        return ["set_coverage", "set_size"]
    return ["coverage", "accepted_accuracy"] if model.policy.rejection else []


def _choose_model_metrics(model: ModelEvaluation) -> list[str]:
    if not model.has_classes:
        return ["accuracy", "roc_auc_wrong"]
    if model.is_about_all_classes:
        return ["accuracy", "top_5_accuracy", "macro_precision", "macro_recall", "macro_f1", "macro_roc_auc"]
    if model.policy.band:
        return ["review_share", "caught", "precision", "roc_auc", "average_precision"]
    keys = ["cost"] * model.options.has("fp_cost") + ["accuracy"] * (not model.is_rare) + list(OF_A_LABEL)
    return keys if model.all_labels is None else [*keys, "macro_f1_of_labels", "macro_average_precision_of_labels"]


def _list_metrics(model: ModelEvaluation, keys: Sequence[str]) -> Iterator[Metric]:
    """Yield those that have a value. Without scores, an area says no more than the rates do."""
    has_score = model.has_classes and model.single_rows.class_question.has_score
    for metric in (GATE_METRICS[key] for key in keys if has_score or key not in AREAS):
        if observe_metric(model, metric)[0].value is not None:
            yield metric


def _name_metric(metric: Metric) -> str:
    return LABELS.get(metric.key, metric.label)


def _write_figure(model: ModelEvaluation, metric: Metric) -> list[str]:
    estimate, show = observe_metric(model, metric)[0], choose_format(metric)
    has_spread = estimate.value is not None and runs.find_runs(model) is not None
    return [format_mean(model, metric) if has_spread else show(estimate.value), format_interval(estimate, show)]


def _describe_scope(models: Sequence[ModelEvaluation], model: ModelEvaluation) -> str:
    scopes = [f"for {model.words.positive}"] if model.has_positive else []
    if any(runs.find_runs(other) for other in models):
        scopes.append("as mean ± standard deviation of the runs")
    return ", ".join([*scopes, "with 95% intervals"])


def list_key_figures(model: ModelEvaluation) -> Part:
    own, of_policy = (
        list(_list_metrics(model, choose(model))) for choose in (_choose_model_metrics, _choose_policy_metrics)
    )
    rows = []
    for metric in [*own, *of_policy]:
        is_before = metric in own and metric.follows_decision and bool(of_policy or has_two_rules(model))
        rows.append([_name_metric(metric), *_write_figure(model, metric), "before any review" * is_before])
    heading = f"Key figures of {quoted(model.name)}, {_describe_scope([model], model)}"
    return Part(align(rows, [False, True, False, False]) if rows else [], Rank.ASKED, wrap([heading], "")[0], least=3)


def list_models(evaluation: Evaluation, subject: ModelEvaluation) -> Part:
    """Return each model's figure on the deciding metric, its gap to the baseline, and as many more as fit the width."""
    baseline, ranking = evaluation.baseline, comparison.rank_models(evaluation.models)
    metric = ranking.metric if ranking else comparison.list_deciding_metrics(evaluation.models)[0]
    models = _order_models(evaluation, metric, subject)
    gaps = {baseline: ["", "baseline"]}
    for rival, pair in zip(evaluation.rivals, comparison.compare(baseline, evaluation.rivals, [metric]), strict=True):
        for contrast in pair.contrasts:
            verdict = (contrast.verdict or "").removesuffix(" to call")
            gaps[rival] = [choose_difference_format(metric)(contrast.difference.estimate.value), verdict]
    rows = [["Model", capital(metric.label), "", "Change", ""]]
    rows += [[shortened(m.name, LONGEST_NAME), *_write_figure(m, metric), *gaps.get(m, ["", ""])] for m in models]
    is_numeric = [False, True, False, True, False]
    of_policy = [] if subject.policy.cascade else _choose_policy_metrics(subject)  # only one model defers
    for other in _list_metrics(subject, [*of_policy, *_choose_model_metrics(subject)]):
        if other.key == metric.key:
            continue
        needed = max(len(_name_metric(other)), len(_write_figure(subject, other)[0]) + 2)  # others may be longer
        if max(map(len, align(rows, is_numeric))) + 2 + needed > WIDTH:
            break
        for row, cell in zip(rows, [_name_metric(other), *(_write_figure(m, other)[0] for m in models)], strict=True):
            row.append(cell)
        is_numeric.append(True)
    header, *lines = align(rows, is_numeric)
    heading = wrap([f"Each model, {_describe_scope(models, subject)}{_describe_review(evaluation)}"], "")[0]
    return Part(lines, Rank.ASKED, f"{heading}\n{header}", noun="model", least=3)


def _describe_review(evaluation: Evaluation) -> str:
    if any(model.policy.cascade for model in evaluation.models):
        return "; each alone, without the cascade"
    return "; rates are before any review" if any(model.policy.rejection for model in evaluation.models) else ""


def _order_models(evaluation: Evaluation, metric: Metric, subject: ModelEvaluation) -> list[ModelEvaluation]:
    if len(evaluation.models) <= MOST_IN_ORDER:
        return evaluation.models

    def measure_loss(model: ModelEvaluation) -> float:
        value = comparison.measure_model(model, metric).value
        return float("inf") if value is None else as_loss(metric, value)

    return list(dict.fromkeys([evaluation.baseline, subject, *sorted(evaluation.models, key=measure_loss)]))
