"""The cases once more in an engine: each figure is that in memory, or is said to be from the sample."""

import pyarrow as pa
import pytest

import errdash
from errdash.engines import table as engine_table
from errdash.evaluation.metric_table import METRICS
from tests.property.cases import seeds
from tests.property.outcomes import evaluate
from tests.support.engines import IN_PROCESS

SAMPLE_ROWS = 250
ROUNDING = 1e-3  # among so few rows, one tie in a bin moves a PR-AUC by up to this


def move_into_engine(case):
    convert = IN_PROCESS["polars-lazy" if case.seed // 2 % 2 else "duckdb"]
    if isinstance(case.source, dict):
        return {name: convert(pa.Table.from_pandas(frame, preserve_index=False)) for name, frame in case.source.items()}
    return convert(pa.Table.from_pandas(case.source))


def list_differences(counted, read):
    for key, metric in METRICS.items():
        found, known = metric.estimate(counted), metric.estimate(read)
        if metric.choose_rows(counted) is counted:
            if found.value != pytest.approx(known.value, abs=ROUNDING):
                yield f"{key} is {found}, not {known}"
        # The sample is part of the rows, so it strays from them by far less than its interval is wide.
        elif None not in (found.low, found.high) and abs(found.value - known.value) > found.high - found.low:
            yield f"{key} is {found} on the sample, and {known} on all rows"


@pytest.mark.parametrize("seed", seeds(every=2))
def test_an_engine_gives_the_figures_in_memory_or_names_its_sample(case, monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", SAMPLE_ROWS)
    in_engine, in_memory = errdash.evaluate(move_into_engine(case), **case.keywords), evaluate(case)
    found, known = in_engine.to_dict(), in_memory.to_dict()
    in_engine.to_text(full=True)
    assert [model["name"] for model in found["models"]] == [model["name"] for model in known["models"]]
    assert [pair["paired"] for pair in found["pairings"]] == [pair["paired"] for pair in known["pairings"]]
    models = zip(
        found["models"], known["models"], in_engine._evaluation.models, in_memory._evaluation.models, strict=True
    )
    for json, known_json, counted, read in models:
        notes = " ".join(json["notes"])
        if "every result is from a uniform sample" in notes:
            assert json["rows"] < known_json["rows"]
            continue
        assert json["rows"] == known_json["rows"]
        assert not list(list_differences(counted, read))
        if any(metric.choose_rows(counted) is not counted for metric in METRICS.values()):
            assert "that need another score are from a uniform sample" in notes
