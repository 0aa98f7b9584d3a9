"""Tables for open topics: a dense row of counts for each term and each document."""

import math

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.arrays import rows_of
from tftm.errors import UserError
from tftm.sampling.blocks import BlockCapacity, Cell, padded_size
from tftm.sampling.compiling import shareable_zeros
from tftm.sampling.layout import Layout, narrowest
from tftm.sampling.open_draw import OpenBlocks, topic_grid
from tftm.sampling.primitives import Priors
from tftm.sampling.sweep import State, joined


class OpenLayout(Layout):
    """The layout for documents that may use every topic, as in plain LDA."""

    work_for_shards = (50_000, 135_000, 540_000, 2_200_000)
    block_work = (256, 512, 1024)

    def _costs(self) -> np.ndarray:
        return np.ones(len(self.lengths), np.int8)

    def _bytes(self) -> float:
        return 16.0 * self.n_sampled + self.n_topics * (36 * self.n_terms + 12 * len(self.lengths))

    def _index(self) -> None:
        n_parts = self.n_shards
        self.width = math.prod(topic_grid(self.n_topics))
        n_terms = np.bincount(self.part_of_term, minlength=n_parts)
        self._term_rows = self._size("terms", padded_size(int(n_terms.max()), 1024 // n_parts))
        self._row_of_term = np.empty(self.n_terms, np.int32)
        for part, size in enumerate(n_terms):
            self._row_of_term[self.part_of_term == part] = part * self._term_rows + np.arange(size)
        largest = max(rows.stop - rows.start for rows in self.shards)
        self._document_rows = self._size("documents", padded_size(largest, 512 // n_parts))
        self.document_table_size = self._document_rows * self.width
        if max(self._document_rows, self._term_rows) * n_parts * self.width >= 2**31:
            raise UserError(
                f"{self.n_topics:,} topics pass the limit of 2^31 counts a table on this corpus; "
                "use fewer topics, terms or documents"
            )
        fixed = np.zeros((n_parts * self._term_rows, self.width), self.dtypes.by_term)
        if self.problem.seeds is not None:
            seeds = self.problem.seeds.tocoo()
            term, topic = seeds.coords
            weighted = seeds.data.astype(np.int64) * self.term_weights[term]
            fixed[self._row_of_term[term], topic] = weighted
        self.fixed = fixed.ravel()

    def _room(self, work: int) -> BlockCapacity:
        return BlockCapacity(work, work)

    def _empty_blocks(self, n_blocks: int, room: BlockCapacity) -> tuple[OpenBlocks, type]:
        shape = (n_blocks, room.tokens)
        blocks = OpenBlocks(
            weight=shareable_zeros(shape, self.term_weights.dtype),
            term=shareable_zeros(shape, np.int32),
            document=shareable_zeros(shape, np.int32),
            shard=shareable_zeros((n_blocks,), np.int32),
        )
        return blocks, narrowest(self.width)

    def _fill(self, blocks: OpenBlocks, cell: Cell, shard: int) -> None:  # type: ignore[override]
        blocks.shard[:] = in_band = shard % self.band_size
        blocks.term[:] = self._row_of_term[cell.term] % (self.band_size * self._term_rows)
        in_shard = np.maximum(cell.document - self.shards[shard].start, 0)
        blocks.document[:] = in_band * self._document_rows + in_shard

    def priors(self, alpha: float | np.ndarray, beta: float) -> tuple[Priors, ...]:
        padding = (0, self.width - self.n_topics)
        totals = np.pad(
            np.full(self.n_topics, float(beta) * self.n_terms), padding, constant_values=np.inf
        )
        alpha = self._unreserved(alpha)
        alpha = np.pad(alpha, padding) if np.ndim(alpha) else alpha
        return (Priors.of(alpha, beta, totals, self.unit),) * self.n_bands

    def _pairs(self, by_term: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        nonzero = tf.reshape(tf.concat([part > 0 for part in by_term], 0), [-1, self.width])
        term, topic = tf.unstack(tf.where(tf.gather(nonzero, self._row_of_term)), 2, axis=1)
        return term, topic, tf.gather(self._row_of_term.astype(np.int64), term) * self.width + topic

    def topic_totals(self, by_term: np.ndarray) -> np.ndarray:
        return by_term.reshape(-1, self.width).sum(0, dtype=self.dtypes.by_topic)

    def document_topics(self, state: State) -> sparse.csr_array:
        by_shard = joined(state.by_document).reshape(self.n_shards, -1, self.width)
        tables = (
            table[: rows.stop - rows.start, : self.n_topics]
            for table, rows in zip(by_shard, self.shards, strict=True)
        )
        counts = sparse.vstack(list(map(sparse.csr_array, tables)), "csr", np.int64)
        prior_tokens = self.problem.prior_tokens
        return counts if prior_tokens is None else counts - prior_tokens

    def document_priors(
        self, alpha: float | np.ndarray, used: sparse.csr_array
    ) -> float | np.ndarray:
        shared = np.broadcast_to(self._unreserved(alpha), self.n_topics)[used.indices]
        if self.problem.prior_tokens is None or not used.nnz:
            return shared
        return shared + self.problem.prior_tokens[rows_of(used), used.indices]

    def alpha_sums(self, alpha: float | np.ndarray) -> np.ndarray:
        shared = np.broadcast_to(self._unreserved(alpha), self.n_topics).sum()
        sums, prior_tokens = np.full(len(self.lengths), shared), self.problem.prior_tokens
        return sums if prior_tokens is None else sums + prior_tokens.sum(1)

    def _unreserved(self, alpha: float | np.ndarray) -> float | np.ndarray:
        """Return α with 0 for the reserved topics."""
        reserved = self.problem.reserved
        return alpha if reserved is None else np.where(reserved, 0, alpha)

    def _empty_documents(self) -> np.ndarray:
        tables = super()._empty_documents()
        if self.problem.prior_tokens is not None:
            for table, rows in zip(tables, self.shards, strict=True):
                prior = self.problem.prior_tokens[rows].tocoo()
                table[prior.row * self.width + prior.col] = prior.data
        return tables
