"""Training on several machines, which the `TF_CONFIG` environment variable lists.

The workers communicate through TensorFlow's `MultiWorkerMirroredStrategy`.
"""

import io
import json
import os
import threading
from typing import Any

import numpy as np

from tftm.errors import UserError
from tftm.runtime.workers import SINGLE_WORKER, WorkerGroup

JOIN_SECONDS = 120.0
# The first byte of a packed value says how to unpack it.
_ARRAY_TAG = b"A"
_JSON_TAG = b"J"


def workers() -> int:
    """Return how many workers `TF_CONFIG` names, or 1 without it. TensorFlow is not loaded."""
    return _index_and_size()[1]


def join(seconds: float = JOIN_SECONDS) -> WorkerGroup:
    """Wait for the other workers. Call it before any other TensorFlow op."""
    index, size = _index_and_size()
    if size == 1:
        return SINGLE_WORKER
    outcome: list[WorkerGroup | Exception] = []

    def connect() -> None:
        try:
            outcome.append(_Cluster(index, size))
        except Exception as error:
            outcome.append(error)

    # The strategy itself would wait for an hour, and cannot be interrupted.
    thread = threading.Thread(target=connect, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome:
        raise UserError(f"the {size} workers in TF_CONFIG did not all join within {seconds:g} s")
    if isinstance(outcome[0], Exception):
        cause = str(outcome[0]).splitlines()[0]
        raise UserError(f"cannot join the workers in TF_CONFIG: {cause}") from outcome[0]
    return outcome[0]


def _index_and_size() -> tuple[int, int]:
    """Return this worker's index, which is 0 for the chief, and the number of workers."""
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        jobs = config.get("cluster") or {}
        if others := set(jobs) - {"chief", "worker"}:
            raise UserError(f"TF_CONFIG may name a chief and workers, but not {others.pop()!r}")
        tasks = [(job, n) for job in ("chief", "worker") for n in range(len(jobs.get(job, ())))]
        if len(tasks) < 2:
            return 0, 1
        return tasks.index((config["task"]["type"], int(config["task"]["index"]))), len(tasks)
    except UserError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            'TF_CONFIG must be JSON such as {"cluster": {"worker": ["a:2222", "b:2222"]}, '
            '"task": {"type": "worker", "index": 0}}'
        ) from error


class _Cluster(WorkerGroup):
    """A group of workers on several machines. All communication is built on summing arrays."""

    def __init__(self, index: int, size: int) -> None:
        import tensorflow as tf

        self.index, self.size, self._tf = index, size, tf
        self._strategy = tf.distribute.MultiWorkerMirroredStrategy()

    def sum(self, values: np.ndarray) -> np.ndarray:
        try:
            total = self._strategy.reduce("SUM", self._tf.identity(np.ravel(values)), axis=None)
            return total.numpy().reshape(np.shape(values))
        except self._tf.errors.OpError as error:
            raise UserError(
                "another worker stopped or cannot be reached; start all the workers again, and "
                "they will resume from the last checkpoint"
            ) from error

    def gather[Value](self, value: Value) -> list[Value]:
        packed = _pack(value)
        sizes = self.sum(np.eye(self.size, dtype=np.int64)[self.index] * len(packed))
        # Collectives carry numbers, so each worker fills its own row of a table of zeros.
        row_bytes = -(-sizes.max() // 8) * 8  # rounded up to whole int64s
        table = np.zeros((self.size, row_bytes), np.uint8)
        table[self.index, : len(packed)] = np.frombuffer(packed, np.uint8)
        rows = self.sum(table.view(np.int64))
        return [_unpack(row.tobytes()[:size]) for row, size in zip(rows, sizes, strict=True)]


def _pack(value: object) -> bytes:
    if not isinstance(value, np.ndarray):
        return _JSON_TAG + json.dumps(value).encode()
    stream = io.BytesIO()
    np.save(stream, value, allow_pickle=False)
    return _ARRAY_TAG + stream.getvalue()


def _unpack(packed: bytes) -> Any:
    if packed[:1] == _JSON_TAG:
        return json.loads(packed[1:])
    return np.load(io.BytesIO(packed[1:]), allow_pickle=False)
