"""ONNX Runtime behind one class. This module alone knows providers, threads and arenas."""

import threading
from collections.abc import Sequence
from typing import Any, Literal
from weakref import WeakValueDictionary

import numpy as np
import onnxruntime as ort

from sfumato_models.errors import DeviceError, InvalidModelError
from sfumato_models.files import StoredFile
from sfumato_models.runtime.cores import available_cores, threads_for_this_call
from sfumato_models.runtime.tensors import Tensors, TensorSpec

Device = Literal["cpu", "cuda"]

_PROVIDERS: dict[Device, str] = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_DTYPES = {"float": "float32", "double": "float64", "string": "object"}


def resolve_device(requested: Device | Literal["auto"]) -> Device:
    """The device to run on. Raises `DeviceError` when CUDA is demanded and not in effect."""
    present = _PROVIDERS["cuda"] in ort.get_available_providers()
    if requested == "cuda" and not present:
        raise DeviceError("CUDA was asked for, but onnxruntime-gpu is not installed.")
    return "cuda" if present and requested != "cpu" else "cpu"


class OnnxGraph:
    """A loaded graph, safe to run from many threads. Get one from `load_graph`."""

    def __init__(self, file: StoredFile, device: Device) -> None:
        self.provider = _PROVIDERS[device]
        self._file = file
        # ONNX Runtime fixes the thread count at load, so each count in use has its own session.
        counts = {1} if device == "cuda" else {1, available_cores()}
        self._sessions = {threads: self._open(threads) for threads in counts}
        self.inputs = [_spec(value) for value in self._sessions[1].get_inputs()]
        self.outputs = [_spec(value) for value in self._sessions[1].get_outputs()]

    def run(self, feeds: Tensors, outputs: Sequence[str] | None = None) -> Tensors:
        names = list(outputs or (spec.name for spec in self.outputs))
        session = self._sessions.get(threads_for_this_call(), self._sessions[1])
        return dict(zip(names, session.run(names, feeds), strict=True))

    def _open(self, threads: int) -> ort.InferenceSession:
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            session = ort.InferenceSession(self._file.path, options, providers=[self.provider])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InvalidModelError(f"ONNX Runtime cannot load the graph: {error}") from error
        if self.provider not in session.get_providers():
            raise DeviceError(f"{self.provider} is installed but did not start.")
        return session


_graphs: WeakValueDictionary[tuple[str, Device], OnnxGraph] = WeakValueDictionary()
_loading = threading.Lock()


def load_graph(file: StoredFile, device: Device) -> OnnxGraph:
    """Load a graph, or share the copy that another model already holds."""
    with _loading:
        graph = _graphs.get((file.sha256, device))
        if graph is None:
            graph = _graphs[file.sha256, device] = OnnxGraph(file, device)
        return graph


def _spec(value: Any) -> TensorSpec:
    element = value.type.removeprefix("tensor(").removesuffix(")")
    shape = tuple(size if isinstance(size, int) else -1 for size in value.shape)
    return TensorSpec(value.name, np.dtype(_DTYPES.get(element, element)), shape)
