import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np
import onnx
import pytest
import tritonclient.http as triton
from sklearn.linear_model import LogisticRegression
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from sfumato_models.runtime.tensors import DATATYPES
from tests.brought_models import deploy, exported, iris, onnx_file

HEADER_LENGTH = "Inference-Header-Content-Length"
SQUARES = onnx_file(
    """g (int64[n] index) => (float[n] square) {
        table = Constant<value = float[5] {0, 1, 4, 9, 16}>()
        square = Gather(table, index)
    }"""
)


def extremes(dtype):
    if dtype.kind in "bO":
        return np.array([True, False] if dtype.kind == "b" else ["Grüße\0!", ""], dtype)
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return np.array([limits.min, limits.max], dtype)


def echo_model():
    def values(prefix):
        return [
            onnx.helper.make_tensor_value_info(
                prefix + name, onnx.helper.np_dtype_to_tensor_dtype(dtype), [None]
            )
            for name, dtype in DATATYPES.items()
        ]

    nodes = [onnx.helper.make_node("Identity", [name], [f"same {name}"]) for name in DATATYPES]
    graph = onnx.helper.make_graph(nodes, "echo", values(""), values("same "))
    opsets = [onnx.helper.make_opsetid("", 17)]
    return onnx.helper.make_model(graph, ir_version=10, opset_imports=opsets).SerializeToString()


def tensor(name, array, binary=True):
    described = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return described.set_data_from_numpy(array, binary_data=binary)


@pytest.fixture(scope="module")
def classifier(http):
    rows, species = iris()
    estimator = LogisticRegression(max_iter=500).fit(rows, species)
    deploy(http, "oip-iris", exported(estimator, rows[:1]))
    return estimator


@pytest.fixture(scope="module")
def client(server, classifier):
    with closing(triton.InferenceServerClient(server.url.removeprefix("http://"))) as client:
        client.register_plugin(lambda request: request.headers.update(APIKey=server.key))
        yield client


@pytest.fixture
def infer(http, classifier):
    return partial(http.post, "/v2/models/oip-iris/infer")


def flower(**changes):
    return {"name": "X", "shape": [1, 4], "datatype": "FP32", "data": [5, 3.5, 1.4, 0]} | changes


def test_the_server_describes_itself(client):
    assert client.is_model_ready("resnet-50")
    assert client.is_server_live()
    assert client.is_server_ready()
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]


def test_only_deployed_versions_are_ready(client):
    assert client.is_model_ready("oip-iris", "1")
    assert not client.is_model_ready("oip-iris", "2")
    assert not client.is_model_ready("oip-nothing")


def test_metadata_describes_the_tensors(client):
    assert client.get_model_metadata("oip-iris", "1") == {
        "name": "oip-iris",
        "versions": ["1"],
        "platform": "onnxruntime_onnx",
        "inputs": [{"name": "X", "datatype": "FP32", "shape": [-1, 4]}],
        "outputs": [
            {"name": "output_label", "datatype": "BYTES", "shape": [-1]},
            {"name": "output_probability", "datatype": "FP32", "shape": [-1, 3]},
        ],
        "parameters": {"batchable": True, "labels": ["setosa", "versicolor", "virginica"]},
    }


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
@pytest.mark.parametrize("binary", [True, False])
def test_a_scikit_learn_export_answers_as_it_did(client, classifier, binary, compression):
    rows, _ = iris()
    result = client.infer(
        "oip-iris",
        [tensor("X", rows, binary)],
        model_version="1",
        request_id="r7",
        request_compression_algorithm=compression,
        response_compression_algorithm=compression,
    )
    expected = classifier.predict_proba(rows)
    assert result.as_numpy("output_probability") == pytest.approx(expected, abs=1e-5)
    assert result.as_numpy("output_label").astype(str).tolist() == list(classifier.predict(rows))
    assert result.get_response()["id"] == "r7"


def test_every_datatype_survives_both_ways_in_both_forms(http, client):
    deploy(http, "oip-echo", echo_model())
    for binary_in, binary_out in [(True, False), (False, True)]:
        inputs = [tensor(name, extremes(dtype), binary_in) for name, dtype in DATATYPES.items()]
        outputs = [triton.InferRequestedOutput(f"same {name}", binary_out) for name in DATATYPES]
        result = client.infer("oip-echo", inputs, outputs=outputs)
        for name, dtype in DATATYPES.items():
            same = result.as_numpy(f"same {name}").tolist()
            decoded = [value.decode() if isinstance(value, bytes) else value for value in same]
            assert decoded == extremes(dtype).tolist()


def test_only_requested_outputs_come_back_and_may_be_ranked(client):
    outputs = [triton.InferRequestedOutput("output_probability", class_count=2)]
    result = client.infer("oip-iris", [tensor("X", iris()[0][:1])], outputs=outputs)
    ((best, second),) = result.as_numpy("output_probability")
    assert (best[-9:], second[-13:]) == (b":0:setosa", b":1:versicolor")
    assert result.as_numpy("output_label") is None


def test_a_pretrained_model_takes_tensors_too(client):
    pixels = tensor("pixels", np.zeros((2, 224, 224, 3), "uint8"))
    assert client.infer("resnet-50", [pixels]).as_numpy("vector").shape == (2, 2048)


def test_a_large_request_gets_all_its_rows(client, classifier):
    rows = np.tile(iris()[0], (1000, 1))
    outputs = [triton.InferRequestedOutput("output_probability")]
    result = client.infer("oip-iris", [tensor("X", rows)], outputs=outputs)
    assert np.allclose(
        result.as_numpy("output_probability"), classifier.predict_proba(rows), atol=1e-5
    )


def test_an_error_reaches_the_client_in_words(client):
    with pytest.raises(InferenceServerException, match="datatype FP32, not FP64"):
        client.infer("oip-iris", [tensor("X", np.ones((1, 4)))])


def test_calls_at_the_same_time_get_their_own_rows_and_a_bad_one_fails_alone(http):
    deploy(http, "oip-squares", SQUARES)

    def squares(indices):
        item = {"name": "index", "shape": [len(indices)], "datatype": "INT64", "data": indices}
        answer = http.post("/v2/models/oip-squares/infer", json={"inputs": [item]})
        return answer.json()["outputs"][0]["data"] if answer.is_success else answer.status_code

    calls = [[1], [2, 3], [99], [], [4, 0, 2]] * 20
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(squares, calls)) == [[1], [4, 9], 400, [], [16, 0, 4]] * 20


def test_nested_data_equals_flat_data(infer):
    nested = infer(json={"inputs": [flower(data=[[5, 3.5, 1.4, 0]])]})
    assert nested.json() == infer(json={"inputs": [flower()]}).json()
    assert nested.json()["outputs"][0]["data"] == ["setosa"]


@pytest.mark.parametrize(
    ("inputs", "reason"),
    [
        ([], "takes the inputs ['X']"),
        ([flower(name="x")], "takes the inputs ['X']"),
        ([flower(), flower()], "given twice"),
        ([flower(shape=[4])], "shape [-1, 4]"),
        ([flower(shape=[-1, 4])], "inputs.0.shape.0"),
        ([flower(shape=[2**30, 2**30])], "values, not 4"),
        ([flower(shape=[0, 2**30, 2**30, 2**30], data=[])], "cannot be read"),
        ([flower(datatype="float")], "not one of BOOL"),
        ([flower(data=None)], "neither data"),
        ([flower(data=[[5, 3], [1, 0]])], "nor nested"),
        ([flower(data=[5, [3], 1, 0])], "nor nested"),
        ([flower(data=["5", 3, 1, 0])], "not of its datatype"),
        ([flower(data=[1e39, 3, 1, 0])], "beyond the range"),
        ([flower(datatype="INT32")], "not of its datatype"),
        ([flower(datatype="UINT8", data=[256.0, 0, 0, 0])], "beyond the range"),
        ([flower(data=[None, 3, 1, 0])], "NaN or infinity"),
        ([flower(parameters={"binary_data_size": 16})], "take 16 bytes, not 0"),
    ],
)
def test_a_wrong_tensor_is_explained(infer, inputs, reason):
    answer = infer(json={"inputs": inputs})
    assert answer.status_code == 400
    assert reason in answer.json()["error"]


def binary_request(raw, **changes):
    item = flower(parameters={"binary_data_size": 16}, **changes)
    header = json.dumps({"inputs": [item]}).encode()
    return {"content": header + raw, "headers": {HEADER_LENGTH: str(len(header))}}


@pytest.mark.parametrize(
    ("request_parts", "reason"),
    [
        ({"content": b"{"}, "not valid JSON"),
        ({"json": {"inputs": [flower()], "outputs": [{"name": "y"}]}}, "not 'y'"),
        (binary_request(bytes(17)), "belong to no input"),
        (binary_request(b"\x7f" * 16, datatype="BYTES"), "each with its length"),
        ({"content": b"{}", "headers": {HEADER_LENGTH: "-1"}}, "number of bytes"),
        ({"content": b"{}", "headers": {"Content-Encoding": "gzip"}}, "not gzip"),
        ({"content": b"{}", "headers": {"Content-Encoding": "br"}}, "gzip or deflate"),
        ({"content": gzip.compress(b"{}")[:-4], "headers": {"Content-Encoding": "gzip"}}, "cut"),
    ],
)
def test_a_wrong_body_is_explained(infer, request_parts, reason):
    answer = infer(**request_parts)
    assert answer.status_code == 400
    assert reason in answer.json()["error"]


def test_an_infer_key_reaches_only_the_models_that_it_names(server, classifier):
    for models, status in [([], 403), (["oip-iris"], 200)]:
        with server.client(server.create_key(f"oip-{status}", models=models)) as http:
            answer = http.post("/v2/models/oip-iris/infer", json={"inputs": [flower()]})
            assert answer.status_code == status
            assert http.get("/v2/models/oip-iris").status_code == status
