"""The rules in force, in words: what they do, what they cost, and what to expect of them on new rows."""

from collections.abc import Iterator, Sequence

from errdash.analyses.decision import compute
from errdash.analyses.decision.compute import Confirmation, count_final_zones, has_two_rules
from errdash.analyses.decision.explorer import build_decision_explorer, describe_cells, summarize_zones, write_opening
from errdash.analyses.decision.picture import add_decision_picture
from errdash.analyses.decision.policy_line import describe_before_review, describe_targets, name_decided_rows
from errdash.data.dataset import class_totals
from errdash.evaluation import row_notes, rule_costs
from errdash.evaluation.model_evaluation import ModelEvaluation, without_training_rows
from errdash.options import TARGETS
from errdash.policy import costs
from errdash.policy.fit import list_targets_met
from errdash.policy.rejection import Guarantee
from errdash.policy.tuning import TRAINING_ROWS_CERTIFY_NOTHING
from errdash.render.blocks import (
    Aside,
    Block,
    Chart,
    Column,
    Explorer,
    Formatter,
    Notice,
    Table,
    format_estimate,
    format_interval,
)
from errdash.wording import capital, count, listed, percent, plain_percent, quoted, whole

VERDICTS = {
    "held": "The rule held on {rows} that did not choose it",
    "too few rows to tell": "There are too few {rows} to tell whether the rule holds",
    "broken": "The rule broke on {rows} that did not choose it",
}
# A confirmed figure's name in a table, and in a sentence.
FIGURES = {
    "f1": ("F1", "F1"),
    "cost": ("Cost per {row}", "the cost per {row}"),
    "recall": ("Recall", "recall"),
    "caught": ("Positives caught", "the share of positives caught"),
    "precision": ("Precision", "precision"),
    "band_share": ("Within the band", "the share of all {rows} within the band"),
    "error_rate": ("Errors among accepted", "the error rate among accepted {rows}"),
    "review_share": ("Sent to review", "the share sent to review"),
    "cascade_error": ("Errors of the cascade", "the cascade's error rate"),
    "deferred": ("Deferred", "the share deferred"),
}
SOURCES = {"guarantee": "guaranteed", "target": "asked for", "expectation": "expected"}


def blocks(model: ModelEvaluation, charts: Sequence[Chart]) -> Iterator[Block]:
    if outlook := describe_outlook(model):
        yield Notice(outlook)
    if note := describe_before_review(model):
        yield Notice(note)
    explorer = add_decision_picture(model, build_decision_explorer(model, charts))
    yield from add_confirmation(model, explorer, compute.confirm_decision(model), describe_decision_confirmation(model))
    yield Aside(describe_better_threshold(model))


def describe_counts(model: ModelEvaluation) -> str:
    """Return what is found, missed and flagged. Under two rules, these are the whole policy's counts."""
    words = model.words
    if has_two_rules(model):
        sentence, _ = summarize_zones(words, count_final_zones(without_training_rows(model).decisions))
        return f"Under the whole policy: {sentence} {describe_held_out(model)}".strip()
    if model.policy.band:
        return write_opening(model) + summarize_zones(words, model.decisions.routed_zones)[0]
    return describe_cells(words, model.decisions.counts, in_counts=model.is_rare)


def describe_held_out(model: ModelEvaluation) -> str:
    """Return the note for counts that leave out training rows. Empty where there are none."""
    if not model.has_training_rows:
        return ""
    name, rows = quoted(model.variant.label), model.words.rows
    return f"This counts only the half held out from {name}; the rule's own totals count all {rows}."


def describe_better_threshold(model: ModelEvaluation) -> str:
    tuned = compute.find_better_threshold(model)
    if tuned is None or tuned.policy.decision is None:
        return ""
    cells, rule = tuned.counts, model.words.scored(tuned.policy.decision.text)
    return (
        f"A threshold tuned on {row_notes.name_tuning_rows(model)} ({rule}) "
        f"would find {whole(cells.tp)} and miss {whole(cells.fn)}, with {count(cells.fp, 'false alarm')}."
    )


def build_zone_table(model: ModelEvaluation) -> Table:
    zones, words = model.decisions.routed_zones, model.words
    doubtful = model.policy.doubtful_action
    columns = [
        Column("Decision", ["Pass", capital(doubtful), "Flag"]),
        Column(capital(words.rows), [zone.rows for zone in zones], whole),
        Column(f"Share of all {words.rows}", [zone.rows / zones.rows for zone in zones], percent),
        Column(f"Truly {words.positive}", [zone.positives for zone in zones], whole),
        Column(f"Other {words.rows}", [zone.others for zone in zones], whole),
    ]
    caption = ""
    if has_two_rules(model):
        totals = model.decisions.action_totals()
        columns.append(Column("After the reject rule", [totals[key] for key in ("pass", doubtful, "flag")], whole))
        caption = "The last column is what the whole policy ends with. The others come before the reject rule."
    return Table(f"Where the band sends the {words.rows}", columns, caption, key="zones")


def describe_outlook(model: ModelEvaluation) -> str:
    """Return what the decision rule costs, and what to expect of it on new rows."""
    return f"{describe_decision_cost(model)} {_mark_before_review(model, _describe_new_rows(model))}".strip()


def _mark_before_review(model: ModelEvaluation, text: str) -> str:
    return f"{text} This is about the decision before the reject rule." if text and has_two_rules(model) else text


def _describe_new_rows(model: ModelEvaluation) -> str:
    """Return nothing for a rule that was set by hand, or for selected rows, which new ones are not like."""
    options, words = model.options, model.words
    if model.policy.decision is None or options.has("threshold", "band") or model.selection:
        return ""
    if options.has(*TARGETS):
        return _describe_promises(model) or _describe_tuned_targets(model)
    if model.split is not None:
        return ""  # the confirmation says what became of it
    caution = f"It was chosen on these {words.rows}, so expect it to do slightly worse on new ones."
    return caution if options.flags_by_cost else f"This is the threshold with the best F1. {caution}"


def _describe_promises(model: ModelEvaluation) -> str:
    promises = [promise for promise in model.policy.promises if promise.is_floor]
    if not promises:
        return ""
    by_whom = "" if model.policy.cascade is None else f" without going to {model.words.taker}"
    clauses = [
        f"at least {plain_percent(promise.bound)} of the flags are right"
        if promise.rate == "precision"
        else f"at most {plain_percent(1 - promise.bound)} of the {model.words.positives} are missed{by_whom}"
        for promise in promises
    ]
    return f"With {plain_percent(promises[0].certainty)} certainty, {listed(clauses)}. {describe_assumption(model)}"


def _describe_tuned_targets(model: ModelEvaluation) -> str:
    rows, zones = model.words.rows, model.decisions.zones
    rates = {
        "recall": ("a recall of", zones.caught),
        "caught": (
            f"a recall, with the band's {'reviews' if model.policy.cascade is None else rows}, of",
            zones.caught,
        ),
        "precision": ("a precision of", zones.confusion.precision),
    }
    met = [rates[rate] for rate in list_targets_met(model.policy.decision, model.options)]
    ranges = [f"{name} {format_interval(estimate, percent)}" for name, estimate in met if estimate.low is not None]
    if not ranges:
        return ""
    targets, advice = describe_targets(model), "To rely on a target, ask for a guarantee."
    if model.split is not None:  # the confirmation gives the intervals
        return f"This was tuned for {targets}, which is no promise. {advice}"
    # On the rows that chose it, a threshold has had their luck.
    return (
        f"This was tuned on these {rows} for {targets}, which is no promise. On new {rows}, expect "
        f"{listed(ranges)} (95% interval), or slightly less. {advice}"
    )


def describe_assumption(model: ModelEvaluation) -> str:
    """Return what a guarantee rests on."""
    sampling, rows = model.tuning_rows.sampling, model.words.rows
    units = rows if sampling.groups is None else "groups"
    like = "these" if model.split is None else "those that chose the rule"
    text = f"This holds as long as new {units} are like {like}, and independent of each other."
    if sampling.is_simple:
        return text
    return f"{text} With weights or groups, it is approximate."


def describe_terms(max_error: float, certainty: float) -> str:
    return f"at most {plain_percent(max_error)} errors, with {plain_percent(certainty)} certainty"


def describe_shortfall(model: ModelEvaluation, asked: Guarantee) -> str:
    """Return why the errors could not be certified, and what could be."""
    certificate, words = asked.certificate, model.words
    rows = f"These {words.rows}" if model.split is None else f"The {words.rows} to choose on"
    text = f"{rows} cannot certify {describe_terms(asked.max_error, asked.certainty)}."
    if model.tuning.has_training_rows:
        return f"{text} {TRAINING_ROWS_CERTIFY_NOTHING}"
    if certificate.lowest_target is not None:
        text += f" The lowest error target that they could certify is {plain_percent(certificate.lowest_target)}."
    if certificate.more_rows is not None:
        return f"{text} About {words.count(certificate.more_rows, 'more')} like them would be needed for your target."
    cause = (
        f"even the surest {words.rows} err" if model.policy.cascade is None else "at every threshold the cascade errs"
    )
    return f"{text} More {words.rows} are unlikely to help: {cause} too often."


def describe_decision_cost(model: ModelEvaluation) -> str:
    """Return nothing unless the decision rule is priced."""
    cost, rule, options, words = rule_costs.price_decision(model), model.policy.decision, model.options, model.words
    if cost is None or rule is None:
        return ""
    if options.flags_by_cost:
        subject = "the threshold that was cheapest where it was chosen" if model.split else "the cheapest threshold"
    elif rule.reviews:
        subject = (
            f"the band, without what it sends to {words.taker},"
            if model.policy.cascade
            else "the band, without its reviews,"
        )
    else:
        subject = f"the rule ({words.scored(rule.text)})"  # a report's slider can move away from it
    text = (
        f"Where a miss costs {name_price(model, options.fn_cost)} and a false alarm "
        f"{name_price(model, options.fp_cost)}, {subject} costs {words.money(cost.total)} "
        f"over {_name_priced_rows(model)}, against {words.money(cost.all_below)} with no {words.row} flagged and "
        f"{words.money(cost.all_above)} with every {words.row} flagged."
    )
    if rule.reviews and model.policy.cascade is not None:
        text += f" That leaves out the price and the errors of {words.taker}."
    elif rule.reviews:
        text += f" Its {whole(model.decisions.zones.reviewed.rows)} reviews cost extra, and are taken to be right."
    return f"{text} That cost comes before the reject rule." if has_two_rules(model) else text


def describe_review_cost(model: ModelEvaluation) -> str:
    """Return nothing unless the reject rule is priced."""
    cost, options, words = rule_costs.price_review(model), model.options, model.words
    if cost is None or model.policy.cascade is not None:
        return ""
    rows = f"the {name_decided_rows(model)}" if model.policy.band else _name_priced_rows(model)
    return (
        f"Where an error costs {name_price(model, options.error_cost)} and a review "
        f"{name_price(model, options.review_cost)}, the rule costs {words.money(cost.total)} over {rows}, against "
        f"{words.money(cost.all_below)} with no review and {words.money(cost.all_above)} with every {words.row} "
        "reviewed."
    )


def name_price(model: ModelEvaluation, price: costs.Cost) -> str:
    return f"its {quoted(price)}" if isinstance(price, str) else model.words.price(price)


def _name_priced_rows(model: ModelEvaluation) -> str:
    if model.test_rows.sampling.weights is None:
        return f"these {model.words.rows}"
    return f"{model.words.count(class_totals(model.test_rows).sum())} by weight"


def describe_decision_confirmation(model: ModelEvaluation) -> str:
    is_by_hand = model.options.has("threshold", "band")
    return _mark_before_review(model, _describe_verdict(model, compute.confirm_decision(model), is_by_hand=is_by_hand))


def describe_rejection_confirmation(model: ModelEvaluation) -> str:
    return _describe_verdict(model, compute.confirm_rejection(model), is_by_hand=model.options.has("reject_threshold"))


def _describe_verdict(model: ModelEvaluation, checks: list[Confirmation], *, is_by_hand: bool) -> str:
    """Return the worst verdict, with the figures that decide it. Empty without any."""
    if (verdict := compute.find_worst_verdict(checks)) is None:
        return ""
    clauses = []
    for check in compute.select_deciding(checks):
        if check.verdict == verdict:
            observed = format_estimate(check.observed, _choose_format(model, check))
            clauses.append(
                f"{_name_figure(model, check)[1]} is {'not defined' if check.observed.value is None else observed}, "
                f"where {_describe_bound(model, check)} was {SOURCES[check.source]}"
            )
    text = f"{model.words.fill(VERDICTS[verdict])}: {'; '.join(clauses)}."
    if verdict == "too few rows to tell":
        margin = "" if model.policy.promises else ", and a guarantee leaves a margin"
        text += f" More labelled {model.words.rows} would tell{margin}."
    broken = [_name_figure(model, check)[1] for check in checks if check.verdict == "broken"]
    if broken and verdict != "broken":
        text += f" But it does worse than expected on {listed(broken)}."
    if is_by_hand:
        text += f" These {model.words.rows} cannot confirm a threshold that was set while looking at them."
    return text


def add_confirmation(model: ModelEvaluation, explorer: Explorer, checks: list[Confirmation], text: str) -> list[Block]:
    """Return the explorer, between the verdict and its table where rows were set apart."""
    if not checks:
        return [explorer]
    rows, formats = model.words.rows, [_choose_format(model, check) for check in checks]
    bounds = [f"{_describe_bound(model, check)}, {SOURCES[check.source]}" for check in checks]
    columns = [
        Column("Figure", [_name_figure(model, check)[0] for check in checks]),
        Column("Promised or expected", bounds),
        Column(f"On the {rows} that chose", [check.chosen for check in checks], formats),
        Column("Observed", [check.observed for check in checks], formats, f"On the {rows} that are reported on."),
        Column("Verdict", [check.verdict for check in checks]),
    ]
    caption = "A promise is held or broken only where the observed 95% interval lies on one side of it."
    if any(check.source == "expectation" for check in checks):
        caption += f" What is expected is the worse end of the interval on the {rows} that chose."
    table = Table("Promised and observed", columns, caption, key=f"{explorer.key}-confirmation")
    is_broken = any(check.verdict == "broken" for check in checks)
    return [Notice(text, "warning" if is_broken else "info"), explorer, table]


def _name_figure(model: ModelEvaluation, check: Confirmation) -> list[str]:
    scope = (
        f" among the {name_decided_rows(model)}"
        if check.key in ("review_share", "deferred") and model.policy.band
        else ""
    )
    return [model.words.fill(name) + scope for name in FIGURES[check.key]]


def _choose_format(model: ModelEvaluation, check: Confirmation) -> Formatter:
    return model.words.money if check.key == "cost" else percent


def _describe_bound(model: ModelEvaluation, check: Confirmation) -> str:
    show = _choose_format(model, check) if check.source == "expectation" else plain_percent
    return f"at {'least' if check.is_floor else 'most'} {show(check.bound)}"
