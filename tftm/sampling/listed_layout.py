"""Tables for listed candidates: a count for each (term, topic) pair that a token can reach."""

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.errors import UserError
from tftm.sampling.blocks import Dealt
from tftm.sampling.layout import Layout, narrowest
from tftm.sampling.listed_draw import ListedBlocks
from tftm.sampling.primitives import Priors
from tftm.sampling.sweep import State


class ListedLayout(Layout):
    capacity = 8192

    def _costs(self) -> np.ndarray:
        assert self.problem.candidates is not None
        self._candidates = self.problem.candidates
        self._widths = np.diff(self._candidates.indptr)
        return np.where(self._widths > 1, self._widths, 0)

    def _bytes(self) -> float:
        most_pairs = min(
            np.diff(self.problem.counts.indptr) @ self._widths.astype(float),
            self.n_terms * self.n_topics,
        )
        return 16.0 * (self.lengths @ self.costs) + 16 * most_pairs

    def _index(self) -> None:
        counts, n_parts = self.problem.counts, self.n_shards
        pattern = sparse.csr_array(self._candidates, dtype=np.int32, copy=True)
        pattern.data[:] = 1
        reachable = self._pooled(pattern.T.tocsr() @ counts)
        pattern.data[:] = np.repeat(self._widths == 1, self._widths)
        pattern.eliminate_zeros()
        settled = self._pooled(pattern.T.tocsr() @ counts).tocoo()
        if reachable.nnz >= 2**31:
            raise UserError("the corpus has more than the limit of 2^31 pairs of term and label")

        self._term = np.repeat(np.arange(self.n_terms, dtype=np.int32), np.diff(reachable.indptr))
        self._topic = reachable.indices.astype(np.int32)
        part = self._term % n_parts
        size = self._size("pairs", np.bincount(part, minlength=1).max(), 16384)
        within = np.empty(len(part), np.int32)
        for number in range(n_parts):
            within[part == number] = np.arange(np.count_nonzero(part == number))
        self._place = part * size + within
        self._pair_of = sparse.csr_array(
            (within, reachable.indices, reachable.indptr), reachable.shape
        )

        term, topic = settled.coords
        place = term % n_parts * size + self._pairs_at(term, topic)
        self._settled = (place, topic, settled.data)
        fixed = np.zeros(n_parts * size, self.dtype)
        fixed[place] = settled.data.astype(self.dtype) * self.term_weights[term]
        self.fixed = np.split(fixed, n_parts)
        self.width = self._size("topics", self.n_topics, 128)
        starts = self._candidates.indptr
        self._slots = [slice(starts[rows.start], starts[rows.stop]) for rows in self.shards]
        most = max(slots.stop - slots.start for slots in self._slots)
        self.document_table_size = self._size("slots", most, 2048)

    def _pooled(self, by_topic: sparse.csr_array) -> sparse.csr_array:
        """The sum over the team of a [topics, terms] matrix, as [terms, topics]."""
        if self.team.size > 1:
            own = by_topic.tocoo()
            term, topic, count = np.hstack(self.team.gather(np.stack([own.col, own.row, own.data])))
            return sparse.csr_array((count, (term, topic)), shape=(self.n_terms, self.n_topics))
        return by_topic.T.tocsr()

    def _pairs_at(self, term: np.ndarray, topic: np.ndarray) -> np.ndarray:
        return self._pair_of[term, topic] if len(term) else np.zeros(0, np.int32)

    def _empty_blocks(self, n_blocks: int, tokens: int, work: int) -> tuple[ListedBlocks, type]:
        shape = (n_blocks, self._size("candidates", work, 256))
        blocks = ListedBlocks(
            weight=np.zeros((n_blocks, tokens), self.term_weights.dtype),
            token=np.full(shape, tokens, narrowest(tokens)),
            pair=np.zeros(shape, np.int32),
            slot=np.zeros(shape, np.int32),
            topic=np.zeros(shape, narrowest(self.width)),
        )
        return blocks, narrowest(shape[1])

    def _fill(self, blocks: ListedBlocks, first: int, dealt: Dealt, shard: int) -> None:  # type: ignore[override]
        n_blocks, tokens = dealt.term.shape
        document = dealt.document.ravel()
        widths = np.where(document >= 0, self._widths[document], 0)
        owner = np.repeat(np.arange(len(widths)), widths)
        first_slot = self._candidates.indptr[document] - (np.cumsum(widths) - widths)
        slot = first_slot[owner] + np.arange(len(owner))
        topic = self._candidates.indices[slot]
        used = np.arange(blocks.pair.shape[1]) < widths.reshape(n_blocks, tokens).sum(1)[:, None]
        rows = slice(first, first + n_blocks)
        blocks.token[rows][used] = np.repeat(np.tile(np.arange(tokens), n_blocks), widths)
        blocks.pair[rows][used] = self._pairs_at(dealt.term.ravel()[owner], topic)
        blocks.slot[rows][used] = slot - self._slots[shard].start
        blocks.topic[rows][used] = topic

    def priors(self, alpha: float | np.ndarray, beta: float) -> tuple[Priors, ...]:
        def of_shard(slots: slice) -> Priors:
            own = np.asarray(alpha)
            if own.ndim:
                spare = self.document_table_size - (slots.stop - slots.start)
                own = np.pad(own[slots], (0, spare), constant_values=1)
            values = (own, beta, beta * self.n_terms)
            return Priors(*(tf.constant(value * self.unit, tf.float32) for value in values))

        return tuple(map(of_shard, self._slots))

    def _pairs(self, by_term: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        held = tf.where(tf.gather(tf.concat(by_term, 0), self._place) > 0)[:, 0]
        return (
            tf.gather(self._term, held),
            tf.gather(self._topic, held),
            tf.gather(self._place, held),
        )

    def topic_totals(self, by_term: np.ndarray) -> np.ndarray:
        totals = np.zeros(self.width, self.dtype)
        np.add.at(totals, self._topic, by_term.ravel()[self._place])
        return totals

    def document_topics(self, state: State) -> sparse.csr_array:
        tables = zip(state.by_document, self._slots, strict=True)
        counts = np.concatenate([table[: slots.stop - slots.start] for table, slots in tables])
        candidates = self._candidates
        return sparse.csr_array((counts, candidates.indices, candidates.indptr), candidates.shape)

    def alpha_sums(self, alpha: float | np.ndarray) -> np.ndarray:
        if not np.ndim(alpha):
            return self._widths * alpha
        return np.diff(np.concatenate([[0], np.cumsum(alpha)])[self._candidates.indptr])

    def _fixed_log_likelihood(self, state: State, beta: float) -> tuple[float, int]:
        place, topic, tokens = self._settled
        beta *= self.unit
        totals = state.by_topic.numpy()[topic] + self.n_terms * beta
        phi = (np.concatenate(state.by_term)[place] + beta) / totals  # Eq. 4
        return float((tokens * np.log(phi)).sum()), int(tokens.sum())
