"""Runs the learner in the background, so that its results are ready before the page needs them."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from tftm.errors import UserError, logger
from tftm.web.review.handover import Handover
from tftm.web.review.journal import NotSaved
from tftm.web.review.learner_process import LearnerProcess
from tftm.web.review.messages import Candidate, QueuedText, Theme
from tftm.web.review.work import Work

TEXTS_AHEAD = 40  # how many texts the learner chooses for a queue at a time

# The model is refitted after this share of the labelled texts has changed, within these bounds.
_REFIT_SHARE = 0.03
_MIN_CHANGES_TO_REFIT = 5
_MAX_CHANGES_TO_REFIT = 50


class Assistant:
    """Schedules the learner's jobs, and keeps their latest results.

    Callers must hold `lock`. A job takes it to read the work and to store its results, but never
    while it computes. Slow jobs, such as fits, have a thread of their own, so that suggestions do
    not wait for them.
    """

    def __init__(self, work: Work, lock: threading.RLock, process: LearnerProcess) -> None:
        self._work, self._lock, self._process = work, lock, process
        self._slow_jobs = ThreadPoolExecutor(1, "review-fits")
        self._quick_jobs = ThreadPoolExecutor(1, "review-suggestions")
        self._stopped = False
        self._fit_began_at: tuple[int, int] | None = None  # (n_changes, codebook_version)
        self._key_of: dict[str, str] = {}  # the codebook's key for each label of the model
        self._fit_of_candidates: dict[int, int] = {}  # which fit gave each text its candidates
        self._about_to_show: set[int] = set()
        self.running: set[str] = set()  # the names of the jobs that are queued or running
        self.problems: dict[str, str] = {}  # why each job failed, if its last run did
        self.n_fits = 0
        self.picks: dict[str, list[QueuedText]] = {}  # by queue
        self.fit_of_picks: dict[str, int] = {}  # which fit chose each queue's texts
        self.candidates: dict[int, list[Candidate]] = {}  # by text, with keys for labels
        self.themes: list[Theme] | None = None

    def refit_if_due(self) -> None:
        """Start a fit if there has been none, or the codebook or enough answers have changed."""
        work = self._work
        if self._fit_began_at is not None:
            n_changes, codebook_version = self._fit_began_at
            n_needed = max(_MIN_CHANGES_TO_REFIT, _REFIT_SHARE * work.n_labelled)
            n_needed = min(n_needed, _MAX_CHANGES_TO_REFIT)
            same_labels = work.codebook_version == codebook_version
            if same_labels and work.n_changes - n_changes < n_needed:
                return
        if len(work.codebook.entries) >= 2:
            self._start("fit", self._slow_jobs, self._fit)

    def refill(self, queue: str) -> None:
        """Have the learner choose new texts for a queue."""
        # Finding mistakes takes a fit.
        executor = self._slow_jobs if queue == "mistakes" else self._quick_jobs
        self._start(queue, executor, partial(self._choose, queue))

    def prepare(self, texts: list[int]) -> None:
        """Get the latest model's suggestions for the texts that lack them."""
        outdated = [text for text in texts if self._fit_of_candidates.get(text) != self.n_fits]
        # A text that was already about to be shown keeps its candidates until new ones arrive.
        # Those of any other text may come from a much older model, so they are dropped.
        for text in set(outdated) - self._about_to_show:
            self.candidates.pop(text, None)
        self._about_to_show = set(texts)
        if outdated and self.n_fits:
            self._start("advise", self._quick_jobs, partial(self._advise, outdated))

    def discover_themes(self) -> None:
        self._start("themes", self._slow_jobs, self._discover_themes)

    def train_for(self, handover: Handover) -> None:
        """Have the learner write the hand-over's model and report."""
        vocabulary = self._work.codebook.vocabulary()

        def train() -> None:
            self._process.learner().hand_over(
                handover.sheet, handover.options, vocabulary, handover.model, handover.report
            )

        self._start("handover", self._slow_jobs, train)

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        self._process.stop()
        for executor in (self._slow_jobs, self._quick_jobs):
            executor.shutdown(cancel_futures=True)
        self._process.stop()  # A job may have been starting it.

    def _start(self, name: str, executor: ThreadPoolExecutor, job: Callable[[], None]) -> None:
        """Queue the job, unless one of this name is already queued or running."""
        if name not in self.running and not self._stopped:
            self.running.add(name)
            executor.submit(self._run, name, job)

    def _run(self, name: str, job: Callable[[], None]) -> None:
        """Run the job, and keep any failure in `problems` for the page to show."""
        problem = None
        try:
            job()
        except UserError as error:
            problem = str(error)
            if name == "fit":
                logger.warning("No new model: %s", problem)
        except EOFError, OSError:
            problem = "the process that fits models stopped, perhaps for lack of memory or disk"
            self._process.discard()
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
            self._fit_began_at = (work.n_changes, work.codebook_version)
            labels, vocabulary = work.labels(), work.codebook.vocabulary()
            key_of = {entry.label: key for key, entry in work.codebook.entries.items()}
            drawn_at_random = sorted(work.drawn_at_random)
        self._process.learner().fit(labels, vocabulary)
        with self._lock:
            self._key_of = key_of
            self.n_fits += 1
        self._choose("useful")
        if point := self._process.learner().measure(labels, drawn_at_random):
            with self._lock, suppress(NotSaved):  # The curve can do without a point.
                work.record(point)

    def _choose(self, queue: str) -> None:
        with self._lock:
            labels, skipped, n_fits = self._work.labels(), list(self._work.skipped), self.n_fits
        picks: list[QueuedText] = []
        try:
            picks = self._process.learner().choose(queue, labels, skipped, TEXTS_AHEAD)
            self._advise([pick.text for pick in picks[:TEXTS_AHEAD]])
        finally:  # A failure leaves the queue empty, so that it is not tried without end.
            with self._lock:
                self.picks[queue], self.fit_of_picks[queue] = picks, n_fits

    def _advise(self, texts: list[int]) -> None:
        with self._lock:
            n_fits = self.n_fits
            self._fit_of_candidates.update(dict.fromkeys(texts, n_fits))
        advice = self._process.learner().advise(texts)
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
        themes = self._process.learner().discover_themes(labels)
        with self._lock:
            self.themes = themes
