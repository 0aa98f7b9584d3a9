"""A process of its own for the `Learner`, so that no fit can hold up the page."""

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

_NICENESS = 5


def _new_learner(texts: list[str], copies: list[int], encoder: str | None) -> Learner:
    from tftm.web.review.learner import Learner

    return Learner(texts, copies, encoder)


class _Manager(BaseManager):
    pass


_Manager.register("learner", _new_learner)


class Worker:
    """Starts on first use, and again after it has died, as when memory ran out."""

    def __init__(self, texts: list[Text], encoder: str | None) -> None:
        contents, copies = [text.content for text in texts], [len(text.rows) for text in texts]
        self._arguments = (contents, copies, encoder)
        self._starting = threading.Lock()
        self._manager: _Manager | None = None
        self._learner: Learner | None = None
        self._stopped = False

    def learner(self) -> Learner:
        """A proxy. Each thread's calls run on a thread of their own in the process."""
        with self._starting:
            if self._stopped:
                raise EOFError("the worker was stopped")
            if self._learner is None:
                manager = _Manager(ctx=multiprocessing.get_context("spawn"))
                manager.start(_prepare_process)
                self._manager = manager
                self._learner = manager.learner(*self._arguments)  # type: ignore[attr-defined]
            return self._learner

    def discard(self) -> None:
        manager, self._manager, self._learner = self._manager, None, None
        if manager:
            manager.shutdown()

    def stop(self) -> None:
        self._stopped = True
        self.discard()


def _prepare_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which ends this.
    logger.setLevel(logging.ERROR)  # Every refit would repeat its notices.
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    tqdm.set_lock(threading.RLock())  # Its own is a semaphore, reported as leaked after a kill.
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
