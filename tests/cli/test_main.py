import errno
import os
import subprocess
import sys
from dataclasses import fields

import pytest

import tftm
from tftm.settings.arguments import CFSSettings, DependencySettings

COMMANDS = [
    "review",
    "serve",
    "train",
    "predict",
    "evaluate",
    "terms",
    "topics",
    "rename",
    "summarize",
    "report",
    "export",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(run, command):
    assert command in run("--help").out
    assert ("DATA" if command == "review" else "MODEL") in run(command, "--help").out


def test_every_setting_and_reading_option_is_a_flag(run):
    text = run("train", "--help").out
    for each in (*fields(DependencySettings), *fields(CFSSettings), *fields(tftm.ReadOptions)):
        assert f"--{each.name.replace('random_state', 'seed')} " in text.replace("\n", " ")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit sample m", "invalid choice: 'fit'"),
        ("train sample", "required: MODEL"),
        ("train sample m --sweep=3", "is it --sweeps?"),
        ("train sample m --sweeps=many", "--sweeps: invalid int"),
        ("train sample m --alpha=0", "--alpha must be a number from"),
        ("train sample m --beta=nan", "--beta must be a number from"),
        ("train sample m --seed=-1", "--seed must be a whole number"),
        ("train sample m --language=elvish", "'elvish' is not known"),
        ("train sample m --match_prefixes=maybe", "true or false"),
        ("train sample m --n_topics=3", "--n_topics does not apply to --method=llda"),
        ("train sample m --method=lda --scorer=cosine", "--scorer does not apply"),
        ("train sample m --method=prior --n_label_topics=3", "only to dependency"),
        ("train sample m --method=lda --seed_words=food", "must look like"),
        ("train sample m --held_out=sample", "needs --logdir"),
        ("train nothing.csv m", "no file or folder 'nothing.csv'"),
        ("predict m", "either DATA or --text"),
        ("predict m sample --text=a", "either DATA or --text"),
        ("predict m sample --top_k=0", "from 1 up"),
        ("predict m sample --threshold=50", "from 0 to 1"),
        ("predict m sample --output=a.pdf", "end --output with"),
        ("predict m sample --output=a.csv --format=jsonl", "does not fit"),
        ("report m sample notes.csv", "must end with .html"),
        ("rename m Food", "expected TOPIC=NAME"),
    ],
)
def test_a_mistake_is_one_line_that_names_it(refused, command, message):
    assert message in refused(*command.split())
    assert not os.listdir()


def test_help_terms_and_mistyped_paths_need_no_heavy_library(model, tmp_path):
    script = """if True:
        import sys
        from tftm.cli.main import main
        model = sys.argv[1]
        for argv in (["--help"], ["terms", model, "--label=food"]):
            assert main(argv) == 0
        for argv in (["terms", "typo"], ["export", "typo", "x"], ["rename", "typo", "0=a"],
                     ["train", "typo", "x"], ["train", "sample", "x", "--text_column=typo"]):
            assert main(argv) == 2
        for command, *rest in (["predict"], ["evaluate"], ["topics"], ["summarize"],
                               ["report", "x.html"]):
            assert main([command, "typo", "sample", *rest]) == 2
            assert main([command, model, "typo", *rest]) == 2
        assert not {"tensorflow", "sklearn", "scipy"} & set(sys.modules)
    """
    root = os.path.dirname(tftm.__path__[0])
    environment = os.environ | {"PYTHONPATH": root}
    subprocess.run([sys.executable, "-c", script, model], check=True, cwd=tmp_path, env=environment)


@pytest.mark.slow
def test_a_closed_pipe_ends_quietly_and_tensorflow_says_nothing(model, rows, write, tmp_path):
    data = tmp_path / write(rows * 10)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    command = [sys.executable, "-m", "tftm", "predict", model, data, "--format=jsonl"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        assert process.stdout.readline().startswith(b'{"id": 1, ')
        process.stdout.close()
        [notice] = process.stderr.read().splitlines()
        assert notice.endswith(b"text from 'text'") and process.wait() == 0


@pytest.mark.parametrize(
    ("error", "message"),
    [(MemoryError(), "out of memory"), (OSError(errno.ENOSPC, "No space left"), "No space left")],
)
def test_running_out_of_memory_or_disk_is_one_line(refused, model, monkeypatch, error, message):
    def fail(*_):
        raise error

    monkeypatch.setattr("tftm.cli.terms.print_table", fail)
    assert message in refused("terms", model)
