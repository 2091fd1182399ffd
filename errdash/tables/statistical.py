"""The files of SAS, Stata, MATLAB and Weka."""

import io
import math
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from errdash.problems import InputError
from errdash.tables import arrays, columnar, limits
from errdash.tables.upload import Sheet

_SAS = b"\0" * 12 + b"\xc2\xea\x81\x60"
_STATA = rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\0"
_ARFF = re.compile(rb"(?:\s*+%[^\n]*+)*+\s*@relation\s", re.IGNORECASE)


def read_binary(data: bytes) -> dict[str, Sheet] | None:
    """None if the data are in none of these formats."""
    if data.startswith((_SAS, b"HEADER RECORD*******")):
        kind = "sas7bdat" if data.startswith(_SAS) else "xport"
        frame = _parsed("SAS", lambda: pd.read_sas(io.BytesIO(data), format=kind, encoding="latin-1"))
        # pandas decodes the transport format's zero as the smallest number that the format has.
        return {"": columnar.sheet_from_frame(frame.replace(16.0**-65, 0.0))}
    if re.match(_STATA, data):
        return {"": columnar.sheet_from_frame(_parsed("Stata", lambda: pd.read_stata(io.BytesIO(data))))}
    if data.startswith(b"MATLAB 7.3 MAT"):
        raise InputError("This MATLAB file is of version 7.3, which errdash does not read. Save it with -v7.")
    if re.match(rb"MATLAB 5\.0 MAT", data):
        return arrays.read_named(_parsed("MATLAB", lambda: _matlab_arrays(data)))
    return None


def is_arff(text: bytes) -> bool:
    return bool(_ARFF.match(text))


def read_arff(text: bytes) -> Sheet:
    from scipy.io import arff  # slow to import

    # SciPy holds labels as ASCII, so other letters pass through it as references.
    escaped = io.StringIO(text.decode().encode("ascii", "xmlcharrefreplace").decode(), newline=None)
    frame = pd.DataFrame(_parsed("ARFF", lambda: arff.loadarff(escaped)[0]))

    def restored(cell: str) -> str:
        return re.sub(r"&#(\d{3,6});", lambda code: chr(int(code[1])), cell)

    for name in frame.select_dtypes(exclude=["number", "datetime"]):
        frame[name] = [None if cell == b"?" else restored(cell.decode()) for cell in frame[name]]
    return columnar.sheet_from_frame(frame.rename(columns=restored))


def _matlab_arrays(data: bytes) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat  # slow to import

    limits.check_shape(1, 1, sum(math.prod(shape) for _, shape, _ in whosmat(io.BytesIO(data))))
    found = {}
    for name, value in loadmat(io.BytesIO(data), simplify_cells=True).items():
        for field, part in value.items() if isinstance(value, dict) else [(name, value)]:
            if isinstance(part, np.ndarray) and not name.startswith("__") and not part.dtype.names:
                is_text = part.dtype == object and all(isinstance(cell, str) for cell in part.flat)
                found[f"{name}.{field}" if field in found else field] = part.astype(str) if is_text else part
    if not found:
        raise InputError("The MATLAB file holds no plain arrays. Export a table or a categorical with writetable.")
    return found


def _parsed(kind: str, parse: Callable[[], Any]) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return parse()
    except (InputError, MemoryError):
        raise
    except Exception as error:  # these parsers have no error type of their own
        cause = " ".join(str(error).split())[:150] or "it ends early"
        raise InputError(f"The {kind} file is cut short or cannot be read ({cause}). Export it as CSV.") from error
