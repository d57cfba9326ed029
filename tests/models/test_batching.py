from dataclasses import dataclass, field

import numpy as np

from sfumato_models.runtime.batching import run_calls
from sfumato_models.runtime.tensors import TensorSpec


@dataclass
class Adder:
    batchable: bool = True
    steps: list = field(default_factory=list)
    inputs = tuple(TensorSpec(name, np.dtype(float), (-1, -1)) for name in "ab")

    def run(self, feeds):
        self.steps.append(feeds["a"].shape)
        return {"sum": feeds["a"] + feeds["b"]}


def answers_rightly(model, *shapes):
    random = np.random.default_rng(0)
    calls = [{"a": random.random(shape), "b": random.random(shape)} for shape in shapes]
    return all(
        np.array_equal(result["sum"], call["a"] + call["b"])
        for call, result in zip(calls, run_calls(model, calls), strict=True)
    )


def test_calls_of_one_width_share_a_step_and_get_their_own_rows():
    model = Adder()
    assert answers_rightly(model, (1, 2), (4, 3), (0, 2), (2, 2))
    assert sorted(model.steps) == [(0, 2), (3, 2), (4, 3)]


def test_a_model_that_is_not_batchable_sees_each_call_whole_and_alone():
    model = Adder(batchable=False)
    assert answers_rightly(model, (1, 2), (600, 1024))
    assert model.steps == [(1, 2), (600, 1024)]


def test_a_large_call_runs_in_bounded_steps():
    model = Adder()
    assert answers_rightly(model, (600, 1024))
    assert model.steps == [(256, 1024), (256, 1024), (88, 1024)]


def test_a_call_that_broadcasts_runs_alone():
    call = {"a": np.ones((1, 2)), "b": np.ones((3, 2))}
    assert [result["sum"].shape for result in run_calls(Adder(), [call, call])] == [(3, 2)] * 2
