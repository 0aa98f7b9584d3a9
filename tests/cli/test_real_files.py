"""Files as people really have them, from `train` through to `predict`."""

import csv
import io
from pathlib import Path

import pytest

import tftm

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_an_excel_export_gives_the_clean_files_model(train, run, rows, encoding):
    rows = [*rows, ("The café was closed", "food")]
    train(rows)
    export = io.StringIO()
    lines = [("Patient survey", ""), ("", ""), ("Text", "Labels"), *rows[:9], ("", ""), *rows[9:]]
    csv.writer(export, delimiter=";").writerows(lines)
    Path("export.csv").write_bytes(export.getvalue().encode(encoding))
    run("train", "export.csv", "again", "--scorer=cosine", "--sweeps=10")
    assert Path("again").read_bytes() == Path("model").read_bytes()


def test_spellings_merge_and_odd_labels_stay_whole(train, best):
    rows = [("goal match", " Sport"), ("goal team", "sport"), ("team match", "sport; sport")]
    err = train([*rows, ("vaccine clinic", "Health, public"), ("sodium salt", "NA")]).err
    assert "Merged spellings" in err
    assert best("goal", "vaccine", "sodium") == ["sport", "Health, public", "NA"]


def test_unlabelled_rows_are_no_examples(run, write, rows, model):
    blank = [(f"unread comment number {number} on parking", "") for number in range(5000)]
    err = run("train", write([*blank[:2500], *rows, *blank[2500:]]), "model").err
    assert "5,000 not labelled yet" in err
    figures, without = (tftm.load(path).figures_ for path in ("model", model))
    assert figures["texts"] == without["texts"]
    assert figures["micro_f1"] > without["micro_f1"] - 0.03


def test_stop_words_alone_200_labels_and_three_languages_in_one_file(run, write, rows, best):
    spanish = [(f"La comida de la cena estaba fría el día {day}", "food") for day in range(20)]
    finnish = [(f"Lasku oli liian kallis ja se tuli {day} kertaa", "cost") for day in range(20)]
    odd = [("the and of it", "food"), ("everything", ";".join(f"tag{n}" for n in range(200)))]
    out = run("train", write([*rows, *spanish, *finnish, *odd]), "model").out
    assert len(out.splitlines()) < 35
    assert best("la cena estaba fría", "kallis lasku", "a kind nurse") == [
        "food",
        "cost",
        "nursing",
    ]


def test_words_stay_whole_in_any_script(train, best):
    rows = [
        ("भारत किताब", "hindi"), ("caf\u00e9 noir", "french"), ("cafe\u0301 serré", "french"),
        ("医院的饭菜很难吃", "meals"), ("停车场收费太贵", "parking"),
    ]  # fmt: skip
    train(rows)
    terms = list(tftm.load("model").terms_)
    assert {"भारत", "किताब"} <= set(terms)
    assert [term for term in terms if term.startswith("caf")] == ["caf\u00e9"]
    assert best("किताब", "cafe\u0301", "饭菜不好", "停车很难") == [
        "hindi",
        "french",
        "meals",
        "parking",
    ]


@pytest.mark.parametrize(
    ("first", "second", "new"),
    [
        ("El perro de la casa ladra de noche", "La red de la oficina se cae", "los perros"),
        ("Tämä on koira ja se on talossa", "Verkko ei ole nyt toiminnassa ja se on", "koirat"),
    ],
)
def test_other_languages_need_no_flag(train, best, first, second, new):
    train([(first, "dogs"), (second, "networks")] * 3)
    assert not {"la", "de", "ja", "se"} & set(tftm.load("model").terms_)
    assert best(new) == ["dogs"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,labels\ngood food,a\nrude nurse,a\n", "at least 2 different labels"),
        ("text,labels\ngood food,a\n", "at least 2 texts"),
        ("text,labels\ngood food,a\nrude,nurse,b\ncold food,a\n", "data.csv, line 3"),
    ],
)
def test_unusable_data_gets_a_clear_message(refused, content, message):
    Path("data.csv").write_text(content)
    assert message in refused("train", "data.csv", "model")
    assert not Path("model").exists()


def test_formulas_and_terminal_escapes_stay_text(train, run):
    formula, escape = "=SUM(A1)", "red\x1b[31m\x9b"
    pairs = [("=cmd apple pear", formula), ("\x1b[2J plum cherry", escape)]
    trained = train([(text + " fig" * n, label) for n in range(5) for text, label in pairs])
    results = [trained, run("terms", "model"), run("terms", "model", "--format=json")]
    results += [run(command, "model", "data.csv") for command in ("predict", "evaluate")]
    results.append(run("predict", "model", "data.csv", "--format=jsonl"))
    assert results[-1].lines[1]["labels"] == [escape]
    tables = [run(command, "model", "data.csv") for command in ("topics", "summarize")]
    tables.append(run("terms", "model", "--format=csv", "--min_documents=1"))
    tables.append(run("predict", "model", "data.csv", "--format=csv", "--explain"))
    for result in results + tables:
        assert not {"\x1b", "\x9b"} & set(result.out + result.err)
    for table in tables:
        cells = [cell for row in csv.reader(io.StringIO(table.out)) for cell in row]
        assert f"'{formula}" in cells and not any(cell.startswith("=") for cell in cells)


def test_uris_are_shown_with_their_names(run):
    Path("data.tsv").write_text("cats purr\t<urn:s:1>\ndogs bark\t<urn:s:2>\n" * 3)
    Path("subjects.tsv").write_text("<urn:s:1>\tCats\n<urn:s:2>\tDogs\n")
    run("train", "data.tsv", "model", "--vocabulary=subjects.tsv", "--scorer=cosine", "--sweeps=10")
    assert "Dogs <urn:s:2>" in run("predict", "model", "--text=bark").out
    [line] = run("predict", "model", "--text=bark", "--format=jsonl").lines
    assert line["labels"] == ["urn:s:2"] and line["ranking"][0]["name"] == "Dogs"
    assert run("terms", "model", "--label=urn:s:1").out.split()[0] == "Cats"
    assert run("summarize", "model", "data.tsv").rows[0]["name"] == "Cats"
