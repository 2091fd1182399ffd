"""A cascade on neighbours, from its file in a fresh tab: New data asks for each further file when it needs it."""

from playwright.sync_api import expect

import errdash
from tests.support.browser import settle, upload, wait_for_title
from tests.support.takers import ROLES, two_models


def test_new_data_asks_for_the_reference_and_takes_the_other_models_answers(page, server, tmp_path):
    tables = dict(zip(("small", "large", "new", "answers"), (*two_models(), *two_models(seed=1)), strict=True))
    paths = {name: tmp_path / f"{name}.parquet" for name in tables}
    for name, table in tables.items():
        table.to_parquet(paths[name])
    options = {"variant": "trust", "defer_to": "large", "max_error": 0.2}
    errdash.evaluate([paths["small"], paths["large"]], **ROLES, **options).rule().save(tmp_path / "rule.json")

    main = page.get_by_test_id("stMain")
    page.goto(server.url)
    upload(page, tmp_path / "rule.json", paths["new"])
    wait_for_title(page, "New data")
    expect(main).to_contain_text("This rule needs its reference")
    settle(page)
    upload(page, paths["answers"], within=".st-key-new-reference-zone")
    expect(main).to_contain_text("has other contents")
    settle(page)
    upload(page, paths["small"], within=".st-key-new-reference-zone")
    expect(main).to_contain_text("cannot be judged")
    settle(page)
    page.get_by_text("Add the other model's answers").click()
    upload(page, paths["answers"], within=".st-key-new-answers-zone")
    expect(main).not_to_contain_text("cannot be judged")
    page.reload()
    expect(main).to_contain_text("Errors among final answers of at most 20.0%")
    expect(main).not_to_contain_text("cannot be judged")
