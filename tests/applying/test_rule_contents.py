"""Rules on neighbours, words and embeddings: what their files hold, and what they ask for."""

import base64
import json
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import errdash
from errdash import InputError, Rule
from errdash.applying.rule import SavedRule
from errdash.cli import main
from tests.applying.test_rule_file import list_places
from tests.support.takers import CLASSES, ROLES, predictions_of, two_models

KEPT = Path(__file__).with_name("version-2-takers")
SMALL, LARGE = two_models(is_misled=True)
TRAINING, NEW = two_models(300, seed=2)[0][["truth", "embedding"]], two_models(200, seed=1, is_misled=True)[0]
KINDS = {
    "neighbours": {"variant": "neighbours", "review_budget": 0.2, "reference": TRAINING},
    "own-neighbours": {"variant": "trust", "review_budget": 0.2},
    "words": {"learn": {"said": ["message"]}, "variant": "said", "review_budget": 0.2},
    "embedding": {"learn": {"placed": ["embedding"]}, "variant": "placed", "review_budget": 0.2},
    "cascade": {"defer_to": "large", "review_budget": 0.3},
    "sets": {"set_coverage": 0.9},
}


def make_rule(kind):
    models = {"small": SMALL, "large": LARGE} if kind == "cascade" else SMALL
    return errdash.evaluate(models, **ROLES, **KINDS[kind]).rule()


@pytest.mark.parametrize("kind", KINDS)
def test_no_rule_holds_a_rows_text_id_or_vector(kind):
    text = make_rule(kind)._saved.to_json()
    assert ('"refund"' in text, '"kind": "embedding"' in text) == (kind == "words", kind == "embedding")
    assert "patient" not in text and "secret" not in text
    assert not any(message.partition(" for ")[0] in text for message in SMALL.message)
    numbers = []
    json.loads(text, parse_float=lambda number: numbers.append(round(float(number), 4)))
    vectors = np.stack([*SMALL.embedding, *TRAINING.embedding]).astype(float).round(4)
    assert np.isin(vectors, numbers).sum(axis=1).max() <= 2, "no more than by chance"


def test_a_rule_does_not_tell_the_labels_of_its_reference():
    packed = json.loads(make_rule("neighbours")._saved.to_json())["neighbours"]["rows"]
    codes = np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<u4")
    assert pd.crosstab(codes, TRAINING.truth.to_numpy(), normalize="index").max(axis=None) < 0.5


def test_a_rule_on_neighbours_asks_for_its_very_reference(tmp_path):
    rule = make_rule("neighbours")
    rule.save(tmp_path / "rule.json")
    loaded = Rule.load(tmp_path / "rule.json")
    with pytest.raises(InputError, match=r"holds none of them\. Give that file too.*--reference"):
        loaded.apply(NEW)
    with pytest.raises(InputError, match=r"other contents\. Give that file as it was"):
        loaded.apply(NEW, reference=TRAINING[::-1])
    with pytest.raises(InputError, match="needs an embedding"):
        loaded.apply(NEW.drop(columns="embedding"), reference=TRAINING)
    with pytest.raises(InputError, match="on neighbours cannot be applied inside an engine"):
        loaded.apply(pa.Table.from_pandas(NEW))
    assert loaded.to_sql() is None

    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=10, metric="cosine").fit(np.stack(TRAINING.embedding))
    nearest = search.kneighbors(np.stack(NEW.embedding), return_distance=False)
    against = np.mean(TRAINING.truth.to_numpy(object)[nearest] != predictions_of(NEW)[:, None], axis=1)
    is_reviewed = (loaded.apply(NEW, reference=TRAINING.copy()).rows().decision == "review").to_numpy()
    assert against[is_reviewed].min() >= against[~is_reviewed].max()
    assert (rule.apply(NEW).rows().decision == "review").tolist() == is_reviewed.tolist(), "it has the file already"


def test_the_command_line_tells_of_words_before_it_saves_and_takes_a_reference(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in {"small": SMALL, "new": NEW}.items():
        table.assign(truth=table.truth.map(CLASSES.index)).to_parquet(f"{name}.parquet")
    report = ["report", "small.parquet", "--json", "--review-budget", "0.2", "--save-rule", "rule.json"]
    assert main([*report, "--learn", "said=message", "--variant", "said"]) == 0
    vocabulary = Rule.load("rule.json").vocabulary
    told = f"holds {len(vocabulary)} words or word pairs from the texts"
    assert "refund" in vocabulary and told in capsys.readouterr().err.partition("Wrote")[0]
    assert told in json.loads(Path("rule.json").read_bytes())["summary"]
    assert main([*report, "--variant", "distance"]) == 0
    assert main(["apply", "rule.json", "new.parquet", "--reference", "new.parquet"]) == 2
    assert "measures against “small.parquet”, and “new.parquet” has other contents" in capsys.readouterr().err
    assert main(["apply", "rule.json", "new.parquet", "--reference", "small.parquet"]) == 0


@pytest.mark.parametrize("kind", ["neighbours", "words", "embedding", "cascade", "sets"])
def test_kept_files_decide_as_they_always_have(kind):
    """These files are never made again: users keep theirs too."""
    reference = KEPT / "reference.parquet" if kind == "neighbours" else None
    rows = Rule.load(KEPT / f"{kind}.json").apply(KEPT / "rows.parquet", reference=reference).rows()
    assert rows.decision.tolist() == pd.read_csv(KEPT / "decisions.csv")[kind].tolist()


@pytest.mark.parametrize(
    ("kind", "key"), [("neighbours", "neighbours"), ("cascade", "cascade"), ("sets", "label_sets")]
)
def test_no_damage_to_a_new_part_ends_in_a_traceback(kind, key):
    content, rows = json.loads((KEPT / f"{kind}.json").read_bytes()), NEW.head(5)
    files = {"neighbours": {"reference": KEPT / "reference.parquet"}, "cascade": {"defer_to": rows}}.get(kind, {})
    refusals = []
    for node, name in [(content, key), *list_places(content[key])]:
        original = node[name]
        for node[name] in (None, "x", 0, [], True):
            try:
                Rule(SavedRule.from_json(json.dumps(content).encode())).apply(rows, **files).to_dict()
            except InputError as problem:
                refusals.append(problem.message)
        node[name] = original
    assert refusals and all(". " in message for message in refusals), "a cause and a remedy"
