"""Where the words of a text are, in any script, and how much of a text a model reads."""

import re
import unicodedata
from functools import cache

from minbert.text.tokenizer import CHARACTERS_A_TOKEN, Texts, Tokenizer

Span = tuple[int, int]  # in characters, end excluded

# Over the letters that `_role` gives: a word with its accents and inner apostrophes, a flag, or one
# ideograph or symbol with all that is joined to it.
_WORD = re.compile(r"w[wmj]*(?:'w[wmj]*)*|ff|[sf]m*(?:js?m*)*")


def word_spans(text: str) -> list[Span]:
    """Punctuation is no word."""
    return [found.span() for found in _WORD.finditer("".join(map(_role, text)))]


def is_inside_a_word(text: str, place: int) -> bool:
    """Whether the place before this character parts two letters or digits, or a letter from its accent."""
    return 0 < place < len(text) and _role(text[place - 1]) in "wm" and _role(text[place]) in "wm"


@cache
def _role(character: str) -> str:
    category = unicodedata.category(character)
    if character in "'\N{RIGHT SINGLE QUOTATION MARK}":
        return "'"
    if character in "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}\N{SOFT HYPHEN}":
        return "j"
    if "\U0001f1e6" <= character <= "\U0001f1ff":  # two of these make a flag
        return "f"
    if category[0] == "M" or "\U0001f3fb" <= character <= "\U0001f3ff":  # accents and skin tones
        return "m"
    if category in ("So", "Sc") or (category == "Lo" and unicodedata.east_asian_width(character) == "W"):
        # Korean is wide too, but puts spaces between its words.
        return "w" if unicodedata.name(character, "").startswith("HANGUL") else "s"
    return "w" if category[0] in "LN" else " "


def part_read(tokenizer: Tokenizer, row: Texts, further_tokens: int = 0) -> Texts:
    """Each text without the end that one sequence and so many further tokens leave, to within a word."""
    starts = [text[: 4 * CHARACTERS_A_TOKEN * (tokenizer.max_length + further_tokens)] for text in row]
    valid = [text.encode(errors="replace").decode() for text in starts]  # of the same length
    offsets = [encoding.offsets for encoding in tokenizer.inner.encode_batch(valid, add_special_tokens=False)]
    room = tokenizer.room(len(row)) + further_tokens - len(tokenizer.prefix_ids)
    total, parts = sum(map(len, offsets)), []
    for text, of_text in zip(starts, offsets, strict=True):
        kept = max(room - (total - len(of_text)), room // len(row), 1)  # of a pair, the longer gives way
        if len(of_text) > kept:
            cut = of_text[kept - 1][1]
            parts.append(text[: next((end for start, end in word_spans(text) if start < cut < end), cut)])
        else:
            parts.append(text)
    return tuple(parts)
