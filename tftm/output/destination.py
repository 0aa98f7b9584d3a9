"""Replacing earlier results, but never people's own work.

People correct suggestions in place, under any column name, so a file's content cannot tell whether
it holds their labels. Instead, the microseconds of an output's modification time are set to a
checksum of its size and second. Saving the file in any program breaks that seal.
"""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tftm.errors import UserError
from tftm.files import PathLike, check_writable, replacing


def _sealed_time(status: os.stat_result) -> int:
    second = status.st_mtime_ns // 10**9
    microseconds = zlib.crc32(f"{second} {status.st_size}".encode()) % 999_999 + 1
    return second * 10**9 + microseconds * 1000


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a path unless it is new, empty, or an earlier output that nobody has saved since."""
    check_writable(path, inputs)
    if os.path.exists(path):
        status = os.stat(path)
        if status.st_size and status.st_mtime_ns != _sealed_time(status):
            raise UserError(
                f"{path} exists and may hold people's own labels, as it is not an untouched "
                "output of tftm; name another file, or delete it first"
            )


@contextmanager
def replacing_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Like `replacing`, for a file of results that `check_output` allows."""
    check_output(path, inputs)
    with replacing(path) as scratch:
        yield scratch
        check_output(path)  # Someone may have saved it during a long run.
        status = scratch.stat()
        with suppress(OSError):  # Unsealed, the file is only harder to replace.
            os.utime(scratch, ns=(status.st_atime_ns, _sealed_time(status)))
