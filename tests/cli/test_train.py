import errno
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import tftm
from tftm.runtime.checkpoints import Checkpoints

LONG = ("--scorer=cosine", "--sweeps=300", "--checkpoint_seconds=0")


def test_the_default_run_gives_a_summary_and_honest_figures(run, model):
    result = run("train", "sample", "model")
    assert "Documents: 289" in result.err and "mean nothing" in result.err
    figures = tftm.load("model").figures_
    assert f"{figures['micro_f1']:.3f}" in result.out and "cleanliness" in result.out
    assert os.listdir() == ["model"]
    assert Path("model").read_bytes() == model.read_bytes()


def test_flags_become_settings(train, rows):
    flags = "--method=prior --seed 7 --match-prefixes=false --extra_stop_words=ward,bed --beta=0.5"
    train(rows, *flags.split())
    model = tftm.load("model")
    wanted = {"n_label_topics": 1, "random_state": 7, "match_prefixes": False, "beta": 0.5}
    assert wanted.items() <= model.get_params().items()
    assert isinstance(model, tftm.DependencyLDA) and "bed" not in model.terms_


def test_cfs_names_its_topics_after_their_anchors(run):
    flags = ("--method=cfs", "--nonouns_only", "--topic_counts=2,3", "--sweeps=10")
    result = run("train", "sample", "model", *flags)
    assert all(name in result.out for name in tftm.load("model").topic_names_)
    assert run("predict", "model", "--text=The nurse brought food", "--explain").out


def test_rare_and_unusable_labels_are_named(train, rows):
    err = train([*rows, ("The chaplain visited", "faith"), ("", "silent")]).err
    assert "too few examples to rely on (under 10): 'faith', 'silent'" in err
    assert "may be empty: 'silent'" in err


@pytest.mark.slow
def test_a_killed_run_resumes_and_ends_with_the_same_model(run, tmp_path, monkeypatch):
    root = os.path.dirname(tftm.__path__[0])
    command = [sys.executable, "-m", "tftm", "train", "sample", tmp_path / "model", *LONG]
    with subprocess.Popen(command, cwd=root, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(tmp_path.glob("*/*.checkpoint")):
            time.sleep(0.002)
        process.kill()
    assert os.listdir() == ["model.checkpoints"]

    found, load = [], Checkpoints.load
    monkeypatch.setattr(Checkpoints, "load", lambda self: found.append(load(self)) or found[-1])
    assert "resuming" in run("train", "sample", "model", *LONG).err
    assert found[0] is not None and os.listdir() == ["model"]
    run("train", "sample", "unbroken", *LONG, "--checkpoint_dir=")
    assert Path("model").read_bytes() == Path("unbroken").read_bytes()


def test_ctrl_c_is_one_line_and_a_finished_run_clears_what_it_left(run, monkeypatch):
    save = Checkpoints.save_if_due

    def interrupt(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "save_if_due", interrupt)
        err = run("train", "sample", "model", *LONG, status=130).err
    assert err.endswith("\ntftm: interrupted; the same command will resume\n")
    Path(".model.0123abcd.part").write_text("what a kill during save leaves")
    run("train", "sample", "model", "--scorer=cosine", "--sweeps=10")
    assert os.listdir() == ["model"]


def test_a_full_disk_leaves_the_old_model(refused, model, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("model").write_bytes(model.read_bytes())
    monkeypatch.setattr(os, "fsync", fail)
    assert "No space left" in refused("train", "sample", "model", "--scorer=cosine", "--sweeps=10")
    assert os.listdir() == ["model"] and Path("model").read_bytes() == model.read_bytes()


def test_a_bad_destination_is_refused_before_training(refused, write, rows, monkeypatch):
    monkeypatch.setattr(tftm.LabeledLDA, "fit", None)
    data, other = write(rows), write(rows, "other.csv")
    assert "also an input" in refused("train", data, f"./{data}")
    assert "--overwrite" in refused("train", data, other)
    assert "does not exist" in refused("train", data, "nowhere/model")
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    assert "not writable" in refused("train", data, "model")
    assert Path(data).read_bytes() == Path(other).read_bytes()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sample m --method=lda --n_topics=auto", "n_topics auto"),
        ("sample m --method=prior --scorer=cosine", "Prior-LDA"),
        ("sample m --scorer=cosine --token_weighting=cf", "CF token weights"),
        ("- m --method=lda", "standard input"),
    ],
)
def test_what_several_workers_cannot_do_is_refused_before_joining(
    refused, monkeypatch, command, message
):
    config = {"cluster": {"worker": ["a", "b"]}, "task": {"type": "worker", "index": 0}}
    monkeypatch.setenv("TF_CONFIG", json.dumps(config))
    monkeypatch.setattr("tftm.cluster.join", None)
    assert message in refused("train", *command.split())


def test_a_name_in_one_text_is_in_no_default_output(train, run, rows):
    planted = [*rows, ("Zbigniewicz Zbigniewicz was rude, said the nurse", "complaint")]
    trained = train(planted, "--logdir=curves", "--held_out=sample")
    events = b"".join(path.read_bytes() for path in Path("curves").rglob("events*")).lower()
    assert b"complaint: " in events and b"held_out" in events and b"zbigniew" not in events
    shown = [run("terms", "model", f"--format={form}").out for form in ("table", "csv", "json")]
    assert "zbigniew" not in "".join([*shown, trained.out, trained.err]).lower()
    assert "zbigniew" in run("terms", "model", "--min_documents=1").out.lower()
