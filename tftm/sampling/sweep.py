"""Blocked Gibbs sweeps.

All tokens of a block are redrawn at once against the current counts, each less its own; then the
counts are updated. That is exact for blocks of one token, and close to it while a block holds few
tokens of any one document or term.

Documents are cut into shards and terms into as many parts. A cell is one shard's tokens of one
part, and at step `i` of a sweep, shard `s` does its cell of part `s ^ i`. A step's cells share no
document and no term, so they may run at once. Each shard keeps its own topic totals, which are
pooled when the sweep ends.

A core takes a band of neighbouring shards. Under `^`, a band of shards stays within one band of
parts for a whole round of steps, so cores meet only between rounds, and more shards cost no more
calls. Every cell sees the same counts however shards are banded, so results never depend on the
number of cores.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tftm.runtime.threads import map_in_threads, n_cores
from tftm.sampling.compiling import Handle, barrier, per_shape, with_row
from tftm.sampling.listed_draw import ListedBlocks
from tftm.sampling.open_draw import OpenBlocks
from tftm.sampling.primitives import Counts, Priors, fork, negative_log

type Blocks = ListedBlocks | OpenBlocks

_LOG_UNIT = 2.0**-20  # sums of logarithms are integers, so their order does not matter


class Band(NamedTuple):
    """The tokens of the shards that one core takes.

    All bands have one shape, and so share one compiled program.
    """

    blocks: Blocks  # stacked, with equal room for each shard
    order: tf.Tensor  # the blocks in use, as a sweep visits them
    round_starts: tf.Tensor  # [bands + 1] places in `order`
    first_block: tf.Tensor  # among all bands' blocks, each of which has its own random stream

    def block(self, number: tf.Tensor) -> Blocks:
        # Not `column[number]`, for which XLA would compile each `order` in as a constant.
        return type(self.blocks)(*(tf.gather(column, number) for column in self.blocks))

    def bounds(self, round_: tf.Tensor) -> list[tf.Tensor]:
        """Return where a round's blocks start and end in `order`."""
        return [tf.gather(self.round_starts, round_ + ahead) for ahead in (0, 1)]


class State(NamedTuple):
    """The topic assignments and the counts, which sweeps change in place.

    Joined end to end, the bands' tables are the same on any number of cores.
    """

    assignments: tuple[tf.Variable, ...]  # [band of shards]
    by_term: tuple[tf.Variable, ...]  # [band of parts]
    by_document: tuple[tf.Variable, ...]  # [band of shards]
    by_topic: tf.Variable


def joined(table: Sequence[tf.Variable | tf.Tensor]) -> np.ndarray:
    """Return a copy of one table, with its bands joined end to end."""
    return np.concatenate([np.asarray(tf.convert_to_tensor(band)) for band in table])


def resample_round(
    band: Band,
    round_: tf.Tensor,
    tables: tuple[Handle, Handle, Handle],
    by_topic: tf.Tensor,
    priors: Priors,
    key: tf.Tensor,
    sweep: tf.Tensor,
) -> tf.Tensor:
    """Redraw a round's tokens. Before sweep 0, the counts do not hold the tokens yet.

    Changes `tables`: the assignments, and the counts by term and by document. Returns `by_topic`.
    """
    dtype, key = by_topic.dtype, barrier(fork(key, sweep))

    def resample_block(place: tf.Tensor, assigned: tf.Tensor, counts: Counts) -> tuple:
        number = tf.gather(band.order, place)
        block, before = band.block(number), barrier(tf.cast(tf.gather(assigned, number), tf.int32))
        weight = tf.cast(block.weight, dtype)
        held = weight * tf.cast(sweep > 0, dtype)
        block_key = barrier(fork(key, band.first_block + number))
        after = barrier(block.draw(before, held, counts, priors, block_key))
        changes = tf.concat([weight, -held], 0)
        moved = (
            tf.tensor_scatter_nd_add(
                table, tf.reshape(places, [-1, 1]), tf.cast(changes, table.dtype)
            )
            for table, places in zip(
                counts, block.places(tf.stack([after, before]), priors), strict=True
            )
        )
        return place + 1, with_row(assigned, number, after), Counts(*moved)

    first, end = band.bounds(round_)
    assigned, by_term, by_document = (table.read() for table in tables)
    start = (first, assigned, Counts(by_term, by_document, by_topic))
    _, assigned, counts = tf.while_loop(lambda place, *_: place < end, resample_block, start)
    for table, value in zip(tables, (assigned, counts.by_term, counts.by_document), strict=True):
        table.write(value)
    return counts.by_topic


compiled_resample_round = per_shape(jit_compile=True)(resample_round)


def run_sweeps(
    bands: tuple[Band, ...],
    n_shards: int,
    state: State,
    priors: tuple[Priors, ...],
    key: tf.Tensor,
    numbers: tf.Tensor,
) -> None:
    """Run the sweeps in `range(*numbers)`. Sweep 0 gives the tokens their first topics."""
    handles = tf.nest.map_structure(Handle.of, state)
    at_once = min(len(bands), n_cores()) if len(bands) > 1 else 1
    _run_sweeps(bands, n_shards, handles, priors, key, numbers, at_once)


@per_shape()
def _run_sweeps(
    bands: tuple[Band, ...],
    n_shards: int,
    state: State,
    priors: tuple[Priors, ...],
    key: tf.Tensor,
    numbers: tf.Tensor,
    at_once: int,
) -> None:
    """Loop over the rounds of all sweeps, with at most `at_once` bands running at a time."""
    n_bands = len(bands)
    parts = tf.stack([table.resource for table in state.by_term])

    def run_round(step: tf.Tensor, pooled: tf.Tensor, by_shard: tf.Tensor) -> tuple:
        sweep, round_ = step // n_bands, step % n_bands
        totals: list[tf.Tensor] = []
        for number, by_topic in enumerate(tf.unstack(tf.reshape(by_shard, [n_bands, -1]))):
            by_term = state.by_term[0]._replace(resource=tf.gather(parts, round_ ^ number))
            tables = (state.assignments[number], by_term, state.by_document[number])
            with tf.control_dependencies([totals[-at_once]] if number >= at_once else []):
                totals.append(
                    compiled_resample_round(
                        bands[number], round_, tables, by_topic, priors[number], key, sweep
                    )
                )
        by_shard, is_last = tf.reshape(totals, by_shard.shape), round_ == n_bands - 1
        pooled = tf.where(is_last, pooled + tf.reduce_sum(by_shard - pooled, 0), pooled)
        with tf.control_dependencies(totals):  # no band takes a part that another still holds
            return step + 1, pooled, tf.where(is_last, pooled, by_shard)

    (first, end), pooled = tf.unstack(numbers * n_bands), state.by_topic.read()
    start = (first, pooled, tf.tile(pooled[None], [n_shards, 1]))
    state.by_topic.write(tf.while_loop(lambda step, *_: step < end, run_round, start)[1])


@per_shape(jit_compile=True)
def _round_log_mass(band: Band, round_: tf.Tensor, counts: Counts, priors: Priors) -> tf.Tensor:
    """Return one round's part of `log_mass`, as partial sums in units of `_LOG_UNIT`."""

    def add_block(place: tf.Tensor, sums: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        block = band.block(tf.gather(band.order, place))
        mass = tf.where(block.weight > 0, block.mass(counts, priors), 1.0)
        steps = tf.cast(negative_log(barrier(mass)) / _LOG_UNIT, tf.int32)
        return place + 1, sums - tf.cast(steps, tf.int64)

    first, end = band.bounds(round_)
    start = (first, tf.zeros(band.blocks.weight.shape[1], tf.int64))
    return tf.while_loop(lambda place, _: place < end, add_block, start)[1]


def log_mass(
    bands: tuple[Band, ...], n_shards: int, state: State, priors: tuple[Priors, ...]
) -> float:
    """Return the sum of log Σ_c (n_dc + α) Φ_cw over the sampled tokens, for perplexity (Eq. 5)."""
    by_topic = tf.tile(state.by_topic, [n_shards // len(bands)])

    def of_band(number: int) -> int:
        total, by_document = 0, state.by_document[number].value()
        for round_ in range(len(bands)):
            counts = Counts(state.by_term[round_ ^ number].value(), by_document, by_topic)
            sums = _round_log_mass(bands[number], tf.constant(round_), counts, priors[number])
            total += int(np.sum(sums.numpy()))
        return total

    return sum(map_in_threads(of_band, range(len(bands)))) * _LOG_UNIT
