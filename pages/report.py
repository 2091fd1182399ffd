from functools import partial
from typing import Any

import streamlit as st

from errdash.analyses.catalog import ANALYSES, SECTIONS, list_default_sections
from errdash.render.markup import file_name
from errdash.report import data, page, provenance, summary
from errdash.ui import choices, files, session, show

LONGEST_TITLE, LONGEST_NOTE = 200, 2000  # they travel in the URL

evaluation = session.evaluation()
show.title("Report", "What do I send?")
settings, preview = st.columns([2, 3], gap="large")


def typed(key: str) -> dict[str, Any]:
    return choices.bind(f"report-{key}", choices.get(key) or "", lambda text: choices.update((), **{key: text}))


def ticked() -> list[str]:
    wanted = list_default_sections(evaluation.focus) if (text := choices.get("sections")) is None else text.split(",")
    return [key for key in SECTIONS if key in wanted]


def tick(section: str, is_on: bool) -> None:
    wanted = tuple(key for key in SECTIONS if (is_on if key == section else key in ticked()))
    choices.update(sections=None if wanted == list_default_sections(evaluation.focus) else ",".join(wanted) or ",")


with settings:
    st.text_input("Title", max_chars=LONGEST_TITLE, placeholder=page.default_title(evaluation), **typed("title"))
    st.text_area("Note", max_chars=LONGEST_NOTE, placeholder="Shown under the title", **typed("note"))
    title, note, sections = choices.get("title") or "", choices.get("note") or "", ticked()
    with st.container(gap="xsmall"):
        show.aside("Sections after the summary. Only the one on mistakes shows rows of your data.")
        is_offered = {"comparison": len(evaluation.names) > 1, "sets": evaluation.options.has("set_coverage")}
        for key in SECTIONS:
            if ANALYSES[key].applies(evaluation.focus) and is_offered.get(key, True):
                st.checkbox(ANALYSES[key].title, **choices.bind(f"section-{key}", key in sections, partial(tick, key)))
        store = lambda is_on: choices.update(recalibrate=1 if is_on else None)  # noqa: E731
        st.checkbox("With recalibration", **choices.bind("recalibrate", evaluation.options.recalibrate, store))

with preview:
    name = file_name(f"{evaluation.focus.name} report")
    with st.container(horizontal=True):
        files.draw_download(
            "Download the report",
            "download-report",
            f"{name}.html",
            lambda: page.render(evaluation),
            type="primary",
            icon=":material/download:",
        )
        files.draw_download(
            "All results as JSON", "download-json", f"{name}.json", lambda: data.as_json(data.as_dict(evaluation))
        )
    show.aside("One HTML file that works offline, with the thresholds still live. For a PDF, open it and print.")

with preview, st.container(border=True), show.section("Writing the summary…"):
    show.lead(title or page.default_title(evaluation), note)
    for question, sentences in summary.collect_answers(evaluation).items():
        with st.container(gap="xxsmall"):
            show.heading(question)
            show.lead("", *sentences)

with preview, st.expander("The command that reproduces it", type="compact"):
    st.code(f"{provenance.write_command(evaluation)} -o report.html", None, wrap_lines=True)
