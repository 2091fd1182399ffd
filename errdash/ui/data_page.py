"""The Data page: how each file was understood, its first rows, and the controls that correct it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from errdash.schema.assignment import Roles
from errdash.schema.column_types import TYPES
from errdash.study.correcting import set_column_type
from errdash.study.loading import TEXT_OPTIONS
from errdash.study.study import Source, Study
from errdash.tables.delimited import NO_SEPARATOR
from errdash.tables.upload import Upload
from errdash.ui import choices, jobs, loading, new_files, role_form, session, show
from errdash.ui import source_summary as described
from errdash.ui.files import File
from errdash.ui.jobs import reread
from errdash.ui.session import find_source, source_key
from errdash.wording import count, quoted

ROWS, MOST_COLUMNS = 8, 60
USUAL = {
    "encoding": ["utf-8", "utf-16", "cp1250", "cp1251", "cp1252", "latin-1", "cp932", "gb18030", "big5", "cp949"],
    "separator": [",", ";", "tab", "|", "space"],
}
_SPOKEN = {"\t": "tab", " ": "space", NO_SEPARATOR: "none", ",": "comma", ";": "semicolon"}
_DATE_ORDERS = {"date-dmy": "date, day first", "date-mdy": "date, month first"}


def page() -> None:
    study = session.current().study
    if not study.sources:
        loading.welcome(undo_and_forget)
        return
    show.title("Data", "What was read, and how was it understood?")
    for place, source in sorted(enumerate(study.sources), key=lambda pair: pair[1].question is None):
        with st.container(border=True, key=f"source-{place}", gap="xsmall"):
            _card(study, study.file_names[place], source)
    loading.drop_zone("Add another model to compare")
    with st.expander("Or add an example", type="compact"):
        loading.example_cards()
    undo_and_forget()


def undo_and_forget() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if names := session.own_file_names():
            with st.popover("Forget this data", icon=":material/delete:"):
                show.aside(
                    f"This deletes what you uploaded from the server, for everyone who has a link: "
                    f"{', '.join(map(quoted, names))}. Other people's files stay."
                )
                st.button("Forget it now", type="primary", on_click=session.forget, key="forget")
        if session.before_removal():
            st.button("Undo the removal", icon=":material/undo:", on_click=session.undo_removal, key="undo")
            show.aside("Earlier links still open the removed file.")


def _card(study: Study, name: str, source: Source) -> None:
    own, upload = source_key(source), source.upload
    is_table = bool(upload.columns(source.roles.sheet))
    with st.container(horizontal=True, vertical_alignment="center"):
        show.heading(f"{name} · {count(upload.row_count(source.roles.sheet), 'row')}" if is_table else name)
        st.button(
            "Remove", key=f"remove-{own}", type="tertiary", icon=":material/close:", on_click=_remove, args=(own,)
        )
    if source.question:
        show.notice(source.question, "warning")
        _candidates(source, own)
        if new_files.lacks_labels(source):
            _new_data_offer(own)
    else:
        show.pairs(described.roles(source))
    for check in source.checks:
        show.notice(check.finding, check.level, check.remedy)
    if len(upload.sheets) > 1:
        index = upload.sheets.index(upload.sheet_name(source.roles.sheet))
        st.selectbox("Sheet", upload.sheets, index, key=f"sheet-{own}", on_change=_choose_sheet, args=(own,), width=320)
    if is_table:
        lacks_truth = source.option == "truth_file"
        needs_form = bool(source.question and not source.candidates and not lacks_truth)
        with st.expander("Change the column roles", expanded=needs_form, type="compact"):
            role_form.form(source)
        with st.expander("Take the true labels from another file", expanded=lacks_truth, type="compact"):
            _truth_file(study, own)
    with st.expander("First rows, encoding and types", expanded=source.question is not None, type="compact"):
        _first_rows(source)


def _candidates(source: Source, own: str) -> None:
    with st.container(horizontal=True):
        for place, one in enumerate(source.candidates):
            with st.container(border=True, width=300, gap="xsmall", key=f"candidate-{place}-{own}"):
                show.heading(one.reading)
                show.aside(f"Gives {one.outcome}.")
                st.button("Read it this way", key=f"answer-{place}-{own}", on_click=_answer, args=(own, one.roles))


def _new_data_offer(own: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Use it as new data", key=f"new-data-{own}", type="primary", on_click=new_files.adopt, args=(own,))
        show.aside("No labels yet? A rule can decide these rows, and estimate how well it does.")


def _answer(own: str, roles: Roles) -> None:
    reread(own, lambda old: old.with_roles(roles))


def _truth_file(study: Study, own: str) -> None:
    def join(files: list[File]) -> None:
        reread(own, lambda old: _with_truth(old, files[0].upload()))

    loading.uploader("Joined by id, or else by position", f"truth-{own}", join, several=False)
    names = {
        source_key(one): f"{place}. {name}"
        for place, (one, name) in enumerate(zip(study.sources, study.file_names, strict=True), start=1)
        if source_key(one) != own and one.upload.columns()
    }
    if names:
        key, label = f"labels-{own}", "Or use a file that is already loaded"
        st.selectbox(label, names, None, names.__getitem__, key=key, on_change=_use_loaded, args=(own,))


def _with_truth(old: Source, labels: Upload) -> Source:
    return Source.read(old.upload, replace(old.asked, truth=None, one_hot=(), exact=False), labels)


def _choose_sheet(own: str) -> None:
    roles = Roles(sheet=st.session_state[f"sheet-{own}"])
    reread(own, lambda old: old.with_roles(roles), strict=False)


def _use_loaded(own: str) -> None:
    if other := find_source(st.session_state[f"labels-{own}"]):
        reread(own, lambda old: _with_truth(old, other.truth_file or other.upload), other)


def _remove(own: str) -> None:
    study, source = session.open_study(), find_source(own)
    if source is None:
        return
    shown = next(
        (model for model in study.models if model.name == choices.get("model")), next(iter(study.models), None)
    )
    jobs.apply(lambda latest: jobs.Outcome(latest.replace_source(source)))
    left = study.replace_source(source).models
    if same := [model for model in left if shown and model.cache is shown.cache]:
        choices.update(model=same[0].name)  # "model (2)" becomes "model"
    else:
        choices.update(model=None)
        if left:
            session.tell(f"The pages now show {quoted(left[0].name)}.", "info")


def _first_rows(source: Source) -> None:
    upload, own = source.upload, source_key(source)
    if upload.columns(source.roles.sheet):
        show.rows(upload.preview(source.roles.sheet, ROWS).iloc[:, :MOST_COLUMNS], f"preview-{own}")
    else:
        lines = upload.text[:4000].decode(errors="replace").replace("\0", "").splitlines()[:ROWS]
        show.rows(pd.DataFrame({"The file's first lines": lines}), f"preview-{own}")
    if upload.encoding or upload.text:
        _text_controls(upload, own)
    if source.models and (types := described.side_types(source)):
        _type_controls(types, own)


def _text_controls(upload: Upload, own: str) -> None:
    is_at_hand = bool(upload.text)
    with st.container(horizontal=True):
        for option in TEXT_OPTIONS:
            key, given, used = f"{option}-{own}", upload.overrides.get(option), getattr(upload, option)
            st.session_state.setdefault(key, given)
            st.selectbox(
                option.capitalize(),
                list(dict.fromkeys([*USUAL[option], *filter(None, [given])])),
                None,
                lambda text: _SPOKEN.get(text, text),
                key=key,
                on_change=partial(_parse_again, own) if is_at_hand else None,
                placeholder=f"Detected: {_SPOKEN.get(used, used)}" if used and not given else "Detect",
                accept_new_options=True,
                width=240,
            )
    if not is_at_hand:
        label = "The text of this file was not kept. To apply these, drop it here again."
        loading.uploader(label, f"again-{own}", partial(_parse_again, own), several=False)


def _parse_again(own: str, files: list[File] | None = None) -> None:
    overrides = {option: value for option in TEXT_OPTIONS if (value := st.session_state[f"{option}-{own}"])}
    reread(own, partial(parse_again, overrides=overrides, file=files[0] if files else None))


def parse_again(old: Source, overrides: Mapping[str, str], file: File | None = None) -> Source:
    """The user's roles hold as long as they fit the new columns."""
    file = file or File(old.upload.path or old.upload.name, lambda: old.upload.text)
    new = file.source(overrides, old.asked, old.truth_file)
    return new.with_roles(Roles()) if new.question and new.upload.columns() and old.asked != Roles() else new


def _type_controls(types: dict[str, str], own: str) -> None:
    with st.form(f"types-{own}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox("Side column", types, 0, lambda name: f"{name} · {types[name]}", key=f"side-{own}", width=240)
        st.selectbox("Read it as", TYPES, 0, lambda kind: _DATE_ORDERS.get(kind, kind), key=f"type-{own}", width=240)
        st.form_submit_button("Change its type", on_click=_change_type, args=(own,))


def _change_type(own: str) -> None:
    reread(own, partial(set_column_type, column=st.session_state[f"side-{own}"], kind=st.session_state[f"type-{own}"]))
