"""Copying, saving and printing."""

import base64
import csv
import io

import pytest

from tftm.io.writers.safe_text import spreadsheet_safe

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

AWKWARD = ["=1+1", "+cmd", "@SUM(A1)", " -x", "＝1", "-12", '"=1"', 'a, "b"', "<i>é", "bell\x07"]
VIEWS = ["", "#label-1", "#by-group", "#over-time", "#precision-and-recall", "#likely-mistakes"]

# Runs after the page's own listener, while the layout is the paper's.
WATCH_PRINTING = """addEventListener("beforeprint", () => {
  const main = document.querySelector("main"), edge = main.getBoundingClientRect().right;
  window.printed = {
    text: main.innerText,
    rows: main.querySelectorAll("#counts li").length,
    places: main.querySelectorAll(".place").length,
    width: main.offsetWidth,
    cut: [...main.querySelectorAll("*")].some((e) => e.getBoundingClientRect().right > edge),
  };
})"""
# How many pixels have the bars' colour, and how many are dark in the title's place.
READ_PICTURE = """async (source) => {
  const image = Object.assign(new Image(), { src: source });
  await image.decode();
  const canvas = new OffscreenCanvas(image.width, image.height);
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.drawImage(image, 0, 0);
  const count = (top, height, test) => context.getImageData(0, top, image.width, height).data
    .filter((red, at, all) => at % 4 === 0 && test(red, all[at + 1], all[at + 2])).length;
  return {
    corner: [...context.getImageData(0, 0, 1, 1).data],
    accent: count(0, image.height, (r, g, b) => r === 0x17 && g === 0x69 && b === 0x6b),
    title: count(30, 60, (red) => red < 80),
    source: count(image.height - 80, 50, (red) => red < 140),
  };
}"""


def save(page, card, button):
    with page.expect_download() as saved:
        page.locator(card).get_by_text(button).click()
    return saved.value


def saved_rows(page, card):
    content = save(page, card, "Save CSV").path().read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))


def pasted(page):
    page.evaluate("""addEventListener("paste", (event) => {
      window.pasted = ["text/plain", "text/html"].map((type) => event.clipboardData.getData(type));
      event.preventDefault();
    })""")
    page.locator("#search").press("ControlOrMeta+V")
    return page.evaluate("window.pasted")


def printed(page):
    page.evaluate(WATCH_PRINTING)
    assert page.pdf(format="A4").startswith(b"%PDF")
    return page.evaluate("window.printed")


def test_copies_hold_every_row_and_no_formula(visit, crowded, corpus):
    names = [*AWKWARD, *(f"label {n}" for n in range(60))]
    page = visit(crowded(names))
    expect(page.locator("#counts li")).to_have_count(20)
    rows = saved_rows(page, "#counts")
    count, size = sum("food" in labels for labels in corpus[1]), len(corpus[1])
    assert rows[0] == ["Label", "Count", "Out of", "Share (%)"]
    assert ["food", str(count), str(size), f"{round(100 * count / size, 2):g}"] in rows
    assert [row[0] for row in rows[-len(names) :]] == list(map(spreadsheet_safe, names))

    page.locator("#counts").get_by_text("Copy").click()
    expect(page.locator("#toast")).to_have_text(f"Copied {len(rows) - 1} rows")
    plain, markup = pasted(page)
    assert list(csv.reader(io.StringIO(plain), delimiter="\t")) == rows
    assert markup.count("<tr>") == len(rows)
    assert "<td>'=1+1</td>" in markup and "<i>" not in markup


def test_where_copying_is_refused_the_table_is_offered_as_text(visit, quoting_report):
    page = visit(quoting_report.html)
    page.evaluate("document.execCommand = () => false")
    page.locator("#counts").get_by_text("Copy").click()
    assert page.locator("dialog textarea").input_value().startswith("Label\tCount")


def test_saved_trends_have_their_intervals(visit, estimating_report, contents_of, model):
    page = visit(estimating_report.html, address="#over-time?group=3")
    header, *rows = saved_rows(page, "#trends")
    group = contents_of(estimating_report)["groups"][3]
    shown = [dict(zip(header, row, strict=True)) for row in rows if row[1] == "waiting"]
    assert [row["Period"] for row in shown] == contents_of(estimating_report)["periods"]
    assert {row["site"] for row in shown} == {group["name"]}
    waiting = str(model.topic_names_.index("waiting"))
    assert [[int(row[key]) for key in ("Count", "Count low", "Count high")] for row in shown] == [
        tally["counts"].get(waiting, [0] * 4)[1:] for tally in group["periods"]
    ]


@pytest.mark.parametrize("address", VIEWS)
def test_every_chart_and_table_can_be_saved(visit, quoting_report, address):
    page = visit(quoting_report.html, address=address)
    for card in page.locator(".card:not(#similar)").all():
        name = f"#{card.get_attribute('id')}"
        header, *rows = saved_rows(page, name)
        assert rows and all(len(row) == len(header) for row in rows)
        assert not {"undefined", "NaN", "null"} & {cell for row in rows for cell in row}
        if card.locator("svg, .track").count():
            assert save(page, name, "Save image").path().read_bytes().startswith(b"\x89PNG")


def test_a_picture_is_complete_and_light_from_a_dark_phone(visit, crowded):
    page = visit(crowded(AWKWARD), 360)
    page.emulate_media(color_scheme="dark")
    saved = save(page, "#counts", "Save image")
    assert saved.suggested_filename == "texts-for-each-label.png"
    content = base64.b64encode(saved.path().read_bytes()).decode()
    page.goto("about:blank")
    picture = page.evaluate(READ_PICTURE, f"data:image/png;base64,{content}")
    assert picture["corner"] == [255] * 4
    assert picture["accent"] > 50_000 and picture["title"] > 500 and picture["source"] > 500


def test_printing_has_every_row_and_the_whole_map(visit, crowded, model):
    page = visit(crowded([f"label {n}" for n in range(70)]), 1440)
    page.evaluate("scrollTo(0, 300)")
    paper = printed(page)
    assert paper["rows"] == paper["places"] == 70 + len(model.classes_)
    assert paper["width"] < 718 and not paper["cut"]  # A4, less margins of 1 cm
    assert "Save CSV" not in paper["text"]
    expect(page.locator("#counts li")).to_have_count(20)
    assert page.evaluate("scrollY") == 300


def test_printing_says_what_it_leaves_out(visit, crowded, model):
    paper = printed(visit(crowded([f"label {n}" for n in range(600)])))
    assert f"The first 500 of {600 + len(model.classes_)} are shown" in paper["text"]


def test_a_wide_table_is_continued_on_paper(visit, estimating_report):
    paper = printed(visit(estimating_report.html, address="#by-group"))
    assert not paper["cut"] and all(f"site {n}\n" in paper["text"] for n in range(14))
