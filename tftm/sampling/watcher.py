"""Showing a chain's progress: a bar on the terminal, and curves in TensorBoard."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tftm.errors import UserError
from tftm.runtime.files import PathLike
from tftm.sampling.problem import TopicTerms


def write_curve(folder: PathLike, tag: str, points: Iterable[list[float]]) -> None:
    """Write (step, value) points as one TensorBoard curve."""
    writer = _writer(folder)
    with writer.as_default():
        for step, value in points:
            tf.summary.scalar(tag, value, int(step))
    writer.close()


def _writer(folder: PathLike) -> tf.summary.SummaryWriter:
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        return tf.summary.create_file_writer(str(folder), flush_millis=5000)
    except (OSError, tf.errors.OpError) as error:
        raise UserError(f"cannot write TensorBoard's files in {folder}") from error


@dataclass
class Watcher:
    """The progress bar and TensorBoard log of one chain. It never changes what the chain draws."""

    name: str = "sampling"
    progress: bool = False
    folder: Path | None = None  # TensorBoard's run
    # It takes the current counts, α and β. With `training` off, only this curve is written.
    held_out_perplexity: Callable[[TopicTerms, float | np.ndarray, float], float] | None = None
    top_terms: Callable[[TopicTerms], str] | None = None
    training: bool = True

    @cached_property
    def _summaries(self) -> tf.summary.SummaryWriter:
        return _writer(self.folder) if self.folder else tf.summary.create_noop_writer()

    def bar(self, done: int, total: int | None) -> tqdm:
        return tqdm(
            desc=self.name, total=total, initial=done, unit=" sweeps", leave=False,
            disable=not self.progress,
        )  # fmt: skip

    def record(
        self,
        sweep: int,
        metrics: dict[str, float],
        counts: Callable[[], TopicTerms],
        alpha: float | np.ndarray,
        beta: float,
    ) -> None:
        """Log one reading. `counts` is called only if needed, since its result is slow to build."""
        if not self.folder:
            return
        metrics = dict(metrics) if self.training else {}
        if self.held_out_perplexity:
            metrics["perplexity/held_out"] = self.held_out_perplexity(counts(), alpha, beta)
        with self._summaries.as_default(step=sweep):
            for tag, value in metrics.items():
                tf.summary.scalar(tag, value)
            if self.top_terms and sweep % 100 == 10:
                tf.summary.text("top_terms", self.top_terms(counts()))

    def finish(self, sweep: int, counts: TopicTerms) -> None:
        if self.folder:
            if self.top_terms:
                with self._summaries.as_default(step=sweep):
                    tf.summary.text("top_terms", self.top_terms(counts))
            self._summaries.close()
