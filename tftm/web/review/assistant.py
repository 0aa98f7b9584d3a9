"""Has the worker refit, choose texts and prepare their suggestions before they are wanted."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from tftm.errors import UserError, logger
from tftm.web.review.advice import Candidate, Pick, Theme
from tftm.web.review.handover import Handover
from tftm.web.review.journal import NotSaved
from tftm.web.review.work import Work
from tftm.web.review.worker import Worker

TEXTS_AHEAD = 40
_LEAST_CHANGES, _SHARE_CHANGED = 5, 0.03  # of the labelled texts, between two fits
_MOST_CHANGES = 50


class Assistant:
    """Callers hold `lock`. Jobs take it to read the work and to leave results, never to compute."""

    def __init__(self, work: Work, lock: threading.RLock, worker: Worker) -> None:
        self._work, self._lock, self._worker = work, lock, worker
        self._slow = ThreadPoolExecutor(1, "review-fits")
        self._quick = ThreadPoolExecutor(1, "review-suggestions")
        self._stopped = False
        self._fit_began_at: tuple[int, int] | None = None  # (changes, catalogue version)
        self._key_of: dict[str, str] = {}  # by the model's label
        self._advised_by: dict[int, int] = {}  # by text, the number of the fit
        self._about_to_show: set[int] = set()
        self.running: set[str] = set()
        self.problems: dict[str, str] = {}  # by job
        self.n_fits = 0
        self.picks: dict[str, list[Pick]] = {}  # by queue
        self.picked_by: dict[str, int] = {}  # by queue, the number of the fit
        self.candidates: dict[int, list[Candidate]] = {}  # by text, with keys for labels
        self.themes: list[Theme] | None = None

    def refit_if_due(self) -> None:
        work = self._work
        if self._fit_began_at is not None:
            n_changes, catalogue_version = self._fit_began_at
            wanted = min(max(_LEAST_CHANGES, _SHARE_CHANGED * work.n_labelled), _MOST_CHANGES)
            if work.n_changes - n_changes < wanted and work.catalogue_version == catalogue_version:
                return
        if len(work.catalogue.entries) >= 2:
            self._start("fit", self._slow, self._fit)

    def refill(self, queue: str) -> None:
        lane = self._slow if queue == "mistakes" else self._quick  # Finding mistakes takes a fit.
        self._start(queue, lane, partial(self._choose, queue))

    def prepare(self, texts: list[int]) -> None:
        """Get the latest model's suggestions for the texts that lack them."""
        lacking = [text for text in texts if self._advised_by.get(text) != self.n_fits]
        # A text that was about to be shown keeps its last ones meanwhile. Another's may be old.
        for text in set(lacking) - self._about_to_show:
            self.candidates.pop(text, None)
        self._about_to_show = set(texts)
        if lacking and self.n_fits:
            self._start("advise", self._quick, partial(self._advise, lacking))

    def discover_themes(self) -> None:
        self._start("themes", self._slow, self._discover_themes)

    def train_for(self, handover: Handover) -> None:
        vocabulary = self._work.catalogue.vocabulary()

        def train() -> None:
            self._worker.learner().hand_over(
                handover.sheet, handover.options, vocabulary, handover.model, handover.report
            )

        self._start("handover", self._slow, train)

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        self._worker.stop()
        for lane in (self._slow, self._quick):
            lane.shutdown(cancel_futures=True)
        self._worker.stop()  # A job may have been starting it.

    def _start(self, name: str, lane: ThreadPoolExecutor, job: Callable[[], None]) -> None:
        if name not in self.running and not self._stopped:
            self.running.add(name)
            lane.submit(self._run, name, job)

    def _run(self, name: str, job: Callable[[], None]) -> None:
        problem = None
        try:
            job()
        except UserError as error:
            problem = str(error)
            if name == "fit":
                logger.warning("No new model: %s", problem)
        except EOFError, OSError:
            problem = "the process that fits models stopped, perhaps for lack of memory or disk"
            self._worker.discard()
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
            if not self._stopped:
                logger.error("The job %s failed with %s", name, problem)
        with self._lock:
            self.running.discard(name)
            self.problems.pop(name, None)
            if problem:
                self.problems[name] = problem
            self.refit_if_due()

    def _fit(self) -> None:
        work = self._work
        with self._lock:
            self._fit_began_at = (work.n_changes, work.catalogue_version)
            labels, vocabulary = work.labels(), work.catalogue.vocabulary()
            key_of = {entry.label: key for key, entry in work.catalogue.entries.items()}
            drawn_at_random = sorted(work.drawn_at_random)
        self._worker.learner().fit(labels, vocabulary)
        with self._lock:
            self._key_of = key_of
            self.n_fits += 1
        self._choose("useful")
        if point := self._worker.learner().measure(labels, drawn_at_random):
            with self._lock, suppress(NotSaved):  # The curve can do without a point.
                work.record(point)

    def _choose(self, queue: str) -> None:
        with self._lock:
            labels, skipped, n_fits = self._work.labels(), list(self._work.skipped), self.n_fits
        picks: list[Pick] = []
        try:
            picks = self._worker.learner().choose(queue, labels, skipped, TEXTS_AHEAD)
            self._advise([pick.text for pick in picks[:TEXTS_AHEAD]])
        finally:  # A failure leaves the queue empty, so that it is not tried without end.
            with self._lock:
                self.picks[queue], self.picked_by[queue] = picks, n_fits

    def _advise(self, texts: list[int]) -> None:
        with self._lock:
            n_fits = self.n_fits
            self._advised_by.update(dict.fromkeys(texts, n_fits))
        advice = self._worker.learner().advise(texts)
        with self._lock:
            for text, candidates in zip(texts, advice, strict=True):
                if candidates:
                    self.candidates[text] = [
                        candidate._replace(label=self._key_of[candidate.label])
                        for candidate in candidates
                        if candidate.label in self._key_of
                    ]

    def _discover_themes(self) -> None:
        with self._lock:
            labels = self._work.labels()
        themes = self._worker.learner().discover_themes(labels)
        with self._lock:
            self.themes = themes
