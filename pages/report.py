import streamlit as st

from errdash.content.markup import file_name
from errdash.report import data, options, page, summary
from errdash.ui import session, show

evaluation = session.evaluation()
show.title("Report", "What do I send?")
settings, preview = st.columns([2, 3], gap="large")

with settings:
    title = st.text_input(
        "Title", placeholder=page.default_title(evaluation), key="report-title", persist_state="session"
    )
    note = st.text_area("Note", placeholder="Shown under the title", key="report-note", persist_state="session")
    with st.container(gap="xsmall"):
        show.aside("Sections after the summary. Only the last holds rows of your data.")
        sections = [
            key
            for key, name in options.SECTIONS.items()
            if st.checkbox(name, key in options.DEFAULT_SECTIONS, key=f"section-{key}", persist_state="session")
        ]
    name = file_name(f"{evaluation.focus.model.name} report")
    with st.container(horizontal=True):
        st.download_button(
            "Download the report",
            lambda: page.render(evaluation, title, note, sections),
            f"{name}.html",
            "text/html",
            key="download-report",
            type="primary",
            icon=":material/download:",
            on_click="ignore",
        )
        st.download_button(
            "All results as JSON",
            lambda: data.as_json(data.as_dict(evaluation)),
            f"{name}.json",
            "application/json",
            key="download-json",
            on_click="ignore",
        )
    show.aside("One HTML file that works offline, with the thresholds still live. For a PDF, open it and print.")

with preview, st.container(border=True), show.section("Writing the summary…"):
    show.lead(title or page.default_title(evaluation), note)
    for answer in summary.everything(evaluation):
        with st.container(gap="xxsmall"):
            show.heading(answer.question)
            show.lead("", *answer.sentences)
