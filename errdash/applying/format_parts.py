"""What the parts of the rule's format are built from."""

import math
from typing import Annotated, Any, TypeVar

import pydantic
from pydantic import BaseModel, BeforeValidator, Field, PlainSerializer, model_validator

from errdash.policy.trees import LARGEST
from errdash.wording import quoted

T = TypeVar("T")
Items = Annotated[tuple[T, ...], Field(strict=False, fail_fast=True)]  # from a list, up to its first fault
Bounded = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Index = Annotated[int, Field(ge=0)]


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


def _read_infinity(value: Any) -> Any:
    require(value == value, "it must be a number")
    return float(value) if value in ("inf", "-inf") else value


def _write_infinity(value: float) -> float | str:
    return str(value) if math.isinf(value) else value


ByName = Annotated[dict[str, T], Field(fail_fast=True)]
# JSON has no number for infinity.
Unbounded = Annotated[
    float, Field(allow_inf_nan=True), BeforeValidator(_read_infinity), PlainSerializer(_write_infinity)
]


class Excerpt(BaseModel):
    """Some keys of an object."""

    model_config = pydantic.ConfigDict(strict=True, allow_inf_nan=False)


class Model(Excerpt):
    """All keys of an object. One that was misspelt or dropped must not quietly change what is decided."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, content: Any) -> Any:
        # Unlike extra="forbid", this stops at the first, so a million of them cost no gigabytes.
        for key in content if isinstance(content, dict) else ():
            require(key in cls.model_fields, f"the key {quoted(key)} is unknown")
        return content
