"""The stored form of a table that has no file of its own, such as a DataFrame or a folder of parts."""

from errdash.problems import InputError
from errdash.tables.upload import Sheet, Upload


def is_sheet(content: bytes) -> bool:
    return False


def write_sheet(upload: Upload) -> bytes:
    raise InputError(f"{upload.name} has no file of its own to keep. Save it as Parquet, and add that.")


def read_sheet(content: bytes) -> Sheet:
    raise NotImplementedError
