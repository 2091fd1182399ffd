"""The host names that the dashboard answers under, and what a visitor sees under any other."""

import ipaddress
import re
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.web.server.starlette.starlette_websocket import is_host_allowed

from errdash.problems import InputError
from errdash.wording import quoted

COOKIE = "errdash_browser"
COOKIE_SECONDS = 365 * 24 * 3600

_REFUSAL = """errdash does not answer under the name {name}.

That stops other sites from reaching it through a visitor's browser.
If this server and this name are yours, start it again in one of these ways:

    errdash --allowed-host {name}
    streamlit run app.py --server.allowedHosts {name}

Where you cannot change the command, add "{name}" to allowedHosts in .streamlit/config.toml.
"""


def name_in(address: str) -> str:
    """The host of a name or URL, as a browser sends it. Streamlit compares nothing else."""
    text = address.strip()
    with suppress(ValueError):
        return str(ipaddress.ip_address(text))
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"//{text}")
        name, _ = url.hostname or "", url.port  # reading the port checks it
        if ":" in name:
            return str(ipaddress.IPv6Address(name))
        name = name.encode("idna").decode().removesuffix(".")
        if re.fullmatch(r"(\*|[\w-]+)(\.[\w-]+)*", name):
            return name
    raise InputError(
        f"{quoted(address)} is not a host name. Give one name at a time, such as errdash.example.com or *.example.com.",
        "allowed_host",
    )


def explaining(app: ASGIApp) -> ASGIApp:
    """Streamlit refuses only the WebSocket, which leaves a blank page. Health checks ask for no HTML, and pass."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        is_refused = "text/html" in headers.get("accept", "") and not is_host_allowed(headers.get("host"))
        respond = _refusal(headers.get("host", "")) if scope["type"] == "http" and is_refused else app
        await respond(scope, receive, send)

    return answer


def identify_browsers(app: ASGIApp) -> ASGIApp:
    """Middleware that gives each browser a secret cookie with its first page."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                # A Strict cookie would not come with a link from another site, and would then be overwritten.
                cookie = f"{COOKIE}={secrets.token_hex(16)}; Max-Age={COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Lax"
                MutableHeaders(scope=message).append("set-cookie", cookie)
            await send(message)

        is_page = scope.get("method") == "GET" and "text/html" in Headers(scope=scope).get("accept", "")
        is_new = is_page and COOKIE not in HTTPConnection(scope).cookies
        await app(scope, receive, send_with_cookie if is_new else send)

    return answer


def _refusal(host: str) -> PlainTextResponse:
    try:
        return PlainTextResponse(_REFUSAL.format(name=name_in(host)), 403)
    except InputError:
        return PlainTextResponse("The request's Host header holds no host name.", 400)
