"""Knows the model formats that we do not run, so that a refusal can say what to do."""

from pathlib import PurePosixPath

from sfumato_models.errors import InvalidModelError
from sfumato_models.inputs.file import InputFile

_PICKLE_SIGNATURES = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_PICKLE_SUFFIXES = {".pkl", ".pickle", ".joblib", ".pt", ".pth"}
_HDF5_SIGNATURE = b"\x89HDF"
_TENSORFLOW_SUFFIXES = {".pb", ".pbtxt", ".h5", ".hdf5", ".keras", ".tflite"}


def refuse_pickle(file: InputFile) -> None:
    if _suffix(file) in _PICKLE_SUFFIXES or file.read(2) in _PICKLE_SIGNATURES:
        raise InvalidModelError(
            f"{file.name} is a pickle, which is refused because loading one can run any code. "
            "Export the model to ONNX: scikit-learn with skl2onnx, PyTorch with torch.onnx.export."
        )


def refuse_tensorflow(file: InputFile) -> None:
    head = file.read(8)
    if _suffix(file) in _TENSORFLOW_SUFFIXES or head[:4] == _HDF5_SIGNATURE or head[4:] == b"TFL3":
        raise InvalidModelError(
            f"{file.name} is a TensorFlow model, and Sfumato runs ONNX. Convert it with tf2onnx, "
            "as in `python -m tf2onnx.convert --saved-model FOLDER --output model.onnx` (or "
            "--keras, --graphdef or --tflite with a file), and upload model.onnx."
        )


def _suffix(file: InputFile) -> str:
    return PurePosixPath(file.name).suffix.lower()
