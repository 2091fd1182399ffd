"""From paths or DataFrames and the reading options to a Study; and back from a Source to those options."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any, TypeAlias

import pandas as pd
from narwhals.typing import IntoFrame

from errdash.engines import paths
from errdash.engines import table as engine_table
from errdash.options import COLUMNS, OPTIONS, READING, SWITCH, Options, names_in, split_columns
from errdash.problems import InputError
from errdash.schema.assignment import Roles, match_column
from errdash.schema.names import suggests
from errdash.study import split_files
from errdash.study.study import Source, Study, joined_with_truth
from errdash.tables.load import load_frame
from errdash.tables.upload import Upload
from errdash.wording import quoted

Data: TypeAlias = str | os.PathLike[str] | pd.DataFrame | IntoFrame

_RENAMED = {"model_column": "model", "exact_roles": "exact", "column_type": "types", "ignore": "ignored"}
ROLE_OF = {name: role for name in names_in(READING) if hasattr(Roles, role := _RENAMED.get(name, name))}
TEXT_OPTIONS = ("encoding", "separator")
_BY_ROLE = "arrays go by role, as in evaluate(truth=y, probabilities=p)"
_OVERRIDE = re.compile(r"(\d+)(?:/(.+?))?:([a-z_-]+)(?:=(.*))?", re.DOTALL)


def load(source: Data | Sequence[Data] | Mapping[str, Data], options: Options) -> Study:
    """Read the files. One whose columns are not understood keeps its question."""
    tables = source if isinstance(source, list | tuple) else [source]
    titles: dict[int, str] = {}
    if isinstance(source, Mapping):
        tables, titles = list(source.values()), dict(enumerate(map(str, source), start=1))
    if not tables:
        raise InputError("There is nothing to evaluate. Give at least one file or DataFrame.")
    overrides = _overrides(options.for_file or (), len(tables))
    shared_truth = None if options.truth_file is None else load_upload(options.truth_file, "truth", options)
    positive, sources = None if options.guess_score_label else options.positive, []
    for place, table in enumerate(tables, start=1):
        by_model = overrides.get(place, {})
        own = by_model.pop(None, {})
        title = titles.get(place) or ("model" if len(tables) == 1 else f"model {place}")
        upload = load_upload(table, title, replace(options, **own))
        upload = replace(upload, stem=title) if titles else upload
        truth_file = load_upload(own["truth_file"], "truth", options) if "truth_file" in own else shared_truth
        roles = _roles(replace(options, **own), upload)
        if by_model:
            (name, first), *others = by_model.items()
            rest = tuple(replace(_roles(Options(sheet=roles.sheet, **given), upload), name=n) for n, given in others)
            roles = replace(_roles(replace(options, **own | first), upload), name=name, others=rest)
        read = Source.read(upload, roles, truth_file, positive)
        sources.append(_titled(read, title) if titles and len(tables) > 1 else read)
    given = {PurePath(source.upload.path) for source in sources if source.upload.path}
    for name, table in split_files.asked(options).items():
        if PurePath(name) not in given:
            upload = load_upload(table, name, options)
            sources.append(Source.read(upload, _roles(options, upload), shared_truth, positive))
    return Study(tuple(joined_with_truth(sources, positive)))


def _titled(source: Source, title: str) -> Source:
    """Models that their own table names, such as by their score columns, keep that name after the title."""
    names = [title if len(source.models) == 1 else f"{title} {model.name}" for model in source.models]
    each = zip(source.models, names, strict=True)
    return replace(source, models=tuple(replace(dataset, name=name) for dataset, name in each))


def role_options(roles: Roles) -> dict[str, Any]:
    """The options that ask for these roles."""
    return {name: value for name, role in ROLE_OF.items() if (value := getattr(roles, role))}


def _overrides(texts: Sequence[str], files: int) -> dict[int, dict[str | None, dict[str, Any]]]:
    """By file, and by model within it (None for the whole file), the options of --for-file."""
    written: dict[tuple[int, str | None, str], list[str]] = {}
    for text in texts:
        found = _OVERRIDE.fullmatch(text)
        name = found[3].replace("-", "_") if found else ""
        names = (*ROLE_OF, *TEXT_OPTIONS, "truth_file")
        is_known = name in names and found and (found[4] is not None or OPTIONS[name].kind is SWITCH)
        if not found or not is_known or not 1 <= int(found[1]) <= files:
            remedy = f"Give a file's number from 1 to {files} and a column role, like 1:truth=gold."
            raise InputError(f"Cannot read {quoted(text)}. {remedy}", "for_file")
        written.setdefault((int(found[1]), found[2], name), []).append(found[4])
    overrides: dict[int, dict[str | None, dict[str, Any]]] = {}
    for (place, model, name), values in written.items():
        overrides.setdefault(place, {}).setdefault(model, {})[name] = OPTIONS[name].parsed(values)
    return overrides


def load_upload(table: Any, name: str, options: Options) -> Upload:
    if isinstance(table, pd.DataFrame | pd.Series):
        return load_frame(pd.DataFrame(table), name)
    if isinstance(table, str | os.PathLike):
        return paths.load(table, options.encoding, options.separator)
    if engine_table.is_table(table):
        return engine_table.load(table, name)
    raise InputError(f"Cannot read a {type(table).__name__}. Give a path or a DataFrame; {_BY_ROLE}.")


def _roles(options: Options, upload: Upload) -> Roles:
    known = upload.columns(options.sheet)
    roles: dict[str, Any] = {
        ROLE_OF[name]: split_columns(value, known) if OPTIONS[name].kind is COLUMNS else value
        for name, value in options.given(*ROLE_OF).items()
    }
    run = match_column(options.run, known) if options.run else None
    if run and suggests("model", run) and run not in roles.get("ignored", ()):  # or it would be taken to name models
        roles["ignored"] = (*roles.get("ignored", ()), run)
    return Roles(**roles)
