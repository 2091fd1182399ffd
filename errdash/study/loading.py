"""From paths or DataFrames and the reading options to a Study; and back from a Source to those options."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from errdash.engines.parts import Parts, expand_patterns
from errdash.engines.upload import EngineUpload, require_in_memory
from errdash.option_kinds import COLUMNS, SWITCH
from errdash.options import OPTIONS, READING, Options, names_in, parse_column_names
from errdash.problems import Check, InputError
from errdash.schema.assignment import Roles, match_column
from errdash.schema.names import parse_name, suggests
from errdash.schema.sampling_signs import is_named_weight
from errdash.study.checked_reading import read_checked
from errdash.study.related_files import name_tuning_tables
from errdash.study.solutions import join_truth_files
from errdash.study.study import Source, Study
from errdash.tables.cells import is_keeping_cells, keep_cells
from errdash.tables.load import load_frame, load_media_archive, load_path, report_read_errors, strip_suffixes
from errdash.tables.media_files import FileSet
from errdash.tables.upload import Upload
from errdash.wording import count, quoted

if TYPE_CHECKING:
    from narwhals.typing import IntoFrame
else:
    IntoFrame = Any  # Narwhals is slow to import

Data: TypeAlias = str | os.PathLike[str] | pd.DataFrame | IntoFrame

_RENAMED = {"model_column": "model", "exact_roles": "exact", "column_type": "types", "ignore": "ignored"}
ROLE_OF = {name: role for name in names_in(READING) if hasattr(Roles, role := _RENAMED.get(name, name))}
TEXT_OPTIONS = ("encoding", "separator")
_OVERRIDE = re.compile(r"(\d+)(?:/(.+?))?:([a-z_-]+)(?:=(.*))?", re.DOTALL)


def load(source: Data | Sequence[Data] | Mapping[str, Data], options: Options) -> Study:
    """Read the files. One whose columns are not understood keeps its question."""
    tables = expand_patterns(source if isinstance(source, list | tuple) else [source])
    titles: dict[int, str] = {}
    if isinstance(source, Mapping):
        tables, titles = list(source.values()), dict(enumerate(map(str, source), start=1))
    tables, media = _separate_media_archives(tables) if not titles else (tables, ())
    if not tables:
        raise InputError("There is nothing to evaluate. Give at least one file or DataFrame.")
    overrides = _parse_overrides(options.for_file or (), len(tables))
    shared_truth = None if options.truth_file is None else load_upload(options.truth_file, "truth", options)
    positive = None if options.guess_score_label else options.positive
    sources = []
    for place, table in enumerate(tables, start=1):
        by_model = overrides.get(place, {})
        for_file = by_model.pop(None, {})
        file_options = replace(options, **for_file)
        title = titles.get(place) or ("model" if len(tables) == 1 else f"model {place}")
        upload = load_upload(table, title, file_options)
        upload = replace(upload, stem=title if titles else upload.stem, files=(*upload.files, *media))
        truth = load_upload(for_file["truth_file"], "truth", options) if "truth_file" in for_file else shared_truth
        loaded = Source.read(upload, _make_file_roles(file_options, by_model, upload), truth, positive)
        sources.append(_name_models(loaded, title) if len(titles) > 1 else loaded)
    paths = {PurePath(loaded.upload.path) for loaded in sources if loaded.upload.path}
    for name, table in name_tuning_tables(options).items():
        if PurePath(name) not in paths:
            upload = load_upload(table, name, options)
            sources.append(Source.read(upload, _options_to_roles(options, upload), shared_truth, positive))
    study = Study(tuple(join_truth_files(sources, positive)), reference=load_reference(options))
    checked = load_checked(options)
    return study if checked is None else replace(study, verdicts=read_checked(checked, study, options))


def load_reference(options: Options) -> Upload | None:
    if options.reference is None:
        return None
    upload = _read_table(options.reference, "reference", Options())
    require_in_memory(upload, "Give a sample of its rows as the reference.", "reference")
    return upload


def load_checked(options: Options) -> Upload | None:
    """Read the file of checked rows with its cells as they are. The others' encoding and separator need not be its."""
    if options.checked is None:
        return None
    with keep_cells():
        return _read_table(options.checked, "The table of checked rows", Options())


def _separate_media_archives(tables: Sequence[Any]) -> tuple[list[Any], tuple[FileSet, ...]]:
    """Return the tables, and the zips of pictures and sounds that were named beside them."""
    archives = [load_media_archive(Path(table)) if isinstance(table, str | os.PathLike) else None for table in tables]
    others = [table for table, archive in zip(tables, archives, strict=True) if archive is None]
    return others, tuple(filter(None, archives))


def _make_file_roles(options: Options, by_model: Mapping[str | None, dict[str, Any]], upload: Upload) -> Roles:
    """The first model has the file's options and its own. The others have only their own."""
    if not by_model:
        return _options_to_roles(options, upload)
    (first_name, first), *rest = by_model.items()
    others = tuple(
        replace(_options_to_roles(Options(sheet=options.sheet, **given), upload), name=name) for name, given in rest
    )
    return replace(_options_to_roles(replace(options, **first), upload), name=first_name, others=others)


def _name_models(source: Source, title: str) -> Source:
    """Models that their own table names, such as by their score columns, keep that name after the title."""
    is_alone = len(source.models) == 1
    models = tuple(replace(model, name=title if is_alone else f"{title} {model.name}") for model in source.models)
    return replace(source, models=models)


def roles_to_options(roles: Roles) -> dict[str, Any]:
    """Return the options that ask for these roles."""
    return {name: value for name, role in ROLE_OF.items() if (value := getattr(roles, role))}


def _parse_overrides(texts: Sequence[str], file_count: int) -> dict[int, dict[str | None, dict[str, Any]]]:
    """Return the options of --for-file by file, and by model within it (None for the whole file)."""
    option_texts: dict[tuple[int, str | None, str], list[str]] = {}
    for text in texts:
        match = _OVERRIDE.fullmatch(text)
        name = match[3].replace("-", "_") if match else ""
        is_known = name in (*ROLE_OF, *TEXT_OPTIONS, "truth_file")
        is_complete = match and is_known and (match[4] is not None or OPTIONS[name].kind is SWITCH)
        if not match or not is_complete or not 1 <= int(match[1]) <= file_count:
            remedy = f"Give a file's number from 1 to {file_count} and a column role, like 1:truth=gold."
            raise InputError(f"Cannot read {quoted(text)}. {remedy}", "for_file")
        option_texts.setdefault((int(match[1]), match[2], name), []).append(match[4])
    overrides: dict[int, dict[str | None, dict[str, Any]]] = {}
    for (place, model, name), values in option_texts.items():
        overrides.setdefault(place, {}).setdefault(model, {})[name] = OPTIONS[name].parsed(values)
    return overrides


def load_upload(table: Any, name: str, options: Options) -> Upload:
    folder = _choose_media_folder(table, options)
    return replace(_read_table(table, name, options), folder=folder)


def _choose_media_folder(table: Any, options: Options) -> Path | None:
    """Return the only folder that a table's paths may lead into. A DataFrame has none of its own."""
    if options.media_root is not None:
        root = Path(options.media_root).expanduser()
        if not options.media_root or not root.is_dir():
            raise InputError(f"{quoted(options.media_root)} is no folder. Check the path.", "media_root")
        return root.resolve()
    if not isinstance(table, str | os.PathLike):
        return None
    path = Path(table)
    return (path if os.path.isdir(path) else path.parent).resolve()  # noqa: PTH112 (a name may be too long to look up)


def _read_table(table: Any, name: str, options: Options) -> Upload:
    if isinstance(table, pd.DataFrame | pd.Series):
        return load_frame(pd.DataFrame(table), name)
    if isinstance(table, str | os.PathLike):
        return _load_path(table, options)
    from errdash.engines import table as engine_table  # Narwhals is slow to import

    if engine_table.is_table(table):
        return engine_table.load(table, name)
    remedy = "Give a path or a DataFrame; arrays go by role, as in evaluate(truth=y, probabilities=p)."
    raise InputError(f"Cannot read a {type(table).__name__}. {remedy}")


def _load_path(path: str | os.PathLike[str], options: Options) -> Upload:
    """Read a table that fits in memory, and leave any other on disk behind DuckDB."""
    parts = Parts.at(os.fspath(path))
    is_large = parts is not None and parts.is_large()
    if parts is None or (parts.suits_reader and not is_large):
        return load_path(path, options.encoding, options.separator)
    from errdash.engines import table as engine_table
    from errdash.engines.embedded import Embedded  # DuckDB is slow to import

    with report_read_errors(parts.name):
        files = Embedded(parts, options.encoding, options.separator)
    upload = engine_table.load_sample(files) if is_large else engine_table.load_all_rows(files)
    checks = [*(files.text.checks if files.text else ()), *upload.table().checks]
    if len(parts.files) > 1:
        checks.append(Check("info", f"{count(len(parts.files), 'file')} were read as one table.", ""))
    sheet = replace(upload.table(), checks=tuple(checks))
    if files.text and is_keeping_cells() and not isinstance(upload, EngineUpload):
        sheet = replace(sheet, cells=files.read_cells())
    overrides = options.given(*TEXT_OPTIONS) if files.text else {}
    return replace(upload, stem=strip_suffixes(parts.name), tables={"": sheet}, path=parts.path, overrides=overrides)


def _options_to_roles(options: Options, upload: Upload) -> Roles:
    columns = upload.columns(options.sheet)
    roles: dict[str, Any] = {
        ROLE_OF[name]: parse_column_names(value, columns) if OPTIONS[name].kind is COLUMNS else value
        for name, value in options.given(*ROLE_OF).items()
    }
    run = match_column(options.run, columns) if options.run else None
    may_name_models = run and (suggests("model", run) or not (suggests("run", run) or parse_name(run).is_role))
    if may_name_models and run not in roles.get("ignored", ()):
        roles["ignored"] = (*roles.get("ignored", ()), run)
    weight = match_column(options.weight, columns) if options.weight else None
    if weight and not is_named_weight(weight) and not suggests("count", weight):  # its name would not keep it out
        roles["ignored"] = tuple(dict.fromkeys((*roles.get("ignored", ()), weight)))
    if roles.get("count") == "none" and "none" not in columns:
        del roles["count"]
        roles["ignored"] = (*roles.get("ignored", ()), *(name for name in columns if suggests("count", name)))
    return Roles(**roles)
