"""How far the queries of one thread have come, told from a second thread while the first waits for them."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TextIO

from errdash.wording import printable

TICK_SECONDS = 0.25


Show = Callable[[str, float], None]  # a label, and the share that is done; an empty label ends the display


@dataclass
class _Watch:
    show: Show
    passes: int = 0


_WATCH: ContextVar[_Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watched(show: Show) -> Iterator[None]:
    """Have `show` called, from another thread, during each slow pass that this thread makes."""
    token = _WATCH.set(_Watch(show))
    try:
        yield
    finally:
        _WATCH.reset(token)


@contextmanager
def reported(name: str, share: Callable[[], float]) -> Iterator[None]:
    """Marks one pass over a file. A quick one shows nothing."""
    watch, ended = _WATCH.get() or _Watch(lambda *_: None), threading.Event()
    watch.passes += 1

    def tell() -> None:
        if ended.wait(TICK_SECONDS):
            return
        while not ended.is_set():
            watch.show(f"Reading {name}, pass {watch.passes}", share())
            ended.wait(TICK_SECONDS)
        watch.show("", 0)

    thread = threading.Thread(target=tell, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def on_terminal(stream: TextIO) -> AbstractContextManager[None]:
    """One line that rewrites itself. A file or a pipe gets nothing."""
    started, width = time.monotonic(), 0

    def show(label: str, share: float) -> None:
        nonlocal width
        line = label and f"{printable(label)[-60:]}: {share:.0%}, {time.monotonic() - started:.0f} s"
        if stream.isatty():
            print(f"\r{line:<{width}}\r", end="", file=stream, flush=True)
        width = len(line)

    return watched(show)
