import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from sfumato_models.tickets.features import FeatureSpace
from sfumato_models.tickets.held_out import NEVER, HeldOutAnswers
from sfumato_models.tickets.labels import Labels, in_words
from sfumato_models.tickets.neighbours import find_neighbours
from sfumato_models.tickets.terms import Words, split_words
from sfumato_models.tickets.vocabulary import Vocabulary
from sfumato_models.training.head import LinearHead
from sfumato_models.training.keys import content_keys
from tests.ticket_samples import ROWS

TEXTS = [row["body"] for row in ROWS]


def unit_vectors(count):
    vectors = np.random.default_rng(0).standard_normal((count, 8), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def learned(texts):
    rows = np.arange(len(texts))
    return FeatureSpace.learn(Words(texts), unit_vectors(len(texts)), content_keys(texts), rows, 2)


def products(matrix):
    """The rows' inner products do not depend on the order of the columns."""
    return (matrix @ matrix.T).toarray()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Error ORA-00942, again!", ["error", "ora", "00942", "again"]),
        ("GRÖSSE Gro\u0308ße", ["grösse", "grösse"]),
        ("Не работает принтер", ["не", "работает", "принтер"]),  # noqa: RUF001
        ("पासवर्ड भूल गया।", ["पासवर्ड", "भूल", "गया"]),
        ("VPN无法连接。", ["vpn", "无", "法", "连", "接"]),
        ("half \ud83d emoji😀", ["half", "emoji", "😀"]),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert split_words(text) == words


def test_terms_keep_the_hashes_that_stored_models_hold():
    words = Words(["a b"])
    assert words.phrases().keys.tolist() == [
        3405396810240292928,
        8453121595177857668,
        17600707320206839748,
    ]
    assert words.grams().keys[:2].tolist() == [8773642491624601418, 10465407871100354602]


def test_words_and_pairs_are_weighed_as_scikit_learn_weighs_them():
    counts = Words(TEXTS).phrases()
    vocabulary = Vocabulary.learn(counts.keys, counts.rows_with(np.arange(len(TEXTS))), len(TEXTS))
    reference = TfidfVectorizer(
        tokenizer=split_words, token_pattern=None, ngram_range=(1, 2), sublinear_tf=True
    )
    expected = products(reference.fit_transform(TEXTS))
    np.testing.assert_allclose(products(vocabulary.weigh(counts)), expected, atol=1e-5)


def test_character_grams_are_those_that_scikit_learn_cuts():
    words = Words(TEXTS)
    reference = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5))
    expected = products(reference.fit_transform(words.distinct))
    np.testing.assert_array_equal(products(words.grams().matrix), expected)


def test_a_full_vocabulary_keeps_the_commonest_terms():
    keys = np.array([9, 7, 5, 3], np.uint64)
    assert Vocabulary.learn(keys, np.array([4, 1, 3, 1]), 4, size=3).keys.tolist() == [5, 9]


def test_a_training_text_is_not_its_own_neighbour():
    vectors = unit_vectors(20)
    neighbours = find_neighbours(vectors, vectors, 3, own_places=np.arange(20))
    expected = np.argsort(-vectors @ vectors.T, axis=1)[:, 1:4]
    np.testing.assert_array_equal(neighbours.places, expected)


def test_texts_without_any_word_have_finite_features():
    space, features, _ = learned(["?", "!", "..."])
    assert np.isfinite(features.matrix @ np.ones((space.width, 1), np.float32)).all()


def test_the_gains_of_words_add_up_to_what_the_terms_add_to_a_logit():
    space, *_ = learned(TEXTS)
    weights = np.random.default_rng(0).standard_normal((space.width, 2), np.float32)
    weights[: sum(space.past.shape)] = 0
    text = "my password my password is zzzunknown and expired"
    _, gains = space.word_gains(text, weights)
    logits = space.features(space.terms(Words([text])), unit_vectors(1)).matrix @ weights
    np.testing.assert_allclose(gains.sum(axis=0), logits[0], atol=1e-5)


def test_a_head_that_absorbed_an_emphasis_needs_it_no_longer():
    space, features, _ = learned(TEXTS)
    weights = np.random.default_rng(0).standard_normal((space.width, 2), np.float32)
    head = LinearHead(("a", "b"), weights, np.zeros(2, np.float32))
    expected = head.logits(features.emphasised(3).matrix)
    np.testing.assert_allclose(
        features.terms.absorb(3, head).logits(features.matrix), expected, atol=1e-4
    )


def test_a_training_text_is_as_familiar_as_it_would_be_when_new():
    space, features, _ = learned(["red fox", "red fox", "red fox", "red hen", "red hen", "owl"])
    assert features.terms.familiarity[[0, 5]] == pytest.approx([1, 0])
    assert 0 < features.terms.familiarity[3] < 0.5  # only one other text has a hen
    assert space.terms(Words(["red hen", "owl", ""])).familiarity == pytest.approx([1, 0, 0])


def test_labels_ignore_case_and_leave_out_thin_classes_and_empty_cells():
    labels = Labels.of(["Billing", "billing", "Billing", "", "rare", "IT", "IT"], min_class_size=2)
    assert (labels.counts, labels.set_aside) == ({"Billing": 3, "IT": 2}, {"rare": 1})
    assert (labels.empty, labels.rows.tolist()) == (1, [0, 1, 2, 5, 6])


@pytest.mark.parametrize(
    ("label", "words"),
    [("card_arrival", "card arrival"), ("VPNAccess", "vpn access"), ("P2", ""), ("007", "")],
)
def test_a_class_name_is_read_as_words(label, words):
    assert in_words(label) == words


def answers(scores, right):
    scores, zeros = np.asarray(scores, np.float32), np.zeros(len(scores), np.intp)
    return HeldOutAnswers(["a", "b"], zeros, 1 - np.asarray(right), scores, scores, zeros == 0)


@pytest.mark.parametrize("target", [0.8, 0.9, 0.95])
def test_the_threshold_automates_all_that_the_target_allows(target):
    random = np.random.default_rng(0)
    scores = random.uniform(0.5, 1, 20_000)
    automation = answers(scores, random.random(20_000) < scores).automation(target, bar=0)
    assert automation.accuracy == pytest.approx(target, abs=0.002)
    assert automation.share == pytest.approx(4 * (1 - target), abs=0.05)


def test_a_few_lucky_answers_do_not_meet_a_target():
    lucky = answers([0.7, 0.69, 0.68, 0.6, 0.55], [True, True, True, False, False])
    assert lucky.threshold(0.95, bar=0) == NEVER
    assert lucky.automation(0.95, bar=0).model_dump(exclude_none=True).keys() == {
        "target_accuracy",
        "share",
    }


def test_an_answer_more_likely_wrong_than_right_always_needs_review():
    assert answers([0.99] * 99 + [0.2], [True] * 100).threshold(0.9, bar=0) == 0.5
