import hashlib
import os
import subprocess
import sys
from pathlib import Path

import platformdirs
import pytest

from tftm.errors import UserError
from tftm.runtime.files import is_untouched, replacing_output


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


@pytest.fixture
def state(tmp_path, monkeypatch):
    folder = tmp_path / "state"
    monkeypatch.setattr(platformdirs, "user_state_path", lambda _: folder)
    return folder


def test_an_untouched_output_is_replaced_whatever_its_time_and_spelling(tmp_path, monkeypatch):
    output = tmp_path / "out.csv"
    write(output, "old")
    os.utime(output, (10**9, 10**9))
    monkeypatch.chdir(tmp_path)
    write("out.csv", "new")
    assert output.read_text() == "new"


def test_an_edit_that_keeps_the_size_and_time_is_not_replaced(tmp_path):
    output = tmp_path / "out.csv"
    write(output, "food")
    before = output.stat()
    output.write_text("cost")
    os.utime(output, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(UserError, match="--overwrite"):
        write(output, "new")
    assert output.read_text() == "cost"


def test_the_record_of_an_output_holds_only_hashes(tmp_path, state):
    output = tmp_path / "patients.csv"
    write(output, "private")
    [record] = (state / "outputs").iterdir()
    assert record.name == hashlib.sha256(bytes(output.resolve())).hexdigest()
    assert record.read_bytes() == hashlib.sha256(b"private").digest()


def test_an_unwritable_state_folder_only_makes_an_output_harder_to_replace(tmp_path, state):
    state.write_text("A file is in the folder's place.")
    output = tmp_path / "out.csv"
    write(output, "old")
    with pytest.raises(UserError, match="--overwrite"):
        write(output, "new")
    write(output, "new", overwrite=True)
    assert output.read_text() == "new"


def test_an_output_is_written_for_a_user_without_a_home_folder(tmp_path, monkeypatch):
    def no_home(_):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.setattr(platformdirs, "user_state_path", no_home)
    write(tmp_path / "out.csv", "old")
    assert not is_untouched(tmp_path / "out.csv")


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
    contents = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert contents == {"out.csv": "old", "out (2).csv": "mine", "out (3).csv": "new"}
    assert is_untouched(tmp_path / "out.csv") and is_untouched(tmp_path / "out (3).csv")


def test_an_output_that_is_saved_during_the_run_costs_neither_version(tmp_path):
    with pytest.raises(UserError, match="changed"), replacing_output(tmp_path / "a.csv") as scratch:
        scratch.write_text("new")
        (tmp_path / "a.csv").write_text("mine")
    contents = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert contents == {"a.csv": "mine", "a (2).csv": "new"}
