"""Turning a file's bytes into lines in one pass, so that pipes work and memory stays flat."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import nullcontext
from itertools import chain, islice

from charset_normalizer import from_bytes

from tftm.errors import UserError, logger
from tftm.io import limits

BLOCK_BYTES = 1 << 18
_DETECTION_BLOCKS = 64  # The encoding is detected from this many blocks.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # The likeliest first.


def read_blocks(path: str) -> Generator[bytes]:
    """Yield the bytes of a file, or of standard input for "-", unpacked if they are gzipped."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            first = stream.read(BLOCK_BYTES)
            blocks = chain([first], iter(lambda: stream.read(BLOCK_BYTES), b""))
            yield from _unpack(blocks, path) if first.startswith(b"\x1f\x8b") else blocks
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"{path} is a damaged or incomplete gzip file ({error})") from None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror or error}") from None


def read_whole(blocks: Iterator[bytes], name: str) -> bytes:
    """Join all blocks, within the size limit, for the formats that cannot be read in one pass."""
    content = io.BytesIO()
    for block in blocks:
        content.write(block)
        limits.check_unpacked(content.tell(), name)
    return content.getvalue()


class _CompressedFile:
    """Presents compressed blocks as a file for `gzip`, and counts the bytes read in `size`."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.blocks, self.block, self.size = blocks, io.BytesIO(), 0

    def read(self, size: int) -> bytes:
        data = self.block.read(size)
        if len(data) < size:
            self.block = io.BytesIO(next(self.blocks, b""))
            data += self.block.read(size - len(data))
        self.size += len(data)
        return data


def _unpack(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    packed = _CompressedFile(blocks)
    with gzip.GzipFile(fileobj=packed, mode="rb") as unpacked:  # type: ignore[call-overload]
        while block := unpacked.read(BLOCK_BYTES):
            if unpacked.tell() > max(limits.GZIP_UNCHECKED_BYTES, limits.GZIP_RATIO * packed.size):
                raise UserError(
                    f"{name} unpacks to over {limits.GZIP_RATIO} times its size, which is the "
                    "limit; if it really is text, unpack it first"
                )
            yield block


def _decode(blocks: Iterator[bytes], name: str, encoding: str | None) -> Iterator[str]:
    head = b"".join(islice(blocks, _DETECTION_BLOCKS))
    codec = encoding or _detect_encoding(head)
    if not encoding and codec == "cp1252":
        line = next((line for line in head.splitlines() if not line.isascii()), b"")
        example = line[:80].decode(codec, "replace")
        logger.warning("Read %s as Windows-1252. If %r looks wrong, use --encoding", name, example)
    decoder = codecs.getincrementaldecoder(codec)()
    for block in chain([head], blocks, [b""]):
        try:
            yield decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            yield error.object[: error.start].decode(codec, "ignore")  # To count its lines.
            raise


def _detect_encoding(head: bytes) -> str:
    if len(head) == _DETECTION_BLOCKS * BLOCK_BYTES:  # End on a whole character.
        head = head[: 2 * len(head[::2].rstrip(bytes(range(128, 256)))) - 2]
    # At the library's own threshold, ordinary text with web addresses in it is refused.
    matches = from_bytes(head, cp_isolation=_ENCODINGS, threshold=0.8, preemptive_behaviour=False)
    candidates = [codec for match in matches for codec in match.could_be_from_charset]
    return min(candidates, key=_ENCODINGS.index, default="utf_8")


def read_lines(
    blocks: Iterator[bytes], name: str, encoding: str | None = None, max_length: int | None = None
) -> Iterator[str]:
    """Yield decoded lines with their ends as written. Only CR and LF end a line."""
    texts = _decode(blocks, name, encoding)
    return chain.from_iterable(_split_lines(texts, name, max_length or limits.RECORD_CHARACTERS))


def _split_lines(texts: Iterable[str], name: str, max_length: int) -> Iterator[list[str]]:
    """Yield the lines that each block of text completes. A line may span several blocks."""
    count = size = 0
    unfinished: list[str] = []
    try:
        for text in texts:
            text = text.replace("\ufeff", "")  # Joined files each bring a byte-order mark.
            lines = io.StringIO(text, newline="").readlines()
            if not lines:
                continue
            if unfinished and unfinished[-1].endswith("\r") and lines[0] != "\n":
                lines.insert(0, "")  # The CR that ended the last block was a whole line end.
            unfinished.append(lines[0])
            size += len(lines[0])
            if size > max_length:
                raise UserError(
                    f"{name}, line {count + 1}: over the limit of {max_length:,} characters"
                )
            if len(lines) > 1 or text.endswith("\n"):
                lines[0] = "".join(unfinished)
                unfinished = [] if text.endswith("\n") else [lines.pop()]
                size = sum(map(len, unfinished))
                count += len(lines)
                yield lines
    except UnicodeError:
        raise UserError(
            f"{name}, line {count + 1}: not text in the expected encoding; save the file as "
            "UTF-8, or name its encoding, such as --encoding=cp1252 or --encoding=cp1251"
        ) from None
    if unfinished:
        yield ["".join(unfinished)]
