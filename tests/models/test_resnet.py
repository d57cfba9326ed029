import io
import json

import numpy as np
import onnx
import pytest
from PIL import Image

from sfumato_models.catalog.cache import hub_files
from sfumato_models.catalog.calibrate import calibrate
from sfumato_models.catalog.resnet import CALIBRATION, PREPROCESSING, RESNET_50, read_network
from sfumato_models.errors import DeviceError, InputError, InvalidModelError
from sfumato_models.files import StoredFile, files_in
from sfumato_models.images.backbone import CONFIG, GRAPH, ImageBackbone
from sfumato_models.images.protocols import ImageClassifier, ImageEncoder
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.images import read_image
from sfumato_models.runtime.cores import sharing_cores
from tests.labelled_photos import colour_backbone
from tests.reference import run_reference
from tests.samples import FLOWER, TEMPLE

PHOTOS = [InputFile.from_bytes("temple.jpg", TEMPLE), InputFile.from_bytes("flower.jpg", FLOWER)]
PIXELS = np.stack([read_image(photo, PREPROCESSING) for photo in PHOTOS])


@pytest.fixture(scope="module")
def models(pretrained):
    return {
        recipe.precision: ImageBackbone(pretrained("resnet-50", version), "cpu")
        for version, recipe in RESNET_50.versions.items()
    }


@pytest.fixture(params=["float32", "int8"])
def model(models, request):
    return models[request.param]


def cosines(first, second):
    return (first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)


def test_a_photo_gets_its_label(model):
    (scores,) = model.classify(PHOTOS[:1])
    assert model.labels[scores.argmax()] == "palace"
    assert scores.sum() == pytest.approx(1, abs=1e-4)


def test_the_model_describes_itself(model):
    assert isinstance(model, ImageClassifier)
    assert isinstance(model, ImageEncoder)
    assert (len(model.labels), model.dimensions) == (1000, 2048)
    assert model.labels[281] == "tabby, tabby cat"
    assert model.provider == "CPUExecutionProvider"


def test_alone_on_one_core_equals_batched_on_all(model):
    with sharing_cores():
        (alone,) = model.features(PHOTOS[1:])
    np.testing.assert_allclose(alone, model.features(PHOTOS)[1], atol=1e-5)


def test_int8_vectors_are_close_to_float_ones(models):
    assert cosines(*(model.vectors(PIXELS) for model in models.values())).min() > 0.98


def test_int8_runs_on_the_cpu_of_a_machine_with_a_gpu(pretrained):
    model = ImageBackbone(pretrained("resnet-50", 2), "cuda")
    assert (model.provider, model.batch_size) == ("CPUExecutionProvider", 1)


def test_no_pair_of_int8_weights_can_saturate(pretrained):
    graph = onnx.load(pretrained("resnet-50", 2)[GRAPH].path).graph
    arrays = map(onnx.numpy_helper.to_array, graph.initializer)
    kernels = [array.transpose(0, 2, 3, 1) for array in arrays if array.ndim == 4]
    assert len(kernels) == 49
    for kernel in kernels:
        assert np.abs(kernel.reshape(-1, 2).sum(1, np.int16)).max() * 255 < 2**15


def test_the_build_gives_the_same_files_every_time(pretrained, tmp_path):
    RESNET_50.versions[2].build(hub_files(RESNET_50), tmp_path)
    cached = pretrained("resnet-50", 2)
    assert all(file.sha256 == cached[name].sha256 for name, file in files_in(tmp_path).items())


def test_a_graph_that_saturates_is_refused_at_load(pretrained, tmp_path):
    files = pretrained("resnet-50", 2)
    graph = onnx.load(files[GRAPH].path)
    for kernel in (tensor for tensor in graph.graph.initializer if len(tensor.dims) == 4):
        kernel.raw_data = np.frombuffer(kernel.raw_data, np.int8).clip(-80, 80).tobytes()
    onnx.save(graph, tmp_path / GRAPH)
    with pytest.raises(DeviceError, match="wrong answer to a known image"):
        ImageBackbone({**files, **files_in(tmp_path)}, "cpu")


def test_calibration_measures_every_range_that_is_shipped():
    measured = calibrate(read_network(hub_files(RESNET_50)), PIXELS)
    with np.load(CALIBRATION) as shipped:
        shapes = {name: shipped[name].shape for name in shipped if "known_output" not in name}
    assert {name: ranges.shape for name, ranges in measured.items()} == shapes
    assert all((np.diff(ranges, axis=0) > -1e-4).all() for ranges in measured.values())


def test_a_model_without_labels_refuses_to_classify(tmp_path):
    with pytest.raises(InputError, match="no labels"):
        ImageBackbone(colour_backbone(tmp_path), "cpu").classify(PHOTOS)


@pytest.mark.parametrize(
    "change",
    [{"labels": ["cat"]}, {"preprocessing": {"width": 9, "height": 9}}, {"known_output": []}],
)
def test_a_config_that_does_not_fit_its_graph_fails_cleanly(tmp_path, change):
    files = colour_backbone(tmp_path)
    config = files[CONFIG].path
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(InvalidModelError, match=CONFIG):
        ImageBackbone(files | {CONFIG: StoredFile.at(config)}, "cpu")


_TRANSFORMERS = f"""
name, revision = "{RESNET_50.repository}", "{RESNET_50.revision}"
processor = transformers.ConvNextImageProcessorPil.from_pretrained(name, revision=revision)
model = transformers.ResNetForImageClassification.from_pretrained(name, revision=revision)
values = processor(inputs["photo"], return_tensors="pt").pixel_values
outputs = dict(
    vector=model.resnet(values).pooler_output.flatten(),
    probabilities=model(values).logits.softmax(1).flatten(),
)
"""


@pytest.mark.reference
def test_from_file_to_answer_float_equals_transformers(models):
    photo = Image.open(io.BytesIO(FLOWER)).resize((576, 384))
    buffer = io.BytesIO()
    photo.save(buffer, "PNG")
    files = [InputFile.from_bytes("flower.png", buffer.getvalue())]
    expected = run_reference(_TRANSFORMERS, photo=np.asarray(photo))
    model = models["float32"]
    np.testing.assert_allclose(model.features(files)[0], expected["vector"], atol=1e-3)
    np.testing.assert_allclose(model.classify(files)[0], expected["probabilities"], atol=1e-4)
