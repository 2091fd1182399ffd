"""From a user's file to Predictions, in two steps: `load_*` parses it, and `interpret` gives its columns roles."""

from errdash.reading.checks import Check
from errdash.reading.interpretation import Reading, interpret
from errdash.reading.labels import find_label
from errdash.reading.limits import MAX_BYTES
from errdash.reading.load import load_bytes, load_frame, load_path, load_text
from errdash.reading.roles import RoleError, Roles
from errdash.reading.upload import Upload

__all__ = [
    "MAX_BYTES",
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
