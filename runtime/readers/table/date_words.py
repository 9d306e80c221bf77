"""The words in a date and time, in any language, by Unicode's CLDR as Babel ships it."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

_Meaning = tuple[str, int]  # a field of DateWords and its value
_NO_MEANING = ("", 0)  # of a weekday, or a literal such as "at"
_EXTRA_LITERALS = ("t", "at", "st", "nd", "rd", "th", "day", "days")
# Tried before all others, which take 2 s and 150 MB to load.
_COMMON_LANGUAGES = (
    "ar bg bn ca cs da de el es fa fi fr he hi hr hu id it ja ko ms nl no pl pt ro ru sk sv th tr uk vi zh"
)
_MAX_PHRASE_WORDS = 4


class DateWords(NamedTuple):
    month: int | None = None
    period_start_hour: int | None = None  # 0 for a.m. and 12 for p.m.


def split_words(text: str) -> tuple[str, ...]:
    """Return the runs of letters and combining marks in `text`, in lower case."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return tuple("".join(char if unicodedata.category(char)[0] in "LM" else " " for char in text).split())


@lru_cache(maxsize=1024)
def parse_date_words(words: tuple[str, ...]) -> DateWords:
    """Return the month and day period in `words`.

    Raises ValueError unless some language explains every word, and all such languages agree.
    """
    if set(words) <= set(_EXTRA_LITERALS):
        return DateWords()
    for languages in _iterate_language_groups():
        readings = {_translate_words(words, _load_vocabulary(language)) for language in languages} - {None}
        if len(readings) > 1:
            raise ValueError(f"{' '.join(words)!r} has different meanings in different languages")
        if reading := next(iter(readings), None):
            return reading
    raise ValueError(f"{' '.join(words)!r} is not a month, weekday, day period or time zone")


def _iterate_language_groups() -> Iterator[list[str]]:
    from babel.localedata import locale_identifiers

    yield ["en", "en_GB"]
    yield _COMMON_LANGUAGES.split()
    yield [name for name in locale_identifiers() if "_" not in name]


def _translate_words(words: tuple[str, ...], vocabulary: dict[str, _Meaning]) -> DateWords | None:
    """Return the meaning of `words` as the longest phrases of `vocabulary`, or None if one is missing or conflicts."""
    fields: dict[str, int] = {}
    while words:
        count = next((n for n in range(_MAX_PHRASE_WORDS, 0, -1) if "".join(words[:n]) in vocabulary), 0)
        name, value = vocabulary.get("".join(words[:count]), _NO_MEANING)
        if not count or (name and fields.setdefault(name, value) != value):
            return None
        words = words[count:]
    return DateWords(**fields)


@cache
def _load_vocabulary(language: str) -> dict[str, _Meaning]:
    """Return the meaning of each phrase that dates have in `language`, keyed by its joined words."""
    from babel import Locale

    locale = Locale.parse(language)
    patterns = [*locale.date_formats.values(), *locale.datetime_formats.values()]
    literals = split_words(" ".join(re.sub(r"'([^']*)'|[A-Za-z]", r" \1 ", str(pattern)) for pattern in patterns))
    phrases = dict.fromkeys([*literals, *_EXTRA_LITERALS], _NO_MEANING)
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            phrases |= dict.fromkeys(locale.days[context][width].values(), _NO_MEANING)
            months = locale.months[context][width].items()
            phrases |= {name: ("month", month) for month, name in months if not re.search(r"\d", name)}
            periods = {"am": "AM", "pm": "PM"} | dict(locale.day_periods[context].get(width, {}))
            for period, hour in (("am", 0), ("pm", 12)):
                phrases |= dict.fromkeys([period, periods[period]], ("period_start_hour", hour))
    return {"".join(split_words(phrase)): meaning for phrase, meaning in phrases.items()}
