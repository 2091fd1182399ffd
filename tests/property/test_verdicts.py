"""Figures under a log of verdicts are those of a file whose labels were edited by hand."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.options import Options
from errdash.ui.store import STORE
from errdash.ui.url_options import choices_for
from tests.property.cases import ANIMALS, pick, seeds, start_random
from tests.property.outcomes import assert_agrees, evaluate
from tests.property.test_pages import OUTCOME, read_tiles
from tests.support.data import study_of
from tests.support.pages import opened, text_of

ABOUT_THE_CHECKING = ("label_check", "command", "notes", "checks", "files")


def check_rows(case):
    """Return the case with 25 rows' labels edited, and a table of verdicts that says the same."""
    random, lines = start_random(case.seed, "verdicts"), []
    frames = {name: frame.copy() for name, frame in case.frames.items()}
    first = next(iter(frames.values()))
    if case.ways["split"] == "file":  # neither file has the training rows
        first = first[first.split != "train"]
    for row_id in random.choice(first.id[first.filter(like="score").notna().all(axis=1)].unique(), 25, replace=False):
        if case.options.get("unanswered") == "skip" and any(
            f[f.id == row_id].isna().any().any() for f in frames.values()
        ):
            continue
        if case.kind == "right or wrong":
            name, grade = pick(random, list(frames)), pick(random, [0, 1])
            at = pick(random, np.flatnonzero(frames[name].id == row_id))
            frames[name].loc[at, "correct"] = grade
            lines.append({"id": row_id, "row": at + 1, "checked_label": grade, "checked_for": name})
        elif case.kind == "multi-label":
            label, has_it = pick(random, ANIMALS), pick(random, [0, 1])
            for frame in frames.values():
                frame.loc[frame.id == row_id, f"true_{label}"] = has_it
            lines.append({"id": row_id, "checked_label": has_it, "checked_for": label})
        else:
            label = pick(random, sorted(set(first.truth)))
            for frame in frames.values():
                frame.loc[frame.id == row_id, "truth"] = label
            lines.append({"id": row_id, "checked_label": label})
    return replace(case, frames=frames), pd.DataFrame(lines)


def keep_figures(value):
    if isinstance(value, dict):
        return {key: keep_figures(part) for key, part in value.items() if key not in ABOUT_THE_CHECKING}
    return [keep_figures(part) for part in value] if isinstance(value, list) else value


@pytest.fixture
def case(case):
    """A grade is named by its model and its row in that model's own file."""
    if case.kind != "right or wrong":
        return case
    split = "column" if case.ways["split"] == "file" else case.ways["split"]
    return replace(case, ways=case.ways | {"layout": "files", "split": split})


@pytest.mark.parametrize("seed", seeds(every=6))
def test_the_json_the_gates_and_the_rule_are_those_of_an_edited_file(case, tmp_path):
    edited, checked = check_rows(case)
    gates = {"require": ["accuracy >= 0.8", "accuracy <= 0.7"], "keep_going": True}
    by_log, by_hand = evaluate(case, checked=checked, **gates), evaluate(edited, **gates)
    assert_agrees(keep_figures(by_log.to_dict()), keep_figures(by_hand.to_dict()))
    assert by_log.failures() == by_hand.failures()
    assert "changed by checking" in " ".join(by_log.to_text(full=True).split())

    as_given = evaluate(case, checked=checked, as_given=True, **gates).to_dict()["models"]
    assert_agrees(keep_figures(as_given), keep_figures(evaluate(case, **gates).to_dict()["models"]))

    rules = []
    for result in (by_log, by_hand):
        try:
            result.rule().save(tmp_path / "rule.json")
            rules.append(json.loads((tmp_path / "rule.json").read_text()))
        except errdash.InputError as refusal:
            rules.append({"refusal": refusal.message})
    if "provenance" in rules[0]:
        assert rules[0]["provenance"]["verdicts"]["checked"] == len(checked)
        rules[0]["provenance"]["verdicts"] = None
    assert_agrees(*rules)


@pytest.mark.parametrize("seed", seeds(every=21))
def test_the_pages_are_those_of_an_edited_file(case):
    edited, checked = check_rows(case)
    choices = choices_for(Options(**case.keywords))
    shown = []
    for study in (study_of(case.source, checked=checked, **case.keywords), study_of(edited.source, **edited.keywords)):
        handle = STORE.put(study)
        apps = [opened(page, handle, **choices) for page in ("classification", "rejection")]
        shown.append([(read_tiles(app), OUTCOME.findall(text_of(app))) for app in apps])
        STORE.forget(handle)
    assert shown[0] == shown[1]
    assert any(tiles for tiles, _ in shown[0])
