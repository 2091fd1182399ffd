"""One random table, saved in many forms, always reads back as the same Predictions."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlwt

from errdash.building.interpretation import interpret
from errdash.tables.load import load_bytes, load_frame
from tests.support.depth import some_thorough
from tests.support.writing import as_csv, workbook, written

CLASS_SETS = [("0", "1"), ("café", "naïve, very", "thé"), ("2", "7", "10", "11"), ("Mild", "None", "Severe")]


def random_table(seed: int) -> tuple[pd.DataFrame, tuple[str, ...]]:
    rng = np.random.default_rng(seed)
    classes = CLASS_SETS[seed % len(CLASS_SETS)]
    rows = int(rng.integers(30, 300))
    shares = rng.dirichlet(np.ones(len(classes)), rows)
    names = np.array(classes)
    table = pd.DataFrame(
        {
            "id": [f"case-{number}" for number in rng.permutation(rows)],
            "truth": names[[rng.choice(len(classes), p=row) for row in shares]],
            "predicted": names[shares.argmax(axis=1)],
            **{f"prob_{name}": shares[:, at] for at, name in enumerate(classes)},
            "amount": rng.normal(0, 2000, rows).round(2),
            "region": rng.choice(["north", "south; far", 'the "east"'], rows),
        }
    )
    return table.iloc[:, rng.permutation(table.shape[1])], classes


def zipped(**files: bytes) -> bytes:
    def write(buffer):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)

    return written(write)


def tarred(data: bytes) -> bytes:
    def write(buffer):
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            member = tarfile.TarInfo("run/table.csv")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))

    return written(write)


def old_workbook(rows: list[list]) -> bytes:
    book = xlwt.Workbook()
    sheet = book.add_sheet("Run")
    for line, row in enumerate(rows):
        for place, cell in enumerate(row):
            sheet.write(line, place, cell)
    return written(book.save)


def cells(table: pd.DataFrame) -> list[list]:
    return [list(table.columns), *table.to_numpy().tolist()]


def untidy(table: pd.DataFrame) -> bytes:
    """A title, blank rows, an empty column and a total, as a spreadsheet leaves them."""
    header, *rows = cells(table)
    total = ["Total", *(table[name].sum() if name == "amount" else "" for name in header[1:])]
    blank = [""] * len(header)
    lines = [["Run 7, final", *blank[1:]], blank, header, *rows[:9], blank, *rows[9:], total, blank]
    text = io.StringIO()
    csv.writer(text).writerows(["", *line] for line in lines)
    return text.getvalue().encode()


def with_percentages(table: pd.DataFrame) -> pd.DataFrame:
    def percent(share: float) -> str:
        digits = f"{share:.25f}"
        return f"{int(digits[0] + digits[2:4])}.{digits[4:]}%"

    return table.assign(**{name: table[name].map(percent) for name in table if name.startswith("prob")})


FORMS = {
    "csv": as_csv,
    "tabs": lambda table: as_csv(table, sep="\t"),
    "bars": lambda table: as_csv(table, sep="|"),
    "spaces": lambda table: as_csv(table, sep=" ", quoting=csv.QUOTE_NONNUMERIC),
    "decimal commas": lambda table: as_csv(table, sep=";", decimal=","),
    "quoted decimal commas": lambda table: as_csv(table, decimal=","),
    "declared separator": lambda table: b"sep=;\r\n" + as_csv(table, sep=";"),
    "percentages": lambda table: as_csv(with_percentages(table)),
    "all quoted": lambda table: as_csv(table, quoting=csv.QUOTE_ALL),
    "index": lambda table: as_csv(table, index=True),
    "CRLF": lambda table: as_csv(table, lineterminator="\r\n"),
    "CR": lambda table: as_csv(table, lineterminator="\r"),
    "trailing separators": lambda table: as_csv(table, lineterminator=",\n"),
    "no final line end": lambda table: as_csv(table).rstrip(),
    "BOM": lambda table: b"\xef\xbb\xbf" + as_csv(table),
    "UTF-16": lambda table: as_csv(table, sep="\t").decode().encode("utf-16"),
    "UTF-16 unmarked": lambda table: as_csv(table).decode().encode("utf-16-be"),
    "Windows-1252": lambda table: as_csv(table).decode().encode("cp1252"),
    "stray spaces in headers": lambda table: as_csv(table.rename(columns=lambda name: f" {name} ")),
    "comments": lambda table: b"# made by train.py, seed 3\n# epochs: 10\n" + as_csv(table),
    "untidy": untidy,
    "two files end to end": lambda table: as_csv(table[:20]) + as_csv(table[20:]),
    "psql footer": lambda table: as_csv(table, sep="|") + f"({len(table)} rows)\n".encode(),
    "gzip": lambda table: gzip.compress(as_csv(table)),
    "bzip2": lambda table: bz2.compress(as_csv(table)),
    "xz": lambda table: lzma.compress(as_csv(table)),
    "zstd": lambda table: pa.compress(as_csv(table), "zstd", asbytes=True),
    "lz4": lambda table: pa.compress(as_csv(table), "lz4", asbytes=True),
    "zip": lambda table: zipped(**{"table.csv": as_csv(table), "__MACOSX/._table.csv": b"\0"}),
    "tar": lambda table: tarred(as_csv(table)),
    "Parquet": lambda table: table.to_parquet(),
    "Parquet categories": lambda table: table.astype({"truth": "category", "region": "category"}).to_parquet(),
    "Spark quoting": lambda table: as_csv(table, doublequote=False, escapechar="\\", quoting=csv.QUOTE_NONNUMERIC),
    "zipped parts": lambda table: zipped(
        **{"t/000000_0": table[:9].to_parquet(index=False), "t/000001_0": table[9:].to_parquet(index=False)}
    ),
    "Feather": lambda table: written(table.to_feather),
    "OpenDocument": lambda table: written(lambda buffer: table.to_excel(buffer, engine="odf", index=False)),
    "Excel 97": lambda table: old_workbook(cells(table)),
    "Excel": lambda table: workbook(Notes=[["Read me"]], Run=[["Run 7"], [], *cells(table)]),
    "JSON records": lambda table: json.dumps(table.to_dict("records"), indent=1).encode(),
    "JSON lists": lambda table: json.dumps(table.to_dict("list")).encode(),
    "JSON columns": lambda table: json.dumps(table.to_dict()).encode(),
    "JSON by row": lambda table: json.dumps(table.to_dict("index")).encode(),
    "JSON split": lambda table: json.dumps(table.to_dict("split")).encode(),
    "JSON rows": lambda table: json.dumps(cells(table)).encode(),
    "JSON under a key": lambda table: json.dumps(
        {"model": "m", "tags": ["a", "b"], "run": {"predictions": table.to_dict("records")}}
    ).encode(),
    "JSON Lines": lambda table: "\n".join(map(json.dumps, table.to_dict("records"))).encode(),
    "npz": lambda table: written(
        lambda file: np.savez(file, **{name: np.array(column.tolist()) for name, column in table.items()})
    ),
}


@pytest.mark.parametrize("seed", some_thorough(range(4), lambda at: at < 2))
@pytest.mark.parametrize("form", [*FORMS, "DataFrame"])
def test_every_form_reads_back_the_same(form, seed):
    table, classes = random_table(seed)
    upload = load_frame(table) if form == "DataFrame" else load_bytes(FORMS[form](table), "run.data")
    (model,) = interpret(upload).models

    assert model.classes == classes
    assert [classes[code] for code in model.truth] == table["truth"].tolist()
    assert [classes[code] for code in model.output.predicted] == table["predicted"].tolist()
    expected = table[[f"prob_{name}" for name in classes]].to_numpy()
    # openpyxl writes 16 digits; every other form must give the very same floats.
    np.testing.assert_allclose(model.output.probabilities, expected, rtol=1e-15 if form == "Excel" else 0)
    assert model.ids.tolist() == table["id"].tolist()
    assert model.table["amount"].tolist() == table["amount"].tolist()
    assert model.table["region"].tolist() == table["region"].tolist()
    assert model.row_numbers is None
    assert not model.leaks
