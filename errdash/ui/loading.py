"""Getting data in: the drop zone, pasted text and the examples."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from errdash import examples, reading
from errdash.evaluation.study import Source, Study, joined_with_truth
from errdash.examples import EXAMPLES, Example
from errdash.problems import InputError
from errdash.reading import Roles, Upload
from errdash.ui import choices, frame, jobs, show
from errdash.ui.store import STORE, release_memory

FORMATS = "CSV, Excel, Parquet, Feather, JSON or NumPy. One row a prediction, with its true label."
LARGE_BYTES = 20 << 20

Load = Callable[[], Upload]


def uploader(label: str, name: str, receive: Callable[[list[Load]], None], several: bool = True) -> None:
    """A drop zone that hands its files on and empties itself, so that their bytes are held only while parsed."""
    key = f"{name}-{st.session_state.get('uploads', 0)}"

    def arrived() -> None:
        files = st.session_state[key]
        st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
        if files:
            receive([_take(file) for file in (files if several else [files])])

    st.file_uploader(label, accept_multiple_files=several, key=key, on_change=arrived)


def _take(file: UploadedFile) -> Load:
    held, name, context = [file.getvalue()], file.name, get_script_run_ctx()
    if context is not None and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)

    def load() -> Upload:
        STORE.require_room(len(held[0]))
        return reading.load_bytes(held.pop(), name)

    return load


def _add(loads: Sequence[Load], then_open: str = "overview") -> None:
    def work(progress: jobs.Progress) -> jobs.Edit:
        sources, failures = [], []
        for done, load in enumerate(loads):
            try:
                upload = load()
                progress((done + 0.6) / len(loads))
                sources.append(Source.read(upload, Roles()))
            except InputError as problem:
                failures.append(str(problem))
        if sum(source.upload.nbytes for source in sources) > LARGE_BYTES:
            release_memory()
        return partial(_added, joined_with_truth(sources), failures)

    jobs.start("Reading", work, then_open)


def _added(sources: list[Source], failures: list[str], study: Study) -> jobs.Outcome:
    if not sources:
        raise InputError(" ".join(failures))
    edited = Study((*study.sources, *sources))
    new = edited.models[len(study.models) :]
    return jobs.Outcome(edited, {"model": new[0].name} if new else {}, failures)


def _example(example: Example) -> None:
    _add([partial(reading.load_bytes, examples.read(name), name) for name in example.files])


def _paste(key: str, then_open: str) -> None:
    _add([partial(reading.load_text, st.session_state[key])], then_open)


def drop_zone(label: str, then_open: str = "overview") -> None:
    with st.container(key="drop-zone"):
        uploader(label, "files", partial(_add, then_open=then_open))
    with st.expander("Or paste a table", type="compact"), st.form("paste", border=False):
        sample = "y_true,y_pred,confidence\ncat,cat,0.93\ndog,cat,0.58"
        key = f"pasted-{choices.get('data')}"  # so the text stays until it has become a new version
        st.text_area("Table", key=key, placeholder=sample, label_visibility="collapsed")
        st.form_submit_button("Read this table", on_click=_paste, args=(key, then_open))


def example_cards() -> None:
    for column, example in zip(st.columns(len(EXAMPLES)), EXAMPLES, strict=True):
        with column.container(border=True, height="stretch", gap="xsmall"):
            show.heading(example.title)
            show.aside(example.description)
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button(
                    "Open example", key=f"example-{example.key}", type="primary", on_click=_example, args=(example,)
                )
                with st.popover("Use as a template", type="tertiary"):
                    for name in example.files:
                        frame.download(name, f"template-{name}", name, partial(examples.read, name))


def welcome(below: Callable[[], None]) -> None:
    with st.container(horizontal_alignment="center"), st.container(width=860):
        st.html(
            '<div class="ed-hero"><h1>Learn when to trust your classifier</h1><p>Drop in its predictions. See how '
            "good it is, where it fails, and how much you can safely automate.</p></div>"
        )
        drop_zone(FORMATS)
        example_cards()
        show.aside("Files stay in this server's memory. Nothing is written to disk or sent anywhere else.")
        below()
