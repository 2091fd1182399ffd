"""The answers that open a report, for someone who has never heard of ROC."""

import re
from collections.abc import Iterable
from dataclasses import replace

from errdash.analyses.analysis import Analysis, answer_of
from errdash.analyses.catalog import ANALYSES
from errdash.analyses.classification.present import describe_commonest_mistake
from errdash.analyses.comparison import present as comparison
from errdash.analyses.decision import present as decision
from errdash.analyses.decision.compute import count_final_zones, is_about_label
from errdash.analyses.decision.explorer import build_decision_explorer
from errdash.analyses.decision.picture import (
    add_decision_picture,
    add_review_picture,
    draw_final_zones,
    draw_without_review,
)
from errdash.analyses.failures import present as failures
from errdash.analyses.failures.compute import find_hardest_classes
from errdash.analyses.overview import present as overview
from errdash.analyses.rejection import present as rejection
from errdash.data.conditions import describe_filter
from errdash.evaluation import notes, row_notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import (
    ModelEvaluation,
    evaluate_model,
    with_example_review,
    without_training_rows,
)
from errdash.options import COSTS, DECISION_OPTIONS, REJECT_OPTIONS, TAKER_OPTIONS
from errdash.render.blocks import Tile, collect_sentences, format_estimate
from errdash.render.metric_blocks import build_share_tile, metric_tile
from errdash.render.picture import Picture
from errdash.report import takers
from errdash.wording import capital, percent, quoted, whole

# By the pattern that finds a term in a sentence.
TERMS = {
    r"\bF1\b": "F1 is high only if the model finds most of a class and raises few false alarms.",
    r"\baverage precision\b": "Average precision is the share of flags that are right, averaged over all thresholds.",
    r"\bROC-AUC\b": "ROC-AUC is how often a case of a class scores above another case; guessing gets 0.5.",
    r"\brecall\b": "Recall is the share of a class that is found.",
    r"(?<!average )\bprecision\b": "Precision is the share of flags that are right.",
}


def explain_terms(sentences: Iterable[str]) -> list[str]:
    """Return the meaning of each metric that these sentences name."""
    text = " ".join(sentences)
    return [meaning for term, meaning in TERMS.items() if re.search(term, text, re.IGNORECASE)]


def answer_plainly(analysis: Analysis, evaluation: Evaluation) -> list[str]:
    """Return the answer without second opinions: no other threshold, and no further metric."""
    model, answer = evaluation.focus, answer_of(analysis, evaluation)
    if answer and analysis is comparison.ANALYSIS:
        return comparison.answer_briefly(evaluation)
    if analysis is overview.ANALYSIS and not model.decisions.has_labels:
        return collect_sentences(model, _describe_ranking) or answer
    other_point = collect_sentences(model, decision.describe_better_threshold)
    return [sentence for sentence in answer if sentence not in other_point]


def collect_answers(evaluation: Evaluation) -> dict[str, list[str]]:
    """Return the sentences by question, for those that the file can answer."""
    model = evaluation.focus
    answers = {analysis.summary_question: answer_plainly(analysis, evaluation) for analysis in ANALYSES.values()}
    if is_about_label(model) and _is_told_in_shares(model):
        # The picture has this very count, on its own scale.
        pictured, where = collect_sentences(model, describe_commonest_mistake), failures.ANALYSIS.summary_question
        answers[where] = [sentence for sentence in answers[where] if sentence not in pictured]
    return {question: sentences for question, sentences in answers.items() if sentences}


def _describe_ranking(model: ModelEvaluation) -> str:
    """Return the ROC-AUC, without its name."""
    area, words = METRICS["roc_auc"].estimate(model), model.words
    if area.value is None:
        return ""
    return (
        f"Given one {words.positive} {words.row} and one other, {quoted(model.name)} ranks the first higher "
        f"{format_estimate(area)} of the time; guessing would manage 50%."
    )


def _shows_review(model: ModelEvaluation) -> bool:
    """The default review stands in only where there is no passing and flagging to show."""
    is_wanted = model.options.has(*REJECT_OPTIONS) or not is_about_label(model)
    is_possible = model.chosen_variant is not None and model.problem_with("rejection") is None
    return is_wanted and is_possible and not model.policy.band


def _is_told_in_shares(model: ModelEvaluation) -> bool:
    """A rare class, a review, a cost and missing answers are told in counts of the rows themselves."""
    in_counts = model.is_rare or model.policy.band or model.decisions.unanswered
    return not (in_counts or model.options.has(*REJECT_OPTIONS, *TAKER_OPTIONS, *COSTS))


def build_first_picture(model: ModelEvaluation) -> Picture | None:
    """Return the picture for every 1,000 rows, unless the sentences beside it count the rows themselves."""
    picture = build_picture(model)
    return picture and replace(picture, is_scaled=_is_told_in_shares(model))


def build_picture(model: ModelEvaluation) -> Picture | None:
    """Return the picture of the whole policy, which the first screen is about."""
    if not model.decisions.has_labels:
        tuned = evaluate_model(model, model.options.changed(dict.fromkeys(DECISION_OPTIONS) | {"best_f1": True}))
        note = f"No threshold is set: this one is an example, tuned on {row_notes.name_tuning_rows(model)}."
        picture = build_picture(tuned) if tuned.decisions.has_labels else None
        return picture and replace(picture, note=note)
    if takers.has_taker(model):
        return takers.build_picture(model)
    if model.policy.band and model.policy.rejection:
        return replace(draw_final_zones(without_training_rows(model)), note=decision.describe_held_out(model))
    if _shows_review(model):
        held_out = without_training_rows(with_example_review(model))
        note = f"{'' if model.policy.rejection else rejection.EXAMPLE} {decision.describe_held_out(model)}".strip()
        return add_review_picture(held_out, rejection.build_reject_explorer(held_out), note).picture
    if model.policy.decision is None:
        return draw_without_review(model)
    return add_decision_picture(model, build_decision_explorer(model, [], live=False)).picture


def _build_plain_tile(model: ModelEvaluation, key: str, name: str) -> list[Tile]:
    """Return a metric under an everyday name, with any warning that guessing does as well."""
    return build_share_tile(name, METRICS[key].estimate(model), metric_tile(model, METRICS[key]).reference)


def _build_review_tiles(model: ModelEvaluation) -> list[Tile]:
    triage = without_training_rows(with_example_review(model)).decisions.triage
    tiles = build_share_tile("Right among the accepted", triage.accuracy)
    if triage.errors:
        at_random = f"a review at random: {percent(triage.reviewed / triage.rows)}"
        tiles.append(Tile("Errors that the review catches", percent(triage.caught / triage.errors), "", at_random))
    return tiles


def _build_zone_tiles(model: ModelEvaluation) -> list[Tile]:
    judged = without_training_rows(model) if model.policy.rejection else model
    zones, words = count_final_zones(judged.decisions), model.words
    reviewed = f"{whole(zones.reviewed.rows)} of {words.count(zones.rows)}"
    positives, flags = f"of all {whole(zones.positives)}", f"of all {whole(zones.flagged.rows)} flags"
    return [
        Tile("Sent to review", percent(zones.review_share.value), reviewed),
        Tile(f"{capital(words.positive)} missed", whole(zones.passed.positives), positives, is_error=True),
        Tile("False alarms", whole(zones.flagged.others), flags, is_error=True),
    ]


def build_key_figures(model: ModelEvaluation) -> list[Tile]:
    """Return the pictured policy's figures in everyday words, as far as the file supports them."""
    if not model.decisions.has_labels:
        return []
    if takers.has_taker(model):
        return takers.build_key_figures(model)
    if model.policy.band:
        return _build_zone_tiles(model)
    if _shows_review(model):
        before = [] if model.is_rare else _build_plain_tile(model, "accuracy", "Right with no review")
        return [*before, *_build_review_tiles(model), *_build_hardest_tile(model)]
    accuracy = _build_plain_tile(model, "accuracy", f"{'Decisions' if model.has_classes else 'Answers'} that are right")
    if not is_about_label(model):
        return [*accuracy, *_build_hardest_tile(model)]
    return [
        *([] if model.is_rare else accuracy),
        *_build_plain_tile(model, "recall", f"{capital(model.words.positive)} found"),
        *_build_plain_tile(model, "precision", "Flags that are right"),
    ]


def _build_hardest_tile(model: ModelEvaluation) -> list[Tile]:
    decisions = model.decisions
    if not model.has_classes or len(decisions.classes) <= 2 or not decisions.matrix.known_support.any():
        return []
    code = find_hardest_classes(model)[0]
    kind = "known class" if decisions.matrix.unknown else "class"
    name = f"Right on {model.words.label(decisions.classes[code])}, the hardest {kind}"
    reference = "with no review" if _shows_review(model) else ""
    return build_share_tile(name, decisions.matrix.one_against_rest(code).recall, reference)


def warn_of_filter(evaluation: Evaluation) -> str:
    """Return nothing unless a filter is on."""
    if not evaluation.where:
        return ""
    model, rows = evaluation.focus, evaluation.focus.words.rows
    caution = f"If those {rows} were picked for their errors, they look somewhat worse than new ones will."
    return (
        f"This covers only the {model.test_rows.row_count:,} of {model.unfiltered_test_rows.row_count:,} {rows} where "
        f"{describe_filter(evaluation.where)}, not the model as a whole. "
        f"{row_notes.PICKED_BY_ANSWERS if model.is_selected_by_answers else caution}"
    )


def list_caveats(model: ModelEvaluation) -> list[str]:
    last = "The results carry over only to new data that are like these."
    return [*notes.list_rule_notes(model), *overview.list_cautions(model), last]
