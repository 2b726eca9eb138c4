"""The sentences, words and phrases of a text, in scripts with spaces and without."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from minbert.guess.columns import UNSPACED, count_words
from minbert.guess.vocabulary import word_set
from minbert.text.words import word_spans

SPLIT_FROM = 12  # words. A shorter text has one subject.
MOST_PASSAGES = 8
_SHORTEST_PASSAGE, _LONGEST_SENTENCE = 3, 40  # words
_LONGEST_PHRASE, _LONGEST_UNSPACED_PHRASE = 3, 8
STEM = 5  # letters that stand for a word, whatever its ending

_SENTENCE_END = re.compile(r"(?<=[.!?;؟।])\s+|(?<=[。！？；])|\n\s*|(?<=[a-z]{2}[.!?])(?=[A-Z][a-z])")
_CLAUSE_END = re.compile(r"(?<=,)\s+|(?<=[，、])|(?<=[\u0e00-\u0e7f])\s+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
# A Thai letter with the vowels and marks that cannot stand without it, or a run of any other script.
_THAI_LETTER = re.compile(r"[\u0e40-\u0e44]?[\u0e01-\u0e2e][\u0e30-\u0e3a\u0e45-\u0e4e]*|[^\u0e00-\u0e7f]+")
_IS_KATAKANA = re.compile("[\u30a1-\u30ff]").match

# No phrase starts or ends with one of these. The language is not known, so a word that is also a noun in
# English ("die", "war", "pain") is left off.
_FUNCTION_WORDS = word_set(
    "a about after again all also always am an and any anything are as at be because been before being both "
    "but by can can't cannot cant could couldn't did didn't didnt do does doesn't doing don't done dont even "
    "ever every for from get getting go going got had has hasn't have haven't having he her here him his how "
    "i i'd i'll i'm i've if im in into is isn't it it's its just let like many may me might much my need no "
    "not now of on one only or other our please really she should so some something still such tell than "
    "that that's the their them then there these they this those to too us very want was wasn't we were "
    "what what's when where which while who why will with won't would you you're your "
    "although around due over since though through upon within without "
    "aber als auch auf aus bei bin bis das dass dem den der des doch du ein eine einem einen einer er es für "
    "habe haben ich ihr ist ja kann mal mein meine mich mir mit nach nicht noch nur oder schon sehr sich sie "
    "sind um und uns vom von vor wenn wie wir wird zu zum zur "
    "au aux avec c'est ce cette dans de du elle en est et il j'ai je la le les ma mais mes mon ne nous ou "
    "par pas pour que qui sont sur très un une vous à était "
    "al como con del el fue ha las lo los mi muy más para pero por se su una y "
    "che della di e gli ho molto non per sono è com da dos em foi meu muito na não o os uma é "
    "dat een het ik maar met niet op te voor zijn att av det ett för har ikke inte jag jeg med och og på som "
    "till är bardzo jest nie się w z że bir bu için ve çok dan dengan ini itu saya tidak yang ei että oli "
    "в и как мне мой на не но очень по с что это я في من على "
    "的 了 是 我 你 他 们 很 也 都 就 和 在 有 不 这 那 太 吗 呢 吧 啊 个 还 又"
)


def passages(text: str) -> list[str]:
    """A text in parts that may each have a subject of their own: its sentences, or runs of them."""
    if count_words(text) < SPLIT_FROM:
        return [text]
    parts: list[str] = []
    for sentence in _SENTENCE_END.split(text):
        is_run_on = count_words(sentence) > _LONGEST_SENTENCE
        for part in filter(str.strip, _CLAUSE_END.split(sentence) if is_run_on else [sentence]):
            shortest = SPLIT_FROM // 2 if is_run_on else _SHORTEST_PASSAGE
            if parts and min(count_words(parts[-1]), count_words(part)) < shortest:
                parts[-1] += f" {part}"
            else:
                parts.append(part)
    step = -(-len(parts) // MOST_PASSAGES)
    return [" ".join(parts[start : start + step]) for start in range(0, len(parts), step)]


def terms(text: str) -> list[str]:
    """What two texts are compared by, beside their vectors: stems, and pairs of neighbouring stems."""
    stems = [word[:STEM] for run in _runs(text) for word in run]
    return [*stems, *map(" ".join, pairwise(stems))]


def phrases(text: str) -> set[str]:
    """The runs of a few words that could name a theme."""
    found = set()
    for run in _runs(text):
        for start, first in enumerate(run):
            is_unspaced = bool(_IS_UNSPACED(first))
            longest = _LONGEST_UNSPACED_PHRASE if is_unspaced else _LONGEST_PHRASE
            if _is_content(first) and not _is_inside_a_loan_word(run, start):
                for end in range(start + 1 + is_unspaced, min(start + longest, len(run)) + 1):
                    ending = run[end - 1 - is_unspaced : end]  # one kanji after a particle is a word's stem
                    if all(map(_is_content, ending)) and not _is_inside_a_loan_word(run, end):
                        found.add(_joined(run[start:end]))
    return found


def content_words(text: str) -> set[str]:
    return {word for run in _runs(text) for word in run if _is_content(word)}


def stems_of(phrase: str) -> set[str]:
    return {word[: STEM - 1] for word in content_words(phrase)}


def _runs(text: str) -> Iterator[list[str]]:
    """The words between two marks of punctuation, in lower case. Without spaces, a word is one letter."""
    text, last_end = text.lower().replace("’", "'"), 0
    run: list[str] = []
    for start, end in word_spans(text):
        if run and text[last_end:start].strip(" -"):
            yield run
            run = []
        run += _THAI_LETTER.findall(text[start:end])
        last_end = end
    yield run


def _is_content(word: str) -> bool:
    is_hiragana = "\u3040" <= word[0] <= "\u309f"  # Japanese writes its grammar in these
    is_word = word[0].isalpha() and (len(word) > 1 or bool(_IS_UNSPACED(word)))
    return is_word and not is_hiragana and word not in _FUNCTION_WORDS


def _is_inside_a_loan_word(run: Sequence[str], place: int) -> bool:
    return 0 < place < len(run) and bool(_IS_KATAKANA(run[place - 1]) and _IS_KATAKANA(run[place]))


def _joined(words: Sequence[str]) -> str:
    return "".join(word if _IS_UNSPACED(word) else f" {word} " for word in words).replace("  ", " ").strip()
