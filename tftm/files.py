"""Writing files so that a crash or a full disk never damages what was there."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tftm.errors import UserError

PathLike = str | os.PathLike[str]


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


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    check_writable(path)
    target = Path(path).resolve()
    scratch = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        scratch.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        scratch.unlink(missing_ok=True)
