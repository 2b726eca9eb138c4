"""What a request to /predict may hold, and the fix when it holds something else."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request

from minbert.data.tables.cells import excerpt
from minbert.errors import quoted
from minbert.server.batcher import Query
from minbert.spec.model import ModelSpec
from minbert.tasks.detail import Detail

MOST_BYTES, MOST_INPUTS = 2_000_000, 1000
_SHAPE = 'Send JSON like {"task": NAME, "inputs": [TEXT, ...]}, with [TEXT, TEXT] for each pair.'


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    task: str | None = Field(None, description="May be left out when the model has one task.")
    tasks: list[str] | None = Field(None, description="In place of `task`: several, answered in one pass.")
    inputs: list[str | list[str]] = Field(description=f"Texts or pairs of texts, at most {MOST_INPUTS:,}.")
    top_k: PositiveInt | None = Field(None, description="Add the likeliest classes.")
    probabilities: bool = Field(False, description="Add the probability of every class.")


class Reply(BaseModel):
    predictions: list[dict[str, Any]] = Field(
        description="One an input. With `tasks`, each is keyed by task."
    )


async def read_question(request: Request) -> Question:
    too_large = HTTPException(413, f"The body is over the limit of {MOST_BYTES:,} bytes. Send fewer inputs.")
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():  # a chunked body states no length
        body += chunk
        if len(body) > MOST_BYTES:
            raise too_large
    try:
        question = Question.model_validate_json(body)
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        where = excerpt(".".join(map(str, first["loc"][:2]))) or "The body"
        raise HTTPException(422, f"{where}: {first['msg']}. {_SHAPE}") from None
    if (count := len(question.inputs)) > MOST_INPUTS:
        raise HTTPException(
            413, f"{count:,} inputs are over the limit of {MOST_INPUTS:,}. Send them in parts."
        )
    return question


def as_query(question: Question, spec: ModelSpec) -> Query:
    if question.task is not None and question.tasks is not None:
        raise HTTPException(422, 'Give "task" or "tasks", not both.')
    tasks = question.tasks if question.task is None else [question.task]
    if not tasks and (tasks is not None or len(spec.tasks) > 1):
        raise HTTPException(422, f'Name a "task". This model\'s tasks are {quoted(spec.tasks)}.')
    tasks = list(dict.fromkeys(tasks or spec.tasks))
    rows = [(item,) if isinstance(item, str) else tuple(item) for item in question.inputs]
    for name in tasks:
        if name not in spec.tasks:
            raise HTTPException(
                422, f'There is no task "{excerpt(name)}". Choose among {quoted(spec.tasks)}.'
            )
        parts = len(spec.tasks[name].text)
        if wrong := [number for number, row in enumerate(rows) if len(row) != parts]:
            wanted = 'a text, such as "a"' if parts == 1 else 'a pair, such as ["a", "b"]'
            raise HTTPException(
                422, f'For the task "{name}" each input is {wanted}, and inputs.{wrong[0]} is not.'
            )
    return Query(tasks, rows, Detail(question.top_k, question.probabilities))
