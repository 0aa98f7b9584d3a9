"""What each part of the page shows."""

import re
from datetime import date

import pytest

import tftm
from tftm.report.page import render

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
pytestmark = pytest.mark.slow


def cells(page, selector):
    rows = page.locator(f"{selector} tbody tr")
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.innerText))")


def test_the_page_names_its_data_model_and_date(visit, quoting_report):
    made = date.today()
    expect(visit(quoting_report.html).locator(".source")).to_have_text(
        f"Data: comments.csv · Model: wards.tftm · Made on {made.day} {made:%B %Y}"
    )


@pytest.mark.parametrize("kind", ["model", "topic_model"])
def test_the_list_the_chart_and_the_map_agree(visit, request, kind, sample):
    model, texts = request.getfixturevalue(kind), [f"{text} soup" for text in sample.texts[:90]]
    page = visit(tftm.Report(model, texts, sample.labels[:90]).html)
    expect(page.locator("#list-columns > :last-child")).to_have_text("Texts")
    charted = page.locator("#counts li").evaluate_all(
        "all => all.map(row => [row.querySelector('bdi'), row.lastChild.firstChild]"
        ".map(part => part.textContent))"
    )
    listed = [row.split("\n")[:2] for row in page.locator("#list .row").all_inner_texts()]
    assert len(charted) >= 5 and listed[: len(charted)] == charted
    assert f"Texts: {charted[0][1]}\n" in page.locator(".place").first.get_attribute("title")


def test_weakest_first_shows_scores_and_puts_rare_labels_last(visit, quoting_report):
    page = visit(quoting_report.html)
    page.select_option("#order", "weakest")
    expect(page.locator("#list-columns")).to_contain_text("F1")
    rows = [row.split("\n") for row in page.locator("#list .row").all_inner_texts()]
    scores = [int(score.rstrip("%")) for _, score, _ in rows[:8]]
    assert scores == sorted(scores)
    assert rows[8] == ["seen once", "0%", "only 1 text"]


def test_every_labels_figures_sort_in_one_table(visit, quoting_report, model):
    page = visit(quoting_report.html)
    page.locator("#views").get_by_text("Precision and recall").click()
    for descending in True, False:
        page.locator("#accuracy").get_by_role("button", name=re.compile("^Recall")).click()
        recalls = [int(row[4].rstrip("%")) for row in cells(page, "#accuracy")]
        assert len(recalls) == len(model.classes_) and len(set(recalls)) > 3
        assert recalls == sorted(recalls, reverse=descending)
    expect(page.locator("th[aria-sort=ascending] button")).to_be_focused()


def test_labels_are_tabled_by_group(visit, quoting_report, corpus):
    page = visit(quoting_report.html, address="#by-group")
    parts = corpus[1], corpus[1][::2], corpus[1][1::2]
    counts = [sum("food" in labels for labels in part) for part in parts]
    shares = [f"{count / len(part):.1%}" for count, part in zip(counts, parts, strict=True)]
    assert ["food", *shares] in cells(page, "#crossed")
    page.get_by_role("button", name="Count", exact=True).click()
    assert ["food", *map(str, counts)] in cells(page, "#crossed")


def test_trends_have_bands_and_say_what_they_leave_out(visit, estimating_report):
    page = visit(estimating_report.html, address="#over-time")
    expect(page.locator("#trends")).to_contain_text("Not drawn: 1 month with fewer than 10 texts")
    expect(page.locator("#trends")).to_contain_text("for want of a date: 1 text")
    page.locator("#trends").get_by_role("button", name="waiting").click()
    expect(page.locator("#trend circle")).to_have_count(4)
    expect(page.locator("#trend .band")).to_have_count(2)  # March has no texts
    expect(page.locator("#trend circle").last).to_have_text(
        re.compile(r"2024-05: .* to .* 69 texts")
    )


def test_all_mistakes_are_in_one_list(visit, quoting_report, contents_of):
    page = visit(quoting_report.html, address="#likely-mistakes")
    rows = cells(page, "#mistakes")
    assert [[row[0]] for row in rows] == [m["ids"] for m in contents_of(quoting_report)["mistakes"]]
    assert [row[1:4] for row in rows if "tasteless food" in row[-1]] == [["cost", "food", "cost"]]


def test_a_quotation_unfolds_and_names_all_its_labels(visit, model):
    text = (
        "Dear manager. " + "So it went on. " * 60 + "The food was cold. " + "And on. " * 60 + "Bye"
    )
    labels = ["food", *(f"extra {number}" for number in range(12))]
    page = visit(tftm.Report(model, [text], [labels], examples=1).html)
    page.locator("#list").get_by_text("food", exact=True).click()
    expect(page.locator("#typical figcaption bdi")).to_have_count(1 + len(labels))
    expect(page.locator("#typical blockquote")).not_to_contain_text("Dear manager")
    page.get_by_text("Show all").click()
    expect(page.locator("#typical blockquote")).to_have_text(f"{text}Show less")
    expect(page.locator("#typical mark").first).to_have_text("food")


@pytest.mark.parametrize("width", [360, 1280])
def test_long_group_names_are_not_cut(visit, estimating_report, width):
    page = visit(estimating_report.html, width)
    page.locator("#list").get_by_text("waiting").click()
    names = page.locator("#groups li > :first-child")
    expect(names).to_have_count(14)
    assert names.evaluate_all("all => all.every(name => name.scrollWidth <= name.clientWidth)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_map_is_one_tab_stop_and_explains_its_colours(visit, crowded):
    page = visit(crowded([f"label {n}" for n in range(80)]))
    first = page.locator(".place").first
    first.focus()
    page.keyboard.press("ArrowRight")
    assert page.locator(".place:focus").bounding_box()["x"] > first.bounding_box()["x"]
    page.keyboard.press("Tab")
    expect(page.locator("#map .tools button").first).to_be_focused()
    expect(page.locator("#map .legend .dot")).to_have_count(8)
    expect(page.locator("#map")).to_contain_text("A colour marks a cluster")


def test_topics_named_by_phrases_are_not_described_twice(visit, topic_model, sample, contents_of):
    contents = contents_of(tftm.Report(topic_model, sample.texts))
    first_word = contents["lists"][contents["weighting"]][0][0][0]
    contents["words"][first_word] = "crude oil"
    contents["items"][0]["name"] = name = "crude oil / petroleum exporting countries / barrels"
    page = visit(render(contents), 360)
    expect(page.locator("#list [value=topic-0] small")).to_have_count(0)
    expect(page.locator(".place", has_text="petroleum")).to_have_text(name)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_overview_points_to_a_theme_that_no_label_covers(visit, model, sample):
    others = sorted({word for text in sample.texts for word in text.split() if word.isalpha()})
    new = [f"{others[3 * n]} helipad {others[3 * n + 1]} {others[3 * n + 2]}" for n in range(40)]
    texts = [*(f"{text} thanks" for text in sample.texts), *new, "Quackenbush helipad"]
    report, found = tftm.Report(model, texts), tftm.find_unmatched(model, texts)
    card = visit(report.html).locator("#unmatched")
    expect(card).to_contain_text(f"{len(found.rows)} of {len(texts)} texts")
    expect(card.locator("li", has_text="helipad")).to_contain_text("41 texts, against 0 expected")
    assert "quackenbush" not in report.html.lower()
