"""Answers the requests that wait in one pass through the model, on a thread of its own."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from minbert.data.inputs import extras_of
from minbert.predict.answering import answers_from
from minbert.predict.batches import tokens_read
from minbert.predict.explanations import MOST_PASSES
from minbert.predict.predictor import Predictor, Result
from minbert.store.model import EMBEDDING
from minbert.tasks.detail import Answer, Detail
from minbert.text.tokenizer import Texts

BATCH_COST, QUIET_SECONDS = 256, 0.001
CHARACTERS_A_ROW = 1000  # a long text counts as several rows, so that the queue's memory has a bound

Answers = dict[str, list[Answer]]  # by task


class Overloaded(Exception):
    pass


class Query(NamedTuple):
    inputs: Mapping[str, Sequence[Texts]]  # the same rows, as each task reads them
    detail: Detail

    @property
    def size(self) -> int:
        return max(map(len, self.inputs.values()))

    @property
    def cost(self) -> int:
        passes = 1 + MOST_PASSES * len(self.inputs) if self.detail.explain else 1
        characters = max(
            sum(len(cell) for row in rows for cell in (*row, *extras_of(row)))
            for rows in self.inputs.values()
        )
        return max(1, passes * self.size + characters // CHARACTERS_A_ROW)


@dataclass
class _Waiting:
    query: Query
    cost: int
    future: asyncio.Future[Answers] = field(default_factory=asyncio.Future)


class Batcher:
    def __init__(self, predictor: Predictor, capacity: int, on_batch: Callable[[int], None]) -> None:
        self.predictor, self.capacity, self._on_batch = predictor, capacity, on_batch
        self.load = 0  # the cost of all that is accepted and not yet answered
        self._queue: deque[_Waiting] = deque()
        self._thread = ThreadPoolExecutor(1, "minbert")
        self._worker: asyncio.Task[None] | None = None

    async def ask(self, query: Query) -> Answers:
        waiting = _Waiting(query, query.cost)
        if self.load and self.load + waiting.cost > self.capacity:  # an idle server takes any valid request
            raise Overloaded
        self.load += waiting.cost
        self._queue.append(waiting)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await waiting.future

    async def _let_arrivals_end(self) -> None:
        """Reading requests while the model runs slows both: they share the interpreter and the cores."""
        seen = 0
        while seen < self.load < BATCH_COST:
            seen = self.load
            await asyncio.sleep(QUIET_SECONDS)

    async def _work(self) -> None:
        while self._queue:
            await self._let_arrivals_end()
            batch = [self._queue.popleft()]
            cost = batch[0].cost
            while self._queue and cost + self._queue[0].cost <= BATCH_COST:
                batch.append(self._queue.popleft())
                cost += batch[-1].cost
            queries = [waiting.query for waiting in batch]
            results = await asyncio.get_running_loop().run_in_executor(self._thread, self._safely, queries)
            self.load -= cost
            self._on_batch(sum(query.size for query in queries))
            for waiting, result in zip(batch, results, strict=True):
                if waiting.future.done():  # its caller has gone
                    continue
                if isinstance(result, Exception):
                    waiting.future.set_exception(result)
                else:
                    waiting.future.set_result(result)

    def _safely(self, queries: list[Query]) -> list[Answers | Exception]:
        """If a batch fails, each of its queries is tried alone, so that only the cause fails."""
        try:
            return list(self._answer(queries))
        except Exception as error:
            return [error] if len(queries) == 1 else [self._safely([query])[0] for query in queries]

    def _answer(self, queries: list[Query]) -> list[Answers]:
        inputs: dict[str, list[Texts]] = {}
        places: list[dict[str, slice]] = []
        for query in queries:
            places.append({})
            for task, asked in query.inputs.items():
                rows = inputs.setdefault(task, [])
                places[-1][task] = slice(len(rows), len(rows) + len(asked))
                rows += asked
        result = self.predictor.run(inputs, with_novelty=True)
        return [
            {task: self._read(task, result.of(task, at), query) for task, at in by_task.items()}
            for query, by_task in zip(queries, places, strict=True)
        ]

    def _read(self, task: str, result: Result, query: Query) -> list[Answer]:
        if task != EMBEDDING:
            return answers_from(self.predictor, task, query.inputs[task], result, query.detail)
        counts = tokens_read(self.predictor.spec, self.predictor.tokenizer, task, query.inputs[task])
        rows = zip(result.outputs[task], counts, result.is_cut[task].tolist(), strict=True)
        return [{"vector": vector, "tokens": tokens, "cut": is_cut} for vector, tokens, is_cut in rows]
