"""Links a source's paths to the pictures and sounds that they may reach, and counts those that are not there."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from errdash.building.contents import check_readable, describe_amount
from errdash.data.dataset import Dataset
from errdash.data.media import SUFFIXES, Kind, Media
from errdash.problems import Check, Remark
from errdash.schema.assignment import Roles
from errdash.schema.contents import find_path_kind, guess_kind_by_name, sample_cells
from errdash.schema.measures import sample_rows
from errdash.tables.media_files import FileSet, PathReader, is_url
from errdash.tables.upload import Upload
from errdash.wording import quoted

PATHS_TRIED = 2000
_FIRST_PATHS_TRIED = 100  # where none of these is found, there are no files to look for


class PathCheck(Remark):
    """Holds only until other pictures or sounds are loaded."""


def link_paths(
    models: Sequence[Dataset], roles: Roles, tables: Sequence[Upload], attachments: Sequence[Upload]
) -> list[Dataset]:
    """Return the models with a `Media` for each column whose files are at hand. `tables` ends with any truth file."""
    first = models[0]
    uploads = [files for upload in (*tables, *attachments) for files in upload.files]
    media: dict[str, Media] = {}
    checks: list[Check] = []
    for name in (name for name in roles.media if name in first.table and name not in _keep_embedded(first)):
        cells = _gather_cells(models, name)
        found, notes = _link_column(name, cells, uploads, _list_folders(name, models, roles, tables))
        media |= {name: found} if found else {}
        checks += notes
    if uploads and not roles.media and roles.id and roles.id in first.table:  # files may be named after the ids
        found, notes = _link_column(roles.id, _gather_cells(models, roles.id), uploads, [])
        media, checks = ({roles.id: found}, notes) if found else ({}, [])
    return [
        replace(
            model,
            media=_keep_embedded(model) | media,
            checks=(*(check for check in model.checks if not isinstance(check, PathCheck)), *checks),
        )
        for model in models
    ]


def _keep_embedded(model: Dataset) -> dict[str, Media]:
    return {name: media for name, media in model.media.items() if not isinstance(media.read, PathReader)}


def _gather_cells(models: Sequence[Dataset], name: str) -> pd.Series:
    """Models that lie side by side share their rows, and stacked ones have their own."""
    columns = list({id(model.table): model.table[name] for model in models}.values())
    return pd.concat(columns).drop_duplicates() if columns[1:] else columns[0]


def _list_folders(name: str, models: Sequence[Dataset], roles: Roles, tables: Sequence[Upload]) -> list[Path]:
    """Return where a column's paths may lead: nowhere, if a browser could have written any of them."""
    own, *truth_files = tables
    sheet = own.table(roles.sheet)
    is_own = name in sheet.frame
    # The ids of rows that only the truth file has are taken from it.
    has_added_rows = bool(truth_files) and any(model.numbers().max() > len(sheet) for model in models)
    authors = truth_files if not is_own else tables if has_added_rows else [own]
    if any(author.folder is None for author in authors):
        return []
    return list(dict.fromkeys(upload.folder for upload in (*authors, *tables) if upload.folder))


def _link_column(
    name: str, cells: pd.Series, uploads: list[FileSet], folders: list[Path]
) -> tuple[Media | None, list[Check]]:
    """A column none of whose files is at hand gets a note and no `Media`, so that no page fills with placeholders."""
    kinds = _list_likely_kinds(name, cells)
    sample = cells.iloc[sample_rows(len(cells), PATHS_TRIED)]
    first_tried = sample if uploads else cells.iloc[sample_rows(len(cells), _FIRST_PATHS_TRIED)]
    for kind in kinds:
        reader = PathReader(kind, cells, uploads, folders)
        if any(map(reader.find, first_tried)):
            media = Media(kind, reader)
            return media, _count_faults(name, media, sample, [bool(reader.find(cell)) for cell in sample], len(cells))
    return None, [_explain_absence(name, cells, kinds[0])]


def _list_likely_kinds(name: str, cells: pd.Series) -> list[Kind]:
    """Ids do not tell whether they stand for pictures or sounds."""
    kind = find_path_kind(cells)
    return [kind] if kind else sorted(SUFFIXES, key=lambda kind: kind != guess_kind_by_name(name))


def _count_faults(name: str, media: Media, sample: pd.Series, are_found: list[bool], rows: int) -> list[Check]:
    checks = check_readable(name, media, sample[are_found], "broken")
    if missing := are_found.count(False):
        amount = describe_amount(missing, len(sample), rows, media.kind)
        # A report repeats this note, so it names no row's file.
        finding = f"In {quoted(name)}, {amount} {'is' if missing == 1 else 'are'} missing."
        checks.insert(0, Remark("info", finding, "Their rows still count, and their cards say so."))
    return [PathCheck(check.level, check.finding, check.remedy) for check in checks]


def _explain_absence(name: str, cells: pd.Series, kind: Kind) -> Check:
    if any(map(is_url, sample_cells(cells))):
        return PathCheck("info", f"{quoted(name)} holds URLs, which are never fetched.", "Download the files.")
    finding = f"The {kind}s that {quoted(name)} names were not found, so they are not shown."
    return PathCheck("info", finding, "Add their folder.", "media_root")
