"""The Data page: how each file was understood, and the controls that correct it."""

from dataclasses import replace

import streamlit as st

from errdash.schema.assignment import Roles
from errdash.study.study import Source, Study
from errdash.tables.upload import Upload
from errdash.ui import choices, jobs, loading, new_files, preview, role_form, session, show, versions
from errdash.ui import source_summary as described
from errdash.ui.files import File
from errdash.ui.rereading import find, identity, reread
from errdash.wording import count, quoted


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
    if choices.get("data") is None:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover("Forget this data", icon=":material/delete:"):
            show.aside(
                "This deletes the files, removed ones too, from the server, for everyone who has a link to them."
            )
            st.button("Forget it now", type="primary", on_click=versions.forget, key="forget")
        if versions.before_removal():
            st.button("Undo the removal", icon=":material/undo:", on_click=versions.undo_removal, key="undo")
            show.aside("Earlier links still open the removed file.")


def _card(study: Study, name: str, source: Source) -> None:
    own, upload = identity(source), source.upload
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
        preview.first_rows(source)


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
        identity(one): f"{place}. {name}"
        for place, (one, name) in enumerate(zip(study.sources, study.file_names, strict=True), start=1)
        if identity(one) != own and one.upload.columns()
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
    if other := find(st.session_state[f"labels-{own}"]):
        reread(own, lambda old: _with_truth(old, other.truth_file or other.upload), other)


def _remove(own: str) -> None:
    study, source = versions.study(), find(own)
    if source is None:
        return
    shown = next(
        (model for model in study.models if model.name == choices.get("model")), next(iter(study.models), None)
    )
    jobs.apply(lambda latest: jobs.Outcome(latest.replacing(source)))
    left = study.replacing(source).models
    if same := [model for model in left if shown and model.cache is shown.cache]:
        choices.update(model=same[0].name)  # "model (2)" becomes "model"
    else:
        choices.update(model=None)
        if left:
            versions.tell(f"The pages now show {quoted(left[0].name)}.", "info")
