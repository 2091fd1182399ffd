"""Files that belong to one model: its runs, which are stacked, and the tuning rows that its rules are chosen on."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from errdash.building.scores import split_single_score
from errdash.data.cache import cached
from errdash.data.dataset import Dataset, add_check, derived, rename, with_own_cache
from errdash.data.embedding import Embedding
from errdash.data.layout import ScoreKind
from errdash.data.media import join_media
from errdash.options import Options
from errdash.problems import Check, InputError
from errdash.schema import run_column
from errdash.study.study import Study
from errdash.wording import count, listed, quote_list, quoted

USUAL_RUN_PATTERN = r"(?i)(^|[-_. /])(seed|fold|run|rep|trial)[-_= ]?\d+"
# Two files called run1 and run2 are as often two experiments, so only these are joined unasked.
_SEED_PATTERN = r"(?i)(^|[-_. /])(seed|fold|rep)[-_= ]?\d+"
_SEPARATORS = "-_.= /"
_TUNING_OPTION = "choose_on_file"
_OUTPUT_ARRAYS = ("predicted", "probabilities", "logits", "confidence", "members")

Run = tuple[str, Dataset]  # its name, and its rows


def group_runs(study: Study, pattern: str | None) -> dict[str, list[Run]]:
    """Return the study's models by the name that they go under: their file's, less whatever the pattern matches."""
    models = iter(study.models)
    runs: dict[str, list[Run]] = {}
    for source, file_name in zip(study.sources, study.file_names, strict=True):
        run, rest = _split_file_name(file_name, source.upload.name.removeprefix(source.upload.stem), pattern)
        for as_read in source.models:
            model = next(models)
            name = f"{rest} {as_read.name}".strip() if len(source.models) > 1 else rest or "model"
            runs.setdefault(name if run else model.name, []).append((run or model.name, model))
    return runs


def _split_file_name(file_name: str, suffix: str, pattern: str | None) -> tuple[str, str]:
    """Return the run's name and the model's. Arrow's engine takes linear time, whatever pattern a link brings."""
    if pattern is None:
        return "", file_name
    try:
        pc.match_substring_regex(pa.array([file_name]), pattern)
        marked = pc.replace_substring_regex(pa.array([file_name]), pattern, "\n\\0\n")[0].as_py()
    except pa.ArrowInvalid as problem:
        remedy = r"Give the part of the name that tells runs apart, such as seed\d+."
        raise InputError(f"Cannot use the pattern {quoted(pattern)}. {problem}. {remedy}", "run_pattern") from None
    parts = [part.removesuffix(suffix).strip(_SEPARATORS) for part in marked.split("\n")]
    return "_".join(filter(None, parts[1::2])), "_".join(filter(None, parts[::2]))


def choose_run_pattern(study: Study, options: Options) -> str | None:
    """Return the user's pattern; or else the one for seeds and folds, if such files can be joined."""
    if options.run_pattern is not None or options.run is not None or len(study.sources) < 2:
        return options.run_pattern
    if study.history is not None:  # versions are compared, whatever they are called
        return None
    by_model = group_runs(study, _SEED_PATTERN)
    joined = [runs for runs in by_model.values() if len(runs) > 1]
    names = {model.name for runs in joined for _, model in runs}
    compares_them = names & {options.model, options.baseline} or (options.fail_if_worse and len(by_model) == 1)
    return _SEED_PATTERN if joined and not compares_them and all(map(_can_stack, joined)) else None


def _can_stack(runs: list[Run]) -> bool:
    are_alike = all(_get_structure(rows) == _get_structure(runs[0][1]) for _, rows in runs)
    return are_alike and len(dict(runs)) == len(runs)


def list_models(study: Study, options: Options) -> list[Dataset]:
    """Return the models with their runs stacked."""
    if options.run_pattern is not None and options.run is not None:
        raise InputError("--run and --run-pattern each say what the runs are. Give one of them.")
    pattern = choose_run_pattern(study, options)
    if pattern is None:
        return study.models if options.run == run_column.OFF else _offer_to_join_runs(study)
    by_model = group_runs(study, pattern)
    if all(len(runs) == 1 for runs in by_model.values()):
        finding = f"No two files differ only in {quoted(pattern)}. They are {listed(study.file_names, 4)}."
        raise InputError(f"{finding} Give the part of the name that tells runs apart.", "run_pattern")
    models = [_stack_runs(runs[0][1], name, tuple(runs)) if runs[1:] else runs[0][1] for name, runs in by_model.items()]
    return [rename(model, model.name, place) for place, model in enumerate(models)]


def find_likely_runs(study: Study) -> list[str]:
    """Return the names of the first set of models whose files differ only in a seed or a fold."""
    by_model = group_runs(study, USUAL_RUN_PATTERN) if len(study.sources) > 1 and study.history is None else {}
    return next(([model.name for _, model in runs] for runs in by_model.values() if len(runs) > 1), [])


def _offer_to_join_runs(study: Study) -> list[Dataset]:
    if not (names := find_likely_runs(study)):
        return study.models
    finding = f"{listed([*map(quoted, names)], 2)} count as separate models."
    offer = Check("info", finding, "If they are runs, join them to see their mean and spread.", "run_pattern")
    return [add_check(model, offer) for model in study.models]


@cached
def _stack_runs(first: Dataset, name: str, runs: tuple[Run, ...]) -> Dataset:
    run_names, parts = zip(*runs, strict=True)
    if len(set(run_names)) < len(runs):
        raise InputError(f"Two files are the same run of {quoted(name)}. Remove or rename one.", "run_pattern")
    for part in parts:
        if _get_structure(part) != _get_structure(first):
            finding = f"{quoted(first.name)} and {quoted(part.name)} differ in their classes or their kind of scores"
            raise InputError(f"{finding}, so they cannot be runs of one model. Read both alike.", "classes")

    table = pd.concat([part.table for part in parts], join="inner", ignore_index=True)
    for shared in table.columns:  # categories that differ between the files would become plain objects
        if first.table[shared].dtype == "category":
            table[shared] = table[shared].astype("category")
    column = "run (file)" if "run" in table else "run"
    codes = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    table[column] = pd.Categorical.from_codes(codes, pd.Index(run_names))
    roles = {key: role for key, role in first.column_roles.items() if key in table} | {column: run_column.ROLE}

    outputs = [part.output for part in parts]
    variants = [key for key in first.output.user_variants if all(key in output.user_variants for output in outputs)]
    unscored = None
    if any(output.unscored is not None for output in outputs):
        masks = [np.zeros(len(output), bool) if output.unscored is None else output.unscored for output in outputs]
        unscored = np.concatenate(masks)
    labels = _concatenate([part.labels for part in parts], "truth", "predicted", "scores")
    output = replace(
        _concatenate(outputs, *_OUTPUT_ARRAYS),
        single_score=_concatenate([output.single_score for output in outputs], "values"),
        unscored=unscored,
        user_variants={key: _concatenate([out.user_variants[key] for out in outputs], "values") for key in variants},
    )
    finding = f"Joined {listed([quoted(part.name) for part in parts], 3)} as the runs of {quoted(name)}."
    joined = Check("info", finding, "To keep them apart, choose none as the runs.", "run")
    ids = [part.ids for part in parts if part.ids is not None]
    stacked = replace(
        first,
        name=name,
        output=output,
        true_codes=np.concatenate([part.truth for part in parts]),
        sampling=_concatenate([part.sampling for part in parts], "counts"),
        labels=labels and replace(labels, unscored=unscored),
        ids=pd.concat(ids, ignore_index=True) if len(ids) == len(parts) else None,
        row_numbers=np.concatenate([part.numbers() for part in parts]),
        table=table,
        column_roles=roles,
        texts=tuple(text for text in first.texts if text in table),
        media={
            shown: join_media([part.media[shown] for part in parts if shown in part.media])
            for shown in first.media
            if shown in table
        },
        embedding=_stack_embeddings(parts),
        checks=(*dict.fromkeys(check for part in parts for check in part.checks), joined),
        source=f"{zlib.crc32(repr([part.source for part in parts]).encode()):08x}",
    )
    return with_own_cache(stacked)


def _stack_embeddings(parts: Sequence[Dataset]) -> Embedding | None:
    """Return None unless every run has vectors of one width."""
    embeddings = [part.embedding for part in parts if part.embedding is not None]
    if len(embeddings) < len(parts) or len({embedding.width for embedding in embeddings}) > 1:
        return None
    return Embedding(embeddings[0].name, np.concatenate([embedding.vectors() for embedding in embeddings]))


def _get_structure(rows: Dataset) -> tuple[Any, ...]:
    """Return what must be equal in runs that are stacked."""
    arrays = [*(getattr(rows.output, name) for name in _OUTPUT_ARRAYS), rows.counts]
    single, labels = rows.output.single_score, rows.labels
    return (
        rows.classes,
        [None if values is None else values.shape[1:] for values in arrays],
        single and (single.class_code, single.kind, single.cut),
        labels and (labels.names, labels.kind, labels.scores is None),
    )


def _concatenate(parts: Sequence[Any], *fields: str) -> Any:
    """Return the first of these dataclasses, with the named arrays of all end to end."""
    if parts[0] is None:
        return None
    present = [name for name in fields if getattr(parts[0], name) is not None]
    return replace(parts[0], **{name: np.concatenate([getattr(part, name) for part in parts]) for name in present})


def name_tuning_tables(options: Options) -> dict[str, Any]:
    """Return each table to choose on by the name that it is loaded under."""
    return {
        os.fspath(table) if isinstance(table, str | os.PathLike) else f"table {place} to choose on": table
        for place, table in enumerate(options.choose_on_file or (), start=1)
    }


def separate_tuning_files(study: Study, options: Options) -> tuple[Study, Study]:
    """Return the files to report on, and those to choose on."""
    names, tuning_names = study.upload_names, name_tuning_tables(options)
    sources = {PurePath(names[source.upload]): source for source in study.sources if source.models}
    if unknown := [quoted(name) for name in tuning_names if PurePath(name) not in sources]:
        finding = f"{listed(unknown)} is not among the files that were read, so it cannot choose."
        raise InputError(finding, _TUNING_OPTION)
    tuning = tuple(dict.fromkeys(sources[PurePath(name)] for name in tuning_names))
    checksums = {source.upload.checksum for source in tuning}
    others = tuple(source for source in study.sources if source.upload.checksum not in checksums)
    reported = Study(others, history=study.history, verdicts=study.verdicts)
    if tuning and not reported.models:
        raise InputError("The file to choose on is the only one. Add another file to report on.", _TUNING_OPTION)
    return reported, Study(tuning)


def match_tuning_rows(models: list[Dataset], tuning: Study, options: Options) -> dict[str, tuple[Dataset, str]]:
    """Return each model's tuning rows and their file's name, matched by name or else in order."""
    if not tuning.sources:
        return {}
    are_joined = any(map(run_column.get_run_column, models))
    if are_joined and len(tuning.sources) > 1:
        datasets = list_models(tuning, Options(run_pattern=options.run_pattern))
        files = [dataset.name for dataset in datasets]
    else:
        datasets = tuning.models
        files = [name for source, name in zip(tuning.sources, tuning.file_names, strict=True) for _ in source.models]
    by_name = {dataset.name: (dataset, file) for dataset, file in zip(datasets, files, strict=True)}
    if all(model.name in by_name for model in models):
        return by_name
    if len(datasets) != len(models):
        raise InputError(
            f"There {'is' if len(models) == 1 else 'are'} {count(len(models), 'model')} to report on, but rows to "
            f"choose on for {len(datasets)}: {quote_list(by_name, 5)}. Give each model its own, in order.",
            _TUNING_OPTION,
        )
    return {model.name: match for model, match in zip(models, by_name.values(), strict=True)}


@derived
def align_tuning_rows(tuning: Dataset, reported: Dataset, file: str) -> Dataset:
    """Give the tuning rows the reported model's name, its classes in its order, and only the signals it has too."""
    if tuning.labels is None and reported.labels is None and tuning.classes != reported.classes:
        tuning = _recode_classes(_add_unknown_classes(tuning, reported), reported.classes, file)
    if mismatch := _describe_mismatch(tuning, reported):
        finding = f"{quoted(file)} cannot choose for {quoted(reported.name)}: {mismatch}."
        raise InputError(f"{finding} Read both alike.", _TUNING_OPTION)
    signals = {name: tuning.output.user_variants[name] for name in reported.output.user_variants}
    output = replace(tuning.output, user_variants=signals)
    return replace(tuning, name=reported.name, position=reported.position, output=output)


def _add_unknown_classes(rows: Dataset, reported: Dataset) -> Dataset:
    """Rows to choose on often hold only the model's own classes. Return them with the reported rows' unknown ones."""
    added = tuple(name for name in reported.layout.unknown if name not in rows.classes)
    if not added:
        return rows
    output, single, stated = rows.output, rows.output.single_score, reported.layout.scores
    if single and stated and stated.is_split_single and single.kind != "raw" and len(rows.classes) == 2:
        kind: ScoreKind = "logits" if single.kind == "logit" else "probabilities"
        pair = split_single_score(single.values, replace(stated, kind=kind))[:, :: 1 if single.class_code else -1]
        output = replace(output, single_score=None, **{kind: pair})  # type: ignore[arg-type]
    widened = {
        name: np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, len(added))], constant_values=filler)
        for name, filler in (("probabilities", 0), ("logits", -np.inf), ("members", 0))
        if (values := getattr(output, name)) is not None
    }
    output = replace(output, classes=(*rows.classes, *added), **widened)  # type: ignore[arg-type]
    return replace(rows, output=output, layout=replace(rows.layout, unknown=(*rows.layout.unknown, *added)))


def _recode_classes(rows: Dataset, classes: tuple[str, ...], file: str) -> Dataset:
    """Without a column for each class, a file may lack some classes; and among many, it may have further ones."""
    output, single = rows.output, rows.output.single_score
    extra = [name for name in rows.classes if name not in classes]
    has_columns = output.probabilities is not None or output.logits is not None
    has_other_columns = has_columns and not set(rows.known_classes) <= set(classes) <= set(rows.classes)
    if has_other_columns or (extra and (len(classes) <= 2 or len(extra) == len(rows.classes))):
        raise InputError(
            f"{quoted(file)} has the classes {quote_list(rows.classes, 10)}, but the reported rows have "
            f"{quote_list(classes, 10)}. Give both files the same classes.",
            _TUNING_OPTION,
        )
    classes = (*classes, *extra)
    codes = np.array([classes.index(name) for name in rows.classes], np.min_scalar_type(-len(classes)))
    by_class = {name: getattr(output, name) for name in ("probabilities", "logits", "members")}
    output = replace(
        output,
        classes=classes,
        predicted=None if output.predicted is None else np.append(codes, codes.dtype.type(-1))[output.predicted],
        single_score=single and replace(single, class_code=int(codes[single.class_code])),
        **{name: values[..., np.argsort(codes)] for name, values in by_class.items() if values is not None},
    )
    given = None if rows.given_codes is None else codes[rows.given_codes]
    return replace(rows, output=output, true_codes=codes[rows.truth], given_codes=given)


def _describe_mismatch(tuning: Dataset, reported: Dataset) -> str:
    """Return why a threshold on one file's scores would mean something else on the other's, if it would."""
    if _describe_scores(tuning) != _describe_scores(reported):
        return f"it has {_describe_scores(tuning)}, and not {_describe_scores(reported)}"
    missing = [name for name in reported.output.user_variants if name not in tuning.output.user_variants]
    if tuning.labels is not None and reported.labels is not None:
        missing += [name for name in reported.labels.names if name not in tuning.labels.names]
    return f"it lacks {quote_list(missing, 5)}" if missing else ""


def _describe_scores(rows: Dataset) -> str:
    if rows.labels is not None:
        return "several labels a row" + ("" if rows.labels.scores is None else f", each with a {rows.labels.kind}")
    if (single := rows.output.single_score) is not None:
        kind = f"a {single.kind} score for {quoted(rows.classes[single.class_code])}"
    elif rows.output.members is not None:
        kind = "an ensemble's probabilities"
    else:
        kinds = ("logits", "probabilities", "confidence")
        kind = next((name for name in kinds if getattr(rows.output, name) is not None), "no scores")
    if rows.is_graded:
        return f"grades with {kind}"
    return f"{kind} without labels" if rows.output.predicted is None else kind
