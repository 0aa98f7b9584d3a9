"""One call of `fit`: its seed, team, checkpoints and TensorBoard runs, and the chains it starts."""

import secrets
from collections.abc import Callable
from numbers import Integral
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from tftm.checkpoints import CheckpointFolder, Checkpoints, digest, remove_checkpoints
from tftm.sampling.chain import Chain, Estimate
from tftm.sampling.layout import Layout
from tftm.sampling.schedule import Schedule
from tftm.sampling.watcher import Watcher
from tftm.settings import ModelSettings
from tftm.team import Team


def fixed_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return secrets.randbits(31) if random_state is None else int(random_state.randint(2**31))


class Run:
    """Each stage has a name, which sets its random stream, its checkpoints and its curves."""

    def __init__(self, settings: ModelSettings, seed: int, team: Team, *identity: Any) -> None:
        self.settings, self.seed, self.team = settings, seed, team
        self.checkpoints = None
        if settings.checkpoint_dir is not None:
            self.checkpoints = CheckpointFolder(
                settings.checkpoint_dir, digest(*identity), settings.checkpoint_seconds, team
            )
        self.logdir = None
        if settings.logdir is not None:
            # TensorBoard would draw two fits in one folder as one tangled curve.
            folder, number = Path(settings.logdir), 1
            while (folder / f"fit-{number}").exists():
                number += 1
            self.logdir = folder / f"fit-{number}"

    def chain(
        self,
        name: str,
        layout: Layout,
        schedule: Schedule,
        watcher: Watcher | None = None,
        **options: Any,
    ) -> Estimate:
        watcher = watcher or Watcher(name, self.settings.progress)
        seed = [self.seed, crc32(name.encode())]
        checkpoints = self._stage(name)
        return Chain(
            layout, schedule, seed, watcher=watcher, checkpoints=checkpoints, **options
        ).run()

    def watcher(self, name: str, **options: Any) -> Watcher:
        chief = self.team.index == 0
        folder = self.logdir / name if self.logdir and chief else None
        return Watcher(name, self.settings.progress and chief, folder, **options)

    def remember(self, name: str, compute: Callable[[], Any]) -> Any:
        """`compute()`, or its checkpointed result: dicts, lists, arrays and sparse matrices."""
        stage = self._stage(name)
        return stage.remember(compute) if stage else compute()

    def held_out_rows(self, n_documents: int) -> np.ndarray:
        """A mask of a tenth of the documents, at most 500."""
        order = np.random.default_rng([self.seed, 1]).permutation(n_documents)
        return order < min(max(n_documents // 10, 1), 500)

    def finish(self) -> None:
        if self.checkpoints:
            remove_checkpoints(self.checkpoints.folder, self.checkpoints.prefix)

    def _stage(self, name: str) -> Checkpoints | None:
        return self.checkpoints.stage(name) if self.checkpoints else None
