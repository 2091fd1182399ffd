"""Judge classifiers from their prediction files. The public surface is named in docs/interface.md."""

from errdash.problems import InputError

__version__ = "1.0.0"
__all__ = ["InputError"]
