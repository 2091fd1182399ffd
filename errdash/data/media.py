"""A column of pictures or sounds. Nothing is read until a row is shown."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from errdash.metrics.arrays import Array

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_PIXELS = 50_000_000
PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")
_SOUND_TYPES = {b"RIFF": "audio/wav", b"fLaC": "audio/flac", b"OggS": "audio/ogg", b"ID3": "audio/mpeg"}


@dataclass(frozen=True, eq=False)
class Media:
    """The dataset's table holds a small cell for each row, such as a path or a position."""

    kind: Literal["picture", "sound"]
    read: Callable[[Any], bytes | Array | None]  # from a cell to a file's bytes or to pixels; None if it is missing


def open_picture(media: Media, cell: Any) -> "Image | None":
    """Return the picture, not yet decoded, or None if it is missing, broken or too large."""
    from PIL import Image

    content = media.read(cell)
    if content is None:
        return None
    if not isinstance(content, bytes):
        return Image.fromarray(content)
    try:
        picture = Image.open(io.BytesIO(content), formats=PICTURE_FORMATS)
    except (OSError, Image.DecompressionBombError):
        return None
    return picture if picture.width * picture.height <= MOST_PIXELS else None


def make_thumbnail(media: Media, cell: Any, size: int) -> bytes | None:
    """Return the picture as WebP, at most `size` pixels a side, or None if it cannot be shown."""
    picture = open_picture(media, cell)
    if picture is None:
        return None
    thumbnail = io.BytesIO()
    try:
        picture.thumbnail((size, size))
        picture.convert("RGBA").save(thumbnail, "WEBP")
    except OSError:
        return None
    return thumbnail.getvalue()


def read_sound(media: Media, cell: Any) -> tuple[bytes, str] | None:
    """Return the sound with its media type, or None if it is missing or no sound."""
    content = media.read(cell)
    if not isinstance(content, bytes):
        return None
    return next(((content, kind) for magic, kind in _SOUND_TYPES.items() if content.startswith(magic)), None)
