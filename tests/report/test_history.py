"""Back and reload."""

import pytest

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect


def test_back_and_reload_keep_choices_and_the_place(visit, crowded):
    page = visit(crowded([f"label {n}" for n in range(300)]))
    page.fill("#search", "label")
    page.select_option("#order", "name")
    page.locator("#counts .more").click()
    page.evaluate("scrollTo(0, 1500); document.getElementById('list').scrollTop = 400")
    page.locator("#counts").get_by_role("button", name="label 50", exact=True).click()
    page.get_by_role("button", name="Frequent").click()
    page.select_option("#group", index=2)
    page.evaluate("scrollTo(0, 200)")

    def is_on_the_label():
        expect(page.locator("h1")).to_have_text("label 50")
        expect(page.locator("#terms [aria-pressed=true]")).to_contain_text("Frequent")
        expect(page.locator("#group")).to_have_value("2")
        assert page.evaluate("scrollY") == 200

    def is_on_the_overview():
        expect(page.locator("#counts li")).to_have_count(80)
        expect(page.locator("#search")).to_have_value("label")
        expect(page.locator("#order")).to_have_value("name")
        expect(page.locator("#found")).to_have_text("301 found")
        assert page.evaluate("[scrollY, document.getElementById('list').scrollTop]") == [1500, 400]

    page.reload()
    is_on_the_label()
    page.fill("#search", "something else")
    page.go_back()
    is_on_the_overview()
    page.reload()
    is_on_the_overview()
    page.go_forward()
    is_on_the_label()


def test_a_group_and_a_sort_outlast_back(visit, quoting_report):
    page = visit(quoting_report.html)
    page.select_option("#group", index=1)
    page.locator("#views").get_by_text("Precision and recall").click()
    page.locator("#accuracy thead").get_by_text("F1").click()
    page.locator("#accuracy tbody .link").first.click()
    page.go_back()
    expect(page.locator("th[aria-sort=descending]")).to_have_text("F1")
    page.go_back()
    expect(page.locator("#counts .note")).to_contain_text("<b>east</b>")


@pytest.mark.parametrize(
    "address", ["#label-999?group=99&order=x&weighting=constructor", "#by-group?sort=99&measure=%"]
)
def test_an_address_from_another_report_falls_back(visit, quoting_report, address):
    page = visit(quoting_report.html, address=address)
    expect(page.locator("main").get_by_role("button", name="waiting").first).to_be_visible()
