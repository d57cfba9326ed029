import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sfumato_models.errors import InputError
from sfumato_models.training.keys import content_keys
from sfumato_models.training.options import SearchOptions
from sfumato_models.training.splits import split_by_class, split_by_time, validation_folds

CLASSES = np.arange(300) % 3
KEYS = np.arange(300, dtype=np.uint64)


def test_a_fifth_of_each_class_is_held_out():
    classes = np.repeat([0, 1, 2, 3], [100, 5, 2, 1])
    split = split_by_class(classes, KEYS[:108], seed=0)
    assert np.bincount(classes[split.test], minlength=4).tolist() == [20, 1, 0, 0]
    assert not split.own_test


def test_the_seed_decides_the_split_and_the_order_of_upload_does_not():
    def test_keys(order, seed):
        return set(KEYS[order][split_by_class(CLASSES[order], KEYS[order], seed).test])

    forwards = np.arange(300)
    assert test_keys(forwards, 1) == test_keys(forwards[::-1], 1) != test_keys(forwards, 2)


def test_most_test_rows_stay_test_rows_after_an_append():
    before = split_by_class(CLASSES[:240], KEYS[:240], 0).test
    assert np.isin(before, split_by_class(CLASSES, KEYS, 0).test).mean() > 0.85


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 3),
            st.integers(0, 40),
            st.sampled_from([None, "training", "validation", "test"]),
        ),
        max_size=80,
    )
)
def test_each_item_is_on_exactly_one_side(rows):
    rows = [*rows, (0, 98, None), (0, 99, None), (0, 100, None)]
    classes, keys, parts = zip(*rows, strict=True)
    classes, keys = np.array(classes), np.array(keys, np.uint64)
    split = split_by_class(classes, keys, 0, parts)
    sides = [set(keys[side]) for side in (split.training, split.validation, split.test)]
    assert sorted(key for side in sides for key in side) == sorted(set(keys))
    for fold in validation_folds(split, classes, keys, SearchOptions()):
        assert not set(keys[fold.training]) & set(keys[fold.held_out])
        assert not {*fold.training, *fold.held_out} & set(split.test)


def test_a_copy_of_a_test_item_does_not_train():
    parts = ["training", "training", "test"]
    split = split_by_class(np.zeros(3, np.intp), content_keys("aba"), 0, parts)
    assert (split.training.tolist(), split.test.tolist(), split.own_test) == ([1], [2], True)
    assert "left out: 1" in split.notes[0]


def test_a_test_folder_that_repeats_the_training_folder_is_split_afresh():
    parts = ["training"] * 300 + ["test"] * 300
    split = split_by_class(np.tile(CLASSES, 2), np.tile(KEYS, 2), 0, parts)
    assert (len(split.training), len(split.test), split.own_test) == (480, 120, False)


def test_a_dataset_that_lies_wholly_in_a_folder_called_test_is_split_afresh():
    split = split_by_class(CLASSES, KEYS, 0, ["test"] * 300)
    assert (len(split.test), split.own_test) == (60, False)


def test_the_datasets_validation_folder_is_used_unless_folds_are_asked_for():
    split = split_by_class(CLASSES, KEYS, 0, ["training"] * 270 + ["validation"] * 30)
    [fold] = validation_folds(split, CLASSES, KEYS, SearchOptions())
    assert fold.held_out.tolist() == list(range(270, 300))
    assert len(validation_folds(split, CLASSES, KEYS, SearchOptions(folds=3))) == 3


def test_folds_hold_each_row_out_once_and_each_class_evenly():
    split = split_by_class(CLASSES, KEYS, 0)
    folds = validation_folds(split, CLASSES, KEYS, SearchOptions())
    assert sorted(row for fold in folds for row in fold.held_out) == split.training.tolist()
    assert {tuple(np.bincount(CLASSES[fold.held_out])) for fold in folds} == {(16, 16, 16)}


def test_two_items_a_class_give_two_even_folds():
    classes, keys = np.arange(12) % 6, KEYS[:12]
    folds = validation_folds(split_by_class(classes, keys, 0), classes, keys, SearchOptions())
    assert [sorted(classes[fold.training]) for fold in folds] == [list(range(6))] * 2


def test_copies_alone_cannot_be_validated():
    classes, keys = np.array([0, 0, 1, 1]), content_keys("aabb")
    with pytest.raises(InputError, match="2 different items"):
        validation_folds(split_by_class(classes, keys, 0), classes, keys, SearchOptions())


def test_a_split_by_time_tests_on_the_latest_rows_and_keeps_a_day_together():
    days = np.datetime64("2024-01-01") + np.random.default_rng(0).integers(0, 30, 300)
    days[0] = np.datetime64("NaT")
    split = split_by_time(days)
    assert split.training[0] == 0
    assert days[split.training[1:]].max() < days[split.validation].min()
    assert days[split.validation].max() < days[split.test].min()


def test_one_date_cannot_be_split_by_time():
    with pytest.raises(InputError, match="dates differ too little"):
        split_by_time(np.ones(10))
