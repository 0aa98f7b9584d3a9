import json
import re
import shutil

import pytest

import tftm
from tftm.report.page import render


@pytest.fixture(scope="package")
def contents_of():
    def read(report):
        return json.loads(re.search(r'type="application/json">(.*?)</script>', report.html)[1])

    return read


@pytest.fixture(scope="package")
def corpus(sample):
    """The sample, then a text with a name, a mislabelled one, and some that resemble markup."""
    extra = [
        ("Zebulon Quackenbush said that the soup was cold.", ["seen once"]),
        ("The food was cold, and the meals and the menu were tasteless food.", ["cost"]),
        *[
            (f"😀😀 </script><script>alert({n})</script> <!-- <img src=x> giraffe $data", [label])
            for n in range(3)
            for label in ["<script>alert('label')</script>"]
        ],
        *[(f"الطعام بارد جدا {n} 食事が冷たい", ["طعام 食事 Émile"]) for n in range(3)],
    ]
    texts, labels = zip(*extra, strict=True)
    return [*sample.texts, *texts], [*sample.labels, *labels]


@pytest.fixture(scope="package")
def model(corpus):
    return tftm.LabeledLDA(sweeps=20, extra_stop_words=["Rumpelstiltskin"]).fit(*corpus)


@pytest.fixture(scope="package")
def quoting_report(model, corpus):
    rows = range(len(corpus[0]))
    wards = [("<b>east</b>", "west")[row % 2] for row in rows]
    dates = [f"2024-{1 + row % 5:02}-15" for row in rows]
    return tftm.Report(
        model, *corpus, by=wards, by_name="<i>ward", dates=dates, examples=3,
        data_name="/home/zebedee/comments.csv", model_name=r"C:\Users\zebedee\wards.tftm",
    )  # fmt: skip


@pytest.fixture(scope="package")
def estimating_report(model, corpus):
    """Of new, half-labelled texts, in 14 groups whose long names differ only at the end."""
    texts = [f"{text} giraffe" for text in corpus[0][:280]]
    labels = corpus[1][:140] + [None] * 140
    wards = [
        f"Community and specialist services for older people, site {n % 14}" for n in range(280)
    ]
    dates = [None, "2023-12-01", *(f"2024-{(1, 2, 4, 5)[n % 4]:02}-15" for n in range(278))]
    return tftm.Report(model, texts, labels, by={"site": wards}, dates=dates)


@pytest.fixture
def crowded(quoting_report, contents_of):
    """Makes the report's page with more labels, which have counts and places on the map."""

    def page_with(names):
        contents = contents_of(quoting_report)
        first = len(contents["items"])
        contents["items"] += [contents["items"][0] | {"name": name} for name in names]
        for number in range(first, len(contents["items"])):
            contents["groups"][0]["counts"][number] = [1, 1, 1, 1]
        n_places = min(100, len(contents["items"]))
        contents["map"] = [[n, n % 7 / 6, n % 11 / 10, n % 8, None] for n in range(n_places)]
        return render(contents)

    return page_with


@pytest.fixture(scope="package")
def topic_model(sample):
    return tftm.LDA(n_topics=5, sweeps=20).fit(sample.texts).rename({1: "meals"})


FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")  # or its event loop would outlast these tests, and block others
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, and fails the test on any console message, dialog or further request."""
    page, path, faults = browser.new_page(), tmp_path / "report.html", []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda sent: sent.url.startswith(path.as_uri()) or faults.append(sent.url))

    def go(html, width=1280, address=""):
        path.write_text(html, "utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri() + address)
        return page

    yield go
    page.close()
    assert not faults
