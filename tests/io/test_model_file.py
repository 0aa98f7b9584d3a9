import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tftm
from tftm.io import model_file
from tftm.runtime.checkpoints import CheckpointFolder
from tftm.runtime.workers import SINGLE_WORKER

STORED = Path(__file__).parents[1] / "data"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model"
    tftm.LabeledLDA(scorer="cosine", sweeps=0).fit(["aa bb", "cc dd"], ["x", "y"]).save(path)
    return path


@given(share=st.floats(0, 1, exclude_max=True))
def test_any_truncation_gives_a_clear_error(saved, share):
    whole, cut = saved.read_bytes(), saved.with_name("cut")
    cut.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(tftm.UserError, match="damaged"):
        tftm.load(cut)


@given(share=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_a_flipped_bit_is_an_error_or_changes_nothing(saved, share, bit):
    changed, path = bytearray(saved.read_bytes()), saved.with_name("flipped")
    changed[int(share * len(changed))] ^= 1 << bit
    path.write_bytes(changed)
    try:
        found = model_file.read_model(path)
    except tftm.UserError as error:
        assert "damaged" in str(error)
    else:
        model_file.write_model(path, found)
        assert path.read_bytes() == saved.read_bytes()


def test_newer_and_missing_files_are_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("tftm.json", json.dumps({"format": model_file.FORMAT + 1}))
    with pytest.raises(tftm.UserError, match="upgrade tftm"):
        tftm.load(tmp_path / "newer")
    with pytest.raises(tftm.UserError, match="No such file"):
        tftm.load(tmp_path / "absent")


def test_a_full_disk_leaves_the_old_file_whole(saved, monkeypatch):
    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    model, before, beside = tftm.load(saved), saved.read_bytes(), set(saved.parent.iterdir())
    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(tftm.UserError, match="No space left"):
        model.save(saved)
    assert saved.read_bytes() == before and set(saved.parent.iterdir()) == beside


@pytest.mark.parametrize("name", ["llda", "dependency", "lda", "cfs", "table", "parts"])
def test_a_stored_model_of_format_1_scores_as_it_did(name, tmp_path):
    expected = json.loads((STORED / "format-1.json").read_text("utf-8"))
    model = tftm.load(STORED / f"format-1-{name}.tftm")
    np.testing.assert_allclose(model.predict_proba(expected["texts"]), expected[name], atol=1e-4)
    model.save(tmp_path / "again")
    assert tftm.load(tmp_path / "again").suggest(expected["texts"]) == model.suggest(
        expected["texts"]
    )


def test_a_format_1_model_of_a_table_takes_its_order_and_keeps_its_names():
    model = tftm.load(STORED / "format-1-table.tftm")
    assert model.classes_.tolist() == ["waiting", "food", "nursing", "cost"]
    assert [row["label"] for row in model.figures_["by_label"]] == model.classes_.tolist()
    assert model.topic_names_[1] == "Meals" and "meals" in dict(model.top_terms("Meals", 3))
    assert model_file.read_summary(STORED / "format-1-table.tftm").labels == model.fitted_.labels


def test_too_little_memory_is_not_damage(saved, monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    monkeypatch.setattr(np, "load", fail)
    with pytest.raises(MemoryError):
        tftm.load(saved)


@pytest.mark.slow
def test_predicting_needs_no_private_part_of_tensorflow():
    script = f"""if True:
        import sys, tensorflow, tftm
        del sys.modules["tensorflow.compiler.tf2xla.python"].xla
        sys.modules["tensorflow.compiler.tf2xla.python.xla"] = None
        assert tftm.load({str(STORED / "format-1-llda.tftm")!r}).explain("cold food")
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_only_a_whole_checkpoint_of_the_same_fit_is_resumed(tmp_path, monkeypatch):
    def remember(identity, value):
        return (
            CheckpointFolder(tmp_path, identity, 0, SINGLE_WORKER)
            .stage("step")
            .remember(lambda: value)
        )

    assert [remember("a", 1), remember("a", 2), remember("b", 3)] == [1, 1, 3]
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    assert remember("a", 4) == 4
    monkeypatch.setattr("tftm.runtime.checkpoints.code_digest", lambda: "another version")
    assert remember("a", 5) == 5


ONE_CORE = """
import logging, os, random, sys, threading, numpy as np, tensorflow as tf
import sklearn.base
tf.constant(1) + 1

def state():
    threads = tf.config.threading.get_intra_op_parallelism_threads()
    root = logging.getLogger()
    draws = random.getstate(), np.random.get_state()[1].tolist()
    return list(root.handlers), root.level, draws, threads

before = state()
import tftm
corpus = tftm.read_corpus(sys.argv[1])
tftm.LabeledLDA(sweeps=10).fit(corpus.texts, corpus.labels).save(sys.argv[2])
assert state() == before
"""


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux's CPU affinity")
@pytest.mark.slow
def test_a_new_process_on_one_core_writes_the_same_file_and_keeps_its_global_state(
    sample, tmp_path
):
    rng, data = np.random.default_rng(0), tmp_path / "data.jsonl"
    with data.open("w") as lines:  # long enough for two shards
        for rows in rng.integers(len(sample), size=(600, 3)):
            labels = sorted({label for row in rows for label in sample.labels[row]})
            print(
                json.dumps({"text": " ".join(sample.texts[row] for row in rows), "labels": labels}),
                file=lines,
            )
    pinned = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])" + ONE_CORE
    with subprocess.Popen([sys.executable, "-c", pinned, data, tmp_path / "theirs"]) as other:
        corpus = tftm.read_corpus(data)
        tftm.LabeledLDA(sweeps=10).fit(corpus.texts, corpus.labels).save(tmp_path / "ours")
    assert other.returncode == 0
    assert (tmp_path / "theirs").read_bytes() == (tmp_path / "ours").read_bytes()
