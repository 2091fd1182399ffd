"""The methods, as a paper would state them: only what was done to these rows."""

from collections.abc import Iterator

import errdash
from errdash.evaluation import runs, sampling_notes, split_notes
from errdash.evaluation.conditions import describe
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model import row_count
from errdash.evaluation.sampling import counted_groups
from errdash.evaluation.view import View
from errdash.problems import Method
from errdash.wording import count, plain_percent, quoted


def paragraphs(evaluation: Evaluation) -> list[str]:
    view = evaluation.focus
    return [" ".join(filter(None, part)) for part in (_data(evaluation), _uncertainty(view), _tests(evaluation))]


def _data(evaluation: Evaluation) -> Iterator[str]:
    view, options = evaluation.focus, evaluation.options
    where = f" where {describe(evaluation.where)}" if evaluation.where else ""
    rows = view.words.say(count(row_count(view.own), "row")) + f" of {quoted(view.name)}{where}"
    yield f"Made with errdash {errdash.__version__} from {rows}."
    graded = f"Each {view.words.row} is graded right or wrong."
    yield f"The positive label is {view.words.positive}." if view.has_classes else graded
    if view.chosen:
        yield f"Doubt is measured by {quoted(view.chosen.label)}."
    yield from (check.finding for check in view.own.predictions.checks if isinstance(check, Method))
    yield "Tied scores enter together, and only the drawn curves are thinned."
    yield split_notes.in_force(view) or "Any tuned threshold is chosen and judged on the same rows."
    if weight := sampling_notes.column(view, "weight"):
        yield f"Counts, rates and areas are weighted by {quoted(weight)}."
    if options.prevalence is not None:
        share = plain_percent(options.prevalence)
        yield f"The classes are reweighted so that {view.words.positive} makes up {share}, which is taken as known."
    if layout := runs.layout(view):
        yield f"Each of the {len(layout.names)} runs is evaluated alone."
        yield "A figure with ± is their mean and sample standard deviation; the others pool the runs."


def _uncertainty(view: View) -> Iterator[str]:
    sampling = view.own.predictions.sampling
    if sampling.is_simple:
        yield "The 95% intervals assume independent rows. They are Wilson's for shares, DeLong's for ROC-AUC,"
        yield "and from influence functions for the other areas."
    else:
        yield "The 95% intervals are Wilson's at the effective number of rows for shares (Korn and Graubard),"
        yield f"and from {'weighted ' * (sampling.weights is not None)}influence functions for areas."
        if sampling.groups is None:
            yield "Rows are taken as independent."
        else:
            name, groups = sampling_notes.column(view, "group"), counted_groups(view.own)
            units = f"of {quoted(name)}" if name else "formed by the repeats of a row across runs"
            yield f"Variances are summed within the {groups} {units}, which are taken as independent."
            if sampling.lots is not None and not sampling.lots.are_groups:
                yield f"For this, whole groups were dealt at random into {sampling.lots.shares.shape[0]} lots."
    yield "The bands of curves are pointwise, from the same score statistics as Wilson's interval."
    yield f"Any ECE uses {view.options.bins} equal-width bins."


def _tests(evaluation: Evaluation) -> Iterator[str]:
    view, options = evaluation.focus, evaluation.options
    is_exact = view.own.predictions.sampling.is_simple
    if len(evaluation.views) > 1:
        accuracy = " (exact McNemar for accuracy)" * is_exact
        yield f"Models on the same rows are compared by paired tests{accuracy}, with Holm's correction."
        if any(map(runs.layout, evaluation.views)):
            yield "Their verdicts also allow for the variation between runs."
    if len(view.comparing.variants) > 1:
        yield "Scoring variants are compared with the baseline by paired tests, with Holm's correction."
    if view.learned:
        yield f"Learned variants are scored {'on rows that did not train them' if view.split else 'out of fold'}."
    if options.guaranteed or options.has("max_error"):
        tests = "exact binomial tests" if is_exact else "approximate binomial tests at the effective number of rows"
        yield f"Guarantees rest on {tests}: Learn-then-Test for errors and precision, an order statistic for recall."
    yield "Any weak spots are found on one half of the rows and confirmed on the other."
