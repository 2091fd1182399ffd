"""Answering and correcting on the Data page."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.browser import choose, settle, tile, upload, visit, wait_for_title
from tests.support.data import binary
from tests.support.kinds import graded
from tests.support.media import ROWS, png, predictions, zipped


def test_a_question_is_answered_with_one_click(page, server, tmp_path):
    frame = binary(400)
    flipped = frame.y_true.where(frame.index % 40 > 0, 1 - frame.y_true)
    frame = pd.DataFrame({"label_a": frame.y_true, "label_b": flipped, "p": frame.p})
    frame.to_csv(tmp_path / "two.csv", index=False)
    accuracy = f"{((frame.p >= 0.5) == flipped).mean():.1%}"
    page.goto(server.url)
    upload(page, tmp_path / "two.csv")
    card = page.locator('[class*="st-key-candidate"]').filter(has_text="label_b")
    expect(card).to_contain_text(accuracy)
    expect(page.get_by_test_id("stMain")).not_to_contain_text("--truth")
    settle(page)
    card.get_by_role("button").dblclick()
    expect(tile(page, "Accuracy")).to_have_text(accuracy)


def test_a_solution_joins_the_waiting_submission(page, server, tmp_path):
    frame = binary(200).assign(id=[f"r{row}" for row in range(200)])
    frame[["id", "p"]].to_csv(tmp_path / "submission.csv", index=False)
    frame[["id", "y_true"]].iloc[::-1].to_csv(tmp_path / "solution.csv", index=False)
    page.goto(server.url)
    upload(page, tmp_path / "submission.csv")
    wait_for_title(page, "Data")
    upload(page, tmp_path / "solution.csv")
    expect(tile(page, "Accuracy")).to_have_text(f"{((frame.p >= 0.5) == frame.y_true).mean():.1%}")


def test_a_separator_mends_a_file_that_did_not_load(page, server, tmp_path):
    (tmp_path / "odd.csv").write_text("y_true^y_pred^note, free\n" + "a^a^x, y\nb^a^x, y\n" * 10 + "b^b^x, y, z\n" * 5)
    page.goto(server.url)
    upload(page, tmp_path / "odd.csv")
    expect(page.locator(".ed-warning")).to_contain_text("separator")
    settle(page)
    page.get_by_role("combobox", name="Separator").press_sequentially("^")
    page.keyboard.press("Enter")
    expect(tile(page, "Accuracy")).to_have_text("60.0%")


@pytest.mark.thorough
def test_grades_and_a_type_are_corrected(page, load):
    frame = graded().assign(ward=np.arange(400) % 3, second=lambda f: f.correct.shift(fill_value=0))
    load(quiz=frame.assign(second=frame.second.where(frame.index > 50, 0)))
    visit(page, "Data")
    page.get_by_text("Change the column roles").click()
    choose(page, "Right or wrong", "second")
    page.get_by_role("button", name="Apply roles").click()
    expect(page.locator(".ed-pairs")).to_contain_text("Right or wrong“second”")
    settle(page)
    page.get_by_text("First rows").click()
    choose(page, "Side column", "ward · number")
    choose(page, "Read it as", "text")
    page.get_by_role("button", name="Change its type").click()
    expect(page.locator(".ed-pairs")).to_contain_text("“subject” and “ward”")


@pytest.mark.thorough
def test_a_folder_names_its_models(page, server, tmp_path):
    for run in "ab":
        (tmp_path / "runs" / run).mkdir(parents=True)
        binary().to_csv(tmp_path / "runs" / run / "test.csv", index=False)
    page.goto(server.url)
    page.get_by_text("choose a folder").click()
    upload(page, tmp_path / "runs", within=".st-key-folder-zone")
    wait_for_title(page, "Overview")
    visit(page, "Data")
    for name in ("a/test.csv", "b/test.csv"):
        expect(page.get_by_test_id("stMain")).to_contain_text(name)


@pytest.mark.thorough
def test_pasted_text_that_fails_stays_to_be_mended(page, server):
    text = "y_true,y_pred\n" + "a,a\nb,a\n" * 10 + "b,b,b"
    page.goto(server.url)
    page.get_by_text("Or paste a table").click()
    page.get_by_role("textbox", name="Table").fill(text)
    page.get_by_role("button", name="Read this table").click()
    expect(page.locator(".ed-warning")).to_contain_text("3 cells")
    expect(page.locator("textarea[aria-label='Table']")).to_have_value(text)


def test_pictures_are_dropped_in_removed_and_forgotten(page, server, tmp_path):
    pictures = {f"{row % 2}/{row // 2}.png": png(row) for row in range(ROWS)}
    for path, content in pictures.items():
        (tmp_path / "photos" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "photos" / path).write_bytes(content)
    (tmp_path / "half.zip").write_bytes(zipped(dict(list(pictures.items())[:20])))
    predictions(path=list(pictures), note=[f"n{row}" for row in range(ROWS)]).to_csv(tmp_path / "net.csv", index=False)
    main, roles = page.get_by_test_id("stMain"), page.locator(".ed-pairs")
    page.goto(server.url)
    upload(page, tmp_path / "half.zip")
    expect(main).to_contain_text("half.zip · 20 pictures")
    settle(page)
    upload(page, tmp_path / "net.csv")
    wait_for_title(page, "Overview")
    visit(page, "Data")
    expect(main).to_contain_text("20 of 40 pictures are missing")
    page.locator('[class*="st-key-attachment"]').get_by_role("button", name="Remove").click()
    expect(main).to_contain_text("were not found")
    settle(page)
    page.get_by_text("Or paste a table").click()
    upload(page, tmp_path / "photos", within=".st-key-folder-zone")
    wait_for_title(page, "Overview")
    visit(page, "Data")
    expect(main).to_contain_text("photos · 40 pictures")
    expect(main).not_to_contain_text("are missing")
    page.get_by_text("Change the column roles").click()
    choose(page, "Text", "note")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Apply roles").click()
    expect(roles).to_contain_text("Text“note”")
    expect(roles).to_contain_text("Pictures“path”")
    settle(page)
    page.get_by_role("button", name="Forget this data").click()
    expect(page.get_by_text("This deletes what you uploaded")).to_contain_text("“half.zip”, “net.csv”, “photos”")
    page.get_by_role("button", name="Forget it now").click()
    expect(main).not_to_contain_text("40 pictures")
