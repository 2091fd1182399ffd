"""Getting data in: the drop zone, pasted text and the examples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import streamlit as st

from errdash import examples
from errdash.examples import EXAMPLES, Example, history
from errdash.options import WORDS, names_in
from errdash.problems import InputError
from errdash.projects.library import are_projects_on
from errdash.study.solutions import join_truth_files
from errdash.study.study import Source, Study
from errdash.tables.upload import Upload
from errdash.ui import (
    checked_files,
    choices,
    files,
    jobs,
    keeping,
    navigation,
    new_files,
    new_versions,
    session,
    show,
    url_options,
)
from errdash.ui.files import LARGE_BYTES, File, read_sources, separate_media
from errdash.ui.navigation import NEW_DATA
from errdash.ui.store import release_memory

FORMATS = (
    "CSV, Excel, Parquet, Feather, JSON, NumPy or R. One row a prediction, with its true label. "
    "Pictures or sounds can come along, as a folder or a zip."
)


def draw_uploader(
    label: str, name: str, receive: Callable[[list[File]], None], several: bool | Literal["directory"] = True
) -> None:
    files.ask_for_files(label, f"upload-{name}", partial(_hand_on, receive=receive), several=several)


def _hand_on(files: list[File], receive: Callable[[list[File]], None]) -> None:
    """A saved rule goes to New data wherever it was dropped, and so does whatever came with it."""
    if any(file.is_rule for file in files):
        new_files.add(files)
    else:
        receive(files)


def _replace_example_words(words: Mapping[str, Any]) -> dict[str, str | None]:
    """Return the choices that come with new data. They replace an example's words, but never the visitor's own."""

    def write(values: Mapping[str, Any]) -> dict[str, str | None]:
        return {name: url_options.write_option(name, values.get(name)) for name in names_in(WORDS)}

    in_use = {name: choices.get(name) for name in names_in(WORDS)}
    return write(words) if in_use in [write(example.words) for example in EXAMPLES] else {}


def _add(files: Sequence[File], then_open: str = "overview", example: Example | None = None, **overrides: str) -> None:
    if all(file.is_checked for file in files):
        checked_files.add(files)
        return
    if (access := session.open_access()) is not None:
        new_versions.add(access, files, overrides, then_open)
        return
    chosen = _replace_example_words(example.words if example else {})

    def work(progress: jobs.Progress) -> jobs.Edit:
        tables, attachments = separate_media(files)
        sources, failures = read_sources(tables, overrides, progress)
        if sum(source.upload.nbytes for source in sources) > LARGE_BYTES:
            release_memory()
        return partial(add_sources, join_truth_files(sources), failures, chosen=chosen, attachments=attachments)

    jobs.start("Reading", work, then_open)


def add_sources(
    sources: list[Source],
    failures: list[str],
    study: Study,
    chosen: Mapping[str, object] | None = None,
    attachments: Sequence[Upload] = (),
) -> jobs.Outcome:
    """A solution joins the submission that waits for it, whichever came first."""
    if not sources and not attachments:
        raise InputError(" ".join(failures))
    every = [*study.sources, *sources]
    may_join = sources and study.sources and any(source.question for source in every)
    edited = replace(study, sources=tuple(join_truth_files(every) if may_join else every))
    held = {upload.checksum for upload in study.attachments}
    added = [upload for upload in attachments if upload.checksum not in held]
    edited = replace(edited, attachments=(*study.attachments, *added))
    known = {model.cache for model in study.models}
    new = [model for model in edited.models if model.cache not in known]
    opening = {"model": url_options.choose_opening_model(new).name, **(chosen or {})} if new else {}
    return jobs.Outcome(edited, opening, failures)


def _open_example(example: Example) -> None:
    if session.open_access() is not None:  # the button is left over from before the project was opened
        return
    if example.versions and not session.open_study().file_count:
        chosen = _replace_example_words(example.words)
        jobs.start("Reading", lambda _: partial(_open_history, history.read_study(example), chosen), "compare")
        return
    _add([File(name, partial(examples.read, name)) for name in example.files], example=example)


def _open_history(opened: Study, chosen: Mapping[str, object], study: Study) -> jobs.Outcome:
    return jobs.Outcome() if study.file_count else jobs.Outcome(opened, chosen)  # a second click adds nothing


def _paste(key: str, then_open: str) -> None:
    text = st.session_state[key]
    known = {} if text.isascii() else {"encoding": "utf-8"}
    _hand_on([File.of("pasted", text.encode(errors="replace"))], lambda files: _add(files, then_open, None, **known))


def draw_drop_zone(label: str, then_open: str = "overview") -> None:
    with st.container(key="drop-zone"):
        draw_uploader(label, "files", partial(_add, then_open=then_open))
    with st.expander("Or paste a table, or choose a folder", type="compact"):
        with st.form("paste", border=False):
            sample = "y_true,y_pred,confidence\ncat,cat,0.93\ndog,cat,0.58"
            key = f"pasted-{choices.get('data')}"  # so the text stays until it has become a new version
            unread = (source.upload for source in session.current().study.sources if not source.models)
            to_mend = next((upload.text.decode(errors="replace") for upload in unread if upload.name == "pasted"), "")
            st.text_area("Table", to_mend, key=key, placeholder=sample, label_visibility="collapsed")
            st.form_submit_button("Read this table", on_click=_paste, args=(key, then_open))
        with st.container(key="folder-zone"):
            label = "Every file in a folder. Files of one name are told apart by their subfolders."
            draw_uploader(label, "folder", partial(_add, then_open=then_open), "directory")


def draw_examples() -> None:
    with st.container(gap="xsmall"):
        for example in EXAMPLES:
            with st.container(horizontal=True, vertical_alignment="center", key=f"listed-{example.key}"):
                st.button(example.title, f"example-{example.key}", on_click=_open_example, args=(example,), width=170)
                show.aside(example.description)
                with st.popover("Files", type="tertiary"):
                    for name in example.files:
                        files.draw_download(name, f"template-{name}", name, partial(examples.read, name))


def draw_welcome(above: Callable[[], None], below: Callable[[], None]) -> None:
    with st.container(horizontal_alignment="center"), st.container(width=860):
        st.html(
            '<div class="ed-hero"><h1>Learn when to trust your classifier</h1><p>Drop in its predictions. See how '
            "good it is, where it fails, and how much you can safely automate.</p></div>"
        )
        above()
        draw_drop_zone(FORMATS)
        keeping.draw_projects()
        show.heading("Or open an example")
        draw_examples()
        label, icon = "Have a saved rule? Apply it to new data", ":material/arrow_forward:"
        st.button(label, "to-new-data", on_click=navigation.open_next, args=(NEW_DATA,), type="tertiary", icon=icon)
        unless = " unless you keep them as a project" if are_projects_on() else ""
        show.aside(
            f"Files stay in this server's memory, and are sent nowhere else. Nothing is written to disk{unless}."
        )
        below()
