"""The route that takes uploads."""

import asyncio
import json

import pytest
import streamlit as st
from starlette.requests import Request

from errdash.ui import files
from errdash.ui.store import MB
from tests.support.data import binary
from tests.support.pages import opened


def status_of_upload(token, size):
    async def receive():
        return {"type": "http.request", "body": b"1" * size}

    scope = {"type": "http", "path_params": {"token": token}, "query_string": b"name=a.csv&drop=1"}
    return asyncio.run(files.receive_upload(Request(scope, receive))).status_code


@pytest.mark.parametrize(("size", "status", "names"), [(MB, 204, ["a.csv"]), (MB + 1, 413, [])])
def test_a_file_reaches_its_session_unless_it_is_too_large(size, status, names, stored, monkeypatch):
    app = opened("data", stored(binary()))
    token = json.loads(app.main.get("bidi_component")[0].proto.json)["url"].rpartition("/")[2]
    monkeypatch.setattr(st, "get_option", {"server.maxUploadSize": 1}.get)
    assert status_of_upload(token, size) == status
    assert [file.name for file in app.session_state["inbox"].drops.get("1", [])] == names


def test_an_upload_without_a_session_is_refused():
    assert status_of_upload("guess", 10) == 404
