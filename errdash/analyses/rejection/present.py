"""Automating the sure rows and reviewing the rest, in words and pictures."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from errdash.analyses.analysis import Analysis
from errdash.analyses.classification import present as classification
from errdash.analyses.confirmation import present as confirmation
from errdash.analyses.decision import costs, picturing
from errdash.analyses.decision import present as decision
from errdash.analyses.errors import learning
from errdash.analyses.errors import present as errors
from errdash.analyses.rejection.compute import to_json
from errdash.data.cache import cached
from errdash.data.dataset import class_totals
from errdash.data.questions import ErrorQuestion
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation, with_example_review, without_training_rows
from errdash.evaluation.words import Words
from errdash.metrics import curves
from errdash.options import REJECT_OPTIONS
from errdash.policy import rejection
from errdash.policy.rejection import Guarantee, RejectRule, Triage
from errdash.render.blocks import (
    Aside,
    Block,
    Column,
    Control,
    Explorer,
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
from errdash.wording import capital, count, exact, percent, plain_percent, quoted, whole

TARGETS = (0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005, 0.0001)
UNEVEN = 2  # times the target

TILES = (
    Tile("Accepted", "", help="{Rows} on which the decision stands."),
    Tile("Sent to review", "", help="{Rows} that the rule hands to a person.", is_main=True),
    Tile("Errors caught", "", help="Wrong decisions among the {rows} sent to review."),
    Tile("Errors missed", "", help="Wrong decisions among the accepted {rows}.", is_error=True),
    Tile(
        "Accuracy on accepted",
        "",
        help="The share of accepted {rows} that are right, with its 95% interval.",
        is_main=True,
    ),
)

# A rare positive label: its code among the judged classes, and its rows.
Rare = tuple[int, float] | None


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    model = evaluation.focus
    if model.policy.band:
        yield Control("decision-rule")
        yield from decision.blocks(model, classification.threshold_charts(model))
        if not model.options.has(*REJECT_OPTIONS):
            yield Control("use-rule")
            return
        yield Heading(
            f"A reject threshold on top of the band, for the {model.words.rows} that the band does not review"
        )
    yield Section(_rejecting(model))


def _rejecting(model: ModelEvaluation) -> Iterator[Block]:
    _ = model.variant  # without one there is nothing to choose, and the file says why
    yield Control("reject-rule")
    model = with_example_review(model)
    is_answer = model.options.has("max_error", "error_cost")
    if is_answer:
        yield Notice(" ".join(collect_sentences(model, guarantee_sentence, costs.review_sentence, rule_sentence)))
    yield from confirmation.around_rejection(model, picturing.with_review(model, explorer(model)))
    if training := learning.training_sentence(model):
        yield Aside(training) if model.split else Notice(training, "warning")
    if not is_answer:
        yield Aside(rule_sentence(model))
    yield Control("use-rule")
    if model.is_rare and model.class_question.has_score and not model.policy.band:
        yield Control("to-band")
    yield from (Notice(note, "warning") for note in notes.list_tie_notes(model))
    if model.has_classes:
        yield class_table(model)


def answer(evaluation: Evaluation) -> list[str]:
    model = evaluation.focus
    sentences = collect_sentences(model, overview_sentence, guarantee_sentence, costs.review_sentence)
    sentences += collect_sentences(model, confirmation.rejection_sentence) if model.options.has(*REJECT_OPTIONS) else []
    if not model.policy.band:
        return sentences
    zones = model.decisions.zones
    automatic = zones.rows - zones.reviewed.rows
    text = (
        f"The band decides {percent(automatic / zones.rows)} of the {model.words.rows} by itself, and gets "
        f"{whole(zones.passed.positives + zones.flagged.others)} of those {whole(automatic)} wrong."
    )
    return [text, *sentences]


def _rare(model: ModelEvaluation) -> Rare:
    return (model.decisions.positive, class_totals(model.test_rows)[model.positive].item()) if model.is_rare else None


@cached
def _surest_flag(question: ErrorQuestion, code: int) -> float:
    return float(question.ranked()[question.dataset.output.predicted == code].min(initial=np.inf))


def _let_through(
    question: ErrorQuestion, rule: RejectRule, triage: Triage, rare: tuple[int, float], words: Words
) -> str:
    code, positives = rare
    missed = float(question.errors_of(code).at_most(rule.limit)) if triage.accepted else 0
    classes = question.dataset.classes
    others = count(triage.missed - missed, "false alarm" if len(classes) == 2 else "other error")
    if len(classes) == 2 and _surest_flag(question, code) > rule.limit:
        others = f"no {words.row} flagged automatically"
    return f"{whole(missed)} of the {whole(positives)} {words.positives} pass unseen, with {others}"


def _sentence(question: ErrorQuestion, rule: RejectRule, triage: Triage, rare: Rare, words: Words) -> str:
    base = (triage.rows - triage.errors) / triage.rows
    if not triage.errors:
        return f"The model makes no errors on these {words.rows}, so a review has none to catch."
    if not triage.accepted:
        return f"Every {words.row} goes to review, so nothing is automated."
    share = f"the most doubtful {percent(triage.reviewed / triage.rows)}" if triage.reviewed else f"no {words.row}"
    if rare is not None:
        return f"With {share} sent to review, {_let_through(question, rule, triage, rare, words)}."
    if not triage.reviewed:
        return f"With no {words.row} sent to review, accuracy stays at {percent(base)}."
    after, among_reviewed = triage.accuracy, triage.accuracy_of_reviewed
    change = f"accuracy from {percent(base)} to {percent(after.value)}"
    if all((side.low or 0) <= base <= (side.high or 0) for side in (after, among_reviewed)):
        return f"Sending {share} to review takes {change}, which could be chance."
    return f"Sending {share} to review {'raises' if (after.value or 0) > base else 'lowers'} {change}."


def overview_sentence(model: ModelEvaluation) -> str:
    is_asked = model.options.has(*REJECT_OPTIONS)
    if model.policy.band and not is_asked:
        return ""
    model = with_example_review(model)
    fresh = without_training_rows(model)
    triage = fresh.decisions.triage
    if triage.errors and not triage.reviewed and not is_asked:
        return errors.skill_sentence(model)  # ties leave no threshold within the default budget
    text = _sentence(fresh.decisions.error_question, model.decisions.reject_rule, triage, _rare(fresh), model.words)
    if triage.errors and not is_asked:
        text = f"As an example, {text[0].lower()}{text[1:]}"
    if model.has_training_rows:
        text = f"{text.removesuffix('.')}, on the {model.words.rows} that did not train {quoted(model.variant.label)}."
    return (
        f"Among the {model.words.rows} that the band decides: {text[0].lower()}{text[1:]}"
        if model.policy.band
        else text
    )


def suggested_target(model: ModelEvaluation) -> float:
    """A round error rate of at most half the model's own."""
    half = model.decisions.error_question.sweep().segments.base_rate / 2
    return next((target for target in TARGETS if target <= half), 0.01)


def _uneven(model: ModelEvaluation, guarantee: Guarantee) -> str:
    """One class can fare far worse than the guarantee, which covers all accepted rows together."""
    if not model.has_classes or not model.decisions.triage.accepted:
        return ""
    accepted = {label: one for label, one in model.decisions.triage_by_class().items() if one.accepted}
    label, worst = min(accepted.items(), key=lambda item: item[1].accuracy.high or 0)
    if 1 - (worst.accuracy.high or 0) <= UNEVEN * guarantee.max_error:
        return ""
    wrong = percent(worst.missed / worst.accepted)
    return (
        f" But of the {model.words.count(worst.accepted, 'accepted')} that are truly "
        f"{model.words.label(label)}, {wrong} are wrong."
    )


def guarantee_sentence(model: ModelEvaluation) -> str:
    """Empty unless a guarantee was asked for."""
    if model.options.max_error is None or (guarantee := model.decisions.reject_rule.guarantee) is None:
        return ""
    rows = model.words.fill("the {rows} kept out of training" if model.has_training_rows else "all {rows}")
    model = without_training_rows(model)
    result, triage = guarantee.certificate, model.decisions.triage
    terms = f"at most {plain_percent(guarantee.max_error)} errors, with {plain_percent(guarantee.certainty)} certainty"
    if result.threshold is not None:
        share = percent(model.decisions.automated_share)
        if (rare := _rare(model)) is None:
            return (
                f"{share} of {rows} can be automated: {terms}. {decision.assumption(model)}{_uneven(model, guarantee)}"
            )
        return (
            f"Under this rule {_let_through(model.decisions.error_question, model.decisions.reject_rule, triage, rare, model.words)}. "
            f"The {share} of {model.words.rows} that it "
            f"accepts have {terms}, but that says little about so rare a class. {decision.assumption(model)}"
        )
    which = model.words.fill("These {rows}" if model.split is None else "The {rows} to choose on")
    text = f"{which} cannot certify {terms}."
    if result.lowest_target is not None:
        text += f" The lowest error target that they could certify is {plain_percent(result.lowest_target)}."
    if result.more_rows is not None:
        return f"{text} About {model.words.count(result.more_rows, 'more')} like them would be needed for your target."
    return f"{text} More {model.words.rows} are unlikely to help: even the surest {model.words.rows} err too often."


def rule_sentence(model: ModelEvaluation) -> str:
    rule = model.decisions.reject_rule
    text = f"The rule: {model.words.reject_rule(rule)}."
    if "shifted" in rule.scale.name and model.policy.decision is not None:
        text += " Shifted confidence is 0.5 at the decision threshold, and rises with the distance from it in log-odds."
    if rule.guarantee is not None:
        choices = rule.guarantee.choices
        paid = f" The certainty allows for having picked {quoted(model.variant.label)} among {choices} variants."
        return text + paid if choices > 1 else text
    if model.options.reviews_by_cost or model.split is not None:
        return text
    return f"{text} This describes these {model.words.rows}; for a promise about new ones, ask for a guarantee."


def _stop(question: ErrorQuestion, rule: RejectRule, triage: Triage, rare: Rare, words: Words) -> Stop:
    accuracy, coverage = triage.accuracy, triage.accepted / triage.rows
    caught, missed = (part / (triage.errors or math.nan) for part in (triage.caught, triage.missed))
    mark = (None, None) if accuracy.value is None else (round_position(1 - coverage), round_position(accuracy.value))
    return Stop(
        "" if rule.threshold is None else exact(rule.threshold),
        _sentence(question, rule, triage, rare, words),
        [*map(whole, (triage.accepted, triage.reviewed, triage.caught, triage.missed)), percent(accuracy.value)],
        [
            *(f"{percent(share)} of {words.rows}" for share in (coverage, 1 - coverage)),
            *(f"{percent(share)} of errors" if triage.errors else "" for share in (caught, missed)),
            format_interval(accuracy, percent) or "not defined",
        ],
        [mark],
        (triage.accepted, triage.missed),
    )


@cached
def _stops(question: ErrorQuestion, rare: Rare, words: Words) -> tuple[list[Stop], list[float]]:
    """From accepting everything to accepting the least, with the rows that each accepts."""
    sweep = question.sweep()
    cuts = sweep.all.at_most(curves.spread_scores(sweep, decision.STOPS))[::-1].tolist()
    rules = [
        rule for rule in rejection.rules_at_cuts(sweep, question.scale(), cuts) if math.isfinite(rule.threshold or 0)
    ]
    points = zip(rules, rejection.triage_each(sweep, rules), strict=True)
    distinct = {triage.accepted: _stop(question, rule, triage, rare, words) for rule, triage in points}
    return list(distinct.values()), list(distinct)


def explorer(model: ModelEvaluation) -> Explorer:
    question, rule, triage, rare = (
        model.decisions.error_question,
        model.decisions.reject_rule,
        model.decisions.triage,
        _rare(model),
    )
    stops, accepted = _stops(question, rare, model.words)
    label = f"Accept when {rule.scale.name} {'≥' if rule.scale.reversed else '≤'}"
    nearest = int(np.abs(np.array(accepted) - triage.accepted).argmin())
    handle = Handle(
        label,
        "accept nothing",
        fill_tiles(TILES, model.words),
        stops,
        _stop(question, rule, triage, rare, model.words),
        nearest,
    )
    charts = [replace(errors.arc_chart(model), title="Accuracy at this threshold, and at every other")]
    return costs.priced_review(
        model, Explorer("reject", [handle], ("review fewer", "review more"), charts, rule.scale.is_probability)
    )


def class_table(model: ModelEvaluation) -> Table:
    by_class = model.decisions.triage_by_class()
    if is_long := len(by_class) > classification.IN_ORDER:
        by_class = dict(sorted(by_class.items(), key=lambda item: -item[1].missed / item[1].rows))
    each = list(by_class.values())
    columns = [
        Column("True class", model.words.each(list(by_class))),
        Column(capital(model.words.rows), [one.rows for one in each], whole),
        Column("Accepted", [one.accepted for one in each], whole),
        Column("Sent to review", [one.reviewed / one.rows for one in each], percent),
        Column("Errors caught", [one.caught for one in each], whole),
        Column("Errors missed", [one.missed for one in each], whole),
        Column("Accuracy before", [1 - one.errors / one.rows for one in each], percent),
        Column("Accuracy on accepted", [one.accuracy for one in each], percent, model.words.fill(TILES[-1].help)),
    ]
    caption = (
        f"A guarantee covers all accepted {model.words.rows} together, not each class."
        if model.options.max_error
        else ""
    )
    caption += " Those with the largest share of missed errors come first." * is_long
    return Table("Each class at this threshold", columns, caption.strip(), key="per-class")


ANALYSIS = Analysis(
    "rejection",
    "Rejection",
    "How much can be automated at the error rate I can afford?",
    blocks,
    page="rejection",
    icon="call_split",
    asked="How much can be automated?",
    answer=answer,
    to_json=to_json,
)
