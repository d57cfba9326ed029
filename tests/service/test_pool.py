import asyncio
from contextlib import closing

import pytest

from sfumato.errors import NotFoundError
from sfumato.lifecycle.registry import NewVersion, Registry
from sfumato.serving.pool import ModelPool
from sfumato.settings import Settings
from sfumato.storage.folder import open_storage
from sfumato_models.errors import InvalidModelError
from sfumato_models.files import files_in
from sfumato_models.images.protocols import ImageEncoder
from tests.labelled_photos import colour_backbone


@pytest.fixture
def registry(tmp_path):
    settings = Settings(data_dir=tmp_path / "data", database_url=None, blob_url=None)
    with open_storage(settings) as storage:
        yield Registry(*storage, settings.cache_dir)


@pytest.fixture
def add(registry, tmp_path):
    """Adds a version of a tiny backbone, with a file that makes it the size that a test needs."""

    def add(name, ballast=b"", graph=None):
        folder = tmp_path / "model"
        folder.mkdir(exist_ok=True)
        colour_backbone(folder)
        (folder / "ballast").write_bytes(ballast)
        if graph:
            (folder / "model.onnx").write_bytes(graph)
        return registry.add_version(
            name, NewVersion("image-backbone", "uploaded", files_in(folder))
        )

    return add


@pytest.fixture
def pool(registry):
    with closing(ModelPool(registry, "cpu", memory_budget=500_000)) as pool:
        yield pool


def get(pool, reference):
    return asyncio.run(pool.get(pool.resolve(reference), ImageEncoder))


def test_a_version_that_fails_to_load_changes_nothing(pool, add):
    pool.deploy("parts", add("parts").version)
    with pytest.raises(InvalidModelError):
        pool.deploy("parts", add("parts", graph=b"not a graph").version)
    assert get(pool, "parts").version == 1
    assert list(pool.routes["parts"].versions) == [1]


def test_the_model_unused_for_longest_is_evicted_and_comes_back_on_demand(pool, add):
    for name in "ab":
        pool.deploy(name, add(name, name.encode() * 100_000).version)
    get(pool, "a")
    pool.deploy("c", add("c", b"c" * 100_000).version)
    assert set(pool.loaded()) == {("a", 1), ("c", 1)}
    assert get(pool, "b").version == 1


def test_files_that_models_share_count_once(pool, add):
    for name in "abcd":
        pool.deploy(name, add(name, b"x" * 100_000).version)
    assert len(pool.loaded()) == 4


def test_undeploying_the_default_unloads_it_and_chooses_no_other(pool, registry, add):
    for _ in range(2):
        pool.deploy("parts", add("parts").version)
    registry.undeploy("parts", 2)
    assert set(pool.loaded()) == {("parts", 1)}
    with pytest.raises(NotFoundError, match="no default version"):
        get(pool, "parts")


def test_an_installation_keeps_the_default_it_began_with(registry):
    registry.add_pretrained("cuda")
    registry.add_pretrained("cpu")
    default = registry.version("resnet-50", registry.model("resnet-50").default_version)
    assert default.options == {"precision": "float32"}
