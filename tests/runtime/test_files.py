import os
import subprocess
import sys
from pathlib import Path

import pytest

from tftm.errors import UserError
from tftm.runtime.files import replacing_output


def write(path, text, **arguments):
    with replacing_output(path, **arguments) as scratch:
        scratch.write_text(text)


def test_overwrite_lifts_the_rule_but_not_for_an_input(tmp_path):
    page = tmp_path / "index.html"
    page.write_text("mine")
    with pytest.raises(UserError, match="--overwrite"):
        write(page, "new")
    with pytest.raises(UserError, match="also an input"):
        write(page, "new", inputs=[page], overwrite=True)
    assert page.read_text() == "mine"
    write(page, "new", overwrite=True)
    write(page, "newer")
    assert page.read_text() == "newer"


KILLED = """
import os, sys
from tftm.corpus import Source
from tftm.io.writers.suggestions import write_suggestions

with Source("sample") as source, write_suggestions(source, sys.argv[1]) as writer:
    for record in source:
        writer.write(record, [], [])
    os._exit(9)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_what_a_kill_leaves_is_private_and_the_next_run_removes_it(tmp_path, name):
    output, environment = tmp_path / name, os.environ | {"TMPDIR": str(tmp_path)}
    assert subprocess.call([sys.executable, "-c", KILLED, output], env=environment) == 9
    [left] = tmp_path.iterdir()
    assert left.stat().st_mode & 0o077 == 0
    write(output, "whole")
    assert list(tmp_path.iterdir()) == [output]
    (tmp_path / "plain").touch()
    assert output.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_locked_output_stays_and_the_result_goes_beside_it(tmp_path, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Access is denied")

    write(tmp_path / "out.csv", "old")
    (tmp_path / "out (2).csv").write_text("mine")
    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(UserError, match=r"another program.*out \(3\)\.csv"):
        write(tmp_path / "out.csv", "new")
    found = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert found == {"out.csv": "old", "out (2).csv": "mine", "out (3).csv": "new"}


def test_an_output_that_is_saved_during_the_run_costs_neither_version(tmp_path):
    with pytest.raises(UserError, match="changed"), replacing_output(tmp_path / "a.csv") as scratch:
        scratch.write_text("new")
        (tmp_path / "a.csv").write_text("mine")
    found = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert found == {"a.csv": "mine", "a (2).csv": "new"}
