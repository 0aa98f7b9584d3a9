"""Tables for open topics: a dense row of counts for each term and each document."""

import math
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.core.matrices import rows_of
from tftm.errors import UserError
from tftm.sampling.blocks import Dealt
from tftm.sampling.layout import Layout, narrowest
from tftm.sampling.open_draw import OpenBlocks, topic_grid
from tftm.sampling.primitives import Priors
from tftm.sampling.sweep import State


class OpenLayout(Layout):
    capacity = 2048

    def _costs(self) -> np.ndarray:
        return np.ones(len(self.lengths), np.int8)

    def _bytes(self) -> float:
        return 16.0 * self.n_sampled + self.n_topics * (36 * self.n_terms + 12 * len(self.lengths))

    def _index(self) -> None:
        n_parts = self.n_shards
        self.width = math.prod(topic_grid(self.n_topics))
        self._term_rows = self._size("terms", -(-self.n_terms // n_parts), 1024)
        most = max(rows.stop - rows.start for rows in self.shards)
        self.document_table_size = self._size("documents", most, 512) * self.width
        if max(self.document_table_size, n_parts * self._term_rows * self.width) >= 2**31:
            raise UserError(
                f"{self.n_topics:,} topics pass the limit of 2^31 counts a table on this corpus; "
                "use fewer topics, terms or documents"
            )
        fixed = np.zeros((n_parts, self._term_rows, self.width), self.dtypes.by_term)
        if self.problem.seeds is not None:
            seeds = self.problem.seeds.tocoo()
            term, topic = seeds.coords
            weighted = seeds.data.astype(np.int64) * self.term_weights[term]
            fixed[term % n_parts, term // n_parts, topic] = weighted
        self.fixed = list(fixed.reshape(n_parts, -1))

    def _empty_blocks(self, n_blocks: int, tokens: int, work: int) -> tuple[OpenBlocks, type]:
        dtypes = (self.term_weights.dtype, np.int32, np.int32)
        blocks = OpenBlocks(*(np.zeros((n_blocks, tokens), dtype) for dtype in dtypes))
        return blocks, narrowest(self.width)

    def _fill(self, blocks: OpenBlocks, first: int, dealt: Dealt, shard: int) -> None:  # type: ignore[override]
        n_blocks, tokens = dealt.term.shape
        used = np.s_[first : first + n_blocks, :tokens]
        blocks.term[used] = dealt.term // self.n_shards
        blocks.document[used] = np.maximum(dealt.document - self.shards[shard].start, 0)

    def priors(self, alpha: float | np.ndarray, beta: float) -> tuple[Priors, ...]:
        spare = (0, self.width - self.n_topics)
        totals = np.pad(
            np.full(self.n_topics, float(beta) * self.n_terms), spare, constant_values=np.inf
        )
        alpha = self._unreserved(alpha)
        values = (np.pad(alpha, spare) if np.ndim(alpha) else alpha, beta, totals)
        scaled = (tf.constant(value * self.unit, tf.float32) for value in values)
        return (Priors(*scaled),) * self.n_shards

    def _pairs(self, by_term: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        held = tf.stack([tf.reshape(part > 0, [-1, self.width]) for part in by_term], 1)
        row, part, topic = tf.unstack(tf.where(held), 3, axis=1)
        return (
            row * self.n_shards + part,
            topic,
            (part * self._term_rows + row) * self.width + topic,
        )

    def topic_totals(self, by_term: np.ndarray) -> np.ndarray:
        return by_term.reshape(-1, self.width).sum(0, dtype=self.dtypes.by_topic)

    def document_topics(self, state: State) -> sparse.csr_array:
        tables = (
            table.numpy().reshape(-1, self.width)[: rows.stop - rows.start, : self.n_topics]
            for table, rows in zip(state.by_document, self.shards, strict=True)
        )
        counts = sparse.vstack(list(map(sparse.csr_array, tables)), "csr", np.int64)
        prior_tokens = self.problem.prior_tokens
        return counts if prior_tokens is None else counts - prior_tokens

    def document_priors(self, alpha: float | np.ndarray, used: sparse.csr_array) -> Any:
        shared = np.broadcast_to(self._unreserved(alpha), self.n_topics)[used.indices]
        if self.problem.prior_tokens is None or not used.nnz:
            return shared
        return shared + self.problem.prior_tokens[rows_of(used), used.indices]

    def alpha_sums(self, alpha: float | np.ndarray) -> np.ndarray:
        shared = np.broadcast_to(self._unreserved(alpha), self.n_topics).sum()
        sums, prior_tokens = np.full(len(self.lengths), shared), self.problem.prior_tokens
        return sums if prior_tokens is None else sums + prior_tokens.sum(1)

    def _unreserved(self, alpha: float | np.ndarray) -> float | np.ndarray:
        reserved = self.problem.reserved
        return alpha if reserved is None else np.where(reserved, 0, alpha)

    def _empty_documents(self) -> tuple[tf.Tensor, ...]:
        if self.problem.prior_tokens is None:
            return super()._empty_documents()
        tables = []
        for rows in self.shards:
            own = self.problem.prior_tokens[rows].tocoo()
            table = np.zeros(self.document_table_size, self.dtypes.by_document)
            table[own.row * self.width + own.col] = own.data
            tables.append(tf.constant(table))
        return tuple(tables)
