"""Running a Markov chain: burn-in, stopping, kept samples, checkpoints and syncing workers."""

import time
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, TypedDict

import numpy as np
import tensorflow as tf

from tftm.errors import logger
from tftm.runtime.checkpoints import Checkpoints
from tftm.runtime.memory import release_freed_memory
from tftm.runtime.workers import SINGLE_WORKER, WorkerGroup
from tftm.sampling import learning
from tftm.sampling.compiling import per_shape
from tftm.sampling.layout import Layout, narrowest
from tftm.sampling.listed_layout import ListedLayout
from tftm.sampling.open_layout import OpenLayout
from tftm.sampling.problem import Problem, TopicTerms
from tftm.sampling.sweep import joined
from tftm.sampling.watcher import Watcher
from tftm.settings.schedule import CHECK_INTERVAL, MAX_BURN_IN, Schedule, is_stable, next_reading

_WORK_PER_CALL = 50_000_000  # about half a second, so that Ctrl-C and the bar stay prompt


@dataclass
class ChainRecord:
    """The progress of a chain and its current priors, in values that a checkpoint can hold."""

    alpha: float | np.ndarray
    beta: float
    first_sample: int | None
    sweep: int = 0
    n_kept: int = 0
    curve: list[list[float]] = field(default_factory=list)  # (sweep, training perplexity)
    word_log_likelihoods: list[float] = field(default_factory=list)  # of the kept samples
    log_likelihood: float = 0.0  # joint, per token, of the last sample
    sweep_seconds: float = 0.0


class _Snapshot(TypedDict):
    """What a checkpoint holds of a chain."""

    record: dict  # the fields of a `ChainRecord`
    state: list[np.ndarray]  # the tables of a `State`
    kept: list[np.ndarray]  # the sums and the presence counts, once a sample has been kept


class ChainResult(NamedTuple):
    """The topic-term counts, averaged over the kept samples, and the chain's record."""

    counts: TopicTerms
    record: ChainRecord


def lay_out(
    problem: Problem, workers: WorkerGroup = SINGLE_WORKER, like: dict[str, int] | None = None
) -> Layout:
    """Arrange a problem for sampling. `like` is explained in `Layout`."""
    layout_class = OpenLayout if problem.candidates is None else ListedLayout
    return layout_class(problem, workers, like)


@per_shape()
def _with_sample(
    sums: list[tf.Tensor], presence: list[tf.Tensor], by_term: list[tf.Tensor]
) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
    """Add a sample's counts to `sums`, and add 1 to `presence` wherever a count is non-zero."""

    def added(total: tf.Tensor, more: tf.Tensor) -> tf.Tensor:
        return total + tf.cast(more, total.dtype)

    new_sums = list(map(added, sums, by_term))
    new_presence = list(map(added, presence, (part > 0 for part in by_term)))
    return new_sums, new_presence


class Chain:
    """One Markov chain over a layout, which `run` samples to the end of its schedule.

    `seed` is any list of integers. A reading is a periodic measurement of training perplexity,
    which decides when burn-in ends, so `readings` may be off only with a fixed schedule.
    `learn_priors` fits α and β during burn-in, and `likelihoods` records log p(w | z) for each kept
    sample.
    """

    def __init__(
        self,
        layout: Layout,
        schedule: Schedule,
        seed: list[int],
        watcher: Watcher | None = None,
        checkpoints: Checkpoints | None = None,
        *,
        learn_priors: bool = False,
        likelihoods: bool = False,
        readings: bool = True,
    ) -> None:
        self.layout, self.schedule = layout, schedule
        self._learn_priors, self._likelihoods, self._readings = learn_priors, likelihoods, readings
        self._watcher, self._checkpoints = watcher or Watcher(), checkpoints
        self._key = tf.constant(
            np.random.SeedSequence([*seed, layout.workers.index]).generate_state(2)
        )
        release_freed_memory(layout.n_sampled)
        self.record = ChainRecord(layout.problem.alpha, layout.problem.beta, schedule.first_sample)
        self._sums: list[tf.Tensor] = []
        self._presence: list[tf.Tensor] = []
        saved = checkpoints.load() if checkpoints else None
        if saved:
            self._restore(saved)
        else:
            self.state = layout.start(self._key)
            self._sync_workers(layout.fixed)
            self._take_reading(seconds=0.0)
            self._keep_if_due()

    def run(self) -> ChainResult:
        record, layout = self.record, self.layout
        with self._watcher.bar(record.sweep, self.schedule.sweeps) as bar:
            while record.n_kept < self.schedule.n_samples:
                reading = self._next_reading
                n_sweeps = self._sweeps_until(reading)
                seconds = self._advance(n_sweeps)
                bar.update(n_sweeps)
                if record.sweep in (reading, self.schedule.sweeps):
                    self._take_reading(seconds / n_sweeps)
                self._keep_if_due()
                if self._checkpoints:
                    self._checkpoints.save_if_due(record.sweep, self._snapshot)
        if self._checkpoints:
            self._checkpoints.save_finished(record.sweep, self._snapshot)
        release_freed_memory(layout.n_sampled)
        if self._readings:
            priors = (record.alpha, record.beta)
            record.log_likelihood = learning.joint_log_likelihood(layout, self.state, *priors)
        counts = layout.topic_terms(tuple(self._sums), tuple(self._presence), record.n_kept)
        self._watcher.finish(record.sweep, counts)
        return ChainResult(counts, record)

    @property
    def _next_reading(self) -> int:
        if self._readings or self._learn_priors:
            return next_reading(self.record.sweep)
        return self.schedule.sweeps or 0

    @property
    def _next_sample(self) -> int | None:
        first = self.record.first_sample
        return None if first is None else first + self.record.n_kept * self.schedule.interval

    def _sweeps_until(self, reading: int) -> int:
        """Return how many sweeps to run in one call. Workers must sync after every sweep."""
        if self.layout.workers.size > 1:
            return 1
        stop = reading if self._next_sample is None else min(reading, self._next_sample)
        return min(stop - self.record.sweep, max(_WORK_PER_CALL // max(self.layout.work, 1), 1))

    def _advance(self, n_sweeps: int) -> float:
        """Run some sweeps, and return the seconds that they took."""
        record, began = self.record, time.perf_counter()
        before = joined(self.state.by_term) if self.layout.workers.size > 1 else None
        priors = (record.alpha, record.beta)
        self.layout.sweep(self.state, *priors, self._key, record.sweep + 1, n_sweeps)
        if before is not None:
            self._sync_workers(before)
        seconds = time.perf_counter() - began
        record.sweep += n_sweeps
        record.sweep_seconds += seconds
        return seconds

    def _sync_workers(self, before: np.ndarray) -> None:
        """Add the other workers' changes to the counts by term. All workers began at `before`."""
        layout, state = self.layout, self.state
        if layout.workers.size == 1:
            return
        changes = joined(state.by_term) - before
        # Collectives take no integers narrower than 32 bits.
        changes = layout.workers.sum(changes.astype(np.result_type(changes, np.int32)))
        shared = before + changes.astype(before.dtype)
        for table, band in zip(state.by_term, np.split(shared, layout.n_bands), strict=True):
            table.assign(band)
        state.by_topic.assign(layout.topic_totals(shared))

    def _take_reading(self, seconds: float) -> None:
        """Update the priors, measure perplexity, and end burn-in if it has levelled off.

        `seconds` is the time of one sweep.
        """
        record, layout, state = self.record, self.layout, self.state
        if self._learn_priors and record.sweep >= 2 * CHECK_INTERVAL and not record.n_kept:
            record.alpha = learning.learn_alpha(layout, state, record.alpha)
            record.beta = learning.learn_beta(layout, state, record.beta)
        if not self._readings:
            return
        metrics = {"perplexity/training": layout.perplexity(state, record.alpha, record.beta)}
        record.curve.append([record.sweep, metrics["perplexity/training"]])
        if seconds:
            metrics["speed/sweeps_per_second"] = 1 / seconds
        self._watcher.record(
            record.sweep,
            metrics,
            lambda: layout.topic_terms(state.by_term),
            record.alpha,
            record.beta,
        )
        if record.first_sample is None and (is_stable(record.curve) or record.sweep >= MAX_BURN_IN):
            record.first_sample = record.sweep
            if not is_stable(record.curve):
                logger.warning("Perplexity was still falling after %d sweeps", record.sweep)

    def _keep_if_due(self) -> None:
        record, parts = self.record, self.state.by_term
        if record.sweep != self._next_sample:
            return
        if not record.n_kept:
            n_samples = self.schedule.n_samples
            wide = self.layout.unit != 1 or n_samples * self.layout.sizes["term count"] >= 2**31
            self._sums, self._presence = (
                [tf.zeros(part.shape, dtype) for part in parts]
                for dtype in (tf.int64 if wide else tf.int32, narrowest(n_samples))
            )
        sample = [part.value() for part in parts]
        self._sums, self._presence = _with_sample(self._sums, self._presence, sample)
        record.n_kept += 1
        if self._likelihoods:
            likelihood = learning.word_log_likelihood(self.layout, self.state, record.beta)
            record.word_log_likelihoods.append(likelihood)

    def _snapshot(self) -> _Snapshot:
        """Return the chain's state with its bands joined, so it resumes on any number of cores."""
        *tables, by_topic = self.state
        return {
            "record": asdict(self.record),
            "state": [*map(joined, tables), by_topic.numpy()],
            "kept": [joined(table) for table in (self._sums, self._presence) if table],
        }

    def _restore(self, saved: _Snapshot) -> None:
        self.record = ChainRecord(**saved["record"])
        self.state = self.layout.state_of(*saved["state"])
        if saved["kept"]:
            self._sums, self._presence = (
                list(map(tf.constant, np.split(table, self.layout.n_bands)))
                for table in saved["kept"]
            )
        logger.warning("Resuming %s from sweep %d", self._watcher.name, self.record.sweep)
