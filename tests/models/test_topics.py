from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score

from sfumato_models.errors import InputError, InvalidModelError, LimitError
from sfumato_models.files import files_in
from sfumato_models.topics.detection import NO_TOPIC, Detection, detect_topics
from sfumato_models.topics.keywords import coherence, diversity
from sfumato_models.topics.model import FILE, TopicModel
from sfumato_models.topics.pieces import count_pieces
from sfumato_models.topics.words import count_words
from tests.topic_samples import THEMES, THREE_DOCUMENTS, simulated_texts

ALIKE = st.sampled_from(["a" * length + end for length in range(19) for end in ("", "b", "é")])
GERMAN = [
    "Der Drucker hat keinen Toner mehr, und wir haben die Patronen für den Drucker nicht.",
    "Ich habe die Rechnung nicht bekommen, aber die Rechnungen waren schon bezahlt worden.",
    "Das Passwort ist abgelaufen, und ich kann mich mit dem neuen Passwort nicht anmelden.",
]


def keywords(detection: Detection) -> list[str]:
    return [word for topic in detection.topics for word, _ in topic.keywords]


def words(text: str) -> dict[str, int]:
    counted = count_words([text])
    return dict(zip(counted.words, counted.matrix.toarray()[0], strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Toner, toner; TONER!", {"toner": 3}),
        ("„Größe“—GRÖSSE\u00a0Größe", {"größe": 2, "grösse": 1}),
        ("cafe\u0301 café", {"café": 2}),
        ("don\u2019t don't 'quoted'", {"don't": 2, "quoted": 1}),
        ("see https://www.example.com/a?b=c now", {"see": 1, "now": 1}),
        ("mp3 2024 3rd x", {"mp3": 1}),
        ("打印机。", {"打印": 1, "印机": 1}),
        ("हिन्दी भाषा", {"हिन्दी": 1, "भाषा": 1}),
        ("lone \ud800 half " + "z" * 41, {"lone": 1, "half": 1}),
    ],
)
def test_words_are_counted(text: str, expected: dict[str, int]) -> None:
    assert words(text) == expected


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(ALIKE).map(" ".join)))
def test_pieces_are_counted_as_python_counts_them(texts: list[str]) -> None:
    pieces, matrix = count_pieces(texts)
    counted = [+Counter(dict(zip(pieces, row, strict=True))) for row in matrix.toarray()]
    assert counted == [Counter(text.encode().split()) for text in texts]


def test_words_keep_their_numbers_across_megabytes_of_text() -> None:
    counted = count_words(["oven flour " * 60_000] * 3 + ["flour"])
    assert counted.matrix.toarray().tolist() == [[60_000, 60_000]] * 3 + [[0, 1]]


@pytest.mark.parametrize(("themes", "each"), [(2, 4), (3, 30), (6, 20), (4, 1100)])
def test_the_topics_and_their_number_are_found(themes: int, each: int) -> None:
    texts, names = simulated_texts(themes, each)
    assert adjusted_rand_score(names, detect_topics(texts).labels) == 1


def test_a_found_number_gives_the_same_answer_as_that_number_given() -> None:
    texts, _ = simulated_texts(4, 20)
    assert detect_topics(texts).topics == detect_topics(texts, 4).topics


def test_keywords_are_the_words_of_one_theme() -> None:
    texts, names = simulated_texts(3, 30)
    detection = detect_topics(texts, 3)
    for name, label in zip(names[:3], detection.labels, strict=False):
        assert {word for word, _ in detection.topics[label].keywords} < set(THEMES[name].split())


def test_topics_come_largest_first() -> None:
    texts, _ = simulated_texts(2, 10)
    topics = detect_topics(texts + texts[1::2], 2).topics
    assert [(topic.id, topic.size) for topic in topics] == [(0, 20), (1, 10)]


def test_three_short_documents_each_get_their_topic() -> None:
    detection = detect_topics(list(THREE_DOCUMENTS.values()))
    best = [detection.topics[label].keywords[0].word for label in detection.labels]
    assert best == ["onion", "engine", "planets"]


def test_forms_of_a_word_are_one_keyword() -> None:
    detection = detect_topics(["The invoices, an invoice, the invoice's date", "Printers print"], 2)
    assert [word for word in keywords(detection) if word.startswith("invoic")] == ["invoice"]


def test_stop_words_follow_the_language() -> None:
    detection = detect_topics(GERMAN, 3)
    assert detection.languages == ["de"]
    assert {"drucker", "rechnung", "passwort"} <= set(keywords(detection))
    assert not {"der", "die", "und", "haben", "nicht"} & set(keywords(detection))


def test_a_mixed_collection_loses_the_stop_words_of_each_language() -> None:
    found = keywords(detect_topics([*GERMAN, *THREE_DOCUMENTS.values()], 6))
    assert not {"der", "die", "und", "the", "and", "with"} & set(found)


def test_a_few_words_of_no_clear_language_are_all_kept() -> None:
    assert keywords(detect_topics(["soup", "car"])) == ["soup", "car"]


def test_everyday_subjects_are_not_stop_words() -> None:
    texts = ["The bill for my order is wrong", "The computer system has a problem"]
    assert {"bill", "order", "computer", "system"} <= set(keywords(detect_topics(texts, 2)))


def test_a_text_with_no_word_to_go_by_has_no_topic() -> None:
    detection = detect_topics([*THREE_DOCUMENTS.values(), "and the 42", ""], 5)
    assert list(detection.labels[3:]) == [NO_TOPIC, NO_TOPIC]
    assert len(detection.topics) == 3


def test_identical_texts_still_give_each_topic_keywords() -> None:
    detection = detect_topics(["The printer is out of toner"] * 4, 3)
    assert [len(topic.keywords) for topic in detection.topics] == [2, 2, 2]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["股票市场的投资", "股票市场下跌"], {"股票", "市场", "投资", "下跌"}),
        (["プリンターが故障しました", "プリンターの用紙"], {"プリンター", "故障", "用紙"}),
        (
            ["Die Rechnung wurde leider schon bezahlt", "Es gibt keine Rechnung mehr"],
            {"rechnung", "bezahlt"},
        ),
        (["İstanbul", "Istanbul"], {"istanbul"}),
    ],
    ids=["Chinese", "Japanese", "German", "Turkish"],
)
def test_keywords_are_whole_words_that_say_something(texts: list[str], expected: set[str]) -> None:
    assert set(keywords(detect_topics(texts, 1))) == expected


def test_the_vocabulary_can_be_capped() -> None:
    texts, _ = simulated_texts(3, 10)
    assert len(detect_topics(texts, 3, max_terms=5).model.space.idf) == 5


def test_vectors_join_texts_that_share_no_word() -> None:
    texts = ["automobile", "puppy", "lorry", "kitten"]
    vectors = np.array([[1, 0], [0, 1], [1, 0], [0, 1]], np.float32)
    detection = detect_topics(texts, 2, vectors=vectors)
    assert adjusted_rand_score([0, 1, 0, 1], detection.labels) == 1
    assert detection.model.score(["van"], vectors[:1]).argmax() == detection.labels[0]


def test_texts_without_any_word_are_refused() -> None:
    with pytest.raises(InputError, match="no topic"):
        detect_topics(["1 2 3", "..."])


def test_more_topics_than_texts_or_than_the_limit_are_refused() -> None:
    with pytest.raises(InputError, match="number of texts, 3, not 4"):
        detect_topics(GERMAN, 4)
    with pytest.raises(LimitError, match="limit of 200"):
        detect_topics(GERMAN * 100, 201)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab é'\n印"), max_size=8), st.none() | st.integers(1, 3))
def test_any_texts_give_scores_from_0_to_1(texts: list[str], count: int | None) -> None:
    detection = detect_topics([*texts, "oven", "oven", "piston"], count)
    assert ((detection.scores >= 0) & (detection.scores <= 1)).all()
    assert sum(topic.share for topic in detection.topics) == pytest.approx(1)
    assert all(topic.keywords for topic in detection.topics)


def test_a_stored_model_scores_a_lone_text_as_detection_did(tmp_path: Path) -> None:
    texts, _ = simulated_texts(3, 10)
    detection = detect_topics(texts, 3)
    detection.model.save(tmp_path)
    alone = TopicModel.load(files_in(tmp_path)).score(texts[7:8])
    np.testing.assert_allclose(alone, detection.scores[7:8], atol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        {"terms": np.array([7])},
        {"idf": np.array([np.nan])},
        {"centres": np.zeros((1, 0))},
        {"words": np.array([1])},
    ],
)
def test_a_malformed_model_is_refused(tmp_path: Path, change: dict[str, np.ndarray]) -> None:
    sound = {"words": ["oven"], "terms": [0], "idf": [1.0], "centres": [[1.0]]}
    np.savez(tmp_path / FILE, **(sound | change))
    with pytest.raises(InvalidModelError):
        TopicModel.load(files_in(tmp_path))


@pytest.mark.parametrize(
    ("second", "npmi"), [([1, 1, 0, 0], 1), ([1, 0, 1, 0], 0), ([0, 0, 1, 1], -1)]
)
def test_coherence_runs_from_never_together_to_always(second: list[int], npmi: int) -> None:
    assert coherence(csr_array(np.array([[3, 1, 0, 0], second]).T)) == pytest.approx(npmi)


def test_diversity_is_the_share_of_distinct_keywords() -> None:
    assert diversity([["oven", "flour"], ["oven", "fuel"]]) == 0.75
