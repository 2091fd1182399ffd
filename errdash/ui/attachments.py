"""The Data page's cards for the pictures and sounds that were dropped in."""

from functools import partial

import streamlit as st

from errdash.study.study import Study
from errdash.ui import jobs, session, show
from errdash.ui.store import MB
from errdash.wording import count, listed, quoted


def draw_attachments(study: Study, *, may_edit: bool = True) -> None:
    for place, upload in enumerate(study.attachments):
        (files,) = upload.files
        contents = listed([count(number, kind) for kind, number in files.count_kinds().items()]) or "nothing to show"
        with st.container(border=True, key=f"attachment-{place}", gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                show.heading(f"{upload.name} · {contents}")
                if may_edit:
                    _offer_removal(upload.name, upload.checksum)
            if not study.sources:
                show.aside("Now add the predictions, with a column that names these files.")
            elif study.models and not any(model.media for model in study.models):
                finding = "No column was found to name these files."
                show.notice(finding, "warning", "Choose one under “Change the column roles”.")
            else:
                show.aside(f"They take {upload.nbytes / MB:,.1f} MB, and serve every file above.")


def _offer_removal(name: str, checksum: str) -> None:
    remove = partial(st.button, key=f"remove-{checksum}", on_click=_remove, args=(checksum,))
    if session.current().access is None:
        remove("Remove", type="tertiary", icon=":material/close:")
        return
    with st.popover("Remove", type="tertiary"):  # a project has no undo
        show.aside(f"This deletes {quoted(name)} from the project, for everyone. It cannot be undone.")
        remove("Remove it now", type="primary")


def _remove(checksum: str) -> None:
    """By checksum, since a callback that held the upload would keep it in memory after it was forgotten."""

    def edit(study: Study) -> jobs.Outcome:
        gone = {upload for upload in study.attachments if upload.checksum == checksum}
        return jobs.Outcome(study.without(gone) if gone else None)

    jobs.apply(edit)
