import pytest

from sfumato_models.errors import InputError
from sfumato_models.text.language import UNDETERMINED, detect_language

GERMAN = "Seit gestern kann ich mich nicht mehr am System anmelden. "


@pytest.mark.parametrize(
    ("text", "code", "name"),
    [
        ("Printer broken", "en", "English"),
        ("Drucker defekt", "de", "German"),
        ("MEIN PASSWORT IST ABGELAUFEN", "de", "German"),
        ("Ciao, come stai?", "it", "Italian"),
        ("プリンターが壊れた", "ja", "Japanese"),
        ("Die drukker werk nie en ek kan nie my wagwoord onthou nie.", "af", "Afrikaans"),
        ("Half an emoji \ud83d is still English", "en", "English"),
    ],
)
def test_a_short_text_gets_its_language(text, code, name):
    assert detect_language(text)[:2] == (code, name)


def test_confidence_grows_with_the_evidence():
    assert 0 < detect_language("ok").confidence < 0.5 < detect_language(GERMAN).confidence <= 1


@pytest.mark.parametrize("text", ["", " \n", "0815-4711", "👍"])
def test_a_text_without_letters_has_no_language(text):
    assert detect_language(text) == UNDETERMINED


@pytest.mark.parametrize("text", ["", "Mijn printer werkt niet", "プリンターが壊れた" * 200])
def test_the_answer_stays_among_the_given_languages(text):
    language = detect_language(text, among=["de", "fr"])
    assert language.code in ("de", "fr")
    assert 0.5 <= language.confidence <= 1


def test_an_unknown_code_lists_the_known_ones():
    with pytest.raises(InputError, match=r"'xx'.*de, "):
        detect_language("Hello", among=["en", "xx"])


def test_a_long_text_is_not_judged_by_its_start():
    assert detect_language("This message is confidential. " * 100 + GERMAN * 500).code == "de"
