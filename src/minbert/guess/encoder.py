"""What the texts ask of the encoder: their language and their length."""

import re
from collections.abc import Sequence

from minbert.config.schema import MAX_LENGTH
from minbert.data.markup import is_html, plain_text
from minbert.guess.columns import UNSPACED, spread
from minbert.guess.kinds import Target
from minbert.guess.remarks import Remarks
from minbert.guess.table_guess import TableGuess
from minbert.guess.vocabulary import word_set

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Common words, less those that English shares with its neighbours ("in", "a", "was", "die", "no").
_ENGLISH = word_set(
    "the and of to is are were be been it this that with for from you your my we they he she his her not "
    "have has had does did can could would should what how why where when who which there but or at by on "
    "very just about i please good bad great"
)
_FOREIGN = word_set(
    "der das und ist nicht ein eine einen einem ich sie mit auf für von zu den dem sehr mein meine wie "
    "le les une des est et je pas pour dans que qui avec sur du ce mon très "
    "el los las una es por para con muy pero como mi del la de se "
    "il di che non sono della gli molto uma não com muito meu "
    "het een niet van ik zijn voor och att det är inte jag og ikke jeg er på "
    "nie jest się na że bardzo bir bu ve için çok yang dan tidak ini saya ja ei että oli"
)
_LETTERS = re.compile(r"[^\W\d_]+")
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]{{1,8}}|[^\w\s]")  # near what WordPiece makes
_FOREIGN_SHARE, _ENGLISH_SHARE = 0.1, 0.15
_WINDOW, _LONGEST = 256, 512  # the built-in encoders have 512 positions


def choose_encoder(tables: Sequence[TableGuess], remarks: Remarks) -> str | None:
    """None for the default, which reads English."""
    unsure = None
    for table in tables:
        texts = [
            _LETTERS.findall(plain_text(text)[:1000].lower())
            for c in table.texts
            for text in spread(c.filled)
        ]
        if texts and sum(map(_is_foreign, texts)) >= _FOREIGN_SHARE * len(texts):
            remarks.guess(f"The encoder is multilingual, since {table.sample} does not look all English.")
            return MULTILINGUAL
        if sum(not _ENGLISH.isdisjoint(text) for text in texts) <= _ENGLISH_SHARE * len(texts):
            unsure = table.sample
    if unsure:
        remarks.choice(
            f"The language of {unsure} could not be told, and the default encoder reads only English. "
            f'For other languages, set encoder = "{MULTILINGUAL}".'
        )
    else:
        remarks.guess("The encoder is the default one, since the texts look like English.")
    return None


def choose_max_length(tables: Sequence[TableGuess], remarks: Remarks) -> int | None:
    """None where the default leaves nine texts in ten whole, in every table. Else windows read the rest."""
    lengths = [(_long_text(target), table) for table in tables for target in table.targets]
    needed, table = max(lengths, key=lambda pair: pair[0])
    if needed <= MAX_LENGTH:
        return None
    # The texts of a pair meet only within a window, so pairs get the longest.
    pairs = [length for length, guess in lengths if any(len(t.texts) == 2 for t in guess.targets)]
    length = _LONGEST if max(pairs, default=0) > _WINDOW else _WINDOW
    remarks.guess(
        f"Long texts are read whole, in windows of {length} tokens, as a tenth of {table.sample} has "
        f"{needed} tokens or more."
    )
    return length


def mention_html(tables: Sequence[TableGuess], remarks: Remarks) -> None:
    for table in tables:
        for column in table.texts if any(target.kind != "spans" for target in table.targets) else ():
            if any(map(is_html, spread(column.filled))):
                remarks.guess(
                    f"{table.sample}: {column} has HTML, whose markup is removed in training and in "
                    "predicting."
                )


def _is_foreign(text: list[str]) -> bool:
    english = sum(word in _ENGLISH for word in text)
    return sum(word in _FOREIGN or not word.isascii() for word in text) > english


def _long_text(target: Target) -> int:
    rows = spread(list(zip(*(column.cells for column in target.texts), strict=True)))
    lengths = sorted(sum(len(_TOKEN.findall(plain_text(text))) + 1 for text in row) + 1 for row in rows)
    return lengths[len(lengths) * 9 // 10]
