import gzip

import pytest

from tests.io import books
from tftm.corpus import ReadOptions, Vocabulary, read_corpus, read_vocabulary
from tftm.data import vocabulary as vocabulary_module
from tftm.errors import UserError
from tftm.io.vocabularies.loading import as_vocabulary

THEMES = {"Waiting": ["Waiting", "wait", "long delay"], "Food": ["Food", "meal", "lunch"]}
ROWS = [["Theme", "Keywords"], ["Waiting", "wait\nlong delay"], ["Food", "meal, lunch"]]
TURTLE = """# Pets
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
<urn:s:> a skos:ConceptScheme ; skos:prefLabel "Pets"@en .
<urn:s:1> a skos:Concept ; skos:notation "59.1" ;
    skos:prefLabel "kissat"@fi, "cats"@en-GB ; skos:hiddenLabel "catz"@en ;
    skos:altLabel "felines"@en, "mirrit (59.1)"@fi, "pets"@en ; skos:definition "They purr"@en .
<urn:s:2> a skos:Concept ; skos:prefLabel "koirat"@fi ; skos:altLabel "pets"@en .
<urn:s:3> a skos:Concept ; skos:prefLabel "Moomins" .
<urn:s:4> a skos:Concept ; skos:prefLabel "dodot"@fi ; owl:deprecated true .
<urn:other:1> skos:prefLabel "katter"@sv .
"""
XML = """<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE rdf:RDF [<!ENTITY s "urn:s:"> <!ENTITY outside SYSTEM "{outside}">]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    xmlns:skos="http://www.w3.org/2004/02/skos/core#">
  <skos:Concept rdf:about="&s;1"><skos:prefLabel>café&outside;</skos:prefLabel></skos:Concept>
</rdf:RDF>"""


def wordings(vocabulary, *languages):
    return {label: vocabulary.wordings(label, languages) for label in vocabulary}


@pytest.fixture
def pets(write):
    return read_vocabulary(write("pets.ttl", TURTLE))


@pytest.mark.parametrize(
    "content",
    [
        "label,keywords\nWaiting,wait; long delay\nFood,meal|lunch\n",
        'CATEGORIES;Synonyms\r\nWaiting;"wait\nlong delay"\r\nFood;meal, lunch\r\n',
        "Themes\n\nTheme name,Example keywords\nWaiting,wait,long delay\nFood,meal,lunch\n",
        "Key words\tTheme\nwait\tWaiting\nmeal; lunch\tFood\nlong delay\twaiting\n",
        "Theme,Keyword\nWaiting,wait\n,long delay\nFood,meal\n,lunch\n",
        "Area,Keywords\nWaiting,\"['wait', 'long delay']\"\nFood,meal; lunch\n",
        "Theme,Subtheme,Keywords\nCare,Waiting,wait;long delay\nCare,Food,meal;lunch\n",
        "Code,Keywords,Definition\nWaiting,wait,long delay\nFood,meal,lunch\n",
        "Waiting,wait; long delay\nFood,meal; lunch\n",
        "Waiting, wait; long delay\nFood, meal; lunch\n",
        "Waiting;wait, long delay\nFood;meal, lunch\n",
        "Waiting\twait, long delay\nFood\tmeal, lunch\n",
        "sep=;\nTheme;Keywords\nWaiting;wait,long delay\nFood;meal,lunch\n".encode("utf-16"),
        gzip.compress(b"label,keywords\nWaiting,wait; long delay\nFood,meal|lunch\n"),
        books.xlsx(Data=[["Comment", "Theme"], ["Slow", "Waiting"]], Codes=[["Ours"], [], *ROWS]),
        books.xlsx(Sheet=ROWS[1:]),
        books.ods(ROWS),
    ],
    ids=lambda content: repr(content[:30]),
)
def test_themes_as_people_type_them(write, content):
    assert wordings(read_vocabulary(write("themes.csv", content))) == THEMES


def test_a_description_stays_whole_and_a_code_is_a_notation(write, caplog):
    table = 'Code,Theme,Description,Owner\nT1,Waiting,"Slow, or late",Ann\n'
    vocabulary = read_vocabulary(write("v.csv", table))
    assert wordings(vocabulary) == {"Waiting": ["Waiting", "Slow, or late"]}
    assert vocabulary.aliases.find("t1") == "Waiting"
    assert "Left out 'Owner'" in caplog.text


@pytest.mark.parametrize("name", ["v.txt", "v.csv"])
@pytest.mark.parametrize("header", ["", "Themes\n", "Our list\n\nLabel\n"])
def test_a_plain_list(write, name, header):
    labels = ["Health, public", "Loans over 1,000", '"Big" data', "Topic", "Law, criminal"]
    assert list(read_vocabulary(write(name, header + "\n".join(labels)))) == labels


@pytest.mark.parametrize(
    "line",
    [
        '"<urn:1>"\t"notes"',
        "notes\t<urn:1>",
        "<urn:1>\tnotes\t59.1",
        "urn:1,notes",
        "# Ours\n<urn:1>\tnotes\n<urn:1>\tnotes",
    ],
)
def test_a_subject_list(write, line):
    vocabulary = read_vocabulary(write("v.tsv", line))
    assert vocabulary == {"urn:1": "notes"}
    assert vocabulary.subjects["urn:1"].notation == ("59.1" if "59.1" in line else "")


def test_the_names_language(write):
    table = "uri,notation,label_no,label_fi\nurn:1,5,katter,kissat\nurn:2,,,koirat\n"
    path = write("v.csv", table)
    assert read_vocabulary(path) == {"urn:1": "kissat", "urn:2": "koirat"}
    assert read_vocabulary(path, "Norwegian") == {"urn:1": "katter", "urn:2": "koirat"}
    assert read_vocabulary(path).for_texts(["english", "norwegian"])["urn:1"] == "katter"
    assert read_vocabulary(path, "fi").for_texts(["norwegian"])["urn:1"] == "kissat"
    with pytest.raises(UserError, match="no names in 'sv'; it has fi, no"):
        read_vocabulary(path, "sv")


def test_skos(pets):
    assert pets == {"urn:s:1": "kissat", "urn:s:2": "koirat", "urn:s:3": "Moomins"}
    assert pets.in_language("en")["urn:s:1"] == "cats"
    assert wordings(pets, "english") == {
        "urn:s:1": ["cats", "felines", "pets", "catz", "They purr"],
        "urn:s:2": ["koirat", "pets"],
        "urn:s:3": ["Moomins"],
    }
    assert pets.wordings("urn:s:1", []) == ["kissat", "mirrit (59.1)"]


@pytest.mark.parametrize("syntax", ["turtle", "xml", "pretty-xml", "nt"])
def test_every_syntax_is_told_by_its_content(write, pets, syntax):
    from rdflib import Graph

    content = Graph().parse(data=TURTLE).serialize(format=syntax, encoding="utf-8")
    vocabulary = read_vocabulary(write("pets.gz", gzip.compress(content)))
    assert vocabulary == pets and vocabulary.subjects["urn:s:1"].notation == "59.1"


def test_xml_has_its_own_encoding_and_no_outside_entities(write):
    content = XML.format(outside=write("other.txt", "other").as_uri()).encode("latin-1")
    assert read_vocabulary(write("v.rdf", content)) == {"urn:s:1": "café"}


def test_a_label_with_no_entry_is_its_own_wording():
    labels = ["card_arrival", "urn:s:1", 7, "14.09"]
    assert [Vocabulary().wordings(label, []) for label in labels] == [["card_arrival"], [], [], []]


def test_any_name_in_a_file_stands_for_its_uri(write):
    options = ReadOptions(vocabulary=str(write("pets.ttl", TURTLE)))
    names = ["Kissat", "cats", "felines", "mirrit", "59.1", "<urn:s:1>", "cats; urn:s:1"]
    data = write("data.csv", "text,labels\n" + "".join(f"purr,{name}\n" for name in names))
    assert read_corpus(data, options).labels == [["urn:s:1"]] * len(names)
    with pytest.raises(UserError, match=r"'pets' is a name of 2 labels.*urn:s:1, urn:s:2"):
        read_corpus(write("data.csv", "text,labels\npurr,pets\n"), options)


def test_names_that_differ_in_case_keep_their_subjects(write):
    vocabulary = write("v.tsv", "<urn:1>\tTurkey\n<urn:2>\tturkey\n")
    data = write("data.csv", "text,labels\nAnkara,Turkey\nroast,turkey\n")
    corpus = read_corpus(data, ReadOptions(vocabulary=str(vocabulary)))
    assert corpus.labels == [["urn:1"], ["urn:2"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "has no labels"),
        ("label,keywords\n", "has no labels"),
        ("label,keywords\n,wait\n", "line 2: the label is blank"),
        ('label,keywords\nWaiting,"wait\n', "line 2: a quote"),
        ("id,label\n1,Health,public\n", "line 2: the row has 3 cells"),
        ("<urn:1> cats\n", "line 1: expected a URI, a tab and a name"),
        ("x" * 1001, "over the limit of 1,000 characters"),
        ("\n".join("abcd"), "over the limit of 3 labels"),
        ('{"@context": "context.jsonld"}', "is JSON"),
        (b"%PDF-1.4", "neither text nor a workbook"),
        (TURTLE[:300], "not valid Turtle"),
        (XML[:300], "not valid RDF/XML"),
        (TURTLE[:150].rpartition("\n")[0], "no SKOS concepts"),
        (books.xlsx(A=ROWS, B=ROWS), "several sheets: 'A', 'B'; save"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_errors_name_the_cause(write, monkeypatch, content, cause):
    monkeypatch.setattr(vocabulary_module, "MAX_VOCABULARY_LABELS", 3)
    with pytest.raises(UserError, match=cause):
        read_vocabulary(write("v", content))


def test_pythons_own_forms():
    assert list(as_vocabulary(["Food", "food", "Waiting"])) == ["Food", "Waiting"]
    given = {"Food": "What we eat", "Cost": None, "<urn:1>": ["cats", "purr"]}
    assert wordings(as_vocabulary(given)) == {
        "Food": ["Food", "What we eat"],
        "Cost": ["Cost"],
        "urn:1": ["cats", "purr"],
    }


@pytest.mark.parametrize("given", [5, [], [None], [["a"]], [" "], {"a": 5}, {"a": [5]}])
def test_other_values_are_refused(given):
    with pytest.raises(UserError, match="vocabulary"):
        as_vocabulary(given)
