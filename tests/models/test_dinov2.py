import numpy as np
import pytest

from sfumato_models.images.backbone import ImageBackbone
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.images import read_image
from tests.samples import FLOWER, TEMPLE


@pytest.fixture(scope="module")
def backbone(pretrained):
    return ImageBackbone(pretrained("dinov2-small"), "cpu")


@pytest.fixture(scope="module")
def photos(backbone):
    files = [InputFile.from_bytes("photo", data) for data in (TEMPLE, FLOWER)]
    return np.stack([read_image(file, backbone.preprocessing) for file in files])


def test_a_mirrored_photo_is_closer_than_another_photo(backbone, photos):
    vectors = backbone.vectors(np.stack([*photos, photos[0, :, ::-1]]))
    temple, flower, mirrored = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert backbone.dimensions == 768
    assert temple @ mirrored > 0.9 > 0.3 > temple @ flower


def test_a_vector_does_not_depend_on_its_neighbours(backbone, photos):
    np.testing.assert_allclose(
        backbone.vectors(photos)[1:], backbone.vectors(photos[1:]), atol=1e-4
    )
