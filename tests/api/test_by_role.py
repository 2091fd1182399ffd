"""Arrays by role give what the same columns in a table give, and what scikit-learn gives."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score

import errdash
from errdash.keywords import Keywords
from errdash.options import OPTIONS
from scripts import make_keywords

RANDOM = np.random.default_rng(0)
ROWS = 200
Y = RANDOM.integers(0, 3, ROWS)
LOGITS = RANDOM.normal(size=(ROWS, 3)) + 1.5 * np.eye(3)[Y]
P = softmax(LOGITS, axis=1)
ANIMALS = np.array(["dog", "cat", "emu"])
IS_ONE, OLD, NEW = (Y == 1).astype(int), P[:, 1], softmax(LOGITS + np.eye(3)[Y], axis=1)[:, 1]


class Tensor:
    """Like PyTorch's, it refuses to become an array while it tracks gradients or is on a GPU."""

    def __init__(self, values, state=frozenset({"gradients", "gpu"})):
        self.values, self.state = np.asarray(values), state
        self.dtype, self.ndim = self.values.dtype, self.values.ndim

    def detach(self):
        return Tensor(self.values, self.state - {"gradients"})

    def cpu(self):
        return Tensor(self.values, self.state - {"gpu"})

    def __array__(self, dtype=None, copy=None):
        assert not self.state
        return self.values


def models(*source, **keywords):
    return errdash.evaluate(*source, **keywords).to_dict()["models"]


@pytest.mark.parametrize(
    "given",
    [
        {"truth": Y, "probabilities": P},
        {"truth": Y.tolist(), "probabilities": P.tolist()},
        {"truth": Tensor(Y[:, None]), "logits": Tensor(LOGITS)},
        {"truth": list(map(Tensor, Y)), "logits": list(map(Tensor, LOGITS))},
        {"truth": np.eye(3)[Y], "probabilities": np.asfortranarray(P)},
        {"truth": list(ANIMALS[Y]), "probabilities": P, "classes": ANIMALS},
        {"truth": pd.Series(ANIMALS[Y], index=Y), "probabilities": pd.DataFrame(P, index=Y, columns=ANIMALS)},
        {"truth": Y, "probabilities": pd.DataFrame(P[:, ::-1], columns=[2, 1, 0])},
        {"source": pd.DataFrame({"pred": Y, "truth": Y[::-1]}), "truth": Y, "probabilities": P},
        {"source": pd.DataFrame({"gold": Y}), "truth": "gold", "probabilities": P},
        {"source": pd.DataFrame(P).add_prefix("p").assign(y=Y), "probabilities": pd.Index(["p0", "p1", "p2"])},
    ],
)
def test_every_container_gives_the_same_numbers(given):
    (found,) = models(**given)
    assert found["accuracy"]["value"] == pytest.approx(accuracy_score(Y, P.argmax(axis=1)))
    assert found["calibration"]["log_loss"]["value"] == pytest.approx(log_loss(Y, P))


def test_arrays_with_options_equal_a_table_with_them():
    sides = {"weight": RANDOM.uniform(1, 3, ROWS), "group": np.arange(ROWS) // 2, "fp_cost": RANDOM.uniform(1, 2, ROWS)}
    named = {"site": ANIMALS[RANDOM.integers(0, 3, ROWS)], "doubt": RANDOM.random(ROWS)}
    options = {"threshold": 0.3, "fn_cost": 4, "where": ["doubt < 0.9"], "variant": "doubt"}
    table = pd.DataFrame({"truth": IS_ONE, "score": OLD} | sides | named)
    columns = {name: name for name in ("truth", "score", *sides)}
    assert models(table, by="site", wrongness="doubt", **columns, **options) == models(
        truth=IS_ONE, score=OLD, by=table.site, wrongness={"doubt": named["doubt"]}, **sides, **options
    )


def test_dicts_name_models_that_are_paired(tmp_path):
    pd.DataFrame({"y_true": IS_ONE, "score": NEW}).to_csv(tmp_path / "second.csv", index=False)
    for result in (
        errdash.evaluate(truth=IS_ONE, score={"old": OLD, "new": NEW}, wrongness={"h": {"new": OLD, "old": NEW}}),
        errdash.evaluate({"old": pd.DataFrame({"y_true": IS_ONE, "score": OLD}), "new": tmp_path / "second.csv"}),
    ):
        found = result.to_dict()
        assert {one["name"]: one["positive"]["roc_auc"]["value"] for one in found["models"]} == pytest.approx(
            {"old": roc_auc_score(IS_ONE, OLD), "new": roc_auc_score(IS_ONE, NEW)}
        )
        assert found["pairings"][0]["paired"]


def test_a_missing_label_is_no_class_and_later_changes_to_the_arrays_do_not_count():
    chances = P.copy()
    result = errdash.evaluate(truth=[np.nan, *ANIMALS[Y][1:]], probabilities=chances, classes=ANIMALS)
    chances[:] = 1 / 3
    (found,) = result.to_dict()["models"]
    assert (found["rows"], found["classes"]) == (ROWS - 1, sorted(ANIMALS))
    assert found["calibration"]["log_loss"]["value"] == pytest.approx(log_loss(Y[1:], P[1:]))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "nothing to evaluate"),
        ({"truth": Y}, "nothing to evaluate"),
        ({"source": {}}, "nothing to evaluate"),
        ({"source": P}, "arrays go by role"),
        ({"truth": [], "pred": []}, "truth is empty"),
        ({"truth": Y, "score": {"a": OLD, "b": NEW[1:]}}, r"score\['b'\] has 199 rows, but truth has 200"),
        ({"truth": pd.Series(Y), "pred": pd.Series(Y)[::-1]}, "pred and truth have different indexes"),
        ({"source": pd.DataFrame({"y": Y})[::-1], "pred": pd.Series(Y)}, "different indexes"),
        ({"truth": Y, "pred": {"a": Y}, "confidence": {"b": OLD}}, "Name the same"),
        ({"truth": Y, "score": P}, "goes in probabilities or logits"),
        ({"truth": Y, "logits": [LOGITS[:150], LOGITS[150:]]}, "concatenate"),
        ({"truth": Y, "pred": iter(Y)}, "Cannot read pred"),
        ({"source": "file.csv", "truth": Y}, "must name columns"),
    ],
)
def test_bad_arrays_get_a_clear_error(given, message):
    with pytest.raises(errdash.InputError, match=message):
        errdash.evaluate(**given)


def test_the_typed_keywords_are_the_options():
    remedy = "Run: python -m scripts.make_keywords"
    assert list(Keywords.__annotations__) == list(OPTIONS), remedy
    assert make_keywords.TARGET.read_text(encoding="utf-8") == make_keywords.source(), remedy
