"""The words of plain dates in six more languages, each swapped for its English word."""

import re
import unicodedata
from collections.abc import Iterator

from text_to_num import text2num  # type: ignore[import-untyped]

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
OTHERS = (
    *("today", "tomorrow", "yesterday", "the", "of", "at", "in", "1st"),
    *("h", "minutes", "days", "weeks"),
)

# In the order of the English words above, without accents. "/" parts spellings, "-" is none.
# A short form that is also an English word, such as "ago" or "out", is left out.
WORDS = {
    "es": """enero/ene febrero marzo abril/abr mayo junio julio agosto septiembre/setiembre
        octubre noviembre diciembre/dic lunes martes miercoles jueves viernes sabado domingo
        hoy manana ayer el de/del a/las en primero horas/hora minutos dias/dia semanas/semana""",
    "fr": """janvier/janv fevrier/fevr/fev mars avril/avr mai juin juillet/juil aout septembre
        octobre novembre decembre lundi mardi mercredi jeudi vendredi samedi dimanche
        aujourd'hui demain hier le - a dans premier heures/heure minutes jours/jour
        semaines/semaine""",
    "de": """januar/janner februar marz/maerz/mrz april mai juni juli august september
        oktober/okt november dezember/dez montag dienstag mittwoch donnerstag freitag
        samstag/sonnabend sonntag heute morgen gestern am/der/den/dem - um in erster/ersten
        uhr minuten tagen wochen/woche""",
    "pt": """janeiro fevereiro/fev marco abril/abr maio/mai junho julho agosto setembro outubro
        novembro dezembro/dez segunda terca quarta quinta sexta sabado domingo
        hoje amanha ontem dia de as em primeiro horas/hora minutos dias semanas/semana""",
    "it": """gennaio febbraio marzo aprile maggio giugno/giu luglio agosto settembre ottobre/ott
        novembre dicembre/dic lunedi martedi mercoledi giovedi venerdi sabato domenica
        oggi domani ieri il di/del alle tra/fra primo ore minuti giorni/giorno
        settimane/settimana""",
    "nl": """januari februari maart/mrt april mei juni juli augustus september oktober/okt
        november december maandag dinsdag woensdag donderdag vrijdag zaterdag zondag
        vandaag morgen gisteren op/de - om over eerste uur minuten dagen/dag weken/week""",
}
ENGLISH = {
    language: {
        spelling: english
        for spellings, english in zip(words.split(), (*MONTHS, *WEEKDAYS, *OTHERS), strict=True)
        for spelling in spellings.split("/")
    }
    for language, words in WORDS.items()
}
SHARED = frozenset({"am", "pm", "h", "sept", *(month[:3] for month in MONTHS)})
WORD = re.compile(r"[^\W\d]+(?:'[^\W\d]+)?")
FIRST = re.compile(r"\b1\.? ?(?:er|ro|º|°|o\b)")


def translations(text: str) -> Iterator[str]:
    """The phrase in English words, once for each language that has all of its words."""
    text = FIRST.sub("1", text).replace("-feira", "")
    for language, english in ENGLISH.items():
        try:
            swapped = _swapped(text, language, english)
        except ValueError:
            continue
        # "9. März" has the mark of an ordinal, and "a las" is one "at".
        yield re.sub(r"(?<=\d)\.(?= |$)", "", swapped).replace("at at ", "at ")


def _swapped(text: str, language: str, english: dict[str, str]) -> str:
    def swap(word: re.Match[str]) -> str:
        plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word[0]))
        if plain in english or plain in SHARED:
            return english.get(plain, plain)
        return str(text2num(word[0], language))

    swapped = WORD.sub(swap, text)
    # Numbers of several words are not joined: "vingt-deux" must not become the date 20-2.
    if re.findall(r"\d+", swapped) != re.findall(r"\d+", text) and re.search(r"\d\W+\d", swapped):
        raise ValueError(text)
    return swapped
