"""How a fit is run, as opposed to what it learns: its seed, workers, checkpoints and curves."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from zlib import crc32

from tftm.data.documents import Documents
from tftm.runtime.checkpoints import CheckpointFolder, Checkpoints
from tftm.runtime.workers import SINGLE_WORKER, WorkerGroup
from tftm.sampling.chain import Chain, ChainResult
from tftm.sampling.layout import Layout
from tftm.sampling.watcher import Watcher
from tftm.settings.schedule import Schedule


@dataclass(frozen=True)
class FitContext:
    """Each chain has a name, which selects its random stream, its checkpoints and its curves."""

    seed: int
    workers: WorkerGroup = SINGLE_WORKER
    show_progress: bool = False
    checkpoint_folder: CheckpointFolder | None = None
    logdir: Path | None = None  # This fit's own folder for TensorBoard.
    held_out: Documents | None = None  # The user's texts for TensorBoard's held-out curve.

    def on_this_worker(self) -> Self:
        """Return a context for work that involves no other worker.

        Workers save checkpoints in step, so one of several cannot save any by itself.
        """
        if self.workers.size == 1:
            return self
        return replace(self, workers=SINGLE_WORKER, checkpoint_folder=None)

    def run_chain(
        self,
        name: str,
        layout: Layout,
        schedule: Schedule,
        watcher: Watcher | None = None,
        **options: bool,
    ) -> ChainResult:
        """Run one Gibbs chain, or resume it. `options` are `Chain`'s."""
        watcher = watcher or Watcher(name, self.show_progress)
        seed = [self.seed, crc32(name.encode())]
        return Chain(layout, schedule, seed, watcher, self.checkpoints(name), **options).run()

    def watcher(self, name: str) -> Watcher:
        """Return what shows a chain in the terminal and in TensorBoard, on the first worker."""
        is_chief = self.workers.index == 0
        folder = self.logdir / name if self.logdir and is_chief else None
        return Watcher(name, self.show_progress and is_chief, folder)

    def checkpoints(self, name: str) -> Checkpoints | None:
        return self.checkpoint_folder.stage(name) if self.checkpoint_folder else None
