"""Files that are runs of one model: found by their names, and stacked."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from errdash.data.cache import cached
from errdash.data.dataset import Dataset, add_check, derived, rename, with_own_cache
from errdash.options import Options
from errdash.problems import Check, InputError
from errdash.schema.run_column import OFF, ROLE
from errdash.study import related_files
from errdash.study.study import Study
from errdash.wording import count, listed, quoted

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


OPTION = "choose_on_file"


def asked(options: Options) -> dict[str, Any]:
    """Each table by the name that it is loaded under."""
    return {
        os.fspath(table) if isinstance(table, str | os.PathLike) else f"table {place} to choose on": table
        for place, table in enumerate(options.choose_on_file or (), start=1)
    }


def parted(study: Study, options: Options) -> tuple[Study, Study]:
    """The files to report on, and those to choose on."""
    names = study.upload_names
    loaded = {PurePath(names[source.upload]): source for source in study.sources if source.models}
    if unknown := [quoted(name) for name in asked(options) if PurePath(name) not in loaded]:
        raise InputError(f"{listed(unknown)} is not among the files that were read, so it cannot choose.", OPTION)
    choosing = tuple(dict.fromkeys(loaded[PurePath(name)] for name in asked(options)))
    taken = {source.upload.checksum for source in choosing}
    reported = Study(tuple(source for source in study.sources if source.upload.checksum not in taken))
    if choosing and not reported.models:
        raise InputError("The file to choose on is the only one. Add another file to report on.", OPTION)
    return reported, Study(choosing)


def partners(models: list[Dataset], choosing: Study, options: Options) -> dict[str, tuple[Dataset, str]]:
    """For each model, its rows to choose on and their file's name: matched by name, or else in order."""
    if not choosing.sources:
        return {}
    pattern = options.run_pattern if len(choosing.sources) > 1 else None
    others = related_files.list_models(choosing, Options(run_pattern=pattern)) if pattern else choosing.models
    each = zip(choosing.sources, choosing.file_names, strict=True)
    files = [other.name for other in others] if pattern else [name for source, name in each for _ in source.models]
    found = {other.name: (other, file) for other, file in zip(others, files, strict=True)}
    if all(model.name in found for model in models):
        return found
    if len(others) != len(models):
        raise InputError(
            f"There {'is' if len(models) == 1 else 'are'} {count(len(models), 'model')} to report on, but rows to "
            f"choose on for {len(others)}: {listed([*map(quoted, found)], 5)}. Give each model its own, in order.",
            OPTION,
        )
    return {model.name: partner for model, partner in zip(models, found.values(), strict=True)}


@derived
def aligned(choosing: Dataset, reported: Dataset, file: str) -> Dataset:
    """With the reported model's name, its classes in its order, and only the signals that it has too."""
    if choosing.labels is None and reported.labels is None and choosing.classes != reported.classes:
        choosing = _recoded(choosing, reported.classes, file)
    if lack := _difference(choosing, reported):
        raise InputError(f"{quoted(file)} cannot choose for {quoted(reported.name)}: {lack}. Read both alike.", OPTION)
    signals = {name: choosing.output.user_variants[name] for name in reported.output.user_variants}
    output = replace(choosing.output, user_variants=signals)
    return replace(choosing, name=reported.name, position=reported.position, output=output)


def _recoded(rows: Dataset, classes: tuple[str, ...], file: str) -> Dataset:
    """Without a column for each class, a file may lack some; and among many, it may have further ones."""
    extra = [name for name in rows.classes if name not in classes]
    lacking = [name for name in classes if name not in rows.classes]
    has_columns = rows.output.probabilities is not None or rows.output.logits is not None
    if (has_columns and (extra or lacking)) or (extra and (len(classes) <= 2 or len(extra) == len(rows.classes))):
        raise InputError(
            f"{quoted(file)} has the classes {listed([*map(quoted, rows.classes)], 10)}, but the reported rows have "
            f"{listed([*map(quoted, classes)], 10)}. Give both files the same classes.",
            OPTION,
        )
    classes = (*classes, *extra)
    codes = np.array([classes.index(name) for name in rows.classes], np.min_scalar_type(-len(classes)))
    outputs = {name: getattr(rows.output, name) for name in ("probabilities", "logits", "members")}
    reordered: dict[str, Any] = {name: one[..., np.argsort(codes)] for name, one in outputs.items() if one is not None}
    single = rows.output.single_score
    output = replace(
        rows.output,
        classes=classes,
        predicted=None if rows.output.predicted is None else codes[rows.output.predicted],
        single_score=single and replace(single, class_code=int(codes[single.class_code])),
        **reordered,
    )
    return replace(rows, output=output, true_codes=codes[rows.truth])


def _difference(ours: Dataset, theirs: Dataset) -> str:
    """Why a threshold on one file's scores would mean something else on the other's."""
    if _scores(ours) != _scores(theirs):
        return f"it has {_scores(ours)}, and not {_scores(theirs)}"
    lacking = [name for name in theirs.output.user_variants if name not in ours.output.user_variants]
    if ours.labels is not None and theirs.labels is not None:
        lacking += [name for name in theirs.labels.names if name not in ours.labels.names]
    return f"it lacks {listed([*map(quoted, lacking)], 5)}" if lacking else ""


def _scores(rows: Dataset) -> str:
    if rows.labels is not None:
        return "several labels a row" + ("" if rows.labels.scores is None else f", each with a {rows.labels.kind}")
    if (single := rows.output.single_score) is not None:
        kind = f"a {single.kind} score for {quoted(rows.classes[single.class_code])}"
    else:
        kinds = ("members", "logits", "probabilities", "confidence")
        kind = next((name for name in kinds if getattr(rows.output, name) is not None), "no scores")
    kind = "an ensemble's probabilities" if kind == "members" else kind
    return (
        f"grades with {kind}" if rows.is_graded else f"{kind} without labels" if rows.output.predicted is None else kind
    )
