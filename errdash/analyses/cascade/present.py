"""Another model takes the doubtful rows: the sentences and the blocks."""

from collections.abc import Iterator

from errdash.analyses.cascade import compute
from errdash.analyses.cascade.explorer import Terms, build_explorer, describe_point, draw_chart
from errdash.analyses.decision import present as decision
from errdash.analyses.decision.compute import confirm_rejection
from errdash.evaluation import notes, rule_costs
from errdash.evaluation.model_evaluation import ModelEvaluation, without_training_rows
from errdash.options import REJECT_OPTIONS
from errdash.render.blocks import (
    Aside,
    Block,
    Charts,
    Control,
    Folded,
    Lead,
    Notice,
    add_sign,
    collect_sentences,
    format_estimate,
)
from errdash.wording import p_value, percent, plain_percent, quoted


def blocks(model: ModelEvaluation) -> Iterator[Block]:
    """Yield the slider, or only its picture where a band or missing answers say what is deferred."""
    if model.chosen_variant is not None:
        yield Control("reject-rule")
    if problem := model.problem_with("rejection"):
        raise problem
    if targets := collect_sentences(model, describe_guarantee, describe_cost):
        yield Notice(" ".join(targets))
    saves_little = compute.find_prospects(compute.decide_unseen_rows(model)).saves_little
    if saves_little:
        yield Notice(describe_matching(model))
        yield Control("thriftier-variant")
    if model.policy.rejection is None:
        yield Lead(describe_cascade(model))
        yield Charts("cascade", [draw_chart(model, marks_point=True)], 1)
    else:
        verdict = decision.describe_rejection_confirmation(model)
        yield from decision.add_confirmation(model, build_explorer(model), confirm_rejection(model), verdict)
    reach = () if saves_little else (describe_matching,)
    yield Aside(" ".join(collect_sentences(model, *reach, decision.describe_held_out)))
    yield Control("use-rule")
    details = [*collect_sentences(model, describe_best), describe_intervals(model), *notes.list_tie_notes(model)]
    yield Folded("The best point, and intervals", list(map(Aside, details)))


def answer(model: ModelEvaluation) -> list[str]:
    reach = " ".join(collect_sentences(model, describe_matching, describe_best, decision.describe_held_out))
    further = (describe_guarantee, describe_cost, decision.describe_rejection_confirmation)
    return [describe_cascade(model), reach, *collect_sentences(model, *further)]


def describe_cascade(model: ModelEvaluation) -> str:
    """Return what the cascade in force defers and gets right."""
    decisions = compute.decide_unseen_rows(model)
    share, accuracy = compute.measure_deferred_share(decisions), compute.measure_accuracy(decisions)
    return describe_point(Terms.of(model), compute.Point(share.value or 0, accuracy.value or 0))


def describe_matching(model: ModelEvaluation) -> str:
    prospects, terms = compute.find_prospects(compute.decide_unseen_rows(model)), Terms.of(model)
    better = terms.names[prospects.better]
    if prospects.matching is None:
        return f"At no threshold does the cascade match {better} alone."
    if prospects.matching.deferred_share == 0:
        return f"Alone, {better} is at least as good as {terms.names[1]}."
    share = prospects.matching.deferred_share
    if prospects.saves_little:
        deferred = f"every {terms.words.row}" if share == 1 else terms.describe_share(share)
        saving = "nothing" if share == 1 else "little"
        text = f"The cascade matches {better} only with {deferred} deferred, so it saves {saving}."
        return f"{text} {_describe_thriftier(model)}".strip()
    return f"It matches {better} once {terms.describe_share(share)} are deferred{terms.describe_price(share)}."


def _describe_thriftier(model: ModelEvaluation) -> str:
    if (found := compute.find_thriftier_variant(model)) is None:
        return ""
    variant, share = found
    name, rows = quoted(variant.label), model.words.rows
    return f"With {name} as the scoring variant, deferring {percent(share)} is enough on these {rows}."


def describe_best(model: ModelEvaluation) -> str:
    """Return the best point, and whether any share beats both models beyond chance."""
    prospects, terms = compute.find_prospects(compute.decide_unseen_rows(model)), Terms.of(model)
    best = prospects.best
    if best.accuracy <= max(prospects.alone):
        return f"By {quoted(model.variant.label)}, the cascade never beats both models."
    text = (
        f"The cascade's best is {percent(best.accuracy)} with {percent(best.deferred_share)} deferred, which flatters, "
        f"since these {terms.words.rows} picked that point."
    )
    if prospects.beats_both is None:
        return f"{text} Its lead over both models could be chance."
    low, high = map(percent, prospects.beats_both)
    shares = f"with {low} deferred" if low == high else f"from {low} to {high} deferred"
    return f"{text} Allowing for that, it clearly beats both models {shares}."


def describe_guarantee(model: ModelEvaluation) -> str:
    """Return the promise on the whole cascade's errors, or why it could not be made. Empty unless one was asked for."""
    rule = model.policy.rejection
    if rule is None or rule.guarantee is None:
        return ""
    if (promise := model.policy.promise_on("cascade_error")) is None:
        return decision.describe_shortfall(model, rule.guarantee)
    return (
        f"With {plain_percent(promise.certainty)} certainty, the cascade is wrong on at most "
        f"{plain_percent(promise.bound)} of all {model.words.rows}. {decision.describe_assumption(model)}"
    )


def describe_cost(model: ModelEvaluation) -> str:
    """Return nothing unless errors and deferred rows have costs."""
    cost, options, words = rule_costs.price_review(without_training_rows(model)), model.options, model.words
    if cost is None:
        return ""
    return (
        f"Where an error of either model costs {decision.name_price(model, options.error_cost)} and a deferred "
        f"{words.row} {decision.name_price(model, options.review_cost)}, the cascade costs {words.money(cost.total)}, "
        f"against {words.money(cost.all_below)} with none deferred and {words.money(cost.all_above)} with all."
    )


def describe_intervals(model: ModelEvaluation) -> str:
    """Return the accuracy in force with its interval, and its paired test where these rows did not pick it."""
    decisions, options = compute.decide_unseen_rows(model), model.options
    text = f"The cascade is right on {format_estimate(compute.measure_accuracy(decisions))}."
    looked_at_errors = options.reviews_by_cost or options.has("max_error") or not options.has(*REJECT_OPTIONS)
    if model.policy.rejection is not None and model.split is None and looked_at_errors:
        return f"{text} These {model.words.rows} chose its threshold, so expect slightly less on new ones."
    better = Terms.of(model).names[compute.find_prospects(decisions).better]
    gain = compute.compare_with_better(decisions)
    difference = format_estimate(gain.estimate, add_sign(percent))
    return f"{text} Against {better} alone, that is {difference}. The paired test's p-value is {p_value(gain.p)}."
