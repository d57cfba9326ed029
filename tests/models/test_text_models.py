import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from sfumato_models.errors import DeviceError, InputError, InvalidModelError, LimitError
from sfumato_models.files import StoredFile
from sfumato_models.runtime.cores import sharing_cores
from sfumato_models.text.encoder import TextEncoder
from sfumato_models.text.network import MAX_CHARACTERS
from sfumato_models.text.sentiment import SentimentModel
from sfumato_models.text.zero_shot import ZeroShotClassifier, phrases

CARD = "My new card has still not arrived. "
SOUP = "Simmer the onions in broth and season the soup. "
TEXTS = [CARD, "", SOUP * 3, "Where is my card?", "ok", CARD * 40, SOUP]


@pytest.fixture(scope="module")
def encoder(pretrained):
    return TextEncoder(pretrained("minilm-en"), "cpu")


def replacing(files, name, data, folder):
    (folder / name).write_bytes(data)
    return {**files, name: StoredFile.at(folder / name)}


def test_vectors_have_unit_length_and_follow_meaning(encoder):
    vectors = encoder.encode([CARD, "Where is my card?", SOUP])
    assert (vectors.shape, vectors.dtype) == ((3, encoder.dimensions), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)
    assert vectors[0] @ vectors[1] > 0.6 > 0.2 > vectors[0] @ vectors[2]


def test_no_texts_give_no_vectors(encoder):
    assert encoder.encode([]).shape == (0, 384)


def test_a_vector_does_not_depend_on_neighbours_or_threads(encoder):
    with sharing_cores():
        together = encoder.encode(TEXTS)
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(encoder.encode, [[text] for text in TEXTS])))
    np.testing.assert_array_equal(together, alone)


def test_the_end_of_a_long_text_counts(encoder):
    long, card, soup = encoder.encode([CARD * 32 + SOUP * 60, CARD, SOUP])
    assert long @ soup > long @ card > 0.2


def test_a_text_past_the_limit_is_refused_not_cut(encoder):
    with pytest.raises(LimitError, match="Text 2 has 1,000,001 characters"):
        encoder.encode(["fine", "a" * (MAX_CHARACTERS + 1)])


def test_no_word_is_split_where_a_long_text_is_cut_for_the_tokenizer(encoder):
    np.testing.assert_array_equal(*encoder.encode([" " * 1990 + SOUP, SOUP]))


def test_ligatures_that_would_take_gigabytes_to_spell_out_are_refused(encoder):
    with pytest.raises(LimitError, match="2,000,000 characters"):
        encoder.encode(["\ufdfa" * 120_000])


def test_the_names_of_special_tokens_are_plain_text(encoder):
    np.testing.assert_array_equal(*encoder.encode(["a [SEP] b", "a [ sep ] b"]))


def test_half_an_emoji_is_read(encoder):
    assert np.isfinite(encoder.encode(["thanks \ud83d"])).all()


def test_int8_stays_close_to_float(encoder, pretrained):
    exact = TextEncoder(pretrained("minilm-en", 1), "cpu")
    assert (encoder.precision, exact.precision) == ("int8", "float32")
    cosines = np.vecdot(encoder.encode(TEXTS), exact.encode(TEXTS))
    assert np.median(cosines) > 0.998
    assert cosines.min() > 0.99  # a text of one word or none has few tokens to average over


def test_int8_weights_cannot_saturate_without_vnni(pretrained):
    graph = onnx.load(pretrained("minilm-en", 2)["model.onnx"].path).graph
    arrays = map(numpy_helper.to_array, graph.initializer)
    weights = [array.astype(np.int16) for array in arrays if array.dtype == np.int8]
    assert len(weights) == 36
    assert max(np.abs(weight[::2] + weight[1::2]).max() for weight in weights) * 255 < 2**15


def test_a_wrong_answer_to_the_known_text_stops_the_load(encoder, pretrained, tmp_path):
    files = pretrained("minilm-en")
    settings = json.loads(files["text.json"].path.read_text()) | {"known_output": [0.5]}
    with pytest.raises(DeviceError, match="known text"):
        TextEncoder(replacing(files, "text.json", json.dumps(settings).encode(), tmp_path), "cpu")


@pytest.mark.parametrize("name", ["text.json", "tokenizer.json", "model.onnx"])
def test_a_malformed_file_fails_cleanly(pretrained, tmp_path, name):
    with pytest.raises(InvalidModelError):
        TextEncoder(replacing(pretrained("minilm-en"), name, b"{}", tmp_path), "cpu")


def test_an_encoder_is_no_sentiment_model(encoder, pretrained):
    with pytest.raises(InvalidModelError, match="labels"):
        SentimentModel(pretrained("minilm-en"), "cpu")


def test_token_ids_give_the_vector_of_their_text(encoder):
    ids = np.tile([101, 7592, 102] + [0] * 13, (40, 1))
    found = encoder.tensors.run({"input_ids": ids, "attention_mask": np.sign(ids)})["vector"]
    np.testing.assert_allclose(found, encoder.encode(["hello"] * 40), atol=1e-6)


@pytest.mark.parametrize(
    ("ids", "mask"),
    [([1, 1], [0, 1]), ([1, 1], [1, 2]), ([10**6], [1]), ([], []), ([1] * 513, [1] * 513)],
)
def test_token_ids_that_the_graph_cannot_take_are_refused(encoder, ids, mask):
    with pytest.raises(InputError):
        encoder.tensors.run({"input_ids": np.array([ids]), "attention_mask": np.array([mask])})


def test_labels_are_read_as_words():
    labels = {"card_arrival": "", "CardDeclined": "", "iPhone": "a phone"}
    assert phrases(labels) == ("card arrival", "Card Declined", "iPhone: a phone")


def test_a_description_gives_a_code_its_meaning(encoder):
    classifier = ZeroShotClassifier(encoder, {"Q1": "cooking", "Q2": "bank cards"})
    scores = classifier.classify_texts([CARD, SOUP])
    assert scores.argmax(axis=1).tolist() == [1, 0]
    np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-6)
