"""`--checked`: a table of checked rows to a log of verdicts. It may have been through a spreadsheet."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from errdash.data.dataset import Dataset
from errdash.data.output import GRADES
from errdash.data.verdicts import Draw, Subject, Verdict, VerdictLog
from errdash.engines.upload import EngineUpload
from errdash.metrics.arrays import Array
from errdash.option_kinds import MOST_TO_CHECK
from errdash.options import Options
from errdash.problems import InputError, Unavailable
from errdash.schema.assignment import match_column
from errdash.schema.labels import find_label, format_label, get_polarity, normalize_label
from errdash.study import related_files
from errdash.study.checked_file import ABOUT, BY, CANNOT_TELL, CHECKED, DRAW, KEY, ROW, STRATUM
from errdash.study.row_keys import (
    NEEDS_SINGLE_ROWS,
    find_named_repeats,
    find_rows,
    has_single_rows,
    list_subjects,
    list_witnesses,
    row_keys,
)
from errdash.study.study import Study
from errdash.study.typed_ids import find_typed_ids, has_leading_zeros, unescape
from errdash.tables.upload import Upload
from errdash.wording import count, quote_list, quoted

MOST_LINES = 2 * MOST_TO_CHECK
_ID = "id"
_KEY = re.compile(r"id:.*|(content|number):[0-9a-f]{16}", re.DOTALL)
UNSURE_WORDS = {CANNOT_TELL, "?", "can't tell", "can’t tell", "unsure"}
_GRADE_WORDS = {"correct": "right", "incorrect": "wrong"}

Line = Mapping[str, str]  # its cells by column, without the empty ones


class _Fault(Exception):
    """Why a line cannot be read, with the remedy."""


@dataclass(frozen=True)
class _Place:
    key: str
    rows: Dataset | None  # None for a row of a file that is not loaded, such as an older version


def read_checked(upload: Upload, study: Study, options: Options) -> VerdictLog:
    """Return the file's verdicts and draws, or raise if any line is in doubt. Load it within `keep_cells`."""
    datasets = _list_datasets(study, options)
    lines = _read_lines(upload, datasets)
    reader = _Reader(datasets, lines, options)
    verdicts: dict[tuple[Subject, str], tuple[int, Verdict]] = {}
    draws, faults = [], []
    for number, line in lines.items():
        try:
            verdict, draw = reader.read_line(number)
            if verdict is not None:
                first, earlier = verdicts.setdefault((verdict.subject, verdict.by), (number, verdict))
                _require_agreement(earlier, verdict, first)
            if draw is not None:
                draws.append((_read_number(line, DRAW) if DRAW in line else number, draw))
        except _Fault as fault:
            faults.append(f"{upload.name}, line {number:,}: {fault}")
    if faults:
        more = f" {count(len(faults) - 1, 'more line')} cannot be read either." if faults[1:] else ""
        raise InputError(f"{faults[0]}{more} No verdict was taken from the file.", "checked")
    draws.sort(key=lambda entry: entry[0])
    if any(DRAW in line for line in lines.values()):
        require_whole_sample([place for place, _ in draws], upload.name)
    return VerdictLog().add((verdict for _, verdict in verdicts.values()), (draw for _, draw in draws))


def require_whole_sample(places: Collection[int], name: str) -> None:
    """Whoever removes lines from within a sample chooses among them, so the rest are no fair one."""
    if missing := set(range(1, len(set(places)) + 1)).difference(places):
        raise InputError(
            f"{name} lacks lines of its sample, such as {DRAW} {min(missing):,}, so the rest are no fair one. Put them "
            f"back, even with an empty {quoted(CHECKED)}, or remove the column {quoted(STRATUM)}."
        )


def _list_datasets(study: Study, options: Options) -> list[Dataset]:
    """The model in focus comes first, since `row` counts through its file."""
    for source in study.sources:
        if source.question:
            raise InputError(source.question, source.option)
        if isinstance(source.upload, EngineUpload) or not all(map(has_single_rows, source.models)):
            raise Unavailable(NEEDS_SINGLE_ROWS)
    reported, tuning = related_files.separate_tuning_files(study, options)
    models = related_files.list_models(reported, options)
    models = models if study.history is None else models[::-1]
    return [*sorted(models, key=lambda rows: rows.name != options.model), *tuning.models]


def _read_lines(upload: Upload, datasets: Sequence[Dataset]) -> dict[int, Line]:
    """Return the lines that say something, by their number in a spreadsheet."""
    sheet = upload.table()
    if upload.row_count() > MOST_LINES:
        finding = f"{upload.name} has {upload.row_count():,} rows, and the limit is {MOST_LINES:,}."
        raise InputError(f"{finding} Keep only those that were checked.", "checked")
    cells = sheet.frame if sheet.cells is None else sheet.cells
    titles = [unescape(str(title)).strip() for title in cells.columns]
    found = {name: match_column(name, titles) for name in (ROW, CHECKED, ABOUT, BY, DRAW, STRATUM, KEY)}
    id_names = [*(rows.layout.id for rows in datasets if rows.layout.id), _ID]
    has_ids = any(rows.ids is not None for rows in datasets)
    found[_ID] = next(filter(None, (match_column(name, titles) for name in id_names if has_ids)), None)
    if found[_ID] == found[ROW]:  # the ids are called "row"
        found[ROW if found[KEY] is None else _ID] = None
    if found[CHECKED] is None or not (found[_ID] or found[ROW] or found[KEY]):
        naming = f"{quoted(id_names[0])} or {quoted(ROW)}" if has_ids else quoted(ROW)
        finding = f"{upload.name} needs the columns {naming}, and {quoted(CHECKED)}, but has {quote_list(titles, 10)}."
        raise InputError(f"{finding} Rename them.", "checked")
    columns = {name: map(_write_cell, cells.iloc[:, titles.index(title)]) for name, title in found.items() if title}
    lines = [
        {name: text for name, text in zip(columns, texts, strict=True) if text}
        for texts in zip(*columns.values(), strict=True)
    ]
    return {number: line for number, line in enumerate(lines, start=2) if CHECKED in line or STRATUM in line}


def _write_cell(value: object) -> str:
    return "" if pd.isna(value) else str(value).strip()


def _read_number(line: Line, name: str) -> int:
    text = format_label(line[name])
    if not re.fullmatch(r"-?[0-9]{1,15}", text):
        raise _Fault(f"{quoted(name)} is {quoted(line[name])}. Write the whole number that errdash gave it.")
    return int(text)


def _require_agreement(earlier: Verdict, verdict: Verdict, number: int) -> None:
    if earlier.label != verdict.label:
        now, before = (quoted(CANNOT_TELL if each.label is None else each.label) for each in (verdict, earlier))
        remedy = f"Keep one of them, or say in a column {quoted(BY)} who gave which."
        raise _Fault(f"This row is {now} here, but {before} in line {number:,}. {remedy}")


class _Reader:
    """Rows are looked up for all lines at once, since a file may have a million."""

    def __init__(self, datasets: Sequence[Dataset], lines: Mapping[int, Line], options: Options) -> None:
        self.datasets, self.lines, self.options = datasets, lines, options
        self.subjects = [list_subjects(rows) for rows in datasets]
        self.keeps_zeros = has_leading_zeros(line.get(CHECKED, "") for line in lines.values())
        keys = [line[KEY] for line in lines.values() if _KEY.fullmatch(line.get(KEY, ""))]
        self.by_key = [dict(zip(keys, find_rows(rows, keys).tolist(), strict=True)) for rows in datasets]
        ids = [line[_ID] for line in lines.values() if _ID in line]
        self.by_id = [{} if rows.ids is None else find_typed_ids(rows.ids, ids) for rows in datasets]
        self.numbers = [rows.numbers() for rows in datasets]
        self.by_number = [pd.Index(numbers) for numbers in self.numbers]

    def read_line(self, number: int) -> tuple[Verdict | None, Draw | None]:
        line = self.lines[number]
        about, classes = self._read_subject(line)
        place = self._find_by_key(line) if KEY in line else self._find_by_id_or_row(line, about)
        draw = Draw(place.key, _read_number(line, STRATUM), about) if STRATUM in line else None
        if CHECKED not in line:
            return None, draw
        witnesses = "" if place.rows is None else list_witnesses(place.rows)
        label = self._read_label(unescape(line[CHECKED]), classes)
        return Verdict(place.key, label, about, unescape(line.get(BY, "")), witnesses=witnesses), draw

    def _find_by_key(self, line: Line) -> _Place:
        key = line[KEY]
        for rows, by_key, by_id in zip(self.datasets, self.by_key, self.by_id, strict=True):
            if by_key.get(key, -1) >= 0:
                named = by_id.get(line.get(_ID, ""), ())
                if len(named) and by_key[key] not in named:  # a line was copied, or one column alone was sorted
                    finding = f"The id {quoted(line[_ID])} and {quoted(KEY)} name different rows."
                    raise _Fault(f"{finding} Empty the one that is wrong.")
                return _Place(key, rows)
        if _KEY.fullmatch(key) and _ID not in line and ROW not in line:
            return _Place(key, None)
        what = f"The id {quoted(line[_ID])}" if _ID in line else "This row"
        finding = f"{what} was checked on other rows than those of {quoted(self.datasets[0].name)}."
        raise _Fault(f"{finding} Remove the line; or, if the rows are the same, the column {quoted(KEY)}.")

    def _find_by_id_or_row(self, line: Line, about: str) -> _Place:
        if _ID not in line and ROW not in line:
            raise _Fault(f"It names no row. Give its id or its {quoted(ROW)}.")
        owners = [place for place, subjects in enumerate(self.subjects) if about in subjects] or [0]
        for place in owners:
            rows, is_in_same_file = self.datasets[place], self._share_file(owners[0], place)
            if _ID in line:
                positions = self.by_id[place].get(line[_ID], np.empty(0, int))
                if len(positions) > 1 and ROW in line:
                    numbered = positions[self.numbers[place][positions] == _read_number(line, ROW)]
                    positions = numbered if len(numbered) else positions
            elif is_in_same_file:
                positions = self.by_number[place].get_indexer_for([_read_number(line, ROW)])
            else:
                continue
            positions = positions[positions >= 0]
            same_row = find_named_repeats(rows, self.options.run)
            is_one_row = same_row is not None and len(set(same_row[positions])) == 1
            keys = set(row_keys(rows, positions[:1] if is_one_row else positions))
            if len(keys) == 1:
                return _Place(keys.pop(), rows)
            if keys:
                raise _Fault(_describe_ambiguity(line, rows, positions))
        what = f"id {quoted(line[_ID])}" if _ID in line else f"row {quoted(line[ROW])}"
        raise _Fault(f"{quoted(self.datasets[owners[0]].name)} has no {what}. Correct it, or remove the line.")

    def _share_file(self, first: int, second: int) -> bool:
        return len({self.datasets[place].source.partition("#")[0] for place in (first, second)}) == 1

    def _read_subject(self, line: Line) -> tuple[str, Sequence[str]]:
        """Return what the line is about, and the labels that it may give."""
        first, named = self.datasets[0], unescape(line.get(ABOUT, ""))
        for rows, subjects in zip(self.datasets, self.subjects, strict=True):
            if named in subjects:
                return named, list(dict.fromkeys(label for each in self.subjects for label in each.get(named, ())))
            if rows.is_graded and named == rows.name:
                return next(iter(subjects.items()))
        if first.is_graded:
            return self._read_graded_subject(line, named)
        if first.labels is None:
            raise _Fault(f"It is about {quoted(named)}, but {quoted(first.name)} has one label a row. Remove it.")
        names = first.labels.names
        stated = unescape(line.get(CHECKED, ""))
        guesses = [named] if named else [stated, re.sub("(?i)^not ", "", stated), self.options.positive or ""]
        if (code := next((code for text in guesses if (code := find_label(names, text)) is not None), None)) is None:
            finding = f"There is no label {quoted(named)}." if named else "A row has several labels."
            raise _Fault(f"{finding} Name one of {quote_list(names, 10)} in the column {quoted(ABOUT)}.")
        return names[code], self.subjects[0][names[code]]

    def _read_graded_subject(self, line: Line, named: str) -> tuple[str, Sequence[str]]:
        if named.startswith("grade:") and _ID not in line and ROW not in line:  # of a model that is not loaded
            return named, GRADES
        if not named and (self.options.model or len(self.datasets) == 1):
            return next(iter(self.subjects[0].items()))
        names = quote_list([rows.name for rows in self.datasets], 10)
        finding = "This grade is of another model's answer." if named else "A grade is of one model's answer."
        raise _Fault(f"{finding} Name one of {names} in the column {quoted(ABOUT)}, or remove the line.")

    def _read_label(self, text: str, classes: Sequence[str]) -> str | None:
        if not self.keeps_zeros and text.isdigit():
            alike = [label for label in classes if label.isdigit() and label.lstrip("0") == text.lstrip("0")]
            if len(alike) > 1:
                finding = f"{quoted(text)} may be {quote_list(alike)}, since a spreadsheet drops leading zeros."
                raise _Fault(f"{finding} Write it with an apostrophe in front.")
        own_words = {normalize_label(name): label for label, name in self.options.names or ()}
        word = normalize_label(text)
        for spelling in (text, own_words.get(word), _GRADE_WORDS.get(word)):
            if spelling is not None and (code := find_label(classes, spelling)) is not None:
                return classes[code]
        if word in UNSURE_WORDS:
            return None
        is_yes_or_no = tuple(classes) in (GRADES, (f"not {classes[-1]}", classes[-1]), ("False", "True"))
        if is_yes_or_no and (is_yes := get_polarity(format_label(text))) is not None:
            return classes[is_yes]
        remedy = f"Write one of {quote_list(classes, 12)}, or {quoted(CANNOT_TELL)}."
        raise _Fault(f"There is no class {quoted(text)}. {remedy}")


def _describe_ambiguity(line: Line, rows: Dataset, positions: Array) -> str:
    if _ID not in line:
        return (
            f"Several files of {quoted(rows.name)} have a row {line[ROW]}. Give its id, or fill in errdash's own file."
        )
    assert rows.ids is not None
    ids = rows.ids.iloc[positions].astype(str).unique().tolist()
    if len(ids) == 1:
        return f"{len(positions):,} rows have the id {quoted(ids[0])}. Say which in a column {quoted(ROW)}."
    finding = f"The id {quoted(line[_ID])} may be {quote_list(ids, 4)}, since a spreadsheet rewrites ids."
    return f"{finding} Keep them as text, or say which in a column {quoted(ROW)}."
