"""What a text says once its greeting, signature, names and numbers are taken away."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

Core = tuple[str, ...]  # words, in lower case

FEWEST_WORDS = 3  # in a shorter text a name or a small number is the point, as in "5 stars"
# A phrase is boilerplate when so many of a table's texts have it, and such a share of them.
BOILERPLATE_TEXTS, BOILERPLATE_SHARE = 8, 0.02

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese: a character is a word
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"  # accents, and the vowel signs of Indic scripts
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_WORD = re.compile(rf"[{_UNSPACED}{_EMOJI}]|(?:[^\W{_UNSPACED}]|[{_MARKS}])+(?:['’]\w+|\+\+)?")
_PHRASE_END = re.compile(r"[.!?,;:](?!\w)|[\n|()\[\]。、]|\s[-–—]+\s")
_MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
)
_ADDRESS = re.compile(r"https?://\S+|www\.\S+|(?<![\w.+-])[\w.+-]*@\w[\w.-]*")
_NUMBER = re.compile(
    rf"\b\d\d?(?:st|nd|rd|th)?[ -]{_MONTH}\b|\b{_MONTH} \d+\w*"
    r"|\b[a-z]{1,4}-(?=\d)|\b[a-z]{0,12}\d[a-z\d]*|\d+",
    re.IGNORECASE,
)
_GREETING = re.compile(
    r"(?:hi|hello|hey|hiya|dear|greetings|good (?:morning|afternoon|evening|day)|to whom it may concern"
    r"|hallo|guten (?:tag|morgen)|sehr geehrter?|bonjour|hola|buenos días|olá|ciao)"
    r"(?: (?:there|all|team|support|sir|or|madam))*\b ?"
)
_SIGN_OFF = re.compile(
    r"\b(?:(?:many )?thanks(?: a lot| in advance)?|thank you(?: very much| in advance)?|thx|cheers|^best$"
    r"|(?:(?:kind|best|warm) )?regards|best wishes|(?:yours )?(?:sincerely|faithfully)|sent from my(?: \w+)+"
    r"|danke|\w+ grü(?:ss)en?|merci|cordialement|gracias|saludos|obrigad[oa]|grazie)$"
)


def cores_of(texts: Sequence[str]) -> list[Core]:
    """`texts` are the different ones of a table. Its boilerplate shows by how many of them have it."""
    phrases = [_phrases(text) for text in texts]
    counts = Counter(phrase for text in phrases for phrase in set(text))
    too_many = max(BOILERPLATE_TEXTS, BOILERPLATE_SHARE * len(texts))
    common = {phrase for phrase, count in counts.items() if count >= too_many}
    trimmings = common - {parts[0] for parts in phrases if len(parts) == 1}  # "No comment" is a text as well
    cores = []
    for text, parts in zip(texts, phrases, strict=True):
        core = _without(common, parts)
        if len(core) < FEWEST_WORDS:
            core = _without(trimmings, parts) or _without(set(), parts)
        if len(core) < FEWEST_WORDS:
            core = _without(trimmings, _phrases(text, is_short=True)) or _words(text)
        cores.append(core)
    return cores


def _without(unwanted: set[str], phrases: Sequence[str]) -> Core:
    return tuple(" ".join(phrase for phrase in phrases if phrase not in unwanted).split())


def _words(text: str) -> Core:
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    return tuple(word for word in words if not re.search(r"\d{5}", word)) or (text,)


def _phrases(text: str, *, is_short: bool = False) -> list[str]:
    """A short text keeps its small numbers, and any names that do not greet or sign."""
    text = unicodedata.normalize("NFKC", text)
    if "@" in text or "/" in text or "www" in text:
        text = _ADDRESS.sub(" ", text)
    if any(map(str.isdigit, text)):
        text = _NUMBER.sub(lambda found: found[0] if is_short and _is_small(found[0]) else " ", text)
    parts = [words for part in _PHRASE_END.split(text) if (words := _WORD.findall(part))]
    capitals = sum(word[0].isupper() for words in parts for word in words[1:])
    in_title_case = capitals > 3 and 2 * capitals > sum(map(len, parts))
    phrases: list[str] = []
    for number, words in enumerate(parts):
        if not in_title_case:
            # A capital marks a name, except at the start of a sentence. A name that signs stands alone.
            follows = bool(phrases) if is_short else number > 0
            if follows and len(words) <= 3 and all(map(_is_capitalized, words)):
                continue
            if not is_short or _GREETING.fullmatch(words[0].casefold()):
                words = [words[0], *(word for word in words[1:] if not _is_capitalized(word))]
        phrase = " ".join(words).casefold().replace("’", "'")
        if number < 2 and (greeting := _GREETING.match(phrase)):
            phrase = phrase[greeting.end() :]
        if number >= len(parts) - 4:
            phrase = _SIGN_OFF.sub("", phrase).strip()
        if phrase:
            phrases.append(phrase)
    return phrases


def _is_small(number: str) -> bool:
    return " " not in number and sum(map(str.isdigit, number)) < 5


def _is_capitalized(word: str) -> bool:
    return word[0].isupper() and word[1:2].islower()
