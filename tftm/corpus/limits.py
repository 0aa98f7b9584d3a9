"""The sizes past which input is refused. docs/input-formats.md states them."""

import os
from contextlib import suppress
from pathlib import Path

RECORD_CHARACTERS = 64_000_000
JSON_FILE_CHARACTERS = 1_000_000_000
GZIP_UNCHECKED_BYTES = 500_000_000
GZIP_RATIO = 250  # Text packs about 3 to 10 times.
WORKBOOK_BYTES = 2_000_000_000
SHEET_CELLS = 100_000_000
RECORD_OVERHEAD_BYTES = 250


def corpus_bytes() -> int:
    """The memory that a corpus may take: half of the machine's, or of its container's."""
    sizes = []
    with suppress(AttributeError, OSError, ValueError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(OSError, ValueError):
        sizes.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(sizes, default=32_000_000_000) // 2
