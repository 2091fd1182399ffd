"""The answers that open a report, for someone who has never heard of ROC."""

from dataclasses import replace

from errdash.analyses.analysis import Analysis, answer_of
from errdash.analyses.catalog import ANALYSES
from errdash.analyses.decision import present as decision
from errdash.analyses.decision.compute import count_final_zones, is_about_label
from errdash.analyses.decision.explorer import build_decision_explorer
from errdash.analyses.decision.picture import (
    add_decision_picture,
    add_review_picture,
    draw_final_zones,
    draw_without_review,
)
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
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS
from errdash.render.blocks import Tile, collect_sentences, format_estimate
from errdash.render.metric_blocks import build_share_tile
from errdash.render.picture import Picture
from errdash.report import takers
from errdash.wording import capital, percent, quoted, whole

GOOD_GUESS = 0.1  # below this, nobody would take guessing for a rival


def collect_answers(evaluation: Evaluation, leave_out: Analysis | None = None) -> dict[str, list[str]]:
    """Return the sentences by question, for those that the file can answer."""
    answers = {
        analysis.summary_question: answer_of(analysis, evaluation)
        for analysis in ANALYSES.values()
        if analysis is not leave_out
    }
    return {question: sentences for question, sentences in answers.items() if sentences}


def collect_plain_answers(evaluation: Evaluation) -> dict[str, list[str]]:
    """Return the answers about the pictured operating point. An example review comes last, and says it is apart."""
    model, answers = evaluation.focus, collect_answers(evaluation)
    how_good, how_much = overview.ANALYSIS.summary_question, rejection.ANALYSIS.summary_question
    if not model.decisions.has_labels:
        return answers | {how_good: collect_sentences(model, _describe_ranking) or answers.get(how_good, [])}
    is_pictured = model.policy.band or _shows_review(model) or takers.has_taker(model)
    if not is_pictured and (review := answers.pop(how_much, None)):
        answers[how_much] = ["The picture above has no review by a person.", *review]
    other_point = collect_sentences(model, decision.describe_better_threshold)
    return {question: [text for text in texts if text not in other_point] for question, texts in answers.items()}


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


def _build_accuracy_tile(model: ModelEvaluation, name: str) -> list[Tile]:
    guessing = METRICS["accuracy"].no_skill(model) or 0
    reference = f"always giving the commonest answer: {percent(guessing)}" if guessing >= GOOD_GUESS else ""
    return build_share_tile(name, METRICS["accuracy"].estimate(model), reference)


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
        before = [] if model.is_rare else _build_accuracy_tile(model, "Right with no review")
        return [*before, *_build_review_tiles(model), *_build_hardest_tile(model)]
    accuracy = _build_accuracy_tile(model, f"{'Decisions' if model.has_classes else 'Answers'} that are right")
    if not is_about_label(model):
        return [*accuracy, *_build_hardest_tile(model)]
    cells = model.decisions.counts
    flagged, positives = (percent(rows / sum(cells.cells)) for rows in (cells.tp + cells.fp, cells.tp + cells.fn))
    return [
        *([] if model.is_rare else accuracy),
        *build_share_tile(
            f"{capital(model.words.positive)} found", cells.recall, f"as many flags at random: {flagged}"
        ),
        *build_share_tile("Flags that are right", cells.precision, f"flags at random: {positives}"),
    ]


def _build_hardest_tile(model: ModelEvaluation) -> list[Tile]:
    decisions = model.decisions
    if not model.has_classes or len(decisions.classes) <= 2 or not decisions.matrix.known_support.any():
        return []
    code = find_hardest_classes(model)[0]
    name = f"Right on {model.words.label(decisions.classes[code])}, the hardest class"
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
