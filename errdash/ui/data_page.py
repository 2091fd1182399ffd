"""The Data page: how each file was understood, its first rows, and the controls that correct it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from errdash.data.dataset import Dataset
from errdash.engines.upload import EngineUpload
from errdash.schema.assignment import Roles
from errdash.schema.column_types import TYPES
from errdash.study.correcting import set_column_type, split_roles_by_model
from errdash.study.loading import TEXT_OPTIONS
from errdash.study.study import Source, Study
from errdash.tables.dialect import NO_SEPARATOR
from errdash.tables.upload import Upload
from errdash.ui import choices, jobs, keeping, loading, new_files, project_card, role_form, session, show
from errdash.ui.attachments import draw_attachments
from errdash.ui.files import File
from errdash.ui.jobs import reread
from errdash.ui.session import find_source, source_key
from errdash.wording import count, listed, quoted

ROWS, MOST_COLUMNS = 8, 60
USUAL = {
    "encoding": ["utf-8", "utf-16", "cp1250", "cp1251", "cp1252", "latin-1", "cp932", "gb18030", "big5", "cp949"],
    "separator": [",", ";", "tab", "|", "space"],
}
_SPOKEN = {"\t": "tab", " ": "space", NO_SEPARATOR: "none", ",": "comma", ";": "semicolon"}
_SCORES = {"probability": "Probability", "logit": "Logit", "raw": "Raw score"}
_TYPES = {"number": "Side columns: numbers", "date": "Side columns: dates", "text": "Side columns: text"}
_DATE_ORDERS = {"date-dmy": "date, day first", "date-mdy": "date, month first"}


def draw_page() -> None:
    now = session.current()
    study, access = now.study, now.access
    if not study.sources and access is None:
        loading.draw_welcome(partial(draw_attachments, study), offer_undo_and_forget)
        return
    show.title("Data", "What was read, and how was it understood?")
    if access is None:
        keeping.offer_keeping(study)
    project_card.draw_card(now)
    may_edit = access is None or access.may_edit
    names_files = ", or pictures or sounds" * any(source.roles.media for source in study.sources)
    if access is not None and may_edit:
        loading.draw_drop_zone(f"Add the next version, to be read with the same roles{names_files}")
    for place, source in sorted(enumerate(study.sources), key=lambda pair: pair[1].question is None):
        with st.container(border=True, key=f"source-{place}", gap="xsmall"):
            _draw_card(study, study.file_names[place], source, may_edit=may_edit)
    draw_attachments(study, may_edit=may_edit)
    if access is None:
        loading.draw_drop_zone(f"Add another model to compare{names_files}")
        with st.expander("Or add an example", type="compact"):
            loading.draw_examples()
    offer_undo_and_forget()
    keeping.draw_projects()


def offer_undo_and_forget() -> None:
    rest = "Other people's files stay." if session.current().access is None else "The project stays as it is."
    with st.container(horizontal=True, vertical_alignment="center"):
        if names := session.own_file_names():
            with st.popover("Forget this data", icon=":material/delete:"):
                show.aside(
                    f"This deletes what you uploaded from the server, for everyone who has a link: "
                    f"{', '.join(map(quoted, names))}. {rest}"
                )
                st.button("Forget it now", type="primary", on_click=session.forget, key="forget")
        if session.find_version_before_removal():
            st.button("Undo the removal", icon=":material/undo:", on_click=session.undo_removal, key="undo")
            show.aside("Earlier links still open the removed file.")


def _draw_card(study: Study, name: str, source: Source, *, may_edit: bool) -> None:
    source_id, upload = source_key(source), source.upload
    is_table = bool(upload.columns(source.roles.sheet))
    with st.container(horizontal=True, vertical_alignment="center"):
        show.heading(f"{name} · {count(upload.row_count(source.roles.sheet), 'row')}" if is_table else name)
        if study.history is None:  # a version is removed in the list of versions
            st.button(
                "Remove",
                key=f"remove-{source_id}",
                type="tertiary",
                icon=":material/close:",
                on_click=_remove,
                args=(source_id,),
            )
    if source.question:
        show.notice(source.question, "warning")
        _draw_candidates(source, source_id)
        if new_files.lacks_labels(source):
            _offer_new_data(source_id)
    else:
        show.pairs(describe_roles(source))
    for check in source.checks:
        show.notice(check.finding, check.level, check.remedy)
    if not may_edit:
        return
    role_form.draw_unanswered_switch(source)
    if len(upload.sheets) > 1:
        index = upload.sheets.index(upload.sheet_name(source.roles.sheet))
        st.selectbox(
            "Sheet",
            upload.sheets,
            index,
            key=f"sheet-{source_id}",
            on_change=_choose_sheet,
            args=(source_id,),
            width=320,
        )
    if is_table:
        lacks_truth = source.option == "truth_file"
        needs_form = bool(source.question and not source.candidates and not lacks_truth)
        with st.expander("Change the column roles", expanded=needs_form, type="compact"):
            role_form.draw_form(source)
        with st.expander("Take the true labels from another file", expanded=lacks_truth, type="compact"):
            _ask_for_truth_file(study, source_id)
    with st.expander("First rows, encoding and types", expanded=source.question is not None, type="compact"):
        _draw_first_rows(source)


def _draw_candidates(source: Source, source_id: str) -> None:
    with st.container(horizontal=True):
        for place, candidate in enumerate(source.candidates):
            with st.container(border=True, width=300, gap="xsmall", key=f"candidate-{place}-{source_id}"):
                show.heading(candidate.reading)
                show.aside(f"Gives {candidate.outcome}.")
                st.button(
                    "Read it this way",
                    key=f"answer-{place}-{source_id}",
                    on_click=_answer,
                    args=(source_id, candidate.roles),
                )


def _offer_new_data(source_id: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Use it as new data",
            key=f"new-data-{source_id}",
            type="primary",
            on_click=new_files.adopt,
            args=(source_id,),
        )
        show.aside("No labels yet? A rule can decide these rows, and estimate how well it does.")


def _answer(source_id: str, roles: Roles) -> None:
    reread(source_id, lambda old: old.with_roles(roles))


def _ask_for_truth_file(study: Study, source_id: str) -> None:
    def join(files: list[File]) -> None:
        reread(source_id, lambda old: _with_truth(old, files[0].upload()))

    loading.draw_uploader("Joined by id, or else by position", f"truth-{source_id}", join, several=False)
    names = {
        source_key(other): f"{place}. {name}"
        for place, (other, name) in enumerate(zip(study.sources, study.file_names, strict=True), start=1)
        if source_key(other) != source_id and other.upload.columns()
    }
    if names:
        key, label = f"labels-{source_id}", "Or use a file that is already loaded"
        st.selectbox(label, names, None, names.__getitem__, key=key, on_change=_use_loaded, args=(source_id,))


def _with_truth(old: Source, labels: Upload) -> Source:
    return Source.read(old.upload, replace(old.asked, truth=None, one_hot=(), exact=False), labels)


def _choose_sheet(source_id: str) -> None:
    roles = Roles(sheet=st.session_state[f"sheet-{source_id}"])
    reread(source_id, lambda old: old.with_roles(roles), strict=False)


def _use_loaded(source_id: str) -> None:
    if other := find_source(st.session_state[f"labels-{source_id}"]):
        reread(source_id, lambda old: _with_truth(old, other.truth_file or other.upload), other)


def _remove(source_id: str) -> None:
    study, source = session.open_study(), find_source(source_id)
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


def _draw_first_rows(source: Source) -> None:
    upload, source_id = source.upload, source_key(source)
    if upload.columns(source.roles.sheet):
        show.rows(upload.preview(source.roles.sheet, ROWS).iloc[:, :MOST_COLUMNS], f"preview-{source_id}")
    else:
        lines = upload.text[:4000].decode(errors="replace").replace("\0", "").splitlines()[:ROWS]
        show.rows(pd.DataFrame({"The file's first lines": lines}), f"preview-{source_id}")
    if upload.encoding or upload.text:
        _draw_text_controls(upload, source_id)
    if source.models and (types := list_side_types(source)):
        _draw_type_controls(types, source_id)


def _draw_text_controls(upload: Upload, source_id: str) -> None:
    is_at_hand = bool(upload.text)
    with st.container(horizontal=True):
        for option in TEXT_OPTIONS:
            key, given, used = f"{option}-{source_id}", upload.overrides.get(option), getattr(upload, option)
            st.session_state.setdefault(key, given)
            st.selectbox(
                option.capitalize(),
                list(dict.fromkeys([*USUAL[option], *filter(None, [given])])),
                None,
                lambda text: _SPOKEN.get(text, text),
                key=key,
                on_change=partial(_parse_again, source_id) if is_at_hand else None,
                placeholder=f"Detected: {_SPOKEN.get(used, used)}" if used and not given else "Detect",
                accept_new_options=True,
                width=240,
            )
    if not is_at_hand:
        label = "The text of this file was not kept. To apply these, drop it here again."
        loading.draw_uploader(label, f"again-{source_id}", partial(_parse_again, source_id), several=False)


def _parse_again(source_id: str, files: list[File] | None = None) -> None:
    overrides = {option: value for option in TEXT_OPTIONS if (value := st.session_state[f"{option}-{source_id}"])}
    reread(source_id, partial(parse_again, overrides=overrides, file=files[0] if files else None))


def parse_again(old: Source, overrides: Mapping[str, str], file: File | None = None) -> Source:
    """The user's roles hold as long as they fit the new columns."""
    file = file or File(old.upload.path or old.upload.name, lambda: old.upload.text)
    new = file.source(overrides, old.asked, old.truth_file)
    return new.with_roles(Roles()) if new.question and new.upload.columns() and old.asked != Roles() else new


def _draw_type_controls(types: dict[str, str], source_id: str) -> None:
    with st.form(f"types-{source_id}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Side column", types, 0, lambda name: f"{name} · {types[name]}", key=f"side-{source_id}", width=240
        )
        st.selectbox(
            "Read it as", TYPES, 0, lambda kind: _DATE_ORDERS.get(kind, kind), key=f"type-{source_id}", width=240
        )
        st.form_submit_button("Change its type", on_click=_change_type, args=(source_id,))


def _change_type(source_id: str) -> None:
    reread(
        source_id,
        partial(
            set_column_type, column=st.session_state[f"side-{source_id}"], kind=st.session_state[f"type-{source_id}"]
        ),
    )


def describe_roles(source: Source) -> dict[str, str]:
    """Each role that is in use, and what fills it. Models that lie side by side have an entry each."""
    roles, rows = source.roles, source.models[0]
    each, truth = split_roles_by_model(roles), _list_names(*roles.truth_columns)
    if truth and source.truth_file:
        truth += f" in {quoted(source.truth_file.name)}"
    entries = {"True labels" if roles.multi_label else "True label": truth}
    if roles.model:
        entries[f"Models in {quoted(roles.model)}"] = _list_names(*(model.name for model in source.models))
    if len(each) == 1:
        entries |= _describe_outputs(roles, rows)
    else:
        for model_roles, model in zip(each, source.models, strict=False):  # a model column repeats them
            outputs = _describe_outputs(model_roles, model).items()
            text = "; ".join(f"{role[0].lower()}{role[1:]}: {filling}" for role, filling in outputs)
            entries[f"Model {quoted(model_roles.name or model.name)}"] = text
    entries |= {
        "Higher = more likely wrong": _list_names(*role_form.list_variants(roles, "wrongness")),
        "Higher = more likely right": _list_names(*role_form.list_variants(roles, "sureness")),
        "Row id": _list_names(roles.id),
        "Count": _list_names(roles.count),
        "Text": _list_names(*rows.texts),
        "Embedding": f"{quoted(rows.embedding.name)}, of {rows.embedding.width:,} numbers" if rows.embedding else "",
        "Pictures": _list_names(*(name for name, media in rows.media.items() if media.kind == "picture")),
        "Sounds": _list_names(*(name for name, media in rows.media.items() if media.kind == "sound")),
    }
    if rows.labels is not None:
        entries[f"{len(rows.labels.names):,} labels, several a row"] = _list_names(*rows.labels.names)
    elif not rows.is_graded:
        entries[f"{len(rows.known_classes):,} classes"] = _list_names(*rows.known_classes)
        entries["None of its classes"] = _list_names(*rows.layout.unknown)
    types = list_side_types(source)
    entries |= {title: _list_names(*(name for name in types if types[name] == kind)) for kind, title in _TYPES.items()}
    if isinstance(upload := source.upload, EngineUpload):
        entries["Read by"] = (
            f"{upload.engine}, which counts all rows where they lie. The roles and the rows shown are from a uniform "
            f"sample of {len(upload.table()):,}."
        )
    return {role: filling for role, filling in entries.items() if filling}


def list_side_types(source: Source) -> dict[str, str]:
    rows = source.models[0]
    return {
        str(name): "number" if dtype.kind in "iuf" else "date" if dtype.kind == "M" else "text"
        for name, dtype in rows.table.dtypes.items()
        if name not in (*rows.column_roles, *rows.texts, *rows.media)
    }


def _list_names(*columns: str | None) -> str:
    return listed([quoted(name) for name in columns if name], 4)


def _describe_outputs(roles: Roles, rows: Dataset) -> dict[str, str]:
    if rows.is_graded:
        entries = {
            "Right or wrong": _list_names(roles.correct),
            "Chance of being right": _list_names(*roles.score_columns),
        }
    elif rows.labels is not None:
        scores = "Logits" if roles.logits else "Probabilities"
        is_hard, columns = rows.labels.scores is None, _list_names(*roles.score_columns)
        implied = columns if is_hard else "those with a probability of at least 0.5"
        entries = {"Predicted labels": _list_names(roles.pred) or implied, scores: "" if is_hard else columns}
    else:
        entries = {
            "Predicted label": _list_names(roles.pred)
            or ("" if rows.output.predicted is None else "the likeliest class")
        }
        if (stated := rows.layout.scores) and stated.is_split_single:
            role = f"{_SCORES['logit' if stated.kind == 'logits' else 'probability']} for {quoted(stated.classes[1])}"
        elif single := rows.output.single_score:
            role = f"{_SCORES[single.kind]} for {quoted(rows.classes[single.class_code])}"
        elif roles.confidence:
            role = "Confidence in the prediction"
        else:
            role = "Logits" if roles.logits else "Probabilities" if rows.output.members is None else "Ensemble members"
        entries[role] = _list_names(*roles.score_columns)
    return {role: filling for role, filling in entries.items() if filling}
