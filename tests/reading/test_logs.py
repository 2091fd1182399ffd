"""The logs of lm-evaluation-harness and inspect_ai become plain tables."""

import io
import json
import sys

import numpy as np
import pytest

from errdash.problems import InputError
from errdash.tables.load import load_bytes, load_text

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

LIKELIHOODS = [[-1.0, -2.0, -3.0], [-4.0, -0.5], [-2.0, -1.0, -6.0]]
TARGETS = [0, 1, 2]


def harness(records):
    return load_text("\n".join(map(json.dumps, records)), "samples.jsonl")


def choices(pair=lambda value: [str(value), "False"], target=str, grades=(1.0, 1.0, 0.0)):
    return [
        {
            "doc_id": at,
            "doc": {"topic": "maths", "gold": target(TARGETS[at]), "choices": ["a", "b"]},
            "target": target(TARGETS[at]),
            "arguments": {f"gen_args_{n}": {"arg_0": "Q", "arg_1": f" {'ABC'[n]}"} for n in range(len(row))},
            "filtered_resps": list(map(pair, row)),
            "acc": grades[at],
        }
        for at, row in enumerate(LIKELIHOODS)
    ]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pair": lambda value: [value, False]},
        {"pair": lambda value: str((value, True))},
        {"target": "ABC".__getitem__},
    ],
)
def test_choices(options):
    table = harness(choices(**options)).table()
    assert table.frame.to_dict("list") == {"y_true": TARGETS, "id": [0, 1, 2], "doc.topic": ["maths"] * 3}
    assert table.blocks["logits"].values.tolist() == [[-1, -2, -3], [-4, -0.5, -np.inf], [-2, -1, -6]]


def test_choices_that_do_not_explain_the_grades():
    table = harness(choices(grades=(0.0, 1.0, 1.0))).table()
    assert (table.frame["correct"].tolist(), table.blocks) == ([0, 1, 1], {})


@pytest.mark.parametrize("named", [True, False])
def test_each_filter_is_a_sheet(named):
    upload = harness(
        {"doc_id": at, "target": "7", "filtered_resps": ["7"], "exact_match": grade}
        | ({"filter": name} if named else {})
        for name, grades in {"strict": [0.0, 1.0], "flexible": [1.0, 1.0]}.items()
        for at, grade in enumerate(grades)
    )
    assert [upload.preview(sheet)["correct"].tolist() for sheet in upload.sheets] == [[0, 1], [1, 1]]


def test_a_log_without_grades():
    with pytest.raises(InputError, match="right or wrong"):
        harness([{"doc_id": 0, "target": "a", "filtered_resps": ["b"], "bleu": 0.3}] * 2)


SAMPLES = [
    {"id": at, "epoch": 1, "target": "A", "output": {"model": "m"}, "metadata": {"topic": "law"}}
    | {"scores": {"match": {"value": value, "answer": "A"}}}
    for at, value in enumerate(["C", "I", "P", "N", True])
]


def archive(compression):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as file:
        file.writestr("header.json", "{}")
        for sample in SAMPLES:
            file.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        json.dumps({"status": "success", "eval": {}, "samples": SAMPLES}).encode(),
        archive(zipfile.ZIP_DEFLATED),
        archive(zipfile.ZIP_ZSTANDARD),
    ],
    ids=["json", "deflate", "zstd"],
)
def test_inspect(data):
    table = load_bytes(data, "log").table()
    assert table.columns == ["correct", "id", "epoch", "metadata.topic"]
    assert table.frame["correct"].tolist() == [1, 0, 0, 0, 1]
    assert "Partial credit" in table.checks[0].finding
