"""The whole policy in words. It heads every page and report."""

from dataclasses import dataclass

from errdash.analyses.decision.compute import has_two_rules
from errdash.analyses.sets import present as sets
from errdash.evaluation import row_notes
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import TARGETS
from errdash.policy.fit import list_targets_met
from errdash.policy.promise import PromisedRate
from errdash.wording import count, listed, plain_percent, quoted, whole

BY_HAND = "set by hand"


@dataclass(frozen=True)
class PolicyLine:
    """Each part is a sentence, or empty where the policy has no such part."""

    decision: str
    rejection: str
    taker: str  # who takes the doubtful rows, if not a person
    outcome: str  # what becomes of all rows, where some go to review
    rows: str  # which rows chose it, and how they were sampled
    labels: str  # how many of them verdicts have changed, or that those are switched off

    @property
    def text(self) -> str:
        return " ".join(filter(None, [self.decision, self.rejection, self.taker, self.outcome, self.rows, self.labels]))


def describe_policy(model: ModelEvaluation, *, names_model: bool = False) -> PolicyLine:
    # Beside weighted counts, a count of the file's rows would mislead.
    split = row_notes.describe_split(model, counted=model.test_rows.sampling.weights is None)
    rows = f"{split or row_notes.describe_training_left_out(model)} {row_notes.describe_sampling(model)}".strip()
    whose = f" of {quoted(model.name)}" if names_model else ""
    decision, rejection = _describe_decision(model, whose), _describe_rejection(model)
    return PolicyLine(
        decision, rejection, _describe_taker(model), describe_outcome(model), rows, describe_labels(model)
    )


def describe_policy_plainly(model: ModelEvaluation) -> str:
    """Return the policy for a slide: what happens to the rows, without thresholds or the names of columns."""
    policy, words, name = model.policy, model.words, quoted(model.name)
    if policy.band:
        parts = [f"{name} passes or flags the clear {words.rows}, and sends the rest to {words.taker}."]
    elif policy.decision:
        parts = [f"{name} flags {words.positive} at a chosen threshold."]
    else:
        parts = [f"About the model {name}."]
    if policy.rejection:
        parts.append(f"The most doubtful {words.rows} go to {words.taker}.")
    if policy.label_sets:
        parts.append("It answers with a short list of labels.")
    if model.split is not None:
        parts.append(f"Results are for {words.rows} that were held out.")
    if model.test_rows.sampling.weights is not None:
        parts.append("Counts are weighted.")
    return " ".join([*parts, describe_labels(model)]).strip()


def describe_labels(model: ModelEvaluation) -> str:
    """Empty unless verdicts have changed a label, or are switched off."""
    noun = "label" if model.has_classes else "grade"
    if model.has_verdicts_off:
        return f"{noun.capitalize()}s: as given, without the verdicts."
    return f"{count(model.changed_labels, noun)} changed by checking." if model.changed_labels else ""


def _describe_decision(model: ModelEvaluation, whose: str) -> str:
    rule, words = model.policy.decision, model.words
    if not model.has_classes:
        return f"Each {words.row}{whose} is graded right or wrong; there are no classes."
    if rule is not None:
        return f"Decision{whose} for {words.positive}: {words.decision_rule(rule)} ({describe_origin(model)})."
    labels = (
        "the model's predictions" if model.decisions.has_labels else "none yet, since a raw score needs a threshold"
    )
    about = "" if model.all_labels is None else f" for {words.positive}"
    return f"Decision{whose}{about}: {labels}."


def describe_origin(model: ModelEvaluation) -> str:
    """Return how the decision rule came about, such as "the best F1"."""
    return _mark_before_selection(model, _describe_decision_origin(model))


def _mark_before_selection(model: ModelEvaluation, origin: str) -> str:
    return f"{origin}, before the selection" if model.selection and origin != BY_HAND else origin


def _describe_decision_origin(model: ModelEvaluation) -> str:
    options = model.options
    if model.matched_to is not None and model.is_matched:
        return f"matched to {quoted(model.matched_to.name)}"
    if promises := [promise for promise in model.policy.promises if promise.is_floor]:
        return f"guaranteed for {_list_bounds({promise.rate: promise.bound for promise in promises})}"
    if targets := describe_targets(model):
        return f"tuned for {targets}"
    if options.has(*TARGETS):
        return f"no target could be {'certified' if options.guaranteed else 'reached'}"
    if options.flags_by_cost:
        return "the lowest cost"
    return "the best F1" if options.best_f1 else BY_HAND


def describe_targets(model: ModelEvaluation) -> str:
    """Return the decision rule's targets that were met, such as "90% recall"."""
    return _list_bounds(list_targets_met(model.policy.decision, model.options))


def _list_bounds(bounds: dict[PromisedRate, float]) -> str:
    return listed([f"{plain_percent(bound)} {rate.replace('caught', 'recall')}" for rate, bound in bounds.items()])


def name_decided_rows(model: ModelEvaluation) -> str:
    """Return the noun for the rows that a reject rule sees, and that errors are counted among."""
    return model.words.rows + (" outside the band" if model.policy.band else "")


def _describe_rejection(model: ModelEvaluation) -> str:
    rule, options = model.policy.rejection, model.options
    if rule is None:
        return ""
    among = "among the accepted" if model.policy.cascade is None else "of the whole cascade"
    if promise := model.policy.promise_on("error_rate") or model.policy.promise_on("cascade_error"):
        origin = f"guaranteed for at most {plain_percent(promise.bound)} errors {among}"
    elif options.max_error is not None and rule.threshold is not None:  # a selection has no promise
        origin = f"tuned for at most {plain_percent(options.max_error)} errors {among}"
    elif options.max_error is not None:
        origin = f"at most {plain_percent(options.max_error)} errors cannot be certified"
    elif options.review_budget is not None:
        origin = f"a budget of {plain_percent(options.review_budget)} of the {name_decided_rows(model)}"
    elif options.reviews_by_cost:
        origin = "the lowest cost"
    elif model.policy.cascade is not None and options.reject_threshold is None:
        origin = "the fewest deferred to match the better model"
    else:
        origin = BY_HAND if model.matched_to is None else f"matched to {quoted(model.matched_to.name)}"
    part = "Review" if model.policy.cascade is None else "Reject rule"
    return f"{part}: {model.words.reject_rule(rule)} ({_mark_before_selection(model, origin)})."


def _describe_taker(model: ModelEvaluation) -> str:
    words = model.words
    if model.policy.cascade is not None:
        return f"Cascade: doubtful {words.rows} get the answer of {words.taker}."
    if model.policy.label_sets is not None:
        return f"Label sets: {sets.describe_rule(model.policy.label_sets, words)}."
    return ""


def describe_outcome(model: ModelEvaluation) -> str:
    """Return what the whole policy does with all rows, as its saved rule would. Empty unless it can review some."""
    has_rule = model.policy.decision is not None or model.policy.cascade is not None
    leaves_unanswered = has_rule and model.decisions.unanswered > 0
    if not (model.policy.band or model.policy.rejection or model.policy.label_sets or leaves_unanswered):
        return ""
    text = f"Of {_describe_actions(model, 'this')}."
    if unanswered := model.decisions.unanswered:
        counted = "as wrong" if model.policy.decision is None else "as misses or false alarms"
        figures = "the figures count" if model.policy.band is None else "rates and costs count"
        figures = figures if model.policy.cascade is None else f"the figures of {quoted(model.name)} alone count"
        text += (
            f" The {whole(unanswered)} without an answer always go to {model.words.taker}; {figures} them {counted}."
        )
    if model.policy.band is None:
        return text
    zones = model.decisions.zones
    return f"{text} Errors are counted among the {whole(zones.rows - zones.reviewed.rows)} outside the band."


def describe_before_review(model: ModelEvaluation) -> str:
    """Return the note that goes with a decision rule's own counts. Empty unless a reject rule follows it."""
    if not has_two_rules(model):
        return ""
    return (
        f"These figures come before the reject rule. In the end, of {_describe_actions(model, 'the policy in force')}."
    )


def _describe_actions(model: ModelEvaluation, subject: str) -> str:
    totals = model.decisions.action_totals()
    if model.policy.decision is None:
        automatic = [f"accepts {whole(totals['accept'])}"]
    else:
        automatic = [f"passes {whole(totals['pass'])}", f"flags {whole(totals['flag'])}"]
    actions = listed([*automatic, f"sends {whole(totals['review'] + totals['defer'])} to {model.words.taker}"])
    return f"all {model.words.count(sum(totals.values()))}, {subject} {actions}"


def describe_band_scope(model: ModelEvaluation) -> str:
    """Return the words to follow "the rows" wherever errors are counted."""
    return "" if model.policy.band is None else " outside the band"
