"""The sizes past which input is refused. docs/input-formats.md states them."""

from tftm.errors import UserError
from tftm.runtime.memory import machine_bytes

RECORD_CHARACTERS = 64_000_000
JSON_FILE_CHARACTERS = 1_000_000_000
GZIP_UNCHECKED_BYTES = 500_000_000
GZIP_RATIO = 250  # Text packs about 3 to 10 times.
UNPACKED_BYTES = 2_000_000_000  # Of a workbook or a Parquet file.
SHEET_CELLS = 100_000_000
SHEET_COLUMNS = 16_384  # Excel's and LibreOffice's own limit.
RECORD_OVERHEAD_BYTES = 250


def corpus_bytes() -> int:
    """The memory that a corpus may take: half of the machine's, or of its container's."""
    return machine_bytes() // 2


def check_unpacked(size: int, name: str) -> None:
    if size > UNPACKED_BYTES:
        raise UserError(
            f"{name} unpacks to over the limit of {UNPACKED_BYTES:,} bytes; save it as CSV"
        )
