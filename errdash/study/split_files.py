"""Files of rows to choose on: told from the others, matched to their models, and given the same classes."""

import os
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

from errdash.data.dataset import Dataset, derived
from errdash.options import Options
from errdash.problems import InputError
from errdash.study import run_files
from errdash.study.study import Study
from errdash.wording import count, listed, quoted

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
    others = run_files.models(choosing, Options(run_pattern=pattern)) if pattern else choosing.models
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
