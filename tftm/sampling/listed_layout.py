"""Tables for listed candidates: a count for each (term, topic) pair that a token can reach."""

import math
from collections.abc import Iterable

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.errors import UserError
from tftm.sampling.blocks import BlockCapacity, Cell, doubled_until
from tftm.sampling.compiling import shareable_zeros
from tftm.sampling.layout import Layout, narrowest
from tftm.sampling.listed_draw import ListedBlocks
from tftm.sampling.primitives import Priors
from tftm.sampling.sweep import Band, State, joined

_BUNDLE_SIZES = (2, 3, 4, 6, 8)  # candidates; larger bundles are fewer, but hold more padding
_MAX_DENSE_PAIRS = 16_000_000  # the most entries in the dense copy of the longest rows
_SHORT_ROW = 16  # a term with no more topics than this is quick to search, and is not copied
_BUNDLE_OVERHEAD = 1.8  # the fixed cost of a bundle, in candidates


class ListedLayout(Layout):
    """The layout for documents that list their candidate topics, as in Labeled LDA.

    A pair is a (term, topic) that has a count, and a slot is a (document, candidate) that has one.
    The tokens of a document with one candidate are counted once and never drawn.
    """

    work_for_shards = (200_000, 1_000_000, 4_000_000, 16_000_000)
    block_work = (512, 3072, 4096, 6144, 7680, 12_288, 16_384)

    def _costs(self) -> np.ndarray:
        assert self.problem.candidates is not None
        self._candidates = self.problem.candidates
        self._widths = np.diff(self._candidates.indptr)
        drawn = np.where(self._widths > 1, self._widths, 0)

        def estimated_time(size: int) -> float:
            return self.lengths @ -(-drawn // size) * (size + _BUNDLE_OVERHEAD)

        # Small problems all take one shape, since compiling would take longer than sampling.
        is_small = self.lengths @ (drawn + drawn % 2) < self.work_for_shards[0]
        self._bundle = self._choice(
            "bundle", 2 if is_small else min(_BUNDLE_SIZES, key=estimated_time)
        )
        return (-(-drawn // self._bundle) * self._bundle).astype(np.int32)

    def _bytes(self) -> float:
        max_pairs = min(
            np.diff(self.problem.counts.indptr) @ self._widths.astype(float),
            self.n_terms * self.n_topics,
        )
        return 12.0 * (self.lengths @ self.costs) + 16 * max_pairs

    def _index(self) -> None:
        counts, n_parts = self.problem.counts, self.n_shards
        # Use 32-bit indices, or SciPy would widen a copy of the whole corpus to match.
        columns = (
            part.astype(np.int32) for part in (self._candidates.indices, self._candidates.indptr)
        )
        pattern = sparse.csr_array(
            (np.ones(self._candidates.nnz, np.int32), *columns), self._candidates.shape
        )
        reachable = self._summed_over_workers(pattern.T.tocsr() @ counts)
        pattern.data[:] = np.repeat(self._widths == 1, self._widths)
        pattern.eliminate_zeros()
        fixed_counts = self._summed_over_workers(pattern.T.tocsr() @ counts).tocoo()
        if reachable.nnz >= 2**31:
            raise UserError("the corpus has more than the limit of 2^31 pairs of term and label")

        self._term_starts, lengths = reachable.indptr.astype(np.int32), np.diff(reachable.indptr)
        self._topic = reachable.indices.astype(narrowest(self.n_topics))
        parts = [np.flatnonzero(self.part_of_term == part) for part in range(n_parts)]
        largest = max(lengths[terms].sum() for terms in parts)
        size = self._size("pairs", doubled_until(largest, 2**17 // n_parts, 2**20 // n_parts))
        self._band_pairs = size * self.band_size
        first_place = np.empty(self.n_terms, np.int32)
        for number, terms in enumerate(parts):
            first_place[terms] = number * size + np.cumsum(lengths[terms]) - lengths[terms]
        self._place = np.repeat(first_place - self._term_starts[:-1], lengths)
        self._place += np.arange(reachable.nnz, dtype=np.int32)
        reachable.data = self._place
        self._pair_of = reachable

        # SciPy searches a row from its start, so the longest rows are also kept dense.
        longest = np.argsort(-lengths)[: _MAX_DENSE_PAIRS // self.n_topics]
        longest = longest[lengths[longest] > _SHORT_ROW]
        self._dense_rows = self._pair_of[np.append(0, longest)].toarray()
        self._dense_row_of_term = np.zeros(self.n_terms, np.int32)
        self._dense_row_of_term[longest] = np.arange(1, len(longest) + 1)

        term, topic = fixed_counts.coords
        place = self._pairs_at(term, topic)
        self._fixed_tokens = (place, topic, fixed_counts.data)
        self.fixed = np.zeros(n_parts * size, self.dtypes.by_term)
        self.fixed[place] = fixed_counts.data.astype(np.int64) * self.term_weights[term]
        self.width = self._size("topics", doubled_until(self.n_topics, 1024, 4096))
        starts = self._candidates.indptr
        self._slots = [slice(starts[rows.start], starts[rows.stop]) for rows in self.shards]
        largest = max(slots.stop - slots.start for slots in self._slots)
        self.document_table_size = self._size(
            "slots", doubled_until(largest, 2**14 // n_parts, 2**16)
        )

    def _summed_over_workers(self, by_topic: sparse.csr_array) -> sparse.csr_array:
        """Sum a [topics, terms] matrix over the workers, and return it as [terms, topics]."""
        if self.workers.size > 1:
            local = by_topic.tocoo()
            term, topic, count = np.hstack(
                self.workers.gather(np.stack([local.col, local.row, local.data]))
            )
            return sparse.csr_array((count, (term, topic)), shape=(self.n_terms, self.n_topics))
        return by_topic.T.tocsr()

    def _pairs_at(self, term: np.ndarray, topic: np.ndarray) -> np.ndarray:
        """Return the index of each (term, topic) pair in the joined counts by term."""
        row = self._dense_row_of_term[term]
        places, rare = self._dense_rows[row, topic], np.flatnonzero(row == 0)
        if len(rare):
            places[rare] = self._pair_of[term[rare], topic[rare]]
        return places

    def _build_bands(self) -> tuple[Band, ...]:
        bands = super()._build_bands()
        del self._pair_of, self._dense_rows
        return bands

    def _room(self, work: int) -> BlockCapacity:
        widest = self.costs.max(initial=0) // self._bundle
        default = -(-work // self._bundle // 64) * 64
        bundles = self._size("bundles", doubled_until(widest, default, 2**31))
        # Round the mean tokens per bundle up to sixteenths. Small problems always take a half.
        share = self.n_sampled * self._bundle / max(self.lengths @ self.costs, 1)
        sixteenths = math.ceil(16 * share) if self.n_shards > 1 else 8
        tokens = self._choice("tokens", max(sixteenths, 1) * bundles // 16)
        return BlockCapacity(tokens, bundles * self._bundle)

    def _empty_blocks(self, n_blocks: int, room: BlockCapacity) -> tuple[ListedBlocks, type]:
        by_bundle, by_candidate = (n_blocks, room.work // self._bundle), (n_blocks, room.work)
        blocks = ListedBlocks(
            weight=shareable_zeros((n_blocks, room.tokens), self.term_weights.dtype),
            token=shareable_zeros(by_bundle, narrowest(room.tokens)),
            slot=shareable_zeros(by_bundle, narrowest(self.band_size * self.document_table_size)),
            pair=shareable_zeros(by_candidate, np.int32),
            topic=shareable_zeros(by_candidate, narrowest(self.band_size * self.width)),
        )
        return blocks, narrowest(room.work)

    def _fill(self, blocks: ListedBlocks, cell: Cell, shard: int) -> None:  # type: ignore[override]
        n_blocks, tokens = cell.term.shape
        blocks.token[:], blocks.topic[:] = tokens, -1
        document, term = cell.document.ravel(), cell.term.ravel()
        real, room = document >= 0, blocks.token.shape[1]
        widths, bundles = self._widths[document] * real, self.costs[document] // self._bundle * real
        by_block = bundles.reshape(n_blocks, tokens)
        used = np.arange(room) < by_block.sum(1)[:, None]
        blocks.token[used] = np.repeat(np.tile(np.arange(tokens), n_blocks), bundles)

        block_starts = np.arange(n_blocks)[:, None] * blocks.pair.shape[1]
        first_bundle = (block_starts + np.cumsum(by_block, 1) - by_block).ravel()
        owner = np.repeat(np.arange(len(widths)), widths)
        rank = np.arange(len(owner)) - (np.cumsum(widths) - widths)[owner]
        place = first_bundle[owner] + rank // self._bundle + rank % self._bundle * room
        slot = self._candidates.indptr[document][owner] + rank
        topic = self._candidates.indices[slot].astype(np.int32)
        blocks.pair.ravel()[place] = self._pairs_at(term[owner], topic) % self._band_pairs
        in_band = shard % self.band_size
        first_slot = in_band * self.document_table_size - self._slots[shard].start
        blocks.slot[used] = first_slot + slot[rank % self._bundle == 0]
        blocks.topic.ravel()[place] = in_band * self.width + topic

    def priors(self, alpha: float | np.ndarray, beta: float) -> tuple[Priors, ...]:
        by_band: Iterable[float | np.ndarray] = [alpha] * self.n_bands
        if np.ndim(alpha):
            by_shard = np.ones((self.n_shards, self.document_table_size))
            for row, slots in zip(by_shard, self._slots, strict=True):
                row[: slots.stop - slots.start] = np.asarray(alpha)[slots]
            by_band = by_shard.reshape(self.n_bands, -1)
        return tuple(Priors.of(alphas, beta, beta * self.n_terms, self.unit) for alphas in by_band)

    def _pairs(self, by_term: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        nonzero = tf.concat([part > 0 for part in by_term], 0)
        stored = tf.cast(tf.reshape(tf.where(tf.gather(nonzero, self._place)), [-1]), tf.int32)
        term = tf.searchsorted(self._term_starts[1:], stored, side="right")
        return term, tf.gather(self._topic, stored), tf.gather(self._place, stored)

    def topic_totals(self, by_term: np.ndarray) -> np.ndarray:
        totals = np.zeros(self.width, self.dtypes.by_topic)
        np.add.at(totals, self._topic, by_term[self._place].astype(totals.dtype))
        return totals

    def document_topics(self, state: State) -> sparse.csr_array:
        by_shard = joined(state.by_document).reshape(self.n_shards, -1)
        tables = zip(by_shard, self._slots, strict=True)
        counts = np.concatenate([table[: slots.stop - slots.start] for table, slots in tables])
        candidates = self._candidates
        return sparse.csr_array(
            (counts.astype(np.int64), candidates.indices, candidates.indptr), candidates.shape
        )

    def alpha_sums(self, alpha: float | np.ndarray) -> np.ndarray:
        if not np.ndim(alpha):
            return self._widths * alpha
        return np.diff(np.concatenate([[0], np.cumsum(alpha)])[self._candidates.indptr])

    def _fixed_log_likelihood(self, state: State, beta: float) -> tuple[float, int]:
        place, topic, tokens = self._fixed_tokens
        beta *= self.unit
        totals = state.by_topic.numpy()[topic] + self.n_terms * beta
        phi = (joined(state.by_term)[place] + beta) / totals  # Eq. 4
        return float((tokens * np.log(phi)).sum()), int(tokens.sum())
