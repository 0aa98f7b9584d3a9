"""The projects that are served, kept in step with their files."""

import gc
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tftm.errors import UserError, logger
from tftm.runtime.files import PathLike
from tftm.web.serve.project import Project

_SECONDS_BETWEEN_LOOKS = 1.0

type Stamp = tuple[int, ...] | None  # None for a missing file


class Catalogue(Mapping[str, Project]):
    """Projects by id, which is the stem of the file's name."""

    def __init__(self, paths: Iterable[PathLike]) -> None:
        self._paths = _by_id(paths)
        # Stamps are taken before reading, so a file that changes meanwhile is read again.
        self._stamps = {project_id: _stamp(path) for project_id, path in self._paths.items()}
        self._projects = {
            project_id: Project.open(path) for project_id, path in self._paths.items()
        }
        self.stale: frozenset[str] = frozenset()  # projects whose present file cannot be served

    def __getitem__(self, project_id: str) -> Project:
        return self._projects[project_id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._projects)

    def __len__(self) -> int:
        return len(self._projects)

    def refresh(self) -> None:
        """Read the files that have changed since they were last read."""
        for project_id, path in self._paths.items():
            stamp = _stamp(path)
            if stamp != self._stamps[project_id]:
                self._stamps[project_id] = stamp
                self._reload(project_id)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Refresh in the background."""
        stopped = threading.Event()

        def watch() -> None:
            while not stopped.wait(_SECONDS_BETWEEN_LOOKS):
                self.refresh()

        watcher = threading.Thread(target=watch, name="tftm-watcher")
        watcher.start()
        try:
            yield
        finally:
            stopped.set()
            watcher.join()

    def _reload(self, project_id: str) -> None:
        path = self._paths[project_id]
        try:
            self._projects[project_id] = Project.open(path)
        except Exception as error:  # Whatever the new file holds, the old model must stay.
            cause = error if isinstance(error, UserError) else f"{path}: {type(error).__name__}"
            logger.error("Still serving the earlier %s. %s", project_id, cause)
            self.stale |= {project_id}
            return
        self.stale -= {project_id}
        logger.info("Serving the new %s", project_id)
        gc.collect()  # Graphs hold cycles, and a steady server seldom collects by itself.


def _by_id(paths: Iterable[PathLike]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        if path.stem in found:
            raise UserError(
                f"{found[path.stem]} and {path} would both be the project {path.stem!r}; "
                "rename one of them"
            )
        found[path.stem] = path
    return found


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
