import os
from pathlib import Path

import numpy as np
import pytest

from sfumato_models.files import StoredFile
from sfumato_models.training.vector_cache import VectorCache

UNREADABLE = 13
FATAL = 666


def computed_for(cache_dir, numbers, model="one", **limits):
    """Ask for some vectors, check them, and return the keys that had to be computed."""
    keys, computed = np.array(numbers, np.uint64), []

    def compute(rows):
        for key in keys[rows].tolist():
            if key == FATAL:
                raise KeyboardInterrupt
            computed.append(key)
            yield None if key == UNREADABLE else np.full(2048, key, np.float32)

    cache = VectorCache(cache_dir, {"model.onnx": StoredFile(Path(), model)}, 2048, **limits)
    vectors, found = cache.vectors(keys, compute)
    assert found.tolist() == [number != UNREADABLE for number in numbers]
    assert (vectors[found] == keys[found, None]).all()
    return computed


def test_only_new_items_are_computed_and_each_once(tmp_path):
    assert computed_for(tmp_path, [3, 1, 3, UNREADABLE]) == [3, 1, UNREADABLE]
    assert computed_for(tmp_path, [1, 2, 3, 1]) == [2]


def test_another_model_has_other_vectors(tmp_path):
    computed_for(tmp_path, [1])
    assert computed_for(tmp_path, [1], model="two") == [1]


def test_an_interrupted_job_keeps_its_work(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        computed_for(tmp_path, [1, 2, FATAL])
    assert computed_for(tmp_path, [1, 2, 3]) == [3]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-50], lambda data: data[:3000] + b"!" + data[3001:]],
    ids=["emptied", "cut", "one byte"],
)
def test_a_damaged_shard_is_computed_again(tmp_path, damage):
    computed_for(tmp_path, [1, 2])
    [shard] = tmp_path.rglob("*.npz")
    shard.write_bytes(damage(shard.read_bytes()))
    assert computed_for(tmp_path, [1, 2]) == [1, 2]
    assert computed_for(tmp_path, [1, 2]) == []


def test_the_shard_longest_unused_makes_room(tmp_path):
    for number in (1, 2):
        computed_for(tmp_path, [number])
    for shard in tmp_path.rglob("*.npz"):
        os.utime(shard, (0, 0))
    computed_for(tmp_path, [1])
    computed_for(tmp_path, [3], max_bytes=20_000)
    assert computed_for(tmp_path, [1, 2, 3]) == [2]


def test_a_cache_that_cannot_be_written_does_not_fail_the_job(tmp_path):
    (tmp_path / "vectors").touch()
    assert computed_for(tmp_path, [1]) == [1]
