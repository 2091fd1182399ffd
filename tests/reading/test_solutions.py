"""A submission and its solution: which is which, how their rows pair, and what the rows without an answer count as."""

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.problems import InputError
from errdash.schema.assignment import Roles
from errdash.study.solutions import join_truth_files
from errdash.study.study import Source
from errdash.tables.load import load_text

N = 400
RANDOM = np.random.default_rng(0)
ROWS = np.arange(N)
Y = (RANDOM.random(N) < 0.35) * 1
P, Q = ((1 / (1 + np.exp(1.2 - 3 * Y + RANDOM.normal(0, spread, N)))).round(5) for spread in (1.2, 2))
HARD, OTHER = (P >= 0.5) * 1, (Q >= 0.5) * 1
IDS = np.array([f"r{row}" for row in ROWS])
SHUFFLE = RANDOM.permutation(N)
ALL = np.ones(N, bool)
ANSWERED = ROWS % 10 != 3


def table(**columns):
    return pd.DataFrame(columns)


def shuffled(**columns):
    return table(**columns).iloc[SHUFFLE]


@pytest.fixture
def judge(tmp_path, monkeypatch):
    """Save the tables as files of these names, and return each model's rows, accuracy and recall."""
    monkeypatch.chdir(tmp_path)

    def run(files, truth=None, index=False, **options):
        for name, frame in (files | ({} if truth is None else {"truth": truth})).items():
            frame.to_csv(f"{name}.csv", index=index)
        options |= {} if truth is None else {"truth_file": "truth.csv"}
        models = errdash.evaluate([f"{name}.csv" for name in files], **options).to_dict()["models"]
        return {m["name"]: (m["rows"], m["accuracy"]["value"], m["positive"]["recall"]["value"]) for m in models}

    return run


def expected(predicted=HARD, rows=ALL, answered=ALL):
    is_right = (predicted == Y) & answered
    return pytest.approx((rows.sum(), is_right[rows].mean(), is_right[rows & (Y == 1)].mean()))


def drop(**files):
    uploads = [load_text(frame.to_csv(index=False), f"{name}.csv") for name, frame in files.items()]
    return join_truth_files([Source.read(upload, Roles()) for upload in uploads])


FEATURES = {"Sex": RANDOM.integers(0, 2, N), "Fare": RANDOM.random(N).round(3) * 90, "Class": ROWS % 3 + 1}
USAGE = np.where(ROWS % 3, "Private", "Public")
PAIRS = [
    ("submission", table(id=IDS, Survived=HARD), "solution", shuffled(id=IDS, Survived=Y)),
    ("submission", table(id=IDS, target=HARD), "test_labels", shuffled(id=IDS, label=Y)),
    ("xgb", table(id=IDS, label=HARD), "gold", shuffled(id=IDS, label=Y)),
    ("preds", table(id=IDS, label=HARD), "test", shuffled(id=IDS, label=Y)),
    ("a", table(id=IDS, target=HARD), "b", shuffled(id=IDS, target=Y, Usage=USAGE)),
    ("a", table(id=IDS, Expected=HARD), "b", shuffled(id=IDS, Expected=Y, Usage=USAGE)),
    ("a", table(id=IDS, prediction=HARD), "b", shuffled(id=IDS, label=Y)),
    ("a", table(id=IDS, label=HARD), "b", shuffled(id=IDS, y_true=Y)),
    ("a", table(id=IDS, churn=P), "b", shuffled(id=IDS, churn=Y)),
    ("a", table(id=IDS, label=HARD, prob=P), "b", shuffled(id=IDS, label=Y)),
    ("solution", table(id=IDS, target=P), "answers", shuffled(id=IDS, target=Y)),
    ("gender_submission", table(id=IDS, Survived=HARD), "titanic", shuffled(id=IDS, Survived=Y, **FEATURES)),
    ("submission", table(id=IDS, target=HARD), "solution", shuffled(id=IDS, target=Y, Sex=FEATURES["Sex"])),
    ("a", table(id=IDS, y_true=np.where(ROWS % 7, Y, 1 - Y), y_prob=P), "new_labels", shuffled(id=IDS, label=Y)),
    ("a", table(id=IDS, label=np.where(ROWS % 7, Y, 1 - Y), prob=P), "gold", shuffled(id=IDS, label=Y)),
    ("a", table(id=IDS, churn=np.where(ROWS % 7, Y, 1 - Y), churn_prob=P), "gold", shuffled(id=IDS, churn=Y)),
    ("a", table(id=IDS, label=Y, p_0=1 - P, p_1=P), "gold", shuffled(id=IDS, label=Y)),
    ("a", table(id=[f"{row:03}" for row in ROWS], pred=HARD), "b", shuffled(id=ROWS * 1.0, label=Y)),
    ("a", table(patient=ROWS // 4, visit=ROWS % 4, p=P), "b", shuffled(patient=ROWS // 4, visit=ROWS % 4, y=Y)),
    (
        "submission",
        table(user_id=ROWS // 20, item_id=ROWS % 20, click=HARD),
        "solution",
        shuffled(item_id=ROWS % 20, user_id=ROWS // 20, click=Y),
    ),
    (
        "a",
        table(site=ROWS // 40, day=ROWS // 2 % 20, eye=ROWS % 2, pred=HARD),
        "b",
        shuffled(site=ROWS // 40, day=ROWS // 2 % 20, eye=ROWS % 2, label=Y),
    ),
    ("a", table(case_id=ROWS // 4, visit_no=ROWS % 4, p=P), "b", shuffled(case_id=ROWS // 4, visit=ROWS % 4, y=Y)),
    ("a", table(id=ROWS // 4, answer=ROWS % 4, p=P), "b", shuffled(id=ROWS // 4, answer=ROWS % 4, label=Y)),
    ("a", table(x=Q + ROWS, pred=HARD), "gold", shuffled(x=Q + ROWS, label=Y)),
]


@pytest.mark.parametrize("way", ["first", "second", "named"])
@pytest.mark.parametrize(("name", "submission", "other", "solution"), PAIRS)
def test_a_submission_joins_its_solution(judge, name, submission, other, solution, way):
    files = [(name, submission), (other, solution)]
    if way == "named":
        assert judge(dict(files[:1]), solution) == {name: expected()}
    else:
        assert judge(dict(files if way == "first" else files[::-1])) == {name: expected()}


@pytest.mark.parametrize("names", [("a", "b"), ("bert", "svm"), ("gold", "solution"), ("submission", "xgb")])
def test_where_nothing_says_which_is_the_truth_it_is_asked(names):
    sources = drop(**dict(zip(names, [table(id=IDS, label=HARD), shuffled(id=IDS, label=Y)], strict=True)))
    assert [(source.option, source.truth_file) for source in sources] == [("truth_file", None)] * 2
    assert "Nothing says which" in sources[0].question


@pytest.mark.parametrize(
    "files",
    [
        {"a": table(id=IDS, prediction=HARD), "b": table(id=IDS, prediction=OTHER)},
        {"a": table(id=IDS, prob=P), "b": table(id=IDS, pred=OTHER)},
        {"a": table(id=IDS, target=P), "submission": table(id=IDS, target=OTHER)},
        {"sample_submission": table(id=IDS, target=0), "submission": table(id=IDS, target=HARD)},
        {"sample_submission": table(id=IDS, target=ROWS % 2), "xgb": table(id=IDS, target=P)},
    ],
)
def test_one_model_is_never_the_truth_of_another(files):
    assert [bool(source.question) and source.truth_file is None for source in drop(**files)] == [True, True]


def test_several_models_stay_several(judge):
    both = {"a": expected(), "b": expected(OTHER)}
    assert judge({"a": table(id=IDS, y_true=Y, pred=HARD), "b": table(id=IDS, y_true=Y, pred=OTHER)}) == both
    assert judge({"a": table(id=IDS, y_true=Y, bert=HARD), "b": table(id=IDS, pred=OTHER)}) == both
    files = {"a": table(id=IDS, y=HARD), "solution": shuffled(id=IDS, y=Y), "b": shuffled(id=IDS, y=OTHER)}
    assert judge(files) == both


@pytest.mark.parametrize("order", [1, -1])
def test_a_solution_may_cover_some_rows(judge, order):
    files = [("a", table(idx=ROWS, prediction=HARD)), ("b", table(idx=ROWS, label=Y)[ANSWERED].sample(frac=1))]
    assert judge(dict(files[::order])) == {"a": expected(rows=ANSWERED)}


@pytest.mark.parametrize(
    "columns",
    [
        {"pred": HARD},
        {"pred": HARD == 1},
        {"prob": P},
        {"prob_0": 1 - P, "prob_1": P},
        {"pred": HARD, "confidence": np.maximum(P, 1 - P), "entropy": P * (1 - P)},
        {"prob": P, "fold": ROWS % 5},
        {"prob": P, "flag": ROWS % 2 == 0},
        {"prob": P, "patient_id": ROWS // 4},
        {"prob": P, "sample_weight": 1.0},
    ],
)
def test_a_row_without_a_prediction_is_wrong(judge, columns):
    files, truth = {"a": table(id=IDS, **columns)[ANSWERED]}, shuffled(id=IDS, label=Y)
    assert judge(files, truth) == {"a": expected(answered=ANSWERED)}
    assert judge(files, truth, unanswered="skip") == {"a": expected(rows=ANSWERED)}


@pytest.mark.parametrize("split", ["test", np.where(ROWS % 2, "test", "holdout")])
def test_beside_a_split_of_the_predictions_the_user_says_what_such_rows_are(judge, split):
    files, truth = {"a": table(id=IDS, prob=P, split=split)[ANSWERED]}, shuffled(id=IDS, label=Y)
    with pytest.raises(InputError, match="may be of another split"):
        judge(files, truth)
    assert judge(files, truth, unanswered="wrong") == {"a": expected(answered=ANSWERED)}


def test_each_stacked_model_lacks_its_own_rows(judge):
    stacked = pd.concat([table(id=IDS, model="m", prob=P)[ANSWERED], table(id=IDS, model="n", prob=Q)])
    assert judge({"a": stacked}, shuffled(id=IDS, label=Y)) == {"m": expected(answered=ANSWERED), "n": expected(OTHER)}


def test_each_seed_lacks_its_own_rows(judge):
    stacked = pd.concat([table(id=IDS, seed=seed, prob=P)[ANSWERED] for seed in (1, 2, 3)])
    assert judge({"a": stacked}, shuffled(id=IDS, label=Y))["a"][1] == pytest.approx(np.mean((HARD == Y) & ANSWERED))


def test_a_site_or_a_class_without_predictions_is_no_split(judge):
    is_home = ROWS < 300
    truth = shuffled(id=IDS, label=Y, site=np.where(is_home, "home", "abroad"))
    assert judge({"a": table(id=IDS, prob=P)[is_home]}, truth) == {"a": expected(answered=is_home)}


@pytest.mark.parametrize("size", [100, 300])
@pytest.mark.parametrize(
    ("name", "values"),
    [("split", ("test", "train")), ("Usage", ("Public", "Private")), ("is_train", (0, 1)), ("fold", (0, 1))],
)
def test_predictions_for_one_split_are_judged_on_it(judge, size, name, values):
    is_test = size > ROWS
    truth = shuffled(id=IDS, label=Y, **{name: np.where(is_test, *values)})
    files = {"a": table(id=IDS, prob=P)[is_test & ANSWERED]}
    assert judge(files, truth) == {"a": expected(rows=is_test, answered=ANSWERED)}


def test_rows_that_a_solution_ignores_do_not_count(judge):
    truth = shuffled(id=IDS, target=Y * ANSWERED, Usage=np.where(ANSWERED, USAGE, "Ignored"))
    assert judge({"a": table(id=IDS, target=P)}, truth) == {"a": expected(rows=ANSWERED)}


def test_a_small_part_of_the_truth_is_a_question(judge):
    is_test = ROWS % 4 == 0
    files, truth = {"a": table(id=IDS, prob=P)[is_test]}, shuffled(id=IDS, label=Y)
    with pytest.raises(errdash.InputError, match=r"Only 100 of the 400 rows.*--unanswered"):
        judge(files, truth)
    assert judge(files, truth, unanswered="skip") == {"a": expected(rows=is_test)}
    assert judge(files, truth, unanswered="wrong") == {"a": expected(answered=is_test)}


def test_files_that_share_out_the_truth_are_judged_on_their_parts(judge):
    is_test, scores = ROWS < 280, table(id=IDS, prob=P)
    judged = judge({"a": scores[is_test], "b": scores[~is_test]}, shuffled(id=IDS, label=Y))
    assert judged == {"a": expected(rows=is_test), "b": expected(rows=~is_test)}
    assert (
        judge({"a": scores[is_test]}, shuffled(id=IDS, label=Y), choose_on_file=["b.csv"], max_error=0.2)["a"][0] == 280
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "rows", "answered"),
    [
        (table(p=P), shuffled(y=Y), ALL, ALL),
        (shuffled(p=P), table(y=Y), ALL, ALL),
        (table(p=P[SHUFFLE]), shuffled(y=Y), ALL, ALL),  # reset on saving
        (shuffled(p=P), table(y=Y[SHUFFLE]), ALL, ALL),
        (table(p=P), table(y=Y)[ANSWERED], ANSWERED, ALL),
        (table(p=P)[ANSWERED], table(y=Y), ALL, ANSWERED),
        (table(p=P)[:300], table(y=Y), ALL, ROWS < 300),
        (table(p=P), table(y=Y)[:300], ROWS < 300, ALL),
    ],
)
def test_the_index_of_pandas(judge, ours, theirs, rows, answered):
    assert judge({"a": ours}, theirs, index=True) == {"a": expected(rows=rows, answered=answered)}


def test_row_numbers_that_the_model_cannot_confirm_are_a_question():
    noise = RANDOM.random(N)
    source = Source.read(load_text(table(p=noise).to_csv()), Roles(), load_text(shuffled(y=Y).to_csv()))
    truths = [source.with_roles(candidate.roles).models[0].truth.tolist() for candidate in source.candidates]
    assert source.option == "id" and truths == [Y.tolist(), Y[SHUFFLE].tolist()]


def test_a_shared_column_in_another_order_forbids_position(judge):
    with pytest.raises(errdash.InputError, match="“site” in another order"):
        judge({"a": table(site=ROWS % 5, p=P)}, shuffled(site=ROWS % 5, y_true=Y))
    assert judge({"a": table(site=ROWS % 5, p=P)}, table(site=ROWS % 5, y=Y)) == {"a": expected()}


def test_answers_are_no_part_of_a_key(judge):
    solution = pd.concat([shuffled(id=IDS, sick=Y, site=1), table(id=IDS[:1], sick=1 - Y[:1], site=1)])
    with pytest.raises(errdash.InputError, match="duplicate id “r0” different true labels"):
        judge({"a": table(id=IDS, sick=HARD, prob=P)}, solution)


def test_models_pair_by_a_key_of_several_columns():
    key = {"patient": ROWS // 4, "visit": ROWS % 4}
    models = {"a": table(**key, prob=P), "b": shuffled(**key, prob=Q).reset_index(drop=True)}
    (pairing,) = errdash.evaluate(models, truth_file=table(**key, label=Y)[::-1].reset_index(drop=True)).to_dict()[
        "pairings"
    ]
    assert (pairing["fixed"], pairing["broken"]) == (sum((HARD != Y) & (OTHER == Y)), sum((HARD == Y) & (OTHER != Y)))


def test_weights_that_unanswered_rows_lack_are_never_a_way_out(judge):
    weights = np.where(Y, 1.0, 5.0)
    files = {"a": table(id=IDS, prob=P, sample_weight=weights)[ANSWERED]}
    with pytest.raises(errdash.InputError, match="“sample_weight” is missing in 40 rows"):
        judge(files, shuffled(id=IDS, label=Y))
    accuracy = judge(files, shuffled(id=IDS, label=Y, sample_weight=weights))["a"][1]
    assert accuracy == pytest.approx(np.average((HARD == Y) & ANSWERED, weights=weights))


def test_labels_from_a_tuned_threshold_are_no_old_truth(judge):
    tuned = (P >= 0.3) * 1
    assert judge({"a": table(id=IDS, label=tuned, prob=P)}, shuffled(id=IDS, label=Y)) == {"a": expected(tuned)}
