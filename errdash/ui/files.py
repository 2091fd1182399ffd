"""Files that pass between the browser and the server: uploads, the ways to read them, and downloads."""

import hashlib
import io
import secrets
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal
from weakref import WeakValueDictionary

import pandas as pd
import streamlit as st
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from errdash.applying.rule import looks_like_rule
from errdash.data.media import MOST_FILE_BYTES
from errdash.problems import InputError
from errdash.projects.library import are_projects_on
from errdash.render import markup
from errdash.schema.assignment import Roles
from errdash.study.checked_file import CHECKED, KEY
from errdash.study.loading import TEXT_OPTIONS
from errdash.study.study import Source
from errdash.tables.cells import keep_cells
from errdash.tables.limits import MAX_MODELS
from errdash.tables.load import is_table_file, load_bytes, load_media, report_read_errors
from errdash.tables.media_archives import is_media_file, list_media_archive, unpack_members
from errdash.tables.upload import Sheet, Upload
from errdash.ui.store import MB, STORE

LARGE_BYTES = 20 << 20
HEADER_BYTES = 4096
UPLOAD_PATH = "errdash/upload/{token}"
DOWNLOAD_SECONDS = 180  # as long as the browser waits for one
MIME_TYPE = "application/octet-stream"


@dataclass(frozen=True)
class File:
    name: str  # with its folders, where the browser tells them
    take: Callable[[], bytes]
    is_rule: bool = False
    is_checked: bool = False  # it has the columns of the file of checked rows

    @classmethod
    def of(cls, name: str, data: bytes) -> "File":
        """It holds the bytes only until they are taken."""
        header = data[:HEADER_BYTES].partition(b"\n")[0]
        return cls(name, [data].pop, looks_like_rule(data), CHECKED.encode() in header and KEY.encode() in header)

    def upload(self) -> Upload:
        return _read_upload(self.take(), self.name, {})

    def source(self, overrides: Mapping[str, str], roles: Roles, truth_file: Upload | None = None) -> Source:
        """Text that another encoding or separator could mend stays, as a question."""
        data = self.take()
        try:
            upload = _read_upload(data, self.name, overrides)
        except InputError as problem:
            if problem.option not in TEXT_OPTIONS:
                raise
            unread = wrap_unread(data, self.name, overrides)
            return Source(unread, truth_file, roles, roles, question=problem.message, option=problem.option)
        text = data if upload.encoding and len(data) <= LARGE_BYTES else b""
        source = Source.read(replace(upload, text=text), roles, truth_file)
        if source.option not in ("truth", "truth_file"):
            return source
        with keep_cells():  # without labels it may be new data, whose cells are written back
            return replace(source, upload=replace(_read_upload(data, self.name, overrides), text=text))


def separate_media(files: Sequence[File]) -> tuple[list[File], list[Upload]]:
    """Return the files to read as tables, and the pictures and sounds: one upload for each zip, one for all others."""
    loose = {file.name: file.take() for file in files if is_media_file(file.name)}
    others = [file for file in files if file.name not in loose]
    if loose:  # a folder of pictures often holds other things too
        others = [file for file in others if "/" not in file.name or is_table_file(file.name)]
    tables, attachments = [], []
    for file in others:
        if not file.name.lower().endswith(".zip"):
            tables.append(file)
            continue
        data = file.take()
        if not (members := list_media_archive(io.BytesIO(data))):
            tables.append(File.of(file.name, data))
            continue
        with STORE.reading(), report_read_errors(file.name):
            contents = unpack_members(data, [name for name in members if is_media_file(name) or is_table_file(name)])
        tables += [File.of(name, contents.pop(name)) for name in list(contents) if not is_media_file(name)]
        attachments.append(load_media(contents, file.name))
    if loose:
        folders = {name.rpartition("/")[0].partition("/")[0] for name in loose}
        shown = {name: content for name, content in loose.items() if len(content) <= MOST_FILE_BYTES}
        attachments.append(load_media(shown, (folders.pop() if len(folders) == 1 else "") or "Dropped files"))
    if attachments and len(tables) > MAX_MODELS:
        raise InputError(
            f"{len(tables):,} other files came with the pictures or sounds, too many to be predictions. "
            "Drop the pictures or sounds alone, and then the predictions."
        )
    return tables, attachments


def read_sources(
    tables: Sequence[File], overrides: Mapping[str, str], progress: Callable[[float], None]
) -> tuple[list[Source], list[str]]:
    """Return the files with their roles detected, and why any others cannot be read."""
    sources, failures = [], []
    for done, file in enumerate(tables):
        progress((done + 0.2) / len(tables))
        try:
            sources.append(file.source(overrides, Roles()))
        except InputError as problem:
            failures.append(problem.message)
    return sources, failures


def _read_upload(data: bytes, name: str, overrides: Mapping[str, str]) -> Upload:
    with STORE.reading():
        upload = load_bytes(data, name, *map(overrides.get, TEXT_OPTIONS))
    original = data if are_projects_on() else b""  # a project keeps the file as it came
    return replace(upload, path=name if "/" in name else upload.path, original=original)


def wrap_unread(data: bytes, path: str, overrides: Mapping[str, str]) -> Upload:
    name, checksum = path.rpartition("/")[2], hashlib.sha256(data).hexdigest()
    return Upload(name, name, checksum, {"": Sheet(pd.DataFrame())}, path, None, None, overrides, data)


@dataclass
class _Inbox:
    """The files that one session has sent and not yet read, by the drop that they came in."""

    token: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    drops: dict[str, list[File]] = field(default_factory=dict)
    drop_bytes: Counter[str] = field(default_factory=Counter)


# Only its session holds an inbox, so unread files go when the session does.
_INBOXES: WeakValueDictionary[str, _Inbox] = WeakValueDictionary()


async def receive_upload(request: Request) -> Response:
    """The route that takes one file into memory. Streamlit's uploader would pass it through a temporary file."""
    inbox = _INBOXES.get(request.path_params["token"])
    if inbox is None:
        return PlainTextResponse("The server no longer knows this page. Reload it.", 404)
    limit_mb = st.get_option("server.maxUploadSize")
    content = io.BytesIO()
    try:
        async for chunk in request.stream():
            content.write(chunk)
            if content.tell() > limit_mb * MB:
                return PlainTextResponse(f"It is larger than {limit_mb:,} MB.", 413)
    except ClientDisconnect:
        return Response(status_code=400)
    drop = request.query_params.get("drop", "")
    inbox.drop_bytes[drop] += content.tell()
    if drop in inbox.drops and inbox.drop_bytes[drop] > STORE.capacity:  # a folder can be of any size
        return PlainTextResponse(f"Together, the files exceed this server's {STORE.capacity / MB:,.0f} MB.", 413)
    inbox.drops.setdefault(drop, []).append(File.of(request.query_params.get("name", "upload"), content.getvalue()))
    return Response(status_code=204)


def ask_for_files(
    label: str, key: str, receive: Callable[[list[File]], None], *, several: bool | Literal["directory"]
) -> None:
    """Draw a drop zone. `receive` gets the files of a drop once all have arrived."""
    inbox: _Inbox = st.session_state.setdefault("inbox", _Inbox())
    _INBOXES[inbox.token] = inbox

    def hand_on() -> None:
        drop = st.session_state.get(key, {}).get("drop") or {}  # the zone may have left the page since
        files = inbox.drops.pop(drop.get("id", ""), [])
        if files and drop["isComplete"]:
            receive(files)

    settings = {
        "label": label,
        "several": several,
        "url": UPLOAD_PATH.format(token=inbox.token),
        "limitMb": st.get_option("server.maxUploadSize"),
    }
    script = markup.asset("dom.js") + markup.asset("upload.js")
    zone = st.components.v2.component("errdash_upload", js=script, isolate_styles=False)
    zone(key=key, data=settings, on_drop_change=hand_on)


def draw_download(label: str, key: str, file: str, build: Callable[[], str | bytes], **look: Any) -> None:
    """Draw a download button. The file is built in the run that the click starts, so it has what was typed last.

    Streamlit calls `data` at once, beside that run. So `data` only waits for the file, and holds no user's data.
    """
    # Kept in the session, since another click may cut the run short. A running future has been asked for.
    futures: dict[str, Future[str | bytes]] = st.session_state.setdefault("downloads", {})
    if key in futures and futures[key].running():
        try:
            content = build()
            # Streamlit drops a file that no button holds once two runs have ended, even other visitors' runs.
            with st.container(key=f"holds-{key}"):
                st.download_button(label, content, file, MIME_TYPE, f"held-{key}")
            futures[key].set_result(content)
        except Exception as failure:
            futures[key].set_exception(failure)
            raise
    if key not in futures or futures[key].done():
        futures[key] = Future()

    def request() -> None:
        if not (futures[key].running() or futures[key].done()):
            futures[key].set_running_or_notify_cancel()

    wait_for_file = partial(futures[key].result, DOWNLOAD_SECONDS)
    with st.container(key=f"saves-{key}", width="content"):
        st.download_button(label, wait_for_file, file, MIME_TYPE, key, on_click=request, **look)
