"""Scores concurrent requests in one call of a model, which costs little more than one text."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from fastapi import Request

from tftm.data.label_space import Label
from tftm.data.rankings import Suggestion
from tftm.estimators.base import TopicModel

MAX_WAITING_REQUESTS = 512
_MAX_TEXTS_PER_BATCH = 64
_MAX_CHARACTERS_PER_BATCH = 200_000
_CONCURRENT_BATCHES = 2  # so that one long text does not hold up all others


class Overloaded(Exception):
    """Too many requests are waiting."""


class SuggestArguments(NamedTuple):
    """Arguments of a model's `suggest`. Requests share a batch only if these are equal."""

    top_k: int | None = None
    threshold: float | None = None
    exclude_labels: tuple[Label, ...] = ()
    depth: int | None = None
    explain: bool = False


class _WaitingRequest(NamedTuple):
    model: TopicModel
    texts: list[str]
    options: SuggestArguments
    answer: asyncio.Future[list[Suggestion]]


class Batcher:
    """Queues requests, and scores them in batches on background threads.

    No request waits for a batch to fill. A batch is whatever arrived while the threads were busy.
    """

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_CONCURRENT_BATCHES, "tftm-scoring")
        self._waiting: deque[_WaitingRequest] = deque()
        self._tasks: set[asyncio.Task[None]] = set()

    async def suggest(
        self, model: TopicModel, texts: list[str], options: SuggestArguments
    ) -> list[Suggestion]:
        """Return a suggestion for each text, or raise `Overloaded` if the queue is full."""
        if len(self._waiting) >= MAX_WAITING_REQUESTS:
            raise Overloaded
        request = _WaitingRequest(model, texts, options, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        self._tasks = {task for task in self._tasks if not task.done()}
        if len(self._tasks) < _CONCURRENT_BATCHES:
            self._tasks.add(asyncio.create_task(self._drain_queue()))
        return await request.answer

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    async def _drain_queue(self) -> None:
        while self._waiting:
            await self._answer(self._next_batch())

    def _next_batch(self) -> list[_WaitingRequest]:
        """Take the oldest request, and as many with the same model and options as fit."""
        first = self._waiting.popleft()
        batch = [first]
        n_texts, n_characters = len(first.texts), sum(map(len, first.texts))
        still_waiting: deque[_WaitingRequest] = deque()
        for request in self._waiting:
            is_compatible = request.model is first.model and request.options == first.options
            new_n_texts = n_texts + len(request.texts)
            new_n_characters = n_characters + sum(map(len, request.texts))
            fits = (
                new_n_texts <= _MAX_TEXTS_PER_BATCH
                and new_n_characters <= _MAX_CHARACTERS_PER_BATCH
            )
            if is_compatible and fits:
                batch.append(request)
                n_texts, n_characters = new_n_texts, new_n_characters
            else:
                still_waiting.append(request)
        self._waiting = still_waiting
        return batch

    async def _answer(self, batch: list[_WaitingRequest]) -> None:
        """Score the batch, and give each request its result or its exception."""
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


def batcher_of(request: Request) -> Batcher:
    return request.state.batcher


def _suggest(batch: list[_WaitingRequest]) -> list[list[Suggestion]]:
    """Score all texts in one call, and split the suggestions by request."""
    texts = [text for request in batch for text in request.texts]
    suggestions = iter(batch[0].model.suggest(texts, **batch[0].options._asdict()))
    return [[next(suggestions) for _ in request.texts] for request in batch]
