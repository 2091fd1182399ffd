"""The main journeys through the dashboard, in Chromium."""

import json

import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy.stats import entropy
from sklearn.metrics import roc_auc_score

import errdash
from tests.support.browser import PAGES, choose, click_plot, open_example, settle, tile, upload, visit, wait_for_title
from tests.support.data import HOSTILE, binary, multiclass, with_sides


def main(page):
    return page.get_by_test_id("stMain")


def download(page, selector):
    with page.expect_download() as started:
        page.locator(selector).first.click()
    return started.value.path()


def test_numbers_follow_label_variant_and_threshold(page, load):
    frame = multiclass()
    load(animals=frame)
    expect(tile(page, "Accuracy")).to_have_text(f"{(frame.y_true == frame.y_pred).mean():.1%}")
    for label in ("cat", "bee"):
        choose(page, "Positive label", label)
        expect(main(page)).to_contain_text(f"ROC-AUC {roc_auc_score(frame.y_true == label, frame[label]):.3f}")
        expect(tile(page, "True positives")).to_have_text(
            str(((frame.y_true == label) & (frame.y_pred == label)).sum())
        )

    choose(page, "Scoring variant", "Entropy")
    page.get_by_text("Catching errors", exact=True).click()
    area = roc_auc_score(frame.y_true != frame.y_pred, entropy(frame.iloc[:, :4], axis=1))
    expect(main(page)).to_contain_text(f"Error ROC-AUC of “Entropy”: {area:.3f}")

    visit(page, "Classification")
    page.locator(".ed-typed").fill("0.123")
    page.keyboard.press("Enter")
    false_alarms = str(((frame.bee >= 0.123) & (frame.y_true != "bee")).sum())
    expect(tile(page, "False positives")).to_have_text(false_alarms)
    for title in PAGES:
        visit(page, title)
        expect(page.get_by_test_id("stException")).to_have_count(0)
    visit(page, "Overview")
    expect(tile(page, "False positives")).to_have_text(false_alarms)


def test_the_overview_fits_a_small_laptop_and_a_phone(new_page, server):
    page = new_page(viewport={"width": 1366, "height": 768})
    open_example(page, server.url, "digits")
    boxes = [chart.bounding_box() for chart in page.locator(".ed-chart").all()]
    assert len(boxes) == 4 and all(box["y"] + box["height"] < 680 for box in boxes)
    phone = new_page(viewport={"width": 390, "height": 800})
    phone.goto(page.url)
    wait_for_title(phone, "Overview")
    assert main(phone).evaluate("(node) => node.scrollWidth <= node.clientWidth")
    opener = phone.get_by_test_id("stExpandSidebarButton")
    opener.click()
    visit(phone, "Calibration")
    opener.click()  # there only while the sidebar is closed
    choose(phone, "Scoring variant", "Entropy")
    expect(opener).to_be_visible()


@pytest.mark.thorough
def test_a_failed_upload_loses_nothing(page, load, tmp_path):
    load(kept=binary())
    visit(page, "Data")
    (tmp_path / "empty.csv").write_text("")
    upload(page, tmp_path / "empty.csv")
    expect(page.get_by_role("alert")).to_contain_text("empty.csv")
    visit(page, "Overview")
    expect(main(page)).to_contain_text("“kept” is right on")


@pytest.mark.thorough
def test_correcting_a_role_and_joining_a_truth_file(page, server, tmp_path):
    frame = binary(200).assign(
        id=[f"r{row}" for row in range(200)], second_opinion=lambda f: f.y_true.shift(fill_value=0)
    )
    frame[["id", "p"]].to_csv(tmp_path / "submission.csv", index=False)
    frame[["id", "y_true", "second_opinion"]].iloc[::-1].to_csv(tmp_path / "solution.csv", index=False)
    page.goto(server.url)
    upload(page, tmp_path / "submission.csv")
    expect(page.locator(".ed-warning")).to_contain_text("truth")
    upload(page, tmp_path / "solution.csv", within=".st-key-source-0")
    expect(tile(page, "Accuracy")).to_have_text(f"{((frame.p >= 0.5) == frame.y_true).mean():.1%}")

    visit(page, "Data")
    page.get_by_text("Change the column roles").click()
    choose(page, "True label", "second_opinion")
    page.get_by_role("button", name="Apply roles").click()
    expect(page.locator(".ed-pairs")).to_contain_text("“second_opinion” in “solution.csv”")
    visit(page, "Overview")
    expect(tile(page, "Accuracy")).to_have_text(f"{((frame.p >= 0.5) == frame.second_opinion).mean():.1%}")


@pytest.mark.thorough
def test_pasted_text_and_the_sheet_picker(page, server, tmp_path):
    page.goto(server.url)
    page.get_by_text("Or paste a table").click()
    page.get_by_role("textbox", name="Table").fill("actual\tpredicted\na\ta\nb\ta\nb\tb\na\ta")
    page.get_by_role("button", name="Read this table").click()
    expect(tile(page, "Accuracy")).to_have_text("75.0%")

    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, 3), (book.create_sheet("June"), 5)):
        for row in [("y_true", "y_pred"), *[("a", "b"), ("b", "b")] * rows]:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    visit(page, "Data")
    upload(page, tmp_path / "book.xlsx")
    expect(main(page)).to_contain_text("“book” is right on 50.0% of 6 rows")
    visit(page, "Data")
    choose(page, "Sheet", "June")
    expect(main(page)).to_contain_text("book.xlsx · 10 rows")


@pytest.mark.thorough
def test_rejection_and_compare(page, load):
    first = binary(3000)
    second = first.assign(p=first.p.where(first.index % 4 > 0, 1 - first.p))
    expected = errdash.evaluate([first, second], max_error=0.05).to_dict()
    load(first=first, second=second)
    visit(page, "Rejection")
    expect(tile(page, "Sent to review")).to_have_text("300")
    page.get_by_text("Guarantee", exact=True).click()
    expect(page.get_by_role("spinbutton", name="Errors at most")).to_have_value("10")
    page.get_by_role("spinbutton", name="Errors at most").fill("5")
    page.keyboard.press("Enter")
    expect(main(page)).to_contain_text(expected["models"][0]["guarantee"]["rule"])
    expect(tile(page, "Accepted")).to_have_text(f"{expected['models'][0]['rejection']['accepted']:,}")

    visit(page, "Compare")
    expect(main(page)).to_contain_text("“first” is best on accuracy")
    expect(tile(page, "Broken")).to_have_text(str(expected["pairings"][0]["broken"]))
    tile(page, "Fixed").click()
    page.get_by_role("dialog").locator(".ed-open").first.wait_for()
    settle(page)
    assert len(pd.read_csv(download(page, ".st-key-rows-csv button"))) == expected["pairings"][0]["fixed"]
    page.keyboard.press("Escape")

    visit(page, "Report")
    results = json.loads(download(page, ".st-key-download-json button").read_text())
    assert results["models"][0]["guarantee"] == expected["models"][0]["guarantee"]
    page.get_by_role("textbox", name="Title").fill("Board pack")
    page.keyboard.press("Enter")
    expect(page.locator(".ed-lead").first).to_have_text("Board pack")
    settle(page)
    assert "<h1>Board pack</h1>" in download(page, ".st-key-download-report button").read_text(encoding="utf-8")


@pytest.mark.thorough
def test_from_a_weak_spot_to_its_rows_to_the_filtered_overview(page, load):
    frame = with_sides()
    spot = errdash.evaluate(frame).to_dict()["models"][0]["weak_spots"]["slices"][0]
    load(sides=frame)
    visit(page, "Failures")
    expect(page.locator(".st-key-spot-0")).to_contain_text(spot["where"])
    page.locator(".st-key-spot-rows-0 button").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"{spot['rows']:,} rows, ")
    settle(page)
    rows = pd.read_csv(download(page, ".st-key-rows-csv button"))
    assert len(rows) == spot["rows"] and set(rows.site) == {"C"}
    page.locator(".st-key-filter-rows button").click()
    expect(page.locator(".st-key-policy-part-filter")).to_be_visible()
    settle(page)
    visit(page, "Overview")
    expect(page.locator(".st-key-policy-part-filter")).to_contain_text(spot["where"])
    expect(tile(page, "Accuracy")).to_have_text(f"{1 - spot['error_rate']['value']:.1%}")
    page.get_by_role("button", name="Show all rows").click()
    expect(main(page)).to_contain_text("of 8,000 rows (95%")

    visit(page, "Classification")
    page.get_by_text("Confusion matrix, and further figures").click()
    click_plot(page, "matrix", 0, 1)
    missed = ((frame.y_true == 1) & (frame.p < 0.5)).sum()
    expect(main(page)).to_contain_text(f"{missed:,} rows, the most confident mistakes first")


@pytest.mark.thorough
def test_a_learned_variant_survives_a_click_and_joins_the_leaderboard(page, server):
    open_example(page, server.url, "digits")
    visit(page, "Error detection")
    page.get_by_text("Learn to predict the errors", exact=True).click()
    page.get_by_role("button", name="Learn", exact=True).click()
    expect(page.get_by_role("progressbar")).to_be_attached()
    choose(page, "Rank and test by", "AUGRC")
    expect(page.locator(".st-key-leaderboard tbody tr").first).to_contain_text("learned")
    expect(main(page)).to_contain_text("“learned” catches errors better than “Confidence”")
    expect(page.locator(".st-key-leaderboard tbody").first.locator("tr")).to_have_count(9)


def test_users_text_stays_text_on_every_page(page, load):
    frame = multiclass(400, HOSTILE).assign(**{"<i>side</i> ![c](d)": lambda f: [HOSTILE[row % 4] for row in f.index]})
    load(**{"![e](f) <u>": frame, "other": frame})
    choose(page, "Positive label", "<b>x</b>")
    expect(page.locator(".ed-chart h4").first).to_have_text("ROC: finding “<b>x</b>”")
    injected = page.locator(
        "[data-testid=stMain] :is(img, b, u, a[href$=b]), [data-testid=stSidebarUserContent] :is(img, b, u)"
    )
    for title in PAGES:
        visit(page, title)
        expect(injected).to_have_count(0)
    visit(page, "Classification")
    page.get_by_text("Confusion matrix, and further figures").click()
    expect(page.locator('[data-chart="matrix"] .ytick')).to_have_count(4)
    assert sorted(page.locator('[data-chart="matrix"] .ytick').all_text_contents()) == sorted(HOSTILE)
    visit(page, "Failures")
    page.get_by_text("By column", exact=True).click()
    expect(page.locator('[data-chart="breakdown"] .ytick')).to_have_count(4)
    assert sorted(page.locator('[data-chart="breakdown"] .ytick').all_text_contents()) == sorted(HOSTILE)
    expect(injected).to_have_count(0)
