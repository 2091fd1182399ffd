"""The queue under fast keys, a held key, a double click, a failed save and a refresh."""

from playwright.sync_api import expect

from errdash.projects.project import Project
from tests.support.browser import serving, wait_for_title
from tests.support.checking import mislabelled


def test_every_verdict_lands_on_the_row_that_was_shown(page, tmp_path):
    frame, folder = mislabelled(), tmp_path / "projects"
    frame.to_csv(tmp_path / "pets.csv", index=False)
    answers = frame.filter(like="prob_").idxmax(axis=1).str[5:]
    count, saving, card = (
        page.locator(f".ed-queue {part}") for part in ("[data-part=count]", "[data-part=saving]", "[data-number]")
    )

    def shown():
        return int(card.get_attribute("data-number")) - 1

    with serving(str(tmp_path / "pets.csv"), env={"ERRDASH_PROJECTS_DIR": str(folder)}) as server:
        page.goto(f"{server.url}/labels")
        wait_for_title(page, "Labels")
        expected = {}
        for key in "skcs" * 3:  # more than are sent ahead, and while the project is still being made
            row = shown()
            expected[row] = {"s": answers[row], "k": frame.y_true[row], "c": None}[key]
            page.keyboard.press(key)
        page.keyboard.press("u")
        assert shown() == expected.popitem()[0]
        expect(saving).to_contain_text("Saved in the project")

        expected[shown()] = frame.y_true[shown()]
        for _ in range(5):
            page.keyboard.down("k")  # held
        page.keyboard.up("k")
        expected[shown()] = None
        page.get_by_role("button", name="Cannot tell").dblclick()
        expected[shown()] = "fox"
        page.keyboard.type("asuck")  # opens the search, where keys judge nothing
        expect(page.get_by_text("No class matches")).to_be_visible()
        page.get_by_role("combobox", name="The right class").fill("fo")
        page.keyboard.press("Enter")
        expect(saving).to_contain_text("Saved in the project")

        page.route("**/errdash/desk/*", lambda route: route.abort())
        expected[shown()] = answers[shown()]
        page.keyboard.press("s")
        expect(page.get_by_role("alert").get_by_text("Your last verdict is not saved")).to_be_visible()
        page.keyboard.press("s")  # is not taken while saving fails
        page.on("dialog", lambda dialog: dialog.accept())
        page.reload()
        wait_for_title(page, "Labels")
        page.unroute("**/errdash/desk/*")
        expect(saving).to_contain_text("Saved in the project")
        expect(count).to_contain_text("15 of")
        assert shown() not in expected and "Traceback" not in server.output()

    (kept,) = folder.iterdir()
    saved = [(verdict.row_key, verdict.label) for verdict in Project.open(kept).verdicts.verdicts]
    assert saved == [(f"id:r{row}", label) for row, label in expected.items()]
