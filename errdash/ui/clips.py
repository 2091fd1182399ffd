"""The route for pictures and sounds. It serves only a cell that a page has shown, and only while its data are here."""

import hmac
import json
import re
import secrets
from urllib.parse import urlencode
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
import pandas as pd
from starlette.requests import Request
from starlette.responses import Response

from errdash.data.media import Media, make_thumbnail, read_sound
from errdash.render.cards import Clip
from errdash.ui import session
from errdash.ui.store import STORE, Gone

PATH = "errdash/clip/{handle}"  # relative to the page, so that any prefix carries over

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_SECRET = secrets.token_bytes(32)
# Weak both ways, so that having been shown keeps no data in memory.
_NAMES: WeakKeyDictionary[Media, str] = WeakKeyDictionary()
_MEDIA: WeakValueDictionary[str, Media] = WeakValueDictionary()


def _sign(handle: str, ticket: str) -> str:
    return hmac.new(_SECRET, json.dumps([handle, ticket]).encode(), "sha256").hexdigest()[:32]


def locate(clip: Clip, pixels: int) -> str | None:
    """Return the clip's address for the visitor's data."""
    return locate_in(session.get_handle(), session.visitor(), clip, pixels)


def locate_in(handle: str, visitor: str, clip: Clip, pixels: int) -> str | None:
    """Likewise, outside a session. The address is signed, since its cell may be a path."""
    if pd.isna(clip.cell):
        return None
    name = _NAMES.setdefault(clip.media, secrets.token_hex(8))
    _MEDIA[name] = clip.media
    cell = clip.cell.item() if isinstance(clip.cell, np.generic) else clip.cell
    ticket = json.dumps([name, cell, pixels, visitor, STORE.files_lost(handle)])
    return f"{PATH.format(handle=handle)}?{urlencode({'ticket': ticket, 'signature': _sign(handle, ticket)})}"


def serve(request: Request) -> Response:
    nothing = Response(status_code=404, headers=_HEADERS)
    handle, ticket = request.path_params["handle"], request.query_params.get("ticket", "")
    if not hmac.compare_digest(request.query_params.get("signature", "").encode(), _sign(handle, ticket).encode()):
        return nothing
    name, cell, pixels, visitor, files_lost = json.loads(ticket)
    try:
        STORE.get(handle, visitor)
    except Gone:
        return nothing
    media = _MEDIA.get(name)
    if media is None or files_lost != STORE.files_lost(handle):  # it may be of a file that was forgotten since
        return nothing
    if media.kind == "picture":
        thumbnail = make_thumbnail(media, cell, pixels)
        return nothing if thumbnail is None else Response(thumbnail, media_type="image/webp", headers=_HEADERS)
    sound = read_sound(media, cell)
    return nothing if sound is None else _send_sound(*sound, request.headers.get("range", ""))


def _send_sound(content: bytes, media_type: str, wanted: str) -> Response:
    """Without ranges, Safari plays nothing and Chromium cannot seek. Any other form of range gets the whole."""
    headers = _HEADERS | {"Accept-Ranges": "bytes"}
    if bounds := re.fullmatch(r"bytes=([0-9]{1,15})-([0-9]{0,15})", wanted):
        first, last = int(bounds[1]), min(int(bounds[2] or len(content)), len(content) - 1)
        if first <= last:
            headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
            return Response(content[first : last + 1], 206, headers, media_type)
    return Response(content, media_type=media_type, headers=headers)
