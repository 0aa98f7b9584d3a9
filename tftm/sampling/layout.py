"""A problem arranged as padded blocks and flat count tables, with the state that they start in."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.core.batches import split_evenly
from tftm.core.topic_terms import TopicTerms
from tftm.runtime.memory import check_memory, release_freed_memory
from tftm.runtime.team import Team
from tftm.sampling.blocks import Dealt, deal, padded_size, spread
from tftm.sampling.primitives import Counts, Priors
from tftm.sampling.problem import Problem
from tftm.sampling.sweep import Blocks, Cell, State, log_masses, run_sweeps

# Below the first, waking a second core costs more than it saves. From the second, smaller cells
# bound the memory that building and sweeping them takes.
_WORK_FOR_2_SHARDS, _WORK_FOR_4_SHARDS = 50_000, 50_000_000
_STRETCHES_AT_ONCE = 16  # bounds the scratch memory of dealing
_HEAVIEST_TOKEN = 2**28  # in fixed point; int64 totals then hold 2^35 such tokens


class Layout(ABC):
    """Term `v` lives in part `v % n_shards`. `like` is another layout's `sizes`: borrowing
    its shapes spares a compilation."""

    capacity: int  # the work of one block
    width: int  # the length of the table of topic totals
    # Set by `_index`:
    fixed: list[np.ndarray]  # [part] counts by term of the tokens that never move
    document_table_size: int

    def __init__(self, problem: Problem, team: Team, like: dict[str, int] | None = None) -> None:
        self.problem, self.team = problem, team
        self.n_terms, self.n_topics = problem.counts.shape[1], problem.n_topics
        self._floors = like or {}
        self.sizes: dict[str, int] = {}
        self.lengths = np.asarray(problem.counts.sum(1), np.int64)

        uses = team.sum(problem.counts.sum(0).max(keepdims=True).astype(np.int64))
        seeded = 0 if problem.seeds is None else problem.seeds.max()
        most_in_document = self.lengths.max(initial=1)
        if problem.prior_tokens is not None:
            most_in_document += problem.prior_tokens.max()
        # Narrow counts halve the memory that a sweep has to read.
        self.dtypes = Counts(
            narrowest(self._size("term count", uses[0] + seeded, 1)),
            narrowest(self._size("document count", most_in_document, 1)),
            np.int32,
        )
        self.unit = 1.0  # what a token of weight 1 adds to a count
        self.term_weights = np.ones(self.n_terms, np.int8)
        if problem.term_weights is not None:
            self.dtypes = Counts(np.int64, np.int64, np.int64)
            self.unit = _HEAVIEST_TOKEN / problem.term_weights.max()
            scaled = np.rint(problem.term_weights * self.unit)
            self.term_weights = np.maximum(scaled, 1).astype(np.int32)

        self.costs = self._costs()
        work = self.lengths * self.costs
        self.work = int(team.sum(np.array(work.sum())) // team.size)
        doublings = sum(self.work >= least for least in (_WORK_FOR_2_SHARDS, _WORK_FOR_4_SHARDS))
        self.n_shards = self._choice("shards", 2**doublings)
        self.shards = split_evenly(work, self.n_shards)
        room = self.capacity * spread(self.n_shards) * self.n_shards**2
        self._n_stretches = self._choice("stretches", -(-int(work.sum()) // room) or 1)
        self.n_sampled = int(self.lengths[self.costs > 0].sum())
        check_memory(self._bytes(), "sampling", "use fewer topics, terms or texts, or more workers")
        self._index()
        self.cells = self._build_cells()
        self._weighted_lengths = self.lengths
        if problem.term_weights is not None:
            self._weighted_lengths = problem.counts @ self.term_weights.astype(np.int64)
        self.problem = problem._replace(counts=None)  # the blocks hold the tokens now

    @abstractmethod
    def _costs(self) -> np.ndarray:
        """The work of one token of each document; 0 where there is nothing to draw."""

    @abstractmethod
    def _bytes(self) -> float:
        """An estimate of the blocks and tables, before any is built."""

    @abstractmethod
    def _index(self) -> None:
        """Give every count its place in the tables."""

    @abstractmethod
    def _empty_blocks(self, n_blocks: int, tokens: int, work: int) -> tuple[Blocks, type]:
        """A cell's arrays, all padding, and the type that holds an assignment."""

    @abstractmethod
    def _fill(self, blocks: Blocks, first: int, dealt: Dealt, shard: int) -> None:
        """Write dealt tokens into a cell's arrays, from block `first` on."""

    @abstractmethod
    def priors(self, alpha: float | np.ndarray, beta: float) -> tuple[Priors, ...]:
        """For each shard."""

    @abstractmethod
    def _pairs(self, by_term: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The term, topic and place in the joined parts of each non-zero count, by term."""

    @abstractmethod
    def topic_totals(self, by_term: np.ndarray) -> np.ndarray:
        """The counts by topic that go with [parts, size] counts by term."""

    @abstractmethod
    def document_topics(self, state: State) -> sparse.csr_array:
        """[documents, topics] counts of the sampled tokens, in the units of the tables."""

    @abstractmethod
    def alpha_sums(self, alpha: float | np.ndarray) -> np.ndarray:
        """For each document, the sum of α over its candidates."""

    def document_priors(self, alpha: float | np.ndarray, used: sparse.csr_array) -> Any:
        """α for each stored entry of `document_topics`."""
        return alpha

    def _empty_documents(self) -> tuple[tf.Tensor, ...]:
        """For each shard, the counts by document before any token is placed."""
        return (tf.zeros(self.document_table_size, self.dtypes.by_document),) * self.n_shards

    def _fixed_log_likelihood(self, state: State, beta: float) -> tuple[float, int]:
        """Σ log Φ over the tokens that have one candidate, and their number."""
        return 0.0, 0

    def start(self, key: tf.Tensor) -> State:
        """Every token takes one of its candidates at random (the paper's step 2)."""
        unplaced = tf.zeros(self.cells[0][0].blocks.weight.shape, self._assignment_type)
        empty = State(
            ((unplaced,) * self.n_shards,) * self.n_shards,
            tuple(map(tf.constant, self.fixed)),
            self._empty_documents(),
            tf.constant(self.topic_totals(np.stack(self.fixed))),
        )
        # Priors that drown every count make the one kernel draw uniformly.
        flood = 1e20 / self.unit
        alpha = np.full_like(self.problem.alpha, flood, np.float64)
        return run_sweeps(self.cells, empty, self.priors(alpha, flood), key, tf.constant([0, 1]))

    def topic_terms(
        self,
        sums: tuple[tf.Tensor, ...],
        presence: tuple[tf.Tensor, ...] | None = None,
        n_samples: int = 1,
    ) -> TopicTerms:
        """SN from one state's `by_term`, or from their sums and how often each was non-zero."""
        term, topic, place = self._pairs(sums)
        held = tf.gather(tf.concat(presence, 0), place) if presence else tf.ones_like(place)
        frequency = tf.math.unsorted_segment_sum(tf.cast(held, tf.int32), term, self.n_terms)
        floats = tf.concat([tf.cast(part, tf.float32) for part in sums], 0)
        count = tf.gather(floats, place) / (self.unit * n_samples)
        del held, floats, place
        return TopicTerms.of_pairs(term, topic, count, frequency / n_samples, self.n_topics)

    def perplexity(self, state: State, alpha: float | np.ndarray, beta: float) -> float:
        """Eq. 5 on the training tokens, each counted once whatever its weight."""
        masses = log_masses(self.cells, state, self.priors(alpha, beta)).numpy()
        sampled = self.costs > 0
        norms = (self._weighted_lengths + self.alpha_sums(alpha) * self.unit)[sampled]
        fixed, n_fixed = self._fixed_log_likelihood(state, beta)
        own = masses.sum(dtype=np.float64) - (self.lengths[sampled] * np.log(norms)).sum()
        total, tokens = self.team.sum(np.array([own, self.n_sampled]))
        return float(np.exp(-(total + fixed) / max(tokens + n_fixed, 1)))

    def _choice(self, name: str, best: int) -> int:
        self.sizes[name] = self._floors.get(name, best)
        return self.sizes[name]

    def _size(self, name: str, needed: float, least_step: int) -> int:
        self.sizes[name] = max(padded_size(needed, least_step), self._floors.get(name, 0))
        return self.sizes[name]

    def _deal(self, shard: int, part: int) -> Iterator[Dealt]:
        rows = self.shards[shard]
        n_pieces = -(-self._n_stretches // _STRETCHES_AT_ONCE)
        each = -(-self._n_stretches // n_pieces)
        for piece in split_evenly(self.lengths[rows] * self.costs[rows], n_pieces):
            own = slice(rows.start + piece.start, rows.start + piece.stop)
            yield from deal(self.problem.counts, self.costs, own, part, self.n_shards, each)

    def _build_cells(self) -> tuple[tuple[Cell, ...], ...]:
        # Dealing twice, first to measure, avoids holding every token in a second form.
        sides, costs = range(self.n_shards), np.append(self.costs, 0)
        most_blocks = most_tokens = most_work = 0
        for shard, part in np.ndindex(self.n_shards, self.n_shards):
            n_blocks = 0
            for dealt in self._deal(shard, part):
                n_blocks += len(dealt.document)
                most_tokens = max(most_tokens, dealt.document.shape[1])
                most_work = max(most_work, int(costs[dealt.document].sum(1).max()))
            most_blocks = max(most_blocks, n_blocks)
        shape = (
            self._size("blocks", most_blocks, spread(self.n_shards)),
            self._size("tokens", most_tokens, 256),
        )

        def build(shard: int, part: int) -> Cell:
            release_freed_memory(self.n_sampled)
            blocks, self._assignment_type = self._empty_blocks(*shape, most_work)
            first = 0
            for dealt in self._deal(shard, part):
                n_blocks, tokens = dealt.term.shape
                weight = self.term_weights[dealt.term] * (dealt.document >= 0)
                blocks.weight[first : first + n_blocks, :tokens] = weight
                self._fill(blocks, first, dealt, shard)
                first += n_blocks
            # A column at a time, so that the cell is never in memory twice.
            kind, columns = type(blocks), list(blocks)
            del blocks
            release_freed_memory(self.n_sampled)
            tensors = [_handed_over(columns.pop(0)) for _ in kind._fields]
            return Cell(kind(*tensors), *map(tf.constant, (first, shard * self.n_shards + part)))

        return tuple(tuple(build(shard, part) for part in sides) for shard in sides)


def _handed_over(array: np.ndarray) -> tf.Tensor:
    tensor = tf.constant(array)
    tf.constant(0).numpy()  # TensorFlow lets go of the arrays it has copied only on such a call
    return tensor


def narrowest(largest: int) -> type:
    return np.int16 if largest < 2**15 else np.int32
