"""The web server around the pages: how it starts, what else it serves, and its housekeeping."""

import asyncio
import gzip
import ipaddress
import os
import pickle
import runpy
import socket
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache
from urllib.parse import urlencode

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from errdash.problems import InputError
from errdash.projects.project import Project
from errdash.render import markup
from errdash.study.study import Study
from errdash.ui import choices, clips, desk, files, middleware, show, url_options
from errdash.ui.access import HOST
from errdash.ui.navigation import APP_FOLDER
from errdash.ui.store import STORE, release_memory

FIRST_PORT = 8501
SWEEP_SECONDS = 30
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def _root() -> str:
    base = st.get_option("server.baseUrlPath").strip("/")
    return f"/{base}/" if base else "/"


@cache
def _packed_plotly() -> bytes:
    return gzip.compress(markup.plotly_script().encode(), compresslevel=6)


def routes() -> list[Route]:
    def library(request: Request) -> Response:
        headers = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}
        if "gzip" not in request.headers.get("accept-encoding", ""):
            return Response(markup.plotly_script(), media_type="text/javascript", headers=headers)
        return Response(_packed_plotly(), media_type="text/javascript", headers=headers | {"Content-Encoding": "gzip"})

    # Under any prefix: to ask for the base path now would make Streamlit read its settings before it has them all.
    return [
        Route("/{prefix:path}" + show.PLOTLY_PATH, library),
        Route("/{prefix:path}" + clips.PATH, clips.serve),
        Route("/{prefix:path}" + files.UPLOAD_PATH, files.receive_upload, methods=["PUT"]),
        Route("/{prefix:path}" + desk.PATH, desk.receive, methods=["POST"]),
    ]


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    async def sweep() -> None:
        await asyncio.to_thread(_packed_plotly)
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            if STORE.expire():
                await asyncio.to_thread(release_memory)

    sweeping = asyncio.create_task(sweep())
    try:
        yield
    finally:
        sweeping.cancel()


def serve(
    opened: Study | Project | None,
    host: str | None,
    port: int | None,
    allowed: list[str],
    ready: Callable[[str], None],
    *,
    needs_link: bool = False,
) -> None:
    """`ready` is given the link once the server listens. `needs_link` treats even a loopback server as shared."""
    host, allowed = host or "127.0.0.1", list(map(middleware.name_in, allowed))
    private, everywhere = _is_loopback(host), host in ("0.0.0.0", "::")
    port = _free_port(host, port)
    names = [*allowed, *([socket.gethostname()] if everywhere else [host]), *LOOPBACK_NAMES]
    shown = next(name for name in names if "*" not in name) if everywhere else host
    HOST.is_private = private and not allowed and not needs_link
    page = "" if opened is None else _offer_project(opened) if isinstance(opened, Project) else _offer_study(opened)

    def announce() -> None:
        if _comes_up("localhost" if everywhere else host, port):  # only then has Streamlit read all its settings
            scheme = "https" if st.get_option("server.sslCertFile") else "http"
            ready(f"{scheme}://{_in_url(shown)}:{port}{_root()}{page}")

    threading.Thread(target=announce, daemon=True).start()
    sys.argv = [str(APP_FOLDER / "app.py")]  # Streamlit looks for .streamlit/ beside the launched file
    runpy.run_path(sys.argv[0])["app"].run(
        config={
            "server.address": host,
            "server.port": port,
            "server.allowedHosts": names,
            "server.headless": True,
            "logger.hideWelcomeMessage": True,
        }
    )


def _offer_study(study: Study) -> str:
    """Return the page and the query that open it."""
    handle = STORE.put(study, pinned=True)
    STORE.welcome = handle if HOST.is_private else None
    return f"{'' if any(source.question for source in study.sources) else 'overview'}?data={handle}"


def _offer_project(project: Project) -> str:
    """Likewise. On a shared server, that is its link to edit."""
    HOST.project, HOST.welcome = project, project.view_token if HOST.is_private else None
    rights = {} if HOST.is_private else {middleware.EDIT: project.edit_token}
    return f"overview?{urlencode({choices.PROJECT: project.view_token} | rights)}"


def serve_piped() -> None:
    """The process behind `Result.show`. It reads the data from its parent, and writes back a link or a problem."""
    to_parent = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sources, reference, options, port = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    study = Study(sources, reference=reference)
    # Only the link leads to the data: a notebook's machine often has other users.
    query = urlencode({"data": STORE.put(study, pinned=True)} | url_options.choices_for(options))

    def answer(text: str) -> None:
        print(text, file=to_parent, flush=True)

    try:
        serve(None, None, port, [], lambda link: answer(f"{link}overview?{query}"), needs_link=True)
    except InputError:
        answer(f"Cannot listen on {'any of the usual ports' if port is None else f'port {port}'}. Give another port.")


def _end_with_parent() -> None:
    """The pipe closes however the parent ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _free_port(host: str, wanted: int | None) -> int:
    for port in range(FIRST_PORT, FIRST_PORT + 100) if wanted is None else [wanted]:
        try:
            with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
                return int(probe.getsockname()[1])
        except (OSError, OverflowError) as failure:
            reason = str(failure).partition(" (while")[0].rpartition("] ")[2].rstrip(".")
    raise InputError(f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host.")


def _comes_up(host: str, port: int) -> bool:
    for _ in range(600):
        try:
            socket.create_connection((host, port), timeout=1).close()
        except OSError:
            time.sleep(0.1)
            continue
        return True
    return False
