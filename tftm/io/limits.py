"""The sizes past which input is refused. docs/input-formats.md states them."""

from tftm.errors import UserError
from tftm.runtime.memory import machine_bytes

RECORD_CHARACTERS = 64_000_000  # The longest line, cell or document.
JSON_FILE_CHARACTERS = 1_000_000_000  # The longest file that is a single JSON value.
GZIP_UNCHECKED_BYTES = 500_000_000  # Up to this unpacked size, any compression ratio is allowed.
GZIP_RATIO = 250  # The highest ratio past that size. Text packs about 3 to 10 times.
UNPACKED_BYTES = 2_000_000_000  # The largest workbook or Parquet file, once unpacked.
SHEET_CELLS = 100_000_000  # The largest rectangle that a sheet's cells may span.
SHEET_COLUMNS = 16_384  # This is Excel's and LibreOffice's own limit.
RECORD_OVERHEAD_BYTES = 250  # The estimated memory of a record, besides its text.


def corpus_bytes() -> int:
    """Return the memory that a corpus may take: half of the machine's, or of its container's."""
    return machine_bytes() // 2


def check_unpacked(size: int, name: str) -> None:
    if size > UNPACKED_BYTES:
        raise UserError(
            f"{name} unpacks to over the limit of {UNPACKED_BYTES:,} bytes; save it as CSV"
        )
