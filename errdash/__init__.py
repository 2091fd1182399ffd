"""Judge classifiers from their prediction files. The public surface is named in docs/interface.md."""

from typing import TYPE_CHECKING, Any

from errdash.problems import InputError

if TYPE_CHECKING:
    from errdash.api import evaluate
    from errdash.result import Result
    from errdash.rule_api import Rule

__version__ = "2.0.0"
__all__ = ["InputError", "Result", "Rule", "evaluate"]


def __getattr__(name: str) -> Any:
    if name == "evaluate":  # on demand, so that `errdash.metrics` loads without pandas
        from errdash.api import evaluate

        return evaluate
    if name == "Result":
        from errdash.result import Result

        return Result
    if name == "Rule":
        from errdash.rule_api import Rule

        return Rule
    raise AttributeError(f"module 'errdash' has no attribute {name!r}")
