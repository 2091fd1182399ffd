"""Predictions inside a printed report, with numbered labels such as 2:yes, as Weka's text output has them.

Spaces cannot split these rows: the error mark is blank where the model is right, class names hold spaces, one
heading covers several probabilities, and other tables stand above and below.
"""

import re

_LABEL = r"\d+:\S.*?|\?"
_NUMBER = r"\*?\d[\d.E-]*"
_HEADER = re.compile(r"\s*inst#,?\s+actual,?\s+predicted,?\s+error\b.*", re.DOTALL)
_ROW = re.compile(
    rf"\s*(\d+)\s+({_LABEL})\s+({_LABEL})\s(?:\s*(\+))?\s+({_NUMBER}(?:[\s,]+{_NUMBER})*|\?)\s*(\(.*\))?\s*"
)
_ROW_START = re.compile(r"\s*\d+\s+(\d+:\S|\?\s)")


def is_printout(lines: list[str]) -> bool:
    return any(map(_HEADER.fullmatch, lines)) and any(map(_ROW_START.match, lines))


def cells(line: str) -> list[str]:
    """Empty for the report's other lines. A damaged row is kept without its values, so that it is reported."""
    if _HEADER.fullmatch(line):
        scores = "distribution" if "distribution" in line else "prediction"
        return ["inst#", "actual", "predicted", "error", scores, "attributes"]
    if row := _ROW.fullmatch(line):
        number, actual, predicted, error, scores, attributes = row.groups("")
        return [number, actual, predicted, error, "" if scores == "?" else f"[{scores}]", attributes[1:-1]]
    return [line.split()[0], "", "", "", "", ""] if _ROW_START.match(line) else []
