"""A column of pictures or sounds. Nothing is read until a row is shown."""

import io
import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from errdash.metrics.arrays import Array

if TYPE_CHECKING:
    from PIL.Image import Image

Kind = Literal["picture", "sound"]

MOST_PIXELS = 50_000_000
MOST_FILE_BYTES = 64 << 20
PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")
SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "picture": (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff"),
    "sound": (".wav", ".mp3", ".flac", ".ogg", ".oga", ".opus", ".m4a", ".aac"),
}
_SOUND_TYPES = {
    rb"RIFF....WAVE": "audio/wav",
    rb"fLaC": "audio/flac",
    rb"OggS": "audio/ogg",
    rb"ID3[\x02-\x04]|\xff[\xfb\xfa\xf3\xf2\xe3\xe2]": "audio/mpeg",  # a tag, or a bare frame of layer III
    rb"\xff[\xf1\xf9]": "audio/aac",
    rb"....ftyp(M4A |M4B |mp4[12]|isom|dash)": "audio/mp4",
}
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, struct.error)  # Pillow's decoders raise all of these
_MOST_LOSSLESS_SIDE = 96  # such a picture is shown enlarged, where any loss would show


@dataclass(frozen=True, eq=False)
class Media:
    """The dataset's table holds a small cell for each row, such as a path or a position."""

    kind: Kind
    read: Callable[[Any], bytes | Array | None]  # from a cell to a file's bytes or to pixels; None if it is missing


def join_media(parts: Sequence[Media]) -> Media:
    """Return one column for the rows of several files."""
    return Media(parts[0].kind, partial(_read_from_any, [part.read for part in parts]))


def _read_from_any(readers: list[Callable[[Any], bytes | Array | None]], cell: Any) -> bytes | Array | None:
    """A path that names different files beside different tables is missing, rather than the wrong one."""
    found = [content for read in readers if (content := read(cell)) is not None]
    files = {content for content in found if isinstance(content, bytes)}
    return found[0] if found and len(files) < 2 else None


def get_kind_by_suffix(path: str) -> Kind | None:
    return next((kind for kind, suffixes in SUFFIXES.items() if path.lower().endswith(suffixes)), None)


def identify_content(content: bytes) -> Kind | None:
    """Return what a file's header says that it is."""
    return "sound" if _find_sound_type(content) else None if _open_file(content) is None else "picture"


def _find_sound_type(content: bytes) -> str | None:
    return next((kind for magic, kind in _SOUND_TYPES.items() if re.match(magic, content, re.DOTALL)), None)


def _open_file(content: bytes) -> "Image | None":
    from PIL import Image

    try:
        picture = Image.open(io.BytesIO(content), formats=PICTURE_FORMATS)
    except (*_DAMAGE, Image.DecompressionBombError, Image.DecompressionBombWarning):
        return None
    return picture if picture.width * picture.height <= MOST_PIXELS else None


def find_levels(values: Array) -> tuple[float, float]:
    """Return the values of black and of white: 0 and 1, 0 and 255, or else the darkest and the brightest."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    if low >= 0 and 64 < high <= 255:
        return 0.0, 255.0
    return min(low, 0.0), max(high, 0.0)


def scale_to_bytes(values: Array, levels: tuple[float, float]) -> Array:
    black, white = levels
    shares = (np.nan_to_num(values.astype(np.float32)).clip(black, white) - black) / (white - black)
    return (255 * shares).round().astype(np.uint8)


def open_picture(media: Media, cell: Any) -> "Image | None":
    """Return the picture, or None if it is missing, broken or too large. One of 8 bits is not yet decoded."""
    from PIL import Image

    content = media.read(cell)
    if content is None:
        return None
    if not isinstance(content, bytes):
        return Image.fromarray(content)
    picture = _open_file(content)
    if picture is None or not picture.mode.startswith(("I", "F")):
        return picture
    try:  # Pillow would cut 16 bits off at 255, which leaves a scan white
        values = np.asarray(picture)
    except _DAMAGE:
        return None
    return Image.fromarray(scale_to_bytes(values, find_levels(values)))


def make_thumbnail(media: Media, cell: Any, size: int) -> bytes | None:
    """Return the picture upright as WebP, at most `size` pixels a side, or None if it cannot be shown."""
    from PIL import ImageOps

    picture = open_picture(media, cell)
    if picture is None:
        return None
    thumbnail = io.BytesIO()
    try:
        if picture.mode in ("1", "P"):  # these would shrink by dropping pixels
            picture = picture.convert("RGBA")
        picture.thumbnail((size, size))
        upright = ImageOps.exif_transpose(picture).convert("RGBA")
        is_tiny = max(upright.size) <= _MOST_LOSSLESS_SIDE
        upright.save(thumbnail, "WEBP", lossless=is_tiny, method=0)  # twice as fast, and a sixth larger
    except _DAMAGE:
        return None
    return thumbnail.getvalue()


def read_sound(media: Media, cell: Any) -> tuple[bytes, str] | None:
    """Return the sound with its media type, or None if it is missing or no sound."""
    content = media.read(cell)
    if not isinstance(content, bytes) or (media_type := _find_sound_type(content)) is None:
        return None
    return content, media_type
