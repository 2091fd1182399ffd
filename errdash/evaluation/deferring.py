"""Which model defers to which, and the second model's answers laid beside the first one's rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from errdash.data.dataset import Dataset, derived, error_mask
from errdash.data.fallback import Fallback
from errdash.evaluation.model_rows import ModelRows, StudyRows, choose_rows
from errdash.evaluation.pairing import find_paired_positions, pair_rows
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS, Options
from errdash.problems import InputError, Unavailable
from errdash.study.row_keys import get_origin, locate_in_file
from errdash.study.study import Study
from errdash.wording import count, listed, quoted


def choose_study_rows(study: Study, options: Options) -> StudyRows:
    """Return every model's rows. Unless it was named, the model in focus is not the one that is deferred to."""
    rows = choose_rows(study, options)
    others = [name for name in (rows.baseline, *rows.models) if name in rows.models and name != options.defer_to]
    if rows.focus == options.defer_to and options.model is None and others:
        return replace(rows, focus=others[0])
    return rows


def list_fallbacks(first: ModelRows, models: Sequence[ModelRows]) -> list[str]:
    """Return the names of the models that answer the same rows as this one."""
    return [
        second.name
        for second in models
        if second.name != first.name
        and _explain_refusal(first, second) is None
        and pair_rows(first.all_rows, second.all_rows).paired
    ]


def choose_other_options(options: Options, name: str, *, has_cascade: bool) -> Options:
    """Return the options of a model that is not in focus. The one deferred to is judged as it answers, by no rule."""
    dropped = ["defer_to", "price"]
    if has_cascade:  # a budget or a guarantee is then about the cascade
        dropped += REJECT_OPTIONS
    if has_cascade and name == options.defer_to:
        dropped += [*DECISION_OPTIONS, "variant", "learn"]
    return options.changed(dict.fromkeys(dropped))


def attach_fallback(study: Study, rows: StudyRows, options: Options) -> ModelRows:
    """Return the rows of the model in focus, with what the model that it defers to made of each."""
    first, second = rows.models[rows.focus], _find_second(study, rows, options)
    if refusal := _explain_refusal(first, second):
        raise Unavailable(refusal, "defer_to")
    return replace(
        first,
        test_rows=_attach(first.test_rows, first.all_rows, second.all_rows),
        tuning_rows=_attach(first.tuning_rows, _get_tuning_file(first), _get_tuning_file(second)),
        all_labels=first.all_labels and _attach(first.all_labels, first.all_rows, second.all_rows),
    )


def _explain_refusal(first: ModelRows, second: ModelRows) -> str | None:
    if first.all_rows.sample is not None or second.all_rows.sample is not None:
        return "An engine counts each model by itself, so none can defer to another. Load a sample of the rows."
    if second.all_rows.output.predicted is None:
        return f"{quoted(second.name)} has only a raw score, so it has no answers to give. Add its predictions."
    if first.all_labels is not None and first.label != second.label:
        return f"{quoted(second.name)} has no label {quoted(first.label)}. Defer to a model that has."
    return None


def _get_tuning_file(rows: ModelRows) -> Dataset:
    return rows.split.choosing if rows.split is not None and rows.split.file is not None else rows.all_rows


def _find_second(study: Study, rows: StudyRows, options: Options) -> ModelRows:
    name, others = options.defer_to, [name for name in (*rows.models, *rows.left_out) if name != rows.focus]
    if name == rows.focus:
        raise InputError(f"{quoted(name)} cannot defer to itself. Name another model.", "defer_to")
    if name not in others:
        remedy = f"Choose from {listed(others, 20)}." if others else "Add its file."
        raise InputError(f"There is no model {quoted(name or '')} to defer to. {remedy}", "defer_to")
    if name in rows.left_out:  # the filter may be on a column that only the first model's file has
        rows = choose_rows(study, options.changed({"where": None, "choose_on": None, "model": name}))
    return rows.models[name]


@derived
def _attach(part: Dataset, first: Dataset, second: Dataset) -> Dataset:
    """`part` has some of the `first` rows. The wholes are paired, since a filter may keep other rows of each."""
    paired = find_paired_positions(first, second)
    refusal = f"{quoted(first.name)} cannot defer to {quoted(second.name)}"
    if paired is None:
        how = pair_rows(first, second).how.removeprefix("Unpaired: ").partition(", so ")[0].removesuffix(".")
        raise Unavailable(f"{refusal}: {how}. Run both models on the same rows, with an id column.", "defer_to")
    by_position = np.full(len(get_origin(first).rows), -1)
    by_position[locate_in_file(first)] = paired
    partners = by_position[locate_in_file(part)]
    if len(missing := np.flatnonzero(partners < 0)):
        cause = f"{refusal}, which lacks {count(len(missing), 'row')}, such as row {part.numbers()[missing[0]]:,}."
        raise Unavailable(f"{cause} Run it on those too, or filter them out.", "defer_to")
    return replace(part, fallback=Fallback(second.name, second.position, error_mask(second)[partners]))
