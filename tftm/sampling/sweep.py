"""One blocked Gibbs sweep, as pure functions of tensors.

All tokens of a block are redrawn at once against the current counts, each less its own; then the
counts are updated. That is exact for blocks of one token, and close to it while a block holds few
tokens of any one document or term.

Documents are cut into shards and terms into as many parts. A cell is one shard's tokens of one
part. Cells on a diagonal share no document and no term, so they run on separate cores, and only
the topic totals lag until the diagonal ends. Results never depend on the number of cores.
"""

from typing import NamedTuple

import tensorflow as tf

from tftm.sampling.listed_draw import ListedBlocks
from tftm.sampling.open_draw import OpenBlocks
from tftm.sampling.primitives import Counts, Priors, barrier, fork, per_shape

Blocks = ListedBlocks | OpenBlocks


class Cell(NamedTuple):
    blocks: Blocks  # stacked, and padded so that all cells share one compiled program
    n_blocks: tf.Tensor  # how many are in use
    number: tf.Tensor  # gives the cell a random stream of its own

    def block(self, number: tf.Tensor) -> Blocks:
        return type(self.blocks)(*(column[number] for column in self.blocks))


Cells = tuple[tuple[Cell, ...], ...]  # [shard][part]


class State(NamedTuple):
    assignments: tuple[tuple[tf.Tensor, ...], ...]  # [shard][part]
    by_term: tuple[tf.Tensor, ...]  # [part]
    by_document: tuple[tf.Tensor, ...]  # [shard]
    by_topic: tf.Tensor

    def counts(self, shard: int, part: int) -> Counts:
        return Counts(self.by_term[part], self.by_document[shard], self.by_topic)


def resample_cell(
    cell: Cell, old: tf.Tensor, counts: Counts, priors: Priors, key: tf.Tensor, sweep: tf.Tensor
) -> tuple[tf.Tensor, Counts]:
    """Redraw every token. Before sweep 0, the counts do not hold the tokens yet."""
    dtype, key = counts.by_topic.dtype, barrier(fork(fork(key, sweep), cell.number))

    def resample_block(number: tf.Tensor, new: tf.Tensor, counts: Counts) -> tuple:
        block, before = cell.block(number), barrier(tf.cast(old[number], tf.int32))
        weight = tf.cast(block.weight, dtype)
        held = weight * tf.cast(sweep > 0, dtype)
        after = barrier(block.draw(before, held, counts, priors, barrier(fork(key, number))))
        changes = tf.concat([weight, -held], 0)
        moved = (
            tf.tensor_scatter_nd_add(
                table, tf.reshape(places, [-1, 1]), tf.cast(changes, table.dtype)
            )
            for table, places in zip(
                counts, block.places(tf.stack([after, before]), counts), strict=True
            )
        )
        # Reading `old` and writing `new` spares XLA a copy of the whole array at every block.
        new = tf.tensor_scatter_nd_update(new, [[number]], tf.cast(after, new.dtype)[None])
        return number + 1, new, Counts(*moved)

    start = (0, tf.zeros_like(old), counts)
    return tuple(
        tf.while_loop(lambda number, *_: number < cell.n_blocks, resample_block, start)[1:]
    )


compiled_resample_cell = per_shape(jit_compile=True)(resample_cell)


def sweep(
    cells: Cells, state: State, priors: tuple[Priors, ...], key: tf.Tensor, number: tf.Tensor
) -> State:
    """Redraw every token once. `priors` has an entry for each shard."""
    size = len(cells)
    assignments = [list(row) for row in state.assignments]
    by_term, by_document, by_topic = list(state.by_term), list(state.by_document), state.by_topic
    for diagonal in range(size):
        changes = []
        for shard in range(size):
            part = (shard + diagonal) % size
            assignments[shard][part], (by_term[part], by_document[shard], totals) = (
                compiled_resample_cell(
                    cells[shard][part],
                    assignments[shard][part],
                    Counts(by_term[part], by_document[shard], by_topic),
                    priors[shard],
                    key,
                    number,
                )
            )
            changes.append(totals - by_topic)
        by_topic = sum(changes, by_topic)
    return State(tuple(map(tuple, assignments)), tuple(by_term), tuple(by_document), by_topic)


@per_shape()
def run_sweeps(
    cells: Cells, state: State, priors: tuple[Priors, ...], key: tf.Tensor, numbers: tf.Tensor
) -> State:
    """The sweeps numbered from `numbers[0]` up to `numbers[1]`. Number 0 places the tokens."""

    def advance(number: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
        return number + 1, sweep(cells, state, priors, key, number)

    return tf.while_loop(lambda number, _: number < numbers[1], advance, (numbers[0], state))[1]


@per_shape(jit_compile=True)
def _cell_log_mass(cell: Cell, counts: Counts, priors: Priors) -> tf.Tensor:
    def add_block(number: tf.Tensor, sums: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        block = cell.block(number)
        mass = tf.where(block.weight > 0, block.mass(counts, priors), 1.0)
        return number + 1, sums + tf.math.log(mass)

    start = (0, tf.zeros(cell.blocks.weight.shape[1]))
    return tf.while_loop(lambda number, _: number < cell.n_blocks, add_block, start)[1]


@per_shape()
def log_masses(cells: Cells, state: State, priors: tuple[Priors, ...]) -> tf.Tensor:
    """Partial sums of log Σ_c (n_dc + α) Φ_cw over the sampled tokens, for Eq. 5.

    The caller adds them up, because TensorFlow's order of adding depends on the number of cores.
    """
    return tf.stack(
        [
            _cell_log_mass(cell, state.counts(shard, part), priors[shard])
            for shard, row in enumerate(cells)
            for part, cell in enumerate(row)
        ]
    )
