"""How likely it is that a word which was heard is one that is written."""

from rapidfuzz.distance import Levenshtein

from connector.tables.words import pronounced, sound, stem

SAME, HOMOPHONE, CLOSE, FAR = 1.0, 0.9, 0.82, 0.74
LEAST_SPELLING = 0.4  # Words that are spelled less alike are never taken for each other.


def likeness(heard: str, written: str) -> float:
    """0 for different words. Numbers are the same or different, never alike."""
    if stem(heard) == stem(written):
        return SAME
    shortest = min(len(heard), len(written))
    if shortest < 3 or not (heard.isalpha() and written.isalpha()):
        return 0
    if abs(len(heard) - len(written)) > 2 and (heard in written or written in heard):
        return 0  # One has a further word in it.
    spelling = Levenshtein.normalized_similarity(heard, written)
    if pronounced(heard) == pronounced(written) != "":
        # Metaphone drops vowels, so a short key proves little.
        needed = LEAST_SPELLING if len(pronounced(written)) >= 3 else 0.5
        return HOMOPHONE if spelling >= needed else 0
    if Levenshtein.normalized_similarity(stem(heard), stem(written)) >= 0.8:
        return CLOSE
    if spelling >= 0.8 and shortest >= 5:
        return CLOSE
    if spelling >= 0.6 and shortest >= 4 and sound(heard) == sound(written) != "":
        return CLOSE
    slips = Levenshtein.distance(sound(heard), sound(written))
    return FAR if shortest >= 9 and spelling >= 0.6 and slips <= 1 else 0
