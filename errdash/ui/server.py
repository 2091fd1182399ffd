"""The web server around the pages: how it starts, what else it serves, and its housekeeping."""

import asyncio
import gzip
import ipaddress
import socket
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from urllib.parse import quote

import plotly
import streamlit as st
from starlette.formparsers import MultiPartParser
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from streamlit import net_util

from errdash.problems import InputError
from errdash.render import markup
from errdash.study.study import Study
from errdash.ui import hosts, parcels
from errdash.ui.store import STORE, release_memory

FIRST_PORT = 8501
SWEEP_SECONDS = 30
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries app.py and pages/ inside the package; in a clone they stand beside it.
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent


# Pages refer to these relative to their own address, as they do to Streamlit's files, so any prefix carries over.
PLOTLY_PATH = f"errdash/plotly-{plotly.__version__}.js"
DOWNLOAD_PATH = "errdash/download/{token}"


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

    def download(request: Request) -> Response:
        parcel = parcels.collect(request.path_params["token"])
        if parcel is None:
            return Response("This download is over. Click its button again.", 404, media_type="text/plain")
        saved_as = f"attachment; filename*=UTF-8''{quote(parcel.name, safe='')}"
        headers = {"Content-Disposition": saved_as, "Cache-Control": "no-store"}
        return Response(parcel.content, media_type="application/octet-stream", headers=headers)

    return [Route(_root() + PLOTLY_PATH, library), Route(_root() + DOWNLOAD_PATH, download)]


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    MultiPartParser.spool_max_size = sys.maxsize  # or uploads over 1 MB would pass through a temporary file
    # Streamlit asks an outside service for this machine's address, to print it and to check origins.
    net_util.get_external_ip = net_util.get_internal_ip = cache(lambda: None)

    async def sweep() -> None:
        await asyncio.to_thread(_packed_plotly)
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            parcels.expire()
            if STORE.expire():
                await asyncio.to_thread(release_memory)

    sweeping = asyncio.create_task(sweep())
    try:
        yield
    finally:
        sweeping.cancel()


def serve(
    study: Study | None, host: str | None, port: int | None, allowed: list[str], ready: Callable[[str], None]
) -> None:
    """`ready` is given the link once the server listens."""
    from streamlit.web import cli

    host, allowed = host or "127.0.0.1", list(map(hosts.name_in, allowed))
    private, everywhere = _is_loopback(host), host in ("0.0.0.0", "::")
    port = _free_port(host, port)
    names = [*allowed, *([socket.gethostname()] if everywhere else [host]), *LOOPBACK_NAMES]
    shown = next(name for name in names if "*" not in name) if everywhere else host
    page = ""
    if study is not None:
        handle = STORE.put(study, pinned=True)
        STORE.welcome = handle if private and not allowed else None
        page = f"{'' if any(source.question for source in study.sources) else 'overview'}?data={handle}"

    def announce() -> None:
        if _comes_up("localhost" if everywhere else host, port):  # only then has Streamlit read all its settings
            scheme = "https" if st.get_option("server.sslCertFile") else "http"
            ready(f"{scheme}://{_in_url(shown)}:{port}{_root()}{page}")

    threading.Thread(target=announce, daemon=True).start()
    settings = {"server.address": host, "server.port": port, "server.headless": True, "logger.hideWelcomeMessage": True}
    flags = [f"--{name}={value}" for name, value in settings.items()] + [f"--server.allowedHosts={n}" for n in names]
    # Many proxies drop the port from the Host header, or rewrite it. Then only the origin holds the visitor's name.
    origins = [*st.get_option("server.corsAllowedOrigins"), *(f"http://{_in_url(n)}" for n in allowed if "*" not in n)]
    flags += [f"--server.corsAllowedOrigins={origin}" for origin in origins]
    cli.main(["run", str(APP_FOLDER / "app.py"), *flags], "errdash")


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
