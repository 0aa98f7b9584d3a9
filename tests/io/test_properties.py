import csv
import gzip
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.io import fuzz
from tftm.data.spelling import merge_spellings
from tftm.io.formats.streams import read_lines

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
texts = st.text(st.sampled_from("ab ,;|\"'\n\r\\é中😀\x00\u2028"), max_size=12)
label_lists = st.none() | st.lists(st.sampled_from(["x", "NA", "y z"]), min_size=1, unique=True)
documents = st.lists(st.tuples(texts, label_lists), max_size=6).map(
    lambda found: [("first", ["x"]), *found]
)


@seeded
@given(texts, st.integers(4, 9), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_lines_do_not_depend_on_where_blocks_end(text, size, encoding):
    text = "head" + text
    data = text.encode(encoding)
    blocks = (data[start : start + size] for start in range(0, len(data), size))
    assert list(read_lines(blocks, "a")) == io.StringIO(text, newline="").readlines()


@seeded
@given(documents, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-16"]), st.booleans())
def test_what_a_csv_writer_wrote_is_read_back(read, found, delimiter, encoding, packed):
    stream = io.StringIO()
    rows = [[at, text, "; ".join(labels or ())] for at, (text, labels) in enumerate(found)]
    csv.writer(stream, delimiter=delimiter).writerows([["id", "text", "labels"], *rows])
    content = stream.getvalue().encode(encoding)
    corpus = read(gzip.compress(content) if packed else content)
    assert list(zip(corpus.texts, corpus.labels, strict=True)) == found


@seeded
@given(documents, st.booleans(), st.booleans())
def test_json_is_read_back(read, found, as_lines, escaped):
    records = [
        json.dumps({"text": t, "labels": labels}, ensure_ascii=escaped) for t, labels in found
    ]
    corpus = read("\n".join(records) if as_lines else "[" + ",\n".join(records) + "]", "a.json")
    assert list(zip(corpus.texts, corpus.labels, strict=True)) == found


PIECES = [b"text", b"labels", b"id", b'"text":', b"__label__a", b"<urn:a>", b"sep=,", b"\x1f\x8b"]
PIECES += [b"", b"\xff\xfe", b"\xef\xbb\xbf"]
PIECES += [bytes([byte]) for byte in b'\n\n\r\t,;#"{}[]1 \xe9\x00']
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.sampled_from(PIECES)), max_size=8)


@pytest.mark.parametrize("reader", fuzz.SUFFIXES)
def test_damaged_files_give_records_or_a_one_line_error(tmp_path, reader):
    if needed := {"workbook": "xlwt", "parquet": "pyarrow"}.get(reader):
        pytest.importorskip(needed)

    @settings(seeded, max_examples=80)
    @given(st.sampled_from(fuzz.seeds(reader)), edits)
    def attempt(data, edits):
        for share, removed, piece in edits:
            at = int(share * len(data))
            data = data[:at] + piece + data[at + removed :]
        fuzz.attempt(reader, data, tmp_path)

    attempt()


@seeded
@given(st.lists(st.none() | st.lists(st.text("aAé\u0301 .", max_size=3), max_size=3)))
def test_merging_is_stable_and_ignores_order(lists):
    merged = merge_spellings(lists)
    assert merge_spellings(merged) == merged
    assert merge_spellings(lists[::-1]) == merged[::-1]
