import math
import os
import subprocess
import sys

import onnx
import pillow_heif
import pytest
from PIL import AvifImagePlugin

from sfumato_models.errors import DeviceError, InvalidModelError
from sfumato_models.files import StoredFile
from sfumato_models.runtime import onnx as runtime
from sfumato_models.runtime.cores import (
    available_cores,
    cpu_quota,
    map_on_cores,
    threads_for_this_call,
)
from sfumato_models.runtime.onnx import load_graph, resolve_device

without_cuda = pytest.mark.skipif(resolve_device("auto") == "cuda", reason="CUDA works here")


def stored(folder, graph):
    path = folder / "model.onnx"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 17]> {graph}'), path)
    return StoredFile.at(path)


@pytest.fixture
def idle_cuda_provider(monkeypatch):
    """As with onnxruntime-gpu on a machine without CUDA: listed, and never in effect."""
    listed = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(runtime.ort, "get_available_providers", lambda: listed)


@without_cuda
def test_cuda_fails_when_it_is_not_there():
    with pytest.raises(DeviceError, match="onnxruntime-gpu"):
        resolve_device("cuda")


@without_cuda
@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.usefixtures("idle_cuda_provider")
def test_a_provider_that_does_not_start_fails_cuda_and_sends_auto_to_the_cpu(caplog):
    assert resolve_device("auto") == "cpu"
    assert "did not start" in caplog.text
    with pytest.raises(DeviceError, match="did not start"):
        resolve_device("cuda")


def test_models_share_a_graph_with_the_same_content(tmp_path):
    file = stored(tmp_path, "negate (float[n] x) => (float[n] y) { y = Neg(x) }")
    assert load_graph(file, "cpu") is load_graph(StoredFile.at(file.path), "cpu")


def test_a_file_that_is_no_graph_fails_cleanly(tmp_path):
    (tmp_path / "model.onnx").write_text("not a graph")
    with pytest.raises(InvalidModelError, match="cannot load"):
        load_graph(StoredFile.at(tmp_path / "model.onnx"), "cpu")


def test_an_output_that_is_no_tensor_is_named(tmp_path):
    graph = "wrap (float[n] x) => (seq(float[n]) rows) { rows = SequenceConstruct(x) }"
    with pytest.raises(InvalidModelError, match="rows is a seq"):
        load_graph(stored(tmp_path, graph), "cpu")


# In a process of its own, since what earlier tests freed changes what the allocator keeps.
_MB_KEPT_AFTER_MIXED_SHAPES = """
import pathlib, sys, numpy, psutil
from sfumato_models.files import StoredFile
from sfumato_models.runtime.onnx import load_graph, use_memory_arena
if sys.argv[2] == "True":
    use_memory_arena()
graph = load_graph(StoredFile.at(pathlib.Path(sys.argv[1])), "cpu")
before = psutil.Process().memory_info().rss
for rows in (4000, 6000, 10, 5000):  # up to 144 MB inside the graph
    graph.run({"x": numpy.ones((rows, 1), numpy.float32)})
print((psutil.Process().memory_info().rss - before) >> 20)
"""


@pytest.mark.parametrize("arena", [False, True])
def test_only_the_arena_keeps_the_memory_of_large_inputs(tmp_path, arena):
    body = "{ t = Transpose(x) square = Add(x, t) y = ReduceSum(square) }"
    file = stored(tmp_path, f"g (float[n, 1] x) => (float[1, 1] y) {body}")
    command = [sys.executable, "-c", _MB_KEPT_AFTER_MIXED_SHAPES, file.path, str(arena)]
    assert (int(subprocess.check_output(command)) > 50) == arena


def test_onnx_runtime_is_told_to_send_no_telemetry():
    code = "import os, sfumato_models.runtime; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    environment = {name: value for name, value in os.environ.items() if "ORT_" not in name}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"1"


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 1.5),
        ({"cpu.max": "max 100000\n"}, math.inf),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, math.inf),
        ({}, math.inf),
    ],
)
def test_a_container_quota_is_read(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert cpu_quota(tmp_path) == cores


def test_image_decoders_are_told_the_thread_budget():
    import sfumato_models.inputs.images  # noqa: F401

    assert pillow_heif.options.DECODE_THREADS <= AvifImagePlugin.DEFAULT_MAX_THREADS
    assert available_cores() == AvifImagePlugin.DEFAULT_MAX_THREADS


def test_a_lone_call_gets_all_cores_and_mapped_calls_one_each():
    assert threads_for_this_call() == available_cores()
    results = map_on_cores(lambda item: (item, threads_for_this_call()), range(50))
    assert list(results) == [(item, 1) for item in range(50)]
