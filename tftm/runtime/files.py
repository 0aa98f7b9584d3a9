"""Writing files so that no crash, full disk or mistyped name destroys what was there."""

import glob
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NoReturn

import platformdirs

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


def is_untouched(path: PathLike) -> bool:
    """Return whether this file still holds exactly what `replacing_output` wrote to it.

    People correct results in place, so a file that looks like an output may hold their work. The
    SHA-256 of each finished output is therefore recorded in the user's state folder.
    """
    try:
        return _digest_file(path).read_bytes() == _content_digest(path)
    except OSError, RuntimeError:  # There is no readable record, or no home folder.
        return False


def _content_digest(path: PathLike) -> bytes:
    with open(path, "rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


def _digest_file(output: PathLike) -> Path:
    """Return where an output's digest is kept. The name is a hash, so it shows no path."""
    name = hashlib.sha256(os.fsencode(Path(output).resolve())).hexdigest()
    return platformdirs.user_state_path("tftm") / "outputs" / name


def _record_digest(output: PathLike, digest: bytes) -> None:
    # The state folder may be unwritable, or there may be no home folder (a RuntimeError).
    # The output is then only harder to replace.
    with suppress(OSError, RuntimeError):
        record = _digest_file(output)
        record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        record.write_bytes(digest)


def check_output(
    path: PathLike,
    inputs: Iterable[PathLike] = (),
    overwrite: bool = False,
    is_earlier_output: Callable[[PathLike], bool] = is_untouched,
) -> None:
    """Refuse a destination unless it is new, empty, or an earlier output of the same kind.

    `overwrite` lifts that rule, but never lets one of the `inputs` be replaced.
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
    """Work like `replacing`, but apply `check_output` and record the result for `is_untouched`."""
    check_output(path, inputs, overwrite)
    with replacing(path) as scratch:
        yield scratch
        try:
            check_output(path, overwrite=overwrite)  # Someone may have saved it during a long run.
        except UserError:
            _keep_beside(scratch, Path(path), "was changed while this ran")
        digest = _content_digest(scratch)
    # Record it last, so that an earlier output which could not be replaced keeps its own record.
    _record_digest(path, digest)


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
    free_path = next(name for name in names if not name.exists())
    digest = _content_digest(result)
    shutil.move(result, free_path)
    _record_digest(free_path, digest)
    raise UserError(f"{target} {problem}, so it was left as it is; the result is in {free_path}")


@contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """Yield a hidden folder beside `target` that only its owner can read, even after a kill."""
    name = target.name[:100]
    remove_scratch(target.parent, glob.escape(name))
    with tempfile.TemporaryDirectory(
        suffix=".part", prefix=f".{name}.", dir=target.parent, ignore_cleanup_errors=True
    ) as folder:
        yield Path(folder)


def remove_scratch(folder: Path, pattern: str) -> None:
    """Remove what killed runs left of the files whose names match a glob pattern."""
    for path in folder.glob(f".{pattern}.{'[0-9a-z_]' * 8}.part"):
        with suppress(OSError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
