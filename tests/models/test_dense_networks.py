import numpy as np
import pytest

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import StoredFile
from sfumato_models.runtime.numpy import DenseNetwork, Layer, read_arrays, sigmoid

ARRAYS = {"W": np.arange(6.0).reshape(2, 3), "b": np.ones(3), "nan": np.full((2, 3), np.nan)}


def layer(weights="W", bias="b", activation="linear", **more):
    return Layer(weights=weights, bias=bias, activation=activation, **more)


def test_a_transposed_layer_may_have_no_bias():
    network = DenseNetwork(ARRAYS, [layer(bias=None, transposed=True)])
    assert network.run({"input": np.ones((1, 3), "float32")})["output"].tolist() == [[3, 12]]


def test_sigmoid_does_not_overflow():
    assert sigmoid(np.array([-1e4, 0, 1e4], "float32")) == pytest.approx([0, 0.5, 1])


@pytest.mark.parametrize(
    ("layers", "reason"),
    [
        ([layer("V")], "no array 'V'. The arrays are W, b"),
        ([layer("b")], "must be a matrix"),
        ([layer("nan")], "finite"),
        ([layer(transposed=True)], "gives 2 values, but b has 3"),
        ([layer(), layer()], "takes 2 values, but the layer before it gives 3"),
    ],
)
def test_layers_that_do_not_fit_are_refused(layers, reason):
    with pytest.raises(InvalidModelError, match=reason):
        DenseNetwork(ARRAYS, layers)


def test_arrays_are_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", objects=np.array([{}], dtype=object))
    with pytest.raises(InvalidModelError, match="pickle"):
        read_arrays(StoredFile.at(tmp_path / "a.npz"))
