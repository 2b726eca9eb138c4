"""A wrong argument gets a MinbertError that says what was expected, before any work starts."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, wraps
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, get_args, get_origin

import numpy as np
from pydantic import (
    ConfigDict,
    NonNegativeInt,
    PositiveInt,
    Strict,
    StrictBool,
    StrictInt,
    StrictStr,
    TypeAdapter,
    ValidationError,
)

from minbert.errors import MinbertError, quoted
from minbert.runtime.home import expanded
from minbert.tables.cells import excerpt, native

P = ParamSpec("P")
R = TypeVar("R")

# The last item of each says it in words. They are strict, or overwrite="no" would count as true.
Location = Annotated[StrictStr | os.PathLike[str], "a path"]
OptionalLocation = Annotated[StrictStr | os.PathLike[str] | None, "a path"]
_A_CONFIG = "a TOML file's path, a recipe's name or a dict"
ConfigLike = Annotated[StrictStr | os.PathLike[str] | Mapping[str, Any], _A_CONFIG]
OptionalConfig = Annotated[StrictStr | os.PathLike[str] | Mapping[str, Any] | None, _A_CONFIG]
Changes = Annotated[Mapping[str, Any] | None, 'a dict such as {"train.seed": 1}']
Time = Annotated[StrictStr | None, 'a time such as "90s" or "10m"']
Flag = Annotated[StrictBool | Literal[0, 1] | None, "True or False"]
Layers = Annotated[Annotated[NonNegativeInt, Strict()] | None, "a whole number from 0 up"]
Count = Annotated[Annotated[PositiveInt, Strict()] | None, "a whole number from 1 up"]
Name = Annotated[StrictStr | None, "one name"]
Names = Annotated[StrictStr | Sequence[StrictStr] | None, "a name, or a list of names"]
Device = Annotated[StrictStr, 'a device such as "auto", "cpu" or "cuda"']
PrecisionName = Annotated[Literal["auto", "fp32", "bf16", "int8"] | None, '"auto", "fp32", "bf16" or "int8"']
Columns = Annotated[
    StrictStr | StrictInt | Iterable[str | int] | None, "a column's name or position, or a list of them"
]
OneColumn = Annotated[StrictStr | StrictInt | None, "a column's name or position"]
Renames = Annotated[Mapping[StrictStr | int, StrictStr | int] | None, 'a dict such as {"OLD": "NEW"}']
Tables = Annotated[Mapping[str, Any] | None, 'a dict such as {"TASK": FILE}']


def checks_arguments(function: Callable[P, R]) -> Callable[P, R]:
    signature, name = inspect.signature(function), function.__name__

    @cache
    def adapter(key: str) -> TypeAdapter[Any]:
        hint = signature.parameters[key].annotation
        return TypeAdapter(hint, config=ConfigDict(arbitrary_types_allowed=True))

    @wraps(function)
    def checked(*arguments: P.args, **options: P.kwargs) -> R:
        try:
            bound = signature.bind(*arguments, **options)
        except TypeError as error:
            valid = quoted((key for key in signature.parameters if key != "self"), 99)
            raise _WrongCall(f"{name}: {error}. Its arguments are {valid}.") from None
        for key, given in bound.arguments.items():
            hint = signature.parameters[key].annotation
            if get_origin(hint) is not Annotated:
                continue
            bound.arguments[key] = value = given.item() if isinstance(given, np.generic) else given
            try:
                adapter(key).validate_python(value)
            except ValidationError:
                raise MinbertError(
                    f"{name}: {key} must be {get_args(hint)[-1]}, not {shown(value)}."
                ) from None
        return function(*bound.args, **bound.kwargs)

    return checked


class _WrongCall(MinbertError, TypeError):
    """Python's own error for this is a TypeError, which callers may be catching."""


def shown(value: object) -> str:
    """A wrong argument, for a message."""
    is_plain = isinstance(value, str | bytes | int | float | list | tuple | None)
    return excerpt(repr(value)) if is_plain else f"a {type(value).__name__}"


def as_path(location: Location) -> Path:
    return Path(expanded(location))


def as_columns(columns: Columns) -> Sequence[str | int]:
    if columns is None:
        return []
    named: list[Any] = [columns] if isinstance(columns, str | int) else list(map(native, columns))
    if odd := [
        column for column in named if not (isinstance(column, str) or (type(column) is int and column > 0))
    ]:
        raise MinbertError(f"{shown(odd[0])} is not a column. Give its name, or its position counted from 1.")
    return named


def as_names(names: Any) -> list[Any]:
    if names is None:
        return []
    return [names] if isinstance(names, str | int) else list(names)


def with_time(changes: Changes, time: Time) -> dict[str, Any]:
    return {**(changes or {}), **({"train.time": time} if time else {})}
