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


@pytest.mark.slow
def test_ops_run_on_the_cpu_whatever_the_default_device(tmp_path, monkeypatch):
    monkeypatch.setenv("TF_CPP_MIN_LOG_LEVEL", "0")
    command = [sys.executable, "-c", ELSEWHERE, tmp_path / "model"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "device:CPU:0" in log
    assert not [line for line in log.splitlines() if "device:CPU:1" in line]
