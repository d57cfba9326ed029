"""ONNX Runtime behind one class. This module alone knows providers, threads and arenas."""

import ctypes
import logging
import platform
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal
from weakref import WeakValueDictionary

import numpy as np
import onnxruntime as ort

from sfumato_models.errors import DeviceError, InvalidModelError
from sfumato_models.files import StoredFile
from sfumato_models.runtime.cores import available_cores, threads_for_this_call
from sfumato_models.runtime.tensors import Tensors, TensorSpec

Device = Literal["cpu", "cuda"]

_log = logging.getLogger(__name__)

_PROVIDERS: dict[Device, str] = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_PROVIDER_OPTIONS: dict[Device, dict[str, str]] = {
    "cpu": {},
    "cuda": {
        # The default tries every algorithm again for each new batch size.
        "cudnn_conv_algo_search": "HEURISTIC",
        # A version answers the same on any device, and TF32 keeps only three digits.
        "use_tf32": "0",
    },
}
_DTYPES = {"float": "float32", "double": "float64", "string": "object"}
_FATAL_ONLY = 4


def resolve_device(requested: Device | Literal["auto"]) -> Device:
    """The device to run on. Raises `DeviceError` when CUDA is demanded and not in effect."""
    if requested == "cpu":
        return "cpu"
    if _PROVIDERS["cuda"] not in ort.get_available_providers():
        if requested == "cuda":
            raise DeviceError("CUDA was asked for, but onnxruntime-gpu is not installed.")
        return "cpu"
    try:
        _try_cuda()
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        reason = f"onnxruntime-gpu is installed, but CUDA does not work here. {error}"
        if requested == "cuda":
            raise DeviceError(reason) from error
        _log.warning("Running on the CPU: %s", reason)
        return "cpu"
    return "cuda"


def _try_cuda() -> None:
    """Run a convolution, which takes a driver, a GPU, CUDA's libraries and cuDNN."""
    from sfumato_models.graphs.builder import GraphBuilder

    one = np.ones((1, 1, 1, 1), np.float32)
    graph = GraphBuilder("probe")
    result = graph.op("Conv", graph.input("one", np.float32, one.shape), one)
    graph.output("result", result, np.float32, one.shape)
    _open(graph.model().SerializeToString(), "cuda", threads=1).run(None, {"one": one})


class OnnxGraph:
    """A loaded graph, safe to run from many threads. Get a file's from `load_graph`."""

    def __init__(self, model: Path | bytes, device: Device, *, one_thread: bool = False) -> None:
        self.provider = _PROVIDERS[device]
        # ONNX Runtime fixes the thread count at load, so each count in use has its own session.
        counts = {1} if one_thread or device == "cuda" else {1, available_cores()}
        self._sessions = {threads: _open(model, device, threads) for threads in counts}
        self.inputs = [_spec(value) for value in self._sessions[1].get_inputs()]
        self.outputs = [_spec(value) for value in self._sessions[1].get_outputs()]

    def run(self, feeds: Tensors, outputs: Sequence[str] | None = None) -> Tensors:
        names = list(outputs or (spec.name for spec in self.outputs))
        session = self._sessions.get(threads_for_this_call(), self._sessions[1])
        return dict(zip(names, session.run(names, feeds), strict=True))


_graphs: WeakValueDictionary[tuple[str, Device], OnnxGraph] = WeakValueDictionary()
_loading = threading.Lock()
_arena = threading.Event()


def load_graph(file: StoredFile, device: Device) -> OnnxGraph:
    """Load a graph, or share the copy that another model already holds."""
    with _loading:
        graph = _graphs.get((file.sha256, device))
        if graph is None:
            graph = _graphs[file.sha256, device] = OnnxGraph(file.path, device)
            if platform.libc_ver()[0] == "glibc":
                # Loading copies the weights several times, and glibc would keep what was freed.
                ctypes.CDLL(None).malloc_trim(0)
        return graph


def use_memory_arena() -> None:
    """Let graphs loaded from now on keep the most memory they ever needed, to allocate faster."""
    _arena.set()


def _open(model: Path | bytes, device: Device, threads: int) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = _arena.is_set()
    options.log_severity_level = _FATAL_ONLY  # errors are raised as well
    # Threads spin between the steps of a run, and rest between runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    provider = _PROVIDERS[device]
    if device == "cuda":
        ort.preload_dlls()  # finds CUDA and cuDNN where pip installs them
    try:
        session = ort.InferenceSession(
            model, options, [(provider, _PROVIDER_OPTIONS[device])], enable_fallback=False
        )
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise InvalidModelError(f"ONNX Runtime cannot load the graph: {error}") from error
    # With a library missing, ONNX Runtime takes the CPU and raises nothing.
    if provider not in session.get_providers():
        raise DeviceError(f"{provider} did not start. Check the NVIDIA driver, CUDA and cuDNN.")
    return session


def _spec(value: Any) -> TensorSpec:
    element = value.type.removeprefix("tensor(").removesuffix(")")
    try:
        dtype = np.dtype(_DTYPES.get(element, element))
    except (TypeError, ValueError) as error:
        raise InvalidModelError(
            f"{value.name} is a {value.type}. Only tensors of numbers or text can be served."
        ) from error
    shape = tuple(size if isinstance(size, int) else -1 for size in value.shape)
    return TensorSpec(value.name, dtype, shape)
