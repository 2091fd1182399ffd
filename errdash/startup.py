"""Keeps the garbage collector out of a command's imports."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def pause_garbage_collector() -> Iterator[None]:
    """What imports create lives until the process ends, so searching it for garbage, now or at exit, is wasted."""
    known_modules = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > known_modules:  # a second call in one process must not keep the first one's garbage
            gc.freeze()
        gc.enable()
