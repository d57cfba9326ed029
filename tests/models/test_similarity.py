import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.vectors import MAX_DIMENSIONS, VectorReader
from sfumato_models.similarity import Item, most_similar


def items(rows):
    return [Item(index, np.array(row, float)) for index, row in enumerate(rows)]


def random_rows(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 8))


def assert_best_of(matches, cosines, top_k):
    found = np.array(list(matches))
    assert (found[..., 0] == np.argsort(-cosines)[:, :top_k]).all()
    np.testing.assert_allclose(found[..., 1], -np.sort(-cosines)[:, :top_k], atol=1e-12)


def test_all_against_all_agrees_with_scikit_learn_across_tiles():
    rows = random_rows(2100)
    cosines = cosine_similarity(rows)
    np.fill_diagonal(cosines, -2)
    assert_best_of(most_similar(items(rows), None, 5), cosines, 5)


def test_two_sets_agree_with_scikit_learn_when_more_is_asked_than_a_tile_holds():
    queries, candidates = random_rows(7), random_rows(2100, seed=1)
    matches = most_similar(items(queries), items(candidates), 1500)
    assert_best_of(matches, cosine_similarity(queries, candidates), 1500)


def test_neighbours_too_close_for_single_precision_are_still_told_apart():
    rows = random_rows(2100)
    rows[1000:1040] = rows[1000] + 1e-4 * random_rows(40, seed=1)
    cosines = cosine_similarity(rows)
    np.fill_diagonal(cosines, -2)
    assert_best_of(most_similar(items(rows), None, 3), cosines, 3)


def test_many_queries_against_other_candidates_agree_with_scikit_learn():
    queries, candidates = random_rows(1100), random_rows(1200, seed=1)
    matches = most_similar(items(queries), items(candidates), 2)
    assert_best_of(matches, cosine_similarity(queries, candidates), 2)


def test_a_vector_is_never_its_own_neighbour_but_its_twin_is():
    assert list(most_similar(items([[2, 0], [2, 0]]), None, 9)) == [[(1, 1.0)], [(0, 1.0)]]


def test_a_lone_vector_has_no_neighbours():
    assert list(most_similar(items([[1, 2]]), None, 3)) == [[]]


def test_zero_huge_and_tiny_vectors_get_true_finite_scores():
    candidates = items([[0, 0], [1e308, 1e308], [-5e-324, -5e-324]])
    (matches,) = most_similar(items([[1, 1]]), candidates, 3)
    assert matches == [(1, pytest.approx(1)), (0, 0), (2, pytest.approx(-1))]


def test_vectors_of_different_lengths_are_refused_by_id():
    with pytest.raises(InputError, match="1 has 3 values, but 0 has 2"):
        list(most_similar(items([[1, 2], [1, 2, 3]]), None, 1))


@pytest.mark.parametrize(
    ("count", "top_k", "what"), [(50_001, 1, "pairs"), (3000, 2999, "matches")]
)
def test_too_much_work_is_refused(count, top_k, what):
    with pytest.raises(LimitError, match=what):
        list(most_similar([Item(0, np.ones(2))] * count, None, top_k))


@pytest.mark.parametrize(
    "data",
    [
        b"[1, 0.5, -2e1]",
        b"[\r\n 1,\r\n 0.5,\r\n -20\r\n]\r\n",
        "[1, 0.5, -20]".encode("utf-8-sig"),
        "[1, 0.5, -20]".encode("utf-16"),
        b"1,0.5,-20\n",
        b"1.0e+00\n5.0e-01\n-2.0e+01\n",
    ],
)
def test_a_vector_file_is_read_as_people_save_it(data):
    vector = VectorReader().read_file(InputFile.from_bytes("a", data))
    assert vector.tolist() == [1, 0.5, -20]


@pytest.mark.parametrize(
    "data", [b"", b"[NaN]", b"[1e999]", b'["1"]', b"[[1]]", b"[null]", b"0,5 0,25"]
)
def test_a_file_that_is_no_vector_is_refused_by_name(data):
    with pytest.raises(InputError, match=r"a\.txt"):
        VectorReader().read_file(InputFile.from_bytes("a.txt", data))


def test_an_id_that_looks_like_a_vector_stays_text():
    reader = VectorReader()
    document = rb'{"id": "\"vector\": [7]", "vector" : [3, 4]}'
    assert reader.outline(document) == rb'{"id": "\"vector\": [7]", "vector" : [0]}'
    assert reader.redeem([0]).tolist() == [3, 4]


def test_an_overlong_vector_is_refused():
    with pytest.raises(LimitError, match="65,536"):
        VectorReader().outline(b'{"vector": [%s1]}' % (b"1," * MAX_DIMENSIONS))
