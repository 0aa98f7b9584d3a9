import subprocess
import sys
import threading

import numpy as np
import pytest
import tensorflow as tf

import tftm
from tftm.errors import UserError
from tftm.runtime import threads
from tftm.sampling import sweep
from tftm.sampling.open_layout import OpenLayout

TEXTS = ["goal ball team", "ball team coach", "vote law party", "law party seat"] * 10


@pytest.fixture
def pools(monkeypatch):
    """The size of each pool of threads that is started, on a machine of 8 cores."""
    sizes, start = [], threads.ThreadPoolExecutor
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.setattr(
        threads, "ThreadPoolExecutor", lambda size, *more: sizes.append(size) or start(size, *more)
    )
    return sizes


@pytest.mark.slow
def test_n_jobs_bounds_the_sampler_and_leaves_the_model_alone(pools, monkeypatch, tmp_path):
    monkeypatch.setattr(OpenLayout, "work_for_shards", (1, 1))
    at_once, run = [], sweep._run_sweeps
    monkeypatch.setattr(
        sweep, "_run_sweeps", lambda *given: run(*given) or at_once.append(given[-1])
    )
    models = []
    for n_jobs, cores in [(1, 1), (None, 4)]:
        models.append(tftm.LDA(n_topics=3, sweeps=4, n_jobs=n_jobs).fit(TEXTS))
        assert set(at_once) == {cores}
        assert max(pools, default=1) == cores
        at_once.clear()
    np.testing.assert_array_equal(*(model.components_ for model in models))
    assert models[0].perplexity_curve_ == models[1].perplexity_curve_
    models[0].save(tmp_path / "model")
    assert tftm.load(tmp_path / "model").n_jobs is None
    assert tf.config.threading.get_intra_op_parallelism_threads() == 0


def test_scoring_keeps_to_n_jobs(pools, monkeypatch):
    model = tftm.LabeledLDA(scorer="cosine", sweeps=2).fit(TEXTS, list("aabb") * 10)
    monkeypatch.setattr("tftm.tensors.graphs._FLOATS_PER_BATCH", 10)
    for n_jobs in (1, 3):
        model.set_params(n_jobs=n_jobs).predict(TEXTS), model.suggest(TEXTS)
        assert max(pools, default=1) == n_jobs


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2", True])
def test_a_bad_n_jobs_is_refused(n_jobs):
    with pytest.raises(UserError, match="n_jobs must be a number of cores"):
        tftm.LDA(n_jobs=n_jobs).fit(TEXTS)


@pytest.mark.slow
def test_the_default_model_on_one_core_starts_no_thread_and_is_the_same(monkeypatch):
    def scores(n_jobs):
        model = tftm.LabeledLDA(sweeps=4, n_jobs=n_jobs)
        return model.fit(TEXTS, [["a"], ["a", "b"], ["b"], ["c"]] * 10).predict_proba(TEXTS)

    usual = scores(None)
    monkeypatch.setattr(threading.Thread, "start", None)
    np.testing.assert_array_equal(scores(1), usual)


@pytest.mark.slow
def test_the_command_sizes_tensorflows_pools(tmp_path):
    program = (
        "import sys, tensorflow as tf; from tftm.cli.main import main; main(sys.argv[1:]);"
        "print(tf.config.threading.get_intra_op_parallelism_threads())"
    )
    flags = ("--n_jobs=1", "--scorer=cosine", "--sweeps=2")
    command = [sys.executable, "-c", program, "train", "sample", tmp_path / "model", *flags]
    assert subprocess.run(command, capture_output=True, text=True).stdout.split()[-1] == "1"
