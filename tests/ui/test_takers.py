"""The Rejection page's question: who takes the doubtful rows?"""

from pathlib import Path

import errdash
from errdash.cli import main
from errdash.projects import library
from errdash.ui import keeping
from errdash.ui.takers import LABELS, MODEL, PERSON
from tests.evaluation.test_cascade import draw_scores
from tests.support.pages import explorers, opened, text_of
from tests.support.projects import OTHER, as_bytes, call, click, drop, go, link_of, run, visit, weekly

EXAMPLES = Path(errdash.__file__).parent / "examples"
QUIZ = [EXAMPLES / "quiz-small.csv", EXAMPLES / "quiz-large.csv"]


def find_control(app, key):
    return next((group for group in app.get("button_group") if group.key == key), None)


def pick(app, key, option):
    find_control(app, key).set_value(option)
    return run(app)


def test_only_the_takers_that_the_files_allow_are_offered(stored):
    assert find_control(opened("rejection", stored(QUIZ[0])), "taker") is None
    assert find_control(opened("rejection", stored(QUIZ)), "taker").options == [PERSON, MODEL]
    others = {"first": weekly(1), "other rows": weekly(2, 150)}
    assert find_control(opened("rejection", stored(others)), "taker").options == [PERSON, LABELS]


def test_a_cascade_is_in_the_link_and_each_taker_keeps_its_own_guarantee(stored):
    app = pick(opened("rejection", stored(QUIZ), max_error="0.2"), "taker", MODEL)
    assert "the fewest deferred to match the better model" in text_of(app)
    assert "review" not in f"{text_of(app)} {explorers(app)}".lower()
    app.toggle("has-prices").set_value(True)
    run(app).number_input("price-1").set_value(20)
    link = link_of(pick(run(app), "reject-way", "Guarantee"))
    assert link["max_error"] != "0.2"

    second_visitor = opened("rejection", link.pop("data"), **link)
    assert "the cascade is wrong on at most" in text_of(second_visitor)
    assert "at 20 for “quiz-large”" in str(explorers(second_visitor))

    assert "Cascade:" not in text_of(click(app, "taker-off"))
    assert link_of(pick(app, "reject-way", "Guarantee"))["max_error"] == "0.2"
    assert pick(app, "taker", MODEL).number_input("price-1").value == 20


def test_settings_of_another_model_or_file_do_no_harm(stored):
    handle = stored(QUIZ)
    waiting = opened(
        "rejection", handle, model="quiz-large", defer_to="quiz-large", set_coverage="0.9", price='["x=1"]'
    )
    assert find_control(waiting, "taker").value == PERSON
    waiting.selectbox("model").select("quiz-small")
    assert "get the answer of “quiz-large”" in text_of(run(waiting))

    stale = opened("rejection", handle, defer_to="gone", max_error="0.3")
    assert "“gone” is not in this data" in text_of(stale)
    assert link_of(stale) == {"data": handle}


def test_label_sets_put_the_reject_rule_aside(stored):
    app = pick(opened("rejection", stored(weekly(1)), review_budget="0.2"), "taker", LABELS)
    assert "Label sets: 95% coverage" in text_of(app)
    assert "Review:" not in text_of(app)
    assert link_of(pick(pick(app, "taker", PERSON), "reject-way", "Review budget"))["review_budget"] == "0.2"


def test_a_project_keeps_the_cascade_while_its_model_is_in_view(folder, tmp_path, capsys):
    app = go(drop(visit(), {"large.csv": weekly(1), "small.csv": weekly(2)}), "data")
    app = go(call(app, keeping._keep), "rejection")
    app.selectbox("model").select("small")
    pick(run(app), "taker", MODEL)
    (project,) = library.list_projects()
    assert project.choices == {"defer_to": "large"}
    assert "get the answer of “large”" in text_of(visit("overview", OTHER, project=project.view_token))

    (tmp_path / "newer.csv").write_bytes(as_bytes(weekly(3)))
    assert main(["report", str(tmp_path / "newer.csv"), "--project", str(project.folder)]) == 0
    assert "since “large” is not in view" in " ".join(" ".join(capsys.readouterr()).split())
    result = errdash.evaluate(project=project.folder, baseline="large").to_dict()
    assert [model["cascade"] and model["cascade"]["to"] for model in result["models"]] == [None, "large"]


def test_a_bands_tiles_count_unanswered_rows_as_reviewed(stored):
    rows, _ = draw_scores()
    chances, is_positive = rows["y_prob"], rows["y_true"] == 1
    (explorer,) = explorers(opened("rejection", stored(rows), band="0.3,0.7"))
    passing, flagging = (handle["current"][2] for handle in explorer["handles"])
    assert passing == [str((chances < 0.3).sum()), str(((chances < 0.3) & is_positive).sum())]
    assert flagging == [str((chances >= 0.7).sum()), str(((chances >= 0.7) & ~is_positive).sum())]


def test_a_cascade_that_saves_nothing_says_so_and_a_better_variant_is_one_click_away(stored):
    app = pick(opened("rejection", stored(QUIZ)), "taker", MODEL)
    assert "only with every row deferred, so it saves nothing" in text_of(app)
    share = errdash.evaluate(QUIZ, defer_to="quiz-large", variant="entropy").metrics["deferred_share"].value
    assert f"With “entropy” as the scoring variant, deferring {share:.1%} is enough" in text_of(app)
    app = click(app, "thriftier-variant")
    assert f"With {share:.1%} of the rows deferred" in str(explorers(app))
    assert "saves nothing" not in text_of(app)


def test_error_detection_speaks_of_deferring_under_a_cascade(stored):
    text = text_of(opened("error_detection", stored(QUIZ), defer_to="quiz-large"))
    assert "picking what to defer" in text and "picking what to review" not in text
