import pytest

from tftm.report.page import render

pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")


def found(page, query):
    page.fill("#search", query)
    return page.locator("#list .row > :first-child").all_inner_texts()


def test_names_are_found_with_other_punctuation_and_endings(visit, crowded):
    page = visit(crowded(["palm-oil", "palm", "oil", "money-fx", "export", "C++", "tax", "rate"]))
    for query, name in {
        "palm oil": "palm-oil",
        "oil palm": "palm-oil",
        "palmoil": "palm-oil",
        "Money FX": "money-fx",
        "exports": "export",
        "taxes": "tax",
        "nurses": "nursing",
        "++": "C++",
    }.items():
        assert found(page, query)[0] == name
    assert "rate" not in found(page, "rats")


def test_listed_words_are_found_in_any_form_and_either_order(visit, quoting_report, contents_of):
    contents = contents_of(quoting_report)
    names, start = [item["name"] for item in contents["items"]], len(contents["words"])
    contents["words"] += ["export", "crude oil", "barrel"]
    for name, order, word in [
        ("food", "frequent", start),
        ("cost", "distinctive", start + 1),
        ("cost", "frequent", start + 2),
        ("waiting", "distinctive", start + 2),
    ]:
        contents["lists"][order][names.index(name)][0][-1] = word
    page = visit(render(contents))
    assert found(page, "exporting") == ["food"]
    assert page.locator("#list small").inner_text() == "has the word export"
    assert found(page, "oils") == found(page, "crude oil") == ["cost"]
    assert sorted(found(page, "barrels")) == ["cost", "waiting"]
    assert found(page, "barrels crude") == ["cost"]
    assert found(page, "barrels of crude") == ["cost"]
    assert found(page, "crude zzzz") == ["cost"]
    assert page.locator("#found").inner_text() == "1 found in part"
