"""Tables as CSV that a spreadsheet opens safely."""

import pandas as pd

# A cell that starts like this would run as a formula, unless it is just a number.
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"


def _as_text(values: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(values) or pd.api.types.is_datetime64_any_dtype(values):
        return values
    text = values.astype("str")
    risky = text.str.match(_FORMULA, na=False) & ~text.str.fullmatch(_NUMBER, na=False)
    return text.mask(risky, "'" + text)


def to_csv(frame: pd.DataFrame) -> bytes:
    """With a byte-order mark, without which Excel misreads UTF-8."""
    guarded = pd.DataFrame({at: _as_text(frame.iloc[:, at]) for at in range(frame.shape[1])})
    header = _as_text(pd.Series(frame.columns, dtype="str")).tolist()
    return guarded.to_csv(index=False, header=header, lineterminator="\r\n").encode("utf-8-sig")
