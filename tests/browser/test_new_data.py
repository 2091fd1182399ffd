"""From a split file to a confirmed rule, and from that rule's file, in a fresh tab, to decisions on unlabelled rows."""

import json

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.support.browser import settle, upload, visit, wait_for_title
from tests.support.data import binary


def downloaded(page, name, path):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).click()
    started.value.save_as(path)
    return path


def test_a_confirmed_rule_decides_unlabelled_rows_in_a_fresh_tab(page, new_page, server, load, tmp_path):
    load(model=binary(2000).assign(split=["validation", "test"] * 1000))
    page.get_by_role("button", name="Choose on validation, confirm on the rest").click()
    expect(page.locator(".st-key-use-split")).to_have_count(0)
    visit(page, "Classification")
    page.get_by_role("radio", name="Band").click()
    expect(page.get_by_test_id("stMain")).to_contain_text("Use this rule")
    expect(page.get_by_test_id("stMain")).to_contain_text("Promised")
    settle(page)
    rule = downloaded(page, "Download the rule", tmp_path / "rule.json")
    ends = json.loads(rule.read_text(encoding="utf-8"))["thresholds"]

    new = binary(500, seed=5).drop(columns="y_true").assign(id=np.arange(500)[::-1])
    new.loc[3, "p"] = None
    new.to_csv(tmp_path / "next.csv", index=False)
    (tmp_path / "cut.json").write_bytes(rule.read_bytes()[:300])
    wanted = np.select([new.p >= ends["flag_from"], new.p < ends["pass_below"]], ["flag", "pass"], "review")
    sentence = f"flags {sum(wanted == 'flag')} and sends {sum(wanted == 'review')} to review"

    tab = new_page()
    main = tab.get_by_test_id("stMain")
    tab.goto(server.url)
    upload(tab, rule)
    wait_for_title(tab, "New data")
    upload(tab, tmp_path / "next.csv")
    expect(main).to_contain_text(sentence)
    settle(tab)
    upload(tab, tmp_path / "cut.json")
    expect(main).to_contain_text("cut short")
    tab.reload()
    expect(main).to_contain_text(sentence)
    settle(tab)
    decided = pd.read_csv(downloaded(tab, "Download the decisions", tmp_path / "decided.csv"))
    assert decided.id.tolist() == new.id.tolist() and decided.decision.tolist() == wanted.tolist()

    link = tab.url
    tab.get_by_role("button", name="Forget this data").click()
    tab.get_by_role("button", name="Forget it now").click()
    expect(main).to_contain_text("Apply a rule to predictions without labels")
    tab.goto(link)
    expect(main).to_contain_text("were deleted with “Forget this data”")
