"""A file's first rows, beside the controls for how its text and its side columns are read."""

from collections.abc import Mapping
from functools import partial

import pandas as pd
import streamlit as st

from errdash.schema.assignment import Roles
from errdash.schema.column_types import TYPES
from errdash.study.correcting import with_type
from errdash.study.loading import TEXT_OPTIONS
from errdash.study.study import Source
from errdash.tables.delimited import NO_SEPARATOR
from errdash.tables.upload import Upload
from errdash.ui import loading, show
from errdash.ui.files import File
from errdash.ui.rereading import identity, reread
from errdash.ui.source_summary import side_types

ROWS, MOST_COLUMNS = 8, 60
USUAL = {
    "encoding": ["utf-8", "utf-16", "cp1250", "cp1251", "cp1252", "latin-1", "cp932", "gb18030", "big5", "cp949"],
    "separator": [",", ";", "tab", "|", "space"],
}
_SPOKEN = {"\t": "tab", " ": "space", NO_SEPARATOR: "none", ",": "comma", ";": "semicolon"}
_DATE_ORDERS = {"date-dmy": "date, day first", "date-mdy": "date, month first"}


def first_rows(source: Source) -> None:
    upload, own = source.upload, identity(source)
    if upload.columns(source.roles.sheet):
        show.rows(upload.preview(source.roles.sheet, ROWS).iloc[:, :MOST_COLUMNS], f"preview-{own}")
    else:
        lines = upload.text[:4000].decode(errors="replace").replace("\0", "").splitlines()[:ROWS]
        show.rows(pd.DataFrame({"The file's first lines": lines}), f"preview-{own}")
    if upload.encoding or upload.text:
        _text_controls(upload, own)
    if source.models and (types := side_types(source)):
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
    reread(own, partial(parsed_again, overrides=overrides, file=files[0] if files else None))


def parsed_again(old: Source, overrides: Mapping[str, str], file: File | None = None) -> Source:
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
    reread(own, partial(with_type, column=st.session_state[f"side-{own}"], kind=st.session_state[f"type-{own}"]))
