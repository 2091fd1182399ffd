"""One random table, saved in many forms, always reads back as the same Predictions."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt
from scipy.io import savemat

from errdash.reading import RoleError, Roles, interpret, load_bytes, load_frame, load_path, load_text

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


def as_csv(table: pd.DataFrame, **options) -> bytes:
    return table.to_csv(**{"index": False, **options}).encode()


def written(write) -> bytes:
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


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


def workbook(**sheets: list[list]) -> bytes:
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return written(book.save)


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


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("form", [*FORMS, "DataFrame"])
def test_every_form_reads_back_the_same(form, seed):
    table, classes = random_table(seed)
    upload = load_frame(table) if form == "DataFrame" else load_bytes(FORMS[form](table), "run.data")
    (model,) = interpret(upload).models

    assert model.classes == classes
    assert [classes[code] for code in model.truth] == table["truth"].tolist()
    assert [classes[code] for code in model.predicted] == table["predicted"].tolist()
    expected = table[[f"prob_{name}" for name in classes]].to_numpy()
    # openpyxl writes 16 digits; every other form must give the very same floats.
    np.testing.assert_allclose(model.probabilities, expected, rtol=1e-15 if form == "Excel" else 0)
    assert model.ids.tolist() == table["id"].tolist()
    assert model.table["amount"].tolist() == table["amount"].tolist()
    assert model.table["region"].tolist() == table["region"].tolist()
    assert model.row_numbers is None
    assert not model.leaks


@pytest.mark.parametrize(
    ("name", "stem"),
    [("a/b/resnet.v2.csv.gz", "resnet.v2"), ("C:\\runs\\m.XLSX", "m"), ("lr-0.01", "lr-0.01"), (".csv", ".csv")],
)
def test_the_stem_names_the_model(name, stem):
    assert interpret(load_bytes(b"y,p\n0,0.1\n", name)).models[0].name == stem


def test_an_upload_describes_itself():
    upload = load_text('y,probs\na,"[0.9, 0.1]"\nb,"[0.2, 0.8]"\n')
    assert (upload.name, upload.sheets, upload.columns(), upload.row_count()) == ("pasted", (), ["y", "probs"], 2)
    assert upload.preview(rows=1).to_dict("records") == [{"y": "a", "probs": "[0.9, 0.1]"}]
    assert len(upload.checksum) == 64
    assert 0 < upload.nbytes < 1000


@pytest.mark.parametrize("text", ["/etc/hostname", "file:///etc/hostname", "data.csv"])
def test_pasted_text_is_never_a_path(text):
    assert load_text(f"{text}\n{text}").preview().iloc[0, 0] == text


def test_one_upload_serves_many_threads():
    upload = load_bytes(as_csv(random_table(1)[0]), "run.csv")
    with ThreadPoolExecutor(4) as pool:
        readings = list(pool.map(interpret, [upload] * 12))
    assert len({(reading.roles, reading.models[0].truth.tobytes()) for reading in readings}) == 1


def test_a_frame_may_change_after_loading():
    frame = pd.DataFrame({"y": [0, 1], "p": [0.2, 0.9]})
    upload = load_frame(frame)
    frame.loc[0, "p"] = 0.7
    assert interpret(upload).models[0].single_score.values.tolist() == [0.2, 0.9]


def test_a_frame_with_vectors_mixed_labels_and_a_shuffled_index():
    frame = pd.DataFrame(
        {"y": [1, "0", True], "probs": list(np.array([[0.2, 0.8], [0.6, 0.4], [0.7, 0.3]]))}, [7, 3, 9]
    )
    (model,) = interpret(load_frame(frame)).models
    assert (model.truth.tolist(), model.predicted.tolist(), model.ids.tolist()) == ([1, 0, 1], [1, 0, 0], [7, 3, 9])


def test_what_only_shows_far_down_a_long_file():
    lines = ["y,pred,p", *["1,1,1"] * 500, "0.0,0,0.25", "unsure,1,NA", "1,1", ""]
    (model,) = interpret(load_text("\n".join(lines))).models
    assert (len(model), model.classes) == (501, ("0", "1"))


@pytest.mark.parametrize("note", ["plain", '"two\nlines"'])
def test_a_long_file_is_parsed_in_pieces(monkeypatch, note):
    monkeypatch.setattr("errdash.tables.delimited._PIECE_BYTES", 100)
    upload = load_text("row,note,p\n" + "".join(f"{row},{note},0.5\n" for row in range(300)))
    assert upload.preview(rows=999)["row"].tolist() == list(range(300))


def test_large_json_lines():
    record = '{"label": "cat", "pred": "dog", "probs": [0.25, 0.75]}\n'
    (model,) = interpret(load_text(record * 25_000)).models
    assert model.probabilities.shape == (25_000, 2)


@pytest.mark.parametrize(("encoding", "label"), [("cp1251", "Подозрительная операция"), ("cp932", "不正な取引です")])
def test_other_code_pages(encoding, label):
    text = "y,pred\n" + f"{label},{label}\nok,ok\n" * 10
    assert label in interpret(load_bytes(text.encode(encoding), "a.csv")).models[0].classes


def test_thousands_follow_the_habit_of_the_file():
    assert load_text("p;n\n0,5;1.000\n0,25;12.500").preview()["n"].tolist() == [1000, 12500]
    assert load_text('p,n\n0.5,"1,000"\n0.25,"12,500"').preview()["n"].tolist() == [1000, 12500]


def test_the_first_usable_sheet_is_read_unless_one_is_chosen():
    data = workbook(About=[["author", "date"], ["me", "today"]], A=[["y", "p"], [1, 0.9]], B=[["y", "p"], [0, 0.3]])
    upload = load_bytes(data, "runs.xlsx")
    assert upload.sheets == ("About", "A", "B")
    assert interpret(upload).roles.sheet == "A"
    assert interpret(upload, Roles(sheet="b")).models[0].single_score.values.tolist() == [0.3]
    with pytest.raises(RoleError, match=r"no sheet “C”.*“About”, “A” and “B”"):
        interpret(upload, Roles(sheet="C"))


def test_a_fault_in_a_sheet_of_predictions_is_not_passed_over():
    data = workbook(A=[["y", "p"], [1, 0.9], [0, 0.2], [0, "low"], [1, 0.6]], B=[["y", "p"], [0, 0.3]])
    with pytest.raises(RoleError, match=r"sheet “A”: Column “p” holds “low”"):
        interpret(load_bytes(data, "runs.xlsx"))


def test_spark_vectors_in_parquet():
    vectors = [
        {"type": 1, "size": None, "indices": None, "values": [0.2, 0.8]},
        {"type": 0, "size": 2, "indices": [0], "values": [1.0]},
    ]
    table = pa.table({"features": vectors, "label": [1.0, 1.0], "probability": vectors, "prediction": [1.0, 0.0]})
    (model,) = interpret(load_bytes(written(lambda file: pq.write_table(table, file)), "part-0.parquet")).models
    assert model.probabilities.tolist() == [[0.2, 0.8], [1, 0]]


def test_a_folder_of_parquet_parts(tmp_path):
    folder = tmp_path / "scored.parquet"
    rows = "SELECT i % 2 AS y, (i % 10 / 10)::DECIMAL(3, 2) AS p, i % 3 AS day FROM range(30) t(i)"
    duckdb.connect().execute(f"COPY ({rows}) TO '{folder}' (FORMAT parquet, PARTITION_BY day)")
    (folder / "_SUCCESS").touch()
    (model,) = interpret(load_path(folder)).models
    assert (model.name, len(model), sorted(set(model.table["day"]))) == ("scored", 30, [0, 1, 2])
    assert sorted(set(model.single_score.values)) == [tenth / 10 for tenth in range(10)]


@pytest.mark.parametrize(("typed", "mark"), [("tab", "\t"), ("\\t", "\t"), ("space", " "), ("~", "~")])
def test_encoding_and_separator_can_be_named(typed, mark):
    upload = load_bytes(f"y{mark}p\naño{mark}0,5\n".encode("cp850"), "a.csv", "CP850", typed)
    assert (upload.encoding, upload.separator) == ("cp850", mark)
    assert upload.preview().to_dict("records") == [{"y": "año", "p": 0.5}]


def test_an_upload_tells_how_its_text_was_read():
    text = load_bytes(("y;pred\n" + "dobře;špatně\n" * 5).encode("cp1250"), "a.csv")
    binary = load_bytes(text.preview().to_parquet(), "a.parquet", "cp1250", ";")
    assert (text.encoding, text.separator, binary.encoding, binary.separator) == ("cp1250", ";", None, None)


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("label\nnot spam\nspam\nnot spam\n", {"label": "not spam"}),
        ("prob\n0,5\n0,25\n", {"prob": 0.25}),
        ("real,guess\nreal,fake\nfake,fake\nreal,real\n", {"real": "real", "guess": "real"}),
        ("region,p\nEU,0.1\nNA,0.2\n", {"region": "NA", "p": 0.2}),
        ("text,y\n" + "a real gem of a film,1\n" * 9, {"text": "a real gem of a film", "y": 1}),
        ("y,text\n" + "0,a\n" * 300 + '1,"say \\"hi\\", ok"\n', {"y": 1, "text": 'say "hi", ok'}),
        ('y,path\n0,"C:\\a\\"\n1,"C:\\b\\"\n', {"y": 1, "path": "C:\\b\\"}),
        ("y,code\n" + "0,101\n" * 300 + "1,0101\n", {"y": 1, "code": "0101"}),
        ("y,code\n" + "0,250.1\n" * 300 + "1,250.10\n", {"y": 1, "code": "250.10"}),
        ("y,p\n" + "0,0.5\n" * 9 + "1,0.50\n", {"y": 1, "p": 0.5}),
        ("y,n\n" + "0,100\n" * 9 + "1,100.0\n", {"y": 1, "n": 100}),
        (f"y,id\n0,1\n1,{2**63 + 1}\n", {"y": 1, "id": str(2**63 + 1)}),
        ("y,p\n\x1b[32mcat\x1b[0m,0.5\0\0\n", {"y": "cat", "p": 0.5}),
        ("y,p\n0,0.1\n1,\uff10\uff0e\uff15\n", {"y": 1, "p": 0.5}),
        ("y\ttext\n" + f"0\t{'a' * 99}\n" * 150 + '1\t"a\tb"\n', {"y": 1, "text": "a\tb"}),
        ("tags\ty\n" + "a, b, c, d\t1\n" * 9, {"tags": "a, b, c, d", "y": 1}),
    ],
    ids=count(),
)
def test_text_that_is_easy_to_misread(text, last):
    assert load_text(text).preview(rows=999).to_dict("records")[-1] == last


def test_numpy_arrays_over_many_lines():
    vectors = np.random.default_rng(0).normal(size=(20, 60)).round(4)
    table = pd.DataFrame({"text": "a real gem", "embedding": list(map(str, vectors)), "y": 1})
    assert np.array_equal(load_bytes(as_csv(table), "a.csv").table().blocks["embedding"].values, vectors)


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.RangeIndex(2), {}),
        (pd.RangeIndex(2, name="row"), {"row": [0, 1]}),
        (pd.RangeIndex(5, 9, 2), {"index": [5, 7]}),
    ],
)
def test_a_range_index_in_parquet(index, expected):
    upload = load_bytes(pd.DataFrame({"y": [1, 0]}, index).to_parquet(), "a.parquet")
    assert upload.preview().to_dict("list") == {**expected, "y": [1, 0]}


def test_long_ids_stay_exact():
    key, large = uuid.UUID(int=7 << 100), 2**63 + 1
    query = f"SELECT '{key}'::UUID AS a, {large}::UBIGINT AS b, {large}::DECIMAL(38, 0) AS c"
    table = duckdb.sql(query).to_arrow_table().append_column("d", pa.array([key.bytes], pa.uuid()))
    upload = load_bytes(written(lambda file: pq.write_table(table, file)), "a.parquet")
    assert upload.preview().iloc[0].tolist() == [str(key), str(large), str(large), str(key)]
    assert load_text(f'{{"id": {large}, "y": 1}}\n' * 40_000).preview()["id"][0] == str(large)


SMALL = pd.DataFrame({"y": ["thé", "café", "thé"], "p": [0.25, 0.5, 0.0]})
ARFF = "% note\n@RELATION r\n@ATTRIBUTE y {thé,café}\n@ATTRIBUTE p NUMERIC\n@DATA\nthé,0.25\ncafé,0.5\nthé,0\n"


@pytest.mark.parametrize(
    "write",
    [
        lambda file: file.write(ARFF.encode()),
        lambda file: SMALL.to_stata(file, write_index=False),
        lambda file: SMALL.astype({"y": "category"}).to_stata(file, write_index=False, version=118),
        lambda file: savemat(file, {name: column.to_numpy() for name, column in SMALL.items()}),
        lambda file: savemat(file, {"run": {name: column.to_numpy() for name, column in SMALL.items()}}),
    ],
)
def test_statistical_packages(write):
    assert load_bytes(written(write), "run.data").preview().to_dict("list") == SMALL.to_dict("list")


def test_sas_transport():
    def header(kind, numbers="0" * 30):
        return f"HEADER RECORD*******{kind:8}HEADER RECORD!!!!!!!{numbers}  "

    date = "01JAN24:00:00:00"
    cards = [header("LIBRARY"), f"{'SAS     SAS     SASLIB':64}{date}", date]
    cards += [header("MEMBER", "0" * 17 + "1600000000140"), header("DSCRPTR"), f"{'SAS     RUN     SASDATA':64}{date}"]
    cards += [date, header("NAMESTR", "0" * 9 + "1" + "0" * 20)]
    variable = (b"\0\1\0\0\0\x08\0\1" + b"p".ljust(56)).ljust(140, b"\0").ljust(160)
    values = b"\x40\x80".ljust(8, b"\0") + bytes(8)  # a half and a zero, as IBM writes floats
    data = "".join(card.ljust(80) for card in cards).encode() + variable + header("OBS").encode() + values.ljust(80)
    assert load_bytes(data, "run.xpt").preview().to_dict("list") == {"p": [0.5, 0.0]}


def test_class_named_shares_that_do_not_sum_to_one():
    records = [{"options": {"A": 0.004, "B": 0.001}, "y": "A"}, {"options": {"B": 0.3, "A": 0.2}, "y": "B"}]
    block = load_text(json.dumps(records)).table().blocks["options"]
    assert (block.labels, block.values.tolist()) == (("A", "B"), [[0.004, 0.001], [0.2, 0.3]])
