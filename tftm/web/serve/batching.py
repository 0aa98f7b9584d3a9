"""Gathers concurrent requests into one call of a model, which costs little more than one text's."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tftm.data.label_space import Label
from tftm.data.rankings import Suggestion
from tftm.estimators.base import TopicModel

MOST_WAITING = 512  # requests
_TEXTS_A_BATCH, _CHARACTERS_A_BATCH = 64, 200_000
_BATCHES_AT_ONCE = 2  # so that one long text does not hold up all others


class Overloaded(Exception):
    """Too many requests are waiting."""


class Options(NamedTuple):
    """Arguments of `suggest`. Requests share a batch only if these are equal."""

    top_k: int | None = None
    threshold: float | None = None
    exclude_labels: tuple[Label, ...] = ()
    depth: int | None = None
    explain: bool = False


class _Request(NamedTuple):
    model: TopicModel
    texts: list[str]
    options: Options
    answer: asyncio.Future[list[Suggestion]]


class Batcher:
    """A request never waits for company: a batch is whatever came while the threads were busy."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_BATCHES_AT_ONCE, "tftm-scoring")
        self._waiting: deque[_Request] = deque()
        self._workers: set[asyncio.Task[None]] = set()

    async def suggest(
        self, model: TopicModel, texts: list[str], options: Options
    ) -> list[Suggestion]:
        if len(self._waiting) >= MOST_WAITING:
            raise Overloaded
        request = _Request(model, texts, options, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        self._workers = {worker for worker in self._workers if not worker.done()}
        if len(self._workers) < _BATCHES_AT_ONCE:
            self._workers.add(asyncio.create_task(self._work()))
        return await request.answer

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    async def _work(self) -> None:
        while self._waiting:
            await self._answer(self._next_batch())

    def _next_batch(self) -> list[_Request]:
        """The oldest request, and those like it that there is room for."""
        first = self._waiting.popleft()
        batch, n_texts, n_characters = [first], len(first.texts), sum(map(len, first.texts))
        left: deque[_Request] = deque()
        for request in self._waiting:
            alike = request.model is first.model and request.options == first.options
            more_texts = n_texts + len(request.texts)
            more_characters = n_characters + sum(map(len, request.texts))
            if alike and more_texts <= _TEXTS_A_BATCH and more_characters <= _CHARACTERS_A_BATCH:
                batch.append(request)
                n_texts, n_characters = more_texts, more_characters
            else:
                left.append(request)
        self._waiting = left
        return batch

    async def _answer(self, batch: list[_Request]) -> None:
        try:
            answers = await asyncio.wrap_future(self._threads.submit(_suggest, batch))
        except Exception as error:
            if len(batch) > 1:  # Only the request that is at fault should fail.
                for request in batch:
                    await self._answer([request])
            elif not batch[0].answer.cancelled():
                batch[0].answer.set_exception(error)
            return
        for request, suggestions in zip(batch, answers, strict=True):
            if not request.answer.cancelled():
                request.answer.set_result(suggestions)


def _suggest(batch: list[_Request]) -> list[list[Suggestion]]:
    texts = [text for request in batch for text in request.texts]
    suggestions = iter(batch[0].model.suggest(texts, **batch[0].options._asdict()))
    return [[next(suggestions) for _ in request.texts] for request in batch]
