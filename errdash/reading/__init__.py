"""From a user's file to Predictions, in two steps: `load_*` parses it, and `interpret` gives its columns roles."""

from errdash.problems import Check
from errdash.reading.interpretation import Reading, interpret
from errdash.schema.assignment import Candidate, RoleError, Roles
from errdash.schema.labels import find_label
from errdash.tables.limits import MAX_BYTES
from errdash.tables.load import load_bytes, load_frame, load_path, load_text
from errdash.tables.upload import Upload

__all__ = [
    "MAX_BYTES",
    "Candidate",
    "Check",
    "Reading",
    "RoleError",
    "Roles",
    "Upload",
    "find_label",
    "interpret",
    "load_bytes",
    "load_frame",
    "load_path",
    "load_text",
]
