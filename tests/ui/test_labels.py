"""The Labels page as people use it: alone, in twos, across a restart, as a viewer, and without projects."""

import io
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from errdash.applying.sample import tabulate_sample
from errdash.projects import library
from errdash.schema.assignment import Roles
from errdash.study.study import Study
from errdash.ui import checked_files, labels, loading, new_files, session
from errdash.ui.access import VIEW_ONLY, find_access
from errdash.ui.files import File
from tests.support.checking import cards_of, mislabelled, queue_of, send
from tests.support.pages import text_of
from tests.support.projects import MAKER, OTHER, as_bytes, call, drop, go, link_of, restart, visit

FRAME = mislabelled()
ACCURACY = (FRAME.filter(like="prob_").idxmax(axis=1).str[5:] == FRAME.y_true).mean()


def keep(frame):
    return library.keep(Study((File.of("pets.csv", as_bytes(frame)).source({}, Roles()),)), "Pets", maker=MAKER)


def upload(frame=FRAME):
    return go(drop(visit(), {"pets.csv": frame}), "labels")


def again(app):
    return go(app, "labels")


def download(app, tabulate):
    tables = []
    call(app, lambda: tables.append(tabulate(session.evaluate())))
    return pd.read_csv(io.BytesIO(as_bytes(tables[0])), dtype=str)


def hand_in(app, table, receive=checked_files.add):
    app.session_state["next_page"] = "labels"
    return call(app, partial(receive, [File.of("checked.csv", as_bytes(table))]))


@pytest.fixture
def pets(folder):
    return keep(FRAME)


def test_the_first_verdict_keeps_a_project_that_outlives_a_refresh_and_a_restart(folder):
    app = upload()
    assert "Your first verdict keeps these files as a project" in queue_of(app)["where"] and not folder.exists()
    first, second, third, *_ = cards_of(app)
    assert send(app, first, first["suggested"])["has_moved"]
    send(app, second, second["given"])

    refreshed = visit("labels", **link_of(app))  # before the page has heard of the project
    assert "project" in link_of(refreshed) and len(library.list_projects()) == 1
    assert queue_of(app)["scopes"][0] in queue_of(refreshed)["scopes"]
    restart()
    later = visit("labels", **link_of(refreshed))
    assert queue_of(later)["deal"]["done"] == 2 and cards_of(later)[0]["id"] == third["id"]
    assert [card["id"] for card in queue_of(later)["behind"]] == [first["id"], second["id"]]
    assert "1 label changed" in text_of(later)


def test_the_line_above_each_page_switches_between_the_labels(pets):
    app = visit("labels", project=pets.view_token)
    for card in cards_of(app)[:6]:
        assert card["given"] == FRAME.y_true[card["number"] - 1]
        send(app, card, card["suggested"])
    corrected, given = (f"right on {share:.1%}" for share in (ACCURACY + 6 / len(FRAME), ACCURACY))
    assert "6 labels changed" in text_of(go(app, "overview")) and corrected in text_of(app)
    app.button("labels-off").click()
    assert given in text_of(go(app, "overview"))
    assert queue_of(again(app))["deal"]["done"] == 6
    app.button("labels-on").click()
    assert corrected in text_of(go(app, "overview")) and not pets.choices


def test_a_request_that_comes_twice_counts_once_and_undo_names_its_row(pets):
    app = visit("labels", project=pets.view_token)
    first, second, *_ = cards_of(app)
    for card in (first, first, second):
        send(app, card, None)
    assert len(pets.verdicts.verdicts) == 2
    for _ in range(2):
        send(app, first, None, "undo")
    assert [verdict.row_key for verdict in pets.verdicts.verdicts] == [f"id:r{second['number'] - 1}"]
    assert "no class “cow”" in send(app, first, "cow")["problem"]
    pets.delete()
    assert send(app, first, "cat")["problem"]


def test_two_people_get_different_rows_and_settle_a_disagreement(pets):
    one = visit("labels", project=pets.view_token)
    two = visit("labels", OTHER, project=pets.view_token, edit=pets.edit_token)
    assert not {card["id"] for card in cards_of(one)} & {card["id"] for card in cards_of(two)}
    card = cards_of(one)[0]
    send(one, card, card["suggested"])
    send(two, card, card["given"])
    people = {verdict.by for verdict in pets.verdicts.verdicts}
    assert len(people) == 2 and not any(secret[:6] in name for name in people for secret in (MAKER, OTHER))

    settling = visit("labels", project=pets.view_token, task="disagreements")
    assert "People disagree on 1 row" in text_of(settling) and "label changed" not in text_of(settling)
    (disputed,) = cards_of(settling)
    assert "You" in disputed["html"] and "Checker" in disputed["html"]
    assert "Who said what" in text_of(visit("labels", "c" * 32, project=pets.view_token, task="disagreements"))
    send(settling, disputed, card["suggested"], settles=True)
    assert "No disagreement is left" in text_of(again(settling)) and "1 label changed" in text_of(settling)
    for _ in range(2):
        send(settling, disputed, None, "undo", settles=True)
    assert len(pets.verdicts.disagreements) == 1


def test_a_viewer_gives_no_verdict_and_their_file_stays_out_of_the_project(pets):
    editor, viewer = visit("labels", project=pets.view_token), visit("labels", OTHER, project=pets.view_token)
    assert queue_of(viewer) is None and "is for viewing" in text_of(viewer)
    desk = editor.session_state["desks"][-1]
    desk.data = replace(desk.data, access=find_access(pets.view_token, OTHER, []))
    assert send(editor, cards_of(editor)[0], "cat") == {"problem": VIEW_ONLY}

    table = download(viewer, partial(labels._tabulate_checked, with_suspects=True))
    text = text_of(hand_in(viewer, table.head(3).assign(checked_label="cannot tell")))
    assert "No project holds 3 verdicts" in text and not pets.verdicts


def test_without_projects_the_file_goes_out_and_comes_back(folder, monkeypatch):
    monkeypatch.setenv("ERRDASH_PROJECTS", "off")
    app = upload()
    assert queue_of(app) is None and "Projects are switched off" in text_of(app)
    table = download(app, partial(labels._tabulate_checked, with_suspects=True))
    answers = FRAME.set_index("id").filter(like="prob_").idxmax(axis=1).str[5:]
    table["checked_label"] = table.id.map(answers)
    assert "No verdict was taken" in text_of(hand_in(app, table.assign(checked_label="cow")))
    assert f"{len(table)} labels changed" in text_of(hand_in(app, table, loading._add))  # on the Data page
    assert "Took 0 new verdicts" in text_of(hand_in(app, download(app, labels._tabulate_checked)))
    truth = download(app, labels._tabulate_truth)
    assert set(truth.id[truth.y_true != FRAME.y_true]) == set(table.id) and not folder.exists()


def test_another_browsers_upload_is_not_kept_by_a_verdict(folder):
    other = visit("labels", OTHER, **link_of(upload()))
    assert queue_of(other) is None and "Only whoever loaded “pets.csv” can keep it" in text_of(other)


def test_a_sample_is_judged_blind_and_gives_the_true_accuracy(pets):
    app = visit("labels", project=pets.view_token, task="sample")
    app.number_input("sample-size").set_value(80)
    app.button("draw-sample").click()
    again(call(again(app), partial(labels._draw, 0)))  # a double click
    assert len(pets.verdicts.draws) == queue_of(app)["deal"]["goal"] == 80
    desk, seen = app.session_state["desks"][-1], 0
    while cards := desk.answer({"held": []})["cards"]:
        for card in cards:
            row = FRAME.iloc[card["number"] - 1]
            assert card["suggested"] is None and row.site in card["html"]
            assert not any(word in card["html"] for word in ("prob_", "ed-class", "%"))
            assert [name for name in ("cat", "dog", "fox") if name in card["html"]] == [row.y_true]
            send(app, card, row.y_true)
            seen += 1
    text = text_of(again(app))
    assert seen == 80 and f"the true accuracy is {ACCURACY:.1%}" in text and "halve the margin" in text


def test_right_or_wrong_rows_are_graded_again(folder):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"correct": np.arange(100) % 5 > 0, "confidence": generator.uniform(size=100).round(3)})
    app = upload(frame)
    card = cards_of(app)[0]
    assert not frame.correct[card["number"] - 1] and "Grade of row" in card["html"]
    send(app, card, card["suggested"])
    assert "1 grade changed" in text_of(go(app, "overview")) and "81.0%" in text_of(app)


def test_several_labels_are_checked_one_at_a_time(folder):
    generator = np.random.default_rng(0)
    truth = generator.uniform(size=(200, 3)) < 0.4
    scores = 1 / (1 + np.exp(2 - 4 * truth + 2 * generator.normal(size=truth.shape)))
    frame = pd.DataFrame(truth.astype(int), columns=["y_cat", "y_dog", "y_fox"])
    frame[["prob_cat", "prob_dog", "prob_fox"]] = scores.round(4)
    project = keep(frame)
    cats = visit("labels", project=project.view_token, positive="cat")
    assert [label for label, _ in queue_of(cats)["classes"]] == ["not cat", "cat"]
    card = cards_of(cats)[0]
    send(cats, card, card["suggested"])
    assert [verdict.about for verdict in project.verdicts.verdicts] == ["cat"]
    assert not queue_of(visit("labels", project=project.view_token, positive="dog"))["behind"]


def test_a_link_cannot_name_a_file_of_verdicts(pets, tmp_path):
    pd.DataFrame({"id": ["r0"], "checked_label": ["fox"]}).to_csv(tmp_path / "private.csv", index=False)
    app = visit("labels", project=pets.view_token, checked=str(tmp_path / "private.csv"), to_check="5")
    assert queue_of(app)["deal"]["done"] == 0 and "changed" not in text_of(app)


def test_new_data_offers_rows_to_label_and_takes_them_back(folder):
    app = visit("new_data", **link_of(upload()), review_budget="0.1")
    new = FRAME.drop(columns="y_true")
    call(app, partial(new_files.add, [File.of("new.csv", as_bytes(new))]))
    assert "rows-to-label" in [button.key for button in go(app, "new_data").get("download_button")]

    def tabulate(evaluation):
        rule = new_files.save_rule_in_force(evaluation)
        return tabulate_sample(rule, new_files.decide_rows(evaluation.study.new_data, rule), 150)

    table = download(app, tabulate)
    table["checked_label"] = table.id.map(FRAME.set_index("id").y_true)
    call(app, partial(new_files.add, [File.of("labelled.csv", as_bytes(table))]))  # even on the zone for predictions
    assert "Observed on a drawn sample of 150 rows" in text_of(go(app, "new_data"))
