"""What a request to /predict may hold, and the fix when it holds something else."""

from itertools import islice
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import Request

from minbert.data.inputs import Texts, input_by_name
from minbert.errors import MinbertError, quoted
from minbert.predict.explanations import MOST_PASSES
from minbert.runtime.console import counted
from minbert.server.batcher import Query
from minbert.store.model import ModelSpec, TaskSpec
from minbert.tables.cells import excerpt
from minbert.tasks.detail import Detail

MOST_BYTES, MOST_INPUTS = 2_000_000, 1000
MOST_EXPLAINED = MOST_INPUTS // MOST_PASSES  # so that no request is more work than the largest plain one
MOST_FIELDS = 200  # of an input that is an object
MOST_KEYS, MOST_ERRORS = 20, 3  # looked at, and reported
_SHAPE = 'Send JSON like {"task": NAME, "inputs": [TEXT, ...]}, with [TEXT, TEXT] for each pair.'

Item = TypeVar("Item")
# Checking stops at the first wrong item. An error for each of a million would hold the server for seconds.
Items = Annotated[list[Item], Field(fail_fast=True)]
Body = TypeVar("Body", bound=BaseModel)


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    task: str | None = Field(None, description="May be left out when the model has one task.")
    tasks: Items[str] | None = Field(None, description="In place of `task`: several, answered in one pass.")
    inputs: Items[str | Items[str] | dict[str, Any]] = Field(
        description=f"Texts, pairs of texts, or objects with a task's columns. At most {MOST_INPUTS:,}."
    )
    top_k: PositiveInt | None = Field(None, description="Add the likeliest classes.")
    probabilities: bool = Field(False, description="Add the probability of every class.")
    explain: bool = Field(
        False, description=f"Add the words that carried each answer, for at most {MOST_EXPLAINED} answers."
    )


class Reply(BaseModel):
    predictions: list[dict[str, Any]] = Field(
        description="One an input. With `tasks`, each is keyed by task."
    )


async def read_question(request: Request) -> Question:
    return validated(await read_json(request, _SHAPE), Question, _SHAPE)


async def read_body(request: Request) -> bytearray:
    too_large = HTTPException(413, f"The body is over the limit of {MOST_BYTES:,} bytes. Send fewer inputs.")
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():  # a chunked body states no length
        body += chunk
        if len(body) > MOST_BYTES:
            raise too_large
    return body


async def read_json(request: Request, shape: str) -> dict[str, Any]:
    """The object in a request's body. `shape` tells the sender what to send instead."""
    try:
        tree = from_json(await read_body(request))
    except ValueError as error:
        raise HTTPException(422, f"The body: Invalid JSON: {error}. {shape}") from None
    if not isinstance(tree, dict):
        raise HTTPException(422, f"The body: Input should be an object. {shape}")
    return tree


def validated(tree: dict[str, Any], model: type[Body], shape: str) -> Body:
    """Counts before it validates, so that the cost of a refusal does not grow with the mistakes."""
    if isinstance(inputs := tree.get("inputs"), list) and len(inputs) > MOST_INPUTS:
        raise HTTPException(
            413, f"{len(inputs):,} inputs are over the limit of {MOST_INPUTS:,}. Send them in parts."
        )
    if len(tree) > MOST_KEYS:
        raise HTTPException(422, f"The body has {len(tree):,} keys. {shape}")
    try:
        return model.model_validate(tree)
    except ValidationError as error:
        problems: dict[str, str] = {}
        for problem in error.errors(include_input=False, include_url=False):
            problems.setdefault(excerpt(".".join(map(str, problem["loc"][:2]))), problem["msg"])
        found = [f"{where}: {message}." for where, message in islice(problems.items(), MOST_ERRORS)]
        raise HTTPException(422, " ".join([*found, shape])) from None


def as_query(question: Question, spec: ModelSpec) -> Query:
    if question.task is not None and question.tasks is not None:
        raise HTTPException(422, 'Give "task" or "tasks", not both.')
    tasks = question.tasks if question.task is None else [question.task]
    if not tasks and (tasks is not None or len(spec.tasks) > 1):
        raise HTTPException(422, f'Name a "task". This model\'s tasks are {quoted(spec.tasks)}.')
    tasks = list(dict.fromkeys(tasks or spec.tasks))
    most_explained = max(MOST_EXPLAINED // len(tasks), 1)  # each task explains by itself
    if question.explain and len(question.inputs) > most_explained:
        raise HTTPException(
            413,
            f'{len(question.inputs):,} inputs are over the limit of {most_explained} with "explain" and '
            f"{counted(len(tasks), 'task')}. Send them in parts.",
        )
    inputs = {name: _rows(question.inputs, name, spec) for name in tasks}
    return Query(inputs, Detail(question.top_k, question.probabilities, question.explain))


def _rows(items: list[Any], name: str, spec: ModelSpec) -> list[Texts]:
    if name not in spec.tasks:
        raise HTTPException(422, f'There is no task "{excerpt(name)}". Choose among {quoted(spec.tasks)}.')
    task = spec.tasks[name]
    try:
        rows = [_row(item, name, task, f"inputs.{number}") for number, item in enumerate(items)]
        task.extras.require_numbers(rows, lambda number: f"inputs.{number}")
    except MinbertError as error:
        raise HTTPException(422, str(error)) from None
    return rows


def _row(item: Any, name: str, task: TaskSpec, where: str) -> Texts:
    if isinstance(item, dict) and (len(item) > MOST_FIELDS or any(map(_is_nested, item.values()))):
        raise MinbertError(f"{where}: give at most {MOST_FIELDS} columns, each a text, a number or null.")
    if isinstance(item, dict) or task.extras.names:
        return input_by_name(item, task.text, task.extras.names, f'The task "{name}"', where)
    row = (item,) if isinstance(item, str) else tuple(item)
    if len(row) != len(task.text):
        wanted = 'a text, such as "a"' if len(task.text) == 1 else 'a pair, such as ["a", "b"]'
        raise MinbertError(f'For the task "{name}" each input is {wanted}, and {where} is not.')
    return row


def _is_nested(value: object) -> bool:
    return isinstance(value, list | dict)
