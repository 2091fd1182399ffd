"""What a comparison says in words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from errdash.analyses.comparison import compute as comparison
from errdash.analyses.comparison.compute import Ranking, name_in_sentence
from errdash.analyses.comparison.contrasts import Comparison
from errdash.analyses.comparison.one_truth import describe_differing_labels
from errdash.analyses.decision.policy_line import describe_origin
from errdash.analyses.labels.estimates_present import describe_corrected_pair
from errdash.analyses.overview import runs
from errdash.evaluation import versions
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.labels import LABEL_AVERAGES
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import DECISION_OPTIONS
from errdash.render.blocks import (
    add_sign,
    collect_sentences,
)
from errdash.render.metric_blocks import (
    FOR_EXPERTS,
    choose_format,
)
from errdash.wording import count, listed, quoted

PLAIN_AURC = replace(METRICS["aurc"], label="The mean error rate of the rest", is_percent=True)


def describe_all_labels(models: Sequence[ModelEvaluation]) -> list[str]:
    """Return which multi-label model is best by its ranking, and which by its predictions."""
    keys = (
        ("average_precision", "f1") if all(model.single_rows.class_question.has_score for model in models) else ("f1",)
    )
    rankings = filter(None, (comparison.rank_by_metric(models, LABEL_AVERAGES["macro", key]) for key in keys))
    return [
        ("" if place else "Over all labels, ") + describe_ranking(ranking) for place, ranking in enumerate(rankings)
    ]


def describe_best(models: Sequence[ModelEvaluation]) -> list[str]:
    """Return which model is best on what the rule in force calls for, then on a second metric if that adds anything."""
    ranking, words = comparison.rank_models(models), models[0].words
    if ranking is None:
        if Comparison.of(*models[:2]).can_rank:
            return ["These models have no metric in common."]
        return [f"These {words.rows} were picked by a model's answers, so they cannot tell which is better."]
    sentences = [describe_ranking(ranking)]
    if not comparison.have_classes(models):
        by_risk = comparison.rank_by_metric(models, METRICS["aurc"])
        if by_risk is not None and not _agree(ranking, by_risk):
            sentences.append(f"As doubtful {words.rows} are rejected, {describe_ranking(by_risk, PLAIN_AURC)}")
        return sentences
    is_macro = comparison.uses_macro_averages(models)
    deciding = [] if is_macro else [model for model in models if model.problem_with("decision") is None]
    finding_nothing = [quoted(model.name) for model in deciding if comparison.finds_nothing(model)]
    if finding_nothing:
        verb = "finds" if len(finding_nothing) == 1 else "find"
        sentences.append(f"{listed(finding_nothing, 4)} {verb} no {words.positive} {words.row}.")
    second_metric = METRICS["macro_f1"] if is_macro else comparison.AVERAGE_PRECISION
    second = None if ranking.metric is second_metric else comparison.rank_by_metric(models, second_metric)
    if second is None or _agree(ranking, second):
        return sentences
    if (best := quoted(second.best.name)) in finding_nothing:
        return [*sentences, f"{best} has the highest average precision, so try it with a lower threshold."]
    opening = "Counting every class alike" if is_macro else "Whatever the threshold"
    return [*sentences, f"{opening}, {describe_ranking(second)}"]


def _agree(first: Ranking, second: Ranking) -> bool:
    """Return whether both clearly favour one model over the same rivals, so that the second is no news."""
    is_clear = not (first.close_rivals or second.close_rivals)
    return is_clear and first.best is second.best and len(first.rivals) == len(second.rivals)


def describe_ranking(ranking: Ranking, worded_as: Metric | None = None) -> str:
    metric = worded_as or ranking.metric
    best, show = quoted(ranking.best.name), choose_format(metric)
    close = ranking.close_rivals
    rival = (close or ranking.rivals)[0]
    contrast, name, shared = rival.contrasts[0], quoted(rival.model.name), rival.pairing.shared_rows
    if shared is None:
        values = (
            f"{runs.format_mean(rival.baseline, metric)} against {runs.format_mean(rival.model, metric)} for {name}"
        )
    else:  # each model's own figure is in the table, and one on fewer rows would contradict it
        gap = add_sign(show)(-(contrast.difference.estimate.value or 0))
        values = f"{gap} against {name}, on the {shared:,} {ranking.best.words.rows} that both have"
    if rival.design is not None:
        values += f" over {' and '.join(map(str, dict.fromkeys(rival.design.sizes)))} runs"
    if not close and ranking.best.is_version and len(ranking.rivals) == 1:  # another version may be the best
        return f"{best} is better on {name_in_sentence(metric)}: {values}, a gap too large to be chance."
    if not close:
        return f"{best} is best on {name_in_sentence(metric)}: {values}, a gap too large to be chance."
    if contrast.verdict == "better":
        return f"{best} is not clearly best on {name_in_sentence(metric)}: {values}."
    names = listed([best, *(quoted(pair.model.name) for pair in close)], 4)
    return f"{names} are too close to call on {name_in_sentence(metric)}: {best} has {values}."


def describe_decisions(evaluation: Evaluation) -> str:
    """Return how each model came by its threshold, which says whether the comparison is fair."""
    options, models = evaluation.options, evaluation.models
    if not (comparison.have_classes(models) and options.has(*DECISION_OPTIONS)):
        return ""
    rule = "band" if comparison.has_bands(models) else "threshold"
    if match := next((model.matched_to for model in models if model.is_matched), None):
        aim = f"to find at least the same share of the {evaluation.focus.words.positive} {evaluation.focus.words.rows}"
        return f"{quoted(match.name)} has the {rule} that was set by hand, and the others have one of their own, {aim}."
    example = next((model for model in models if model.policy.decision), evaluation.focus)
    if options.has("threshold", "band"):
        return f"Every model has the same {rule}, which is fair only if their scores mean the same."
    return f"Each model has a {rule} of its own, chosen in the same way: {describe_origin(example)}."


def explain_missing_decisions(models: Sequence[ModelEvaluation]) -> Iterator[str]:
    for model in models:
        if model.has_classes and comparison.lacks_decision(model):
            problem = model.problem_with("decision")
            reason = problem.message if problem else "It has a raw score, and no threshold."
            yield f"{quoted(model.name)} is compared only on what needs no threshold. {reason}"


def describe_pair(pair: Comparison) -> str:
    def list_metrics(verdict: str) -> list[str]:
        metrics = [contrast.metric for contrast in pair.contrasts if contrast.verdict == verdict]
        plain = [name_in_sentence(metric) for metric in metrics if metric.key not in FOR_EXPERTS][:4]
        further = len(metrics) - len(plain)
        return [*plain, count(further, "further metric")] if plain and further else list(map(name_in_sentence, metrics))

    if not pair.can_rank:
        return ""
    parts = [f"{verdict} on {listed(names, 4)}" for verdict in ("better", "worse") if (names := list_metrics(verdict))]
    outcome = f"is {', and '.join(parts)}" if parts else "shows no clear difference"
    return f"Against the baseline {quoted(pair.baseline.name)}, {quoted(pair.model.name)} {outcome}."


def describe_changed_rows(baseline: ModelEvaluation, rival: ModelEvaluation) -> list[str]:
    """Return which labels were corrected, and what changed between two versions besides the model."""
    sentences = collect_sentences(rival, lambda _: describe_corrected_pair(baseline, rival))
    if not baseline.is_version:
        return sentences
    sentences += [versions.describe_taken_labels(model.file_rows) for model in (baseline, rival)]
    pair = Comparison.of(baseline, rival)
    if differing := describe_differing_labels(baseline, rival):
        sentences.append(f"{differing} One lacks those classes, so each is judged on its own true labels, unpaired.")
    elif not pair.is_paired:
        sentences.append(pair.pairing.how)
    elif (shared := pair.pairing.shared_rows) is not None:
        sentences.append(f"The test rows changed, so the two are compared on the {shared:,} that both have.")
    return list(filter(None, sentences))
