import subprocess
import sys

import pytest

from tftm.corpus import ReadOptions, Source, read_corpus
from tftm.errors import UserError
from tftm.runtime import nltk_data


def test_the_summary_counts_what_deserves_a_look(read):
    summary = read("ID;Comment;Tags\n1;a;x|y\n2;a;x\n3;;x\n4;b;\n5;c;[]\n").summary().splitlines()
    assert summary[0].endswith(
        "semicolon-separated; text from 'Comment'; labels from 'Tags'; ids from 'ID'; "
        "labels split at '|'"
    )
    assert summary[1:] == [
        "Documents: 5 (1 not labelled yet, 1 with no label that applies, 1 with an empty text, "
        "1 repeating an earlier text)",
        "Labels: 2, 1.0 a labelled document; 1 in fewer than 3 documents: 'y'",
    ]


def test_named_columns(write):
    path = write("a.csv", 'nr,"Why, then?",More,Kind,Who,Ward\n7,a,b,x,p1,North\n8,c,,y,,north \n')
    options = ReadOptions(
        text_column="why, then?", label_column="kind", id_column="nr", group_column="who"
    )
    corpus = read_corpus(path, options, extra_column="ward")
    assert (corpus.ids, corpus.texts) == (["7", "8"], ["a", "c"])
    assert (corpus.groups, corpus.extra) == (["p1", None], ["North", "North"])


def test_text_columns_are_joined(read):
    assert read("body,title,label\nb,t,x\n").texts == ["t\nb"]
    assert read("p,q,label\nb,t,x\n", text_column="q, p").texts == ["t\nb"]


def test_a_label_key_may_first_come_late(read):
    corpus = read('{"text": "new"}\n' * 5000 + '{"text": "old", "labels": ["a"]}\n', "a.jsonl")
    assert corpus.labels == [None] * 5000 + [["a"]]


def test_shards_share_the_choices_of_the_whole(write):
    path = write("a.tsv", "text\tlabels\n" + "t\tFood, staff\nt\tfood\nt\tstaff\nt\tfood\n" * 200)
    whole = read_corpus(path)
    for offset in range(4):
        shard = read_corpus(path, shard=(offset, 4))
        assert (shard.ids, shard.labels) == (whole.ids[offset::4], whole.labels[offset::4])
    assert whole.labels[0] == ["food", "staff"]


@pytest.mark.parametrize(
    "content",
    [
        '{"text": "a", "labels": [[1]]}\n{"text": null, "labels": {"a": {}}}\n',
        "text,tags,topics\na,b,c\n,d,e\n",
        "text,labels\na,x;y\n,x|y\n",
    ],
)
def test_odd_labels_do_not_stop_a_stream(write, content):
    path = write("a.dat", content)
    assert [record.text for record in Source(path)] == ["a", ""]
    assert read_corpus(path, need_labels=False).texts == ["a", ""]


def test_a_stream_does_not_read_far_ahead(write):
    records = iter(Source(write("a.csv", "text,labels\n" + "a,x\n" * 5000 + "a,b,c\n")))
    assert next(records).labels == ["x"]
    with pytest.raises(UserError, match="line 5002"):
        list(records)


def test_a_stream_reports_a_broken_first_row(write):
    with pytest.raises(UserError, match="line 2"):
        list(Source(write("a.csv", "id,text\n1,b,c\n")))


def test_a_mistyped_path_gets_a_hint(write, tmp_path):
    write("comments.csv", "")
    with pytest.raises(UserError, match=r"did you mean .*comments\.csv"):
        Source(tmp_path / "coments.csv")


@pytest.mark.parametrize(
    "option", [{"encoding": "utf-9"}, {"encoding": "hex"}, {"input_format": "doc"}]
)
def test_unknown_options(option):
    with pytest.raises(UserError, match="is unknown"):
        ReadOptions(**option)


def test_the_sample():
    corpus = read_corpus("sample")
    assert len(corpus) > 200
    assert any(labels and len(labels) > 1 for labels in corpus.labels)


def test_reuters():
    try:
        corpus = read_corpus("reuters:test")
    except UserError as error:
        pytest.skip(str(error))
    assert len(corpus) == 3019
    assert len({label for labels in corpus.labels for label in labels}) == 90


def test_missing_nltk_data_gives_the_command():
    with pytest.raises(UserError, match=r"python -m nltk\.downloader absent"):
        nltk_data.require("corpora/absent", "absent")


def test_importing_needs_no_heavy_library():
    code = "import sys, tftm.corpus, tftm.io.writers.suggestions; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tensorflow", "pandas", "scipy", "nltk", "sklearn"} & set(loaded)
