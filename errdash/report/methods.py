"""The methods, as a paper would state them: only what was done to these rows."""

from collections.abc import Iterator

import errdash
from errdash.analyses.comparison.compute import Comparison
from errdash.data.conditions import describe
from errdash.data.dataset import class_totals
from errdash.data.sampling import counted_groups
from errdash.evaluation import runs, sampling_notes, split_notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation, for_comparing_variants
from errdash.metrics.significance import ROWS_FOR_DELONG
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS
from errdash.problems import Method
from errdash.schema import side_columns
from errdash.wording import listed, plain_percent, quoted, whole

SET_BY_HAND = ("threshold", "band", "reject_threshold")


def paragraphs(evaluation: Evaluation) -> list[str]:
    model = evaluation.focus
    parts = _data(evaluation), _uncertainty(model), _tests(evaluation)
    return [text for part in parts if (text := " ".join(filter(None, part)))]


def _rows(model: ModelEvaluation) -> str:
    rows, total = model.test_rows.row_count, whole(float(class_totals(model.test_rows).sum()))
    is_weighted = sampling_notes.column(model, "weight") and total != whole(rows)
    return model.words.count(rows) + (f" (which stand for {total})" if is_weighted else "")


def _is_tuned(model: ModelEvaluation) -> bool:
    return model.options.has(*(name for name in (*DECISION_OPTIONS, *REJECT_OPTIONS) if name not in SET_BY_HAND))


def _data(evaluation: Evaluation) -> Iterator[str]:
    model, options = evaluation.focus, evaluation.options
    where = f", where {describe(evaluation.where)}" if evaluation.where else ""
    by_size: dict[str, list[str]] = {}
    for one in evaluation.models:
        by_size.setdefault(_rows(one), []).append(quoted(one.name))
    rows = listed([f"{size} of {'each of ' * (len(names) > 1)}{listed(names)}" for size, names in by_size.items()])
    yield f"Made with errdash {errdash.__version__} from {rows}{where}."
    if len(evaluation.models) > 1:
        yield f"Results for a single model are those of {quoted(model.name)}."
    graded = f"Each {model.words.row} is graded right or wrong."
    yield f"The positive label is {model.words.positive}." if model.has_classes else graded
    if model.chosen_variant:
        yield f"Doubt is measured by {quoted(model.chosen_variant.label)}."
    yield from (check.finding for check in model.test_rows.checks if isinstance(check, Method))
    yield "Tied scores enter together, and only the drawn curves are thinned."
    if model.split or _is_tuned(model):
        yield split_notes.in_force(model) or "Thresholds are tuned and judged on the same rows."
    if weight := sampling_notes.column(model, "weight"):
        yield f"Counts, rates and areas are weighted by {quoted(weight)}."
    if options.prevalence is not None:
        share = plain_percent(options.prevalence)
        yield f"The classes are reweighted so that {model.words.positive} makes up {share}, which is taken as known."
    if layout := runs.layout(model):
        yield f"Each of the {len(layout.names)} runs is evaluated alone."
        yield "A figure with ± is their mean and sample standard deviation; the others pool the runs."


def _uncertainty(model: ModelEvaluation) -> Iterator[str]:
    sampling = model.test_rows.sampling
    if sampling.is_simple:
        yield "The 95% intervals assume independent rows. They are Wilson's for shares, DeLong's for ROC-AUC,"
        yield "and from influence functions for the other areas."
    else:
        yield "The 95% intervals are Wilson's at the effective number of rows for shares (Korn and Graubard),"
        yield f"and from {'weighted ' * (sampling.weights is not None)}influence functions for areas."
        if sampling.groups is None:
            yield "Rows are taken as independent."
        else:
            name, groups = sampling_notes.column(model, "group"), counted_groups(model.test_rows)
            units = f"of {quoted(name)}" if name else "formed by the repeats of a row across runs"
            yield f"Variances are summed within the {groups} {units}, which are taken as independent."
            if sampling.buckets is not None and not sampling.buckets.are_single_groups:
                yield f"For this, whole groups were dealt at random into {sampling.buckets.shares.shape[0]} lots."
    yield "The bands of curves are pointwise, from the same score statistics as Wilson's interval."
    if any(METRICS[key].estimate(model).value is not None for key in ("ece", "ece_positive")):
        yield f"The ECE uses {model.options.bins} equal-width bins."


def _tests(evaluation: Evaluation) -> Iterator[str]:
    model, options = evaluation.focus, evaluation.options
    is_exact = model.test_rows.sampling.is_simple
    pairs = [Comparison.of(evaluation.baseline, rival).is_paired for rival in evaluation.rivals]
    has_variants = len(for_comparing_variants(model).variants) > 1
    if any(pairs):
        accuracy = "the exact McNemar test" if is_exact else "a paired test of means"
        yield f"Models on the same rows are compared by {accuracy} for accuracy,"
        yield "and by Student's t on the differences of the rows' contributions for other rates and for losses."
    if not all(pairs):
        yield "Models on different rows are compared by Newcombe's rule on their two intervals."
    if any(pairs) or has_variants:
        whose = listed(["models on the same rows"] * any(pairs) + ["scoring variants"] * has_variants)
        yield f"The areas of {whose}, such as AURC and mean gain, are compared by Student's t on the differences of the"
        yield f"rows' influences, with one stray event; ROC-AUC by DeLong's test, from {ROWS_FOR_DELONG} rows of the"
        yield "rarer kind."
    if pairs or has_variants:
        yield "A verdict needs p < 0.05 after Holm's correction over those compared with one baseline."
    if pairs and any(map(runs.layout, evaluation.models)):
        yield "Verdicts on models also allow for the variation between runs."
    if model.learned_variants:
        yield f"Learned variants are scored {'on rows that did not train them' if model.split else 'out of fold'}."
    if options.guaranteed or options.has("max_error"):
        tests = "exact binomial tests" if is_exact else "approximate binomial tests at the effective number of rows"
        yield f"Guarantees rest on {tests}: Learn-then-Test for errors and precision, an order statistic for recall."
    if side_columns.list_usable(model.single_rows.test_rows):
        yield "Weak spots are sought on one half of the rows and confirmed on the other."
