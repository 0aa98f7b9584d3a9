"""`tftm review` as a process, and its page in Chromium, by keyboard alone."""

import csv
import io
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest

import tftm
from tftm.cli.main import main

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
expect = playwright.expect
pytestmark = pytest.mark.slow

FIT = 180_000  # milliseconds that a busy machine may take
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
TEXTS = [f"Comment number {number}" for number in range(40)]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def review(tmp_path, monkeypatch):
    """Starts the command on data.csv, and gives the process with its `address`."""
    monkeypatch.setenv("PYTHONPATH", str(Path(tftm.__file__).parents[1]))
    monkeypatch.chdir(tmp_path)
    started = []

    def start(*flags):
        command = [sys.executable, "-m", "tftm", "review", "data.csv", *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(process := subprocess.Popen(command, text=True, **pipes))
        process.address = process.stdout.readline().strip()
        return process

    yield start
    for process in started:
        process.terminate()
        notices = process.communicate()[1]
        assert "Traceback" not in notices
        assert not process.address or process.address.split("/")[-2] not in notices


@pytest.fixture
def visit(browser):
    """Opens a tab. A script error, a dialog or a request to another place fails the test."""
    context, faults = browser.new_context(), []

    def go(address):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Failed to load" in said.text or faults.append(said.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        page.goto(address)
        expect(page.locator("#text")).not_to_be_empty()
        return page

    yield go
    context.close()
    assert not faults


def write(texts, labels=None):
    with open("data.csv", "w", encoding="utf-8", newline="") as file:
        rows = [(number, text) for number, text in enumerate(texts, 1)]
        csv.writer(file).writerows([("id", "text"), *rows])
    if labels:
        Path("labels.txt").write_text("\n".join(labels), "utf-8")


def shown(page):
    return page.locator("#text").text_content()


def press(page, key):
    """A key that leads to another text."""
    before = shown(page)
    page.keyboard.press(key)
    page.wait_for_function(
        "before => document.getElementById('text').textContent !== before", arg=before
    )


def enter(page, *entries):
    for entry in entries:
        page.keyboard.type(entry)
        page.keyboard.press("Enter")


def ticked(page):
    return page.locator(".choice[aria-pressed=true] .clip")


def test_from_an_unlabelled_sheet_to_counts(review, visit, sample, capsys):
    write(sample.texts)
    truth = dict(zip(sample.texts, sample.labels, strict=True))
    page = visit(review().address)

    # With no labels, themes are offered. Two are named, and later one is merged into the other.
    expect(page.locator("dialog input").first).to_be_focused(timeout=FIT)
    enter(page, "first theme", "", "second theme")
    expect(page.locator("#last")).to_have_text("Added the label second theme")
    page.keyboard.press("Escape")
    expect(page.locator("#model-state")).to_have_text("The model is ready", timeout=FIT)
    expect(page.locator(".choice .amount")).to_have_text(["", ""])  # It has no probabilities yet.

    given, known = {}, set()
    while len(given) < 45:
        text = shown(page)
        page.keyboard.press("-")
        for label in truth[text]:
            page.keyboard.type(label[:4] if label in known else label)
            if label not in known:
                page.keyboard.press("ArrowUp")  # to "New label"
            page.keyboard.press("Enter")
            known.add(label)
            expect(ticked(page).filter(has_text=label)).to_have_count(1)
        press(page, "Enter" if truth[text] else "0")
        given[text] = list(truth[text])
    expect(page.locator("#progress")).to_contain_text("90% interval", timeout=FIT)
    expect(page.locator("#progress .band")).to_be_attached()

    given[shown(page)] = []
    press(page, "0")
    skipped = shown(page)
    press(page, "ArrowRight")
    press(page, ",")
    assert shown(page) == skipped

    # One key accepts what is suggested for a search's result.
    page.keyboard.press("/")
    enter(page, "nurse")
    expect(page.locator("#queue-title")).to_contain_text("Search results")
    expect(page.locator("#text mark").first).to_be_visible(timeout=FIT)
    given[shown(page)] = ticked(page).all_text_contents()
    press(page, "Enter")

    page.keyboard.press("*")
    enter(page, "food", "meals")
    expect(page.locator("#list")).to_contain_text("meals")
    expect(page.locator("dialog")).to_be_hidden()
    page.keyboard.press("*")
    enter(page, "second")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    enter(page, "first")
    expect(page.locator("#last")).to_have_text("Merged second theme into first theme")

    page.keyboard.press("=")
    command = page.locator("#handover pre").text_content(timeout=FIT)
    renamed = {"food": "meals", "second theme": "first theme"}
    expected = {text: {renamed.get(one, one) for one in own} for text, own in given.items()}
    labelled = tftm.read_corpus("data.labelled.csv")
    assert [None if own is None else set(own) for own in labelled.labels] == [
        expected.get(text) for text in sample.texts
    ]
    assert "meals" in Path("data.labelled.html").read_text("utf-8")

    assert main(command.split()[1:]) == 0
    counts = {row["label"]: row for row in csv.DictReader(io.StringIO(capsys.readouterr().out))}
    n_meals = sum("meals" in expected.get(text, ()) for text in sample.texts)
    assert int(counts["meals"]["counted"]) == n_meals < int(counts["meals"]["estimate"])
    assert main(["train", "data.labelled.csv", "again.tftm"]) == 0


def test_undone_texts_come_again_as_they_were_ticked(review, visit):
    write(TEXTS, ["alpha", "beta"])
    page, texts = visit(review("--vocabulary=labels.txt").address), []
    for digit in "12":
        texts.append(shown(page))
        page.keyboard.press(digit)
        press(page, "Enter")
    press(page, "ArrowLeft")
    press(page, "ArrowLeft")
    expect(page.locator("#tally")).to_contain_text("0 of 40")
    for text, name in zip(texts, ["alpha", "beta"], strict=True):
        assert (shown(page), ticked(page).all_text_contents()) == (text, [name])
        press(page, "Enter")
    page.keyboard.press("Enter")
    expect(page.locator("#problem")).to_contain_text("No label is ticked")


def test_a_label_is_found_among_thousands_and_text_stays_text(review, visit):
    markup = "😀 <img src=x onerror=alert(1)> </script>"
    write([markup], [f"subject {number}" for number in range(5000)] + ["Émile <b>Zola</b>"])
    page = visit(review("--vocabulary=labels.txt").address)
    enter(page, "zz")
    page.keyboard.press("Escape")
    enter(page, "emi", "sub 4321")
    expect(ticked(page)).to_have_text(["Émile <b>Zola</b>", "subject 4321"])
    assert shown(page) == markup
    page.keyboard.press("Enter")
    expect(page.locator("#last")).to_contain_text(markup)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#text")).to_be_visible()
    page.keyboard.press("0")
    expect(page.locator("#empty")).to_have_text("Every text is labelled or skipped.")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_second_tab_is_shown_the_first_ones_answer(review, visit):
    write(TEXTS, ["alpha", "beta"])
    address = review("--vocabulary=labels.txt").address
    first, second = visit(address), visit(address)
    first.keyboard.press("1")
    press(first, "Enter")
    enter(second, "2")
    expect(second.locator("#problem")).to_contain_text("Another tab has answered")
    expect(ticked(second)).to_have_text(["alpha"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_the_page_stays_on_a_text_that_was_not_saved(review, visit):
    write(TEXTS, ["alpha"])
    process = review("--vocabulary=labels.txt")
    page = visit(process.address)
    press(page, "0")
    text = shown(page)
    import resource

    usual = resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    enter(page, "1")
    expect(page.locator("#problem")).to_contain_text("Not saved")
    assert (shown(page), ticked(page).all_text_contents()) == (text, ["alpha"])
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, usual)
    press(page, "Enter")

    process.kill()
    process.wait()
    page.keyboard.press("0")
    expect(page.locator("#problem")).to_contain_text("does not answer")
    expect(visit(review().address).locator("#tally")).to_contain_text("2 of 40")


def test_a_kill_loses_no_answer_and_leaves_no_process(review):
    write(TEXTS, ["comment", "number"])
    process = review("--vocabulary=labels.txt")
    second = review()
    assert second.wait() == 2 and "another tftm review" in second.stderr.read()

    def call(path, **body):
        return httpx.post(f"{process.address}api/{path}", json=body, trust_env=False).json()

    reply = call("next")
    for _ in range(25):
        reply = call("answer", text=reply["question"]["text"], labels=["number"])
    children = psutil.Process(process.pid).children()
    process.kill()
    process.communicate()  # which returns when no child holds its pipes
    assert children
    process = review()
    assert call("status")["status"]["uses"] == [["number", 25]]
