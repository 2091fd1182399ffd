"""Files that are runs of one model: found by their names, and stacked."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from errdash.data.cache import cached
from errdash.data.dataset import Dataset, add_check, rename, with_own_cache
from errdash.options import Options
from errdash.problems import Check, InputError
from errdash.schema.run_column import OFF, ROLE
from errdash.study.study import Study
from errdash.wording import listed, quoted

USUAL_PATTERN = r"(?i)(^|[-_. /])(seed|fold|run|rep|trial)[-_= ]?\d+"
_SEPARATORS = "-_.= /"

Members = list[tuple[str, Dataset]]  # each run's name, and its model


def members(study: Study, pattern: str | None) -> dict[str, Members]:
    """The study's models by the name that they go under: their file's, less whatever the pattern matches."""
    models = iter(study.models)
    found: dict[str, Members] = {}
    for source, file_name in zip(study.sources, study.file_names, strict=True):
        run, rest = _parted(file_name, source.upload.name.removeprefix(source.upload.stem), pattern)
        for as_read in source.models:
            model = next(models)
            name = f"{rest} {as_read.name}".strip() if len(source.models) > 1 else rest or "model"
            found.setdefault(name if run else model.name, []).append((run or model.name, model))
    return found


def _parted(file_name: str, suffix: str, pattern: str | None) -> tuple[str, str]:
    """The run's name and the model's. Arrow's engine takes linear time, whatever pattern a link brings."""
    if pattern is None:
        return "", file_name
    try:
        pc.match_substring_regex(pa.array([file_name]), pattern)
        parts = pc.replace_substring_regex(pa.array([file_name]), pattern, "\n\\0\n")[0].as_py().split("\n")
    except pa.ArrowInvalid as problem:
        remedy = r"Give the part of the name that tells runs apart, such as seed\d+."
        raise InputError(f"Cannot use the pattern {quoted(pattern)}. {problem}. {remedy}", "run_pattern") from None
    runs, rest = (
        "_".join(filter(None, (part.removesuffix(suffix).strip(_SEPARATORS) for part in parts[start::2])))
        for start in (1, 0)
    )
    return runs, rest


def models(study: Study, options: Options) -> list[Dataset]:
    """With the runs of each model stacked. Without a pattern, files that look like runs get a doubt."""
    if options.run_pattern is not None and options.run is not None:
        raise InputError("--run and --run-pattern each say what the runs are. Give one of them.")
    if options.run_pattern is None:
        return study.models if options.run == OFF else _with_offer(study)
    found = members(study, options.run_pattern)
    if all(len(runs) == 1 for runs in found.values()):
        finding = f"No two files differ only in {quoted(options.run_pattern)}. They are {listed(study.file_names, 4)}."
        raise InputError(f"{finding} Give the part of the name that tells runs apart.", "run_pattern")
    datasets = [_one_model(name, runs) for name, runs in found.items()]
    return [rename(dataset, dataset.name, place) for place, dataset in enumerate(datasets)]


def look_like_runs(study: Study) -> list[str]:
    """The first few models whose files differ only in a seed or a fold."""
    found = members(study, USUAL_PATTERN).values() if len(study.sources) > 1 else ()
    return next(([model.name for _, model in runs] for runs in found if len(runs) > 1), [])


def _with_offer(study: Study) -> list[Dataset]:
    if not (alike := look_like_runs(study)):
        return study.models
    finding = f"{listed([*map(quoted, alike)], 2)} look like runs of one model, but count as separate models."
    offer = Check("doubt", finding, "If they are runs, join them to see their mean and spread.", "run_pattern")
    return [add_check(model, offer) for model in study.models]


def _one_model(name: str, runs: Members) -> Dataset:
    first = runs[0][1]
    if len(runs) == 1:
        return first
    if len({run for run, _ in runs}) < len(runs):
        raise InputError(f"Two files are the same run of {quoted(name)}. Remove or rename one.", "run_pattern")
    for _, other in runs:
        if _form(other) != _form(first):
            finding = f"{quoted(first.name)} and {quoted(other.name)} differ in their classes or their kind of scores"
            raise InputError(f"{finding}, so they cannot be runs of one model. Read both alike.", "classes")
    return _stack_runs(first, name, tuple(runs))


def _form(rows: Dataset) -> tuple[Any, ...]:
    arrays = (
        rows.output.predicted,
        rows.output.probabilities,
        rows.output.logits,
        rows.output.confidence,
        rows.output.members,
        rows.counts,
    )
    single, labels = rows.output.single_score, rows.labels
    return (
        rows.classes,
        [None if values is None else values.shape[1:] for values in arrays],
        single and (single.class_code, single.kind, single.cut),
        labels and (labels.names, labels.kind, labels.scores is None),
    )


def _joined(parts: Sequence[Any], *fields: str) -> Any:
    """The first of these values, with the named arrays of all end to end."""
    if parts[0] is None:
        return None
    arrays = {name: [getattr(part, name) for part in parts] for name in fields}
    return replace(parts[0], **{name: np.concatenate(each) for name, each in arrays.items() if each[0] is not None})


@cached
def _stack_runs(first: Dataset, name: str, runs: tuple[tuple[str, Dataset], ...]) -> Dataset:
    parts = [dataset for _, dataset in runs]
    concat = partial(pd.concat, ignore_index=True)
    table = concat([part.table for part in parts], join="inner")
    for shared in table.columns:  # categories that differ between the files would become plain objects
        if first.table[shared].dtype == "category":
            table[shared] = table[shared].astype("category")
    column = "run (file)" if "run" in table else "run"
    codes = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    table[column] = pd.Categorical.from_codes(codes, pd.Index([run for run, _ in runs]))
    variants = [key for key in first.output.user_variants if all(key in part.output.user_variants for part in parts)]
    outputs = [part.output for part in parts]
    output = replace(
        _joined(outputs, "predicted", "probabilities", "logits", "confidence", "members"),
        single_score=_joined([output.single_score for output in outputs], "values"),
        user_variants={key: _joined([output.user_variants[key] for output in outputs], "values") for key in variants},
    )
    stacked = replace(
        first,
        name=name,
        output=output,
        true_codes=np.concatenate([part.truth for part in parts]),
        sampling=_joined([part.sampling for part in parts], "counts"),
        labels=_joined([part.labels for part in parts], "truth", "predicted", "scores"),
        ids=None if any(part.ids is None for part in parts) else concat([part.ids for part in parts]),
        row_numbers=np.concatenate([part.numbers() for part in parts]),
        table=table,
        column_roles={key: role for key, role in first.column_roles.items() if key in table} | {column: ROLE},
        checks=tuple(dict.fromkeys(check for part in parts for check in part.checks)),
        source=f"{zlib.crc32(repr([part.source for part in parts]).encode()):08x}",
    )
    return with_own_cache(stacked)
