"""Finds the columns by which the rows of two tables match."""

import re
from collections.abc import Collection, Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd

from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array
from errdash.schema.assignment import match_column
from errdash.schema.labels import format_label
from errdash.schema.measures import is_whole
from errdash.schema.names import parse_name, split_words, suggests

Pair = tuple[str, str]  # a column's name in our table, and in theirs

_MIN_ROWS = 5  # rows, below which any two columns may match by luck
_MAX_KEY_COLUMNS = 12
_MAX_KEY_PARTS = 4
_NUMBERING = {"id", "no", "nr", "num", "number", "idx", "index"}
_UUID = re.compile(r"\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?", re.IGNORECASE)


def is_running_number(column: pd.Series) -> bool:
    if column.dtype.kind not in "iu" or column.iloc[0] not in (0, 1):
        return False
    return bool(column.iloc[-1] == int(column.iloc[0]) + len(column) - 1 and (np.diff(column.to_numpy()) == 1).all())


def align_ids(ours: pd.Series, theirs: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return both columns in one type and spelling, with no digit lost."""
    kinds = {ours.dtype.kind, theirs.dtype.kind}
    if kinds <= set("if") or kinds == {"u"}:
        return ours, theirs

    def convert_to_text(column: pd.Series) -> pd.Series:
        if kinds & set("iuf"):  # 7 on one side, 007 on the other
            column = column.map(format_label, na_action="ignore")
        column = column.astype(TEXT)
        are_uuids = all(map(_UUID.fullmatch, column.head(20).dropna()))
        return column.str.lower().str.replace("[-{}]", "", regex=True) if are_uuids else column

    return convert_to_text(ours), convert_to_text(theirs)


def find_key_pairs(ours: pd.DataFrame, theirs: pd.DataFrame, unnamed: Collection[str] = ()) -> list[tuple[str, str]]:
    """Return the pairs of columns whose values match, the most credible first. `unnamed` lack a heading."""
    by_folded_name = {name.casefold(): name for name in ours.columns}
    their_keys = _list_key_columns(theirs)
    pairs = list(product(_list_key_columns(ours), their_keys))
    if len(theirs) >= _MIN_ROWS:  # several of our rows may belong to one of theirs
        pairs += [(by_folded_name[name.casefold()], name) for name in their_keys if name.casefold() in by_folded_name]
    ratings = {pair: _rate_key_pair(ours[pair[0]], theirs[pair[1]], unnamed) for pair in dict.fromkeys(pairs)}
    return sorted((pair for pair in ratings if ratings[pair]), key=ratings.__getitem__, reverse=True)


def _list_key_columns(frame: pd.DataFrame) -> list[str]:
    def is_key(name: str) -> bool:
        column = frame[name]
        if parse_name(name).is_plain_role or (column.dtype.kind == "f" and not is_whole(column.head(1000).to_numpy())):
            return False
        head = column.head(10_000).dropna()
        return len(head) > 0 and head.nunique() >= 0.95 * len(head)

    named = [name for name in frame.columns if suggests("id", name)]
    return [*named, *(name for name in frame.columns if name not in named and is_key(name))][:_MAX_KEY_COLUMNS]


def _rate_key_pair(our_id: pd.Series, their_id: pd.Series, unnamed: Collection[str]) -> tuple[float, ...]:
    """Return a sort key that is higher for a more credible pair, and empty where the two do not match."""
    names = str(our_id.name), str(their_id.name)
    ours, theirs = align_ids(our_id, their_id)
    share, has_same_name = float(ours.isin(theirs).mean()), names[0].casefold() == names[1].casefold()
    running = is_running_number(ours), is_running_number(theirs)
    # Row numbers are often reset on saving. They count only if they explain a whole file, and ours only with a name.
    counters = [is_running and not suggests("id", name) for name, is_running in zip(names, running, strict=True)]
    is_nameless = names[0] in unnamed or names[0].startswith("Unnamed: ")
    explains_a_file = share == 1 or (has_same_name and not running[1] and theirs.isin(ours).all())
    if (any(counters) and not explains_a_file) or (counters[0] and (running[1] or is_nameless)):
        return ()
    if has_same_name or all(suggests("id", name) or suggests("index", name) or name in unnamed for name in names):
        matches = share > (0 if has_same_name else 0.5)
    else:  # any whole numbers lie among enough others, so these must match both ways
        both_ways = ours.dtype.kind not in "if" or theirs.isin(ours).mean() > 0.9
        matches = len(ours) >= _MIN_ROWS and share > 0.5 and both_ways
    if not matches or theirs.nunique() * 2 <= len(theirs):
        return ()
    return share > 0.9, not any(running), has_same_name, share, sum(suggests("id", name) for name in names)


def find_row_numbers(ours: pd.DataFrame, theirs: pd.DataFrame, unnamed: Collection[str]) -> Pair | None:
    """Return row numbers that pair the rows otherwise than by position. They are a key, unless saving reset them."""

    def list_counters(frame: pd.DataFrame) -> list[str]:
        is_index = {name: suggests("index", name) or name in unnamed for name in frame}
        names = [name for name in frame if is_index[name] or name == frame.columns[0]]
        return [name for name in names[:_MAX_KEY_COLUMNS] if frame[name].dtype.kind in "iu" and frame[name].is_unique]

    for our_id, their_id in product(list_counters(ours), list_counters(theirs)):
        running = is_running_number(ours[our_id]), is_running_number(theirs[their_id])
        share = ours[our_id].isin(theirs[their_id]).sum() / min(len(ours), len(theirs))
        is_close = share > 0.5 if len(ours) != len(theirs) else share > 0.9 and not all(running)
        if any(running) and is_close and len(ours) > 2:
            return our_id, their_id
    return None


def list_shared_columns(ours: pd.DataFrame, theirs: pd.DataFrame) -> list[Pair]:
    """Return the columns that both tables have, but for those that may be the truth or a model's output."""
    by_words = {_strip_numbering(name): name for name in theirs}
    matches = {name: match_column(name, list(theirs.columns)) or by_words.get(_strip_numbering(name)) for name in ours}
    # Beside a truth of its own, "category" or "answer" only says which row it is.
    has_own_truth = any(_names_truth(name) for name in theirs if name not in matches.values())

    def may_be_answer(name: str) -> bool:
        parsed = parse_name(name)
        return parsed.is_role and not suggests("id", name) and not (has_own_truth and parsed.kinds == {"label"})

    return [(name, match) for name, match in matches.items() if match and not may_be_answer(name)]


def _strip_numbering(name: str) -> tuple[str, ...]:
    """Return ("visit",) for visit_no, visitId and visit."""
    words = split_words(name)
    return words[:-1] if words[1:] and words[-1] in _NUMBERING else words or (name,)


def _names_truth(name: str) -> bool:
    parsed = parse_name(name)
    return parsed.is_plain_role and ("truth" in parsed.kinds or split_words(name) in (("label",), ("y",)))


def encode_keys(ours: pd.DataFrame, theirs: pd.DataFrame, key: Sequence[Pair]) -> Array:
    """Return a code for each of their rows and then of ours, equal where the keys are. It is -1 for a missing id."""
    columns = [pd.concat(align_ids(ours[our], theirs[their])[::-1], ignore_index=True) for our, their in key]
    parts = [pd.factorize(column)[0] for column in columns]
    return np.where(parts[0] < 0, -1, _combine_codes(parts))


def _combine_codes(parts: Sequence[Array]) -> Array:
    codes = parts[0]
    for part in parts[1:]:
        codes = pd.factorize(codes * (part.max() + 2) + part)[0]
    return codes


def complete_key(ours: pd.DataFrame, theirs: pd.DataFrame, first: Pair | None, shared: Sequence[Pair]) -> list[Pair]:
    """Return `first` with the fewest `shared` columns that tell their rows apart, such as a patient and a visit."""
    start = [first] if first else []
    if first and theirs[first[1]].is_unique:
        return start
    rest = [pair for pair in shared if not first or (pair[0] != first[0] and pair[1] != first[1])]
    rest.sort(key=lambda pair: -theirs[pair[1]].nunique())
    rest, size = rest[:_MAX_KEY_COLUMNS], len(theirs)
    if not rest or (not first and size < _MIN_ROWS):
        return start
    codes = {pair: encode_keys(ours, theirs, [pair]) for pair in (*start, *rest)}
    rest = [pair for pair in rest if np.isin(codes[pair][size:], codes[pair][:size]).any()]
    distinct_rows = len(theirs.drop_duplicates())

    def count_keys(key: Sequence[Pair]) -> int:
        return len(pd.unique(_combine_codes([codes[pair][:size] for pair in key])))

    if not rest or count_keys([*start, *rest]) < distinct_rows:
        return start
    for width in range(not first, _MAX_KEY_PARTS + 1 - len(start)):
        for further in combinations(rest, width):
            key = [*start, *further]
            if len(key) == 1 and ours[key[0][0]].dtype.kind in "iu":
                continue  # these may be row numbers, which `find_key_pairs` has already judged
            leaves_answers = len(key) < min(ours.shape[1], theirs.shape[1])
            if leaves_answers and count_keys(key) == distinct_rows and _is_key([codes[pair] for pair in key], size):
                return key
    return start


def _is_key(parts: list[Array], size: int) -> bool:
    """Return whether most rows match by these codes, of which the first `size` are theirs.

    A submission's answers may be named like the truth. They give themselves away by differing where the other parts
    already say that two rows are the same.
    """
    codes = _combine_codes(parts)
    if np.isin(codes[:size], codes[size:]).sum() * 2 <= min(size, len(codes) - size):
        return False
    for place in range(1, len(parts)):
        table = pd.DataFrame({"others": _combine_codes(parts[:place] + parts[place + 1 :]), "part": parts[place]})
        theirs, ours = (half.drop_duplicates("others", keep=False) for half in (table[:size], table[size:]))
        same_rows = theirs.merge(ours, on="others")
        if len(same_rows) * 2 > size and (same_rows["part_x"] != same_rows["part_y"]).mean() > 0.01:
            return False
    return True


def is_reordered(ours: pd.DataFrame, theirs: pd.DataFrame, pair: Pair) -> bool:
    """Return whether two equally long tables hold the same values in a column, in another order."""
    their_codes, our_codes = np.split(encode_keys(ours, theirs, [pair]), 2)
    return not np.array_equal(our_codes, their_codes) and np.array_equal(np.sort(our_codes), np.sort(their_codes))


def join_key_parts(parts: pd.DataFrame) -> pd.Series:
    """Return a key of several columns as one text, whatever their order."""
    first, *others = (parts[name].astype(TEXT).fillna("") for name in sorted(parts.columns, key=str.casefold))
    return first.str.cat(others, sep=", ").rename(", ".join(parts.columns))
