"""Saving the progress of a long fit, so that the same call resumes after a crash.

A fit is a series of stages, such as its chains. A stage's file is named after a digest of the
fit's data, its settings and tftm's own code, so a checkpoint of anything else is never found.
"""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tftm.errors import UserError, logger
from tftm.runtime.archive import DamagedArchive, read_archive, write_archive
from tftm.runtime.files import PathLike, remove_scratch
from tftm.runtime.workers import WorkerGroup

_SUFFIX = ".checkpoint"
_MIN_WORK_TO_SAVE_RATIO = 20  # saves are spaced so that they take at most a twentieth of the time


def digest(*values: object) -> str:
    """Return a short hash of arrays, sparse matrices and plain values, nested in any way."""
    hashed = hashlib.sha256()

    def add(value: Any) -> object:
        if hasattr(value, "indptr"):
            return [value.data, value.indices, value.indptr]
        array = np.ascontiguousarray(value)
        hashed.update(str(array.tolist()).encode() if array.dtype.hasobject else array.data)
        return array.shape

    hashed.update(json.dumps(values, default=add).encode())
    return hashed.hexdigest()[:24]


def code_digest() -> str:
    """Hash tftm's source code.

    Another version may lay its tables out differently, and would misread a checkpoint.
    """
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest([source.read_text("utf-8") for source in sources])


class CheckpointFolder:
    """The checkpoints of all stages of one fit. Every worker keeps its own files.

    `identity` is a digest of the fit's data and settings, and `seconds` the time between saves.
    """

    def __init__(
        self, folder: PathLike, identity: str, seconds: float, workers: WorkerGroup
    ) -> None:
        self.folder, self.seconds, self.workers = Path(folder), seconds, workers
        self.prefix = f"{digest(code_digest(), workers.gather(identity))}.{workers.index}"

    def stage(self, name: str) -> Checkpoints:
        return Checkpoints(self, f"{self.prefix}.{name}")


class Checkpoints:
    """The checkpoints of one stage, each of which is a snapshot taken after a numbered step."""

    def __init__(self, shared: CheckpointFolder, prefix: str) -> None:
        self._shared, self._prefix, self._saved_step = shared, prefix, -1
        self._began = self._last_saved = time.monotonic()
        self._interval = shared.seconds

    def load(self) -> Any:
        """Return the latest snapshot that every worker has undamaged, or None."""
        workers = self._shared.workers
        shared_steps = set.intersection(*map(set, workers.gather(self._steps())))
        for step in sorted(shared_steps, reverse=True):
            snapshot = None
            with suppress(DamagedArchive, OSError):
                [snapshot] = read_archive(self._path(step), ["snapshot"])
            if all(workers.gather(snapshot is not None)):
                self._saved_step = step
                return snapshot
        return None

    def save_if_due(self, step: int, snapshot: Callable[[], object]) -> None:
        self._save(time.monotonic() - self._last_saved >= self._interval, step, snapshot)

    def save_finished(self, step: int, snapshot: Callable[[], object]) -> None:
        """Save a finished stage if it would be slow to repeat, since a later stage may crash."""
        is_long = (
            self._saved_step >= 0 or time.monotonic() - self._began >= self._shared.seconds / 2
        )
        self._save(is_long and step != self._saved_step, step, snapshot)

    def remember[Result](self, compute: Callable[[], Result]) -> Result:
        """Return the saved result of `compute`, or run it. Use it for a stage that has no steps."""
        result = self.load()
        if result is None:
            result = compute()
            self.save_finished(0, lambda: result)
        return result

    def _save(self, due: bool, step: int, snapshot: Callable[[], object]) -> None:
        workers, began = self._shared.workers, time.monotonic()
        if not workers.sum(np.array(int(due))):
            return
        try:
            self._shared.folder.mkdir(parents=True, exist_ok=True)
            write_archive(self._path(step), {"snapshot": snapshot()})
            failed = 0
        except (UserError, OSError) as error:
            logger.warning("Carrying on without a new checkpoint: %s", error)
            failed = 1
        # Delete older checkpoints only once every worker has the new one.
        if not workers.sum(np.array(failed)):
            self._saved_step = step
            for older in set(self._steps()) - {step}:
                self._path(older).unlink()
        self._last_saved = time.monotonic()
        if self._shared.seconds:
            self._interval = max(
                self._shared.seconds, _MIN_WORK_TO_SAVE_RATIO * (self._last_saved - began)
            )

    def _path(self, step: int) -> Path:
        return self._shared.folder / f"{self._prefix}.{step}{_SUFFIX}"

    def _steps(self) -> list[int]:
        paths = self._shared.folder.glob(f"{self._prefix}.*{_SUFFIX}")
        return [int(path.suffixes[-2][1:]) for path in paths]


def has_checkpoints(folder: PathLike | None) -> bool:
    return folder is not None and any(Path(folder).glob(f"*{_SUFFIX}"))


def remove_checkpoints(folder: PathLike, prefix: str) -> None:
    """Delete one fit's files, half-written ones too, and the folder if it is then empty."""
    for path in Path(folder).glob(f"{prefix}.*{_SUFFIX}"):
        path.unlink(missing_ok=True)
    remove_scratch(Path(folder), f"{prefix}.*")
    with suppress(OSError):
        Path(folder).rmdir()
