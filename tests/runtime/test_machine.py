import subprocess
import sys
import threading

import pytest

from tftm.runtime import memory, threads

ELSEWHERE = """
import sys, tensorflow as tf
[cpu] = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
import tftm
texts, labels = ["goal ball", "ball team", "vote law", "law party"] * 2, list("aabb") * 2
tf.debugging.set_log_device_placement(True)
with tf.device("/CPU:1"):  # stands in for a GPU, which TensorFlow would prefer in the same way
    tftm.LabeledLDA(sweeps=2).fit(texts, labels).save(sys.argv[1])
    model = tftm.load(sys.argv[1])
    model.explain("goal"), model.transform(texts), model.perplexity(texts), model.components_
    model.top_terms("a"), tftm.Report(model, texts, labels, examples=1)
"""


def test_a_containers_limit_counts(tmp_path, monkeypatch):
    (tmp_path / "v2").write_text("max\n")
    (tmp_path / "v1").write_text("1000000\n")
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", [tmp_path / "v2", tmp_path / "v1"])
    assert memory.machine_bytes() == 1_000_000


@pytest.mark.parametrize(("cores", "shares"), [(1, 1), (3, 1), (4, 2), (9, 4)])
def test_nested_pools_share_out_the_cores(cores, shares, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: cores)

    def inner(_):
        names = threads.map_in_threads(lambda _: threading.current_thread().ident, range(20))
        return threads.n_cores(), len(set(names))

    for allowed, used in threads.map_in_threads(inner, range(2)):
        assert used <= allowed == shares


@pytest.mark.parametrize(
    ("n_jobs", "cores"), [(None, 8), (-1, 8), (-2, 7), (-20, 1), (1, 1), (3, 3), (20, 8)]
)
def test_n_jobs_counts_as_in_scikit_learn(n_jobs, cores, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    together = threading.Barrier(cores, timeout=60)

    def meet(_):
        together.wait()
        return threading.get_ident()

    with threads.using_cores(n_jobs):
        assert len(set(threads.map_in_threads(meet, range(3 * cores)))) == cores
        with threads.using_cores(-1):
            assert threads.n_cores() == cores
    assert threads.n_cores() == 8


@pytest.mark.slow
def test_ops_run_on_the_cpu_whatever_the_default_device(tmp_path, monkeypatch):
    monkeypatch.setenv("TF_CPP_MIN_LOG_LEVEL", "0")
    command = [sys.executable, "-c", ELSEWHERE, tmp_path / "model"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "device:CPU:0" in log
    assert not [line for line in log.splitlines() if "device:CPU:1" in line]
