import csv
import gzip
import io
import json
import sys

import pytest

from tests.io.books import xlsx as workbook
from tftm.corpus import ReadOptions, Source, read_corpus
from tftm.errors import UserError

HEADER = ["id", "text", "labels"]
ROWS = [
    ["00123", 'Cold café, "late"\nagain', "food; staff"],
    ["2", "£5 – too much", "parking"],
    ["3", "Not read", ""],
]
LABELS = [["food", "staff"], ["parking"], None]
RECORDS = [
    {"id": row[0], "text": row[1], "labels": labels}
    for row, labels in zip(ROWS, LABELS, strict=True)
]


def delimited(rows=(HEADER, *ROWS), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


EXPORT = [["Comments", "", ""], [], ["ID ", "Text", "Labels"], ROWS[0], ["", "", ""], *ROWS[1:]]
SAME_CORPUS = {
    "clean.csv": delimited(),
    "windows.csv": delimited(EXPORT, delimiter=";").encode("cp1252"),
    "bom.CSV": delimited(EXPORT, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "unicode.txt": delimited(EXPORT, delimiter="\t").encode("utf-16"),
    "separator.csv": "sep=|\n" + delimited(delimiter="|"),
    "joined.csv": delimited([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "padded.csv": delimited([HEADER, *([*row, ""] for row in ROWS)]),
    "packed.csv.gz": gzip.compress(delimited().encode(), mtime=0),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "lines.json": "\r\n".join(map(json.dumps, RECORDS)),
    "array.json": json.dumps(RECORDS, indent=0),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}, indent=1),
    "columns.json": json.dumps({key: dict(enumerate(r[key] for r in RECORDS)) for key in HEADER}),
    "book.xlsx": workbook(Notes=[["Notes"], ["Read me"]], Data=[[None, *row] for row in EXPORT]),
}


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("name", SAME_CORPUS)
def test_every_form_gives_the_clean_corpus(write, monkeypatch, name, piped):
    path = write(name, SAME_CORPUS[name])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    corpus = read_corpus("-" if piped else path)
    assert corpus.ids == ["00123", "2", "3"]
    assert corpus.texts == [row[1] for row in ROWS]
    assert corpus.labels == LABELS


@pytest.mark.parametrize(
    ("name", "content", "labels"),
    [
        ("a.train", '__label__a __label__b "Hi, you\nBye __label__a\n', [["a", "b"], ["a"]]),
        ("a.txt", 'd1\ta b\t"Hi, you\nd2\ta\tBye\n', [["a", "b"], ["a"]]),
        ("a.tsv", '"Hi, you\t<urn:a> <urn:b>\nBye\t\n', [["urn:a", "urn:b"], None]),
        ("a.tsv", 'text\tlabel\n"Hi, you\ta\nBye\tb\n', [["a"], ["b"]]),
        ("a.csv", 'text,subject_uris\n"""Hi, you",urn:a urn:b\nBye,\n', [["urn:a", "urn:b"], None]),
        (
            "a.jsonl",
            '{"document_id": "1", "text": "\\"Hi, you", "subjects": [{"uri": "urn:a"}]}\n'
            '{"metadata": {"title": "Bye"}, "subjects": [{"label": "b"}]}\n',
            [["urn:a"], ["b"]],
        ),
    ],
)
def test_other_tools_formats(read, name, content, labels):
    corpus = read(content, name)
    assert (corpus.texts, corpus.labels) == (['"Hi, you', "Bye"], labels)


def test_mallet_with_spaces_on_request(read):
    corpus = read("d1 en the text\n", "a.txt", input_format="mallet")
    assert (corpus.ids, corpus.texts, corpus.labels) == (["d1"], ["the text"], [["en"]])


def test_a_tab_in_mallets_text_is_no_field(read):
    corpus = read("d1 sport the game\twas\tgood\n", "a.txt", input_format="mallet")
    assert (corpus.texts, corpus.labels) == (["the game\twas\tgood"], [["sport"]])


def test_mallets_ids_may_hold_spaces_between_tabs(read):
    corpus = read("file 1\tsport\tthe game was good\nfile 2\tart\ta fine painting\n", "a.txt")
    assert (corpus.ids, corpus.labels) == (["file 1", "file 2"], [["sport"], ["art"]])


@pytest.mark.parametrize("line", ["__label__New\xa0York a big city", "d1\tNew\xa0York\ta big city"])
def test_a_no_break_space_is_part_of_a_label(read, line):
    corpus = read(line, "a.txt")
    assert (corpus.texts, corpus.labels) == (["a big city"], [["New York"]])


@pytest.mark.parametrize("header", ["", "text\tsubject_uris\n"])
def test_annifs_uris_may_have_any_scheme(read, header):
    corpus = read(header + "computers\t<ddc:004> <ddc:005>\n", "a.tsv")
    assert corpus.labels == [["ddc:004", "ddc:005"]]


def test_annifs_uris_may_have_tabs_between_them(read):
    corpus = read("Top 10\t<urn:a>\t<urn:bb>\nCats\t<urn:a>\t<urn:cc>\n", "a.tsv")
    assert (corpus.texts, corpus.labels[0]) == (["Top 10", "Cats"], ["urn:a", "urn:bb"])


def test_a_document_without_subjects_beside_others_is_unlabelled(write, tmp_path):
    write("train/a.txt", "one")
    write("train/a.tsv", "<urn:a>\tcats\n")
    write("train/b.txt", "two")
    write("train/c.json", '{"text": "three", "subjects": []}')
    assert read_corpus(tmp_path).labels == [["urn:a"], None, None]


@pytest.mark.parametrize("key", ["sentiment", "my_question"])
def test_label_studios_short_json(read, key):
    cells = ["Health, public", {"choices": ["food", "Health, public"]}, "food"]
    tasks = [{"id": 1, "text": "t", key: cell, "annotator": 1, "lead_time": 2.5} for cell in cells]
    labels = read(json.dumps([*tasks, {"id": 4, "text": "t"}]), "a.json").labels
    assert labels == [["Health, public"], ["food", "Health, public"], ["food"], None]


def test_stray_quotes_do_not_join_tsv_rows(read):
    assert read('text\tlabel\n"one\ta\ntwo"\tb\n', "a.tsv").texts == ['"one', 'two"']


@pytest.mark.parametrize(("name", "header"), [("a.txt", ""), ("a.csv", "Comment\n")])
def test_one_text_a_line_keeps_commas_and_empty_texts(write, name, header):
    records = list(Source(write(name, header + "Feedback, please\n\nthird; one\n\n\n")))
    assert [(r.id, r.text) for r in records] == [
        (1, "Feedback, please"),
        (2, ""),
        (3, "third; one"),
    ]


def test_a_five_megabyte_cell_is_one_document(read):
    text = "long line\n" * 500_000
    assert read(delimited([HEADER, ["1", text, "a"]])).texts == [text]


def test_half_an_emoji_is_not_passed_on(read):
    assert read('{"text": "cut \\ud83d", "label": "a"}\n' * 2, "a.jsonl").texts[0] == "cut ?"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'text,labels\n"a\nb",x\nc,d,e\n', r"a.csv, line 4: the header has 2 cells"),
        ("a.csv", "text,labels\na,x\nb, c,\n", "line 3"),
        ("a.csv", "id,text,labels\n1,a,x\n2,b\n", "line 3"),
        ("a.csv", 'text,labels\na,x\n"b,y\nc,z\n', "line 3: a quote"),
        ("a.jsonl", '{"text": "a", "label": "x"}\n{"text": \n', "a.jsonl, line 2: not valid"),
        ("a.jsonl", '{"text": "a", "label": "x"}\n[1]\n', "line 2: expected a JSON object"),
        ("a.jsonl", '{"text": "a", "lab\n{"text": "b"}\n', "line 1: not valid"),
        ("a.txt", "d1\ta\tsome text\nd2\ta\tmore text\nd3\tlost\n", "line 3"),
        ("a.tsv", "a\t<urn:a>\nb\tc\t<urn:a>\n", "line 2"),
        ("a.tsv", "nr\tkind\tQ1\n1\ta\t5\n", "'nr', 'kind', 'Q1'.*--text_column"),
        ("a.csv", "abstract,body,tags\na,b,c\n", "'abstract', 'body'.*--text_column"),
        ("a.csv", "text,tags,topics\na,b,c\n", "'tags', 'topics'.*--label_column"),
        ("a.csv", "text,kind\na,b\n", "'text', 'kind'.*--label_column"),
        ("a.csv", "text,labels\na,\n", "every label is blank"),
        ("a.csv", "text,labels\n,a\n", "every text is empty"),
        ("a.csv", "text,labels\n", "no documents"),
        ("a.csv", "", "is empty"),
        ("a.csv", "\n" * 100 + "a,b", "no header"),
        ("a.txt", "just words\n", "has no labels"),
        ("a.pdf", b"%PDF-1.7", "neither text nor a workbook"),
        ("a.csv.gz", SAME_CORPUS["packed.csv.gz"][:-9], "incomplete gzip"),
        ("a.xlsx", SAME_CORPUS["book.xlsx"][:900], "damaged"),
        ("a.xlsx", workbook(May=EXPORT, June=EXPORT), "'May', 'June'.*--sheet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_errors_name_the_cause(read, name, content, message):
    with pytest.raises(UserError, match=message):
        read(content, name)


@pytest.mark.parametrize("sheet", ["june", "2"])
def test_a_sheet_by_name_or_number(read, sheet):
    content = workbook(May=EXPORT, June=[HEADER, [7, 12, 3]])
    corpus = read(content, "a.xlsx", sheet=sheet)
    assert (corpus.ids, corpus.texts, corpus.labels) == (["7"], ["12"], [["3"]])


def test_subfolders_are_labels(write, tmp_path, caplog):
    for name in ("sport/1.txt", "art/53068", "loose.txt", "art/scan.pdf", ".DS_Store"):
        write(name, "words")
    corpus = read_corpus(tmp_path)
    assert corpus.ids == ["art/53068", "loose.txt", "sport/1.txt"]
    assert corpus.labels == [["art"], None, ["sport"]]
    assert "scan.pdf" in caplog.text


def test_an_annif_folder_with_its_vocabulary(write, tmp_path):
    write("docs/a.txt", "one")
    write("docs/a.tsv", "<http://x.org/1>\tcats\n<http://x.org/2>\tdogs\n")
    write("docs/b.txt", "two")
    write("docs/b.key", "Cats\n")
    write("docs/c.json", '{"text": "three", "subjects": [{"uri": "http://x.org/2"}]}')
    vocabulary = write("subjects.tsv", "<http://x.org/1>\tcats\t59.1\n<http://x.org/2>\tdogs\n")
    corpus = read_corpus(tmp_path / "docs", ReadOptions(vocabulary=str(vocabulary)))
    cats, dogs = "http://x.org/1", "http://x.org/2"
    assert corpus.texts == ["one", "two", "three"]
    assert corpus.labels == [[cats, dogs], [cats], [dogs]]
    assert corpus.label_names == {cats: "cats", dogs: "dogs"}
