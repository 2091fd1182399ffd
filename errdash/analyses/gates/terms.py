"""What a gate can ask for: the metrics that it may name, and how a condition is written."""

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from errdash.analyses.comparison.compute import GROW_WITH_ERRORS
from errdash.data.dataset import error_mask
from errdash.evaluation.labels import LABEL_AVERAGES
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation, without_training_rows
from errdash.metrics import significance
from errdash.metrics.arrays import Array
from errdash.metrics.significance import Difference
from errdash.options import Options
from errdash.policy.rejection import Triage
from errdash.problems import InputError, Unavailable, Uncertified
from errdash.wording import plain_percent, quoted

CERTIFIED = "certified"
_NUMBER = r"(?P<number>[-+]?(?:\d{1,20}\.?\d*|\.\d+))(?:e(?P<power>[-+]?\d{1,2}))?\s*(?P<percent>%?)"
_CONDITION = re.compile(rf"(?P<key>\w+)(?:\.(?P<end>low|high))?\s*(?P<sign>[<>]=?)\s*{_NUMBER}")
_MARGIN = re.compile(rf"(?P<key>\w+)(?:\s*:\s*{_NUMBER})?")


def uncertified_rejection(model: ModelEvaluation) -> str | None:
    promised = model.decisions.reject_rule.guarantee
    if promised is None or promised.certificate.threshold is not None:
        return None
    return f"These rows cannot certify an error rate of at most {plain_percent(promised.max_error)}."


def _triage(model: ModelEvaluation) -> Triage:
    if problem := model.problem_with("rejection"):
        raise Unavailable(problem.message)
    if reason := uncertified_rejection(model):
        raise Uncertified(reason)
    return without_training_rows(model).decisions.triage


def _after_rejection(
    key: str, label: str, of: str, parts: Callable[[Array, Array], tuple[Array, Array]], higher_is_better: bool = True
) -> Metric:
    """A ratio of two sums. `parts` gives each row's share of both, from whether it is accepted and is wrong."""

    def paired(first: ModelEvaluation, second: ModelEvaluation) -> Difference:
        one, two = (
            parts(
                model.decisions.reject_rule.accepts(model.decisions.error_question.ranked()).view(np.int8),
                error_mask(model.decisions.decided_rows).view(np.int8),
            )
            for model in (first, second)
        )
        return significance.compare_paired_ratios(one, two, first.test_rows.sampling)

    return Metric(
        key,
        label,
        "Under the reject threshold.",
        lambda model: attrgetter(of)(_triage(model)),
        paired=paired,
        higher_is_better=higher_is_better,
        is_percent=True,
        needs_classes=False,
    )


_AFTER_REJECTION = (
    _after_rejection("coverage", "Coverage", "coverage", lambda kept, _: (kept, np.ones_like(kept))),
    _after_rejection("accepted_accuracy", "Accepted and right", "accuracy", lambda kept, bad: (kept * (1 - bad), kept)),
    _after_rejection(
        "accepted_error_rate", "Accepted errors", "error_rate", lambda kept, bad: (kept * bad, kept), False
    ),
)
KNOWN = METRICS | {metric.key: metric for metric in (*_AFTER_REJECTION, *LABEL_AVERAGES.values())}
_WITH_DIRECTION = [key for key, metric in KNOWN.items() if metric.ideal is None and key not in GROW_WITH_ERRORS]
_UP_TO_ONE = ("mcc", "ks", "ece", "ece_positive", "net_benefit")  # beside the shares and the areas


@dataclass(frozen=True)
class Bound:
    """A metric, or one end of its interval, against a number."""

    text: str
    metric: Metric
    end: str  # value, low or high
    sign: str
    number: float


@dataclass(frozen=True)
class Certified:
    """Every guarantee that was asked for is given."""

    text: str = CERTIFIED


@dataclass(frozen=True)
class NoWorse:
    """Than the baseline, by more than the margin."""

    text: str
    metric: Metric
    margin: float


Gate = Bound | Certified | NoWorse


def asked(options: Options) -> list[Gate]:
    return [*map(_required, options.require or ()), *map(_no_worse, options.fail_if_worse or ())]


def _required(text: str) -> Bound | Certified:
    plain = text.strip().lower().replace("≥", ">=").replace("≤", "<=")
    if re.fullmatch(rf"{CERTIFIED}(\s*==?\s*(true|1))?", plain):
        return Certified(text.strip())
    found = _CONDITION.fullmatch(plain)
    if found is None or found["key"] == CERTIFIED:
        raise InputError(
            f'Cannot read the condition {quoted(text)}. Write it in quotes, as "recall >= 0.9", "recall.low > 85%" '
            f'or "{CERTIFIED}", with >=, >, <= or <. The metrics are {", ".join(KNOWN)}.',
            "require",
        )
    metric = _metric(found["key"], [*KNOWN, CERTIFIED], "require")
    return Bound(text.strip(), metric, found["end"] or "value", found["sign"], _number(found, metric, "require"))


def _no_worse(text: str) -> NoWorse:
    found = _MARGIN.fullmatch(text.strip().lower())
    if found is None or (found["number"] or "").startswith("-"):
        raise InputError(
            f"Cannot read {quoted(text)}. Write a metric, with any margin of 0 or more after a colon, as in recall:2%. "
            f"The metrics are {', '.join(_WITH_DIRECTION)}.",
            "fail_if_worse",
        )
    metric = _metric(found["key"], _WITH_DIRECTION, "fail_if_worse")
    return NoWorse(text.strip(), metric, _number(found, metric, "fail_if_worse") if found["number"] else 0.0)


def _metric(key: str, offered: Sequence[str], option: str) -> Metric:
    if key in offered:
        return KNOWN[key]
    if key in (*KNOWN, CERTIFIED):
        cause = f"Between models, neither a higher nor a lower {quoted(key)} is always better."
    else:
        guesses = [f" Did you mean {near}?" for near in difflib.get_close_matches(key, offered, 1)]
        cause = f"There is no metric {quoted(key)}.{''.join(guesses)}"
    raise InputError(f"{cause} Choose from {', '.join(offered)}.", option)


def _number(found: re.Match[str], metric: Metric, option: str) -> float:
    """A percentage moves the decimal point in the text, so that 1.1% is the very number that 0.011 is."""
    number = float(f"{found['number']}e{int(found['power'] or 0) - 2 * bool(found['percent'])}")
    if number > 1 and (metric.is_percent or metric.area or metric.key in _UP_TO_ONE):
        raise InputError(
            f"{metric.key} is at most 1, so {quoted(found.string)} tests nothing. Write a share as 0.9 or 90%.", option
        )
    return number
