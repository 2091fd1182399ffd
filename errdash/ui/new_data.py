"""The New data page's controls: its files, the rule to apply, and the decisions to download."""

from functools import partial

import streamlit as st

from errdash import examples
from errdash.analyses.new_data import present as topic
from errdash.applying.decide import Decided
from errdash.applying.monitoring import find_date_columns, monitor
from errdash.applying.rule import SavedRule
from errdash.evaluation.words import Words
from errdash.render.blocks import Table
from errdash.render.export import stream_csv
from errdash.render.markup import file_name
from errdash.study.study import NewData
from errdash.tables.upload import Upload
from errdash.ui import choices, frame, loading, navigation, new_files, session, show
from errdash.ui.files import File
from errdash.ui.new_files import IN_FORCE, SAVED, WHICH_RULE
from errdash.wording import count

DATE = "date_column"


def page(now: session.Current) -> None:
    new = now.study.new_data
    if new.rule_file is not None and new_files.has_rule(now.evaluation):
        choices.segments(WHICH_RULE, "Rule", {SAVED: "The saved rule", IN_FORCE: "The rule in force"})
    rule, has_results = None, False
    with show.section("Deciding…"):
        rule = new_files.rule_to_apply(now)
        if rule is not None and new.rows is not None:
            _results(now, new.rows, rule)
            has_results = True
    if not has_results:
        _invitation(now, rule)
    _files(new)
    with st.container(key="drop-zone"):
        wanted = "Other predictions, or a saved rule" if has_results else "Predictions without labels, and a saved rule"
        loading.uploader(wanted, "new-files", new_files.add)
    if has_results:
        with st.expander("Add the labels that have arrived", type="compact"), st.container(key="labels-zone"):
            label = "For all rows or some. Joined by id, or else by position"
            loading.uploader(label, "new-labels", partial(new_files.add, as_labels=True), several=False)
    elif new.rows is None and any(source.upload.name == "payments.csv" for source in now.study.sources):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Use the next months of Payment fraud", "next-months", on_click=_next_months, type="primary")
            show.aside("Three more months of simulated payments, without labels. In the last, amounts are far larger.")


def _results(now: session.Current, rows: Upload, rule: SavedRule) -> None:
    new = now.study.new_data
    decided = new_files.decided(new, rule)
    dates = find_date_columns(decided.table)
    date = chosen if (chosen := choices.get(DATE)) in dates else None
    found = new.cache.get(("monitoring", rule.to_json(), date), lambda: monitor(rule, decided, date))
    controls = {
        "decisions": lambda _: _download(now, rows, decided),
        "periods": _period_table,
        "date-column": lambda _: _date_picker(dates),
    }
    show.blocks(topic.blocks(rule, decided, found, _words(now)), controls)


def _words(now: session.Current) -> Words:
    """A saved rule may be about other things than the labelled files are."""
    return Words() if now.evaluation is None or new_files.uses_saved_rule(now) else now.evaluation.focus.words


def _date_picker(dates: list[str]) -> None:
    if len(dates) > 1:
        choices.select(DATE, "Periods by", {name: name for name in dates}, width=320)


def _download(now: session.Current, rows: Upload, decided: Decided) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        name, build = f"{file_name(f'{rows.stem} decisions')}.csv", lambda: b"".join(stream_csv(decided.rows()))
        frame.download("Download the decisions", "decisions", name, build, type="primary", icon=":material/download:")
        show.aside(f"Every {_words(now).row} with its decision, in the file's own order.")
    if _is_default(now):
        _ways_to_choose(now)


def _period_table(table: Table) -> None:
    with st.expander("Each period's figures", type="compact"):
        show.table(table)


def _is_default(now: session.Current) -> bool:
    return not (now.evaluation is None or new_files.is_chosen(now.evaluation) or new_files.uses_saved_rule(now))


def _invitation(now: session.Current, rule: SavedRule | None) -> None:
    has_rows = now.study.new_data.rows is not None
    if rule is None:
        show.lead(
            "These rows need a rule to decide them." if has_rows else "Apply a rule to predictions without labels.",
            "Drop in a saved rule, or choose one on labelled data. Every row then gets its decision, and you see how "
            "well the rule should be doing.",
        )
    else:
        first = f"Drop in new predictions, and this rule decides every {_words(now).row}. They need no labels."
        show.lead(
            "Drop in other predictions, or another rule." if has_rows else first, topic.describe_rule(rule, _words(now))
        )
    if rule is None or _is_default(now):
        _ways_to_choose(now)


def _ways_to_choose(now: session.Current) -> None:
    ways = {"data": "Load labelled data"}
    if now.evaluation is not None:
        ways = (
            {"classification": "Choose a threshold or a band"} if now.evaluation.focus.class_question.has_score else {}
        )
        ways |= {"rejection": "Choose what to review"}
    if _is_default(now) and new_files.has_rule(now.evaluation):
        show.aside("No threshold is set yet, so this is the rule that Rejection opens with.")
    with st.container(horizontal=True, gap="medium"):
        for page, label in ways.items():
            go = partial(navigation.open_next, page)
            st.button(label, f"choose-{page}", on_click=go, type="tertiary", icon=":material/arrow_forward:")


def _files(new: NewData) -> None:
    held = {"Predictions": new.rows, "Labels": new.truth_file, "Saved rule": new.rule_file}
    if not new.uploads:
        return
    with st.container(horizontal=True):
        for place, (role, upload) in enumerate(held.items()):
            if upload is None:
                continue
            with st.container(border=True, horizontal=True, vertical_alignment="center", width=360):
                rows = "" if upload is new.rule_file else f" · {count(upload.row_count(), 'row')}"
                show.pairs({role: upload.name + rows})
                remove = partial(new_files.remove, id(upload))
                st.button("Remove", f"remove-new-{place}", on_click=remove, type="tertiary", icon=":material/close:")


def _next_months() -> None:
    new_files.add([File(examples.NEXT_PAYMENTS, partial(examples.read, examples.NEXT_PAYMENTS))])
