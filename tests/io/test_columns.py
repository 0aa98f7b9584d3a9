import json

import pytest

from tests.io import books
from tftm.corpus import ReadOptions, Schema, Source, read_corpus
from tftm.errors import UserError

COLD, RUDE = "The food was cold again", "A nurse was rude to me"


def texts(path, **arguments):
    return [record.text for record in Source(path, **arguments)]


@pytest.mark.parametrize("name", ["Antwort", "Respuesta", "FFT answer", "What went wrong?"])
@pytest.mark.parametrize(
    "others", [("", "", ""), ("Nr,Ward,Who,", "1,North,Ann Lee,", "2,,Al Roy,")]
)
def test_the_column_that_holds_the_prose_is_the_text(write, name, others):
    lines = map("".join, zip(others, [name, COLD, RUDE], strict=True))
    assert texts(write("a.csv", "\n".join(lines))) == [COLD, RUDE]


def test_a_long_name_is_a_name_above_numbered_rows(write):
    assert texts(write("a.csv", f"Nr,Please tell us why\n1,{COLD}\n")) == [COLD]


def test_prose_needs_no_spaces(read):
    assert read("编号,回答,标签\n1,医院的饭菜很难吃,饭菜\n").texts == ["医院的饭菜很难吃"]


@pytest.mark.parametrize("note", ["", "seen", "called the patient back about this on Monday"])
def test_a_question_goes_before_notes(write, note):
    assert texts(write("a.csv", f"id,What could we do better?,Notes\n1,{COLD},{note}\n")) == [COLD]


def test_of_two_usual_names_the_one_with_prose_is_taken(write):
    assert texts(write("a.csv", f"Response,Comment\nYes,{COLD}\nNo,{RUDE}\n")) == [COLD, RUDE]


@pytest.mark.parametrize("header", ["Good,Bad", "What was good?,Comments", "Antwort,Notes"])
def test_two_columns_of_prose_name_the_flag(write, header):
    with pytest.raises(UserError, match=r"several columns.*--text_column"):
        Source(write("a.csv", f"{header}\n{COLD},{RUDE}\n"))


@pytest.mark.parametrize(
    "content",
    [f"{COLD}\n{RUDE}", f"1,Cold\n2,{RUDE}", f"Cold,bad\n{RUDE},bad", f"d1,a,{COLD}\nd2,b,{RUDE}"],
)
def test_a_first_record_is_not_taken_for_a_header(write, content):
    with pytest.raises(UserError, match="without a header row"):
        Source(write("a.csv", content))


def test_a_title_goes_with_its_details_but_not_with_its_authors(write):
    assert texts(write("a.csv", f"Title,Details\nLunch,{COLD}\n")) == [f"Lunch\n{COLD}"]
    assert texts(write("a.csv", f"Title,Authors\n{COLD},Ann Lee and Al Roy\n")) == [COLD]


def test_a_schema_chooses_columns_and_the_none_label(write):
    content = f"Survey,,,\nNr,Good,Bad,Kind\n7,{COLD},{RUDE},a/b\n8,{COLD},x,Nothing\n"
    path = write("a.csv", content)
    options = ReadOptions("Bad", "Kind", "Nr", label_separator="/", none_label="nothing")
    trained = read_corpus(path, options)
    later = read_corpus(path, schema=trained.schema)
    assert (later.ids, later.texts, later.labels) == (["7", "8"], [RUDE, "x"], [["a", "b"], []])
    assert "text from 'Bad'; labels from 'Kind'" in later.description
    assert texts(path, options=ReadOptions("Good"), schema=trained.schema) == [COLD, COLD]


@pytest.mark.parametrize(("header", "text"), [("x", "t\nb"), ("title", "b")])
def test_a_title_is_left_out_only_if_it_was_in_training(read, write, header, text):
    schema = read(f"{header},body,label\nt,b,x\n", text_column="body").schema
    assert texts(write("new.csv", "title,body\nt,b\n"), schema=schema) == [text]


def test_a_schema_that_does_not_fit_is_passed_over(write):
    schema = Schema(["Bad"], ["Kind"], separators=["/"])
    corpus = read_corpus(write("a.csv", "text,labels\nsome,R/D; b\n"), schema=schema)
    assert (corpus.texts, corpus.labels) == (["some"], [["R/D", "b"]])


QUALTRICS = [
    ["StartDate", "Progress", "ResponseId", "Q1", "Theme"],
    ["Start Date", "Progress", "Response ID", "What could we do better?", "Main theme"],
    [json.dumps({"ImportId": name}) for name in ("startDate", "progress", "_id", "QID1", "QID2")],
    ["2024-01-31 10:00:00", "100", "R_a", COLD, "food"],
    ["2024-02-01 11:30:00", "100", "R_b", RUDE, "staff"],
]
SURVEYMONKEY = [
    ["Respondent ID", "Start Date", "What could we do better?", "Themes"],
    ["", "", "Open-Ended Response", "Response"],
    ["114500001", "01/31/2024 10:00:00 AM", COLD, "food"],
    ["114500002", "02/01/2024 11:30:00 AM", RUDE, "staff"],
]
SURVEYS = {
    "three rows": QUALTRICS,
    "two rows": QUALTRICS[:2] + QUALTRICS[3:],
    "trimmed": [row[2:] for row in QUALTRICS[:2] + QUALTRICS[3:]],
    "joined": QUALTRICS[:4] + QUALTRICS[:3] + QUALTRICS[4:],
    "choices": SURVEYMONKEY,
    "only questions": [row[2:] for row in SURVEYMONKEY],
    "translated": [SURVEYMONKEY[0], ["", "", "Offene Antwort", "Antwort"], *SURVEYMONKEY[2:]],
}


@pytest.mark.parametrize("suffix", ["tsv", "xlsx"])
@pytest.mark.parametrize("survey", SURVEYS)
def test_a_surveys_further_header_rows_are_no_records(read, survey, suffix):
    rows = SURVEYS[survey]
    content = books.xlsx(A=rows) if suffix == "xlsx" else "\n".join(map("\t".join, rows))
    corpus = read(content, f"a.{suffix}")
    assert (corpus.texts, corpus.labels) == ([COLD, RUDE], [["food"], ["staff"]])


@pytest.mark.parametrize("first", [",2024-01-30,a,x", "1000,,a,x", "none,2024-01-30,a,x"])
def test_a_first_record_with_a_gap_is_kept(read, first):
    rows = "".join(f"100{day},2024-02-0{day},b,y\n" for day in range(1, 6))
    assert read(f"id,date,text,label\n{first}\n{rows}").texts[0] == "a"


def test_several_files_are_one_corpus(write):
    first = write("a.xlsx", books.xlsx(A=[["text", "labels"], ["a", "Food; staff"], ["b", "Food"]]))
    second = write("b.csv", 'Tags,Comment\n"food, staff",c\n,d\n')
    corpus = read_corpus([first, second])
    assert (corpus.ids, corpus.texts) == ([1, 2, 3, 4], ["a", "b", "c", "d"])
    assert corpus.labels == [["Food", "staff"], ["Food"], ["Food", "staff"], None]
    assert "b.csv: comma-separated; text from 'Comment'" in corpus.summary()
    assert read_corpus([first, second], shard=(1, 3)).texts == ["b"]


@pytest.mark.parametrize("columns", [["ward", "month"], "ward,month"])
def test_several_extra_columns_are_crossed(write, columns):
    path = write("a.csv", "text,label,ward,month\na,x,North,May\nb,x,north,June\nc,x,North,May\n")
    extra = read_corpus(path, extra_column=columns).extra
    assert extra == ["North / May", "North / June", "North / May"]
