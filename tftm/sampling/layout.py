"""Arranging a problem as padded blocks and flat count tables. `sweep` defines the words used."""

from abc import ABC, abstractmethod

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.arrays import split_evenly
from tftm.runtime.memory import check_memory, release_freed_memory
from tftm.runtime.threads import n_cores
from tftm.runtime.workers import WorkerGroup
from tftm.sampling.blocks import (
    BlockCapacity,
    Cell,
    deal,
    doubled_until,
    min_blocks_per_cell,
    parts_of_terms,
)
from tftm.sampling.compiling import shared
from tftm.sampling.primitives import Counts, Priors
from tftm.sampling.problem import Problem, TopicTerms
from tftm.sampling.sweep import Band, Blocks, State, log_mass, run_sweeps

_SINGLE_SHARD_BLOCKS = 1024  # room for any problem of one shard, so that all have one shape
_MAX_TOKEN_WEIGHT = 2**28  # in fixed point; int64 totals then hold 2^35 such tokens


class Layout(ABC):
    """A problem's tokens in blocks, and the position of each of its counts in flat tables.

    `ListedLayout` serves documents that list their candidate topics, and `OpenLayout` those that
    may use any topic. `like` is another layout's `sizes`: borrowing its shapes saves a compilation.

    Every shard has equal room in the tables, and so has every part. Only `bands` depends on the
    number of cores.
    """

    work_for_shards: tuple[int, ...]  # the total work from which there are 2, 4, 8, 16 shards
    block_work: tuple[int, ...]  # the sizes that a block may have; a single shard's is the first
    width: int  # the length of the table of topic totals
    # Set by `_index`:
    fixed: np.ndarray  # counts by term of the tokens that never move
    document_table_size: int  # of one shard

    def __init__(
        self, problem: Problem, workers: WorkerGroup, like: dict[str, int] | None = None
    ) -> None:
        self.problem, self.workers = problem, workers
        self.n_terms, self.n_topics = problem.counts.shape[1], problem.n_topics
        self._borrowed_sizes = like or {}
        self.sizes: dict[str, int] = {}
        self._last_priors: tuple = (None, None, ())
        self.lengths = np.asarray(problem.counts.sum(1), np.int64)

        self.costs = self._costs()
        max_term_count = workers.sum(problem.counts.sum(0).max(keepdims=True).astype(np.int64))
        seeded = 0 if problem.seeds is None else problem.seeds.max()
        max_in_document = self.lengths[self.costs > 0].max(initial=1)
        if problem.prior_tokens is not None:
            max_in_document += problem.prior_tokens.max()
        # Narrow counts halve the memory that a sweep has to read.
        self.dtypes = Counts(
            narrowest(self._size("term count", int(max_term_count[0] + seeded))),
            narrowest(self._size("document count", int(max_in_document))),
            np.int32,
        )
        self.unit = 1.0  # what a token of weight 1 adds to a count
        self.term_weights = np.ones(self.n_terms, np.int8)
        if problem.term_weights is not None:
            self.dtypes = Counts(np.int64, np.int64, np.int64)
            self.unit = _MAX_TOKEN_WEIGHT / problem.term_weights.max()
            scaled = np.rint(problem.term_weights * self.unit)
            self.term_weights = np.maximum(scaled, 1).astype(np.int32)

        work = self.lengths * self.costs
        self.work = int(workers.sum(np.array(work.sum())) // workers.size)
        doublings = sum(self.work >= threshold for threshold in self.work_for_shards)
        self.n_shards = self._choice("shards", 2**doublings)
        usable_cores = 1 << (n_cores().bit_length() - 1)  # rounded down to a power of two
        self.n_bands = self._choice("bands", min(self.n_shards, usable_cores))
        self.band_size = self.n_shards // self.n_bands
        self.shards = split_evenly(work, self.n_shards)
        self.part_of_term = np.zeros(self.n_terms, np.int8)
        if self.n_shards > 1:
            by_term = workers.sum(self.costs.astype(np.int64) @ problem.counts)
            self.part_of_term = parts_of_terms(by_term, self.n_shards)
        self.n_sampled = int(self.lengths[self.costs > 0].sum())
        check_memory(self._bytes(), "sampling", "use fewer topics, terms or texts, or more workers")
        self._index()
        self.bands = self._build_bands()
        self._weighted_lengths = self.lengths
        if problem.term_weights is not None:
            self._weighted_lengths = problem.counts @ self.term_weights.astype(np.int64)
        self.problem = problem._replace(counts=None)  # the blocks hold the tokens now

    @abstractmethod
    def _costs(self) -> np.ndarray:
        """Return the work of one token of each document, or 0 where there is nothing to draw."""

    @abstractmethod
    def _bytes(self) -> float:
        """Estimate the memory of the blocks and tables, before any is built."""

    @abstractmethod
    def _index(self) -> None:
        """Give every count its place in the tables."""

    @abstractmethod
    def _room(self, work: int) -> BlockCapacity:
        """Return the capacity of a block that is to take about this much work."""

    @abstractmethod
    def _empty_blocks(self, n_blocks: int, room: BlockCapacity) -> tuple[Blocks, type]:
        """Return a band's arrays, as `shareable_zeros`, and the dtype of an assignment."""

    @abstractmethod
    def _fill(self, blocks: Blocks, cell: Cell, shard: int) -> None:
        """Write a cell's tokens into `blocks`, which has one row for each of the cell's blocks."""

    @abstractmethod
    def priors(self, alpha: float | np.ndarray, beta: float) -> tuple[Priors, ...]:
        """Return the priors of each band, in the form that its blocks read."""

    @abstractmethod
    def _pairs(self, by_term: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Return the term, topic and index in the joined parts of each non-zero count, by term."""

    @abstractmethod
    def topic_totals(self, by_term: np.ndarray) -> np.ndarray:
        """Sum the joined counts by term into counts by topic."""

    @abstractmethod
    def document_topics(self, state: State) -> sparse.csr_array:
        """Return the sampled tokens' [documents, topics] counts, in the units of the tables."""

    @abstractmethod
    def alpha_sums(self, alpha: float | np.ndarray) -> np.ndarray:
        """Return the sum of α over each document's candidates."""

    def document_priors(
        self, alpha: float | np.ndarray, used: sparse.csr_array
    ) -> float | np.ndarray:
        """Return α for each stored entry of `document_topics`."""
        return alpha

    def _empty_documents(self) -> np.ndarray:
        """Return the [shards, size] counts by document before any token is assigned."""
        return np.zeros((self.n_shards, self.document_table_size), self.dtypes.by_document)

    def _fixed_log_likelihood(self, state: State, beta: float) -> tuple[float, int]:
        """Return Σ log Φ over the tokens that have one candidate, and their number."""
        return 0.0, 0

    def start(self, key: tf.Tensor) -> State:
        """Assign every token to one of its candidates at random (the paper's step 2)."""
        n_blocks, n_tokens = self.bands[0].blocks.weight.shape
        unplaced = np.zeros((self.n_bands * n_blocks, n_tokens), self._assignment_type)
        totals = self.topic_totals(self.fixed)
        state = self.state_of(unplaced, self.fixed, self._empty_documents().ravel(), totals)
        # Priors that dwarf every count make an ordinary sweep draw uniformly.
        huge_prior = 1e20 / self.unit
        self.sweep(
            state, np.full_like(self.problem.alpha, huge_prior, np.float64), huge_prior, key, 0, 1
        )
        return state

    def state_of(
        self,
        assignments: np.ndarray,
        by_term: np.ndarray,
        by_document: np.ndarray,
        by_topic: np.ndarray,
    ) -> State:
        """Build a state from whole tables, by splitting them into bands."""

        def banded(table: np.ndarray) -> tuple[tf.Variable, ...]:
            return tuple(map(tf.Variable, np.split(table, self.n_bands)))

        return State(
            banded(assignments), banded(by_term), banded(by_document), tf.Variable(by_topic)
        )

    def sweep(
        self,
        state: State,
        alpha: float | np.ndarray,
        beta: float,
        key: tf.Tensor,
        first: int,
        n_sweeps: int,
    ) -> None:
        """Advance the state. With nothing to draw, nothing is compiled."""
        if self.n_sampled:
            numbers = tf.convert_to_tensor([first, first + n_sweeps])
            run_sweeps(
                self.bands, self.n_shards, state, self._cached_priors(alpha, beta), key, numbers
            )

    def topic_terms(
        self,
        sums: tuple[tf.Tensor, ...],
        presence: tuple[tf.Tensor, ...] | None = None,
        n_samples: int = 1,
    ) -> TopicTerms:
        """Return the mean topic-term counts of some samples.

        `sums` is one state's `by_term`, or the sum of `n_samples` of them. `presence` then says in
        how many each count was non-zero.
        """
        term, topic, place = self._pairs(sums)
        n_present = tf.gather(tf.concat(presence, 0), place) if presence else tf.ones_like(place)
        frequency = tf.math.unsorted_segment_sum(tf.cast(n_present, tf.int32), term, self.n_terms)
        floats = tf.concat([tf.cast(part, tf.float32) for part in sums], 0)
        count = tf.gather(floats, place) / (self.unit * n_samples)
        del n_present, floats, place
        return TopicTerms.of_pairs(term, topic, count, frequency / n_samples, self.n_topics)

    def perplexity(self, state: State, alpha: float | np.ndarray, beta: float) -> float:
        """Return the training perplexity (Eq. 5). A token counts once, whatever its weight."""
        sampled, mass = self.costs > 0, 0.0
        if self.n_sampled:
            mass = log_mass(self.bands, self.n_shards, state, self._cached_priors(alpha, beta))
        norms = (self._weighted_lengths + self.alpha_sums(alpha) * self.unit)[sampled]
        fixed, n_fixed = self._fixed_log_likelihood(state, beta)
        log_likelihood = mass - (self.lengths[sampled] * np.log(norms)).sum()
        total, tokens = self.workers.sum(np.array([log_likelihood, self.n_sampled]))
        return float(np.exp(-(total + fixed) / max(tokens + n_fixed, 1)))

    def _cached_priors(self, alpha: float | np.ndarray, beta: float) -> tuple[Priors, ...]:
        """Reuse the last priors, which seldom change and take a small sweep's time to build."""
        last = self._last_priors
        if alpha is not last[0] or beta != last[1]:
            with tf.init_scope():  # so that they outlive a graph that is being traced
                self._last_priors = last = (alpha, beta, self.priors(alpha, beta))
        return last[2]

    def _choice(self, name: str, best: int) -> int:
        """Record and return the borrowed value for `name` if there is one, or else `best`."""
        self.sizes[name] = self._borrowed_sizes.get(name, best)
        return self.sizes[name]

    def _size(self, name: str, size: int) -> int:
        """Record and return `size`, raised to the borrowed size for `name` if that is larger."""
        self.sizes[name] = max(size, self._borrowed_sizes.get(name, 0))
        return self.sizes[name]

    def _build_bands(self) -> tuple[Band, ...]:
        max_work = (
            self.work / self.n_shards**2 / min_blocks_per_cell(self.n_shards) * (self.n_shards > 1)
        )
        fitting = [work for work in self.block_work if work <= max_work] or self.block_work[:1]
        room = self._room(self._choice("block", fitting[-1]))
        counts, parts = self.problem.counts, self.part_of_term
        cells = [
            list(deal(counts, self.costs, rows, parts, self.n_shards, room)) for rows in self.shards
        ]
        n_blocks = np.array([[len(cell.term) for cell in shard] for shard in cells])
        min_blocks = _SINGLE_SHARD_BLOCKS if self.n_shards == 1 else 128
        shard_room = self._size("blocks", doubled_until(n_blocks.sum(1).max(), min_blocks, 1024))
        return tuple(
            self._build_band(number, cells, n_blocks, shard_room, room)
            for number in range(self.n_bands)
        )

    def _build_band(
        self,
        number: int,
        cells: list[list[Cell]],
        n_blocks: np.ndarray,
        shard_room: int,
        room: BlockCapacity,
    ) -> Band:
        """Build one band, emptying its shards' `cells` so that no token is held twice."""
        shards = range(number * self.band_size, (number + 1) * self.band_size)
        blocks, self._assignment_type = self._empty_blocks(self.band_size * shard_room, room)
        places = {}
        for shard in shards:
            first = shard % self.band_size * shard_room
            for part, size in enumerate(n_blocks[shard]):
                cell = cells[shard].pop(0)
                cell_blocks = type(blocks)(*(column[first : first + size] for column in blocks))
                cell_blocks.weight[:] = self.term_weights[cell.term] * (cell.document >= 0)
                self._fill(cell_blocks, cell, shard)
                places[shard, part] = np.arange(first, first + size, dtype=np.int32)
                first += size
            release_freed_memory(self.n_sampled)

        visits = [places[shard, shard ^ step] for step in range(self.n_shards) for shard in shards]
        order = np.concatenate(visits)
        round_starts = np.cumsum([0, *map(len, visits)], dtype=np.int32)[:: self.band_size**2]
        return Band(
            type(blocks)(*map(shared, blocks)),
            tf.constant(np.pad(order, (0, len(blocks.weight) - len(order)))),
            tf.constant(round_starts),
            tf.constant(shards.start * shard_room),
        )


def narrowest(largest: int) -> type:
    """Return the narrower of int16 and int32 that can hold `largest`."""
    return np.int16 if largest < 2**15 else np.int32
