"""Runs each page's Python examples and `tftm` commands, in order, in an empty folder."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from tftm.cli.main import main
from tftm.errors import UserError

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    for language, code in re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M
    ):
        if language == "python":
            yield code
        else:
            commands = (
                line.partition(" > ")[0] for line in code.splitlines() if line.startswith("tftm ")
            )
            yield from (shlex.split(command, comments=True)[1:] for command in commands)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=() if page == PAGES[0] else pytest.mark.slow)
        for page in PAGES
        if list(examples(page))
    ],
)
def test_examples_run(page, sample, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    # The reader's own files, which the pages speak of.
    table = pd.DataFrame({"Comment": sample.texts, "Themes": map(";".join, sample.labels)})
    table.to_excel("comments.xlsx", index=False)
    table[["Comment"]].to_json("new.jsonl.gz", orient="records", lines=True)
    for themes in re.findall(r"^```csv\n(theme,.*?)^```", page.read_text("utf-8"), re.S | re.M):
        Path("themes.csv").write_text(themes, "utf-8")
    names = {}
    for example in examples(page):
        try:
            status = exec(example, names) if isinstance(example, str) else main(example)
            error = capsys.readouterr().err
        except UserError as refusal:
            status, error = 2, str(refusal)
        if "nltk.downloader" in error:
            pytest.skip(error)
        assert not status, error


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
