"""Runs the `Learner` in a process of its own, so that no fit can hold up the page."""

import logging
import multiprocessing
import os
import signal
import threading
from multiprocessing.managers import BaseManager
from typing import TYPE_CHECKING

from tqdm import tqdm

from tftm.errors import logger
from tftm.web.review.sheet import Text

if TYPE_CHECKING:
    from tftm.web.review.learner import Learner

_NICENESS = 5  # Fits run at a lower priority than the page's server.


def _new_learner(texts: list[str], row_counts: list[int], encoder: str | None) -> Learner:
    """Create the learner. This runs in the new process, so only that imports TensorFlow."""
    from tftm.web.review.learner import Learner

    return Learner(texts, row_counts, encoder)


class _LearnerManager(BaseManager):
    pass


_LearnerManager.register("learner", _new_learner)


class LearnerProcess:
    """The learner's process. It starts on first use, and again if it has died for any reason."""

    def __init__(self, texts: list[Text], encoder: str | None) -> None:
        contents = [text.content for text in texts]
        row_counts = [len(text.rows) for text in texts]
        self._arguments = (contents, row_counts, encoder)
        self._starting = threading.Lock()
        self._manager: _LearnerManager | None = None
        self._learner: Learner | None = None
        self._stopped = False

    def learner(self) -> Learner:
        """Return a proxy of the learner. Calls from different threads run concurrently."""
        with self._starting:
            if self._stopped:
                raise EOFError("the worker was stopped")
            if self._learner is None:
                manager = _LearnerManager(ctx=multiprocessing.get_context("spawn"))
                manager.start(_prepare_process)
                self._manager = manager
                self._learner = manager.learner(*self._arguments)  # type: ignore[attr-defined]
            return self._learner

    def discard(self) -> None:
        """End the process. The next call of `learner` starts a new one."""
        manager, self._manager, self._learner = self._manager, None, None
        if manager:
            manager.shutdown()

    def stop(self) -> None:
        """End the process for good."""
        self._stopped = True
        self.discard()


def _prepare_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server takes Ctrl-C, and stops us.
    logger.setLevel(logging.ERROR)  # Every refit would repeat its notices.
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    tqdm.set_lock(threading.RLock())  # tqdm's semaphore would be reported as leaked on a kill.
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
