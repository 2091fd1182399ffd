"""The answers that open a report, for someone who has never heard of ROC."""

from dataclasses import replace

from errdash.analyses.analysis import Analysis
from errdash.analyses.catalog import ANALYSES
from errdash.analyses.decision import picturing
from errdash.analyses.decision import present as decision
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
from errdash.metrics.estimate import Estimate
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS
from errdash.render.blocks import Tile, collect_sentences, format_estimate, format_interval
from errdash.render.picture import Picture
from errdash.wording import capital, percent, quoted, whole

GOOD_GUESS = 0.1  # below this, nobody would take guessing for a rival


def answers(evaluation: Evaluation, leave_out: Analysis | None = None) -> dict[str, list[str]]:
    """By question, for those that the file can answer."""
    found = {topic.asked: topic.answer(evaluation) for topic in ANALYSES.values() if topic is not leave_out}
    return {question: sentences for question, sentences in found.items() if sentences}


def plain_answers(evaluation: Evaluation) -> dict[str, list[str]]:
    """About the pictured operating point. A review that nobody asked for comes last, and says that it is apart."""
    model, found = evaluation.focus, answers(evaluation)
    if not model.decisions.has_labels:
        return found | {
            overview.ANALYSIS.asked: collect_sentences(model, _ranking) or found.get(overview.ANALYSIS.asked, [])
        }
    if not (model.policy.band or _shows_review(model)) and (review := found.pop(rejection.ANALYSIS.asked, None)):
        found[rejection.ANALYSIS.asked] = ["The picture above has no review by a person.", *review]
    other = collect_sentences(model, decision.better_threshold)
    return {asked: [one for one in told if one not in other] for asked, told in found.items()}


def _ranking(model: ModelEvaluation) -> str:
    """The ROC-AUC, without its name."""
    area, words = METRICS["roc_auc"].estimate(model), model.words
    if area.value is None:
        return ""
    return (
        f"Given one {words.positive} {words.row} and one other, {quoted(model.name)} ranks the first higher "
        f"{format_estimate(area)} of the time; guessing would manage 50%."
    )


def _shows_review(model: ModelEvaluation) -> bool:
    """The default review stands in only where there is no passing and flagging to show."""
    is_wanted = model.options.has(*REJECT_OPTIONS) or not picturing.is_about_label(model)
    return (
        is_wanted
        and model.chosen_variant is not None
        and model.problem_with("rejection") is None
        and not model.policy.band
    )


def picture(model: ModelEvaluation) -> Picture | None:
    """The one operating point that the first screen is about."""
    if not model.decisions.has_labels:
        tuned = evaluate_model(model, model.options.changed(dict.fromkeys(DECISION_OPTIONS) | {"best_f1": True}))
        note = f"No threshold is set: this one is an example, tuned on {row_notes.name_tuning_rows(model)}."
        shown = picture(tuned) if tuned.decisions.has_labels else None
        return shown and replace(shown, note=note)
    if _shows_review(model):
        fresh = without_training_rows(with_example_review(model))
        shown = picturing.with_review(fresh, rejection.explorer(fresh)).picture
        is_asked = model.options.has(*REJECT_OPTIONS)
        return shown and replace(shown, note="" if is_asked else "The review of the most doubtful is an example.")
    if model.policy.decision is None:
        return picturing.unmoved(model, picturing.is_about_label(model))
    shown = picturing.with_decision(model, decision.explorer(model, [], live=False)).picture
    has_more = model.policy.band and model.options.has(*REJECT_OPTIONS)
    return shown and replace(shown, note="The further review of doubtful decisions is not shown." if has_more else "")


def _share_tile(name: str, share: Estimate, reference: str = "") -> list[Tile]:
    likely = f"likely {format_interval(share, percent)}" if share.low is not None else ""
    return [] if share.value is None else [Tile(name, percent(share.value), likely, reference)]


def _accuracy_tile(model: ModelEvaluation, name: str) -> list[Tile]:
    guessing = METRICS["accuracy"].no_skill(model)
    reference = (
        "" if guessing is None or guessing < GOOD_GUESS else f"always giving the commonest answer: {percent(guessing)}"
    )
    return _share_tile(name, METRICS["accuracy"].estimate(model), reference)


def _review_figures(model: ModelEvaluation) -> list[Tile]:
    triage = without_training_rows(with_example_review(model)).decisions.triage
    at_random = f"a review at random: {percent(triage.reviewed / triage.rows)}"
    caught = Tile("Errors that the review catches", percent(triage.caught / (triage.errors or 1)), "", at_random)
    return [*_share_tile("Right among the accepted", triage.accuracy), *[caught] * bool(triage.errors)]


def key_figures(model: ModelEvaluation) -> list[Tile]:
    """In everyday words, at the pictured operating point, and only those that the file supports."""
    if not model.decisions.has_labels:
        return []
    words, cells, label = model.words, model.decisions.counts, capital(model.words.positive)
    if model.policy.band:
        zones = model.decisions.zones
        reviewed = f"{whole(zones.reviewed.rows)} of {words.count(zones.rows)}"
        return [
            Tile("Sent to review", percent(zones.review_share.value), reviewed),
            Tile(f"{label} missed", whole(zones.passed.positives), _of_all(zones.positives), is_error=True),
            Tile("False alarms", whole(zones.flagged.others), f"{_of_all(zones.flagged.rows)} flags", is_error=True),
        ]
    if _shows_review(model):
        before = [] if model.is_rare else _accuracy_tile(model, "Right with no review")
        return [*before, *_review_figures(model), *_hardest(model)]
    accuracy = _accuracy_tile(model, f"{'Decisions' if model.has_classes else 'Answers'} that are right")
    if not picturing.is_about_label(model):
        return [*accuracy, *_hardest(model)]
    rows = sum(cells.cells)
    flagged, positives = (percent(part / rows) for part in (cells.tp + cells.fp, cells.tp + cells.fn))
    return [
        *([] if model.is_rare else accuracy),
        *_share_tile(f"{label} found", cells.recall, f"as many flags at random: {flagged}"),
        *_share_tile("Flags that are right", cells.precision, f"flags at random: {positives}"),
    ]


def _of_all(rows: float) -> str:
    return f"of all {whole(rows)}"


def _hardest(model: ModelEvaluation) -> list[Tile]:
    if not model.has_classes or len(model.decisions.classes) <= 2:
        return []
    code = find_hardest_classes(model)[0]
    name = f"Right on {model.words.label(model.decisions.classes[code])}, the hardest class"
    return _share_tile(
        name, model.decisions.matrix.one_against_rest(code).recall, "with no review" * _shows_review(model)
    )


def narrowing(evaluation: Evaluation) -> str:
    """Empty unless a filter is on."""
    if not evaluation.where:
        return ""
    rows, of = evaluation.focus.test_rows.row_count, evaluation.focus.unfiltered_test_rows.row_count
    return (
        f"This covers only the {rows:,} of {of:,} {evaluation.focus.words.rows} where "
        f"{describe_filter(evaluation.where)}, not the model as a whole. "
        f"If those {evaluation.focus.words.rows} were picked for their errors, "
        f"they look somewhat worse than new ones will."
    )


def caveats(model: ModelEvaluation) -> list[str]:
    return [
        *notes.list_rule_notes(model),
        *overview.cautions(model),
        "The results carry over only to new data that are like these.",
    ]
