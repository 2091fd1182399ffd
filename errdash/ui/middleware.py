"""What every request passes: the checks of its Host and Origin, and the cookies that say what a browser may do."""

import ipaddress
import re
import secrets
from contextlib import suppress
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from errdash.problems import InputError
from errdash.wording import quoted

COOKIE = "errdash_browser"
EDIT = "edit"  # the parameter of a project's link to edit
EDIT_COOKIE = "errdash_edit"
MOST_EDIT_TOKENS = 40  # a cookie holds 4 KB
COOKIE_SECONDS = 365 * 24 * 3600

_REFUSAL = """errdash does not answer under the name {name}.

That stops other sites from reaching it through a visitor's browser.
If this server and this name are yours, start it again in one of these ways:

    errdash --allowed-host {name}
    streamlit run app.py --server.allowedHosts {name}

Where you cannot change the command, add "{name}" to allowedHosts in .streamlit/config.toml.
"""


def name_in(address: str) -> str:
    """The host of a name or URL, as a browser sends it."""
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


def check_host_and_origin(app: ASGIApp) -> ASGIApp:
    """Middleware that keeps other sites out. Health checks ask for no HTML, and pass under any name."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await app(scope, receive, send)
            return
        headers = MutableHeaders(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        is_socket = scope["type"] == "websocket"
        needs_known_host = is_socket or origin is not None or "text/html" in headers.get("accept", "")
        respond = app
        if needs_known_host and not _is_allowed_host(host):
            respond = WebSocketClose(1008) if is_socket else _refusal(host)
        elif origin is not None and not _is_allowed_origin(origin, host):
            respond = WebSocketClose(1008) if is_socket else PlainTextResponse("Another site sent this request.", 403)
        # Streamlit would check an origin again, and ask an outside service for this machine's address to do so.
        del headers["origin"]
        await respond(scope, receive, send)

    return answer


def _name_or_none(address: str) -> str | None:
    try:
        return name_in(address)
    except InputError:
        return None


def _is_allowed_host(host: str) -> bool:
    name, patterns = _name_or_none(host), st.get_option("server.allowedHosts") or ["*"]
    return name is not None and any(fnmatchcase(name, _name_or_none(pattern) or "") for pattern in patterns)


def _is_allowed_origin(origin: str, host: str) -> bool:
    """Many proxies rewrite the Host header or drop its port, so any name that is listed in full will do too."""
    listed = [*st.get_option("server.allowedHosts"), *st.get_option("server.corsAllowedOrigins")]
    name = _name_or_none(origin)
    return origin.partition("://")[2] == host or (name is not None and name in map(_name_or_none, listed))


def identify_browsers(app: ASGIApp) -> ASGIApp:
    """Middleware that gives a browser its cookies with a page."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookies(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _choose_cookies(HTTPConnection(scope)).items():
                    # A Strict cookie would not come with a link from another site, and would then be overwritten.
                    cookie = f"{name}={value}; Max-Age={COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Lax"
                    MutableHeaders(scope=message).append("set-cookie", cookie)
            await send(message)

        is_page = scope.get("method") == "GET" and "text/html" in Headers(scope=scope).get("accept", "")
        await app(scope, receive, send_with_cookies if is_page else send)

    return answer


def _choose_cookies(request: HTTPConnection) -> dict[str, str]:
    """A new browser gets its secret. The token of a link to edit moves into a cookie, so that the URL can lose it."""
    cookies = {} if COOKIE in request.cookies else {COOKIE: secrets.token_hex(16)}
    if arrived := parse_edit_tokens(request.query_params.get(EDIT, "")):
        tokens = dict.fromkeys([arrived[0], *parse_edit_tokens(request.cookies.get(EDIT_COOKIE, ""))])
        cookies[EDIT_COOKIE] = ".".join(list(tokens)[:MOST_EDIT_TOKENS])
    return cookies


def parse_edit_tokens(text: str) -> list[str]:
    return [token for token in text.split(".") if re.fullmatch("[A-Za-z0-9_-]{16,64}", token)]


def _refusal(host: str) -> PlainTextResponse:
    try:
        return PlainTextResponse(_REFUSAL.format(name=name_in(host)), 403)
    except InputError:
        return PlainTextResponse("The request's Host header holds no host name.", 400)
