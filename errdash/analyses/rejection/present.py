"""Automating the sure rows and reviewing the rest, in words and pictures."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from errdash.analyses import selections
from errdash.analyses.analysis import Analysis
from errdash.analyses.cascade import present as cascade
from errdash.analyses.classification import present as classification
from errdash.analyses.decision import present as decision
from errdash.analyses.decision.compute import confirm_rejection
from errdash.analyses.decision.picture import add_review_costs, add_review_picture
from errdash.analyses.decision.policy_line import name_decided_rows
from errdash.analyses.errors import present as errors
from errdash.analyses.rejection import compute
from errdash.analyses.sets import present as sets
from errdash.data.cache import cached
from errdash.data.conditions import Where
from errdash.data.dataset import class_totals
from errdash.data.questions import ErrorQuestion
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation, with_example_review, without_training_rows
from errdash.evaluation.words import Words
from errdash.options import REJECT_OPTIONS, TAKER_OPTIONS
from errdash.policy.rejection import DEFAULT_BUDGET, RejectRule, Triage
from errdash.render.blocks import (
    Aside,
    Block,
    Column,
    Control,
    Explorer,
    Folded,
    Handle,
    Heading,
    Notice,
    Section,
    Stop,
    Table,
    Tile,
    collect_sentences,
    fill_tiles,
    format_interval,
    round_position,
)
from errdash.render.targets import Target
from errdash.wording import capital, count, exact, percent, plain_percent, quoted, whole

EXAMPLE = "This review is an example, and is not in force."
ACCURACY = "The share of accepted {rows} that are right, with its 95% interval."
TILES = (
    Tile("Accepted", "", help="{Rows} on which the decision stands."),
    Tile("Sent to review", "", help="{Rows} that the reject rule hands to a person.", is_main=True),
    Tile("Errors caught", "", help="Wrong decisions among the {rows} sent to review."),
    Tile("Errors missed", "", help="Wrong decisions among the accepted {rows}.", is_error=True),
    Tile("Accuracy on accepted", "", help=ACCURACY, is_main=True),
)


@dataclass(frozen=True)
class Scope:
    """What the words about a reject rule depend on, small enough to be part of a cache key."""

    words: Words
    decided_noun: str
    band_rows: float | None  # those that a band has already sent to review
    rare_code: int | None  # of a rare positive label, among the judged classes
    positives: float

    @classmethod
    def of(cls, model: ModelEvaluation) -> "Scope":
        band_rows = model.decisions.zones.reviewed.rows if model.policy.band else None
        rare_code = model.decisions.positive if model.is_rare else None
        positives = class_totals(model.test_rows)[model.positive].item()
        held_out = "held-out " if model.has_training_rows else ""
        return cls(model.words, held_out + name_decided_rows(model), band_rows, rare_code, positives)


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    """Yield who takes the doubtful rows, then the reject rule where one is asked for, and then any band."""
    model = evaluation.focus
    yield Control("taker")
    if model.policy.label_sets is not None:
        yield Section(sets.blocks(evaluation))
        return
    asks_rejection = model.options.has(*REJECT_OPTIONS)
    if model.options.has("set_coverage") and not (asks_rejection or model.policy.band):
        return  # the sets were refused, and an example of a review is not what was asked for
    if model.policy.band and asks_rejection:
        yield Heading(f"A reject threshold on top of the band, for the {name_decided_rows(model)}")
    if model.policy.cascade is not None:
        yield Section(cascade.blocks(model))
    elif asks_rejection or not model.policy.band:
        yield Section(_reject_rule_blocks(model))
    if not model.policy.band:
        return
    if asks_rejection:
        yield Heading("The band, before the reject rule")
    yield Control("decision-rule")
    yield from decision.blocks(model, classification.threshold_charts(model))
    if not asks_rejection and model.policy.cascade is None:
        yield Control("use-rule")


def _reject_rule_blocks(model: ModelEvaluation) -> Iterator[Block]:
    _ = model.variant  # without one there is nothing to choose, and the file says why
    yield Control("reject-rule")
    is_example, sides = model.policy.rejection is None, selections.select_reject_sides(model)
    model = with_example_review(model)
    answers_target = model.options.has("max_error", "error_cost")
    if blocked := _describe_blocking_tie(model):
        yield Notice(blocked)
    elif is_example:
        yield Notice(EXAMPLE)
        yield Control("adopt-review")
    elif answers_target:
        yield Notice(
            " ".join(collect_sentences(model, describe_guarantee, decision.describe_review_cost, _describe_rule))
        )
    held_out = without_training_rows(model)
    note = f"{EXAMPLE if is_example else ''} {decision.describe_held_out(model)}".strip()
    # Without the rows that trained the error score, no selection has the same count.
    targets = None if model.has_training_rows else sides
    explorer = add_review_picture(held_out, build_reject_explorer(held_out, targets), note, targets)
    checks = [] if is_example else confirm_rejection(model)
    yield from decision.add_confirmation(model, explorer, checks, decision.describe_rejection_confirmation(model))
    if not answers_target:
        yield Aside(_describe_rule(model))
    if not is_example:
        yield Control("use-rule")
    if model.is_rare and model.class_question.has_score and not model.policy.band:
        yield Control("to-band")
    yield from (Notice(note, "warning") for note in notes.list_tie_notes(model))
    if model.has_classes:
        yield Folded("Each class's figures", [_build_class_table(model, is_example=is_example)])
    if training := errors.describe_training(model):
        yield Folded("How the rule was fitted", [Aside(training)])


def _describe_blocking_tie(model: ModelEvaluation) -> str:
    """Return why a budget, or the example's, sends no row to review. Empty where it sends some."""
    budget = model.options.review_budget if model.options.has(*REJECT_OPTIONS) else DEFAULT_BUDGET
    decisions = without_training_rows(model).decisions
    if not budget or decisions.triage.reviewed or not decisions.triage.errors:
        return ""
    scores = decisions.error_question.sweep().all
    tied = 1 - scores.below(scores.values[-1]) / scores.total
    if tied <= budget:  # the rule was chosen on other rows
        return ""
    return (
        f"A review of at most {plain_percent(budget)} takes no {model.words.row}, "
        f"since the most doubtful {percent(tied)} all have the same score."
    )


def answer(evaluation: Evaluation) -> list[str]:
    model = evaluation.focus
    if model.policy.cascade is not None:
        return cascade.answer(model)
    if model.policy.label_sets is not None:  # they have a question of their own
        return []
    writers = (describe_guarantee, decision.describe_review_cost, decision.describe_rejection_confirmation)
    sentences = collect_sentences(model, describe_review, *writers)
    if not model.policy.band:
        return sentences
    zones = model.decisions.routed_zones
    decided = zones.rows - zones.reviewed.rows
    wrong = zones.passed.positives + zones.flagged.others
    band = (
        f"band decides {percent(decided / zones.rows)} of all {model.words.rows} by itself, and gets "
        f"{whole(wrong)} of those {whole(decided)} wrong."
    )
    return [*sentences, f"Before the reject rule, the {band}" if model.policy.rejection else f"The {band}"]


def _describe_misses(question: ErrorQuestion, rule: RejectRule, triage: Triage, scope: Scope) -> str:
    assert scope.rare_code is not None
    words, is_binary = scope.words, len(question.dataset.classes) == 2
    missed = float(question.errors_of(scope.rare_code).at_most(rule.limit)) if triage.accepted else 0
    others = count(triage.missed - missed, "false alarm" if is_binary else "other error")
    if is_binary and compute.find_surest_flag(question, scope.rare_code) > rule.limit:
        others = f"no {words.row} flagged automatically"
    return f"{whole(missed)} of the {whole(scope.positives)} {words.positives} pass unseen, with {others}"


def _describe_gain(question: ErrorQuestion, rule: RejectRule, triage: Triage, scope: Scope) -> str:
    row, has_band = scope.words.row, scope.band_rows is not None
    if not triage.errors:
        return f"The model makes no errors on these {scope.decided_noun}, so a review has none to catch."
    if not triage.accepted:
        return f"Every {row} goes to review, so nothing is automated."
    if triage.reviewed:
        of_rows = f"the {scope.decided_noun}" if has_band else f"all {scope.decided_noun}"
        share = f"the most doubtful {percent(triage.reviewed / triage.rows)} of {of_rows}"
    else:
        share = f"no {row} outside the band" if has_band else f"no {row}"
    if scope.rare_code is not None:
        return f"With {share} sent to review, {_describe_misses(question, rule, triage, scope)}."
    before, after = (triage.rows - triage.errors) / triage.rows, triage.accuracy
    if not triage.reviewed:
        return f"With {share} sent to review, accuracy stays at {percent(before)}."
    change = f"accuracy from {percent(before)} to {percent(after.value)}"
    if all((side.low or 0) <= before <= (side.high or 0) for side in (after, triage.accuracy_of_reviewed)):
        return f"Sending {share} to review takes {change}, which could be chance."
    return f"Sending {share} to review {'raises' if (after.value or 0) > before else 'lowers'} {change}."


def _describe_point(question: ErrorQuestion, rule: RejectRule, triage: Triage, scope: Scope) -> str:
    """Return what a reject rule gains, and under a band what the two leave automated."""
    gain = _describe_gain(question, rule, triage, scope)
    if scope.band_rows is None or not triage.accepted:
        return gain
    automated = percent(triage.accepted / (triage.rows + scope.band_rows))
    return (
        f"{gain} With the band, that makes {whole(triage.reviewed + scope.band_rows)} to review, "
        f"and {automated} of all {scope.words.rows} automated."
    )


def describe_review(model: ModelEvaluation) -> str:
    """Return what the reject rule gains, or an example of one. A band needs no example."""
    if model.policy.cascade is not None:
        return cascade.describe_cascade(model)
    if model.policy.label_sets is not None:
        return sets.describe_sets(model)
    is_example = not model.options.has(*REJECT_OPTIONS)
    if model.policy.band and is_example:
        return ""
    held_out = without_training_rows(with_example_review(model))
    decisions = held_out.decisions
    triage = decisions.triage
    if is_example and triage.errors and not triage.reviewed:
        return f"{_describe_blocking_tie(with_example_review(model))} {errors.describe_skill(model)}".strip()
    text = _describe_point(decisions.error_question, decisions.reject_rule, triage, Scope.of(held_out))
    if is_example and triage.errors:
        text = f"As an example, {text[0].lower()}{text[1:]}"
    if model.has_training_rows:
        text = f"{text} {decision.describe_held_out(model)}"
    return text


def describe_guarantee(model: ModelEvaluation) -> str:
    """Return the promise on errors, or why it could not be made. Empty unless one was asked for."""
    rule, words = model.policy.rejection, model.words
    if rule is None or rule.guarantee is None:
        return ""
    if (promise := model.policy.promise_on("error_rate")) is None:
        return decision.describe_shortfall(model, rule.guarantee)
    held_out = without_training_rows(model)
    decisions, terms = held_out.decisions, decision.describe_terms(promise.bound, promise.certainty)
    rows = f"the {words.rows} kept out of training" if model.has_training_rows else f"all {words.rows}"
    share, assumption = f"{percent(decisions.automated_share)} of {rows}", decision.describe_assumption(model)
    if held_out.is_rare:
        misses = _describe_misses(decisions.error_question, rule, decisions.triage, Scope.of(held_out))
        caution = "but that says little about so rare a class"
        return f"Under this rule {misses}. The {share} that it accepts have {terms}, {caution}. {assumption}"
    text = f"{share} can be automated: {terms}. {assumption}"
    if uneven := compute.find_uneven_class(held_out, promise.bound):
        label, triage = uneven
        accepted, wrong = words.count(triage.accepted, "accepted"), percent(triage.missed / triage.accepted)
        text += f" But of the {accepted} that are truly {words.label(label)}, {wrong} are wrong."
    return text


def _describe_rule(model: ModelEvaluation) -> str:
    rule = model.decisions.reject_rule
    text = f"The {'rule' if model.options.has(*REJECT_OPTIONS) else 'example'}: {model.words.reject_rule(rule)}."
    if "shifted" in rule.scale.name and model.policy.decision is not None:
        text += " Shifted confidence is 0.5 at the decision threshold, and rises with the distance from it in log-odds."
    if rule.guarantee is not None and rule.guarantee.choices > 1:
        picked = quoted(model.variant.label)
        text += f" The certainty allows for having picked {picked} among {rule.guarantee.choices} variants."
    if rule.guarantee is None and not model.options.reviews_by_cost and model.split is None and not model.selection:
        text += f" This describes these {model.words.rows}; for a promise about new ones, ask for a guarantee."
    return text


def _write_stop(question: ErrorQuestion, rule: RejectRule, triage: Triage, scope: Scope) -> Stop:
    accuracy, coverage = triage.accuracy, triage.accepted / triage.rows
    of_rows = f"all {scope.decided_noun}" if scope.band_rows is None else scope.decided_noun
    values = [*map(whole, (triage.accepted, triage.reviewed, triage.caught, triage.missed)), percent(accuracy.value)]
    details = [f"{percent(share)} of {of_rows}" for share in (coverage, 1 - coverage)]
    for part in (triage.caught, triage.missed):
        details.append(f"{percent(part / triage.errors)} of errors" if triage.errors else "")
    details.append(format_interval(accuracy, percent) or "not defined")
    mark = (None, None) if accuracy.value is None else (round_position(1 - coverage), round_position(accuracy.value))
    typed = "" if rule.threshold is None else exact(rule.threshold)
    sentence = _describe_point(question, rule, triage, scope)
    return Stop(typed, sentence, values, details, [mark], (triage.accepted, triage.missed))


@cached
def _list_stops(question: ErrorQuestion, scope: Scope) -> list[Stop]:
    return [_write_stop(question, rule, triage, scope) for rule, triage in compute.list_reject_points(question)]


def _target_tiles(accepted: Where, reviewed: Where) -> list[Tile]:
    """The accuracy is no count, so it opens nothing."""
    *counts, accuracy = TILES
    wheres = (accepted, reviewed, (*reviewed, selections.WRONG), (*accepted, selections.WRONG))
    return [*(replace(tile, target=Target.of(*where)) for tile, where in zip(counts, wheres, strict=True)), accuracy]


def build_reject_explorer(model: ModelEvaluation, sides: tuple[Where, Where] | None = None) -> Explorer:
    """Return the slider of the model's reject rule, or else of an example. `sides` give its tiles their rows."""
    model = with_example_review(model)
    decisions, scope = model.decisions, Scope.of(model)
    question, rule, triage = decisions.error_question, decisions.reject_rule, decisions.triage
    stops, current = _list_stops(question, scope), _write_stop(question, rule, triage, scope)
    nearest = int(np.argmin([abs(stop.counts[0] - triage.accepted) for stop in stops]))
    label = f"Accept when {rule.comparison}"
    tiles = fill_tiles(TILES if sides is None else _target_tiles(*sides), model.words)
    handle = Handle(label, "accept nothing", tiles, stops, current, nearest)
    chart = replace(errors.arc_chart(model), title="Accuracy at this threshold, and at every other")
    if chart.figure is not None:  # the mean gain over all thresholds is not this page's question
        chart = replace(chart, caption=errors.GAIN_KEY)
    explorer = Explorer("reject", [handle], ("review fewer", "review more"), [chart], rule.scale.is_probability)
    return add_review_costs(model, explorer)


def _build_class_table(model: ModelEvaluation, *, is_example: bool) -> Table:
    by_class, words = without_training_rows(model).decisions.triage_by_class(), model.words
    caption = f"Counts and shares are of each class's {name_decided_rows(model)}. {decision.describe_held_out(model)}"
    caption = caption.strip()
    if is_example:
        caption += f" {EXAMPLE}"
    if model.policy.promise_on("error_rate"):
        caption += f" A guarantee covers all accepted {words.rows} together, not each class."
    if len(by_class) > classification.IN_ORDER:
        by_class = dict(sorted(by_class.items(), key=lambda pair: -pair[1].missed / pair[1].rows))
        caption += " Those with the largest share of missed errors come first."
    triages = by_class.values()
    columns = [
        Column("True class", words.each(list(by_class))),
        Column(capital(words.rows), [triage.rows for triage in triages], whole),
        Column("Accepted", [triage.accepted for triage in triages], whole),
        Column("Sent to review", [triage.reviewed / triage.rows for triage in triages], percent),
        Column("Errors caught", [triage.caught for triage in triages], whole),
        Column("Errors missed", [triage.missed for triage in triages], whole),
        Column("Accuracy before", [1 - triage.errors / triage.rows for triage in triages], percent),
        Column("Accuracy on accepted", [triage.accuracy for triage in triages], percent, words.fill(ACCURACY)),
    ]
    return Table("Each class at this threshold", columns, caption, key="per-class")


def _find_same_analysis(model: ModelEvaluation) -> str | None:
    """Return the analysis that Rejection repeats, where label sets or a band are all the review that there is."""
    if model.policy.label_sets is not None:
        return sets.ANALYSIS.key
    return "classification" if model.policy.band and not model.options.has(*REJECT_OPTIONS, *TAKER_OPTIONS) else None


ANALYSIS = Analysis(
    "rejection",
    "Rejection",
    "How much can be automated at the error rate I can afford?",
    blocks,
    page="rejection",
    icon="call_split",
    summary_question="How much can be automated?",
    answer=answer,
    to_json=compute.to_json,
    same_as=_find_same_analysis,
)
