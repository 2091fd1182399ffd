"""Nothing is lost to a colleague, a refresh or a quick hand, and what is forgotten is gone."""

import re
import sys

import pytest
from playwright.sync_api import expect

from tests.support.browser import open_example, page_link, serving, settle, tile, upload, visit, wait_for_title
from tests.support.data import binary


def main(page):
    return page.get_by_test_id("stMain")


def removes(page):
    return page.get_by_role("button", name="Remove")


def forget(page, names):
    page.get_by_role("button", name="Forget this data").click()
    expect(page.get_by_text("This deletes what you uploaded")).to_contain_text(f"has a link: {names}. Other")
    page.get_by_role("button", name="Forget it now").click()
    expect(page).not_to_have_url(re.compile("data="))


@pytest.fixture
def colleague(new_page):
    return new_page()


def test_a_colleagues_remove_changes_nothing_for_the_owner(page, colleague, load):
    load(first=binary(), second=binary(seed=1))
    colleague.goto(page.url)
    visit(colleague, "Data")
    removes(colleague).first.click()
    expect(main(colleague)).to_contain_text("The pages now show “second”")
    settle(colleague)
    removes(colleague).click()
    expect(colleague.locator(".ed-hero")).to_be_visible()
    page.reload()
    expect(main(page)).to_contain_text("“first” is right on")
    colleague.reload()
    colleague.get_by_role("button", name="Undo the removal").click()
    expect(main(colleague)).to_contain_text("second.csv")


def test_forget_frees_every_version_but_a_colleagues_own_file(page, colleague, load, tmp_path):
    for name in ("theirs", "later"):
        binary(seed=2).to_csv(tmp_path / f"{name}.csv", index=False)
    load(removed=binary(), kept=binary(seed=1))
    links = [page.url]
    colleague.goto(page.url)
    visit(colleague, "Data")
    upload(colleague, tmp_path / "theirs.csv")
    wait_for_title(colleague, "Overview")

    visit(page, "Data")
    removes(page).first.click()
    expect(removes(page)).to_have_count(1)
    settle(page)
    links.append(page.url)
    upload(page, tmp_path / "later.csv")
    wait_for_title(page, "Overview")
    links.append(page.url)
    page.goto(links[1])
    forget(page, "“kept.csv”, “later.csv”, “removed.csv”")
    page.go_back()
    expect(page.locator(".ed-warning")).to_contain_text("were deleted")
    for link in links:
        page.goto(link)
        expect(page.locator(".ed-warning")).to_contain_text("were deleted")

    colleague.reload()
    expect(main(colleague)).to_contain_text("Someone deleted 2 files")
    expect(main(colleague)).to_contain_text("“theirs” is right on")
    colleague.goto(colleague.url.replace("model=theirs", "model=kept"))
    expect(main(colleague)).to_contain_text("The model “kept” is not in this data. The pages show “theirs”.")


def test_only_the_uploader_can_delete_a_file_and_is_told_which(page, colleague, load, tmp_path):
    binary(seed=1).to_csv(tmp_path / "theirs.csv", index=False)
    load(mine=binary())
    colleague.goto(page.url)
    visit(colleague, "Data")
    expect(colleague.get_by_role("button", name="Forget this data")).to_have_count(0)
    upload(colleague, tmp_path / "theirs.csv")
    wait_for_title(colleague, "Overview")
    visit(colleague, "Data")
    removes(colleague).first.click()
    expect(removes(colleague)).to_have_count(1)
    settle(colleague)
    forget(colleague, "“theirs.csv”")

    page.reload()
    expect(main(page)).to_contain_text("“mine” is right on")
    visit(page, "Data")
    (secret,) = [cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "errdash_browser"]
    assert secret not in page.url + page.content() + page.evaluate("document.cookie")
    forget(page, "“mine.csv”")


def test_a_link_does_not_lead_to_a_removed_file(page, colleague, load):
    load(private=binary(), public=binary(seed=1))
    visit(page, "Data")
    removes(page).first.click()
    expect(removes(page)).to_have_count(1)
    settle(page)
    colleague.goto(page.url)
    wait_for_title(colleague, "Data")
    expect(main(colleague)).to_contain_text("public.csv")
    expect(colleague.get_by_role("button", name="Undo the removal")).to_have_count(0)
    assert "private.csv" not in colleague.content()
    page.reload()
    page.get_by_role("button", name="Undo the removal").click()
    expect(main(page)).to_contain_text("private.csv")


def test_a_double_click_removes_one_file(page, load):
    load(a=binary(), b=binary(), c=binary())
    visit(page, "Data")
    removes(page).nth(1).hover()
    for click in (1, 2):  # the next card is under the pointer in time for the second click
        page.mouse.down(click_count=click)
        page.mouse.up(click_count=click)
        expect(removes(page)).to_have_count(2)
        settle(page)
        removes(page).nth(1).hover()
    visit(page, "Overview")
    visit(page, "Data")
    expect(removes(page)).to_have_count(2)


def test_an_upload_that_fails_says_so_and_loads_nothing(page, server, tmp_path):
    for name in ("first", "second"):
        binary().to_csv(tmp_path / f"{name}.csv", index=False)
    page.route(re.compile("name=second"), lambda route: route.abort())
    page.goto(server.url)
    upload(page, tmp_path / "first.csv", tmp_path / "second.csv")
    expect(page.get_by_role("alert")).to_contain_text("“second.csv” did not arrive")
    settle(page)
    upload(page, tmp_path / "first.csv")
    wait_for_title(page, "Overview")
    visit(page, "Data")
    expect(removes(page)).to_have_count(1)


def test_a_file_can_be_dropped(page, server):
    page.goto(server.url)
    dragged = page.evaluate_handle(
        "(text) => { const held = new DataTransfer(); held.items.add(new File([text], 'dropped.csv')); return held; }",
        binary().to_csv(index=False),
    )
    page.locator(".st-key-drop-zone .ed-zone").dispatch_event("drop", {"dataTransfer": dragged})
    expect(main(page)).to_contain_text("“dropped” is right on")


def test_a_refused_paste_keeps_its_text(page, server):
    page.goto(server.url)
    page.get_by_text("Or paste a table").click()
    page.get_by_role("textbox", name="Table").fill("y_true,y_pred")
    page.get_by_role("button", name="Read this table").click()
    expect(page.get_by_role("alert")).to_be_visible()
    settle(page)
    expect(page.get_by_role("textbox", name="Table")).to_have_value("y_true,y_pred")
    assert "job=" not in page.url


HELD_READER = """
import pathlib, sys, time
from errdash import cli
from errdash.tables import load
read, gate = load.load_bytes, pathlib.Path(sys.argv[1])
def held(*given):
    while not gate.exists():
        time.sleep(0.05)
    return read(*given)
load.load_bytes = held
cli.main(["--no-browser", "--port", sys.argv[2]])
"""


def test_a_refresh_while_a_file_is_read_picks_it_up_in_that_browser_only(page, colleague, tmp_path):
    binary().to_csv(tmp_path / "slow.csv", index=False)
    with serving(command=[sys.executable, "-c", HELD_READER, str(tmp_path / "gate")]) as server:
        page.goto(server.url)
        upload(page, tmp_path / "slow.csv")
        expect(page).to_have_url(re.compile("job="))
        link = page.url
        page.reload()
        expect(main(page)).to_contain_text("Reading…")
        (tmp_path / "gate").touch()
        expect(main(page)).to_contain_text("“slow” is right on")
        assert "job=" not in page.url
        colleague.goto(link)
        expect(colleague.locator(".ed-hero")).to_be_visible()
        expect(main(colleague)).to_contain_text("is not here for this browser")


def test_back_passes_a_finished_job(page, load, tmp_path):
    load(first=binary())
    binary(seed=1).to_csv(tmp_path / "second.csv", index=False)
    visit(page, "Data")
    upload(page, tmp_path / "second.csv")
    wait_for_title(page, "Overview")
    entries = page.evaluate("history.length")
    page.go_back()
    wait_for_title(page, "Data")
    expect(removes(page)).to_have_count(1)
    expect(page).not_to_have_url(re.compile("job=|revision="))
    page.go_forward()
    expect(main(page)).to_contain_text("“second” is right on")
    assert page.evaluate("history.length") == entries


def test_a_refresh_during_an_upload_says_so(page, server, tmp_path):
    binary().to_csv(tmp_path / "cut.csv", index=False)
    page.route("**/errdash/upload/**", lambda route: None)  # it never gets an answer
    page.goto(server.url)
    with page.expect_request("**/errdash/upload/**"):
        upload(page, tmp_path / "cut.csv")
    page.reload()
    expect(page.get_by_text("before your file had arrived")).to_be_visible()


@pytest.mark.thorough
def test_a_page_in_a_new_tab_has_the_data(page, load):
    load(first=binary())
    with page.context.expect_page() as opened:
        page_link(page, "Classification").click(button="middle")
    wait_for_title(opened.value, "Classification")
    expect(tile(opened.value, "True positives")).to_have_text(tile(page, "True positives").inner_text())
    with page.context.expect_page() as opened:
        page_link(page, "Data").click(button="middle")
    wait_for_title(opened.value, "Data")


@pytest.mark.thorough
def test_the_reports_text_survives_a_refresh_and_reaches_a_colleague(page, colleague, load):
    load(first=binary())
    visit(page, "Report")
    page.get_by_role("textbox", name="Title").fill("Q3 & après")
    page.locator(".st-key-section-calibration label").click()
    expect(page).to_have_url(re.compile("sections="))
    page.get_by_role("textbox", name="Note").fill("Still typing")
    expect(page).to_have_url(re.compile("note="))
    page.reload()
    colleague.goto(page.url)
    for tab in (page, colleague):
        expect(tab.get_by_role("textbox", name="Title")).to_have_value("Q3 & après")
        expect(tab.get_by_role("textbox", name="Note")).to_have_value("Still typing")
        expect(tab.get_by_role("checkbox", name="Calibration", exact=True)).not_to_be_checked()


def test_typing_and_downloading_at_once_gives_one_fresh_file(page, load):
    load(first=binary())
    visit(page, "Report")
    files = []
    page.on("download", lambda file: files.append(file))
    for attempt in range(14):
        page.get_by_role("textbox", name="Note").fill(f"Draft {attempt}.")
        with page.expect_download() as started:
            page.locator(".st-key-download-report button").click(delay=attempt * 10)
        assert f"Draft {attempt}." in started.value.path().read_text(encoding="utf-8")
    visit(page, "Overview")
    assert len(files) == 14 and files[0].suggested_filename.endswith("report.html")
    assert page.request.get(files[0].url).status == 404


@pytest.mark.thorough
def test_quick_clicks_on_a_stepper_all_count(page, server):
    open_example(page, server.url, "digits")
    visit(page, "Calibration")
    page.get_by_test_id("stPopoverButton").filter(has_text="Bins").click()
    field = page.get_by_role("spinbutton", name="Number of bins")
    expect(field).to_have_value("15")
    wanted = 15 + 12
    for click in range(12):
        page.get_by_test_id("stNumberInputStepUp").click(delay=click * 10)
    expect(page).to_have_url(re.compile(f"bins={wanted}"))
    expect(field).to_have_value(str(wanted))
