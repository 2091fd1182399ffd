"""A project on a shared server, across a real restart."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.support.browser import serving, settle, upload, visit, wait_for_title
from tests.support.projects import weekly

SHARED = "--allowed-host", "errdash.localhost"


def on(server, link):
    """The same link, on the port that the server has now."""
    return link.replace(urlsplit(link).netloc, urlsplit(server.url).netloc)


def test_a_project_and_its_links_outlive_a_restart(new_page, tmp_path):
    maker, colleague = new_page(), new_page()
    folder = tmp_path / "projects"
    settings = {"ERRDASH_PROJECTS_DIR": str(folder)}
    for week in (1, 2):
        weekly(week).to_csv(tmp_path / f"week{week}.csv", index=False)

    with serving(*SHARED, env=settings) as server:
        maker.goto(server.url)
        upload(maker, tmp_path / "week1.csv")
        wait_for_title(maker, "Overview")
        visit(maker, "Data")
        assert not folder.exists()
        maker.get_by_role("button", name="Keep as a project").dblclick()
        expect(maker.locator(".st-key-project-sign")).to_have_text("week · Saved")
        maker.get_by_role("textbox", name="Note").fill("The first try")
        maker.keyboard.press("Enter")
        settle(maker)
        maker.get_by_role("button", name="Share").click()
        expect(maker.locator("code")).to_have_count(2)
        to_view, to_edit = maker.locator("code").all_inner_texts()
        assert len(list(folder.iterdir())) == 1 and "Traceback" not in server.output()

    with serving(*SHARED, env=settings) as server:
        colleague.goto(on(server, to_view))
        wait_for_title(colleague, "Overview")
        expect(colleague.locator(".st-key-project-sign")).to_have_text("week · View only")

        colleague.goto(on(server, to_edit))
        wait_for_title(colleague, "Overview")
        expect(colleague).not_to_have_url(re.compile("edit="))
        colleague.reload()  # the cookie holds the token now
        wait_for_title(colleague, "Overview")
        visit(colleague, "Data")
        expect(colleague.get_by_role("textbox", name="Note")).to_have_value("The first try")
        upload(colleague, tmp_path / "week2.csv")
        expect(colleague.get_by_text("The pages now show “week2”")).to_be_visible()

        maker.goto(server.url)
        maker.locator(".st-key-projects").get_by_role("button", name="Open").click()
        wait_for_title(maker, "Overview")
        visit(maker, "Data")
        maker.get_by_role("button", name="Delete the project").click()
        expect(maker.get_by_text("its copies of “week1.csv” and “week2.csv”")).to_be_visible()
        maker.get_by_role("button", name="Delete it now").click()
        expect(maker.get_by_text("The project “week” was deleted")).to_be_visible()
        assert not list(folder.iterdir()) and "Traceback" not in server.output()
