"""What --allowed-host takes, and which requests pass."""

import asyncio

import pytest
import streamlit as st

from errdash.problems import InputError
from errdash.ui.middleware import check_host_and_origin, name_in


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("dash.test", "dash.test"),
        ("dash.test:8443", "dash.test"),
        (" HTTPS://Dash.Test.:8443/user/ada/?a=1 ", "dash.test"),
        ("bücher.test", "xn--bcher-kva.test"),
        ("my_service", "my_service"),
        ("*.dash.test", "*.dash.test"),
        ("*", "*"),
        ("127.0.0.1:80", "127.0.0.1"),
        ("0:0:0:0:0:0:0:1", "::1"),
        ("http://[::1]:8443", "::1"),
    ],
)
def test_an_address_comes_down_to_the_name_that_a_browser_sends(given, name):
    assert name_in(given) == name


@pytest.mark.parametrize(
    "given", ["", "https://", "a.test,b.test", "a b", "a:port", "a:99999", "a*.test", ".a", "[::1"]
)
def test_what_could_never_match_is_refused(given):
    with pytest.raises(InputError, match=r"is not a host name.*--allowed-host"):
        name_in(given)


@pytest.mark.parametrize("kind", ["websocket", "http"])
@pytest.mark.parametrize(
    ("host", "origin", "passes"),
    [
        ("dash.test:8501", "http://dash.test:8501", True),
        ("localhost:8501", "https://dash.test", True),  # a proxy has rewritten the host
        ("mine.apps.test", "https://mine.apps.test", True),
        ("localhost", "https://portal.test", True),
        ("mine.apps.test", "https://theirs.apps.test", False),
        ("dash.test", "https://other.test", False),
        ("dash.test", "null", False),
        ("other.test", "http://other.test", False),
        ("apps.test", "http://apps.test", False),
    ],
)
def test_only_a_known_host_and_origin_reach_streamlit(kind, host, origin, passes, monkeypatch):
    settings = {
        "server.allowedHosts": ["localhost", "dash.test", "*.apps.test"],
        "server.corsAllowedOrigins": ["https://portal.test"],
    }
    monkeypatch.setattr(st, "get_option", settings.get)
    reached, sent = [], []

    async def app(scope, receive, send):
        reached.append(scope["headers"])

    async def send(message):
        sent.append(message.get("status") or message.get("code"))

    scope = {"type": kind, "headers": [(b"host", host.encode()), (b"origin", origin.encode())]}
    asyncio.run(check_host_and_origin(app)(scope, None, send))
    assert reached == ([[(b"host", host.encode())]] if passes else [])
    assert sent[:1] == ([] if passes else [1008 if kind == "websocket" else 403])
