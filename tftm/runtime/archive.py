"""Storing nested plain values, arrays and sparse matrices in one zip file, with no pickle.

Each named part is a JSON member. An array stands in it as {"$array": member}, the member being in
NumPy's .npy format. A dataclass is stored as a dict, and a NamedTuple as a list.
 The zip's checksums reveal any damage.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from tftm.runtime.files import PathLike, replacing

# Reading a damaged file may raise any of these.
_DAMAGE_ERRORS = (
    zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, OSError, RuntimeError,
    SyntaxError, TypeError,
)  # fmt: skip


# What an archive gives back is unchecked, until its reader converts it to typed values.
type State = dict[str, Any]


class DamagedArchive(Exception):
    """The file is not a zip, is cut short, or has changed since it was written."""


def write_archive(path: PathLike, parts: Mapping[str, object], compress: bool = False) -> None:
    """Write the named parts atomically. The same values always give the same bytes."""
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with (
        replacing(path) as scratch,
        zipfile.ZipFile(scratch, "w", method, compresslevel=1) as zipped,
    ):

        def store(value: object) -> object:
            if isinstance(value, np.generic):
                return value.item()
            if is_dataclass(value):
                return {field.name: getattr(value, field.name) for field in fields(value)}
            if hasattr(value, "tocsr"):
                rows = value.tocsr()
                return {"$sparse": [rows.data, rows.indices, rows.indptr], "shape": rows.shape}
            if not isinstance(value, np.ndarray):
                raise TypeError(f"cannot store {type(value).__name__}")
            name = f"arrays/{len(zipped.filelist)}.npy"
            # Deflate is slow on floats, and gains little.
            member = zipfile.ZipInfo(name) if value.dtype.kind == "f" else name
            with zipped.open(member, "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, value, allow_pickle=False)
            return {"$array": name}

        for name, part in parts.items():
            text = json.dumps(part, default=store)
            with zipped.open(f"{name}.json", "w", force_zip64=True) as stream:
                stream.write(text.encode())


def read_archive(path: PathLike, names: Iterable[str]) -> list[Any]:
    """Read only the named parts. Raise OSError if the file cannot be opened at all."""

    def restore(entry: State) -> object:
        if isinstance(entry.get("$array"), str):
            # Read whole first, so that the checksum vouches for the size that the header claims.
            return np.load(io.BytesIO(zipped.read(entry["$array"])), allow_pickle=False)
        if isinstance(entry.get("$sparse"), list):
            from scipy import sparse

            matrix = sparse.csr_array(tuple(entry["$sparse"]), shape=tuple(entry["shape"]))
            matrix.check_format()
            return matrix
        return entry

    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as zipped:
                return [
                    json.loads(zipped.read(f"{name}.json"), object_hook=restore) for name in names
                ]
        except _DAMAGE_ERRORS as error:
            raise DamagedArchive(str(error)) from error
