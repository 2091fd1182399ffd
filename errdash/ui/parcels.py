"""Files that wait a short while for the browser to fetch them, once, by an unguessable token."""

import secrets
import time
from dataclasses import dataclass, field

WAIT_SECONDS = 60


@dataclass(frozen=True)
class Parcel:
    name: str
    content: str | bytes
    parked_at: float = field(default_factory=time.monotonic)


_PARKED: dict[str, Parcel] = {}


def park(name: str, content: str | bytes) -> str:
    token = secrets.token_urlsafe(16)
    _PARKED[token] = Parcel(name, content)
    return token


def waiting(token: str) -> Parcel | None:
    return _PARKED.get(token)


def collect(token: str) -> Parcel | None:
    expire()
    return _PARKED.pop(token, None)


def expire() -> None:
    for token, parcel in _PARKED.copy().items():
        if parcel.parked_at < time.monotonic() - WAIT_SECONDS:
            _PARKED.pop(token, None)
