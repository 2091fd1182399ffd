"""What a gate can ask for: the metrics that it may name, and how a condition is written."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from errdash.analyses.comparison.compute import GROW_WITH_ERRORS
from errdash.analyses.gates.policy_metrics import CASCADE_METRICS, FINAL_ACCURACY, POLICY_METRICS
from errdash.analyses.gates.set_metrics import SET_METRICS
from errdash.analyses.gates.unknown_metrics import UNKNOWN_METRICS
from errdash.evaluation.labels import LABEL_AVERAGES
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import ABOUT_ONE_LABEL, MACRO_AREAS, METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation, ask_for_label
from errdash.options import Options
from errdash.problems import InputError
from errdash.wording import quoted

CERTIFIED = "certified"
_NUMBER = r"(?P<number>[-+]?(?:\d{1,20}\.?\d*|\.\d+))(?:e(?P<power>[-+]?\d{1,2}))?\s*(?P<percent>%?)"
_CONDITION = re.compile(rf"(?P<key>\w+)(?:\.(?P<end>low|high))?\s*(?P<sign>[<>]=?)\s*{_NUMBER}")
_MARGIN = re.compile(rf"(?P<key>\w+)(?:\s*:\s*{_NUMBER})?")


GATE_METRICS = METRICS | {
    metric.key: metric
    for metric in (*POLICY_METRICS, *CASCADE_METRICS, *SET_METRICS, *UNKNOWN_METRICS, *LABEL_AVERAGES.values())
}
_WITH_DIRECTION = [key for key, metric in GATE_METRICS.items() if metric.ideal is None and key not in GROW_WITH_ERRORS]
# Beside the shares and the areas.
_UP_TO_ONE = (
    "mcc",
    "ks",
    "ece",
    "ece_positive",
    "net_benefit",
    "unknown_roc_auc",
    *(metric.key for metric in MACRO_AREAS),
)


def find_label_problem(model: ModelEvaluation, metric: Metric) -> InputError | None:
    """Return why a metric of one class cannot stand for a model of many, with the metric that can."""
    if not (metric in ABOUT_ONE_LABEL and model.is_about_all_classes):
        return None
    counterpart = METRICS.get(f"macro_{metric.key}") or METRICS.get(metric.key.removesuffix("_positive"))
    instead = "accuracy or macro_f1" if counterpart is None or counterpart is metric else counterpart.key
    return ask_for_label(model, f"The metric {metric.key}", instead)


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
    """The policy holds every promise that was asked for."""

    text: str


@dataclass(frozen=True)
class NoWorse:
    """A metric is no worse than the baseline's, by more than the margin."""

    text: str
    metric: Metric
    margin: float
    column: str | None = None  # in each subgroup of this, and not in all rows together


Gate = Bound | Certified | NoWorse


def parse_gates(options: Options) -> list[Gate]:
    """Return the gates of `require`, then those of `fail_if_worse`."""
    if options.fail_if_worse_in and not options.fail_if_worse:
        remedy = "Add --fail-if-worse, such as --fail-if-worse accuracy."
        raise InputError(f"No metric was named to compare in each subgroup. {remedy}", "fail_if_worse_in")
    return [*map(_parse_requirement, options.require or ()), *map(_parse_no_worse, options.fail_if_worse or ())]


def _parse_requirement(text: str) -> Bound | Certified:
    condition = text.strip().lower().replace("≥", ">=").replace("≤", "<=")
    if re.fullmatch(rf"{CERTIFIED}(\s*==?\s*(true|1))?", condition):
        return Certified(text.strip())
    match = _CONDITION.fullmatch(condition)
    if match is None or match["key"] == CERTIFIED:
        raise InputError(
            f'Cannot read the condition {quoted(text)}. Write it in quotes, as "recall >= 0.9", "recall.low > 85%" '
            f'or "{CERTIFIED}", with >=, >, <= or <. The metrics are {", ".join(GATE_METRICS)}.',
            "require",
        )
    metric = _find_metric(match["key"], [*GATE_METRICS, CERTIFIED], "require")
    return Bound(text.strip(), metric, match["end"] or "value", match["sign"], _parse_number(match, metric, "require"))


def _parse_no_worse(text: str) -> NoWorse:
    match = _MARGIN.fullmatch(text.strip().lower())
    if match is None or (match["number"] or "").startswith("-"):
        raise InputError(
            f"Cannot read {quoted(text)}. Write a metric, with any margin of 0 or more after a colon, as in recall:2%. "
            f"The metrics are {', '.join(_WITH_DIRECTION)}.",
            "fail_if_worse",
        )
    metric = _find_metric(match["key"], _WITH_DIRECTION, "fail_if_worse")
    margin = _parse_number(match, metric, "fail_if_worse") if match["number"] else 0.0
    return NoWorse(text.strip(), FINAL_ACCURACY if metric.key == FINAL_ACCURACY.key else metric, margin)


def _find_metric(key: str, offered: Sequence[str], option: str) -> Metric:
    if key in offered:
        return GATE_METRICS[key]
    if key in (*GATE_METRICS, CERTIFIED):
        cause = f"Between models, neither a higher nor a lower {quoted(key)} is always better."
    else:
        guesses = [f" Did you mean {near}?" for near in difflib.get_close_matches(key, offered, 1)]
        cause = f"There is no metric {quoted(key)}.{''.join(guesses)}"
    raise InputError(f"{cause} Choose from {', '.join(offered)}.", option)


def _parse_number(match: re.Match[str], metric: Metric, option: str) -> float:
    # A percentage moves the decimal point in the text, so that 1.1% is the very number that 0.011 is.
    exponent = int(match["power"] or 0) - (2 if match["percent"] else 0)
    number = float(f"{match['number']}e{exponent}")
    if number > 1 and (metric.is_percent or metric.area or metric.key in _UP_TO_ONE):
        raise InputError(
            f"{metric.key} is at most 1, so {quoted(match.string)} tests nothing. Write a share as 0.9 or 90%.", option
        )
    return number
