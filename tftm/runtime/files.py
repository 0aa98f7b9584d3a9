"""Writing files so that no crash, full disk or mistyped name destroys what was there."""

import glob
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NoReturn

from tftm.errors import UserError

type PathLike = str | os.PathLike[str]


def check_writable(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any long work, a destination that cannot be written or is an input."""
    target = Path(path).resolve()
    if target.is_dir():
        raise UserError(f"{path} is a folder; name a file to write")
    if not target.parent.is_dir():
        raise UserError(f"cannot write {path}: the folder {target.parent} does not exist")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise UserError(f"cannot write {path}: the folder {target.parent} is not writable")
    if target.exists():
        if not target.is_file() or not os.access(target, os.W_OK):
            raise UserError(f"cannot write {path}: it is read-only or not a regular file")
        if any(os.path.exists(source) and target.samefile(source) for source in inputs):
            raise UserError(f"{path} is also an input; name another file to write")


def _sealed_time(status: os.stat_result) -> int:
    second = status.st_mtime_ns // 10**9
    microseconds = zlib.crc32(f"{second} {status.st_size}".encode()) % 999_999 + 1
    return second * 10**9 + microseconds * 1000


def is_untouched(path: PathLike) -> bool:
    """Whether `replacing_output` wrote this file, and nobody has saved it since.

    People correct results in place, so the content cannot tell. Instead, the microseconds of the
    modification time are a checksum of the file's size and second. Any program breaks that seal.
    """
    status = os.stat(path)
    return status.st_mtime_ns == _sealed_time(status)


def check_output(
    path: PathLike,
    inputs: Iterable[PathLike] = (),
    overwrite: bool = False,
    is_earlier_output: Callable[[PathLike], bool] = is_untouched,
) -> None:
    """The rule for every output: it replaces only an empty file, or an earlier one of its kind.

    `overwrite` lifts that, but never lets an input be replaced.
    """
    check_writable(path, inputs)
    is_taken = os.path.exists(path) and os.path.getsize(path) > 0
    if is_taken and not overwrite and not is_earlier_output(path):
        raise UserError(
            f"{path} exists and may hold people's own work, as it is not an untouched earlier "
            "output of this kind; name another file, or add --overwrite"
        )


@contextmanager
def replacing_output(
    path: PathLike, inputs: Iterable[PathLike] = (), overwrite: bool = False
) -> Iterator[Path]:
    """Like `replacing`, for a file of results that `check_output` allows."""
    check_output(path, inputs, overwrite)
    with replacing(path) as scratch:
        yield scratch
        try:
            check_output(path, overwrite=overwrite)  # Someone may have saved it during a long run.
        except UserError:
            _keep_beside(scratch, Path(path), "was changed while this ran")
        status = scratch.stat()
        with suppress(OSError):  # Unsealed, the file is only harder to replace.
            os.utime(scratch, ns=(status.st_atime_ns, _sealed_time(status)))


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    check_writable(path)
    target = Path(path).resolve()
    try:
        with scratch_folder(target) as folder:
            scratch = folder / target.name
            scratch.touch()
            if target.exists():
                shutil.copymode(target, scratch)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            try:
                scratch.replace(target)
            except PermissionError:  # Windows locks a file that is open in Excel.
                _keep_beside(scratch, Path(path), "may be open in another program")
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror or error}") from error


def _keep_beside(result: Path, target: Path, problem: str) -> NoReturn:
    """Save a finished result under a free name, such as "out (2).xlsx", and say where it is.

    This is still an error, or a script would go on to read the old file at `target`.
    """
    names = (target.with_stem(f"{target.stem} ({number})") for number in count(2))
    free = next(name for name in names if not name.exists())
    shutil.move(result, free)
    raise UserError(f"{target} {problem}, so it was left as it is; the result is in {free}")


@contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """A hidden folder beside `target` that only its owner can read, even after a kill."""
    name = target.name[:100]
    remove_scratch(target.parent, glob.escape(name))
    with tempfile.TemporaryDirectory(".part", f".{name}.", target.parent, True) as folder:
        yield Path(folder)


def remove_scratch(folder: Path, pattern: str) -> None:
    """Remove what killed runs left of the files whose names match a glob pattern."""
    for path in folder.glob(f".{pattern}.{'[0-9a-z_]' * 8}.part"):
        with suppress(OSError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
