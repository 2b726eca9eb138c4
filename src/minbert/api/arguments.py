"""A wrong argument gets a MinbertError that says what was expected, before any work starts."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, wraps
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, PositiveInt, TypeAdapter, ValidationError

from minbert.data.tables.cells import excerpt
from minbert.errors import MinbertError, quoted

P = ParamSpec("P")
R = TypeVar("R")

# The last item of each says it in words.
Location = Annotated[str | os.PathLike[str], "a path"]
OptionalLocation = Annotated[str | os.PathLike[str] | None, "a path"]
ConfigLike = Annotated[
    str | os.PathLike[str] | Mapping[str, Any], "a TOML file's path, a recipe's name or a dict"
]
Changes = Annotated[Mapping[str, Any] | None, 'a dict such as {"train.seed": 1}']
Time = Annotated[str | None, 'a time such as "90s" or "10m"']
Flag = Annotated[bool | None, "True or False"]
Count = Annotated[PositiveInt | None, "a whole number from 1 up"]
Name = Annotated[str | None, "one name"]
Device = Annotated[str, 'a device such as "auto", "cpu" or "cuda"']
PrecisionName = Annotated[Literal["auto", "fp32", "bf16"] | None, '"auto", "fp32" or "bf16"']
Columns = Annotated[str | int | Iterable[str | int] | None, "a column's name or position, or a list of them"]
Tables = Annotated[Mapping[str, Any] | None, 'a dict such as {"TASK": FILE}']


def checks_arguments(function: Callable[P, R]) -> Callable[P, R]:
    signature, name = inspect.signature(function), function.__name__

    @cache
    def expected() -> dict[str, tuple[TypeAdapter[Any], str]]:
        hints, config = (
            get_type_hints(function, include_extras=True),
            ConfigDict(arbitrary_types_allowed=True),
        )
        described = {key: hint for key, hint in hints.items() if get_origin(hint) is Annotated}
        return {
            key: (TypeAdapter(hint, config=config), get_args(hint)[-1]) for key, hint in described.items()
        }

    @wraps(function)
    def checked(*arguments: P.args, **options: P.kwargs) -> R:
        try:
            given = signature.bind(*arguments, **options).arguments
        except TypeError as error:
            valid = quoted((key for key in signature.parameters if key != "self"), 99)
            raise _WrongCall(f"{name}: {error}. Its arguments are {valid}.") from None
        for key, (adapter, words) in expected().items():
            try:
                if key in given:
                    adapter.validate_python(given[key])
            except ValidationError:
                raise MinbertError(
                    f"{name}: {key} must be {words}, not {excerpt(repr(given[key]))}."
                ) from None
        return function(*arguments, **options)

    return checked


class _WrongCall(MinbertError, TypeError):
    """Python's own error for this is a TypeError, which callers may be catching."""


def as_path(location: Location) -> Path:
    return Path(location).expanduser()


def as_columns(columns: Columns) -> Sequence[str | int]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, str | int) else list(columns)


def with_time(changes: Changes, time: Time) -> dict[str, Any]:
    return {**(changes or {}), **({"train.time": time} if time else {})}
