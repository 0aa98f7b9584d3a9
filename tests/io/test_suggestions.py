import csv
import datetime
import json

import openpyxl
import pytest

from tftm.corpus import Source, read_corpus
from tftm.errors import UserError
from tftm.io.writers.suggestions import write_suggestions

ADDED = ["suggested_labels", "suggested_scores", "suggestion_note"]
FINAL = ["final_labels", "final_labels_by", "final_labels_check"]


def suggest(data, output=None, evidence=False):
    with Source(data) as source, write_suggestions(source, output, evidence=evidence) as writer:
        for record in source:
            if record.text:
                writer.write(record, ["=a", "b"], [0.9, 0.5], evidence="word")
            else:
                writer.write(record, [], [], "empty text")
    return output


def rows_of(path, delimiter=","):
    if path.suffix == ".xlsx":
        sheet = openpyxl.load_workbook(path).active
        assert all(cell.data_type != "f" for row in sheet for cell in row)
        return [["" if cell is None else cell for cell in row] for row in sheet.values]
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream, delimiter=delimiter))


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("Survey;;\nid;text;labels\n00123;=café;mine\n;;\n2;;\n", encoding="utf-8")
    return path


def test_csv_keeps_the_layout_and_opens_in_excel(data, tmp_path):
    output = suggest(data, tmp_path / "out.csv")
    assert output.read_bytes().startswith(b"\xef\xbb\xbf")
    assert [row[:6] for row in rows_of(output, ";")] == [
        ["Survey", "", ""],
        ["id", "text", "labels", *ADDED],
        ["00123", "'=café", "mine", "'=a; b", "0.900; 0.500", ""],
        [],
        ["2", "", "", "", "", "empty text"],
    ]


def test_a_surveys_header_rows_are_kept(data, tmp_path):
    data.write_text("id,Why?\n,Open-Ended Response\n1,it was cold\n")
    output = suggest(data, tmp_path / "out.csv")
    assert [row[1] for row in rows_of(output)] == ["Why?", "Open-Ended Response", "it was cold"]
    assert [record.text for record in Source(output)] == ["it was cold"]


def test_xlsx_keeps_strings_as_strings(data, tmp_path):
    rows = rows_of(suggest(data, tmp_path / "out.xlsx", evidence=True))
    assert rows[1][3:] == [*ADDED, "suggestion_evidence", *FINAL]
    assert rows[2][:7] == ["00123", "=café", "mine", "=a; b", "0.900; 0.500", "", "word"]


def test_xlsx_keeps_numbers_dates_and_markup(tmp_path):
    cells = ["<r>a & b</r>", 1.5, True, datetime.datetime(2024, 1, 31), "007", "#DIV/0!"]
    book = openpyxl.Workbook()
    book.active.append(["text", "a", "b", "c", "d", "e"])
    book.active.append(cells)
    book.save(tmp_path / "in.xlsx")
    assert rows_of(suggest(tmp_path / "in.xlsx", tmp_path / "out.xlsx"))[1][:6] == cells


def test_standard_output_is_plain_csv(tmp_path, capsys):
    (tmp_path / "in.txt").write_text("\x1b[2Jhello\n")
    suggest(tmp_path / "in.txt")
    assert capsys.readouterr().out.startswith(
        f"id,text,{','.join(ADDED + FINAL)}\n1,\\x1b[2Jhello,'=a; b,0.900; 0.500,,'=a; b,model,"
    )


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
def test_suggestions_are_never_read_as_labels(data, tmp_path, suffix):
    twice = suggest(suggest(data, tmp_path / f"1.{suffix}"), tmp_path / f"2.{suffix}")
    assert read_corpus(twice).labels == [["mine"], None]
    assert Source(twice).table.columns[9:] == [f"{name}_2" for name in ADDED + FINAL]
    data.write_text("text\nhello\n")
    with pytest.raises(UserError, match="blank or is a model's own"):
        read_corpus(suggest(data, tmp_path / f"3.{suffix}"))


def test_json_keeps_late_keys_and_label_lists(tmp_path):
    records = [{"text": "a", "labels": ["x", "y"]}] * 1500 + [
        {"text": "b", "labels": ["p; q"], "late": 1}
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    output = suggest(tmp_path / "in.jsonl", tmp_path / "out.csv")
    rows = rows_of(output)
    assert [rows[at][:3] for at in (0, 1, -1)] == [
        ["text", "labels", "late"],
        ["a", "x; y", ""],
        ["b", '["p; q"]', "1"],
    ]
    assert read_corpus(output).labels == [record["labels"] for record in records]


def test_the_input_is_never_overwritten(data, tmp_path):
    (tmp_path / "link.csv").symlink_to(data)
    with pytest.raises(UserError, match="also an input"):
        suggest(data, tmp_path / "link.csv")


def test_only_an_untouched_output_is_replaced(data, tmp_path):
    output = suggest(data, tmp_path / "out.csv")
    suggest(data, output, evidence=True)
    corrected = output.read_bytes().replace(b"=a; b", b"=a; c")
    assert b"suggestion_evidence" in corrected
    output.write_bytes(corrected)
    with pytest.raises(UserError, match="people's own work"):
        suggest(data, output)
    assert output.read_bytes() == corrected


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("out.csv", "a,b,c", "line 2"),
        ("out.xlsx", "1," + "a" * 40_000, "longer than Excel"),
        ("out.xlsx", "1,😀" + "a" * 32_766, "longer than Excel"),
    ],
    ids=["broken row", "long cell", "full cell with an emoji"],
)
def test_a_failure_leaves_the_old_output(data, tmp_path, name, row, message):
    output = suggest(data, tmp_path / name)
    before = output.read_bytes()
    data.write_text(f"id,text\n{row}\n", encoding="utf-8")
    with pytest.raises(UserError, match=message):
        suggest(data, output)
    assert output.read_bytes() == before
    assert set(tmp_path.iterdir()) == {data, output}
