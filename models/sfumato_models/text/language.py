"""Which language a text is in, by py3langid's model of byte n-grams (Lui and Baldwin 2012)."""

from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from sfumato_models.errors import InputError

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

# A few words fit many languages. How much each is written then decides, so that "Drucker defekt"
# is German and not Luxembourgish; a full sentence outweighs it.
_NAMES_BY_PRIOR = {
    100: "en English",
    30: """ar Arabic, de German, es Spanish, fr French, it Italian, ja Japanese, ko Korean,
        nl Dutch, pl Polish, pt Portuguese, ru Russian, tr Turkish, zh Chinese""",
    10: """bg Bulgarian, bn Bengali, ca Catalan, cs Czech, da Danish, el Greek, et Estonian,
        fa Persian, fi Finnish, he Hebrew, hi Hindi, hr Croatian, hu Hungarian, id Indonesian,
        lt Lithuanian, lv Latvian, ms Malay, no Norwegian, ro Romanian, sk Slovak, sl Slovenian,
        sr Serbian, sv Swedish, th Thai, uk Ukrainian, ur Urdu, vi Vietnamese""",
    2: """af Afrikaans, am Amharic, as Assamese, az Azerbaijani, ba Bashkir, be Belarusian,
        br Breton, bs Bosnian, cy Welsh, dz Dzongkha, eo Esperanto, eu Basque, fo Faroese,
        fy Western Frisian, ga Irish, gd Scottish Gaelic, gl Galician, gu Gujarati, ha Hausa,
        ht Haitian Creole, hy Armenian, ig Igbo, is Icelandic, jv Javanese, ka Georgian, kk Kazakh,
        km Khmer, kn Kannada, ku Kurdish, ky Kyrgyz, la Latin, lb Luxembourgish, lg Ganda,
        ln Lingala, lo Lao, mg Malagasy, mk Macedonian, ml Malayalam, mn Mongolian, mr Marathi,
        mt Maltese, my Burmese, ne Nepali, nn Norwegian Nynorsk, oc Occitan, om Oromo, or Odia,
        pa Punjabi, ps Pashto, qu Quechua, rw Kinyarwanda, sa Sanskrit, se Northern Sami,
        si Sinhala, sn Shona, so Somali, sq Albanian, st Southern Sotho, sw Swahili, ta Tamil,
        te Telugu, tg Tajik, tk Turkmen, tl Tagalog, tt Tatar, ug Uyghur, uz Uzbek, xh Xhosa,
        yo Yoruba, zu Zulu""",
}
_ENTRIES = [
    (entry.strip(), prior)
    for prior, entries in _NAMES_BY_PRIOR.items()
    for entry in entries.split(",")
]
_PRIORS = {entry[:2]: prior for entry, prior in _ENTRIES}
LANGUAGES = {entry[:2]: entry[3:] for entry, _ in _ENTRIES}
"""English names by ISO 639-1 code."""

_EXCERPTS, _EXCERPT_LENGTH = 8, 250


class Language(NamedTuple):
    code: str
    name: str
    confidence: float


UNDETERMINED = Language("und", "Undetermined", 0.0)


def detect_language(text: str, among: Collection[str] | None = None) -> Language:
    """The likeliest language, of all or of the ISO 639-1 codes in `among`.

    A text with no letters is `UNDETERMINED`. With `among`, the answer is always one of those.
    """
    if unknown := sorted(set(among or ()) - LANGUAGES.keys()):
        raise InputError(
            f"{unknown[0]!r} is not a language that can be detected. "
            f"The codes are {', '.join(sorted(LANGUAGES))}."
        )
    sample = _sample(text)
    if not among and not any(map(str.isalpha, sample)):
        return UNDETERMINED
    likelihoods = dict(_identifier().rank(sample))
    # The floor keeps the shares defined when the text is clearly in none of the given languages.
    odds = {code: max(likelihoods[code], 1e-30) * _PRIORS[code] for code in among or LANGUAGES}
    best = max(odds, key=odds.__getitem__)
    return Language(best, LANGUAGES[best], odds[best] / sum(odds.values()))


def _sample(text: str) -> str:
    """A long text is judged by excerpts from all over it."""
    if len(text) <= _EXCERPTS * _EXCERPT_LENGTH:
        return text
    step = len(text) // _EXCERPTS
    return " ".join(text[part * step :][:_EXCERPT_LENGTH] for part in range(_EXCERPTS))


@cache
def _identifier() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
