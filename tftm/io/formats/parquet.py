"""Parquet files, where pyarrow is installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from tftm.errors import UserError
from tftm.io import limits
from tftm.io.table import HEAD_ROWS, Row, Table

SIGNATURE = b"PAR1"


def read_parquet(content: bytes, name: str) -> Table:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise UserError(f"{name} is a Parquet file; to read it, pip install pyarrow") from None

    @contextmanager
    def reading() -> Iterator[None]:
        try:
            yield
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
            raise UserError(f"{name} is a damaged Parquet file ({str(error)[:200]!r})") from None

    with reading():
        file = ParquetFile(pyarrow.BufferReader(content))
        columns = file.schema_arrow.names
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        largest = max((group.total_byte_size for group in groups), default=0)
    limits.check_unpacked(largest, name)

    def rows() -> Iterator[Row]:
        number = 0
        with reading():
            for batch in file.iter_batches(HEAD_ROWS, use_threads=False):
                batch.validate(full=True)
                for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    number += 1
                    yield number, cells

    return Table("Parquet", columns, rows(), unit="row")
