"""Starting the server, and sharing it."""

import re
import subprocess
import sys
import zipfile

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.browser import ROOT, choose, serving, tile, upload, visit, wait_for_title
from tests.support.data import binary, multiclass


def test_a_deep_link_on_a_cold_server_from_streamlit_run(page):
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true", "--server.port"]
    with serving(command=command) as server:
        page.goto(f"{server.url}/calibration")
        page.locator(".st-key-example-tumours button").click()
        wait_for_title(page, "Overview")
        listening = [c.laddr.ip for c in psutil.Process(server.pid).net_connections() if c.status == "LISTEN"]
        assert listening == ["127.0.0.1"]


def test_an_installed_wheel_serves_its_files_from_any_folder(new_page, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    assert (tmp_path / "site" / "errdash" / "py.typed").is_file()
    overview = tmp_path / "site" / "errdash" / "analyses" / "overview" / "present.py"
    overview.write_text(overview.read_text().replace("How good is it?", "From the wheel"))
    binary().to_csv(tmp_path / "mine.csv", index=False)
    with serving("mine.csv", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site")}) as server:
        for path, title in (("/calibration", "Calibration"), ("", "Overview")):
            page = new_page()
            page.goto(server.url + path)
            wait_for_title(page, title)
        expect(page.get_by_test_id("stMain")).to_contain_text("“mine” is right on")
        expect(page.locator(".ed-title")).to_contain_text("From the wheel")
        assert page.evaluate("getComputedStyle(document.documentElement).fontSize") == "15px"  # from config.toml
        assert server.output().splitlines()[1:] == ["Press Ctrl+C to stop it."]


def test_a_link_keeps_the_view_and_nobody_else_sees_it(page, new_page, server, load):
    load(private=multiclass())
    choose(page, "Positive label", "dog")
    expect(page.locator(".ed-chart h4").first).to_have_text("ROC: finding “dog”")
    found, link = tile(page, "True positives").inner_text(), page.url
    page.reload()
    expect(tile(page, "True positives")).to_have_text(found)

    colleague, stranger = new_page(), new_page()
    colleague.goto(link)
    expect(colleague.locator(".ed-chart h4").first).to_have_text("ROC: finding “dog”")
    choose(colleague, "Positive label", "ant")
    visit(colleague, "Data")
    colleague.get_by_text("Or add an example").click()
    colleague.locator(".st-key-example-tumours button").click()
    expect(colleague.get_by_test_id("stMain")).to_contain_text("“tumours-logistic” is right on")
    stranger.goto(f"{server.url}/overview")
    expect(stranger.locator(".ed-hero")).to_be_visible()

    visit(page, "Compare")
    expect(page.get_by_test_id("stMain")).to_contain_text("needs a second model")
    expect(page.get_by_role("combobox", name="Positive label")).to_have_value("dog")
    visit(page, "Data")
    page.get_by_role("button", name="Forget this data").click()
    page.get_by_role("button", name="Forget it now").click()
    expect(page.locator(".ed-hero")).to_be_visible()
    stranger.goto(link)
    expect(stranger.locator(".ed-warning")).to_contain_text("were deleted")


@pytest.mark.thorough
def test_a_dropped_connection_keeps_data_and_choices(page, load):
    page.add_init_script(
        "window.sockets = []; window.WebSocket = class extends WebSocket {"
        " constructor(...given) { super(...given); sockets.push(this); } };"
    )
    load(model=multiclass())
    choose(page, "Positive label", "dog")
    expect(page.locator(".ed-chart h4").first).to_have_text("ROC: finding “dog”")
    page.evaluate("sockets[0].close()")
    page.wait_for_function("sockets[1]?.readyState === WebSocket.OPEN")
    visit(page, "Classification")
    expect(page.locator(".ed-chart h4").first).to_have_text("ROC: finding “dog”")


def test_back_undoes_a_choice(page, load):
    load(model=multiclass())
    for label in ("dog", "cat"):
        choose(page, "Positive label", label)
        expect(page.locator(".ed-chart h4").first).to_have_text(f"ROC: finding “{label}”")
    page.go_back()
    expect(page.locator(".ed-chart h4").first).to_have_text("ROC: finding “dog”")
    expect(page).not_to_have_url(re.compile("revision="))
    page.go_forward()
    expect(page.locator(".ed-chart h4").first).to_have_text("ROC: finding “cat”")


def test_a_full_server_says_so_and_writes_nothing_to_disk(page, new_page, tmp_path):
    binary(80_000).to_csv(tmp_path / "large.csv", index=False)  # past the size at which uploads are spooled
    (scratch := tmp_path / "scratch").mkdir()
    with serving(env={"ERRDASH_MEMORY_MB": "24", "TMPDIR": str(scratch)}) as server:
        other = new_page()
        for tab in (page, other):
            tab.goto(server.url)
            expect(tab.locator(".ed-hero")).to_be_visible()
        written = psutil.Process(server.pid).io_counters().write_bytes, scratch.stat().st_mtime_ns
        upload(page, tmp_path / "large.csv")
        wait_for_title(page, "Overview")
        upload(other, tmp_path / "large.csv")
        expect(other.get_by_role("alert")).to_contain_text("no room")
        visit(page, "Classification")
        assert psutil.Process(server.pid).io_counters().write_bytes - written[0] < 1_000_000
        assert scratch.stat().st_mtime_ns == written[1]
