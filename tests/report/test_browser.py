"""That the page opens, is safe, and works by keyboard, on a phone and in a notebook."""

from itertools import combinations

import pytest

import tftm

pytestmark = pytest.mark.slow

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
expect = playwright.expect


def choose(page, query):
    page.locator("#search").fill(query)
    page.locator("#list .row").first.click()


def test_search_choose_and_switch(visit, quoting_report, model):
    page = visit(quoting_report.html)
    page.fill("#search", "NURS")
    expect(page.locator("#list .row").first).to_contain_text("nursing")
    assert page.locator("#list .row").count() < len(model.classes_)
    page.locator("#list .row").first.click()
    expect(page.locator("h1")).to_have_text("nursing")
    expect(page.locator("#figures")).to_contain_text("precision")

    orders = []
    for button, weighting in ("Frequent", "none"), ("Distinctive", None):
        page.get_by_role("button", name=button).click()
        orders.append(
            [word for word, _ in model.top_terms("nursing", 15, term_weighting=weighting)]
        )
        expect(page.locator("#terms li bdi")).to_have_text(orders[-1])
    assert orders[0] != orders[1]

    page.fill("#search", "zzzz")
    expect(page.locator("#found")).to_have_text("Nothing found")
    page.go_back()
    expect(page.locator("#map")).to_be_visible()


def test_markup_in_texts_labels_and_groups_stays_text(visit, quoting_report):
    page = visit(quoting_report.html)
    choose(page, "<script>")
    expect(page.locator("h1")).to_have_text("<script>alert('label')</script>")
    expect(page.locator("#typical")).to_contain_text("😀😀 </script><script>alert(")
    expect(page.locator("#groups")).to_contain_text("Texts by <i>ward")
    expect(page.locator("#groups")).to_contain_text("<b>east</b>")
    assert page.locator("script").count() == 2
    assert page.locator("img").count() == 0
    # The emoji before them take two UTF-16 units each, and must not shift the highlights.
    marked = set(page.locator("#typical mark").all_inner_texts())
    assert marked & {"script", "alert", "giraffe"}
    policy = page.locator("meta[http-equiv=Content-Security-Policy]").get_attribute("content")
    assert policy.startswith("default-src 'none';") and "unsafe" not in policy


def test_the_keyboard_alone_reaches_a_right_to_left_label(visit, quoting_report):
    page = visit(quoting_report.html)
    for key in ["/", *"emile", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("طعام 食事 Émile")
    expect(page.locator("#typical blockquote").first).to_have_css("direction", "rtl")


def test_counts_follow_the_chosen_group(visit, quoting_report, corpus):
    page = visit(quoting_report.html)
    page.select_option("#counts select", index=2)
    count = sum("food" in labels for labels in corpus[1][1::2])
    expect(page.locator("#counts li", has_text="food").locator(".amount")).to_have_text(
        f"{count}{count / len(corpus[1][1::2]):.1%}"
    )


@pytest.mark.parametrize("width", [360, 1280])
def test_thousands_of_labels_fit_the_screen(visit, crowded, width):
    page = visit(crowded([f"a long name, number {n}" for n in range(4000)]), width)
    expect(page.locator("#map")).to_contain_text("of the commonest")
    boxes = page.locator(".place").evaluate_all("all => all.map(e => e.getBoundingClientRect())")
    assert len(boxes) > 15
    for a, b in combinations(boxes, 2):
        apart = [
            a[low] >= b[high] or b[low] >= a[high]
            for low, high in (("left", "right"), ("top", "bottom"))
        ]
        assert any(apart)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    choose(page, "number 3999")
    expect(page.locator("h1")).to_have_text("a long name, number 3999")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_topic_model_works_in_a_notebooks_frame(visit, topic_model, sample):
    page = visit(tftm.Report(topic_model, sample.texts, examples=1)._repr_html_())
    assert page.locator("iframe").get_attribute("sandbox") == "allow-scripts allow-downloads"
    frame = page.frame_locator("iframe")
    expect(frame.locator("#curve polyline")).to_have_count(1)
    frame.locator(".place", has_text="meals").first.click()
    expect(frame.locator(".eyebrow")).to_have_text("Topic 1")
    expect(frame.locator("#typical mark").first).to_be_visible()
    with page.expect_download() as saved:
        frame.locator("#terms").get_by_text("Save CSV").click()
    assert "meals," in saved.value.path().read_text("utf-8")
    frame.locator("#terms").get_by_text("Copy").click()
    expect(frame.locator("#toast")).to_contain_text("Copied")
    assert page.evaluate("history.length") == 2  # the notebook's own Back is left alone
