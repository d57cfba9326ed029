import hashlib
import io
import json
import pickle
import zipfile
from tempfile import mkdtemp

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from sfumato_models.errors import InputError, InvalidModelError, LimitError
from sfumato_models.inputs.file import InputFile, ReadingRules
from sfumato_models.packages.manifest import Manifest
from sfumato_models.packages.reading import read_package
from sfumato_models.packages.writing import write_package
from sfumato_models.tasks import load_model
from tests.brought_models import (
    CHANNEL_MEANS,
    COLOUR_PACKAGE,
    DOUBLER,
    graph,
    npz_file,
    onnx_file,
    package,
)
from tests.every_task import train
from tests.samples import zip_of

RULES = ReadingRules(max_unpacked_bytes=1 << 20)


@pytest.fixture
def read(tmp_path):
    return lambda data, name="upload": read_package(
        InputFile.from_bytes(name, data, RULES), tmp_path / mkdtemp(dir=tmp_path)
    )


@pytest.fixture
def download(read):
    brought = read(COLOUR_PACKAGE)
    return b"".join(write_package(brought.manifest, brought.files))


def changed(download, members=None, **fields):
    with zipfile.ZipFile(io.BytesIO(download)) as archive:
        old = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(old["manifest.json"])
    return zip_of(old | (members or {}) | {"manifest.json": json.dumps(manifest | fields)})


@pytest.mark.parametrize(
    "upload",
    [
        COLOUR_PACKAGE,
        DOUBLER,
        package(
            {"layers": [{"weights": "W", "bias": None, "activation": "relu"}]},
            npz_file(W=np.eye(2)),
            "model.npz",
        ),
    ],
    ids=["images", "tensors", "arrays"],
)
def test_a_download_is_read_back_as_the_same_version(read, upload):
    first = read(upload)
    download = b"".join(write_package(first.manifest, first.files))
    again = read(download)
    assert b"".join(write_package(again.manifest, again.files)) == download


def test_a_graph_swapped_into_a_download_must_earn_its_batching(read):
    original = read(DOUBLER)
    mixer = onnx_file("g (float[n, 2] x) => (float[n, 2] y) { y = Softmax<axis = 0>(x) }")
    hashes = original.manifest.files | {"model.onnx": hashlib.sha256(mixer).hexdigest()}
    download = b"".join(write_package(original.manifest, original.files))
    swapped = read(changed(download, {"model.onnx": mixer}, files=hashes))
    assert not load_model("custom", swapped.files, "cpu").tensors.batchable


def test_a_download_may_record_options_that_this_release_lacks(read, tmp_path):
    files = train("supplier-ranking", tmp_path).files
    hashes = {name: file.sha256 for name, file in files.items()}
    manifest = Manifest(task="supplier-ranking", options={"retired": 3}, files=hashes)
    assert read(b"".join(write_package(manifest, files))).manifest == manifest


def test_a_package_may_come_as_people_zip_it(read):
    manifest = {"labels": "labels.txt", "preprocessing": {}}
    members = {
        "my model/Manifest.JSON": json.dumps(manifest).encode("utf-8-sig"),
        "my model/labels.txt": "rot\r\ngrün\r\nblau\r\n\r\n".encode("utf-8-sig"),
        "my model/Colours v2.ONNX": CHANNEL_MEANS,
        "my model/README.md": "Trained on Tuesday.",
        "__MACOSX/my model/._Colours v2.ONNX": b"\0\5",
    }
    assert load_model("custom", read(zip_of(members)).files, "cpu").labels == [
        "rot",
        "grün",
        "blau",
    ]


def test_member_names_never_become_paths(read, tmp_path):
    files = read(zip_of({"../outside.onnx": DOUBLER})).files
    assert set(files) == {"model.onnx", "model.json"}
    assert not list(tmp_path.rglob("outside*"))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"members": {"model.onnx": DOUBLER}}, "does not have the hash"),
        ({"format": 2}, "newer release"),
        ({"task": "alchemy"}, "alchemy"),
        ({"task": "image-backbone"}, "config.json"),
        ({"files": {}}, "needs model.json"),
        ({"files": {"gone.onnx": "0" * 64}}, "not in the package"),
        ({"files": {"../model.onnx": "0" * 64}}, "should match pattern"),
        ({"options": {"precision": []}}, "precision"),
        ({"metrics": {"accuracy": "high"}}, "metrics.accuracy"),
    ],
)
def test_a_changed_download_is_refused(read, download, change, reason):
    with pytest.raises(InvalidModelError, match=reason):
        read(changed(download, **change))


def external_tensor():
    tensor = numpy_helper.from_array(np.zeros(2, "float32"), "outside")
    onnx.external_data_helper.set_external_data(tensor, "weights.bin")
    tensor.ClearField("raw_data")
    return tensor


def with_external_data(place):
    model = onnx.load_model_from_string(DOUBLER)
    constant = helper.make_node("Constant", [], ["c"], value=external_tensor())
    if place == "initializer":
        model.graph.initializer.append(external_tensor())
    elif place == "sparse":
        model.graph.sparse_initializer.add(values=external_tensor())
    elif place == "attribute":
        model.graph.node.append(constant)
    elif place == "function":
        model.functions.add(name="F", domain="local", node=[constant])
    else:
        branch = helper.make_graph([], "branch", [], [], [external_tensor()])
        model.graph.node.append(helper.make_node("If", ["x"], ["z"], then_branch=branch))
    return model.SerializeToString()


@pytest.mark.parametrize("place", ["initializer", "sparse", "attribute", "function", "subgraph"])
def test_external_data_is_refused_wherever_it_is(read, place):
    with pytest.raises(InvalidModelError, match="external data"):
        read(with_external_data(place))


def test_a_graph_is_vetted_under_any_name_and_task(read, download):
    members = {"part/notes.txt": with_external_data("initializer")}
    data = changed(download, members, task="text-encoder", files={"part/notes.txt": "0" * 64})
    with pytest.raises(InvalidModelError, match="external data"):
        read(data)


@pytest.mark.parametrize("operator", ["com.example.Magic", "com.microsoft.EPContext"])
def test_a_custom_operator_is_refused(read, operator):
    with pytest.raises(InvalidModelError, match=f"custom operator {operator}"):
        read(onnx_file(f"g (float[n] x) => (float[n] y) {{ y = {operator}(x) }}"))


def test_built_in_operators_and_the_models_own_functions_are_fine(read):
    model = graph(
        """g (float[n] x) => (float[n] y) { y = local.Smooth(x) }
        <domain: "local", opset_import: ["com.microsoft": 1]>
        Smooth (a) => (b) { b = com.microsoft.Gelu(a) }""",
        ', "local": 1, "com.microsoft": 1',
    )
    assert read(model.SerializeToString()).manifest.task == "custom"


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("model.onnx", pickle.dumps({}), "pickle"),
        ("model.joblib", b"x\x9c", "pickle"),
        ("model.bin", zip_of({"archive/data.pkl": pickle.dumps({})}), "pickle"),
        ("a.zip", package({}, npz_file(W=np.array([{}])), "model.npz"), "pickle"),
        ("a.zip", zip_of({"1/saved_model.pb": b"\x08\x01", "1/variables/v": b""}), "tf2onnx"),
        ("model.h5", b"\x89HDF\r\n", "tf2onnx"),
        ("model.keras", zip_of({"config.json": "{}", "model.weights.h5": b"\x89HDF"}), "tf2onnx"),
        ("model.npz", npz_file(W=np.eye(2)), '"layers"'),
        ("model.onnx", b"", "empty, cut or not an ONNX"),
        ("model.onnx", DOUBLER[:-9], "empty, cut or not an ONNX"),
        ("notes.txt", b"hello", "not an ONNX"),
        ("a.zip", COLOUR_PACKAGE[:-30], "damaged"),
        ("a.zip", zip_of({}), "no .onnx or .npz"),
        ("a.zip", zip_of({"a.onnx": DOUBLER, "b.onnx": DOUBLER}), "several: a.onnx, b.onnx"),
        ("a.zip", zip_of({"manifest.json": "{", "a.onnx": DOUBLER}), "not valid JSON"),
        ("a.zip", package({"labels": "labels.txt"}, DOUBLER), "labels.txt, which is not in"),
        (
            "a.zip",
            zip_of({"manifest.json": '{"labels": "l"}', "l": "", "a.onnx": ""}),
            "l is empty",
        ),
        ("a.zip", package([], DOUBLER), "JSON object"),
        ("a.zip", package({}, b"PK\x03\x04", "model.npz"), "not an .npz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_served_is_told_why(read, name, data, reason):
    with pytest.raises(InputError, match=reason):
        read(data, name)


def test_arrays_that_unpack_past_the_limit_are_refused(read):
    with pytest.raises(LimitError, match="limit of 1 MB"):
        read(package({}, npz_file(W=np.zeros(1 << 18)), "model.npz"))


def test_an_array_header_cannot_claim_memory_past_the_limit(read):
    header = io.BytesIO()
    claim = {"descr": "<f4", "fortran_order": False, "shape": (1 << 40,)}
    np.lib.format.write_array_header_1_0(header, claim)
    with pytest.raises(LimitError, match="limit of 1 MB"):
        read(package({}, zip_of({"W.npy": header.getvalue()}), "model.npz"))
